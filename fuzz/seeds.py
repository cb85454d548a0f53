"""Writes a target's first corpus and its dictionary: seeds.py TARGET FOLDER [MORE_CASES.jsonl...]

The seeds are the examples, the files of the cases, and the strings in the tests. The dictionary is
the short strings in the source of the target's parser.
"""

import base64
import hashlib
import json
import re
import struct
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TESTS = ROOT / "crates/planish/tests"
MAX_SIZE = 32 << 10

# What a target's seeds look like, and the source of its parser, under crates/planish-*.
TARGETS = {
    "avro": (rb"^Obj\x01", "schema/src/avro io/src/avro"),
    "csv": (rb"^[\w\"]+[,;\t|].*\n", "decode/src/frame/csv"),
    "druid": (rb"^\s*\{[\s\S]*\"dataSchema\"", "dialects/src/druid"),
    "expressions": (rb"(?i)^(select |with |\$\{|\.\w|\w+\().*$", "sql/src dialects/src/nifi"),
    "flows": (rb"flowContents|<template", "dialects/src/nifi"),
    "framing": (rb"^\s*[\[{]\s*[\"{]", "decode/src/json"),
    "geometry": (
        rb"(?i)^(multi)?(point|line|poly)|^[\0\1]\1\0|^[\[{][\s\S]*\"(geometry|rings|paths|x)\"",
        "decode/src/feature geo/src",
    ),
    "hive": (rb"(?i)^(--|select |with |create |insert |set )", "*/src/hive"),
    "jar": (rb"^\xca\xfe\xba\xbe", "schema/src/thrift/classes"),
    "json": (rb"^\{.*\}\s", "decode/src/json"),
    "paths": (rb"^(\$[.\[]|\.?/|\w+\(\s*[/']).*$", "schema/src/path"),
    "schemas": (
        rb"(?i)^\{\s*\"type\": ?\"record|\bstruct \w+ \{|^create (external )?table|^[ydHE]{2}",
        "schema/src",
    ),
    "spl": (rb"\btype \w+ =|\bcomposite |^tuple<", "*/src/spl"),
    "thrift": (rb"^[\x02-\x1c]|^\{\"\d+\":|^[\w+/]{20,}=*\n", "decode/src/thrift"),
}

# A message of samples/every.thrift in the binary and in the compact protocol.
BINARY = "020001010800030000000b0b00060000000268690c00090600010007000f000b02000000010100"
COMPACT = "112516380268693c140e002911012b0189016b140200"


def strings(source: Path) -> Iterator[str]:
    """The string literals of a Rust file."""
    literal = r'\br(#+)"(.*?)"\1|\'\\?"\'|//[^\n]*|"((?:[^"\\]|\\.)*)"'
    for _, raw, plain in re.findall(literal, source.read_text(), re.DOTALL):
        yield raw or re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), plain)


def avro_file(schema: bytes) -> bytes:
    """A container whose one record is all zeros, which most types take."""

    def sized(text: bytes) -> bytes:
        return bytes([len(text) << 1 & 0x7F | 0x80, len(text) >> 6]) + text

    marker = bytes(16)
    header = b"Obj\1\2" + sized(b"avro.schema") + sized(schema) + b"\0" + marker
    return header + b"\2" + sized(bytes(schema.count(b'"name"'))) + marker


def candidates(more_cases: list[Path]) -> Iterator[bytes]:
    for file in [*ROOT.glob("examples/*"), *ROOT.glob("fuzz/samples/*"), *TESTS.glob("data/*")]:
        yield file.read_bytes()
        if file.suffix == ".avsc":
            yield avro_file(json.dumps(json.loads(file.read_text())).encode())
    with zipfile.ZipFile(TESTS / "data/orchard.jar") as jar:
        yield from map(jar.read, jar.namelist())
    for cases in [*TESTS.glob("cases/*.jsonl"), *more_cases]:
        for case in map(json.loads, cases.read_text().splitlines()):
            yield from (argument.encode() for argument in case["args"])
            for own in case["files"].values():
                yield own.encode() if isinstance(own, str) else base64.b64decode(own["base64"])
    for line in (TESTS / "cases/hive-expressions.tsv").read_text().splitlines():
        yield b"SELECT " + line.split("\t")[0].encode()
    for source in TESTS.glob("all/**/*.rs"):
        yield from (text.encode() for text in strings(source))
    for message in map(bytes.fromhex, [BINARY, COMPACT]):
        yield from [message * 20, (base64.b64encode(message) + b"\n") * 10]
    yield b'{"3":{"i32":11},"13":{"map":["str","lst",1,{"k":["i16",1,1]}]}}\n' * 5
    yield struct.pack("<BIdd", 1, 1, 3, 4)
    yield b"b,i,d,s,D,a\ntrue,1,2.5,x,2024-02-29,\n" + b'false,-7,1e3,"a,""b",,[1]\n' * 12


def words(folders: str) -> set[str]:
    found: set[str] = set()
    for folder in folders.split():
        for source in (ROOT / "crates").glob(f"planish-{folder}/**/*.rs"):
            found.update(word for word in strings(source) if 1 < len(word) < 32)
    return found


def main() -> None:
    target, folder, *more_cases = sys.argv[1:]
    looks, sources = TARGETS[target]
    corpus = Path(folder, "corpus")
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in candidates([Path(cases) for cases in more_cases]):
        if len(seed) <= MAX_SIZE and re.search(looks, seed):
            (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in words(sources))
    Path(folder, "dictionary").write_text("".join(f'"{word}"\n' for word in sorted(escaped)))


if __name__ == "__main__":
    main()
