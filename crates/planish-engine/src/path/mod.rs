//! The one evaluator of paths, for `--field`, SQL and definitions alike.
//!
//! A path is compiled against a column's type, which settles the type of its result ([`types`]). A
//! path of field names then takes a column as it is. Any other is evaluated a row at a time
//! ([`eval`]), over a view of the columns that copies nothing ([`tree`]).

mod build;
mod compare;
mod constants;
mod eval;
mod filter;
mod functions;
mod members;
mod methods;
mod place;
mod regex;
mod text;
mod tree;
mod types;
mod update;
mod value;

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, ListArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, FieldRef};
use bumpalo::Bump;
use planish_decode::Cause;
use planish_decode::json::Kind;
use planish_schema::path::{Expr, Function};
use planish_schema::{Dynamic, Path, PathError, is_always_null, list_of};

pub use crate::flatten::elements;
pub use regex::{compile as compile_regex, gave_up, java_regex, replace_all};
pub use text::check_size;
pub(crate) use update::Updater;

use crate::steps::nested;
use build::Builder;
use constants::Constants;
use eval::{Evaluator, Scope};
use place::Place;
use tree::Node;
use types::{Fan, Typed};
use value::{Match, Value};

/// The cause is boxed to keep the usual outcome small.
type Outcome<T> = Result<T, Box<Cause>>;

fn refuse<T>(expected: impl Into<String>, found: impl Into<String>) -> Outcome<T> {
    Err(Cause::whole(expected, found).into())
}

/// The one type that a path's value is made into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Want {
    /// The text of any value.
    Text,
    /// A whole number, text that spells one, or a time as milliseconds.
    Int32,
    /// The same, in 64 bits.
    Int64,
    /// A number, or text that spells one.
    Float32,
    /// The same, in 64 bits.
    Float64,
    /// A time or a whole number, but no text, as milliseconds from 1970.
    Millis,
}

/// How a path is applied to a column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Use {
    /// The type of the result, which is then the only match that is not null. By default the
    /// matches keep their own.
    pub want: Option<Want>,
    /// Whether each element of an array is a root of its own.
    pub spreads: bool,
    /// Whether a root that is no record or map is an error.
    pub needs_record: bool,
}

/// A path, compiled for one type of column.
pub struct Selector {
    path: Path,
    constants: Constants,
    usage: Use,
    input: FieldRef,
    /// The type of one match, and the column that every match lies in, if one does.
    item: Field,
    origin: Option<Vec<usize>>,
    shape: Shape,
}

/// What is made of a row's matches.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// Each row has one, in the same row of `origin`.
    Column,
    One,
    /// Null if there is no match.
    List,
    /// Empty if there is none.
    Array,
    /// The root may be an array in some rows, so several matches make a dynamic array.
    AsItComes,
}

impl Want {
    /// The type of the result.
    pub fn data_type(self) -> DataType {
        match self {
            Self::Text => DataType::Utf8,
            Self::Int32 => DataType::Int32,
            Self::Int64 | Self::Millis => DataType::Int64,
            Self::Float32 => DataType::Float32,
            Self::Float64 => DataType::Float64,
        }
    }
}

impl Selector {
    /// Refuses what is wrong with `path` whatever the data, such as a bad regular expression.
    pub fn check(path: &Path) -> Result<(), PathError> {
        Constants::of(path).map(drop)
    }

    /// Compiles `path` for a column like `input`.
    pub fn new(path: &Path, input: FieldRef, usage: Use) -> Result<Self, PathError> {
        let mut root = Place::root(input.clone());
        let mut is_spread = false;
        while usage.spreads && matches!(root.field.data_type(), DataType::List(_)) {
            (root, is_spread) = (root.element(), true);
        }
        let is_scalar = nested::parts(root.field.data_type()).is_empty()
            && !matches!(root.field.data_type(), DataType::Struct(_));
        if usage.needs_record && is_scalar && !root.is_dynamic() && !is_always_null(&root.field) {
            let found = if is_spread { "an array of single values" } else { "a single value" };
            return Err(path.error(
                0,
                format!("it needs a record, an array of records or a map, and has {found}"),
            ));
        }
        // An array of one path's matches is their list, which need not go through JSON.
        let (path, is_gathered) = match &path.expr {
            Expr::Call(Function::ArrayOf, only)
                if only.len() == 1 && usage.want.is_none() && !is_spread && !root.is_dynamic() =>
            {
                (&path.with_expr(only[0].clone()), true)
            }
            _ => (path, false),
        };
        let Typed { places, fan } = types::of(&path.expr, &root, &root);
        let (mut item, mut origin) = types::unify(&places);
        let is_names = |steps: &[planish_schema::Step]| steps.iter().all(|at| at.name().is_some());
        let mut shape = match (&path.expr, fan) {
            _ if is_gathered => Shape::Array,
            (_, Fan::Many) if path.is_json_path() => Shape::Array,
            // SQL's `a.b`.
            (Expr::Steps(_, steps), _)
                if is_spread && matches!(steps[..], [planish_schema::Step::Member(_)]) =>
            {
                Shape::Array
            }
            (_, Fan::One) if usage.spreads && Dynamic::of(&root.field).is_some() && !is_spread => {
                Shape::AsItComes
            }
            (_, Fan::Filtered) => Shape::One,
            _ if is_spread || fan == Fan::Many => Shape::List,
            (Expr::Steps(_, steps), _)
                if is_names(steps) && places.iter().all(|at| at.is_field()) =>
            {
                Shape::Column
            }
            _ => Shape::One,
        };
        if let Some(want) = usage.want {
            let typed = Field::new("", want.data_type(), true);
            if shape != Shape::Column || item != typed {
                (item, origin, shape) = (typed, None, Shape::One);
            }
        } else if shape == Shape::AsItComes && Dynamic::of(&item).is_none() {
            item = Dynamic::Declared.field("", true);
        }
        if origin.is_none() && shape == Shape::Column {
            shape = Shape::One;
        }
        origin.take_if(|_| shape == Shape::AsItComes);
        let constants = Constants::of(path)?;
        Ok(Self { path: path.clone(), constants, usage, input, item, origin, shape })
    }

    /// The column that the path gives.
    pub fn field(&self, name: &str) -> Field {
        if matches!(self.shape, Shape::List | Shape::Array) {
            list_of(name, self.item.clone())
        } else {
            self.item.clone().with_name(name)
        }
    }

    /// Whether the path only takes a column of a struct, which costs nothing and cannot fail.
    pub fn is_column(&self) -> bool {
        self.shape == Shape::Column
    }

    /// The path's value in each row of `array`. The cause of a failure quotes the path.
    pub fn select(&self, array: &ArrayRef) -> Result<ArrayRef, Cause> {
        self.evaluate(array).map_err(|cause| within(*cause, &self.path))
    }

    fn evaluate(&self, array: &ArrayRef) -> Outcome<ArrayRef> {
        if let (Shape::Column, Some(origin)) = (self.shape, &self.origin) {
            let child = |array: ArrayRef, &index: &usize| nested::field_of(&array, index);
            return origin.iter().try_fold(array.clone(), child).map_err(unbuilt);
        }
        let tree = Node::new(&self.input, array)?;
        let picked = self.origin.as_ref().map(|origin| tree.descendant(origin));
        let mut builder = Builder::new(&self.item, picked, self.usage.want)?;
        let (mut arena, constants) = (Bump::new(), self.constants.clone().into());
        let is_list = matches!(self.shape, Shape::List | Shape::Array);
        let mut lengths = Vec::with_capacity(if is_list { array.len() } else { 0 });
        for row in 0..array.len() {
            arena.reset();
            let evaluator =
                Evaluator { arena: &arena, constants: &constants, pads: self.path.is_json_path() };
            let mut matches = evaluator.list();
            let root = evaluator.keep(Match::root(Value::Cell(&tree, row)));
            evaluator.each_root(root, self.usage.spreads, &mut |root| {
                if self.usage.needs_record
                    && root.value.json().is_some_and(|json| json.kind() != Kind::Object)
                {
                    return refuse("a record, an array of records or a map", root.value.describe());
                }
                evaluator.append(&self.path.expr, Scope { root, current: root }, &mut matches)
            })?;
            if self.usage.want.is_some() {
                matches.retain(|found| !found.value.is_null());
            }
            let value = match matches[..] {
                _ if is_list => {
                    lengths.push(matches.len());
                    matches.iter().try_for_each(|found| builder.push(found.value, &arena))?;
                    continue;
                }
                [] => Value::Null,
                [only] => only.value,
                _ if self.shape == Shape::AsItComes => evaluator.array_of(&matches),
                _ => return refuse("one match", matches.len().to_string()),
            };
            builder.push(value, &arena)?;
        }
        let items = builder.finish()?;
        if !is_list {
            return Ok(items);
        }
        let element = Arc::new(self.item.clone().with_name("element"));
        let is_valid = |(row, &length): (usize, &usize)| {
            length > 0 || (self.shape == Shape::Array && array.is_valid(row))
        };
        let nulls = NullBuffer::from_iter(lengths.iter().enumerate().map(is_valid));
        let list =
            ListArray::try_new(element, OffsetBuffer::from_lengths(lengths), items, Some(nulls));
        Ok(Arc::new(list.map_err(unbuilt)?))
    }
}

fn within(cause: Cause, path: &Path) -> Cause {
    Cause { expected: format!("{} in `{path}`", cause.expected), ..cause }
}

fn unbuilt(error: impl ToString) -> Box<Cause> {
    Cause::whole("a value that a column can hold", error.to_string()).into()
}
