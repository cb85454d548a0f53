"""Checks planish on published examples and public data: real_input.py BINARY FOLDER"""

import json
import subprocess
import sys
import tempfile
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet

# The published examples of the systems that planish runs the definitions of.
EXAMPLES = ["example/nifi", "example/spl", "druid", "example/esri"]


def planish(*args: str | Path, stdin: bytes = b"") -> list[Any]:
    done = subprocess.run([sys.argv[1], "--quiet", *args], input=stdin, stdout=subprocess.PIPE, check=True)
    return [json.loads(line, parse_float=Decimal) for line in done.stdout.splitlines()]


def expect(what: str, got: Any, want: Any) -> None:
    if got != want:
        sys.exit(f"{what}: expected {want!r}, got {got!r}")


def check_accepted_documents(folder: Path) -> None:
    """Each is read alone, so that its own type is inferred, and then all as one mixed column."""
    documents = sorted(folder.glob("*.json"))
    expect("documents", len(documents), 95)
    records = [b'{"v":' + document.read_bytes() + b"}\n" for document in documents]
    for document, record in zip(documents, records, strict=True):
        expect(document.name, len(planish("convert", stdin=record)), 1)
    rows = planish("convert", stdin=b"".join(records))
    for document, row in zip(documents, rows, strict=True):
        want = json.loads(document.read_bytes(), parse_float=Decimal)
        is_text = want is None or isinstance(want, str)
        expect(document.name, row["v"] if is_text else json.loads(row["v"], parse_float=Decimal), want)


def check_catalog(file: Path) -> None:
    rows = planish("flatten", file, "--records", "$.performances", "--explode", "$.prices")
    expect(file.name, (len(rows), sum(row["prices.amount"] for row in rows)), (907, 42356300))


def check_quakes(file: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        out = f"{folder}/quakes.parquet"
        planish("flatten", file, "--format", "json", "--records", "$.features", "-o", out)
        significance = pyarrow.parquet.read_table(out)["properties.sig"].to_pylist()
        expect("pyarrow", (len(significance), sum(significance)), (1707, 104666))
        totals = duckdb.sql(f"SELECT count(*), sum(\"properties.sig\") FROM '{out}'").fetchall()
        expect("DuckDB", totals, [(1707, 104666)])


def check_tutorial_script(folder: Path) -> None:
    """Esri's tutorial, with its tables over the public files."""
    expected = json.loads((folder / "earthquakes-per-county.json").read_text())
    script = f"""
        CREATE EXTERNAL TABLE earthquakes (earthquake_date STRING, latitude DOUBLE, longitude DOUBLE, depth DOUBLE)
        ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '${{root}}/earthquake-data';
        CREATE EXTERNAL TABLE counties (Area string, State string, Name string, BoundaryShape binary)
        ROW FORMAT SERDE 'com.esri.hadoop.hive.serde.EsriJsonSerDe' LOCATION '${{root}}/counties-data';
        {expected["query"]};
    """
    with tempfile.NamedTemporaryFile("w", suffix=".hql") as file:
        print(script, file=file, flush=True)
        rows = planish("run", file.name, "--param", f"root={folder}")
    expect("order", [row["cnt"] for row in rows], [row["cnt"] for row in expected["rows"]])
    expect("counts", sorted(rows, key=lambda row: (-row["cnt"], row["name"])), expected["rows"])


def main() -> None:
    shared = Path(sys.argv[2])
    for only in EXAMPLES:
        cases = [shared / "cases/run.py", sys.argv[1], shared / "cases/examples.jsonl"]
        subprocess.run([sys.executable, *map(str, cases), "--only", only], check=True)
    check_accepted_documents(shared / "public/json-accept")
    check_catalog(shared / "public/json/citm_catalog.json")
    check_quakes(shared / "public/esri/usgs-geojson/usgs-week.geojson")
    check_tutorial_script(shared / "public/esri")
    print("real input: all checks passed")


if __name__ == "__main__":
    main()
