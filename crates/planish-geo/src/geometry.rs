//! The value. Every x and y is finite, no path is empty, rings are closed, shells run clockwise and
//! each is followed by its holes, which run the other way.

use geo::{
    Area, Coord, LineString, MultiLineString, MultiPoint, MultiPolygon, Point, Polygon, Rect,
};

/// The tag of a geometry. There are no collections and no curves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// At most one vertex.
    Point = 1,
    /// At most one path.
    LineString,
    /// At most one shell, with its holes.
    Polygon,
    /// Any number of vertices.
    MultiPoint,
    /// Any number of paths.
    MultiLineString,
    /// Any number of shells.
    MultiPolygon,
}

impl Kind {
    /// In the order of their numbers in the binary layout and in WKB, from 1.
    pub const ALL: [Self; 6] = [
        Self::Point,
        Self::LineString,
        Self::Polygon,
        Self::MultiPoint,
        Self::MultiLineString,
        Self::MultiPolygon,
    ];

    /// As GeoJSON spells it.
    pub fn name(self) -> &'static str {
        ["Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon"]
            [self as usize - 1]
    }

    /// 0 for points, 1 for lines and 2 for areas.
    pub fn dimension(self) -> usize {
        (self as usize - 1) % 3
    }

    /// The kind of each member.
    pub fn single(self) -> Self {
        Self::ALL[self.dimension()]
    }

    /// The kind that holds many such members.
    pub fn multi(self) -> Self {
        Self::ALL[self.dimension() + 3]
    }

    /// Whether it can have many members.
    pub fn is_multi(self) -> bool {
        self > Self::Polygon
    }
}

/// Which ordinates the vertices have besides x and y.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Axes {
    /// A height.
    pub z: bool,
    /// A measure.
    pub m: bool,
}

/// A row of vertices: a line, a ring, or all the points of a geometry.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path {
    /// The vertices in the plane.
    pub xy: Vec<Coord>,
    /// One for each vertex, if the geometry has that axis.
    pub z: Vec<f64>,
    /// Likewise.
    pub m: Vec<f64>,
    /// Whether it is a hole in the last ring before it that is none.
    pub is_hole: bool,
}

impl From<Vec<Coord>> for Path {
    fn from(xy: Vec<Coord>) -> Self {
        Self { xy, ..Self::default() }
    }
}

impl Path {
    /// Appends the vertex `index` of `from`.
    pub(crate) fn push_from(&mut self, from: &Self, index: usize) {
        self.xy.push(from.xy[index]);
        self.z.extend(from.z.get(index));
        self.m.extend(from.m.get(index));
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.xy.first() == self.xy.last()
    }

    pub(crate) fn close(&mut self) {
        if !self.is_closed() {
            self.xy.push(self.xy[0]);
            self.z.extend(self.z.first().copied());
            self.m.extend(self.m.first().copied());
        }
    }

    pub(crate) fn reverse(&mut self) {
        self.xy.reverse();
        self.z.reverse();
        self.m.reverse();
    }

    /// The area within a closed ring: negative if it runs clockwise.
    pub(crate) fn signed_area(&mut self) -> f64 {
        // The vertices are lent, since `geo` measures only a polygon that owns them.
        let polygon = Polygon::new(LineString(std::mem::take(&mut self.xy)), Vec::new());
        let area = polygon.signed_area();
        self.xy = polygon.into_inner().0.0;
        area
    }

    /// `geo` expects a line to have two vertices.
    fn planar(&self) -> LineString {
        LineString(if let [only] = self.xy[..] { vec![only; 2] } else { self.xy.clone() })
    }
}

/// A shape with its tag and its reference system.
#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    /// The number of its reference system, or 0 if that is unknown.
    pub srid: i32,
    pub(crate) kind: Kind,
    pub(crate) axes: Axes,
    pub(crate) paths: Vec<Path>,
}

impl Geometry {
    /// A geometry of a declared kind, with its rings closed and turned as needed. `None` if some x
    /// or y is not finite, or a single kind has several members.
    pub fn new(kind: Kind, axes: Axes, mut paths: Vec<Path>) -> Option<Self> {
        paths.retain(|path| !path.xy.is_empty());
        let mut geometry = Self { srid: 0, kind, axes, paths };
        if !geometry.is_finite() {
            return None;
        }
        if kind.dimension() == 2 {
            for (index, ring) in geometry.paths.iter_mut().enumerate() {
                ring.close();
                ring.is_hole &= index > 0;
                let area = ring.signed_area();
                if area != 0.0 && (area > 0.0) != ring.is_hole {
                    ring.reverse();
                }
            }
        }
        (kind.is_multi() || geometry.member_count() <= 1).then_some(geometry)
    }

    /// A geometry with no vertex.
    pub fn empty(kind: Kind) -> Self {
        Self { srid: 0, kind, axes: Axes::default(), paths: Vec::new() }
    }

    /// A point, which is empty if x or y is NaN. `None` if one is infinite.
    pub fn point(at: Coord, z: Option<f64>, m: Option<f64>) -> Option<Self> {
        let axes = Axes { z: z.is_some(), m: m.is_some() };
        if at.x.is_nan() || at.y.is_nan() {
            return Some(Self { axes, ..Self::empty(Kind::Point) });
        }
        let path = Path { z: Vec::from_iter(z), m: Vec::from_iter(m), ..vec![at].into() };
        Self::new(Kind::Point, axes, vec![path])
    }

    /// A polygon that starts at the least corner of `bounds`.
    pub fn rectangle(bounds: Rect) -> Option<Self> {
        let (min, max) = (bounds.min(), bounds.max());
        let ring = vec![min, Coord { x: min.x, y: max.y }, max, Coord { x: max.x, y: min.y }, min];
        Self::new(Kind::Polygon, Axes::default(), vec![ring.into()])
    }

    /// The same shape with the tag that Esri JSON would give it.
    #[must_use]
    pub fn with_inferred_kind(self) -> Self {
        let count = self.member_count();
        let is_single = count == 1 || (count == 0 && self.kind.dimension() == 0);
        Self { kind: if is_single { self.kind.single() } else { self.kind.multi() }, ..self }
    }

    /// The same shape, tagged as one that may have many members.
    #[must_use]
    pub fn into_multi(self) -> Self {
        Self { kind: self.kind.multi(), ..self }
    }

    /// The same shape, labelled with another reference system.
    #[must_use]
    pub fn with_srid(self, srid: i32) -> Self {
        Self { srid, ..self }
    }

    /// Its tag.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its ordinates.
    pub fn axes(&self) -> Axes {
        self.axes
    }

    /// Whether it has no vertex.
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    /// Its lines or rings, or one path of all its points.
    pub fn paths(&self) -> &[Path] {
        &self.paths
    }

    /// How many points, lines or shells it has.
    pub fn member_count(&self) -> usize {
        match self.kind.dimension() {
            0 => self.vertex_count(),
            _ => self.members().count(),
        }
    }

    /// How many vertices it has, with each ring's closing one.
    pub fn vertex_count(&self) -> usize {
        self.paths.iter().map(|path| path.xy.len()).sum()
    }

    /// The least box around it, unless it is empty.
    pub fn bounds(&self) -> Option<Rect> {
        bounds_of(self.vertices())
    }

    pub(crate) fn vertices(&self) -> impl Iterator<Item = Coord> {
        self.paths.iter().flat_map(|path| path.xy.iter().copied())
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.vertices().fold(true, |so_far, at| so_far & at.x.is_finite() & at.y.is_finite())
    }

    /// Each line alone, or each shell with its holes.
    pub(crate) fn members(&self) -> impl Iterator<Item = &[Path]> {
        self.paths.chunk_by(|_, next| next.is_hole)
    }

    pub(crate) fn areas(&self) -> MultiPolygon {
        let polygon = |rings: &[Path]| {
            // `geo` takes a shell with no extent for a point, which has no room for holes.
            let has_extent = rings[0].xy.iter().any(|&at| at != rings[0].xy[0]);
            let holes = rings[1..].iter().filter(|_| has_extent);
            Polygon::new(rings[0].planar(), holes.map(Path::planar).collect())
        };
        self.members().map(polygon).collect()
    }

    pub(crate) fn lines(&self) -> MultiLineString {
        self.paths.iter().map(Path::planar).collect()
    }

    /// The shape as `geo` takes it.
    pub(crate) fn planar(&self) -> geo::Geometry {
        match self.kind.dimension() {
            0 => MultiPoint(self.vertices().map(Point).collect()).into(),
            1 => self.lines().into(),
            _ => self.areas().into(),
        }
    }
}

pub(crate) fn bounds_of(mut vertices: impl Iterator<Item = Coord>) -> Option<Rect> {
    let first = vertices.next()?;
    let (min, max) = vertices.fold((first, first), |(min, max), at| {
        let least = |a: f64, b: f64| if a < b { a } else { b };
        let most = |a: f64, b: f64| if a > b { a } else { b };
        (
            Coord { x: least(at.x, min.x), y: least(at.y, min.y) },
            Coord { x: most(at.x, max.x), y: most(at.y, max.y) },
        )
    });
    Some(Rect::new(min, max))
}

/// `bounds`, wider by `margin` on each side.
pub(crate) fn widened(bounds: Rect, margin: f64) -> Rect {
    let margin = Coord { x: margin, y: margin };
    Rect::new(bounds.min() - margin, bounds.max() + margin)
}

/// The largest size of an x or a y in `bounds`.
pub(crate) fn magnitude(bounds: Rect) -> f64 {
    let (min, max) = (bounds.min(), bounds.max());
    (-min.x).max(-min.y).max(max.x).max(max.y)
}
