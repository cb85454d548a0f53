//! The columns of a `metricsSpec`, as what each record adds to them.

use std::borrow::Cow;

use super::column::Kind;
use super::dimension::Storage;
use super::filter::Filter;
use super::operation::Typed;
use super::scope::Scope;
use super::syntax::{Expression, Term};
use super::value::{Outcome, Value};

/// A column that is aggregated.
#[derive(Clone, Debug)]
pub struct Metric {
    /// Its name.
    pub name: String,
    /// How the values of a group become one.
    pub aggregator: Aggregator,
    /// Its type.
    pub storage: Storage,
    /// What it takes of each record. A count takes nothing.
    pub input: Option<Expression>,
    /// The column by which values are first and last.
    pub time_column: String,
    /// The size of its longest text, in bytes.
    pub max_bytes: usize,
    /// Which records count.
    pub filter: Option<Filter>,
}

/// A way to make many values one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregator {
    /// Their total. A count is the total of ones.
    Sum,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// That of the earliest record.
    First,
    /// That of the latest record.
    Last,
}

impl Metric {
    /// Its own name, and those of its inputs.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.input.iter().flat_map(|input| input.0.names()).chain([&*self.name])
    }

    /// Its value for one record.
    pub(super) fn value(&self, scope: &Scope) -> Result<Typed, String> {
        let Some(input) = &self.input else {
            return self.filtered(Typed::long(1), Typed::long(0), scope);
        };
        let input = match &input.0 {
            Term::Name(name) => scope.row(name)?,
            _ => scope.expression(input)?,
        };
        let (storage, max_bytes) = (self.storage, self.max_bytes);
        let kind = storage.kind(&Kind::Null).unwrap_or(Kind::Text);
        let value = match storage {
            Storage::Text(_) => input.then("string", Kind::Text, move |values| {
                let cut = |text: Cow<str>| text[..text.floor_char_boundary(max_bytes)].to_owned();
                Ok(values[0].text().map(cut).into())
            }),
            _ if input.kind == kind => input,
            _ => {
                input.then(storage.name(), kind.clone(), move |values| number(storage, &values[0]))
            }
        };
        let (kind, value) = (value.kind.clone(), self.filtered(value, Typed::null(), scope)?);
        Ok(if value.kind == kind { value } else { value.widened(kind) })
    }

    /// The time by which a record is first or last, or null if it does not count.
    pub(super) fn time(&self, scope: &Scope) -> Result<Option<Typed>, String> {
        if !matches!(self.aggregator, Aggregator::First | Aggregator::Last) {
            return Ok(None);
        }
        let time = Storage::Long.convert(scope.row(&self.time_column)?, Kind::Long);
        self.filtered(time, Typed::null(), scope).map(Some)
    }

    fn filtered(&self, value: Typed, otherwise: Typed, scope: &Scope) -> Result<Typed, String> {
        let Some(filter) = &self.filter else { return Ok(value) };
        Ok(Typed::first_of(vec![(filter.compile(scope)?, value)], otherwise))
    }
}

fn number(storage: Storage, value: &Value) -> Outcome<Value<'static>> {
    match value {
        Value::Boolean(_) => value.misfit(format!("a {}", storage.name())),
        Value::Text(text) if text.contains(',') => storage.number(&text.replace(',', "").into()),
        _ => storage.number(value),
    }
}
