//! The formats, and files that appear whole or not at all.

use std::fs::File;
use std::io::Read;

use planish::arrow_schema::DataType;
use serde_json::{Value, json};

use crate::support::{input, record};

#[test]
fn json_is_one_array() {
    let folder = input("{\"a\":1}\n{\"a\":NaN}\n{}").with("none.json", "");
    folder.run("flatten in.json -o OUT.JSON").text();
    let rows: Value = serde_json::from_str(&folder.read("OUT.JSON")).unwrap();
    assert_eq!(rows, json!([{"a": 1.0}, {"a": "NaN"}, {"a": null}]));
    assert_eq!(folder.run("flatten none.json --to json").text(), "[]\n");
}

#[test]
fn csv_quotes_and_keeps_null_apart_from_empty() {
    let folder = input(r#"{"a,b":"x\"y\nz","l":[1,2],"e":""} {"n":-1}"#);
    let text = "\"a,b\",l,e,n\n\"x\"\"y\nz\",\"[1,2]\",\"\",\n,,,-1\n";
    assert_eq!(folder.run("flatten in.json --to csv").text(), text);
}

#[test]
fn csv_guards_formulas_but_not_numbers() {
    let cells = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x", "-5", "+44 20 7219", "-1.5e3"];
    let folder = input(json!(cells.map(|cell| json!({"=h": cell}))).to_string());
    let ran = folder.run("flatten in.json --to csv");
    assert_eq!(ran.text(), "'=h\n'=1+1\n'@SUM(A1)\n'-2+3\n'+cmd|x\n-5\n+44 20 7219\n-1.5e3\n");
    ran.says("note: 5 CSV cells");
    let exact = folder.run("flatten in.json --to csv --exact-csv");
    assert_eq!(exact.text(), format!("=h\n{}\n", cells.join("\n")));
}

#[test]
fn the_table_aligns_wide_characters_and_escapes_controls() {
    let folder = input(r#"{"s":"日本","n":1} {"s":"\u001b[2J","n":100} {}"#);
    let table = "\
┌───────────┬──────┐
│ s         │    n │
├───────────┼──────┤
│ 日本      │    1 │
│ \\u{1b}[2J │  100 │
│ null      │ null │
└───────────┴──────┘
";
    assert_eq!(folder.run("flatten in.json --to table").text(), table);
}

#[test]
fn arrow_keeps_the_types_and_has_text_for_mixed_values() {
    let folder = input(r#"{"n":1,"m":"a"} {"n":2,"m":[1]}"#);
    folder.run("convert in.json -o out.arrow").text();
    let file = File::open(folder.path("out.arrow")).unwrap();
    let batch =
        arrow_ipc::reader::FileReader::try_new(file, None).unwrap().next().unwrap().unwrap();
    assert_eq!(batch["n"].data_type(), &DataType::Int64);
    assert_eq!(&*batch["m"], &planish::arrow_array::StringArray::from(vec!["a", "[1]"]));
}

#[test]
fn a_failed_run_leaves_the_old_files() {
    let folder = input("{\"n\":1}\n".repeat(400_000) + "{\"n\":\"x\"}\n")
        .with("s.avsc", record(r#"{"name": "n", "type": "int"}"#))
        .with("out.parquet", "old");
    folder.run("flatten in.json --schema s.avsc -o out.parquet").fails(1, "record 400001");
    assert_eq!(folder.read("out.parquet"), "old");
    assert_eq!(folder.names(), ["in.json", "out.parquet", "s.avsc"]);
}

#[test]
fn an_output_may_not_replace_an_input_or_another_output() {
    let folder = input("{}").with("s.avsc", record(""));
    folder.run("flatten in.json -o ./in.json").fails(2, "is also the input");
    folder.run("flatten . -o in.json --format json").fails(2, "is also the input");
    folder.run("flatten in.json --rejects in.json").fails(2, "is also the input");
    folder.run("flatten in.json --schema s.avsc --rejects s.avsc").fails(2, "is also the input");
    folder.run("flatten in.json -o a.ndjson --rejects ./a.ndjson").fails(2, "two outputs");
    assert_eq!(folder.read("in.json"), "{}");
}

#[test]
fn an_unknown_extension_is_refused() {
    input("{}").run("flatten in.json -o out.xlsx").fails(2, "the extension names no format");
}

#[test]
fn a_closed_pipe_is_quiet() {
    let folder = input("{\"n\":1}\n".repeat(400_000));
    for format in ["ndjson", "csv", "arrow", "table"] {
        let mut child = folder.command(&["flatten", "in.json", "--to", format]).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]), "{format}");
    }
}

#[test]
fn standard_error_has_one_line_of_counts_unless_quiet() {
    let folder = input(r#"{"a":[1,2]} 7"#.replace(' ', "\n"));
    let line = "flatten in.json --explode $.a --rejects bad.ndjson";
    assert_eq!(folder.run(line).stderr, "2 records in: 1 good, 1 rejected; 2 rows out\n");
    assert_eq!(folder.run(&format!("{line} --quiet")).stderr, "");
}
