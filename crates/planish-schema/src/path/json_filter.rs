//! The conditions of JSONPath's filters. `!` binds tightest, then `&&`, then `||`.

use super::json_literal::{literal, regex};
use super::json_path::inner_path;
use super::{Condition, Cursor, Expr, PathError, Relation};
use crate::did_you_mean;

/// An operator's spelling, its relation, and whether it negates that.
type Operator = (&'static str, Relation, bool);

/// The longer come first.
const SYMBOLS: [Operator; 9] = [
    ("===", Relation::Identical, false),
    ("!==", Relation::Identical, true),
    ("==", Relation::Equal, false),
    ("!=", Relation::Equal, true),
    ("=~", Relation::Matches, false),
    ("<=", Relation::LessOrEqual, false),
    (">=", Relation::GreaterOrEqual, false),
    ("<", Relation::Less, false),
    (">", Relation::Greater, false),
];

const WORDS: [Operator; 8] = [
    ("anyof", Relation::AnyOf, false),
    ("contains", Relation::Contains, false),
    ("empty", Relation::Empty, false),
    ("in", Relation::In, false),
    ("nin", Relation::In, true),
    ("noneof", Relation::NoneOf, false),
    ("size", Relation::Size, false),
    ("subsetof", Relation::SubsetOf, false),
];

pub(super) fn condition(cursor: &mut Cursor) -> Result<Condition, PathError> {
    let all = |cursor: &mut Cursor| chain(cursor, "&&", term, Condition::All);
    chain(cursor, "||", all, Condition::Any)
}

fn chain(
    cursor: &mut Cursor,
    separator: &str,
    part: fn(&mut Cursor) -> Result<Condition, PathError>,
    combine: fn(Vec<Condition>) -> Condition,
) -> Result<Condition, PathError> {
    let parts = cursor.separated(separator, part)?;
    Ok(<[_; 1]>::try_from(parts).map_or_else(combine, |[only]| only))
}

fn term(cursor: &mut Cursor) -> Result<Condition, PathError> {
    if cursor.token("!") {
        return Ok(Condition::Not(cursor.nested(term)?.into()));
    }
    if cursor.eat("(") {
        let inner = cursor.nested(condition)?;
        return cursor.expect(")").map(|()| inner);
    }
    let left = operand(cursor)?;
    let Some((_, relation, is_negated)) = operator(cursor)? else {
        return match left {
            Expr::Steps(..) => Ok(Condition::Exists(left)),
            _ => Err(cursor.error("expected an operator, such as `==`")),
        };
    };
    let right = if relation == Relation::Matches { regex(cursor)? } else { operand(cursor)? };
    let comparison = Condition::Compare(relation, [left, right].into());
    Ok(if is_negated { Condition::Not(comparison.into()) } else { comparison })
}

fn operator(cursor: &mut Cursor) -> Result<Option<Operator>, PathError> {
    if let Some(symbol) = SYMBOLS.into_iter().find(|(symbol, ..)| cursor.token(symbol)) {
        return Ok(Some(symbol));
    }
    if cursor.rest().starts_with('=') {
        return Err(cursor.error("there is no operator `=`; write `==`"));
    }
    let start = cursor.position();
    let word = cursor.take_while(|c| c.is_ascii_alphabetic());
    let known = WORDS.into_iter().find(|(own, ..)| own.eq_ignore_ascii_case(word));
    if known.is_none() && !word.is_empty() {
        let nearest = did_you_mean(word, WORDS.map(|(own, ..)| own));
        return Err(cursor.error_at(start, format!("there is no operator `{word}`{nearest}")));
    }
    Ok(known)
}

/// A side of a comparison, or an argument of a function.
pub(super) fn operand(cursor: &mut Cursor) -> Result<Expr, PathError> {
    cursor.skip_space();
    inner_path(cursor)?.map_or_else(|| literal(cursor), Ok)
}
