//! A type as it is written, before its names are looked up.

use super::{Cursor, Name, Token};
use crate::SchemaError;
use crate::limits::MAX_DEPTH;

/// The comment, just after an attribute's name, that says which key it stands for.
pub(super) const KEY_NOTE: &str = " /* key ";

#[derive(Clone, Debug)]
pub(super) struct Written<'a> {
    pub at: usize,
    pub form: Form<'a>,
}

#[derive(Clone, Debug)]
pub(super) enum Form<'a> {
    /// A built-in or a defined type, with the composite that it is said to be in.
    Named(Option<&'a str>, &'a str),
    /// A parameter of a composite.
    Parameter(&'a str),
    BoundedString(usize),
    Enum(Vec<Name<'a>>),
    List {
        element: Box<Written<'a>>,
        is_set: bool,
        bound: Option<usize>,
    },
    Map {
        pair: Box<[Written<'a>; 2]>,
        bound: Option<usize>,
    },
    Optional(Box<Written<'a>>),
    /// Each with the key that a comment gives it.
    Attributes(Vec<(Written<'a>, Name<'a>, Option<String>)>),
    /// The attributes of some tuple types, end to end.
    Joined(Vec<Written<'a>>),
}

impl<'a> Written<'a> {
    /// What follows the `=` of a definition: one type, attributes, or tuple types.
    pub fn body(cursor: &mut Cursor<'a>, depth: usize) -> Result<Self, SchemaError> {
        let (at, first) = (cursor.at(), Self::single(cursor, depth)?);
        let form = match cursor.peek(0) {
            Token::Word(_) => {
                let mut first = Some(first);
                Form::Attributes(cursor.separated(',', |cursor| {
                    let ty = first.take().map_or_else(|| Self::single(cursor, depth), Ok)?;
                    let name = cursor.name()?;
                    Ok((ty, name, noted_key(cursor.after(name))))
                })?)
            }
            _ if cursor.eat(',') => {
                let rest = cursor.separated(',', |cursor| Self::single(cursor, depth))?;
                Form::Joined([first].into_iter().chain(rest).collect())
            }
            _ => return Ok(first),
        };
        Ok(Self { at, form })
    }

    /// What follows `tuple` or `stream`.
    pub fn tuple(cursor: &mut Cursor<'a>, depth: usize) -> Result<Self, SchemaError> {
        cursor.expect('<')?;
        let body = Self::body(cursor, depth)?;
        cursor.expect('>')?;
        Ok(match body.form {
            Form::Attributes(_) | Form::Joined(_) => body,
            _ => Self { at: body.at, form: Form::Joined(vec![body]) },
        })
    }

    fn single(cursor: &mut Cursor<'a>, depth: usize) -> Result<Self, SchemaError> {
        if depth > MAX_DEPTH {
            return Err(SchemaError::TooDeep);
        }
        let at = cursor.at();
        if cursor.eat('$') {
            return Ok(Self { at, form: Form::Parameter(cursor.name()?.text) });
        }
        if !matches!(cursor.peek(0), Token::Word(_)) {
            return Err(cursor.expected("a type"));
        }
        let (owner, name) = cursor.qualified_name()?;
        let inner = |cursor: &mut Cursor<'a>, then| {
            let inner = Self::single(cursor, depth + 1)?;
            cursor.expect(then).map(|()| inner)
        };
        let form = match name.text {
            "tuple" => return Self::tuple(cursor, depth + 1),
            "rstring" if let Some(bound) = bound(cursor)? => Form::BoundedString(bound),
            "enum" => {
                cursor.expect('{')?;
                let members = cursor.separated(',', Cursor::name)?;
                cursor.expect('}').map(|()| Form::Enum(members))?
            }
            "list" | "set" | "map" | "optional" => {
                cursor.expect('<')?;
                let key = (name.text == "map").then(|| inner(cursor, ',')).transpose()?;
                let last = inner(cursor, '>')?;
                match key {
                    Some(key) => Form::Map { pair: [key, last].into(), bound: bound(cursor)? },
                    None if name.text == "optional" => Form::Optional(last.into()),
                    None => {
                        let is_set = name.text == "set";
                        Form::List { element: last.into(), is_set, bound: bound(cursor)? }
                    }
                }
            }
            "xml" if cursor.eat('<') => cursor.skip_past('>').map(|()| Form::Named(None, "xml"))?,
            other => Form::Named(owner, other),
        };
        Ok(Self { at, form })
    }

    /// Calls `visit` with each name of a type in it.
    pub fn each_name(&self, visit: &mut impl FnMut(&'a str)) {
        match &self.form {
            Form::Named(_, name) => visit(name),
            Form::Parameter(_) | Form::BoundedString(_) | Form::Enum(_) => {}
            Form::List { element: inner, .. } | Form::Optional(inner) => inner.each_name(visit),
            Form::Map { pair, .. } => pair.iter().for_each(|part| part.each_name(visit)),
            Form::Attributes(all) => all.iter().for_each(|(ty, ..)| ty.each_name(visit)),
            Form::Joined(parts) => parts.iter().for_each(|part| part.each_name(visit)),
        }
    }
}

fn bound(cursor: &mut Cursor) -> Result<Option<usize>, SchemaError> {
    if !cursor.eat('[') {
        return Ok(None);
    }
    let bound = match cursor.peek(0) {
        Token::Number(text) => text.trim_end_matches(['s', 'u', 'b', 'h', 'w', 'l']).parse().ok(),
        _ => None,
    };
    let bound = bound.ok_or_else(|| cursor.expected("a whole number"))?;
    cursor.take();
    cursor.expect(']').map(|()| Some(bound))
}

fn noted_key(after_name: &str) -> Option<String> {
    serde_json::from_str(after_name.strip_prefix(KEY_NOTE)?.split_once("*/")?.0).ok()
}
