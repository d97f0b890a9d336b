"""Which batches a list, a total, a chart, an export or a link is about."""

import re
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime, tzinfo
from functools import partial
from itertools import chain
from typing import Self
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
_UP_TO_N = {"minimum": 0, "maximum": limits.STUDENTS_A_BATCH}


def _about(description: str, **keywords: object) -> dict[str, object]:
    """Describe a filter for the OpenAPI document, with any keywords of JSON Schema."""
    return {"description": description, "keywords": keywords}


@dataclass(frozen=True, slots=True)
class Filters:
    """Each field is named after its parameter in a query string."""

    since: datetime | None = field(default=None, metadata=_about("From this time on."))
    until: datetime | None = field(default=None, metadata=_about("Before this time."))
    domain: str | None = field(default=None, metadata=_about("In this domain."))
    verdict: tuple[str, ...] = field(
        default=(), metadata=_about("With any of these verdicts.", enum=Verdict.values)
    )
    student: tuple[str, ...] = field(default=(), metadata=_about("All of these took part."))
    tag: tuple[str, ...] = field(
        default=(), metadata=_about("With all of these, as `key:value` or a bare name.")
    )
    difficulty: str | None = field(default=None, metadata=_about("Of this difficulty."))
    mode: str | None = field(default=None, metadata=_about("Isolated or shared.", enum=MODES))
    model: str | None = field(
        default=None, metadata=_about("With this model alone, or these, in order, as `a + b`.")
    )
    temperature: str | None = field(default=None, metadata=_about("At this temperature, likewise."))
    top_p: str | None = field(default=None, metadata=_about("With this top_p, likewise."))
    system_prompt: str | None = field(
        default=None, metadata=_about("With the system prompt of this fingerprint, likewise.")
    )
    block: str | None = field(default=None, metadata=_about("A student saw this context block."))
    size: int | None = field(default=None, metadata=_about("The number of students.", **_UP_TO_N))
    drop_rate: float | None = field(
        default=None, metadata=_about("With this drop rate.", minimum=0, maximum=1)
    )
    score_above: float | None = field(
        default=None, metadata=_about("With a Vendi score above this.", **_UP_TO_N)
    )
    score_up_to: float | None = field(
        default=None, metadata=_about("With a Vendi score up to this.", **_UP_TO_N)
    )
    ideas: int | None = field(default=None, metadata=_about("With this many ideas.", **_UP_TO_N))
    compared_by: str | None = field(
        default=None, metadata=_about("Compared in this way.", enum=comparers.names())
    )
    sure: bool | None = field(
        default=None, metadata=_about("Whose ideas are sure, or else an estimate.")
    )
    grade: str | None = field(default=None, metadata=_about("With this grade.", enum=GRADES))
    agreed: str | None = field(
        default=None,
        metadata=_about("Collapsed or converged, with such a largest idea.", enum=[*AGREEMENTS]),
    )
    task_id: str | None = field(default=None, metadata=_about("Of this task."))
    run: str | None = field(default=None, metadata=_about("Of this run."))
    step: int | None = field(default=None, metadata=_about("At this step."))
    step_from: int | None = field(default=None, metadata=_about("From this step on."))
    step_to: int | None = field(default=None, metadata=_about("Up to this step, and at it."))
    has: str | None = field(
        default=None,
        metadata=_about(
            "With ideas, a meaning score, list items or an unread response; or with calls that "
            "the right rate counts, or with one of this outcome.",
            enum=MEASURES,
        ),
    )
    import_id: int | None = field(default=None, metadata=_about("Added by this import."))
    repeat: str | None = field(default=None, metadata=_about("With the repeat of this id."))
    opening: str | None = field(default=None, metadata=_about("With the opening of this id."))
    q: str | None = field(
        default=None,
        metadata=_about('With all these words or "phrases" as typed, or with this id.'),
    )
    sort: str | None = field(
        default=None,
        metadata=_about("In this order. By score, unmeasured batches come last.", enum=SORTS),
    )

    @classmethod
    def read(cls, parameters: QueryDict, zone: tzinfo = UTC) -> Self:
        """Read a query string. Raises BadValue naming the parameter at fault."""
        moment = partial(_read_bound, zone=zone)
        score = partial(read_number, low=0, high=limits.STUDENTS_A_BATCH)
        size = partial(read_integer, low=0, high=limits.STUDENTS_A_BATCH)
        filters = cls(
            since=one(parameters, "since", moment),
            until=one(parameters, "until", moment),
            domain=one(parameters, "domain", read_label),
            verdict=tuple(dict.fromkeys(chain(*every(parameters, "verdict", _read_verdicts)))),
            student=every(parameters, "student", read_label),
            tag=every(parameters, "tag", _read_tag),
            difficulty=one(parameters, "difficulty", read_label),
            mode=one(parameters, "mode", one_of(MODES)),
            model=one(parameters, "model", read_label),
            temperature=one(parameters, "temperature", _read_numbers),
            top_p=one(parameters, "top_p", _read_numbers),
            system_prompt=one(parameters, "system_prompt", read_label),
            block=one(parameters, "block", read_label),
            size=one(parameters, "size", size),
            drop_rate=one(parameters, "drop_rate", partial(read_number, low=0, high=1)),
            score_above=one(parameters, "score_above", score),
            score_up_to=one(parameters, "score_up_to", score),
            ideas=one(parameters, "ideas", size),
            compared_by=one(parameters, "compared_by", one_of(comparers.names())),
            sure=one(parameters, "sure", read_boolean),
            grade=one(parameters, "grade", one_of(GRADES)),
            agreed=one(parameters, "agreed", one_of([*AGREEMENTS])),
            task_id=one(parameters, "task_id", read_label),
            run=one(parameters, "run", read_label),
            step=one(parameters, "step", read_step),
            step_from=one(parameters, "step_from", read_step),
            step_to=one(parameters, "step_to", read_step),
            has=one(parameters, "has", one_of(MEASURES)),
            import_id=one(parameters, "import_id", partial(read_integer, low=1, high=2**53)),
            repeat=one(parameters, "repeat", _read_fingerprint),
            opening=one(parameters, "opening", _read_fingerprint),
            q=one(parameters, "q", _read_search),
            sort=one(parameters, "sort", one_of(SORTS)),
        )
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
