//! What makes well-formed JSON a record: it is an object, in UTF-8, and its reader takes it.

use std::ops::Range;

use super::Records;
use crate::Cause;
use crate::fault::field_at;
use crate::json::scan::skip_space;
use crate::json::syntax::skip;
use crate::json::{Json, Kind};

/// Checks UTF-8 a chunk at a time, not a record at a time.
pub(super) struct Utf8 {
    /// The text is valid from the last record asked about up to here.
    valid_to: usize,
}

impl Utf8 {
    pub fn new(bytes: &[u8], from: usize) -> Self {
        let checked = simdutf8::compat::from_utf8(&bytes[from..]);
        Self { valid_to: checked.map_or_else(|error| from + error.valid_up_to(), |_| bytes.len()) }
    }

    /// No record from the last one asked about has an invalid byte before this.
    pub fn valid_to(&self) -> usize {
        self.valid_to
    }

    /// The first invalid byte of `record`. Records must be asked about in order.
    #[inline(always)]
    pub fn first_invalid(&mut self, bytes: &[u8], record: Range<usize>) -> Option<usize> {
        if self.valid_to < record.start {
            *self = Self::new(bytes, record.start);
        }
        (self.valid_to < record.end).then_some(self.valid_to)
    }
}

/// Has `records` read well-formed `json`, whose first byte that is not UTF-8 is `invalid`. A good
/// record is left to be kept, and a bad one is abandoned.
pub(super) fn check(
    json: &[u8],
    invalid: Option<usize>,
    records: &mut dyn Records,
) -> Result<(), (usize, Cause)> {
    let value = Json::checked(json);
    if value.kind() != Kind::Object {
        return Err((0, Cause::whole("an object", value.describe())));
    }
    if let Some(at) = invalid {
        let cause = Cause::whole("UTF-8", format!("the byte {:#04x}", json[at]));
        return Err((at, Cause { field: field_at(json, at), ..cause }));
    }
    records.read(value).inspect_err(|_| records.abandon())
}

/// Has `records` read a message that holds one record and nothing else.
pub(crate) fn read_message(message: &[u8], records: &mut dyn Records) -> Result<(), Cause> {
    let text = &message[skip_space(message, 0)..];
    let invalid = Utf8::new(text, 0).first_invalid(text, 0..text.len());
    let is_whole = |end| skip_space(text, end) == text.len();
    if invalid.is_some() || !records.attempt(text, 0).is_some_and(is_whole) {
        records.abandon();
        check(one_value(text)?.bytes(), invalid, records).map_err(|(_, cause)| cause)?;
    }
    Ok(())
}

/// The value that `text` holds, with nothing else but space.
pub(crate) fn one_value(text: &[u8]) -> Result<Json<'_>, Cause> {
    let text = &text[skip_space(text, 0)..];
    if text.is_empty() {
        return Err(Cause::whole("JSON", "blank text"));
    }
    let end = skip(text, 0, 0).map_err(|error| Cause::syntax(text, error.at, error.expected))?;
    if skip_space(text, end) < text.len() {
        return Err(Cause::whole("one record", "more text after it"));
    }
    Ok(Json::checked(&text[..end]))
}
