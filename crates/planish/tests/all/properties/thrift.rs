//! Thrift against Apache's library, on random types and values, with a chunk ending anywhere.

use std::num::NonZeroUsize;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use planish::Format;
use planish::job::{Options, Output, Target};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use thrift::protocol::{
    TBinaryOutputProtocol, TCompactOutputProtocol, TFieldIdentifier, TListIdentifier,
    TMapIdentifier, TOutputProtocol, TSetIdentifier, TStructIdentifier, TType,
};

use super::seeded;
use crate::support::Folder;

#[derive(Clone, Debug)]
enum Ty {
    Scalar(&'static str, TType),
    List(Box<Ty>),
    Set(Box<Ty>),
    /// Its keys are `i16`.
    Map(Box<Ty>),
    Struct(Vec<(i16, Ty)>),
}

const SCALARS: [(&str, TType); 9] = [
    ("bool", TType::Bool),
    ("i8", TType::I08),
    ("i16", TType::I16),
    ("i32", TType::I32),
    ("i64", TType::I64),
    ("double", TType::Double),
    ("string", TType::String),
    ("binary", TType::String),
    ("Size", TType::I32),
];

fn structure(member: impl Strategy<Value = Ty>) -> impl Strategy<Value = Ty> {
    let members = btree_map(prop_oneof![1..20_i16, 1..i16::MAX], member, 1..6);
    members.prop_map(Vec::from_iter).prop_shuffle().prop_map(Ty::Struct)
}

fn root() -> impl Strategy<Value = Ty> {
    let scalar = select(&SCALARS).prop_map(|(name, code)| Ty::Scalar(name, code));
    structure(scalar.prop_recursive(3, 12, 4, |inner| {
        let boxed = inner.clone().prop_map(Box::new);
        prop_oneof![
            boxed.clone().prop_map(Ty::List),
            boxed.clone().prop_map(Ty::Set),
            boxed.prop_map(Ty::Map),
            structure(inner),
        ]
    }))
}

impl Ty {
    fn code(&self) -> TType {
        match self {
            Self::Scalar(_, code) => *code,
            Self::List(_) => TType::List,
            Self::Set(_) => TType::Set,
            Self::Map(_) => TType::Map,
            Self::Struct(_) => TType::Struct,
        }
    }

    /// Its name in `idl`, to which its structs are added. Every fifth id is left unknown.
    fn declare(&self, idl: &mut String) -> String {
        match self {
            Self::Scalar(name, _) => (*name).to_owned(),
            Self::List(element) => format!("list<{}>", element.declare(idl)),
            Self::Set(element) => format!("set<{}>", element.declare(idl)),
            Self::Map(value) => format!("map<i16, {}>", value.declare(idl)),
            Self::Struct(members) => {
                let known =
                    members.iter().enumerate().filter(|(at, member)| is_known(*at, member.0));
                let fields: String = known
                    .map(|(_, (id, ty))| format!("{id}: {} f{id}; ", ty.declare(idl)))
                    .collect();
                let name = format!("S{}", idl.len());
                *idl += &format!("struct {name} {{ {fields}}}\n");
                name
            }
        }
    }

    /// Writes a value that `draw` chooses, and returns the JSON that is due for it.
    fn write(
        &self,
        out: &mut dyn TOutputProtocol,
        draw: &mut dyn FnMut() -> i64,
    ) -> thrift::Result<Value> {
        let (number, count) = (draw() >> (draw() & 63), [0, 1, 2, 16][draw() as usize % 4]);
        let count = if matches!(self, Self::List(inner) if matches!(**inner, Self::Scalar(..))) {
            count
        } else {
            count % 3
        };
        let text =
            ["", "é\n\"", "a\0b", "0123456789"][draw() as usize % 4].repeat(number as usize % 20);
        let elements = |ty: &Self, out: &mut dyn TOutputProtocol, draw: &mut dyn FnMut() -> i64| {
            (0..count).map(|_| ty.write(out, draw)).collect()
        };
        match self {
            Self::Scalar("bool", _) => out.write_bool(number < 0).map(|()| json!(number < 0)),
            Self::Scalar("i8", _) => out.write_i8(number as i8).map(|()| json!(number as i8)),
            Self::Scalar("i16", _) => out.write_i16(number as i16).map(|()| json!(number as i16)),
            Self::Scalar("i32", _) => out.write_i32(number as i32).map(|()| json!(number as i32)),
            Self::Scalar("i64", _) => out.write_i64(number).map(|()| json!(number)),
            Self::Scalar("double", _) => {
                let float = f64::from(number as i32) / 8.0;
                out.write_double(float).map(|()| json!(float))
            }
            Self::Scalar("string", _) => out.write_string(&text).map(|()| json!(text)),
            Self::Scalar("binary", _) => {
                let bytes = &number.to_le_bytes()[..text.len() % 9];
                out.write_bytes(bytes).map(|()| json!(BASE64_STANDARD.encode(bytes)))
            }
            Self::Scalar(..) => {
                out.write_i32(count).map(|()| json!(["SMALL", "LARGE", "2"][count as usize]))
            }
            Self::List(element) => {
                out.write_list_begin(&TListIdentifier::new(element.code(), count))?;
                elements(element, out, draw)
            }
            Self::Set(element) => {
                out.write_set_begin(&TSetIdentifier::new(element.code(), count))?;
                elements(element, out, draw)
            }
            Self::Map(value) => {
                out.write_map_begin(&TMapIdentifier::new(TType::I16, value.code(), count))?;
                let entry = |_| {
                    let key = draw() as i16 % 3;
                    out.write_i16(key)?;
                    Ok((key.to_string(), value.write(out, draw)?))
                };
                (0..count).map(entry).collect()
            }
            Self::Struct(members) => {
                out.write_struct_begin(&TStructIdentifier::new(""))?;
                let mut object = json!({});
                for (at, (id, ty)) in members.iter().enumerate() {
                    let mut value = Value::Null;
                    if at == 0 || draw() % 4 != 0 {
                        out.write_field_begin(&TFieldIdentifier::new::<_, &str, _>(
                            None,
                            ty.code(),
                            *id,
                        ))?;
                        value = ty.write(out, draw)?;
                        out.write_field_end()?;
                    }
                    if is_known(at, *id) {
                        object[format!("f{id}")] = value;
                    }
                }
                out.write_field_stop().and_then(|()| out.write_struct_end()).map(|()| object)
            }
        }
    }
}

fn is_known(position: usize, id: i16) -> bool {
    position == 0 || id % 5 != 0
}

/// Some messages, and the rows that are due for them.
fn messages(ty: &Ty, is_compact: bool, draws: &[i64], count: usize) -> (Vec<Vec<u8>>, Vec<Value>) {
    let mut draws = draws.iter().cycle();
    let message = |_| {
        let (mut bytes, draw) = (Vec::new(), &mut || *draws.next().unwrap());
        let row = match is_compact {
            true => ty.write(&mut TCompactOutputProtocol::new(&mut bytes), draw),
            false => ty.write(&mut TBinaryOutputProtocol::new(&mut bytes, true), draw),
        };
        (bytes, row.unwrap())
    };
    (0..count).map(message).unzip()
}

/// The rows and the rejects.
fn convert(ty: &Ty, bytes: &[u8], chunk_size: usize, threads: usize) -> [Vec<Value>; 2] {
    let mut idl = "enum Size { SMALL, LARGE }\n".to_owned();
    let name = ty.declare(&mut idl);
    let folder = Folder::new().with("s.thrift", idl);
    let task =
        planish::convert().bytes("memory", bytes).schema_file(folder.path("s.thrift"), Some(&name));
    let output = Output {
        target: Target::File(folder.path("out")),
        format: Format::Ndjson,
        options: Options::default(),
    };
    let (mut job, _) = task.rejects(folder.path("bad")).job(Some(output)).unwrap();
    (job.settings.chunk_size, job.settings.threads) =
        (NonZeroUsize::new(chunk_size), NonZeroUsize::new(threads));
    job.run().unwrap();
    ["out", "bad"].map(|name| folder.lines(name))
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn what_apache_thrift_writes_is_read_back(
        ty in root(),
        draws in vec(any::<i64>(), 211),
        (is_compact, is_base64) in any::<(bool, bool)>(),
        count in select(&[1, 5, 200]),
        chunk_size in 50..5000_usize,
        threads in 1..4_usize,
    ) {
        let (mut messages, want) = messages(&ty, is_compact, &draws, count);
        if is_base64 {
            messages.iter_mut().for_each(|bytes| *bytes = format!("{}\n", BASE64_STANDARD.encode(&bytes)).into());
        }
        prop_assert_eq!(convert(&ty, &messages.concat(), chunk_size, threads), [want, Vec::new()]);
    }

    #[test]
    fn damage_spares_the_messages_before_it_wherever_chunks_end(
        ty in root(),
        draws in vec(any::<i64>(), 211),
        is_compact: bool,
        damage in vec((any::<Index>(), select(&[0, 1, 12, 15, 0x7f, 0x80, 0xf9, 0xff])), 1..4),
        chunk_size in 50..2000_usize,
    ) {
        let (messages, want) = messages(&ty, is_compact, &draws, 40);
        let (mut bytes, start) = (messages.concat(), messages[..20].concat().len());
        for (index, byte) in damage {
            let at = start + index.index(bytes.len() - start);
            bytes[at] = byte;
        }
        let whole = convert(&ty, &bytes, 1 << 20, 1);
        prop_assert_eq!(&whole[0][..20], &want[..20]);
        prop_assert_eq!(convert(&ty, &bytes, chunk_size, 3), whole);
    }
}
