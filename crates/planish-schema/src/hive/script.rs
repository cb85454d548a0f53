//! Cuts a script into statements, and puts each variable's value in its place.

use std::collections::HashMap;
use std::ops::Range;

use super::tokens::{Fault, comment, quoted};
use crate::SchemaError;

/// How often a value may name another variable, as in Hive.
const MAX_DEPTH: usize = 40;
/// How many bytes the values may add to a script.
const MAX_GROWTH: usize = 64 << 20;

/// What `${...}` stands for.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    /// From the command line. They win over the script's own.
    given: HashMap<String, String>,
    set: HashMap<String, String>,
    /// Whether one that has no value stands for its name, because no statement will be run.
    is_lenient: bool,
}

/// A script whose variables have been replaced. Its lines are those of the original.
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// All of it.
    pub text: String,
    /// The bytes of each statement, but for `SET`, `ADD` and their like, which do no more.
    pub statements: Vec<Range<usize>>,
}

impl Variables {
    /// With these values, each of which serves `${name}`, `${hivevar:name}` and `${hiveconf:name}`.
    pub fn new(given: &[(String, String)]) -> Self {
        Self { given: given.iter().cloned().collect(), ..Self::default() }
    }

    pub(super) fn lenient() -> Self {
        Self { is_lenient: true, ..Self::default() }
    }

    fn get(&self, name: &str) -> Option<String> {
        let (space, bare) = name.split_once(':').unwrap_or(("hivevar", name));
        let full = format!("{space}:{bare}");
        let given = self.given.get(&full).or(self.given.get(bare).filter(|_| space != "env"));
        let own = || self.set.get(&full).or(self.set.get(&format!("hiveconf:{name}")));
        given.or_else(own).cloned().or_else(|| std::env::var(bare).ok().filter(|_| space == "env"))
    }

    /// `text`, which lies at `at`, with its variables replaced from the innermost. With `is_needed`,
    /// each must have a value.
    fn replace(&self, text: &str, at: usize, is_needed: bool) -> Result<String, Fault> {
        let mut text = text.to_owned();
        for _ in 0..MAX_DEPTH {
            let mut parts = text.split("${");
            let mut new = parts.next().unwrap_or_default().to_owned();
            for part in parts {
                let named = part.split_once('}').filter(|(name, _)| !name.contains([' ', '$']));
                match named.map(|(name, rest)| (name, self.get(name), rest)) {
                    Some((_, Some(value), rest)) => new.extend([&value, rest]),
                    Some((name, None, rest)) if self.is_lenient => {
                        new.extend([name.rsplit(':').next().unwrap_or(name), rest])
                    }
                    Some((name, None, _)) if is_needed => {
                        let bare =
                            name.trim_start_matches("hivevar:").trim_start_matches("hiveconf:");
                        let cause = format!(
                            "`${{{name}}}` has no value; give it one with --param {bare}=VALUE"
                        );
                        return Err(Fault { at, cause });
                    }
                    _ => new.extend(["${", part]),
                }
                if new.len() > text.len() + MAX_GROWTH / MAX_DEPTH {
                    return Err(too_large(at));
                }
            }
            if new == text {
                return Ok(text);
            }
            text = new;
        }
        Err(too_large(at))
    }

    /// Runs the `SET` statements of `text`, and replaces the variables in the others.
    pub fn expand(&mut self, text: &str) -> Result<Script, SchemaError> {
        let (mut script, mut copied, mut stored) = (Script::default(), 0, 0);
        let mut expand = |statement: Range<usize>| {
            let (start, source) = (statement.start, &text[statement.clone()]);
            if !is_command(source) {
                script.text += &text[copied..start];
                let first = script.text.len();
                for (at, part, is_comment) in lines(source) {
                    script.text += &match is_comment {
                        true => part.to_owned(),
                        false => self.replace(part, start + at, true)?,
                    };
                }
                script.statements.push(first..script.text.len());
                copied = statement.end;
            } else if let Some((name, value)) = assignment(source) {
                let value = self.replace(value, start, false)?;
                stored += value.len();
                let space = if name.contains(':') { "" } else { "hiveconf:" };
                self.set.insert(format!("{space}{name}"), value);
            }
            let is_within = stored + script.text.len() <= 2 * text.len() + MAX_GROWTH;
            if is_within { Ok(()) } else { Err(too_large(start)) }
        };
        statements(text)
            .0
            .into_iter()
            .try_for_each(&mut expand)
            .map_err(|fault| fault.in_text(text))?;
        Ok(script)
    }
}

fn too_large(at: usize) -> Fault {
    Fault {
        at,
        cause: "the variables here name one another without end, or are too long".to_owned(),
    }
}

fn first_word(statement: &str) -> &str {
    statement.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default()
}

/// Whether it is for Hive's shell, which reads it as plain text.
fn is_command(statement: &str) -> bool {
    ["set", "add", "reset"].iter().any(|word| first_word(statement).eq_ignore_ascii_case(word))
}

fn assignment(command: &str) -> Option<(&str, &str)> {
    let (name, value) = command["set".len()..].split_once('=')?;
    first_word(command).eq_ignore_ascii_case("set").then(|| (name.trim(), value.trim()))
}

/// The length of the comment, quoted part or character that `rest` starts with, and whether it is
/// a comment.
fn unit(rest: &str) -> (usize, bool) {
    match comment(rest) {
        Some(length) => (length, true),
        None if rest.starts_with(['\'', '"', '`']) => (quoted(rest).unwrap_or(rest.len()), false),
        None if rest.starts_with("/*") => (rest.len(), false),
        None => (rest.ceil_char_boundary(1), false),
    }
}

/// A statement as comments and the lines between them, each with its offset.
fn lines(statement: &str) -> Vec<(usize, &str, bool)> {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    while at < statement.len() {
        let (length, is_comment) = unit(&statement[at..]);
        if is_comment || statement[at..].starts_with('\n') {
            parts.extend([
                (start, &statement[start..at], false),
                (at, &statement[at..at + length], true),
            ]);
            start = at + length;
        }
        at += length;
    }
    parts.push((start, &statement[start..], false));
    parts
}

/// The bytes of each statement, from its first token, and whether the last is ended.
fn statements(text: &str) -> (Vec<Range<usize>>, bool) {
    let (mut all, mut start, mut at) = (Vec::new(), None, 0);
    while at < text.len() {
        let rest = &text[at..];
        let (length, is_comment) = match start {
            // A path or a value may hold `/*`, or a quote that is not closed.
            Some((_, true)) if !rest.starts_with("--") => {
                let is_quote = rest.starts_with(['\'', '"']);
                let length = is_quote.then(|| quoted(rest.lines().next()?)).flatten();
                (length.unwrap_or(rest.ceil_char_boundary(1)), false)
            }
            Some((_, true)) if !text[..at].ends_with(char::is_whitespace) => (1, false),
            _ => unit(rest),
        };
        if rest.starts_with(';') {
            all.extend(start.take().map(|(start, _)| start..at));
        } else if !is_comment && !rest.starts_with(char::is_whitespace) {
            start.get_or_insert_with(|| (at, is_command(rest)));
        }
        at += length;
    }
    all.extend(start.map(|(start, _)| start..text.len()));
    (all, start.is_none())
}

/// Whether `text` is a whole number of statements, each ended by a semicolon.
pub fn is_complete(text: &str) -> bool {
    statements(text).1
}
