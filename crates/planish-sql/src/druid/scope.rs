//! What the names of a spec stand for.
//!
//! A field or a transform is computed where it is used. So one that nothing uses, or whose record
//! is filtered out, cannot make that record bad.

use std::cell::RefCell;
use std::collections::HashMap;

use datafusion::arrow::datatypes::Fields;
use planish_schema::Selection;

use super::column::Kind;
use super::expression::compile;
use super::ingestion::{Ingestion, TIME};
use super::operation::Typed;
use super::syntax::Expression;
use super::timestamp::on_calendar;
use crate::names::unused;

pub(super) struct Scope<'a> {
    spec: &'a Ingestion,
    pub columns: &'a Fields,
    kinds: HashMap<&'a str, Kind>,
    has_every_name: bool,
    /// The column that holds the parsed timestamp. No key of a record has that name.
    pub time_column: String,
    /// What the names so far read of a record, whether or not it has those parts.
    pub reads: RefCell<Selection>,
}

impl<'a> Scope<'a> {
    pub fn new(spec: &'a Ingestion, columns: &'a Fields) -> Self {
        let kinds = columns.iter().map(|column| (&**column.name(), Kind::of(column))).collect();
        let mut taken = columns.iter().map(|column| column.name().clone()).collect();
        let time_column = unused(TIME, &mut taken);
        Self {
            spec,
            columns,
            kinds,
            has_every_name: false,
            time_column,
            reads: Selection::nothing().into(),
        }
    }

    /// For showing a spec before its records are seen: each input stands for itself.
    pub fn with_every_name(self) -> Self {
        Self { has_every_name: true, ..self }
    }

    /// A flatten field, or else a top-level key.
    pub fn input(&self, name: &str) -> Result<Typed, String> {
        if self.has_every_name {
            return Ok(Typed::column(name, Kind::Long));
        }
        if let Some((_, extractor)) = self.spec.fields.iter().find(|field| field.0 == name) {
            self.reads.borrow_mut().merge(&extractor.reads());
            return extractor.compile(self.columns);
        }
        self.reads.borrow_mut().add([name], &Selection::All);
        Ok(self.kinds.get(name).map_or(Typed::null(), |kind| Typed::column(name, kind.clone())))
    }

    /// What a transform sees.
    fn timed(&self, name: &str) -> Result<Typed, String> {
        if name == TIME {
            Ok(Typed::column(&self.time_column, Kind::Long))
        } else {
            self.input(name)
        }
    }

    /// What filters, dimensions and metrics see.
    pub fn row(&self, name: &str) -> Result<Typed, String> {
        let Some((_, expression)) = self.spec.transforms.iter().rfind(|own| own.0 == name) else {
            return self.timed(name);
        };
        let value = compile(&expression.0, &|name| self.timed(name));
        let value = value.map_err(|cause| format!("the transform `{name}`: {cause}"))?;
        if name != TIME {
            return Ok(value);
        }
        Ok(value.then("millis", Kind::Long, |values| {
            match values[0].long().and_then(on_calendar) {
                Some(millis) => Ok(millis.into()),
                None => values[0].misfit(format!("milliseconds from the transform `{TIME}`")),
            }
        }))
    }

    pub fn expression(&self, expression: &Expression) -> Result<Typed, String> {
        compile(&expression.0, &|name| self.row(name))
    }
}
