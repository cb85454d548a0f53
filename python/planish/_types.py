"""The types of the arguments, for type checkers."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

from planish._engine import Schema

StrPath: TypeAlias = str | PathLike[str]


class File(Protocol):
    def read(self, size: int, /) -> bytes | str: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self) -> tuple[object, object]: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


Input: TypeAlias = StrPath | bytes | bytearray | memoryview | File | ArrowArray | ArrowStream | Mapping[str, Any]
Source: TypeAlias = Input | Iterable[Input]
Declared: TypeAlias = StrPath | Mapping[str, Any] | Schema | ArrowSchema


class Running(TypedDict, total=False):
    max_record_size: int | str
    threads: int
    start: Literal["earliest", "latest"]
    until_end: bool
    commit_interval: float | str
    share: str
    skip_lost: bool
    metadata: bool
    kafka: dict[str, str | int | bool]
    kafka_config: StrPath
    schema_registry: str
    metrics: int | str


class Writing(TypedDict, total=False):
    exact_csv: bool
    partition_by: str | Sequence[str]
    append: bool
    overwrite: bool


class Reading(Running, total=False):
    format: str
    type: str
    records: str
