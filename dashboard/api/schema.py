"""Shorthand for the OpenAPI description that each API module keeps beside its views."""

from typing import Any

from dashboard.batches.models import Verdict
from dashboard.batches.records import MODES

Schema = dict[str, Any]

STRING: Schema = {"type": "string"}
INTEGER: Schema = {"type": "integer"}
NUMBER: Schema = {"type": "number"}
BOOLEAN: Schema = {"type": "boolean"}
OBJECT: Schema = {"type": "object"}
TIME: Schema = {"type": "string", "format": "date-time"}
VERDICT: Schema = {"type": "string", "enum": Verdict.values}
MODE: Schema = {"type": "string", "enum": list(MODES)}


def nullable(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def record(optional: dict[str, Schema] | None = None, /, **required: Schema) -> Schema:
    properties = required | (optional or {})
    return {"type": "object", "properties": properties, "required": list(required)}


def parameter(name: str, schema: Schema, description: str, where: str = "query") -> Schema:
    fields = {"name": name, "in": where, "schema": schema, "description": description}
    return fields | {"required": where == "path"}


def answer(description: str, schema: Schema, media_type: str = "application/json") -> Schema:
    return {"description": description, "content": {media_type: {"schema": schema}}}


def failure(description: str) -> Schema:
    return answer(description, record(error=STRING))


def operation(
    summary: str, scope: str, responses: dict[str, Schema], *parameters: Schema, **more: Any
) -> Schema:
    """Describe a route that takes a token, with the failures that all of them share."""
    shared = {
        "400": failure("A parameter or the body cannot be read."),
        "401": failure("The token is missing, unknown or revoked."),
        "403": failure(f"The token lacks the `{scope}` scope."),
        "503": failure("The database is busy or lost. Try again after `Retry-After` seconds."),
    }
    described = {"summary": summary, "parameters": list(parameters)}
    return described | {"responses": shared | responses, **more}


RANGE = (
    parameter("since", TIME, "Inclusive."),
    parameter("until", TIME, "Exclusive."),
    parameter("domain", STRING, "One domain."),
)
FILTERS = (
    *RANGE,
    parameter("verdict", array(VERDICT), "Any of these verdicts."),
    parameter("student", array(STRING), "All of these students took part."),
    parameter("tag", array(STRING | {"pattern": ":"}), "All of these tags, each as `key:value`."),
    parameter("difficulty", STRING, "One difficulty."),
    parameter("mode", MODE, "One mode."),
    parameter("size", INTEGER | {"minimum": 0, "maximum": 256}, "The number of students."),
    parameter("drop_rate", NUMBER | {"minimum": 0, "maximum": 1}, "One drop rate."),
    parameter("score_above", NUMBER | {"minimum": 0, "maximum": 256}, "Exclusive."),
    parameter("score_up_to", NUMBER | {"minimum": 0, "maximum": 256}, "Inclusive."),
    parameter("q", STRING, "The prompt and responses hold all these words, whole, in any case."),
)
