//! Arrays, maps and structs. Positions count from 0, and a map's keys are text.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, Int32Array, ListArray, MapArray, StructArray, UInt32Array,
};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::compute::{interleave, take};
use datafusion::arrow::datatypes::{DataType, Field, Fields};
use datafusion::common::{Result, internal_err, plan_datafusion_err, plan_err};
use datafusion::logical_expr::{Expr, cast, lit, when};
use planish_engine::path::{Use, elements};
use planish_io::columns::fit;
use planish_schema::Scalar::{Int64, Text};
use planish_schema::hive::type_name;
use planish_schema::{Dynamic, Path, Step, list_of, map_of};

use super::conditions::alike;
use super::{Entry, MANY, standard};
use crate::functions::{Cardinality, Function, PathCall, Record};
use crate::hive::call::{Call, Value};
use crate::hive::convert::{common, compared, parts, with_parts};
use crate::hive::rows::on_columns;

pub(super) const FUNCTIONS: &[Entry] = &[
    ("array", 0..=MANY, |call| standard("make_array", alike(call, common)?)),
    ("map", 2..=MANY, map),
    ("struct", 1..=MANY, unnamed_struct),
    ("named_struct", 2..=MANY, |call| {
        let (pairs, []) = call.arguments.as_chunks() else {
            return plan_err!("a name has no value");
        };
        let names =
            pairs.iter().map(|[name, _]| name.text().map(str::to_lowercase)).collect::<Option<_>>();
        let names = names.ok_or_else(|| plan_datafusion_err!("the names must be literals"))?;
        Ok(Record(names).call(pairs.iter().map(|[_, value]| value.expr.clone()).collect()))
    }),
    ("size", 1..=1, |call| {
        let size = cast(Cardinality.call(vec![call.arguments[0].expr.clone()]), DataType::Int32);
        standard("coalesce", vec![size, lit(-1)])
    }),
    ("array_contains", 2..=2, |call| {
        let (list, value) = (&call.arguments[0], &call.arguments[1]);
        let ty = compared([element(list)?, value.ty()])?;
        let has = standard(
            "array_has",
            vec![list.to(&with_parts(&list.ty(), vec![ty.clone()]))?, value.to(&ty)?],
        )?;
        Ok(has.is_true())
    }),
    ("sort_array", 1..=1, |call| {
        element(&call.arguments[0])
            .and_then(|_| standard("array_sort", vec![call.arguments[0].expr.clone()]))
    }),
    ("map_keys map_values", 1..=1, |call| match call.arguments[0].ty() {
        DataType::Map(..) => standard(call.name, vec![call.arguments[0].expr.clone()]),
        other => plan_err!("{} is no map", type_name(&other)),
    }),
];

pub(super) const INTERNAL: &[Entry] = &[
    ("index", 2..=2, index),
    ("collect_list", 1..=1, |call| collected(&call.arguments[0])),
    ("collect_set", 1..=1, |call| standard("array_distinct", vec![collected(&call.arguments[0])?])),
    // The generators, which are given the number of their columns.
    ("explode", 2..=2, |call| match (call.arguments[0].ty(), call.arguments[1].integer()) {
        (DataType::Map(..), count) if count != Some(2) => {
            plan_err!("a map gives two columns; name them after AS")
        }
        (DataType::List(_), Some(2..)) => plan_err!("an array gives one column"),
        _ => Ok(call.arguments[0].expr.clone()),
    }),
    ("posexplode", 2..=2, |call| numbered(&call.arguments[0])),
    ("inline", 2..=2, |call| match element(&call.arguments[0])? {
        DataType::Struct(fields) if call.arguments[1].integer() != Some(fields.len() as i64) => {
            plan_err!("the structs have {} fields; name each after AS", fields.len())
        }
        DataType::Struct(ref fields) if let [only] = &fields[..] => Ok(part(
            &call.arguments[0],
            format!(".{}", only.name()),
            Step::Member(only.name().clone()),
            true,
        )),
        DataType::Struct(_) => Ok(call.arguments[0].expr.clone()),
        other => plan_err!("{} is no struct", type_name(&other)),
    }),
];

fn element(list: &Value) -> Result<DataType> {
    match list.ty() {
        ty @ DataType::List(_) => Ok(parts(&ty).remove(0)),
        other => plan_err!("{} is no array", type_name(&other)),
    }
}

fn part(value: &Value, shown: String, step: Step, spreads: bool) -> Expr {
    PathCall::new(Path::of_steps(shown, vec![step]), Use { spreads, ..Use::default() })
        .call(vec![value.expr.clone()])
}

pub(super) fn unnamed_struct(call: &Call) -> Result<Expr> {
    let names = (1..=call.arguments.len()).map(|at| format!("col{at}")).collect();
    Ok(Record(names).call(call.arguments.iter().map(|value| value.expr.clone()).collect()))
}

/// An inferred object, which is a struct, takes a key as a map does.
fn index(call: &Call) -> Result<Expr> {
    let (holder, key) = (&call.arguments[0], &call.arguments[1]);
    let is_untyped = Dynamic::of(&holder.field).is_some() || holder.ty().is_null();
    match holder.ty() {
        ty if let Some(at) = key.integer()
            && (is_untyped || matches!(ty, DataType::List(_))) =>
        {
            Ok(part(
                holder,
                format!("[{at}]"),
                Step::Index(if at < 0 { i64::MAX } else { at }),
                false,
            ))
        }
        ty if let Some(name) = key.text()
            && (is_untyped || matches!(ty, DataType::Map(..) | DataType::Struct(_))) =>
        {
            Ok(part(holder, format!(".{name}"), Step::Member(name.to_owned()), false))
        }
        DataType::List(_) => {
            let at = call.get(1, Int64)?;
            standard(
                "array_element",
                vec![
                    holder.expr.clone(),
                    when(at.clone().gt_eq(lit(0_i64)), at + lit(1_i64)).end()?,
                ],
            )
        }
        ty @ DataType::Map(..) => {
            let ty = with_parts(&ty, parts(&ty));
            Ok(on_columns(
                "value_of",
                vec![holder.to(&ty)?, call.get(1, Text)?],
                parts(&ty).remove(0),
                look_up,
            ))
        }
        other => plan_err!("{} cannot take this index", type_name(&other)),
    }
}

fn look_up(arrays: &[ArrayRef]) -> Result<ArrayRef> {
    let (maps, wanted) = (arrays[0].as_map(), arrays[1].as_string::<i32>());
    let find = |(entries, key): (&[i32], Option<&str>)| {
        let (key, keys) = (key?, maps.keys().as_string::<i32>());
        (entries[0]..entries[1]).rfind(|&at| keys.value(at as usize) == key)
    };
    let places: Int32Array = maps.value_offsets().windows(2).zip(wanted).map(find).collect();
    Ok(take(maps.values(), &places, None)?)
}

/// Of equal keys the last counts, and a NULL key does not.
fn map(call: &Call) -> Result<Expr> {
    let (pairs, []) = call.arguments.as_chunks() else { return plan_err!("a key has no value") };
    let value = Some(common(pairs.iter().map(|[_, value]| value.ty()))?)
        .filter(|ty| !ty.is_null())
        .unwrap_or(DataType::Utf8);
    let keys = pairs.iter().map(|[key, _]| key.to(&DataType::Utf8));
    let arguments =
        keys.chain(pairs.iter().map(|[_, own]| own.to(&value))).collect::<Result<_>>()?;
    let ty = map_of("", Field::new("", value, true)).data_type().clone();
    Ok(on_columns(call.name, arguments, ty.clone(), move |arrays| {
        let DataType::Map(entry, _) = &ty else { return internal_err!("a map is due") };
        let DataType::Struct(pair) = entry.data_type() else {
            return internal_err!("an entry is due");
        };
        let (keys, values) = arrays.split_at(arrays.len() / 2);
        let (mut places, mut lengths) = (Vec::new(), Vec::new());
        for row in 0..keys[0].len() {
            let key =
                |at: usize| keys[at].is_valid(row).then(|| keys[at].as_string::<i32>().value(row));
            let counts = |&at: &usize| {
                key(at).is_some() && (at + 1..keys.len()).all(|later| key(later) != key(at))
            };
            let before = places.len();
            places.extend((0..keys.len()).filter(counts).map(|at| (at, row)));
            lengths.push(places.len() - before);
        }
        let pick = |columns: &[ArrayRef]| {
            interleave(&columns.iter().map(|column| &**column).collect::<Vec<_>>(), &places)
        };
        let entries = StructArray::try_new(pair.clone(), vec![pick(keys)?, pick(values)?], None)?;
        Ok(Arc::new(MapArray::try_new(
            entry.clone(),
            OffsetBuffer::from_lengths(lengths),
            entries,
            None,
            false,
        )?))
    }))
}

/// Lists of `elements`, which is due to have the type `ty`.
fn lists(ty: &DataType, offsets: OffsetBuffer<i32>, elements: ArrayRef) -> Result<ArrayRef> {
    let field = Field::new("element", elements.data_type().clone(), true);
    Ok(fit(
        &(Arc::new(ListArray::try_new(field.into(), offsets, elements, None)?) as ArrayRef),
        ty,
    )?)
}

/// What `array_agg` has gathered, less its NULLs. No rows give an empty array.
fn collected(list: &Value) -> Result<Expr> {
    let ty = list.ty();
    Ok(on_columns("without_nulls", vec![list.expr.clone()], ty.clone(), move |arrays| {
        let (offsets, values) = elements(&fit(&arrays[0], &ty)?)?;
        let kept = |ends: &[i32]| {
            (ends[0] as u32..ends[1] as u32).filter(|&at| values.is_valid(at as usize))
        };
        let lengths = OffsetBuffer::from_lengths(offsets.windows(2).map(|ends| kept(ends).count()));
        let places = UInt32Array::from(offsets.windows(2).flat_map(kept).collect::<Vec<_>>());
        lists(&ty, lengths, take(&values, &places, None)?)
    }))
}

/// Each element after its position.
fn numbered(list: &Value) -> Result<Expr> {
    let own = with_parts(&list.ty(), vec![element(list)?]);
    let pair = Fields::from(vec![
        Field::new("pos", DataType::Int32, true),
        Field::new("val", parts(&own).remove(0), true),
    ]);
    let ty = list_of("", Field::new_struct("", pair.clone(), true)).data_type().clone();
    Ok(on_columns("numbered", vec![list.to(&own)?], ty.clone(), move |arrays| {
        let (offsets, values) = elements(&arrays[0])?;
        let values =
            values.slice(offsets[0] as usize, (offsets[offsets.len() - 1] - offsets[0]) as usize);
        let positions = Int32Array::from(
            offsets.lengths().flat_map(|length| 0..length as i32).collect::<Vec<_>>(),
        );
        let pairs = StructArray::try_new(pair.clone(), vec![Arc::new(positions), values], None)?;
        lists(&ty, OffsetBuffer::from_lengths(offsets.lengths()), Arc::new(pairs))
    }))
}
