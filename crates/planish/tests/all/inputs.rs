//! Where records come from, and the forms in which they may be saved.

use std::io::{Read, Write};
use std::process::Stdio;

use serde_json::json;

use crate::support::{Folder, input, record};

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zstd(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 1).unwrap()
}

#[test]
fn every_layout_gives_the_same_rows() {
    let (a, b) = (r#"{"n":1,"s":"é"}"#, r#"{"n":2}"#);
    let utf16 = |unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{a}\r\n{b}\r\n").encode_utf16().flat_map(unit).collect()
    };
    let layouts = [
        format!("{a}\n{b}").into_bytes(),
        format!("\u{feff}\r\n{a}\r\n\r\n \t{b}\r\n").into(),
        format!("{a}\r{b}\r").into(),
        format!("{a}{b}").into(),
        format!("[\n  {a} ,\n  {b}\n]\n").into(),
        format!("[{a}]\n[]\n[{b}]").into(),
        format!("\u{feff}{a}\n\u{feff}{b}\n").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        [gzip(&a[..5]), gzip(""), gzip(&a[5..]), gzip(b)].concat(),
        [zstd(&a[..5]), zstd(&a[5..]), zstd(b)].concat(),
    ];
    for layout in layouts {
        let rows = json!([{"n": 1, "s": "é"}, {"n": 2, "s": null}]);
        assert_eq!(input(&layout).run("flatten in.json").rows(), rows, "{layout:?}");
        assert_eq!(Folder::new().pipe("flatten", &layout).rows(), rows, "{layout:?}");
    }
}

#[test]
fn a_cut_off_archive_fails_even_with_rejects() {
    let text = "{\"n\":1}\n".repeat(1000);
    for (name, archive) in [("gzip", gzip(&text)), ("zstd", zstd(&text))] {
        let folder = input(&archive[..archive.len() - 3]);
        let ran = folder.run("flatten in.json -o out.csv --rejects bad.ndjson");
        ran.fails(1, &format!("in.json: the {name} data is damaged or cut short"));
        assert_eq!(folder.names(), ["in.json"]);
    }
}

#[test]
fn folders_and_globs_are_read_in_name_order() {
    let folder = Folder::new()
        .with("logs/b/2.json", r#"{"n":3}"#)
        .with("logs/b/1.json.gz", gzip(r#"{"n":2}"#))
        .with("logs/a.json", r#"{"n":1}"#)
        .with("logs/empty.json", "")
        .with("logs/_SUCCESS", "not JSON")
        .with("logs/.a.json.crc", "not JSON");
    assert_eq!(folder.run("flatten logs").column("n"), json!([1, 2, 3]));
    assert_eq!(folder.run("flatten logs/**/*.json").column("n"), json!([1, 3]));
    assert_eq!(
        folder.pipe("flatten logs/b - logs/a.json", r#"{"n":9}"#).column("n"),
        json!([2, 3, 9, 1])
    );
}

#[test]
fn a_missing_input_is_a_usage_error() {
    Folder::new().run("flatten nowhere.json").fails(2, "nowhere.json: No such file");
    Folder::new().run("flatten *.json").fails(2, "*.json: there is no file to read");
}

#[test]
fn a_url_is_not_repeated() {
    let ran = Folder::new().run("flatten ftp://user:hunter2@127.0.0.1/in.json");
    ran.fails(2, "ftp:// inputs are not supported");
    assert!(!ran.stderr.contains("hunter2"));
}

#[test]
fn records_are_streamed_out_of_each_document() {
    let folder = input(
        r#"{"meta": {"data": [{"n": 0}]}, "body": {"data": [{"n": 1}, {"n": 2}], "more": true}}
           {"body": {"data": null}}
           {"body": {"data": {"n": 3}}}"#,
    );
    for path in ["$.body.data", "/body/data", "$['body'].data"] {
        let ran = folder.run(&format!("flatten in.json --records {path}"));
        assert_eq!(ran.column("n"), json!([1, 2, 3]));
    }
    folder.run("flatten in.json --records $.rows").fails(1, "an object with the key `rows`");
    folder.run("flatten in.json --records $.body[-1]").fails(2, "indexes from the start");
}

#[test]
fn a_wildcard_takes_the_values_of_an_object_as_records() {
    let folder = input(r#"{"users": {"a": {"n": 1}, "b": {"n": 2}}}"#);
    assert_eq!(folder.run("flatten in.json --records $.users.*").column("n"), json!([1, 2]));
}

#[test]
fn a_field_that_appears_late_restarts_the_write() {
    let early = "{\"n\":1,\"pad\":\"................................\"}\n".repeat(100_000);
    let folder = input(early + r#"{"n":0.5,"late":true}"#);
    folder.run("flatten in.json -o out.ndjson").says("100001 records in: 100001 good");
    let text = folder.read("out.ndjson");
    assert!(text.starts_with(r#"{"n":1.0,"pad":"................................","late":null}"#));
    assert!(text.ends_with("{\"n\":0.5,\"pad\":null,\"late\":true}\n"));
    assert_eq!(folder.names(), ["in.json", "out.ndjson"]);
}

/// Reads 8 MB of records into a pipe that is left full, so that `change` comes midway.
fn read_during(change: impl FnOnce(&std::path::Path)) -> std::process::Output {
    let line = format!("{{\"s\":\"{}\"}}\n", "a".repeat(91));
    let folder =
        input(line.repeat(80_000)).with("s.avsc", record(r#"{"name":"s","type":"string"}"#));
    let mut command = folder.command(&["flatten", "in.json", "--schema=s.avsc", "--threads=1"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 100]).unwrap();
    change(&folder.path("in.json"));
    child.wait_with_output().unwrap()
}

#[test]
fn a_file_may_grow_while_it_is_read_but_not_be_cut_or_written_anew() {
    let open = |path: &_| std::fs::File::options().append(true).open(path).unwrap();
    let grown = read_during(|path| open(path).write_all(b"{\"s\":\"last\"}\n").unwrap());
    assert!(grown.status.success() && grown.stdout.ends_with(b"{\"s\":\"last\"}\n"));

    let other = format!("{{\"s\":\"{}\"}}\n", "b".repeat(91)).repeat(90_000);
    let cut = read_during(|path| open(path).set_len(7_000_000).unwrap());
    for ran in [cut, read_during(|path| std::fs::write(path, other).unwrap())] {
        let said = String::from_utf8_lossy(&ran.stderr);
        assert_eq!(said, "error: in.json: it changed while it was read\n");
        assert_eq!(ran.status.code(), Some(1));
    }
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn malformed_utf16_is_named_and_never_replaced() {
    let (head, tail) = (utf16("\u{feff}{}\n{\"s\":\""), utf16("\"}\n"));
    for text in [[&head, &[0x00, 0xd8][..], &tail].concat(), [&head[..], b"x"].concat()] {
        let ran = input(text).run("flatten in.json --rejects bad.ndjson");
        ran.fails(1, "in.json: line 2: expected UTF-16, found half of a character");
    }
    let long = format!("{{\"s\":\"{}\"}}\n", "a😀".repeat(100_000));
    assert!(input(utf16(&format!("\u{feff}{long}"))).run("flatten in.json").text() == long);
}

#[test]
fn what_is_no_text_is_named_even_with_rejects() {
    let folder = input("{\"n\":1}");
    let written = |format| folder.run(&format!("flatten in.json --to {format}")).stdout;
    for (bytes, cause) in [
        (utf16("a,b\n1,2\n"), "UTF-16 with no byte-order mark"),
        (b"\xff\xfe\0\0{\0\0\0".into(), "UTF-32"),
        (b"BZh91AY&SY".into(), "bzip2"),
        (b"PK\x03\x04\x14\0".into(), "zip archive"),
        (written("parquet"), "--format parquet"),
        (written("avro"), "--format avro"),
    ] {
        folder.pipe("flatten --rejects bad.ndjson", &bytes).fails(1, cause);
        folder.pipe("flatten --format csv", &bytes).fails(1, cause);
    }
}

#[test]
fn a_definition_may_be_in_utf16_and_other_bytes_are_placed() {
    let folder = input("{\"n\":1}").with("q.sql", b"SELECT 1\n-- caf\xe9");
    folder
        .run("sql in.json -f q.sql")
        .fails(2, "q.sql: line 2: expected UTF-8, found the byte 0xe9");
    let ran = folder.pipe("sql in.json", utf16("\u{feff}SELECT n FROM FLOWFILE;\r\n"));
    assert_eq!(ran.column("n"), json!([1]));
}
