//! `planish run` on NiFi flows: their own sources and sinks, and the exit statuses.

use serde_json::{Value, json};

use crate::support::{Folder, record};

/// A flow definition. The services `in` and `out` read and write JSON, with these properties.
pub struct Flow(Value);

impl Flow {
    fn new(reader: Value, writer: Value) -> Self {
        let flow = Self(json!({"processors": [], "controllerServices": [], "connections": []}));
        let flow = flow.service("in", "JsonTreeReader", reader).service(
            "out",
            "JsonRecordSetWriter",
            writer,
        );
        flow.add("get", "GetFile", json!({"Input Directory": "inbox"}))
    }

    fn push(mut self, list: &str, item: Value) -> Self {
        self.0[list].as_array_mut().unwrap().push(item);
        self
    }

    pub fn service(self, id: &str, class: &str, properties: Value) -> Self {
        self.push(
            "controllerServices",
            json!({"identifier": id, "name": id, "type": class, "properties": properties}),
        )
    }

    pub fn add(self, id: &str, class: &str, mut properties: Value) -> Self {
        for (key, service) in [("Record Reader", "in"), ("Record Writer", "out")] {
            if class.ends_with("Record") && properties[key].is_null() {
                properties[key] = service.into();
            }
        }
        self.push("processors", json!({"identifier": id, "name": id, "type": format!("org.apache.nifi.{class}"), "properties": properties}))
    }

    /// Adds a processor that takes `from`, which is `processor.relationship`.
    pub fn then(self, from: &str, id: &str, class: &str, properties: Value) -> Self {
        self.add(id, class, properties).connect(from, id)
    }

    fn connect(self, from: &str, to: &str) -> Self {
        let (source, relationship) = from.split_once('.').unwrap();
        self.push("connections", json!({"source": {"id": source}, "destination": {"id": to}, "selectedRelationships": [relationship]}))
    }

    /// Adds a PutFile to the folder of that name.
    pub fn put(self, from: &str, folder: &str) -> Self {
        self.then(from, folder, "PutFile", json!({"Directory": folder}))
    }

    /// A folder with the flow, and `text` as `inbox/a.json`.
    pub fn on(self, text: &str) -> Folder {
        Folder::new()
            .with("flow.json", json!({"flowContents": self.0}).to_string())
            .with("inbox/a.json", text)
    }
}

pub fn plain() -> Flow {
    Flow::new(json!({}), json!({"Output Grouping": "output-oneline"}))
}

fn by_schema(fields: &str) -> Value {
    json!({"Schema Access Strategy": "schema-text-property", "Schema Text": record(fields)})
}

/// The rows that one processor makes of `text`.
#[track_caller]
fn rows(class: &str, properties: Value, text: &str) -> Value {
    plain().then("get.success", "it", class, properties).on(text).run("run flow.json").rows()
}

#[test]
fn each_file_goes_down_each_branch_to_its_own_sinks_and_is_not_deleted() {
    let queries = json!({"big": "SELECT n, '${filename}' AS f FROM FLOWFILE WHERE n > 1", "sum": "SELECT sum(n) AS n FROM FLOWFILE"});
    let flow = plain()
        .then("get.success", "q", "QueryRecord", queries)
        .put("q.big", "big")
        .put("q.sum", "sum")
        .put("q.original", "kept");
    let folder = flow
        .on("{\"n\": 1}  {\"n\": 2}")
        .with("inbox/sub/it's.json", "{\"n\": 5}")
        .with("inbox/.hidden", "x");
    assert_eq!(folder.run("run flow.json").says("3 records in: 3 good").text(), "");
    assert_eq!(folder.lines("big/a.json"), [json!({"n": 2, "f": "a.json"})]);
    assert_eq!(folder.lines("big/it's.json"), [json!({"n": 5, "f": "it's.json"})]);
    assert_eq!(
        [folder.read("sum/a.json"), folder.read("sum/it's.json")],
        ["{\"n\":3}\n", "{\"n\":5}\n"]
    );
    assert_eq!(folder.read("kept/a.json"), folder.read("inbox/a.json"));
}

#[test]
fn one_output_takes_the_place_of_the_sinks_and_a_file_is_still_one_table() {
    let flow = plain()
        .then("get.success", "q", "QueryRecord", json!({"sum": "SELECT sum(n) AS n FROM FLOWFILE"}))
        .put("q.sum", "sum");
    let folder = flow.on(r#"{"n": 1} {"n": 2}"#).with("inbox/b.json", r#"{"n": 0.5}"#);
    folder.run("run flow.json -o out.csv").text();
    assert_eq!(folder.read("out.csv"), "n\n3.0\n0.5\n");
    assert_eq!(folder.names(), ["flow.json", "inbox", "out.csv"]);
    let batches =
        planish::run(folder.path("flow.json")).input(folder.path("inbox")).batches().unwrap();
    assert_eq!(batches.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 2);
}

#[test]
fn a_sink_writes_as_its_writer_says() {
    let fields = r#"{"name": "day", "type": {"type": "int", "logicalType": "date"}}, {"name": "z", "type": ["null", "int"]},
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}}, {"name": "b", "type": "bytes"}"#;
    let mut reader = by_schema(fields);
    reader["Date Format"] = "dd.MM.yyyy".into();
    let writer =
        json!({"suppress-nulls": "always-suppress", "Timestamp Format": "yyyy/MM/dd HH:mm"});
    let folder = Flow::new(reader, writer)
        .then("get.success", "c", "ConvertRecord", json!({}))
        .put("c.success", "out/deep");
    let folder = folder.on(r#"{"day": "02.01.1970", "at": 86400000, "b": [-1]}"#);
    folder.run("run flow.json").text();
    assert_eq!(
        folder.read("out/deep/a.json"),
        "[\n{\"day\":86400000,\"at\":\"1970/01/02 00:00\",\"b\":[-1]}\n]\n"
    );
}

#[test]
fn a_file_that_exists_is_left_or_replaced_as_the_flow_says() {
    for (strategy, status, content) in
        [("fail", 1, "old"), ("ignore", 0, "old"), ("replace", 0, "{\"n\":1}\n")]
    {
        let put = json!({"Directory": "o", "Conflict Resolution Strategy": strategy});
        let flow = plain().then("get.success", "c", "ConvertRecord", json!({})).then(
            "c.success",
            "p",
            "PutFile",
            put,
        );
        let folder = flow.connect("p.failure", "p").on(r#"{"n": 1}"#).with("o/a.json", "old");
        assert_eq!(
            (folder.run("run flow.json").status, &*folder.read("o/a.json")),
            (Some(status), content)
        );
    }
}

#[test]
fn a_bad_record_stops_the_run_unless_a_sink_or_the_rejects_take_it() {
    let flow = || {
        Flow::new(by_schema(r#"{"name": "n", "type": "int"}"#), json!({}))
            .then("get.success", "v", "ValidateRecord", json!({}))
            .put("v.valid", "good")
    };
    let folder = flow().on("{\"n\": 1}").with("inbox/b.json", "{\"n\": 2}\n{\"n\": \"3\"}\n");
    folder.run("run flow.json").fails(1, "b.json: record 2, field `n`");
    assert!(!folder.path("good/a.json").exists());
    folder.run("run flow.json --rejects bad").says("3 records in: 2 good, 1 rejected");
    assert_eq!(folder.lines("bad").len(), 1);

    let folder =
        flow().put("v.invalid", "bad").on("{\"n\": 1}").with("inbox/b.json", "{\"n\": \"3\"}\n");
    folder.run("run flow.json").text();
    assert_eq!(folder.read("bad/b.json"), "{\"n\": \"3\"}\n");
    assert!(!folder.path("bad/a.json").exists() && !folder.path("good/b.json").exists());
}

#[test]
fn a_record_that_fails_in_one_branch_is_in_none() {
    let queries =
        json!({"all": "SELECT n FROM FLOWFILE", "ratio": "SELECT 6 / n AS r FROM FLOWFILE"});
    let folder = plain()
        .then("get.success", "q", "QueryRecord", queries)
        .put("q.all", "all")
        .put("q.ratio", "ratio")
        .on(r#"{"n": 0} {"n": 2}"#);
    folder.run("run flow.json --rejects bad").says("2 records in: 1 good, 1 rejected; 2 rows out");
    assert_eq!(
        [folder.read("all/a.json"), folder.read("ratio/a.json")],
        ["{\"n\":2}\n", "{\"r\":3}\n"]
    );
}

#[test]
fn attributes_name_the_file_but_cannot_lead_out_of_its_folder() {
    let flow = |name: &str| {
        let flow = plain().then("get.success", "u", "UpdateAttribute", json!({"filename": name}));
        flow.then("u.success", "c", "ConvertRecord", json!({})).put("c.success", "o").on("{}")
    };
    let folder =
        flow("${filename:substringBeforeLast('.'):toUpper():append('-#{site}')}$${x}${unset}");
    folder.run("run flow.json").fails(2, "no value for the parameter `site`");
    folder.run("run flow.json --param site=north").text();
    assert!(folder.path("o/A-north${x}").exists());
    flow("../${filename}").run("run flow.json").fails(2, "no name within it");
}

#[test]
fn update_record_sets_fields_keys_and_whole_records() {
    let text = r#"{"n": 1, "s": "a", "xs": [{"k": 1}, {"k": 2}], "m": {"a": 1}} {"n": 2, "xs": [], "m": [3]}"#;
    let paths = |key: &str, value: &str| {
        rows(
            "UpdateRecord",
            json!({"Replacement Value Strategy": "record-path-value", key: value}),
            text,
        )
    };
    assert_eq!(
        paths("/xs[*][./k > 1]/k", "concat(/s, .)")[0]["xs"],
        json!([{"k": 1}, {"k": "a2"}])
    );
    assert_eq!(
        paths("/xs[*]/twice", "multiply(../k, 2)")[0]["xs"],
        json!([{"k": 1, "twice": 2}, {"k": 2, "twice": 4}])
    );
    assert_eq!(paths("/ks", "/xs[*]/k")[0]["ks"], json!([1, 2]));
    assert_eq!(paths("/m[0]", "/n")[1]["m"], json!("[2]"));
    assert_eq!(paths("/", "recordOf('v', /n)"), json!([{"v": 1}, {"v": 2}]));
    let literals =
        rows("UpdateRecord", json!({"/n": "5", "/s": "<${field.value:toUpper()}>"}), text);
    assert_eq!(
        [&literals[0]["n"], &literals[0]["s"], &literals[1]["s"]],
        [&json!(5), &json!("<A>"), &json!("<>")]
    );

    let with_map = Flow::new(
        by_schema(r#"{"name": "m", "type": {"type": "map", "values": "string"}}"#),
        json!({}),
    );
    let folder = with_map
        .then("get.success", "u", "UpdateRecord", json!({"/m['a','c']": "x"}))
        .on(r#"{"m": {"a": "1", "b": "2"}} {"m": {}}"#);
    assert_eq!(
        folder.run("run flow.json").column("m"),
        json!([{"a": "x", "b": "2", "c": "x"}, {"a": "x", "c": "x"}])
    );
    let absent = plain()
        .then("get.success", "u", "UpdateRecord", json!({"/a/b": "x"}))
        .on(r#"{"a": {"b": "y"}} {"c": 1}"#);
    absent.run("run flow.json").fails(1, "record 2, field `/a/b`: expected a record that can hold");
}

#[test]
fn a_sum_in_a_literal_leaves_a_number_a_number() {
    let sum = "${field.value:plus(1)}";
    let rows = rows("UpdateRecord", json!({"/n": sum, "/s": sum}), r#"{"n": 1, "s": "1"}"#);
    assert_eq!(rows, json!([{"n": 2, "s": "2"}]));
}

#[test]
fn a_writer_takes_times_as_milliseconds() {
    let writer = by_schema(r#"{"name": "day", "type": "long"}, {"name": "now", "type": "long"}"#);
    let query = "SELECT TIMESTAMP '1970-01-02 00:00:00' AS \"day\", CURRENT_TIMESTAMP AS \"now\" FROM FLOWFILE";
    let flow = Flow::new(json!({}), writer).then(
        "get.success",
        "q",
        "QueryRecord",
        json!({"rows": query}),
    );
    assert_eq!(flow.on(r#"{"n": 1}"#).run("run flow.json").column("day"), json!([86_400_000]));
}

#[test]
fn fork_record_splits_or_extracts() {
    let text = r#"{"id": 1, "in": {"k": "top", "xs": [{"k": "a"}, null, {"k": "b"}], "w": 5}} {"id": 2, "in": {"xs": []}}"#;
    let fork = |mode: &str, parents: bool| {
        rows(
            "ForkRecord",
            json!({"Mode": mode, "Include Parent Fields": parents, "p": "/in/xs"}),
            text,
        )
    };
    assert_eq!(fork("extract", false), json!([{"k": "a"}, {"k": "b"}]));
    assert_eq!(
        fork("extract", true),
        json!([{"k": "a", "w": 5, "id": 1}, {"k": "b", "w": 5, "id": 1}])
    );
    assert_eq!(
        fork("split", false)[2],
        json!({"id": 1, "in": {"k": "top", "xs": [{"k": "b"}], "w": 5}})
    );
}

#[test]
fn a_starting_field_is_the_first_of_its_name_at_any_depth() {
    let reader = json!({"Starting Field Strategy": "NESTED_FIELD", "Starting Field Name": "rows", "Date Format": "dd.MM.yyyy"});
    let flow = Flow::new(reader, json!({})).then("get.success", "c", "ConvertRecord", json!({}));
    let text = r#"{"a": [1, {"rows": [{"d": "02.01.2024"}]}], "rows": [{"d": 0}]} {"none": 1} [{"rows": {"d": null}}]"#;
    assert_eq!(flow.on(text).run("run flow.json").column("d"), json!(["2024-01-02", null]));
}

#[test]
fn a_bad_flow_is_refused_by_name_before_data_is_read() {
    let refused =
        |flow: Flow, message: &str| flow.on("no JSON").run("run flow.json").fails(2, message);
    let one = |class, properties| plain().then("get.success", "it", class, properties);
    refused(
        one("JoltTransformJSON", json!({})),
        "`it` is a JoltTransformJSON, which is not supported",
    );
    refused(
        one("QueryRecord", json!({"q": "SELECT a FORM FLOWFILE"})),
        "QueryRecord `it`, property `q`: bad query",
    );
    refused(
        one("QueryRecord", json!({"rows": "SELECT 1"})).put("it.row", "o"),
        "no output `row`; did you mean `rows`?",
    );
    refused(
        one("ConvertRecord", json!({"Record Reader": "gone"})),
        "the service `gone` is not in the file",
    );
    refused(one("UpdateRecord", json!({"/a[": "x"})), "property `/a[`: bad path");
    refused(
        one("UpdateAttribute", json!({"a": "${b:jsonPath('$')}"})),
        "function `jsonPath` is not supported",
    );
    refused(
        one("ConvertRecord", json!({}))
            .then("it.success", "c", "ConvertRecord", json!({}))
            .connect("c.success", "it"),
        "a loop",
    );
    refused(
        one("PublishKafka_2_6", json!({"topic": "t", "partition": "1"})),
        "property `partition`: it is not supported",
    );
    Folder::new()
        .with("flow.xml", "<template>\n<snippet></template>")
        .run("run flow.xml")
        .fails(2, "not valid XML");
}

#[test]
fn explain_shows_the_steps_and_touches_nothing() {
    let flow = plain()
        .then("get.success", "q", "QueryRecord", json!({"rows": "SELECT n FROM FLOWFILE"}))
        .put("q.rows", "o");
    let folder = flow.on("no JSON");
    let tree = folder.run("run flow.json --explain");
    assert!(tree.text().contains("└─ q: query\n   │  SELECT n FROM FLOWFILE\n"), "{}", tree.text());
    assert_eq!(folder.names(), ["flow.json", "inbox"]);
}

#[test]
fn a_writer_that_tells_missing_values_from_nulls_is_refused_for_a_sink() {
    let folder = Flow::new(json!({}), json!({"suppress-nulls": "suppress-missing"}))
        .then("get.success", "c", "ConvertRecord", json!({}))
        .put("c.success", "done")
        .on(r#"{"a": 1}"#);
    folder.run("run flow.json").fails(2, "`out` suppresses missing values");
    assert_eq!(folder.run("run flow.json --to ndjson").rows(), json!([{"a": 1}]));
}
