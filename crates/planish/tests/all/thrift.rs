//! Thrift input.

use serde_json::json;

use crate::support::Folder;

const IDL: &str = "
enum Size { SMALL, LARGE }
union Pay { 1: i32 cash, 2: string card }
struct Line { 1: required string sku, 2: i32 qty = 1 }
struct Order {
  1: i64 id, 2: string note, 3: list<Line> lines, 4: Pay pay, 5: Size size = Size.LARGE,
  6: Order before, 7: binary seal, 8: uuid token
}";

/// In the compact protocol: the id 1, and a line for a pen.
const GOOD: &[u8] = b"\x16\x02\x29\x1c\x18\x03pen\x00\x00";

fn folder(messages: &[&[u8]]) -> Folder {
    Folder::new().with("s.thrift", IDL).with("in.bin", messages.concat())
}

#[test]
fn every_command_reads_it_with_the_defaults() {
    let folder = folder(&[GOOD, b"\x16\x04\x45\x00\x00"]);
    let options = "in.bin --schema s.thrift --type Order";
    assert_eq!(
        folder.run(&format!("validate {options}")).column("size"),
        json!(["LARGE", "SMALL"])
    );
    assert_eq!(
        folder.run(&format!("flatten {options} --explode $.lines")).column("lines.qty"),
        json!([1, null])
    );
    assert_eq!(folder.sql(options, "SELECT sum(id) AS n FROM FLOWFILE").column("n"), json!([3]));
    folder.run("convert in.bin --format thrift").fails(2, "need a .thrift or .jar --schema");
}

#[test]
fn a_message_that_breaks_its_schema_is_one_bad_record() {
    let bad: [(&[u8], &str); 5] = [
        (b"\x39\x1c\x25\x02\x00\x00", "field `lines[0].sku`: expected a required field"),
        (b"\x18\x01a\x00", "field `id`: expected i64, found string or binary"),
        (b"\x28\x01\xff\x00", "field `note`: expected UTF-8, found the byte 0xff"),
        (
            b"\x4c\x15\x02\x18\x00\x00\x00",
            "field `pay`: expected a union with one known member, found 2",
        ),
        (b"\x6c\x39\x15\x02\x00\x00", "field `before.lines[0]`: expected struct, found i32"),
    ];
    for (message, cause) in bad {
        let folder = folder(&[GOOD, message, GOOD]);
        folder.run("convert in.bin --schema s.thrift").fails(1, &format!("record 2, {cause}"));
        assert_eq!(
            folder.run("convert in.bin --schema s.thrift --rejects bad").column("id"),
            json!([1, 1])
        );
        assert_eq!(folder.lines("bad")[0]["offset"], GOOD.len());
    }
}

#[test]
fn a_field_that_is_not_read_need_only_be_there_if_it_is_required() {
    let ids =
        |message| folder(&[GOOD, message]).run("flatten in.bin --schema s.thrift --field id=id");
    assert_eq!(ids(b"\x28\x01\xff\x00").column("id"), json!([1, null]));
    ids(b"\x39\x1c\x00\x00").fails(1, "field `lines[0].sku`");
}

#[test]
fn broken_syntax_takes_the_rest_of_the_file() {
    let deep = [0x6c; 100_000];
    let broken: [(&[u8], &str); 4] = [
        (b"\x28\xff\xff\xff\xff\x07", "a length within the rest of the input, found 2147483647"),
        (b"\x39\xfc\xff\xff\xff\xff\x07", "a length within the rest of the input"),
        (b"\x1f", "the number of a Thrift type, found 15"),
        (&deep, "nesting within the limit of 64 levels"),
    ];
    for (message, cause) in broken {
        let folder = folder(&[GOOD, message, GOOD]);
        folder.run("convert in.bin --schema s.thrift").fails(1, cause);
        assert_eq!(
            folder.run("convert in.bin --schema s.thrift --rejects bad").column("id"),
            json!([1])
        );
        assert_eq!(folder.lines("bad").len(), 1);
    }
}

#[test]
fn a_rest_that_is_too_large_to_reject_stops_the_run_with_its_cause() {
    let ran = folder(&[GOOD, b"\x1f", &GOOD.repeat(200)])
        .run("convert in.bin --schema s.thrift --rejects bad --max-record-size 1KiB");
    ran.fails(1, "record 2: expected the number of a Thrift type");
}

#[test]
fn base64_takes_any_line_end_and_a_protocol_for_each_line() {
    let lines = b"FgIA\rCgABAAAAAAAAAAIA\r\n\nno base64!\neyIxIjp7Imk2NCI6M319";
    let ran = folder(&[lines]).run("convert in.bin --schema s.thrift --rejects bad");
    assert_eq!(ran.says("1 rejected").column("id"), json!([1, 2, 3]));
}

#[test]
fn the_json_protocol_is_read_and_json_with_names_is_not() {
    let token = "00112233-4455-6677-8899-aabbccddeeff";
    let message = json!({"7": {"str": "/wA"}, "8": {"uid": token}, "6": {"rec": {"1": {"i64": 5}}}, "99": {"lst": ["dbl", 1, "NaN"]}});
    let row = &folder(&[message.to_string().as_bytes()])
        .run("convert in.bin --schema s.thrift")
        .rows()[0];
    assert_eq!([&row["seal"], &row["token"]], ["/wA=", token]);
    assert_eq!([&row["before"]["id"], &row["before"]["size"]], [&json!(5), &json!("LARGE")]);
    folder(&[br#"{"id": 1}"#]).run("convert in.bin --schema s.thrift").fails(1, "a field's id");
}

#[test]
fn a_jar_gives_the_types_of_its_idl() {
    let folder = Folder::new()
        .with("o.jar", include_bytes!("../data/orchard.jar"))
        .with("o.thrift", include_bytes!("../data/orchard.thrift"));
    let printed =
        |source: &str| folder.run(&format!("schema {source} --as thrift")).text().to_owned();
    assert!(printed("o.thrift").contains("1: required i64 planted = 5000000000"));
    assert_eq!(printed("o.jar --type Tree"), printed("o.thrift"));
    assert_eq!(printed("o.jar --type org.example.orchard.Tree"), printed("o.thrift"));
    folder.run("schema o.jar").fails(2, "name one of its structs with --type: ");
    folder
        .run("schema o.jar --type org.example.orchard.Tre")
        .fails(2, "did you mean `org.example.orchard.Tree`");
}
