"""From what a caller gives as a source to the engine's inputs."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import TYPE_CHECKING, Any

from planish._engine import Input

if TYPE_CHECKING:
    from planish._types import File, Source

READ_SIZE = 1 << 20


def inputs(source: Source) -> list[Input]:
    """Whatever can be read only once is read now, so that the rows can be asked for later, and again."""
    items: Iterable[Any] = source if isinstance(source, Iterable) and not _is_one(source) else [source]
    if isinstance(items, list | tuple) and len(items) > 1 and any(map(_is_arrow, items)):
        raise TypeError("a column of messages must be the only source; join several with pyarrow.chunked_array")
    return [own for are_records, run in groupby(items, _is_record) for own in _run(run, are_records)]


def _run(items: Iterable[Any], are_records: bool) -> Iterable[Input]:
    return [Input.copy("<records>", map(_line, items))] if are_records else map(_input, items)


def _is_record(item: object) -> bool:
    return isinstance(item, Mapping)


def _is_one(source: object) -> bool:
    is_file = hasattr(source, "read")
    return isinstance(source, str | bytes | bytearray | memoryview | Mapping) or is_file or _is_arrow(source)


def _is_arrow(item: object) -> bool:
    return hasattr(item, "__arrow_c_array__") or hasattr(item, "__arrow_c_stream__")


def _input(item: Any) -> Input:
    if isinstance(item, Input):
        return item
    if isinstance(item, str | os.PathLike):
        return _named(os.fsdecode(item))
    if isinstance(item, bytes | bytearray | memoryview):
        return Input.bytes(bytes(item))
    if _is_arrow(item):
        return Input.messages(item)
    if hasattr(item, "read"):
        name = getattr(item, "name", None)
        return Input.copy(name if name and isinstance(name, str) else "<file>", _pieces(item))
    raise TypeError(f"a source is a path, a URL, bytes, a file, a dict or an Arrow column, not {type(item).__name__}")


def _named(name: str) -> Input:
    if name == "-":
        return _input(sys.stdin.buffer)
    if name.lstrip().startswith(('{"', "{\n", "{ ", "[{", "[\n", "[ ")):
        raise TypeError("a str is a path or a URL; give JSON text as bytes, with .encode()")
    return Input.pattern(name)


def _pieces(file: File) -> Iterator[bytes]:
    while piece := file.read(READ_SIZE):
        yield piece.encode() if isinstance(piece, str) else bytes(piece)


def _line(record: Any) -> bytes:
    return json.dumps(dict(record)).encode() + b"\n"
