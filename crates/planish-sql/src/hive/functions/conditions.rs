//! Comparisons, choices and `CAST`.

use datafusion::arrow::array::{AsArray, BooleanArray};
use datafusion::arrow::compute::nullif;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, plan_datafusion_err, plan_err};
use datafusion::logical_expr::{Case, Expr, Operator, binary_expr, lit, when};
use planish_engine::path::{compile_regex, gave_up};
use planish_schema::Scalar::{self, Text};
use planish_schema::hive::parse_type;
use planish_schema::{Length, SchemaError, Type};

use super::{Entry, MANY, collections, standard};
use crate::hive::assignment::within_bounds;
use crate::hive::call::{Call, Value};
use crate::hive::convert::{common, compared, data_type};
use crate::hive::rows::{Cell, on_columns};

pub(super) const FUNCTIONS: &[Entry] = &[
    ("if", 3..=3, |call| case(None, &call.arguments)),
    ("coalesce nvl", 1..=MANY, |call| standard("coalesce", alike(call, common)?)),
    ("nullif", 2..=2, |call| {
        let is_same = compare(call, Operator::Eq)?;
        when(is_same.is_not_true(), call.arguments[0].expr.clone()).end()
    }),
    ("isnull", 1..=1, |call| Ok(call.arguments[0].expr.clone().is_null())),
    ("isnotnull", 1..=1, |call| Ok(call.arguments[0].expr.clone().is_not_null())),
    ("greatest least", 2..=MANY, |call| {
        let values = alike(call, compared)?;
        when(none_is_null(&values), standard(call.name, values)?).end()
    }),
    (
        "tinyint smallint int bigint float double string boolean binary date timestamp",
        1..=1,
        |call| cast(&call.arguments[0], call.name),
    ),
];

pub(super) const INTERNAL: &[Entry] = &[
    ("=", 2..=2, |call| compare(call, Operator::Eq)),
    ("<>", 2..=2, |call| compare(call, Operator::NotEq)),
    ("<", 2..=2, |call| compare(call, Operator::Lt)),
    ("<=", 2..=2, |call| compare(call, Operator::LtEq)),
    (">", 2..=2, |call| compare(call, Operator::Gt)),
    (">=", 2..=2, |call| compare(call, Operator::GtEq)),
    ("<=>", 2..=2, |call| compare(call, Operator::IsNotDistinctFrom)),
    ("between", 3..=3, |call| {
        let values = alike(call, compared)?;
        Ok(values[0].clone().between(values[1].clone(), values[2].clone()))
    }),
    ("in", 2..=MANY, |call| {
        let is_text = call.arguments[0].ty() == DataType::Utf8;
        let mut values = alike(call, if is_text { common } else { compared })?;
        Ok(values.remove(0).in_list(values, false))
    }),
    ("like", 2..=2, |call| {
        // A backslash only quotes a wildcard.
        let quoted =
            |text: &str| text.replace('\\', r"\\").replace(r"\\%", r"\%").replace(r"\\_", r"\_");
        let pattern = Call { name: "pattern", arguments: call.arguments[1..].to_vec() };
        Ok(call.get(0, Text)?.like(pattern.rows(&[Text], move |row| row.text(0).map(quoted))?))
    }),
    ("rlike", 2..=2, |call| {
        call.with_pattern(
            &[Text],
            1,
            |text| compile_regex(text, false),
            |regex, row| Some(regex.is_match(row.text(0)?).map_err(gave_up)),
        )
    }),
    ("case", 3..=MANY, |call| case(None, &call.arguments)),
    ("case_of", 4..=MANY, |call| case(call.arguments.first(), &call.arguments[1..])),
    ("cast", 2..=2, |call| cast(&call.arguments[0], call.arguments[1].text().unwrap_or_default())),
    // What `count` of several columns counts.
    ("all_of", 2..=MANY, |call| {
        let values: Vec<_> = call.arguments.iter().map(|value| value.expr.clone()).collect();
        when(none_is_null(&values), collections::unnamed_struct(call)?).end()
    }),
];

/// The arguments in the one type that `unify` finds for theirs.
pub(super) fn alike(
    call: &Call,
    unify: fn(Vec<DataType>) -> Result<DataType>,
) -> Result<Vec<Expr>> {
    let ty = unify(call.arguments.iter().map(Value::ty).collect())?;
    call.arguments.iter().map(|value| value.to(&ty)).collect()
}

fn none_is_null(values: &[Expr]) -> Expr {
    let nulls = values.iter().map(|value| (value.clone().is_null().into(), lit(false).into()));
    Expr::Case(Case::new(None, nulls.collect(), Some(lit(true).into())))
}

fn compare(call: &Call, operator: Operator) -> Result<Expr> {
    let sides = alike(call, compared)?;
    Ok(binary_expr(sides[0].clone(), operator, sides[1].clone()))
}

/// Tests and results in turn, and last the result if no test holds. With an `operand`, a test is a
/// value to compare it with.
fn case(operand: Option<&Value>, arguments: &[Value]) -> Result<Expr> {
    let (cases, [otherwise]) = arguments.as_chunks() else {
        return plan_err!("a test has no result");
    };
    let ty = common(cases.iter().map(|[_, result]| result).chain([otherwise]).map(Value::ty))?;
    let tests = operand.into_iter().chain(cases.iter().map(|[test, _]| test)).map(Value::ty);
    let tested = if operand.is_some() { compared(tests)? } else { DataType::Boolean };
    let operand = operand.map(|own| own.to(&tested).map(Box::new)).transpose()?;
    let cases =
        cases.iter().map(|[test, result]| Ok((test.to(&tested)?.into(), result.to(&ty)?.into())));
    Ok(Expr::Case(Case::new(
        operand,
        cases.collect::<Result<_>>()?,
        Some(otherwise.to(&ty)?.into()),
    )))
}

fn cast(value: &Value, type_name: &str) -> Result<Expr> {
    let schema = parse_type(type_name).map_err(|error| match error {
        SchemaError::Invalid { cause, .. } => plan_datafusion_err!("{cause}"),
        other => plan_datafusion_err!("{other}"),
    })?;
    let Type::Scalar(scalar) = schema[schema.root].fields[0].slot.ty.clone() else {
        return plan_err!("only primitive types are supported");
    };
    let ty = data_type(&scalar);
    let converted = match (value.ty(), &ty) {
        (DataType::Boolean, DataType::Utf8) => standard("upper", vec![value.to(&ty)?])?,
        _ => value.to(&ty)?,
    };
    Ok(match scalar {
        Scalar::BoundedText(Length::Characters(most)) => {
            on_columns(scalar.to_string(), vec![converted], ty, move |texts| {
                let cut = |text: &str| text.chars().take(most).collect::<String>();
                Ok(Cell::column(texts[0].as_string::<i32>().iter().map(|text| text.map(cut))))
            })
        }
        Scalar::Int8 | Scalar::Int16 => {
            on_columns(scalar.to_string(), vec![converted], ty, move |integers| {
                let outside = within_bounds(&integers[0], &scalar)
                    .into_iter()
                    .flatten()
                    .map(|is_within| Some(!is_within));
                Ok(nullif(&integers[0], &outside.collect::<BooleanArray>())?)
            })
        }
        _ => converted,
    })
}
