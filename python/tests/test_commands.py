"""Each function gives what its command does."""

import doctest
import pickle
import subprocess
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest
from support import COMMAND, EXAMPLES, ORDERS, ROOT, command, command_table, ndjson, parsed, record

import planish

QUERY = "SELECT customer.address.city, count(*) AS n FROM FLOWFILE GROUP BY 1 ORDER BY 1"
AVSC, FLOW, SPEC = EXAMPLES / "order.avsc", EXAMPLES / "flow.json", EXAMPLES / "spec.json"
TITLES, IDL = EXAMPLES / "titles.b64", EXAMPLES / "title.thrift"


@pytest.mark.parametrize(
    ("rows", "args"),
    [
        (planish.flatten(ORDERS), ["flatten", ORDERS]),
        (planish.flatten(ORDERS, explode="$.items"), ["flatten", ORDERS, "--explode", "$.items"]),
        (planish.flatten(ORDERS, fields={"a": "/items[0]/sku"}), ["flatten", ORDERS, "--field", "a=/items[0]/sku"]),
        (planish.flatten(ORDERS, records="$.items"), ["flatten", ORDERS, "--records", "$.items"]),
        (planish.flatten(TITLES, schema=IDL), ["flatten", TITLES, "--schema", IDL]),
        (planish.convert(ORDERS, schema=AVSC), ["convert", ORDERS, "--schema", AVSC]),
        (planish.validate(ORDERS, AVSC), ["validate", ORDERS, "--schema", AVSC]),
        (planish.sql(QUERY, ORDERS), ["sql", ORDERS, "-e", QUERY]),
        (planish.run(FLOW, ORDERS), ["run", FLOW, "--input", ORDERS]),
        (planish.run(SPEC, ORDERS), ["run", SPEC, "--input", ORDERS]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_rows_equal_the_commands(rows: planish.Rows, args: list[Any]) -> None:
    theirs = command_table(*args)
    assert theirs.num_rows > 0
    assert rows.to_arrow().equals(theirs)
    assert pa.table(rows).equals(theirs)
    assert rows.write("ours.ndjson").rows == theirs.num_rows
    assert parsed(Path("ours.ndjson").read_bytes()) == command(*args)


def test_a_schema_may_be_given_in_any_form() -> None:
    avro = record(n="int")
    Path("r.avsc").write_bytes(ndjson([avro]))
    forms: list[Any] = [avro, ndjson([avro]).decode(), "r.avsc", planish.schema("r.avsc"), pa.schema({"n": pa.int32()})]
    for schema in [*forms, f"\ufeff{forms[1]}"]:
        table = planish.convert(b'{"n": "5", "other": 1}', schema=schema).to_arrow()
        assert (table.to_pydict(), table["n"].type) == ({"n": [5]}, pa.int32())


def test_an_inferred_schema_prints_and_can_be_declared() -> None:
    schema = planish.schema(ORDERS)
    for form in ["tree", "avro", "thrift"]:
        printed = subprocess.run([COMMAND, "schema", ORDERS, "--as", form], capture_output=True, text=True)
        assert schema.to(form) == printed.stdout
    assert str(schema) == schema.to("tree").rstrip()
    with pytest.raises(planish.BadRecordError, match="field `id`"):
        planish.flatten({"id": "x"}, schema=schema).to_arrow()


def test_validate_has_the_commands_switches() -> None:
    schema, records = record(n="int"), ndjson([{"n": "1"}, {"n": 2, "extra": 0}])

    def valid(**switches: Any) -> Any:
        return planish.validate(records, schema, rejects="bad.ndjson", **switches).to_arrow()["n"].to_pylist()

    assert (valid(), valid(strict_types=False), valid(allow_extra_fields=False)) == ([2], [1, 2], [])


def test_sql_joins_tables_of_any_source() -> None:
    Path("q.sql").write_text("SELECT name FROM a JOIN b USING (id)")
    tables: dict[str, Any] = {"a": [{"id": 1}, {"id": 2}], "b": b'{"id": 2, "name": "Brno"}'}
    assert planish.sql(Path("q.sql"), tables=tables).to_arrow().to_pylist() == [{"name": "Brno"}]


def test_hiveql_runs_when_it_is_used_and_not_when_it_is_shown() -> None:
    Path("numbers").mkdir()
    script = "CREATE TABLE t (n INT) LOCATION 'numbers'; INSERT INTO t VALUES (${n}); SELECT n FROM t"
    rows = planish.sql(script, dialect="hive", params={"n": "7"})
    assert "not run just to be shown" in repr(rows) and list(Path("numbers").iterdir()) == []
    assert rows.to_arrow().to_pylist() == [{"n": 7}]


def test_a_bad_record_carries_its_place_and_survives_pickling() -> None:
    rows = planish.flatten(b'{"n": 1}\n{"n": "x"}\n', schema=record(n="int"))
    uses: list[Any] = [rows.to_arrow, rows.to_polars, lambda: list(rows.batches()), lambda: rows.write("out.csv")]
    for use in uses:
        with pytest.raises(planish.BadRecordError) as caught:
            use()
        bad = pickle.loads(pickle.dumps(caught.value))
        assert (bad.input, bad.record, bad.line, bad.column, bad.offset) == ("<bytes>", 2, 2, 7, 9)
        assert (bad.field, bad.expected, bad.found, bad.raw) == ("n", "int32", 'the string "x"', b'{"n": "x"}')
    assert list(Path().iterdir()) == []
    with pytest.raises(pa.ArrowInvalid, match="record 2, field `n`"):
        pa.table(rows)


def test_rejects_are_written_and_counted() -> None:
    rows = planish.flatten(b'{"n": 1}\nnonsense\n{"n": 3}\n', rejects="bad.ndjson")
    assert pa.table(rows)["n"].to_pylist() == [1, 3]
    assert str(rows.summary) == "3 records in: 2 good, 1 rejected; 2 rows out"
    assert [bad["raw"] for bad in parsed(Path("bad.ndjson").read_bytes())] == ["nonsense"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"threds": 1}, TypeError, "unexpected keyword argument `threds`"),
        ({"threads": 0}, ValueError, "`threads`"),
        ({"format": "yaml"}, planish.UsageError, "no input format is called `yaml`"),
        ({"max_record_size": "big"}, planish.UsageError, "expected a size"),
        ({"max_record_size": "10 B"}, planish.BadRecordError, "record 1"),
        ({"fields": ["id"]}, TypeError, "`fields` is a dict"),
        ({"explode": "$.["}, planish.UsageError, "bad path"),
        ({"type": "r"}, planish.UsageError, "needs one"),
        ({"rejects": "no/folder/bad.ndjson"}, OSError, "no/folder"),
    ],
)
def test_bad_arguments_are_named(options: dict[str, Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        planish.flatten(ORDERS, **options).to_arrow()


def test_a_notice_is_a_warning() -> None:
    with pytest.warns(planish.Notice, match="formula"):
        planish.flatten({"a": "=1+1"}).write("out.csv")
    planish.flatten({"a": "=1+1"}).write("out.txt", to="csv", exact_csv=True)
    assert Path("out.txt").read_text() == "a\n=1+1\n"


def test_the_command_has_the_binarys_exit_statuses() -> None:
    def status(*args: str) -> int:
        return subprocess.run([COMMAND, *args], input=b"[", capture_output=True).returncode

    assert [status("--version"), status("flatten"), status("flatten", "missing.json"), status("nonsense")] == [
        0,
        1,
        2,
        2,
    ]


def test_the_documented_examples_hold() -> None:
    Path("examples").symlink_to(EXAMPLES)
    page = (ROOT / "docs/python.md").read_text().replace("```", "\n")
    runner = doctest.DocTestRunner()
    for text in [page, planish.__doc__]:
        outcome = runner.run(doctest.DocTestParser().get_doctest(text, {}, "docs", None, 0))
        assert outcome.attempted > 0 and outcome.failed == 0
