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

/// Appends `true` or `false`.
#[inline]
pub fn boolean(value: bool, out: &mut Vec<u8>) {
    out.extend_from_slice(if value { b"true" } else { b"false" });
}

/// Appends an integer's digits.
#[inline]
pub fn integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Appends the shortest digits that read back as `value`, or `NaN`, `Infinity` or `-Infinity`.
#[inline]
pub fn float(value: impl zmij::Float + Into<f64> + Copy, out: &mut Vec<u8>) {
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
