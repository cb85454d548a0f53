"""What may be given as a source."""

import base64
import gzip
import io
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pytest
from support import EXAMPLES, ndjson, parsed, record

import planish

TEXT = '{"n": 1, "at": {"city": "Zürich"}}\n{"n": 2}\n'
ROWS = [{"n": 1, "at.city": "Zürich"}, {"n": 2, "at.city": None}]
LINES = TEXT.splitlines()


def rows(source: Any, **options: Any) -> Any:
    return planish.flatten(source, **options).to_arrow().to_pylist()


@pytest.mark.parametrize(
    "source",
    [
        TEXT.encode(),
        bytearray(TEXT.encode()),
        memoryview(TEXT.encode()),
        gzip.compress(TEXT.encode()),
        TEXT.encode("utf-16"),
        io.StringIO(TEXT),
        io.BytesIO(TEXT.encode()),
        parsed(TEXT.encode()),
        iter(parsed(TEXT.encode())),
        [LINES[0].encode(), {"n": 2}],
        pa.array(LINES),
        pa.array(["[", *LINES])[1:],
        pa.array([LINES[0], None, LINES[1]], pa.large_binary()),
        pa.array(LINES).dictionary_encode(),
        pa.chunked_array([LINES[:1], [], LINES[1:]]),
        pa.table({"value": LINES}),
        pl.Series(LINES),
    ],
    ids=lambda source: type(source).__name__,
)
def test_every_kind_of_source_gives_the_same_rows(source: Any) -> None:
    assert rows(source) == ROWS


def test_paths_folders_and_globs() -> None:
    Path("in").mkdir()
    for number, line in enumerate(LINES):
        Path(f"in/{number}.json").write_text(line, encoding="utf-8")
    for source in ["in", Path("in"), "in/*.json", ["in/0.json", Path("in/1.json")], sorted(Path("in").iterdir())]:
        assert rows(source) == ROWS


def test_a_file_object_is_named_and_may_be_closed_before_its_rows_are_used() -> None:
    Path("in.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(400_000)))
    with open("in.csv", "rb") as file:
        table = planish.flatten(file)
    first, second = table.batches(), table.batches()
    pairs = list(zip(first, second, strict=True))
    assert all(ours.equals(theirs) for ours, theirs in pairs)
    assert pa.Table.from_batches(pair[0] for pair in pairs)["n"].to_pylist() == list(range(400_000))


def test_the_error_of_a_file_object_is_passed_on() -> None:
    with pytest.raises(EOFError):
        planish.flatten(gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(TEXT.encode())[:-9])))


def test_messages_may_be_thrift_or_avro() -> None:
    titles, idl = EXAMPLES / "titles.b64", EXAMPLES / "title.thrift"
    messages = pa.array([base64.b64decode(line) for line in titles.read_bytes().splitlines()])
    assert rows(messages, schema=idl) == rows(titles, schema=idl)
    assert rows(pa.array([b"\x02", b"\x03"]), format="avro", schema=record(n="int")) == [{"n": 1}, {"n": -2}]


def test_a_bad_message_harms_no_other() -> None:
    messages = pa.array(['{"n": 1}', '{"n":', "2}", '{\n"n": 4\n}'])
    assert rows(messages, rejects="bad.ndjson") == [{"n": 1}, {"n": 4}]
    assert [(bad["record"], bad["raw"]) for bad in parsed(Path("bad.ndjson").read_bytes())] == [
        (2, '{"n":'),
        (3, "2}"),
    ]
    with pytest.raises(planish.BadRecordError) as caught:
        rows(pa.array([ndjson([{"n": 1}]), None, ndjson([{"n": "x"}])]), schema=record(n="int"))
    assert (caught.value.record, caught.value.field) == (3, "n")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (5, "not int"),
        (TEXT, "give JSON text as bytes"),
        (pa.array([1]), "text or binary"),
        ([pa.array(["{}"]), b"{}"], "the only source"),
        (pa.table({"a": ["{}"], "b": ["{}"]}), "one column"),
    ],
)
def test_what_is_no_source_is_refused(source: Any, message: str) -> None:
    with pytest.raises(TypeError, match=message):
        planish.flatten(source)
