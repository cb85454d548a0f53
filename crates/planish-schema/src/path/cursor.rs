//! The tokens that both path syntaxes are made of.

use super::{PathError, Step};

pub(super) struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn error(&self, cause: impl Into<String>) -> PathError {
        PathError { text: self.text.to_owned(), at: self.at, cause: cause.into() }
    }

    pub fn unsupported(&self, what: &str) -> PathError {
        self.error(format!("{what} not supported: a path is made of names and indexes"))
    }

    pub fn skip_space(&mut self) {
        self.take_while(char::is_whitespace);
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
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

    /// What stands between `[`, which has been read, and `]`.
    pub fn bracketed(
        &mut self,
        unescape: fn(&mut Self, &mut String) -> Result<(), PathError>,
        named: fn(String) -> Step,
    ) -> Result<Step, PathError> {
        self.skip_space();
        let step = if self.eat("*") {
            Step::Each
        } else if let Some(name) = self.quoted(unescape)? {
            named(name)
        } else if let Some(index) = self.integer()? {
            Step::Index(index)
        } else if self.rest().starts_with(['?', '.', '/']) {
            return Err(self.unsupported("filters are"));
        } else {
            return Err(self.error("expected an index or a quoted name"));
        };
        self.skip_space();
        if self.rest().starts_with([',', ':', '.']) {
            return Err(self.unsupported("ranges and lists are"));
        }
        if !self.eat("]") {
            return Err(self.error("expected `]`"));
        }
        Ok(step)
    }
}
