//! The tokens that both path syntaxes are made of.

use super::{PathError, Step};
use crate::limits::MAX_DEPTH;

/// How many calls and predicates may be open at once.
const MAX_NESTING: usize = 64;

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    at: usize,
    nesting: usize,
    /// The steps that lead to the path being read. They count towards its limit.
    outer_steps: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, nesting: 0, outer_steps: 0 }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn error(&self, cause: impl Into<String>) -> PathError {
        self.error_at(self.at, cause)
    }

    pub fn error_at(&self, at: usize, cause: impl Into<String>) -> PathError {
        PathError { text: self.text.to_owned(), at, cause: cause.into() }
    }

    pub fn skip_space(&mut self) {
        self.take_while(char::is_whitespace);
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    /// As [`Self::eat`], after any space.
    pub fn token(&mut self, token: &str) -> bool {
        self.skip_space();
        self.eat(token)
    }

    pub fn expect(&mut self, token: &str) -> Result<(), PathError> {
        self.token(token).then_some(()).ok_or_else(|| self.error(format!("expected `{token}`")))
    }

    /// One item or more, with commas between.
    pub fn list<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> Result<T, PathError>,
    ) -> Result<Vec<T>, PathError> {
        self.separated(",", item)
    }

    /// One item or more, with `separator` between.
    pub fn separated<T>(
        &mut self,
        separator: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, PathError>,
    ) -> Result<Vec<T>, PathError> {
        let mut items = Vec::new();
        while items.is_empty() || self.token(separator) {
            self.skip_space();
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Parses something that can hold its own kind.
    pub fn nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<T, PathError>,
    ) -> Result<T, PathError> {
        if self.nesting == MAX_NESTING {
            return Err(self.error(format!("a path may nest at most {MAX_NESTING} deep")));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    /// Parses something whose paths are followed while `count` steps are under way.
    pub fn after_steps<T>(&mut self, count: usize, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.outer_steps += count;
        let parsed = parse(self);
        self.outer_steps -= count;
        parsed
    }

    pub fn push_step(&self, steps: &mut Vec<Step>, step: Step) -> Result<(), PathError> {
        if self.outer_steps + steps.len() >= MAX_DEPTH {
            return Err(self.error(format!("a path may have at most {MAX_DEPTH} steps")));
        }
        steps.push(step);
        Ok(())
    }

    pub fn take_while(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }

    /// A string in either quote, if one starts here. `unescape` reads what follows a backslash.
    pub fn quoted(
        &mut self,
        unescape: fn(&mut Self, &mut String) -> Result<(), PathError>,
    ) -> Result<Option<String>, PathError> {
        let opening = self.at;
        let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) else {
            return Ok(None);
        };
        let mut text = String::new();
        loop {
            text += self.take_while(|c| c != '\\' && !quote.starts_with(c));
            if self.eat(quote) {
                return Ok(Some(text));
            }
            if !self.eat("\\") {
                self.at = opening;
                return Err(self.error("this quote is never closed"));
            }
            unescape(self, &mut text)?;
        }
    }

    pub fn integer(&mut self) -> Result<Option<i64>, PathError> {
        let rest = self.rest();
        let sign = usize::from(rest.starts_with('-'));
        let digits = rest[sign..].bytes().take_while(u8::is_ascii_digit).count();
        if digits == 0 {
            return Ok(None);
        }
        let integer =
            rest[..sign + digits].parse().map_err(|_| self.error("this number is too large"))?;
        self.at += sign + digits;
        Ok(Some(integer))
    }

    pub fn index(&mut self) -> Result<i64, PathError> {
        self.skip_space();
        self.integer()?.ok_or_else(|| self.error("expected an index"))
    }
}
