//! Druid's filters as conditions, which are true, false or unknown.

use std::cmp::Ordering;
use std::collections::HashSet;

use datafusion::logical_expr::{Expr, lit};

use super::column::Kind;
use super::operation::on_rows;
use super::pattern::Pattern;
use super::scope::Scope;
use super::syntax::Expression;
use super::value::{Outcome, Value, text_order};

/// A condition on a row.
#[derive(Clone, Debug)]
pub enum Filter {
    /// All of these hold. With none, it is true.
    All(Vec<Filter>),
    /// One of these holds. With none, it is false.
    Any(Vec<Filter>),
    /// This is false.
    Not(Box<Filter>),
    /// The expression is true.
    Expression(Expression),
    /// These columns have a value in common.
    Same(Vec<String>),
    /// A column's value passes a test, or one of its elements does.
    Test(String, Test),
}

/// What is asked of one value.
#[derive(Clone, Debug)]
pub enum Test {
    /// It is one of these. A number is compared with the numbers that they spell.
    In(Vec<Option<String>>),
    /// It lies between a lower and an upper limit.
    Between([Option<Limit>; 2], Order),
    /// It is a time in one of these spans, whose ends are excluded.
    During(Vec<[i64; 2]>),
    /// Its text has the pattern.
    Has(Pattern),
}

/// One end of a range.
#[derive(Clone, Debug)]
pub struct Limit {
    /// Where it is.
    pub value: String,
    /// Whether that value is outside the range.
    pub is_open: bool,
}

/// How values are ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// By their text, even numbers.
    Text,
    /// As numbers, with other text before them all.
    Numeric,
    /// Numbers as numbers, and text as text.
    Own,
}

type Check = Box<dyn Fn(&Value) -> Outcome<Option<bool>> + Send + Sync>;

impl Filter {
    pub(super) fn compile(&self, scope: &Scope) -> Result<Expr, String> {
        Ok(match self {
            Self::All(parts) => join(parts, true, scope)?,
            Self::Any(parts) => join(parts, false, scope)?,
            Self::Not(inner) => !inner.compile(scope)?,
            Self::Expression(expression) => scope.expression(expression)?.truth(),
            Self::Same(names) => {
                let columns = names.iter().map(|name| scope.row(name)).collect::<Result<_, _>>()?;
                on_rows("same", columns, Kind::Boolean, |values| Ok(share_a_value(values).into()))
                    .expr
            }
            Self::Test(name, test) => {
                let (label, check) = test.compile();
                let tested = scope.row(name)?.then(label, Kind::Boolean, move |values| {
                    let items = values[0].items();
                    let mut verdict =
                        if items.is_empty() { check(&Value::Null)? } else { Some(false) };
                    for item in items {
                        match check(item)? {
                            Some(true) => return Ok(true.into()),
                            Some(false) => {}
                            None => verdict = None,
                        }
                    }
                    Ok(verdict.into())
                });
                tested.expr
            }
        })
    }
}

/// A balanced tree, so that a long list of filters is not deep.
fn join(parts: &[Filter], needs_all: bool, scope: &Scope) -> Result<Expr, String> {
    match parts {
        [] => Ok(lit(needs_all)),
        [only] => only.compile(scope),
        _ => {
            let (left, right) = parts.split_at(parts.len() / 2);
            let (left, right) = (join(left, needs_all, scope)?, join(right, needs_all, scope)?);
            Ok(if needs_all { left.and(right) } else { left.or(right) })
        }
    }
}

fn share_a_value(values: &[Value]) -> bool {
    let overlap = |pair: &[Value]| match (pair[0].items(), pair[1].items()) {
        ([], []) => true,
        (left, right) => {
            left.iter().any(|one| right.iter().any(|other| one.text() == other.text()))
        }
    };
    values.windows(2).all(overlap)
}

impl Test {
    /// What a plan calls the test, and the test.
    fn compile(&self) -> (String, Check) {
        fn known(check: impl Fn(&Value) -> Outcome<bool> + Send + Sync + 'static) -> Check {
            Box::new(move |value| (!value.is_null()).then(|| check(value)).transpose())
        }
        match self.clone() {
            Self::In(values) => (format!("in {}", shown(&values)), membership(values)),
            Self::Has(pattern) => {
                (format!("has `{}`", pattern.0), known(move |value| pattern.is_in(&value.str())))
            }
            Self::During(spans) => {
                let label = format!("during {spans:?}");
                let has =
                    move |time| spans.iter().any(|&[start, end]| (start..end).contains(&time));
                (label, known(move |value| Ok(value.long().is_some_and(&has))))
            }
            Self::Between(limits, order) => {
                let label = shown(&limits.clone().map(|limit| limit.map(|limit| limit.value)));
                let sides = limits.into_iter().zip([Ordering::Greater, Ordering::Less]);
                let side = |(limit, inside): (Option<Limit>, _)| {
                    limit.map(|limit| (Value::of_digits(&limit.value), limit, inside))
                };
                let sides: Vec<_> = sides.filter_map(side).collect();
                let check = known(move |value| {
                    Ok(sides.iter().all(|(number, limit, inside)| {
                        let found = order.compare(value, &limit.value, number);
                        found == *inside || (found.is_eq() && !limit.is_open)
                    }))
                });
                (format!("between {label}"), check)
            }
        }
    }
}

fn shown(values: &[Option<String>]) -> String {
    let first: Vec<_> = values.iter().take(8).map(|one| one.as_deref().unwrap_or("null")).collect();
    format!("[{}{}]", first.join(", "), if values.len() > first.len() { ", ..." } else { "" })
}

fn membership(values: Vec<Option<String>>) -> Check {
    let has_null = values.contains(&None);
    let texts: HashSet<_> = values.into_iter().flatten().collect();
    let key = |number: Value| match number.long() {
        Some(long) if number.double() == Some(long as f64) => Ok(long),
        _ => Err(number.double().map(f64::to_bits)),
    };
    let numbers: HashSet<_> = texts.iter().map(|text| key(Value::of_digits(text))).collect();
    Box::new(move |value| {
        Ok(match value {
            Value::Null => has_null.then_some(true),
            Value::Long(_) | Value::Double(_) => Some(numbers.contains(&key(value.number()))),
            Value::Boolean(_) if numbers.contains(&key(value.number())) => Some(true),
            _ => Some(texts.contains(&*value.str())),
        })
    })
}

impl Order {
    /// `number` is what `limit` spells, or null.
    fn compare(self, value: &Value, limit: &str, number: &Value) -> Ordering {
        let by_text = || text_order(&value.str(), limit);
        match (self, value) {
            (Self::Text, _) | (Self::Own, Value::Text(_)) => by_text(),
            _ => match (value.number(), number) {
                (Value::Null, Value::Null) => by_text(),
                (Value::Null, _) => Ordering::Less,
                (own, _) => own.compare(number).unwrap_or(Ordering::Greater),
            },
        }
    }
}
