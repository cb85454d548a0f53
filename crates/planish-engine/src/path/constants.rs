//! The arguments that must be compiled: regular expressions, date patterns and zones. Literal ones
//! are compiled and checked with the path, and the others when they are met.

use std::sync::Arc;

use fancy_regex::Regex;
use foldhash::HashMap;
use planish_decode::Cause;
use planish_schema::path::{Check, Condition, Expr, Function, Relation};
use planish_schema::{DatePattern, Path, PathError, Zone};

use super::text::{Charset, digest, namespace};
use super::{Outcome, regex};

/// How many of a kind are remembered.
const MAX_KEPT: usize = 256;

#[derive(Clone, Default)]
pub(super) struct Constants {
    /// Those that find a part, and those that must match the whole.
    regexes: [HashMap<String, Arc<Regex>>; 2],
    patterns: HashMap<String, Arc<DatePattern>>,
    zones: HashMap<String, Zone>,
}

fn remembered<'m, T>(
    memory: &'m mut HashMap<String, T>,
    text: &str,
    compile: impl FnOnce() -> Result<T, String>,
) -> Outcome<&'m T> {
    if !memory.contains_key(text) {
        if memory.len() == MAX_KEPT {
            memory.clear();
        }
        memory.insert(text.to_owned(), compile().map_err(unusable)?);
    }
    Ok(&memory[text])
}

pub(super) fn unusable(why: String) -> Box<Cause> {
    Cause::whole("an argument that can be used", format!("that {why}")).into()
}

impl Constants {
    pub fn of(path: &Path) -> Result<Self, PathError> {
        let mut constants = Self::default();
        let error = |at, cause: Box<Cause>| match cause.found.strip_prefix("that ") {
            Some(why) => path.error(at, why),
            None => path.error(at, cause),
        };
        for expr in path.expr.all() {
            for test in expr.tests() {
                if let (Check::MatchesRegex | Check::ContainsRegex, Some(Expr::Text(text, at))) =
                    (test.check, &test.right)
                {
                    let is_whole = test.check == Check::MatchesRegex;
                    constants.regex(text, is_whole).map_err(|cause| error(*at, cause))?;
                }
            }
            for condition in expr.conditions().flat_map(Condition::leaves) {
                if let Condition::Compare(Relation::Matches, sides) = condition
                    && let Expr::Text(text, at) = &sides[1]
                {
                    constants.regex(text, true).map_err(|cause| error(*at, cause))?;
                }
            }
            let Expr::Call(function, arguments) = expr else { continue };
            for (index, argument) in arguments.iter().enumerate() {
                if let Expr::Text(text, at) = argument {
                    let checked = constants.check(*function, index, text, arguments);
                    checked.map_err(|cause| error(*at, cause))?;
                }
            }
        }
        Ok(constants)
    }

    fn check(&mut self, function: Function, index: usize, text: &str, all: &[Expr]) -> Outcome<()> {
        match (function, index, all.get(1)) {
            (Function::ReplaceRegex, 1, _) => self.regex(text, false).map(drop),
            (Function::ReplaceRegex, 2, Some(Expr::Text(pattern, _))) => {
                regex::expand(self.regex(pattern, false)?, None, text, &mut String::new())
            }
            (Function::ToDate | Function::Format, 1, _) => self.pattern(text).map(drop),
            (Function::ToDate | Function::Format, 2, _) => self.zone(text).map(drop),
            (Function::ToBytes | Function::ToString, 1, _) => Charset::named(text).map(drop),
            (Function::Hash, 1, _) => digest(text, b"").map(drop),
            (Function::Uuid5, 1, _) => namespace(text).map(drop),
            _ => Ok(()),
        }
    }

    pub fn regex(&mut self, pattern: &str, is_whole: bool) -> Outcome<&Regex> {
        let compile = || regex::compile(pattern, is_whole).map(Arc::new);
        Ok(remembered(&mut self.regexes[usize::from(is_whole)], pattern, compile)?)
    }

    pub fn is_match(&mut self, pattern: &str, is_whole: bool, text: &str) -> Outcome<bool> {
        self.regex(pattern, is_whole)?.is_match(text).map_err(regex::gave_up)
    }

    pub fn pattern(&mut self, text: &str) -> Outcome<&DatePattern> {
        Ok(remembered(&mut self.patterns, text, || DatePattern::java(text).map(Arc::new))?)
    }

    pub fn zone(&mut self, name: &str) -> Outcome<Zone> {
        remembered(&mut self.zones, name, || name.parse()).copied()
    }
}
