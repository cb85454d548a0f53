//! The fields of a `flattenSpec`, each a function of the whole record.

use datafusion::arrow::datatypes::{Field, Fields};
use datafusion::logical_expr::Expr;
use planish_engine::path::Use;
use planish_schema::{Path, Selection};

use super::column::Kind;
use super::jq::Jq;
use super::operation::Typed;
use crate::functions::{Function, PathCall, Record};

/// How a field's value is taken from a record.
#[derive(Clone, Debug)]
pub enum Extractor {
    /// By a path. Root and tree fields are paths of keys.
    Path(Path),
    /// As the first output of a jq program.
    Jq(Jq),
}

impl Extractor {
    pub(super) fn reads(&self) -> Selection {
        match self {
            Self::Path(path) => match path.reads(&Selection::All) {
                // What is read whole is kept as JSON, with its null members.
                Selection::Only(keys) if path.tests_presence() => {
                    Selection::Only(keys.into_keys().map(|key| (key, Selection::All)).collect())
                }
                leaves => leaves,
            },
            Self::Jq(_) => Selection::All,
        }
    }

    /// Its value in records that have `columns`.
    pub(super) fn compile(&self, columns: &Fields) -> Result<Typed, String> {
        let reads = self.reads();
        let read = columns.iter().filter(|column| reads.member(column.name()).is_some());
        let read: Fields = read.cloned().collect();
        let record = Record::of(&read);
        match self {
            Self::Path(path) => select(record, Field::new_struct("", read, true), path),
            Self::Jq(program) => {
                let (name, program) = (format!("jq `{program:?}`"), program.clone());
                let record = Typed { expr: record, kind: Kind::Object };
                Ok(record.then(name, Kind::Any, move |values| program.first(&values[0])))
            }
        }
    }
}

/// What `path` leads to in `value`, whose column is like `field`.
pub(super) fn select(value: Expr, field: Field, path: &Path) -> Result<Typed, String> {
    let call = PathCall::new(path.clone(), Use::default());
    let kind = Kind::of(&call.field(&[field.into()]).map_err(|error| error.strip_backtrace())?);
    Ok(Typed { expr: call.call(vec![value]), kind })
}
