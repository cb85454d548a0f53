//! JSONPath, as Druid's library spells it: `$` is optional, and a dotted name may hold `-`.

use super::json_filter::{condition, operand};
use super::json_literal::string;
use super::{Cursor, Expr, Method, Origin, PathError, Step, Wildcard};
use crate::did_you_mean;

/// What ends any dotted name, besides a space.
const NAME_ENDS: &str = ".[(";
/// What ends one in a filter or an argument.
const INNER_NAME_ENDS: &str = ".[()],=!<>&|";

pub(super) fn parse(cursor: &mut Cursor) -> Result<Expr, PathError> {
    cursor.skip_space();
    // `@timestamp` is a name.
    let is_marked = cursor.rest().starts_with("@.") || cursor.rest().starts_with("@[");
    let has_root = cursor.eat(if is_marked { "@" } else { "$" });
    let is_bare = !has_root && !cursor.rest().starts_with(['[', '.']);
    let first = is_bare.then(|| dotted(cursor, NAME_ENDS)).transpose()?;
    let steps = steps(cursor, first, NAME_ENDS)?;
    if !cursor.rest().trim().is_empty() {
        return Err(cursor.error("expected `.` or `[`; write a name with spaces as ['a b']"));
    }
    Ok(Expr::Steps(Origin::Root, steps))
}

/// A path in a filter or an argument, if one starts here.
pub(super) fn inner_path(cursor: &mut Cursor) -> Result<Option<Expr>, PathError> {
    let origins = [("$", Origin::Root), ("@", Origin::Current)];
    let Some((_, origin)) = origins.into_iter().find(|(mark, _)| cursor.eat(mark)) else {
        return Ok(None);
    };
    Ok(Some(Expr::Steps(origin, steps(cursor, None, INNER_NAME_ENDS)?)))
}

fn steps(cursor: &mut Cursor, first: Option<Step>, ends: &str) -> Result<Vec<Step>, PathError> {
    let mut steps = Vec::from_iter(first);
    while is_at_step(cursor) {
        if let Some(Step::Method(..)) = steps.last() {
            return Err(cursor.error("a function must be the last step"));
        }
        let step = cursor.after_steps(steps.len(), |cursor| step(cursor, ends))?;
        cursor.push_step(&mut steps, step)?;
    }
    Ok(gather_scan(steps))
}

fn is_at_step(cursor: &Cursor) -> bool {
    cursor.rest().starts_with(['.', '['])
}

/// In Druid, `$..price.sum()` stands for `$.sum($..price)`, and so gives one total.
fn gather_scan(mut steps: Vec<Step>) -> Vec<Step> {
    if let [Step::Scan(_), ..] = steps[..]
        && let Some(Step::Method(method, mut arguments)) =
            steps.pop_if(|last| matches!(last, Step::Method(own, _) if own.takes_arguments()))
    {
        arguments.insert(0, Expr::Steps(Origin::Current, steps));
        return vec![Step::Method(method, arguments)];
    }
    steps
}

fn step(cursor: &mut Cursor, ends: &str) -> Result<Step, PathError> {
    let is_scan = cursor.eat("..");
    if !is_scan {
        cursor.eat(".");
    }
    let start = cursor.position();
    match if cursor.eat("[") { bracketed(cursor)? } else { dotted(cursor, ends)? } {
        Step::Method(..) if is_scan => {
            Err(cursor.error_at(start, "expected a name, `*` or `[` after `..`"))
        }
        step if is_scan => Ok(Step::Scan(step.into())),
        step => Ok(step),
    }
}

fn dotted(cursor: &mut Cursor, ends: &str) -> Result<Step, PathError> {
    if cursor.eat("*") {
        return Ok(Step::Each(Wildcard::Any));
    }
    let start = cursor.position();
    let name = cursor.take_while(|c| !c.is_whitespace() && !ends.contains(c));
    if name.is_empty() {
        return Err(cursor.error("expected a name"));
    }
    if cursor.eat("(") { method(cursor, name, start) } else { Ok(Step::Member(name.to_owned())) }
}

/// What follows the parenthesis of a call that begins at `start`.
fn method(cursor: &mut Cursor, name: &str, start: usize) -> Result<Step, PathError> {
    let Some((_, method)) = Method::NAMED.into_iter().find(|(own, _)| *own == name) else {
        let nearest = did_you_mean(name, Method::NAMED.map(|(own, _)| own));
        return Err(cursor.error_at(start, format!("there is no function `{name}`{nearest}")));
    };
    if cursor.token(")") {
        return Ok(Step::Method(method, Vec::new()));
    }
    if !method.takes_arguments() {
        return Err(cursor.error(format!("expected `)`, as `{name}` takes no arguments")));
    }
    let arguments = cursor.nested(|cursor| cursor.list(operand))?;
    cursor.expect(")").map(|()| Step::Method(method, arguments))
}

/// What stands between `[`, which has been read, and `]`.
fn bracketed(cursor: &mut Cursor) -> Result<Step, PathError> {
    let step = if cursor.token("*") {
        Step::Each(Wildcard::Any)
    } else if cursor.eat("?") {
        cursor.expect("(")?;
        let condition = cursor.nested(condition)?;
        cursor.expect(")")?;
        Step::Filter(condition.into())
    } else if cursor.rest().starts_with(['\'', '"']) {
        return names(cursor);
    } else {
        positions(cursor)?
    };
    cursor.expect("]").map(|()| step)
}

/// Quoted names and their `]`. What several mean depends on whether a step follows.
fn names(cursor: &mut Cursor) -> Result<Step, PathError> {
    let mut names = cursor
        .list(|cursor| string(cursor)?.ok_or_else(|| cursor.error("expected a quoted name")))?;
    cursor.expect("]")?;
    Ok(match &mut names[..] {
        [only] => Step::Member(std::mem::take(only)),
        _ if is_at_step(cursor) => Step::Members(names),
        _ => {
            let mut seen = std::collections::HashSet::new();
            names.retain(|name| seen.insert(name.clone()));
            Step::Pick(names)
        }
    })
}

/// An index, several, or a slice.
fn positions(cursor: &mut Cursor) -> Result<Step, PathError> {
    let start = cursor.position();
    let first = cursor.integer()?;
    if cursor.token(":") {
        return slice(cursor, first, start);
    }
    let first = first.ok_or_else(|| {
        cursor.error_at(start, "expected an index, a slice, a quoted name, `*` or `?(`")
    })?;
    if !cursor.token(",") {
        return Ok(Step::Index(first));
    }
    Ok(Step::Indexes([vec![first], cursor.list(Cursor::index)?].concat()))
}

/// What follows the colon of a slice that begins at `start`.
fn slice(cursor: &mut Cursor, from: Option<i64>, start: usize) -> Result<Step, PathError> {
    let bound = |cursor: &mut Cursor| {
        cursor.skip_space();
        cursor.integer()
    };
    let to = bound(cursor)?;
    // Druid reads a stride, and ignores it.
    if cursor.token(":") {
        bound(cursor)?;
    }
    Ok(Step::Ranges(match (from, to) {
        (None, None) => {
            return Err(
                cursor.error_at(start, "a slice needs a start or an end; write [*] for all")
            );
        }
        // Druid compares two bounds as they are written, so `[0:-1]` is empty.
        (_, Some(0)) | (Some(0..), Some(..0)) => Vec::new(),
        _ => vec![[from.unwrap_or(0), to.map_or(-1, |to| to.saturating_sub(1))]],
    }))
}
