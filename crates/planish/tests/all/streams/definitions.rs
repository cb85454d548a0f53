//! Druid's specs, NiFi's flows and SPL on streams and tables.

use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::BaseRecord;
use serde_json::{Value, json};

use super::broker::Broker;
use super::shards::Shards;
use super::{Running, ids, rows, upto};
use crate::flows::plain;
use crate::support::{Folder, input};

const IDL: &str = "struct Sale { 1: i64 t, 2: i64 id, 3: i32 n }";

/// In the compact protocol, so many milliseconds after the epoch.
fn sale(millis: u8, id: u8, count: u8) -> [u8; 7] {
    [0x16, millis * 2, 0x16, id * 2, 0x15, count * 2, 0]
}

fn spec(kind: &str, io: Value, dimensions: Value) -> String {
    let schema = json!({
        "dataSource": "sales",
        "timestampSpec": {"column": "t", "format": "millis"},
        "dimensionsSpec": {"dimensions": dimensions},
        "metricsSpec": [{"type": "longSum", "name": "n", "fieldName": "n"}],
        "granularitySpec": {"segmentGranularity": "DAY", "queryGranularity": "HOUR"},
    });
    json!({"type": kind, "spec": {"dataSchema": schema, "ioConfig": io}}).to_string()
}

fn by_id() -> Value {
    json!([{"type": "long", "name": "id"}])
}

fn totals(folder: &Folder) -> Value {
    rows(folder, "sales")
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["id"], row["n"]]))
        .collect()
}

#[test]
fn a_kafka_spec_starts_at_the_latest_and_rolls_up_within_each_commit() {
    let broker = Broker::new(1);
    let provider = json!({"type": "environment", "variables": {"bootstrap.servers": "BROKERS"}});
    let io = json!({
        "topic": "t", "inputFormat": {"type": "thrift", "thriftClass": "shop.Sale"},
        "consumerProperties": {"druid.dynamic.config.provider": provider, "max.poll.records": 5, "auto.offset.reset": "none"},
    });
    let folder = Folder::new().with("spec.json", spec("kafka", io, by_id())).with("s.thrift", IDL);
    folder.run("run spec.json --schema s.thrift").fails(2, "that variable is not set");
    let folder = folder.env(&[("BROKERS", broker.cluster.bootstrap_servers())]);
    broker.send([sale(0, 9, 9)]);
    let mut running = Running::start(&folder, "run spec.json --schema s.thrift --metrics 0");
    running.wait("its start is stored", |own| own.metric("commits_total") == Some(1.0));
    running.terminate().says("0 records in").text();
    broker.send([sale(1, 1, 2), sale(2, 1, 3), sale(3, 2, 4)]);
    folder.run("run spec.json --schema s.thrift --until-end").says("1 rolled up; 2 rows out");
    broker.send([sale(4, 2, 4)]);
    folder.run("run spec.json --schema s.thrift --until-end").says("1 row out");
    assert_eq!(totals(&folder), json!([[1, 5], [2, 4], [2, 4]]));
    assert!(folder.path("sales/__day=1970-01-01T00%3A00%3A00.000000Z").is_dir());
}

#[test]
fn a_kinesis_spec_reads_across_a_split_and_a_merge() {
    let Some(shards) = Shards::new(1) else { return };
    let format =
        json!({"type": "kinesis", "valueFormat": {"type": "thrift", "thriftClass": "shop.Sale"}});
    let io = json!({"stream": "s", "endpoint": shards.endpoint(), "useEarliestSequenceNumber": true, "inputFormat": format});
    let dimensions = json!([by_id()[0], "kinesis.partitionKey"]);
    let folder = Folder::new()
        .with("spec.json", spec("kinesis", io, dimensions))
        .with("s.thrift", IDL)
        .env(&shards.env());
    let put =
        |ids: std::ops::Range<u8>| shards.put(ids.map(|id| (format!("k{id}"), sale(0, id, 1))));
    put(0..10);
    shards.split(0);
    put(10..20);
    shards.merge(1, 2);
    put(20..30);
    folder.run("run spec.json --schema s.thrift --until-end").text();
    assert_eq!(ids(&folder, "sales"), upto(30));
    assert_eq!(rows(&folder, "sales")[7]["kinesis.partitionKey"], "k7");
}

#[test]
fn the_kafka_format_adds_its_columns() {
    let broker = Broker::new(1);
    let format = json!({
        "type": "kafka", "valueFormat": {"type": "json"}, "timestampColumnName": "t",
        "headerFormat": {"type": "string"}, "keyFormat": {"type": "tsv", "columns": ["x"]},
    });
    let io = json!({"topicPattern": "t.*", "consumerProperties": {"bootstrap.servers": broker.cluster.bootstrap_servers()}, "inputFormat": format});
    let folder = Folder::new().with("spec.json", spec("kafka", io, json!([])));
    let headers = ["old", "new"]
        .iter()
        .fold(OwnedHeaders::new(), |all, own| all.insert(Header { key: "env", value: Some(*own) }));
    let message =
        BaseRecord::to("t").timestamp(3_600_001).key(b"one\ttwo".as_slice()).headers(headers);
    broker.queue(message.payload(br#"{"n": 2, "tags": ["b", "a"]}"#.as_slice()));
    broker.flush();
    let wanted = json!({
        "__time": "1970-01-01T01:00:00Z", "tags": ["a", "b"], "kafka.topic": "t", "kafka.key": "one", "kafka.header.env": "new", "n": 2,
    });
    assert_eq!(
        folder.run("run spec.json --from earliest --until-end --to ndjson").rows(),
        json!([wanted])
    );
}

#[test]
fn a_batch_spec_replaces_the_time_chunks_that_it_writes() {
    let io = |appends| json!({"inputSource": {"type": "local", "files": ["in.json"]}, "inputFormat": {"type": "json"}, "appendToExisting": appends});
    let folder = input(r#"{"t": 0, "id": 1, "n": 1} {"t": 86400000, "id": 2, "n": 1}"#);
    let folder = folder
        .with("spec.json", spec("index", io(false), by_id()))
        .with("add.json", spec("index", io(true), by_id()));
    folder.run("run spec.json").text();
    let folder = folder.with("in.json", r#"{"t": 86400001, "id": 3, "n": 1}"#);
    (0..2).for_each(|_| _ = folder.run("run spec.json").text());
    assert_eq!(ids(&folder, "sales"), [1, 3]);
    folder.run("run add.json").text();
    assert_eq!(ids(&folder, "sales"), [1, 3, 3]);
    let monthly = folder.read("spec.json").replace("DAY", "MONTH");
    let folder = folder.with("other.json", monthly);
    folder.run("run other.json").fails(2, "partitioned by __day, and not by __month");
    let climbing = folder.read("spec.json").replace("\"sales\"", "\"../sales\"");
    folder.with("other.json", climbing).run("run other.json").fails(2, "no slash");
}

#[test]
fn a_flow_goes_from_a_topic_to_a_topic_and_to_files() {
    let broker = Broker::new(2);
    let brokers = broker.cluster.bootstrap_servers();
    let consume = json!({"bootstrap.servers": brokers, "topic": "t", "group.id": "g", "auto.offset.reset": "earliest", "sasl.mechanism": "GSSAPI"});
    let publish = json!({"Kafka Connection Service": "kafka", "Topic Name": "out", "Record Reader": "in", "Record Writer": "out"});
    let flow = plain()
        .service(
            "kafka",
            "Kafka3ConnectionService",
            json!({"bootstrap.servers": brokers, "security.protocol": "PLAINTEXT"}),
        )
        .add("consume", "ConsumeKafka_2_6", consume)
        .then(
            "consume.success",
            "q",
            "QueryRecord",
            json!({"even": "SELECT id FROM FLOWFILE WHERE id % 2 = 0"}),
        )
        .then("q.even", "publish", "PublishKafka", publish)
        .put("q.original", "kept");
    let folder = flow.on("");
    broker.send_ids(0..10, 2);
    assert_eq!(folder.run("run flow.json --until-end --to ndjson").text().lines().count(), 15);
    let mut running = Running::start(&folder, "run flow.json --commit-interval 100ms --metrics 0");
    running.wait("the first round", |own| own.metric("records_total") >= Some(10.0));
    running.terminate().text();
    broker.send_ids(10..20, 2);
    folder.run("run flow.json --until-end").text();
    assert_eq!(ids(&folder, "kept"), upto(20));
    assert_eq!(
        ids(&folder, &format!("{} --until-end", broker.url("out"))),
        Vec::from_iter((0..20).step_by(2))
    );
    folder.run("run flow.json -o rows.json").fails(2, "add --until-end");
}

#[test]
fn spl_takes_each_message_for_a_tuple() {
    let program = r#"stream<Json> In = FileSource() { param file : "in.json"; format : line; }
        stream<uint8 id> Out = JSONToTuple(In) { param ignoreParsingError : true; }"#;
    let (broker, folder) = (Broker::new(1), Folder::new().with("job.spl", program));
    broker.send(["{}", "{\n  \"id\": \"1\"\n}", "{\"id\": 256}", "{\"id\": 2}"]);
    let topic = broker.url("t");
    folder
        .run(&format!("run job.spl --input {topic} --until-end -o ran --to delta"))
        .says("1 rejected");
    assert_eq!(ids(&folder, "ran"), upto(3));
    let converted =
        folder.run(&format!("convert {topic} --schema job.spl --until-end --rejects bad"));
    assert_eq!(converted.column("id"), json!([0, 1, 2]));
}
