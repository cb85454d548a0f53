//! Follows the path to the records through the documents that wrap them.

use planish_schema::Step;

use super::{Held, Next, Progress, Role, Starved, Target, Walk, read_key};
use crate::Cause;
use crate::json::scan::byte_at;
use crate::json::{Json, Kind};

impl Walk<'_> {
    /// An item of a container that is no list of records.
    pub(super) fn wrapped_item(&mut self, start: usize, is_object: bool, role: Role) -> Progress {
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

    /// A value that holds records, leads to them, or lies beside them.
    pub(super) fn wrapper(&mut self, start: usize, target: Target) -> Progress {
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
}

fn describe(step: &Step) -> String {
    match step {
        Step::Index(index) => format!("element {index}"),
        Step::Each(_) => "elements".to_owned(),
        named => format!("key `{}`", named.name().unwrap_or_default()),
    }
}

pub(super) fn holder_of(step: &Step) -> String {
    let kind = if step.name().is_some() { "an object" } else { "an array" };
    format!("{kind} with the {} that the records' path names", describe(step))
}
