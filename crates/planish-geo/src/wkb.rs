//! ISO WKB, little-endian. Its rings run the other way, as in WKT.

use crate::layout::pair_bytes;
use crate::{Axes, Geometry, Kind, Path};

impl Geometry {
    /// Appends it as WKB, which has no SRID.
    pub fn write_wkb(&self, out: &mut Vec<u8>) {
        let Axes { z, m } = self.axes;
        let header = |kind: Kind, out: &mut Vec<u8>| {
            out.push(1);
            count(kind as usize + 1000 * usize::from(z) + 2000 * usize::from(m), out);
        };
        header(self.kind, out);
        if self.kind.is_multi() {
            count(self.member_count(), out);
        } else if self.is_empty() && self.kind == Kind::Point {
            let ordinates = 2 + usize::from(z) + usize::from(m);
            out.extend(f64::NAN.to_le_bytes().repeat(ordinates));
        } else if self.is_empty() {
            count(0, out);
        }
        let open_member = |out: &mut Vec<u8>| {
            if self.kind.is_multi() {
                header(self.kind.single(), out);
            }
        };
        for paths in self.members() {
            match self.kind.dimension() {
                0 => (0..paths[0].xy.len()).for_each(|index| {
                    open_member(out);
                    vertex(&paths[0], index, out);
                }),
                1 => {
                    open_member(out);
                    path(&paths[0], 0..paths[0].xy.len(), out);
                }
                _ => {
                    open_member(out);
                    count(paths.len(), out);
                    paths.iter().for_each(|ring| path(ring, (0..ring.xy.len()).rev(), out));
                }
            }
        }
    }
}

fn count(count: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(&(count as u32).to_le_bytes());
}

fn path(path: &Path, order: impl Iterator<Item = usize>, out: &mut Vec<u8>) {
    count(path.xy.len(), out);
    order.for_each(|index| vertex(path, index, out));
}

#[inline]
fn vertex(path: &Path, index: usize, out: &mut Vec<u8>) {
    out.extend_from_slice(&pair_bytes(path.xy[index]));
    for axis in [&path.z, &path.m] {
        if let Some(value) = axis.get(index) {
            out.extend_from_slice(&value.to_le_bytes());
        }
    }
}
