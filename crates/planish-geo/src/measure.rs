//! Numbers and facts about one geometry, from x and y alone.

use geo::line_intersection::LineIntersection;
use geo::{Area, Centroid, Euclidean, Geodesic, Length};

use crate::lines::distinct;
use crate::segments::Segments;
use crate::{Geometry, Kind, Path};

/// The least and the greatest of the values that are not NaN.
pub(crate) fn range(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    let ranges = values.filter(|value| !value.is_nan()).map(|value| (value, value));
    ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

impl Geometry {
    /// The least and the greatest value on the axis that `axis` picks from a path.
    pub fn range(&self, axis: fn(&Path) -> &[f64]) -> Option<(f64, f64)> {
        range(self.paths.iter().flat_map(axis).copied())
    }

    /// The area within its shells, less its holes.
    pub fn area(&self) -> f64 {
        if self.kind.dimension() == 2 { self.areas().unsigned_area() } else { 0.0 }
    }

    /// The length of all its paths or rings.
    pub fn length(&self) -> f64 {
        if self.kind.dimension() > 0 { Euclidean.length(&self.lines()) } else { 0.0 }
    }

    /// The same in metres on the WGS 84 ellipsoid, with x for the longitude.
    pub fn geodesic_length(&self) -> f64 {
        if self.kind.dimension() > 0 { Geodesic.length(&self.lines()) } else { 0.0 }
    }

    /// Its centre of mass by area, length or count.
    pub fn centroid(&self) -> Self {
        let centre = self.planar().centroid().and_then(|at| Self::point(at.0, None, None));
        centre.unwrap_or(Self::empty(Kind::Point)).with_srid(self.srid)
    }

    /// Whether no point is repeated, no segment has no length, and no path meets itself. Two lines
    /// may meet at their ends, and two rings may touch.
    pub fn is_simple(&self) -> bool {
        if self.kind.dimension() == 0 {
            return distinct(self.vertices().collect()).len() == self.vertex_count();
        }
        let segments = Segments::new(&self.paths);
        // For each segment: its path, and its place there.
        let places: Vec<_> = (self.paths.iter())
            .flat_map(|path| (0..path.xy.len() - 1).map(move |at| (path, at)))
            .collect();
        let is_allowed = |ours: usize, theirs: usize, meeting| {
            let LineIntersection::SinglePoint { intersection, is_proper: false } = meeting else {
                return false;
            };
            let ((path, first), (other, second)) = (places[ours], places[theirs]);
            let is_end = |path: &Path| {
                !path.is_closed()
                    && [path.xy[0], path.xy[path.xy.len() - 1]].contains(&intersection)
            };
            match std::ptr::eq(path, other) {
                true => {
                    second == first + 1 || (path.is_closed() && second - first + 2 == path.xy.len())
                }
                false => self.kind.dimension() == 2 || (is_end(path) && is_end(other)),
            }
        };
        segments.lines.iter().enumerate().all(|(ours, &line)| {
            let mut later = segments.meeting(line).filter(|&(theirs, _)| theirs > ours);
            line.start != line.end
                && later.all(|(theirs, meeting)| is_allowed(ours, theirs, meeting))
        })
    }
}
