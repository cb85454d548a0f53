//! Cuts HiveQL into tokens, dropping space and comments, and reads them one by one.

use std::ops::Range;

/// What is wrong with some HiveQL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The byte of the text.
    pub at: usize,
    /// What is wrong there.
    pub cause: String,
}

impl Fault {
    /// The cause, after the number of its line in `text`.
    pub fn in_text(self, text: &str) -> crate::SchemaError {
        let line = text[..self.at].matches('\n').count() + 1;
        crate::SchemaError::Invalid { place: format!("line {line}"), cause: self.cause }
    }
}

/// The smallest part of a statement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// What it is.
    pub kind: Kind,
    /// What it spells, without quotes or escapes.
    pub text: String,
    /// Its bytes in the script.
    pub span: Range<usize>,
}

/// A class of tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A keyword or a name.
    Word,
    /// A name in backticks.
    Quoted,
    /// A string, in either kind of quotes.
    Text,
    /// A number, with the letters that give its type.
    Number,
    /// Any other character.
    Mark,
}

impl Token {
    /// Whether it is this keyword, in any case, or this mark.
    pub fn is(&self, word: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Mark) && self.text.eq_ignore_ascii_case(word)
    }
}

/// The length of the comment that `rest` starts with, if it does.
pub(super) fn comment(rest: &str) -> Option<usize> {
    match rest.as_bytes() {
        [b'-', b'-', ..] => Some(rest.find(['\n', '\r']).unwrap_or(rest.len())),
        [b'/', b'*', ..] => Some(rest[2..].find("*/")? + "/**/".len()),
        _ => None,
    }
}

/// The length of the string or quoted name that `rest` starts with, unless it is never closed.
pub(super) fn quoted(rest: &str) -> Option<usize> {
    let (bytes, mut at) = (rest.as_bytes(), 1);
    loop {
        at += match (bytes[0], bytes.get(at..)?) {
            (b'`', [b'`', b'`', ..]) | (b'\'' | b'"', [b'\\', ..]) => 2,
            (quote, [byte, ..]) if quote == *byte => return Some(at + 1),
            _ => 1,
        };
    }
}

/// The characters of a string. As in Hive, `\%` and `\_` keep their backslash for `LIKE`.
fn unescape(mut rest: &str) -> String {
    let mut units = Vec::new();
    while let Some((before, after)) = rest.split_once('\\') {
        units.extend(before.encode_utf16());
        let code = |range: Range<usize>, radix| {
            let digits = after.get(range.clone()).filter(|digits| !digits.starts_with('+'))?;
            Some((u16::from_str_radix(digits, radix).ok()?, range.end))
        };
        let (unit, length) = match after.as_bytes() {
            [b'u', ..] if let Some(unit) = code(1..5, 16) => unit,
            [b'0' | b'1', ..] if let Some(unit) = code(0..3, 8) => unit,
            [b'0', ..] => (0, 1),
            [b'b', ..] => (0x08, 1),
            [b't', ..] => (0x09, 1),
            [b'n', ..] => (0x0a, 1),
            [b'r', ..] => (0x0d, 1),
            [b'Z', ..] => (0x1a, 1),
            [b'\\', ..] => (b'\\'.into(), 1),
            [b'%' | b'_', ..] => (b'\\'.into(), 0),
            _ => {
                rest = after;
                continue;
            }
        };
        units.push(unit);
        rest = &after[length..];
    }
    units.extend(rest.encode_utf16());
    String::from_utf16_lossy(&units)
}

fn word(rest: &str) -> usize {
    rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len())
}

/// The length of the number that `rest` starts with. A name may start with digits too.
fn number(rest: &str) -> Option<usize> {
    let digits = |at: usize| at + rest[at..].bytes().take_while(u8::is_ascii_digit).count();
    let mut end = digits(0);
    if rest[end..].starts_with('.') {
        end = digits(end + 1);
    }
    end = match &rest.as_bytes()[end..] {
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits(end + 2),
        [b'e' | b'E', b'0'..=b'9', ..] => digits(end + 1),
        _ => end,
    };
    let suffix = rest[end..][..word(&rest[end..])].to_ascii_uppercase();
    ["", "Y", "S", "L", "D", "BD"].contains(&&*suffix).then_some(end + suffix.len())
}

/// The tokens of these bytes of `text`. Strings that follow one another are one.
pub fn tokens(text: &str, range: Range<usize>) -> Result<Vec<Token>, Fault> {
    let (mut tokens, mut at) = (Vec::<Token>::new(), range.start);
    while let Some(first) = text[at..range.end].chars().next() {
        let rest = &text[at..range.end];
        if let Some(length) = comment(rest).or(first.is_whitespace().then(|| first.len_utf8())) {
            at += length;
            continue;
        }
        let unclosed = |what| Fault { at, cause: format!("this {what} is never closed") };
        let (kind, length) = match rest.as_bytes() {
            [b'`', ..] => (Kind::Quoted, quoted(rest).ok_or_else(|| unclosed("name"))?),
            [b'/', b'*', ..] => return Err(unclosed("comment")),
            [b'\'' | b'"', ..] => (Kind::Text, quoted(rest).ok_or_else(|| unclosed("quote"))?),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] if let Some(length) = number(rest) => {
                (Kind::Number, length)
            }
            _ if word(rest) > 0 => (Kind::Word, word(rest)),
            _ => (Kind::Mark, first.len_utf8()),
        };
        let spelt = match kind {
            Kind::Quoted => rest[1..length - 1].replace("``", "`"),
            Kind::Text => unescape(&rest[1..length - 1]),
            _ => rest[..length].to_owned(),
        };
        match tokens.last_mut() {
            Some(last) if (last.kind, kind) == (Kind::Text, Kind::Text) => {
                last.text += &spelt;
                last.span.end = at + length;
            }
            _ => tokens.push(Token { kind, text: spelt, span: at..at + length }),
        }
        at += length;
    }
    Ok(tokens)
}

/// The tokens of a statement that are still to be read.
#[derive(Clone, Debug)]
pub struct Cursor<'a> {
    /// Those tokens.
    pub rest: &'a [Token],
    end: usize,
}

impl<'a> Cursor<'a> {
    /// At the first of `tokens`.
    pub fn new(tokens: &'a [Token]) -> Self {
        Self { rest: tokens, end: tokens.last().map_or(0, |last| last.span.end) }
    }

    /// The byte at which the next token starts.
    pub fn at(&self) -> usize {
        self.rest.first().map_or(self.end, |next| next.span.start)
    }

    /// Whether these keywords and marks, with spaces between, come next.
    pub fn sees(&self, words: &str) -> bool {
        let mut tokens = self.rest.iter();
        words.split(' ').all(|word| tokens.next().is_some_and(|token| token.is(word)))
    }

    /// Moves past them if they do.
    pub fn take(&mut self, words: &str) -> bool {
        let is_next = self.sees(words);
        if is_next {
            self.rest = &self.rest[words.split(' ').count()..];
        }
        is_next
    }

    /// Moves past them, which must come next.
    pub fn expect(&mut self, words: &str) -> Result<(), Fault> {
        if self.take(words) { Ok(()) } else { self.expected(&format!("`{words}`")) }
    }

    /// Refuses any further token.
    pub fn end(&self) -> Result<(), Fault> {
        if self.rest.is_empty() { Ok(()) } else { self.expected("the end of the statement") }
    }

    /// Fails at the next token.
    pub fn refuse<T>(&self, cause: impl Into<String>) -> Result<T, Fault> {
        Err(Fault { at: self.at(), cause: cause.into() })
    }

    /// Fails because the next token is not `what`. A string may be a secret, and is not shown.
    pub fn expected<T>(&self, what: &str) -> Result<T, Fault> {
        let found = match self.rest.first() {
            None => "the end".to_owned(),
            Some(Token { kind: Kind::Text, .. }) => "a string".to_owned(),
            Some(next) => format!("`{}`", next.text),
        };
        self.refuse(format!("expected {what}, found {found}"))
    }

    /// The next token's text, if it is of one of these `kinds`.
    pub fn next(&mut self, what: &str, kinds: &[Kind]) -> Result<&'a str, Fault> {
        match self.rest {
            [next, rest @ ..] if kinds.contains(&next.kind) => {
                self.rest = rest;
                Ok(&next.text)
            }
            _ => self.expected(what),
        }
    }

    /// A name, in lower case.
    pub fn name(&mut self) -> Result<String, Fault> {
        self.next("a name", &[Kind::Word, Kind::Quoted]).map(str::to_lowercase)
    }

    /// A table's name, with that of its database and a dot before it if it has one.
    pub fn table_name(&mut self) -> Result<String, Fault> {
        let first = self.name()?;
        Ok(if self.take(".") { format!("{first}.{}", self.name()?) } else { first })
    }

    /// A string.
    pub fn text(&mut self) -> Result<&'a str, Fault> {
        self.next("a string", &[Kind::Text])
    }

    /// The string after `words`, if those come next.
    pub fn text_after(&mut self, words: &str) -> Result<Option<String>, Fault> {
        self.take(words).then(|| self.text().map(str::to_owned)).transpose()
    }

    /// One or more items with commas between.
    pub fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        let mut items = vec![item(self)?];
        while self.take(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// The same in parentheses.
    pub fn enclosed<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        self.expect("(")?;
        let items = self.list(item)?;
        self.expect(")").map(|()| items)
    }

    /// `('name' = 'value', ...)`.
    pub fn properties(&mut self) -> Result<Vec<(String, String)>, Fault> {
        self.enclosed(|cursor| {
            let name = cursor.text()?.to_owned();
            cursor.expect("=")?;
            Ok((name, cursor.text()?.to_owned()))
        })
    }

    /// Moves to the first token outside any parentheses at which `stops`, or to the end. Returns
    /// those that it has passed.
    pub fn until(&mut self, stops: impl Fn(&Self) -> bool) -> &'a [Token] {
        let (all, mut depth) = (self.rest, 0_usize);
        while let Some(next) = self.rest.first().filter(|_| depth > 0 || !stops(self)) {
            depth = (depth + usize::from(next.is("("))).saturating_sub(next.is(")").into());
            self.rest = &self.rest[1..];
        }
        &all[..all.len() - self.rest.len()]
    }
}
