//! Steps through the structure around the records, a token or a record at a time.

mod features;

use planish_schema::Step;
use planish_schema::limits::MAX_DEPTH;

use super::record::{Utf8, check};
use super::recover::{self, Resume};
use super::{Findings, Framer, Halt, Records, State, Syntax, Text};
use crate::json::scan::{byte_at, skip_space};
use crate::json::syntax::{Expected, SyntaxError, key, skip};
use crate::json::{Json, Kind};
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

    /// An item of a container that is no list of records.
    fn wrapped_item(&mut self, start: usize, is_object: bool, role: Role) -> Progress {
        let (key, value) = match is_object.then(|| read_key(self.text.bytes, start)) {
            Some(Ok((key, value))) => (Some(key), value),
            Some(Err(error)) => return self.bad_syntax(start, error),
            None => (None, start),
        };
        if role == Role::Seeking {
            return self.sought_item(key, value);
        }
        let Role::OnPath { step, passed, found } = role else {
            return self.value(value, Target::Skipped);
        };
        let wanted = &self.framer.steps[step];
        let matches = match (wanted, key) {
            (Step::Each(_), _) => return self.value(value, Target::Path(step + 1)),
            (Step::Index(index), _) => !found && passed == *index,
            (_, key) => {
                key.is_some_and(|key| Some(&*key.text()) == wanted.name().map(str::as_bytes))
            }
        };
        if matches && found {
            // The last should win, but the records under the first have been passed on.
            let end = self.skip(value)?.unwrap_or(value);
            self.reject(
                start..end,
                start,
                Cause::whole(format!("one {}", describe(wanted)), "a second"),
            );
            return self.done(end, Next::Separator);
        }
        let (level, held) = (self.state.open.len() - 1, self.held.take_if(|_| matches));
        let outcome =
            self.value(value, if matches { Target::Path(step + 1) } else { Target::Skipped });
        match (&outcome, self.state.open.get_mut(level)) {
            (Ok(()), Some(container)) => {
                let passed = passed + i64::from(!is_object && !found);
                container.role = Role::OnPath { step, passed, found: found || matches };
            }
            (Err(Starved), _) if matches => self.held = held,
            _ => {}
        }
        outcome
    }

    /// Once the key is met, the rest of the document is skipped.
    fn sought_item(&mut self, key: Option<Json>, value: usize) -> Progress {
        let name = self.framer.steps[0].name().map(str::as_bytes);
        let matches = key.is_some_and(|key| Some(&*key.text()) == name);
        let depth = self.state.open.len();
        self.value(value, Target::Path(matches.into()))?;
        let around = self.state.open.iter_mut().take(if matches { depth } else { 0 });
        around.filter(|open| open.role == Role::Seeking).for_each(|open| open.role = Role::Skipped);
        Ok(())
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

    /// A value that holds records, leads to them, or lies beside them.
    fn wrapper(&mut self, start: usize, target: Target) -> Progress {
        let kind = Kind::of(byte_at(self.text.bytes, start));
        let step = match target {
            Target::Path(step) => Some((step, self.framer.steps.get(step))),
            Target::Skipped => None,
        };
        match (step, kind) {
            (None, Kind::Array | Kind::Object) => return self.open(start, Role::Skipped),
            (Some((_, None)), Kind::Array) => return self.open(start, Role::Records),
            (Some((_, None)), _) if kind != Kind::Null => return self.record(start),
            (Some((_, Some(Step::First(_)))), Kind::Array | Kind::Object) => {
                return self.open(start, Role::Seeking);
            }
            (Some((step, Some(Step::Each(_)))), Kind::Array | Kind::Object) => {
                return self.open(start, Role::OnPath { step, passed: 0, found: true });
            }
            (Some((step, Some(wanted))), Kind::Array | Kind::Object)
                if wanted.name().is_some() == (kind == Kind::Object) =>
            {
                let held = Held { at: *self.at, state: self.state.clone(), opening: start };
                self.open(start, Role::OnPath { step, passed: 0, found: false })?;
                self.held = Some(held).filter(|held| held.state.open.len() < self.state.open.len());
                return Ok(());
            }
            _ => {}
        }
        let end = match self.skip(start)? {
            Ok(end) => end,
            Err(error) => return self.bad_syntax(start, error),
        };
        // A null on the path says that there are no records. A document must be more than that.
        if let Some((_, Some(wanted))) = step
            && (kind != Kind::Null || self.state.is_top_level())
            && self.state.open.last().is_none_or(|open| open.role != Role::Seeking)
        {
            let found = Json::checked(&self.text.bytes[start..end]).describe();
            self.reject(start..end, start, Cause::whole(holder_of(wanted), found));
        }
        self.done(end, Next::Separator)
    }

    #[inline(always)]
    fn record(&mut self, start: usize) -> Progress {
        let bytes = self.text.bytes;
        if let Some(end) = self.records.attempt(bytes, start)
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

fn describe(step: &Step) -> String {
    match step {
        Step::Index(index) => format!("element {index}"),
        Step::Each(_) => "elements".to_owned(),
        named => format!("key `{}`", named.name().unwrap_or_default()),
    }
}

fn holder_of(step: &Step) -> String {
    let kind = if step.name().is_some() { "an object" } else { "an array" };
    format!("{kind} with the {} that the records' path names", describe(step))
}
