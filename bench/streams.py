#!/usr/bin/env python3
"""Time Kafka to Delta Lake beside a bare librdkafka consumer and a Python loop, and check the table.

    cargo build --release --bins --examples
    streams.py --planish target/release/planish [--need 1] [JOB ...]
    streams.py --planish target/release/planish --soak 600

The broker is librdkafka's mock, in this process, so it shares the cores with whoever reads it. It
keeps 5 MiB of a partition, so the messages lie in many. `--need 1` asks for 70% of the bare
consumer's rate and three times the loop's. `--soak` follows a live topic, and watches memory.
"""

import argparse
import io
import itertools
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.json
from confluent_kafka import Consumer, Producer, TopicPartition
from deltalake import CommitProperties, DeltaTable, Transaction, write_deltalake

from bench import CACHE, generate, task_for
from formats import options, planish
from jobs import Task

# The job of bench.py whose records each job's messages are, and whether planish is given their schema.
JOBS = {
    "transactions": ("flatten", True),
    "events": ("flatten-wide", True),
    "events-inferred": ("flatten-wide", False),
}
PARTITIONS = 4
PARTITION_BYTES = 4 << 20
BATCH = 20_000
LEAST_OF_BARE, LEAST_OVER_LOOP, MOST_GROWTH = 0.7, 3.0, 1.1


def start_broker() -> tuple[Producer, str]:
    producer = Producer({"test.mock.num.brokers": 1, "linger.ms": 20, "log_level": 0})
    broker = next(iter(producer.list_topics().brokers.values()))
    return producer, f"{broker.host}:{broker.port}"


def fill(producer: Producer, source: Path) -> tuple[list[str], int]:
    """Send each line as a message. Return the topics, and the number of messages."""
    place = size = count = 0
    for line in source.read_bytes().splitlines():
        size, count = size + len(line) + 12, count + 1
        if size > PARTITION_BYTES:
            place, size = place + 1, 0
            producer.flush()
        producer.produce(f"t{place // PARTITIONS}", line, partition=place % PARTITIONS)
    producer.flush()
    return [f"t{number}" for number in range(place // PARTITIONS + 1)], count


def python_loop(brokers: str, topics: list[str], count: int, schema: pa.Schema, table: Path) -> None:
    """Messages in batches, pyarrow's JSON reader under a schema, and one commit with the positions."""
    settings = {"bootstrap.servers": brokers, "group.id": "loop", "enable.auto.commit": False}
    consumer = Consumer(settings | {"fetch.queue.backoff.ms": 2, "fetch.wait.max.ms": 50})
    consumer.assign([TopicPartition(topic, number, 0) for topic in topics for number in range(PARTITIONS)])
    batches = []
    while count > 0:
        values = [message.value() for message in consumer.consume(min(BATCH, count))]
        count -= len(values)
        text = io.BytesIO(b"\n".join(values))
        batch = pyarrow.json.read_json(text, parse_options=pyarrow.json.ParseOptions(explicit_schema=schema))
        while any(pa.types.is_struct(field.type) for field in batch.schema):
            batch = batch.flatten()
        batches.append(batch)
    places = consumer.position(consumer.assignment())
    positions = [Transaction(f"{own.topic}-{own.partition}", own.offset) for own in places if own.offset >= 0]
    write_deltalake(table, pa.concat_tables(batches), commit_properties=CommitProperties(app_transactions=positions))


def rows(table: Path) -> pa.Table:
    """In an order that does not depend on how the partitions were interleaved."""
    found = DeltaTable(table).to_pyarrow_dataset().to_table()
    found = found.select(sorted(found.column_names))
    return found.sort_by([(field.name, "ascending") for field in found.schema if not pa.types.is_nested(field.type)])


def judge(name: str, task: Task, args: argparse.Namespace) -> bool:
    """Print one job's figures and return whether they are good enough."""
    producer, brokers = start_broker()
    topics, count = fill(producer, task.source)
    ours, theirs = CACHE / "table-planish", CACHE / "table-loop"
    url = f"kafka://{brokers}/{','.join(topics)}"
    line: list[str | Path] = ["flatten", url, "--until-end", "-o", ours, "--to", "delta"]
    line += ["--schema", task.avsc] if JOBS[name][1] else []
    bare = [str(args.bare or Path(args.planish).parent / "examples/discard_messages"), brokers, ",".join(topics)]
    runs, bare_runs, loop_runs = [], [], []
    for _ in range(args.runs):
        for table in (ours, theirs):
            shutil.rmtree(table, ignore_errors=True)
        runs.append(planish(args.planish, line))
        start = time.perf_counter()
        subprocess.run([*bare, str(count)], check=True)
        middle = time.perf_counter()
        python_loop(brokers, topics, count, task.schema, theirs)
        bare_runs.append(middle - start)
        loop_runs.append(time.perf_counter() - middle)
    if rows(ours).to_pylist() != rows(theirs).to_pylist():
        sys.exit(f"{name}: planish's table differs from the loop's")
    (seconds, peak), least, loop = min(runs), min(bare_runs), min(loop_runs)
    print(
        f"{name:16} {count} messages: planish {seconds:.3f} s, peak {peak} MiB; "
        f"bare consumer {least:.3f} s: {least / seconds:.0%}; Python loop {loop:.3f} s: {loop / seconds:.2f}x",
        flush=True,
    )
    return not args.need or (least / seconds >= LEAST_OF_BARE and loop / seconds >= LEAST_OVER_LOOP)


def resident_mib(process: int) -> Iterator[float]:
    while True:
        yield int(Path(f"/proc/{process}/statm").read_text().split()[1]) / 256


def soak(task: Task, args: argparse.Namespace) -> bool:
    """Send 20,000 messages a second to a planish that commits each second."""
    producer, brokers = start_broker()
    producer.list_topics("live")
    table = CACHE / "table-planish"
    shutil.rmtree(table, ignore_errors=True)
    line = ["flatten", f"kafka://{brokers}/live", "-o", str(table), "--to", "delta", "--commit-interval", "1s"]
    running = subprocess.Popen([args.planish, "--quiet", *line])
    messages, memory = itertools.cycle(task.source.read_bytes().splitlines()), resident_mib(running.pid)
    start, samples, sent = time.monotonic(), [], 0
    for tick in range(args.soak * 10):
        for message in itertools.islice(messages, 2000):
            producer.produce("live", message, partition=sent % PARTITIONS)
            sent += 1
        producer.flush()
        samples.append(next(memory))
        time.sleep(max(0.0, start + (tick + 1) / 10 - time.monotonic()))
    running.terminate()
    if running.wait() != 0:
        sys.exit("planish has failed")
    subprocess.run([args.planish, "--quiet", *line, "--until-end"], check=True)
    stored = DeltaTable(table)
    count, fifth = stored.to_pyarrow_dataset().count_rows(), len(samples) // 5
    medians = [statistics.median(samples[at * fifth : (at + 1) * fifth]) for at in range(5)]
    print(
        f"soak: {sent} messages, {count} rows, {stored.version() + 1} commits; peak {max(samples):.0f} MiB; "
        f"median of each fifth {', '.join(f'{own:.0f}' for own in medians)} MiB"
    )
    shutil.rmtree(table)
    return bool(count == sent and medians[4] <= medians[1] * MOST_GROWTH)


def main() -> None:
    parser = options(__doc__, JOBS)
    parser.add_argument("--bare", help="the example discard_messages, if it is not beside the binary")
    parser.add_argument("--soak", type=int, metavar="SECONDS", help="follow a live topic for so long")
    args = parser.parse_args()
    CACHE.mkdir(exist_ok=True)
    outcomes = []
    for name in ["events-inferred"] if args.soak else args.names or JOBS:
        task = task_for(JOBS[name][0], "planish", args)
        generate(task, args.mb, args.seed)
        outcomes.append(soak(task, args) if args.soak else judge(name, task, args))
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
