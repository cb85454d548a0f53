//! Lines cut at other lines and at rings. `geo` can only clip a line by an area, and moves its
//! vertices to a grid for that.

use geo::coordinate_position::CoordPos;
use geo::line_intersection::LineIntersection;
use geo::{Coord, Line};

use crate::segments::{Segments, lines_of};
use crate::{Path, Prepared};

/// A part of a segment that nothing meets between its ends, or that runs along another all the way.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    line: Line,
    pub is_shared: bool,
}

impl Piece {
    /// Whether it is a part of `other`, at whose segments it was cut.
    pub fn lies_in(self, other: &Prepared) -> bool {
        let middle = (self.line.start + self.line.end) / 2.0;
        self.is_shared || (other.kind.dimension() == 2 && other.locate(middle) != CoordPos::Outside)
    }
}

/// What has become of some paths.
#[derive(Default)]
pub(crate) struct Cutting {
    /// The pieces that were kept, joined where they follow each other.
    pub paths: Vec<Path>,
    /// Where a path crosses a segment, and where it only touches one.
    pub crossings: Vec<Coord>,
    pub touches: Vec<Coord>,
}

/// Cuts `paths` at `others`. `cuts` is given the numbers of a segment of each, and says whether the
/// second counts.
pub(crate) fn cut<'a>(
    paths: impl IntoIterator<Item = &'a Path>,
    others: &Segments,
    cuts: impl Fn(usize, usize) -> bool,
    keeps: impl Fn(Piece) -> bool,
) -> Cutting {
    let (mut cutting, mut numbers) = (Cutting::default(), 0..);
    for path in paths {
        let mut kept: Vec<Coord> = Vec::new();
        for (line, number) in lines_of(path).zip(&mut numbers) {
            let is_wide = line.dx().abs() >= line.dy().abs();
            let along = |at: Coord| match is_wide {
                true => at.x * line.dx().signum(),
                false => at.y * line.dy().signum(),
            };
            let (mut stops, mut shared) = (vec![line.start, line.end], Vec::new());
            for (_, meeting) in others.meeting(line).filter(|&(other, _)| cuts(number, other)) {
                match meeting {
                    LineIntersection::SinglePoint { intersection, is_proper } => {
                        stops.push(intersection);
                        if is_proper { &mut cutting.crossings } else { &mut cutting.touches }
                            .push(intersection);
                    }
                    LineIntersection::Collinear { intersection: Line { start, end } } => {
                        stops.extend([start, end]);
                        shared.push(along(start).min(along(end))..=along(start).max(along(end)));
                    }
                }
            }
            stops.sort_by(|&a, &b| along(a).total_cmp(&along(b)));
            stops.dedup_by(|a, b| along(*a) == along(*b));
            for (index, pair) in stops.windows(2).enumerate() {
                let holds = |span: &std::ops::RangeInclusive<f64>| {
                    pair.iter().all(|&at| span.contains(&along(at)))
                };
                let line = Line::new(pair[0], pair[1]);
                if !keeps(Piece { line, is_shared: shared.iter().any(holds) }) {
                    cutting
                        .paths
                        .extend((!kept.is_empty()).then(|| std::mem::take(&mut kept).into()));
                } else if kept.is_empty() {
                    kept.extend(pair);
                } else {
                    // A cut between two kept pieces leaves no vertex.
                    kept.truncate(kept.len() - usize::from(index > 0));
                    kept.push(line.end);
                }
            }
        }
        cutting.paths.extend((!kept.is_empty()).then(|| kept.into()));
    }
    cutting
}

/// The first of each set of equal points, in order.
pub(crate) fn distinct(mut points: Vec<Coord>) -> Vec<Coord> {
    let mut seen = std::collections::HashSet::new();
    points.retain(|&at| seen.insert(identity(at)));
    points
}

/// What is the same for equal points alone. Adding zero drops the sign of a zero.
pub(crate) fn identity(at: Coord) -> [u64; 2] {
    [at.x, at.y].map(|value| (value + 0.0).to_bits())
}
