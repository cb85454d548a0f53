"""Checks geometry against GEOS and GDAL, and on Esri's public data if it is there: geometry.py BINARY [FOLDER]"""

import json
import math
import random
import sys
import tempfile
from pathlib import Path

import duckdb
import geopandas
import shapely
from real_input import expect, planish

PREDICATES = ["contains", "within", "intersects", "disjoint", "touches", "crosses", "overlaps", "equals"]
OPERATIONS = {
    "ST_Intersection(a, b)": shapely.intersection,
    "ST_Difference(a, b)": shapely.difference,
    "ST_SymDifference(a, b)": shapely.symmetric_difference,
    "ST_Union(a, b)": shapely.union,
    "ST_ConvexHull(a, b)": lambda a, b: shapely.convex_hull(shapely.GeometryCollection([a, b])),
}
QUAKE_COLUMNS = "earthquake_date,latitude,longitude,depth,magnitude,magtype,mbstations,gap,distance,rms,source,eventid"


def random_shape(r: random.Random) -> shapely.Geometry:
    """A valid shape on a small grid, so that many share borders and corners."""

    def vertices(count: int) -> list[tuple[int, int]]:
        return [(r.randrange(7), r.randrange(7)) for _ in range(count)]

    def box() -> shapely.Polygon:
        return shapely.envelope(shapely.multipoints(vertices(2)))

    while True:
        shape = r.choice(
            [
                lambda: shapely.Point(vertices(1)),
                lambda: shapely.MultiPoint(vertices(3)),
                lambda: shapely.LineString(vertices(r.randint(2, 4))),
                lambda: shapely.MultiLineString([vertices(2), vertices(2)]),
                lambda: shapely.Polygon(vertices(r.randint(3, 5))),
                lambda: shapely.MultiPolygon([shapely.Polygon(vertices(3)), shapely.Polygon(vertices(3))]),
                lambda: shapely.Polygon([(0, 0), (6, 0), (6, 6), (0, 6)], [vertices(3)]),
                box,
            ]
        )()
        if shape.is_valid and shape.is_simple:
            return shape


def check_against_geos(folder: Path) -> None:
    r = random.Random(1)
    pairs = [(random_shape(r), random_shape(r)) for _ in range(3000)]
    source, rejects = folder / "pairs.json", folder / "rejects.json"
    source.write_text("\n".join(json.dumps({"n": n, "a": a.wkt, "b": b.wkt}) for n, (a, b) in enumerate(pairs)))

    tests = ", ".join(f'ST_{name}(a, b) AS "{name}"' for name in PREDICATES)
    rows = planish("sql", source, "-e", f"SELECT {tests}, ST_Distance(a, b) AS apart FROM FLOWFILE")
    for (a, b), row in zip(pairs, rows, strict=True):
        expect(f"distance of {a} and {b}", math.isclose(row.pop("apart"), a.distance(b), abs_tol=1e-12), True)
        expect(f"{a} and {b}", row, {name: getattr(a, name)(b) for name in PREDICATES})

    for call, operation in OPERATIONS.items():
        rows = planish("sql", source, "--rejects", rejects, "-e", f"SELECT n, {call} AS shape FROM FLOWFILE")
        results = {row["n"]: shapely.from_wkt(row["shape"]) for row in rows}
        for n, (a, b) in enumerate(pairs):
            want, got = operation(a, b), results.get(n)
            if got is None or want.geom_type == "GeometryCollection":
                is_same = got is None and want.geom_type == "GeometryCollection"
            else:
                gaps = [got.area - want.area, got.length - want.length, shapely.hausdorff_distance(got, want)]
                is_same = got.is_empty if want.is_empty else max(map(abs, gaps)) < 1e-9
            expect(f"{call} of {a} and {b}, which is {want} and not {got}", is_same, True)


def check_other_readers(folder: Path) -> None:
    r = random.Random(2)
    shapes = [shape for _ in range(200) if (shape := random_shape(r)).geom_type == "Polygon"]
    for srid in (4326, 3857, 27700, 102003):
        theirs = geopandas.GeoDataFrame({"n": range(len(shapes))}, geometry=shapes, crs=srid_name(srid))
        theirs.to_parquet(folder / "theirs.parquet")
        readers = {"parquet": geopandas.read_parquet, "esrijson": geopandas.read_file, "geojson": geopandas.read_file}
        for extension, read in readers.items():
            planish("convert", folder / "theirs.parquet", "-o", folder / f"ours.{extension}")
            ours = read(folder / f"ours.{extension}")
            expect(f"the system of {extension} in {srid}", ours.crs, theirs.crs)
            expect(f"the shapes of {extension}", ours.geom_equals(theirs).all(), True)
            expect(f"the numbers of {extension}", ours["n"].tolist(), theirs["n"].tolist())
        rows = duckdb.read_parquet(str(folder / "ours.parquet")).fetchall()
        expect(f"the rows that DuckDB reads in {srid}", len(rows), len(shapes))


def srid_name(srid: int) -> str:
    return f"{'EPSG' if srid < 100_000 else 'ESRI'}:{srid}"


def check_public_data(data: Path, folder: Path) -> None:
    counties, quakes = data / "counties-data/california-counties.json", folder / "quakes.csv"
    quakes.write_text(f"{QUAKE_COLUMNS}\n{(data / 'earthquake-data/usgs-week.csv').read_text()}")
    want = {row["name"]: row["cnt"] for row in json.loads((data / "earthquakes-per-county.json").read_text())["rows"]}
    for table, point in {quakes: "ST_Point(longitude, latitude)", data / "usgs-geojson": "q.geometry"}.items():
        query = f"SELECT c.name, count(*) cnt FROM FLOWFILE c, q WHERE ST_Contains(c.geometry, {point}) GROUP BY 1"
        rows = planish("sql", counties, "--format", "esri", "--table", f"q={table}", "-e", query)
        expect(f"earthquakes of {table.name} in each county", {row["name"]: row["cnt"] for row in rows}, want)

    query = """SELECT name, ST_GeometryType(geometry) kind, ST_NumPoints(geometry) points,
        ST_Area(geometry) area, ST_Length(geometry) length FROM FLOWFILE"""
    measures = map(json.loads, (data / "county-measures.ndjson").read_text().splitlines())
    for row, measured in zip(planish("sql", counties, "--format", "esri", "-e", query), measures, strict=True):
        for key in ("area", "length"):
            expect(f"{key} of {row['name']}", math.isclose(row.pop(key), measured.pop(key), rel_tol=1e-9), True)
        expect("a county", row, measured)

    layouts = {"eej": "esri", "uej": "esri", "egj": "geojson", "ugj": "geojson"}
    query = "SELECT rowid, geometry FROM FLOWFILE"
    tables = [
        planish("sql", data / f"four-layouts/test15{n}.json", "--format", f, "-e", query) for n, f in layouts.items()
    ]
    expect("the four layouts", tables, tables[:1] * 4)
    expect("their rows", (len(tables[0]), sum(row["rowid"] for row in tables[0])), (15, 63871))

    for source, form, srid in [
        (counties, "esri", None),
        (data / "four-layouts/test15eej.json", "esri", 4326),
        (data / "four-layouts/test15egj.json", "geojson", 4301),
        (data / "usgs-geojson/usgs-week.geojson", "geojson", 4326),
    ]:
        planish("convert", source, "--format", form, "-o", folder / "out.parquet")
        # GDAL takes nothing without a `type` for a feature, so it reads the same points as Esri JSON.
        twin = source.with_name(source.name.replace("egj", "eej"))
        ours, theirs = geopandas.read_parquet(folder / "out.parquet"), geopandas.read_file(twin)
        expect(f"the system of {source.name}", ours.crs and ours.crs.to_epsg(), srid)
        is_same = shapely.equals_exact(ours.geometry.array, theirs.geometry.array, normalize=True)
        expect(f"the shapes of {source.name}", is_same.all(), True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        check_against_geos(Path(folder))
        check_other_readers(Path(folder))
        for shared in map(Path, sys.argv[2:]):
            check_public_data(shared / "public/esri", Path(folder))
    print("geometry: all checks passed")


if __name__ == "__main__":
    main()
