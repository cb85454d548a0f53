//! The parts of a geometry. Each is `None` for a kind that has no such part; indexes start at 0.

use crate::lines::identity;
use crate::{Geometry, Kind, Path};

impl Geometry {
    fn part(&self, kind: Kind, paths: Vec<Path>) -> Self {
        Self { srid: self.srid, kind, axes: self.axes, paths }
    }

    /// A vertex of a line, counted across its paths, or of a multipoint.
    pub fn vertex(&self, index: usize) -> Option<Self> {
        let all = self.paths.iter().flat_map(|path| (0..path.xy.len()).map(move |at| (path, at)));
        let has_them = self.kind.dimension() == 1 || self.kind == Kind::MultiPoint;
        let (path, at) = all.filter(|_| has_them).nth(index)?;
        let mut point = Path::default();
        point.push_from(path, at);
        Some(self.part(Kind::Point, vec![point]))
    }

    /// A member of a multi kind.
    pub fn member(&self, index: usize) -> Option<Self> {
        match self.kind {
            Kind::MultiPoint => self.vertex(index),
            kind if kind.is_multi() => {
                Some(self.part(kind.single(), self.members().nth(index)?.to_vec()))
            }
            _ => None,
        }
    }

    /// A ring of a polygon, as a line in the direction of WKT. The shell is the first.
    pub fn ring(&self, index: usize) -> Option<Self> {
        let ring = self.paths.get(index).filter(|_| self.kind == Kind::Polygon)?;
        Some(self.part(Kind::LineString, vec![as_line(ring)]))
    }

    /// The rings of an area, the ends of the open paths of a line, or nothing for points.
    pub fn boundary(&self) -> Self {
        if self.kind.dimension() == 2 {
            let lines = self.paths.iter().map(as_line).collect();
            return self.part(Kind::MultiLineString, lines).with_inferred_kind();
        }
        // Where an even number of paths end, the line goes on.
        let lines = self.paths.iter().filter(|_| self.kind.dimension() == 1);
        let ends = lines.flat_map(|path| [(path, 0), (path, path.xy.len() - 1)]);
        let key = |path: &Path, at: usize| identity(path.xy[at]);
        let mut is_odd = std::collections::HashMap::new();
        ends.clone().for_each(|(path, at)| *is_odd.entry(key(path, at)).or_insert(false) ^= true);
        let mut points = Path::default();
        for (path, at) in ends.filter(|&(path, at)| is_odd.remove(&key(path, at)) == Some(true)) {
            points.push_from(path, at);
        }
        self.part(Kind::MultiPoint, Vec::from_iter((!points.xy.is_empty()).then_some(points)))
    }

    /// Whether every path of a line ends at its start.
    pub fn is_closed(&self) -> Option<bool> {
        let is_closed = !self.is_empty() && self.paths.iter().all(Path::is_closed);
        (self.kind.dimension() == 1).then_some(is_closed)
    }

    /// Its bounding box as a polygon, which may have no area.
    pub fn envelope(&self) -> Self {
        let polygon = self.bounds().and_then(Self::rectangle);
        polygon.unwrap_or(Self::empty(Kind::Polygon)).with_srid(self.srid)
    }
}

fn as_line(ring: &Path) -> Path {
    let mut line = Path { is_hole: false, ..ring.clone() };
    line.reverse();
    line
}
