//! Comparisons and filters.

use std::cmp::Ordering;

use planish_decode::Number;
use planish_schema::path::{Check, Expr, Test};

use super::eval::{Evaluator, Found, Scope};
use super::value::{Numeric, Value};
use super::{Outcome, regex};

impl<'a> Evaluator<'a> {
    /// Whether any match of the left side passes.
    pub(super) fn holds(self, test: &'a Test, scope: Scope<'a>) -> Outcome<bool> {
        let mut holds = false;
        self.verdicts(test, scope, |_, verdict| holds |= verdict).map(|()| holds)
    }

    /// Tests each match of the left side against the first on the right that is not null. With no
    /// such value every one fails, negated or not.
    #[inline]
    pub(super) fn verdicts(
        self,
        test: &'a Test,
        scope: Scope<'a>,
        mut take: impl FnMut(Found<'a>, bool),
    ) -> Outcome<()> {
        let right = match &test.right {
            None => Some(Value::Null),
            Some(literal @ (Expr::Integer(_) | Expr::Text(..))) => self.first(literal, scope)?,
            Some(right) => {
                let mut values = self.eval(right, scope)?.into_iter().map(|found| found.value);
                values.find(|value| !value.is_null()).map(|value| value.resolve(self.arena))
            }
        };
        for found in self.eval(&test.left, scope)? {
            let left = found.value.resolve(self.arena);
            let passes = right.map(|right| self.passes(left, test.check, right)).transpose()?;
            take(found, passes.is_some_and(|passes| passes != test.is_negated));
        }
        Ok(())
    }

    fn passes(self, left: Value<'a>, check: Check, right: Value<'a>) -> Outcome<bool> {
        if left.is_null() {
            return Ok(matches!(check, Check::IsEmpty | Check::IsBlank));
        }
        let text = |value: Value<'a>| value.text(self.arena).unwrap_or_default();
        let order = |holds: fn(Ordering) -> bool| self.order(left, right).is_some_and(holds);
        Ok(match check {
            Check::Equal | Check::NotEqual => {
                let wants_equal = check == Check::Equal;
                match (left, left.number(), right, right.number()) {
                    (Value::Text(a), _, Value::Text(b), _) => (a == b) == wants_equal,
                    (_, Some(_), _, Some(_)) => order(Ordering::is_eq) == wants_equal,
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
            Check::Less => order(Ordering::is_lt),
            Check::LessOrEqual => order(Ordering::is_le),
            Check::Greater => order(Ordering::is_gt),
            Check::GreaterOrEqual => order(Ordering::is_ge),
            Check::Contains => text(left).contains(text(right)),
            Check::StartsWith => text(left).starts_with(text(right)),
            Check::EndsWith => text(left).ends_with(text(right)),
            Check::MatchesRegex | Check::ContainsRegex => {
                let mut constants = self.constants.borrow_mut();
                let regex = constants.regex(text(right), check == Check::MatchesRegex)?;
                regex.is_match(text(left)).map_err(regex::gave_up)?
            }
            Check::IsEmpty => text(left).is_empty(),
            Check::IsBlank => text(left).trim().is_empty(),
        })
    }

    #[inline]
    fn order(self, left: Value<'a>, right: Value<'a>) -> Option<Ordering> {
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
