//! Where points lie against some rings, by the even-odd rule, as in Esri's library.
//!
//! `geo` has an index for this, but it does not tell the border from the outside. The test of each
//! edge is `geo`'s, and is exact.

use geo::coordinate_position::CoordPos;
use geo::kernels::RobustKernel;
use geo::{Coord, Intersects, Kernel, Line, Orientation, Rect};

use crate::Path;

pub(crate) type Edge = (Coord, Coord);

/// Follows a ray from `at` to the right, through edges that include all that it can meet.
#[inline]
pub(crate) fn cast(at: Coord, edges: impl Iterator<Item = Edge>) -> CoordPos {
    let mut is_inside = false;
    for (start, end) in edges {
        let crosses_level = (start.y > at.y) != (end.y > at.y);
        let mut passes_right = (start.x > at.x) & (end.x > at.x);
        let is_beside = passes_right | ((start.x < at.x) & (end.x < at.x));
        if !is_beside & (crosses_level | (start.y == at.y) | (end.y == at.y)) {
            let turn = RobustKernel::orient2d(start, end, at);
            if turn == Orientation::Collinear {
                return CoordPos::OnBoundary;
            }
            passes_right = (turn == Orientation::CounterClockwise) == (end.y > start.y);
        }
        is_inside ^= crosses_level & passes_right;
    }
    if is_inside { CoordPos::Inside } else { CoordPos::Outside }
}

/// Few edges that give the answers of all these for each point in `area`.
///
/// To a ray, an edge that lies wholly on the right is only the heights of its ends, and those
/// cancel along a chain. What is left of them is put back as edges at infinity.
pub(crate) fn reduced(edges: impl Iterator<Item = Edge>, area: Rect) -> Vec<Edge> {
    let (min, max, mut kept, mut heights) = (area.min(), area.max(), Vec::new(), Vec::new());
    for (start, end) in edges {
        if start.y.max(end.y) < min.y || start.y.min(end.y) > max.y || start.x.max(end.x) < min.x {
            continue;
        }
        if start.x.min(end.x) <= max.x {
            kept.push((start, end));
            continue;
        }
        let ends = [start.y, end.y].into_iter().filter(|&y| y >= min.y);
        heights.extend(ends.map(|y| if y > max.y { f64::INFINITY } else { y }));
    }
    heights.sort_unstable_by(f64::total_cmp);
    let odd = heights.chunk_by(|a, b| a == b).filter(|same| same.len() % 2 == 1);
    let mut far = odd.map(|same| Coord { x: f64::INFINITY, y: same[0] });
    while let Some(start) = far.next() {
        kept.push((start, far.next().unwrap_or(Coord { y: f64::NEG_INFINITY, ..start })));
    }
    kept
}

pub(crate) fn edges(rings: &[Path]) -> impl Iterator<Item = Edge> {
    rings.iter().flat_map(|ring| ring.xy.windows(2).map(|pair| (pair[0], pair[1])))
}

/// The edges of some rings, sorted into horizontal bands.
#[derive(Debug)]
pub(crate) struct Bands {
    vertices: Vec<Coord>,
    bottom: f64,
    /// Bands for each unit of y.
    scale: f64,
    /// Where the edges of each band start in `edges`, and where the last band's end.
    starts: Vec<u32>,
    /// Each edge as its first vertex.
    edges: Vec<u32>,
}

impl Bands {
    pub fn new(rings: &[Path], bounds: Rect) -> Self {
        let vertices: Vec<_> = rings.iter().flat_map(|ring| &ring.xy).copied().collect();
        // A band is as high as the average edge, so an edge is in two on average, in any shape.
        let rise: f64 = edges(rings).map(|(start, end)| (end.y - start.y).abs()).sum();
        let count = ((vertices.len() as f64 * (bounds.height() / rise)) as usize)
            .clamp(1, vertices.len().max(1));
        let mut bands = Self {
            vertices,
            bottom: bounds.min().y,
            scale: count as f64 / bounds.height(),
            starts: vec![0; count + 1],
            edges: Vec::new(),
        };
        let mut first = 0;
        let mut spans = Vec::with_capacity(bands.vertices.len());
        for ring in rings {
            for (edge, pair) in (first..).zip(ring.xy.windows(2)) {
                let (a, b) = (bands.band(pair[0].y), bands.band(pair[1].y));
                spans.push((edge, a.min(b)..a.max(b) + 1));
            }
            first += ring.xy.len() as u32;
        }
        let entries = spans.iter().flat_map(|(edge, span)| span.clone().map(|band| (*edge, band)));
        entries.clone().for_each(|(_, band)| bands.starts[band] += 1);
        (1..=count).for_each(|band| bands.starts[band] += bands.starts[band - 1]);
        bands.edges = vec![0; bands.starts[count] as usize];
        entries.for_each(|(edge, band)| {
            bands.starts[band] -= 1;
            bands.edges[bands.starts[band] as usize] = edge;
        });
        bands
    }

    /// It never falls as `y` rises, however the product is rounded.
    #[inline]
    fn band(&self, y: f64) -> usize {
        (((y - self.bottom) * self.scale) as u32 as usize).min(self.starts.len() - 2)
    }

    #[inline]
    fn edges(&self, band: usize) -> impl Iterator<Item = Edge> {
        let edges = &self.edges[self.starts[band] as usize..self.starts[band + 1] as usize];
        edges.iter().map(|&edge| (self.vertices[edge as usize], self.vertices[edge as usize + 1]))
    }

    /// The edges in the bands of `bounds`, each once.
    pub fn level_with(&self, bounds: Rect) -> impl Iterator<Item = Edge> {
        let first = self.band(bounds.min().y);
        (first..=self.band(bounds.max().y)).flat_map(move |band| {
            let is_new = move |edge: &Edge| self.band(edge.0.y.min(edge.1.y)).max(first) == band;
            self.edges(band).filter(is_new)
        })
    }

    #[inline]
    pub fn locate(&self, at: Coord) -> CoordPos {
        cast(at, self.edges(self.band(at.y)))
    }

    /// Where all of `bounds` lies, unless an edge meets it.
    pub fn locate_box(&self, bounds: Rect) -> Option<CoordPos> {
        let is_met = self.level_with(bounds).any(|(start, end)| {
            Rect::new(start, end).intersects(&bounds) && Line::new(start, end).intersects(&bounds)
        });
        (!is_met).then(|| self.locate(bounds.min()))
    }
}
