//! SPL as a schema and as a job, beyond `cases/spl.jsonl`.

use serde_json::json;

use crate::support::{Folder, Ran, input};

const LINES: &str =
    "stream<rstring line> Lines = FileSource() { param file : \"in.json\"; format : line; }\n";

fn job(lines: impl AsRef<[u8]>, operators: &str) -> Folder {
    input(lines).with("job.spl", format!("{LINES}{operators}"))
}

fn run(program: &str) -> Ran {
    Folder::new().with("job.spl", program).run("run job.spl")
}

fn convert(types: &str, records: &str) -> Ran {
    input(records).with("t.spl", types).run("convert in.json --schema t.spl --rejects bad")
}

#[test]
fn every_type_reaches_every_output() {
    let types =
        "type T = int8 a, uint32 b, uint64 c, rstring[2] d, set<int16> e, map<int8, ustring>[2] f,
        timestamp g, enum{x, y} h, optional<tuple<uint16 i>> j;";
    let records = r#"{"a": -128, "b": 4294967295, "c": 18446744073709551615, "d": "é", "e": [2, 2],
        "f": {"+07": "old", "7": "new"}, "g": 1.5, "h": "y", "j": {}} {}"#;
    let folder = input(records).with("t.spl", types);
    let want = r#"{"a":-128,"b":4294967295,"c":18446744073709551615,"d":"é","e":[2],"f":{"7":"new"},"g":"1970-01-01T00:00:01.500Z","h":"y","j":{"i":0}}
{"a":0,"b":0,"c":0,"d":"","e":[],"f":{},"g":"1970-01-01T00:00:00Z","h":"x","j":null}
"#;
    assert_eq!(folder.run("convert in.json --schema t.spl").text(), want);
    for file in ["out.parquet", "out.avro"] {
        folder.run(&format!("convert in.json --schema t.spl -o {file}")).text();
        assert_eq!(folder.run(&format!("convert {file}")).text(), want, "{file}");
        assert_eq!(folder.run(&format!("convert {file} --schema t.spl")).text(), want, "{file}");
    }
    let sums =
        folder.sql("in.json --schema t.spl", "SELECT sum(a) AS a, max(c) AS c FROM FLOWFILE");
    assert_eq!(sums.rows(), json!([{"a": -128, "c": u64::MAX}]));
}

#[test]
fn a_narrow_type_checks_the_columns_of_a_parquet_file() {
    let folder =
        input(r#"{"n": 300}"#).with("wide.spl", "T = int32 n;").with("t.spl", "T = uint8 n;");
    folder.run("convert in.json --schema wide.spl -o in.parquet").text();
    folder
        .run("convert in.parquet --schema t.spl")
        .fails(1, "expected uint8, found the number 300");
}

#[test]
fn a_set_compares_whole_values_whatever_is_read_of_them() {
    let types = "T = set<tuple<int32 a, set<int8> b>> s;";
    let records = r#"{"s": [{"a": 1, "b": [1, 2]}, {"b": [2, 1], "a": "1"}, {"a": 1}]}"#;
    assert_eq!(
        convert(types, records).column("s"),
        json!([[{"a": 1, "b": [1, 2]}, {"a": 1, "b": []}]])
    );
    let folder = input(records).with("t.spl", types);
    let picked = folder.run("flatten in.json --schema t.spl --explode $.s --field a=$.s[*].a");
    assert_eq!(picked.column("a"), json!([1, 1]));
}

#[test]
fn sets_may_nest_deeply() {
    let types = format!("T = {}int8{} s;", "set<".repeat(100), ">".repeat(100));
    let nested = |inner| format!("{{\"s\":{}{inner}{}}}\n", "[".repeat(99), "]".repeat(99));
    assert_eq!(convert(&types, &nested("[1, 1, 2], [2, \"1\"]")).text(), nested("[1,2]"));
}

#[test]
fn a_decimal_keeps_to_its_exponents() {
    let ran = convert(
        "T = decimal32 d;",
        r#"{"d": 9.999999e96} {"d": 1e97} {"d": 1e-102} {"d": 1.50000000}"#,
    );
    assert_eq!(ran.says("2 good, 2 rejected").column("d"), json!([9.999999e96, 1.5]));
}

#[test]
fn validate_is_strict_about_kinds_and_not_about_absence() {
    let folder =
        input(r#"{"t": 2} {} {"n": "1"} {"t": "2"}"#).with("t.spl", "T = int32 n, timestamp t;");
    let strict = folder.run("validate in.json --schema t.spl --rejects bad");
    assert_eq!(strict.column("t"), json!(["1970-01-01T00:00:02Z", "1970-01-01T00:00:00Z"]));
    folder.run("validate in.json --schema t.spl --strict-types false").says("4 good");
}

#[test]
fn any_program_serves_as_a_schema() {
    let program = "namespace a.b;
        type Unused = xml<\"s\"> doc, complex64 z;
        public list<int32> twice(int32 n) { return [n, n]; }
        composite Sub(input In; output Out) { param type $T; expression<int32> $n : 1;
            type static Head = int32 id; Row = Sub.Head, tuple<rstring name>;
            graph @parallel(width = 2) stream<$T> Out = Functor(In) { } }
        composite Main { graph stream<Sub.Row> Rows = Throttle(In) { param rate : 1.0; } }";
    let folder = input(r#"{"id": 1}"#).with("t.spl", program);
    for name in ["Row", "Sub.Row", "a.b::Sub.Row", "Rows"] {
        let ran = folder.run(&format!("convert in.json --schema t.spl --type {name}"));
        assert_eq!(ran.rows(), json!([{"id": 1, "name": ""}]));
    }
    folder
        .run("convert in.json --schema t.spl")
        .fails(2, "any of `Unused`, `Sub.Row`; name one with --type");
    folder.run("convert in.json --schema t.spl --type Unused").fails(2, "line 2, column 23: `xml`");
}

#[test]
fn a_faulty_type_is_refused_with_its_place() {
    let doubling: String = (1..40).map(|n| format!("T{n} = T{0} a, T{0} b;\n", n - 1)).collect();
    let aliases: String = (1..9000).map(|n| format!("T{n} = T{};\n", n - 1)).collect();
    for (types, message) in [
        ("T = in32 n;", "line 1, column 5: there is no type `in32`; did you mean `int32`?"),
        ("T = int32 n, int8 n;", "column 19: the attribute `n` is there twice"),
        ("T = list<U> all;\nU = T first;", "`T` has itself in it"),
        ("T = int32 n", "expected `;`, found the end of the text"),
        ("T = map<list<int8>, int8> m;", "can have no parts"),
        ("T = int32;", "expected a tuple type, found `int32`"),
        ("/* T = int32 n;", "this comment is never closed"),
        (&format!("T0 = int8 n; {doubling} T = T39 all;"), "50,000 columns"),
        (&format!("T0 = int8 n; {aliases} T = T8999;"), "nested deeper"),
        (&format!("T = {} n;", "list<".repeat(9000)), "nested deeper"),
    ] {
        Folder::new().with("t.spl", types).run("schema t.spl --type T").fails(2, message);
    }
}

#[test]
fn printed_types_read_the_same_values() {
    let records = r#"{"type": "a", "a-b": 1, "a_b": 2, "*/": [{"int32": null, "x": 1.5}], "big": 18446744073709551615}"#;
    let printed = input(records).run("schema in.json --as spl");
    assert_eq!(
        convert(printed.text(), records).rows(),
        json!([{"__type": "a", "a_b_2": 1, "a_b": 2, "__": [{"__int32": null, "x": 1.5}], "big": u64::MAX}])
    );

    let types = "type Part =\n    ustring sku;\n\ntype T =\n    set<Part>[4] parts,\n    \
        map<uint8, tuple<decimal64 d, enum{a, b} e>> m,\n    optional<rstring[3]> code,\n    uint64 n,\n    decimal32 d;\n";
    let folder = input("{}").with("t.spl", types);
    assert_eq!(folder.run("schema t.spl --as spl").text(), types);
    folder.run("schema t.spl --as avro -o t.avsc").text();
    let rows = folder.run("convert in.json --schema t.avsc").rows();
    assert_eq!(rows, json!([{"parts": [], "m": {}, "code": null, "n": 0, "d": 0}]));
    assert!(folder.run("schema t.spl --as thrift").text().contains("struct Part"));
}

#[test]
fn file_sinks_write_their_files_unless_an_output_is_named() {
    let folder = job(
        "{\"n\": 1, \"s\": \"a,b\"}\r\n\r\n{\"n\": 300}\r\n{\"n\": 2}",
        r#"(stream<uint8 n, rstring s> Good; stream<Lines> Bad) = JSONToTuple(Lines) {}
        () as Keep = FileSink(Good) { param file : "good.csv"; }
        () as Aside = FileSink(Bad) { param file : "bad.txt"; format : line; }"#,
    );
    assert_eq!(
        folder.run("run job.spl --to ndjson").says("`Aside` is skipped").column("n"),
        json!([1, 2])
    );
    assert_eq!(folder.names(), ["in.json", "job.spl"]);
    assert_eq!(folder.run("run job.spl").text(), "");
    assert_eq!(folder.read("good.csv"), "1,\"a,b\"\n2,\"\"\n");
    assert_eq!(folder.read("bad.txt"), "\n{\"n\": 300}\n");
}

#[test]
fn a_tuple_that_one_operator_skips_still_reaches_the_others() {
    let folder = job(
        b"{\"a\": 1, \"b\": \"x\"}\n{\"a\": \"x\", \"b\": 2}\nneither\n\xff\n",
        r#"stream<int8 a> A = JSONToTuple(Lines) { param ignoreParsingError : true; }
        () as KeepA = FileSink(A) { param file : "a.csv"; }
        stream<int8 b> B = JSONToTuple(Lines) { param ignoreParsingError : true; }"#,
    );
    assert_eq!(folder.run("run job.spl").says("4 rejected").column("b"), json!([2]));
    assert_eq!(folder.read("a.csv"), "1\n");
    folder.run("run job.spl --rejects bad").text();
    let lines: Vec<_> = folder.lines("bad").iter().map(|bad| bad["line"].clone()).collect();
    assert_eq!(lines, [1, 2, 3, 4]);
}

#[test]
fn a_bad_tuple_stops_the_job_at_its_line() {
    let folder = job("{}\n{\"n\": [1, 1.5]}\n", "stream<list<int8> n> Out = JSONToTuple(Lines) {}");
    folder
        .run("run job.spl -o out.json")
        .says("in.json: record 2, field `n[1]`")
        .fails(1, "expected int8");
    assert_eq!(folder.names(), ["in.json", "job.spl"]);
}

#[test]
fn many_lines_keep_their_order_and_an_untaken_error_port_is_counted() {
    let line =
        |n: u32| if n % 7 == 3 { format!("{{\"n\": {n}\n") } else { format!("{{\"n\": {n}}}\n") };
    let folder = job(
        (0..100_000).map(line).collect::<String>(),
        "(stream<int32 n> Good; stream<Lines> Bad) = JSONToTuple(Lines) {}",
    );
    let want: Vec<_> = (0..100_000).filter(|n| n % 7 != 3).collect();
    assert_eq!(
        folder.run("run job.spl").says("0 rejected, 14286 filtered").column("n"),
        json!(want)
    );
}

#[test]
fn a_collection_target_keeps_its_copy_for_null_and_refuses_objects() {
    let program = |text: &str| {
        format!(
            r#"stream<set<int8> s, rstring jsonString> In = Beacon() {{
            param iterations : 1; output In : s = {{9}}, jsonString = '{text}'; }}
        stream<set<int8> s, enum{{a, b}} e> Out = JSONToTuple(In) {{ param targetAttribute : "s"; }}"#
        )
    };
    assert_eq!(run(&program(" [1, 1, null] ")).rows(), json!([{"s": [1], "e": "a"}]));
    assert_eq!(run(&program("null")).column("s"), json!([[9]]));
    run(&program("{}")).fails(1, "expected set of int8, found an object");
    run(&program("[1], 2")).fails(1, "more text after it");
}

#[test]
fn two_attributes_may_read_one_key() {
    let folder = job(
        r#"{"id": 7, "in": [{"id": 8}]}"#,
        r#"stream<rstring _id, int8 id, list<tuple<int8 id, rstring _id>> _in> Out = JSONToTuple(Lines) {
            param prefixToIgnore : "_"; }"#,
    );
    assert_eq!(
        folder.run("run job.spl").rows(),
        json!([{"_id": "7", "id": 7, "_in": [{"id": 8, "_id": "8"}]}])
    );
}

#[test]
fn tuple_to_json_has_seconds_and_refuses_what_json_lacks() {
    let operators = r#"stream<timestamp __t, map<int8, list<float32>> m, decimal64 d, rstring s> T = JSONToTuple(Lines) {}
        stream<Json> Out = TupleToJSON(T) { param prefixToIgnore : "__"; }"#;
    let folder = job(
        "{\"__t\": -12.5, \"m\": {\"1\": [0.1]}, \"d\": 1.25, \"s\": \"__a\"}\n{\"m\": {\"1\": [\"NaN\"]}}",
        operators,
    );
    let want = r#"{"t":-12.500000000,"m":{"1":[0.1]},"d":1.25,"s":"__a"}"#;
    assert_eq!(folder.run("run job.spl --rejects bad").column("jsonString"), json!([want]));
    assert_eq!(folder.lines("bad")[0]["field"], "m");
    job("", &operators.replace("rstring s", "blob s")).run("run job.spl").fails(2, "`s` is a blob");
}

#[test]
fn streams_may_be_used_before_they_are_defined_and_may_share_a_port() {
    let ran = run(r#"composite Main { graph
        () as Keep = Custom(Out) {}
        stream<Json> A = Beacon() { param iterations : 1; output A : jsonString = '{"n":-1}'; }
        stream<int8 n> Mid = JSONToTuple(A, B as In) { param inputAttribute : In.jsonString; }
        stream<Json> B as O = Beacon() { param iterations : 0x2u; period : 0.1;
            output O : jsonString = '{"n":' + (rstring)(IterationCount() + 1ul) + "}"; }
        stream<Mid, Json> Out = TupleToJSON(Mid) {} }"#);
    assert_eq!(ran.column("n"), json!([-1, 1, 2]));
}

#[test]
fn input_takes_the_place_of_a_beacon() {
    let program = "stream<Json> In = Beacon() {} stream<int8 n> Out = JSONToTuple(In) {}";
    let ran = Folder::new().with("job.spl", program).pipe("run job.spl --input -", "{\"n\": 4}");
    assert_eq!(ran.column("n"), json!([4]));
}

#[test]
fn what_is_not_supported_is_refused_by_name_and_line() {
    let parse = |body: &str| format!("stream<int8 n> Out = JSONToTuple(Lines) {{ {body} }}");
    let beacon = |output: &str| {
        format!("stream<int8 n> B = Beacon() {{ param iterations : 1; output B : {output}; }}")
    };
    for (operators, message) in [
        ("stream<Lines> Out = Custom(Lines) {}".to_owned(), "the operator `Custom`"),
        (parse("param ignorePrefix : \"_\";"), "did you mean `prefixToIgnore`?"),
        (parse("param inputAttribute : line; jsonStringAttribute : \"line\";"), "cannot both"),
        (parse("param jsonStringOutputAttribute : \"n\";"), "`n` must be rstring or ustring"),
        (parse("param ignoreParsingError : 1;"), "must be true or false"),
        (parse("logic state : int32 i = 0;"), "the clause `logic`"),
        (parse("").replace("Lines", "Line"), "there is no stream `Line`"),
        (parse("").replace("Lines", "Out"), "a cycle"),
        (beacon("n = random()"), "the function `random`"),
        (beacon("n = 2 * 2"), "the operator `*`"),
        (beacon("n = 200"), "`n`: expected int8, found the number 200"),
        (beacon("m = 1"), "no attribute `m`"),
        (beacon(&format!("n = {}1{}", "(".repeat(900), ")".repeat(900))), "nesting deeper"),
        ("stream<Json> B = Beacon() {}".to_owned(), "without `iterations`"),
        (
            "stream<Json> F = FileSource() { param file : \"in.json\"; }".to_owned(),
            "the format `csv`",
        ),
        ("() as S = FileSink(Lines) { param file : \"job.spl\"; }".to_owned(), "is also the input"),
    ] {
        job("{}", &operators).run("run job.spl").says("job.spl: line 2, column ").fails(2, message);
    }
}

#[test]
fn the_toolkit_folder_is_the_nearest_with_an_info_file() {
    let program = LINES.replace("\"in.json\"", "getThisToolkitDir() + \"/data/in.txt\"");
    let folder = Folder::new().with("kit/info.xml", "").with("kit/data/in.txt", "a\n\nb\n");
    let ran =
        folder.with("kit/a.b/Main.SPL", format!("\u{feff}{program}")).run("run kit/a.b/Main.SPL");
    assert_eq!(ran.column("line"), json!(["a", "", "b"]));
}

#[test]
fn explain_reads_no_file() {
    let program = format!(
        "{LINES}stream<int8 n> Out = JSONToTuple(Lines) {{ param ignoreParsingError : true; }}"
    );
    assert_eq!(
        Folder::new().with("job.spl", program).run("run job.spl --explain").text(),
        "Lines: read lines from in.json, as Lines
├─ bad records: count them and go on
└─ Out: fill the tuple from the JSON in line
   └─ write ndjson to <stdout>
"
    );
}
