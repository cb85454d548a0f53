use crate::thrift::idl::tests::{ORCHARD, read};
use crate::thrift::to_idl;
use crate::{Field, Record, RecordId, Scalar, Schema, Slot, Type, avro};

#[test]
fn printed_types_read_back_equal() {
    let awkward = r#"
        enum E { end, B = -4 }
        struct A {
            -3: E from = E.end, double b = 1e300, 0: string c = "\\\n\"", 9: B from_ = {"new": 1}
            10: uuid id = "00010203-0405-0607-0809-0a0b0c0d0e0f"
        }
        struct B { 1: bool new } (planish.name = "a b")
    "#;
    for text in [ORCHARD, awkward] {
        let types = read(text);
        assert_eq!(read(&to_idl(&types.clone().into()).unwrap()), types);
    }
}

#[test]
fn an_avro_schema_is_translated_without_loss() {
    let avsc = r#"{"type": "record", "name": "a.Sale", "fields": [
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
        {"name": "unit price", "type": ["null", "float"], "default": null},
        {"name": "unit_price", "type": "int", "default": 3},
        {"name": "end", "default": "NO",
         "type": {"type": "enum", "name": "a.Flag", "symbols": ["YES", "NO"]}},
        {"name": "notes", "type": {"type": "array", "items": ["null", "string"]}},
        {"name": "ref", "type": ["long", "Sale"]}
    ]}"#;
    let expected = r#"enum Flag {
  YES = 0
  NO = 1
}

struct NotesElement {
  1: optional string value
}

union Ref {
  1: i64 as_int64
  2: Sale as_Sale
}

struct Sale {
  1: required i64 at  // timestamp(micros), counted from 1970-01-01
  2: optional double unit_price_2 (planish.name = "unit price")  // float32, widened
  3: i32 unit_price = 3
  4: Flag end_ = Flag.NO (planish.name = "end")
  5: required list<NotesElement> notes  // a null element is one with no `value`
  6: required Ref ref
}
"#;
    assert_eq!(to_idl(&avro::parse(avsc, None).unwrap()).unwrap(), expected);
}

fn unnamed(keys: impl Iterator<Item = String>) -> Schema {
    let fields = keys.map(|key| Field::new(key, Slot::nullable(Type::Scalar(Scalar::Text))));
    Schema::new(vec![Record { name: None, fields: fields.collect() }], RecordId(0))
}

#[test]
fn keys_that_are_no_legal_names_survive() {
    let keys = ["", "1st", "é", "ü", "_", "list", "a\n\"b"];
    let types = read(&to_idl(&unnamed(keys.into_iter().map(String::from))).unwrap());
    assert_eq!(types.structs[0].members.iter().map(|it| &it.name).collect::<Vec<_>>(), keys);
}

#[test]
fn a_record_with_more_fields_than_ids_is_refused() {
    assert_eq!(
        to_idl(&unnamed((0..32_768).map(|n| n.to_string()))).unwrap_err().to_string(),
        "record `Record`: it has more fields than the 32,767 that Thrift can number"
    );
}
