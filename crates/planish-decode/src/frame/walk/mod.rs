//! Steps through the structure around the records, a token or a record at a time.

mod features;
mod path;

use path::holder_of;
use planish_schema::Step;
use planish_schema::limits::MAX_DEPTH;

use super::record::{Utf8, check};
use super::recover::{self, Resume};
use super::stretch::Stretch;
use super::{Findings, Framer, Halt, Records, State, Syntax, Text};
use crate::json::Json;
use crate::json::scan::{byte_at, skip_space};
use crate::json::syntax::{Expected, SyntaxError, key, skip};
use crate::{Cause, Fault, Span};

/// How much of a document is held back while the records' key has not been found in it, so that
/// it can be rejected whole.
const MAX_HELD: usize = 4 << 20;

/// How much white space is kept before a token, to tell its indentation.
const MAX_INDENT: usize = 1024;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// An array or object that is open around the position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Container {
    is_object: bool,
    role: Role,
    next: Next,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    /// A top-level array: each element is a document.
    Documents,
    /// This step of the path is taken here. `passed` counts the elements before an index.
    OnPath {
        step: usize,
        passed: i64,
        found: bool,
    },
    /// The path starts with a key that is sought at any depth, and has not been met.
    Seeking,
    /// Around or beside features. A holder has their array for a member.
    Wrapper {
        is_holder: bool,
        found: bool,
    },
    Records,
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Next {
    ItemOrClose,
    Item,
    Separator,
    /// After bad syntax, either of the two.
    Anything,
}

/// What a value is to the job.
#[derive(Clone, Copy)]
enum Target {
    /// The path goes on from it, with this step.
    Path(usize),
    Skipped,
}

/// The answer lies past the known bytes. Nothing has been changed.
struct Starved;

type Progress = Result<(), Starved>;

pub(super) struct Walk<'a> {
    framer: &'a Framer,
    text: &'a Text<'a>,
    at: &'a mut usize,
    state: &'a mut State,
    records: &'a mut dyn Records,
    findings: &'a mut Findings,
    utf8: Utf8,
    held: Option<Held>,
    /// Whether the last fault casts doubt on the records before it.
    is_refused: bool,
}

/// The point just before a container in which the path's next step has not been found.
struct Held {
    at: usize,
    state: State,
    opening: usize,
}

impl<'a> Walk<'a> {
    pub fn new(
        framer: &'a Framer,
        text: &'a Text<'a>,
        at: &'a mut usize,
        state: &'a mut State,
        records: &'a mut dyn Records,
        findings: &'a mut Findings,
    ) -> Self {
        let utf8 = Utf8::new(text.bytes, *at);
        state.heading.inspect(|&heading| records.set_heading(heading));
        Self { framer, text, at, state, records, findings, utf8, held: None, is_refused: false }
    }

    pub fn run(mut self) -> Halt {
        let Text { bytes, stop, is_last, .. } = *self.text;
        let halt = loop {
            if self.is_refused {
                return Halt::Refused;
            }
            if let Some(halt) = self.framer.pause(self.records, self.findings) {
                return halt;
            }
            if *self.at >= stop && !is_last {
                break Halt::Reached;
            }
            let start = skip_space(bytes, *self.at);
            if start == bytes.len() && (!is_last || self.state.is_top_level()) {
                *self.at =
                    if is_last { start } else { (*self.at).max(start.saturating_sub(MAX_INDENT)) };
                break if is_last { Halt::Reached } else { Halt::Starved };
            }
            if self.step(start).is_err() {
                break Halt::Starved;
            }
        };
        match self.held {
            Some(held) if bytes.len() - held.at < MAX_HELD => {
                (*self.at, *self.state) = (held.at, held.state);
                Halt::Starved
            }
            _ => halt,
        }
    }

    #[inline(always)]
    fn step(&mut self, start: usize) -> Progress {
        let Some(&Container { is_object, role, next }) = self.state.open.last() else {
            return match self.framer.syntax {
                Syntax::Features(dialect) => self.feature_document(start, dialect),
                _ => self.document(start),
            };
        };
        let closing = if is_object { b'}' } else { b']' };
        match (byte_at(self.text.bytes, start), next) {
            (b',', Next::Separator | Next::Anything) => self.done(start + 1, Next::Item),
            (byte, Next::ItemOrClose | Next::Separator | Next::Anything) if byte == closing => {
                self.close(start, role)
            }
            (_, Next::Separator) => {
                let expected =
                    if is_object { Expected::MemberSeparator } else { Expected::ElementSeparator };
                self.bad_syntax(start, SyntaxError::new(start, expected))
            }
            _ => match role {
                Role::Records => self.record(start),
                Role::Documents => self.value(start, Target::Path(0)),
                Role::Wrapper { .. } if let Syntax::Features(dialect) = self.framer.syntax => {
                    self.wrapper_item(start, is_object, dialect)
                }
                _ => self.wrapped_item(start, is_object, role),
            },
        }
    }

    #[inline(always)]
    fn document(&mut self, start: usize) -> Progress {
        let rest = &self.text.bytes[start..];
        match rest[0] {
            b'[' if self.framer.steps.first().is_none_or(|step| step.name().is_some()) => {
                match recover::opens_records(self.text, start).ok_or(Starved)? {
                    Ok(()) => self.open(start, Role::Documents),
                    Err(error) => self.bad_syntax(start, error),
                }
            }
            // Files that were joined with `cat` have one at each seam.
            0xef if rest.starts_with(BYTE_ORDER_MARK) => self.done(start + 3, Next::Item),
            _ => self.value(start, Target::Path(0)),
        }
    }

    #[inline(always)]
    fn value(&mut self, start: usize, target: Target) -> Progress {
        let steps = &self.framer.steps;
        match target {
            Target::Path(step) if step == steps.len() && steps.last().is_none_or(Step::is_each) => {
                self.record(start)
            }
            _ => self.wrapper(start, target),
        }
    }

    #[inline(always)]
    fn record(&mut self, start: usize) -> Progress {
        let Text { bytes, stop, .. } = *self.text;
        let limit = if self.must_stand_alone() { stop.min(self.utf8.valid_to()) } else { 0 };
        let mut stretch = Stretch::new(start, limit, self.framer.max_record_size, self.findings);
        let end = self.records.attempt_stretch(bytes, &mut stretch);
        let start = stretch.end(self.at);
        if let Some(end) = end
            && end - start <= self.framer.max_record_size
            && self.utf8.first_invalid(bytes, start..end).is_none()
            && (!self.must_stand_alone()
                || byte_at(bytes, end) == b'\n'
                || recover::stands_alone(self.text, end) == Some(Ok(())))
        {
            self.keep(start, end);
            return Ok(());
        }
        self.records.abandon();
        self.doubtful_record(start)
    }

    /// Whether a record here is a document of plain JSON. Anything may follow a feature.
    #[inline(always)]
    fn must_stand_alone(&self) -> bool {
        self.state.is_top_level() && self.state.heading.is_none()
    }

    #[inline(always)]
    fn keep(&mut self, start: usize, end: usize) {
        self.records.keep();
        self.findings.spans.push(Span { start, end, ordinal: self.findings.count });
        self.findings.count += 1;
        self.advance(end, Next::Separator);
    }

    #[inline(never)]
    fn doubtful_record(&mut self, start: usize) -> Progress {
        let bytes = self.text.bytes;
        let end = match self.skip(start)? {
            Ok(end) => end,
            Err(error) => return self.bad_syntax(start, error),
        };
        if self.must_stand_alone()
            && let Err(error) = recover::stands_alone(self.text, end).ok_or(Starved)?
        {
            return self.bad_syntax(start, error);
        }
        let limit = self.framer.max_record_size;
        let verdict = if end - start > limit {
            Err((0, Cause::too_large(limit)))
        } else {
            let invalid = self.utf8.first_invalid(bytes, start..end).map(|at| at - start);
            check(&bytes[start..end], invalid, self.records)
        };
        match verdict {
            Ok(()) => self.keep(start, end),
            Err((at, cause)) => {
                self.reject(start..end, start + at, cause);
                self.advance(end, Next::Separator);
            }
        }
        Ok(())
    }

    /// The end of the value at `start`, or where it goes wrong.
    fn skip(&self, start: usize) -> Result<Result<usize, SyntaxError>, Starved> {
        let Text { bytes, is_last, .. } = *self.text;
        match skip(bytes, start, 0) {
            // A number may have more digits.
            Ok(end) if end == bytes.len() && !is_last && bytes[end - 1].is_ascii_digit() => {
                Err(Starved)
            }
            outcome => Ok(outcome),
        }
    }

    /// Rejects the text from `start` to where records can be trusted again.
    #[inline(never)]
    fn bad_syntax(&mut self, start: usize, error: SyntaxError) -> Progress {
        let text = self.text;
        // The message quotes a few bytes, which must not depend on where the chunk ends.
        if !text.is_last && error.at + 32 > text.bytes.len() {
            return Err(Starved);
        }
        let roles = self.state.open.iter().map(|container| container.role);
        let in_records = match roles.clone().next_back() {
            Some(Role::Records | Role::Documents) => true,
            Some(Role::OnPath { step, .. }) => matches!(self.framer.steps[step..], [Step::Each(_)]),
            _ => false,
        } && self.state.open.last().is_some_and(|container| !container.is_object);
        let start = self.held.as_ref().map_or(start, |held| held.opening);
        let resume = match self.state.open.last() {
            None if self.state.heading.is_some() => recover::after_feature(text, start, error.at),
            None => recover::after_document(text, start).map(Resume::Document),
            Some(container) if in_records && container.next == Next::Separator => {
                recover::after_missing_comma(text, start)
            }
            Some(_) if in_records => recover::after_element(text, start, error.at, roles.len() > 1),
            Some(_) => recover::after_wrapper(text, start, error.at).map(Resume::Document),
        };
        let resume = match resume {
            Some(resume) => resume,
            None if self.framer.lenient => return Err(Starved),
            None => Resume::Document(text.bytes.len()),
        };
        let (Resume::Document(end) | Resume::Element(end)) = resume;
        let (at, cause) =
            if error.at > end && end > start && error.expected != Expected::LessNesting {
                (end, Cause::cut_short(&text.bytes[start..], end - start))
            } else {
                (error.at, Cause::syntax(&text.bytes[start..], error.at - start, error.expected))
            };
        self.reject(start..end, at, cause);
        self.held = None;
        if let Resume::Document(_) = resume {
            self.state.open.clear();
        }
        // The space before the next token stays unread, since its indentation may matter again.
        self.done(text.trimmed(end.min(*self.at), end), Next::Anything)
    }

    fn open(&mut self, start: usize, role: Role) -> Progress {
        if self.state.open.len() >= MAX_DEPTH {
            return self.bad_syntax(start, SyntaxError::new(start, Expected::LessNesting));
        }
        self.advance(start + 1, Next::Separator);
        let is_object = self.text.bytes[start] == b'{';
        self.state.open.push(Container { is_object, role, next: Next::ItemOrClose });
        Ok(())
    }

    fn close(&mut self, closing: usize, role: Role) -> Progress {
        if let Role::OnPath { step, found: false, .. } = role {
            let start = self.held.take().map_or(closing, |held| held.opening);
            let cause = Cause::whole(holder_of(&self.framer.steps[step]), "one without it");
            self.reject(start..closing + 1, start, cause);
        }
        self.state.open.pop();
        if matches!(role, Role::Wrapper { found: false, .. }) && self.state.is_top_level() {
            self.reject_wrapper(closing);
        }
        self.done(closing + 1, Next::Separator)
    }

    #[inline(always)]
    fn advance(&mut self, to: usize, next: Next) {
        *self.at = to;
        if let Some(container) = self.state.open.last_mut() {
            container.next = next;
        }
    }

    #[inline(always)]
    fn done(&mut self, to: usize, next: Next) -> Progress {
        self.advance(to, next);
        Ok(())
    }

    fn reject(&mut self, bytes: std::ops::Range<usize>, at: usize, cause: Cause) {
        let span = Span { start: bytes.start, end: bytes.end, ordinal: self.findings.count };
        self.findings.count += 1;
        self.findings.faults.push(Fault { span, at, cause });
    }
}

/// The key at `at`, and where its value starts.
fn read_key(bytes: &[u8], at: usize) -> Result<(Json<'_>, usize), SyntaxError> {
    let (end, value) = key(bytes, at)?;
    Ok((Json::checked(&bytes[at..end]), value))
}
