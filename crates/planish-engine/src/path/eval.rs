//! The matches of an expression in one row. They live in an arena that is reset for each row.

use std::cell::RefCell;
use std::ops::Range;

use bumpalo::Bump;
use planish_decode::json::{Json, Kind, write};
use planish_schema::Step;
use planish_schema::path::{Expr, Origin, Wildcard};

use super::constants::Constants;
use super::tree::{Node, View};
use super::value::{Match, Value, as_str};
use super::{Outcome, refuse};

/// Wildcards and `..` can multiply matches without end.
const MAX_ARENA: usize = 1 << 30;

pub(super) type Found<'a> = &'a Match<'a>;
pub(super) type Matches<'a> = bumpalo::collections::Vec<'a, Found<'a>>;

#[derive(Clone, Copy)]
pub(super) struct Evaluator<'a> {
    pub arena: &'a Bump,
    pub constants: &'a RefCell<Constants>,
    /// Whether an object that lacks a member, or an array an index, gives null and not nothing.
    pub pads: bool,
}

/// What `/` and `.` stand for.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub root: Found<'a>,
    pub current: Found<'a>,
}

fn span(offsets: &[i32], row: usize) -> Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

/// The column of a container that is not null.
fn container<'a>(found: Found<'a>) -> Option<(&'a Node<'a>, usize)> {
    match found.value {
        Value::Cell(node, row) if !node.is_null(row) => Some((node, row)),
        _ => None,
    }
}

impl<'a> Evaluator<'a> {
    pub fn list(self) -> Matches<'a> {
        Matches::new_in(self.arena)
    }

    #[inline]
    pub fn keep(self, found: Match<'a>) -> Found<'a> {
        self.arena.alloc(found)
    }

    #[inline]
    pub fn part(self, parent: Found<'a>, name: &'a str, value: Value<'a>) -> Found<'a> {
        self.keep(Match { value, name, parent: Some(parent) })
    }

    /// The same, for asking what is really there.
    pub fn unpadded(self) -> Self {
        Self { pads: false, ..self }
    }

    /// What stands for a part that `at` lacks, if it is of the kind that has such parts.
    pub fn padding(self, at: Found<'a>, is_of_kind: fn(Value<'a>) -> bool) -> Option<Found<'a>> {
        (self.pads && is_of_kind(at.value)).then(|| self.part(at, at.name, Value::Null))
    }

    /// Visits `root`, or if it `spreads` and is an array, its elements. Null is no root.
    pub fn each_root(
        self,
        root: Found<'a>,
        spreads: bool,
        visit: &mut dyn FnMut(Found<'a>) -> Outcome<()>,
    ) -> Outcome<()> {
        if root.value.is_null() {
            return Ok(());
        }
        let Some(elements) = self.elements(root).filter(|_| spreads) else { return visit(root) };
        let as_root = |element: Found<'a>| self.keep(Match { parent: None, ..*element });
        elements.into_iter().try_for_each(|element| self.each_root(as_root(element), true, visit))
    }

    #[inline]
    pub fn eval(self, expr: &'a Expr, scope: Scope<'a>) -> Outcome<Matches<'a>> {
        let mut matches = self.list();
        self.append(expr, scope, &mut matches).map(|()| matches)
    }

    /// The one match of `expr`, if that only names fields of structs, which needs no list.
    #[inline]
    pub fn field(self, expr: &'a Expr, scope: Scope<'a>) -> Option<Value<'a>> {
        let Expr::Steps(origin, steps) = expr else { return None };
        let start = if *origin == Origin::Root { scope.root } else { scope.current };
        steps.iter().try_fold(start.value, |value, step| match (value, step) {
            (
                Value::Cell(node @ Node { view: View::Struct, .. }, row),
                Step::Field(name) | Step::Member(name),
            ) if !node.is_null(row) => Some(Value::Cell(node.child(name)?, row)),
            _ => None,
        })
    }

    /// The first match's value, resolved.
    pub fn first(self, expr: &'a Expr, scope: Scope<'a>) -> Outcome<Option<Value<'a>>> {
        Ok(match expr {
            Expr::Integer(integer) => Some(Value::Integer(*integer)),
            Expr::Text(text, _) => Some(Value::Text(text)),
            _ if let Some(value) = self.field(expr, scope) => Some(value.resolve(self.arena)),
            _ => self.eval(expr, scope)?.first().map(|found| found.value.resolve(self.arena)),
        })
    }

    /// A value that stands nowhere in the record.
    pub fn computed(self, value: Value<'a>) -> Found<'a> {
        self.keep(Match { value, name: "", parent: None })
    }

    pub fn append(self, expr: &'a Expr, scope: Scope<'a>, out: &mut Matches<'a>) -> Outcome<()> {
        match expr {
            Expr::Integer(integer) => out.push(self.computed(Value::Integer(*integer))),
            Expr::Text(text, _) => out.push(self.computed(Value::Text(text))),
            Expr::Json(json) => {
                out.push(self.computed(Value::Json(Json::checked(json.as_bytes()))))
            }
            Expr::Call(function, arguments) => self.call(*function, arguments, scope, out)?,
            Expr::Test(test) => self.verdicts(test, scope, |found, verdict| {
                out.push(self.keep(Match { value: Value::Boolean(verdict), ..*found }))
            })?,
            Expr::Steps(Origin::Root, steps) => self.follow(scope.root, steps, scope, out)?,
            Expr::Steps(Origin::Current, steps) => self.follow(scope.current, steps, scope, out)?,
        }
        Ok(())
    }

    /// Takes `steps` from `at`, depth first. Those that lead to one place need no list.
    pub fn follow(
        self,
        mut at: Found<'a>,
        mut steps: &'a [Step],
        scope: Scope<'a>,
        out: &mut Matches<'a>,
    ) -> Outcome<()> {
        while let [step, rest @ ..] = steps {
            let next = match step {
                Step::Field(name) => Some(self.member(at, name, Wildcard::Fields)),
                Step::Member(name) => self.own_member(at, name),
                Step::Key(name) => self.entry(at, name),
                Step::Index(index) => self.element(at, *index),
                Step::Parent => at.parent,
                Step::Pick(names) => self.pick(at, names),
                Step::Method(method, arguments) => {
                    let value = self.apply(*method, arguments, Scope { current: at, ..scope })?;
                    (self.pads || !value.is_null()).then(|| self.computed(value))
                }
                Step::Where(test) => {
                    self.holds(test, Scope { current: at, ..scope })?.then_some(at)
                }
                Step::Each(Wildcard::Elements | Wildcard::Any)
                    if let Some((node @ Node { view: View::List(offsets), .. }, row)) =
                        container(at)
                        && self.arena.allocated_bytes() <= MAX_ARENA =>
                {
                    let element =
                        |index| self.part(at, at.name, Value::Cell(&node.children[0], index));
                    return span(offsets, row)
                        .try_for_each(|index| self.follow(element(index), rest, scope, out));
                }
                _ => {
                    if self.arena.allocated_bytes() > MAX_ARENA {
                        return refuse("matches that fit in 1 GiB", "more");
                    }
                    let mut parts = self.fan_out(at, step, scope)?.into_iter();
                    return parts.try_for_each(|part| self.follow(part, rest, scope, out));
                }
            };
            let Some(next) = next else { return Ok(()) };
            (at, steps) = (next, rest);
        }
        out.push(at);
        Ok(())
    }

    fn fan_out(self, at: Found<'a>, step: &'a Step, scope: Scope<'a>) -> Outcome<Matches<'a>> {
        let mut parts = self.list();
        match step {
            Step::Each(wildcard) => match self.elements(at) {
                Some(elements) if *wildcard != Wildcard::Fields => return Ok(elements),
                _ => self.members(at, *wildcard, &mut parts),
            },
            Step::Keys(keys) => parts.extend(keys.iter().filter_map(|key| self.entry(at, key))),
            Step::Ranges(ranges) => {
                let elements = self.elements(at).unwrap_or(self.list());
                let length = elements.len() as i64;
                for range in ranges {
                    let [first, last] = range.map(|end| if end < 0 { end + length } else { end });
                    parts.extend(
                        (first.max(0)..=last.min(length - 1)).map(|at| elements[at as usize]),
                    );
                }
            }
            Step::Descendants(name) => self.descend(at, name.as_deref(), &mut parts),
            Step::Indexes(indexes) => {
                parts.extend(indexes.iter().filter_map(|&index| self.element(at, index)))
            }
            Step::Members(names) => {
                parts.extend(names.iter().filter_map(|name| self.own_member(at, name)))
            }
            Step::Scan(step) => self.scan(at, step, scope, &mut parts)?,
            Step::Filter(condition) => self.filter(at, condition, scope, &mut parts)?,
            _ => {}
        }
        Ok(parts)
    }

    /// Always a match: null where `at` has no such part.
    #[inline]
    fn member(self, at: Found<'a>, name: &'a str, kind: Wildcard) -> Found<'a> {
        self.part(at, name, self.lookup(at, name, kind).unwrap_or(Value::Null))
    }

    #[inline]
    pub fn lookup(self, at: Found<'a>, name: &'a str, kind: Wildcard) -> Option<Value<'a>> {
        match container(at) {
            Some((node @ Node { view: View::Struct, .. }, row)) => {
                node.child(name).map(|child| Value::Cell(child, row))
            }
            Some((node @ Node { view: View::Map { offsets, keys, is_record }, .. }, row)) => {
                let mut entries =
                    span(offsets, row).filter(|_| *is_record || kind != Wildcard::Fields);
                let entry = entries.find(|&entry| keys.value(entry) == name);
                entry.map(|entry| Value::Cell(&node.children[0], entry))
            }
            _ => at.value.json().and_then(|json| json.get(name)).map(Value::Json),
        }
    }

    /// A map's value, which has the map's name. What is no map has none.
    fn entry(self, at: Found<'a>, key: &'a str) -> Option<Found<'a>> {
        let is_map = matches!(container(at), Some((Node { view: View::Map { .. }, .. }, _)))
            || at.value.json().is_some_and(|json| json.kind() == Kind::Object);
        is_map.then(|| self.part(at, at.name, self.member(at, key, Wildcard::Any).value))
    }

    pub fn element(self, at: Found<'a>, index: i64) -> Option<Found<'a>> {
        self.own_element(at, index).or_else(|| self.padding(at, Value::is_array))
    }

    fn own_element(self, at: Found<'a>, index: i64) -> Option<Found<'a>> {
        if let Some((node @ Node { view: View::List(offsets), .. }, row)) = container(at) {
            let span = span(offsets, row);
            let element = span.start + crate::flatten::position(index, span.len())?;
            return Some(self.part(at, at.name, Value::Cell(&node.children[0], element)));
        }
        let elements = self.elements(at)?;
        Some(elements[crate::flatten::position(index, elements.len())?])
    }

    /// The elements, if `at` is an array. Each has the array's name.
    pub fn elements(self, at: Found<'a>) -> Option<Matches<'a>> {
        let mut elements = self.list();
        let element = |value| self.part(at, at.name, value);
        if let Some((node @ Node { view: View::List(offsets), .. }, row)) = container(at) {
            elements
                .extend(span(offsets, row).map(|at| element(Value::Cell(&node.children[0], at))));
        } else {
            let array = at.value.json().filter(|json| json.kind() == Kind::Array)?;
            elements.extend(array.elements().map(|json| element(Value::Json(json))));
        }
        Some(elements)
    }

    /// Appends a record's fields or a map's values, as far as `kind` stands for them.
    pub fn members(self, at: Found<'a>, kind: Wildcard, out: &mut Matches<'a>) {
        let mut add = |name, value: Value<'a>| match kind {
            Wildcard::Fields if value.is_null() => {}
            Wildcard::Elements => out.push(self.part(at, at.name, value)),
            _ => out.push(self.part(at, name, value)),
        };
        let takes =
            |is_record| kind != if is_record { Wildcard::Elements } else { Wildcard::Fields };
        match container(at) {
            Some((node @ Node { view: View::Struct, .. }, row)) if takes(true) => node
                .children
                .iter()
                .filter(|child| !child.is_null(row))
                .for_each(|child| add(child.field.name(), Value::Cell(child, row))),
            Some((node @ Node { view: View::Map { offsets, keys, is_record }, .. }, row))
                if takes(*is_record) =>
            {
                span(offsets, row)
                    .for_each(|at| add(keys.value(at), Value::Cell(&node.children[0], at)))
            }
            _ => {
                for (key, value) in at.value.json().iter().flat_map(|json| json.distinct_members())
                {
                    add(as_str(key, self.arena), Value::Json(value));
                }
            }
        }
    }

    fn descend(self, at: Found<'a>, name: Option<&str>, out: &mut Matches<'a>) {
        if let Some(elements) = self.elements(at) {
            return elements.into_iter().for_each(|element| self.descend(element, name, out));
        }
        let mut fields = self.list();
        self.members(at, Wildcard::Fields, &mut fields);
        for field in fields {
            out.extend(name.is_none_or(|name| name == field.name).then_some(field));
            self.descend(field, name, out);
        }
    }

    pub fn object_of(self, members: impl IntoIterator<Item = (&'a str, Value<'a>)>) -> Value<'a> {
        Value::written(self.arena, |out| {
            out.push(b'{');
            for (key, value) in members {
                write::string(key.as_bytes(), out);
                out.push(b':');
                value.write_json(out);
                out.push(b',');
            }
            out.pop_if(|last| *last == b',');
            out.push(b'}');
        })
    }

    pub fn array_of(self, matches: &[Found<'a>]) -> Value<'a> {
        Value::written(self.arena, |out| {
            out.push(b'[');
            for found in matches {
                found.value.write_json(out);
                out.push(b',');
            }
            out.pop_if(|last| *last == b',');
            out.push(b']');
        })
    }
}
