//! Parameters (`#{name}`) and NiFi's expression language (`${name:toUpper()}`). An expression is
//! translated to RecordPath, whose evaluator then serves for attributes and fields alike.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, StructArray};
use arrow_schema::{Field, Fields};
use planish_engine::path::{Selector, Use, Want};
use planish_io::Error;
use planish_schema::path::{Expr, Function, Origin};
use planish_schema::{Path, did_you_mean};

use super::flow::Group;
use super::properties::Attributes;

/// Each function as RecordPath's, with the numbers of arguments that it takes after its subject.
const FUNCTIONS: [(&str, Function, [usize; 2]); 25] = [
    ("append", Function::Concat, [1, 1]),
    ("base64Decode", Function::Base64Decode, [0, 0]),
    ("base64Encode", Function::Base64Encode, [0, 0]),
    ("divide", Function::Divide, [1, 1]),
    ("format", Function::Format, [1, 2]),
    ("hash", Function::Hash, [1, 1]),
    ("minus", Function::Subtract, [1, 1]),
    ("multiply", Function::Multiply, [1, 1]),
    ("padLeft", Function::PadLeft, [1, 2]),
    ("padRight", Function::PadRight, [1, 2]),
    ("plus", Function::Add, [1, 1]),
    ("prepend", Function::Concat, [1, 1]),
    ("replace", Function::Replace, [2, 2]),
    ("replaceAll", Function::ReplaceRegex, [2, 2]),
    ("replaceNull", Function::Coalesce, [1, 1]),
    ("substring", Function::Substring, [1, 2]),
    ("substringAfter", Function::SubstringAfter, [1, 1]),
    ("substringAfterLast", Function::SubstringAfterLast, [1, 1]),
    ("substringBefore", Function::SubstringBefore, [1, 1]),
    ("substringBeforeLast", Function::SubstringBeforeLast, [1, 1]),
    ("toDate", Function::ToDate, [1, 2]),
    ("toLower", Function::ToLowerCase, [0, 0]),
    ("toNumber", Function::ToNumber, [0, 0]),
    ("toUpper", Function::ToUpperCase, [0, 0]),
    ("trim", Function::Trim, [0, 0]),
];

/// Attributes that NiFi takes from a file's content or its message, which are not known beforehand.
const UNKNOWABLE: [&str; 4] = ["record.count", "kafka.", "fragment.", "fileSize"];

/// How many calls an expression may have.
const MAX_CALLS: usize = 64;

/// What a property's text is read as afterwards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Text,
    Sql,
    Path,
}

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub group: &'a Group,
    pub overrides: &'a [(String, String)],
    pub attributes: &'a Attributes,
    pub has_used_data: &'a Cell<bool>,
}

struct Parser<'a> {
    context: Context<'a>,
    rest: &'a str,
    /// Whether `field.value` and `field.name` stand for a field that is being set.
    has_field: bool,
    calls: usize,
}

/// Splits `text` at its next reference, `sign` and `{`: the plain text before, and what follows the
/// brace. Before a brace, a doubled sign is a plain one.
fn next_reference(mut text: &str, sign: char) -> (String, Option<&str>) {
    let mut plain = String::new();
    while let Some((before, after)) = text.split_once(&format!("{sign}{{")) {
        let stem = before.trim_end_matches(sign);
        let signs = before.len() - stem.len() + 1;
        plain += &before[..stem.len() + signs / 2];
        if signs % 2 == 1 {
            return (plain, Some(after));
        }
        plain.push('{');
        text = after;
    }
    (plain + text, None)
}

impl Context<'_> {
    pub fn parameters(&self, mut text: &str) -> Result<String, Error> {
        let mut filled = String::new();
        loop {
            let (plain, reference) = next_reference(text, '#');
            filled += &plain;
            let Some((name, rest)) = reference.and_then(|reference| reference.split_once('}'))
            else {
                return Ok(reference.iter().fold(filled, |filled, open| filled + "#{" + open));
            };
            let name = name.trim().trim_matches(['\'', '"']);
            let given =
                self.overrides.iter().rev().find(|given| given.0 == name).map(|given| &given.1);
            filled += given.or_else(|| self.group.parameters.get(name)?.as_ref()).ok_or_else(|| {
                let others = self.group.parameters.keys().map(String::as_str).filter(|other| *other != name);
                let nearest = did_you_mean(name, others);
                Error::usage(format!("the file has no value for the parameter `{name}`, so give one with --param{nearest}"))
            })?;
            text = rest;
        }
    }

    /// `text` with its parameters and expressions filled in. What comes of a file's name is data,
    /// and cannot end a quoted string of a query or a path.
    pub fn text(&self, text: &str, syntax: Syntax) -> Result<String, Error> {
        let (text, mut filled) = (self.parameters(text)?, String::new());
        let is_data = Cell::new(false);
        let mut parser = Parser {
            context: Context { has_used_data: &is_data, ..*self },
            rest: &text,
            has_field: false,
            calls: 0,
        };
        while let Some(expr) = parser.next(&mut filled)? {
            let value = evaluate(expr)?;
            self.has_used_data.update(|so_far| so_far || is_data.get());
            filled += &if is_data.take() { as_data(value, &filled, syntax)? } else { value };
        }
        Ok(filled)
    }

    /// The value that `text` gives a field.
    pub fn field_value(&self, text: &str) -> Result<Path, Error> {
        let (filled, mut parts, mut plain) = (self.parameters(text)?, Vec::new(), String::new());
        let mut parser = Parser { context: *self, rest: &filled, has_field: true, calls: 0 };
        while let Some(expr) = parser.next(&mut plain)? {
            parts.extend([
                literal(std::mem::take(&mut plain)),
                Expr::Call(Function::Coalesce, vec![expr, literal("")]),
            ]);
        }
        parts.push(literal(plain));
        let mut path = Path::of_steps(format!("'{text}'"), Vec::new());
        path.expr = Expr::Call(Function::Concat, parts);
        let is_constant =
            !path.expr.all().iter().any(|expr| matches!(expr, Expr::Steps(Origin::Current, _)));
        if is_constant {
            path.expr = literal(evaluate(path.expr)?);
        }
        Ok(path)
    }
}

fn literal(text: impl Into<String>) -> Expr {
    Expr::Text(text.into(), 0)
}

/// The text of an expression that reads no field. Null is empty.
fn evaluate(expr: Expr) -> Result<String, Error> {
    let mut path = Path::of_steps("${...}", Vec::new());
    path.expr = expr;
    let usage = Use { want: Some(Want::Text), ..Use::default() };
    let selector =
        Selector::new(&path, Field::new_struct("", Fields::empty(), false).into(), usage);
    let record: ArrayRef = Arc::new(StructArray::new_empty_fields(1, None));
    let value = selector
        .map_err(|error| Error::usage(error.cause))?
        .select(&record)
        .map_err(Error::usage)?;
    Ok(value.as_string::<i32>().iter().flatten().collect())
}

/// `value` in a form that can follow `before` and still be only a value.
fn as_data(value: String, before: &str, syntax: Syntax) -> Result<String, Error> {
    let quote = before.chars().fold(None, |open, c| match open {
        None if matches!(c, '\'' | '"') => Some(c),
        open => open.filter(|&quote| quote != c),
    });
    let is_word = value.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.'));
    match (syntax, quote) {
        (Syntax::Text, _) => Ok(value),
        (Syntax::Sql, Some(quote)) => Ok(value.replace(quote, &format!("{quote}{quote}"))),
        (Syntax::Path, Some(quote)) if !value.contains('\\') => {
            Ok(value.replace(quote, &format!("\\{quote}")))
        }
        _ if is_word => Ok(value),
        _ => Err(Error::usage(format!(
            "`{value}` comes of a file's name, and cannot stand there as it is"
        ))),
    }
}

impl Parser<'_> {
    /// Appends the plain text up to the next expression to `plain`, and reads that.
    fn next(&mut self, plain: &mut String) -> Result<Option<Expr>, Error> {
        let (before, reference) = next_reference(self.rest, '$');
        *plain += &before;
        self.rest = reference.unwrap_or_default();
        self.calls = 0;
        reference.map(|_| self.expression()).transpose()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), Error> {
        let next: String = self.rest.trim_start().chars().take(20).collect();
        self.eat(token)
            .then_some(())
            .ok_or_else(|| Error::usage(format!("an expression lacks a `{token}` before `{next}`")))
    }

    /// A quoted string, or else a bare word.
    fn word(&mut self) -> Result<(String, bool), Error> {
        let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) else {
            let word;
            let ends = |c: char| c.is_whitespace() || "{}():,".contains(c);
            (word, self.rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
            return Ok((word.to_owned(), false));
        };
        let (mut text, mut characters) = (String::new(), self.rest.chars());
        loop {
            match characters
                .next()
                .ok_or_else(|| Error::usage("a quote in an expression is never closed"))?
            {
                c if quote.starts_with(c) => break,
                '\\' => match characters.next() {
                    Some('n') => text.push('\n'),
                    Some('r') => text.push('\r'),
                    Some('t') => text.push('\t'),
                    Some(c @ ('\\' | '\'' | '"')) => text.push(c),
                    other => text.extend(['\\'].into_iter().chain(other)),
                },
                c => text.push(c),
            }
        }
        self.rest = characters.as_str();
        Ok((text, true))
    }

    /// What follows `${`, up to its `}`.
    fn expression(&mut self) -> Result<Expr, Error> {
        let (name, _) = self.word()?;
        let mut subject = match self.rest.trim_start().starts_with('(') {
            true => self.source(&name)?,
            false => self.attribute(&name)?,
        };
        while self.eat(":") {
            let (name, _) = self.word()?;
            let mut arguments = self.arguments()?;
            let known = FUNCTIONS.iter().find(|known| known.0 == name).ok_or_else(|| {
                let nearest = did_you_mean(&name, FUNCTIONS.map(|known| known.0));
                Error::usage(format!("the expression function `{name}` is not supported{nearest}"))
            })?;
            let (_, function, [least, most]) = *known;
            if !(least..=most).contains(&arguments.len()) {
                return Err(Error::usage(format!(
                    "`{name}` cannot take {} arguments",
                    arguments.len()
                )));
            }
            if function == Function::Concat {
                subject = Expr::Call(Function::Coalesce, vec![subject, literal("")]);
            }
            arguments.insert(usize::from(name == "prepend"), subject);
            arguments.extend(
                (function == Function::Substring && arguments.len() == 2)
                    .then_some(Expr::Integer(-1)),
            );
            subject = Expr::Call(function, arguments);
        }
        self.expect("}").map(|()| subject)
    }

    fn arguments(&mut self) -> Result<Vec<Expr>, Error> {
        self.calls += 1;
        if self.calls > MAX_CALLS {
            return Err(Error::usage(format!("an expression may have at most {MAX_CALLS} calls")));
        }
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(match self.eat("${") {
                true => self.expression()?,
                false => match self.word()? {
                    (text, true) if text.contains("${") => {
                        literal(self.context.text(&text, Syntax::Text)?)
                    }
                    (digits, false) if let Ok(integer) = digits.parse() => Expr::Integer(integer),
                    (text, _) => literal(text),
                },
            });
        }
        Ok(arguments)
    }

    /// A function that has no subject.
    fn source(&mut self, name: &str) -> Result<Expr, Error> {
        match (name, &self.arguments()?[..]) {
            ("literal", [value]) => Ok(value.clone()),
            ("now", []) => {
                let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
                Ok(Expr::Integer(now.as_millis() as i64))
            }
            // For a field it would have to differ from record to record.
            ("UUID", []) if !self.has_field => {
                self.context.has_used_data.set(true);
                Ok(literal(uuid::Uuid::new_v4()))
            }
            _ => {
                Err(Error::usage(format!("the expression function `{name}` is not supported here")))
            }
        }
    }

    fn attribute(&self, name: &str) -> Result<Expr, Error> {
        let Context { group, attributes, has_used_data, .. } = self.context;
        let field = Expr::Steps(Origin::Current, Vec::new());
        Ok(match (name, attributes.get(name), group.variables.get(name)) {
            ("field.value", ..) if self.has_field => field,
            ("field.name", ..) if self.has_field => Expr::Call(Function::FieldName, vec![field]),
            (_, Some(attribute), _) => {
                has_used_data.update(|so_far| so_far || attribute.is_data);
                literal(&attribute.value)
            }
            (_, _, Some(variable)) => literal(variable),
            _ if UNKNOWABLE
                .iter()
                .chain(&["field.", "record.index"])
                .any(|start| name.starts_with(start)) =>
            {
                return Err(Error::usage(format!("the attribute `{name}` is not supported here")));
            }
            // What the root has under no name is null.
            _ => Expr::Steps(Origin::Root, vec![planish_schema::Step::Index(0)]),
        })
    }
}
