//! Compresses pages, in buffers that stay warm in each thread's cache.

use std::cell::RefCell;
use std::io;

use bytes::Bytes;
use fearless_simd::{Level, dispatch};

use super::runs;

pub struct Compressed {
    pub bytes: Bytes,
    pub plain_size: usize,
}

/// How a column's plain pages are compressed: by [`runs`] where that does as well as `snap` did on
/// the first of them, and otherwise by `snap`.
#[derive(Clone, Copy, Default)]
pub struct Packing {
    /// That share of the plain size, unless [`runs`] fell short of it then.
    goal: Option<f32>,
}

impl Packing {
    /// The choice for a column whose first plain page is `plain`, with values `stride` bytes apart.
    pub fn choose(plain: &[u8], stride: usize) -> io::Result<Self> {
        /// A page that hardly shrinks says little of how later ones might.
        const MOST: f32 = 0.6;
        /// Pages of one column differ by about this much.
        const SPREAD: f32 = 1.01;
        let size = |packing: Self| packing.pack(plain, stride).map(|bytes| bytes.len());
        let by_snap = size(Self::default())?;
        let goal = SPREAD * by_snap as f32 / plain.len() as f32;
        let is_met =
            goal <= MOST && size(Self { goal: Some(f32::INFINITY) })? <= by_snap + by_snap / 256;
        Ok(Self { goal: is_met.then_some(goal) })
    }

    /// Compresses what `write` appends.
    #[inline(always)]
    pub fn compress(
        self,
        stride: usize,
        write: impl FnOnce(&mut Vec<u8>),
    ) -> io::Result<Compressed> {
        let mut plain = PLAIN.take();
        plain.clear();
        write(&mut plain);
        let bytes = self.pack(&plain, stride)?;
        let plain_size = plain.len();
        if plain_size <= MAX_KEPT {
            PLAIN.set(plain);
        }
        Ok(Compressed { bytes, plain_size })
    }

    fn pack(self, plain: &[u8], stride: usize) -> io::Result<Bytes> {
        PACKED.with_borrow_mut(|(snappy, packed)| {
            packed.resize(packed.len().max(snap::raw::max_compress_len(plain.len())), 0);
            let goal = self.goal.filter(|_| stride <= runs::MAX_STRIDE && plain.len() <= MAX_KEPT);
            let by_runs = goal.and_then(|goal| {
                let size = dispatch!(Level::new(), s => runs::compress(s, plain, stride, packed));
                (size as f32 <= goal * plain.len() as f32).then_some(size)
            });
            let size = by_runs.map_or_else(|| snappy.compress(plain, packed), Ok)?;
            if plain.len() > MAX_KEPT {
                packed.truncate(size);
                return Ok(std::mem::take(packed).into());
            }
            Ok(Bytes::copy_from_slice(&packed[..size]))
        })
    }
}

/// Compresses what `write` appends, which is not a column's plain values.
pub fn compress(write: impl FnOnce(&mut Vec<u8>)) -> io::Result<Compressed> {
    Packing::default().compress(0, write)
}

/// Buffers that one huge value has stretched are not kept.
const MAX_KEPT: usize = 16 << 20;

thread_local! {
    static PLAIN: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    static PACKED: RefCell<(snap::raw::Encoder, Vec<u8>)> =
        RefCell::new((snap::raw::Encoder::new(), Vec::new()));
}
