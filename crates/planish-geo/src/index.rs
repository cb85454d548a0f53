//! Finds which of many geometries stand in a relation to another.
//!
//! An R-tree gives the candidates. Most probes are points, and near points get the same answer from
//! it, so a grid of cells remembers its answers, and which areas cover each cell whole.

use std::sync::OnceLock;

use geo::coordinate_position::CoordPos;
use geo::{Coord, Intersects, Rect};

use crate::geometry::{bounds_of, magnitude, widened};
use crate::segments::Boxes;
use crate::{Error, Geometry, Prepared, Relation};

/// A cell that more geometries reach into leaves its points to the tree.
const CROWDED: usize = 24;

/// Geometries by their row numbers, and the relation that is asked of them.
#[derive(Debug)]
pub struct Index {
    relation: Relation,
    /// Those that are neither null nor empty.
    entries: Vec<(u32, Prepared)>,
    boxes: Boxes,
    grid: Option<Grid>,
}

#[derive(Debug)]
struct Grid {
    bounds: Rect,
    side: usize,
    /// Cells for each unit of x and of y.
    scale: Coord,
    /// Each is filled by the first point in it: with `None` if it is crowded.
    cells: Vec<OnceLock<Option<Box<[Candidate]>>>>,
}

/// An area that reaches into a cell.
#[derive(Debug)]
struct Candidate {
    entry: u32,
    row: u32,
    covers_cell: bool,
}

impl Index {
    /// Indexes the geometry of each row. A probe finds those from which `relation` holds to it.
    pub fn new(relation: Relation, rows: impl IntoIterator<Item = Option<Geometry>>) -> Self {
        let rows = (0..).zip(rows).filter_map(|(row, geometry)| Some((row, geometry?)));
        let entries: Vec<(u32, Prepared)> =
            rows.filter(|row| !row.1.is_empty()).map(|(row, at)| (row, at.into())).collect();
        let bounds: Vec<_> = entries.iter().filter_map(|entry| entry.1.bounds()).collect();
        let are_areas = entries.iter().all(|entry| entry.1.kind().dimension() == 2);
        let grid = (are_areas && relation.is_topological()).then(|| Grid::new(&bounds)).flatten();
        Self { relation, entries, boxes: Boxes::new(&bounds), grid }
    }

    /// Appends the rows that match the geometry in `bytes`, in order.
    #[inline]
    pub fn probe_bytes(&self, bytes: &[u8], rows: &mut Vec<u32>) -> Result<(), Error> {
        if let (Some(grid), Some(at)) = (&self.grid, Geometry::point_in(bytes)) {
            let Some(cell) = grid.cell(at) else { return Ok(()) };
            if let Some(candidates) = grid.cells[cell].get_or_init(|| self.survey(grid.area(cell)))
            {
                for &Candidate { entry, row, covers_cell } in candidates {
                    let position = match covers_cell {
                        true => CoordPos::Inside,
                        false => self.entries[entry as usize].1.locate(at),
                    };
                    if self.relation.holds_for_point(position) {
                        rows.push(row);
                    }
                }
                return Ok(());
            }
        }
        self.probe(&Geometry::from_bytes(bytes)?.into(), rows)
    }

    /// Appends the rows that match `probe`, in order.
    pub fn probe(&self, probe: &Prepared, rows: &mut Vec<u32>) -> Result<(), Error> {
        let Some(mut reach) = probe.bounds() else { return Ok(()) };
        if let Relation::Near(distance) = self.relation {
            // A computed distance may be a little short of the true one.
            reach = widened(reach, distance.max(0.0) + (distance.abs() + magnitude(reach)) * 1e-9);
        }
        for entry in self.boxes.meeting(reach) {
            let (row, geometry) = &self.entries[entry];
            rows.extend(geometry.is(self.relation, probe)?.then_some(*row));
        }
        Ok(())
    }

    #[cold]
    fn survey(&self, cell: Rect) -> Option<Box<[Candidate]>> {
        let near = Some(self.boxes.meeting(cell)).filter(|near| near.len() <= CROWDED)?;
        let candidate = |entry: usize| {
            let (row, area) = &self.entries[entry];
            let position = area.bands()?.locate_box(cell);
            let covers_cell = position == Some(CoordPos::Inside);
            (position != Some(CoordPos::Outside)).then_some(Candidate {
                entry: entry as u32,
                row: *row,
                covers_cell,
            })
        };
        Some(near.into_iter().filter_map(candidate).collect())
    }
}

impl Grid {
    /// `None` if the boxes leave nothing to divide.
    fn new(boxes: &[Rect]) -> Option<Self> {
        let bounds = bounds_of(boxes.iter().flat_map(|bounds| [bounds.min(), bounds.max()]))?;
        let side = (4 * boxes.len()).isqrt().clamp(128, 1024);
        let scale = Coord { x: side as f64 / bounds.width(), y: side as f64 / bounds.height() };
        let cells = || (0..side * side).map(|_| OnceLock::new()).collect();
        (scale.x.is_normal() && scale.y.is_normal()).then(|| Self {
            bounds,
            side,
            scale,
            cells: cells(),
        })
    }

    #[inline]
    fn cell(&self, at: Coord) -> Option<usize> {
        let offset = at - self.bounds.min();
        let step = |distance: f64| (distance as u32 as usize).min(self.side - 1);
        (self.bounds.intersects(&at))
            .then(|| step(offset.y * self.scale.y) * self.side + step(offset.x * self.scale.x))
    }

    /// A box that holds every point of `cell`, however they were rounded into it.
    fn area(&self, cell: usize) -> Rect {
        let corner = |column: usize, row: usize| {
            self.bounds.min()
                + Coord { x: column as f64 / self.scale.x, y: row as f64 / self.scale.y }
        };
        let (column, row) = (cell % self.side, cell / self.side);
        let area = Rect::new(corner(column, row), corner(column + 1, row + 1));
        widened(area, magnitude(self.bounds) * 32.0 * f64::EPSILON)
    }
}
