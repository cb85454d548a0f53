//! S3 and HDFS as inputs and outputs. A server is slow to start, so each has one test that goes
//! through all the rules, each in a folder of its own.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command};

use serde_json::json;

use crate::services::{Store, aws_env, wait_until};
use crate::support::{Folder, Ran, parse_lines, record};

#[test]
fn s3_keeps_every_rule() {
    let Some(mut store) = Store::minio() else { return };
    keeps_every_rule(&mut store);

    let wrong_key = Folder::new().env(&store.env).env(&[("AWS_SECRET_ACCESS_KEY", "hunter2")]);
    let ran = wrong_key.run("convert s3://bucket/forms/");
    ran.fails(1, "s3://bucket/forms/: SignatureDoesNotMatch");
    assert!(!ran.stderr.contains("hunter2") && !ran.stderr.contains("testkey"), "{}", ran.stderr);
    wrong_key.run("convert s3://bucket/named/a.json").fails(1, "SignatureDoesNotMatch");
    let pasted = Folder::new().env(&store.env).env(&[("AWS_ACCESS_KEY_ID", "testkey\r")]);
    pasted.run("convert s3://bucket/named").fails(1, "the AWS access key holds a line's end");
    run(&store, "convert s3://nowhere/in.json").fails(1, "there is no such bucket");
    assert_eq!(run(&store, "convert S3A://bucket/named/a.json").column("n"), json!([1]));
}

#[test]
fn hdfs_keeps_every_rule() {
    let Some(mut store) = Store::hadoop() else { return };
    keeps_every_rule(&mut store);

    assert_eq!(run(&store, "convert hdfs:///named/a.json").column("n"), json!([1]));
    run(&store, "convert @/named/a.json -o hdfs:///named/a.json").fails(2, "is also the input");
    put_hdfs_writes_to_the_file_system_of_its_configuration(&store);
}

#[test]
fn a_url_that_holds_a_password_is_refused_and_not_shown() {
    let folder = Folder::new().env(&aws_env("S3", "http://127.0.0.1:1")).with("in.json", "{}");
    for line in [
        "convert s3://key:hunter2@bucket/in.json",
        "convert in.json -o s3://key:hunter2/more@bucket/out.json",
        "convert in.json --rejects hdfs://me:hunter2@127.0.0.1:1/bad.json",
        "convert in.json --schema s3://key:hunter2@bucket/r.avsc",
        "convert in.json --schema s3://key:hunter2@bucket/r.thrift",
        "run s3://key:hunter2@bucket/flow.json",
    ] {
        let ran = folder.run(line);
        ran.fails(2, "with no user name or password");
        assert!(!ran.stderr.contains("hunter2"), "{line}: {}", ran.stderr);
    }
}

fn keeps_every_rule(store: &mut Store) {
    folders_and_globs_mean_what_they_do_on_disk(store);
    every_form_goes_there_and_back(store);
    every_command_takes_urls(store);
    a_failed_run_leaves_the_old_output(store);
    a_stopped_run_leaves_nothing(store);

    let large = (0..48_000).map(|n| format!("{{\"n\":{n},\"text\":\"{}\"}}\n", noise(n)));
    let large: String = large.collect();
    store.put("large.json", &large);
    store.put(
        "large.avsc",
        record(r#"{"name": "n", "type": "int"}, {"name": "text", "type": "string"}"#),
    );
    large_files_go_in_many_parts(store, &large);
    an_outage_is_waited_for(store, &large);
    an_object_that_changes_is_an_error(store, &large);
}

/// Runs planish with `@` for the store's URL.
fn run(store: &Store, line: &str) -> Ran {
    Folder::new().env(&store.env).run(&line.replace('@', &store.url))
}

fn spawn(store: &Store, folder: &Folder, line: &str) -> Child {
    let line = line.replace('@', &store.url);
    folder.command(&Vec::from_iter(line.split(' '))).envs(store.env.clone()).spawn().unwrap()
}

/// A kilobyte that does not compress.
fn noise(seed: u64) -> String {
    let next = |state: &u64| Some(state.wrapping_mul(6364136223846793005).wrapping_add(1));
    std::iter::successors(Some(seed), next).take(64).map(|word| format!("{word:016x}")).collect()
}

fn folders_and_globs_mean_what_they_do_on_disk(store: &Store) {
    let names = [
        "a.json",
        "a/b.json",
        "a-b.json",
        "a/_tmp/c.json",
        "a/.d.json",
        "_SUCCESS",
        "day=1/e.json",
        "day=2/deep/f.json",
        "odd %20+#é[1].json",
    ];
    let mut folder = Folder::new().env(&store.env);
    for (n, name) in (1..).zip(names) {
        store.put(&format!("named/{name}"), format!(r#"{{"n": {n}}}"#));
        folder = folder.with(&format!("named/{name}"), format!(r#"{{"n": {n}}}"#));
    }
    for pattern in [
        "named",
        "named/",
        "named/a",
        "named/*.json",
        "named/day=?",
        "named/day=*/*.json",
        "named/**/f.json",
        "n*/a/*",
        "named/a/../a.json",
        "named/odd %20+#é[1].json",
    ] {
        let read = |name: &str| folder.run_args(&["convert", name], b"").column("n");
        assert_eq!(read(&format!("{}/{pattern}", store.url)), read(pattern), "{pattern}");
    }
    run(store, "convert @/named/b.json").fails(2, "/named/b.json: there is no file to read");
    run(store, "convert @/name").fails(2, "/name: there is no file to read");

    (0..100).for_each(|n| store.put(&format!("many/{n:03}.json"), format!(r#"{{"n": {n}}}"#)));
    assert_eq!(run(store, "convert @/many").column("n"), json!(Vec::from_iter(0..100)));
}

fn every_form_goes_there_and_back(store: &Store) {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(br#"{"n": 1, "at": {"city": "Oslo"}} {"n": 2}"#).unwrap();
    store.put("forms/in.json.gz", gzip.finish().unwrap());
    for form in ["parquet", "avro", "ndjson"] {
        run(store, &format!("convert @/forms/in.json.gz -o @/forms/{form}/out.{form}")).text();
        let rows = run(store, &format!("flatten @/forms/{form}")).rows();
        assert_eq!(rows, json!([{"n": 1, "at.city": "Oslo"}, {"n": 2, "at.city": null}]));
    }
    run(store, "convert @/forms/ndjson -o @/forms/ndjson/out.ndjson").fails(2, "is also the input");
    run(store, "convert @/forms/in.json.gz --to csv -o @/forms/").fails(2, "is a folder");
    run(store, "convert @/forms/in.json.gz --to csv -o @/forms").fails(1, "is a folder");
}

fn every_command_takes_urls(store: &Store) {
    store.put("all/in.json", "{\"n\": 1}\n{\"n\": \"x\"}\n");
    store.put("all/r.avsc", record(r#"{"name": "n", "type": "int"}"#));
    let ran = run(store, "validate @/all/in.json --schema @/all/r.avsc --rejects @/all/bad.json");
    assert_eq!(ran.rows(), json!([{"n": 1}]));
    let rejects = parse_lines(&store.get("all/bad.json"));
    assert_eq!(rejects[0]["input"], format!("{}/all/in.json", store.url));

    // With no reject, the old file gives way to an empty one.
    run(store, "convert @/all/in.json --rejects @/all/bad.json").text();
    assert_eq!(store.get("all/bad.json"), b"");
    run(store, "convert @/all/in.json --schema @/all/r.avsc --to json -o @/all/r.avsc")
        .fails(2, "is also the input");

    store.put("all/q.sql", "SELECT count(*) AS n FROM FLOWFILE, t");
    let ran = run(store, "sql @/all/in.json --table t=@/forms/parquet -f @/all/q.sql");
    assert_eq!(ran.rows(), json!([{"n": 4}]));

    store.put("all/jar/orchard.jar", include_bytes!("../data/orchard.jar"));
    run(store, "schema @/all/jar/orchard.jar --type Missing").fails(2, "has no class `Missing`");
    store.put("all/idl/a.thrift", "include \"../b.thrift\" struct A { 1: b.B inner }");
    store.put("all/b.thrift", "struct B { 1: i32 depth }");
    run(store, "schema @/all/idl/a.thrift --type A -o @/all/tree.txt").text();
    assert!(String::from_utf8(store.get("all/tree.txt")).unwrap().contains("depth"));

    let (flow, orders) = ("../../examples/flow.json", "../../examples/orders.json");
    store.put("all/flow.json", std::fs::read(flow).unwrap());
    store.put("all/orders.json", std::fs::read(orders).unwrap());
    let local = Folder::new().with("flow.json", store.get("all/flow.json"));
    let local = local.pipe("run flow.json --input - --to ndjson", store.get("all/orders.json"));
    let ran = run(store, "run @/all/flow.json --input @/all/orders.json --to ndjson");
    assert_eq!(ran.rows(), local.rows());
}

fn a_failed_run_leaves_the_old_output(store: &Store) {
    store.put("failed/out.json", "old");
    let ran = run(store, "validate @/all/in.json --schema @/all/r.avsc -o @/failed/out.json");
    ran.fails(1, &format!("{}/all/in.json: record 2", store.url));
    assert_eq!(store.get("failed/out.json"), b"old");
    assert_eq!((store.keys("failed").len(), store.unfinished_uploads()), (1, 0));
}

fn a_stopped_run_leaves_nothing(store: &Store) {
    let folder = Folder::new().with("r.avsc", record(r#"{"name": "text", "type": "string"}"#));
    let mut child = spawn(store, &folder, "convert --schema r.avsc -o @/stopped/out.ndjson");
    let mut pipe = child.stdin.take().unwrap();
    (0..20_000).for_each(|n| writeln!(pipe, "{}", json!({"text": noise(n)})).unwrap());
    wait_until("the upload has started", || store.unfinished_uploads() == 1);
    assert!(Command::new("kill").arg(child.id().to_string()).status().unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!((store.keys("stopped").len(), store.unfinished_uploads()), (0, 0));
}

fn large_files_go_in_many_parts(store: &Store, large: &str) {
    run(store, "convert @/large.json -o @/parts/large.parquet").text();
    run(store, "convert @/parts/large.parquet -o @/parts/large.ndjson").text();
    assert!(store.get("parts/large.ndjson") == large.as_bytes());
    let numbers = run(store, "flatten @/parts/large.parquet --field n=/n").column("n");
    assert_eq!(numbers, json!(Vec::from_iter(0..48_000)));
}

/// Starts a run that has read some of `large.json`, and reads on only when its rows are taken.
fn halfway(store: &Store, folder: &Folder) -> impl FnOnce() -> Ran + use<> {
    let mut child = spawn(store, folder, "convert @/large.json --schema @/large.avsc --threads 1");
    let mut rows = BufReader::new(child.stdout.take().unwrap());
    rows.fill_buf().unwrap();
    move || {
        let mut stdout = Vec::new();
        rows.read_to_end(&mut stdout).unwrap();
        let ended = child.wait_with_output().unwrap();
        Ran {
            status: ended.status.code(),
            stdout,
            stderr: String::from_utf8(ended.stderr).unwrap(),
        }
    }
}

fn an_outage_is_waited_for(store: &mut Store, large: &str) {
    let [patient, hasty] =
        ["300", "0"].map(|time| Folder::new().env(&[("PLANISH_RETRY_SECONDS", time)]));
    let (patient, hasty) = (halfway(store, &patient), halfway(store, &hasty));
    let patient = store.outage(|store| {
        let patient = std::thread::spawn(patient);
        hasty().fails(1, &format!("{}/large.json: ", store.url));
        patient
    });
    assert!(patient.join().unwrap().text() == large);
}

fn an_object_that_changes_is_an_error(store: &Store, large: &str) {
    let folder = Folder::new();
    let finish = halfway(store, &folder);
    store.put("large.json", large.replace('a', "b"));
    finish().fails(1, "/large.json: it changed while it was read");
}

fn put_hdfs_writes_to_the_file_system_of_its_configuration(store: &Store) {
    let site = format!(
        "<configuration><property><name>fs.defaultFS</name><value>{}</value></property></configuration>",
        store.url
    );
    let flow = |strategy| {
        let properties = json!({
            "Hadoop Configuration Resources": "core-site.xml",
            "Directory": "/landed/${path}",
            "Conflict Resolution Strategy": strategy,
        });
        let flow = json!({"flowContents": {
            "processors": [
                {"identifier": "get", "name": "get", "type": "GetFile", "properties": {"Input Directory": "inbox"}},
                {"identifier": "put", "name": "put", "type": "PutHDFS", "properties": properties},
            ],
            "connections": [{"source": {"id": "get"}, "destination": {"id": "put"}, "selectedRelationships": ["success"]}],
        }});
        Folder::new().with("core-site.xml", &site).with("flow.json", flow.to_string())
    };
    flow("fail")
        .with("inbox/a.json", "1")
        .with("inbox/day/b.json", "2")
        .run("run flow.json")
        .text();
    assert_eq!(store.keys("landed"), ["landed/a.json", "landed/day/b.json"]);
    flow("fail").with("inbox/a.json", "3").run("run flow.json").fails(1, "a.json: it exists");
    flow("ignore").with("inbox/a.json", "4").run("run flow.json").text();
    assert_eq!(store.get("landed/a.json"), b"1");
    flow("replace").with("inbox/a.json", "5").run("run flow.json").text();
    assert_eq!(store.get("landed/a.json"), b"5");
}
