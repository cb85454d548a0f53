//! Records that follow one another on lines of their own, which a reader takes in one call. For
//! small records, a return to the framer after each would cost a third of the time.

use super::Findings;
use crate::Span;
use crate::json::scan::window;

/// The record in hand, and those that may follow it.
pub struct Stretch<'a> {
    first: usize,
    start: usize,
    /// What the framer must look at itself: records that end here or later, or are larger.
    limit: usize,
    max_record_size: usize,
    findings: Option<&'a mut Findings>,
}

impl<'a> Stretch<'a> {
    pub(super) fn new(
        start: usize,
        limit: usize,
        max_record_size: usize,
        findings: &'a mut Findings,
    ) -> Self {
        Self { limit, max_record_size, findings: Some(findings), ..Self::single(start) }
    }

    /// The record at `start` alone.
    pub(crate) fn single(start: usize) -> Self {
        Self { first: start, start, limit: 0, max_record_size: 0, findings: None }
    }

    /// Where the record in hand starts.
    #[inline(always)]
    pub(crate) fn start(&self) -> usize {
        self.start
    }

    /// Moves on from the record in hand, which was read up to `end`, if it is surely good and
    /// another follows. The reader must then keep it.
    #[inline(always)]
    pub(crate) fn goes_on(&mut self, bytes: &[u8], end: usize) -> bool {
        let is_plain = end < self.limit
            && end - self.start <= self.max_record_size
            && window(bytes, end) == *b"\n{";
        let Some(findings) = self.findings.as_mut().filter(|_| is_plain) else { return false };
        findings.spans.push(Span { start: self.start, end, ordinal: findings.count });
        findings.count += 1;
        self.start = end + 1;
        true
    }

    /// Moves `at` past the records that were kept, and returns the start of the one in hand.
    #[inline(always)]
    pub(super) fn end(self, at: &mut usize) -> usize {
        if self.start > self.first {
            *at = self.start - 1;
        }
        self.start
    }
}
