//! CSV as people save it.

use serde_json::json;

use crate::support::{Folder, Ran, record};

fn convert(text: impl AsRef<[u8]>) -> Ran {
    Folder::new().with("in.csv", text).run("convert in.csv")
}

#[test]
fn every_way_of_saving_gives_the_same_rows() {
    let want =
        json!([{"id": 1, "city": "Oslo, N", "price": 1.5}, {"id": 2, "city": null, "price": 20.0}]);
    for text in [
        "id,city,price\n1,\"Oslo, N\",1.5\n2,,20\n",
        "\u{feff}id,city,price\r\n1,\"Oslo, N\",1.5\r\n\r\n,,\r\n2,,20",
        "id,city,price\r1,\"Oslo, N\",1.5\r2,,20\r",
        "id;city;price\n1;Oslo, N;1,5\n2;;20\n",
        "sep=;\nid;city;price;;\n1;Oslo, N;1.5;;\n2;;20;;\n",
        "id\tcity\tprice\n1\tOslo, N\t1.5\n2\t\t20\n",
        "id|city|price\n\"1\"|Oslo, N|\"1.5\"\n2||20\n",
        "id, city, price\n1, \"Oslo, N\", 1.5\n2, , 20\n",
        "Prices for March,,\n\nid,city,price\n1,\"Oslo, N\",1.5\n2,,20\n",
    ] {
        assert_eq!(convert(text).rows(), want, "{text}");
    }
    let utf16 = "\u{feff}id\tcity\tprice\n1\tOslo, N\t1.5\n2\t\t20\n".encode_utf16();
    assert_eq!(convert(utf16.flat_map(u16::to_le_bytes).collect::<Vec<_>>()).rows(), want);
}

#[test]
fn what_is_skipped_is_told() {
    convert("Report\na,b\n1,2\n,\n3,4\n")
        .says("a title above the header")
        .says("nothing but separators");
}

#[test]
fn a_column_is_numbers_only_if_every_cell_is_one() {
    let rows =
        convert("zip,n,ok,big,dot\n0150,1,TRUE,99999999999999999999,1.234\n60200,x,false,1,1\n")
            .text()
            .to_owned();
    assert!(
        rows.starts_with(
            r#"{"zip":"0150","n":"1","ok":true,"big":99999999999999999999,"dot":1.234}"#
        ),
        "{rows}"
    );
    assert_eq!(convert("a;b\n1.234;1,5\n").rows(), json!([{"a": "1.234", "b": 1.5}]));
    assert_eq!(convert("a;b\n1,234;x\n").column("a"), json!(["1,234"]));
}

#[test]
fn every_column_gets_a_name_of_its_own() {
    assert_eq!(convert(",a,a\n1,2,3\n").rows(), json!([{"column_1": 1, "a": 2, "a_3": 3}]));
}

#[test]
fn a_bad_row_is_named_and_takes_no_other_with_it() {
    let folder = Folder::new().with("in.csv", b"a,b\n1,2\n3\n4,\"x\"y\n5,\xe9\n6,7,8\n9,10\n");
    folder
        .run("convert in.csv")
        .fails(1, "record 2: expected a cell for each of the header's 2 columns");
    assert_eq!(folder.run("convert in.csv --rejects bad").column("a"), json!([1, 9]));
    let bad = folder.lines("bad");
    assert_eq!(Vec::from_iter(bad.iter().map(|bad| bad["line"].clone())), [3, 4, 5, 6]);
    assert_eq!((&bad[1]["raw"], &bad[2]["field"]), (&json!("4,\"x\"y"), &json!("b")));
}

#[test]
fn a_file_with_no_header_stops_the_run_even_with_rejects() {
    let folder = Folder::new().with("in.csv", "1,2\n3,4\n");
    folder.run("convert in.csv --rejects bad").fails(1, "expected a header that names the columns");
}

#[test]
fn a_schema_finds_its_fields_in_any_case_and_order_in_each_file() {
    let fields = r#"{"name": "id", "type": "string"}, {"name": "tags", "type": {"type": "array", "items": "int"}}"#;
    let folder = Folder::new().with("s.avsc", record(fields));
    let folder =
        folder.with("in/a.csv", "ID,tags\n1.50,\"[1,2]\"\n").with("in/b.tsv", "Tags\tid\n[]\t2\n");
    let want = json!([{"id": "1.50", "tags": [1, 2]}, {"id": "2", "tags": []}]);
    assert_eq!(folder.run("convert in --schema s.avsc").rows(), want);
}

#[test]
fn a_header_that_is_missing_or_has_two_rows_gets_a_notice() {
    convert("Ana,31\nBo,4\nCy,17\n").says("the first row was taken for the header");
    convert("Place,Size\nwell,depth\nA,1\nB,2\n").says("the row below the header has text");
    convert("well;depth\n;m\nA;1,5\nB;2\n").says("the row below the header has text");
    assert!(!convert("well,depth\nA,1\nB,n/a\nC,2\n").stderr.contains("note"));
}
