"""The NiFi flow that the benchmark runs."""

import json
from itertools import pairwise
from typing import Any


def component(name: str, kind: str, properties: dict[str, str]) -> dict[str, Any]:
    return {"identifier": name, "name": name, "type": kind, "properties": properties}


def validate_then_query(schema: str, query: str) -> str:
    """JSON is validated and passed on as Avro, then queried and published."""
    services = [
        component(
            "json-in", "JsonTreeReader", {"Schema Access Strategy": "schema-text-property", "Schema Text": schema}
        ),
        component("avro-out", "AvroRecordSetWriter", {}),
        component("avro-in", "AvroReader", {}),
        component("json-out", "JsonRecordSetWriter", {}),
    ]
    processors = [
        component("get", "GetFile", {"Input Directory": "in"}),
        component("validate", "ValidateRecord", {"Record Reader": "json-in", "Record Writer": "avro-out"}),
        component("query", "QueryRecord", {"Record Reader": "avro-in", "Record Writer": "json-out", "flat": query}),
        component("publish", "PublishKafka", {}),
    ]
    connections = [
        {"source": {"id": a["identifier"]}, "destination": {"id": b["identifier"]}, "selectedRelationships": [output]}
        for (a, b), output in zip(pairwise(processors), ["success", "valid", "flat"], strict=True)
    ]
    contents = {"controllerServices": services, "processors": processors, "connections": connections}
    return json.dumps({"flowContents": contents})
