"""Reads a range's batches for analysis: all of them, or an even sample at a bounded cost."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, cached_property
from random import Random
from typing import Any

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from dashboard.batches.labels import tag_text
from dashboard.batches.models import Batch, Verdict, comparers_version
from dashboard.batches.rollups import SPANS, WHOLE_PROJECT
from dashboard.common.db import query, sql_time
from dashboard.common.times import from_seconds, to_seconds
from dashboard.projects.models import Project
from dashboard.stats import listing, totals
from dashboard.stats.filters import Filters
from diversity.records import STOPPED_EARLY

MOST_BATCHES = 10_000
# In the unit of `read`'s cost, which is about a microsecond.
BUDGET = 450_000
# Every sample has these.
COLUMNS = (
    *("id", "prompt_hash", "sent_task_id", "meaning_state"),
    *("verdict", "has_responses", "ideas", "sure", "tags", "comparers_version"),
)
_STRETCHES = 200
_MOST_SLOTS = 10_000
# Batches stored one after another are often one task run two ways, so they stay together.
_NEIGHBOURS = 8
# Multiples of the golden ratio spread evenly, and fall in step with no period in the data.
_GOLDEN, _WHOLE = 40_503, 65_536


@dataclass(frozen=True)
class Sample:
    """Columns of raw values, oldest batch first."""

    columns: dict[str, Sequence[Any]]
    # How many batches the range holds.
    total: int
    # Whether batches were left out for the work that they cause. A cheaper analysis may read more.
    is_thinned: bool = False
    _parsed: dict[str, list[Any]] = field(default_factory=dict, init=False, compare=False)

    @property
    def size(self) -> int:
        return len(self.columns["id"])

    @property
    def is_partial(self) -> bool:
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

    def floats(self, column: str) -> NDArray[np.float64]:
        """Return a column with NaN for null."""
        return np.array(self.columns[column], dtype=np.float64)

    def parsed(self, column: str) -> list[Any]:
        """Return a column of JSON as values. Equal texts share one, so none may be changed."""
        if column not in self._parsed:
            texts = self.columns[column]
            distinct = [text for text in set(texts) if text]
            values = dict(zip(distinct, json.loads(f"[{','.join(distinct)}]"), strict=True))
            self._parsed[column] = list(map(values.get, texts))
        return self._parsed[column]

    def flags(self, column: str) -> NDArray[np.bool_]:
        return np.array(self.columns[column], dtype=np.bool_)

    @cached_property
    def is_measured(self) -> NDArray[np.bool_]:
        return ~np.isin(np.array(self.columns["verdict"], str), Verdict.UNMEASURED.value)

    @property
    def default_view(self) -> str:
        """Ideas where most measured batches have them, as on the overview."""
        with_ideas = self.size - self.columns["ideas"].count(None)
        return "ideas" if 2 * with_ideas > self.is_measured.sum() else "wording"

    @property
    def without_ideas(self) -> int:
        """How many measured batches have no ideas: bare scores, and some outdated ones."""
        return int((self.is_measured & np.isnan(self.floats("ideas"))).sum())

    @property
    def estimated(self) -> int:
        return self.columns["sure"].count(False)

    @cached_property
    def may_stop_early(self) -> NDArray[np.bool_]:
        """Which batches were free to stop once their answers agreed, whether or not they did.

        Those that stopped are the easy tasks and the others the hard ones, so neither is fair.
        """

        @cache
        def is_tagged(tags: str) -> bool:
            value = json.loads(tags).get(STOPPED_EARLY, "") if STOPPED_EARLY in tags else ""
            return tag_text(value).lower() in ("true", "false")

        return np.array([is_tagged(tags) for tags in self.columns["tags"]], np.bool_)

    @cached_property
    def tasks(self) -> NDArray[np.intp]:
        """Number the batches' tasks from 0. A batch with no prompt or task id is one of its own."""
        numbers: dict[object, int] = {}
        keys = zip(
            *(self.columns[name] for name in ("sent_task_id", "prompt_hash", "id")), strict=True
        )
        found = [
            numbers.setdefault(sent or prompt or (pk,), len(numbers)) for sent, prompt, pk in keys
        ]
        return np.array(found, dtype=np.intp)


def read(project: Project, filters: Filters, columns: Sequence[str], cost: str) -> Sample:
    """Read the batches that match. `cost` is SQL for the work that one batch causes."""
    total, candidates = _candidates(project, filters, cost)
    ids = _affordable(candidates)
    return replace(of_batches(ids, columns, total), is_thinned=len(ids) < len(candidates))


def of_batches(ids: Sequence[int], columns: Sequence[str], total: int) -> Sample:
    """Read all of these batches, which stand for `total`."""
    names = (*COLUMNS, *columns)
    rows = query(
        f"SELECT {','.join(names)} FROM batches_batch WHERE {_among(ids)} ORDER BY timestamp, id"
    )
    values = zip(*rows, strict=True) if rows else [()] * len(names)
    return Sample(dict(zip(names, values, strict=True)), total)


def _candidates(project: Project, filters: Filters, cost: str) -> tuple[int, list[tuple[Any, ...]]]:
    """Return the number of batches that match, and the id and cost of those picked."""
    if filters.narrowing:
        every = listing.all_ids(project, filters)
        share = MOST_BATCHES / max(len(every), 1)
        ids = [pk for pk in every if pk // _NEIGHBOURS * _GOLDEN % _WHOLE < share * _WHOLE]
        return len(every), query(f"SELECT id, {cost} FROM batches_batch WHERE {_among(ids)}")
    scope = totals.scope_of(project, filters.domain)
    if (extent := totals.extent(project, scope)) is None:
        return 0, []
    since = max(filter(None, [extent[0], filters.since, project.pruned_before]))
    until = min(filter(None, [extent[1], filters.until]))
    if since >= until:
        return 0, []
    owner = f"project_id = {project.pk:d}" if scope == WHOLE_PROJECT else f"domain_id = {scope:d}"
    within = f"FROM batches_batch WHERE {owner} AND timestamp >= %s AND timestamp < %s"
    total = totals.total(project, since, until, scope).batches
    if total <= MOST_BATCHES:
        rows = query(f"SELECT id, {cost} {within}", [sql_time(since), sql_time(until)])
        return len(rows), rows
    selects, bounds = [], []
    for start, end, share in _stretches(project, scope, since, until, MOST_BATCHES / total):
        is_picked = f"id / {_NEIGHBOURS} * {_GOLDEN} %% {_WHOLE} < {share * _WHOLE:.0f}"
        selects.append(f"SELECT id {within} AND {is_picked}")
        bounds += [sql_time(max(start, since)), sql_time(min(end, until))]
    ids = [pk for (pk,) in query(" UNION ALL ".join(selects), bounds)]
    return total, query(f"SELECT id, {cost} FROM batches_batch WHERE {_among(ids)}")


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
    ids = sorted(pk for pk, _ in candidates)
    cost = sum(float(cost) for _, cost in candidates)
    if cost <= BUDGET:
        return ids
    kept = np.arange(len(ids)) * _GOLDEN % _WHOLE < _WHOLE * BUDGET / cost
    return [ids[position] for position in np.flatnonzero(kept)]


def _among(ids: Sequence[int]) -> str:
    return f"id IN ({','.join(f'{pk:d}' for pk in ids or [0])})"
