"""The result of a command."""

from __future__ import annotations

import html
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from planish import _engine
from planish._errors import Error, UsageError

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow
    from typing_extensions import Unpack

    from planish._types import StrPath, Writing

PREVIEW_ROWS = 10
PREVIEW_COLUMNS = 40
PREVIEW_CELL = 40


class Rows:
    """A table that is read only when it is used, and anew each time.

    It is an Arrow stream, so `pyarrow.table`, `polars.DataFrame`, `pandas.DataFrame.from_arrow` and
    DuckDB take it as it is, with no copy. Those libraries turn an error that comes midway into one of
    their own, with the same message. The methods here raise planish's.
    """

    __module__ = "planish"

    def __init__(self, task: _engine.Task) -> None:
        self._task = task

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._task.stream().__arrow_c_stream__()

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return [name for name, _ in self._preview[0]]

    @property
    def summary(self) -> _engine.Summary | None:
        """The counts and notices of the last use that read to the end."""
        return self._task.summary

    def to_arrow(self) -> pyarrow.Table:
        """All the rows in memory. With no schema this is the fastest way, as it mostly needs one pass."""
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(self._task.collect()).read_all()

    def to_polars(self) -> polars.DataFrame:
        """All the rows as a Polars frame."""
        import polars

        return polars.DataFrame(self._task.collect())

    def to_pandas(self) -> pandas.DataFrame:
        """All the rows as a pandas frame of Arrow types, in which a null turns no integer into a float."""
        import pandas

        return self.to_arrow().to_pandas(types_mapper=pandas.ArrowDtype)

    def batches(self) -> Iterator[pyarrow.RecordBatch]:
        """The rows in input order, a batch at a time, in bounded memory."""
        import pyarrow

        stream = self._task.stream()
        with pyarrow.RecordBatchReader.from_stream(stream) as reader:
            try:
                yield from reader
            except pyarrow.ArrowException as error:
                raise stream.failure() or error from None

    def write(
        self, output: StrPath | None = None, to: str | None = None, **options: Unpack[Writing]
    ) -> _engine.Summary:
        """Writes the rows as the command line would. A file appears whole or not at all.

        Args:
            output: A path, a URL, a Delta table or a topic, as for `-o`. Without one, a definition
                delivers to its own sinks, and other rows go to standard output.
            to: The format, as for `--to`. By default, what the extension names.
            **options: `exact_csv`; and for a Delta table `partition_by`, `append` and `overwrite`.
        """
        if output is None:
            sys.stdout.flush()
        return self._task.write(output, to, options)

    def explain(self) -> str:
        """What `write()` would do, as a tree."""
        return self._task.explain()

    @cached_property
    def _preview(self) -> tuple[list[tuple[str, str]], list[list[str]]]:
        if self._task.is_script:
            raise UsageError("HiveQL may change tables, so it is not run just to be shown")
        return self._task.preview(PREVIEW_ROWS + 1)

    def _shown(self) -> tuple[list[list[str]], str]:
        """The names, the types and the first rows, cut to size; and what that leaves out."""
        columns, rows = self._preview
        lines = [[name for name, _ in columns], [kind for _, kind in columns], *rows[:PREVIEW_ROWS]]
        more_rows = f"the first {PREVIEW_ROWS} rows" if len(rows) > PREVIEW_ROWS else _count(len(rows), "row")
        more_columns = f"{PREVIEW_COLUMNS} of " * (len(columns) > PREVIEW_COLUMNS) + _count(len(columns), "column")
        return [[_cut(cell) for cell in line[:PREVIEW_COLUMNS]] for line in lines], f"{more_rows}, {more_columns}"

    def __repr__(self) -> str:
        try:
            lines, caption = self._shown()
        except Error as error:
            return f"<planish.Rows that cannot be shown: {error}>"
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join([*("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines), f"({caption})"])

    def _repr_html_(self) -> str | None:
        try:
            (names, kinds, *rows), caption = self._shown()
        except Error:
            return None
        head, body = _html_row("th", names) + _html_row("td", kinds), "".join(_html_row("td", row) for row in rows)
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table><small>{caption}</small>"


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _cut(cell: str) -> str:
    return cell if len(cell) <= PREVIEW_CELL else cell[: PREVIEW_CELL - 1] + "…"


def _html_row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"
