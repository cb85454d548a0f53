//! NiFi's RecordPath. A bare name may hold dots and dashes, so `/a.b` is one field.

use std::ops::RangeInclusive;

use super::{Check, Cursor, Expr, Function, Origin, PathError, Step, Test, Wildcard};
use crate::did_you_mean;

/// The longer come first.
const OPERATORS: [(&str, Check); 6] = [
    ("!=", Check::NotEqual),
    ("<=", Check::LessOrEqual),
    (">=", Check::GreaterOrEqual),
    ("=", Check::Equal),
    ("<", Check::Less),
    (">", Check::Greater),
];

/// Each filter with its number of arguments.
const FILTERS: [(&str, Check, usize); 7] = [
    ("contains", Check::Contains, 2),
    ("containsRegex", Check::ContainsRegex, 2),
    ("endsWith", Check::EndsWith, 2),
    ("isBlank", Check::IsBlank, 1),
    ("isEmpty", Check::IsEmpty, 1),
    ("matchesRegex", Check::MatchesRegex, 2),
    ("startsWith", Check::StartsWith, 2),
];

pub(super) fn parse(cursor: &mut Cursor) -> Result<Expr, PathError> {
    let expr = comparison(cursor)?;
    if !cursor.rest().is_empty() {
        return Err(cursor.error(match expr {
            Expr::Steps(..) => "expected `/` or `[`; write a name with spaces as /'a b'",
            _ => "expected the end of the path",
        }));
    }
    Ok(expr)
}

/// An expression, compared with another or not.
fn comparison(cursor: &mut Cursor) -> Result<Expr, PathError> {
    let left = cursor.nested(operand)?;
    let Some((_, check)) = OPERATORS.into_iter().find(|(symbol, _)| cursor.token(symbol)) else {
        return Ok(left);
    };
    let right = Some(cursor.nested(operand)?);
    cursor.skip_space();
    Ok(Expr::Test(Test { left, check, right, is_negated: false }.into()))
}

fn test(cursor: &mut Cursor) -> Result<Box<Test>, PathError> {
    match comparison(cursor)? {
        Expr::Test(test) => Ok(test),
        _ => Err(cursor.error("expected a comparison, such as `= 1`")),
    }
}

fn operand(cursor: &mut Cursor) -> Result<Expr, PathError> {
    cursor.skip_space();
    let start = cursor.position();
    if let Some(text) = cursor.quoted(unescape)? {
        return Ok(Expr::Text(text, start));
    }
    if let Some(integer) = cursor.integer()? {
        if cursor.rest().starts_with('.') {
            return Err(cursor.error_at(start, "a number with a fraction needs quotes: '2.5'"));
        }
        return Ok(Expr::Integer(integer));
    }
    if cursor.rest().starts_with(['/', '.', '[']) {
        return steps(cursor);
    }
    let name = bare_name(cursor);
    if name.is_empty() || !cursor.token("(") {
        let cause =
            "expected a path that starts with `/` or `.`, a quoted string, a number or a call";
        return Err(cursor.error_at(start, cause));
    }
    call(cursor, name, start)
}

/// What follows the parenthesis of a call that begins at `start`.
fn call(cursor: &mut Cursor, name: &str, start: usize) -> Result<Expr, PathError> {
    if name == "not" {
        let mut test = test(cursor)?;
        test.is_negated ^= true;
        return cursor.expect(")").map(|()| Expr::Test(test));
    }
    let mut arguments = |arity: RangeInclusive<usize>| {
        let mut arguments = Vec::new();
        if !cursor.token(")") {
            arguments = cursor.list(comparison)?;
            cursor.expect(")")?;
        }
        let wanted = match (*arity.start(), *arity.end()) {
            _ if name.ends_with("Of") && name != "arrayOf" && arguments.len() % 2 == 1 => {
                "a value for each key".to_owned()
            }
            _ if arity.contains(&arguments.len()) => return Ok(arguments),
            (1, 1) => "1 argument".to_owned(),
            (least, usize::MAX) => format!("{least} or more arguments"),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        Err(cursor.error_at(start, format!("`{name}` takes {wanted}")))
    };
    if let Some(&function) = Function::ALL.iter().find(|function| function.name() == name) {
        return Ok(Expr::Call(function, arguments(function.arity())?));
    }
    if let Some((_, check, count)) = FILTERS.into_iter().find(|filter| filter.0 == name) {
        let mut sides = arguments(count..=count)?;
        let (left, right) = (sides.remove(0), sides.pop());
        return Ok(Expr::Test(Test { left, check, right, is_negated: false }.into()));
    }
    let names = Function::ALL.iter().map(|function| function.name());
    let nearest = did_you_mean(name, names.chain(FILTERS.map(|filter| filter.0)).chain(["not"]));
    Err(cursor.error_at(start, format!("there is no function `{name}`{nearest}")))
}

fn steps(cursor: &mut Cursor) -> Result<Expr, PathError> {
    let mut steps = Vec::from_iter(cursor.eat("..").then_some(Step::Parent));
    let origin = if !steps.is_empty() || cursor.eat(".") { Origin::Current } else { Origin::Root };
    loop {
        let step = if cursor.token("[") {
            cursor.nested(bracketed)?
        } else if cursor.eat("//") {
            Step::Descendants(field(cursor)?)
        } else if !cursor.eat("/") {
            return Ok(Expr::Steps(origin, steps));
        } else if cursor.token("..") {
            Step::Parent
        } else if cursor.eat(".") || (steps.is_empty() && is_at_end(cursor.rest())) {
            continue;
        } else {
            field(cursor)?.map_or(Step::Each(Wildcard::Fields), Step::Field)
        };
        cursor.push_step(&mut steps, step)?;
    }
}

/// Whether no name follows a `/`, which then is the record itself.
fn is_at_end(rest: &str) -> bool {
    rest.is_empty()
        || rest.starts_with([',', ')', '[', ']', '=', '<', '>'])
        || rest.starts_with("!=")
}

/// A name, or `None` for `*`.
fn field(cursor: &mut Cursor) -> Result<Option<String>, PathError> {
    if cursor.token("*") {
        return Ok(None);
    }
    if let Some(name) = cursor.quoted(unescape)? {
        return Ok(Some(name));
    }
    if cursor.rest().starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == '-') {
        return Err(cursor.error("a name that starts with a digit, `.` or `-` needs quotes"));
    }
    match bare_name(cursor) {
        "" => Err(cursor.error("expected a name")),
        name => Ok(Some(name.to_owned())),
    }
}

fn bare_name<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    let rest = cursor.rest();
    let ends = |c: char| c.is_whitespace() || "/[]*\"',=?<>()".contains(c);
    let mut name = &rest[..rest.find(ends).unwrap_or(rest.len())];
    if rest[name.len()..].starts_with('=') {
        name = name.strip_suffix('!').unwrap_or(name);
    }
    cursor.eat(name);
    name
}

/// What stands between `[`, which has been read, and `]`.
fn bracketed(cursor: &mut Cursor) -> Result<Step, PathError> {
    cursor.skip_space();
    // A predicate may start with a literal too, so what follows the first token decides.
    let mut ahead = cursor.clone();
    let (is_key, is_index) = (ahead.quoted(unescape)?.is_some(), ahead.integer()?.is_some());
    let is_compared = OPERATORS.iter().any(|(symbol, _)| ahead.token(symbol));
    let step = if cursor.eat("*") {
        Step::Each(Wildcard::Elements)
    } else if is_compared || !(is_key || is_index) {
        Step::Where(test(cursor)?)
    } else if is_key {
        let key = |cursor: &mut Cursor| {
            cursor.quoted(unescape)?.ok_or_else(|| cursor.error("expected a quoted key"))
        };
        match cursor.list(key)?.as_slice() {
            [only] => Step::Key(only.clone()),
            keys => Step::Keys(keys.to_vec()),
        }
    } else {
        let range = |cursor: &mut Cursor| {
            let first = cursor.index()?;
            Ok((first, cursor.token("..").then(|| cursor.index()).transpose()?))
        };
        match cursor.list(range)?.as_slice() {
            [(only, None)] => Step::Index(*only),
            ranges => Step::Ranges(ranges.iter().map(|&(a, b)| [a, b.unwrap_or(a)]).collect()),
        }
    };
    cursor.expect("]").map(|()| step)
}

/// Any other backslash is kept, so that a regular expression needs no doubling.
fn unescape(cursor: &mut Cursor, text: &mut String) -> Result<(), PathError> {
    let escapes = [("'", "'"), ("\"", "\""), ("n", "\n"), ("r", "\r"), ("t", "\t"), ("\\", "\\\\")];
    let known = escapes.into_iter().find(|(letter, _)| cursor.eat(letter));
    *text += known.map_or("\\", |(_, meaning)| meaning);
    Ok(())
}
