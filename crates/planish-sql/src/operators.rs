//! The operators of the standard dialect, where DataFusion's would wrap, round or refuse. Another
//! dialect is another such planner.

use datafusion::arrow::datatypes::{DataType, Field, TimeUnit};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::functions_nested::expr_fn::array_element;
use datafusion::logical_expr::planner::{
    ExprPlanner, PlannerResult, RawBinaryExpr, RawFieldAccessExpr,
};
use datafusion::logical_expr::{Expr, GetFieldAccess, Operator, binary_expr, cast, lit, when};
use datafusion::sql::sqlparser::ast::BinaryOperator;
use planish_decode::Number;
use planish_engine::path::Use;
use planish_schema::{Dynamic, Path, Step, did_you_mean, is_always_null, named};

use crate::error::{Mistake, Place};
use crate::functions::{
    Arithmetic, Function, Numeric, OrderOfText, PathCall, Rank, field_of, is_ranked,
};

#[derive(Debug)]
pub(crate) struct Operators;

/// An operand with its type.
type Typed = (Expr, DataType);

impl ExprPlanner for Operators {
    fn plan_binary_op(
        &self,
        raw: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        // An alias in HAVING or ORDER BY has no type yet.
        let planned = operator(&raw.op).and_then(|operator| {
            let fields = [field_of(&raw.left, schema).ok()?, field_of(&raw.right, schema).ok()?];
            let [left, right] = [(&raw.left, &fields[0]), (&raw.right, &fields[1])]
                .map(|(side, field)| (side.clone(), field.data_type().clone()));
            if operator.is_numerical_operators() {
                arithmetic(left, operator, right)
            } else if fields.iter().all(|field| is_ranked(field)) {
                let [left, right] =
                    [left, right].map(|side| Rank { keeps_text: false }.call(vec![side.0]));
                Some(binary_expr(left, operator, right))
            } else {
                comparison(left, operator, right)
            }
        });
        Ok(planned.map_or(PlannerResult::Original(raw), PlannerResult::Planned))
    }

    fn plan_field_access(
        &self,
        raw: RawFieldAccessExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawFieldAccessExpr>> {
        let field = field_of(&raw.expr, schema)?;
        let take = |text, step, spreads| {
            PathCall::new(Path::of_steps(text, vec![step]), Use { spreads, ..Use::default() })
                .call(vec![raw.expr.clone()])
        };
        let has_elements = matches!(field.data_type(), DataType::List(_)) || is_untyped(&field);
        Ok(PlannerResult::Planned(match &raw.field_access {
            GetFieldAccess::NamedStructField { name: ScalarValue::Utf8(Some(name)) } => {
                let name = member(&field, name)?;
                take(
                    format!(".{name}"),
                    Step::Member(name),
                    matches!(field.data_type(), DataType::List(_)),
                )
            }
            GetFieldAccess::ListIndex { key } if has_elements => match **key {
                Expr::Literal(ScalarValue::Int64(Some(index)), _) => take(
                    format!("[{index}]"),
                    Step::Index(if index > 0 { index - 1 } else { i64::MAX }),
                    false,
                ),
                // DataFusion counts from the end below 1, where the standard has no element.
                _ => array_element(
                    raw.expr.clone(),
                    when((**key).clone().gt(lit(0)), (**key).clone()).end()?,
                ),
            },
            _ => return Ok(PlannerResult::Original(raw)),
        }))
    }
}

/// Whether the type does not say what a value holds.
fn is_untyped(field: &Field) -> bool {
    Dynamic::of(field).is_some() || is_always_null(field) || field.data_type().is_null()
}

/// The exact spelling of the part of `holder` that `name` stands for.
fn member(holder: &Field, name: &str) -> Result<String, Mistake> {
    let cause = match holder.data_type() {
        DataType::List(element) => return member(element, name),
        DataType::Struct(fields) => {
            let names = || fields.iter().map(|field| field.name().as_str());
            match named(name, names().zip(names()))[..] {
                [only] => return Ok(only.to_owned()),
                [first, second, ..] => {
                    format!("`{name}` could be `{first}` or `{second}`; spell it as one of them")
                }
                [] => format!("there is no field `{name}`{}", did_you_mean(name, names())),
            }
        }
        DataType::Map(..) => return Ok(name.to_owned()),
        _ if is_untyped(holder) => return Ok(name.to_owned()),
        other => format!("there is no field `{name}` in a value of type {other}"),
    };
    Err(Mistake { cause, place: Place::Token(name.to_owned()) })
}

fn operator(operator: &BinaryOperator) -> Option<Operator> {
    Some(match operator {
        BinaryOperator::Plus => Operator::Plus,
        BinaryOperator::Minus => Operator::Minus,
        BinaryOperator::Multiply => Operator::Multiply,
        BinaryOperator::Divide => Operator::Divide,
        BinaryOperator::Modulo => Operator::Modulo,
        BinaryOperator::Eq => Operator::Eq,
        BinaryOperator::NotEq => Operator::NotEq,
        BinaryOperator::Lt => Operator::Lt,
        BinaryOperator::LtEq => Operator::LtEq,
        BinaryOperator::Gt => Operator::Gt,
        BinaryOperator::GtEq => Operator::GtEq,
        _ => return None,
    })
}

fn arithmetic(left: Typed, operator: Operator, right: Typed) -> Option<Expr> {
    match (&left.1, &right.0) {
        // A date would drop the hours.
        (DataType::Date32, Expr::Literal(ScalarValue::IntervalMonthDayNano(Some(span)), _))
            if span.nanoseconds != 0 =>
        {
            let midnight = cast(left.0, DataType::Timestamp(TimeUnit::Microsecond, None));
            return Some(binary_expr(midnight, operator, right.0));
        }
        (DataType::Interval(_), _) if operator == Operator::Plus && right.1 == DataType::Date32 => {
            return arithmetic(right, operator, left);
        }
        _ => {}
    }
    let as_number = |(expr, data_type): Typed| match data_type {
        text if text.is_string() => Some((Numeric.call(vec![expr]), DataType::Float64)),
        other => (other.is_numeric() || other.is_null()).then_some((expr, other)),
    };
    let [left, right] = keep_decimals(as_number(left)?, as_number(right)?);
    if left.1.is_decimal() || right.1.is_decimal() {
        return Some(binary_expr(left.0, operator, right.0));
    }
    Some(Arithmetic(operator).call(vec![left.0, right.0]))
}

fn comparison(left: Typed, operator: Operator, right: Typed) -> Option<Expr> {
    let is_literal = |side: &Typed| matches!(side.0, Expr::Literal(..));
    let is_reversed = match left.1.is_string() != right.1.is_string() {
        true => right.1.is_string() && (left.1.is_numeric() || is_literal(&left)),
        false => is_literal(&left) && !is_literal(&right),
    };
    if is_reversed {
        return comparison(right, operator.swap()?, left);
    }
    let [left, right] = match (&left.1, &right.1, &right.0) {
        (text, number, _) if text.is_string() && number.is_numeric() => {
            let is_equality = matches!(operator, Operator::Eq | Operator::NotEq);
            let digits = cast(right.0, DataType::Utf8);
            [OrderOfText { is_equality }.call(vec![left.0, digits]), lit(0_i8)]
        }
        (text, DataType::Boolean, Expr::Literal(literal, _)) if text.is_string() => {
            [left.0, lit(literal.to_string())]
        }
        // A 32-bit 0.1 is not the 64-bit one.
        (DataType::Float32, DataType::Float64, Expr::Literal(..)) => {
            [left.0, cast(right.0, DataType::Float32)]
        }
        _ => keep_decimals(left, right).map(|side| side.0),
    };
    Some(binary_expr(left, operator, right))
}

/// Beside a decimal, a literal with a point is a decimal too. A decimal beside any other float is
/// a float, where DataFusion would round that float to 15 places.
fn keep_decimals(left: Typed, right: Typed) -> [Typed; 2] {
    if left.1.is_floating() && right.1.is_decimal() {
        let [right, left] = keep_decimals(right, left);
        return [left, right];
    }
    if !left.1.is_decimal() || !right.1.is_floating() {
        return [left, right];
    }
    let decimal = || {
        let Expr::Literal(literal, _) = &right.0 else { return None };
        let digits = literal.to_string();
        let number = Number::parse(digits.as_bytes())?;
        let precision = (number.whole_digits() + number.scale()).max(1);
        let unscaled =
            number.scaled(number.scale().try_into().ok()?).filter(|_| precision <= 38)?;
        Some(ScalarValue::Decimal128(Some(unscaled), precision as u8, number.scale() as i8))
    };
    match decimal() {
        Some(decimal) => [left, (lit(decimal.clone()), decimal.data_type())],
        None => [(cast(left.0, DataType::Float64), DataType::Float64), right],
    }
}
