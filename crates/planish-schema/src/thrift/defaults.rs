//! From a default as it is written to a [`Constant`] that fits its field.

use std::collections::{BTreeMap, HashMap};

use super::declared::{
    Body, CONSTANTS, DeclaredField, DefinitionId, EnumValue, Literal, Place, Placed, TYPES, unknown,
};
use super::names::capitalised;
use super::print::type_text;
use super::resolve::Expansion;
use super::{Constant, Struct, Wire};
use crate::{RecordId, SchemaError};

/// How many bytes copied, or names searched, count as one part of an [`Expansion`].
const ITEMS_PER_PART: usize = 64;

pub(super) struct Defaults<'a, 'd> {
    pub expansion: &'a mut Expansion<'d>,
    pub structs: &'a [Struct],
    /// The declarations of the members of `structs`.
    pub fields: &'a [&'d [DeclaredField]],
    /// The enums in use, by their resolved names.
    pub enums: &'a HashMap<String, DefinitionId>,
}

impl<'d> Defaults<'_, 'd> {
    pub fn constant(
        &mut self,
        literal: &Placed<Literal>,
        ty: &Wire,
        depth: usize,
    ) -> Result<Constant, SchemaError> {
        let place = literal.place;
        let size = match (&literal.item, ty) {
            (_, Wire::Enum(names)) => names.values.len(),
            (Literal::Text(text), _) => text.len(),
            _ => 0,
        };
        self.expansion.grow(1 + size / ITEMS_PER_PART, depth, place)?;
        let mut inner = |literal, ty| self.constant(literal, ty, depth + 1);
        let fitted = match (&literal.item, ty) {
            (Literal::Named(name), _) => return self.named(name, place, ty, depth),
            (Literal::List(items), Wire::List(element) | Wire::Set(element)) => {
                let items = items.iter().map(|item| inner(item, element));
                Some(Constant::List(items.collect::<Result<_, _>>()?))
            }
            (Literal::Map(entries), Wire::Map(keys, values)) => {
                let entries = entries
                    .iter()
                    .map(|(key, value)| Ok((inner(key, keys)?, inner(value, values)?)));
                Some(Constant::Map(entries.collect::<Result<_, SchemaError>>()?))
            }
            (Literal::Map(entries), Wire::Struct(id)) => {
                let named = entries.iter().map(|(key, value)| match &key.item {
                    Literal::Text(name) => Some((name.as_str(), value)),
                    _ => None,
                });
                let named: Option<Vec<_>> = named.collect();
                named.map(|named| self.record(*id, named, by_name, depth)).transpose()?
            }
            (Literal::Setters(calls), Wire::Struct(id)) => {
                let named = calls.iter().map(|(name, value)| (name.as_str(), value)).collect();
                Some(self.record(*id, named, by_setter, depth)?)
            }
            (literal, _) => scalar(literal, ty),
        };
        fitted.ok_or_else(|| self.misfit(place, ty))
    }

    fn record(
        &mut self,
        id: RecordId,
        named: Vec<(&str, &Placed<Literal>)>,
        find: fn(&[DeclaredField], &str) -> Option<usize>,
        depth: usize,
    ) -> Result<Constant, SchemaError> {
        let (fields, structs) = (self.fields[id.0], self.structs);
        let mut members = BTreeMap::new();
        for (name, value) in named {
            self.expansion.grow(fields.len() / ITEMS_PER_PART, depth, value.place)?;
            let Some(position) = find(fields, name) else {
                let known = fields.iter().map(|field| field.name.written.clone());
                let cause = unknown("field", name, known.collect());
                return Err(self.expansion.declared.invalid(value.place, cause));
            };
            let ty = &structs[id.0].members[position].ty;
            members.insert(position, self.constant(value, ty, depth + 1)?);
        }
        Ok(Constant::Struct(members.into_iter().collect()))
    }

    /// The value of a constant, of `Enum.NAME`, or of a bare `NAME` of the enum `ty`.
    fn named(
        &mut self,
        name: &str,
        place: Place,
        ty: &Wire,
        depth: usize,
    ) -> Result<Constant, SchemaError> {
        let declared = self.expansion.declared;
        if let Some(id) = declared.find(CONSTANTS, name, place)
            && let Body::Constant(literal) = &declared.definitions[id].body
        {
            self.expansion.enter(id, place)?;
            let constant = self.constant(literal, ty, depth + 1);
            self.expansion.leave();
            return constant;
        }
        let (prefix, symbol) = name.rsplit_once('.').unwrap_or(("", name));
        let expected = match ty {
            Wire::Enum(names) => self.enums.get(&names.name).copied(),
            _ => None,
        };
        let stated = declared.find(TYPES, prefix, place);
        // A typedef's name may stand before the dot, and then the field says which enum is meant.
        let meant = stated.filter(|&id| self.enum_values(id).is_some());
        let meant = meant.or(expected.filter(|_| stated.is_some() || prefix.is_empty()));
        if expected.is_some() && meant.is_some() && meant != expected {
            return Err(self.misfit(place, ty));
        }
        let values = meant.or(expected).and_then(|id| self.enum_values(id)).unwrap_or_default();
        self.expansion.grow(values.len() / ITEMS_PER_PART, depth, place)?;
        match meant.and(values.iter().find(|value| value.name.written == symbol)) {
            Some(value) => scalar(&Literal::Integer(value.number.into()), ty)
                .ok_or_else(|| self.misfit(place, ty)),
            None => {
                let mut known = declared.visible(CONSTANTS, place);
                if let Some(id) = meant.or(expected) {
                    let own = &declared.definitions[id].name;
                    let prefix = if stated.is_some() { prefix } else { own };
                    known.extend(values.iter().map(|v| format!("{prefix}.{}", v.name.written)));
                }
                Err(declared.invalid(place, unknown("constant", name, known)))
            }
        }
    }

    fn enum_values(&self, id: DefinitionId) -> Option<&'d [EnumValue]> {
        match &self.expansion.declared.definitions[id].body {
            Body::Enum(values) => Some(values),
            _ => None,
        }
    }

    fn misfit(&self, place: Place, ty: &Wire) -> SchemaError {
        let ty = type_text(ty, &|leaf| match leaf {
            Wire::Struct(id) => Some(&self.structs[id.0].name),
            Wire::Enum(names) => Some(&names.name),
            _ => None,
        });
        self.expansion.declared.invalid(place, format!("this value does not fit the type `{ty}`"))
    }
}

fn by_name(fields: &[DeclaredField], name: &str) -> Option<usize> {
    fields.iter().position(|field| field.name.written == name)
}

/// By the generator's options, the setter of `a_b` is `setA_b`, `setAB` or `set_a_b`.
fn by_setter(fields: &[DeclaredField], setter: &str) -> Option<usize> {
    let spellings: [fn(&str) -> String; 3] =
        [capitalised, |name| name.split('_').map(capitalised).collect(), |name| format!("_{name}")];
    let position = |spell: fn(&str) -> String| {
        fields.iter().position(|field| spell(&field.name.written) == setter)
    };
    spellings.into_iter().find_map(position)
}

/// A literal with no parts as a value of `ty`, if it is one.
pub(super) fn scalar(literal: &Literal, ty: &Wire) -> Option<Constant> {
    match (literal, ty) {
        (&Literal::Integer(number), Wire::Bool) => Some(Constant::Integer((number != 0).into())),
        (&Literal::Integer(number), Wire::Double) => Some(Constant::Double(number as f64)),
        (&Literal::Integer(number), _) => holds(ty, number).then_some(Constant::Integer(number)),
        (&Literal::Double(number), Wire::Double) if number.is_finite() => {
            Some(Constant::Double(number))
        }
        (Literal::Text(text), Wire::Text | Wire::Binary) => {
            Some(Constant::Bytes(text.clone().into_bytes()))
        }
        (Literal::Text(text), Wire::Uuid) => uuid(text).map(Constant::Bytes),
        _ => None,
    }
}

fn holds(ty: &Wire, number: i64) -> bool {
    match ty {
        Wire::I8 => i8::try_from(number).is_ok(),
        Wire::I16 => i16::try_from(number).is_ok(),
        Wire::I32 => i32::try_from(number).is_ok(),
        Wire::I64 => true,
        Wire::Enum(names) => names.values.iter().any(|(value, _)| i64::from(*value) == number),
        _ => false,
    }
}

fn uuid(text: &str) -> Option<Vec<u8>> {
    let text = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).unwrap_or(text);
    let digits = text.replace('-', "");
    let is_well_formed = text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let number = u128::from_str_radix(&digits, 16).ok().filter(|_| is_well_formed)?;
    Some(number.to_be_bytes().to_vec())
}
