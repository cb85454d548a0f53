//! A row for each record in an array. The array is exploded, with the fields beside it at each
//! level as columns of their own, and the row is then put together from those.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, BooleanArray, ListArray, RecordBatch, StructArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{ArrowError, DataType, Field, Fields, Schema, SchemaRef};
use arrow_select::filter::filter_record_batch;
use planish_decode::Cause;
use planish_io::{Error, columns};
use planish_schema::path::Wildcard;
use planish_schema::{Dynamic, Path, Step, is_always_null};

use super::failed;
use super::nested::{self, Column};
use crate::flatten::Flattener;
use crate::plan::Operator;
use crate::{Applied, Flatten, Fork, Transform};

/// A container on the way from the record to an element.
enum Level {
    /// A record with these fields, one of which leads on.
    Record(Fields, usize),
    Array,
}

struct Assembler {
    fork: Fork,
    levels: Vec<Level>,
    schema: SchemaRef,
}

pub fn compile(
    fork: &Fork,
    input: &SchemaRef,
    notices: &mut Vec<String>,
) -> Result<Vec<Operator>, Error> {
    let refuse = |cause: &str| Error::usage(format!("cannot fork at `{}`: {cause}", fork.path));
    let steps = fork
        .path
        .plain_steps()
        .filter(|steps| !steps.iter().any(|step| matches!(step, Step::Index(_))));
    let mut steps = steps.ok_or_else(|| refuse("only names and `[*]` are supported"))?.to_vec();
    if !steps.last().is_some_and(Step::is_each) {
        steps.push(Step::Each(Wildcard::Elements));
    }
    let path = |steps: &[Step]| Path::of_steps(fork.path.to_string(), steps.to_vec());
    let (mut levels, mut paths) = (Vec::new(), Vec::new());
    let mut field = Arc::new(Field::new_struct("", input.fields().clone(), false));
    for (depth, step) in steps.iter().enumerate() {
        field = match (field.data_type(), step.name()) {
            (DataType::List(element), None) => {
                levels.push(Level::Array);
                element.clone()
            }
            (DataType::Struct(fields), Some(name))
                if let Some((index, next)) = fields.find(name) =>
            {
                let others = fields
                    .iter()
                    .filter(|other| other.name() != name)
                    .filter(|_| fork.with_parents || !fork.extracts);
                paths.extend(others.map(|other| {
                    path(&[&steps[..depth], &[Step::Field(other.name().clone())]].concat())
                }));
                levels.push(Level::Record(fields.clone(), index));
                next.clone()
            }
            _ if Dynamic::of(&field).is_some() => {
                return Err(refuse("its values are of several kinds"));
            }
            (DataType::Struct(_), Some(_)) => Arc::new(planish_schema::always_null("")),
            _ if is_always_null(&field) => field,
            _ => return Err(refuse("it is no array")),
        };
    }
    if is_always_null(&field) {
        notices.push(format!(
            "no record has an element at `{}`, so nothing was forked there",
            fork.path
        ));
        return Ok(vec![Operator::transform(Nothing(input.clone()))]);
    }
    if fork.extracts && !matches!(field.data_type(), DataType::Struct(_)) {
        return Err(refuse("its elements are not all records"));
    }
    paths.push(path(&steps));
    let fields =
        paths.into_iter().enumerate().map(|(index, path)| (index.to_string(), path)).collect();
    let flatten = Flatten { explode: vec![path(&steps)], fields, drops_empty: true };
    let flattener = Flattener::new(&flatten, input, false, notices)?;
    let mut assembler = Assembler { fork: fork.clone(), levels, schema: flattener.schema.clone() };
    let none = assembler.assemble(&RecordBatch::new_empty(flattener.schema.clone()))?;
    assembler.schema =
        Schema::new(none.into_iter().map(|(field, _)| field).collect::<Vec<_>>()).into();
    Ok(vec![Operator::Flatten(flattener), Operator::transform(assembler)])
}

impl Assembler {
    fn assemble(&self, flat: &RecordBatch) -> Result<Vec<Column>, ArrowError> {
        let fields = flat.schema_ref().fields().iter().map(|field| (**field).clone());
        let mut columns: Vec<Column> = fields.zip(flat.columns().iter().cloned()).collect();
        let Some(mut inner) = columns.pop() else { return Ok(columns) };
        let mut extracted = nested::split(&inner);
        for level in
            self.levels.iter().rev().filter(|_| self.fork.with_parents || !self.fork.extracts)
        {
            let array: Arc<dyn Array> = match level {
                Level::Array => {
                    let offsets = OffsetBuffer::from_repeated_length(1, flat.num_rows());
                    Arc::new(ListArray::try_new(
                        inner.0.with_name("element").into(),
                        offsets,
                        inner.1,
                        None,
                    )?)
                }
                Level::Record(fields, index) => {
                    let mut parts = columns.split_off(columns.len() + 1 - fields.len());
                    parts.insert(*index, inner);
                    let named = parts
                        .into_iter()
                        .zip(fields)
                        .map(|((own, array), field)| (own.with_name(field.name()), array));
                    let (fields, arrays): (Vec<_>, Vec<_>) = named.unzip();
                    let beside = fields.iter().cloned().zip(arrays.iter().cloned()).enumerate();
                    extracted
                        .extend(beside.filter(|(at, _)| at != index).map(|(_, column)| column));
                    Arc::new(StructArray::try_new(fields.into(), arrays, None)?)
                }
            };
            inner = (Field::new("", array.data_type().clone(), true), array);
        }
        // Of two fields with one name, the element's or the nearer record's wins.
        let mut seen = HashSet::new();
        extracted.retain(|(field, _)| seen.insert(field.name().clone()));
        Ok(if self.fork.extracts { extracted } else { nested::split(&inner) })
    }
}

impl Transform for Assembler {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn apply(&self, flat: &RecordBatch) -> Result<Applied, Cause> {
        let elements = flat.columns().last().and_then(|elements| elements.as_struct_opt());
        let nulls = elements.and_then(Array::nulls).filter(|_| self.fork.extracts);
        let kept = nulls.map(|nulls| BooleanArray::new(nulls.inner().clone(), None));
        let assembled = || {
            let flat =
                kept.as_ref().map_or(Ok(flat.clone()), |kept| filter_record_batch(flat, kept))?;
            let columns = self.assemble(&flat)?.into_iter().map(|(_, array)| array).collect();
            columns::batch(&self.schema, columns, flat.num_rows())
        };
        let all = Applied::from(assembled().map_err(failed)?);
        Ok(Applied { kept, ..all })
    }
}

/// Drops every row.
struct Nothing(SchemaRef);

impl Transform for Nothing {
    fn schema(&self) -> SchemaRef {
        self.0.clone()
    }

    fn apply(&self, batch: &RecordBatch) -> Result<Applied, Cause> {
        Ok(Applied::keeping(batch.slice(0, 0), vec![false; batch.num_rows()].into()))
    }
}
