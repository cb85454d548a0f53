//! The functions that take more than a line of the table.

use planish_decode::read_geometry;
use planish_geo::{Axes, Bins, Coord, Dialect, Error, Geometry, Kind, Path, Prepared};

use super::arguments::{Answer, Row, Shape, Stop};

pub(super) fn or_null<T>(value: Option<T>) -> Answer<T> {
    value.ok_or(Stop::Null)
}

pub(super) fn heights(path: &Path) -> &[f64] {
    &path.z
}

pub(super) fn measures(path: &Path) -> &[f64] {
    &path.m
}

/// The first argument, if it is of `kind`.
pub(super) fn of_kind<'a>(row: &Row<'a>, kind: Kind) -> Answer<Shape<'a>> {
    or_null(Some(row.shape(0)?).filter(|shape| shape.kind() == kind))
}

/// Where the argument at `index` lies, if it is a point.
pub(super) fn position(row: &Row, index: usize) -> Answer<Coord> {
    let shape = row.shape(index)?;
    or_null(shape.bounds().filter(|_| shape.kind() == Kind::Point).map(|bounds| bounds.min()))
}

/// The second argument, if it is not negative.
pub(super) fn index(row: &Row) -> Answer<usize> {
    or_null(row.integer(1)?.try_into().ok())
}

/// `geometry` with the SRID of the second argument, if there is one.
pub(super) fn labelled(row: &Row, geometry: Geometry) -> Answer<Geometry> {
    Ok(if row.len() > 1 { geometry.with_srid(row.integer(1)?) } else { geometry })
}

/// Here alone a null argument changes nothing.
pub(super) fn set_srid(row: &Row) -> Answer<Geometry> {
    let geometry = Geometry::clone(&*row.shape(0)?);
    if row.number(1).is_ok() { labelled(row, geometry) } else { Ok(geometry) }
}

/// What `compute` makes of the first two arguments, if their SRIDs are the same.
pub(super) fn pair<T>(
    row: &Row,
    compute: impl FnOnce(&Prepared, &Prepared) -> Answer<T>,
) -> Answer<T> {
    let (first, second) = (row.shape(0)?, row.shape(1)?);
    if first.srid == second.srid { compute(&first, &second) } else { Err(Stop::Null) }
}

/// The same for all arguments.
pub(super) fn of_all(
    row: &Row,
    compute: fn(&[&Geometry]) -> Result<Geometry, Error>,
) -> Answer<Geometry> {
    let shapes = (0..row.len()).map(|index| row.shape(index)).collect::<Answer<Vec<_>>>()?;
    let all: Vec<&Geometry> = shapes.iter().map(|shape| &***shape).collect();
    if all.iter().all(|at| at.srid == all[0].srid) { Ok(compute(&all)?) } else { Err(Stop::Null) }
}

pub(super) fn point(row: &Row) -> Answer<Geometry> {
    if row.len() == 1 {
        return built(row, Kind::Point);
    }
    let further = |index| (index < row.len()).then(|| row.number(index)).transpose();
    or_null(Geometry::point(
        Coord { x: row.number(0)?, y: row.number(1)? },
        further(2)?,
        further(3)?,
    ))
}

pub(super) fn line(row: &Row) -> Answer<Geometry> {
    let path = match (row.is_list(0), row.len()) {
        (false, _) => return built(row, Kind::LineString),
        (true, 2) => {
            let (xs, ys) = (row.numbers(0)?, row.numbers(1)?);
            or_null((xs.len() == ys.len()).then(|| xs.into_iter().zip(ys).map(Coord::from)))?
                .collect()
        }
        (true, _) => {
            let vertex = |point: &Geometry| match point.paths() {
                [path] if point.kind() == Kind::Point => Ok(path.xy[0]),
                _ => Err(Stop::Null),
            };
            row.geometries(0)?.iter().map(vertex).collect::<Answer<Vec<_>>>()?
        }
    };
    or_null(Geometry::new(Kind::LineString, Axes::default(), vec![path.into()]))
}

/// A geometry of `kind` from its WKT, from the arguments as x and y in turn, or from arrays of those.
pub(super) fn built(row: &Row, kind: Kind) -> Answer<Geometry> {
    if let Ok(text) = row.text(0) {
        return or_null(Geometry::from_wkt(text).filter(|geometry| geometry.kind() == kind));
    }
    let path = |numbers: Answer<Vec<f64>>| match numbers?.as_chunks::<2>() {
        (pairs, []) if pairs.len() >= 3 || kind.dimension() < 2 => {
            Ok(Path::from(Vec::from_iter(pairs.iter().map(|&pair| Coord::from(pair)))))
        }
        _ => Err(Stop::Null),
    };
    let paths = match row.is_list(0) {
        true => (0..row.len()).map(|index| path(row.numbers(index))).collect::<Answer<_>>()?,
        false => vec![path((0..row.len()).map(|index| row.number(index)).collect())?],
    };
    or_null(Geometry::new(kind, Axes::default(), paths))
}

pub(super) fn from_wkt(row: &Row) -> Answer<Geometry> {
    labelled(row, or_null(Geometry::from_wkt(row.text(0)?))?)
}

/// The WKB of a GeoParquet file has been read already, but queries that were written for other
/// tools still ask for that.
pub(super) fn from_wkb(row: &Row, kinds: &[Kind]) -> Answer<Geometry> {
    let geometry = match row.bytes(0)? {
        (bytes, true) => Geometry::from_bytes(bytes)?,
        (bytes, false) => or_null(Geometry::from_wkb(bytes))?,
    };
    labelled(row, or_null(kinds.contains(&geometry.kind()).then_some(geometry))?)
}

pub(super) fn from_json(row: &Row, dialect: Dialect) -> Answer<Geometry> {
    or_null(read_geometry(row.text(0)?.as_bytes(), dialect))
}

pub(super) fn as_json(row: &Row, dialect: Dialect, out: &mut Vec<u8>) -> Answer<()> {
    or_null(row.shape(0)?.write_json(dialect, true, out).ok())
}

pub(super) fn tag(row: &Row, out: &mut Vec<u8>) -> Answer<()> {
    let name = row.shape(0)?.kind().name().bytes();
    out.extend(b"ST_".iter().copied().chain(name.map(|letter| letter.to_ascii_uppercase())));
    Ok(())
}

pub(super) fn geodesic_length(row: &Row) -> Answer<f64> {
    let shape = row.shape(0)?;
    or_null((shape.srid == 4326).then(|| shape.geodesic_length()).filter(|at| at.is_finite()))
}

pub(super) fn end_point(row: &Row) -> Answer<Geometry> {
    let line = of_kind(row, Kind::LineString)?;
    or_null(line.vertex(line.vertex_count().saturating_sub(1)))
}

pub(super) fn member_count(row: &Row) -> Answer<i32> {
    let shape = row.shape(0)?;
    or_null(shape.kind().is_multi().then(|| shape.member_count() as i32))
}

pub(super) fn convex_hull(row: &Row) -> Answer<Geometry> {
    let hull = of_all(row, Geometry::convex_hull)?;
    Ok(if hull.kind() == Kind::Polygon { hull.into_multi() } else { hull })
}

pub(super) fn bin(row: &Row) -> Answer<i64> {
    or_null(or_null(Bins::new(row.number(0)?))?.number(position(row, 1)?))
}

pub(super) fn bin_envelope(row: &Row) -> Answer<Geometry> {
    or_null(or_null(Bins::new(row.number(0)?))?.square(row.id(1).unwrap_or_else(|| bin(row))?))
}
