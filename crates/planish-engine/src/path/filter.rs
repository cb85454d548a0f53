//! JSONPath's filters. A side that leads nowhere is null, and one that can fan out is a list.

use std::cmp::Ordering;

use bumpalo::Bump;
use planish_schema::path::{Condition, Expr, Relation};

use super::Outcome;
use super::eval::{Evaluator, Found, Matches, Scope};
use super::value::Value;

/// Whether a string can equal the number that it spells.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Equality {
    Loose,
    Strict,
}

impl<'a> Evaluator<'a> {
    /// The elements of an array that pass, or an object if it does.
    pub(super) fn filter(
        self,
        at: Found<'a>,
        condition: &'a Condition,
        scope: Scope<'a>,
        out: &mut Matches<'a>,
    ) -> Outcome<()> {
        let elements = self.elements(at);
        let itself = at.value.is_object().then_some(at);
        for current in elements.into_iter().flatten().chain(itself) {
            if self.meets(condition, Scope { current, ..scope })? {
                out.push(current);
            }
        }
        Ok(())
    }

    fn meets(self, condition: &'a Condition, scope: Scope<'a>) -> Outcome<bool> {
        let some_part_is = |verdict: bool, parts: &'a [Condition]| -> Outcome<bool> {
            for part in parts {
                if self.meets(part, scope)? == verdict {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        Ok(match condition {
            Condition::All(parts) => !some_part_is(false, parts)?,
            Condition::Any(parts) => some_part_is(true, parts)?,
            Condition::Not(inner) => !self.meets(inner, scope)?,
            Condition::Exists(path) => !self.unpadded().eval(path, scope)?.is_empty(),
            Condition::Compare(relation, sides) => {
                let (left, right) = (self.side(&sides[0], scope)?, self.side(&sides[1], scope)?);
                // `@ in $.list` opens the list for every element, which must not pile up.
                Evaluator { arena: &Bump::new(), ..self }.relates(left, *relation, right)?
            }
        })
    }

    fn side(self, expr: &'a Expr, scope: Scope<'a>) -> Outcome<Value<'a>> {
        if let Some(value) = self.field(expr, scope) {
            return Ok(self.as_in_json(value));
        }
        let matches = self.eval(expr, scope)?;
        Ok(match expr.is_definite() {
            true => matches.first().map_or(Value::Null, |only| self.as_in_json(only.value)),
            false => self.array_of(&matches),
        })
    }

    /// `value`, resolved. JSONPath knows no times or bytes, so they are the text that JSON has.
    pub(super) fn as_in_json(self, value: Value<'a>) -> Value<'a> {
        match value.resolve(self.arena) {
            Value::Instant(_) | Value::Bytes(_) => {
                Value::written(self.arena, |out| value.write_json(out)).resolve(self.arena)
            }
            resolved => resolved,
        }
    }

    /// The elements, if `value` is an array.
    fn items(self, value: Value<'a>) -> Option<Vec<Value<'a>>> {
        let elements = self.elements(value.is_array().then(|| self.computed(value))?)?;
        Some(elements.iter().map(|element| self.as_in_json(element.value)).collect())
    }

    fn relates(self, left: Value<'a>, relation: Relation, right: Value<'a>) -> Outcome<bool> {
        let is_ordered = |wanted: fn(Ordering) -> bool| self.rank(left, right).is_some_and(wanted);
        let is_among = |value: Value<'a>, list: &[Value<'a>]| {
            list.iter().any(|&item| self.equals(value, item, Equality::Loose))
        };
        // How many of the left list are in the right one, and of how many.
        let shared = || {
            let (own, others) = (self.items(left)?, self.items(right)?);
            Some((own.iter().filter(|&&item| is_among(item, &others)).count(), own.len()))
        };
        Ok(match (relation, left, right) {
            (Relation::Equal, ..) => self.equals(left, right, Equality::Loose),
            (Relation::Identical, ..) => self.equals(left, right, Equality::Strict),
            (Relation::Less, ..) => is_ordered(Ordering::is_lt),
            (Relation::LessOrEqual, ..) => is_ordered(Ordering::is_le),
            (Relation::Greater, ..) => is_ordered(Ordering::is_gt),
            (Relation::GreaterOrEqual, ..) => is_ordered(Ordering::is_ge),
            (Relation::Matches, _, Value::Text(pattern)) => self.fits(left, pattern)?,
            (Relation::In, ..) => self.items(right).is_some_and(|list| is_among(left, &list)),
            (Relation::Contains, Value::Text(text), Value::Text(part)) => text.contains(part),
            (Relation::Contains, ..) => self.items(left).is_some_and(|list| is_among(right, &list)),
            (Relation::Size, ..) if !left.is_object() => self.extent(left).is_some_and(|size| {
                self.equals(Value::Integer(size as i64), right, Equality::Strict)
            }),
            (Relation::Empty, _, Value::Boolean(wanted)) => {
                self.extent(left).is_some_and(|size| (size == 0) == wanted)
            }
            (Relation::AnyOf, ..) => shared().is_some_and(|(shared, _)| shared > 0),
            (Relation::NoneOf, ..) => shared().is_some_and(|(shared, _)| shared == 0),
            (Relation::SubsetOf, ..) => shared().is_some_and(|(shared, all)| shared == all),
            (Relation::Matches | Relation::Size | Relation::Empty, ..) => false,
        })
    }

    /// The size of a string, an array or an object.
    fn extent(self, value: Value<'a>) -> Option<usize> {
        match value {
            Value::Text(text) => Some(text.chars().count()),
            _ => self.parts(self.computed(value)).map(|parts| parts.len()),
        }
    }

    /// Whether the whole text of a scalar fits, or that of any scalar in an array.
    fn fits(self, value: Value<'a>, pattern: &str) -> Outcome<bool> {
        for item in self.items(value).unwrap_or_else(|| vec![value]) {
            if !item.is_object()
                && !item.is_array()
                && let Some(text) = item.text(self.arena)
                && self.constants.borrow_mut().is_match(pattern, true, text)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The order of two numbers or of two strings.
    fn rank(self, left: Value<'a>, right: Value<'a>) -> Option<Ordering> {
        match (left, right) {
            (Value::Text(a), Value::Text(b)) => Some(a.encode_utf16().cmp(b.encode_utf16())),
            _ => left.number().and(right.number()).and_then(|_| self.order(left, right)),
        }
    }

    fn equals(self, left: Value<'a>, right: Value<'a>, equality: Equality) -> bool {
        match (left, right) {
            (Value::Null, Value::Null) => true,
            (Value::Boolean(a), Value::Boolean(b)) => a == b,
            (Value::Text(a), Value::Text(b)) => a == b,
            (Value::Text(_), _) | (_, Value::Text(_)) if equality == Equality::Strict => false,
            _ if left.is_object() && right.is_object() => self.has_same_members(left, right),
            _ if let Some((a, b)) = self.items(left).zip(self.items(right)) => {
                a.len() == b.len()
                    && a.iter().zip(b).all(|(&a, b)| self.equals(a, b, Equality::Strict))
            }
            _ => self.order(left, right) == Some(Ordering::Equal),
        }
    }

    /// In any order. A missing member equals null here too.
    fn has_same_members(self, left: Value<'a>, right: Value<'a>) -> bool {
        let [a, b] = [left, right].map(|object| {
            let mut members = self.parts(self.computed(object)).unwrap_or(self.list());
            members.retain(|member| !member.value.is_null());
            members.sort_by_key(|member| member.name);
            members
        });
        a.len() == b.len()
            && a.iter().zip(&b).all(|(a, b)| {
                let (own, other) = (self.as_in_json(a.value), self.as_in_json(b.value));
                a.name == b.name && self.equals(own, other, Equality::Strict)
            })
    }
}
