//! Every scalar function: its name, what it takes, and what it does with one row.

use planish_geo::Dialect::{Esri, GeoJson};
use planish_geo::{Geometry, Kind, Relation};

use super::arguments::Takes::{self, More, Numbers, Shapes};
use super::arguments::{Answer, Row};
use super::bodies::*;
use Body::{Count, Labelled, Test, Truth};

#[derive(Debug)]
pub(super) struct Spec {
    pub name: &'static str,
    /// The lists of arguments that it takes.
    pub forms: &'static [&'static [Takes]],
    pub body: Body,
}

/// What a function does, by the type of its result.
#[derive(Clone, Copy, Debug)]
pub(super) enum Body {
    /// A geometry in the reference system of its first.
    Shape(fn(&Row) -> Answer<Geometry>),
    /// A geometry in the system that a second argument names.
    Labelled(fn(&Row) -> Answer<Geometry>),
    /// A geometry that is a flat point if the arguments are two numbers.
    Point(fn(&Row) -> Answer<Geometry>),
    Number(fn(&Row) -> Answer<f64>),
    Count(fn(&Row) -> Answer<i32>),
    Id(fn(&Row) -> Answer<i64>),
    Truth(fn(&Row) -> Answer<bool>),
    /// These append nothing unless they succeed.
    Text(fn(&Row, &mut Vec<u8>) -> Answer<()>),
    Bytes(fn(&Row, &mut Vec<u8>) -> Answer<()>),
    /// One of the eight basic predicates: whether the relation's truth is as stated. It is false for
    /// NULL, and fails on WKT that cannot be read.
    Test(Relation, bool),
}

type Forms = &'static [&'static [Takes]];

const G: Takes = Takes::Shape;
const N: Takes = Takes::Number;
const ONE: Forms = &[&[G]];
const TWO: Forms = &[&[G, G]];
const MANY: Forms = &[&[G, More]];
const WITH_NUMBER: Forms = &[&[G, N]];
const TEXT: Forms = &[&[Takes::Text]];
const WKT: Forms = &[&[Takes::Text], &[Takes::Text, N]];
const BYTES: Forms = &[&[Takes::Bytes], &[Takes::Bytes, N]];
const VERTICES: Forms = &[&[Takes::Text], &[N, More]];
const PATHS: Forms = &[&[Takes::Text], &[Numbers, More]];

const fn spec(name: &'static str, forms: Forms, body: Body) -> Spec {
    Spec { name, forms, body }
}

#[rustfmt::skip]
pub(super) static FUNCTIONS: [Spec; 82] = [
    spec("ST_Point", &[&[Takes::Text], &[N, N], &[N, N, N], &[N, N, N, N]], Body::Point(point)),
    spec("ST_PointZ", &[&[N, N, N], &[N, N, N, N]], Body::Shape(point)),
    spec("ST_LineString", &[&[Takes::Text], &[N, More], &[Numbers, Numbers], &[Shapes]], Body::Shape(line)),
    spec("ST_Polygon", VERTICES, Body::Shape(|row| built(row, Kind::Polygon))),
    spec("ST_MultiPoint", VERTICES, Body::Shape(|row| built(row, Kind::MultiPoint))),
    spec("ST_MultiLineString", PATHS, Body::Shape(|row| built(row, Kind::MultiLineString))),
    spec("ST_MultiPolygon", PATHS, Body::Shape(|row| built(row, Kind::MultiPolygon))),
    spec("ST_GeomFromText", WKT, Labelled(from_wkt)),
    spec("ST_GeomCollection", WKT, Labelled(|row| Ok(from_wkt(row)?.with_inferred_kind()))),
    spec("ST_GeomFromWKB", BYTES, Labelled(|row| from_wkb(row, &Kind::ALL))),
    spec("ST_PointFromWKB", BYTES, Labelled(|row| from_wkb(row, &[Kind::Point]))),
    spec("ST_LineFromWKB", BYTES, Labelled(|row| from_wkb(row, &[Kind::LineString]))),
    spec("ST_PolyFromWKB", BYTES, Labelled(|row| from_wkb(row, &[Kind::Polygon]))),
    spec("ST_MPointFromWKB", BYTES, Labelled(|row| from_wkb(row, &[Kind::Point, Kind::MultiPoint]))),
    spec("ST_MLineFromWKB", BYTES, Labelled(|row| from_wkb(row, &[Kind::LineString, Kind::MultiLineString]))),
    spec("ST_MPolyFromWKB", BYTES, Labelled(|row| from_wkb(row, &[Kind::Polygon, Kind::MultiPolygon]))),
    spec("ST_GeomFromShape", BYTES, Labelled(|row| labelled(row, or_null(Geometry::from_shape(row.bytes(0)?.0))?))),
    spec("ST_GeomFromJson", TEXT, Body::Shape(|row| from_json(row, Esri))),
    spec("ST_GeomFromGeoJson", TEXT, Body::Shape(|row| from_json(row, GeoJson))),
    spec("ST_SetSRID", WITH_NUMBER, Labelled(set_srid)),

    spec("ST_AsText", ONE, Body::Text(|row, out| row.shape(0).map(|shape| shape.write_wkt(out)))),
    spec("ST_AsJson", ONE, Body::Text(|row, out| as_json(row, Esri, out))),
    spec("ST_AsGeoJson", ONE, Body::Text(|row, out| as_json(row, GeoJson, out))),
    spec("ST_AsBinary", ONE, Body::Bytes(|row, out| row.shape(0).map(|shape| shape.write_wkb(out)))),
    spec("ST_AsShape", ONE, Body::Bytes(|row, out| row.shape(0).map(|shape| shape.write_shape(out)))),
    spec("ST_GeometryType", ONE, Body::Text(tag)),
    spec("ST_SRID", ONE, Count(|row| Ok(row.shape(0)?.srid))),
    spec("ST_IsEmpty", ONE, Truth(|row| Ok(row.shape(0)?.is_empty()))),
    spec("ST_Dimension", ONE, Count(|row| Ok(row.shape(0)?.kind().dimension() as i32))),
    spec("ST_CoordDim", ONE, Count(|row| row.shape(0).map(|at| 2 + i32::from(at.axes().z) + i32::from(at.axes().m)))),
    spec("ST_Is3D", ONE, Truth(|row| Ok(row.shape(0)?.axes().z))),
    spec("ST_IsMeasured", ONE, Truth(|row| Ok(row.shape(0)?.axes().m))),
    spec("ST_X", ONE, Body::Number(|row| Ok(position(row, 0)?.x))),
    spec("ST_Y", ONE, Body::Number(|row| Ok(position(row, 0)?.y))),
    spec("ST_Z", ONE, Body::Number(|row| Ok(or_null(of_kind(row, Kind::Point)?.range(heights))?.0))),
    spec("ST_M", ONE, Body::Number(|row| Ok(or_null(of_kind(row, Kind::Point)?.range(measures))?.0))),
    spec("ST_MinX", ONE, Body::Number(|row| Ok(or_null(row.shape(0)?.bounds())?.min().x))),
    spec("ST_MaxX", ONE, Body::Number(|row| Ok(or_null(row.shape(0)?.bounds())?.max().x))),
    spec("ST_MinY", ONE, Body::Number(|row| Ok(or_null(row.shape(0)?.bounds())?.min().y))),
    spec("ST_MaxY", ONE, Body::Number(|row| Ok(or_null(row.shape(0)?.bounds())?.max().y))),
    spec("ST_MinZ", ONE, Body::Number(|row| Ok(or_null(row.shape(0)?.range(heights))?.0))),
    spec("ST_MaxZ", ONE, Body::Number(|row| Ok(or_null(row.shape(0)?.range(heights))?.1))),
    spec("ST_MinM", ONE, Body::Number(|row| Ok(or_null(row.shape(0)?.range(measures))?.0))),
    spec("ST_MaxM", ONE, Body::Number(|row| Ok(or_null(row.shape(0)?.range(measures))?.1))),
    spec("ST_Area", ONE, Body::Number(|row| Ok(row.shape(0)?.area()))),
    spec("ST_Length", ONE, Body::Number(|row| Ok(row.shape(0)?.length()))),
    spec("ST_GeodesicLengthWGS84", ONE, Body::Number(geodesic_length)),
    spec("ST_NumPoints", ONE, Count(|row| Ok(row.shape(0)?.vertex_count() as i32))),
    spec("ST_PointN", WITH_NUMBER, Body::Shape(|row| or_null(row.shape(0)?.vertex(index(row)?.saturating_sub(1))))),
    spec("ST_StartPoint", ONE, Body::Shape(|row| or_null(of_kind(row, Kind::LineString)?.vertex(0)))),
    spec("ST_EndPoint", ONE, Body::Shape(end_point)),
    spec("ST_NumGeometries", ONE, Count(member_count)),
    spec("ST_GeometryN", WITH_NUMBER, Body::Shape(|row| or_null(row.shape(0)?.member(or_null(index(row)?.checked_sub(1))?)))),
    spec("ST_ExteriorRing", ONE, Body::Shape(|row| or_null(row.shape(0)?.ring(0)))),
    spec("ST_NumInteriorRing", ONE, Count(|row| Ok(of_kind(row, Kind::Polygon)?.paths().len().saturating_sub(1) as i32))),
    spec("ST_InteriorRingN", WITH_NUMBER, Body::Shape(|row| or_null(row.shape(0)?.ring(index(row)?)))),
    spec("ST_IsClosed", ONE, Truth(|row| or_null(row.shape(0)?.is_closed()))),
    spec("ST_IsRing", ONE, Truth(|row| of_kind(row, Kind::LineString).map(|at| at.is_closed() == Some(true) && at.is_simple()))),
    spec("ST_IsSimple", ONE, Truth(|row| Ok(row.shape(0)?.is_simple()))),
    spec("ST_Centroid", ONE, Body::Shape(|row| Ok(row.shape(0)?.centroid()))),
    spec("ST_Envelope", ONE, Body::Shape(|row| Ok(row.shape(0)?.envelope()))),
    spec("ST_Boundary", ONE, Body::Shape(|row| Ok(row.shape(0)?.boundary()))),

    spec("ST_Contains", TWO, Test(Relation::Contains, true)),
    spec("ST_Within", TWO, Test(Relation::Within, true)),
    spec("ST_Intersects", TWO, Test(Relation::Intersects, true)),
    spec("ST_Disjoint", TWO, Test(Relation::Intersects, false)),
    spec("ST_Touches", TWO, Test(Relation::Touches, true)),
    spec("ST_Crosses", TWO, Test(Relation::Crosses, true)),
    spec("ST_Overlaps", TWO, Test(Relation::Overlaps, true)),
    spec("ST_Equals", TWO, Test(Relation::Equals, true)),
    spec("ST_Relate", &[&[G, G, Takes::Text]], Truth(|row| pair(row, |a, b| or_null(a.fits(b, row.text(2)?)?)))),
    spec("ST_EnvIntersects", TWO, Truth(|row| pair(row, |a, b| Ok(a.is(Relation::BoxesMeet, b)?)))),
    spec("ST_Distance", TWO, Body::Number(|row| pair(row, |a, b| or_null(a.distance(b)?)))),

    spec("ST_Union", MANY, Body::Shape(|row| Ok(of_all(row, Geometry::union)?.into_multi()))),
    spec("ST_ConvexHull", MANY, Body::Shape(convex_hull)),
    spec("ST_Intersection", TWO, Body::Shape(|row| pair(row, |a, b| Ok(a.intersection(b)?)))),
    spec("ST_Difference", TWO, Body::Shape(|row| pair(row, |a, b| Ok(a.difference(b)?)))),
    spec("ST_SymmetricDiff", TWO, Body::Shape(|row| pair(row, |a, b| Ok(a.symmetric_difference(b)?)))),
    spec("ST_SymDifference", TWO, Body::Shape(|row| pair(row, |a, b| Ok(a.symmetric_difference(b)?)))),
    spec("ST_Buffer", WITH_NUMBER, Body::Shape(|row| Ok(row.shape(0)?.buffer(row.number(1)?)?))),
    spec("ST_Bin", &[&[N, G]], Body::Id(bin)),
    spec("ST_BinEnvelope", &[&[N, Takes::Id], &[N, G]], Body::Shape(bin_envelope)),
];
