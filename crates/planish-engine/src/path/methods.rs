//! JSONPath's functions. Each gives one value for a match, and null where it has no answer.

use planish_schema::path::{Aggregate, Expr, Method};

use super::Outcome;
use super::eval::{Evaluator, Found, Matches, Scope};
use super::value::{Numeric, Value};

impl<'a> Evaluator<'a> {
    /// `method` of the current match.
    pub(super) fn apply(
        self,
        method: Method,
        arguments: &'a [Expr],
        scope: Scope<'a>,
    ) -> Outcome<Value<'a>> {
        let at = scope.current;
        let elements = || self.elements(at).into_iter().flatten();
        let value = match method {
            Method::First => self.element(at, 0).map(|first| first.value),
            Method::Last => self.element(at, -1).map(|last| last.value),
            Method::Keys => self.parts(at).filter(|_| at.value.is_object()).map(|members| {
                let keys = members.iter().map(|member| self.computed(Value::Text(member.name)));
                self.array_of(&keys.collect::<Vec<_>>())
            }),
            Method::Length => {
                let mut measured = self.list();
                measured.extend(arguments.is_empty().then_some(at));
                for argument in arguments {
                    self.append(argument, scope, &mut measured)?;
                }
                let lengths = measured.iter().filter_map(|found| Some(self.parts(found)?.len()));
                lengths.reduce(|a, b| a + b).map(|length| Value::Integer(length as i64))
            }
            Method::Aggregate(aggregate) => {
                let all = elements().chain(self.opened(arguments, scope)?);
                let numbers = all.filter_map(|found| found.value.resolve(self.arena).number());
                summarise(aggregate, &Vec::from_iter(numbers.map(Numeric::to_f64)))
                    .map(Value::Float)
            }
            Method::Concat if arguments.is_empty() && !at.value.is_array() => None,
            Method::Concat => {
                let as_in_json = |found: Found<'a>| self.computed(self.as_in_json(found.value));
                let is_text = |found: &Found| matches!(found.value, Value::Text(_));
                let given = self.opened(arguments, scope)?.into_iter().map(as_in_json);
                let given = given.filter(|found| !found.value.is_null());
                let parts = elements().map(as_in_json).filter(is_text).chain(given);
                Some(self.joined(&Vec::from_iter(parts), "")?)
            }
        };
        Ok(value.unwrap_or(Value::Null))
    }

    /// The values of the arguments, where an array or a list of matches stands for its items.
    fn opened(self, arguments: &'a [Expr], scope: Scope<'a>) -> Outcome<Matches<'a>> {
        let mut all = self.list();
        for argument in arguments {
            let matches = self.eval(argument, scope)?;
            let only = matches.first().filter(|_| argument.is_definite());
            all.extend(only.and_then(|only| self.elements(only)).unwrap_or(matches));
        }
        Ok(all)
    }
}

fn summarise(aggregate: Aggregate, numbers: &[f64]) -> Option<f64> {
    let (each, count) = (numbers.iter().copied(), numbers.len() as f64);
    let sum = each.clone().reduce(|a, b| a + b)?;
    let mean = sum / count;
    match aggregate {
        Aggregate::Sum => Some(sum),
        Aggregate::Min => each.reduce(f64::min),
        Aggregate::Max => each.reduce(f64::max),
        Aggregate::Average => Some(mean),
        // From the distances to the mean: a sum of squares loses the spread of large numbers.
        Aggregate::Deviation => {
            Some((each.map(|x| (x - mean).powi(2)).sum::<f64>() / count).sqrt())
        }
    }
}
