"""One function for each command. They only describe a task, and the engine checks it."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from planish import _engine
from planish._errors import UsageError
from planish._rows import Rows
from planish._sources import inputs

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from planish._types import Declared, Reading, Running, Source, StrPath

# Python leaves it in the text of a file that is opened as UTF-8.
BYTE_ORDER_MARK = "\ufeff"


def flatten(
    source: Source,
    *,
    schema: Declared | None = None,
    fields: Mapping[str, str] | None = None,
    explode: str | Sequence[str] = (),
    rejects: StrPath | None = None,
    **options: Unpack[Reading],
) -> Rows:
    """Gives one column for each leaf, named by its dotted path, or only the named fields.

    Args:
        source: A path, folder, glob or URL; bytes; a file object; a dict; an Arrow column with a
            message in each value; or a list of these.
        schema: A schema file, an Avro schema as a dict or as text, an Arrow schema, or what
            `planish.schema` returns. Without one, the types are inferred from every record.
        fields: The columns to give, each with its JSONPath or RecordPath.
        explode: The path of an array whose elements each get a row, or several such paths.
        rejects: An NDJSON file for bad records. Without one, the first raises `BadRecordError`.
        **options: `format`, `type`, `records`, `max_record_size` and `threads`, as on the command line.
            For a stream also `start` (which is `--from`), `until_end`, `commit_interval`, `share`, `skip_lost`,
            `metadata`, `kafka` (a dict), `kafka_config`, `schema_registry` and `metrics`.
    """
    paths = [explode] if isinstance(explode, str) else list(explode)
    task = _engine.Task.flatten(_pairs("fields", fields), paths)
    return Rows(_described(task, source, schema, rejects=rejects, **options))


def convert(
    source: Source, *, schema: Declared | None = None, rejects: StrPath | None = None, **options: Unpack[Reading]
) -> Rows:
    """Types the records, and keeps their nesting. The arguments are those of `flatten`."""
    return Rows(_described(_engine.Task.convert(), source, schema, rejects=rejects, **options))


def validate(
    source: Source,
    schema: Declared,
    *,
    strict_types: bool = True,
    allow_extra_fields: bool = True,
    rejects: StrPath | None = None,
    **options: Unpack[Reading],
) -> Rows:
    """Gives the records that are valid under `schema`. The other arguments are those of `flatten`.

    Args:
        strict_types: Whether a value must be of its field's kind: 5, not "5" or 5.0, for an int.
        allow_extra_fields: Whether a record may have keys that the schema lacks. They are left out.
    """
    task = _engine.Task.validate(strict_types, allow_extra_fields)
    return Rows(_described(task, source, schema, rejects=rejects, **options))


def sql(
    query: str | os.PathLike[str],
    source: Source | None = None,
    *,
    tables: Mapping[str, Source] | None = None,
    dialect: str | None = None,
    params: Mapping[str, str] | None = None,
    schema: Declared | None = None,
    rejects: StrPath | None = None,
    memory_limit: int | str | None = None,
    **options: Unpack[Reading],
) -> Rows:
    """Runs a query, in which `source` is the table FLOWFILE. The other arguments are those of `flatten`.

    Args:
        query: Its text, or a `pathlib.Path` to a file of it.
        tables: More tables, by name. With no `source`, `schema` and the options describe these.
        dialect: "hive" for HiveQL, whose variables `params` gives values.
        memory_limit: Beyond this size, 1 GiB by default, sorts, joins and aggregates use the disk.
    """
    task = (
        _engine.Task.sql(query.removeprefix(BYTE_ORDER_MARK))
        if isinstance(query, str)
        else _engine.Task.sql_file(query)
    )
    if params and str(dialect).lower() != "hive":
        raise UsageError('`params` needs dialect="hive"')
    task = task.with_tables(_tables(tables), are_described=source is None).with_parameters(_pairs("params", params))
    return Rows(
        _described(task, source, schema, rejects=rejects, memory_limit=memory_limit, dialect=dialect, **options)
    )


def run(
    definition: StrPath,
    source: Source | None = None,
    *,
    params: Mapping[str, str] | None = None,
    tables: Mapping[str, Source] | None = None,
    schema: StrPath | None = None,
    rejects: StrPath | None = None,
    memory_limit: int | str | None = None,
    **options: Unpack[Running],
) -> Rows:
    """Gives the rows of another system's definition. `Rows.write()` delivers them to its own sinks.

    Args:
        definition: Any file that `planish run` takes: a NiFi flow, a Druid spec, SPL or a Hive script.
        source: What to read in place of the definition's own source.
        params: Values for its parameters or variables.
        tables: What to read for the tables of a Hive script, by name.
        schema: A `.thrift` or `.jar` file in place of a Druid spec's `thriftJar`.
    """
    task = _engine.Task.definition(definition).with_parameters(_pairs("params", params))
    task = task.with_tables(_tables(tables), are_described=False)
    return Rows(_described(task, source, schema, rejects=rejects, memory_limit=memory_limit, **options))


def schema(source: Source, *, rejects: StrPath | None = None, **options: Unpack[Reading]) -> _engine.Schema:
    """Infers the schema of some data from every record, or reads a schema file."""
    if isinstance(source, str | os.PathLike) and _engine.is_schema_file(source):
        return _engine.Schema.read(source, options.get("type"))
    options["until_end"] = True
    return _described(_engine.Task.convert(), source, None, rejects=rejects, **options).infer()


def _pairs(name: str, mapping: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    if mapping is not None and not isinstance(mapping, Mapping):
        raise TypeError(f"`{name}` is a dict from names, not a {type(mapping).__name__}")
    return list((mapping or {}).items())


def _tables(tables: Mapping[str, Source] | None) -> list[tuple[str, list[_engine.Input]]]:
    return [(name, inputs(table)) for name, table in _pairs("tables", tables)]


def _described(task: _engine.Task, source: Source | None, schema: Declared | None, **options: Any) -> _engine.Task:
    task = _typed(task, schema, options.pop("type", None))
    return task.with_inputs([] if source is None else inputs(source)).with_options(options)


def _typed(task: _engine.Task, schema: Declared | None, type_name: str | None) -> _engine.Task:
    if isinstance(schema, Mapping):
        schema = json.dumps(schema)
    if isinstance(schema, str) and (text := schema.removeprefix(BYTE_ORDER_MARK)).lstrip().startswith(("{", "[")):
        return task.with_avro_schema(text, type_name)
    if isinstance(schema, str | os.PathLike):
        return task.with_schema_file(schema, type_name)
    if type_name is not None:
        raise UsageError("`type` picks a type from a schema file or an Avro schema, so it needs one")
    if schema is None:
        return task
    return task.with_schema(schema if isinstance(schema, _engine.Schema) else _engine.Schema.from_arrow(schema))
