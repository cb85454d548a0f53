//! Places in a file from which it can be read alone, with no knowledge of what lies before.
//!
//! Unlike a [`Cut`](super::Cut), a seam is never checked, so it must be sure. It depends only on
//! the bytes within [`Seams::REACH`] of it, so readers that look for one apart find the same.

use super::thrift::{Encoding, detect};
use super::{Framer, Syntax};
use crate::thrift::Shapes;

/// What the seams of one file look like.
pub struct Seams<'a> {
    /// For Thrift, the encoding of the file, which a reader must also detect at the seam.
    thrift: Option<(&'a Shapes, Encoding)>,
}

impl Framer {
    /// The seams of the file that starts with `head`, unless it can have none. Nothing marks where a
    /// binary Thrift message starts, and a line of CSV may lie inside quotes.
    pub fn seams(&self, head: &[u8]) -> Option<Seams<'_>> {
        match &self.syntax {
            Syntax::Json | Syntax::Features(_) => Some(Seams { thrift: None }),
            Syntax::Thrift(shapes) => detect(shapes, head, false)
                .filter(|encoding| !matches!(encoding, Encoding::Bytes(_)))
                .map(|encoding| Seams { thrift: Some((shapes, encoding)) }),
            _ => None,
        }
    }
}

impl Seams<'_> {
    /// How many bytes on either side of a position decide whether it is a seam.
    pub const REACH: usize = 256;

    /// Whether a record starts between `before` and `after`.
    pub fn is_between(&self, before: &[u8], after: &[u8]) -> bool {
        // No JSON value holds `}`, a new line and `{`: not even a string, which has no new line.
        let is_after_document =
            || before.trim_ascii_end().ends_with(b"}") && after.starts_with(b"{");
        before.ends_with(b"\n")
            && match self.thrift {
                None => is_after_document(),
                Some((shapes, encoding)) => {
                    (encoding == Encoding::Base64 || is_after_document())
                        && detect(shapes, after, true) == Some(encoding)
                }
            }
    }
}
