#!/usr/bin/env python3
"""Time planish's spatial join beside SedonaDB, and its reading of Esri JSON beside GDAL.

    geo.py --planish PATH [--points 5000000] [--mb 256] [--seed 1] [--runs 3] [--need 2.0] [JOB ...]

planish is timed as a whole process, and a peer after its start-up. In the joins planish reads the
polygons as Esri JSON and SedonaDB as GeoParquet; both infer the types of the CSV points. In
`convert` planish also writes GeoParquet, where pyogrio only reads, and --need asks for 5.
"""

import argparse
import json
import math
import random
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import geopandas
import pyogrio
import sedonadb
import shapely

from bench import CACHE
from datasets import WORDS
from formats import Race, judge, made, options, timed

WEST, SOUTH, WIDTH, HEIGHT = -124.0, 32.0, 10.0, 8.0
CONVERT_NEEDS = 5
COUNT = """
    SELECT zones.name, count(*) AS n FROM {zones} zones, points
    WHERE ST_Contains(zones.geometry, ST_Point(points.lon, points.lat)) GROUP BY zones.name
"""

Ring = list[tuple[float, float]]


def tiles(columns: int, rows: int, side: int, seed: int) -> Iterator[Ring]:
    """Clockwise rings with `side` vertices to a side, which share their winding borders as counties do."""
    r = random.Random(seed)
    waves = [(0.12 / 2.7**octave, 2.1 * 2.3**octave, r.uniform(0, math.tau)) for octave in range(5)]

    def bent(u: float, v: float) -> tuple[float, float]:
        u += sum(size * math.sin(pace * v + phase) for size, pace, phase in waves)
        v += sum(size * math.cos(pace * u - phase) for size, pace, phase in waves)
        return WEST + WIDTH * u / columns, SOUTH + HEIGHT * v / rows

    steps = [(0, n) for n in range(side)] + [(n, side) for n in range(side)]
    steps += [(side - du, side - dv) for du, dv in steps] + steps[:1]
    for row in range(rows):
        for column in range(columns):
            yield [bent((column * side + du) / side, (row * side + dv) / side) for du, dv in steps]


def write_esri(path: Path, rings: Iterator[Ring], most_bytes: float = math.inf) -> None:
    kinds = {"OBJECTID": "OID", "name": "String", "share": "Double"}
    fields = [{"name": name, "type": f"esriFieldType{kind}"} for name, kind in kinds.items()]
    heading = {"geometryType": "esriGeometryPolygon", "spatialReference": {"wkid": 4326}, "fields": fields}
    with path.open("w") as file:
        size = file.write(json.dumps(heading)[:-1] + ', "features": [')
        for n, ring in enumerate(rings):
            attributes = {"OBJECTID": n, "name": f"{WORDS[n % 5000]} {n}", "share": n % 997 / 8}
            feature = json.dumps({"attributes": attributes, "geometry": {"rings": [ring]}}, separators=(",", ":"))
            size += file.write("," * (n > 0) + feature)
            if size >= most_bytes:
                break
        file.write("]}")


def write_points(path: Path, count: int, seed: int) -> None:
    r = random.Random(seed)
    with path.open("w") as file:
        file.write("id,lon,lat\n")
        for n in range(count):
            file.write(f"{n},{WEST + WIDTH * r.uniform(-0.1, 1.1):.6f},{SOUTH + HEIGHT * r.uniform(-0.1, 1.1):.6f}\n")


def join(columns: int, rows: int, side: int, args: argparse.Namespace) -> Race:
    points = made(CACHE / f"points-{args.points}-{args.seed}.csv", lambda at: write_points(at, args.points, args.seed))
    zones = CACHE / f"zones-{columns * rows}-{args.seed}.esrijson"
    made(zones, lambda at: write_esri(at, tiles(columns, rows, side, args.seed)))

    stored = made(zones.with_suffix(".parquet"), lambda at: pyogrio.read_dataframe(zones).to_parquet(at))
    out = CACHE / "out-planish.ndjson"
    db, counts = sedonadb.connect(), dict[str, int]()
    db.sql(f"CREATE EXTERNAL TABLE points STORED AS CSV LOCATION '{points}' OPTIONS ('has_header' 'true')")
    db.read_parquet(stored).to_view("stored")

    def run_sedona() -> None:
        table = db.sql(
            COUNT.format(zones="(SELECT name, ST_SetSRID(geometry, 0) AS geometry FROM stored)")
        ).to_arrow_table()
        counts.update(zip(table["name"].to_pylist(), table["n"].to_pylist(), strict=True))

    def agrees() -> bool:
        return counts == {row["name"]: row["n"] for row in map(json.loads, out.read_text().splitlines())}

    query: list[str | Path] = ["sql", zones, "--table", f"points={points}", "-e", COUNT.format(zones="FLOWFILE")]
    return Race([*query, "-o", out], {"sedonadb": lambda: timed(run_sedona)}, agrees)


def convert(args: argparse.Namespace) -> Race:
    source, out = CACHE / f"parcels-{args.mb}-{args.seed}.esrijson", CACHE / "out-planish.parquet"
    made(source, lambda at: write_esri(at, tiles(400, 2 * args.mb, 12, args.seed), args.mb << 20))
    read: list[geopandas.GeoDataFrame] = []

    def run_gdal() -> None:
        read[:] = [pyogrio.read_dataframe(source, use_arrow=True)]

    def agrees() -> bool:
        ours, theirs = geopandas.read_parquet(out), read[0]
        same_shapes = shapely.equals_exact(ours.geometry.array, theirs.geometry.array, normalize=True).all()
        same_names = ours["name"].tolist() == theirs["name"].tolist()
        return bool(same_shapes and same_names and ours.crs == theirs.crs)

    return Race(["convert", source, "-o", out], {"pyogrio": lambda: timed(run_gdal)}, agrees, need=CONVERT_NEEDS)


JOBS: dict[str, Callable[[argparse.Namespace], Race]] = {
    "join-30": partial(join, 6, 5, 93),
    "join-30000": partial(join, 200, 150, 8),
    "convert": convert,
}


def main() -> None:
    parser = options(__doc__, JOBS)
    parser.add_argument("--points", type=int, default=5_000_000, help="how many points are joined")
    args = parser.parse_args()
    CACHE.mkdir(exist_ok=True)
    outcomes = [judge(name, JOBS[name](args), args) for name in args.names or JOBS]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
