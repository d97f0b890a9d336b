"""The run record: the one typed value that every accepted shape becomes.

Each field that travels in JSON is declared here, once. Reading a request, the OpenAPI schema and
the export all follow these declarations.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum, auto
from inspect import get_annotations
from typing import Annotated, Any, Literal, Self, get_args

from msgspec import Struct

from dashboard.batches import field_values as values
from dashboard.common.parameters import one_of
from dashboard.common.times import iso
from dashboard.common.values import is_absent, read_boolean, read_label, read_text
from diversity.formats.usage import read_usage
from diversity.formats.values import Fields, field_name, finite
from diversity.records import DEFAULT_DOMAIN, REDACTION_MARKERS
from diversity.vendi import DEFAULT_THRESHOLD

Mode = Literal["isolated", "shared"]
MODES: tuple[str, ...] = get_args(Mode)


@dataclass(frozen=True, slots=True)
class Json:
    """How a field is written in JSON."""

    # Returns the field's value, or raises ValueError with the cause.
    read: Callable[[Any], Any]
    # Its type in the schema and its key, where these are not the field's own.
    schema: Any = None
    key: str = ""
    about: str = ""
    # A harness may use this name for something else, so a value that does not fit is only not used.
    is_lenient: bool = False
    attribute: str = ""


def lenient(read: Callable[[Any], Any], schema: Any = Any, key: str = "", about: str = "") -> Json:
    return Json(read, schema, key, about, is_lenient=True)


# There may be 256 in a record, and a Struct is built and pickled several times as fast.
class Phase(Struct):
    """One student's response, with what is known of the call."""

    # The object that is stored, shown and exported. Lenient and unknown fields are in it as sent.
    fields: Fields
    student: Annotated[str, Json(read_label)] = ""
    response: Annotated[str | None, Json(values.read_response)] = None
    model: Annotated[str, Json(read_label)] = ""
    seed: Annotated[int | None, Json(values.read_seed, int)] = None
    prompt: Annotated[str, Json(read_text)] = ""
    latency_ms: Annotated[float | None, Json(values.read_latency, float)] = None
    context_blocks: Annotated[Any, Json(finite)] = None
    error: Annotated[Any, Json(finite)] = None

    answer: Annotated[
        str | None,
        lenient(values.as_text, about="The final answer, if the sender has extracted one."),
    ] = None
    # The sender's own grade. `grading.is_right` has the last word.
    correct: Annotated[
        bool | None,
        lenient(read_boolean, about="True, false or null, unless it was sent as something else."),
    ] = None
    reward: Annotated[float | None, lenient(values.read_reward)] = None
    is_cut_off: Annotated[bool, lenient(values.read_cut_off, key="finish_reason")] = False
    input_tokens: Annotated[int | None, lenient(values.read_tokens)] = None
    output_tokens: Annotated[int | None, lenient(values.read_tokens)] = None
    cost: Annotated[float | None, lenient(values.read_cost, about="In US dollars.")] = None
    temperature: Annotated[float | None, lenient(values.read_temperature)] = None
    top_p: Annotated[float | None, lenient(values.read_share)] = None
    system_prompt: Annotated[str | None, lenient(read_text)] = None
    response_id: Annotated[str | None, lenient(read_label, about="The provider's id.")] = None
    is_cached: Annotated[bool, lenient(read_boolean, key="cached")] = False
    # Fields that are no part of the record's identity.
    volatile: tuple[str, ...] = ()

    @classmethod
    def of(cls, fields: Fields) -> Self:
        """Read a phase in the form in which it is stored, whose strict fields are known to fit."""
        if len(fields) == 2:
            return cls(fields, fields["student"], fields["response"])
        strict: Fields = {}
        others: list[tuple[str, Any]] = []
        for key, value in fields.items():
            if key in STRICT_PHASE_FIELDS:
                strict[key] = value
            elif field_name(key) == "usage":
                others[:0] = read_usage(value).items()  # The phase's own counts win.
            else:
                others.append((key, value))
        return cls(fields, **strict, **_those_that_fit(others, PHASE_FIELDS))

    @property
    def has_details(self) -> bool:
        """Whether it says more than its student and its response."""
        return len(self.fields) > 2

    @property
    def is_usable(self) -> bool:
        return not self.error and is_usable_text(self.response)


@dataclass(frozen=True, slots=True)
class Task:
    """What a record says of its task. These also stay among its unknown fields, as sent."""

    expected: Annotated[
        list[Any] | None,
        lenient(values.read_expected, about="The right answer, or a list of right answers."),
    ] = None
    task_id: Annotated[str | None, lenient(read_label, str)] = None
    run: Annotated[str | None, lenient(values.read_run, str)] = None
    step: Annotated[int | None, lenient(values.read_step, int)] = None
    # These hold for each response that has none of its own.
    model: Annotated[str | None, lenient(read_label)] = None
    temperature: Annotated[float | None, lenient(values.read_temperature)] = None
    top_p: Annotated[float | None, lenient(values.read_share)] = None
    system_prompt: Annotated[str | None, lenient(read_text)] = None

    @classmethod
    def of(cls, extra: Fields) -> Self:
        rounds = [("step", value) for key, value in extra.items() if field_name(key) == "round"]
        return cls(**_those_that_fit([*rounds, *extra.items()], TASK_FIELDS))


class OnConflict(Enum):
    """What it means when the project has a batch with this record's id and other content."""

    REJECT = auto()
    # It is a duplicate all the same, as an export of that batch is.
    IGNORE = auto()
    # A duplicate; but stored first, it gives way to the full record.
    STAND_IN = auto()
    # The record takes the batch's place, as when a late span joins it.
    REPLACE = auto()


@dataclass(frozen=True, slots=True)
class Origin:
    """Which import a record came with, and whether it is kept from the alert rules."""

    import_id: int | None = None
    is_quiet: bool = False


LIVE = Origin()


@dataclass(slots=True)
class RunRecord:
    """A batch as it is sent. Unknown fields are kept.

    A response is text, what a model's API returned, or any other JSON value.
    """

    dashboard_id: Annotated[str, Json(read_label, about="Our id of the batch, in an export.")] = ""
    source_id: Annotated[str, Json(values.read_id, str | int, "id")] = ""
    # None means the time of arrival.
    timestamp: Annotated[datetime | None, Json(values.read_timestamp, datetime | float)] = None
    domain: Annotated[str, Json(read_label)] = DEFAULT_DOMAIN
    difficulty: Annotated[str, Json(read_label)] = ""
    mode: Annotated[str, Json(one_of(MODES), Mode)] = ""
    drop_rate: Annotated[float | None, Json(values.read_share)] = None
    tags: Annotated[
        dict[str, str | float | bool], Json(values.read_tags, dict[str, Any] | list[str])
    ] = field(default_factory=dict)
    rerun_of: Annotated[str, lenient(read_label, str)] = ""
    trace_id: Annotated[str, lenient(read_label, str)] = ""
    # None when the sender named no students, which is not the same as naming none.
    students: Annotated[list[str] | None, Json(values.read_students, list[str])] = None
    vendi_score: Annotated[float | None, Json(values.read_score, float)] = None
    collapsed: Annotated[bool | None, Json(read_boolean, bool)] = None
    diversity_threshold: Annotated[float, Json(values.read_score)] = DEFAULT_THRESHOLD
    selected_student: Annotated[str, Json(read_label)] = ""
    selected_index: Annotated[int | None, Json(values.read_position)] = None
    prompt: Annotated[str, Json(read_text, str | list[dict[str, Any]])] = ""
    response: Annotated[str | None, Json(values.read_promoted, Any)] = None
    # `ingest/fields.py` reads the entries, since that takes `students` too.
    phases: Annotated[
        list[Phase] | None, Json(values.read_entries, list[Any] | dict[str, Any], "phase_responses")
    ] = None
    task: Task = Task()
    # The unknown fields, as they were sent.
    extra: Fields = field(default_factory=dict)
    origin: Origin = LIVE

    # Identity. See `identity.py` for the order in which these count.
    # Names the batch where `source_id` alone does not.
    key: str = ""
    # Names a record that has neither id nor time, by its place in a request or a file.
    place: str = ""
    # The id of its batch, where an import knows it from an earlier version of the file.
    uid: str = ""
    # Unknown fields that we read ourselves or that may be filled in later, and so are not compared.
    volatile: tuple[str, ...] = ()
    on_conflict: OnConflict = OnConflict.REJECT

    def response_apart_from(self, position: int | None) -> str | None:
        """Return the promoted answer, unless it is only a copy of the response at this position."""
        phases = self.phases
        is_copy = phases and position is not None and phases[position].response == self.response
        return None if is_copy else self.response

    def as_json(self) -> Fields:
        """Return the canonical shape, with the sender's unknown fields and without absent ones."""
        found = {key: getattr(self, each.attribute) for key, each in RECORD_FIELDS.items()}
        found["timestamp"] = self.timestamp and iso(self.timestamp)
        found["phase_responses"] = self.phases and [phase.fields for phase in self.phases]
        present = {key: value for key, value in found.items() if value not in (None, "", {})}
        return present | self.extra


def is_usable_text(response: str | None) -> bool:
    text = (response or "").strip()
    return bool(text) and text not in REDACTION_MARKERS


def _declared(kind: type) -> dict[str, Json]:
    """Return those of a class's fields that travel in JSON, by their keys."""
    found = {}
    for name, hint in get_annotations(kind).items():
        if hasattr(hint, "__metadata__"):  # It is `Annotated`.
            own_type, json = get_args(hint)
            found[json.key or name] = replace(json, schema=json.schema or own_type, attribute=name)
    return found


def _those_that_fit(given: Iterable[tuple[str, Any]], declared: dict[str, Json]) -> Fields:
    """Read the lenient fields, by attribute. Of two that fit under one name, the later counts."""
    found = {}
    for key, value in given:
        json = declared.get(field_name(key))
        if json and json.is_lenient and not is_absent(value):
            with suppress(ValueError):
                found[json.attribute] = json.read(value)
    return found


RECORD_FIELDS, TASK_FIELDS, PHASE_FIELDS = map(_declared, (RunRecord, Task, Phase))
STRICT_PHASE_FIELDS = {key: json for key, json in PHASE_FIELDS.items() if not json.is_lenient}
