//! Finds which of many geometries stand in a relation to another.
//!
//! An R-tree gives the candidates. Most probes are points in areas, and near points get the same
//! answer from it, so a [`Grid`] remembers that.

use geo::{Coord, Rect};

use crate::geometry::{magnitude, widened};
use crate::grid::{self, Cell, Grid};
use crate::segments::Boxes;
use crate::{Error, Geometry, Prepared, Relation};

/// So many probes have their cells fetched from memory at once.
const GROUP: usize = 32;

/// Geometries by their row numbers, and the relation that is asked of them.
#[derive(Debug)]
pub struct Index {
    relation: Relation,
    /// Those that are neither null nor empty.
    entries: Vec<(u32, Prepared)>,
    boxes: Boxes,
    grid: Option<Grid>,
}

/// The rows that some probes match.
#[derive(Debug, Default)]
pub struct Matches {
    /// Those of each probe in turn, in order.
    pub rows: Vec<u32>,
    /// Where each probe's end.
    pub ends: Vec<usize>,
}

impl Index {
    /// Indexes the geometry of each row. A probe finds those from which `relation` holds to it.
    pub fn new(relation: Relation, rows: impl IntoIterator<Item = Option<Geometry>>) -> Self {
        let rows = (0..).zip(rows).filter_map(|(row, geometry)| Some((row, geometry?)));
        let entries: Vec<(u32, Prepared)> =
            rows.filter(|row| !row.1.is_empty()).map(|(row, at)| (row, at.into())).collect();
        let bounds: Vec<_> = entries.iter().filter_map(|entry| entry.1.bounds()).collect();
        let are_areas = entries.iter().all(|entry| entry.1.kind().dimension() == 2);
        let vertices = entries.iter().map(|entry| entry.1.vertex_count()).sum();
        let grid = (are_areas && relation.is_topological()).then(|| Grid::new(&bounds, vertices));
        Self { relation, entries, boxes: Boxes::new(&bounds), grid: grid.flatten() }
    }

    /// Finds the matches of each value of a column.
    pub fn probe<'a>(
        &self,
        mut column: impl ExactSizeIterator<Item = Option<&'a [u8]>>,
    ) -> Result<Matches, Error> {
        let count = column.len();
        let mut matches =
            Matches { rows: Vec::with_capacity(count), ends: Vec::with_capacity(count) };
        let mut group = Vec::with_capacity(GROUP);
        while column.len() > 0 {
            let located = |bytes: Option<&'a [u8]>| (bytes, bytes.and_then(|at| self.cell(at)));
            group.clear();
            group.extend(column.by_ref().take(GROUP).map(located));
            // Nothing waits for these loads, so they overlap.
            let cells = group.iter().filter_map(|(_, located)| Some(located.as_ref()?.1));
            std::hint::black_box(cells.flatten().fold(0, |all, edge| all ^ edge.0));
            for probe in &group {
                match *probe {
                    (_, Some((at, cell))) => {
                        for (row, position) in grid::positions(cell, at) {
                            if self.relation.holds_for_point(position) {
                                matches.rows.push(row);
                            }
                        }
                    }
                    (Some(bytes), _) => {
                        self.search(Geometry::from_bytes(bytes)?.into(), &mut matches.rows)?
                    }
                    (None, _) => {}
                }
                matches.ends.push(matches.rows.len());
            }
        }
        Ok(matches)
    }

    /// The point in `bytes` and its cell, if the grid can answer for it.
    #[inline]
    fn cell(&self, bytes: &[u8]) -> Option<(Coord, &Cell)> {
        let (grid, at) = (self.grid.as_ref()?, Geometry::point_in(bytes)?);
        let edges = |area: Rect| {
            let near = self.boxes.meeting(area).into_iter().map(|entry| &self.entries[entry]);
            near.flat_map(move |(row, own)| {
                own.edges_for(area).into_iter().map(|edge| (*row, edge))
            })
        };
        Some((at, grid.cell(at, edges)?))
    }

    /// Appends the rows that match `probe`, in order.
    fn search(&self, probe: Prepared, rows: &mut Vec<u32>) -> Result<(), Error> {
        let Some(mut reach) = probe.bounds() else { return Ok(()) };
        if let Relation::Near(distance) = self.relation {
            // A computed distance may be a little short of the true one.
            reach = widened(reach, distance.max(0.0) + (distance.abs() + magnitude(reach)) * 1e-9);
        }
        for entry in self.boxes.meeting(reach) {
            let (row, geometry) = &self.entries[entry];
            rows.extend(geometry.is(self.relation, &probe)?.then_some(*row));
        }
        Ok(())
    }
}
