//! The expressions of parameters and of a Beacon's output.

use planish_decode::Number;
use planish_schema::limits::MAX_DEPTH;
use planish_schema::spl::{Cursor, Token, Type};

use super::Checked;

#[derive(Clone, Debug)]
pub(super) enum Expr {
    Atom(Atom),
    IterationCount,
    Cast(&'static Type, Box<Expr>),
    Negation(Box<Expr>),
    Sum(Vec<Expr>),
    /// A list or a set.
    Items(Vec<Expr>),
    /// A map or a tuple; or, with no member, a set.
    Members(Vec<(Expr, Expr)>),
}

/// A value with no parts.
#[derive(Clone, Debug)]
pub(super) enum Atom {
    Null,
    Boolean(bool),
    /// As JSON spells it.
    Number(String),
    Text(String),
    /// An attribute, or a member of an enum.
    Name(String),
}

pub(super) struct Parser<'c, 'a> {
    pub cursor: &'c mut Cursor<'a>,
    /// The value of `getThisToolkitDir()`.
    pub toolkit: &'c str,
}

impl Parser<'_, '_> {
    pub fn expression(&mut self, depth: usize) -> Checked<Expr> {
        let mut terms = self.several('+', |parser| parser.term(depth))?;
        if let Token::Mark(operator) = self.cursor.peek(0)
            && "-*/%<>!=&|^?.[".contains(operator)
        {
            return Err(self.refuse(self.cursor.at(), format!("the operator `{operator}`")));
        }
        Ok(if terms.len() == 1 { terms.remove(0) } else { Expr::Sum(terms) })
    }

    /// An attribute's name and the expression that it is given.
    pub fn assignment(&mut self, depth: usize) -> Checked<(Expr, Expr)> {
        let name = Expr::Atom(Atom::Text(self.cursor.name()?.text.to_owned()));
        self.cursor.expect('=')?;
        Ok((name, self.expression(depth)?))
    }

    fn several<T>(
        &mut self,
        separator: char,
        mut item: impl FnMut(&mut Parser) -> Checked<T>,
    ) -> Checked<Vec<T>> {
        let toolkit = self.toolkit;
        self.cursor.separated(separator, |cursor| item(&mut Parser { cursor, toolkit }))
    }

    fn term(&mut self, depth: usize) -> Checked<Expr> {
        let (at, depth) = (self.cursor.at(), depth + 1);
        if depth > MAX_DEPTH {
            return Err(self.refuse(at, format!("nesting deeper than {MAX_DEPTH} levels")));
        }
        let atom = match self.cursor.peek(0) {
            Token::Word("true") => Some(Atom::Boolean(true)),
            Token::Word("false") => Some(Atom::Boolean(false)),
            Token::Word("null") => Some(Atom::Null),
            Token::Word(_) => return self.named(),
            Token::Number(text) => number(text).map(Atom::Number),
            Token::Text(text, "" | "r" | "u") => {
                Some(Atom::Text(unescape(text).map_err(|cause| self.cursor.fault(at, cause))?))
            }
            Token::Mark('$') if let Token::Word(name) = self.cursor.peek(1) => {
                return Err(self.refuse(at, format!("the composite's parameter `${name}`")));
            }
            _ if self.cursor.eat('-') => return Ok(Expr::Negation(self.term(depth)?.into())),
            _ if self.cursor.eat('(') => return self.bracketed(depth),
            _ if self.cursor.eat('[') => return self.items(']', depth),
            _ if self.cursor.eat('{') => return self.braced(depth),
            _ => None,
        };
        let atom = atom.ok_or_else(|| self.cursor.expected("a value"))?;
        self.cursor.take();
        Ok(Expr::Atom(atom))
    }

    fn named(&mut self) -> Checked<Expr> {
        let (_, name) = self.cursor.qualified_name()?;
        if !self.cursor.eat('(') {
            return Ok(Expr::Atom(Atom::Name(name.text.to_owned())));
        }
        let call = match name.text {
            "IterationCount" => Expr::IterationCount,
            "getThisToolkitDir" => Expr::Atom(Atom::Text(self.toolkit.to_owned())),
            other => return Err(self.refuse(name.at, format!("the function `{other}`"))),
        };
        self.cursor.expect(')').map(|()| call)
    }

    /// What follows `(`.
    fn bracketed(&mut self, depth: usize) -> Checked<Expr> {
        match self.cursor.peek(0) {
            Token::Word(name) if let Some(ty) = Type::primitive(name) => {
                self.cursor.skip_past(')')?;
                Ok(Expr::Cast(ty, self.term(depth)?.into()))
            }
            // A literal is read as its attribute's type in any case.
            Token::Word("list" | "set" | "map" | "tuple" | "optional") => {
                self.cursor.skip_past(')')?;
                self.term(depth)
            }
            _ => {
                let inner = self.expression(depth)?;
                self.cursor.expect(')').map(|()| inner)
            }
        }
    }

    fn items(&mut self, closing: char, depth: usize) -> Checked<Expr> {
        if self.cursor.eat(closing) {
            return Ok(Expr::Items(Vec::new()));
        }
        let items = self.several(',', |parser| parser.expression(depth))?;
        self.cursor.expect(closing).map(|()| Expr::Items(items))
    }

    /// What follows `{`.
    fn braced(&mut self, depth: usize) -> Checked<Expr> {
        let mut ahead = self.cursor.clone();
        ahead.skip_to(&['}', ',', ':', '='])?;
        let members = match ahead.peek(0) {
            _ if self.cursor.peek(0) == Token::Mark('}') => Vec::new(),
            Token::Mark('=') => self.several(',', |parser| parser.assignment(depth))?,
            Token::Mark(':') => self.several(',', |parser| {
                let key = parser.expression(depth)?;
                parser.cursor.expect(':')?;
                Ok((key, parser.expression(depth)?))
            })?,
            _ => return self.items('}', depth),
        };
        self.cursor.expect('}').map(|()| Expr::Members(members))
    }

    fn refuse(&self, at: usize, what: String) -> planish_schema::SchemaError {
        self.cursor.fault(at, format!("{what} is not supported"))
    }
}

/// The JSON of a number's token.
fn number(token: &str) -> Option<String> {
    if let Some(digits) = token.strip_prefix("0x") {
        let digits = digits.trim_end_matches(['s', 'u', 'h', 'w', 'l']);
        return Some(u64::from_str_radix(digits, 16).ok()?.to_string());
    }
    let digits = token.trim_end_matches(['s', 'u', 'f', 'd', 'b', 'h', 'w', 'l', 'q']);
    json_number(digits).filter(|_| token.len() - digits.len() <= 2)
}

pub(super) fn json_number(text: &str) -> Option<String> {
    let mut json = Vec::new();
    Number::parse(text.as_bytes())?.write(&mut json);
    String::from_utf8(json).ok()
}

/// The text that a string's token stands for.
fn unescape(token: &str) -> Result<String, String> {
    // A character past U+FFFF is spelt as two escapes.
    let (mut units, mut rest) = (Vec::new(), token);
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let letter = escape.chars().next().unwrap_or_default();
        let hex = escape.get(1..5).filter(|digits| digits.bytes().all(|it| it.is_ascii_hexdigit()));
        let (unit, length) = match letter {
            'u' => (hex.and_then(|digits| u16::from_str_radix(digits, 16).ok()), 5),
            _ => {
                let known = "\"'\\?abfnrtv0".find(letter);
                (known.map(|at| b"\"'\\?\x07\x08\x0c\n\r\t\x0b\0"[at].into()), 1)
            }
        };
        let unknown = || format!("`\\{}` starts no escape here", letter.escape_debug());
        units.push(unit.ok_or_else(unknown)?);
        rest = &escape[length..];
    }
    units.extend(rest.encode_utf16());
    String::from_utf16(&units).map_err(|_| "this string has half a surrogate pair".to_owned())
}
