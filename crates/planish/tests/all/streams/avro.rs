//! Avro messages, and a stub of Confluent's schema registry.

use std::sync::Arc;

use serde_json::json;
use tiny_http::{Response, Server};

use super::broker::Broker;
use super::rows;
use crate::support::{Folder, record};

const ID: &str = r#"{"name": "id", "type": "int"}"#;
const NOTE: &str = r#"{"name": "note", "type": ["string", "null"]}"#;

/// It has three schemas, for the user `u` with the password `hunter2`.
struct Registry(Arc<Server>);

impl Registry {
    fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let requests = server.clone();
        std::thread::spawn(move || {
            // The first request meets an outage.
            for (number, request) in requests.incoming_requests().enumerate() {
                let is_known =
                    request.headers().iter().any(|own| own.value == "Basic dTpodW50ZXIy");
                let schema = |fields: &str| (200, json!({"schema": record(fields)}));
                let (status, body) = match request.url() {
                    _ if number == 0 => (503, json!({})),
                    _ if !is_known => (401, json!({"error_code": 401})),
                    "/schemas/ids/1" => schema(ID),
                    "/schemas/ids/2" => schema(&format!("{ID}, {NOTE}")),
                    "/schemas/ids/3" => {
                        schema(&format!(r#"{ID}, {{"name": "note", "type": "long"}}"#))
                    }
                    _ => (404, json!({"error_code": 40403})),
                };
                _ = request
                    .respond(Response::from_string(body.to_string()).with_status_code(status));
            }
        });
        Self(server)
    }

    fn url(&self, password: &str) -> String {
        format!("http://u:{password}@{}", self.0.server_addr())
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.0.unblock();
    }
}

fn framed(id: u8, record: &[u8]) -> Vec<u8> {
    [&[0, 0, 0, 0, id], record].concat()
}

#[test]
fn each_message_is_read_by_the_schema_that_it_names() {
    let (broker, registry) = (Broker::new(1), Registry::start());
    let folder = Folder::new().with(
        "s.avsc",
        record(&format!(
            r#"{ID}, {{"name": "note", "type": ["null", "string"], "default": null}}"#
        )),
    );
    broker.send([
        framed(1, b"\x00"),
        framed(2, b"\x02\x00\x02a"),
        framed(1, b"\x04"),
        framed(3, b"\x06\x0e"),
    ]);
    broker.send([framed(9, b"\x00"), framed(2, b"\x02\x00\x7f"), b"{}".to_vec()]);
    let line = |more: &str| {
        format!(
            "flatten {} --until-end --schema-registry {} {more}",
            broker.url("t"),
            registry.url("hunter2")
        )
    };
    folder
        .run(&line("-o table --to delta --rejects bad.json"))
        .says("trying again")
        .says("4 good, 3 rejected");
    assert_eq!(
        rows(&folder, "table"),
        json!([{"id": 0}, {"id": 1, "note": "a"}, {"id": 2}, {"id": 3, "note__int64": 7}])
    );
    assert_eq!(folder.lines("bad.json")[0]["expected"], "the id of a schema in the registry");

    let declared = folder.run(&line("--schema s.avsc --rejects more.json"));
    assert_eq!(declared.says("3 good, 4 rejected").column("note"), json!([null, "a", null]));
    let refused = folder.run(&line("--quiet").replace("hunter2", "hunter3"));
    refused.fails(1, "401");
    assert!(!refused.stderr.contains("hunter"));
}

#[test]
fn a_bare_message_is_read_by_the_stated_schema() {
    let (broker, schema) = (Broker::new(1), record(&format!("{ID}, {NOTE}")));
    let decoder = json!({"type": "schema_inline", "schema": serde_json::from_str::<serde_json::Value>(&schema).unwrap()});
    let io = json!({
        "topic": "t", "consumerProperties": {"bootstrap.servers": broker.cluster.bootstrap_servers()},
        "inputFormat": {"type": "avro_stream", "avroBytesDecoder": decoder}, "useEarliestOffset": true,
    });
    let spec = json!({"type": "kafka", "ioConfig": io, "dataSchema": {"timestampSpec": {"column": "id", "format": "millis"}}});
    let folder = Folder::new().with("s.avsc", schema).with("spec.json", spec.to_string());
    broker.send([&b"\x02\x00\x02a"[..], b"\x04\x02"]);
    let line = format!("convert {} --until-end --format avro", broker.url("t"));
    assert_eq!(folder.run(&format!("{line} --schema s.avsc")).column("note"), json!(["a", null]));
    assert_eq!(
        folder.run("run spec.json --until-end --to ndjson").column("note"),
        json!(["a", null])
    );
    folder.run(&line).fails(2, "need --schema-registry or");
}
