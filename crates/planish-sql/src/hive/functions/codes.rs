//! Hashes, other bases, and the parts of URLs.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{Expr, lit};
use planish_decode::json::write;
use planish_schema::Scalar::{self, Bytes, Float64, Int64, Text};
use planish_schema::hive::type_name;
use sha1::Digest;

use super::{Entry, MANY, standard};
use crate::hive::call::Call;
use crate::hive::rows::Row;

pub(super) const FUNCTIONS: &[Entry] = &[
    ("hex", 1..=1, |call| match call.arguments[0].ty().is_integer() {
        true => call.rows(&[Int64], |row| Some(format!("{:X}", row.long(0)?))),
        false => call.rows(&[Bytes], |row| Some(hex(row.bytes(0)?).to_uppercase())),
    }),
    ("unhex", 1..=1, |call| call.rows(&[Text], |row| unhex(row.text(0)?))),
    ("bin", 1..=1, |call| call.rows(&[Int64], |row| Some(format!("{:b}", row.long(0)?)))),
    ("conv", 3..=3, |call| {
        call.rows(&[Text, Int64], |row| convert_base(row.text(0)?, row.long(1)?, row.long(2)?))
    }),
    ("base64", 1..=1, |call| {
        call.rows(&[Bytes], |row| {
            let mut out = Vec::new();
            write::base64(row.bytes(0)?, &mut out);
            String::from_utf8(out).ok()
        })
    }),
    ("unbase64", 1..=1, |call| call.rows(&[Bytes], |row| planish_decode::base64(row.bytes(0)?))),
    ("md5", 1..=1, |call| digest(call, "md5")),
    ("sha sha1", 1..=1, |call| {
        call.rows(&[Bytes], |row| Some(hex(&sha1::Sha1::digest(row.bytes(0)?))))
    }),
    ("sha2", 2..=2, |call| match call.arguments[1].integer() {
        Some(0) => digest(call, "sha256"),
        Some(bits @ (224 | 256 | 384 | 512)) => digest(call, &format!("sha{bits}")),
        _ => plan_err!("the number of bits must be 224, 256, 384 or 512"),
    }),
    ("crc32", 1..=1, |call| {
        call.rows(&[Bytes], |row| Some(i64::from(crc32fast::hash(row.bytes(0)?))))
    }),
    ("hash", 1..=MANY, hash),
    ("parse_url", 2..=3, |call| call.or(2, [lit("")])?.parts(&[Text], url_part)),
];

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

fn unhex(text: &str) -> Option<Vec<u8>> {
    let digits: Vec<_> = text.chars().map(|c| c.to_digit(16)).collect::<Option<_>>()?;
    Some(
        digits
            .rchunks(2)
            .rev()
            .map(|pair| pair.iter().fold(0, |byte, digit| byte << 4 | *digit as u8))
            .collect(),
    )
}

fn digest(call: &Call, algorithm: &str) -> Result<Expr> {
    let bytes = standard("digest", vec![call.get(0, Bytes)?, lit(algorithm)])?;
    standard("encode", vec![bytes, lit("hex")])
}

/// The number has 64 bits, and no sign unless the new base is negative. It ends at the first
/// character that is no digit.
fn convert_base(text: &str, from: i64, to: i64) -> Option<String> {
    let base = |base: i64| Some(base.unsigned_abs()).filter(|base| (2..=36).contains(base));
    let (from, is_signed, to, text) = (base(from)?, to < 0, base(to)?, text.trim());
    let mut digits =
        text.strip_prefix('-').unwrap_or(text).chars().map_while(|c| c.to_digit(from as u32));
    let size = digits
        .try_fold(0_u64, |sum, digit| sum.checked_mul(from)?.checked_add(digit.into()))
        .unwrap_or(u64::MAX);
    let value = if text.starts_with('-') { size.wrapping_neg() } else { size };
    let is_negative = is_signed && value.cast_signed() < 0;
    let rests = std::iter::successors(
        Some(if is_negative { value.wrapping_neg() } else { value }),
        |rest| Some(rest / to).filter(|rest| *rest > 0),
    );
    let digits: Vec<_> =
        rests.filter_map(|rest| char::from_digit((rest % to) as u32, to as u32)).collect();
    Some(
        is_negative
            .then_some('-')
            .into_iter()
            .chain(digits.into_iter().rev())
            .collect::<String>()
            .to_uppercase(),
    )
}

/// Java's hash codes, combined as those of a list are.
fn hash(call: &Call) -> Result<Expr> {
    let wanted = |ty| match ty {
        DataType::Int32 | DataType::Int64 | DataType::Boolean | DataType::Null => Ok(Int64),
        DataType::Float64 => Ok(Float64),
        DataType::Utf8 => Ok(Bytes),
        other => plan_err!("{} is not supported", type_name(&other)),
    };
    let types: Vec<Scalar> =
        call.arguments.iter().map(|value| wanted(value.ty())).collect::<Result<_>>()?;
    let are_long: Vec<_> =
        call.arguments.iter().map(|value| value.ty() == DataType::Int64).collect();
    // The name tells an `int` from a `bigint`, which differ below zero.
    let name: String = are_long
        .iter()
        .fold("hash".to_owned(), |name, &is_long| name + if is_long { "_long" } else { "_" });
    Call { name: &name, arguments: call.arguments.clone() }.rows(&types, move |row| {
        let combine = |sum: i32, part: i32| sum.wrapping_mul(31).wrapping_add(part);
        let fold = |bits: i64| (bits ^ (bits.cast_unsigned() >> 32).cast_signed()) as i32;
        let code = |(at, &is_long): (usize, &bool)| {
            let integer = row.long(at).map(|long| if is_long { fold(long) } else { long as i32 });
            let text = || {
                Some(row.bytes(at)?.iter().map(|byte| byte.cast_signed().into()).fold(0, combine))
            };
            integer
                .or(row.double(at).map(|double| fold(double.to_bits().cast_signed())))
                .or_else(text)
                .unwrap_or(0)
        };
        Some(are_long.iter().enumerate().map(code).fold(0, combine))
    })
}

/// As it is spelt: Java's `URL` does not normalise.
fn url_part(row: Row<'_>) -> Option<&str> {
    fn cut(text: &str, mark: char) -> (&str, Option<&str>) {
        text.split_once(mark).map_or((text, None), |(before, after)| (before, Some(after)))
    }
    let (protocol, rest) = row.text(0)?.trim().split_once("://")?;
    let (rest, reference) = cut(rest, '#');
    let (authority, file) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (path, query) = cut(file, '?');
    let (user, host) =
        authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
    match (row.text(1)?, row.text(2)?) {
        ("PROTOCOL", "") => Some(protocol),
        ("AUTHORITY", "") => Some(authority),
        ("USERINFO", "") => user,
        ("HOST", "") => Some(
            host.rsplit_once(':')
                .filter(|(_, port)| !port.ends_with(']'))
                .map_or(host, |pair| pair.0),
        ),
        ("FILE", "") => Some(file),
        ("PATH", "") => Some(path),
        ("REF", "") => reference,
        ("QUERY", "") => query,
        ("QUERY", key) => {
            query?.split('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
        }
        _ => None,
    }
}
