//! Which items of an array or an object a list, a set or a map keeps.

use std::borrow::Cow;

use hashbrown::{HashMap, HashSet};
use planish_schema::{Scalar, Slot, Type};

use super::{Conformer, Fit, expect_kind, is_null};
use crate::Rules;
use crate::coerce::{Datum, coerce};
use crate::fault::{Flaw, Misfit};
use crate::json::{Json, Kind};

/// A map's key and its value. A list's element has an empty key.
type Item<'a> = (Cow<'a, [u8]>, Json<'a>);

/// Whether a null in `slot`, which is of an element or a map's value, is simply left out.
pub fn is_left_out(slot: &Slot, rules: &Rules) -> bool {
    slot.collection.is_set || (rules.drops_nulls && !slot.nullable && !rules.null_elements)
}

impl Conformer {
    /// What a `ty`, whose items go in `slot`, keeps of `value`. It lies `depth` levels down.
    pub fn items<'a>(
        &self,
        value: Json<'a>,
        ty: &Type,
        slot: &Slot,
        rules: &Rules,
        depth: usize,
    ) -> Fit<Vec<Item<'a>>> {
        let mut items = self.items_with_repeats(value, ty, slot, rules)?;
        if slot.collection.is_set {
            let mut seen = HashSet::new();
            for item in std::mem::take(&mut items) {
                let mut converted = Vec::new();
                self.pass(true).write(item.1, &slot.ty, rules, depth + 1, &mut converted)?;
                items.extend(seen.insert(converted).then_some(item));
            }
        }
        match slot.collection.bound {
            Some(bound) if items.len() > bound => {
                Err(Misfit::new(value, ty).with(Flaw::Count(items.len())))
            }
            _ => Ok(items),
        }
    }

    /// As [`Self::items`], but a set's are all there, and no bound is checked.
    pub(super) fn items_with_repeats<'a>(
        &self,
        value: Json<'a>,
        ty: &Type,
        slot: &Slot,
        rules: &Rules,
    ) -> Fit<Vec<Item<'a>>> {
        let is_map = matches!(ty, Type::Map(_));
        expect_kind(value, if is_map { Kind::Object } else { Kind::Array }, ty)?;
        let mut items = match &slot.collection.key {
            _ if !is_map => value.elements().map(|element| (Cow::default(), element)).collect(),
            Some(key) => self.typed_members(value, key, rules)?,
            None => value.distinct_members(),
        };
        if is_left_out(slot, rules) {
            items.retain(|&(_, item)| !is_null(item, &slot.ty, rules));
        }
        Ok(items)
    }

    /// As [`Json::distinct_members`], with each key read as a `scalar` and spelt as output has it.
    fn typed_members<'a>(
        &self,
        object: Json<'a>,
        scalar: &Scalar,
        rules: &Rules,
    ) -> Fit<Vec<Item<'a>>> {
        // A key is a string whatever it stands for.
        let rules = Rules { parse_text: true, ..*rules };
        let (mut members, mut positions) = (Vec::<Item>::new(), HashMap::new());
        for (key, value) in object.members() {
            let datum = coerce(key, scalar, &rules, &self.schema.times)
                .filter(|datum| *datum != Datum::Null)
                .ok_or_else(|| Misfit::new(key, format!("a key that is {scalar}")))?;
            let mut json = Vec::new();
            datum.write_json(scalar, &mut json);
            let key = Json::checked(&json).text().into_owned();
            let position = *positions.entry(json).or_insert(members.len());
            match members.get_mut(position) {
                Some((_, earlier)) => *earlier = value,
                None => members.push((key.into(), value)),
            }
        }
        Ok(members)
    }
}

/// Sorts the pieces that `out` ends with, which begin at `starts`, and drops repeats.
pub(super) fn sort(out: &mut Vec<u8>, starts: &[usize]) {
    let mut pieces: Vec<_> = starts.iter().rev().map(|&start| out.split_off(start)).collect();
    pieces.sort_unstable();
    pieces.dedup();
    out.extend(pieces.concat());
}
