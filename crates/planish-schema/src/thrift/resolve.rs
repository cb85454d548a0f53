//! From declarations to [`Types`]: names are looked up, and typedefs written out.
//!
//! Structs are numbered in the order in which the roots reach them, so the order of the
//! declarations makes no difference. They wait in a queue, so a long chain of them needs no stack.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::declared::{
    Body, Declarations, DeclaredField, DefinitionId, Place, Placed, TYPES, TypeName, check_nesting,
    unknown,
};
use super::defaults::Defaults;
use super::names::BASE_TYPES;
use super::{Enumeration, Member, Need, Struct, Types, Wire};
use crate::distinct::Distinct;
use crate::{RecordId, SchemaError};

/// The struct `root` and all that it reaches.
pub(super) fn resolve(declared: &Declarations, root: DefinitionId) -> Result<Types, SchemaError> {
    let mut resolver = Resolver::new(declared);
    let mut structs = resolver.structs(&[root])?;
    let Resolver { mut expansion, reached, enums, .. } = resolver;
    // A default may be a struct, so defaults wait until every struct's members are known.
    let fields: Vec<_> = reached.iter().map(|&id| fields_of(declared, id).1).collect();
    let enums = enums.into_iter().map(|(id, names)| (names.name.clone(), id)).collect();
    for (record, own) in fields.iter().enumerate() {
        for (position, field) in own.iter().enumerate() {
            let Some(literal) = &field.default else { continue };
            let mut defaults = Defaults {
                expansion: &mut expansion,
                structs: &structs,
                fields: &fields,
                enums: &enums,
            };
            let default = defaults.constant(literal, &structs[record].members[position].ty, 0)?;
            structs[record].members[position].default = Some(default);
        }
    }
    Ok(Types { structs, root: RecordId(0) })
}

/// Those of the structs `among` that no other struct refers to.
pub(super) fn outermost(
    declared: &Declarations,
    among: &[DefinitionId],
) -> Result<Vec<DefinitionId>, SchemaError> {
    let structs = Resolver::new(declared).structs(among)?;
    let mut inner = HashSet::new();
    for (record, own) in structs.iter().enumerate() {
        inner.extend(leaves(own).into_iter().filter_map(|ty| match ty {
            Wire::Struct(other) if other.0 != record => Some(other.0),
            _ => None,
        }));
    }
    let outer = among.iter().enumerate().filter(|(record, _)| !inner.contains(record));
    Ok(outer.map(|(_, &id)| id).collect())
}

/// The types of a struct's members, with containers replaced by what they hold.
pub(super) fn leaves(own: &Struct) -> Vec<&Wire> {
    let mut waiting: Vec<_> = own.members.iter().rev().map(|member| &member.ty).collect();
    let mut leaves = Vec::new();
    while let Some(ty) = waiting.pop() {
        match ty {
            Wire::List(element) | Wire::Set(element) => waiting.push(element),
            Wire::Map(key, value) => waiting.extend([&**value, &**key]),
            leaf => leaves.push(leaf),
        }
    }
    leaves
}

/// Whether a struct is a union, and its fields.
fn fields_of(declared: &Declarations, id: DefinitionId) -> (bool, &[DeclaredField]) {
    match &declared.definitions[id].body {
        Body::Struct { is_union, fields } => (*is_union, fields),
        _ => (false, &[]),
    }
}

/// Keeps the writing out of typedefs and constants finite and small.
pub(super) struct Expansion<'a> {
    pub declared: &'a Declarations,
    /// The typedefs and constants being written out.
    open: Vec<DefinitionId>,
    parts: usize,
}

/// How many parts the types and defaults may have in all, once written out.
const MAX_PARTS: usize = 1_000_000;

impl Expansion<'_> {
    /// Accounts for `parts` more parts, `depth` levels down.
    pub fn grow(&mut self, parts: usize, depth: usize, place: Place) -> Result<(), SchemaError> {
        check_nesting(depth).map_err(|cause| self.declared.invalid(place, cause))?;
        self.parts += parts;
        if self.parts > MAX_PARTS {
            let cause = "the types and defaults expand to more than the limit of 1,000,000 parts";
            return Err(self.declared.invalid(place, cause));
        }
        Ok(())
    }

    pub fn enter(&mut self, id: DefinitionId, place: Place) -> Result<(), SchemaError> {
        if self.open.contains(&id) {
            let name = &self.declared.definitions[id].name;
            return Err(self.declared.invalid(place, format!("`{name}` is defined by itself")));
        }
        self.open.push(id);
        Ok(())
    }

    pub fn leave(&mut self) {
        self.open.pop();
    }
}

struct Resolver<'a> {
    declared: &'a Declarations,
    expansion: Expansion<'a>,
    /// The structs met so far, by [`RecordId`].
    reached: Vec<DefinitionId>,
    records: HashMap<DefinitionId, RecordId>,
    enums: HashMap<DefinitionId, Arc<Enumeration>>,
    /// Two files may use one name, but the types of one schema may not.
    type_names: Distinct,
}

impl<'a> Resolver<'a> {
    fn new(declared: &'a Declarations) -> Self {
        Self {
            declared,
            expansion: Expansion { declared, open: Vec::new(), parts: 0 },
            reached: Vec::new(),
            records: HashMap::new(),
            enums: HashMap::new(),
            type_names: Distinct::default(),
        }
    }

    /// `roots`, then the structs that they reach, all without defaults.
    fn structs(&mut self, roots: &[DefinitionId]) -> Result<Vec<Struct>, SchemaError> {
        for &root in roots {
            self.record(root);
        }
        let mut structs = Vec::new();
        while let Some(&id) = self.reached.get(structs.len()) {
            let name = self.type_names.fresh(&self.declared.definitions[id].name);
            let (is_union, fields) = fields_of(self.declared, id);
            structs.push(Struct { name, is_union, members: self.members(fields, is_union)? });
        }
        Ok(structs)
    }

    fn record(&mut self, id: DefinitionId) -> RecordId {
        *self.records.entry(id).or_insert_with(|| {
            self.reached.push(id);
            RecordId(self.reached.len() - 1)
        })
    }

    fn members(
        &mut self,
        fields: &[DeclaredField],
        is_union: bool,
    ) -> Result<Vec<Member>, SchemaError> {
        let (mut ids, mut names) = (HashMap::new(), HashSet::new());
        let mut members = Vec::new();
        for field in fields {
            let (id, name) = (field.id, &field.name.real);
            if !names.insert(name) {
                let cause = format!("two fields are called `{name}`");
                return Err(self.declared.invalid(field.place, cause));
            }
            if let Some(other) = ids.insert(id, name) {
                let cause = format!("`{other}` and `{name}` both have the id {id}");
                return Err(self.declared.invalid(field.place, cause));
            }
            let need = if is_union { Need::Optional } else { field.need };
            let ty = self.wire(&field.ty, 0)?;
            members.push(Member { id, name: name.clone(), ty, need, default: None });
        }
        Ok(members)
    }

    fn wire(&mut self, ty: &Placed<TypeName>, depth: usize) -> Result<Wire, SchemaError> {
        self.expansion.grow(1, depth, ty.place)?;
        let mut inner = |ty| self.wire(ty, depth + 1).map(Box::new);
        Ok(match &ty.item {
            TypeName::Base(wire) => wire.clone(),
            TypeName::List(element) => Wire::List(inner(element)?),
            TypeName::Set(element) => Wire::Set(inner(element)?),
            TypeName::Map(key, value) => Wire::Map(inner(key)?, inner(value)?),
            TypeName::Named(name) => self.named(name, ty.place, depth)?,
        })
    }

    fn named(&mut self, name: &str, place: Place, depth: usize) -> Result<Wire, SchemaError> {
        // Definitions come first, because files older than the `uuid` type define their own.
        let Some(id) = self.declared.find(TYPES, name, place) else {
            let base = BASE_TYPES.into_iter().find(|(other, _)| *other == name);
            return base.map(|(_, wire)| wire).ok_or_else(|| {
                let mut known = self.declared.visible(TYPES, place);
                known.extend(BASE_TYPES.map(|(name, _)| name.to_owned()));
                self.declared.invalid(place, unknown("type", name, known))
            });
        };
        let definition = &self.declared.definitions[id];
        match &definition.body {
            Body::Typedef(ty) => {
                self.expansion.enter(id, place)?;
                let wire = self.wire(ty, depth + 1);
                self.expansion.leave();
                wire
            }
            Body::Enum(values) => {
                let names = self.enums.entry(id).or_insert_with(|| {
                    let values = values.iter().map(|value| (value.number, value.name.real.clone()));
                    let name = self.type_names.fresh(&definition.name);
                    Arc::new(Enumeration { name, values: values.collect() })
                });
                Ok(Wire::Enum(names.clone()))
            }
            _ => Ok(Wire::Struct(self.record(id))),
        }
    }
}
