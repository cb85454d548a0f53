//! Snappy's format with no search, for columns whose values are mostly like the one before: ids
//! that count up, times, and the parents of exploded rows.
//!
//! A general compressor hashes its way to the match that lies one value back, and mispredicts each
//! length. Here one vector compare finds 64 bytes' matches, and writing them has no such branch.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;
use fearless_simd_macros::simd;

use super::hybrid::varint;

/// A copy in two bytes reaches no further back than this.
pub const MAX_STRIDE: usize = 2047;

/// The most bytes for which one tag is used.
const PIECE: usize = 60;

/// Writes `plain` as copies from `stride` bytes back and literals, and returns the size. `out` must
/// have the room that any Snappy compressor needs.
#[simd]
pub fn compress<S: Simd>(simd: S, plain: &[u8], stride: usize, out: &mut [u8]) -> usize {
    let mut length = Vec::new();
    varint(plain.len(), &mut length);
    out[..length.len()].copy_from_slice(&length);
    let (mut size, mut done) = (length.len(), 0);
    for &[start, end] in edges(&likeness(simd, plain, stride)).as_chunks().0 {
        let (start, end) = (stride + start as usize, stride + end as usize);
        size = match plain[done..].first_chunk::<16>() {
            Some(block) if start - done <= 16 => {
                out[size] = literal_tag(start - done);
                out[size + 1..][..16].copy_from_slice(block);
                size + 1 + start - done
            }
            _ => literal(&plain[done..start], out, size),
        };
        let mut left = end - start;
        while left > 64 {
            (size, left) = (copy(PIECE, stride, out, size), left - PIECE);
        }
        (size, done) = (copy(left, stride, out, size), end);
    }
    literal(&plain[done..], out, size)
}

/// From `stride` on, a bit for each byte that equals the one so far back. A word of zeros ends it.
#[inline(always)]
fn likeness<S: Simd>(simd: S, plain: &[u8], stride: usize) -> Vec<u64> {
    let later = plain.get(stride..).unwrap_or_default().as_chunks().0;
    let mut words = vec![0; later.len() + 2];
    for (word, (later, earlier)) in words.iter_mut().zip(later.iter().zip(plain.as_chunks().0)) {
        let [later, earlier] = [later, earlier].map(|block| u8x64::load_array_ref(simd, block));
        *word = later.simd_eq(earlier).to_bitmask();
    }
    words
}

/// Where each run of four or more ones starts, and where it ends.
#[inline(always)]
fn edges(words: &[u64]) -> Vec<u32> {
    let mut edges = Vec::with_capacity(8 * words.len());
    let (mut spill, mut last) = (0, 0);
    for (index, pair) in words.windows(2).enumerate() {
        let same = u128::from(pair[0]) | u128::from(pair[1]) << 64;
        let fours = u128::from((same & same >> 1 & same >> 2 & same >> 3) as u64);
        let runs = fours | fours << 1 | fours << 2 | fours << 3 | spill;
        let mut changes = runs as u64 ^ ((runs as u64) << 1 | last);
        (spill, last) = (runs >> 64, runs as u64 >> 63);
        // Eight at a time, so that how many there are seldom decides a branch.
        let count = edges.len() + changes.count_ones() as usize;
        while changes != 0 {
            edges.extend_from_slice(&[(); 8].map(|()| {
                let at = 64 * index as u32 + changes.trailing_zeros();
                changes &= changes.wrapping_sub(1);
                at
            }));
        }
        edges.truncate(count);
    }
    edges
}

#[inline(always)]
fn literal_tag(length: usize) -> u8 {
    (length as u8 - 1) << 2
}

fn literal(bytes: &[u8], out: &mut [u8], mut size: usize) -> usize {
    for piece in bytes.chunks(PIECE) {
        out[size] = literal_tag(piece.len());
        out[size + 1..][..piece.len()].copy_from_slice(piece);
        size += 1 + piece.len();
    }
    size
}

/// A copy of 4 to 64 bytes takes two bytes if it is short, and otherwise three.
#[inline(always)]
fn copy(length: usize, stride: usize, out: &mut [u8], size: usize) -> usize {
    let short = 1 | (length - 4) << 2 | (stride >> 8) << 5 | (stride & 0xff) << 8;
    let long = 2 | (length - 1) << 2 | stride << 8;
    let element = std::hint::select_unpredictable(length < 12, short, long);
    out[size..][..4].copy_from_slice(&(element as u32).to_le_bytes());
    size + 3 - usize::from(length < 12)
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    #[test]
    fn snap_reads_back_any_bytes_at_any_stride() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let stride = random.choice([1, 4, 8, 30, 300, super::MAX_STRIDE]).unwrap();
            let (mut plain, odds) = (Vec::new(), random.choice([1, 3, 8, 200]).unwrap());
            for at in 0..random.usize(..2 * stride + 600) {
                let is_alike = at >= stride && random.u32(..odds) > 0;
                plain.push(if is_alike { plain[at - stride] } else { random.u8(..) });
            }
            let mut out = vec![0; snap::raw::max_compress_len(plain.len())];
            let size = dispatch!(Level::new(), s => super::compress(s, &plain, stride, &mut out));
            assert_eq!(snap::raw::Decoder::new().decompress_vec(&out[..size]).unwrap(), plain);
        }
    }
}
