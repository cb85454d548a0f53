//! A stream in the Kinesis emulator, behind a proxy that can throttle, expire iterators and fail.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use planish_io::store::block_on;
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use crate::services::{Kinesis, aws_env, wait_until};

const JSON: &str = "application/x-amz-json-1.1";

/// The emulator wants the form of a signature, and takes the region from it.
const SIGNATURE: &str = "AWS4-HMAC-SHA256 Credential=testkey/20200101/us-east-1/kinesis/aws4_request, \
                         SignedHeaders=host, Signature=0";

/// The stream `s`.
pub struct Shards {
    kinesis: Kinesis,
    proxy: Arc<Server>,
    pub faults: Arc<Faults>,
}

#[derive(Default)]
pub struct Faults {
    pub is_down: AtomicBool,
    /// If it is set, reads are in turn throttled, refused as expired, and cut to a few records.
    pub is_moody: AtomicBool,
    pub reads: AtomicU32,
}

fn post(endpoint: &str, target: &str, body: &Value) -> (u16, Vec<u8>) {
    let request = reqwest::Client::new().post(endpoint).body(body.to_string());
    let request = request.header("X-Amz-Target", target).header("Content-Type", JSON);
    let request =
        request.header("Authorization", SIGNATURE).header("X-Amz-Date", "20200101T000000Z");
    block_on(async {
        let reply = request.send().await?;
        Ok::<_, reqwest::Error>((reply.status().as_u16(), reply.bytes().await?.into()))
    })
    .unwrap_or((503, Vec::new()))
}

fn relay(mut request: tiny_http::Request, endpoint: &str, faults: &Faults) {
    let target = request.headers().iter().find(|header| header.field.equiv("X-Amz-Target"));
    let target = target.map_or(String::new(), |header| header.value.to_string());
    // A client may be killed in the middle of its request.
    let Ok(mut body) = serde_json::from_reader::<_, Value>(request.as_reader()) else { return };
    let refusal =
        |status, kind: &str| (status, json!({"__type": kind, "message": "no"}).to_string().into());
    let is_moody = target.ends_with("GetRecords") && faults.is_moody.load(Relaxed);
    let (status, reply) = match is_moody.then(|| faults.reads.fetch_add(1, Relaxed) % 5) {
        _ if faults.is_down.load(Relaxed) => refusal(503, "ServiceUnavailable"),
        Some(1) => refusal(400, "ProvisionedThroughputExceededException"),
        Some(3) => refusal(400, "ExpiredIteratorException"),
        turn => {
            turn.inspect(|_| body["Limit"] = 7.into());
            post(endpoint, &target, &body)
        }
    };
    let kind = Header::from_bytes("Content-Type", JSON).unwrap();
    _ = request.respond(Response::from_data(reply).with_status_code(status).with_header(kind));
}

impl Shards {
    /// `None` if the test is to be left out.
    pub fn new(count: u32) -> Option<Self> {
        let (kinesis, proxy) = (Kinesis::start()?, Arc::new(Server::http("127.0.0.1:0").unwrap()));
        let (faults, endpoint) = (Arc::<Faults>::default(), kinesis.endpoint.clone());
        let (server, shared) = (proxy.clone(), faults.clone());
        std::thread::spawn(move || {
            server.incoming_requests().for_each(|own| relay(own, &endpoint, &shared))
        });
        let shards = Self { kinesis, proxy, faults };
        shards.change("CreateStream", json!({"ShardCount": count}));
        Some(shards)
    }

    pub fn endpoint(&self) -> String {
        format!("http://{}", self.proxy.server_addr())
    }

    pub fn env(&self) -> Vec<(String, String)> {
        aws_env("KINESIS", &self.endpoint())
    }

    fn call(&self, action: &str, mut body: Value) -> Option<Value> {
        body["StreamName"] = "s".into();
        let (status, reply) =
            post(&self.kinesis.endpoint, &format!("Kinesis_20131202.{action}"), &body);
        (status == 200).then(|| serde_json::from_slice(&reply).unwrap_or_default())
    }

    /// Makes a change to the stream, and waits until that is done.
    pub fn change(&self, action: &str, body: Value) {
        wait_until(action, || self.call(action, body.clone()).is_some());
        let status = || {
            Some(self.call("DescribeStreamSummary", json!({}))?["StreamDescriptionSummary"]["StreamStatus"].take())
        };
        let wanted = (action != "DeleteStream").then(|| "ACTIVE".into());
        wait_until("the stream has changed", || status() == wanted);
    }

    /// Splits the stream's one open shard, which is `number`.
    pub fn split(&self, number: u32) {
        let middle = (1_u128 << 127).to_string();
        self.change(
            "SplitShard",
            json!({"ShardToSplit": shard(number), "NewStartingHashKey": middle}),
        );
    }

    pub fn merge(&self, first: u32, second: u32) {
        self.change(
            "MergeShards",
            json!({"ShardToMerge": shard(first), "AdjacentShardToMerge": shard(second)}),
        );
    }

    /// Puts each value under its key.
    pub fn put<T: AsRef<[u8]>>(&self, records: impl IntoIterator<Item = (String, T)>) {
        let entry =
            |(key, value): (_, T)| json!({"PartitionKey": key, "Data": STANDARD.encode(value)});
        for entries in records.into_iter().map(entry).collect::<Vec<_>>().chunks(500) {
            let reply = self.call("PutRecords", json!({"Records": entries})).unwrap();
            assert_eq!(reply["FailedRecordCount"], 0);
        }
    }

    /// Puts a record for each id, under one of eight keys.
    pub fn put_ids(&self, ids: std::ops::Range<i64>) {
        self.put(ids.map(|id| ((id % 8).to_string(), json!({"id": id}).to_string())));
    }
}

impl Drop for Shards {
    fn drop(&mut self) {
        self.proxy.unblock();
    }
}

fn shard(number: u32) -> String {
    format!("shardId-{number:012}")
}

/// Short `values` in one record, as the Kinesis Producer Library packs them, all under `key`.
pub fn aggregate(key: &str, values: &[&str]) -> Vec<u8> {
    let field = |number: u8, bytes: &[u8]| [&[number << 3 | 2, bytes.len() as u8], bytes].concat();
    let entry = |value: &&str| field(3, &[&[1 << 3, 0][..], &field(3, value.as_bytes())].concat());
    let body = [field(1, key.as_bytes()), values.iter().flat_map(entry).collect()].concat();
    [&[0xF3, 0x89, 0x9A, 0xC2][..], &body, &Md5::digest(&body)].concat()
}
