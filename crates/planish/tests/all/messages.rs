//! The library's decoder of single messages.

use planish::MessageDecoder;
use planish::arrow_array::cast::AsArray;
use planish::arrow_array::types::Int32Type;

use crate::support::Folder;

fn numbers(decoder: &mut MessageDecoder) -> Vec<i32> {
    decoder.flush().unwrap()["n"].as_primitive::<Int32Type>().values().to_vec()
}

#[test]
fn a_bad_message_leaves_no_trace() {
    let schema = planish::spl::parse("T = uint8 n, decimal32 d;", None).unwrap();
    let mut decoder = MessageDecoder::new(schema).unwrap();
    let messages: [&[u8]; 6] = [
        b" {\"n\": 1}\n",
        b"{\"n\": 256}",
        b"",
        b"{\"n\": 2}{}",
        b"{\"n\": 3, \"x\": \"\xff\"}",
        b"{}",
    ];
    assert_eq!(
        messages.map(|message| decoder.push(message).is_ok()),
        [true, false, false, false, false, true]
    );
    assert_eq!((decoder.len(), numbers(&mut decoder)), (2, vec![1, 0]));
    assert!(decoder.is_empty());
    assert_eq!(decoder.flush().unwrap().schema(), decoder.schema());
}

#[test]
fn a_thrift_schema_takes_every_protocol() {
    let folder = Folder::new().with("t.thrift", "struct T { 1: required i32 n }");
    let mut decoder =
        MessageDecoder::new(planish::read_schema(&folder.path("t.thrift"), None).unwrap()).unwrap();
    let messages: [&[u8]; 5] = [
        b"\x15\x02\x00",
        b"\x08\x00\x01\x00\x00\x00\x02\x00",
        b"\x00",
        b"\x15\x02\x00\x00",
        br#"{"1":{"i32":3}}"#,
    ];
    assert_eq!(
        messages.map(|message| decoder.push(message).is_ok()),
        [true, true, false, false, true]
    );
    assert_eq!(numbers(&mut decoder), [1, 2, 3]);
}
