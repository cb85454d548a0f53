//! Reading and writing topics.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use serde_json::json;

use super::broker::Broker;
use super::{Running, entry, entry_name, ids, rows, upto};
use crate::support::{Folder, record};

fn ingest(broker: &Broker, more: &str) -> String {
    format!("flatten {} -o table --to delta {more}", broker.url("t")).trim().to_owned()
}

#[test]
fn a_start_goes_on_from_the_table_alone() {
    let (broker, folder) = (Broker::new(3), Folder::new());
    broker.send_ids(0..100, 3);
    folder.run(&ingest(&broker, "--until-end")).says("100 records in");
    folder.run(&ingest(&broker, "--until-end")).says("0 records in");
    assert!(!folder.path(&entry_name("table", 1)).exists());
    broker.send_ids(100..150, 3);
    folder.run(&ingest(&broker, "--until-end --from latest")).says("50 records in");
    assert_eq!(ids(&folder, "table"), upto(150));
    let position = json!({"txn": {"appId": "planish/1/kafka/t/0", "version": 34}});
    assert!(entry(&folder, "table", 0).contains(&position));
}

#[test]
fn latest_is_settled_at_the_first_start_for_every_share() {
    let (broker, folder) = (Broker::new(2), Folder::new());
    broker.send_ids(100..110, 2);
    folder.run(&ingest(&broker, "--until-end --from latest --share 0/2")).says("0 records in");
    broker.send_ids(0..10, 2);
    folder.run(&ingest(&broker, "--until-end --from latest --share 1/2")).says("5 records in");
    folder.run(&ingest(&broker, "--until-end --from latest")).says("5 records in");
    assert_eq!(ids(&folder, "table"), upto(10));
}

#[test]
fn two_shares_each_read_their_half_and_may_become_three() {
    let (broker, folder) = (Broker::new(6), Folder::new());
    let run = |shares: &[&str], each: usize| {
        let start = |share| {
            Running::start(&folder, &ingest(&broker, &format!("--until-end --share {share}")))
        };
        for running in shares.iter().map(start).collect::<Vec<_>>() {
            running.end().says(&format!("{each} records in")).text();
        }
    };
    broker.send_ids(0..600, 6);
    run(&["0/2", "1/2"], 300);
    broker.send_ids(600..1200, 6);
    run(&["1/3", "2/3", "3/3"], 200);
    assert_eq!(ids(&folder, "table"), upto(1200));
    folder.run(&ingest(&broker, "--share 3/2")).fails(2, "I at most N");
    folder.pipe("flatten --share 0/2", "{}").fails(2, "--share is for a stream");
}

#[test]
fn a_twin_is_fenced() {
    let (broker, folder) = (Broker::new(2), Folder::new());
    broker.send_ids(0..50, 2);
    let mut slow = Running::start(&folder, &ingest(&broker, "--commit-interval 1h --metrics 0"));
    slow.wait("it has read all", |own| own.metric("lag_offsets") == Some(0.0));
    folder.run(&ingest(&broker, "--until-end")).says("50 records in");
    slow.terminate().says("another process has committed").says("0 records in").text();
    assert_eq!(ids(&folder, "table"), upto(50));
    assert_eq!(folder.path("table").read_dir().unwrap().count(), 2, "the log, and one file");
}

#[test]
fn a_signal_commits_and_an_outage_is_waited_out() {
    for signal in ["TERM", "INT"] {
        let (broker, folder) = (Broker::new(2), Folder::new());
        broker.send_ids(0..10, 2);
        let mut running =
            Running::start(&folder, &ingest(&broker, "--commit-interval 1h --metrics 0"));
        running.wait("it has read all", |own| own.metric("lag_offsets") == Some(0.0));
        broker.cluster.broker_down(1).unwrap();
        running
            .wait("it is unhealthy", |own| own.get("/health").is_some_and(|reply| reply.0 == 503));
        broker.cluster.broker_up(1).unwrap();
        running.wait("it is healthy", |own| own.metric("healthy") == Some(1.0));
        assert_eq!(running.metric("commits_total"), Some(0.0));
        running.signal(signal);
        running.end().says("trying again").says("10 records in").text();
        assert_eq!(ids(&folder, "table"), upto(10));
    }
}

#[test]
fn topics_that_match_later_are_read_from_their_start() {
    let (broker, folder) = (Broker::new(1), Folder::new());
    let options = "--from latest --commit-interval 50ms --metrics 0 --kafka topic.metadata.refresh.interval.ms=100";
    let mut running = Running::start(
        &folder,
        &format!("flatten {} -o table --to delta {options}", broker.url("t*")),
    );
    running.wait("it has started", |own| own.metric("commits_total") == Some(1.0));
    broker.send_to("other", 0, [r#"{"id": 9}"#]);
    broker.send_to("two", 3, [r#"{"id": 0}"#, r#"{"id": 1}"#]);
    running.wait("it has the new topic", |own| own.metric("rows_total") == Some(2.0));
    running.terminate().text();
    assert_eq!(ids(&folder, "table"), upto(2));
    assert_eq!(
        folder.run(&format!("convert {} --until-end", broker.url("^o.*r"))).column("id"),
        json!([9])
    );
    folder.run(&format!("convert {} --until-end", broker.url("other,two"))).says("3 records in");
}

#[test]
fn records_lost_to_retention_stop_the_job() {
    let (broker, folder) = (Broker::new(1), Folder::new());
    broker.send_ids(0..3, 1);
    folder.run(&ingest(&broker, "--until-end")).text();
    // The mock keeps 5 MiB of a partition.
    (3..80).for_each(|id| broker.send([json!({"id": id, "pad": "x".repeat(100_000)}).to_string()]));
    folder
        .run(&ingest(&broker, "--until-end"))
        .says("of partition 0 of `t` were deleted")
        .fails(1, "offsets 3 to ");
    assert_eq!(ids(&folder, "table"), upto(3));
    folder.run(&ingest(&broker, "--until-end --skip-lost")).says("offsets 3 to ").text();
    assert_eq!(ids(&folder, "table").last(), Some(&79));

    let anew = Broker::new(1);
    anew.send_ids(0..5, 1);
    folder
        .run(&ingest(&anew, "--until-end"))
        .fails(1, "was read up to offset 80, but now ends at 5");
}

#[test]
fn rejects_and_tombstones_move_the_position_and_rejects_are_only_added_to() {
    let broker = Broker::new(1);
    let folder = Folder::new().with("s.avsc", record(r#"{"name": "id", "type": "long"}"#));
    let folder = folder.with("bad.json", "{\"input\":\"whole\"}\n{\"input\":\"torn");
    broker.queue(BaseRecord::to("t").key(b"gone".as_slice()));
    broker.send([r#"{"id": "x"}"#, ""]);
    folder
        .run(&ingest(&broker, "--until-end --schema s.avsc"))
        .fails(1, "partition 0, offset 1, field `id`");
    let line = ingest(&broker, "--until-end --schema s.avsc --rejects bad.json");
    folder.run(&line).says("3 records in: 0 good, 2 rejected, 1 filtered");
    broker.send([r#"{"id": 0} {"id": 1.5} {"id": 1}"#, r#"[{"id": 2}]"#]);
    folder.run(&line).says("4 records in: 3 good, 1 rejected");
    let places = folder
        .lines("bad.json")
        .iter()
        .map(|own| json!([own["offset"], own["record"], own["raw"]]))
        .collect::<Vec<_>>();
    let wanted =
        json!([[null, null, null], [1, 1, r#"{"id": "x"}"#], [2, 1, ""], [3, 2, r#"{"id": 1.5}"#]]);
    assert_eq!(json!(places), wanted);
    assert_eq!(ids(&folder, "table"), upto(3));
}

#[test]
fn every_codec_is_read_and_a_transaction_leaves_a_gap_at_the_end() {
    let (mut broker, folder) = (Broker::new(1), Folder::new());
    for (at, codec) in (0..).zip(["gzip", "snappy", "lz4", "zstd"]) {
        broker.producer =
            Broker::producer(&broker.cluster, &[("compression.type", codec), ("linger.ms", "50")]);
        broker.send_ids(at * 100..(at + 1) * 100, 1);
    }
    broker.producer = Broker::producer(&broker.cluster, &[("transactional.id", "one")]);
    broker.producer.init_transactions(Duration::from_secs(60)).unwrap();
    broker.producer.begin_transaction().unwrap();
    broker.send_ids(400..410, 1);
    broker.producer.commit_transaction(Duration::from_secs(60)).unwrap();
    folder.run(&ingest(&broker, "--until-end")).text();
    assert_eq!(ids(&folder, "table"), upto(410));
}

#[test]
fn the_key_the_headers_and_the_time_are_columns() {
    let (broker, folder) = (Broker::new(2), Folder::new());
    let headers = [Some(&b"v"[..]), Some(b"\xff"), None].into_iter();
    let headers =
        headers.fold(OwnedHeaders::new(), |all, value| all.insert(Header { key: "h", value }));
    let to = |value: &'static str| {
        BaseRecord::to("t").partition(1).timestamp(1500).payload(value.as_bytes())
    };
    broker.queue(to(r#"{"id": 0} {"id": 1}"#).key(b"k".as_slice()).headers(headers));
    broker.queue(to(r#"{"id": 2}"#).key(b"\xff".as_slice()));
    broker.flush();
    folder.run(&ingest(&broker, "--until-end --metadata")).text();
    let place = |offset| json!({"kafka.topic": "t", "kafka.partition": 1, "kafka.offset": offset, "kafka.timestamp": "1970-01-01T00:00:01.500Z"});
    let row = |id, offset, more: serde_json::Value| {
        let mut row = place(offset);
        row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        row["id"] = json!(id);
        row
    };
    let headers =
        json!([{"name": "h", "text": "v"}, {"name": "h", "bytes": "/w=="}, {"name": "h"}]);
    let first = json!({"kafka.key": "k", "kafka.headers": headers});
    let wanted = [
        row(0, 0, first.clone()),
        row(1, 0, first),
        row(2, 1, json!({"kafka.key_bytes": "/w==", "kafka.headers": []})),
    ];
    assert_eq!(rows(&folder, "table"), json!(wanted));
}

#[test]
fn a_query_runs_row_by_row_and_one_that_needs_the_end_is_refused() {
    let (broker, folder) = (Broker::new(1), Folder::new());
    broker.send([r#"{"id": 0}"#]);
    let (url, query) =
        (broker.url("t"), "SELECT id, upper(late) AS l FROM FLOWFILE WHERE id % 2 = 0");
    let mut running = Running::of(folder.command(&["sql", &url, "-e", query]));
    running.wait("the first row", |own| own.printed() == 1);
    broker.send([r#"{"id": 1}"#, r#"{"id": 2, "late": "x"}"#]);
    running.wait("the second row", |own| own.printed() == 2);
    let ran = running.terminate();
    assert_eq!(
        ran.says("no record has had `late`").rows(),
        json!([{"id": 0}, {"id": 2, "l": "X"}])
    );

    let count = "SELECT count(*) AS n FROM FLOWFILE";
    folder.sql(&url, count).fails(2, "add --until-end");
    assert_eq!(folder.sql(&format!("{url} --until-end"), count).column("n"), json!([3]));
    folder.run(&format!("flatten {url} -o rows.parquet")).fails(2, "only when it is whole");
    folder.run(&format!("flatten {url} -o rows.parquet --until-end")).text();
    assert_eq!(ids(&folder, "rows.parquet"), upto(3));
    folder.run(&format!("schema {url}")).text().find("late: text").unwrap();
}

#[test]
fn a_topic_is_written_at_least_once_and_its_group_keeps_the_positions() {
    let (broker, folder) = (Broker::new(2), Folder::new().with("in.json", "{\"id\": 20}"));
    let copy = format!("flatten {} -o {}?key=id --until-end", broker.url("t"), broker.url("out"));
    broker.send_ids(0..10, 2);
    folder.run(&copy).says("10 rows out");
    broker.send_ids(10..20, 2);
    folder.run(&copy).says("10 rows out");
    folder.run(&format!("convert in.json -o {}?key=id", broker.url("out"))).says("1 row out");
    let written = rows(&folder, &format!("{} --until-end --metadata", broker.url("out")));
    let keys: Vec<i64> = written
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["kafka.key"].as_str().unwrap().parse().unwrap())
        .collect();
    assert_eq!(upto(21), keys);
    folder.run(&format!("flatten {0} -o {0}", broker.url("t"))).fails(2, "is also the input");
    folder
        .run(&format!("convert in.json -o {} --to parquet", broker.url("out")))
        .fails(2, "takes JSON");
    let large = json!({"text": "x".repeat(2_000_000)}).to_string();
    folder.pipe(&format!("convert -o {}", broker.url("out")), large).fails(1, "too large");
}

#[test]
fn a_group_is_told_the_positions_but_the_table_decides() {
    let (broker, folder) = (Broker::new(1), Folder::new());
    broker.send_ids(0..7, 1);
    for table in ["one", "two"] {
        let line = format!(
            "flatten {} -o {table} --to delta --until-end --kafka group.id=g",
            broker.url("t")
        );
        folder.run(&line).says("7 records in");
    }
    let mut config = ClientConfig::new();
    let monitor: BaseConsumer = config
        .set("bootstrap.servers", broker.cluster.bootstrap_servers())
        .set("group.id", "g")
        .create()
        .unwrap();
    let mut list = TopicPartitionList::new();
    list.add_partition("t", 0);
    let stored = monitor.committed_offsets(list, Duration::from_secs(60)).unwrap();
    assert_eq!(stored.elements()[0].offset(), Offset::Offset(7));
}

#[test]
fn bad_settings_are_refused_and_no_secret_is_shown() {
    let (broker, folder) = (
        Broker::new(1),
        Folder::new().with("client.properties", "# TLS\r\nssl.truststore.location = a.jks\r\n"),
    );
    broker
        .cluster
        .topic_error(
            "none",
            rdkafka::types::RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART,
        )
        .unwrap();
    let scram = "--kafka security.protocol=SASL_PLAINTEXT --kafka sasl.mechanism=SCRAM-SHA-512 --kafka sasl.username=u";
    for (line, status, message) in [
        (ingest(&broker, "--kafka enable.auto.commit=true"), 2, "cannot be changed"),
        (ingest(&broker, "--kafka sasl.pasword=hunter2"), 2, "`sasl.pasword`"),
        (ingest(&broker, "--kafka hunter2"), 2, "KEY=VALUE"),
        (ingest(&broker, "--kafka-config client.properties"), 2, "Java key store"),
        (ingest(&broker, &format!("{scram} --kafka sasl.password=hunter2")), 1, "SASL"),
        (ingest(&broker, "--overwrite"), 2, "cannot --overwrite"),
        (format!("flatten {}", broker.url("t").replace("//", "//u:hunter2@")), 2, "go in --kafka"),
        (format!("flatten {}", broker.url("t?password=hunter2")), 2, "is no topic"),
        (format!("flatten {}", broker.url("none")), 1, "there is no topic `none`"),
    ] {
        let ran = folder.run(&line);
        ran.fails(status, message);
        assert!(!ran.stderr.contains("hunter2"), "{}", ran.stderr);
    }
}
