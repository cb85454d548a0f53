"""Holds planish equal to Apache Thrift's JSON protocol and to fastavro, on seeded random types and
values: other_libraries.py BINARY. Apache's Rust library, which the property tests use, has no JSON."""

import base64
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

import fastavro
from thrift.protocol.TJSONProtocol import TJSONProtocol
from thrift.Thrift import TType
from thrift.transport.TTransport import TMemoryBuffer

# By Thrift's name: Avro's name, and the code and method with which Apache's library writes it.
KINDS = {
    "bool": ("boolean", TType.BOOL, "writeBool"),
    "i8": ("int", TType.BYTE, "writeByte"),
    "i16": ("int", TType.I16, "writeI16"),
    "i32": ("int", TType.I32, "writeI32"),
    "i64": ("long", TType.I64, "writeI64"),
    "double": ("double", TType.DOUBLE, "writeDouble"),
    "string": ("string", TType.STRING, "writeString"),
    "binary": ("bytes", TType.STRING, "writeBinary"),
    "list": ("array", TType.LIST, "writeList"),
    "set": ("array", TType.SET, "writeSet"),
    "map": ("map", TType.MAP, "writeMap"),
    "struct": ("record", TType.STRUCT, "writeStruct"),
}


@dataclass(frozen=True)
class Type:
    kind: str
    parts: list["Type"]
    name: str


def random_type(r: random.Random, depth: int, kind: str | None = None) -> Type:
    kind = kind or r.choice(list(KINDS)[: None if depth else 8])
    count = {"struct": r.randint(1, 5), "list": 1, "set": 1, "map": 1}.get(kind, 0)
    return Type(kind, [random_type(r, depth - 1) for _ in range(count)], f"S{r.getrandbits(48)}")


def random_value(r: random.Random, of: Type) -> Any:
    match of.kind:
        case "bool":
            return r.random() < 0.5
        case "double":
            return r.uniform(-1, 1) * 10 ** r.randint(-30, 30)
        case "string":
            return "".join(r.choices('aé"\\\n{}😀', k=r.randrange(6)))
        case "binary":
            return r.randbytes(r.randrange(6))
        case "list" | "set":
            return [random_value(r, of.parts[0]) for _ in range(r.randrange(4))]
        case "map":
            return {str(r.randint(-9, 9)): random_value(r, of.parts[0]) for _ in range(r.randrange(4))}
        case "struct":
            return {f"f{n}": random_value(r, part) if r.random() < 0.8 else None for n, part in enumerate(of.parts)}
    half = 1 << int(of.kind[1:]) - 1
    return r.choice([-half, half - 1, r.randrange(-half, half)])


def idl(of: Type, structs: list[str]) -> str:
    parts = [idl(part, structs) for part in of.parts]
    if of.kind == "struct":
        structs.append(f"struct {of.name} {{ {' '.join(f'{n + 1}: {part} f{n}' for n, part in enumerate(parts))} }}")
        return of.name
    return f"{of.kind}<{'i32, ' * (of.kind == 'map')}{parts[0]}>" if parts else of.kind


def write_thrift(out: Any, of: Type, value: Any) -> None:
    method, codes = KINDS[of.kind][2], [KINDS[part.kind][1] for part in of.parts]
    if not of.parts:
        getattr(out, method)(value)
        return
    if of.kind == "struct":
        out.writeStructBegin("")
        for n, member in enumerate(value.values()):
            if member is not None:
                out.writeFieldBegin("", codes[n], n + 1)
                write_thrift(out, of.parts[n], member)
                out.writeFieldEnd()
    else:
        getattr(out, f"{method}Begin")(*[TType.I32] * (of.kind == "map"), codes[0], len(value))
        for item in value:
            if of.kind == "map":
                out.writeI32(int(item))
            write_thrift(out, of.parts[0], value[item] if of.kind == "map" else item)
    getattr(out, f"{method}End")()


def avro(of: Type) -> Any:
    name, parts = KINDS[of.kind][0], [avro(part) for part in of.parts]
    if name == "record":
        fields = [{"name": f"f{n}", "type": ["null", part]} for n, part in enumerate(parts)]
        return {"type": name, "name": of.name, "fields": fields}
    return {"type": name, "values" if name == "map" else "items": parts[0]} if parts else name


def convert(*args: str | Path, fraction: Callable[[str], Any] = float) -> list[Any]:
    done = subprocess.run([sys.argv[1], "--quiet", "convert", *args], stdout=subprocess.PIPE, check=True)
    return [json.loads(line, parse_float=fraction) for line in done.stdout.splitlines()]


def check(seed: int, folder: Path) -> None:
    r = random.Random(seed)
    root = random_type(r, 3, "struct")
    records = [random_value(r, root) for _ in range(30)]
    rows = json.loads(json.dumps(records, default=lambda binary: base64.b64encode(binary).decode()))

    structs: list[str] = []
    idl(root, structs)
    (folder / "s.thrift").write_text("\n".join(structs))
    messages = TMemoryBuffer()
    for record in records:
        write_thrift(TJSONProtocol(messages), root, record)
    (folder / "in.bin").write_bytes(messages.getvalue())
    if convert(folder / "in.bin", "--schema", folder / "s.thrift") != rows:
        sys.exit(f"seed {seed}: Thrift's JSON protocol is misread")

    with (folder / "in.avro").open("wb") as file:
        codec = r.choice(["null", "deflate", "snappy", "zstandard"])
        fastavro.writer(file, avro(root), records, codec=codec, sync_interval=200)
    if convert(folder / "in.avro") != rows:
        sys.exit(f"seed {seed}: Avro is misread")
    convert(folder / "in.avro", "-o", folder / "out.avro")
    with (folder / "out.avro").open("rb") as written:
        if list(fastavro.reader(written)) != records:
            sys.exit(f"seed {seed}: fastavro reads other records than were written")


def logical(name: str, kind: str, /, **more: Any) -> Any:
    return {"type": kind, "logicalType": name, **more}


def check_rarer_avro(seed: int, folder: Path) -> None:
    """Logical types, unions and recursion, each as a column and within a value that is held as JSON."""
    r = random.Random(seed)

    def digits(count: int) -> Decimal:
        return Decimal(f"{r.randint(1 - 10**count, 10**count - 1)}e-2")

    fields: dict[str, tuple[Any, Callable[[], Any]]] = {
        "short": (logical("decimal", "fixed", name="F", size=9, precision=20, scale=2), lambda: digits(20)),
        "long": (logical("decimal", "bytes", precision=70, scale=2), lambda: digits(r.randint(1, 70))),
        "day": (logical("date", "int"), lambda: date(1970, 1, 1) + timedelta(r.randint(-700_000, 2_000_000))),
        "id": (logical("uuid", "string"), lambda: UUID(int=r.getrandbits(128))),
        "symbol": ({"type": "enum", "name": "E", "symbols": ["A", "B"]}, lambda: r.choice("AB")),
        "single": ("float", lambda: r.randint(-999, 999) / 4),
        "union": (["long", "null", "string", {"type": "array", "items": "null"}], lambda: r.choice(branches)),
        "next": (["R", "null"], lambda: record() if r.random() < 0.5 else None),
    }
    branches = [7, None, "7", [None, None]]

    def record() -> Any:
        return {name: make() for name, (_, make) in fields.items()}

    def spelt(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: spelt(member) for key, member in value.items()}
        return str(value) if isinstance(value, date | UUID) else value

    records = [record() for _ in range(30)]
    with (folder / "in.avro").open("wb") as file:
        schema = {"type": "record", "name": "R", "fields": [{"name": n, "type": t} for n, (t, _) in fields.items()]}
        fastavro.writer(file, schema, records)
    if convert(folder / "in.avro", fraction=Decimal) != list(map(spelt, records)):
        sys.exit(f"seed {seed}: Avro's rarer types are misread")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(60):
            check(seed, Path(folder))
            check_rarer_avro(seed, Path(folder))
    print("other libraries: all checks passed")


if __name__ == "__main__":
    main()
