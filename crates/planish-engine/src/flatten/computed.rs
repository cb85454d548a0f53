//! Fields that lie at no one place. The flattener passes on the columns that their paths start
//! from, and the evaluator does the rest.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StructArray};
use arrow_schema::{Field, Schema, SchemaRef};
use planish_decode::Cause;
use planish_io::{Error, columns};
use planish_schema::path::{Expr, Function, Origin};
use planish_schema::{Path, Selection, Step};

use super::Flattener;
use crate::path::{Selector, Use};
use crate::plan::Operator;
use crate::{Applied, Flatten, Transform};

/// Starts the name of a row's element, as it starts no key that can be typed.
const ELEMENT: char = '\0';

/// How a column of the result is made of the flattener's.
enum Making {
    Taken(usize),
    /// From a record of these columns, under these names.
    Computed(Box<Selector>, Vec<usize>, Vec<Arc<Field>>),
}

struct Computer {
    columns: Vec<Making>,
    schema: SchemaRef,
}

impl Flattener {
    /// The operators that do `step`.
    pub fn compile(
        step: &Flatten,
        input: &Schema,
        is_inferred: bool,
        notices: &mut Vec<String>,
    ) -> Result<Vec<Operator>, Error> {
        if step.fields.iter().all(|(_, path)| step.is_located(path)) {
            return Ok(vec![Operator::Flatten(Self::new(step, input, is_inferred, notices)?)]);
        }
        super::names::check_distinct(step.fields.iter().map(|(name, _)| name))?;
        // For each field: its path from its own record, and the names and places of that's columns.
        let starts = step.fields.iter().map(|(name, path)| match step.is_located(path) {
            true => (None, vec![(name.clone(), path.clone())]),
            false => {
                let (path, starts) = rebase(path, step, input);
                (Some(path), starts)
            }
        });
        let starts: Vec<_> = starts.collect();
        let places = starts.iter().flat_map(|(_, starts)| starts).map(|(_, path)| path.clone());
        let places = places
            .chain([Path::of_steps("", Vec::new())])
            .take(starts.iter().map(|start| start.1.len()).sum::<usize>().max(1));
        let fields = places.enumerate().map(|(index, path)| (index.to_string(), path)).collect();
        // The top-level columns that a JSONPath starts from are as the record has them.
        let is_whole = starts.iter().flat_map(|(path, starts)| {
            let is_json_path = path.as_ref().is_some_and(Path::is_json_path);
            starts.iter().map(move |(name, _)| is_json_path && !name.starts_with(ELEMENT))
        });
        let whole = is_whole.enumerate().filter_map(|(at, is_whole)| is_whole.then_some(at));
        let step_to_starts = Flatten { fields, ..step.clone() };
        let flattener =
            Self::keeping_whole(&step_to_starts, &whole.collect(), input, is_inferred, notices)?;

        let (mut flat, mut columns, mut fields) = (0.., Vec::new(), Vec::new());
        for ((name, _), (path, starts)) in step.fields.iter().zip(starts) {
            let indexes: Vec<_> = flat.by_ref().take(starts.len()).collect();
            let named = indexes.iter().zip(starts).map(|(&index, (name, _))| {
                Arc::new(flattener.schema.field(index).clone().with_name(name))
            });
            let named: Vec<_> = named.collect();
            match path {
                None => {
                    fields.extend(named);
                    columns.push(Making::Taken(indexes[0]));
                }
                Some(path) => {
                    let selector = Selector::new(
                        &path,
                        Field::new_struct("", named.clone(), false).into(),
                        Use::default(),
                    )?;
                    fields.push(selector.field(name).into());
                    columns.push(Making::Computed(selector.into(), indexes, named));
                }
            }
        }
        let computer = Computer { columns, schema: Schema::new(fields).into() };
        Ok(vec![Operator::Flatten(flattener), Operator::transform(computer)])
    }
}

/// `path` for a record of the top-level columns that it reads and of the exploded elements that it
/// passes through, and those columns.
fn rebase(path: &Path, step: &Flatten, input: &Schema) -> (Path, Vec<(String, Path)>) {
    let (mut rebased, mut elements) = (path.clone(), Vec::new());
    start_at_elements(&mut rebased.expr, true, step, &mut elements);
    let reads = rebased.reads(&Selection::All);
    let names =
        input.fields().iter().map(|field| field.name()).filter(|name| reads.member(name).is_some());
    let columns = names.map(|name| (name.clone(), Path::column(name)));
    (rebased, columns.chain(elements).collect())
}

/// Has each part of `expr` that leads through an exploded array start at that row's element.
fn start_at_elements(
    expr: &mut Expr,
    is_at_root: bool,
    step: &Flatten,
    elements: &mut Vec<(String, Path)>,
) {
    match expr {
        Expr::Integer(_) | Expr::Text(..) | Expr::Json(_) => {}
        Expr::Test(test) => {
            test.sides_mut().for_each(|side| start_at_elements(side, is_at_root, step, elements))
        }
        Expr::Call(function, arguments) => {
            let count = if *function == Function::Anchored { 1 } else { arguments.len() };
            arguments[..count]
                .iter_mut()
                .for_each(|part| start_at_elements(part, is_at_root, step, elements));
        }
        Expr::Steps(origin, steps) => {
            let is_element = |&length: &usize| {
                let prefix = Path::of_steps("", steps[..length].to_vec());
                let is_array = step.explode.iter().any(|array| array.names().eq(prefix.names()));
                is_array
                    && step.is_located(&prefix)
                    && (steps[length - 1].is_each()
                        || !steps.get(length).is_some_and(takes_whole_array))
            };
            let length = (1..=steps.len())
                .rev()
                .find(is_element)
                .filter(|_| is_at_root || *origin == Origin::Root);
            if let Some(length) = length {
                let name = format!("{ELEMENT}{}", elements.len());
                let prefix = steps.splice(..length, [Step::Field(name.clone())]).collect();
                elements.push((name, Path::of_steps("an element", prefix)));
            }
            for operand in steps.iter_mut().flat_map(Step::operands_mut) {
                start_at_elements(operand, false, step, elements);
            }
        }
    }
}

/// Whether `step` is taken on an array even where that is exploded.
fn takes_whole_array(step: &Step) -> bool {
    use Step::{Filter, Index, Indexes, Method, Ranges};
    matches!(step, Index(_) | Indexes(_) | Ranges(_) | Filter(_) | Method(..))
}

impl Transform for Computer {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn apply(&self, flat: &RecordBatch) -> Result<Applied, Cause> {
        let failed = |error: arrow_schema::ArrowError| Cause::whole("a column", error.to_string());
        let column = |(making, field): (&Making, &Arc<Field>)| match making {
            Making::Taken(index) => Ok(flat.column(*index).clone()),
            Making::Computed(selector, indexes, fields) => {
                let arrays = indexes.iter().map(|&index| flat.column(index).clone()).collect();
                let record = StructArray::try_new_with_length(
                    fields.clone().into(),
                    arrays,
                    None,
                    flat.num_rows(),
                );
                let record: ArrayRef = Arc::new(record.map_err(failed)?);
                selector
                    .select(&record)
                    .map_err(|cause| Cause { field: field.name().clone(), ..cause })
            }
        };
        let columns =
            self.columns.iter().zip(self.schema.fields()).map(column).collect::<Result<_, _>>()?;
        columns::batch(&self.schema, columns, flat.num_rows()).map(Applied::from).map_err(failed)
    }
}
