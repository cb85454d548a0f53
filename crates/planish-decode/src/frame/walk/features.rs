//! Finds features. Each document is one, or else wraps them in its first array called `features`,
//! at any depth. So one file can hold both layouts, and nobody has to say which it has.

use planish_geo::Dialect;

use super::{Held, MAX_HELD, Next, Progress, Role, Starved, Target, Walk, read_key};
use crate::json::scan::{byte_at, skip_space};
use crate::json::syntax::{Expected, SyntaxError, skip};
use crate::json::{Json, Kind};
use crate::{Cause, Heading};

const FEATURES: &[u8] = b"features";

/// What the members of an object show it to be, as far as [`MAX_HELD`] bytes of it go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    Feature,
    /// The features are among its members, or may be.
    Holder(Heading),
    Other,
}

impl Walk<'_> {
    /// A token between documents, or a document.
    pub(super) fn feature_document(&mut self, start: usize, dialect: Dialect) -> Progress {
        self.set_heading(Heading::default());
        match &self.text.bytes[start..] {
            // The last is the record separator of RFC 8142.
            [b',' | b'[' | b']' | 0x1e, ..] => self.done(start + 1, Next::Item),
            [0xef, 0xbb, 0xbf, ..] => self.done(start + 3, Next::Item),
            [b'{', ..] => match self.look(start, dialect)? {
                Look::Feature => self.record(start),
                look => {
                    let held = Held { at: *self.at, state: self.state.clone(), opening: start };
                    self.open_wrapper(start, look)?;
                    self.held = Some(held);
                    Ok(())
                }
            },
            _ => self.record(start),
        }
    }

    /// An item of a container around or beside the features.
    pub(super) fn wrapper_item(
        &mut self,
        start: usize,
        is_object: bool,
        dialect: Dialect,
    ) -> Progress {
        let bytes = self.text.bytes;
        let (key, value) = match is_object.then(|| read_key(bytes, start)) {
            Some(Ok((key, value))) => (Some(key), value),
            Some(Err(error)) => return self.bad_syntax(start, error),
            None => (None, start),
        };
        let role = self.state.open.last().map(|open| open.role);
        let Some(Role::Wrapper { is_holder, found }) = role else { return Ok(()) };
        let name = key.map(Json::text).unwrap_or_default();
        match Kind::of(byte_at(bytes, value)) {
            Kind::Array if *name == *FEATURES && found => {
                self.findings
                    .note("of several arrays called `features` in a document, the first was read");
                self.open(value, Role::Skipped)
            }
            Kind::Array if *name == *FEATURES => {
                self.held = None;
                for open in &mut self.state.open {
                    if let Role::Wrapper { found, .. } = &mut open.role {
                        *found = true;
                    }
                }
                self.open(value, Role::Records)
            }
            _ if is_holder && Heading::is_key(dialect, &name) => match self.skip(value)? {
                Ok(end) => self.heading_member(start, &name, value..end, dialect),
                Err(error) => self.bad_syntax(value, error),
            },
            Kind::Object if !found => self.open_wrapper(value, self.look(value, dialect)?),
            Kind::Object | Kind::Array => {
                self.open(value, Role::Wrapper { is_holder: false, found })
            }
            _ => self.value(value, Target::Skipped),
        }
    }

    /// Refuses the document that ends at `closing`, which has no features.
    pub(super) fn reject_wrapper(&mut self, closing: usize) {
        let start = self.held.take().map_or(closing, |held| held.opening);
        let document = Json::checked(&self.text.bytes[start..=closing]);
        let found = match document.get("error").map(|error| error.get("message").unwrap_or(error)) {
            Some(message) => format!("an error reply with {}", message.describe()),
            None => "an object that is neither".to_owned(),
        };
        let cause = Cause::whole("a feature, or a document with an array `features`", found);
        self.reject(start..closing + 1, start, cause);
    }

    fn heading_member(
        &mut self,
        start: usize,
        key: &[u8],
        value: std::ops::Range<usize>,
        dialect: Dialect,
    ) -> Progress {
        let applied = self.state.heading.unwrap_or_default();
        let mut stated = applied;
        stated.note(dialect, key, Json::checked(&self.text.bytes[value.clone()]));
        let is_late = (self.state.open.last())
            .is_some_and(|open| matches!(open.role, Role::Wrapper { found: true, .. }));
        if !is_late {
            self.set_heading(stated);
        } else if applied.is_changed_by(stated) {
            let expected =
                format!("`{}` before over 4 MiB of features", String::from_utf8_lossy(key));
            let cause = Cause::whole(expected, "it after them, so they were misread; move it up");
            self.reject(start..value.end, start, cause);
            self.is_refused = true;
        }
        self.findings.headings.push(start..value.end);
        self.done(value.end, Next::Separator)
    }

    fn open_wrapper(&mut self, start: usize, look: Look) -> Progress {
        if let Look::Holder(heading) = look {
            self.set_heading(heading);
        }
        self.open(start, Role::Wrapper { is_holder: matches!(look, Look::Holder(_)), found: false })
    }

    fn set_heading(&mut self, heading: Heading) {
        self.state.heading = Some(heading);
        self.records.set_heading(heading);
    }

    /// The first key of a feature usually settles it. A holder is looked through, since writers that
    /// sort their keys put `hasM` after `features`.
    fn look(&self, start: usize, dialect: Dialect) -> Result<Look, Starved> {
        let horizon = start + MAX_HELD;
        let bytes = &self.text.bytes[..horizon.min(self.text.bytes.len())];
        let (mut heading, mut look) = (Heading::default(), Look::Other);
        let mut scan = || {
            let mut at = skip_space(bytes, start + 1);
            while byte_at(bytes, at) != b'}' {
                let (key, value) = read_key(bytes, at)?;
                let key = key.text();
                match (&*key, look) {
                    (FEATURES, _) if byte_at(bytes, value) == b'[' => look = Look::Holder(heading),
                    (_, Look::Holder(_)) => {}
                    _ if !self.state.is_top_level() => {}
                    (b"attributes" | b"geometry" | b"coordinates" | b"geometries", _) => {
                        look = Look::Feature;
                        break;
                    }
                    (b"type", _) if bytes[value..].starts_with(b"\"Feature\"") => {
                        look = Look::Feature;
                        break;
                    }
                    // A collection may have these too.
                    (b"properties", _) => look = Look::Feature,
                    _ => {}
                }
                let end = skip(bytes, value, 1)?;
                heading.note(dialect, &key, Json::checked(&bytes[value..end]));
                at = skip_space(bytes, end);
                match byte_at(bytes, at) {
                    b',' => at = skip_space(bytes, at + 1),
                    b'}' => {}
                    _ => return Err(SyntaxError::new(at, Expected::MemberSeparator)),
                }
            }
            Ok(())
        };
        let stop = scan().err().map(|error| error.at.min(bytes.len()));
        Ok(match (look, stop) {
            (_, Some(at)) if at == bytes.len() && at < horizon && !self.text.is_last => {
                return Err(Starved);
            }
            (Look::Holder(_), _) => Look::Holder(heading),
            (Look::Other, Some(at)) if at == horizon => Look::Holder(heading),
            // Damage is the smallest thing that it can be in.
            (Look::Other, Some(at))
                if memchr::memmem::find(&bytes[start..at], FEATURES).is_none() =>
            {
                Look::Feature
            }
            _ => look,
        })
    }
}
