#!/usr/bin/env python3
"""Time HiveQL beside the same query in the default dialect, and a Hive table beside DuckDB.

    hive.py --planish PATH [--mb 256] [--seed 1] [--runs 3] [--need 2.0] [JOB ...]

With --need, HiveQL may take at most 1.15 times as long as the default dialect.
"""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import duckdb

from bench import CACHE
from formats import Race, made, main, planish, timed
from jobs import Task

MOST_OVER_DEFAULT = 1.15
OURS, THEIRS = CACHE / "out-planish.ndjson", CACHE / "out-rival.ndjson"
BY_CITY = """SELECT upper(customer.city) AS city, count(*) AS n, sum(id + 1) AS ids, max(customer.lat * 2) AS north
    FROM flowfile WHERE customer.id % 10 <> 3 GROUP BY upper(customer.city) ORDER BY city"""
BY_SKU = """SELECT substr(sku, 1, 5) AS family, count(*) AS n, sum(qty) AS units, max(price / qty) AS dearest
    FROM {} WHERE qty > 1 GROUP BY substr(sku, 1, 5) ORDER BY family"""


def agrees() -> bool:
    ours, theirs = ([json.loads(line) for line in file.read_text().splitlines()] for file in (OURS, THEIRS))
    return bool(ours) and ours == theirs


def beside_default(args: list[str | Path], task: Task, binary: str) -> Race:
    default: list[str | Path] = ["sql", task.source, "--schema", task.avsc, "-e", BY_CITY, "-o", THEIRS]
    rivals = {"default dialect": lambda: planish(binary, default)[0]}
    return Race([*args, "-o", OURS], rivals, agrees, need=1 / MOST_OVER_DEFAULT)


def dialect(task: Task, binary: str) -> Race:
    return beside_default(["sql", task.source, "--schema", task.avsc, "--dialect", "hive", "-e", BY_CITY], task, binary)


def script(task: Task, binary: str) -> Race:
    file = CACHE / "orders.hql"
    file.write_text(
        f"""CREATE TABLE flowfile (id bigint, customer struct<id:bigint,city:string,lat:double>)
        ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe'; {BY_CITY}"""
    )
    return beside_default(["run", file, "--input", task.source], task, binary)


def items(task: Task) -> tuple[str, str]:
    """The orders' items as delimited text: a script's table of them, and DuckDB's."""

    def write(path: Path) -> None:
        rows = f"SELECT id, customer.city, unnest(items, recursive := true) FROM '{task.source}'"
        duckdb.sql(f"COPY (SELECT id, city, sku, qty, price FROM ({rows})) TO '{path}' (DELIMITER '\t', HEADER false)")

    source = made(task.source.with_suffix(".items"), write)
    columns = {"id": "bigint", "city": "string", "sku": "string", "qty": "int", "price": "double"}
    table = f"""CREATE TABLE items ({", ".join(map(" ".join, columns.items()))})
        ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t'; LOAD DATA INPATH '{source}' INTO TABLE items;"""
    return table, f"read_csv('{source}', delim = '\t', quote = '', auto_detect = false, columns = {columns})"


def delimited(task: Task, _binary: str) -> Race:
    (table, theirs), file = items(task), CACHE / "items.hql"
    file.write_text(table + BY_SKU.format("items"))
    rivals = {"duckdb": lambda: timed(lambda: duckdb.sql(f"COPY ({BY_SKU.format(theirs)}) TO '{THEIRS}'"))}
    return Race(["run", file, "-o", OURS], rivals, agrees)


def partitioned(task: Task, _binary: str) -> Race:
    (table, theirs), file = items(task), CACHE / "partitioned.hql"
    folders = [CACHE / "partitions-planish", CACHE / "partitions-duckdb"]
    file.write_text(
        f"""{table} CREATE TABLE by_qty (id bigint, city string, sku string, price double) PARTITIONED BY (qty int)
        STORED AS PARQUET LOCATION '{folders[0]}';
        INSERT OVERWRITE TABLE by_qty PARTITION (qty) SELECT id, city, sku, price, qty FROM items"""
    )
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    copy = f"COPY (FROM {theirs}) TO '{folders[1]}' (FORMAT parquet, PARTITION_BY qty, OVERWRITE)"

    def is_same() -> bool:
        query = "SELECT count(*), sum(hash(id, city, sku, price, qty)) FROM '{}/*/*.parquet'"
        return len({duckdb.sql(query.format(folder)).fetchall()[0] for folder in folders}) == 1

    return Race(["run", file], {"duckdb": lambda: timed(lambda: duckdb.sql(copy))}, is_same)


JOBS: dict[str, Callable[[Task, str], Race]] = {
    "dialect": dialect,
    "script": script,
    "delimited": delimited,
    "partitioned": partitioned,
}


if __name__ == "__main__":
    main(__doc__, JOBS)
