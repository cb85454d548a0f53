"""Has Python's deltalake read and change planish's tables: delta_tables.py BINARY SERVICES [SHARED]

With SHARED, the published Druid supervisor spec is run on Kafka and on Kinesis too.
"""

import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import boto3
import pyarrow as pa
import pyarrow.compute as pc
from botocore.exceptions import BotoCoreError, ClientError
from confluent_kafka import Producer
from deltalake import DeltaTable, write_deltalake

BINARY, SERVICES = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
ON_LOOPBACK = (Path(__file__).parent.parent / "crates/planish/tests/all/services/kinesis.js").read_text()
AWS = {
    "AWS_ACCESS_KEY_ID": "testkey",
    "AWS_SECRET_ACCESS_KEY": "testsecret",
    "AWS_SESSION_TOKEN": "",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


def planish(*args: str) -> list[Any]:
    done = subprocess.run([BINARY, "--quiet", *args], stdout=subprocess.PIPE, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def expect(what: str, got: Any, want: Any) -> None:
    if got != want:
        sys.exit(f"{what}: expected {want!r}, got {got!r}")


def wait_until(is_met: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(BotoCoreError, ClientError):
            if is_met():
                return
        time.sleep(0.05)
    sys.exit("gave up waiting")


def rows(table: str, key: str, test: Any = None) -> list[dict[str, Any]]:
    found = DeltaTable(table).to_pyarrow_dataset().to_table(filter=test).sort_by(key).to_pylist()
    return [{name: value for name, value in row.items() if value is not None} for row in found]


def start_broker() -> tuple[Producer, str]:
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    broker = next(iter(producer.list_topics().brokers.values()))
    return producer, f"{broker.host}:{broker.port}"


def check_types() -> None:
    logical = {
        "day": {"type": "int", "logicalType": "date"},
        "at": {"type": "long", "logicalType": "timestamp-micros"},
        "local": {"type": "long", "logicalType": "local-timestamp-millis"},
        "sum": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
    }
    types = {"id": "int", "k": "string", "raw": "bytes", "map": {"type": "map", "values": "double"}, **logical}
    fields = [{"name": name, "type": kind} for name, kind in types.items()]
    Path("s.avsc").write_text(json.dumps({"type": "record", "name": "r", "fields": fields}))
    same = {"raw": "/w==", "map": {"a": 0.5}, "day": 1, "local": 1500, "sum": "1.25"}
    keys = ["a/b %41:é", "plain"]
    Path("in.json").write_text(json.dumps([{"id": n, "k": k, "at": 1001 + n, **same} for n, k in enumerate(keys)]))
    read = {"raw": b"\xff", "map": [("a", 0.5)], "day": date(1970, 1, 2), "sum": Decimal("1.25")}
    read["local"] = datetime(1970, 1, 1, 0, 0, 1, 500_000)
    times = [datetime(1970, 1, 1, 0, 0, 0, 1001 + n, UTC) for n in range(2)]
    want = [{"id": n, "k": k, "at": times[n], **read} for n, k in enumerate(keys)]
    for table, options in [("plain", []), ("parted", ["--partition-by", "k,day,at,local,sum"])]:
        planish("convert", "in.json", "--schema", "s.avsc", "-o", table, "--to", "delta", *options)
        expect(table, rows(table, "id"), want)
        # A filter goes by the statistics.
        expect(table, rows(table, "id", (pc.field("at") >= times[1]) & (pc.field("k") == "plain")), want[1:])


def check_upkeep() -> None:
    """Compaction, a checkpoint, the cleaning of the log and a vacuum leave a stream's positions."""
    producer, brokers = start_broker()

    def ingest(*records: object) -> None:
        for record in records:
            producer.produce("t", json.dumps(record), partition=0)
        producer.flush()
        planish("convert", f"kafka://{brokers}/t", "-o", "stream", "--to", "delta", "--until-end")

    ingest({"id": 0, "p": 1, "c": {"a": 1}})
    ingest({"id": 1, "p": 0.5, "c": {"b": "x"}})
    table = DeltaTable("stream")
    table.alter.set_table_properties({"delta.logRetentionDuration": "interval 0 seconds"})
    table.optimize.compact()
    table.create_checkpoint()
    table.cleanup_metadata()
    table.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False, full=True)
    expect("the first entry is there", Path(f"stream/_delta_log/{0:020}.json").exists(), False)
    ingest({"id": 2, "p": 2.5})
    want = [
        {"id": 0, "p": 1, "c": {"a": 1, "b": None}},
        {"id": 1, "c": {"a": None, "b": "x"}, "p__float64": 0.5},
        {"id": 2, "p__float64": 2.5},
    ]
    expect("stream", rows("stream", "id"), want)


def check_their_table() -> None:
    write_deltalake("theirs", pa.table({"id": [0, 1, 2], "k": ["a b", "c/d", None]}), partition_by=["k"])
    DeltaTable("theirs").delete("id = 0")
    Path("more.json").write_text('{"id": 3, "k": "a b"}')
    planish("convert", "more.json", "-o", "theirs", "--append")
    got = planish("sql", "theirs", "-e", "SELECT id, k FROM FLOWFILE ORDER BY id")
    expect("theirs", got, [{"id": 1, "k": "c/d"}, {"id": 2, "k": None}, {"id": 3, "k": "a b"}])
    expect("theirs, by deltalake", [row.get("k") for row in rows("theirs", "id")], ["c/d", None, "a b"])


def book(number: int) -> bytes:
    """In Thrift's compact protocol."""

    def text(value: str) -> bytes:
        return bytes([0x18, len(value)]) + value.encode()

    author = b"\x1c" + text("first") + text(f"last{number}") + b"\0"
    return text(f"2024-03-{number + 1:02}") + b"\x17" + struct.pack("<d", 9.5) + text(f"t{number}") + author + b"\0"


def expect_books(what: str, count: int) -> None:
    days = [datetime(2024, 3, number + 1, tzinfo=UTC) for number in range(count)]
    want = [{"__time": day, "title": f"t{n}", "lastName": f"last{n}", "__day": day} for n, day in enumerate(days)]
    expect(what, rows("books", "__time"), want)
    shutil.rmtree("books")


def check_kafka_spec(published: str) -> None:
    producer, brokers = start_broker()
    producer.list_topics("books")
    Path("spec.json").write_text(published.replace("localhost:9092", brokers))
    running = subprocess.Popen([BINARY, "run", "spec.json", "--schema", "book.jar", "--commit-interval", "100ms", "-q"])
    try:
        # The spec starts at the latest message, and stores that place first.
        wait_until(lambda: DeltaTable.is_deltatable("books"))
        for number in range(12):
            producer.produce("books", book(number))
        producer.flush()
        wait_until(lambda: len(DeltaTable("books").file_uris()) == 12)
    finally:
        running.terminate()
    expect("the status after SIGTERM", running.wait(), 0)
    expect_books("Kafka", 12)


@contextmanager
def kinesis() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as plain, socket.create_server(("127.0.0.1", 0)) as secure:
        ports = {"KINESIS_MOCK_PLAIN_PORT": str(plain.getsockname()[1])}
        ports["KINESIS_MOCK_TLS_PORT"] = str(secure.getsockname()[1])
    folder, quiet = SERVICES / "kinesis/node_modules/kinesis-local", subprocess.DEVNULL
    with subprocess.Popen(["node", "--eval", ON_LOOPBACK], cwd=folder, env=os.environ | ports, stdout=quiet) as server:
        try:
            yield f"http://127.0.0.1:{ports['KINESIS_MOCK_PLAIN_PORT']}"
        finally:
            server.kill()


def check_kinesis_spec(published: str, endpoint: str) -> None:
    client = boto3.client("kinesis", endpoint_url=endpoint, region_name=AWS["AWS_REGION"])
    shards = [f"shardId-{number:012}" for number in range(3)]
    changes: list[tuple[str, dict[str, object]]] = [
        ("create_stream", {"ShardCount": 1}),
        ("split_shard", {"ShardToSplit": shards[0], "NewStartingHashKey": str(1 << 127)}),
        ("merge_shards", {"ShardToMerge": shards[1], "AdjacentShardToMerge": shards[2]}),
    ]
    wait_until(client.list_streams)
    for stage, (change, settings) in enumerate(changes):
        getattr(client, change)(StreamName="books", **settings)
        wait_until(lambda: client.describe_stream(StreamName="books")["StreamDescription"]["StreamStatus"] == "ACTIVE")
        for number in range(stage * 8, stage * 8 + 8):
            client.put_record(StreamName="books", Data=book(number), PartitionKey=str(number))
    spec = json.loads(published)
    source = {"stream": "books", "endpoint": endpoint, "useEarliestSequenceNumber": True}
    spec["spec"]["ioConfig"] = {"type": "kinesis", "inputFormat": spec["spec"]["ioConfig"]["inputFormat"], **source}
    Path("spec.json").write_text(json.dumps(spec | {"type": "kinesis"}))
    planish("run", "spec.json", "--schema", "book.jar", "--until-end")
    expect_books("Kinesis", 24)


def main() -> None:
    os.environ.update(AWS)
    shared = [Path(folder).resolve() for folder in sys.argv[3:]]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        check_types()
        check_upkeep()
        check_their_table()
        for cases in [own / "cases" for own in shared]:
            examples = map(json.loads, (cases / "examples.jsonl").read_text().splitlines())
            published = next(own for own in examples if own["id"].endswith("kafka-books"))["files"]["spec.json"]
            shutil.copy(cases / "thrift/book.jar", ".")
            check_kafka_spec(published)
            with kinesis() as endpoint:
                check_kinesis_spec(published, endpoint)
    print("Delta tables: all checks passed")


if __name__ == "__main__":
    main()
