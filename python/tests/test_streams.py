"""Kafka and Delta Lake from Python, on librdkafka's mock cluster."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from confluent_kafka import Producer
from support import ORDERS, ndjson

import planish

Produce = Callable[[range], str]


@pytest.fixture
def produce() -> Iterator[Produce]:
    """Sends a record for each number, and returns the topic's URL."""
    producer = Producer({"test.mock.num.brokers": 1})

    def send(numbers: range) -> str:
        for n in numbers:
            producer.produce("events", ndjson([{"at": {"n": n}}]), partition=n % 2)
        assert producer.flush(60) == 0
        [broker] = producer.list_topics().brokers.values()
        return f"kafka://{broker.host}:{broker.port}/events"

    yield send


def numbers(table: str) -> list[int]:
    return sorted(planish.flatten(table).to_arrow()["at.n"].to_pylist())


def test_a_table_resumes_where_it_ended(produce: Produce) -> None:
    for sent in [range(5), range(5, 8)]:
        rows = planish.flatten(produce(sent), until_end=True, kafka={"check.crcs": True})
        assert rows.write("events", to="delta").rows == len(sent)
    assert numbers("events") == list(range(8))


def test_a_topic_can_be_read_into_memory_only_up_to_an_end(produce: Produce) -> None:
    topic = produce(range(4))
    table = planish.flatten(topic, until_end=True, share="1/2", metadata=True).to_arrow()
    assert table.select(["at.n", "kafka.offset"]).to_pydict() == {"at.n": [1, 3], "kafka.offset": [0, 1]}
    assert str(planish.schema(topic)).endswith("n: int64")
    with pytest.raises(planish.UsageError, match="no end"):
        planish.flatten(topic, schema=planish.schema(topic)).to_arrow()
    assert "no end" in repr(planish.flatten(topic))


def test_ctrl_c_ends_a_stream_which_then_resumes(produce: Produce) -> None:
    script = f"import planish; planish.flatten({produce(range(5))!r}, commit_interval=0.1).write('events', to='delta')"
    with subprocess.Popen([sys.executable, "-c", script]) as job:
        while job.poll() is None and not list(Path().glob("events/_delta_log/*.json")):
            time.sleep(0.02)
        job.send_signal(signal.SIGINT)
    assert job.returncode == -signal.SIGINT
    planish.flatten(produce(range(5, 7)), until_end=True).write("events")
    assert numbers("events") == list(range(7))


def test_a_batch_job_needs_telling_what_to_do_with_a_table() -> None:
    rows = planish.flatten(ORDERS)
    rows.write("orders", to="delta", partition_by="customer.account")
    assert len(list(Path("orders").glob("customer.account=*"))) == 2
    with pytest.raises(planish.Error, match="--append"):
        rows.write("orders")
    for how, count in [({"append": True}, 6), ({"overwrite": True}, 3)]:
        rows.write("orders", **how)  # type: ignore[arg-type]
        assert planish.convert("orders").to_arrow().num_rows == count
    with pytest.raises(planish.UsageError, match="either"):
        rows.write("orders", append=True, overwrite=True)
