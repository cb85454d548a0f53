"""A DataFrame's column of messages, decoded where its partitions are."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.types import StructType

from planish import UsageError, _engine
from planish.spark._columns import spark_batches, spark_schema
from planish.spark._plan import Shape, make_folder

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# The column that leads from a row back to its message.
PLACE = "_planish_message"


def decode(frame: DataFrame, column: str = "value", *, keep: Sequence[str] = (), **options: Any) -> DataFrame:
    """Flattens the message in each value of `column`, which is text or binary. A null gives no row.

    Args:
        frame: A DataFrame, which may be a stream, such as Kafka's. A stream needs a `schema`. For any
            other, a first job infers the types from every message.
        keep: Other columns of `frame`, which each row gets from its message.
        **options: Those of `planish.flatten`. `rejects` is a folder, and `flatten=False` keeps the nesting.
    """
    kept = [keep] if isinstance(keep, str) else list(keep)
    if options.get("fields"):
        options["fields"] = {**options["fields"], PLACE: f"$.{PLACE}"}
    shape, frame = Shape.of(**options), frame.select(column, *kept)
    make_folder(shape.rejects)
    if options.get("schema") is None:
        if frame.isStreaming:
            raise UsageError("a stream has no end to infer its types from, so it needs a schema")
        if "schema_registry" in options:
            raise UsageError("partitions may meet different schemas of the registry, so name one as `schema`")
        shape = replace(shape, outline=_outline(frame, shape))

    decoded = spark_schema(_task(shape.without_rejects(), pa.array([], pa.binary()), ""))
    schema = StructType(frame.schema.fields[1:] + [field for field in decoded if field.name != PLACE])
    if clash := set(kept).intersection(decoded.names):
        raise UsageError(f"the records have a field `{min(clash)}` too; rename the column that is kept")
    call = uuid.uuid4().hex

    def decode_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for number, batch in enumerate(batches):
            for rows in spark_batches(_task(shape, batch.column(0), f"{_attempts_name(call)}-{number}"), decoded):
                carried = [own.take(rows[PLACE]) for own in batch.columns[1:]]
                yield pa.record_batch(carried + rows.drop_columns(PLACE).columns, names=schema.names)

    return frame.mapInArrow(decode_partition, schema)


def _task(shape: Shape, messages: Any, name: str) -> _engine.Task:
    # A stream has too many batches for each to leave an empty file.
    return _engine.sparing_rejects(shape.task(_engine.Input.messages(messages, PLACE), name))


def _attempts_name(call: str) -> str:
    """The same for every attempt at one partition, and for a stream's batch that is run again after a restart."""
    task = TaskContext.get()
    assert task, "this runs in a task"
    query, batch = task.getLocalProperty("sql.streaming.queryId"), task.getLocalProperty("streaming.sql.batchId")
    return f"part-{query or call}-{batch or 0}-{task.partitionId()}"


def _outline(frame: DataFrame, shape: Shape) -> str:
    def outline_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        tasks = (_task(shape, batch.column(0), "") for batch in batches)
        yield pa.record_batch({"outline": [_engine.merged([_engine.outline(task) for task in tasks])]})

    return _engine.merged([row.outline for row in frame.mapInArrow(outline_partition, "outline string").collect()])
