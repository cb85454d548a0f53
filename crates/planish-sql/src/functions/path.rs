//! `RPATH` and its typed variants. `a.b` and `a[1]` are paths too.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, NullArray, UInt32Array, new_null_array};
use datafusion::arrow::compute::{interleave, take};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::Expr;
use parking_lot::Mutex;
use planish_decode::Cause;
use planish_engine::path::{Selector, Use, Want};
use planish_io::Cells;
use planish_io::columns::{fit, usual_field};
use planish_schema::{Dynamic, Path, PathError, is_always_null};

use super::{Function, nullable, refused};
use crate::error::{Mistake, Place};

pub(super) const RPATHS: [(&str, Option<Want>); 7] = [
    ("rpath", None),
    ("rpath_date", Some(Want::Millis)),
    ("rpath_double", Some(Want::Float64)),
    ("rpath_float", Some(Want::Float32)),
    ("rpath_int", Some(Want::Int32)),
    ("rpath_long", Some(Want::Int64)),
    ("rpath_string", Some(Want::Text)),
];

/// If `name` is one of them, the type that it wants.
pub(crate) fn rpath_want(name: &str) -> Option<Option<Want>> {
    RPATHS.iter().find(|known| known.0 == name).map(|known| known.1)
}

fn rpath_use(want: Option<Want>) -> Use {
    Use { want, spreads: true, needs_record: true }
}

/// A constant path.
pub(crate) struct PathCall {
    pub path: Path,
    usage: Use,
    is_leaf: bool,
    /// The path, compiled for each type that it has met: the whole, and the part that is decoded.
    compiled: Mutex<Vec<(Field, Arc<Selector>)>>,
}

impl PathCall {
    pub fn new(path: Path, usage: Use) -> Self {
        Self { path, usage, is_leaf: false, compiled: Mutex::default() }
    }

    pub fn rpath(path: Path, want: Option<Want>) -> Self {
        Self::new(path, rpath_use(want))
    }

    /// The value itself, made into one type. Messages call it `name`.
    pub fn converting(name: impl Into<String>, want: Want) -> Self {
        Self::new(Path::of_steps(name, Vec::new()), Use { want: Some(want), ..Use::default() })
    }

    /// Whether it makes its matches into another type, and so reads all of each.
    pub fn converts(&self) -> bool {
        self.usage.want.is_some()
    }

    /// How a plan shows its call on `argument`.
    pub fn show(&self, argument: &str) -> String {
        let name =
            RPATHS.iter().find(|known| known.1 == self.usage.want).map_or("", |known| known.0);
        match self.path.plain_steps() {
            Some([]) if !self.usage.needs_record => {
                format!("{}({argument})", name.trim_start_matches("rpath_"))
            }
            Some(_) if self.is_leaf => {
                self.path.names().fold(argument.to_owned(), |all, name| format!("{all}.{name}"))
            }
            _ if !self.usage.needs_record => format!("{argument}{}", self.path),
            _ => format!("{}({argument}, '{}')", name.to_uppercase(), self.path),
        }
    }

    fn selector(&self, input: &Field) -> Result<Arc<Selector>, PathError> {
        let input = usual_field(input).with_name("").with_nullable(true);
        let mut compiled = self.compiled.lock();
        if let Some((_, selector)) = compiled.iter().find(|(own, _)| *own == input) {
            return Ok(selector.clone());
        }
        let selector = Arc::new(Selector::new(&self.path, input.clone().into(), self.usage)?);
        compiled.push((input, selector.clone()));
        Ok(selector)
    }

    fn mistake(&self, error: PathError) -> Mistake {
        Mistake {
            cause: format!("cannot take the path `{}`: {}", self.path, error.cause),
            place: Place::Token(error.text),
        }
    }
}

impl Function for PathCall {
    fn name(&self) -> String {
        self.show("")
    }

    /// A path that no record has is NULL, which goes with any type.
    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        let field = self.selector(&arguments[0]).map_err(|error| self.mistake(error))?.field("");
        Ok(if is_always_null(&field) { nullable(DataType::Null) } else { field })
    }

    fn invoke(
        &self,
        arguments: &[ArrayRef],
        fields: &[FieldRef],
        result: &Field,
    ) -> Result<ArrayRef> {
        let input = (*fields[0]).clone().with_data_type(arguments[0].data_type().clone());
        let selector = self.selector(&input).map_err(|error| self.mistake(error))?;
        let values = selector
            .select(&fit(&arguments[0], usual_field(&input).data_type())?)
            .map_err(refused)?;
        if *result.data_type() == DataType::Null {
            return Ok(Arc::new(NullArray::new(values.len())));
        }
        Ok(fit(&values, result.data_type())?)
    }

    /// Parts a path of field names into the leaf, which can be taken below a join, and the rest.
    fn simplify(&self, arguments: &[Expr], fields: &[FieldRef]) -> Result<Option<Expr>> {
        let leaf = Self { is_leaf: true, ..Self::new(self.path.clone(), Use::default()) };
        let is_struct = matches!(fields[0].data_type(), DataType::Struct(_))
            && self.path.names().next().is_some();
        if self.is_leaf
            || !is_struct
            || !leaf.selector(&fields[0]).is_ok_and(|selector| selector.is_column())
        {
            return Ok(None);
        }
        let is_done = self.field(fields)? == leaf.field(fields)?;
        let leaf = leaf.call(arguments.to_vec());
        Ok(Some(match self.usage.want {
            Some(want) if !is_done => {
                Self::converting(self.path.to_string(), want).call(vec![leaf])
            }
            _ => leaf,
        }))
    }

    fn is_leaf(&self) -> bool {
        self.is_leaf
    }
}

impl std::fmt::Debug for PathCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name())
    }
}

impl PartialEq for PathCall {
    fn eq(&self, other: &Self) -> bool {
        (&self.path, self.usage, self.is_leaf) == (&other.path, other.usage, other.is_leaf)
    }
}

impl Eq for PathCall {}

impl Hash for PathCall {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.path.hash(state);
    }
}

/// An `RPATH` whose path is no constant. With no type wanted, its result is dynamic.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct VaryingPath {
    pub name: &'static str,
    pub want: Option<Want>,
}

impl Function for VaryingPath {
    fn name(&self) -> String {
        self.name.to_owned()
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        if arguments.get(1).is_none_or(|path| *usual_field(path).data_type() != DataType::Utf8) {
            return plan_err!("the path of {} must be text", self.name.to_uppercase());
        }
        Ok(self.want.map_or(Dynamic::Declared.field("", true), |want| nullable(want.data_type())))
    }

    fn invoke(
        &self,
        arguments: &[ArrayRef],
        fields: &[FieldRef],
        result: &Field,
    ) -> Result<ArrayRef> {
        let input = Arc::new(usual_field(&fields[0]));
        let (values, paths) =
            (fit(&arguments[0], input.data_type())?, fit(&arguments[1], &DataType::Utf8)?);
        let mut groups = HashMap::<&str, Vec<u32>>::new();
        for (row, path) in paths.as_string::<i32>().iter().enumerate() {
            path.into_iter().for_each(|path| groups.entry(path).or_default().push(row as u32));
        }
        let (mut parts, mut places) =
            (vec![new_null_array(result.data_type(), 1)], vec![(0, 0); values.len()]);
        for (text, rows) in groups {
            let selector = Path::record_path(text)
                .and_then(|path| Selector::new(&path, input.clone(), rpath_use(self.want)));
            let selector = selector.map_err(|error| {
                refused(Cause::whole("a usable path", format!("`{text}`: {}", error.cause)))
            })?;
            rows.iter()
                .enumerate()
                .for_each(|(index, &row)| places[row as usize] = (parts.len(), index));
            let part = selector
                .select(&take(&values, &UInt32Array::from(rows), None)?)
                .map_err(refused)?;
            parts.push(if self.want.is_some() {
                part
            } else {
                Arc::new(Cells::to_json(&selector.field(""), &part)?)
            });
        }
        Ok(interleave(&parts.iter().map(|part| &**part).collect::<Vec<_>>(), &places)?)
    }
}
