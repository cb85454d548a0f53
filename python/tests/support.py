"""What the tests share."""

import json
import subprocess
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
ORDERS = EXAMPLES / "orders.json"
COMMAND = Path(sysconfig.get_path("scripts")) / "planish"


def command(*args: str | Path) -> list[Any]:
    """The rows that the command line prints."""
    done = subprocess.run([COMMAND, *args, "--quiet", "--to", "ndjson"], stdout=subprocess.PIPE, check=True)
    return parsed(done.stdout)


def command_table(*args: str | Path) -> pa.Table:
    """The same with their types."""
    done = subprocess.run([COMMAND, *args, "--quiet", "--to", "arrow"], stdout=subprocess.PIPE, check=True)
    return pa.ipc.open_file(done.stdout).read_all()


def parsed(text: bytes) -> list[Any]:
    return [json.loads(line) for line in text.splitlines()]


def ndjson(records: Iterable[object]) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def record(**fields: object) -> dict[str, Any]:
    """An Avro record with these types."""
    return {"type": "record", "name": "r", "fields": [{"name": name, "type": kind} for name, kind in fields.items()]}
