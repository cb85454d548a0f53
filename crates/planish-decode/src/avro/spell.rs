//! A value of any type as its column stores it, or as JSON.

use std::borrow::Cow;

use planish_schema::avro::{Encoding, Wire};
use planish_schema::{Scalar, Unit};

use super::wire::{Reader, Walk, deeper};
use crate::Number;
use crate::binary::{Flaw, Outcome, utf8};
use crate::coerce::Datum;
use crate::json::write;

/// Finding the digits of a longer decimal would take too long.
const MAX_DECIMAL_BYTES: usize = 1024;

impl<'a> Reader<'a> {
    /// The next value, which has no parts.
    pub fn datum(&mut self, encoding: Encoding, scalar: &'a Scalar) -> Outcome<Datum<'a>> {
        Ok(match scalar {
            Scalar::Null => Datum::Null,
            Scalar::Boolean => Datum::Boolean(self.boolean()?),
            Scalar::Float32 => Datum::Float32(f32::from_le_bytes(self.array()?)),
            Scalar::Float64 => Datum::Float64(f64::from_le_bytes(self.array()?)),
            Scalar::Int32 | Scalar::Date | Scalar::Time(Unit::Millis) => Datum::Int32(self.int()?),
            Scalar::Enum(names) => {
                let symbol = &names.symbols[self.choice(names.symbols.len(), "symbols")?];
                Datum::Bytes(symbol.as_bytes().into())
            }
            _ => match encoding {
                Encoding::Varint => Datum::Int64(self.long()?),
                Encoding::Fixed(16) if *scalar == Scalar::Uuid => {
                    let mut text = Vec::new();
                    write::uuid(self.array()?, &mut text);
                    Datum::Bytes(text.into())
                }
                Encoding::Fixed(size) => of_bytes(self.take(size)?, scalar)?,
                Encoding::Sized => of_bytes(self.sized()?, scalar)?,
            },
        })
    }
}

fn of_bytes<'a>(bytes: &'a [u8], scalar: &Scalar) -> Outcome<Datum<'a>> {
    Ok(match *scalar {
        Scalar::Text | Scalar::Uuid => Datum::Bytes(utf8(bytes)?.into()),
        Scalar::Decimal { precision: precision @ ..=Scalar::MAX_PRECISION, .. } => {
            let unscaled = bytes.iter().try_fold(-i128::from(is_negative(bytes)), |sum, &byte| {
                Some(sum.checked_mul(256)? | i128::from(byte))
            });
            let fitting = unscaled.filter(|it| it.unsigned_abs() < 10_u128.pow(precision));
            Datum::Decimal(fitting.ok_or_else(|| Flaw::new(scalar, "more digits"))?)
        }
        Scalar::Decimal { scale, .. } => Datum::Bytes(long_decimal(bytes, scale.into())?),
        Scalar::BigDecimal => {
            let mut parts = Reader { bytes, at: 0 };
            Datum::Bytes(long_decimal(parts.sized()?, parts.int()?.into())?)
        }
        _ => Datum::Bytes(bytes.into()),
    })
}

fn is_negative(bytes: &[u8]) -> bool {
    bytes.first().is_some_and(|&first| first >= 0x80)
}

/// The JSON of `unscaled / 10^scale`, where that is in two's complement with its high byte first.
fn long_decimal<'a>(unscaled: &[u8], scale: i64) -> Outcome<Cow<'a, [u8]>> {
    const BASE: u64 = 1_000_000_000;
    if unscaled.len() > MAX_DECIMAL_BYTES {
        let limit = format!("a decimal of up to {MAX_DECIMAL_BYTES} bytes");
        return Err(Flaw::new(limit, unscaled.len()));
    }
    // Nine digits each, the lowest first. A negative number is its complement plus one.
    let (mut groups, negative) = (vec![0], is_negative(unscaled));
    let steps = unscaled.iter().map(|&byte| (256, if negative { !byte } else { byte }));
    for (factor, addend) in steps.chain([(1, negative.into())]) {
        let mut carry = u64::from(addend);
        for group in &mut groups {
            let sum = *group * factor + carry;
            (*group, carry) = (sum % BASE, sum / BASE);
        }
        groups.extend((carry > 0).then_some(carry));
    }
    let digits: String = groups.iter().rev().map(|group| format!("{group:09}")).collect();
    let (text, mut json) =
        (format!("{}{digits}e{}", if negative { "-" } else { "" }, -scale), Vec::new());
    Number::parse(text.as_bytes()).iter().for_each(|number| number.write(&mut json));
    Ok(json.into())
}

impl Walk<'_> {
    /// Appends the next value, which lies inside `depth` containers, as JSON.
    pub fn json(
        &mut self,
        reader: &mut Reader,
        wire: &Wire,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Outcome {
        let writer = self.writer;
        self.count_empty(wire.is_empty(&writer.records).into())?;
        let wire = reader.branch(wire)?;
        let mut item = |reader: &mut Reader, key: Option<&[u8]>, wire, out: &mut Vec<u8>| {
            if let Some(key) = key {
                write::string(key, out);
                out.push(b':');
            }
            self.json(reader, wire, deeper(depth)?, out).map(|()| out.push(b','))
        };
        let closing = match wire {
            Wire::Leaf(encoding, scalar) => {
                let mut own = *reader;
                own.datum(*encoding, scalar)?.write_json(scalar, out);
                reader.at = own.at;
                return Ok(());
            }
            Wire::Json | Wire::Union(_) => {
                return reader.text().map(|text| write::string(text, out));
            }
            Wire::Record(id) => {
                out.push(b'{');
                for (field, wire) in
                    writer.schema[*id].fields.iter().zip(&writer.records[id.0].fields)
                {
                    item(reader, Some(field.name.as_bytes()), wire, out)?;
                }
                b'}'
            }
            Wire::Array(inner) | Wire::Map(inner) => {
                let has_keys = matches!(wire, Wire::Map(_));
                out.push(if has_keys { b'{' } else { b'[' });
                while let count @ 1.. = reader.block()? {
                    for _ in 0..count {
                        let key = has_keys.then(|| reader.text()).transpose()?;
                        item(reader, key, inner, out)?;
                    }
                }
                if has_keys { b'}' } else { b']' }
            }
        };
        out.pop_if(|last| *last == b',');
        out.push(closing);
        Ok(())
    }
}
