//! Fills columns from a well-formed value, by the rules alone and with no guesses.

use planish_schema::Type;

use super::{Context, Form, Node, Object};
use crate::Rules;
use crate::builder::{NULL, VALID, Values, cell};
use crate::coerce::coerce;
use crate::conform::{Fit, element_value, field_value};
use crate::fault::Misfit;
use crate::json::Json;

/// Stores `value`, which is not null, in `row`.
pub(super) fn fill(
    node: &mut Node,
    context: &Context,
    value: Json,
    rules: &Rules,
    row: usize,
) -> Fit {
    let reading = &node.reading;
    let ty = &reading.slot.ty;
    *cell(&mut node.marks, row) = VALID;
    match (&mut node.values, ty) {
        (Values::Bytes(json), _) if reading.form == Form::Dynamic => {
            json.append(row, |out| context.conformer.write(value, ty, rules, reading.depth, out))?;
        }
        (Values::Struct(children, object), _) => {
            // A default is the schema's own, so it has no extra fields to refuse.
            let is_extra = |key: &[u8]| !rules.extra_fields && object.extra.includes(key);
            let members = context.conformer.members(value, object.record, is_extra)?;
            for (index, child) in children.iter_mut().enumerate() {
                let found = members[object.fields[index]];
                fill_field(child, object, index, context, (value, found), rules, row)?;
            }
        }
        (Values::List(lengths, elements), Type::List(slot)) => {
            for (_, element) in context.conformer.items(value, ty, slot, rules, reading.depth)? {
                context.count(reading.element_width);
                fill_element(elements, context, element, rules, lengths.push(row))?;
            }
        }
        (Values::Map(lengths, keys, values), Type::Map(slot)) => {
            for (key, member) in context.conformer.items(value, ty, slot, rules, reading.depth)? {
                context.count(reading.element_width);
                let entry = lengths.push(row);
                keys.push(entry, &key);
                fill_element(values, context, member, rules, entry)?;
            }
        }
        (_, Type::Scalar(scalar)) => {
            let datum = coerce(value, scalar, rules, &context.conformer.schema.times)
                .ok_or_else(|| Misfit::new(value, ty))?;
            node.set(row, datum);
        }
        _ => unreachable!("a {ty} is held in a container or as JSON"),
    }
    Ok(())
}

/// Stores the column `index` of an object, given the object and the member that it has for it.
pub(super) fn fill_field(
    node: &mut Node,
    object: &Object,
    index: usize,
    context: &Context,
    (parent, found): (Json, Option<Json>),
    rules: &Rules,
    row: usize,
) -> Fit {
    let field = &context.conformer.schema[object.record].fields[object.fields[index]];
    match field_value(parent, found, field, rules)? {
        Some((value, rules)) => fill(node, context, value, &rules, row),
        None => store_null(node, row),
    }
}

pub(super) fn fill_element(
    node: &mut Node,
    context: &Context,
    value: Json,
    rules: &Rules,
    row: usize,
) -> Fit {
    match element_value(value, &node.reading.slot, rules)? {
        Some(value) => fill(node, context, value, rules, row),
        None => store_null(node, row),
    }
}

fn store_null(node: &mut Node, row: usize) -> Fit {
    *cell(&mut node.marks, row) = NULL;
    Ok(())
}
