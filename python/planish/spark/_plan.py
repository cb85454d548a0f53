"""A job over files as plain data, which the driver makes and the executors follow."""

from __future__ import annotations

import hashlib
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import planish
from planish import _engine

if TYPE_CHECKING:
    from pyspark import SparkContext

    from planish._types import StrPath

T = TypeVar("T")

SPLIT_SIZE = "128MiB"


@dataclass(frozen=True)
class Shape:
    """How records are read and shaped, whichever they are."""

    flatten: bool
    options: dict[str, Any]
    """Keyword arguments of `planish.flatten`."""
    rejects: str | None
    """A folder."""
    outline: str | None = None

    @staticmethod
    def of(flatten: bool = True, rejects: StrPath | None = None, **options: Any) -> Shape:
        schema = options.get("schema")
        if isinstance(schema, planish.Schema):
            raise TypeError('a `planish.Schema` cannot be sent to executors; give its .to("avro"), or a file')
        if isinstance(schema, os.PathLike) or (isinstance(schema, str) and _engine.is_schema_file(schema)):
            options["schema"] = absolute(schema)
        return Shape(flatten, options, None if rejects is None else absolute(rejects))

    def without_rejects(self) -> Shape:
        return replace(self, rejects=None)

    def task(self, source: Any, name: str) -> _engine.Task:
        """`name` is that of its rejects. A task that is tried again replaces them."""
        from pyspark import TaskContext

        context = TaskContext.get()
        options = {"threads": context and context.cpus(), **self.options}
        rejects = self.rejects and f"{self.rejects}/{name}.ndjson"
        task = (planish.flatten if self.flatten else planish.convert)(source, rejects=rejects, **options)._task
        return task if self.outline is None else _engine.outlined(task, self.outline)


@dataclass(frozen=True)
class Share:
    """What one task reads."""

    number: int
    split: str

    def task(self, shape: Shape) -> _engine.Task:
        # The name does not depend on the other splits, so runs on other files can share the folder.
        name = hashlib.sha256(self.split.encode()).hexdigest()[:32]
        return _engine.only(shape.task([], f"part-{name}"), self.split)


def absolute(path: StrPath) -> str:
    """An executor has a working folder of its own."""
    text = os.fsdecode(path)
    if text.startswith("file:/"):
        return "/" + text.removeprefix("file:").lstrip("/")
    return text if "://" in text else os.path.abspath(text)


def make_folder(folder: str | None) -> None:
    """The stores need none."""
    if folder is not None and "://" not in folder:
        os.makedirs(folder, exist_ok=True)


def plan(
    context: SparkContext | None, paths: Sequence[StrPath], shape: Shape, split_size: int | str
) -> tuple[Shape, list[Share]]:
    """Divides the files, and if they have no schema, infers one from all their records."""
    whole = shape.task([absolute(path) for path in paths], "")
    splits = _engine.splits(whole, split_size, context.defaultParallelism if context else 1)
    shares = [Share(number, split) for number, split in enumerate(splits)]
    make_folder(shape.rejects)
    if not _engine.needs_outline(shares[0].task(shape)):
        return shape, shares
    outlines = on_executors(context, shares, lambda share: _engine.outline(share.task(shape)))
    return replace(shape, outline=_engine.merged(outlines)), shares


def on_executors(context: SparkContext | None, shares: list[Share], work: Callable[[Share], T]) -> list[T]:
    """Raises the error of the first share that has a bad record, as one process would."""
    if context is None:
        return [work(share) for share in shares]

    def attempt(share: Share) -> T | planish.Error:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", planish.Notice)
                return work(share)
        except (planish.BadRecordError, planish.UsageError) as error:
            # Spark would try it again to no purpose, and keep only its text.
            return error

    results = []
    for result in context.parallelize(shares, len(shares)).map(attempt).collect():
        if isinstance(result, planish.Error):
            raise result
        results.append(result)
    return results
