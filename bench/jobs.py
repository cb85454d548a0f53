"""One description of each job, and the way each engine runs it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from flows import validate_then_query

Run = Callable[[], Any]


@dataclass(frozen=True)
class Job:
    """Flatten every leaf of a data set, or sum one path grouped by another."""

    dataset: str
    layout: str = "ndjson"  # ndjson, ndjson.gz, json: one indented array, or files: a folder of 10,000
    to: str = "parquet"
    infer: bool = False  # no engine is told the schema
    explode: str | None = None
    group_sum: tuple[str, str] | None = None
    through: str | None = None  # flatten as a NiFi user would: "rpath" or "flow"
    picks: bool = False  # for each order, the items of which over five are bought
    has_bad: bool = False  # records whose id is no number are left out


JOBS = {
    "flatten": Job("transactions"),
    "flatten-to-json": Job("transactions", to="ndjson"),
    "flatten-wide": Job("events"),
    "flatten-inferred": Job("events", infer=True),
    "explode": Job("orders", explode="items"),
    "one-array": Job("transactions", layout="json"),
    "gzip": Job("events", layout="ndjson.gz"),
    "query": Job("events", to="ndjson", group_sum=("type", "repo.stats.stars")),
    "query-inferred": Job("orders", to="ndjson", infer=True, group_sum=("customer.city", "customer.id")),
    "rpath": Job("transactions", through="rpath"),
    "flow": Job("transactions", through="flow"),
    "predicate": Job("orders", picks=True),
    "sparse": Job("sparse"),
    "1000-columns": Job("wide"),
    "long-floats": Job("floats"),
    "escapes": Job("escapes"),
    "spaces": Job("spaces"),
    "deep": Job("deep"),
    "bad-records": Job("spoilt", has_bad=True),
    "small-files": Job("events", layout="files"),
}


@dataclass(frozen=True)
class Task:
    job: Job
    schema: pa.Schema
    source: Path
    avsc: Path
    out: Path

    def pattern(self) -> str:
        return f"{self.source}/*.ndjson" if self.job.layout == "files" else str(self.source)

    def leaves(self) -> list[list[str]]:
        def walk(fields: Iterable[pa.Field], above: list[str]) -> Iterator[list[str]]:
            for field in fields:
                path = [*above, field.name]
                kind = field.type.value_type if path == [self.job.explode] else field.type
                yield from walk(kind, path) if pa.types.is_struct(kind) else [path]

        return list(walk(self.schema, []))

    def needed(self) -> pa.Schema:
        """The schema cut down to what the job reads, so that no peer decodes more."""
        paths = ("id", "items") if self.job.picks else self.job.group_sum
        if not paths:
            return self.schema

        def cut(fields: Iterable[pa.Field], paths: list[list[str]]) -> Iterator[pa.Field]:
            for field in fields:
                if below := [p[1:] for p in paths if p[0] == field.name]:
                    yield field.with_type(pa.struct(cut(field.type, below))) if below[0] else field

        return pa.schema(cut(self.schema, [p.split(".") for p in paths]))

    def rpaths(self) -> str:
        columns = (f"RPATH({p[0]}, '/{'/'.join(p[1:])}') AS {quoted(['.'.join(p)])}" for p in self.leaves())
        return f"SELECT {', '.join(columns)} FROM FLOWFILE"

    def select(self, source: str, dot: str = ".") -> str:
        if self.job.group_sum:
            key, value = (quoted(p.split(".")) for p in self.job.group_sum)
            return f"SELECT {key} AS k, CAST(sum({value}) AS BIGINT) AS total FROM {source} GROUP BY {key}"
        columns = ", ".join(f'{quoted(p)} AS "{dot.join(p)}"' for p in self.leaves())
        return f"SELECT {columns} FROM {source}" + " WHERE id IS NOT NULL" * self.job.has_bad


def quoted(path: list[str]) -> str:
    return ".".join(f'"{step}"' for step in path)


def planish(task: Task, binary: str) -> list[str]:
    job = task.job
    if job.through == "flow":
        flow = task.avsc.with_suffix(".flow.json")
        flow.write_text(validate_then_query(task.avsc.read_text(), task.rpaths()))
        return [binary, "run", str(flow), "--input", str(task.source), "-o", str(task.out)]
    query = task.rpaths() if job.through else task.select("FLOWFILE") if job.group_sum else None
    args = [binary, "sql" if query else "flatten", str(task.source), "-o", str(task.out)]
    args += [] if job.infer else ["--schema", str(task.avsc)]
    args += ["--explode", f"$.{job.explode}"] if job.explode else []
    args += ["--field", "id=/id", "--field", "skus=arrayOf(/items[*][./qty > 5]/sku)"] if job.picks else []
    args += ["--rejects", str(task.out.with_suffix(".rejects"))] if job.has_bad else []
    return args + (["-e", query] if query else [])


def duckdb(task: Task) -> Run:
    import duckdb

    job = task.job
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("SET enable_progress_bar = false")
    empty = db.from_arrow(task.needed().empty_table())
    columns = "" if job.infer else f", columns={dict(zip(empty.columns, map(str, empty.types), strict=True))}"
    source = f"read_json('{task.pattern()}'{columns}{', ignore_errors=true' * job.has_bad})"
    if job.explode:
        source = f"(SELECT * REPLACE (unnest({job.explode}) AS {job.explode}) FROM {source})"
    options = "FORMAT parquet, COMPRESSION snappy" if job.to == "parquet" else "FORMAT json"
    picked = "list_transform(list_filter(items, lambda item: item.qty > 5), lambda item: item.sku)"
    query = f"SELECT id, {picked} AS skus FROM {source}" if job.picks else task.select(source)
    return lambda: db.execute(f"COPY ({query}) TO '{task.out}' ({options})")


def polars(task: Task) -> Run:
    import polars as pl

    job = task.job
    schema = None if job.infer else pl.DataFrame(task.needed().empty_table()).schema

    def column(path: list[str]) -> pl.Expr:
        return column(path[:-1]).struct.field(path[-1]) if path[1:] else pl.col(path[0])

    def run() -> None:
        frame = (
            pl.read_json(task.source, schema=schema).lazy()
            if job.layout == "json"
            else pl.scan_ndjson(task.pattern(), schema=schema, ignore_errors=job.has_bad)
        )
        if job.has_bad:
            frame = frame.drop_nulls("id")
        if job.explode:
            frame = frame.explode(job.explode)
        if job.group_sum:
            key, value = (column(p.split(".")) for p in job.group_sum)
            frame = frame.group_by(key.alias("k")).agg(value.sum().alias("total"))
        elif job.picks:
            item = pl.element().struct
            frame = frame.select("id", skus=pl.col("items").list.eval(item.field("sku").filter(item.field("qty") > 5)))
        else:
            frame = frame.select(column(p).alias(".".join(p)) for p in task.leaves())
        if job.to == "parquet":
            frame.sink_parquet(task.out, compression="snappy")
        else:
            frame.sink_ndjson(task.out)

    return run


def clickhouse(task: Task) -> Run:
    from chdb import session

    def spelled(kind: pa.DataType) -> str:
        if pa.types.is_struct(kind):
            return f"Tuple({', '.join(f'{f.name} {spelled(f.type)}' for f in kind)})"
        if pa.types.is_list(kind):
            return f"Array({spelled(kind.value_type)})"
        return f"Nullable({dict(string='String', int64='Int64', double='Float64', bool='Bool')[str(kind)]})"

    job = task.job
    db = session.Session()
    db.query("SET output_format_parquet_compression_method = 'snappy', engine_file_truncate_on_insert = 1")
    db.query(f"SET input_format_allow_errors_ratio = {int(job.has_bad)}")
    columns = "" if job.infer else ", '" + ", ".join(f"{f.name} {spelled(f.type)}" for f in task.needed()) + "'"
    source = f"file('{task.pattern()}', JSONEachRow{columns})" + (f" ARRAY JOIN {job.explode}" if job.explode else "")
    to = "Parquet" if job.to == "parquet" else "JSONEachRow"
    query = task.select(source, dot="_")  # ClickHouse takes dotted array columns for one Nested structure
    if job.picks:
        query = f"SELECT id, arrayMap(item -> item.sku, arrayFilter(item -> item.qty > 5, items)) AS skus FROM {source}"
    return lambda: db.query(f"INSERT INTO FUNCTION file('{task.out}', {to}) {query}")


def pyarrow(task: Task) -> Run:
    import pyarrow.json as pj
    import pyarrow.parquet as pq

    job = task.job
    if job.layout in ("json", "files") or job.to != "parquet" or job.explode or job.picks or job.has_bad:
        raise NotImplementedError
    options = pj.ParseOptions(explicit_schema=None if job.infer else task.schema)

    def run() -> None:
        table = pj.read_json(task.source, parse_options=options)
        while any(pa.types.is_struct(f.type) for f in table.schema):
            table = table.flatten()
        pq.write_table(table, task.out, compression="snappy")

    return run


PEERS = {peer.__name__: peer for peer in (duckdb, polars, clickhouse, pyarrow)}
