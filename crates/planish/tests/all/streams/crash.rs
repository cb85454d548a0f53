//! Twins that are killed at random, through outages and drift, lose no row and double none.
//!
//! `PLANISH_KILLS` and `PLANISH_SEED` make it longer or other.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::json;

use super::Running;
use super::broker::Broker;
use super::shards::Shards;
use crate::services::Store;
use crate::support::Folder;

/// How many messages come between two kills. Each 37th is bad.
const BURST: i64 = 120;

enum Stream {
    Kafka(Broker),
    Kinesis(Box<Shards>),
}

impl Stream {
    fn url(&self) -> String {
        match self {
            Self::Kafka(broker) => broker.url("t"),
            Self::Kinesis(_) => "kinesis://s".to_owned(),
        }
    }

    fn send(&self, messages: Vec<(i64, String)>) {
        match self {
            Self::Kafka(broker) => (0..4).for_each(|partition| {
                let own = messages.iter().filter(|(id, _)| id % 4 == i64::from(partition));
                broker.send_to("t", partition, own.map(|(_, text)| text));
            }),
            Self::Kinesis(shards) => {
                shards.put(messages.into_iter().map(|(id, text)| (id.to_string(), text)))
            }
        }
    }

    fn set_down(&self, is_down: bool) {
        match self {
            Self::Kafka(broker) if is_down => broker.cluster.broker_down(1).unwrap(),
            Self::Kafka(broker) => broker.cluster.broker_up(1).unwrap(),
            Self::Kinesis(shards) => shards.faults.is_down.store(is_down, Relaxed),
        }
    }

    fn reshard(&self, is_split: bool) {
        match self {
            Self::Kinesis(shards) if is_split => shards.split(0),
            Self::Kinesis(shards) => shards.merge(1, 2),
            Self::Kafka(_) => {}
        }
    }
}

fn setting(name: &str, usual: i64) -> i64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

/// The row of `id` among so many. Halfway a field appears, and later the price turns fractional.
fn row(id: i64, total: i64) -> serde_json::Value {
    let price = if id > total * 2 / 3 && id % 3 == 0 { json!(id as f64 + 0.5) } else { json!(id) };
    json!({"id": id, "price": price, "late": (id > total / 2).then(|| format!("v{id}"))})
}

fn survives(stream: &Stream, store: Option<&Store>) {
    let (kills, seed) = (setting("PLANISH_KILLS", 12), setting("PLANISH_SEED", 1));
    let (total, mut random) = (kills * BURST, fastrand::Rng::with_seed(seed as u64));
    let mut folder = Folder::new().env(store.map_or(&[][..], |store| &store.env));
    if let Stream::Kinesis(shards) = stream {
        folder = folder.env(&shards.env());
    }
    let table = store.map_or("table".to_owned(), |store| format!("{}/table", store.url));
    let line = format!("flatten {} -o {table} --to delta --rejects bad.json", stream.url());
    let start = |random: &mut fastrand::Rng| {
        let (share, millis) =
            (["0/1", "0/1", "0/2", "1/2"][random.usize(..4)], random.u32(20..200));
        Running::start(
            &folder,
            &format!("{line} --share {share} --commit-interval {millis}ms --metrics 0"),
        )
    };
    let is_bad = |id: &i64| id % 37 == 36;
    let message = |id| {
        (id, if is_bad(&id) { format!("{{\"id\": {id},") } else { row(id, total).to_string() })
    };

    let twin = || Running::start(&folder, &format!("{line} --commit-interval 100ms --metrics 0"));
    let mut processes = [twin(), twin(), start(&mut random)];
    for kill in 0..kills {
        // However slow the machine is, the kills must fall among commits.
        if kill % 4 == 0 {
            processes[..2]
                .iter_mut()
                .for_each(|own| own.wait("it has started", |own| own.metric("healthy").is_some()));
        }
        let count =
            |all: &[Running]| all.iter().filter_map(|own| own.metric("records_total")).sum::<f64>();
        let before = (kill % 4 == 0).then(|| count(&processes));
        stream.send((kill * BURST..(kill + 1) * BURST).map(message).collect());
        if let Some(before) = before {
            crate::services::wait_until("some process commits", || {
                processes.iter_mut().for_each(Running::check_alive);
                count(&processes) > before
            });
        }
        if kill == kills / 3 || kill == kills * 3 / 4 {
            stream.reshard(kill == kills / 3);
        }
        let has_outage = kill % 6 == 5;
        stream.set_down(has_outage);
        std::thread::sleep(Duration::from_millis(random.u64(..400)));
        processes.iter_mut().for_each(Running::check_alive);
        let victim = random.usize(..3);
        processes[victim] = if victim < 2 { twin() } else { start(&mut random) };
        stream.set_down(false);
    }
    drop(processes);
    folder.run(&format!("{line} --until-end")).text();

    let query = "SELECT id, price, price__float64 AS fraction, late FROM FLOWFILE ORDER BY id";
    let mut rows = folder.sql(&table, query).rows();
    for row in rows.as_array_mut().unwrap() {
        let fraction = row.as_object_mut().unwrap().remove("fraction").filter(|own| !own.is_null());
        fraction.into_iter().for_each(|fraction| row["price"] = fraction);
    }
    let wanted: Vec<_> = (0..total).filter(|id| !is_bad(id)).map(|id| row(id, total)).collect();
    let (rows, distinct) =
        (rows.as_array().unwrap(), rows.as_array().unwrap().chunk_by(|a, b| a == b).count());
    assert_eq!((wanted.len() - distinct, rows.len() - distinct), (0, 0), "rows lost, and doubled");
    assert!(*rows == wanted, "some values differ");
    let rejected: std::collections::HashSet<_> =
        folder.lines("bad.json").iter().map(|own| own["raw"].to_string()).collect();
    assert_eq!(
        rejected,
        (0..total).filter(is_bad).map(|id| json!(message(id).1).to_string()).collect()
    );
}

#[test]
fn kafka_to_a_disk() {
    survives(&Stream::Kafka(Broker::new(4)), None);
}

#[test]
fn kafka_to_s3() {
    let Some(store) = Store::minio() else { return };
    survives(&Stream::Kafka(Broker::new(4)), Some(&store));
}

#[test]
fn kinesis_to_a_disk() {
    let Some(shards) = Shards::new(1) else { return };
    survives(&Stream::Kinesis(shards.into()), None);
}

#[test]
fn kinesis_to_s3() {
    let Some((shards, store)) = Shards::new(1).zip(Store::minio()) else { return };
    survives(&Stream::Kinesis(shards.into()), Some(&store));
}
