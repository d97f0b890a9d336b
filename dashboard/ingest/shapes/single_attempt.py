"""A `run_task` result that was no fan-out, and so has no diversity to measure."""

from collections.abc import Set

from dashboard.ingest.cleaning import Fields


def matches(names: Set[str]) -> bool:
    return "status" in names and names.isdisjoint(["vendi_score", "phase_responses"])


def read(fields: Fields) -> None:
    return None
