//! Patterns, casts and dates that the standard and NiFi read otherwise than DataFusion does.

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, CharacterLength, DataType, DateTimeField, Expr, Spanned, UnaryOperator, Value,
    ValueWithSpan,
};

use super::Outcome;
use super::calls::{literal, plain_call};
use crate::error::Mistake;

/// Rewrites `expr`, or returns what takes its place.
pub(super) fn rewrite(expr: &mut Expr) -> Outcome<Option<Expr>> {
    match expr {
        Expr::Like { pattern, escape_char, .. } | Expr::ILike { pattern, escape_char, .. } => {
            **pattern = match (escape(escape_char.take())?, text_of(pattern)) {
                (escape, Some(text)) => literal(&like_pattern(text, escape)),
                (None, None) => {
                    plain_call("replace", vec![(**pattern).clone(), literal(r"\"), literal(r"\\")])
                }
                (Some('\\'), None) => return Ok(None),
                (Some(_), None) => return Err(not_constant(pattern)),
            };
        }
        Expr::SimilarTo { negated, expr, pattern, escape_char } => {
            let text = text_of(pattern).ok_or_else(|| not_constant(pattern))?;
            let regex = similar_regex(text, escape(escape_char.take())?);
            let test = plain_call("regexp_like", vec![(**expr).clone(), literal(&regex)]);
            return Ok(Some(match negated {
                true => Expr::UnaryOp { op: UnaryOperator::Not, expr: test.into() },
                false => test,
            }));
        }
        Expr::Extract { field: DateTimeField::Dow, expr, .. } => {
            return Ok(Some(day_of_week((**expr).clone())));
        }
        Expr::TypedString(typed) => widen(&mut typed.data_type),
        Expr::Cast { data_type, .. } => {
            widen(data_type);
            if let DataType::Varchar(size) | DataType::Char(size) = data_type
                && let Some(CharacterLength::IntegerLength { length, .. }) = size.take()
            {
                return Ok(Some(plain_call("left", vec![expr.clone(), number(length)])));
            }
        }
        _ => {}
    }
    Ok(None)
}

/// Sunday is 1.
pub(super) fn day_of_week(time: Expr) -> Expr {
    let left = plain_call("date_part", vec![literal("dow"), time]).into();
    Expr::Nested(Expr::BinaryOp { left, op: BinaryOperator::Plus, right: number(1).into() }.into())
}

pub(crate) fn number(value: u64) -> Expr {
    Expr::value(Value::Number(value.to_string(), false))
}

/// FLOAT is as wide as DOUBLE, and TIMESTAMP reaches the year 9999, as nanoseconds do not.
fn widen(data_type: &mut DataType) {
    match data_type {
        DataType::Float(_) => *data_type = DataType::DoublePrecision,
        DataType::Timestamp(digits @ None, _) => *digits = Some(6),
        _ => {}
    }
}

fn text_of(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Value(ValueWithSpan { value: Value::SingleQuotedString(text), .. }) => Some(text),
        _ => None,
    }
}

fn not_constant(pattern: &Expr) -> Mistake {
    Mistake::at(pattern.span().start, "this pattern must be a literal")
}

fn escape(given: Option<ValueWithSpan>) -> Outcome<Option<char>> {
    let one = |given: ValueWithSpan| {
        let only = given.value.into_string().and_then(|text| text.parse().ok());
        only.ok_or_else(|| Mistake::at(given.span.start, "ESCAPE takes one character"))
    };
    given.map(one).transpose()
}

/// The characters of a pattern, each with whether it is escaped.
fn characters(pattern: &str, escape: Option<char>) -> impl Iterator<Item = (char, bool)> {
    let mut rest = pattern.chars();
    std::iter::from_fn(move || match rest.next()? {
        c if Some(c) == escape => Some((rest.next().unwrap_or(c), true)),
        c => Some((c, false)),
    })
}

/// To DataFusion, a backslash always escapes.
fn like_pattern(pattern: &str, escape: Option<char>) -> String {
    let spelt = |(c, is_escaped)| (is_escaped || c == '\\').then_some('\\').into_iter().chain([c]);
    characters(pattern, escape).flat_map(spelt).collect()
}

fn similar_regex(pattern: &str, escape: Option<char>) -> String {
    let (mut regex, mut in_class) = (String::new(), false);
    for (c, is_escaped) in characters(pattern, escape) {
        match c {
            _ if is_escaped || matches!(c, '.' | '$' | '\\') || (c == '^' && !in_class) => {
                regex += &format!(r"\x{{{:x}}}", u32::from(c))
            }
            '%' if !in_class => regex += ".*",
            '_' if !in_class => regex.push('.'),
            _ => {
                in_class = (in_class || c == '[') && c != ']';
                regex.push(c);
            }
        }
    }
    format!("^(?s:{regex})$")
}
