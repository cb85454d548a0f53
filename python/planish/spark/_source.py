"""`spark.read.format("planish")`."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import pyarrow as pa
from pyspark import SparkContext
from pyspark.sql import SparkSession
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.types import StructType

from planish import UsageError
from planish.spark._columns import spark_batches, spark_schema
from planish.spark._driver import Driver
from planish.spark._plan import SPLIT_SIZE, Shape, Share, plan

# What reads each option from its text. The names are those of `planish.flatten`'s arguments.
OPTIONS: dict[str, Callable[[str], Any]] = {
    "explode": lambda text: json.loads(text) if text.startswith("[") else text,
    "fields": json.loads,
    "flatten": lambda text: bool(["false", "true"].index(text.lower())),
    "format": str,
    "max_record_size": str,
    "path": lambda text: [text],
    "paths": json.loads,
    "records": str,
    "rejects": str,
    "schema": str,
    "split_size": str,
    "type": str,
}


def register(spark: SparkSession) -> None:
    """Adds the format `planish` to the session.

    Its options are `planish.flatten`'s, with `fields` as a JSON object and several `explode` paths as a
    JSON array. `rejects` is a folder, `flatten=false` keeps the nesting, and `split_size` is the most
    that a task reads of a file that can be divided.
    """
    # A session of Spark Connect has no context.
    context = getattr(spark, "_sc", None)

    class Planish(Source):
        driver = context and Driver.serve(partial(_reader, context))

    spark.dataSource.register(Planish)


@dataclass
class Reader(DataSourceReader):
    shape: Shape
    shares: list[Share]
    schema: StructType

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(share) for share in self.shares]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        return spark_batches(partition.value.task(self.shape), self.schema)


class Source(DataSource):
    driver: ClassVar[Driver | None] = None
    planned: Reader | None = None

    @classmethod
    def name(cls) -> str:
        return "planish"

    def schema(self) -> StructType:
        options = dict(self.options)
        reader: Reader = self.driver.call(options) if self.driver else _reader(None, options)
        self.planned = reader
        return reader.schema

    def reader(self, schema: StructType) -> Reader:
        if self.planned is None:
            raise UsageError('planish takes its schema from .option("schema", FILE), not from .schema()')
        return Reader(self.planned.shape, self.planned.shares, schema)


def _reader(context: SparkContext | None, texts: Mapping[str, str]) -> Reader:
    options = dict(map(_option, texts.items()))
    paths = options.pop("path", []) + options.pop("paths", [])
    split_size = options.pop("split_size", SPLIT_SIZE)
    shape, shares = plan(context, paths, Shape.of(**options), split_size)
    return Reader(shape, shares, spark_schema(shares[0].task(shape.without_rejects())))


def _option(item: tuple[str, str]) -> tuple[str, Any]:
    """Spark's own options are in camel case, so that is taken too."""
    key, text = item
    for name, parse in OPTIONS.items():
        if key.lower() in (name, name.replace("_", "")):
            try:
                return name, parse(text)
            except ValueError:
                raise UsageError(f"the option `{name}` cannot be {text!r}") from None
    raise UsageError(f"there is no option `{key}`, only {', '.join(OPTIONS)}")
