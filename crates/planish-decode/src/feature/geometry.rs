//! A geometry object of Esri JSON or GeoJSON, read and checked in one pass.
//!
//! The two share the hard part: arrays of vertices, which may come before the members that say what
//! they mean. So the vertices are gathered first, and are given their meaning at the end.

use planish_geo::{Axes, Coord, Dialect, Geometry, Kind, Path, Rect};

use super::heading::{Heading, srid_of};
use super::members;
use crate::json::digits::short_float;
use crate::json::scan::{byte_at, skip_space};
use crate::json::syntax::{each_item, skip};
use crate::json::{self, Json};

/// What was expected of a geometry, and at which byte. Bad syntax gives one too.
pub(super) type Malformed = (usize, &'static str);

const VERTEX: &str = "a vertex of 2 to 4 numbers";

/// Reads a geometry object that stands alone.
pub fn read_geometry(text: &[u8], dialect: Dialect) -> Option<Geometry> {
    let (geometry, end) = read(text, skip_space(text, 0), dialect, Heading::default()).ok()?;
    geometry.filter(|_| skip_space(text, end) == text.len())
}

/// Reads the value at `start`, which is no geometry if it is null or `{}`. Returns its end too.
pub(super) fn read(
    bytes: &[u8],
    start: usize,
    dialect: Dialect,
    heading: Heading,
) -> Result<(Option<Geometry>, usize), Malformed> {
    if bytes[start..].starts_with(b"null") {
        return Ok((None, start + 4));
    }
    let mut found = Found { heading, is_empty: true, ..Found::default() };
    let mut flaw = (start, "a geometry");
    let end = members(bytes, start, |key, at| {
        found.member(bytes, dialect, key, at).map_err(|own| flaw = own).ok()
    });
    let end = end.ok_or(flaw)?;
    if found.is_empty {
        return Ok((None, end));
    }
    let (srid, usual) = (found.heading.srid, if dialect == Dialect::Esri { 0 } else { 4326 });
    let geometry = found.finish(dialect).map_err(|expected| (start, expected))?;
    Ok((Some(geometry.with_srid(srid.unwrap_or(usual))), end))
}

/// The members of a geometry so far.
#[derive(Default)]
struct Found {
    heading: Heading,
    is_empty: bool,
    /// GeoJSON's `type`, or what Esri's key for the vertices stands for.
    kind: Option<Kind>,
    vertices: Option<Vertices>,
    /// By their places in [`ORDINATES`].
    ordinates: [Option<f64>; 8],
}

const ORDINATES: [&[u8]; 8] = [b"x", b"y", b"z", b"m", b"xmin", b"ymin", b"xmax", b"ymax"];

impl Found {
    fn member(
        &mut self,
        bytes: &[u8],
        dialect: Dialect,
        key: &[u8],
        at: usize,
    ) -> Result<usize, Malformed> {
        self.is_empty = false;
        let is_esri = dialect == Dialect::Esri;
        if is_esri && let Some(index) = ORDINATES.iter().position(|&own| own == key) {
            let (value, end) = ordinate(bytes, at).ok_or((at, "a number"))?;
            self.ordinates[index] = Some(value);
            return Ok(end);
        }
        let kind = match (key, is_esri) {
            (b"points", true) => Some(Kind::MultiPoint),
            (b"paths", true) => Some(Kind::MultiLineString),
            (b"rings", true) => Some(Kind::MultiPolygon),
            (b"curvePaths" | b"curveRings", true) => return Err((at, "a geometry without curves")),
            _ => None,
        };
        if kind.is_some() || (!is_esri && key == b"coordinates") {
            self.kind = kind.or(self.kind);
            return self.vertices.insert(Vertices::default()).read(bytes, at);
        }
        let end = skip(bytes, at, 2).map_err(|error| (error.at, "JSON"))?;
        let value = Json::checked(&bytes[at..end]);
        if !is_esri && key == b"type" {
            let name = value.text();
            let is_named = |kind: &Kind| kind.name().as_bytes().eq_ignore_ascii_case(&name);
            let expected = "a point, a line, a polygon, or the multi form of one";
            self.kind = Some(Kind::ALL.into_iter().find(is_named).ok_or((at, expected))?);
        } else if key == dialect.reference().as_bytes() {
            self.heading.srid = Some(srid_of(value, dialect));
        } else {
            self.heading.note(dialect, key, value);
        }
        Ok(end)
    }

    fn finish(self, dialect: Dialect) -> Result<Geometry, &'static str> {
        const FINITE: &str = "a geometry whose x and y are finite numbers";
        let (Some(kind), Some(vertices)) = (self.kind, self.vertices) else {
            let or_nan = |value: Option<f64>| value.unwrap_or(f64::NAN);
            return match self.ordinates {
                [x, y, z, m, None, ..] if x.or(y).is_some() => {
                    let [z, m] = [z, m].map(|value| value.filter(|value| !value.is_nan()));
                    Geometry::point(Coord { x: or_nan(x), y: or_nan(y) }, z, m).ok_or(FINITE)
                }
                [.., Some(left), _, _, _] if left.is_nan() => Ok(Geometry::empty(Kind::Polygon)),
                [.., Some(left), Some(bottom), Some(right), Some(top)] => {
                    Geometry::rectangle(Rect::new((left, bottom), (right, top))).ok_or(FINITE)
                }
                _ if dialect == Dialect::Esri => {
                    Err("a geometry with x and y, points, paths or rings")
                }
                _ => Err("a geometry with a type and coordinates"),
            };
        };
        let levels = match kind {
            Kind::Point => 0,
            Kind::MultiPoint | Kind::LineString => 1,
            Kind::MultiPolygon if dialect == Dialect::GeoJson => 3,
            _ => 2,
        };
        if vertices.levels.is_some_and(|own| own != levels) {
            return Err([
                "a geometry with one vertex",
                "a geometry with an array of vertices",
                "a geometry with an array of arrays of vertices",
                "a geometry with an array of polygons",
            ][levels]);
        }
        let has_holes = dialect == Dialect::GeoJson && kind.dimension() == 2;
        let (axes, paths) = vertices.into_paths(self.heading, has_holes);
        match (dialect, kind) {
            (Dialect::Esri, Kind::MultiPolygon) => Geometry::from_rings(axes, paths),
            (Dialect::Esri, _) => {
                Geometry::new(kind, axes, paths).map(Geometry::with_inferred_kind)
            }
            (Dialect::GeoJson, _) => Geometry::new(kind, axes, paths),
        }
        .ok_or(FINITE)
    }
}

/// Nested arrays of vertices. Until the end, each path's `z` has the third ordinates and `m` the
/// fourth, and it is a hole unless it is the first in its array.
#[derive(Default)]
struct Vertices {
    paths: Vec<Path>,
    /// How many arrays lie around each vertex.
    levels: Option<usize>,
    /// The most ordinates that one has.
    width: usize,
}

impl Vertices {
    fn read(&mut self, bytes: &[u8], at: usize) -> Result<usize, Malformed> {
        let mut flaw = (at, VERTEX);
        self.array(bytes, at, (0, false), &mut flaw).ok_or(flaw)
    }

    fn array(
        &mut self,
        bytes: &[u8],
        start: usize,
        (level, is_later): (usize, bool),
        flaw: &mut Malformed,
    ) -> Option<usize> {
        flaw.0 = start;
        if byte_at(bytes, start) != b'[' || level > 3 {
            return None;
        }
        let holds_numbers = |at| !matches!(byte_at(bytes, skip_space(bytes, at + 1)), b'[' | b']');
        let first = skip_space(bytes, start + 1);
        let mut path = Path { is_hole: is_later, ..Path::default() };
        let (end, levels) = if holds_numbers(start) {
            (self.vertex(bytes, start, &mut path)?, level)
        } else if byte_at(bytes, first) == b'[' && holds_numbers(first) {
            let end = each_item(bytes, start, b']', |at| {
                flaw.0 = at;
                self.vertex(bytes, at, &mut path)
            });
            (end?, level + 1)
        } else {
            return each_item(bytes, start, b']', |at| {
                self.array(bytes, at, (level + 1, at > first), flaw)
            });
        };
        self.paths.push(path);
        flaw.0 = start;
        (*self.levels.get_or_insert(levels) == levels).then_some(end)
    }

    #[inline(always)]
    fn vertex(&mut self, bytes: &[u8], start: usize, path: &mut Path) -> Option<usize> {
        let (mut values, mut count) = ([f64::NAN; 4], 0);
        let end = each_item(
            bytes,
            (byte_at(bytes, start) == b'[').then_some(start)?,
            b']',
            #[inline(always)]
            |at| {
                let (value, end) = ordinate(bytes, at)?;
                *values.get_mut(count)? = value;
                count += 1;
                Some(end)
            },
        )?;
        let [x, y, third, fourth] = values;
        if count > 2 {
            self.width = self.width.max(count);
            for (axis, value) in [(&mut path.z, third), (&mut path.m, fourth)] {
                axis.resize(path.xy.len(), f64::NAN);
                axis.push(value);
            }
        }
        path.xy.push(Coord { x, y });
        (x.is_finite() && y.is_finite()).then_some(end)
    }

    /// Ordinates that no flag speaks of are Z and then M, so that none is dropped.
    fn into_paths(mut self, heading: Heading, has_holes: bool) -> (Axes, Vec<Path>) {
        let third_is_m = heading.has_m && !heading.has_z && self.width < 4;
        let axes = Axes {
            z: heading.has_z || (self.width > 2 && !third_is_m),
            m: heading.has_m || self.width > 3,
        };
        for path in &mut self.paths {
            if third_is_m {
                path.m = std::mem::take(&mut path.z);
            }
            for (axis, is_there) in [(&mut path.z, axes.z), (&mut path.m, axes.m)] {
                axis.resize(if is_there { path.xy.len() } else { 0 }, f64::NAN);
            }
            path.is_hole &= has_holes;
        }
        (axes, self.paths)
    }
}

/// A number, a string that spells one, or null for NaN; and its end.
#[inline(always)]
fn ordinate(bytes: &[u8], at: usize) -> Option<(f64, usize)> {
    #[inline(never)]
    fn unusual(bytes: &[u8], at: usize) -> Option<(f64, usize)> {
        let end = skip(bytes, at, 0).ok()?;
        let value = Json::checked(&bytes[at..end]);
        match value.kind() {
            json::Kind::Null => Some((f64::NAN, end)),
            _ => Some((fast_float2::parse(value.text().trim_ascii()).ok()?, end)),
        }
    }
    let Some(number) = short_float(bytes, at) else { return unusual(bytes, at) };
    Some((number.to_f64(), number.end))
}
