//! Comparisons and filters.

use std::cmp::Ordering;

use planish_decode::Number;
use planish_schema::path::{Check, Expr, Test};

use super::Outcome;
use super::eval::{Evaluator, Found, Scope};
use super::value::{Numeric, Value};

/// Whether two values in this order pass, if `check` is a comparison.
#[inline]
fn by_order(check: Check, order: Ordering) -> Option<bool> {
    // A bit for each of less, equal and greater, so that no branch depends on the data.
    let passing: u8 = match check {
        Check::Less => 0b001,
        Check::Equal => 0b010,
        Check::LessOrEqual => 0b011,
        Check::Greater => 0b100,
        Check::NotEqual => 0b101,
        Check::GreaterOrEqual => 0b110,
        _ => return None,
    };
    Some(passing >> (order as i8 + 1) & 1 == 1)
}

impl<'a> Evaluator<'a> {
    /// Whether any match of the left side passes.
    #[inline]
    pub(super) fn holds(self, test: &'a Test, scope: Scope<'a>) -> Outcome<bool> {
        if let Some(left) = self.field(&test.left, scope) {
            return self.verdict(test, left, self.right(test, scope)?);
        }
        let mut holds = false;
        self.verdicts(test, scope, |_, verdict| holds |= verdict).map(|()| holds)
    }

    /// Tests each match of the left side.
    pub(super) fn verdicts(
        self,
        test: &'a Test,
        scope: Scope<'a>,
        mut take: impl FnMut(Found<'a>, bool),
    ) -> Outcome<()> {
        let right = self.right(test, scope)?;
        for found in self.eval(&test.left, scope)? {
            take(found, self.verdict(test, found.value, right)?);
        }
        Ok(())
    }

    /// The first match on the right that is not null.
    #[inline]
    fn right(self, test: &'a Test, scope: Scope<'a>) -> Outcome<Option<Value<'a>>> {
        Ok(match &test.right {
            None => Some(Value::Null),
            Some(Expr::Integer(integer)) => Some(Value::Integer(*integer)),
            Some(Expr::Text(text, _)) => Some(Value::Text(text)),
            Some(right) => {
                let mut values = self.eval(right, scope)?.into_iter().map(|found| found.value);
                values.find(|value| !value.is_null()).map(|value| value.resolve(self.arena))
            }
        })
    }

    /// With nothing on the right a value fails, negated or not.
    #[inline]
    fn verdict(self, test: &Test, left: Value<'a>, right: Option<Value<'a>>) -> Outcome<bool> {
        let Some(right) = right else { return Ok(false) };
        let passes = match (left.resolve(self.arena), right) {
            (Value::Integer(a), Value::Integer(b))
                if let Some(passes) = by_order(test.check, a.cmp(&b)) =>
            {
                passes
            }
            (left, _) => self.passes(left, test.check, right)?,
        };
        Ok(passes != test.is_negated)
    }

    fn passes(self, left: Value<'a>, check: Check, right: Value<'a>) -> Outcome<bool> {
        if left.is_null() {
            return Ok(matches!(check, Check::IsEmpty | Check::IsBlank));
        }
        let text = |value: Value<'a>| value.text(self.arena).unwrap_or_default();
        let by_value = || {
            self.order(left, right)
                .and_then(|order| by_order(check, order))
                .unwrap_or(check == Check::NotEqual)
        };
        Ok(match check {
            Check::Equal | Check::NotEqual => {
                let wants_equal = check == Check::Equal;
                match (left, left.number(), right, right.number()) {
                    (Value::Text(a), _, Value::Text(b), _) => (a == b) == wants_equal,
                    (_, Some(_), _, Some(_)) => by_value(),
                    (_, Some(_), Value::Text(_), _) | (Value::Text(_), _, _, Some(_)) => {
                        wants_equal && text(left) == text(right)
                    }
                    (Value::Instant(a), _, Value::Instant(b), _) => (a == b) == wants_equal,
                    _ => {
                        let is_alike =
                            std::mem::discriminant(&left) == std::mem::discriminant(&right);
                        (is_alike && text(left) == text(right)) == wants_equal
                    }
                }
            }
            Check::Less | Check::LessOrEqual | Check::Greater | Check::GreaterOrEqual => by_value(),
            Check::Contains => text(left).contains(text(right)),
            Check::StartsWith => text(left).starts_with(text(right)),
            Check::EndsWith => text(left).ends_with(text(right)),
            Check::MatchesRegex | Check::ContainsRegex => {
                let is_whole = check == Check::MatchesRegex;
                self.constants.borrow_mut().is_match(text(right), is_whole, text(left))?
            }
            Check::IsEmpty => text(left).is_empty(),
            Check::IsBlank => text(left).trim().is_empty(),
        })
    }

    #[inline]
    pub(super) fn order(self, left: Value<'a>, right: Value<'a>) -> Option<Ordering> {
        match (left, right, left.numeric()?, right.numeric()?) {
            (Value::Instant(a), Value::Instant(b), ..) => Some(a.cmp(&b)),
            (.., Numeric::Integer(a), Numeric::Integer(b)) => Some(a.cmp(&b)),
            // Two numbers can differ and round to one float, so their digits settle a tie.
            (.., a, b) => Some(a.to_f64().partial_cmp(&b.to_f64())?.then_with(|| {
                let digits = |value: Value<'a>| Number::parse(value.text(self.arena)?.as_bytes());
                digits(left).zip(digits(right)).map_or(Ordering::Equal, |(a, b)| a.compare(&b))
            })),
        }
    }
}
