"""What the engine raises."""


class Error(Exception):
    """A job has failed. No file has been replaced."""

    __module__ = "planish"


class UsageError(Error, ValueError):
    """The job cannot be done as it is described: an option, a schema, a path or a query is bad."""

    __module__ = "planish"


class StorageError(Error, OSError):
    """An input cannot be read, or an output cannot be written."""

    __module__ = "planish"


class BadRecordError(Error, ValueError):
    """A record is bad, and no `rejects` takes it. Its attributes are those of a line of the rejects."""

    __module__ = "planish"

    input: str
    """The name of the input."""
    record: int
    """The record's number in the input, from 1."""
    line: int | None
    """The line on which it goes wrong, from 1."""
    column: int | None
    """The byte of that line at which it goes wrong, from 1."""
    offset: int | None
    """The byte at which it starts, from 0."""
    field: str | None
    """The path of the field that is wrong, unless the record is wrong as a whole."""
    expected: str
    """What should have been there."""
    found: str
    """What was there."""
    raw: bytes
    """The record as it stood in the input."""


class Notice(UserWarning):
    """What the command line would print as a note."""

    __module__ = "planish"
