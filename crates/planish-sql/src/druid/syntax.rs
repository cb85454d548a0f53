//! The text of a Druid expression as a tree.

use std::str::FromStr;

use super::value::Value;

/// The height of the tallest tree. All that walks one is recursive.
const MAX_DEPTH: usize = 100;

/// From the loosest to the tightest. Within a level, a longer spelling stands before its start.
const LEVELS: [&[&str]; 5] =
    [&["&&", "||"], &["<=", ">=", "==", "!=", "<", ">"], &["+", "-"], &["*", "/", "%"], &["^"]];

/// An expression of Druid's own language.
#[derive(Clone, Debug)]
pub struct Expression(pub(super) Term);

#[derive(Clone, Debug)]
pub(super) enum Term {
    Constant(Value<'static>),
    Name(String),
    /// A function, by its name in lower case, or an operator.
    Call(String, Vec<Term>),
    Lambda(Vec<String>, Box<Term>),
}

impl Term {
    /// The names in it that are no lambda's parameters.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Constant(_) => Vec::new(),
            Self::Name(name) => vec![name],
            Self::Call(_, arguments) => arguments.iter().flat_map(Self::names).collect(),
            Self::Lambda(own, body) => {
                body.names().into_iter().filter(|name| own.iter().all(|own| own != name)).collect()
            }
        }
    }

    fn height(&self) -> usize {
        match self {
            Self::Constant(_) | Self::Name(_) => 1,
            Self::Call(_, arguments) => 1 + arguments.iter().map(Self::height).max().unwrap_or(0),
            Self::Lambda(_, body) => 1 + body.height(),
        }
    }
}

impl Expression {
    /// The value of the column `name`.
    pub fn column(name: &str) -> Self {
        Self(Term::Name(name.to_owned()))
    }
}

impl FromStr for Expression {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parser = Parser { rest: text, depth: 0 };
        let term = parser.binary(0).and_then(|term| match parser.rest.trim_start() {
            "" => Ok(term),
            _ => Err("expected an operator".to_owned()),
        });
        let place = text[..text.len() - parser.rest.len()].chars().count() + 1;
        term.map(Self).map_err(|cause| format!("{cause} at character {place} of the expression"))
    }
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

fn too_deep() -> String {
    format!("the nesting is deeper than the limit of {MAX_DEPTH} levels")
}

fn call(name: &str, arguments: Vec<Term>) -> Result<Term, String> {
    let term = Term::Call(name.to_ascii_lowercase(), arguments);
    if term.height() > MAX_DEPTH { Err(too_deep()) } else { Ok(term) }
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(format!("expected `{token}`")) }
    }

    fn take_while(&mut self, is_part: impl Fn(char) -> bool) -> &'a str {
        let taken;
        let end = self.rest.find(|c| !is_part(c)).unwrap_or(self.rest.len());
        (taken, self.rest) = self.rest.split_at(end);
        taken
    }

    fn nested(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<Term, String>,
    ) -> Result<Term, String> {
        self.depth += 1;
        let term = if self.depth > MAX_DEPTH { Err(too_deep()) } else { parse(self) };
        self.depth -= 1;
        term
    }

    fn binary(&mut self, level: usize) -> Result<Term, String> {
        let Some(operators) = LEVELS.get(level) else { return self.nested(Self::operand) };
        let mut left = self.binary(level + 1)?;
        while let Some(&operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = match operator {
                "^" => self.nested(|parser| parser.binary(level))?,
                _ => self.binary(level + 1)?,
            };
            left = call(operator, vec![left, right])?;
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Term, String> {
        for (sign, name) in [("-", "negate"), ("!", "!")] {
            if self.eat(sign) {
                return call(name, vec![self.nested(Self::operand)?]);
            }
        }
        if let Some(parameters) = self.parameters() {
            return Ok(Term::Lambda(parameters, self.binary(0)?.into()));
        }
        if self.eat("(") {
            return self.binary(0).and_then(|inner| self.expect(")").map(|()| inner));
        }
        if self.eat("[") {
            return call("array", self.list("]")?);
        }
        if self.eat("'") {
            return Ok(Term::Constant(self.quoted('\'')?.into()));
        }
        if self.eat("\"") {
            return self.quoted('"').map(Term::Name);
        }
        if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
            return self.number();
        }
        match self.word() {
            "" => Err("expected a value".to_owned()),
            "null" => Ok(Term::Constant(Value::Null)),
            name if self.eat("(") => call(name, self.list(")")?),
            name => Ok(Term::Name(name.to_owned())),
        }
    }

    fn word(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        self.take_while(|c| c.is_alphanumeric() || matches!(c, '_' | '$'))
    }

    /// `x ->` or `(x, y) ->`, if that comes next.
    fn parameters(&mut self) -> Option<Vec<String>> {
        let mut ahead = Self { ..*self };
        let is_list = ahead.eat("(");
        let mut names = vec![ahead.word().to_owned()];
        while is_list && ahead.eat(",") {
            names.push(ahead.word().to_owned());
        }
        let is_lambda = (!is_list || ahead.eat(")")) && ahead.eat("->");
        is_lambda.then(|| *self = ahead).map(|()| names)
    }

    fn list(&mut self, end: &str) -> Result<Vec<Term>, String> {
        let mut terms = Vec::new();
        while !self.eat(end) {
            if !terms.is_empty() && !self.eat(",") {
                return Err(format!("expected `,` or `{end}`"));
            }
            terms.push(self.binary(0)?);
        }
        Ok(terms)
    }

    fn number(&mut self) -> Result<Term, String> {
        let mut digits = self.take_while(|c| c.is_ascii_digit() || c == '.').to_owned();
        if let Some(rest) = self.rest.strip_prefix(['e', 'E']) {
            self.rest = rest;
            digits = digits + "e" + self.take_while(|c| matches!(c, '+' | '-'));
            digits += self.take_while(|c| c.is_ascii_digit());
        }
        match Value::of_digits(&digits) {
            Value::Null => Err(format!("`{digits}` is no number")),
            number => Ok(Term::Constant(number)),
        }
    }

    /// The text up to `quote`, with Java's escapes.
    fn quoted(&mut self, quote: char) -> Result<String, String> {
        let (mut units, mut characters) = (Vec::new(), self.rest.chars());
        loop {
            let mut next = || characters.next().ok_or("a quote is not closed");
            let character = match next()? {
                '\\' => match next()? {
                    'u' => {
                        let digits: String = characters.by_ref().take(4).collect();
                        let unit = u16::from_str_radix(&digits, 16);
                        units.push(unit.map_err(|_| "expected four hex digits after `\\u`")?);
                        continue;
                    }
                    'b' => '\u{8}',
                    'f' => '\u{c}',
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    other => other,
                },
                end if end == quote => break,
                other => other,
            };
            units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
        }
        self.rest = characters.as_str();
        String::from_utf16(&units).map_err(|_| "a string has half a surrogate pair".to_owned())
    }
}
