#!/usr/bin/env python3
"""Time planish beside DuckDB, Polars, ClickHouse and pyarrow on the same jobs, and check its output.

    pip install -r requirements.txt        # and GNU time, as /usr/bin/time
    bench.py [--planish PATH] [--mb 256] [--seed 1] [--runs 3] [--need 2.0] [JOB ...]

planish is timed as a whole process; a peer is timed after its start-up, in a fresh process each
run. Engines take turns, and each one's best run counts. All use every core and write Snappy Parquet.
"""

import argparse
import gzip
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

import chart
import jobs
from datasets import DATASETS
from jobs import JOBS, PEERS, Task

CACHE = Path(tempfile.gettempdir()) / "planish-bench"
MOST_OVER_FLATTEN = 1.2
SMALL_FILES = 10_000
TOO_SLOW_TO_REPEAT = 10


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    peak_mb: int
    out_mb: float


def avro(kind: pa.DataType, names: Iterator[int]) -> Any:
    if pa.types.is_struct(kind):
        fields = [{"name": f.name, "type": ["null", avro(f.type, names)], "default": None} for f in kind]
        return {"type": "record", "name": f"r{next(names)}", "fields": fields}
    if pa.types.is_list(kind):
        return {"type": "array", "items": avro(kind.value_type, names)}
    return {"int64": "long", "bool": "boolean"}.get(str(kind), str(kind))


def write(path: Path, layout: str, records: Iterator[bytes], wanted: int) -> None:
    start, gap, end = (b"[\n", b",\n", b"\n]\n") if layout == "json" else (b"", b"\n", b"\n")
    with gzip.open(path, "wb", 4) if layout.endswith(".gz") else open(path, "wb") as file:
        size = file.write(start + next(records))
        while size < wanted:
            size += file.write(gap + next(records))
        file.write(end)


def generate(task: Task, mb: int, seed: int) -> None:
    task.avsc.write_text(json.dumps(avro(pa.struct(task.schema), itertools.count())))
    if task.source.exists():
        return
    dataset, r, layout = DATASETS[task.job.dataset], random.Random(seed), task.job.layout
    spacing = {"indent": 2} if layout == "json" else {"separators": (",", ":")}
    encode = json.JSONEncoder(**({"ensure_ascii": False} | spacing | dataset.spelling)).encode
    records = (encode(dataset.record(r, n)).encode() for n in itertools.count())
    partial = task.source.with_suffix(".partial")
    if layout == "files":
        partial.mkdir(exist_ok=True)
        for number in range(SMALL_FILES):
            write(partial / f"{number:05}.ndjson", layout, records, (mb << 20) // SMALL_FILES)
    else:
        write(partial, layout, records, mb << 20)
    partial.rename(task.source)


def task_for(name: str, engine: str, args: argparse.Namespace) -> Task:
    job = JOBS[name]
    source = CACHE / f"{job.dataset}-{args.mb}-{args.seed}.{job.layout}"
    return Task(
        job, DATASETS[job.dataset].schema, source, CACHE / f"{job.dataset}.avsc", CACHE / f"out-{engine}.{job.to}"
    )


def measure(name: str, engine: str, args: argparse.Namespace) -> Cost | None:
    """One run, or None where a peer cannot do the job."""
    task = task_for(name, engine, args)
    task.out.unlink(missing_ok=True)
    ours = engine not in PEERS
    if engine == "flatten":
        task = replace(task, job=replace(task.job, through=None))
    peer = [sys.executable, __file__, name, "--peer", engine, "--mb", str(args.mb), "--seed", str(args.seed)]
    peak = CACHE / "peak"
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", "-o", peak, *(jobs.planish(task, args.planish) if ours else peer)],
        capture_output=True,
        text=True,
    )
    wall = time.perf_counter() - start
    if done.returncode and ours:
        sys.exit(f"{name}: planish failed: {done.stderr.strip()}")
    if done.returncode:
        if "NotImplementedError" not in done.stderr:
            print(f"{name}: {engine} failed: {done.stderr.strip().splitlines()[-1][:160]}", file=sys.stderr)
        return None
    return Cost(wall if ours else float(done.stdout), int(peak.read_text()) >> 10, task.out.stat().st_size / 2**20)


def fingerprint(path: Path) -> Any:
    """Column names, row count and a hash of all rows, whatever their order."""
    import duckdb

    rows = duckdb.connect(config={"autoinstall_known_extensions": False}).sql(f"FROM '{path}'")
    names = sorted(rows.columns)
    cells = ", ".join(f'"{name}"::VARCHAR' for name in names)
    return names, rows.aggregate(f"count(*), sum(hash({cells}))").fetchall()


def check(name: str, args: argparse.Namespace) -> None:
    reference, ours = task_for(name, "reference", args), task_for(name, "planish", args).out
    jobs.duckdb(replace(reference, job=replace(reference.job, infer=False)))()
    if fingerprint(reference.out) != fingerprint(ours):
        sys.exit(f"{name}: planish's output differs from DuckDB's")
    if ours.suffix == ".parquet" and ours.stat().st_size > 1.15 * reference.out.stat().st_size:
        sys.exit(f"{name}: planish's file is over 15% larger than DuckDB's")


def compare(name: str, args: argparse.Namespace) -> tuple[float, str, float] | None:
    """Print one job's table. Return planish's time, the fastest peer, and its time."""
    generate(task_for(name, "planish", args), args.mb, args.seed)
    costs: dict[str, list[Cost]] = {engine: [] for engine in ["planish"] * bool(args.planish) + list(PEERS)}
    if args.planish and JOBS[name].through:
        costs["flatten"] = []
    for _, engine in itertools.product(range(args.runs), list(costs)):
        if engine in PEERS and any(cost.seconds > TOO_SLOW_TO_REPEAT for cost in costs.get(engine, [])):
            continue
        if engine in costs and (cost := measure(name, engine, args)):
            costs[engine].append(cost)
        else:
            costs.pop(engine, None)
    best = {engine: min(runs) for engine, runs in costs.items()}
    for engine, cost in sorted(best.items(), key=lambda item: item[1]):
        print(
            f"{name:17} {engine:11} {cost.seconds:6.3f} s {args.mb / cost.seconds:6.0f} MiB/s"
            f"  peak {cost.peak_mb:5} MiB  output {cost.out_mb:6.1f} MiB",
            flush=True,
        )
    if not args.planish:
        return None
    check(name, args)
    ours = best.pop("planish")
    if ours.peak_mb > args.peak_mb:
        sys.exit(f"{name}: planish peaked at {ours.peak_mb} MiB, over {args.peak_mb}")
    if plain := best.pop("flatten", None):
        print(f"{name:17} takes {ours.seconds / plain.seconds:.2f} times as long as flatten")
        if args.need and ours.seconds > MOST_OVER_FLATTEN * plain.seconds:
            sys.exit(f"{name}: that is over {MOST_OVER_FLATTEN}")
    peer = min(best, key=lambda engine: best[engine])
    return ours.seconds, peer, best[peer].seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--planish", help="the release binary; without it, the peers alone are timed")
    parser.add_argument("--mb", type=int, default=256)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--need", type=float, default=0, help="exit 1 where a speed-up is below this")
    parser.add_argument("--peak-mb", type=int, default=256, help="exit 1 where planish's peak memory is above this")
    parser.add_argument("--chart", type=Path, help="draw the times of the first nine jobs in this SVG file")
    parser.add_argument("--peer", help=argparse.SUPPRESS)
    args = parser.parse_args()
    CACHE.mkdir(exist_ok=True)
    if args.peer:
        run = PEERS[args.peer](task_for(args.names[0], args.peer, args))
        start = time.perf_counter()
        run()
        print(time.perf_counter() - start)
        return
    times = {name: own for name in args.names or JOBS if (own := compare(name, args))}
    ratios = {name: theirs / ours for name, (ours, _, theirs) in times.items()}
    if args.chart:
        title = f"{args.mb} MiB of JSON on {os.cpu_count()} cores, beside the fastest of {len(PEERS)} peers"
        args.chart.write_text(chart.draw(title, dict(itertools.islice(times.items(), 9))))
    if ratios:
        print("speed-up over the fastest peer:", ", ".join(f"{name} {ratio:.2f}x" for name, ratio in ratios.items()))
        sys.exit(min(ratios.values()) < args.need)


if __name__ == "__main__":
    main()
