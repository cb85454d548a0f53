//! The memory of one query.

use std::fmt;

use datafusion::common::Result;
use datafusion::execution::memory_pool::{
    FairSpillPool, MemoryConsumer, MemoryPool, MemoryReservation,
};

/// What any operator may have, whatever the limit.
const FLOOR: usize = 4 << 20;

/// Shares the limit among the operators that can use the disk. None is refused the little that it
/// needs to get on, or its first batch, since it would have nothing to put on disk instead.
#[derive(Debug)]
pub(super) struct Pool(FairSpillPool, usize);

impl Pool {
    pub fn new(limit: usize) -> Self {
        Self(FairSpillPool::new(limit), limit)
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.0.register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.0.unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.0.grow(reservation, additional);
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        self.0.shrink(reservation, bytes);
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        // A sort that has filled its share must merge what it holds before it can write that out.
        let granted =
            if reservation.consumer().can_spill() { FLOOR } else { FLOOR.max(self.1 / 2) };
        if reservation.size() == 0 || reservation.size() + additional <= granted {
            self.0.grow(reservation, additional);
            return Ok(());
        }
        self.0.try_grow(reservation, additional)
    }

    fn reserved(&self) -> usize {
        self.0.reserved()
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
