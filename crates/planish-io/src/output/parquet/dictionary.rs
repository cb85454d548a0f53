//! The distinct values of a page or of a column chunk, in order of first appearance.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use parquet::basic::Type;
use parquet::schema::types::ColumnDescriptor;

/// An index must fit in 16 bits, with one to spare for an empty slot.
pub const MAX_ENTRIES: usize = u16::MAX as usize;

/// Readers hold a dictionary whole, and writers agree on about this size.
const MAX_BYTES: usize = 1 << 20;

/// The most values for [`Dictionary::guess`].
pub const GUESSES: usize = 64;

static HASHER: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);

/// A value's bytes, with the first 16 as a number. Most values are compared by that alone.
#[derive(Clone, Copy, Default)]
pub struct Value<'a> {
    pub head: u128,
    pub bytes: &'a [u8],
}

impl<'a> Value<'a> {
    /// `data[start..end]`. The bytes after it let its head be read with one load.
    #[inline(always)]
    pub fn within(data: &'a [u8], start: usize, end: usize) -> Self {
        const MASKS: [u128; 17] = {
            let mut masks = [u128::MAX; 17];
            let mut length = 0;
            while length < 16 {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        let bytes = &data[start..end];
        let block = data[start..].first_chunk().copied().unwrap_or_else(|| {
            let mut block = [0; 16];
            block[..bytes.len()].copy_from_slice(bytes);
            block
        });
        Self { head: u128::from_le_bytes(block) & MASKS[bytes.len().min(16)], bytes }
    }

    /// Bytes 16 to 32 as a number that sorts as they do.
    #[inline(always)]
    pub fn second_key(self) -> u128 {
        let end = self.bytes.len().min(32);
        let last = self.bytes[..end].last_chunk().map_or(0, |last| u128::from_be_bytes(*last));
        last.unbounded_shl(8 * (32 - end as u32))
    }

    #[inline(always)]
    fn halves(self) -> [u64; 2] {
        [self.head as u64, (self.head >> 64) as u64]
    }
}

#[derive(Clone, Copy)]
struct Entry {
    head: [u64; 2],
    start: u32,
    length: u32,
}

#[derive(Clone)]
pub struct Dictionary {
    /// Shared by its copies alone.
    id: u64,
    /// The values in the plain encoding: the body of a dictionary page.
    plain: Vec<u8>,
    entries: Vec<Entry>,
    /// Open addressing. Each slot is an index plus one, or zero.
    slots: Vec<u16>,
    /// Whether each value has its length before it.
    has_lengths: bool,
    hasher: &'static foldhash::fast::RandomState,
}

impl Dictionary {
    /// A dictionary that need not grow for `values` values.
    pub fn with_capacity(has_lengths: bool, values: usize) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let id = COUNT.fetch_add(1, Relaxed);
        let slots = vec![0; (4 * values.min(MAX_ENTRIES)).next_power_of_two().max(16)];
        Self { id, plain: Vec::new(), entries: Vec::new(), slots, has_lengths, hasher: &HASHER }
    }

    /// One to start a column chunk with.
    pub fn empty(column: &ColumnDescriptor) -> Arc<Self> {
        Self::with_capacity(column.physical_type() == Type::BYTE_ARRAY, 0).into()
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn has_lengths(&self) -> bool {
        self.has_lengths
    }

    /// Whether `earlier` is a copy of it, and so has the same indexes.
    pub fn grew_from(&self, earlier: &Self) -> bool {
        self.id == earlier.id
    }

    pub fn plain(&self) -> &[u8] {
        &self.plain
    }

    pub fn memory(&self) -> usize {
        self.plain.len() + size_of_val(&*self.entries) + size_of_val(&*self.slots)
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Value<'_> {
        let Entry { head, start, length } = self.entries[index];
        let head = u128::from(head[0]) | u128::from(head[1]) << 64;
        Value { head, bytes: &self.plain[start as usize..][..length as usize] }
    }

    #[inline(always)]
    fn slot_of(&self, value: Value) -> usize {
        match value.bytes.len() {
            ..=16 => self.slot_of_short(value.head),
            _ => self.hasher.hash_one(value.bytes) as usize & (self.slots.len() - 1),
        }
    }

    #[inline(always)]
    fn slot_of_short(&self, head: u128) -> usize {
        self.hasher.hash_one(head) as usize & (self.slots.len() - 1)
    }

    /// The index of `value`, or else the slot that it would get.
    #[inline(always)]
    pub fn find(&self, value: Value) -> Result<u16, usize> {
        let (head, length) = (value.halves(), value.bytes.len());
        let mut slot = self.slot_of(value);
        while let Some(index) = self.slots[slot].checked_sub(1) {
            let entry = &self.entries[usize::from(index)];
            if (entry.head == head) & (entry.length as usize == length)
                && (length <= 16 || self.plain[entry.start as usize..].starts_with(value.bytes))
            {
                return Ok(index);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        Err(slot)
    }

    /// Gives each value the index in its first slot, and returns a bit for each that may have another.
    ///
    /// Decoding has pushed the tables out of the cache. In short loops with no branch, the processor
    /// waits for many of their lines at once.
    #[inline(always)]
    pub fn guess(&self, values: &[Value], indexes: &mut [u16]) -> u64 {
        let mut slots = [0; GUESSES];
        for (slot, value) in slots.iter_mut().zip(values) {
            *slot = self.slot_of_short(value.head);
        }
        for (index, slot) in indexes.iter_mut().zip(slots) {
            *index = self.slots[slot].saturating_sub(1);
        }
        let mut doubts = 0;
        for (value, &index) in values.iter().zip(&*indexes).rev() {
            let is_right = self.entries.get(usize::from(index)).is_some_and(|entry| {
                let length = value.bytes.len();
                (entry.head == value.halves()) & (entry.length as usize == length) & (length <= 16)
            });
            doubts = doubts << 1 | u64::from(!is_right);
        }
        doubts
    }

    /// The index of `value`, which is added if it is new; `None` if there is no room for it.
    #[inline(always)]
    pub fn intern(&mut self, value: Value) -> Option<u16> {
        let slot = match self.find(value) {
            Ok(index) => return Some(index),
            Err(slot) => slot,
        };
        let (head, length) = (value.halves(), value.bytes.len());
        if self.len() == MAX_ENTRIES || self.plain.len() + length > MAX_BYTES {
            return None;
        }
        if self.has_lengths {
            self.plain.extend_from_slice(&(length as u32).to_le_bytes());
        }
        let start = self.plain.len();
        if length <= 16 {
            self.plain.extend_from_slice(&value.head.to_le_bytes());
            self.plain.truncate(start + length);
        } else {
            self.plain.extend_from_slice(value.bytes);
        }
        self.entries.push(Entry { head, start: start as u32, length: length as u32 });
        self.slots[slot] = self.len() as u16;
        // A sparse table costs little at two bytes a slot, and seldom needs a second probe.
        if self.len() * 4 > self.slots.len() {
            self.grow();
        }
        Some(self.len() as u16 - 1)
    }

    /// Keeps the first `count` values. Nothing may be interned after this.
    pub fn close_at(&mut self, count: usize) {
        self.entries.truncate(count);
        let end = self.entries.last().map_or(0, |last| last.start + last.length);
        self.plain.truncate(end as usize);
        self.slots = Vec::new();
    }

    #[cold]
    fn grow(&mut self) {
        self.slots = vec![0; self.slots.len() * if self.len() < 4096 { 4 } else { 2 }];
        for index in 0..self.len() {
            let mut slot = self.slot_of(self.get(index));
            while self.slots[slot] != 0 {
                slot = (slot + 1) & (self.slots.len() - 1);
            }
            self.slots[slot] = index as u16 + 1;
        }
    }
}
