"""On a cluster of two executor processes, Spark's rows are the command line's."""

import datetime
import gzip
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fastavro
import pyarrow as pa
import pytest
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from support import EXAMPLES, command, command_table, ndjson, parsed, record

import planish
import planish.spark

# Each record is a good part of a split, so most of the ends of the splits fall inside one.
EVENTS = [{"n": n, "user": {"name": f"é{n}" * 40, "tags": ["a", "b"]}} for n in range(40)]
LAST = {"n": 0.5, "user": {"late": True}}


@pytest.fixture(scope="module")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    settings: dict[str, Any] = {
        "spark.cores.max": 2,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.ui.enabled": False,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate() as session:
            planish.spark.register(session)
            yield session


def load(spark: SparkSession, path: str | list[str], **options: Any) -> DataFrame:
    return spark.read.format("planish").options(split_size="3000", **options).load(path)


def rows(frame: DataFrame) -> list[Any]:
    return [row.asDict(recursive=True) for row in frame.collect()]


def rejects(folder: str) -> list[str]:
    return sorted(bad["raw"] for file in Path(folder).iterdir() for bad in parsed(file.read_bytes()))


def test_json_with_a_field_and_a_type_seen_only_in_the_last_split(spark: SparkSession) -> None:
    Path("a.json.gz").write_bytes(gzip.compress(ndjson(EVENTS)))
    Path("b.json").write_bytes(ndjson([*EVENTS, LAST]))
    jobs = spark.sparkContext.statusTracker()
    before = len(jobs.getJobIdsForGroup())
    frame = load(spark, ["a.json.gz", "b.json"])
    assert len(jobs.getJobIdsForGroup()) == before + 1, "inference is a job of the executors"
    assert frame.rdd.getNumPartitions() > 3
    assert frame.dtypes == [
        ("n", "double"),
        ("user.name", "string"),
        ("user.tags", "array<string>"),
        ("user.late", "boolean"),
    ]
    assert rows(frame) == command("flatten", "a.json.gz", "b.json")


def test_fields_and_paths_are_pushed_down(spark: SparkSession) -> None:
    """Were the other fields read, there would be too many columns."""
    Path("in.json").write_bytes(ndjson([*EVENTS, {f"k{n}": n for n in range(60_000)}]))
    options = {"fields": json.dumps({"tag": "$.user.tags"}), "explode": "$.user.tags"}
    frame = spark.read.format("planish").options(**options).load("in.json")
    assert rows(frame) == command("flatten", "in.json", "--field", "tag=$.user.tags", "--explode", "$.user.tags")


def test_thrift(spark: SparkSession) -> None:
    Path("in.b64").write_bytes((EXAMPLES / "titles.b64").read_bytes() * 200)
    frame = load(spark, "in.b64", schema=str(EXAMPLES / "title.thrift"), flatten=False)
    assert frame.rdd.getNumPartitions() > 1
    assert rows(frame) == command("convert", "in.b64", "--schema", EXAMPLES / "title.thrift")


def test_avro_files_of_two_schemas(spark: SparkSession) -> None:
    Path("in").mkdir()
    for name, schema in [("a", record(n="int")), ("b", record(n="long", counts={"type": "map", "values": "int"}))]:
        with open(f"in/{name}.avro", "wb") as file:
            fastavro.writer(file, schema, [{"n": n, "counts": {"x": n}} for n in range(1000)], sync_interval=500)
    frame = load(spark, "in")
    assert frame.rdd.getNumPartitions() > 2
    assert rows(frame) == command("flatten", "in")


def test_esri_json(spark: SparkSession) -> None:
    features = [{"attributes": {"n": n, "name": "x" * 200}, "geometry": {"x": n, "y": 1}} for n in range(30)]
    Path("in.json").write_bytes(ndjson([*features, {"attributes": {"late": 1.5}}]))
    frame = load(spark, "in.json", format="esri")
    assert frame.rdd.getNumPartitions() > 1
    assert rows(frame) == command_table("flatten", "in.json", "--format", "esri").to_pylist()


def test_times_keep_every_digit(spark: SparkSession) -> None:
    kinds = {"ms": "timestamp-millis", "ns": "timestamp-nanos", "clock": "time-micros"}
    schema = record(**{name: {"type": "long", "logicalType": kind} for name, kind in kinds.items()})
    Path("in.json").write_bytes(ndjson([{"ms": 1, "ns": 1, "clock": 1}]))
    assert load(spark, "in.json", schema=json.dumps(schema)).toArrow().to_pylist() == [
        {
            "ms": datetime.datetime(1970, 1, 1, microsecond=1000, tzinfo=datetime.UTC),
            "ns": "1970-01-01 00:00:00.000000001Z",
            "clock": "00:00:00.000001",
        }
    ]


def test_a_task_that_fails_once_doubles_no_row_and_no_reject(spark: SparkSession) -> None:
    Path("in.json").write_bytes(
        b"".join(ndjson([event]) + b"bad %02d\n" % n + ndjson([event]) for n, event in enumerate(EVENTS))
    )

    def fail_once(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        task, numbers = TaskContext.get(), [n for batch in batches for n in batch["n"].to_pylist()]
        assert task and (task.partitionId(), task.attemptNumber()) != (1, 0), "its rejects have been written"
        # An executor's working folder is its own.
        yield pa.RecordBatch.from_pylist(
            [{"n": n, "attempt": task.attemptNumber(), "executor": os.getcwd()} for n in numbers]
        )

    got = rows(
        load(spark, "in.json", rejects="bad").select("n").mapInArrow(fail_once, "n long, attempt long, executor string")
    )
    assert [row["n"] for row in got] == [row["n"] for row in command("flatten", "in.json", "--rejects", "bad.ndjson")]
    assert {row["attempt"] for row in got} == {0, 1}
    assert len({row["executor"] for row in got}) == 2
    assert rejects("bad") == [f"bad {n:02}" for n in range(len(EVENTS))]


def test_write_gives_files_with_one_schema(spark: SparkSession) -> None:
    Path("in.json").write_bytes(ndjson([*EVENTS, "bad", *EVENTS[:1], LAST]))
    with pytest.raises(planish.BadRecordError) as caught:
        planish.spark.write(spark, "in.json", "out", split_size=3000)
    assert caught.value.offset == len(ndjson(EVENTS))

    done = planish.spark.write(spark, "in.json", "out", split_size=3000, rejects="bad")
    assert (done.records, done.rejected, done.rows) == (43, 1, 42)
    assert len(os.listdir("out")) == done.files + 1 > 3
    assert command("convert", "out") == command("flatten", "in.json", "--rejects", "bad.ndjson")
    assert spark.read.parquet(os.path.abspath("out")).where("`user.late`").count() == 1
    with pytest.raises(planish.UsageError, match="has files already"):
        planish.spark.write(spark, "in.json", "out")


def test_a_wrong_option_is_named(spark: SparkSession) -> None:
    with pytest.raises(Exception, match="there is no option `explod`"):
        load(spark, "in.json", explod="$.a")


def test_decode_infers_from_every_message_and_keeps_other_columns(spark: SparkSession) -> None:
    messages = [(0, json.dumps(EVENTS[0])), (1, "bad"), (2, None), (3, json.dumps(LAST))]
    frame = spark.createDataFrame(messages, "offset long, value string")
    decoded = planish.spark.decode(frame, keep=["offset"], explode="$.user.tags", rejects="bad")
    assert rows(decoded.select("offset", "n", "`user.tags`", "`user.late`")) == [
        {"offset": 0, "n": 0, "user.tags": "a", "user.late": None},
        {"offset": 0, "n": 0, "user.tags": "b", "user.late": None},
        {"offset": 3, "n": 0.5, "user.tags": None, "user.late": True},
    ]
    assert rejects("bad") == ["bad"]


def test_decode_serves_a_stream(spark: SparkSession) -> None:
    Path("in").mkdir()
    for n in range(2):
        Path(f"in/{n}.txt").write_bytes(ndjson([{"n": n}, {"n": f"bad {n}"}]))
    messages = spark.readStream.option("maxFilesPerTrigger", 1).text(os.path.abspath("in"))
    with pytest.raises(planish.UsageError, match="needs a schema"):
        planish.spark.decode(messages)
    decoded = planish.spark.decode(messages, schema=record(n="int"), rejects="bad")
    decoded.writeStream.format("memory").queryName("seen").trigger(availableNow=True).start().awaitTermination()
    assert sorted(row["n"] for row in spark.table("seen").collect()) == [0, 1]
    assert rejects("bad") == ['{"n": "bad 0"}', '{"n": "bad 1"}']
