//! JSONPath, as Druid's library spells it: `$` is optional, and a dotted name may hold `-`.

use super::{Cursor, PathError, Step};

pub(super) fn steps(cursor: &mut Cursor) -> Result<Vec<Step>, PathError> {
    let mut steps = Vec::new();
    if !cursor.eat("$") && !cursor.rest().starts_with(['[', '.']) {
        steps.push(dotted(cursor)?);
    }
    while !cursor.rest().trim().is_empty() {
        if cursor.rest().starts_with("..") {
            return Err(cursor.unsupported("descent with `..` is"));
        }
        steps.push(if cursor.eat("[") || cursor.eat(".[") {
            cursor.bracketed(unescape, Step::Member)?
        } else if cursor.eat(".") {
            dotted(cursor)?
        } else {
            return Err(cursor.error("expected `.` or `[`; write a name with spaces as ['a b']"));
        });
    }
    Ok(steps)
}

fn dotted(cursor: &mut Cursor) -> Result<Step, PathError> {
    if cursor.eat("*") {
        return Ok(Step::Each);
    }
    let name = cursor.take_while(|c| !c.is_whitespace() && !matches!(c, '.' | '[' | '('));
    if cursor.rest().starts_with('(') {
        return Err(cursor.unsupported(&format!("the function `{name}` is")));
    }
    if name.is_empty() {
        return Err(cursor.error("expected a name"));
    }
    Ok(Step::Member(name.to_owned()))
}

fn unescape(cursor: &mut Cursor, text: &mut String) -> Result<(), PathError> {
    let rest = cursor.rest();
    if rest.starts_with('u') {
        let digits = rest.get(1..5).unwrap_or_default();
        let code = u32::from_str_radix(digits, 16).ok().and_then(char::from_u32);
        text.push(code.ok_or_else(|| cursor.error("expected a character as four hex digits"))?);
        cursor.eat(&rest[..5]);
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
