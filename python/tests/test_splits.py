"""Wherever a file is divided, its splits give the rows and the rejects of the whole."""

import base64
import gzip
import json
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fastavro
import pyarrow as pa
import pytest
from support import EXAMPLES, ndjson, parsed, record

import planish
from planish.spark._plan import Shape, plan

Maker = Callable[[random.Random], tuple[str, dict[str, Any]]]


def value(r: random.Random, depth: int = 0) -> Any:
    kinds: list[Callable[[], Any]] = [
        lambda: r.choice([None, True, 1, -2.5, 2**63, 1e300]),
        lambda: r.choice(["", "}\n{", '"}\n{"', "é" * r.randrange(300)]),
        lambda: [value(r, depth + 1) for _ in range(r.randrange(3))],
        lambda: {key: value(r, depth + 1) for key in r.sample("abc", r.randrange(3))},
    ]
    return r.choice(kinds[: 4 if depth < 3 else 2])()


def records(r: random.Random) -> list[Any]:
    """Most fields are seen in a few records only, so their types depend on all the splits."""
    wide = [{"wide": {f"k{n}-{key}": {r.choice("xy"): key} for key in range(30)}} for n in range(40)]
    return r.sample([*wide, *({"n": n, f"f{r.randrange(40)}": value(r)} for n in range(110))], 150)


def text(name: str, spell: Callable[[random.Random], bytes], **options: Any) -> Maker:
    def make(r: random.Random) -> tuple[str, dict[str, Any]]:
        Path(name).write_bytes(spell(r))
        return name, options

    return make


def damaged(r: random.Random) -> bytes:
    lines = ndjson(records(r)).splitlines()
    return b"".join((line if r.random() > 0.1 else line[: r.randrange(len(line))]) + b"\n" for line in lines)


def titles(r: random.Random) -> bytes:
    lines = [*(EXAMPLES / "titles.b64").read_bytes().splitlines() * 9, b"not base64!", base64.b64encode(b"\x7f")]
    return b"\n".join([lines[0], *r.choices(lines, k=300)])


def features(r: random.Random) -> bytes:
    """Documents that declare types and a reference system, between features that stand alone."""

    def feature() -> Any:
        return {"attributes": {r.choice("abcde"): r.randrange(9)}, "geometry": {"x": r.random(), "y": 0}}

    def document() -> Any:
        kinds = [
            {"name": name, "type": "esriFieldType" + r.choice(["Integer", "Double"])} for name in r.sample("cdefg", 2)
        ]
        return {"spatialReference": {"wkid": 4326}, "fields": kinds, "features": [feature(), feature()]}

    return ndjson(document() if r.random() < 0.05 else feature() for _ in range(150))


def avro(r: random.Random) -> tuple[str, dict[str, Any]]:
    Path("in").mkdir()
    for name, schema in [("a", record(n="int")), ("b", record(s="string", n="long"))]:
        with open(f"in/{name}.avro", "wb") as file:
            rows = [{"n": n, "s": "x" * r.randrange(50)} for n in range(2000)]
            fastavro.writer(file, schema, rows, codec="deflate", sync_interval=r.randrange(100, 900))
    return "in", {}


DIVISIBLE = {
    "ndjson": text("in.json", lambda r: ndjson(records(r))),
    "windows": text("in.json", lambda r: b"\xef\xbb\xbf" + ndjson(records(r)).replace(b"\n", b" \r\n\r\n")),
    "indented": text("in.json", lambda r: "\n".join(json.dumps(own, indent=0) for own in records(r)).encode()),
    "wrapped": text("in.json", lambda r: ndjson({"rows": [own, own]} for own in records(r)), records="$.rows"),
    "fields": text("in.json", lambda r: ndjson(records(r)), fields={"n": "/n", "w": "$.wide"}),
    "damaged": text("in.json", damaged),
    "thrift": text("in.b64", titles, schema=EXAMPLES / "title.thrift"),
    "esri": text("in.json", features, format="esri"),
    "avro": avro,
}
WHOLE = {
    "array": text("in.json", lambda r: json.dumps(records(r), indent=0).encode()),
    "gzip": text("in.json", lambda r: gzip.compress(ndjson(records(r)), compresslevel=0)),
    "utf-16": text("in.json", lambda r: ndjson(records(r)).decode().encode("utf-16")),
    "csv": text("in.csv", lambda _: b"a,b\n" + b'1,"}\n{"\n' * 1000),
}


@pytest.mark.filterwarnings("ignore::planish.Notice")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", [*DIVISIBLE, *WHOLE])
def test_splits_give_the_whole(kind: str, seed: int) -> None:
    r = random.Random(seed)
    path, options = (DIVISIBLE | WHOLE)[kind](r)
    shape, shares = plan(None, [path], Shape.of(rejects="bad", **options), r.randrange(200, 2000))
    assert (len(shares) > 1) == (kind in DIVISIBLE)

    parts = [planish.Rows(share.task(shape)).to_arrow() for share in shares]
    assert pa.concat_tables(parts).equals(
        planish.flatten(path, rejects="bad.ndjson", **options).to_arrow(), check_metadata=True
    )

    def rejects(files: list[Path]) -> list[Any]:
        return sorted((bad["offset"], bad["raw"]) for file in files for bad in parsed(file.read_bytes()))

    assert rejects(list(Path("bad").iterdir())) == rejects([Path("bad.ndjson")])


def test_a_file_that_has_grown_since_it_was_divided_is_refused() -> None:
    Path("in.json").write_bytes(b'{"n": 1}\n' * 100)
    shape, shares = plan(None, ["in.json"], Shape.of(), 300)
    Path("in.json").write_bytes(b'{"n": 1}\n' * 101)
    with pytest.raises(planish.StorageError, match="changed since it was divided"):
        planish.Rows(shares[0].task(shape)).to_arrow()
