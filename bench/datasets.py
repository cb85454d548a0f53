"""Seeded benchmark inputs: a record generator and its schema for each data set."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

Record = dict[str, Any]
TEXT, INT, FLOAT, BOOL = pa.string(), pa.int64(), pa.float64(), pa.bool_()

_letters = random.Random(0)
WORDS = ["".join(_letters.choices("etaoinshrdlucmfwypvbgk", k=_letters.randint(2, 10))) for _ in range(5000)] + [
    "café",
    "naïve",
    "東京",
    "данные",
    "🙂",
    'said "no"',
    "a\nb",
    "C:\\tmp",
] * 12
CITIES = [w.title() for w in WORDS[:300]]


@dataclass(frozen=True)
class Dataset:
    schema: pa.Schema
    record: Callable[[random.Random, int], Record]
    spelling: dict[str, Any] = field(default_factory=dict)  # options of the JSON encoder


def struct(**fields: pa.DataType) -> pa.DataType:
    return pa.struct(list(fields.items()))


def schema(**fields: pa.DataType) -> pa.Schema:
    return pa.schema(list(fields.items()))


def prose(r: random.Random, low: int, high: int) -> str:
    return " ".join(r.choices(WORDS, k=r.randint(low, high)))


def clock(r: random.Random, n: int) -> str:
    s = n // 7
    return f"2024-03-{1 + s // 86400 % 28:02} {s // 3600 % 24:02}:{s // 60 % 60:02}:{s % 60:02}.{r.randrange(10**6):06}"


def transaction(r: random.Random, n: int) -> Record:
    """Narrow and regular: three levels, six strings."""
    return {
        "transaction": {
            "GEO": {
                "location": f"{r.uniform(50, 58):.7f},{r.uniform(-6, 2):.7f}",
                "address": f"{r.choice(CITIES)}, {r.choice(CITIES)}, SW{r.randrange(20)} {r.randrange(10)}AA",
                "landline": f"020 {r.randrange(10000):04} {r.randrange(10000):04}",
            },
            "amount": str(r.randrange(5000)),
            "currency": r.choice(["GBP", "GBP", "EUR", "USD", "JPY"]),
            "ts": clock(r, n),
        }
    }


def event(r: random.Random, n: int) -> Record:
    """Wide and irregular: optional parts, nulls, escapes, two key orders."""
    user, repo = r.randrange(200_000), r.randrange(50_000)
    kind = r.choice(["push", "push", "push", "issue", "comment", "star", "fork"])
    payload: Record = {"action": r.choice(["opened", "closed", "created", None])}
    if kind == "push":
        payload["ref"] = f"refs/heads/{r.choice(CITIES)}"
        payload["commits"] = [
            {"sha": f"{r.getrandbits(160):040x}", "message": prose(r, 3, 25), "added": r.randrange(900)}
            for _ in range(r.randint(1, 3))
        ]
    elif kind in ("issue", "comment"):
        payload["issue"] = {
            "number": r.randrange(9000),
            "title": prose(r, 3, 10),
            "body": prose(r, 10, 120),
            "labels": r.choices(CITIES, k=r.randrange(4)),
            "locked": r.random() < 0.05,
        }
    record: Record = {
        "id": 10**10 + n,
        "type": kind,
        "actor": {"id": user, "login": f"user{user}", "url": f"https://example.org/users/user{user}"},
        "repo": {
            "id": repo,
            "name": f"{WORDS[repo % 5000]}/{repo}",
            "stats": {"stars": repo % 977, "score": round(r.uniform(0, 100), 4)},
        },
        "payload": payload,
        "public": r.random() < 0.9,
        "created_at": clock(r, n),
    }
    if r.random() < 0.3:
        record["org"] = {"id": repo % 800, "login": CITIES[repo % 300]}
    return dict(sorted(record.items())) if r.random() < 0.1 else record


def order(r: random.Random, n: int) -> Record:
    """Number-heavy, with an array of objects."""
    return {
        "id": n,
        "placed": 1_700_000_000_000 + n * 37,
        "customer": {
            "id": r.randrange(10**6),
            "city": r.choice(CITIES),
            "lat": round(r.uniform(-90, 90), 6),
            "lon": round(r.uniform(-180, 180), 6),
        },
        "items": [
            {"sku": f"SKU-{r.randrange(20000):05}", "qty": r.randint(1, 9), "price": r.randrange(1, 10**5) / 100}
            for _ in range(r.randint(1, 6))
        ],
    }


MIXED = [(f"field_{n}", [INT, TEXT, FLOAT, BOOL][n % 4]) for n in range(1000)]


def value(r: random.Random, kind: pa.DataType) -> Any:
    if kind == TEXT:
        return r.choice(WORDS)
    return r.randrange(10**5) if kind == INT else r.randrange(10**5) / 100 if kind == FLOAT else r.random() < 0.5


def sparse(r: random.Random, _n: int) -> Record:
    """Twelve of a hundred keys, in any order."""
    return {name: value(r, kind) for name, kind in r.sample(MIXED[:100], 12)}


def wide(r: random.Random, _n: int) -> Record:
    return {name: value(r, kind) for name, kind in MIXED}


def floats(r: random.Random, n: int) -> Record:
    """Seventeen digits each."""
    return {"id": n} | {f"x{at}": r.gauss(0, 10.0 ** (at - 6)) for at in range(12)}


RUSSIAN = ["".join(chr(0x430 + ord(letter) % 32) for letter in word) for word in WORDS]


def letter(r: random.Random, n: int) -> Record:
    return {"id": n, "sender": r.choice(RUSSIAN), "text": " ".join(r.choices(RUSSIAN, k=r.randint(5, 40)))}


DEPTH = 24


def deep(r: random.Random, _n: int) -> Record:
    record: Record = {"name": r.choice(WORDS)}
    for _ in range(DEPTH):
        record = {"n": r.randrange(1000), "child": record}
    return record


def deep_schema() -> pa.Schema:
    kind = struct(name=TEXT)
    for _ in range(DEPTH):
        kind = struct(n=INT, child=kind)
    return pa.schema(list(kind))


def spoilt(r: random.Random, n: int) -> Record:
    """One order in ten has text for its id."""
    return order(r, n) | ({"id": "n/a"} if r.random() < 0.1 else {})


DATASETS = {
    "transactions": Dataset(
        schema(
            transaction=struct(
                GEO=struct(location=TEXT, address=TEXT, landline=TEXT), amount=TEXT, currency=TEXT, ts=TEXT
            )
        ),
        transaction,
    ),
    "events": Dataset(
        schema(
            id=INT,
            type=TEXT,
            actor=struct(id=INT, login=TEXT, url=TEXT),
            repo=struct(id=INT, name=TEXT, stats=struct(stars=INT, score=FLOAT)),
            payload=struct(
                action=TEXT,
                ref=TEXT,
                commits=pa.list_(struct(sha=TEXT, message=TEXT, added=INT)),
                issue=struct(number=INT, title=TEXT, body=TEXT, labels=pa.list_(TEXT), locked=BOOL),
            ),
            public=BOOL,
            created_at=TEXT,
            org=struct(id=INT, login=TEXT),
        ),
        event,
    ),
    "orders": Dataset(
        schema(
            id=INT,
            placed=INT,
            customer=struct(id=INT, city=TEXT, lat=FLOAT, lon=FLOAT),
            items=pa.list_(struct(sku=TEXT, qty=INT, price=FLOAT)),
        ),
        order,
    ),
}
DATASETS |= {
    "sparse": Dataset(pa.schema(MIXED[:100]), sparse),
    "wide": Dataset(pa.schema(MIXED), wide),
    "floats": Dataset(schema(id=INT, **{f"x{at}": FLOAT for at in range(12)}), floats),
    "escapes": Dataset(schema(id=INT, sender=TEXT, text=TEXT), letter, {"ensure_ascii": True}),
    "spaces": Dataset(DATASETS["events"].schema, event, {"separators": (", ", ": ")}),
    "deep": Dataset(deep_schema(), deep),
    "spoilt": Dataset(DATASETS["orders"].schema, spoilt),
}
