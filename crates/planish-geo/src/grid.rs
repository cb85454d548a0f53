//! Cells over many areas, each with the few edges that tell which of them hold a point in it.
//!
//! A cell's edges are copies, side by side. Among 30,000 polygons, following each one's own took
//! nine tenths of a join's time, in cache misses.

use std::sync::OnceLock;

use geo::coordinate_position::CoordPos;
use geo::{Coord, Intersects, Rect};

use crate::geometry::{bounds_of, magnitude, widened};
use crate::locate::{Edge, cast};

/// A cell that needs more edges than this leaves its points to the tree.
const CROWDED: usize = 96;

#[derive(Debug)]
pub(crate) struct Grid {
    bounds: Rect,
    side: usize,
    /// Cells for each unit of x and of y.
    scale: Coord,
    /// Each is filled for the first point in it: with `None` if it is crowded.
    cells: Vec<OnceLock<Option<Box<Cell>>>>,
}

/// Edges with the rows of their areas, in the order of those.
pub(crate) type Cell = [(u32, Edge)];

impl Grid {
    /// A grid over `boxes`, whose areas have so many `vertices`; `None` if there is nothing to divide.
    pub fn new(boxes: &[Rect], vertices: usize) -> Option<Self> {
        let bounds = bounds_of(boxes.iter().flat_map(|bounds| [bounds.min(), bounds.max()]))?;
        let side = (vertices / 8).max(2 * boxes.len()).isqrt().clamp(128, 1024);
        let scale = Coord { x: side as f64 / bounds.width(), y: side as f64 / bounds.height() };
        let cells = || (0..side * side).map(|_| OnceLock::new()).collect();
        (scale.x.is_normal() && scale.y.is_normal()).then(|| Self {
            bounds,
            side,
            scale,
            cells: cells(),
        })
    }

    /// The cell that holds `at`, unless it is crowded. `fill` gives the edges for a box.
    #[inline]
    pub fn cell<I>(&self, at: Coord, fill: impl FnOnce(Rect) -> I) -> Option<&Cell>
    where
        I: Iterator<Item = (u32, Edge)>,
    {
        if !self.bounds.intersects(&at) {
            return Some(&[]);
        }
        let offset = at - self.bounds.min();
        let step = |distance: f64| (distance as u32 as usize).min(self.side - 1);
        let (column, row) = (step(offset.x * self.scale.x), step(offset.y * self.scale.y));
        let edges = self.cells[row * self.side + column].get_or_init(|| {
            let edges: Box<Cell> = fill(self.area(column, row)).take(CROWDED + 1).collect();
            (edges.len() <= CROWDED).then_some(edges)
        });
        edges.as_deref()
    }

    /// A box that holds every point of a cell, however they were rounded into it.
    fn area(&self, column: usize, row: usize) -> Rect {
        let corner = |column: usize, row: usize| {
            self.bounds.min()
                + Coord { x: column as f64 / self.scale.x, y: row as f64 / self.scale.y }
        };
        let area = Rect::new(corner(column, row), corner(column + 1, row + 1));
        widened(area, magnitude(self.bounds) * 32.0 * f64::EPSILON)
    }
}

/// Where `at` lies against each area that reaches into its `cell`.
#[inline]
pub(crate) fn positions(cell: &Cell, at: Coord) -> impl Iterator<Item = (u32, CoordPos)> {
    let areas = cell.chunk_by(|a, b| a.0 == b.0);
    areas.map(move |edges| (edges[0].0, cast(at, edges.iter().map(|edge| edge.1))))
}
