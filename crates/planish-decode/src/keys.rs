//! The keys of one kind of object, and what usually follows each.
//!
//! Records from one writer repeat the same bytes between one value and the next: the comma, the
//! indentation, the quoted key and the colon. `Keys` remembers those runs as it meets them, so the
//! usual member costs one vector compare, whatever the order of keys or the style of spacing.

use std::hash::BuildHasher;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use hashbrown::HashTable;

use crate::json::Json;
use crate::json::scan::{byte_at, load, skip_space};
use crate::json::syntax::skip_key;
use crate::run::Run;

/// How many successors a key remembers. Optional fields give most keys two or three.
const WAYS: usize = 3;

/// Once they are all taken, one miss in so many replaces one. Keys in no order miss every time.
const MISSES_PER_LESSON: u32 = 7;

/// A position between members: the start of the object, or just after some key's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(u32);

impl Key {
    pub const OPENING: Self = Self(0);
    /// Any key that is not in the table.
    pub const UNKNOWN: Self = Self(1);
    pub const CLOSING: Self = Self(u32::MAX);
    const RESERVED: usize = 2;

    /// The number that [`Keys::add`] gave the key. The constants above are past every such number.
    #[inline(always)]
    pub fn index(self) -> usize {
        (self.0 as usize).wrapping_sub(Self::RESERVED)
    }

    fn at(index: usize) -> Self {
        Self((index + Self::RESERVED) as u32)
    }
}

/// A run of bytes that leads to a key's value, or out of the object.
#[derive(Clone, Copy)]
struct Hop {
    run: Run,
    to: Key,
}

impl Hop {
    const NEVER: Self = Self { run: Run::NEVER, to: Key::UNKNOWN };
}

#[derive(Clone)]
pub struct Keys {
    hops: Vec<[Hop; WAYS]>,
    names: Vec<Box<[u8]>>,
    table: HashTable<u32>,
    hasher: foldhash::fast::RandomState,
    /// How often the next key was none of the remembered ones.
    misses: u32,
}

impl Default for Keys {
    fn default() -> Self {
        Self {
            hops: vec![[Hop::NEVER; WAYS]; Key::RESERVED],
            names: Vec::new(),
            table: HashTable::new(),
            hasher: Default::default(),
            misses: 0,
        }
    }
}

impl Keys {
    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn name(&self, index: usize) -> &[u8] {
        &self.names[index]
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<usize> {
        let same = |&index: &u32| *self.names[index as usize] == *name;
        self.table.find(self.hasher.hash_one(name), same).map(|&index| index as usize)
    }

    /// Adds a key that is not in the table, and returns its number: 0, then 1, and so on.
    pub fn add(&mut self, name: &[u8]) -> usize {
        let index = self.names.len();
        self.names.push(name.into());
        self.hops.push([Hop::NEVER; WAYS]);
        let hash = |&index: &u32| self.hasher.hash_one(&*self.names[index as usize]);
        self.table.insert_unique(hash(&(index as u32)), index as u32, hash);
        index
    }

    /// Reads on from `at`, which is just after `from`, to the next member's value (or space
    /// before it) or past the closing brace. `unknown` may add a key that the table lacks, or refuse it with `None`.
    #[inline(always)]
    pub fn next<S: Simd>(
        &mut self,
        simd: S,
        bytes: &[u8],
        at: usize,
        from: Key,
        unknown: impl FnOnce(&mut Self, &[u8]) -> Option<Key>,
    ) -> Option<(Key, usize)> {
        let block = load(simd, bytes, at);
        for hop in &self.hops[from.0 as usize] {
            if hop.run.is_at(simd, block, bytes, at) {
                return Some((hop.to, at + hop.run.length));
            }
        }
        self.learn(simd, bytes, at, from, unknown)
    }

    #[simd]
    #[inline(never)]
    fn learn<S: Simd>(
        &mut self,
        simd: S,
        bytes: &[u8],
        start: usize,
        from: Key,
        unknown: impl FnOnce(&mut Self, &[u8]) -> Option<Key>,
    ) -> Option<(Key, usize)> {
        let mut at = skip_space(bytes, start);
        let (to, end) = if byte_at(bytes, at) == b'}' {
            (Key::CLOSING, at + 1)
        } else {
            if from != Key::OPENING {
                at = (byte_at(bytes, at) == b',').then(|| skip_space(bytes, at + 1))?;
            }
            let (key_end, value) = skip_key(simd, bytes, at).ok()?;
            let spelt = &bytes[at + 1..key_end - 1];
            let key = match self.find(spelt) {
                Some(index) if spelt.iter().all(|&byte| byte != b'\\') => Key::at(index),
                _ => {
                    let name = Json::checked(&bytes[at..key_end]).text();
                    self.find(&name).map(Key::at).or_else(|| unknown(self, &name))?
                }
            };
            (key, value)
        };
        self.misses = self.misses.wrapping_add(1);
        let hops = &mut self.hops[from.0 as usize];
        let has_room = hops[WAYS - 1].to == Key::UNKNOWN;
        if (has_room || self.misses.is_multiple_of(MISSES_PER_LESSON))
            && to != Key::UNKNOWN
            && let Some(run) = Run::new(&bytes[start..end])
        {
            hops.copy_within(..WAYS - 1, 1);
            hops[0] = Hop { run, to };
        }
        Some((to, end))
    }

    /// Gives a key that is only ever skipped a place in the table, so that it is predicted like
    /// the others. Once there are `room` keys, the rest stay unknown: they may be ids.
    pub fn admit(&mut self, name: &[u8], room: usize) -> Key {
        let fits = self.len() < room && name.len() < Run::MAX_LENGTH;
        if fits { Key::at(self.add(name)) } else { Key::UNKNOWN }
    }
}
