//! JSONPath, as Druid's library spells it: `$` is optional, and a dotted name may hold `-`.

use super::{Cursor, Expr, Origin, PathError, Step, Wildcard};

pub(super) fn parse(cursor: &mut Cursor) -> Result<Expr, PathError> {
    let mut steps = Vec::new();
    if !cursor.token("$") && !cursor.rest().starts_with(['[', '.']) {
        steps.push(dotted(cursor)?);
    }
    while !cursor.rest().trim().is_empty() {
        if cursor.rest().starts_with("..") {
            return Err(cursor.unsupported("descent with `..` is"));
        }
        let step = if cursor.eat("[") || cursor.eat(".[") {
            bracketed(cursor)?
        } else if cursor.eat(".") {
            dotted(cursor)?
        } else {
            return Err(cursor.error("expected `.` or `[`; write a name with spaces as ['a b']"));
        };
        cursor.push_step(&mut steps, step)?;
    }
    Ok(Expr::Steps(Origin::Root, steps))
}

/// What stands between `[`, which has been read, and `]`.
fn bracketed(cursor: &mut Cursor) -> Result<Step, PathError> {
    let step = if cursor.token("*") {
        Step::Each(Wildcard::Any)
    } else if let Some(name) = cursor.quoted(unescape)? {
        Step::Member(name)
    } else if let Some(index) = cursor.integer()? {
        Step::Index(index)
    } else if cursor.rest().starts_with('?') {
        return Err(cursor.unsupported("filters are"));
    } else {
        return Err(cursor.error("expected an index or a quoted name"));
    };
    cursor.skip_space();
    if cursor.rest().starts_with([',', ':']) {
        return Err(cursor.unsupported("ranges and lists are"));
    }
    cursor.expect("]").map(|()| step)
}

fn dotted(cursor: &mut Cursor) -> Result<Step, PathError> {
    if cursor.eat("*") {
        return Ok(Step::Each(Wildcard::Any));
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
