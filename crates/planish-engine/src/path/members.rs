//! JSONPath's steps by name and at depth.
//!
//! A struct column cannot tell a null field from an absent one, and both count as absent. Maps and
//! dynamic values can.

use planish_schema::Step;
use planish_schema::path::Wildcard;

use super::Outcome;
use super::eval::{Evaluator, Found, Matches, Scope};
use super::tree::{Node, View};
use super::value::Value;

impl<'a> Evaluator<'a> {
    /// An object's member. What is no object has none, not even as padding.
    #[inline]
    pub(super) fn own_member(self, at: Found<'a>, name: &'a str) -> Option<Found<'a>> {
        let is_struct = matches!(at.value, Value::Cell(Node { view: View::Struct, .. }, _));
        match self.lookup(at, name, Wildcard::Any).filter(|value| !(is_struct && value.is_null())) {
            Some(value) => Some(self.part(at, name, value)),
            None => self.padding(at, Value::is_object),
        }
    }

    /// The elements of an array, or the members of an object.
    pub(super) fn parts(self, at: Found<'a>) -> Option<Matches<'a>> {
        if !at.value.is_object() {
            return self.elements(at);
        }
        let mut members = self.list();
        self.members(at, Wildcard::Any, &mut members);
        Some(members)
    }

    /// An object with those of `names` that the object `at` has.
    pub(super) fn pick(self, at: Found<'a>, names: &'a [String]) -> Option<Found<'a>> {
        let members = names.iter().filter_map(|name| self.unpadded().own_member(at, name));
        let members = members.map(|member| (member.name, member.value));
        at.value.is_object().then(|| self.computed(self.object_of(members)))
    }

    /// Takes `step` from `at`, and then from all that lies within it.
    pub(super) fn scan(
        self,
        at: Found<'a>,
        step: &'a Step,
        scope: Scope<'a>,
        out: &mut Matches<'a>,
    ) -> Outcome<()> {
        // A stack of its own, since filters can nest a scan at every depth of another.
        let mut pending = self.list();
        pending.push(at);
        while let Some(at) = pending.pop() {
            let Some(parts) = self.parts(at) else { continue };
            pending.extend(parts.into_iter().rev());
            let applies = match step {
                // An array's objects each get their own turn.
                Step::Filter(_) => at.value.is_object(),
                Step::Pick(names) => {
                    names.iter().all(|name| self.unpadded().own_member(at, name).is_some())
                }
                _ => true,
            };
            if applies {
                self.unpadded().follow(at, std::slice::from_ref(step), scope, out)?;
            }
        }
        Ok(())
    }
}
