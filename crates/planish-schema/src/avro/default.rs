//! Field defaults. Avro spells them as the input does, except that bytes (and so decimals) are
//! strings with one character for each byte.

use serde_json::Value;

use crate::{Record, Scalar, Type};

/// The default `value` of a `ty`, as JSON that a record could hold.
pub(super) fn to_input(value: &Value, ty: &Type, records: &[Record]) -> String {
    let members = |object: &serde_json::Map<String, Value>, type_of: &dyn Fn(&str) -> Type| {
        let members = object.iter().map(|(key, value)| {
            format!("{}:{}", Value::from(key.as_str()), to_input(value, &type_of(key), records))
        });
        format!("{{{}}}", members.collect::<Vec<_>>().join(","))
    };
    match (value, ty) {
        (Value::String(text), Type::Scalar(scalar)) => {
            from_characters(text, scalar).unwrap_or_else(|| value.to_string())
        }
        (Value::Array(values), Type::List(element)) => {
            let values = values.iter().map(|value| to_input(value, &element.ty, records));
            format!("[{}]", values.collect::<Vec<_>>().join(","))
        }
        (Value::Object(object), Type::Map(inner)) => members(object, &|_| inner.ty.clone()),
        (Value::Object(object), Type::Record(id)) => members(object, &|key| {
            let field = records[id.0].fields.iter().find(|field| field.name == key);
            field.map_or(Type::Any, |field| field.slot.ty.clone())
        }),
        (_, Type::Union(branches)) => to_input(value, &branches[0], records),
        _ => value.to_string(),
    }
}

fn from_characters(text: &str, scalar: &Scalar) -> Option<String> {
    let bytes: Vec<u8> = text.chars().map(|c| u8::try_from(c).ok()).collect::<Option<_>>()?;
    match *scalar {
        Scalar::Bytes | Scalar::Fixed(_) => Some(Value::from(bytes).to_string()),
        // People write "0.00" and mean zero, not the four bytes that Avro sees there. Lone
        // digits are left to Avro: "0" is how it spells 48.
        Scalar::Decimal { .. }
            if text.contains('.') && text.parse::<serde_json::Number>().is_ok() =>
        {
            Some(text.to_owned())
        }
        Scalar::Decimal { scale, .. } => decimal(&bytes, scale),
        // The number of bytes, those bytes and the scale. Both numbers are doubled.
        Scalar::BigDecimal => match &bytes[..] {
            [length, digits @ .., scale @ ..0x80]
                if usize::from(*length) == 2 * digits.len() && scale % 2 == 0 =>
            {
                decimal(digits, (scale / 2).into())
            }
            _ => None,
        },
        _ => None,
    }
}

fn decimal(bytes: &[u8], scale: u32) -> Option<String> {
    let sign = if bytes.first().is_some_and(|&first| first >= 0x80) { -1 } else { 0 };
    let unscaled = bytes.iter().fold(sign, |sum: i128, &byte| sum << 8 | i128::from(byte));
    (bytes.len() <= 16).then(|| format!("{unscaled}e-{scale}"))
}
