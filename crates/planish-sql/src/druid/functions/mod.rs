//! The functions and operators of Druid's expressions. Each family has a `find` that gives the call
//! of a name, or `None` if the name is not its own.

mod arrays;
mod format;
mod json;
mod numbers;
mod text;
mod time;

use std::ops::RangeBounds;

pub(crate) use format::Template;

use super::column::Kind;
use super::operation::{Body, Typed, on_rows};
use super::syntax::Term;
use super::value::{Outcome, Value, refuse};

type Found = Result<Option<Typed>, String>;

/// The longest text that a function makes, in bytes.
const MAX_TEXT: usize = 64 << 20;

pub(super) struct Call<'a> {
    pub name: &'a str,
    /// The arguments as they are written, and compiled.
    pub terms: &'a [Term],
    pub arguments: Vec<Typed>,
}

pub(super) fn find(call: Call) -> Result<Typed, String> {
    for family in [numbers::find, text::find, time::find, arrays::find, json::find] {
        if let Some(typed) = family(&call)? {
            return Ok(typed);
        }
    }
    Err(format!("the function `{}` is not supported", call.name))
}

pub(crate) fn wrong_count(name: &str, count: usize) -> String {
    format!("`{name}` cannot take {count} argument{}", if count == 1 { "" } else { "s" })
}

fn check_size(bytes: usize) -> Outcome<()> {
    if bytes > MAX_TEXT { refuse("a result of at most 64 MiB", "a longer one") } else { Ok(()) }
}

impl Call<'_> {
    /// The call of a function that sees nulls.
    fn lenient(&self, count: impl RangeBounds<usize>, kind: Kind, body: impl Body) -> Found {
        if !count.contains(&self.arguments.len()) {
            return Err(wrong_count(self.name, self.arguments.len()));
        }
        Ok(Some(on_rows(self.name, self.arguments.clone(), kind, move |values| {
            values.iter_mut().for_each(Value::count_booleans);
            body(values)
        })))
    }

    /// The call of a function that gives null if any argument is.
    fn strict(&self, count: impl RangeBounds<usize>, kind: Kind, body: impl Body) -> Found {
        self.strict_in(usize::MAX, count, kind, body)
    }

    /// The same, for only the `first` so many arguments.
    fn strict_in(
        &self,
        first: usize,
        count: impl RangeBounds<usize>,
        kind: Kind,
        body: impl Body,
    ) -> Found {
        self.lenient(count, kind, move |values| {
            if values.iter().take(first).any(Value::is_null) {
                Ok(Value::Null)
            } else {
                body(values)
            }
        })
    }

    fn kind(&self, position: usize) -> Kind {
        self.arguments.get(position).map_or(Kind::Null, |argument| argument.kind.plain())
    }

    fn common_kind(&self) -> Kind {
        Kind::common(self.arguments.iter().map(|argument| &argument.kind))
    }

    /// An argument that is compiled once, such as a pattern, unless it is absent or null.
    fn option(&self, position: usize) -> Result<Option<String>, String> {
        match self.terms.get(position) {
            None => Ok(None),
            Some(Term::Constant(value)) => Ok(value.text().map(Into::into)),
            Some(_) => Err(self.needs_constant(position)),
        }
    }

    fn constant(&self, position: usize) -> Result<String, String> {
        self.option(position)?.ok_or_else(|| self.needs_constant(position))
    }

    fn needs_constant(&self, position: usize) -> String {
        format!("argument {} of `{}` must be a constant", position + 1, self.name)
    }
}
