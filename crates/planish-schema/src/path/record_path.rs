//! NiFi's RecordPath. A bare name may hold dots and dashes, so `/a.b` is one field.

use super::{Cursor, PathError, Step};

pub(super) fn steps(cursor: &mut Cursor) -> Result<Vec<Step>, PathError> {
    let mut steps = Vec::new();
    if cursor.rest().trim() == "/" {
        return Ok(steps);
    }
    while !cursor.rest().is_empty() {
        if cursor.rest().starts_with("//") {
            return Err(cursor.unsupported("descent with `//` is"));
        }
        steps.push(if cursor.eat("[") {
            cursor.bracketed(unescape, Step::Key)?
        } else if cursor.eat("/") {
            field(cursor)?
        } else {
            return Err(cursor.error("expected `/` or `[`; write a name with spaces as /'a b'"));
        });
        cursor.skip_space();
    }
    Ok(steps)
}

fn field(cursor: &mut Cursor) -> Result<Step, PathError> {
    cursor.skip_space();
    if cursor.eat("*") {
        return Ok(Step::Each);
    }
    if let Some(name) = cursor.quoted(unescape)? {
        return Ok(Step::Field(name));
    }
    if cursor.rest().starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == '-') {
        return Err(cursor.error("a name that starts with a digit, `.` or `-` needs quotes"));
    }
    match cursor.take_while(|c| !c.is_whitespace() && !"/[]*\"',=?<>()".contains(c)) {
        "" => Err(cursor.error("expected a name")),
        name => Ok(Step::Field(name.to_owned())),
    }
}

/// Any other backslash is kept, so that a regular expression needs no doubling.
fn unescape(cursor: &mut Cursor, text: &mut String) -> Result<(), PathError> {
    let escapes = [("'", "'"), ("\"", "\""), ("n", "\n"), ("r", "\r"), ("t", "\t"), ("\\", "\\\\")];
    let known = escapes.into_iter().find(|(letter, _)| cursor.eat(letter));
    *text += known.map_or("\\", |(_, meaning)| meaning);
    Ok(())
}
