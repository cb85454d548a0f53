#!/usr/bin/env python3
"""Time planish on the orders as Thrift, as Avro and under a Druid spec, and check its output.

    apt install thrift-compiler libthrift-java libgeronimo-annotation-1.3-spec-java default-jdk-headless
    formats.py --planish PATH [--mb 256] [--seed 1] [--runs 3] [--need 2.0] [JOB ...]

planish is timed as a whole process, and a peer after its start-up. Java's time is the best of four
passes in one process, so that it is warm.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb
import fastavro

from bench import CACHE, fingerprint, generate, task_for
from jobs import Task

SOURCES = Path(__file__).parent / "java"
JARS = [f"/usr/share/java/{name}.jar" for name in ("thrift", "slf4j-api", "geronimo-annotation-1.3-spec")]
MOST_OVER_FLATTEN = 1.3


@dataclass(frozen=True)
class Race:
    """planish's arguments, and its rivals, each of which runs once and returns its time."""

    args: list[str | Path]
    rivals: dict[str, Callable[[], float]]
    agrees: Callable[[], bool]
    need: float | None = None


def timed(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def planish(binary: str, args: list[str | Path]) -> tuple[float, int]:
    """The time, and the peak memory in MiB."""
    peak = CACHE / "peak"
    command = ["/usr/bin/time", "-f", "%M", "-o", peak, binary, *args, "--quiet"]
    return timed(lambda: subprocess.run(command, check=True)), int(peak.read_text()) >> 10


def made(path: Path, make: Callable[[Path], object]) -> Path:
    if not path.exists():
        make(path.with_suffix(".partial"))
        path.with_suffix(".partial").rename(path)
    return path


def compile_java(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    subprocess.run(["thrift", "--gen", "java", "-out", folder, SOURCES / "order.thrift"], check=True)
    sources = [*folder.glob("*.java"), SOURCES / "Orders.java"]
    subprocess.run(["javac", "-nowarn", "-cp", ":".join(JARS), "-d", folder, *sources], check=True)


def thrift(protocol: str, task: Task, _binary: str) -> Race:
    java = ["java", "-cp", ":".join([str(made(CACHE / "classes", compile_java)), *JARS]), "Orders"]

    def write(path: Path) -> None:
        items = CACHE / "items.tsv"
        query = f"SELECT id, placed, customer.*, unnest(items, recursive := true) FROM '{task.source}'"
        duckdb.sql(f"COPY ({query}) TO '{items}' (DELIMITER '\t', HEADER false)")
        with items.open() as lines:
            subprocess.run([*java, "write", protocol, path], stdin=lines, check=True, capture_output=True)

    source, out = made(task.source.with_suffix(f".{protocol}"), write), CACHE / "out-planish.ndjson"
    totals: dict[str, int] = {}

    def run_java() -> float:
        seconds, *lines = subprocess.run(
            [*java, "sum", protocol, source], check=True, capture_output=True, encoding="utf-8"
        ).stdout.splitlines()
        totals.update((city, int(total)) for city, total in (line.split("\t") for line in lines))
        return float(seconds)

    def agrees() -> bool:
        return totals == {row["k"]: row["total"] for row in map(json.loads, out.read_text().splitlines())}

    args: list[str | Path] = [
        "sql",
        source,
        "--schema",
        SOURCES / "order.thrift",
        "-e",
        task.select("FLOWFILE"),
        "-o",
        out,
    ]
    return Race(args, {"java": run_java}, agrees)


def avro(task: Task, _binary: str) -> Race:
    import polars
    from chdb import session

    def write(path: Path) -> None:
        with task.source.open() as lines, path.open("wb") as file:
            fastavro.writer(file, json.loads(task.avsc.read_text()), map(json.loads, lines))

    source = made(task.source.with_suffix(".avro"), write)
    ours, theirs = CACHE / "out-planish.parquet", CACHE / "out-polars.parquet"
    db = session.Session()
    db.query("SET output_format_parquet_compression_method = 'snappy', engine_file_truncate_on_insert = 1")
    copy = f"INSERT INTO FUNCTION file('{CACHE / 'out-clickhouse.parquet'}', Parquet) FROM file('{source}', Avro)"
    rivals = {
        "clickhouse": lambda: timed(lambda: db.query(f"{copy} SELECT *")),
        "polars": lambda: timed(lambda: polars.read_avro(source).write_parquet(theirs, compression="snappy")),
    }

    def agrees() -> bool:
        return fingerprint(ours) == fingerprint(theirs) and ours.stat().st_size <= 1.15 * theirs.stat().st_size

    return Race(["convert", source, "-o", ours], rivals, agrees)


def druid(task: Task, binary: str) -> Race:
    kinds = {"id": "long", "city": "string", "lat": "double", "lon": "double"}
    paths = {f"customer_{name}": f"$.customer.{name}" for name in kinds}
    spec = {
        "dataSchema": {
            "dataSource": "orders",
            "timestampSpec": {"column": "placed", "format": "millis"},
            "dimensionsSpec": {"dimensions": [{"name": f"customer_{n}", "type": kind} for n, kind in kinds.items()]},
            "granularitySpec": {"rollup": False},
        },
        "ioConfig": {
            "inputSource": {"type": "local", "files": [str(task.source)]},
            "inputFormat": {
                "type": "json",
                "flattenSpec": {"fields": [{"type": "path", "name": n, "expr": path} for n, path in paths.items()]},
            },
        },
    }
    file, ours, plain = CACHE / "orders.spec.json", CACHE / "out-planish.parquet", CACHE / "out-flatten.parquet"
    file.write_text(json.dumps({"type": "index_parallel", "spec": spec}))
    fields = [f"--field={name}={path}" for name, path in {"placed": "$.placed", **paths}.items()]
    rivals = {"flatten": lambda: planish(binary, ["flatten", task.source, *fields, "-o", plain])[0]}

    def agrees() -> bool:
        rows = f"SELECT epoch_ms(__time), {', '.join(paths)} FROM '{ours}'"
        return not duckdb.sql(f"({rows} EXCEPT ALL FROM '{plain}') UNION (FROM '{plain}' EXCEPT ALL {rows})").fetchall()

    return Race(["run", file, "-o", ours], rivals, agrees, need=1 / MOST_OVER_FLATTEN)


JOBS: dict[str, Callable[[Task, str], Race]] = {
    "thrift-compact": partial(thrift, "compact"),
    "thrift-binary": partial(thrift, "binary"),
    "avro": avro,
    "druid": druid,
}


def judge(name: str, race: Race, args: argparse.Namespace) -> bool:
    """Print one job's figures and return whether they are good enough."""
    ours, theirs = [], []
    for _ in range(args.runs):
        # As in bench.py, no engine pays for removing an earlier output.
        for old in CACHE.glob("out-*"):
            old.unlink()
        ours.append(planish(args.planish, race.args))
        theirs += [(run(), rival) for rival, run in race.rivals.items()]
    if not race.agrees():
        sys.exit(f"{name}: planish's output differs from its rival's")
    (seconds, peak), (best, rival) = min(ours), min(theirs)
    print(
        f"{name:26} planish {seconds:.3f} s, peak {peak} MiB; {rival} {best:.3f} s: {best / seconds:.2f}x", flush=True
    )
    return not args.need or (best / seconds >= (race.need or args.need) and peak <= 256)


def options(description: str, jobs: Iterable[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="JOB", help=", ".join(jobs))
    parser.add_argument("--planish", required=True, help="the release binary")
    parser.add_argument("--mb", type=int, default=256, help="the size of the input as JSON")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--need", type=float, default=0, help="exit 1 where a speed-up is below this")
    return parser


def main(description: str, jobs: Mapping[str, Callable[[Task, str], Race]]) -> None:
    """Run on the orders those of `jobs` that the command line names."""
    args = options(description, jobs).parse_args()
    CACHE.mkdir(exist_ok=True)
    task = task_for("query-inferred", "planish", args)
    generate(task, args.mb, args.seed)
    outcomes = [judge(name, jobs[name](task, args.planish), args) for name in args.names or jobs]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main(__doc__, JOBS)
