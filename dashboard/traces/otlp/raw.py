"""A span as it was sent, whichever the encoding."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from dashboard.common.errors import TooLarge
from dashboard.common.limits import (
    NESTING_LEVELS,
    OTLP_FIELDS,
    SPANS_A_REQUEST,
)
from dashboard.common.values import is_absent, read_label, storable

T = TypeVar("T")
Attributes = dict[str, Any]

# Other attributes are not even decoded.
WANTED = (
    *("gen_ai.", "llm.", "diversity.", "openinference.", "traceloop."),
    *("ai.prompt.messages", "ai.response.", "ai.usage.", "ai.model.id", "ai.settings."),
    *("ai.telemetry.metadata.diversity.", "input.", "output.", "metadata", "graph.node.id"),
    *("agent.name", "service.name", "error.type", "openai.api.type", "litellm.cache_hit"),
)
# The event on which the GenAI convention lets an instrumentor put the messages.
DETAILS_EVENT = "gen_ai.client.inference.operation.details"
STATUS_ERROR = 2


@dataclass(slots=True)
class RawSpan:
    trace_id: bytes
    span_id: bytes
    parent_id: bytes
    name: str
    start_ns: int
    end_ns: int
    failed: bool
    status_message: str
    attributes: Attributes
    resource: Attributes
    # The sender had more attributes than its limit lets a span keep.
    is_cut: bool


@dataclass(slots=True)
class Allowance:
    """Counts what is walked in Python, so that millions of empty fields are refused quickly."""

    whole: str
    limit: int = OTLP_FIELDS
    unit: str = "fields"
    spent: int = 0

    def spend(self, count: int) -> None:
        self.spent += count
        if self.spent > self.limit:
            raise TooLarge(f"{self.whole} is past the limit of {self.limit:,} {self.unit}")

    def each(self, fields: Iterable[T]) -> Iterator[T]:
        for field in fields:
            self.spend(1)
            yield field


def label(attributes: Attributes, *names: str) -> str:
    """Return the first of these attributes that has a value, as a name."""
    for name in names:
        if not is_absent(value := attributes.get(name)):
            try:
                return storable(read_label(value))
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
    return ""


def within_span_limit(spans: Iterable[T]) -> list[T]:
    found = list(islice(spans, SPANS_A_REQUEST + 1))
    if len(found) > SPANS_A_REQUEST:
        raise TooLarge(f"the request is past the limit of {SPANS_A_REQUEST:,} spans")
    return found


def check_level(level: int) -> None:
    if level > NESTING_LEVELS:
        raise ValueError(f"nesting is past the limit of {NESTING_LEVELS} levels")
