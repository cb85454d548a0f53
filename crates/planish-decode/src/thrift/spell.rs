//! Values as text: enums, uuids, the keys of maps, and recursive structs as JSON.

use std::ops::Range;

use planish_schema::RecordId;
use planish_schema::thrift::{View, Wire};

use super::wire::{Code, Reader};
use super::{Flaw, Outcome, Shapes};
use crate::json::write;

/// A key within a key has its quotes escaped, which doubles its size at each level.
const MAX_NESTED_KEY: usize = 64 << 10;

impl Shapes {
    /// Appends the next value as text.
    pub(super) fn text<const P: bool>(
        &self,
        reader: &mut Reader<P>,
        code: Code,
        ty: &Wire,
        out: &mut Vec<u8>,
    ) -> Outcome {
        code.expect(Code::of(ty))?;
        match (ty, self.view) {
            (Wire::Binary, View::Plain) => write::base64(reader.bytes()?, out),
            (Wire::Text | Wire::Binary, _) => out.extend_from_slice(reader.text()?),
            (Wire::Bool, View::Plain) => write::boolean(reader.integer(code)? == 1, out),
            (Wire::Double, View::Plain) => write::float(reader.double()?, out),
            (Wire::Double, View::Druid) => write::java_float(reader.double()?, out),
            (Wire::Enum(names), View::Plain) => {
                let number = reader.integer(code)?;
                match names.values.iter().find(|value| i64::from(value.0) == number) {
                    Some((_, name)) => out.extend_from_slice(name.as_bytes()),
                    None => write::integer(number, out),
                }
            }
            (Wire::Uuid, _) => write::uuid(reader.array()?, out),
            (Wire::Struct(_) | Wire::List(_) | Wire::Set(_) | Wire::Map(..), _) => {
                let start = out.len();
                self.json(reader, code, ty, out)?;
                if out.len() - start > MAX_NESTED_KEY {
                    return Err(Flaw::new("a nested key of up to 64 KiB as JSON", "a larger one"));
                }
            }
            _ => write::integer(reader.integer(code)?, out),
        }
        Ok(())
    }

    /// Appends the next value as JSON.
    pub(super) fn json<const P: bool>(
        &self,
        reader: &mut Reader<P>,
        code: Code,
        ty: &Wire,
        out: &mut Vec<u8>,
    ) -> Outcome {
        code.expect(Code::of(ty))?;
        match (ty, self.view) {
            (Wire::Struct(id), _) => return self.object(reader, *id, out),
            (Wire::List(element) | Wire::Set(element), _) => enclosed(*b"[]", out, |out| {
                reader.nested(|reader| {
                    let (code, count) = reader.list()?;
                    (0..count).try_for_each(|index| {
                        let outcome = self.json(reader, code, element, out);
                        outcome.map(|()| out.push(b',')).map_err(|flaw| flaw.at_index(index))
                    })
                })
            })?,
            (Wire::Map(key, value), _) => enclosed(*b"{}", out, |out| {
                self.entries(reader, key, |key, reader, code| {
                    member(key, out, |out| self.json(reader, code, value, out))
                })
            })?,
            (Wire::Double, _) => write::json_float(reader.double()?, out),
            (Wire::Text | Wire::Binary | Wire::Uuid, _) | (Wire::Enum(_), View::Plain) => {
                let mut text = Vec::new();
                self.text(reader, code, ty, &mut text)?;
                write::string(&text, out);
            }
            _ => self.text(reader, code, ty, out)?,
        }
        Ok(())
    }

    /// The members are written in declared order, so they are first only found.
    fn object<const P: bool>(
        &self,
        reader: &mut Reader<P>,
        id: RecordId,
        out: &mut Vec<u8>,
    ) -> Outcome {
        let declared = &self.types.structs[id.0].members;
        let mut found = vec![None; declared.len()];
        self.members(reader, id, true, |reader, position, code| {
            found[position] = Some((*reader, code));
            reader.skip(code).map(|()| true)
        })?;
        enclosed(*b"{}", out, |out| {
            for ((found, own), declared) in found.into_iter().zip(&self[id].members).zip(declared) {
                if found.is_none() && own.default.is_none() && self.view == View::Druid {
                    continue;
                }
                let outcome =
                    member(declared.name.as_bytes(), out, |out| match (found, &own.default) {
                        (Some((mut value, code)), _) => {
                            self.json(&mut value, code, &declared.ty, out)
                        }
                        (None, Some(default)) => (reader.of_default(default))
                            .nested(|default| self.json(default, own.code, &declared.ty, out)),
                        (None, None) => {
                            out.extend_from_slice(b"null");
                            Ok(())
                        }
                    });
                outcome.map_err(|flaw| flaw.under(&declared.name))?;
            }
            Ok(())
        })
    }

    /// Reads a map. `read` is given each distinct key as text, and the last value under it.
    pub(super) fn entries<'a, const P: bool>(
        &self,
        reader: &mut Reader<'a, P>,
        key: &Wire,
        mut read: impl FnMut(&[u8], &mut Reader<'a, P>, Code) -> Outcome,
    ) -> Outcome {
        reader.nested(|reader| {
            let (key_code, code, count) = reader.map()?;
            let (mut keys, mut entries) = (Vec::new(), Vec::<(Range<usize>, usize)>::new());
            for _ in 0..count {
                let start = keys.len();
                self.text(reader, key_code, key, &mut keys)?;
                entries.push((start..keys.len(), reader.at));
                reader.skip(code)?;
            }
            let mut last = hashbrown::HashMap::with_capacity(entries.len());
            last.extend(entries.iter().map(|(key, at)| (&keys[key.clone()], *at)));
            let mut value = *reader;
            for key in entries.iter().map(|(key, _)| &keys[key.clone()]) {
                let Some(at) = last.remove(key) else { continue };
                value.at = at;
                read(key, &mut value, code)
                    .map_err(|flaw| flaw.under(&String::from_utf8_lossy(key)))?;
            }
            Ok(())
        })
    }
}

/// Appends the items that `write` does, each with a comma after it, between two brackets.
fn enclosed(
    brackets: [u8; 2],
    out: &mut Vec<u8>,
    write: impl FnOnce(&mut Vec<u8>) -> Outcome,
) -> Outcome {
    out.push(brackets[0]);
    write(out)?;
    out.pop_if(|last| *last == b',');
    out.push(brackets[1]);
    Ok(())
}

fn member(key: &[u8], out: &mut Vec<u8>, value: impl FnOnce(&mut Vec<u8>) -> Outcome) -> Outcome {
    write::string(key, out);
    out.push(b':');
    value(out).map(|()| out.push(b','))
}
