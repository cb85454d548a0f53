//! The rules for a struct's fields, whatever is done with their values.

use std::sync::Arc;

use planish_schema::thrift::{Need, Struct, Types, View, Wire};
use planish_schema::{RecordId, Schema};

use super::wire::{Binary, Code, Compact, Protocol, Reader};
use super::{Flaw, Outcome, encode};

/// A schema's structs, compiled.
#[derive(Debug)]
pub struct Shapes {
    pub types: Arc<Types>,
    pub view: View,
    shapes: Vec<Shape>,
}

#[derive(Debug)]
pub struct Shape {
    /// The position of each member, by its id less the lowest.
    positions: Vec<u16>,
    lowest_id: i16,
    pub members: Vec<Member>,
    /// The bits of the required members, unless there are over 64.
    required: Option<u64>,
    is_union: bool,
    /// Whether it or a struct within it has a required member.
    has_required: bool,
}

#[derive(Debug)]
pub struct Member {
    pub code: Code,
    /// Not zero if it is required.
    bit: u64,
    /// Whether a struct within it has a required member.
    holds_required: bool,
    /// In the binary protocol.
    pub default: Option<Vec<u8>>,
}

impl Shape {
    fn new(types: &Types, own: &Struct, view: View) -> Self {
        let ids = || own.members.iter().map(|member| member.id);
        let lowest_id = ids().min().unwrap_or(0);
        let mut positions =
            vec![u16::MAX; ids().max().map_or(0, |id| usize::from(id.abs_diff(lowest_id)) + 1)];
        ids().zip(0..).for_each(|(id, at)| positions[usize::from(id.abs_diff(lowest_id))] = at);
        let mut count = 0;
        let members = own.members.iter().map(|member| {
            let is_required = member.need == Need::Required;
            count += u32::from(is_required);
            Member {
                code: Code::of(&member.ty),
                bit: u64::from(is_required).rotate_left(count),
                holds_required: false,
                default: (member.default.as_ref().filter(|_| !own.is_union))
                    .map(|value| encode::constant(types, &member.ty, value)),
            }
        });
        let members: Vec<_> = members.collect();
        let required = (count <= 64).then(|| members.iter().map(|member| member.bit).sum());
        let is_union = own.is_union;
        // Druid reads a whole message, so to it a union requires its one member, wanted or not.
        let has_required = count > 0 || (is_union && view == View::Druid);
        Self { positions, lowest_id, members, required, is_union, has_required }
    }

    #[inline(always)]
    fn position(&self, id: i16) -> usize {
        let offset = id.wrapping_sub(self.lowest_id) as u16;
        self.positions.get(usize::from(offset)).map_or(usize::MAX, |&at| at.into())
    }
}

impl std::ops::Index<RecordId> for Shapes {
    type Output = Shape;

    #[inline(always)]
    fn index(&self, id: RecordId) -> &Shape {
        &self.shapes[id.0]
    }
}

impl Shapes {
    pub fn new(schema: &Schema) -> Option<Self> {
        let (types, view) = (schema.thrift.clone()?, schema.thrift_view);
        let shapes = types.structs.iter().map(|own| Shape::new(&types, own, view)).collect();
        let mut all = Self { types: types.clone(), view, shapes };
        // Types may be recursive, so this goes round until nothing changes.
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (id, own) in types.structs.iter().enumerate().rev() {
                for (position, member) in own.members.iter().enumerate() {
                    if all.has_required(&member.ty) {
                        let shape = &mut all.shapes[id];
                        shape.members[position].holds_required = true;
                        has_changed |= !std::mem::replace(&mut shape.has_required, true);
                    }
                }
            }
        }
        Some(all)
    }

    fn has_required(&self, ty: &Wire) -> bool {
        match ty {
            Wire::Struct(id) => self[*id].has_required,
            Wire::List(element) | Wire::Set(element) => self.has_required(element),
            Wire::Map(key, value) => self.has_required(key) || self.has_required(value),
            _ => false,
        }
    }

    /// Reads a struct of the type `id`. `read` is given each member's position and code, and says
    /// whether it has read the value. A union that `is_read` must have one known member.
    #[inline(always)]
    pub fn members<'a, const P: bool>(
        &self,
        reader: &mut Reader<'a, P>,
        id: RecordId,
        is_read: bool,
        mut read: impl FnMut(&mut Reader<'a, P>, usize, Code) -> Outcome<bool>,
    ) -> Outcome {
        let (shape, start) = (&self[id], reader.at);
        let (mut field_id, mut seen, mut count) = (0, 0, 0_usize);
        reader.nested(
            #[inline(always)]
            |reader| {
                while let Some(code) = reader.field(&mut field_id)? {
                    count += 1;
                    let position = shape.position(field_id);
                    let Some(member) = shape.members.get(position) else {
                        reader.skip(code)?;
                        continue;
                    };
                    seen |= if code.is(member.code) { member.bit } else { 0 };
                    let declared = || &self.types.structs[id.0].members[position];
                    let outcome = match read(reader, position, code) {
                        Ok(false) if member.holds_required => {
                            self.pass(*reader, code, &declared().ty).map(|end| reader.at = end)
                        }
                        Ok(false) => reader.skip(code),
                        outcome => outcome.map(drop),
                    };
                    outcome.map_err(|flaw| flaw.under(&declared().name))?;
                }
                Ok(())
            },
        )?;
        if shape.is_union && (is_read || self.view == View::Druid) {
            let expected = "a union with one known member";
            match count {
                1 if shape.position(field_id) < shape.members.len() => {}
                1 => return Err(Flaw::new(expected, format!("the field id {field_id}"))),
                _ => return Err(Flaw::new(expected, format!("{count} members"))),
            }
        }
        if shape.required != Some(seen) {
            let mut again = *reader;
            again.at = start;
            return self.check_required(again, id);
        }
        Ok(())
    }

    #[cold]
    fn check_required<const P: bool>(&self, mut reader: Reader<P>, id: RecordId) -> Outcome {
        let (shape, mut field_id) = (&self[id], 0);
        let mut codes = vec![None; shape.members.len()];
        while let Some(code) = reader.field(&mut field_id)? {
            codes.get_mut(shape.position(field_id)).into_iter().for_each(|own| *own = Some(code));
            reader.skip(code)?;
        }
        let members = shape.members.iter().zip(codes).zip(&self.types.structs[id.0].members);
        members.filter(|((member, _), _)| member.bit > 0).try_for_each(|((member, code), named)| {
            let code = code.ok_or_else(|| Flaw::new("a required field", "no value"));
            code.and_then(|code| code.expect(member.code)).map_err(|flaw| flaw.under(&named.name))
        })
    }

    /// The end of a value that is not read, if it has its required fields.
    fn pass<const P: bool>(&self, mut reader: Reader<P>, code: Code, ty: &Wire) -> Outcome<usize> {
        let inner = |reader: &mut Reader<P>, code, ty, index| {
            reader.at = self.pass(*reader, code, ty).map_err(|flaw| flaw.at_index(index))?;
            Ok(())
        };
        match ty {
            _ if code != Code::of(ty) => reader.skip(code),
            Wire::Struct(id) => self.members(&mut reader, *id, false, |_, _, _| Ok(false)),
            Wire::List(element) | Wire::Set(element) => reader.nested(|reader| {
                let (code, count) = reader.list()?;
                (0..count).try_for_each(|index| inner(reader, code, element, index))
            }),
            Wire::Map(key, value) => reader.nested(|reader| {
                let (key_code, code, count) = reader.map()?;
                (0..count).try_for_each(|index| {
                    inner(reader, key_code, key, index)?;
                    inner(reader, code, value, index)
                })
            }),
            _ => reader.skip(code),
        }?;
        Ok(reader.at)
    }

    /// The end of what lies at `start`, if it looks like a whole message: it has a known field,
    /// and every known field has its declared type.
    pub fn recognise(&self, protocol: Protocol, bytes: &[u8], start: usize) -> Outcome<usize> {
        match protocol {
            Protocol::Binary => self.recognise_in(Binary::new(bytes, start)),
            Protocol::Compact => self.recognise_in(Compact::new(bytes, start)),
        }
    }

    fn recognise_in<const P: bool>(&self, mut reader: Reader<P>) -> Outcome<usize> {
        let (root, mut has_known) = (self.types.root, false);
        self.members(&mut reader, root, false, |_, position, code| {
            has_known = true;
            code.expect(self[root].members[position].code).map(|()| false)
        })?;
        if has_known { Ok(reader.at) } else { Err(Flaw::new("a known field", "none")) }
    }
}
