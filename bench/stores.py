#!/usr/bin/env python3
"""Time planish on files in a store beside the same files on the local disk, and check its output.

    stores.py --planish PATH [--mb 256] [--seed 1] [--runs 3] URL

URL is a folder in S3 or HDFS for the benchmark to fill. The events are flattened to Parquet, from
and to the same place, as one file and as files of 250 records.
"""

import argparse
import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import CACHE, generate, task_for
from formats import planish

SMALL_FILES = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url", metavar="URL")
    parser.add_argument("--planish", required=True, help="the release binary")
    parser.add_argument("--mb", type=int, default=256)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    task = task_for("flatten-wide", "planish", args)
    (CACHE / "local/many").mkdir(parents=True, exist_ok=True)
    generate(task, args.mb, args.seed)

    def run(*words: str, stdin: bytes = b"") -> bytes:
        return subprocess.run([args.planish, "--quiet", *words], input=stdin, stdout=subprocess.PIPE, check=True).stdout

    places = [str(CACHE / "local"), args.url.rstrip("/")]
    for place in places:
        run("convert", str(task.source), "-o", f"{place}/one.ndjson")
        with task.source.open("rb") as lines, ThreadPoolExecutor(4) as pool:
            files = {f"{place}/many/{n:04}.ndjson": b"".join(itertools.islice(lines, 250)) for n in range(SMALL_FILES)}
            list(pool.map(lambda file: run("convert", "-o", file[0], stdin=file[1]), files.items()))

    for source in ["one.ndjson", "many"]:
        costs = []
        for place in places:
            words: list[str | Path] = [
                "flatten",
                f"{place}/{source}",
                "--schema",
                task.avsc,
                "-o",
                f"{place}/out.parquet",
            ]
            costs.append(min(planish(args.planish, words) for _ in range(args.runs)))
        if len({run("convert", f"{place}/out.parquet") for place in places}) > 1:
            sys.exit(f"{source}: the two outputs differ")
        (local, _), (remote, peak) = costs
        print(f"{source:12} local {local:.3f} s; store {remote:.3f} s, peak {peak} MiB", flush=True)


if __name__ == "__main__":
    main()
