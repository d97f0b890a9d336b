"""Which batches a list, a total, a chart, an export or a link is about."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime, tzinfo
from functools import partial
from itertools import chain
from typing import Any, Self
from urllib.parse import urlencode

from django.http import QueryDict

from dashboard import comparers
from dashboard.batches import words
from dashboard.batches.calls import Calls
from dashboard.batches.field_values import read_step
from dashboard.batches.models import UNGRADED, Grade, Verdict
from dashboard.batches.records import MODES
from dashboard.common import limits
from dashboard.common.errors import BadValue
from dashboard.common.parameters import every, one, one_of
from dashboard.common.times import iso, read_time
from dashboard.common.values import read_boolean, read_integer, read_label, read_number

GRADES = [*Grade.values, UNGRADED]
SORTS = ["newest", "oldest", "score", "-score"]
# What the answer that a batch agrees on may be, and its `agreed_grade` then.
AGREEMENTS = {
    "wrong": Grade.ALL_WRONG.value,
    "right": Grade.ALL_RIGHT.value,
    "mixed": Grade.MIXED.value,
    UNGRADED: UNGRADED,
}
# What only some batches have, and some figures need.
MEASURES = ["ideas", "meaning", "items", "unread", "calls", *Calls._fields]
_MOST_LABELS = 16
# The ways of comparing answers, which pages and the API choose with `by`.
KERNELS = {"wording": "Wording", "meaning": "Meaning"}
# Students and Compare can also count ideas.
VIEWS = {"ideas": "Ideas", **KERNELS}


def _read_bound(value: str, zone: tzinfo) -> datetime:
    # Clamped, so that arithmetic on a bound such as 9999-12-31 cannot overflow.
    earliest, latest = datetime(1970, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
    # A year or a month stands for its first day.
    start = re.fullmatch(r"(\d{4})(-\d\d)?", value.strip())
    moment = read_time(f"{start[1]}{start[2] or '-01'}-01" if start else value, zone)
    return min(max(moment, earliest), latest)


def _read_verdicts(text: str) -> list[str]:
    return [one_of(Verdict.values)(verdict) for verdict in text.split(",")]


def _read_numbers(text: str) -> str:
    """Spell `0.70` as a batch's setting is spelt. Other text stays, and matches only itself."""
    is_number = re.fullmatch(r"[0-9]*\.?[0-9]+", label := read_label(text))
    return f"{float(label):g}" if is_number else label


def _read_tag(text: str) -> str:
    key, colon, value = text.partition(":")
    # A tag that was sent as a bare name is stored as true.
    return f"{key.strip()}:{value.strip() if colon else 'true'}"


def _read_fingerprint(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{12}", text.strip()):
        raise ValueError("this is not an id that the list of repeats gave out")
    return text.strip()


def _read_search(text: str) -> str:
    if words.count(text) > limits.SEARCH_WORDS:
        raise ValueError(f"a search is limited to {limits.SEARCH_WORDS} words")
    return text.strip()


def _filter(
    about: str, read: Callable[..., object] = read_label, default: Any = None, **schema: object
) -> Any:
    """Declare a filter: its description, its reader, and any keywords of JSON Schema."""
    return field(default=default, metadata={"description": about, "read": read, "keywords": schema})


def _choice(about: str, choices: Sequence[str]) -> Any:
    return _filter(about, one_of(choices), enum=list(choices))


def _number(about: str, read: Callable[..., object], most: int = limits.STUDENTS_A_BATCH) -> Any:
    return _filter(about, partial(read, low=0, high=most), minimum=0, maximum=most)


@dataclass(frozen=True, slots=True)
class Filters:
    """Each field is named after its parameter in a query string. A tuple's may repeat."""

    since: datetime | None = _filter("From this time on.", _read_bound)  # noqa: RUF009
    until: datetime | None = _filter("Before this time.", _read_bound)  # noqa: RUF009
    domain: str | None = _filter("In this domain.")
    verdict: tuple[str, ...] = _filter(
        "With any of these verdicts.", _read_verdicts, (), enum=Verdict.values
    )
    student: tuple[str, ...] = _filter("All of these took part.", default=())
    tag: tuple[str, ...] = _filter(
        "With all of these, as `key:value` or a bare name.", _read_tag, ()
    )
    difficulty: str | None = _filter("Of this difficulty.")
    mode: str | None = _choice("Isolated or shared.", MODES)
    model: str | None = _filter("With this model alone, or these, in order, as `a + b`.")
    temperature: str | None = _filter("At this temperature, likewise.", _read_numbers)
    top_p: str | None = _filter("With this top_p, likewise.", _read_numbers)
    system_prompt: str | None = _filter("With the system prompt of this fingerprint, likewise.")
    block: str | None = _filter("A student saw this context block.")
    size: int | None = _number("The number of students.", read_integer)
    drop_rate: float | None = _number("With this drop rate.", read_number, 1)
    score_above: float | None = _number("With a Vendi score above this.", read_number)
    score_up_to: float | None = _number("With a Vendi score up to this.", read_number)
    ideas: int | None = _number("With this many ideas.", read_integer)
    compared_by: str | None = _choice("Compared in this way.", comparers.names())
    sure: bool | None = _filter("Whose ideas are sure, or else an estimate.", read_boolean)
    grade: str | None = _choice("With this grade.", GRADES)
    agreed: str | None = _choice("Collapsed or converged, with such a largest idea.", [*AGREEMENTS])
    task_id: str | None = _filter("Of this task.")
    run: str | None = _filter("Of this run.")
    step: int | None = _filter("At this step.", read_step)
    step_from: int | None = _filter("From this step on.", read_step)
    step_to: int | None = _filter("Up to this step, and at it.", read_step)
    has: str | None = _choice(
        "With ideas, a meaning score, list items or an unread response; or with calls that "
        "the right rate counts, or with one of this outcome.",
        MEASURES,
    )
    import_id: int | None = _filter(
        "Added by this import.", partial(read_integer, low=1, high=2**53)
    )
    repeat: str | None = _filter("With the repeat of this id.", _read_fingerprint)
    opening: str | None = _filter("With the opening of this id.", _read_fingerprint)
    q: str | None = _filter(
        'With all these words or "phrases" as typed, or with this id.', _read_search
    )
    sort: str | None = _choice("In this order. By score, unmeasured batches come last.", SORTS)

    @classmethod
    def read(cls, parameters: QueryDict, zone: tzinfo = UTC) -> Self:
        """Read a query string. Raises BadValue naming the parameter at fault."""
        given: dict[str, Any] = {}
        for each in fields(cls):
            read = each.metadata["read"]
            read = partial(read, zone=zone) if read is _read_bound else read
            given[each.name] = (every if each.default == () else one)(parameters, each.name, read)
        given["verdict"] = tuple(dict.fromkeys(chain(*given["verdict"])))
        filters = cls(**given)
        if filters.since and filters.until and filters.since > filters.until:
            raise BadValue("since", "since is later than until")
        if len(filters.student) + len(filters.tag) > _MOST_LABELS:
            raise BadValue("student", f"at most {_MOST_LABELS} students and tags can be combined")
        return filters

    def pairs(self) -> list[tuple[str, str]]:
        """Return the parameters that `read` would turn into these filters."""
        pairs = []
        for each in fields(self):
            value = getattr(self, each.name)
            for item in value if isinstance(value, tuple) else [value]:
                if item is not None:
                    pairs.append((each.name, _spelt(item)))
        return pairs

    @property
    def narrowing(self) -> list[tuple[str, str]]:
        """The filters that rollups cannot answer: all but the range and the domain."""
        answered = ("since", "until", "domain", "sort")
        return [pair for pair in self.pairs() if pair[0] not in answered]

    @property
    def narrows_only_by_verdict(self) -> bool:
        return all(name == "verdict" for name, _ in self.narrowing)

    def with_students(self, *names: str) -> Self:
        return replace(self, student=tuple(dict.fromkeys([*self.student, *names])))

    def query_string(self) -> str:
        return urlencode(self.pairs(), safe=":")


def _spelt(value: object) -> str:
    if isinstance(value, datetime):
        return iso(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def read_kernel(parameters: QueryDict) -> str:
    return one(parameters, "by", one_of(list(KERNELS))) or "wording"


def read_view(parameters: QueryDict) -> str | None:
    return one(parameters, "by", one_of(list(VIEWS)))
