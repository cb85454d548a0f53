//! R-trees of boxes, and of the segments of paths.

use geo::line_intersection::{LineIntersection, line_intersection};
use geo::{BoundingRect, Line, Rect};
use geo_index::rtree::sort::HilbertSort;
use geo_index::rtree::{RTree, RTreeBuilder, RTreeIndex};

use crate::Path;

#[derive(Debug)]
pub(crate) struct Boxes(RTree<f64>);

impl Boxes {
    pub fn new(boxes: &[Rect]) -> Self {
        let mut builder = RTreeBuilder::new(boxes.len() as u32);
        boxes.iter().for_each(|bounds| _ = builder.add_rect(bounds));
        Self(builder.finish::<HilbertSort>())
    }

    /// The numbers of the boxes that meet `bounds`, in order.
    pub fn meeting(&self, bounds: Rect) -> Vec<usize> {
        let mut found: Vec<_> = self.0.search_rect(&bounds).iter().map(|&at| at as usize).collect();
        found.sort_unstable();
        found
    }
}

/// The segments of some paths, numbered in order.
pub(crate) struct Segments {
    pub lines: Vec<Line>,
    boxes: Boxes,
}

pub(crate) fn lines_of(path: &Path) -> impl Iterator<Item = Line> {
    path.xy.windows(2).map(|pair| Line::new(pair[0], pair[1]))
}

impl Segments {
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let lines: Vec<_> = paths.into_iter().flat_map(lines_of).collect();
        Self { boxes: Boxes::new(&Vec::from_iter(lines.iter().map(Line::bounding_rect))), lines }
    }

    /// Those whose boxes meet `bounds`.
    pub fn near(&self, bounds: Rect) -> Vec<Line> {
        self.boxes.meeting(bounds).into_iter().map(|number| self.lines[number]).collect()
    }

    /// Those that `line` meets, each with its number.
    pub fn meeting(&self, line: Line) -> impl Iterator<Item = (usize, LineIntersection<f64>)> {
        let near = self.boxes.meeting(line.bounding_rect()).into_iter();
        near.filter_map(move |number| Some((number, line_intersection(line, self.lines[number])?)))
    }
}
