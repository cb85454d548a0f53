"""Checks seeded random queries against DuckDB: queries.py BINARY [COUNT [SEED]]"""

import json
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from itertools import count
from pathlib import Path

import duckdb
from real_input import expect, planish

Columns = list[str]


class Writer:
    """Writes queries of integers, each with the columns `a` and `b`."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.names = (f"r{number}" for number in count())

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def fill(self, templates: list[str], **parts: Callable[[], str]) -> str:
        """One of `templates`, with a new part for each `<name>`."""
        text = self.pick(*templates)
        for name, part in parts.items():
            first, *rest = text.split(f"<{name}>")
            text = first + "".join(part() + piece for piece in rest)
        return text

    def value(self, columns: Columns, depth: int) -> str:
        if depth == 0 or self.random.random() < 0.5:
            return self.pick(*columns * 6, "0", "3", "CAST(NULL AS BIGINT)")
        templates = ["(<v> + <v>)", "(<v> * 0)", "(<v> % 3)", "coalesce(<v>, <v>)", "nullif(<v>, <v>)"]
        templates += ["CASE WHEN <t> THEN <v> ELSE <v> END", "CASE WHEN <t> THEN <v> END"]
        return self.fill(templates, v=lambda: self.value(columns, depth - 1), t=lambda: self.test(columns, 0))

    def test(self, columns: Columns, depth: int) -> str:
        if depth > 0 and self.random.random() < 0.3:
            return self.subquery_test(columns)
        if depth > 0 and self.random.random() < 0.5:
            templates = ["(<t> AND <t>)", "(<t> OR <t>)", "NOT (<t>)", "((<t>) IS NULL)", "((<t>) IS NOT TRUE)"]
            return self.fill(templates, t=lambda: self.test(columns, depth - 1))
        templates = ["<v> = <v>", "<v> < <v>", "<v> <> <v>", "<v> IS NULL", "(<v> IS DISTINCT FROM <v>)"]
        templates += ["<v> IN (1, 3, 4, 5)", "<v> NOT IN (1, NULL)", "<v> BETWEEN <v> AND <v>"]
        return self.fill(templates, v=lambda: self.value(columns, min(depth, 1)))

    def subquery_test(self, outer: Columns) -> str:
        table, inner = self.table(0)
        rows = table + self.pick("", " WHERE <i> = <o>")
        templates = [f"{no}EXISTS (SELECT 1 FROM {rows})" for no in ("", "NOT ")]
        templates += [f"<o> {no}IN (SELECT <i> FROM {rows})" for no in ("", "NOT ")]
        templates += [f"<o> > (SELECT {total}(<i>) FROM {rows})" for total in ("count", "max")]
        return self.fill(templates, i=lambda: self.pick(*inner), o=lambda: self.pick(*outer))

    def table(self, depth: int) -> tuple[str, Columns]:
        name = next(self.names)
        if depth == 0:
            stored = self.pick("t", "u", "(SELECT k, n, o, l FROM t ORDER BY x DESC LIMIT 9 OFFSET 2)")
            return f"{stored} {name}", [f"{name}.{column}" for column in ("k", "n", "o.p", "l[1]")]
        if self.random.random() < 0.5:
            return f"({self.query(depth - 1)}) {name}", [f"{name}.a", f"{name}.b"]
        (left, ours), (right, theirs) = self.table(depth - 1), self.table(0)
        keys, test = f"{self.pick(*ours)} = {self.pick(*theirs)}", self.test(ours + theirs, 0)
        kind = self.pick("INNER", "LEFT", "RIGHT", "FULL")
        return f"{left} {kind} JOIN {right} ON {self.pick(keys, f'{keys} AND {test}', test)}", ours + theirs

    def query(self, depth: int) -> str:
        if self.random.random() < 0.15:
            operator = self.pick("UNION", "INTERSECT", "EXCEPT") + self.pick("", " ALL")
            return f"({self.query(0)}) {operator} ({self.query(max(depth - 1, 0))})"
        table, columns = self.table(depth)
        rows, key = table + self.pick("", f" WHERE {self.test(columns, 2)}"), self.pick(*columns)
        totals = ["sum(<v>)", "max(<v>)", "count(DISTINCT <v>)", f"min(<v>) FILTER (WHERE {self.test(columns, 0)})"]
        templates = [
            f"SELECT <v> AS a, <v> AS b FROM {rows}",
            f"SELECT DISTINCT <v> AS a, <v> AS b FROM {rows} ORDER BY 1 DESC, 2 LIMIT 5",
            f"SELECT <s> AS a, <s> AS b FROM {rows}",
            f"SELECT {key} AS a, <s> AS b FROM {rows} GROUP BY {self.pick(key, f'ROLLUP ({key})')}",
            f"SELECT {key} AS a, {self.pick('rank()', 'sum(<v>)')} OVER (ORDER BY {key} + <v>) AS b FROM {rows}",
        ]
        return self.fill(templates, s=lambda: self.pick(*totals), v=lambda: self.value(columns, 1))

    def records(self, number: int) -> str:
        def some(value: object) -> object:
            return value if self.random.random() < 0.85 else None

        def small() -> object:
            return some(self.random.randrange(7))

        rows = (
            {"x": self.random.random(), "k": small(), "n": small(), "o": some({"p": small()}), "l": some([small()])}
            for _ in range(number)
        )
        return "".join(json.dumps(row) + "\n" for row in rows)


def main() -> None:
    number, seed = map(int, [*sys.argv[2:], *["300", "1"][len(sys.argv) - 2 :]])
    writer, theirs = Writer(seed), duckdb.connect()
    theirs.execute("SET default_null_order = 'nulls_last_on_asc_first_on_desc'")
    with tempfile.TemporaryDirectory() as folder:
        tables = []
        for name, size in {"t": 25, "u": 12}.items():
            file = Path(folder, f"{name}.json")
            file.write_text(writer.records(size))
            theirs.execute(f"CREATE TABLE {name} AS FROM read_json(?)", [str(file)])
            tables.append(f"--table={name}={file}")
        for index in range(number):
            query = writer.query(index % 3)
            ours = [tuple(row.values()) for row in planish("sql", *tables, "-e", query)]
            expect(query, Counter(ours), Counter(theirs.execute(query).fetchall()))
    print("queries: all checks passed")


if __name__ == "__main__":
    main()
