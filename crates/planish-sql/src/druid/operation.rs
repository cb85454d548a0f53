//! Druid's operations as DataFusion's functions, and its conditions as DataFusion's logic.
//!
//! DataFusion drops the mark of a dynamic column in a `CASE`, so each expression is kept with its
//! [`Kind`], and each call knows those of its arguments.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::{Field, FieldRef};
use datafusion::common::{Column, Result, ScalarValue};
use datafusion::logical_expr::{Case, Expr, lit};

use super::column::{Kind, Reader, Writer};
use super::value::{Outcome, Value};
use crate::functions::{Function, refused};

#[derive(Clone, Debug)]
pub(super) struct Typed {
    pub expr: Expr,
    pub kind: Kind,
}

/// What is done with the arguments of one row.
pub(super) trait Body:
    for<'a> Fn(&mut [Value<'a>]) -> Outcome<Value<'a>> + Send + Sync + 'static
{
}

impl<F> Body for F where
    F: for<'a> Fn(&mut [Value<'a>]) -> Outcome<Value<'a>> + Send + Sync + 'static
{
}

type Kernel = dyn Fn(&[Reader], usize, &mut Writer) -> Result<()> + Send + Sync;

struct Operation {
    name: String,
    arguments: Vec<Kind>,
    result: Kind,
    kernel: Arc<Kernel>,
}

/// A call that has the number of rows and a reader of each argument, and writes a value for each row.
pub(super) fn on_columns(
    name: impl Into<String>,
    arguments: Vec<Typed>,
    kind: Kind,
    kernel: impl Fn(&[Reader], usize, &mut Writer) -> Result<()> + Send + Sync + 'static,
) -> Typed {
    // DataFusion calls no function without arguments.
    let arguments = if arguments.is_empty() { vec![Typed::null()] } else { arguments };
    let (exprs, arguments) = arguments.into_iter().map(|one| (one.expr, one.kind)).unzip();
    let (name, kernel) = (name.into(), Arc::new(kernel));
    Typed { expr: Operation { name, arguments, result: kind.clone(), kernel }.call(exprs), kind }
}

/// A call of `body` for each row.
pub(super) fn on_rows(
    name: impl Into<String>,
    arguments: Vec<Typed>,
    kind: Kind,
    body: impl Body,
) -> Typed {
    let count = arguments.len();
    on_columns(name, arguments, kind, move |readers, rows, out| {
        let mut values = vec![Value::Null; count];
        for row in 0..rows {
            values.iter_mut().zip(readers).for_each(|(value, reader)| *value = reader.get(row));
            body(&mut values)
                .and_then(|value| out.push(&value))
                .map_err(|cause| refused(*cause))?;
        }
        Ok(())
    })
}

impl Typed {
    pub fn null() -> Self {
        Self { expr: lit(ScalarValue::Null), kind: Kind::Null }
    }

    pub fn long(value: i64) -> Self {
        Self { expr: lit(value), kind: Kind::Long }
    }

    pub fn boolean(expr: Expr) -> Self {
        Self { expr, kind: Kind::Boolean }
    }

    pub fn column(name: &str, kind: Kind) -> Self {
        Self { expr: Column::new_unqualified(name).into(), kind }
    }

    pub fn then(self, name: impl Into<String>, kind: Kind, body: impl Body) -> Self {
        on_rows(name, vec![self], kind, body)
    }

    /// The same values in the column of a `kind` that holds them, with booleans as numbers.
    pub fn widened(self, kind: Kind) -> Self {
        self.then("value", kind, |values| {
            values[0].count_booleans();
            Ok(std::mem::take(&mut values[0]))
        })
    }

    /// Whether it is true, false or unknown.
    pub fn truth(self) -> Expr {
        match self.kind {
            Kind::Boolean => self.expr,
            _ => self.then("is_true", Kind::Boolean, |values| Ok(values[0].truth().into())).expr,
        }
    }

    /// The value of the first case that holds. No other is computed, so none can fail.
    pub fn first_of(cases: Vec<(Expr, Self)>, otherwise: Self) -> Self {
        let kind =
            Kind::common(cases.iter().map(|(_, value)| &value.kind).chain([&otherwise.kind]));
        let widened = |value: Self| Box::new(value.widened(kind.clone()).expr);
        let cases = cases.into_iter().map(|(test, value)| (test.into(), widened(value))).collect();
        Self { expr: Expr::Case(Case::new(None, cases, Some(widened(otherwise)))), kind }
    }
}

impl Function for Operation {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn field(&self, _: &[FieldRef]) -> Result<Field> {
        Ok(self.result.field(""))
    }

    fn invoke(&self, arguments: &[ArrayRef], _: &[FieldRef], result: &Field) -> Result<ArrayRef> {
        let readers =
            self.arguments.iter().zip(arguments).map(|(kind, all)| Reader::new(kind, all));
        let rows = arguments.first().map_or(0, |first| first.len());
        let mut out = Writer::new(&self.result, rows);
        (self.kernel)(&readers.collect::<Result<Vec<_>>>()?, rows, &mut out)?;
        out.finish(result.data_type())
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl PartialEq for Operation {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.kernel, &other.kernel)
    }
}

impl Eq for Operation {}

impl Hash for Operation {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
