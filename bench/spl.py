#!/usr/bin/env python3
"""Time an SPL job, from_json and the message decoder on each data set, and check their output.

    cargo build --release --bin planish --example time_messages
    spl.py --planish PATH [--messages PATH] [--mb 256] [--seed 1] [--runs 3] [--need 2.0] [JOB ...]

planish is timed as a whole process, and a peer after its start-up. The message decoder and
arrow-json's are timed in one process, on one thread, with the messages in memory.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet
from chdb import session

from bench import CACHE, fingerprint, generate, task_for
from formats import Race, judge, made, options, planish, timed
from jobs import Task

MOST_OVER_CONVERT = 1.3
# For each data set: a job of bench.py that reads it, and the fields to group by and to sum.
DATASETS = {"transactions": "flatten", "events": "flatten-wide", "orders": "explode"}
GROUP_SUM = {
    "transactions": ("transaction.currency", "transaction.GEO.address"),
    "events": ("type", "repo.stats.stars"),
    "orders": ("customer.city", "customer.id"),
}
APPLICATION = """
composite Main {{ graph
    stream<rstring jsonString> Lines = FileSource() {{ param file : "{source}"; format : line; }}
    stream<{root}> Parsed = JSONToTuple(Lines) {{ }}
}}
"""


@dataclass(frozen=True)
class Spelling:
    """How one engine writes a type."""

    scalars: tuple[str, str, str, str]
    array: str
    struct: str
    field: str

    def of(self, kind: pa.DataType) -> str:
        if pa.types.is_struct(kind):
            return self.struct.format(", ".join(self.field.format(f.name, self.of(f.type)) for f in kind))
        if pa.types.is_list(kind):
            return self.array.format(self.of(kind.value_type))
        return self.scalars[["string", "int64", "double", "bool"].index(str(kind))]


HIVE = Spelling(("string", "bigint", "double", "boolean"), "array<{}>", "struct<{}>", "{}:{}")
DUCKDB = Spelling(('"VARCHAR"', '"BIGINT"', '"DOUBLE"', '"BOOLEAN"'), "[{}]", "{{{}}}", '"{}":{}')
CLICKHOUSE = Spelling(
    ("Nullable(String)", "Nullable(Int64)", "Nullable(Float64)", "Nullable(Bool)"), "Array({})", "Tuple({})", "{} {}"
)


def parsing(types: str, source: Path) -> str:
    """An application that parses the lines of `source` as the last of `types`."""
    return types + APPLICATION.format(source=source, root=re.findall(r"^type (\w+)", types, re.MULTILINE)[-1])


def application(task: Task, binary: str) -> Race:
    file, ours, plain = CACHE / "parse.spl", CACHE / "out-planish.parquet", CACHE / "out-convert.parquet"
    types = subprocess.run([binary, "schema", task.avsc, "--as", "spl"], check=True, capture_output=True, text=True)
    file.write_text(parsing(types.stdout, task.source))
    rivals = {"convert": lambda: planish(binary, ["convert", task.source, "--schema", file, "-o", plain])[0]}
    return Race(
        ["run", file, "-o", ours], rivals, lambda: fingerprint(ours) == fingerprint(plain), 1 / MOST_OVER_CONVERT
    )


def texts(task: Task) -> Path:
    """The records as the one text column of a Parquet file, with row groups for every engine's threads."""

    def write(path: Path) -> None:
        table = pa.table({"doc": task.source.read_text().rstrip("\n").split("\n")})
        pyarrow.parquet.write_table(table, path, row_group_size=1 << 16)

    return made(task.source.with_suffix(".texts.parquet"), write)


def parsers(task: Task, kind: pa.DataType) -> tuple[str, str, str, polars.LazyFrame]:
    """Each engine's query for the column `j` of values: planish, DuckDB, ClickHouse and Polars."""
    source, dtype = texts(task), polars.DataFrame(pa.table({"j": pa.array([], kind)})).schema["j"]
    return (
        f"SELECT from_json(doc, '{HIVE.of(kind)}') AS j FROM FLOWFILE",
        f"SELECT json_transform(doc, '{DUCKDB.of(kind)}') AS j FROM '{source}'",
        f"SELECT JSONExtract(assumeNotNull(doc), '{CLICKHOUSE.of(kind)}') AS j FROM file('{source}', Parquet)",
        polars.scan_parquet(source).select(j=polars.col("doc").str.json_decode(dtype)),
    )


def timings(runs: dict[str, Callable[[], object]]) -> dict[str, Callable[[], float]]:
    return {name: partial(timed, run) for name, run in runs.items()}


def to_parquet(task: Task, _binary: str) -> Race:
    """Every field, to Parquet."""
    ours, duck, click, frame = parsers(task, pa.struct(task.schema))
    out = {name: CACHE / f"out-{name}.parquet" for name in ("planish", "duckdb", "clickhouse", "polars")}
    db = session.Session()
    db.query("SET output_format_parquet_compression_method = 'snappy', engine_file_truncate_on_insert = 1")
    runs: dict[str, Callable[[], object]] = {
        "duckdb": lambda: duckdb.sql(f"COPY ({duck}) TO '{out['duckdb']}'"),
        "clickhouse": lambda: db.query(f"INSERT INTO FUNCTION file('{out['clickhouse']}', Parquet) {click}"),
        "polars": lambda: frame.sink_parquet(out["polars"], compression="snappy"),
    }

    def agrees() -> bool:
        mine, theirs = out["planish"], out["duckdb"]
        return fingerprint(mine) == fingerprint(theirs) and mine.stat().st_size <= 1.15 * theirs.stat().st_size

    return Race(["sql", texts(task), "-e", ours, "-o", out["planish"]], timings(runs), agrees)


def group_and_sum(task: Task, _binary: str, *, is_narrow: bool) -> Race:
    """Two fields, of the whole type or of one that has no others."""
    key, value = GROUP_SUM[task.job.dataset]
    narrow = replace(task, job=replace(task.job, group_sum=(key, value))).needed()
    ours, duck, click, frame = parsers(task, pa.struct(narrow if is_narrow else task.schema))
    amount = "length(j.{})" if task.job.dataset == "transactions" else "j.{}"
    query = f"SELECT j.{key} AS k, sum({amount.format(value)}) AS total FROM ({{}}) AS parsed GROUP BY 1"

    def leaf(path: str) -> polars.Expr:
        return reduce(lambda above, name: above.struct.field(name), path.split("."), polars.col("j"))

    summand = leaf(value).str.len_chars() if "length" in amount else leaf(value)
    out, db = CACHE / "out-planish.ndjson", session.Session()
    runs: dict[str, Callable[[], object]] = {
        "duckdb": lambda: duckdb.sql(query.format(duck)).fetchall(),
        "clickhouse": lambda: db.query(query.format(click)),
        "polars": lambda: frame.group_by(leaf(key).alias("k")).agg(summand.sum()).collect(engine="streaming"),
    }

    def agrees() -> bool:
        return set(duckdb.sql(f"FROM '{out}'").fetchall()) == set(duckdb.sql(query.format(duck)).fetchall())

    return Race(["sql", texts(task), "-e", query.format(ours), "-o", out], timings(runs), agrees)


def messages(name: str, task: Task, args: argparse.Namespace) -> bool:
    """Print the decoders' figures and return whether they are good enough."""
    program = args.messages or Path(args.planish).parent / "examples/time_messages"
    command = [program, task.avsc, task.source, str(args.runs)]
    ours, theirs = map(float, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split())
    print(f"{name:30} planish {ours:.3f} s; arrow-json {theirs:.3f} s: {theirs / ours:.2f}x", flush=True)
    return bool(theirs / ours >= args.need)


RACES: dict[str, Callable[[Task, str], Race]] = {
    "job": application,
    "from_json": partial(group_and_sum, is_narrow=False),
    "from_json-narrow": partial(group_and_sum, is_narrow=True),
    "from_json-parquet": to_parquet,
}
JOBS = [f"{kind}/{dataset}" for kind in [*RACES, "messages"] for dataset in DATASETS]


def run(name: str, args: argparse.Namespace) -> bool:
    kind, dataset = name.split("/")
    task = task_for(DATASETS[dataset], "planish", args)
    generate(task, args.mb, args.seed)
    return judge(name, RACES[kind](task, args.planish), args) if kind in RACES else messages(name, task, args)


def main() -> None:
    parser = options(__doc__, [*RACES, "messages", "or one with /DATASET after it"])
    parser.add_argument("--messages", help="the release build of the example time_messages, unless it is beside that")
    args = parser.parse_args()
    CACHE.mkdir(exist_ok=True)
    outcomes = [run(name, args) for name in JOBS if not args.names or {name, name.split("/")[0]} & set(args.names)]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
