use std::collections::HashMap;
use std::io::{Cursor, Read};

use crate::SchemaError;
use crate::thrift::idl::tests::{ORCHARD, read};
use crate::thrift::{Types, from_classes, is_struct_class};

const JAR: &[u8] = include_bytes!("../../../../planish/tests/data/orchard.jar");
const SPOT: &str = "org/example/orchard/Spot.class";

type Entries = HashMap<String, Vec<u8>>;

fn entries() -> Entries {
    let mut jar = zip::ZipArchive::new(Cursor::new(JAR)).unwrap();
    let names = ["Blight", "Fruit", "Keeper", "Spot", "Spot$_Fields", "Spot$1", "Tree"];
    let entry = |name| {
        let (name, mut bytes) = (format!("org/example/orchard/{name}.class"), Vec::new());
        jar.by_name(&name).unwrap().read_to_end(&mut bytes).unwrap();
        (name, bytes)
    };
    names.map(entry).into()
}

fn load(entries: &Entries, name: &str) -> Result<Types, SchemaError> {
    from_classes(&format!("org.example.orchard.{name}"), &mut |path| Ok(entries.get(path).cloned()))
}

#[test]
fn classes_give_the_types_of_their_idl() {
    assert_eq!(load(&entries(), "Tree").unwrap(), read(ORCHARD));
}

#[test]
fn the_library_may_be_in_another_package() {
    let mut entries = entries();
    let (usual, shaded) = (b"org/apache/thrift", b"my/shaded/library");
    for bytes in entries.values_mut() {
        for at in 0..bytes.len() {
            if bytes[at..].starts_with(usual) {
                bytes[at..][..shaded.len()].copy_from_slice(shaded);
            }
        }
    }
    assert_eq!(load(&entries, "Tree").unwrap(), read(ORCHARD));
}

#[test]
fn structs_unions_and_exceptions_are_told_from_other_classes() {
    let mut structs: Vec<_> = entries().into_iter().filter(|it| is_struct_class(&it.1)).collect();
    structs.sort();
    let expected = ["Blight", "Keeper", "Spot", "Tree"];
    let expected = expected.map(|name| format!("org/example/orchard/{name}.class"));
    assert_eq!(structs.into_iter().map(|(name, _)| name).collect::<Vec<_>>(), expected);
    assert!(!is_struct_class(b"struct A {}"));
}

#[test]
fn anything_unexpected_asks_for_the_idl() {
    let mut entries = entries();
    entries.remove(SPOT);
    let cases = [
        ("Tree", "Spot: org/example/orchard/Spot.class was not found"),
        ("Fruit", "Fruit: it is an enum, not a struct"),
        ("Spot$1", "Spot$1: it is not a class that Thrift's Java generator made"),
        ("Spot$_Fields", "Spot$_Fields: it is not a class that Thrift's Java generator made"),
        (".Tree", ".Tree: this is not the name of a class"),
    ];
    for (name, cause) in cases {
        assert_eq!(
            load(&entries, name).unwrap_err().to_string(),
            format!("class org.example.orchard.{cause}; give the Thrift IDL with --schema")
        );
    }
}

#[test]
fn a_damaged_class_reads_or_asks_for_the_idl() {
    let mut entries = entries();
    let whole = entries[SPOT].clone();
    let mut refused = 0;
    for at in (0..whole.len()).step_by(13) {
        let mut damaged = whole.clone();
        damaged[at] = [0x00, 0xaa, 0xab, 0xff][at % 4];
        entries.insert(SPOT.to_owned(), damaged);
        if let Err(error) = load(&entries, "Spot") {
            assert!(error.to_string().ends_with("with --schema"), "{error}");
            refused += 1;
        }
    }
    assert!(refused > 100);
}

#[test]
fn attributes_may_nest_without_limit() {
    let text = |text: &str| [&[1, 0, text.len() as u8], text.as_bytes()].concat();
    let attribute =
        |name, body: &[u8]| [&[0, 1, 0, name], &(body.len() as u32).to_be_bytes(), body].concat();
    let constants = ["A", "()V", "RuntimeVisibleAnnotations", "LA;"].map(text).concat();
    let head = [b"\xca\xfe\xba\xbe\0\0\0\x34\0\x06", &constants[..], &[7, 0, 1]].concat();
    let annotation = [&[0, 1, 0, 4, 0, 1, 0, 1], &b"[\0\x01".repeat(300_000)[..], b"s\0\x01"];
    let annotated = attribute(3, &annotation.concat());
    // A class with no fields and one method, each with the annotation.
    let rest = [0, 0x21, 0, 5, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 1, 0, 2];
    let class = [&head[..], &rest, &annotated, &annotated].concat();
    let error = from_classes("A", &mut |_| Ok(Some(class.clone()))).unwrap_err().to_string();
    assert!(error.contains("not a class that Thrift's Java generator made"), "{error}");
}
