#!/usr/bin/env python3
"""Time every input format against every output, through each interface, and check the rows.

    cargo build --release --bin planish --example flatten_file
    pip install -r requirements.txt ..        # the second is planish itself
    matrix.py --planish PATH [--mb 256] [--runs 3] [--need 2.0] [INTERFACE | INPUT/OUTPUT ...]

Each job flattens the same trips: one record, 1 MiB and --mb MiB of them as NDJSON. The command line
is timed as a whole process, Rust and Python within theirs, and a peer warm, within this one.
Definitions read NDJSON, and no peer reads Thrift.
"""

import itertools
import json
import math
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import deltalake
import duckdb
import polars as pl
import pyarrow as pa
from chdb import session

import spl
import trips
from bench import CACHE, avro
from flows import validate_then_query
from formats import options, timed
from jobs import Job, Task, quoted

INPUTS = ["ndjson", "csv", "avro", "thrift", "parquet"]
OUTPUTS = ["parquet", "ndjson", "csv", "arrow", "avro", "delta"]
DEFINITIONS = {"nifi": "flow.json", "druid": "spec.json", "hive": "hql", "spl": "spl"}
INTERFACES = ["flatten", "sql", "rust", "python", *DEFINITIONS]
AVSC, IDL = CACHE / "trips.avsc", CACHE / "trips.thrift"
TASK = Task(Job("trips"), trips.SCHEMA, Path(), AVSC, Path())
LEAVES = TASK.leaves()
IN_PYTHON = """import planish, sys, time
start = time.perf_counter()
planish.flatten(sys.argv[1], schema=(sys.argv[3:] or [None])[0]).write(sys.argv[2])
print(time.perf_counter() - start)"""


def definition(interface: str, source: Path, binary: str) -> str:
    if interface == "nifi":
        return validate_then_query(AVSC.read_text(), TASK.select("FLOWFILE", "_"))
    if interface == "druid":
        kinds = {"id": "long", "rating": "double", "km": "double"}
        paths = [path for path in LEAVES if path != ["at"]]
        columns = [{"name": "_".join(path), "type": kinds.get(path[-1], "string")} for path in paths]
        fields = [{"type": "path", "name": "_".join(path), "expr": "$." + ".".join(path)} for path in paths]
        data = {
            "dataSource": "trips",
            "timestampSpec": {"column": "at", "format": "millis"},
            "dimensionsSpec": {"dimensions": columns},
            "granularitySpec": {"rollup": False},
        }
        reading = {
            "inputSource": {"type": "local", "files": [str(source)]},
            "inputFormat": {"type": "json", "flattenSpec": {"fields": fields}},
        }
        return json.dumps({"type": "index_parallel", "spec": {"dataSchema": data, "ioConfig": reading}})
    types = subprocess.check_output([binary, "schema", AVSC, "--as", interface], text=True)
    if interface == "hive":
        columns_in = types[types.index("(") : types.rindex(")") + 1]
        table = f"CREATE TABLE trips {columns_in} ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe';"
        return table + TASK.select("trips", "_").replace('"', "`")
    return spl.parsing(types, source)


def ours(interface: str, source: Path, out: Path, binary: str) -> Callable[[], float]:
    schema = {".ndjson": [AVSC], ".thrift": [IDL]}.get(source.suffix, [])
    if interface in ("rust", "python"):
        example = [Path(binary).parent / "examples/flatten_file"]
        program = example if interface == "rust" else [sys.executable, "-c", IN_PYTHON]
        return lambda: float(subprocess.check_output([*program, source, out, *schema]))
    args: list[str | Path] = [interface, source, *(f"--schema={file}" for file in schema)]
    if interface == "sql":
        args += ["-e", select("FLOWFILE", source)]
    elif interface in DEFINITIONS:
        file = CACHE / f"trips.{DEFINITIONS[interface]}"
        file.write_text(definition(interface, source, binary))
        args = ["run", file, "--input", source]
    return partial(timed, lambda: subprocess.run([binary, *args, "-o", out, "--quiet"], check=True))


def select(table: str, source: Path) -> str:
    return f"SELECT * FROM {table}" if source.suffix == ".csv" else TASK.select(table, "_")


def with_duckdb(source: Path, out: Path) -> object:
    to = {".parquet": "parquet", ".ndjson": "json", ".csv": "csv"}[out.suffix]
    reader = {".ndjson": "read_json", ".csv": "read_csv", ".parquet": "read_parquet"}[source.suffix]
    return duckdb.sql(f"COPY ({select(f'{reader}({str(source)!r})', source)}) TO '{out}' (FORMAT {to})")


def with_clickhouse(source: Path, out: Path) -> object:
    names = {".ndjson": "JSONEachRow", ".csv": "CSVWithNames", ".avro": "Avro", ".parquet": "Parquet"}
    rows = select(f"file('{source}', {names[source.suffix]})", source)
    return CLICKHOUSE.query(f"INSERT INTO FUNCTION file('{out}', {(names | {'.arrow': 'Arrow'})[out.suffix]}) {rows}")


def with_polars(source: Path, out: Path) -> object:
    readers: dict[str, Any] = {".ndjson": pl.scan_ndjson, ".csv": pl.scan_csv, ".parquet": pl.scan_parquet}
    rows = pl.read_avro(source).lazy() if source.suffix == ".avro" else readers[source.suffix](source)
    if source.suffix != ".csv":
        rows = rows.select(pl.sql_expr(quoted(path)).alias("_".join(path)) for path in LEAVES)
    writers: dict[str, Callable[[], object]] = {
        ".parquet": lambda: rows.sink_parquet(out, compression="snappy"),
        ".ndjson": lambda: rows.sink_ndjson(out),
        ".csv": lambda: rows.sink_csv(out),
        ".arrow": lambda: rows.sink_ipc(out),
        ".avro": lambda: rows.collect().write_avro(out, "snappy", name="trip"),
        ".delta": lambda: deltalake.write_deltalake(out, rows.collect()),
    }
    return writers[out.suffix]()


CLICKHOUSE = session.Session()
CLICKHOUSE.query(
    "SET output_format_parquet_compression_method = 'snappy', output_format_avro_codec = 'snappy',"
    " output_format_arrow_compression_method = 'none'"
)
PEERS = {"DuckDB": with_duckdb, "ClickHouse": with_clickhouse, "Polars": with_polars}


def best(run: Callable[[], float], out: Path, runs: int) -> float:
    def afresh() -> float:
        shutil.rmtree(out) if out.is_dir() else out.unlink(missing_ok=True)
        return run()

    return min(afresh() for _ in range(runs))


def fastest_peer(source: Path, to: str, runs: int) -> tuple[float, str]:
    """Of those that have both formats."""
    out, times = CACHE / f"matrix-peer.{to}", []
    for name, run in PEERS.items():
        with suppress(KeyError):
            times.append((best(partial(timed, partial(run, source, out)), out, runs), name))
    return min(times, default=(math.inf, "no peer"))


def digest(path: Path) -> Any:
    """Of the columns that every interface leaves at the top, as another library reads them."""
    readers: dict[str, Any] = {".arrow": pl.read_ipc, ".avro": pl.read_avro, ".delta": pl.read_delta}
    rows = duckdb.from_arrow(readers[path.suffix](path)) if path.suffix in readers else duckdb.sql(f"FROM '{path}'")
    return rows.aggregate("count(*), sum(hash(id, remark))").fetchall()


def main() -> None:
    args = options(__doc__, [*INTERFACES, "or INPUT/OUTPUT"]).parse_args()
    CACHE.mkdir(exist_ok=True)
    AVSC.write_text(json.dumps(avro(pa.struct(trips.SCHEMA), itertools.count())))
    IDL.write_text(trips.idl("Trip", pa.struct(trips.SCHEMA)))
    interfaces = [name for name in INTERFACES if name in args.names] or INTERFACES
    pairs = [name.split("/") for name in args.names if "/" in name] or itertools.product(INPUTS, OUTPUTS)
    file = partial(trips.source, seed=args.seed, avsc=AVSC, select=partial(TASK.select, dot="_"))
    is_short = False
    for (form, to), size in itertools.product(pairs, (0, 1 << 20, args.mb << 20)):
        source, out = file(form, size), CACHE / f"matrix-planish.{to}"
        (theirs, peer), wanted = fastest_peer(source, to, args.runs), digest(file("parquet", size))
        line = f"{form + '/' + to:16} {size >> 20:4} MiB  {peer:10} {theirs * 1e3:7.1f} ms"
        for interface in interfaces:
            if interface in DEFINITIONS and form != "ndjson":
                continue
            seconds = best(ours(interface, source, out, args.planish), out, args.runs)
            if digest(out) != wanted:
                sys.exit(f"{form}/{to}: the rows of {interface} differ from the input's")
            line += f"  {interface} {seconds * 1e3:.1f} ms" + f" {theirs / seconds:.1f}x" * (theirs < math.inf)
            is_short |= size > 1 << 20 and theirs / seconds < args.need
        print(line, flush=True)
    sys.exit(is_short)


if __name__ == "__main__":
    main()
