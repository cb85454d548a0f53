//! Where points lie against some rings, by the even-odd rule, as in Esri's library.
//!
//! `geo` has an index for this, but it does not tell the border from the outside. The test of each
//! edge is `geo`'s, and is exact.

use geo::coordinate_position::CoordPos;
use geo::kernels::RobustKernel;
use geo::{Coord, Intersects, Kernel, Line, Orientation, Rect};

use crate::Path;

/// Follows a ray from `at` to the right, through edges that include all that it can meet.
#[inline]
fn cast(at: Coord, edges: impl Iterator<Item = (Coord, Coord)>) -> CoordPos {
    let mut is_inside = false;
    for (start, end) in edges {
        let crosses_level = (start.y > at.y) != (end.y > at.y);
        if (start.x > at.x) & (end.x > at.x) {
            is_inside ^= crosses_level;
        } else if ((start.x >= at.x) | (end.x >= at.x))
            & (crosses_level | (start.y == at.y) | (end.y == at.y))
        {
            match RobustKernel::orient2d(start, end, at) {
                Orientation::Collinear => return CoordPos::OnBoundary,
                turn => {
                    let passes_right = (turn == Orientation::CounterClockwise) == (end.y > start.y);
                    is_inside ^= crosses_level && passes_right;
                }
            }
        }
    }
    if is_inside { CoordPos::Inside } else { CoordPos::Outside }
}

fn edges(rings: &[Path]) -> impl Iterator<Item = (Coord, Coord)> + Clone {
    rings.iter().flat_map(|ring| ring.xy.windows(2).map(|pair| (pair[0], pair[1])))
}

/// For one point. [`Bands`] is for many.
pub(crate) fn locate(at: Coord, rings: &[Path]) -> CoordPos {
    cast(at, edges(rings))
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
    fn edges(&self, first: usize, last: usize) -> impl Iterator<Item = (Coord, Coord)> {
        let edges = &self.edges[self.starts[first] as usize..self.starts[last + 1] as usize];
        edges.iter().map(|&edge| (self.vertices[edge as usize], self.vertices[edge as usize + 1]))
    }

    #[inline]
    pub fn locate(&self, at: Coord) -> CoordPos {
        let band = self.band(at.y);
        cast(at, self.edges(band, band))
    }

    /// Where all of `bounds` lies, unless an edge meets it.
    pub fn locate_box(&self, bounds: Rect) -> Option<CoordPos> {
        let mut near = self.edges(self.band(bounds.min().y), self.band(bounds.max().y));
        let is_met = near.any(|(start, end)| {
            Rect::new(start, end).intersects(&bounds) && Line::new(start, end).intersects(&bounds)
        });
        (!is_met).then(|| self.locate(bounds.min()))
    }
}
