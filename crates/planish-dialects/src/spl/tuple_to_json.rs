//! TupleToJSON as a step. Its values are given SPL's spelling, and then go to the usual writer.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float32Type, Float64Type, TimestampNanosecondType};
use arrow_array::{Array, ArrayRef, RecordBatch, StructArray};
use arrow_schema::{DataType, Field, SchemaRef};
use planish_decode::Cause;
use planish_engine::nested::{self, Column};
use planish_engine::{Applied, Compute, Transform};
use planish_io::{Cells, Error};
use planish_schema::spl::{Tuple, Type};
use planish_schema::{Scalar, Selection};

use super::Checked;
use super::clauses::{CONTAINER, Clauses, STRING_OR_NULL};
use super::outline::Outline;

pub(super) const PARAMETERS: &[&str] =
    &["jsonStringAttribute", "inputAttribute", "rootAttribute", "prefixToIgnore"];

#[derive(Clone, Debug)]
pub(super) struct TupleToJson {
    /// The input attribute that is written, unless the whole tuple is.
    root: Option<usize>,
    /// The output attribute that gets the JSON.
    text: usize,
    prefix: String,
    outline: Outline,
    description: String,
}

impl TupleToJson {
    pub fn new(clauses: &Clauses, input: &Arc<Tuple>, output: &Arc<Tuple>) -> Checked<Self> {
        let named = clauses.text("jsonStringAttribute")?;
        let named = named.unwrap_or_else(|| clauses.usual_json_attribute(output));
        let text = clauses.attribute(("output", output), &named, STRING_OR_NULL)?;
        let root = clauses.input_attribute("rootAttribute")?;
        let root =
            root.map(|name| clauses.attribute(("input", input), &name, CONTAINER)).transpose()?;
        let prefix = clauses.text("prefixToIgnore")?.map(|it| it.value).unwrap_or_default();
        let (name, ty) = root.map_or(("the tuple", Type::Tuple(input.clone())), |index| {
            (&*input.attributes[index].name, input.attributes[index].ty.clone())
        });
        check_writable(name, &ty, &prefix).map_err(|cause| clauses.refuse(cause))?;
        let description = format!("write {name} as JSON into {}", named.value);
        Ok(Self { root, text, prefix, outline: Outline::new(clauses, input, output)?, description })
    }

    /// `column` as the writer should have it. `path` names it in messages.
    fn spell(&self, column: Column, path: &str) -> Result<Column, Cause> {
        let (field, array) = &column;
        let unspellable = match field.data_type() {
            DataType::Float32 => array
                .as_primitive::<Float32Type>()
                .iter()
                .flatten()
                .map(f64::from)
                .find(|it| !it.is_finite()),
            DataType::Float64 => {
                array.as_primitive::<Float64Type>().iter().flatten().find(|it| !it.is_finite())
            }
            DataType::Timestamp(..) => {
                let nanos = array.as_primitive::<TimestampNanosecondType>();
                let seconds =
                    nanos.unary::<_, Decimal128Type>(i128::from).with_precision_and_scale(19, 9)?;
                return Ok((
                    field.clone().with_data_type(seconds.data_type().clone()),
                    Arc::new(seconds),
                ));
            }
            _ => None,
        };
        if let Some(value) = unspellable {
            let cause = Cause::whole("a number that JSON can hold", value.to_string());
            return Err(Cause { field: path.to_owned(), ..cause });
        }
        let is_tuple = matches!(field.data_type(), DataType::Struct(_));
        let parts = nested::split(&column).into_iter().map(|(field, array)| {
            if !is_tuple {
                return self.spell((field, array), path);
            }
            let name = field.name().clone();
            let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
            self.spell((field.with_name(key_of(&name, &self.prefix)), array), &path)
        });
        Ok(nested::join(column, parts.collect::<Result<_, _>>()?)?)
    }
}

fn key_of<'a>(name: &'a str, prefix: &str) -> &'a str {
    name.strip_prefix(prefix).unwrap_or(name)
}

fn check_writable(name: &str, ty: &Type, prefix: &str) -> Result<(), String> {
    match ty {
        Type::Scalar(Scalar::Bytes) => Err(format!("`{name}` is a blob, which it does not write")),
        Type::Map { key, .. }
            if matches!(**key, Type::Scalar(Scalar::Bytes | Scalar::Timestamp { .. })) =>
        {
            Err(format!("`{name}` has keys of `{key}`, which it does not write"))
        }
        Type::List { element: inner, .. }
        | Type::Map { value: inner, .. }
        | Type::Optional(inner) => check_writable(name, inner, prefix),
        Type::Tuple(tuple) => {
            let mut keys = HashSet::new();
            tuple.attributes.iter().try_for_each(|own| match key_of(&own.name, prefix) {
                key if keys.insert(key) => check_writable(&own.name, &own.ty, prefix),
                key => Err(format!("`{prefix}{key}` and `{key}` would be the same key")),
            })
        }
        Type::Scalar(_) | Type::Ustring | Type::Enum(_) => Ok(()),
    }
}

impl Transform for TupleToJson {
    fn schema(&self) -> SchemaRef {
        self.outline.schema()
    }

    fn apply(&self, input: &RecordBatch) -> Result<Applied, Cause> {
        let fields = input.schema_ref().fields();
        let root: Column = match self.root {
            Some(index) => ((*fields[index]).clone(), input.column(index).clone()),
            None => (
                Field::new_struct("", fields.clone(), false),
                Arc::new(StructArray::from(input.clone())),
            ),
        };
        let path = root.0.name().clone();
        let (field, values) = self.spell(root, &path)?;
        let json: ArrayRef = Arc::new(Cells::to_json(&field, &values)?);
        let column = |index| {
            if index == self.text { Ok(json.clone()) } else { self.outline.column(index, input) }
        };
        self.outline.tuples(column).map(Applied::from)
    }
}

impl Compute for TupleToJson {
    fn reads(&self, _: &Selection) -> Selection {
        Selection::All
    }

    fn bind(&self, _: &SchemaRef) -> Result<Box<dyn Transform>, Error> {
        Ok(Box::new(self.clone()))
    }
}

impl fmt::Display for TupleToJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}
