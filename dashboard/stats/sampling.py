"""Reads a range's batches for analysis: all of them, or an even sample at a bounded cost."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, cached_property
from itertools import compress
from random import Random
from typing import Any

import msgspec
import numpy as np
from django.conf import settings

from dashboard.batches import labels, setup
from dashboard.batches.models import Batch, Verdict, comparers_version
from dashboard.batches.rollups import SPANS, WHOLE_PROJECT
from dashboard.common.db import query, sql_time
from dashboard.common.times import from_seconds, to_seconds
from dashboard.projects.models import Project
from dashboard.stats import listing, totals
from dashboard.stats.columns import Categorical, categorical
from dashboard.stats.estimates import Floats, Integers, Mask
from dashboard.stats.filters import Filters
from diversity.records import STOPPED_EARLY

MOST_BATCHES = 10_000
# In the unit of `read`'s cost, which is about a microsecond.
BUDGET = 450_000
# Every sample has these.
COLUMNS = (
    *("id", "prompt_hash", "sent_task_id", "domain_id", "mode", "tags", "setup", "size", "failed"),
    *("verdict", "has_responses", "ideas", "idea_of", "sure", "facts"),
    *("meaning_state", "comparers_version"),
)
# To filter or compare by one of these tags is to ask about a retry.
RETRY_TAGS = (labels.RETRY, labels.RETRY_OF, labels.RETRY_CHANGE, "side")
_STRETCHES = 200
_MOST_SLOTS = 10_000
# Batches stored one after another are often one task run two ways, so they stay together.
_NEIGHBOURS = 8
# Multiples of the golden ratio spread evenly, and fall in step with no period in the data.
_GOLDEN, _WHOLE = 40_503, 65_536


@dataclass(frozen=True)
class Sample:
    """Columns of raw values, oldest batch first."""

    columns: Mapping[str, Sequence[Any]]
    # How many batches the range holds.
    total: int
    # Whether batches were left out for the work that they cause. A cheaper analysis may read more.
    is_thinned: bool = False
    # The sample that this one was before the batches of retries were left out, if any were.
    whole: "Sample | None" = None
    _categorical: dict[str, Categorical[Any]] = field(default_factory=dict, compare=False)
    _parsed: dict[tuple[str, ...], Categorical[Any]] = field(default_factory=dict, compare=False)

    @property
    def size(self) -> int:
        return len(self.columns["id"])

    @property
    def with_retries(self) -> "Sample":
        return self.whole or self

    @property
    def retries(self) -> int:
        return self.with_retries.size - self.size

    @property
    def is_sampled(self) -> bool:
        return self.with_retries.size < self.total

    @property
    def is_partial(self) -> bool:
        """Whether a list of the batches that match would hold more than these."""
        return self.size < self.total

    @property
    def awaiting_meaning(self) -> float:
        """The share of the batches that wait for a meaning score."""
        return self.columns["meaning_state"].count(Batch.Meaning.PENDING.value) / max(self.size, 1)

    @property
    def pending(self) -> int:
        """How many of the batches wait for a meaning score, or to be compared again."""
        waits = np.equal(self.floats("meaning_state"), Batch.Meaning.PENDING)
        is_outdated = self.floats("comparers_version") < comparers_version()
        return int((waits & settings.MEANING_ENABLED | is_outdated).sum())

    def floats(self, column: str) -> Floats:
        """Return a column with NaN for null."""
        return np.array(self.columns[column], dtype=np.float64)

    def flags(self, column: str) -> Mask:
        return np.array(self.columns[column], dtype=np.bool_)

    def categorical(self, column: str) -> Categorical[Any]:
        if column not in self._categorical:
            self._categorical[column] = categorical(self.columns[column])
        return self._categorical[column]

    def parsed(self, column: str, keys: tuple[str, ...] = ()) -> Categorical[Any]:
        """Return a column of JSON as values, which are empty for null.

        With `keys`, objects keep only those. Costs and seeds differ in every batch, while
        grades and models repeat.
        """
        if (column, *keys) not in self._parsed:
            texts = self.categorical(column)
            if keys:
                objects = msgspec.json.decode(_array(texts), type=_list_of_objects(keys))
                lines = msgspec.json.Encoder().encode_lines(objects).decode().split("\n")[:-1]
                texts = Categorical(lines, texts.codes).merged()
            values = msgspec.json.decode(_array(texts))
            self._parsed[column, *keys] = Categorical(values, texts.codes)
        return self._parsed[column, *keys]

    def part(self, rows: Integers) -> "Sample":
        kept = rows.tolist()
        columns = {name: [*map(each.__getitem__, kept)] for name, each in self.columns.items()}
        parsed = {key: each.take(rows) for key, each in self._parsed.items()}
        return Sample(columns, len(kept), _parsed=parsed)

    @property
    def settings(self) -> Categorical[setup.Setup]:
        return self.parsed("setup", setup.SETTINGS)

    def has_verdict(self, *verdicts: str) -> Mask:
        return self.categorical("verdict").map(verdicts.__contains__).array(np.bool_)

    @cached_property
    def is_measured(self) -> Mask:
        return ~self.has_verdict(Verdict.UNMEASURED)

    @property
    def default_view(self) -> str:
        """Ideas where most measured batches have them, as on the overview."""
        sample = self.with_retries
        with_ideas = sample.size - sample.columns["ideas"].count(None)
        return "ideas" if 2 * with_ideas > sample.is_measured.sum() else "wording"

    @property
    def without_ideas(self) -> int:
        """How many measured batches have no ideas: bare scores, and some outdated ones."""
        return int((self.is_measured & np.isnan(self.floats("ideas"))).sum())

    @property
    def estimated(self) -> int:
        return self.columns["sure"].count(False)

    @cached_property
    def may_stop_early(self) -> Mask:
        """Which batches were free to stop once their answers agreed, whether or not they did.

        Those that stopped are the easy tasks and the others the hard ones, so neither is fair.
        """

        def is_tagged(tags: Mapping[str, Any]) -> bool:
            return labels.tag_text(tags.get(STOPPED_EARLY, "")).lower() in ("true", "false")

        return self.parsed("tags").map(is_tagged).array(np.bool_)

    @cached_property
    def task_keys(self) -> list[Any]:
        """A batch with no prompt or task id is a task of its own."""
        keys = (self.columns[name] for name in ("sent_task_id", "prompt_hash", "id"))
        return [sent or prompt or pk for sent, prompt, pk in zip(*keys, strict=True)]

    @cached_property
    def tasks(self) -> Integers:
        """Number the batches' tasks from 0."""
        return categorical(self.task_keys).codes


def read(project: Project, filters: Filters, columns: Sequence[str], cost: str) -> Sample:
    """Read the batches that match. `cost` is SQL for the work that one batch causes.

    A retry runs tasks that were picked for collapsing, half of them with a change that nobody has
    adopted. So its batches say nothing of the traffic, and are left out unless a filter names them.
    """
    total, picked, parameters = _pick(project, filters)
    candidates = query(
        f"SELECT id, {cost} FROM batches_batch WHERE id IN ({picked}) ORDER BY timestamp, id",
        parameters,
    )
    ids = _affordable(candidates)
    total = len(candidates) if total <= MOST_BATCHES else total
    whole = replace(of_batches(ids, columns, total), is_thinned=len(ids) < len(candidates))
    is_retry = whole.parsed("tags").map(labels.is_retry).array(np.bool_)
    if not is_retry.any() or any(
        tag.partition(":")[0].lower() in RETRY_TAGS for tag in filters.tag
    ):
        return whole
    ordinary = whole.part(np.flatnonzero(~is_retry))
    return replace(ordinary, total=total, is_thinned=whole.is_thinned, whole=whole)


def of_batches(ids: Sequence[int], columns: Sequence[str], total: int) -> Sample:
    """Read these batches in this order, leaving out any deleted meanwhile."""
    names = (*COLUMNS, *columns)
    # To sort such wide rows would take the database half as long again.
    found = query(f"SELECT {','.join(names)} FROM batches_batch WHERE id IN ({_listed(ids)})")
    rows = list(filter(None, map({row[0]: row for row in found}.get, ids)))
    values = zip(*rows, strict=True) if rows else [()] * len(names)
    return Sample(dict(zip(names, values, strict=True)), total)


def count_before(sample: Sample, moment: datetime) -> int:
    """Samples hold no times, which are slow to read and seldom needed."""
    rows = f"batches_batch WHERE id IN ({_listed(sample.columns['id'])})"
    at = sql_time(moment.astimezone(UTC))
    return int(query(f"SELECT COUNT(*) FROM {rows} AND timestamp < %s", [at])[0][0])


def _pick(project: Project, filters: Filters) -> tuple[int, str, list[Any]]:
    """Return the number of batches that match, and SQL with parameters for the ids of a sample."""
    if filters.narrowing:
        every = listing.all_ids(project, filters)
        share = MOST_BATCHES / max(len(every), 1)
        ids = [pk for pk in every if pk // _NEIGHBOURS * _GOLDEN % _WHOLE < share * _WHOLE]
        return len(every), _listed(ids), []
    scope = totals.scope_of(project, filters.domain)
    if (extent := totals.extent(project, scope)) is None:
        return 0, _listed([]), []
    since = max(filter(None, [extent[0], filters.since, project.pruned_before]))
    until = min(filter(None, [extent[1], filters.until]))
    if since >= until:
        return 0, _listed([]), []
    owner = f"project_id = {project.pk:d}" if scope == WHOLE_PROJECT else f"domain_id = {scope:d}"
    within = f"SELECT id FROM batches_batch WHERE {owner} AND timestamp >= %s AND timestamp < %s"
    total = totals.total(project, since, until, scope).batches
    if total <= MOST_BATCHES:
        return total, within, [sql_time(since), sql_time(until)]
    selects, bounds = [], []
    for start, end, share in _stretches(project, scope, since, until, MOST_BATCHES / total):
        is_picked = f"id / {_NEIGHBOURS} * {_GOLDEN} %% {_WHOLE} < {share * _WHOLE:.0f}"
        selects.append(f"{within} AND {is_picked}")
        bounds += [sql_time(max(start, since)), sql_time(min(end, until))]
    return total, " UNION ALL ".join(selects), bounds


def _stretches(
    project: Project, scope: int, since: datetime, until: datetime, rate: float
) -> Iterator[tuple[datetime, datetime, float]]:
    """Yield spans of time, and the share of each to keep, that give every batch the same chance.

    The batches are cut into parts of equal count, and a run is placed at random in each. Rollups
    tell which slots of time hold a run, so only those slots of the index are walked.
    """
    span, starts, counts = _slots(project, scope, to_seconds(since), to_seconds(until))
    reached = np.cumsum(counts)
    part = reached[-1] / _STRETCHES
    run, chance = part * rate, Random(0)
    merged: list[list[int]] = []
    for number in range(_STRETCHES):
        rank = number * part + chance.random() * (part - run)
        first, last = reached[:-1].searchsorted([rank, rank + run], side="right").tolist()
        if merged and first <= merged[-1][1]:
            merged[-1][1:] = [last, merged[-1][2] + 1]
        else:
            merged.append([first, last, 1])
    for first, last, runs in merged:
        share = runs * run / sum(counts[first : last + 1])
        yield from_seconds(starts[first]), from_seconds(starts[last] + span), share


def _slots(project: Project, scope: int, start: int, end: int) -> tuple[int, list[int], list[int]]:
    """Return the finest rollups that a range has few enough of: their span, starts and counts."""
    span = next((span for span in SPANS if (end - start) / span <= _MOST_SLOTS), SPANS[-1])
    count = " + ".join(Verdict.values)
    rows = query(
        f"SELECT start, {count} FROM batches_rollup WHERE project_id = %s AND scope = %s "
        f"AND span = %s AND start > %s AND start <= %s AND {count} > 0 ORDER BY start",
        [project.pk, scope, span, start - span, end],
    )
    return span, [row[0] for row in rows], [row[1] for row in rows]


def _affordable(candidates: list[tuple[Any, ...]]) -> list[int]:
    """Thin the batches evenly until their cost fits the budget."""
    cost = float(sum(cost for _, cost in candidates))
    kept = np.arange(len(candidates)) * _GOLDEN % _WHOLE * cost <= _WHOLE * BUDGET
    return [pk for pk, _ in compress(candidates, kept.tolist())]


def _listed(ids: Sequence[int]) -> str:
    return ",".join(map(str, ids or [0]))


def _array(texts: Categorical[Any]) -> str:
    return "[" + ",".join([text or "{}" for text in texts.values]) + "]"


@cache
def _list_of_objects(keys: tuple[str, ...]) -> Any:
    """Return a type that keeps these keys of each object as they are, and skips the rest."""
    some = msgspec.defstruct("Some", [(key, msgspec.Raw, msgspec.UNSET) for key in keys])
    return list[some]  # type: ignore[valid-type]
