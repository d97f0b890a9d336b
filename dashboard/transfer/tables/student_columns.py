"""Finds the columns that are students, in a table with a column for each."""

import re
from typing import Any

from dashboard.common.values import is_absent
from dashboard.ingest.cleaning import Fields
from dashboard.transfer import column_names
from dashboard.transfer.tables.layout import Student

_SAID = "response|completion|output|answer|generation|prediction|solution"
_AFFIXED = re.compile(rf"(?:{_SAID})[ _.:-]+(.+)|(.+?)[ _.:-]+(?:{_SAID})", re.IGNORECASE)
_NO_STUDENT = re.compile(
    r"(.*[ _.-])?(notes?|comments?|source|url|date|time|topic|type|lang|language|level|split|index"
    r"|idx|id|no|nr|number|length|label|winner|rating|rank|judge|context|system|temperature|title"
    r"|name|description|metadata|options|choices|explanation|rationale|status|tokens|latency|task"
    r"|score|reward|correct|cost|seed|error|reasoning|expected|reference|gold|true)"
    r"|column \d+|unnamed.*|tag:.*|#",
    re.IGNORECASE,
)
_OF_A_STUDENT = ("student", "model", "seed", "error", "latency_ms", *column_names.PHASE_FACTS)
# An object with one of these is what a model's API returned.
_FROM_AN_API = {"role", "type", "choices", "candidates", "object", "parts", "tool_calls"}


def possible(columns: list[str], sample: list[Fields]) -> list[str]:
    """Return the filled columns whose names do not say that they are something else."""
    return [
        column
        for column in columns
        if not (column_names.is_known(column) or _NO_STUDENT.fullmatch(_student_name(column)))
        and (column_names.is_model(column) or any(not is_absent(row.get(column)) for row in sample))
    ]


def likely(columns: list[str], sample: list[Fields], *, are_sure: bool) -> list[str]:
    """Go by the best sign that several columns share. With `are_sure`, there must be one."""
    candidates = possible(columns, sample)
    affixed = [column for column in candidates if _AFFIXED.fullmatch(column)]
    objects = [c for c in candidates if any("response" in unpacked(r.get(c)) for r in sample)]
    models = [column for column in candidates if column_names.is_model(column)]
    for signed in (affixed, objects, models):
        if len(signed) > 1:
            return signed
    return [] if are_sure else candidates


def of_columns(columns: list[str], others: list[str]) -> list[Student]:
    # "answer_1" says more than "1".
    named = {
        each: _student_name(each) if len(_student_name(each)) > 1 else each for each in columns
    }
    return [Student(name, _companions(column, others)) for column, name in named.items()]


def companions(student: str, columns: list[str]) -> dict[str, str]:
    """Find `gpt-4o_score` or `score_gpt-4o` for the student gpt-4o."""
    fields = {}
    for field in _OF_A_STUDENT:
        usual = column_names.usual(field)
        both_ways = [f"{name}_{student}" for name in usual] + [f"{student}_{n}" for n in usual]
        for column in column_names.among(columns, both_ways)[:1]:
            fields[field] = column
    return fields


def unpacked(cell: Any) -> Fields:
    """Name the parts of `{"solution": ..., "is_correct": ...}`. Anything else gives nothing."""
    if not isinstance(cell, dict) or not _FROM_AN_API.isdisjoint(cell):
        return {}
    rest, fields = dict(cell), {}
    for key in column_names.among(
        rest, [*column_names.usual("response"), *column_names.LAST_RESORTS]
    )[:1]:
        fields["response"] = rest.pop(key)
    if not fields:
        return dict(cell) if "error" in cell else {}
    for field in _OF_A_STUDENT:
        for key in column_names.among(rest, column_names.usual(field))[:1]:
            fields[field] = rest.pop(key)
    return fields | rest


def _companions(column: str, others: list[str]) -> dict[str, str]:
    rest = [other for other in others if other != column]
    return {"response": column} | companions(_student_name(column), rest)


def _student_name(column: str) -> str:
    affixed = _AFFIXED.fullmatch(column)
    return (affixed[1] or affixed[2]) if affixed else column
