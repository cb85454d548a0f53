//! Sets the matches of one path to the value of another.
//!
//! Each column that can hold a match is built again, and put in the place of the old. A change to a
//! map's keys, or within a dynamic value, is made in the JSON of that whole cell.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StructArray, new_null_array};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use bumpalo::Bump;
use planish_decode::Cause;
use planish_decode::json::{Json, Kind, write};
use planish_io::{Error, columns};
use planish_schema::path::{Check, Expr, Function, Test, Wildcard};
use planish_schema::{Dynamic, Path, Step, list_of, map_of};

use super::build::Builder;
use super::constants::Constants;
use super::eval::{Evaluator, Found, Scope};
use super::place::Place;
use super::tree::{Node, View};
use super::types::{self, Fan};
use super::value::{Match, Value};
use super::{Outcome, refuse, unbuilt, within};
use crate::steps::nested;
use crate::{Applied, Transform, Update};

pub(crate) struct Updater {
    target: Path,
    value: Path,
    constants: [Constants; 2],
    /// Whether the value is a list of all its matches.
    is_list: bool,
    input: FieldRef,
    columns: Vec<Rebuilt>,
    schema: SchemaRef,
}

/// A column that gets new values.
struct Rebuilt {
    /// The way to it, or to its struct if it is new.
    origin: Vec<usize>,
    is_new: bool,
    /// Whether every row is set, so that the old type has no say.
    is_replaced: bool,
    field: Field,
}

/// What is done to one cell.
enum Change<'a> {
    Set(Value<'a>),
    /// Parts of its JSON, each with the text that takes its place.
    Splice(Vec<(Range<usize>, Vec<u8>)>),
}

impl Updater {
    pub fn new(step: &Update, input: &Schema) -> Result<Self, Error> {
        let Update { target, .. } = step;
        let refuse = |cause: &str| Error::usage(format!("cannot set `{target}`: {cause}"));
        let Expr::Steps(_, steps) = &target.expr else {
            return Err(refuse("it is no place in a record"));
        };
        let input = Arc::new(Field::new_struct("", input.fields().clone(), false));
        let root = Place::root(input.clone());
        let places = types::of(&target.expr, &root, &root).places;
        let mut value = step.value.clone();
        if step.is_literal {
            fit_literal(&mut value.expr, &types::unify(&places).0);
        }
        let sets_all = steps
            .iter()
            .all(|step| matches!(step, Step::Field(_) | Step::Each(Wildcard::Elements)));
        let (mut columns, mut is_list) = (Vec::<Rebuilt>::new(), false);
        for place in &places {
            let typed = types::of(&value.expr, &root, place);
            is_list = typed.fan == Fan::Many;
            let new = match is_list {
                true => vec![Place::root(list_of("", types::unify(&typed.places).0).into())],
                false => typed.places,
            };
            let column = Rebuilt::of(place, new, sets_all, steps.last());
            columns
                .extend(column.filter(|new| !columns.iter().any(|old| old.origin == new.origin)));
        }
        let holds = |a: &Rebuilt, b: &Rebuilt| {
            !a.is_new && a.origin != b.origin && b.origin.starts_with(&a.origin)
        };
        if columns.iter().any(|a| columns.iter().any(|b| holds(a, b))) {
            return Err(refuse("some of its matches lie within others"));
        }
        let constants = [Constants::of(target)?, Constants::of(&value)?];
        let mut whole = ((*input).clone(), new_null_array(input.data_type(), 0));
        for column in &columns {
            whole = column.put(whole, new_null_array(column.field.data_type(), 0))?;
        }
        let DataType::Struct(fields) = whole.0.data_type() else {
            return Err(refuse(&format!("`{value}` is not always a record")));
        };
        let schema = Arc::new(Schema::new(fields.clone()));
        Ok(Self { target: target.clone(), value, constants, is_list, input, columns, schema })
    }

    fn update(&self, batch: &RecordBatch) -> Outcome<RecordBatch> {
        let array: ArrayRef = Arc::new(StructArray::from(batch.clone()));
        let (tree, arena) = (Node::new(&self.input, &array)?, Bump::new());
        let constants = self.constants.clone().map(Into::into);
        let [targets, values] = constants.each_ref().map(|constants| Evaluator {
            arena: &arena,
            constants,
            pads: false,
        });
        let nodes: Vec<_> =
            self.columns.iter().map(|column| tree.descendant(&column.origin)).collect();
        let mut changes: Vec<BTreeMap<usize, Change>> =
            nodes.iter().map(|_| BTreeMap::new()).collect();
        for row in 0..batch.num_rows() {
            let root = targets.keep(Match::root(Value::Cell(&tree, row)));
            for (current, key) in self.targets(targets, root)? {
                let matches = values.eval(&self.value.expr, Scope { root, current })?;
                let value = match matches[..] {
                    [] => Value::Null,
                    _ if self.is_list => values.array_of(&matches),
                    [only] => only.value,
                    _ => return refuse("one match", matches.len().to_string()),
                };
                let (node, row, change) = change(current, key, value)?;
                let Some(column) = nodes.iter().position(|&own| std::ptr::eq(own, node)) else {
                    return refuse("a record that can hold the value", "none");
                };
                match (changes[column].get_mut(&row), change) {
                    (Some(Change::Splice(all)), Change::Splice(more)) => all.extend(more),
                    (_, change) => _ = changes[column].insert(row, change),
                }
            }
        }

        let mut whole = ((*self.input).clone(), array.clone());
        for ((column, node), mut changes) in self.columns.iter().zip(nodes).zip(changes) {
            let mut builder = Builder::new(&column.field, None, None)?;
            for row in 0..node.array.len() {
                let old = Value::Cell(node, row);
                let value = match changes.remove(&row) {
                    Some(Change::Set(value)) => value,
                    Some(Change::Splice(parts)) => {
                        Value::written(&arena, |out| splice(old, parts, out))
                    }
                    None if column.is_new || column.is_replaced => Value::Null,
                    None => old,
                };
                builder.push(value, &arena)?;
            }
            whole = column.put(whole, builder.finish()?).map_err(unbuilt)?;
        }
        if whole.1.null_count() > 0 {
            return refuse("a record", "null");
        }
        columns::batch(&self.schema, whole.1.as_struct().columns().to_vec(), batch.num_rows())
            .map_err(unbuilt)
    }

    /// The matches of the target, each with the key that would add it.
    fn targets<'a>(
        &'a self,
        evaluator: Evaluator<'a>,
        root: Found<'a>,
    ) -> Outcome<Vec<(Found<'a>, Option<&'a str>)>> {
        let matches = evaluator.eval(&self.target.expr, Scope { root, current: root })?;
        let Expr::Steps(_, steps) = &self.target.expr else { return Ok(Vec::new()) };
        let keys: Vec<_> = match steps.last() {
            Some(Step::Keys(keys)) => keys.iter().map(|key| Some(key.as_str())).collect(),
            last => vec![last.and_then(Step::name)],
        };
        Ok(matches.into_iter().zip(keys.into_iter().cycle()).collect())
    }
}

/// Makes a literal that spells a value of a numeric or boolean `column` that value.
fn fit_literal(literal: &mut Expr, column: &Field) {
    if let Some(sum) = spelt_sum(literal).filter(|_| column.data_type().is_numeric()) {
        *literal = sum.clone();
    }
    let Expr::Text(text, _) = &*literal else { return };
    let fits = |is_whole: bool| {
        Json::is_number(text.as_bytes()) && (!is_whole || text.parse::<i64>().is_ok())
    };
    *literal = match (column.data_type(), text.parse::<bool>()) {
        (DataType::Boolean, Ok(truth)) => {
            let (left, right) = (Expr::Integer(0), Some(Expr::Integer(0)));
            Expr::Test(Test { left, check: Check::Equal, right, is_negated: !truth }.into())
        }
        (number, _) if number.is_numeric() && fits(number.is_integer()) => {
            Expr::Call(Function::ToNumber, vec![literal.clone()])
        }
        _ => return,
    };
}

/// The arithmetic that `text` is the result of, with nothing beside it.
fn spelt_sum(text: &Expr) -> Option<&Expr> {
    use Function::{Add, Coalesce, Concat, Divide, Multiply, Subtract};
    match text {
        Expr::Call(Add | Subtract | Multiply | Divide, _) => Some(text),
        Expr::Call(Concat | Coalesce, parts) => {
            let mut parts =
                parts.iter().filter(|part| !matches!(part, Expr::Text(text, _) if text.is_empty()));
            spelt_sum(parts.next().filter(|_| parts.next().is_none())?)
        }
        _ => None,
    }
}

impl Rebuilt {
    /// The column that changes when `place` gets values from `new`, unless no record has the place.
    fn of(
        place: &Rc<Place>,
        mut new: Vec<Rc<Place>>,
        sets_all: bool,
        last: Option<&Step>,
    ) -> Option<Self> {
        let mut outward = std::iter::successors(Some(place), |place| place.parent.as_ref());
        let holder = outward.find(|place| place.origin.is_some())?;
        let map = place.parent.as_ref().filter(|parent| {
            matches!(parent.field.data_type(), DataType::Map(..))
                && last.is_some_and(|last| last.name().is_some() || matches!(last, Step::Keys(_)))
        });
        let is_own = Rc::ptr_eq(holder, place);
        let is_new = !is_own && !holder.is_dynamic();
        let is_replaced = is_own && sets_all && map.is_none();
        if !is_replaced
            || (place.field.data_type().is_numeric() && new.iter().all(|new| new.is_literal()))
        {
            new.push(place.clone());
        }
        let field = types::unify(&new).0.with_name(place.field.name());
        let (holder, field) = match map {
            Some(map) if is_own => {
                (map, map_of(map.field.name(), field).with_metadata(map.field.metadata().clone()))
            }
            _ if is_own => (holder, field),
            _ if let Some(why) = Dynamic::of(&holder.field) => {
                (holder, why.field(holder.field.name(), true))
            }
            _ if matches!(holder.field.data_type(), DataType::Struct(_))
                && Rc::ptr_eq(holder, place.parent.as_ref()?) =>
            {
                (holder, field)
            }
            _ => return None,
        };
        Some(Self { origin: holder.origin.clone()?, is_new, is_replaced, field })
    }

    fn put(
        &self,
        whole: nested::Column,
        array: ArrayRef,
    ) -> Result<nested::Column, arrow_schema::ArrowError> {
        let way: Vec<_> =
            self.origin.iter().copied().chain(self.is_new.then_some(usize::MAX)).collect();
        nested::with_part(whole, &way, (self.field.clone(), array))
    }
}

/// The cell that changes when `found`, which `key` names, is set to `value`, and how.
fn change<'a>(
    found: Found<'a>,
    key: Option<&str>,
    value: Value<'a>,
) -> Outcome<(&'a Node<'a>, usize, Change<'a>)> {
    let parent = found.parent.map_or(Value::Null, |parent| parent.value);
    let mut text = Vec::new();
    if let Some(key) = key.filter(|_| !matches!(found.value, Value::Json(_))) {
        text.push(b',');
        write::string(key.as_bytes(), &mut text);
        text.push(b':');
    }
    value.write_json(&mut text);
    let part = match (found.value, parent) {
        // Of two equal keys the last wins, so the new value can simply follow the others.
        (_, Value::Cell(map @ Node { view: View::Map { .. }, .. }, row))
            if key.is_some() && !parent.is_null() =>
        {
            return Ok((map, row, Change::Splice(vec![(usize::MAX..usize::MAX, text)])));
        }
        (Value::Cell(node, row), _) => return Ok((node, row, Change::Set(value))),
        (Value::Null, Value::Cell(record @ Node { view: View::Struct, .. }, row))
            if !parent.is_null() =>
        {
            return Ok((record, row, Change::Set(value)));
        }
        (Value::Json(old), _) => old.bytes(),
        _ => match parent.json().filter(|json| json.kind() == Kind::Object && key.is_some()) {
            Some(object) => &object.bytes()[object.bytes().len() - 1..][..0],
            None => return refuse("a record that can hold the value", parent.describe()),
        },
    };
    let mut outward =
        std::iter::successors(found.parent, |found| found.parent).map(|found| found.value);
    let Some(cell @ Value::Cell(node, row)) =
        outward.find(|value| matches!(value, Value::Cell(..)))
    else {
        return refuse("a record that can hold the value", "none");
    };
    let start = part.as_ptr().addr() - cell.json().map_or(0, |json| json.bytes().as_ptr().addr());
    Ok((node, row, Change::Splice(vec![(start..start + part.len(), text)])))
}

/// Appends the JSON of `old` with `parts` replaced. A part past the end is before the last brace.
fn splice(old: Value, mut parts: Vec<(Range<usize>, Vec<u8>)>, out: &mut Vec<u8>) {
    let mut json = Vec::new();
    old.write_json(&mut json);
    parts.sort_by_key(|(range, _)| range.start);
    let mut copied = 0;
    for (range, text) in parts {
        let [start, end] = [range.start, range.end].map(|at| at.min(json.len() - 1));
        if start >= copied {
            out.extend_from_slice(&json[copied..start]);
            let is_first_member = out.ends_with(b"{") && text.starts_with(b",");
            out.extend_from_slice(&text[usize::from(is_first_member)..]);
            copied = end;
        }
    }
    out.extend_from_slice(&json[copied..]);
}

impl Transform for Updater {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn apply(&self, batch: &RecordBatch) -> Result<Applied, Cause> {
        let failed = |cause: Box<Cause>| Cause {
            field: self.target.to_string(),
            ..within(*cause, &self.value)
        };
        self.update(batch).map(Applied::from).map_err(failed)
    }
}
