//! Reading Kinesis.

use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use super::shards::{Shards, aggregate};
use super::{Running, entry, entry_name, ids, upto};
use crate::support::Folder;

const INGEST: &str = "flatten kinesis://s -o table --to delta";

#[test]
fn each_key_stays_in_order_across_a_split_and_a_merge_whatever_is_refused() {
    let Some(shards) = Shards::new(1) else { return };
    let folder = Folder::new().env(&shards.env());
    shards.put_ids(0..30);
    folder.run(&format!("{INGEST} --until-end")).says("30 records in");
    shards.put_ids(30..40);
    shards.split(0);
    shards.put_ids(40..80);
    shards.merge(1, 2);
    shards.put_ids(80..100);
    shards.faults.is_moody.store(true, Relaxed);
    folder.run(&format!("{INGEST} --until-end")).says("70 records in");
    assert!(shards.faults.reads.load(Relaxed) > 10);
    let read: Vec<_> =
        serde_json::from_value::<Vec<i64>>(folder.run("convert table").column("id")).unwrap();
    assert!((0..8).all(|key| read.iter().filter(|id| *id % 8 == key).is_sorted()), "{read:?}");
    assert_eq!(ids(&folder, "table"), upto(100));
    folder.run(&format!("{INGEST} --until-end")).says("0 records in");
}

#[test]
fn shares_follow_a_split_while_they_run() {
    let Some(shards) = Shards::new(1) else { return };
    let folder = Folder::new().env(&shards.env());
    shards.put_ids(900..910);
    let start = |share| {
        Running::start(
            &folder,
            &format!(
                "{INGEST} --from latest --share {share}/2 --commit-interval 100ms --metrics 0"
            ),
        )
    };
    let mut first = start(0);
    first.wait("its start is stored", |own| own.metric("commits_total") >= Some(1.0));
    let mut second = start(1);
    shards.put_ids(0..16);
    shards.split(0);
    shards.put_ids(16..96);
    let rows = |running: &Running| running.metric("rows_total").unwrap_or(0.0);
    second.wait("both have read all", |own| rows(own) + rows(&first) == 96.0);
    assert!(rows(&second) > 0.0 && rows(&first) > 16.0);
    [first, second].into_iter().for_each(|running| _ = running.terminate().text());
    assert_eq!(ids(&folder, "table"), upto(96));
}

#[test]
fn an_aggregate_is_its_messages_unless_its_digest_is_wrong() {
    let Some(shards) = Shards::new(1) else { return };
    let folder = Folder::new().env(&shards.env());
    let packed = aggregate("inner", &[r#"{"id": 0}"#, "{", r#"{"id": 1}"#]);
    let damaged = [&packed[..packed.len() - 1], &[!packed[packed.len() - 1]]].concat();
    shards.put([packed, damaged].map(|record| ("outer".to_owned(), record)));
    let ran = folder.run("convert kinesis://s --until-end --metadata --rejects bad.json");
    assert_eq!(
        ["id", "kinesis.subsequence", "kinesis.key"].map(|name| ran.column(name)),
        [json!([0, 1]), json!([0, 2]), json!(["inner", "inner"])]
    );
    let bad = folder.lines("bad.json");
    assert_eq!(
        [&bad[0]["sequence"], &bad[0]["subsequence"]],
        [&ran.column("kinesis.sequence")[0], &json!(1)]
    );
    assert!(bad[1]["raw_base64"].as_str().unwrap().starts_with("84maw"));
}

#[test]
fn a_loss_to_retention_or_a_new_stream_stops_the_job() {
    let Some(shards) = Shards::new(1) else { return };
    let (folder, line) = (Folder::new().env(&shards.env()), format!("{INGEST} --until-end"));
    folder.run("convert kinesis://other").fails(1, "ResourceNotFoundException");
    shards.put_ids(0..5);
    folder.run(&line).text();
    let is_time =
        |action: &Value| action["txn"]["appId"].as_str().is_some_and(|id| id.ends_with("/time"));
    let mut long_ago = entry(&folder, "table", 0).into_iter().find(is_time).unwrap();
    long_ago["txn"]["version"] = 1_577_836_800_000_i64.into();
    let folder = folder.with(&entry_name("table", 1), long_ago.to_string());
    folder.run(&line).fails(1, "what shardId-000000000000 got from 2020-01-01T00:00:00Z to ");
    shards.put_ids(5..8);
    folder.run(&format!("{line} --skip-lost")).says("deleted by retention").says("3 records in");

    let created = |folder: &Folder| folder.run(&line).stderr.contains("made anew");
    // A creation time is in whole seconds.
    while !created(&folder) {
        shards.change("DeleteStream", json!({}));
        shards.change("CreateStream", json!({"ShardCount": 1}));
    }
    shards.put_ids(8..10);
    folder.run(&format!("{line} --skip-lost")).says("2 records in");
    assert_eq!(ids(&folder, "table"), upto(10));
}
