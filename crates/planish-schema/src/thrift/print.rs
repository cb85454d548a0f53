//! From a [`Schema`] to IDL that Apache's compiler accepts.

use std::collections::{HashMap, HashSet};

use super::declared::invalid;
use super::names::{BASE_TYPES, REAL_NAME, legal_names};
use super::resolve::leaves;
use super::translate::{Notes, translate};
use super::{Constant, Enumeration, Member, Need, Types, Wire};
use crate::{RecordId, Schema, SchemaError, printable};

/// Writes `schema` as Thrift IDL: the very types that it was read from, or else a translation.
///
/// A name that is not legal in IDL is changed, and kept in a `planish.name` annotation.
pub fn to_idl(schema: &Schema) -> Result<String, SchemaError> {
    match &schema.thrift {
        Some(types) => Printer::new(types, &Notes::new()).document(),
        None => {
            let (types, notes) = translate(schema)?;
            Printer::new(&types, &notes).document()
        }
    }
}

/// `ty` as IDL spells it. `name_of` knows the structs and enums.
pub(super) fn type_text<'a>(
    ty: &'a Wire,
    name_of: &dyn Fn(&'a Wire) -> Option<&'a String>,
) -> String {
    let inner = |ty| type_text(ty, name_of);
    match ty {
        Wire::List(element) => format!("list<{}>", inner(element)),
        Wire::Set(element) => format!("set<{}>", inner(element)),
        Wire::Map(key, value) => format!("map<{}, {}>", inner(key), inner(value)),
        _ => {
            let base = BASE_TYPES.iter().find(|(_, base)| base == ty).map(|(name, _)| *name);
            base.or(name_of(ty).map(String::as_str)).unwrap_or_default().to_owned()
        }
    }
}

/// The names that the IDL gives to a struct and its members, or to an enum and its values.
struct Spelling {
    name: String,
    parts: Vec<String>,
}

struct Printer<'a> {
    types: &'a Types,
    notes: &'a Notes,
    enums: Vec<&'a Enumeration>,
    /// By [`RecordId`].
    struct_spellings: Vec<Spelling>,
    /// By the enum's real name.
    enum_spellings: HashMap<&'a str, Spelling>,
}

impl<'a> Printer<'a> {
    fn new(types: &'a Types, notes: &'a Notes) -> Self {
        let mut seen = HashSet::new();
        let enums = types.structs.iter().flat_map(leaves).filter_map(|ty| match ty {
            Wire::Enum(names) if seen.insert(&names.name) => Some(&**names),
            _ => None,
        });
        let enums: Vec<_> = enums.collect();
        let real = types.structs.iter().map(|own| &own.name).chain(enums.iter().map(|e| &e.name));
        // As the name of a type, `uuid` would hide the base type.
        let real = real.map(|name| if name == "uuid" { "uuid_" } else { name });
        let mut names = legal_names(real).into_iter();
        let struct_spellings = types.structs.iter().zip(&mut names).map(|(own, name)| {
            let parts = legal_names(own.members.iter().map(|member| member.name.as_str()));
            Spelling { name, parts }
        });
        let struct_spellings = struct_spellings.collect();
        let enum_spellings = enums.iter().zip(names).map(|(own, name)| {
            let parts = legal_names(own.values.iter().map(|(_, name)| name.as_str()));
            (own.name.as_str(), Spelling { name, parts })
        });
        let enum_spellings = enum_spellings.collect();
        Self { types, notes, enums, struct_spellings, enum_spellings }
    }

    fn document(&self) -> Result<String, SchemaError> {
        let enums = self.enums.iter().map(|own| Ok(self.enumeration(own)));
        let structs = innermost_first(self.types).into_iter().map(|id| self.structure(id));
        Ok(enums.chain(structs).collect::<Result<Vec<_>, _>>()?.join("\n"))
    }

    fn enumeration(&self, own: &Enumeration) -> String {
        let spelling = &self.enum_spellings[own.name.as_str()];
        let lines = own.values.iter().zip(&spelling.parts).map(|((number, real), name)| {
            format!("  {name} = {number}{}\n", annotation(name, real))
        });
        block("enum", &spelling.name, &own.name, lines.collect())
    }

    fn structure(&self, id: RecordId) -> Result<String, SchemaError> {
        let (own, spelling) = (&self.types.structs[id.0], &self.struct_spellings[id.0]);
        let mut lines = String::new();
        let mut implicit_id = -1;
        for (member, name) in own.members.iter().zip(&spelling.parts) {
            // Apache's compiler heeds a negative id only when told to, so none is written in vain.
            let is_implicit = i32::from(member.id) == implicit_id;
            let number = if is_implicit { String::new() } else { format!("{}: ", member.id) };
            if member.id <= 0 {
                implicit_id = i32::from(member.id) - 1;
            }
            let need = match member.need {
                Need::Required => "required ",
                Need::Optional if !own.is_union => "optional ",
                _ => "",
            };
            let note = self.notes.get(&(id, member.id));
            let note = note.map_or_else(String::new, |note| format!("  // {}", printable(note)));
            lines += &format!("  {number}{need}{}{note}\n", self.member(member, name)?);
        }
        Ok(block(if own.is_union { "union" } else { "struct" }, &spelling.name, &own.name, lines))
    }

    fn member(&self, member: &Member, name: &str) -> Result<String, SchemaError> {
        let ty = type_text(&member.ty, &|leaf| match leaf {
            Wire::Struct(id) => Some(&self.struct_spellings[id.0].name),
            Wire::Enum(own) => Some(&self.enum_spellings[own.name.as_str()].name),
            _ => None,
        });
        let default = match member.default.as_ref().map(|value| self.constant(value, &member.ty)) {
            None => String::new(),
            Some(Some(text)) => format!(" = {text}"),
            Some(None) => {
                let place = format!("field `{}`", member.name);
                return Err(invalid(&place, "its default cannot be written in Thrift IDL"));
            }
        };
        Ok(format!("{ty} {name}{default}{}", annotation(name, &member.name)))
    }

    fn constant(&self, constant: &Constant, ty: &Wire) -> Option<String> {
        Some(match (constant, ty) {
            (Constant::Integer(number), Wire::Bool) => (*number != 0).to_string(),
            (Constant::Integer(number), Wire::Enum(own)) => {
                let position = own.values.iter().position(|v| i64::from(v.0) == *number)?;
                let spelling = &self.enum_spellings[own.name.as_str()];
                format!("{}.{}", spelling.name, spelling.parts[position])
            }
            (Constant::Integer(number), _) => number.to_string(),
            (Constant::Double(number), _) if number.is_finite() => format!("{number:?}"),
            (Constant::Bytes(bytes), Wire::Uuid) => {
                let hex = format!("{:032x}", u128::from_be_bytes(bytes[..].try_into().ok()?));
                quoted(&[0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &hex[group]).join("-"))
            }
            (Constant::Bytes(bytes), _) => quoted(str::from_utf8(bytes).ok()?),
            (Constant::List(items), Wire::List(element) | Wire::Set(element)) => {
                format!("[{}]", joined(items.iter().map(|item| self.constant(item, element)))?)
            }
            (Constant::Map(entries), Wire::Map(keys, values)) => {
                let entries = entries.iter().map(|(key, value)| {
                    Some(format!(
                        "{}: {}",
                        self.constant(key, keys)?,
                        self.constant(value, values)?
                    ))
                });
                format!("{{{}}}", joined(entries)?)
            }
            (Constant::Struct(members), Wire::Struct(id)) => {
                let entries = members.iter().map(|(position, value)| {
                    let ty = &self.types.structs[id.0].members.get(*position)?.ty;
                    let name = quoted(&self.struct_spellings[id.0].parts[*position]);
                    Some(format!("{name}: {}", self.constant(value, ty)?))
                });
                format!("{{{}}}", joined(entries)?)
            }
            _ => return None,
        })
    }
}

/// The structs, each after those that it holds unless they hold it too. Apache's compiler must
/// have seen a struct before a default of that type.
fn innermost_first(types: &Types) -> Vec<RecordId> {
    let enter = |id: RecordId| (id, leaves(&types.structs[id.0]).into_iter());
    let mut seen = HashSet::from([types.root]);
    let mut open = vec![enter(types.root)];
    let mut order = Vec::new();
    while let Some((id, held)) = open.last_mut() {
        match held.next() {
            Some(Wire::Struct(inner)) if seen.insert(*inner) => open.push(enter(*inner)),
            Some(_) => {}
            None => {
                order.push(*id);
                open.pop();
            }
        }
    }
    order
}

fn block(keyword: &str, name: &str, real: &str, lines: String) -> String {
    format!("{keyword} {name} {{\n{lines}}}{}\n", annotation(name, real))
}

fn annotation(name: &str, real: &str) -> String {
    if name == real { String::new() } else { format!(" ({REAL_NAME} = {})", quoted(real)) }
}

fn joined(items: impl Iterator<Item = Option<String>>) -> Option<String> {
    Some(items.collect::<Option<Vec<_>>>()?.join(", "))
}

fn quoted(text: &str) -> String {
    let escapes = [('\\', r"\\"), ('"', r#"\""#), ('\n', r"\n"), ('\r', r"\r"), ('\t', r"\t")];
    let escaped =
        escapes.iter().fold(text.to_owned(), |text, (c, escape)| text.replace(*c, escape));
    format!("\"{escaped}\"")
}

#[cfg(test)]
mod tests;
