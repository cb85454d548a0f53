#!/usr/bin/env python3
"""Time the Python package beside pyarrow, Polars, DuckDB and Spark's own reader, and check its rows.

    pip install -r requirements.txt ..        # the second is planish itself; Spark needs Java
    package.py [--mb 256] [--seed 1] [--runs 3] [--need 3.0] [JOB ...]

`table` makes a flat table in memory of NDJSON, with a schema or (`-inferred`) without. Each run is a
fresh process, timed after its imports. `spark` flattens the events to Parquet with no schema, on two
executors of one core each, in a session that has run each job once already.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet

import planish
from bench import CACHE, generate, task_for
from formats import timed
from jobs import Task

MOST_FOR_ONE_RECORD = 0.001
NEED_ON_SPARK = 2.0
TABLES = {"events": "flatten-wide", "transactions": "flatten", "orders": "explode"}


def ours(task: Task) -> planish.Rows:
    return planish.flatten(task.source, schema=None if task.job.infer else task.avsc)


def with_pyarrow(task: Task) -> Any:
    options = pa.json.ParseOptions(explicit_schema=None if task.job.infer else task.schema)
    table = pa.json.read_json(task.source, parse_options=options)
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def with_polars(task: Task) -> Any:
    def column(path: list[str]) -> Any:
        return column(path[:-1]).struct.field(path[-1]) if path[1:] else pl.col(path[0])

    schema = None if task.job.infer else pl.DataFrame(task.schema.empty_table()).schema
    return (
        pl.scan_ndjson(task.source, schema=schema).select(column(p).alias(".".join(p)) for p in task.leaves()).collect()
    )


def with_duckdb(task: Task) -> Any:
    empty = duckdb.from_arrow(task.schema.empty_table())
    columns = "" if task.job.infer else f", columns={dict(zip(empty.columns, map(str, empty.types), strict=True))}"
    duckdb.execute("SET enable_progress_bar = false")
    return duckdb.sql(task.select(f"read_json('{task.source}'{columns})")).to_arrow_table()


ENGINES: dict[str, Callable[[Task], Any]] = {
    "planish": lambda task: ours(task).to_arrow(),
    "planish as a stream": lambda task: pa.table(ours(task)),
    "pyarrow": with_pyarrow,
    "polars": with_polars,
    "duckdb": with_duckdb,
}


def table_task(name: str, args: argparse.Namespace) -> Task:
    task = task_for(TABLES[name.split("-")[1]], "planish", args)
    return replace(task, job=replace(task.job, infer=name.endswith("-inferred"), explode=None))


def table(name: str, args: argparse.Namespace) -> bool:
    task = table_task(name, args)
    generate(task, args.mb, args.seed)
    rows, reference = ours(task).to_arrow(), with_duckdb(replace(task, job=replace(task.job, infer=False)))
    if not rows.select(reference.column_names).cast(reference.schema).equals(reference):
        sys.exit(f"{name}: planish's rows differ from DuckDB's")
    del rows, reference

    def once(engine: str) -> float:
        line = [sys.executable, __file__, name, "--engine", engine, "--mb", str(args.mb), "--seed", str(args.seed)]
        return float(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)

    rounds = [{engine: once(engine) for engine in ENGINES} for _ in range(args.runs)]
    best = {engine: min(times[engine] for times in rounds) for engine in ENGINES}
    peer = min(seconds for engine, seconds in best.items() if not engine.startswith("planish"))
    return bool(report(name, best, peer / best["planish"]) >= args.need)


def one_record(name: str, args: argparse.Namespace) -> bool:
    record = json.dumps({"id": 1, "customer": {"city": "Oslo", "vip": True}, "items": [{"qty": 2}]}).encode()
    seconds = statistics.median(timed(lambda: planish.flatten(record).to_arrow()) for _ in range(2000))
    print(f"{name:28} {seconds * 1000:.3f} ms a call, the median of 2,000", flush=True)
    return not args.need or seconds < MOST_FOR_ONE_RECORD


def on_spark(name: str, args: argparse.Namespace) -> bool:
    from pyspark.sql import SparkSession, functions

    import planish.spark

    task = task_for("flatten-inferred", "planish", args)
    generate(task, args.mb, args.seed)
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", False)
    spark = builder.config("spark.ui.showConsoleProgress", False).config("spark.log.level", "ERROR").getOrCreate()
    planish.spark.register(spark)
    source, leaves = str(task.source), [functions.col(".".join(p)).alias(".".join(p)) for p in task.leaves()]
    ways: dict[str, Callable[[str], object]] = {
        "planish.spark.write": lambda out: planish.spark.write(spark, source, out),
        "format(planish)": lambda out: spark.read.format("planish").load(source).write.parquet(out),
        "spark.read.json": lambda out: spark.read.json(source).select(leaves).write.parquet(out),
    }

    def once(way: str) -> float:
        shutil.rmtree(CACHE / way, ignore_errors=True)
        return timed(partial(ways[way], str(CACHE / way)))

    rounds = [{way: once(way) for way in ways} for _ in range(1 + args.runs)][1:]
    spark.stop()
    first, *others = (pa.parquet.read_table(CACHE / way) for way in ways)
    # Spark sorts the members of a struct, and a cast puts them back.
    if not all(other.select(first.column_names).cast(first.schema).equals(first) for other in others):
        sys.exit(f"{name}: planish's rows differ from Spark's")
    best = {way: min(times[way] for times in rounds) for way in ways}
    ratios = [
        report(name, {way: best[way], "spark.read.json": best["spark.read.json"]}, best["spark.read.json"] / best[way])
        for way in list(ways)[:2]
    ]
    return not args.need or ratios[0] >= NEED_ON_SPARK


def report(name: str, best: dict[str, float], ratio: float) -> float:
    print(f"{name:28} {ratio:.2f}x:", "; ".join(f"{who} {seconds:.3f} s" for who, seconds in best.items()), flush=True)
    return ratio


JOBS: dict[str, Callable[[str, argparse.Namespace], bool]] = {
    **{f"table-{dataset}{how}": table for dataset in TABLES for how in ["", "-inferred"]},
    "one-record": one_record,
    "spark": on_spark,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--mb", type=int, default=256, help="the size of each input")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--need", type=float, default=0, help="exit 1 below this for a table, 2 on Spark, or over 1 ms")
    parser.add_argument("--engine", help=argparse.SUPPRESS)
    args = parser.parse_args()
    CACHE.mkdir(exist_ok=True)
    if args.engine:
        task, kept = table_task(args.names[0], args), []
        print(timed(lambda: kept.append(ENGINES[args.engine](task))))
        return
    outcomes = [JOBS[name](name, args) for name in args.names or JOBS]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
