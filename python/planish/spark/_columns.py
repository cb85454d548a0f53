"""planish's columns in the types that Spark has."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from planish import Rows, _engine


def spark_schema(task: _engine.Task) -> StructType:
    """Starts the task only to learn its columns."""
    with pa.RecordBatchReader.from_stream(task.stream()) as reader:
        return from_arrow_schema(pa.schema(map(_field, reader.schema)), prefer_timestamp_ntz=True)


def spark_batches(task: _engine.Task, schema: StructType) -> Iterator[pa.RecordBatch]:
    """Spark wants its own names for the parts of lists and maps. A cast that would lose a digit fails."""
    wanted = to_arrow_schema(schema, timezone="UTC")
    for batch in Rows(task).batches():
        yield batch if batch.schema.equals(wanted) else batch.cast(wanted)


def _field(field: pa.Field) -> pa.Field:
    return pa.field(field.name, _type(field.type))


def _type(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct(map(_field, kind))
    if pa.types.is_map(kind):
        return pa.map_(kind.key_type, _type(kind.item_type))
    if pa.types.is_list(kind):
        return pa.list_(_type(kind.value_type))
    # Spark has no nanoseconds, and by default no time of day.
    is_lacking = pa.types.is_time(kind) or (pa.types.is_timestamp(kind) and kind.unit == "ns")
    return pa.string() if is_lacking else kind
