"""The result as other libraries, notebooks and signals meet it."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import ORDERS, ndjson, record

import planish


def test_arrow_libraries_take_the_rows() -> None:
    rows = planish.flatten(ORDERS, explode="$.items")
    want = [2, 7, 4, None]
    assert pa.table(rows)["items.qty"].to_pylist() == want
    assert pl.DataFrame(rows)["items.qty"].to_list() == rows.to_polars()["items.qty"].to_list() == want
    assert [row[0] for row in duckdb.sql('SELECT "items.qty" FROM rows').fetchall()] == want
    assert pd.DataFrame.from_arrow(rows)["items.qty"].sum() == 13


def test_pandas_keeps_a_large_integer_beside_a_null() -> None:
    assert planish.flatten([{"n": 2**53 + 1}, {}]).to_pandas()["n"][0] == 2**53 + 1


def test_nothing_is_read_until_the_rows_are_used() -> None:
    rows = planish.flatten("in.json")
    for n in [1, 2]:
        Path("in.json").write_bytes(ndjson([{"n": n}]))
        assert pa.table(rows).to_pylist() == [{"n": n}]


def test_a_field_and_a_type_that_come_last_still_count() -> None:
    records = [{"n": n, "pad": "x" * 100} for n in range(50_000)]
    table = planish.flatten(ndjson([*records, {"n": 0.5, "late": True}])).to_arrow()
    assert table["n"].to_pylist() == [*range(50_000), 0.5]
    assert table["late"].null_count == 50_000


def test_rows_that_are_left_unread_write_no_rejects() -> None:
    rows = planish.flatten(b"bad\n" + b'{"n": 1}\n' * 2_000_000, schema=record(n="int"), rejects="bad.ndjson")
    assert next(rows.batches())["n"][0].as_py() == 1
    assert (os.listdir(), rows.summary) == ([], None)


def test_a_notebook_shows_the_first_rows_as_text() -> None:
    rows = planish.flatten([{"<b>": "<script>\x1b", "n": n} for n in range(100)])
    page = rows._repr_html_() or ""
    assert "<th>&lt;b&gt;</th>" in page and "<script>" not in page
    assert page.count("<tr>") == 12 and "the first 10 rows, 2 columns" in page
    assert "\x1b" not in repr(rows)
    assert rows.columns == ["<b>", "n"]


@pytest.mark.parametrize("use", [planish.Rows.to_arrow, pa.table, pl.DataFrame, lambda rows: rows.write("out.csv")])
def test_other_threads_run_meanwhile(use: object) -> None:
    """The input is a pipe that only another Python thread fills."""
    os.mkfifo("in.json")
    feeder = threading.Thread(target=Path("in.json").write_bytes, args=[b'{"n": 1}\n' * 500_000])
    feeder.start()
    rows = planish.flatten("in.json", schema=record(n="int"))
    assert callable(use) and use(rows) is not None
    feeder.join()
    assert rows.summary and rows.summary.rows == 500_000


@pytest.mark.parametrize("use", ["rows.to_arrow()", "rows.write('out.parquet')", "pyarrow.table(rows)"])
def test_ctrl_c_stops_an_endless_job_and_leaves_no_file(use: str) -> None:
    script = f"""if True:
        import planish, pyarrow, time
        rows = planish.flatten("/dev/stdin", schema={record(n="int")})
        try: {use}
        except Exception: time.sleep(0)"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
    ) as job:
        assert job.stdin and job.stderr
        lines = ndjson([{"n": 1, "pad": "x" * 1000}]) * 4000
        job.stdin.write(lines)
        job.send_signal(signal.SIGINT)
        with pytest.raises(BrokenPipeError):
            for _ in range(10_000):
                job.stdin.write(lines)
        assert b"KeyboardInterrupt" in job.stderr.read()
    assert job.returncode != 0 and os.listdir() == []
