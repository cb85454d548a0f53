#!/usr/bin/env python3
"""Time queries of several kinds over the orders beside DuckDB, with no schema, and check their rows.

sql.py --planish PATH [--mb 256] [--seed 1] [--runs 3] [--need 2.0] [JOB ...]
"""

from functools import partial

import duckdb

from bench import CACHE, fingerprint
from formats import Race, main, timed
from jobs import Task

BY_CITY = "SELECT customer.city AS city, count(*) AS n FROM FLOWFILE GROUP BY 1"
QUERIES = {
    "count": "SELECT count(*) AS n FROM FLOWFILE",
    "filter": "SELECT id, customer.city AS city FROM FLOWFILE WHERE customer.lat > 85",
    "many-groups": "SELECT customer.id AS customer, count(*) AS n, max(placed) AS latest FROM FLOWFILE GROUP BY 1",
    "unnest": "SELECT i.sku AS sku, max(i.qty) AS most FROM (SELECT unnest(items) AS i FROM FLOWFILE) GROUP BY 1",
    "join": f"SELECT o.id, c.n FROM FLOWFILE AS o JOIN ({BY_CITY}) AS c ON o.customer.city = c.city",
    "top-ten": "SELECT id, customer.lat AS lat FROM FLOWFILE ORDER BY lat, id LIMIT 10",
    "sort": "SELECT id, customer.city AS city, customer.lat AS lat FROM FLOWFILE ORDER BY lat, id",
    "window": "SELECT id, row_number() OVER (PARTITION BY customer.city ORDER BY placed) AS n FROM FLOWFILE",
}


def race(query: str, task: Task, _binary: str) -> Race:
    ours, theirs = CACHE / "out-planish.parquet", CACHE / "out-duckdb.parquet"
    copy = f"COPY ({query.replace('FLOWFILE', repr(str(task.source)))}) TO '{theirs}'"
    rivals = {"duckdb": lambda: timed(lambda: duckdb.sql(copy))}
    return Race(["sql", task.source, "-e", query, "-o", ours], rivals, lambda: fingerprint(ours) == fingerprint(theirs))


if __name__ == "__main__":
    main(__doc__, {name: partial(race, query) for name, query in QUERIES.items()})
