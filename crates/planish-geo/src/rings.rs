//! Tells shells from holes where a format does not: by which ring lies in which. Direction and
//! order would be quicker, but many writers get them wrong.

use std::cell::OnceCell;

use geo::coordinate_position::CoordPos;
use geo::{Contains, Rect};

use crate::geometry::bounds_of;
use crate::locate::Bands;
use crate::segments::Boxes;
use crate::{Axes, Geometry, Kind, Path};

impl Geometry {
    /// The area that `rings` enclose, with an inferred kind. A ring inside an odd number of others
    /// is a hole of the innermost. `None` if some x or y is not finite.
    pub fn from_rings(axes: Axes, rings: Vec<Path>) -> Option<Self> {
        let mut shells = Self::new(Kind::MultiPolygon, axes, rings)?;
        if shells.paths.len() > 1 {
            let holders = holders(&shells.paths)?;
            let mut rings: Vec<_> = shells.paths.drain(..).zip(holders).enumerate().collect();
            rings.sort_by_key(|&(own, (_, holder))| (holder.unwrap_or(own), holder.is_some()));
            for (_, (mut ring, holder)) in rings {
                if holder.is_some() {
                    ring.reverse();
                }
                shells.paths.push(Path { is_hole: holder.is_some(), ..ring });
            }
        }
        Some(shells.with_inferred_kind())
    }
}

/// For each ring, the shell that it is a hole of.
fn holders(rings: &[Path]) -> Option<Vec<Option<usize>>> {
    let bounds: Vec<Rect> =
        rings.iter().map(|ring| bounds_of(ring.xy.iter().copied())).collect::<Option<_>>()?;
    let (boxes, bands) =
        (Boxes::new(&bounds), Vec::from_iter(rings.iter().map(|_| OnceCell::new())));
    let is_inside = |inner: usize, outer: usize| {
        let bands = bands[outer].get_or_init(|| Bands::new(&rings[outer..=outer], bounds[outer]));
        let vertices = &rings[inner].xy;
        let mut positions = vertices.iter().map(|&at| bands.locate(at));
        match positions.find(|&position| position != CoordPos::OnBoundary) {
            Some(CoordPos::Inside) => positions.all(|position| position != CoordPos::Outside),
            Some(_) => false,
            None => (vertices.windows(2))
                .any(|pair| bands.locate((pair[0] + pair[1]) / 2.0) == CoordPos::Inside),
        }
    };

    // From the largest box down, so that the innermost ring around each is settled before it.
    let mut order: Vec<_> = (0..rings.len()).collect();
    let size = |ring: usize| bounds[ring].width() + bounds[ring].height();
    order.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
    let mut ranks = vec![0; rings.len()];
    order.iter().enumerate().for_each(|(rank, &ring)| ranks[ring] = rank);
    let mut holders = vec![None; rings.len()];
    for ring in order {
        let mut around = boxes.meeting(Rect::new(rings[ring].xy[0], rings[ring].xy[0]));
        around.retain(|&other| ranks[other] < ranks[ring] && bounds[other].contains(&bounds[ring]));
        around.sort_unstable_by_key(|&other| std::cmp::Reverse(ranks[other]));
        let innermost = around.into_iter().find(|&other| is_inside(ring, other));
        holders[ring] = innermost.filter(|&other| holders[other].is_none());
    }
    Some(holders)
}
