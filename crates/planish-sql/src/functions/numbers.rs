//! Arithmetic that never wraps, and text that is read as a number without loss.

use std::cmp::Ordering;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Float64Array, Int8Array};
use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::datatypes::{
    DataType, Decimal128Type, Field, FieldRef, Float64Type, Int64Type,
};
use datafusion::arrow::error::ArrowError;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{Expr, Operator};
use planish_decode::{Cause, Number};
use planish_io::columns::fit;

use super::{Function, nullable, refused};

fn is_text(field: &Field) -> bool {
    matches!(field.data_type(), DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View)
}

fn no_number(text: &str) -> datafusion::common::DataFusionError {
    let mut json = Vec::new();
    planish_decode::json::write::string(text.as_bytes(), &mut json);
    refused(Cause::whole(
        "a number that a double holds",
        planish_decode::json::Json::checked(&json).describe(),
    ))
}

/// `+`, `-`, `*`, `/` or `%` on integers and floats, in 64 bits.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Arithmetic(pub Operator);

impl Function for Arithmetic {
    fn name(&self) -> String {
        self.0.to_string()
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        let has_float = arguments.iter().any(|argument| argument.data_type().is_floating());
        Ok(nullable(if has_float { DataType::Float64 } else { DataType::Int64 }))
    }

    fn invoke(&self, arguments: &[ArrayRef], _: &[FieldRef], result: &Field) -> Result<ArrayRef> {
        let (left, right) =
            (fit(&arguments[0], result.data_type())?, fit(&arguments[1], result.data_type())?);
        let kernel = match self.0 {
            Operator::Plus => numeric::add,
            Operator::Minus => numeric::sub,
            Operator::Multiply => numeric::mul,
            Operator::Divide => numeric::div,
            _ => numeric::rem,
        };
        let values = kernel(&left, &right)?;
        // Floats go to an infinity or to NaN, where integers fail.
        if let Some(floats) = values.as_primitive_opt::<Float64Type>()
            && floats.values().iter().any(|value| !value.is_finite())
        {
            let [left, right] =
                [&left, &right].map(|side| side.as_primitive::<Float64Type>().values());
            for row in (0..floats.len())
                .filter(|&row| floats.is_valid(row) && !floats.value(row).is_finite())
            {
                if right[row] == 0.0 && matches!(self.0, Operator::Divide | Operator::Modulo) {
                    return Err(ArrowError::DivideByZero.into());
                } else if left[row].is_finite() && right[row].is_finite() {
                    return Err(ArrowError::ArithmeticOverflow(format!(
                        "{:e} {} {:e}",
                        left[row], self.0, right[row]
                    ))
                    .into());
                }
            }
        }
        Ok(values)
    }
}

/// Text as a double. Any other value stays as it is.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Numeric;

impl Function for Numeric {
    fn name(&self) -> String {
        "number".to_owned()
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        Ok(nullable(if is_text(&arguments[0]) {
            DataType::Float64
        } else {
            arguments[0].data_type().clone()
        }))
    }

    fn invoke(&self, arguments: &[ArrayRef], fields: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        if !is_text(&fields[0]) {
            return Ok(arguments[0].clone());
        }
        let read = |text: &str| {
            let (number, float) = (Number::parse(text.trim().as_bytes()), text.trim().parse().ok());
            let float = number.zip(float).filter(|(number, float)| number.survives_as(*float));
            float.map(|(_, float)| float).ok_or_else(|| no_number(text))
        };
        let texts = fit(&arguments[0], &DataType::Utf8)?;
        let floats = texts.as_string::<i32>().iter().map(|text| text.map(read).transpose());
        Ok(Arc::new(floats.collect::<Result<Float64Array>>()?))
    }

    fn simplify(&self, arguments: &[Expr], fields: &[FieldRef]) -> Result<Option<Expr>> {
        Ok((!is_text(&fields[0])).then(|| arguments[0].clone()))
    }
}

/// How the number that a text spells compares with another: -1, 0 or 1, by their digits. Text
/// that spells none is simply unequal, but has no order.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct OrderOfText {
    pub is_equality: bool,
}

impl Function for OrderOfText {
    fn name(&self) -> String {
        if self.is_equality { "differs" } else { "compare" }.to_owned()
    }

    fn field(&self, _: &[FieldRef]) -> Result<Field> {
        Ok(nullable(DataType::Int8))
    }

    fn invoke(&self, arguments: &[ArrayRef], _: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        let order = |(text, other): (&str, &str)| match [text, other]
            .map(|text| Number::parse(text.trim().as_bytes()))
        {
            [Some(number), Some(other)] => Ok(number.compare(&other) as i8),
            _ if self.is_equality => Ok(Ordering::Greater as i8),
            [number, _] => Err(no_number(if number.is_none() { text } else { other })),
        };
        let (texts, others) =
            (fit(&arguments[0], &DataType::Utf8)?, fit(&arguments[1], &DataType::Utf8)?);
        let pairs = texts.as_string::<i32>().iter().zip(others.as_string::<i32>());
        let orders = pairs.map(|(text, other)| text.zip(other).map(order).transpose());
        Ok(Arc::new(orders.collect::<Result<Int8Array>>()?))
    }
}

/// What `SUM` adds up. DataFusion's sums wrap, so they are made in a type that no table can fill.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Summand;

impl Function for Summand {
    fn name(&self) -> String {
        "wide".to_owned()
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        Ok(nullable(match Numeric.field(arguments)?.data_type() {
            DataType::Decimal128(precision, scale) => DataType::Decimal256(*precision, *scale),
            whole if whole.is_integer() || whole.is_null() => DataType::Decimal128(20, 0),
            other if other.is_numeric() || matches!(other, DataType::Duration(_)) => other.clone(),
            other => return plan_err!("SUM needs numbers, and has {other}"),
        }))
    }

    fn invoke(
        &self,
        arguments: &[ArrayRef],
        fields: &[FieldRef],
        result: &Field,
    ) -> Result<ArrayRef> {
        if let Some(integers) = arguments[0].as_primitive_opt::<Int64Type>() {
            return Ok(Arc::new(
                integers
                    .unary::<_, Decimal128Type>(i128::from)
                    .with_data_type(result.data_type().clone()),
            ));
        }
        Ok(fit(&Numeric.invoke(arguments, fields, result)?, result.data_type())?)
    }
}

/// The sum of [`Summand`]s in the type that it is due in, if that holds it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Total;

impl Function for Total {
    fn name(&self) -> String {
        "narrow".to_owned()
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        Ok(nullable(match arguments[0].data_type() {
            DataType::Decimal128(..) => DataType::Int64,
            DataType::Decimal256(precision, scale) => {
                DataType::Decimal128(38.min(*precision), *scale)
            }
            other => other.clone(),
        }))
    }

    fn invoke(&self, arguments: &[ArrayRef], _: &[FieldRef], result: &Field) -> Result<ArrayRef> {
        let expected = || format!("a sum that {} holds", result.data_type());
        fit(&arguments[0], result.data_type())
            .map_err(|_| refused(Cause::whole(expected(), "an overflow")))
    }
}
