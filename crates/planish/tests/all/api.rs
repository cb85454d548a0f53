//! The library: tasks, and jobs that the command line cannot describe.

use planish::job::{
    Flatten, Input, Job, Options, Output, Parse, Port, Source, Step, Target, Typing,
};
use planish::{Error, Format, Rules};
use serde_json::json;

use crate::support::{Folder, record};

fn ndjson(folder: &Folder, name: &str) -> Step {
    let target = Target::File(folder.path(name));
    Step::Write(Output { target, format: Format::Ndjson, options: Options::default() })
}

fn job(text: &'static str) -> (Job, Port) {
    let mut job = Job::default();
    let rows = job.read(Source::new(vec![Input::from_bytes("memory", text)])).good;
    (job, rows)
}

#[test]
fn batches_end_with_a_summary() {
    let task = planish::flatten().bytes("memory", "{\"a\":{\"b\":1}}\n".repeat(200_000));
    let mut batches = task.batches().unwrap();
    assert_eq!(batches.schema().field(0).name(), "a.b");
    assert_eq!(batches.by_ref().map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 200_000);
    assert_eq!(batches.summary().unwrap().records, 200_000);
}

#[test]
fn dropping_the_batches_cancels_the_job() {
    let folder = Folder::new();
    let task = planish::convert().bytes("memory", "{\"a\":1}\n".repeat(2_000_000));
    let mut batches = task.rejects(folder.path("bad.ndjson")).batches().unwrap();
    batches.next().unwrap().unwrap();
    drop(batches);
    assert!(folder.names().is_empty());
}

#[test]
fn a_task_that_cannot_be_done_is_a_usage_error() {
    assert!(matches!(planish::flatten().batches(), Err(Error::Usage(_))));
    assert!(matches!(planish::validate().bytes("memory", "{}").batches(), Err(Error::Usage(_))));
}

#[test]
fn one_output_feeds_several_steps() {
    let (folder, (mut job, rows)) = (Folder::new(), job(r#"{"a": {"b": 1}}"#));
    let flat = job.add(&[rows], Step::Flatten(Flatten::default()));
    job.add(&[flat.good], ndjson(&folder, "flat"));
    job.add(&[rows], ndjson(&folder, "nested"));
    job.run().unwrap();
    assert_eq!(folder.lines("flat"), [json!({"a.b": 1})]);
    assert_eq!(folder.lines("nested"), [json!({"a": {"b": 1}})]);
}

#[test]
fn a_late_failure_rejects_the_source_record_with_all_its_rows() {
    let folder = Folder::new();
    let (mut job, rows) = job(
        "{\"m\": [\"{\\\"n\\\": 1}\", \"{\\\"n\\\": true}\"]}\n{\"m\": [\"{\\\"n\\\": 2}\"]}\n",
    );
    let explode = Flatten { explode: vec!["$.m".parse().unwrap()], ..Flatten::default() };
    let exploded = job.add(&[rows], Step::Flatten(explode));
    let schema = planish::avro::parse(&record(r#"{"name": "n", "type": "int"}"#), None).unwrap();
    let typing = Typing { schema: schema.into(), rules: Rules::READER };
    let parsed = job.add(&[exploded.good], Step::Parse(Parse { column: "m".to_owned(), typing }));
    job.add(&[parsed.good], ndjson(&folder, "good"));
    job.add(&[parsed.bad], ndjson(&folder, "bad"));

    assert_eq!(job.run().unwrap().to_string(), "2 records in: 1 good, 1 rejected; 1 row out");
    assert_eq!(folder.lines("good"), [json!({"m": {"n": 2}})]);
    let reject = &folder.lines("bad")[0];
    assert_eq!((&reject["record"], &reject["field"]), (&json!(1), &json!("m.n")));
    assert_eq!(reject["raw"], r#"{"m": ["{\"n\": 1}", "{\"n\": true}"]}"#);
}
