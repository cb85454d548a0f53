"""The same seeded records in each format that planish reads, for matrix.py."""

import json
import random
import struct
from collections.abc import Callable
from pathlib import Path

import duckdb
import fastavro
import pyarrow as pa

from bench import CACHE, write
from datasets import BOOL, CITIES, FLOAT, INT, TEXT, Record, prose, schema
from datasets import struct as record_of
from formats import made

SCHEMA = schema(
    id=INT,
    at=INT,
    driver=record_of(name=TEXT, rating=FLOAT),
    route=record_of(origin=TEXT, destination=TEXT, km=FLOAT),
    paid=BOOL,
    remark=TEXT,
)


def trip(r: random.Random, n: int) -> Record:
    return {
        "id": n,
        "at": 1_700_000_000_000 + n * 911 + r.randrange(900),
        "driver": {"name": f"driver-{r.randrange(3000)}", "rating": r.randrange(10, 51) / 10},
        "route": {"origin": r.choice(CITIES), "destination": r.choice(CITIES), "km": round(r.uniform(0, 400), 3)},
        "paid": r.random() < 0.8,
        "remark": prose(r, 2, 12),
    }


def binary_thrift(record: Record) -> bytes:
    """Fields are numbered in order, from 1."""
    parts = []
    for number, value in enumerate(record.values(), 1):
        if isinstance(value, dict):
            parts.append(struct.pack(">bh", 12, number) + binary_thrift(value))
        elif isinstance(value, str):
            parts.append(struct.pack(">bhi", 11, number, len(value.encode())) + value.encode())
        else:
            tag, code = {bool: (2, "?"), float: (4, "d"), int: (10, "q")}[type(value)]
            parts.append(struct.pack(f">bh{code}", tag, number, value))
    return b"".join(parts) + b"\0"


def idl(name: str, kind: pa.StructType) -> str:
    scalars = {INT: "i64", FLOAT: "double", TEXT: "string", BOOL: "bool"}
    inner = "".join(idl(field.name.title(), field.type) for field in kind if field.type not in scalars)
    fields = (f"{n}: optional {scalars.get(f.type, f.name.title())} {f.name}" for n, f in enumerate(kind, 1))
    return f"{inner}struct {name} {{ {', '.join(fields)} }}\n"


def source(form: str, size: int, seed: int, avsc: Path, select: Callable[[str], str]) -> Path:
    """The records that are `size` bytes as NDJSON, or one, in the format `form`. CSV has them flat."""

    def generate(path: Path) -> None:
        r = random.Random(seed)
        lines = (json.dumps(trip(r, n), ensure_ascii=False, separators=(",", ":")).encode() for n in range(size + 1))
        write(path, "ndjson", lines, size)

    lines = made(CACHE / f"trips-{size}-{seed}.ndjson", generate)

    def convert(path: Path) -> None:
        rows = f"read_json('{lines}')"
        with lines.open() as text, path.open("wb") as file:
            if form == "avro":
                fastavro.writer(file, json.loads(avsc.read_text()), map(json.loads, text))
            elif form == "thrift":
                file.writelines(binary_thrift(json.loads(line)) for line in text)
            else:
                duckdb.sql(f"COPY ({select(rows) if form == 'csv' else f'FROM {rows}'}) TO '{path}' (FORMAT {form})")

    return made(lines.with_suffix(f".{form}"), convert)
