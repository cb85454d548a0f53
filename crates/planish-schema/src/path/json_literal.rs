//! The values that a JSONPath can spell: JSON with either quote, and regular expressions.

use super::{Cursor, Expr, PathError};

pub(super) fn literal(cursor: &mut Cursor) -> Result<Expr, PathError> {
    let start = cursor.position();
    if let Some(text) = string(cursor)? {
        return Ok(Expr::Text(text, start));
    }
    let json = json(cursor)?;
    Ok(json.parse().map_or(Expr::Json(json), Expr::Integer))
}

/// A string, if one starts here.
pub(super) fn string(cursor: &mut Cursor) -> Result<Option<String>, PathError> {
    cursor.quoted(unescape)
}

/// `/pattern/flags`, as the text of a pattern that sets those flags itself.
pub(super) fn regex(cursor: &mut Cursor) -> Result<Expr, PathError> {
    cursor.skip_space();
    let start = cursor.position();
    if !cursor.eat("/") {
        return Err(cursor.error("expected a regular expression, such as /a.*/i"));
    }
    let mut is_escaped = false;
    let pattern = cursor.take_while(|c| {
        let is_within = is_escaped || c != '/';
        is_escaped = !is_escaped && c == '\\';
        is_within
    });
    if !cursor.eat("/") {
        return Err(cursor.error_at(start, "this regular expression is never closed"));
    }
    let written = cursor.take_while(|c| "imsxduU".contains(c));
    if cursor.rest().starts_with(char::is_alphabetic) {
        return Err(cursor.error("expected a flag: `i`, `m`, `s` or `x`"));
    }
    // Java's `d` and `u` ask for what is so here anyway, and its `U` includes `u`.
    let flags = "imsx".chars().filter(|&flag| written.contains(flag));
    let flags: String = flags.map(|flag| format!("(?{flag})")).collect();
    Ok(Expr::Text(flags + pattern, start))
}

/// Any value, as compact JSON.
fn json(cursor: &mut Cursor) -> Result<String, PathError> {
    if let Some(text) = string(cursor)? {
        return Ok(serde_json::Value::from(text).to_string());
    }
    if cursor.eat("[") {
        return Ok(format!("[{}]", parts(cursor, json, "]")?));
    }
    if cursor.eat("{") {
        return Ok(format!("{{{}}}", parts(cursor, member, "}")?));
    }
    let start = cursor.position();
    let word = cursor.take_while(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    if let Ok(integer) = word.parse::<i64>() {
        return Ok(integer.to_string());
    }
    // Only a number, `true`, `false` or `null` is made of these characters.
    match serde_json::from_str::<serde_json::Value>(word) {
        Ok(_) => Ok(word.to_owned()),
        Err(_) => Err(cursor.error_at(start, "expected a value, such as 1, 'a', true or [1, 2]")),
    }
}

fn member(cursor: &mut Cursor) -> Result<String, PathError> {
    if !cursor.rest().starts_with(['\'', '"']) {
        return Err(cursor.error("expected a quoted name"));
    }
    let name = json(cursor)?;
    cursor.expect(":")?;
    cursor.skip_space();
    Ok(format!("{name}:{}", json(cursor)?))
}

/// What an array or an object holds, up to its `end`.
fn parts(
    cursor: &mut Cursor,
    part: fn(&mut Cursor) -> Result<String, PathError>,
    end: &str,
) -> Result<String, PathError> {
    if cursor.token(end) {
        return Ok(String::new());
    }
    let parts = cursor.nested(|cursor| cursor.list(part))?;
    cursor.expect(end).map(|()| parts.join(","))
}

fn unescape(cursor: &mut Cursor, text: &mut String) -> Result<(), PathError> {
    let rest = cursor.rest();
    if rest.starts_with('u') {
        // A character beyond 16 bits is two escapes.
        let unit = |at: usize| u16::from_str_radix(rest.get(at..at + 4)?, 16).ok();
        let second = unit(7).filter(|_| rest.get(5..7) == Some("\\u"));
        let decoded = unit(1)
            .and_then(|first| char::decode_utf16([first].into_iter().chain(second)).next()?.ok());
        let c = decoded.ok_or_else(|| cursor.error("expected a character as four hex digits"))?;
        text.push(c);
        cursor.eat(&rest[..6 * c.len_utf16() - 1]);
    } else if let Some(c) = rest.chars().next() {
        text.push(match c {
            'b' => '\u{8}',
            'f' => '\u{c}',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            other => other,
        });
        cursor.eat(&rest[..c.len_utf8()]);
    }
    Ok(())
}
