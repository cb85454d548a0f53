//! Guesses where a chunk can end so that the next starts between two records.
//!
//! A guess looks at the last few records only, so it costs next to nothing, and it may be wrong.
//! Whoever reads the chunks in parallel must check that each began where the one before it ended.

use memchr::{memchr, memrchr_iter};

use crate::json::scan::{byte_at, is_space, skip_space};
use crate::json::syntax::skip;

/// A likely boundary, just after a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    /// The position.
    pub at: usize,
    /// Whether reading goes on there from a state: inside an array, or under a header.
    pub has_state: bool,
}

/// How a row of values with commas between them ends.
pub(super) enum Run {
    /// It goes on at least to here.
    Open(usize),
    /// It ends with the `]` before here.
    Closed(usize),
    /// It stops being JSON, after so many whole values.
    Broken { whole: usize },
}

/// Follows the values from `at` until `horizon` or the end of `bytes`.
pub(super) fn siblings(bytes: &[u8], mut at: usize, horizon: usize) -> Run {
    for whole in 0.. {
        if at >= horizon {
            break;
        }
        at = match skip(bytes, at, 0) {
            Ok(end) => skip_space(bytes, end),
            Err(error) if error.at < bytes.len() => return Run::Broken { whole },
            Err(_) => bytes.len(),
        };
        match bytes.get(at) {
            Some(b',') => at = skip_space(bytes, at + 1),
            Some(b']') => return Run::Closed(at + 1),
            Some(_) => return Run::Broken { whole: whole + 1 },
            None => break,
        }
    }
    Run::Open(at)
}

/// Looks for a boundary in the second half of `bytes`, and there mostly in the last `window`
/// bytes, which should span a few records.
///
/// Of the objects there that follow another, the first whose array does not close is a record:
/// an array that is nested in a record closes before the next record starts.
pub(super) fn find_cut(bytes: &[u8], window: usize) -> Option<Cut> {
    let before = |at: usize| bytes[..at].iter().rposition(|&byte| !is_space(byte));
    // No value holds `}`, a new line and `{`, so with a record to a line there is no doubt.
    let half = bytes.len() / 2;
    for newline in memrchr_iter(b'\n', &bytes[half..]).take(4).map(|at| half + at) {
        if let Some(brace) = before(newline).filter(|&at| at >= half && bytes[at] == b'}')
            && byte_at(bytes, newline + 1) == b'{'
        {
            return Some(Cut { at: brace + 1, has_state: false });
        }
    }
    let mut from = bytes.len().saturating_sub(window).max(half);
    // Text inside strings can look like objects at every turn; give up on it before it is slow.
    let mut patience = 64;
    while patience > 0 {
        let start = from + memchr(b'{', &bytes[from..])?;
        from = start + 1;
        let Some(previous) = before(start) else { continue };
        let in_array = bytes[previous] == b',';
        let brace = if in_array { before(previous).unwrap_or(previous) } else { previous };
        if brace < half || bytes[brace] != b'}' || byte_at(bytes, skip_space(bytes, from)) != b'"' {
            continue;
        }
        let cut = Cut { at: brace + 1, has_state: in_array };
        if !in_array {
            return Some(cut);
        }
        match siblings(bytes, start, bytes.len()) {
            Run::Open(_) => return Some(cut),
            Run::Closed(end) => from = end,
            Run::Broken { .. } => patience -= 1,
        }
    }
    None
}
