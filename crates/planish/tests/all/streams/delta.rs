//! Delta tables from batch jobs, and their upkeep.

use serde_json::{Value, json};

use super::broker::Broker;
use super::{entry, entry_name, ids, rows, upto};
use crate::services::Store;
use crate::support::{Folder, input, record};

const WRITE: &str = "flatten in.json -o table --to delta";

/// Adds a version to `table` in which `change` has been made to its metadata.
fn alter(folder: Folder, version: u64, change: impl Fn(&mut Value)) -> Folder {
    let mut action =
        entry(&folder, "table", 0).into_iter().find(|own| own.get("metaData").is_some()).unwrap();
    change(&mut action["metaData"]);
    folder.with(&entry_name("table", version), action.to_string())
}

#[test]
fn a_job_that_is_run_twice_doubles_no_row_unasked() {
    let folder =
        input(r#"{"id": 0, "p": 1}"#).with("more.json", r#"{"id": 1, "p": 1.5, "q": "x"}"#);
    folder.run(WRITE).text();
    folder.run(WRITE).fails(2, "add --append or --overwrite");
    folder.run("flatten more.json -o table --append").says("go to `p__float64`").text();
    assert_eq!(
        rows(&folder, "table"),
        json!([{"id": 0, "p": 1}, {"id": 1, "p__float64": 1.5, "q": "x"}])
    );
    folder.run("flatten more.json -o table --overwrite").text();
    assert_eq!(folder.run("convert table").rows(), json!([{"id": 1, "p": 1.5, "q": "x"}]));
    folder.run("convert table -o table --overwrite").fails(2, "is also the input");
    folder.run("flatten in.json -o rows.parquet --append").fails(2, "for a Delta table");
    folder.run("flatten in.json --to delta").fails(2, "name one with -o");
}

#[test]
fn a_job_that_fails_or_starts_over_leaves_no_file_behind() {
    let many: String = (0..200_000).map(|id| format!("{{\"id\": {id}}}\n")).collect();
    let folder = input(format!("{many}{{\"id\": 0.5}}\n")).with("bad.json", format!("{many}{{"));
    let folder = folder.with("s.avsc", record(r#"{"name": "id", "type": "long"}"#));
    folder.run("flatten bad.json --schema s.avsc -o table --to delta").fails(1, "record 200001");
    assert_eq!(folder.path("table").read_dir().unwrap().count(), 0);
    folder.run(WRITE).says("200001 rows out");
    assert_eq!(folder.path("table").read_dir().unwrap().count(), 2);
    folder
        .run("flatten in.json --schema s.avsc -o table --append")
        .fails(2, "`id` is Int64 in the schema, and Float64");
}

#[test]
fn any_value_can_partition_a_table() {
    let texts = [
        json!("a/../b"),
        json!("%41 ?#:é"),
        json!(null),
        json!(""),
        json!("x".repeat(400)),
        json!("__HIVE_DEFAULT_PARTITION__"),
    ];
    let record = |id: usize| json!({"id": id, "k": {"s": texts[id % 6]}, "n": id % 11}).to_string();
    let folder = input((0..660).map(record).collect::<String>());
    folder.run(&format!("{WRITE} --partition-by k.s,n")).says("go to `k.s__text`").text();
    let query = r#"SELECT id, coalesce("k.s", "k.s__text") AS s, n FROM FLOWFILE ORDER BY id"#;
    let wanted: Vec<_> =
        (0..660).map(|id| json!({"id": id, "s": texts[id % 6], "n": id % 11})).collect();
    assert_eq!(folder.sql("table", query).rows(), json!(wanted));
    assert_eq!(folder.names(), ["in.json", "table"]);
    folder
        .run(&format!("{WRITE} --append --partition-by n"))
        .fails(2, "partitioned by k.s, n, and not by n");
    folder
        .run("flatten in.json -o other --to delta --partition-by k.z")
        .fails(2, "did you mean `k.s`");
    folder.run("convert in.json -o other --to delta --partition-by k").fails(2, "cannot partition");
}

#[test]
fn declared_types_are_kept_and_a_finer_time_is_a_bad_record() {
    let logical = |name: &str, base: &str| {
        json!({"name": name.replace('-', "_"), "type": {"type": base, "logicalType": name}})
            .to_string()
    };
    let fields = [
        ("timestamp-nanos", "long"),
        ("local-timestamp-millis", "long"),
        ("time-millis", "int"),
        ("date", "int"),
    ];
    let row = |nanos: i64| json!({"timestamp_nanos": nanos, "local_timestamp_millis": 1500, "time_millis": 61_001, "date": 1});
    let folder = input(format!("{}\n{}", row(2000), row(2001)))
        .with("s.avsc", record(&fields.map(|own| logical(own.0, own.1)).join(",")));
    folder
        .run(&format!("{WRITE} --schema s.avsc"))
        .fails(1, "record 2, field `timestamp_nanos`: expected a time in whole microseconds");
    let ran =
        folder.run(&format!("{WRITE} --schema s.avsc --rejects bad.json --partition-by date"));
    ran.says("1 good, 1 rejected").says("timestamp_ntz");
    let wanted = json!({
        "timestamp_nanos": "1970-01-01T00:00:00.000002Z", "local_timestamp_millis": "1970-01-01T00:00:01.500",
        "time_millis": "00:01:01.001", "date": "1970-01-02",
    });
    assert_eq!(rows(&folder, "table"), json!([wanted]));
}

#[test]
fn a_table_with_no_row_has_its_columns() {
    let folder = input("").with("s.avsc", record(r#"{"name": "id", "type": "long"}"#));
    folder.run(&format!("{WRITE} --schema s.avsc")).text();
    assert_eq!(folder.sql("table", "SELECT count(id) AS n FROM FLOWFILE").column("n"), json!([0]));
}

#[test]
fn what_another_program_asks_of_writers_is_kept_or_refused() {
    let folder = input(r#"{"id": 0}"#).with("null.json", r#"{"id": null, "a": 1}"#);
    folder.run(WRITE).text();
    let folder = alter(folder, 1, |own| {
        own["schemaString"] = own["schemaString"].as_str().unwrap().replace("true", "false").into();
        own["configuration"] = json!({"delta.appendOnly": "true"});
    });
    folder.run("flatten null.json -o table --append").fails(1, "non-nullable");
    folder.run("flatten in.json -o table --overwrite").fails(2, "only be appended to");
    let folder =
        alter(folder, 2, |own| own["configuration"] = json!({"delta.constraints.big": "id > 5"}));
    folder.run("flatten in.json -o table --append").fails(2, "delta.constraints.big");
    assert_eq!(ids(&folder, "table"), [0]);
}

#[test]
fn positions_survive_a_checkpoint_and_the_cleaning_of_the_log() {
    let (broker, folder) = (Broker::new(2), Folder::new());
    let line = format!("flatten {} -o table --to delta --until-end", broker.url("t"));
    broker.send_to("t", 1, [r#"{"id": 0}"#]);
    folder.run(&line).text();
    let folder = alter(folder, 1, |own| {
        own["configuration"] = json!({
            "delta.checkpointInterval": "3", "delta.logRetentionDuration": "interval 1 millisecond",
            "delta.setTransactionRetentionDuration": "interval 1 millisecond",
        })
    });
    for id in 1..8 {
        broker.send_ids(id..id + 1, 1);
        folder.run(&line).says("1 record in");
    }
    assert!((0..5).all(|version| !folder.path(&entry_name("table", version)).exists()));
    folder.run(&line).says("0 records in");
    assert_eq!(ids(&folder, "table"), upto(8));
}

#[test]
fn positions_in_a_later_form_are_refused() {
    let folder = input(r#"{"id": 0}"#);
    folder.run(WRITE).text();
    let folder = folder.with(
        &entry_name("table", 1),
        json!({"txn": {"appId": "planish/2/x", "version": 1}}).to_string(),
    );
    folder.run(&format!("{WRITE} --append")).fails(1, "needs a later planish");
}

fn works_in(store: &Store) {
    let (broker, folder) = (Broker::new(2), input(r#"{"id": 20, "k": "a b/c"}"#).env(&store.env));
    let (table, rejects) = (format!("{}/tables/a", store.url), format!("{}/rejects", store.url));
    for round in 0..2 {
        broker.send(["{"]);
        broker.send_ids(round * 10..(round + 1) * 10, 2);
        let line = format!(
            "flatten {} -o {table} --to delta --until-end --rejects {rejects} --partition-by k",
            broker.url("t")
        );
        folder.run(&line).says("10 good, 1 rejected");
    }
    folder.run(&format!("flatten in.json -o {table} --to delta")).fails(2, "the table exists");
    folder.run(&format!("flatten in.json -o {table} --to delta --append")).text();
    assert_eq!(ids(&folder, &table), upto(21));
    assert_eq!(rows(&folder, &table)[20]["k"], "a b/c");
    assert_eq!(folder.run(&format!("convert {rejects}")).column("offset"), json!([0, 6]));
}

#[test]
fn a_table_can_be_in_s3() {
    Store::minio().iter().for_each(works_in);
}

#[test]
fn a_table_can_be_in_hdfs() {
    Store::hadoop().iter().for_each(works_in);
}

#[test]
fn an_outage_of_the_store_is_waited_out() {
    let Some(mut store) = Store::minio() else { return };
    let (broker, folder) =
        (Broker::new(2), Folder::new().env(&store.env).env(&[("PLANISH_RETRY_SECONDS", 1)]));
    let table = format!("{}/table", store.url);
    let line = format!(
        "flatten {} -o {table} --to delta --commit-interval 50ms --metrics 0",
        broker.url("t")
    );
    let mut running = super::Running::start(&folder, &line);
    broker.send_ids(0..10, 2);
    running.wait("the first rows", |own| own.metric("rows_total") == Some(10.0));
    store.outage(|_| {
        broker.send_ids(10..20, 2);
        running.wait("it is unhealthy", |own| own.metric("healthy") == Some(0.0));
    });
    running.wait("the other rows", |own| {
        own.metric("rows_total") == Some(20.0) && own.has_said("is back")
    });
    running.terminate().text();
    assert_eq!(ids(&folder, &table), upto(20));
}
