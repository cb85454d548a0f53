//! How two geometries stand to each other. Boxes and points are settled here, and the rest by `geo`.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use geo::coordinate_position::CoordPos;
use geo::{Coord, Distance, Euclidean, Intersects, Rect, Relate};

use crate::locate::{Bands, Edge, cast, edges, reduced};
use crate::{Error, Geometry, guarded};

/// Up to this many pairs of vertices, trying each pair of segments beats building a graph.
const FEW_PAIRS: usize = 20_000;

/// Up to this many vertices, going through all edges beats looking them up.
const FEW_VERTICES: usize = 64;

/// A test of two geometries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    /// The second has no point outside the first, and one in its interior.
    Contains,
    /// The second contains the first.
    Within,
    /// They share a point.
    Intersects,
    /// They share a point, but their interiors do not.
    Touches,
    /// Their interiors meet in a lower dimension than the higher of theirs.
    Crosses,
    /// Their interiors meet in their own dimension, and neither contains the other.
    Overlaps,
    /// They have the same points.
    Equals,
    /// Their SRIDs are the same, and their bounding boxes meet.
    BoxesMeet,
    /// Their SRIDs are the same, and they are at most this far apart.
    Near(f64),
}

impl Relation {
    /// The same test, with the two changing places.
    #[must_use]
    pub fn converse(self) -> Self {
        match self {
            Self::Contains => Self::Within,
            Self::Within => Self::Contains,
            symmetric => symmetric,
        }
    }

    /// Whether it is one of the tests that only ask which points the two share.
    pub fn is_topological(self) -> bool {
        !matches!(self, Self::BoxesMeet | Self::Near(_))
    }

    /// Whether it holds from an area to a point that lies at `position`.
    #[inline]
    pub(crate) fn holds_for_point(self, position: CoordPos) -> bool {
        match self {
            Self::Contains => position == CoordPos::Inside,
            Self::Intersects => position != CoordPos::Outside,
            Self::Touches => position == CoordPos::OnBoundary,
            _ => false,
        }
    }
}

/// A geometry that keeps what its tests work out, for the next. Threads can share it.
#[derive(Debug)]
pub struct Prepared {
    geometry: Geometry,
    bounds: Option<Rect>,
    /// One test alone does not repay the bands.
    is_tested: AtomicBool,
    bands: OnceLock<Bands>,
    planar: OnceLock<Box<geo::Geometry>>,
}

impl From<Geometry> for Prepared {
    fn from(geometry: Geometry) -> Self {
        Self {
            bounds: geometry.bounds(),
            geometry,
            is_tested: false.into(),
            bands: OnceLock::new(),
            planar: OnceLock::new(),
        }
    }
}

impl std::ops::Deref for Prepared {
    type Target = Geometry;

    fn deref(&self) -> &Geometry {
        &self.geometry
    }
}

impl Prepared {
    /// The least box around it, unless it is empty.
    pub fn bounds(&self) -> Option<Rect> {
        self.bounds
    }

    fn planar(&self) -> &geo::Geometry {
        self.planar.get_or_init(|| self.geometry.planar().into())
    }

    /// `None` unless it is an area.
    #[inline]
    fn bands(&self) -> Option<&Bands> {
        self.bands.get().or_else(|| {
            let bounds = self.bounds.filter(|_| self.kind.dimension() == 2)?;
            Some(self.bands.get_or_init(|| Bands::new(&self.paths, bounds)))
        })
    }

    fn bands_if_reused(&self) -> Option<&Bands> {
        if let Some(bands) = self.bands.get() {
            return Some(bands);
        }
        let is_reused = self.is_tested.load(Relaxed) || self.is_tested.swap(true, Relaxed);
        (is_reused && self.vertex_count() > FEW_VERTICES).then(|| self.bands())?
    }

    /// Edges that tell where each point in `area` lies against this one.
    pub(crate) fn edges_for(&self, area: Rect) -> Vec<Edge> {
        match self.bands_if_reused() {
            Some(bands) => reduced(bands.level_with(area), area),
            None => reduced(edges(&self.paths), area),
        }
    }

    /// Where `at` lies against an area.
    pub(crate) fn locate(&self, at: Coord) -> CoordPos {
        self.bands_if_reused()
            .map_or_else(|| cast(at, edges(&self.paths)), |bands| bands.locate(at))
    }

    /// Whether `relation` holds from this geometry to `other`. None does with an empty one.
    pub fn is(&self, relation: Relation, other: &Self) -> Result<bool, Error> {
        let (Some(ours), Some(theirs)) = (self.bounds, other.bounds) else { return Ok(false) };
        let covers = |outer: Rect, inner: Rect| {
            outer.intersects(&inner.min()) && outer.intersects(&inner.max())
        };
        let may_hold = match relation {
            Relation::Near(most) => return Ok(self.distance(other)?.is_some_and(|at| at <= most)),
            Relation::BoxesMeet => return Ok(self.srid == other.srid && ours.intersects(&theirs)),
            Relation::Contains => covers(ours, theirs),
            Relation::Within => covers(theirs, ours),
            Relation::Equals => ours == theirs,
            _ => ours.intersects(&theirs),
        };
        if !may_hold {
            return Ok(false);
        }
        for (area, other, relation) in [(self, other, relation), (other, self, relation.converse())]
        {
            if let Some(position) = area.position_of(other) {
                return Ok(relation.holds_for_point(position));
            }
        }
        guarded(|| {
            let pairs = self.vertex_count().saturating_mul(other.vertex_count());
            if relation == Relation::Intersects && pairs <= FEW_PAIRS {
                return self.planar().intersects(other.planar());
            }
            let matrix = self.planar().relate(other.planar());
            match relation {
                Relation::Contains => matrix.is_contains(),
                Relation::Within => matrix.is_within(),
                Relation::Touches => matrix.is_touches(),
                Relation::Crosses => matrix.is_crosses(),
                Relation::Overlaps => matrix.is_overlaps(),
                Relation::Equals => matrix.is_equal_topo(),
                _ => matrix.is_intersects(),
            }
        })
    }

    /// If this is an area and `other` stands to it as one point would: where that point lies. So it
    /// does if it is a point, or is smaller and has a box that no edge meets.
    fn position_of(&self, other: &Self) -> Option<CoordPos> {
        let bounds = other.bounds.filter(|_| self.kind.dimension() == 2)?;
        if other.kind.dimension() == 0 && bounds.min() == bounds.max() {
            return Some(self.locate(bounds.min()));
        }
        (self.vertex_count() >= other.vertex_count()).then(|| self.bands()?.locate_box(bounds))?
    }

    /// Whether their DE-9IM matrix fits `pattern`; `None` if that is no pattern.
    pub fn fits(&self, other: &Self, pattern: &str) -> Result<Option<bool>, Error> {
        let is_pattern = pattern.len() == 9 && pattern.bytes().all(|at| b"TF*012".contains(&at));
        guarded(|| {
            is_pattern.then(|| self.planar().relate(other.planar()).matches(pattern).ok())?
        })
    }

    /// The least distance between them, unless one is empty or their SRIDs differ.
    pub fn distance(&self, other: &Self) -> Result<Option<f64>, Error> {
        if self.is_empty() || other.is_empty() || self.srid != other.srid {
            return Ok(None);
        }
        guarded(|| Some(Euclidean.distance(self.planar(), other.planar())))
    }
}
