//! How each scalar is spelt in output. Dynamic columns and every text format share these.

use base64::Engine;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::scan::{BLOCK, load, string_stops};
pub use crate::temporal::{write_date as date, write_time as time, write_timestamp as timestamp};

/// Appends `text` as a JSON string.
pub fn string(text: &[u8], out: &mut Vec<u8>) {
    dispatch!(Level::new(), simd => string_within(simd, text, 0, text.len(), out));
}

/// Appends `data[start..end]` as a JSON string. The bytes that follow let it work in whole blocks.
#[inline(always)]
pub fn string_within<S: Simd>(simd: S, data: &[u8], start: usize, end: usize, out: &mut Vec<u8>) {
    out.push(b'"');
    let mut at = start;
    loop {
        let block = load(simd, data, at);
        let written = out.len();
        out.extend_from_slice(&block.to_array());
        let plain = string_stops(block).trailing_zeros() as usize;
        if at + plain >= end {
            out.truncate(written + (end - at));
            return out.push(b'"');
        }
        at += plain;
        if plain < BLOCK {
            out.truncate(written + plain);
            escape(data[at], out);
            at += 1;
        }
    }
}

fn escape(byte: u8, out: &mut Vec<u8>) {
    let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit & 15)];
    let letter = match byte {
        b'"' | b'\\' => byte,
        b'\n' => b'n',
        b'\r' => b'r',
        b'\t' => b't',
        0x08 => b'b',
        0x0c => b'f',
        _ => return out.extend([b'\\', b'u', b'0', b'0', hex(byte >> 4), hex(byte)]),
    };
    out.extend([b'\\', letter]);
}

/// Appends what `write` does, in double quotes. It must need no escape.
#[inline]
pub fn quoted(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    out.push(b'"');
    write(out);
    out.push(b'"');
}

/// Appends the first `length` bytes of `word`. A copy of a fixed size needs no call and no branch.
#[inline(always)]
fn part_of(word: u64, length: usize, out: &mut Vec<u8>) {
    let end = out.len() + length;
    out.extend_from_slice(&word.to_le_bytes());
    out.truncate(end);
}

/// Appends `true` or `false`.
#[inline]
pub fn boolean(value: bool, out: &mut Vec<u8>) {
    let words = [*b"false   ", *b"true    "];
    part_of(u64::from_le_bytes(words[usize::from(value)]), 5 - usize::from(value), out);
}

const EIGHT_DIGITS: u64 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The eight digits of `value`, a byte each, with the first lowest.
#[inline(always)]
fn spread(value: u64) -> u64 {
    // Fours, then pairs, then digits. Each product and shift is a division of all lanes at once.
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x7f_0000_007f;
    let pairs = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (pairs * 103) >> 10 & 0x000f_000f_000f_000f;
    tens | (pairs - 10 * tens) << 8
}

/// Appends a number of at most eight digits.
#[inline(always)]
fn small(is_negative: bool, magnitude: u64, out: &mut Vec<u8>) {
    part_of(b'-'.into(), is_negative.into(), out);
    let digits = spread(magnitude);
    let zeros = (digits | 1 << 56).trailing_zeros() / 8;
    part_of((digits | ZEROS) >> (8 * zeros), 8 - zeros as usize, out);
}

/// Appends an integer's digits.
#[inline]
pub fn integer(value: impl itoa::Integer + TryInto<i64>, out: &mut Vec<u8>) {
    match value.try_into().map(|value| (value < 0, value.unsigned_abs())) {
        Ok((is_negative, magnitude @ ..EIGHT_DIGITS)) => small(is_negative, magnitude, out),
        Ok((is_negative, magnitude)) if magnitude < EIGHT_DIGITS * EIGHT_DIGITS => {
            small(is_negative, magnitude / EIGHT_DIGITS, out);
            part_of(spread(magnitude % EIGHT_DIGITS) | ZEROS, 8, out);
        }
        _ => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
    }
}

/// Appends `value` if it has at most eight digits before the point and seven after, as prices and
/// coordinates do. No two decimals of 15 digits share a double, so these digits are its shortest.
#[inline(always)]
fn short_double(value: f64, out: &mut Vec<u8>) -> bool {
    const UNIT: u64 = EIGHT_DIGITS / 10;
    let scaled = (value.abs() * UNIT as f64 + 0.5) as i64;
    if !(1e-4..1e8).contains(&value.abs()) || scaled as f64 / UNIT as f64 != value.abs() {
        return false;
    }
    small(value < 0.0, scaled as u64 / UNIT, out);
    let fraction = spread(scaled as u64 % UNIT);
    let zeros = (fraction | 1 << 8).leading_zeros() as usize / 8;
    part_of(fraction | ZEROS << 8 | u64::from(b'.'), 8 - zeros, out);
    true
}

/// Appends the shortest digits that read back as `value`, or `NaN`, `Infinity` or `-Infinity`.
#[inline]
pub fn float<F: zmij::Float + Into<f64> + Copy>(value: F, out: &mut Vec<u8>) {
    if size_of::<F>() == 8 && short_double(value.into(), out) {
        return;
    }
    let mut buffer = zmij::Buffer::new();
    let text = match value.into() {
        wide if wide.is_finite() => buffer.format_finite(value),
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    };
    out.extend_from_slice(text.as_bytes());
}

/// As [`float`], quoting the three words that JSON has no number for.
#[inline]
pub fn json_float(value: impl zmij::Float + Into<f64> + Copy, out: &mut Vec<u8>) {
    if value.into().is_finite() { float(value, out) } else { quoted(out, |out| float(value, out)) }
}

/// Appends a float as Java spells it: `3.0`, and `1.0E10` from 10^7 up and below 10^-3.
pub fn java_float(value: f64, out: &mut Vec<u8>) {
    if !value.is_finite() || value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
        return float(value, out);
    }
    let text = format!("{value:E}");
    out.extend(if text.contains('.') { text } else { text.replace('E', ".0E") }.bytes());
}

/// Appends `unscaled / 10^scale` with every digit of its scale.
pub fn decimal(unscaled: i128, scale: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(unscaled.unsigned_abs()).as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    if unscaled < 0 {
        out.push(b'-');
    }
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(fraction);
    }
}

/// Appends a UUID in the 8-4-4-4-12 form.
pub fn uuid(bytes: [u8; 16], out: &mut Vec<u8>) {
    let digits = format!("{:032x}", u128::from_be_bytes(bytes));
    out.extend([0..8, 8..12, 12..16, 16..20, 20..32].map(|at| &digits[at]).join("-").bytes());
}

/// Appends `bytes` in padded base64.
pub fn base64(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(base64::prelude::BASE64_STANDARD.encode(bytes).as_bytes());
}
