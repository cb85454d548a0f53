//! WKT and WKB as their own crates read them, and areas as `geo` computes them.

use geo::{Coord, MultiPolygon};
use geo_traits::{
    CoordTrait, Dimensions, GeometryTrait, GeometryType, LineStringTrait, MultiLineStringTrait,
    MultiPointTrait, MultiPolygonTrait, PointTrait, PolygonTrait,
};

use crate::{Axes, Geometry, Kind, Path, guarded};

impl Geometry {
    /// Reads WKT, in any case and spacing.
    pub fn from_wkt(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_uppercase();
        // The crate recurses into collections without a limit, and ignores what follows the end.
        let mut depth = 0_isize;
        let end = text.bytes().position(|byte| {
            depth += isize::from(byte == b'(') - isize::from(byte == b')');
            byte == b')' && depth == 0
        });
        let is_whole = end.map_or(text.ends_with("EMPTY"), |end| end + 1 == text.len());
        if !is_whole || text.starts_with("GEOMETRYCOLLECTION") {
            return None;
        }
        // It takes a word for a number only after a sign.
        let text = if text.contains(" NAN") { text.replace(" NAN", " +NAN") } else { text };
        convert(&text.parse::<wkt::Wkt>().ok()?)
    }

    /// Reads WKB of either byte order, ISO or extended.
    pub fn from_wkb(bytes: &[u8]) -> Option<Self> {
        guarded(|| convert(&::wkb::reader::read_wkb(bytes).ok()?)).ok()?
    }

    pub(crate) fn from_areas(areas: &MultiPolygon) -> Option<Self> {
        convert(areas)
    }
}

fn convert(geometry: &impl GeometryTrait<T = f64>) -> Option<Geometry> {
    let axes = match geometry.dim() {
        Dimensions::Xyz => Axes { z: true, m: false },
        Dimensions::Xym => Axes { z: false, m: true },
        Dimensions::Xyzm => Axes { z: true, m: true },
        _ => Axes::default(),
    };
    let (kind, paths) = match geometry.as_type() {
        GeometryType::Point(point) => (Kind::Point, vec![points([point].into_iter(), axes)]),
        GeometryType::MultiPoint(all) => {
            let members: Vec<_> = all.points().collect();
            (Kind::MultiPoint, vec![points(members.iter(), axes)])
        }
        GeometryType::LineString(line) => (Kind::LineString, vec![path(line.coords(), axes)]),
        GeometryType::MultiLineString(all) => {
            (Kind::MultiLineString, all.line_strings().map(|at| path(at.coords(), axes)).collect())
        }
        GeometryType::Polygon(polygon) => (Kind::Polygon, rings(polygon, axes)),
        GeometryType::MultiPolygon(all) => {
            (Kind::MultiPolygon, all.polygons().flat_map(|at| rings(&at, axes)).collect())
        }
        _ => return None,
    };
    Geometry::new(kind, axes, paths)
}

/// WKB spells an empty point with NaN.
fn points<'a>(all: impl Iterator<Item = &'a (impl PointTrait<T = f64> + 'a)>, axes: Axes) -> Path {
    let vertices = all.filter_map(PointTrait::coord);
    path(vertices.filter(|at| !at.x().is_nan() && !at.y().is_nan()), axes)
}

fn path(vertices: impl Iterator<Item = impl CoordTrait<T = f64>>, axes: Axes) -> Path {
    let mut path = Path::from(Vec::with_capacity(vertices.size_hint().0));
    for at in vertices {
        let ordinate = |index| at.nth(index).unwrap_or(f64::NAN);
        path.xy.push(Coord { x: at.x(), y: at.y() });
        path.z.extend(axes.z.then(|| ordinate(2)));
        path.m.extend(axes.m.then(|| ordinate(2 + usize::from(axes.z))));
    }
    path
}

fn rings(polygon: &impl PolygonTrait<T = f64>, axes: Axes) -> Vec<Path> {
    let Some(shell) = polygon.exterior() else { return Vec::new() };
    let holes = polygon.interiors().map(|hole| Path { is_hole: true, ..path(hole.coords(), axes) });
    [path(shell.coords(), axes)].into_iter().chain(holes).collect()
}
