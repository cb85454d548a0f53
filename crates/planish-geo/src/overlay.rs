//! New shapes from old ones. A result has x and y alone, an inferred kind, and its first argument's
//! SRID.

use std::f64::consts::TAU;

use geo::buffer::{BufferStyle, LineCap, LineJoin};
use geo::line_intersection::{LineIntersection, line_intersection};
use geo::{
    BooleanOps, Buffer, ConvexHull, Coord, Distance, Euclidean, MapCoordsInPlace, MultiPoint,
    MultiPolygon, OpType, Point, Rect, RemoveRepeatedPoints, unary_union,
};

use crate::geometry::{bounds_of, magnitude, widened};
use crate::lines::{cut, distinct};
use crate::segments::Segments;
use crate::{Axes, Error, Geometry, Kind, Path, Prepared, Relation, guarded};

/// The angle of a side of a buffer's circle.
const ARC: f64 = TAU / 96.0;

/// Products of larger ordinates overflow, and so does the scale of a grid that much finer than 1.
const MAX_MAGNITUDE: f64 = 1e150;

type Outcome = Result<Geometry, Error>;

fn of_paths(kind: Kind, paths: Vec<Path>) -> Outcome {
    let geometry = Geometry::new(kind.multi(), Axes::default(), paths);
    geometry.map(Geometry::with_inferred_kind).ok_or(Error::Degenerate)
}

fn of_points(points: Vec<Coord>) -> Outcome {
    of_paths(Kind::Point, vec![distinct(points).into()])
}

fn of_areas(areas: &MultiPolygon) -> Outcome {
    Geometry::from_areas(areas).map(Geometry::with_inferred_kind).ok_or(Error::Degenerate)
}

/// How far `geo` may move a vertex of these: it overlays areas on a grid of about 2^30 steps.
fn tolerance(geometries: &[&Geometry]) -> Result<f64, Error> {
    match bounds_of(geometries.iter().flat_map(|geometry| geometry.vertices())) {
        Some(bounds) if magnitude(bounds) > MAX_MAGNITUDE => Err(Error::Degenerate),
        Some(bounds) => Ok(bounds.width().max(bounds.height()) / f64::from(1 << 28)),
        None => Ok(0.0),
    }
}

/// The areas that `compute` makes of `inputs`, with each vertex moved back from the grid to the
/// vertex or the crossing that it stands for. Without that, a union would not cover its parts.
fn overlay(inputs: &[&Geometry], compute: impl FnOnce() -> MultiPolygon) -> Outcome {
    let tolerance = tolerance(inputs)?;
    if tolerance > 0.0 && tolerance < MAX_MAGNITUDE.recip() {
        return Err(Error::Degenerate);
    }
    let mut areas = guarded(compute)?;
    let segments = Segments::new(inputs.iter().flat_map(|input| &input.paths));
    areas.map_coords_in_place(|at| {
        let near = segments.near(widened(Rect::new(at, at), tolerance));
        let distance = |other: &Coord| Euclidean.distance(at, *other);
        let nearest = |candidates: &mut dyn Iterator<Item = Coord>| {
            let close = candidates.filter(|other| distance(other) <= tolerance);
            close.min_by(|a, b| distance(a).total_cmp(&distance(b)))
        };
        let pairs = (0..near.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        let mut crossings = pairs.filter_map(|(a, b)| match line_intersection(near[b], near[a])? {
            LineIntersection::SinglePoint { intersection, .. } => Some(intersection),
            LineIntersection::Collinear { .. } => None,
        });
        nearest(&mut near.iter().map(|line| line.start))
            .or_else(|| crossings.find(|other| distance(other) <= tolerance))
            .unwrap_or(at)
    });
    areas.remove_repeated_points_mut();
    of_areas(&areas)
}

/// Those of `points` that lie in `other`, or with `inside` false those that do not.
fn select(points: &Geometry, other: &Geometry, inside: bool) -> Outcome {
    let (other, mut kept) = (Prepared::from(other.clone()), Vec::new());
    for at in points.vertices() {
        let point = Geometry::point(at, None, None).ok_or(Error::Degenerate)?;
        kept.extend((other.is(Relation::Intersects, &point.into())? == inside).then_some(at));
    }
    of_points(kept)
}

/// `highest`, unless that is empty and so are `points`. Refuses points that lie apart from it.
fn with_points(highest: Geometry, points: Vec<Coord>, tolerance: f64) -> Outcome {
    if highest.is_empty() && !points.is_empty() {
        return of_points(points);
    }
    let segments = Segments::new(&highest.paths);
    let is_covered = |&at: &Coord| {
        let near = segments.near(widened(Rect::new(at, at), tolerance));
        near.iter().any(|line| Euclidean.distance(at, line) <= tolerance)
    };
    points.iter().all(is_covered).then_some(highest).ok_or(Error::MixedDimensions)
}

impl Geometry {
    fn overlaid(&self, other: &Self, operation: OpType) -> Outcome {
        overlay(&[self, other], || self.areas().boolean_op(&other.areas(), operation))
    }

    /// The points that both have. It may be of a lower dimension than either.
    pub fn intersection(&self, other: &Self) -> Outcome {
        let (low, high) = match self.kind.dimension() <= other.kind.dimension() {
            true => (self, other),
            false => (other, self),
        };
        let tolerance = tolerance(&[low, high])?;
        let cut = |keeps: &dyn Fn(_) -> bool| {
            cut(&low.paths, &Segments::new(&high.paths), |_, _| true, keeps)
        };
        let common = match low.kind.dimension() {
            0 => select(low, high, true)?,
            1 => {
                let high = Prepared::from(high.clone());
                let cutting = cut(&|piece| piece.lies_in(&high));
                let points = [cutting.crossings, cutting.touches].concat();
                with_points(of_paths(Kind::LineString, cutting.paths)?, points, tolerance)?
            }
            _ => {
                let areas = low.overlaid(high, OpType::Intersection)?;
                let borders = cut(&|piece| piece.is_shared);
                let lines = of_paths(Kind::LineString, borders.paths)?;
                let highest = if areas.is_empty() && !lines.is_empty() { &lines } else { &areas };
                let middles = lines.paths.iter().map(|path| (path.xy[0] + path.xy[1]) / 2.0);
                with_points(highest.clone(), middles.chain(borders.touches).collect(), tolerance)?
            }
        };
        Ok(common.with_srid(self.srid))
    }

    /// The points that it has and `other` lacks.
    pub fn difference(&self, other: &Self) -> Outcome {
        let rest = match self.kind.dimension() {
            own if own > other.kind.dimension() => self.clone().with_inferred_kind(),
            0 => select(self, other, false)?,
            1 => {
                let (segments, other) = (Segments::new(&other.paths), other.clone().into());
                let rest = cut(&self.paths, &segments, |_, _| true, |piece| !piece.lies_in(&other));
                of_paths(Kind::LineString, rest.paths)?
            }
            _ => self.overlaid(other, OpType::Difference)?,
        };
        Ok(rest.with_srid(self.srid))
    }

    /// The points that just one of them has.
    pub fn symmetric_difference(&self, other: &Self) -> Outcome {
        match (self.kind.dimension(), other.kind.dimension()) {
            (2, 2) => Ok(self.overlaid(other, OpType::Xor)?.with_srid(self.srid)),
            _ => Self::union(&[&self.difference(other)?, &other.difference(self)?]),
        }
    }

    /// The points that any of `all` has. There must be one at least.
    pub fn union(all: &[&Self]) -> Outcome {
        let dimension = |geometry: &&Self| (!geometry.is_empty(), geometry.kind.dimension());
        let highest = all.iter().map(dimension).max().unwrap_or_default();
        let (top, lower): (Vec<_>, Vec<_>) = all.iter().partition(|at| dimension(at) == highest);
        let paths = || top.iter().flat_map(|geometry: &&Self| &geometry.paths);
        let union = match highest.1 {
            0 => of_points(paths().flat_map(|path| &path.xy).copied().collect())?,
            1 => {
                let is_earlier = |own, other| other < own;
                let new = cut(paths(), &Segments::new(paths()), is_earlier, |at| !at.is_shared);
                of_paths(Kind::LineString, new.paths)?
            }
            _ => overlay(&top, || unary_union(&Vec::from_iter(top.iter().map(|at| at.areas()))))?,
        };
        for geometry in lower {
            if !geometry.difference(&union)?.is_empty() {
                return Err(Error::MixedDimensions);
            }
        }
        Ok(union.with_srid(all[0].srid))
    }

    /// The least convex shape around `all`: a polygon, or else a line or a point.
    pub fn convex_hull(all: &[&Self]) -> Outcome {
        tolerance(all)?;
        let points = MultiPoint(all.iter().flat_map(|at| at.vertices()).map(Point).collect());
        let hull = guarded(|| points.convex_hull())?;
        let corners = distinct(hull.exterior().0.clone());
        let area = of_areas(&hull.into())?;
        let order = |a: &&Coord, b: &&Coord| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y));
        let hull = match (corners.iter().min_by(order), corners.iter().max_by(order)) {
            (Some(_), _) if corners.len() == 1 => of_points(corners)?,
            (Some(&first), Some(&last)) if area.area() == 0.0 => {
                of_paths(Kind::LineString, vec![vec![first, last].into()])?
            }
            _ => area,
        };
        Ok(hull.with_srid(all[0].srid))
    }

    /// The points within `distance` of it. A negative distance shrinks an area.
    pub fn buffer(&self, distance: f64) -> Outcome {
        if distance == 0.0 {
            return Ok(self.clone().with_inferred_kind());
        }
        // The grid is as fine as the shape and the distance allow, and its scale must not overflow.
        let is_too_fine = tolerance(&[self])?.max(distance.abs()) < MAX_MAGNITUDE.recip();
        if distance.is_nan() || distance.abs() > MAX_MAGNITUDE || is_too_fine {
            return Err(Error::Degenerate);
        }
        // `geo` rounds the number of a circle's sides up, and that of a corner's down.
        let arc = ARC * if self.kind.dimension() == 0 { 1.000_001 } else { 0.999_999 };
        let style = BufferStyle::new(distance)
            .line_cap(LineCap::Round(arc))
            .line_join(LineJoin::Round(arc));
        let areas = guarded(|| match self.paths.first() {
            None => MultiPolygon::empty(),
            Some(path) if self.vertex_count() == 1 => Point(path.xy[0]).buffer_with_style(style),
            Some(_) => self.planar().buffer_with_style(style),
        })?;
        Ok(of_areas(&areas)?.with_srid(self.srid))
    }
}
