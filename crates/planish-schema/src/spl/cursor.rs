//! SPL text as tokens, and a position among them.

use std::rc::Rc;

use crate::SchemaError;

/// The smallest part of a program. Space and comments are none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A keyword or a name.
    Word(&'a str),
    /// A number, with its suffix.
    Number(&'a str),
    /// What stands between a string's quotes, and the suffix after them.
    Text(&'a str, &'a str),
    /// Any other character. So `>>` is two.
    Mark(char),
    /// The end of the text.
    End,
}

/// A name, and the byte at which it stands.
#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    /// Its spelling.
    pub text: &'a str,
    /// Its first byte.
    pub at: usize,
}

/// A position in a program. A clone is cheap, and goes on from the same place.
#[derive(Clone, Debug)]
pub struct Cursor<'a> {
    text: &'a str,
    tokens: Rc<[(usize, Token<'a>)]>,
    next: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Result<Self, SchemaError> {
        let (mut tokens, mut at) = (Vec::new(), 0);
        while at < text.len() {
            let (length, token) = scan(&text[at..]).map_err(|cause| fault(text, at, cause))?;
            tokens.extend(token.map(|token| (at, token)));
            at += length;
        }
        tokens.push((text.trim_end().len(), Token::End));
        Ok(Self { text, tokens: tokens.into(), next: 0 })
    }

    /// The token after the next `skip`.
    pub fn peek(&self, skip: usize) -> Token<'a> {
        self.tokens.get(self.next + skip).map_or(Token::End, |token| token.1)
    }

    /// The byte at which the next token starts.
    pub fn at(&self) -> usize {
        self.tokens[self.next].0
    }

    /// The text that follows `name`, comments and all.
    pub(super) fn after(&self, name: Name) -> &'a str {
        &self.text[name.at + name.text.len()..]
    }

    /// Takes the next token.
    pub fn take(&mut self) -> Token<'a> {
        let token = self.peek(0);
        self.next += usize::from(token != Token::End);
        token
    }

    /// Takes `mark` if it is next.
    pub fn eat(&mut self, mark: char) -> bool {
        self.peek(0) == Token::Mark(mark) && self.take() != Token::End
    }

    /// Takes `word` if it is next.
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek(0) == Token::Word(word) && self.take() != Token::End
    }

    /// Takes `mark`, which must be next.
    pub fn expect(&mut self, mark: char) -> Result<(), SchemaError> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    /// Takes a name, which must be next.
    pub fn name(&mut self) -> Result<Name<'a>, SchemaError> {
        let (at, Token::Word(text)) = self.tokens[self.next] else {
            return Err(self.expected("a name"));
        };
        self.next += 1;
        Ok(Name { text, at })
    }

    /// Takes a name such as `a.b::Main.Row`, less its namespace. The part before the last dot comes
    /// first, if there is one.
    pub fn qualified_name(&mut self) -> Result<(Option<&'a str>, Name<'a>), SchemaError> {
        let (mut owner, mut name) = (None, self.name()?);
        loop {
            if self.eat('.') {
                owner = Some(name.text);
            } else if [self.peek(0), self.peek(1)] == [Token::Mark(':'); 2] {
                (owner, self.next) = (None, self.next + 2);
            } else {
                return Ok((owner, name));
            }
            name = self.name()?;
        }
    }

    /// Reads one or more items with `separator` between them.
    pub fn separated<T>(
        &mut self,
        separator: char,
        mut item: impl FnMut(&mut Self) -> Result<T, SchemaError>,
    ) -> Result<Vec<T>, SchemaError> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Passes over all up to the first of `marks` that is within no brackets, and stops before it.
    pub fn skip_to(&mut self, marks: &[char]) -> Result<(), SchemaError> {
        let mut closers = Vec::new();
        loop {
            match self.peek(0) {
                Token::Mark(mark) if closers.is_empty() && marks.contains(&mark) => return Ok(()),
                Token::Mark('(') => closers.push(')'),
                Token::Mark('[') => closers.push(']'),
                Token::Mark('{') => closers.push('}'),
                Token::Mark(mark) if closers.last() == Some(&mark) => _ = closers.pop(),
                Token::Mark(')' | ']' | '}') | Token::End => {
                    let wanted = closers.last().unwrap_or(&marks[0]);
                    return Err(self.expected(&format!("`{wanted}`")));
                }
                _ => {}
            }
            self.next += 1;
        }
    }

    /// Passes over all up to and including `mark`.
    pub fn skip_past(&mut self, mark: char) -> Result<(), SchemaError> {
        self.skip_to(&[mark]).and_then(|()| self.expect(mark))
    }

    /// The error for a next token that is not `wanted`.
    pub fn expected(&self, wanted: &str) -> SchemaError {
        let found = match self.peek(0) {
            Token::Word(text) | Token::Number(text) => format!("`{text}`"),
            Token::Text(..) => "a string".to_owned(),
            Token::Mark(mark) => format!("`{}`", crate::printable(&mark.to_string())),
            Token::End => "the end of the text".to_owned(),
        };
        self.fault(self.at(), format!("expected {wanted}, found {found}"))
    }

    /// An error at the byte `at`.
    pub fn fault(&self, at: usize, cause: impl Into<String>) -> SchemaError {
        fault(self.text, at, cause)
    }
}

fn fault(text: &str, at: usize, cause: impl Into<String>) -> SchemaError {
    let lines = text[..at].split('\n');
    let column = lines.clone().next_back().unwrap_or_default().chars().count() + 1;
    let place = format!("line {}, column {column}", lines.count());
    SchemaError::Invalid { place, cause: cause.into() }
}

/// The length of what `rest` starts with, and the token if that is one.
fn scan(rest: &str) -> Result<(usize, Option<Token<'_>>), &'static str> {
    let first = rest.chars().next().unwrap_or_default();
    let word_end = |from: usize| {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        from + rest.bytes().skip(from).take_while(is_in_word).count()
    };
    let (length, token) = match rest.as_bytes() {
        _ if first.is_whitespace() || first == '\u{feff}' => return Ok((first.len_utf8(), None)),
        [b'/', b'/', ..] => return Ok((rest.find(['\n', '\r']).unwrap_or(rest.len()), None)),
        [b'/', b'*', ..] => {
            let inside = rest[2..].find("*/").ok_or("this comment is never closed")?;
            return Ok((inside + "/**/".len(), None));
        }
        bytes @ [quote @ (b'"' | b'\''), ..] => {
            let mut close = 1;
            while bytes.get(close).ok_or("this quote is never closed")? != quote {
                close += if bytes[close] == b'\\' { 2 } else { 1 };
            }
            let end = word_end(close + 1);
            (end, Token::Text(&rest[1..close], &rest[close + 1..end]))
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let mut end = word_end(0);
            if rest[end..].starts_with('.') {
                end = word_end(end + 1);
            }
            let has_exponent = rest[..end].ends_with(['e', 'E']) && !rest.starts_with("0x");
            if has_exponent && rest[end..].starts_with(['+', '-']) {
                end = word_end(end + 1);
            }
            (end, Token::Number(&rest[..end]))
        }
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => (word_end(0), Token::Word(&rest[..word_end(0)])),
        _ => (first.len_utf8(), Token::Mark(first)),
    };
    Ok((length, Some(token)))
}
