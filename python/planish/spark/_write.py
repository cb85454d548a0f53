"""Files to files on the executors, with Spark only to share out the work."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import planish
from planish import _engine
from planish.spark._plan import SPLIT_SIZE, Shape, Share, absolute, make_folder, on_executors, plan

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from planish._types import StrPath


@dataclass(frozen=True)
class Written:
    """What `write` did, over all its tasks."""

    files: int
    records: int
    rejected: int
    rows: int
    notices: list[str]


def write(
    spark: SparkSession,
    source: StrPath | Sequence[StrPath],
    folder: StrPath,
    *,
    to: str = "parquet",
    split_size: int | str = SPLIT_SIZE,
    **options: Any,
) -> Written:
    """Flattens `source` into a file for each split, all with the same columns, and then adds `_SUCCESS`.

    Args:
        source: Paths, folders, globs or URLs, which every executor can read.
        folder: A new or empty folder, which every executor can write to.
        to: The format of the files.
        split_size: The most that a task reads of a file that can be divided.
        **options: Those of `planish.flatten`. `rejects` is a folder, and `flatten=False` keeps the nesting.
    """
    out = absolute(folder)
    if _engine.has_files(out):
        raise planish.UsageError(f"{out} has files already, which would be mixed with the new ones")
    paths = [source] if isinstance(source, str | os.PathLike) else source
    shape, shares = plan(spark.sparkContext, paths, Shape.of(**options), split_size)
    make_folder(out)

    def write_share(share: Share) -> tuple[int, int, int, list[str]]:
        done = share.task(shape).write(f"{out}/part-{share.number:06}.{to}", to, {})
        return done.records, done.rejected, done.rows, done.notices

    records, rejected, rows, notices = zip(*on_executors(spark.sparkContext, shares, write_share), strict=True)
    planish.convert(b"").write(f"{out}/_SUCCESS", "ndjson")
    distinct = dict.fromkeys(notice for own in notices for notice in own)
    return Written(len(shares), sum(records), sum(rejected), sum(rows), list(distinct))
