"""Turns nested records into flat, typed tables.

>>> import planish
>>> orders = b'{"id": 1, "customer": {"city": "Oslo"}, "items": [{"qty": 2}, {"qty": 7}]}'
>>> planish.flatten(orders, explode="$.items").to_arrow().to_pydict()
{'id': [1, 1], 'customer.city': ['Oslo', 'Oslo'], 'items.qty': [2, 7]}

`flatten`, `convert`, `validate`, `sql`, `run` and `schema` mirror the commands of those names.
`planish.spark` spreads the same work over a cluster.
"""

from planish._commands import convert, flatten, run, schema, sql, validate
from planish._engine import Schema, Summary, __version__
from planish._errors import BadRecordError, Error, Notice, StorageError, UsageError
from planish._rows import Rows

__all__ = [
    "BadRecordError",
    "Error",
    "Notice",
    "Rows",
    "Schema",
    "StorageError",
    "Summary",
    "UsageError",
    "__version__",
    "convert",
    "flatten",
    "run",
    "schema",
    "sql",
    "validate",
]
