//! Writes the binary protocol, from default values and from the JSON protocol.

use planish_schema::limits::MAX_THRIFT_DEPTH;
use planish_schema::thrift::{Constant, Types, Wire};

use super::wire::{Code, too_deep};
use super::{Flaw, Outcome};
use crate::json::{Json, Kind};

struct Encoder<'t> {
    types: &'t Types,
    out: Vec<u8>,
    depth: usize,
}

pub fn constant(types: &Types, ty: &Wire, value: &Constant) -> Vec<u8> {
    let mut encoder = Encoder { types, out: Vec::new(), depth: 0 };
    encoder.constant(ty, value);
    encoder.out
}

pub fn message(types: &Types, json: Json) -> Outcome<Vec<u8>> {
    let mut encoder = Encoder { types, out: Vec::with_capacity(json.bytes().len()), depth: 0 };
    encoder.json(Code::Struct, Some(&Wire::Struct(types.root)), json)?;
    Ok(encoder.out)
}

fn size(code: Code) -> usize {
    match code {
        Code::I64 => 8,
        Code::I32 => 4,
        Code::I16 => 2,
        _ => 1,
    }
}

fn misfit(expected: impl ToString, json: Json) -> Box<Flaw> {
    Flaw::new(expected, json.describe())
}

/// A number, which is in quotes where it is a key.
fn number<T: std::str::FromStr>(json: Json) -> Option<T> {
    str::from_utf8(&json.text()).ok()?.parse().ok()
}

fn tag(json: Json) -> Outcome<Code> {
    Code::of_tag(&json.text()).ok_or_else(|| misfit("a tag of Thrift's JSON protocol", json))
}

impl Encoder<'_> {
    fn integer(&mut self, code: Code, value: i64) {
        self.out.extend_from_slice(&value.to_be_bytes()[8 - size(code)..]);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.header(&[], bytes.len());
        self.out.extend_from_slice(bytes);
    }

    fn header(&mut self, codes: &[Code], count: usize) {
        self.out.extend(codes.iter().map(|code| code.binary_number()));
        self.integer(Code::I32, count as i64);
    }

    fn field(&mut self, code: Code, id: i16) {
        self.out.push(code.binary_number());
        self.integer(Code::I16, id.into());
    }

    fn constant(&mut self, ty: &Wire, value: &Constant) {
        match (value, ty) {
            (Constant::Integer(value), _) => self.integer(Code::of(ty), *value),
            (Constant::Double(value), _) => self.out.extend(value.to_be_bytes()),
            (Constant::Bytes(bytes), Wire::Uuid) => self.out.extend(bytes),
            (Constant::Bytes(bytes), _) => self.bytes(bytes),
            (Constant::List(values), Wire::List(element) | Wire::Set(element)) => {
                self.header(&[Code::of(element)], values.len());
                values.iter().for_each(|value| self.constant(element, value));
            }
            (Constant::Map(pairs), Wire::Map(key, value)) => {
                self.header(&[Code::of(key), Code::of(value)], pairs.len());
                for pair in pairs {
                    self.constant(key, &pair.0);
                    self.constant(value, &pair.1);
                }
            }
            (Constant::Struct(values), Wire::Struct(id)) => {
                for (position, value) in values {
                    let member = &self.types.structs[id.0].members[*position];
                    self.field(Code::of(&member.ty), member.id);
                    self.constant(&member.ty, value);
                }
                self.out.push(0);
            }
            // A default that does not fit is cut short when it is read.
            _ => {}
        }
    }

    /// `ty` is the declared type, if there is one. Only it tells base64 from text.
    fn json(&mut self, code: Code, ty: Option<&Wire>, json: Json) -> Outcome {
        let wrong = || misfit(code, json);
        match (code, json.kind()) {
            (Code::Struct, Kind::Object) | (Code::List | Code::Set | Code::Map, Kind::Array) => {
                self.depth += 1;
                match code {
                    _ if self.depth > MAX_THRIFT_DEPTH => return Err(too_deep()),
                    Code::Struct => self.object(ty, json)?,
                    _ => self.container(code, ty, json)?,
                }
                self.depth -= 1;
            }
            (Code::Bytes, Kind::String) if ty == Some(&Wire::Binary) => {
                self.bytes(&crate::base64(&json.text()).ok_or_else(|| misfit("base64", json))?)
            }
            (Code::Bytes, Kind::String) => self.bytes(&json.text()),
            (Code::Uuid, Kind::String) => {
                let digits = String::from_utf8_lossy(&json.text()).replace('-', "");
                let value = u128::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 32);
                self.out.extend(value.ok_or_else(wrong)?.to_be_bytes());
            }
            (Code::Double, _) => {
                self.out.extend(number::<f64>(json).ok_or_else(wrong)?.to_be_bytes())
            }
            (Code::Bool, _) => {
                self.out.push(number::<u8>(json).filter(|&bit| bit < 2).ok_or_else(wrong)?)
            }
            (Code::I8 | Code::I16 | Code::I32 | Code::I64, _) => {
                let fits = |value: &i64| matches!(value >> (8 * size(code) - 1), 0 | -1);
                self.integer(code, number(json).filter(fits).ok_or_else(wrong)?);
            }
            _ => return Err(wrong()),
        }
        Ok(())
    }

    fn object(&mut self, ty: Option<&Wire>, json: Json) -> Outcome {
        let members = if let Some(Wire::Struct(id)) = ty {
            &self.types.structs[id.0].members[..]
        } else {
            &[]
        };
        for (key, tagged) in json.members() {
            let id = number(key)
                .ok_or_else(|| misfit("a field's id, as in Thrift's JSON protocol", key))?;
            let (member, mut tags) =
                (members.iter().find(|member| member.id == id), tagged.members());
            let outcome = match (tags.next(), tags.next()) {
                (Some((name, value)), None) => tag(name).and_then(|code| {
                    self.field(code, id);
                    self.json(code, member.map(|member| &member.ty), value)
                }),
                _ => Err(misfit("a value under its type's tag", tagged)),
            };
            outcome.map_err(|flaw| {
                flaw.under(member.map_or(&id.to_string(), |member| &member.name))
            })?;
        }
        self.out.push(0);
        Ok(())
    }

    fn container(&mut self, code: Code, ty: Option<&Wire>, json: Json) -> Outcome {
        let (wrong, mut parts) =
            (|| misfit(format!("a {code} with its types and size"), json), json.elements());
        let mut next = || parts.next().ok_or_else(wrong);
        let (key, value) = match ty {
            Some(Wire::Map(key, value)) => (Some(&**key), Some(&**value)),
            Some(Wire::List(element) | Wire::Set(element)) => (None, Some(&**element)),
            _ => (None, None),
        };
        let key_code = (code == Code::Map).then(|| tag(next()?)).transpose()?;
        let (code, count) = (tag(next()?)?, number::<usize>(next()?).ok_or_else(wrong)?);
        self.header(&Vec::from_iter(key_code.into_iter().chain([code])), count);
        let mut found = 0;
        if let Some(key_code) = key_code {
            for pair in next()?.members() {
                self.json(key_code, key, pair.0)?;
                self.json(code, value, pair.1)?;
                found += 1;
            }
        }
        for element in parts {
            self.json(code, value, element).map_err(|flaw| flaw.at_index(found))?;
            found += 1;
        }
        if found == count { Ok(()) } else { Err(Flaw::new(format!("{count} elements"), found)) }
    }
}
