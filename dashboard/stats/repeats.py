"""Counts the answers and the openings that recur among the latest matching batches."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from dashboard.batches import responses
from dashboard.batches.labels import is_retry
from dashboard.batches.models import Batch, Content
from dashboard.batches.page_cursor import Cursor
from dashboard.batches.records import Phase
from dashboard.batches.upkeep import steps
from dashboard.common.db import chunked
from dashboard.projects.models import Project
from dashboard.repeats import phrases, texts
from dashboard.repeats.models import NOTHING
from dashboard.stats import listing
from dashboard.stats.filters import Filters

# Only this many of the latest batches are read, so that every count is exact and quick.
LATEST_BATCHES = 5_000
LATEST_RESPONSES = 40_000
# An opening is a finding with this share of the responses, and this many answers and tasks.
OPENING_SHARE = 0.2
OPENING_ANSWERS = 10
OPENING_TASKS = 5
SAMPLED_ANSWERS = 150
SAMPLE_CHARACTERS = 1_000


class Row(NamedTuple):
    """A batch, with the ids of its responses' repeats and openings by position."""

    batch: int
    timestamp: datetime
    task: str | int | None
    responses: int
    repeats: list[str]
    openings: list[str]


@dataclass(frozen=True)
class Recurrence:
    """An answer or an opening, and where it stands as (batch, position), the latest first."""

    id: str
    places: list[tuple[Row, int]]

    @property
    def responses(self) -> int:
        return len(self.places)

    @cached_property
    def batches(self) -> int:
        return len({row.batch for row, _ in self.places})

    @cached_property
    def tasks(self) -> int:
        return len({row.task for row, _ in self.places} - {None})

    @property
    def same_task(self) -> bool:
        """Whether this is only one task, answered the same way each time that it ran."""
        return self.tasks == 1 and all(row.task is not None for row, _ in self.places)

    @property
    def first_seen(self) -> datetime:
        return self.places[-1][0].timestamp

    @property
    def last_seen(self) -> datetime:
        return self.places[0][0].timestamp


@dataclass(frozen=True)
class Repeats:
    # The latest first.
    rows: list[Row]
    # The matching batches that have not been looked at yet.
    pending: int
    # What was counted: the filters, from a later time on if too many batches matched.
    filters: Filters
    is_cut: bool

    @cached_property
    def responses(self) -> int:
        return sum(row.responses for row in self.rows)

    @cached_property
    def answers(self) -> list[Recurrence]:
        """The answers that are in more than one batch, the most frequent first."""
        batches = Counter(chain.from_iterable(set(row.repeats) for row in self.rows))
        return self._gather("repeats", {key for key, count in batches.items() if count > 1})

    @cached_property
    def openings(self) -> list[Recurrence]:
        """The openings that many different answers to different tasks share."""
        counts = Counter(chain.from_iterable(row.openings for row in self.rows))
        least = OPENING_SHARE * self.responses
        common = self._gather("openings", {key for key, count in counts.items() if count >= least})
        return [
            opening
            for opening in common
            if len({row.repeats[at] for row, at in opening.places}) >= OPENING_ANSWERS
            and len({row.task or row.batch for row, _ in opening.places}) >= OPENING_TASKS
        ]

    def _gather(self, column: str, ids: set[str]) -> list[Recurrence]:
        places: dict[str, list[tuple[Row, int]]] = defaultdict(list)
        ids = ids - {NOTHING}
        for row in self.rows:
            for position, key in enumerate(getattr(row, column)):
                if key in ids:
                    places[key].append((row, position))
        order = sorted(places, key=lambda key: (-len(places[key]), key))
        return [Recurrence(key, places[key]) for key in order]


def read(project: Project, filters: Filters) -> Repeats:
    places = listing.by_time(project, filters, LATEST_BATCHES + 1)
    rows, count = [], 0
    left_out = places[LATEST_BATCHES] if len(places) > LATEST_BATCHES else None
    for row in _rows(places[:LATEST_BATCHES]):
        count += row.responses
        if count > LATEST_RESPONSES:
            left_out = Cursor(row.timestamp, row.batch)
            break
        rows.append(row)
    if left_out:
        since = min(left_out.timestamp + timedelta(microseconds=1), places[0].timestamp)
        filters = replace(filters, since=since)
        rows = [row for row in rows if row.timestamp >= since]
        places = [place for place in places if place > left_out and place.timestamp >= since]
    without = {place.pk for place in places}.difference(row.batch for row in rows)
    tags = Content.objects.values_list("batch__tags", flat=True)
    waiting = (each for ids in chunked(without, 5_000) for each in tags.filter(pk__in=ids))
    # A retry is never looked at.
    pending = sum(not is_retry(each) for each in waiting)
    return Repeats(rows, pending, filters, left_out is not None)


def samples(found: Sequence[Recurrence]) -> dict[str, str]:
    """Return by id the start of a response, read from the earliest batch that has each."""
    firsts = {each.id: each.places[-1] for each in found}
    read_again = dict(_answers(firsts.values()))
    return {
        key: read_again[row.batch, position].text[:SAMPLE_CHARACTERS]
        for key, (row, position) in firsts.items()
        if (row.batch, position) in read_again
    }


def students(found: Sequence[Recurrence]) -> dict[str, Counter[str]]:
    """Return by id how many of its responses each student gave."""
    names: dict[int, list[str]] = {}
    for ids in chunked({row.batch for each in found for row, _ in each.places}, 5_000):
        names.update(Batch.objects.filter(pk__in=ids).values_list("pk", "students"))
    return {
        each.id: Counter(
            name for row, at in each.places for name in names.get(row.batch, [])[at : at + 1]
        )
        for each in found
    }


def common_phrases(found: Repeats) -> tuple[list[phrases.Phrase], int]:
    """Return the phrases of an even sample of different answers and tasks, and its size."""
    chosen: dict[str | int, tuple[Row, int]] = {}
    taken = {NOTHING}
    for number, row in enumerate(found.rows):
        task = row.task or row.batch
        free = (
            [] if task in chosen else [n for n, id_ in enumerate(row.repeats) if id_ not in taken]
        )
        if free:
            # Each position takes its turn, so that no one student speaks for all.
            position = free[number % len(free)]
            chosen[task] = row, position
            taken.add(row.repeats[position])
    places = list(chosen.values())
    size = min(len(places), SAMPLED_ANSWERS)
    spread = [places[number * len(places) // size] for number in range(size)]
    sample = [answer for _, answer in _answers(spread)]
    return phrases.common(sample), len(sample)


def _rows(places: Sequence[Cursor]) -> Iterator[Row]:
    columns = [f"content__fingerprints__{name}" for name in ("responses", "repeats", "openings")]
    for part in chunked(places, 1_000):
        batches = Batch.objects.filter(pk__in=[place.pk for place in part])
        values = batches.values_list("pk", "sent_task_id", "prompt_hash", *columns)
        by_batch = {each[0]: each for each in values if each[-1] is not None}
        for place in part:
            if place.pk in by_batch:
                pk, sent_id, prompt_hash, count, repeats, openings = by_batch[place.pk]
                task = sent_id or prompt_hash
                yield Row(pk, place.timestamp, task, count, repeats.split(), openings.split())


def _answers(places: Iterable[tuple[Row, int]]) -> Iterator[tuple[tuple[int, int], phrases.Sample]]:
    """Yield the responses at these places, but for those whose texts have gone meanwhile."""
    positions = defaultdict(list)
    for row, position in places:
        positions[row.batch].append(position)
    contents = Content.objects.values_list("pk", "prompt", "phase_responses")
    for pk, prompt, phases in steps.read(contents, positions):
        for position in positions[pk]:
            phase = map(Phase.of, phases[position : position + 1])
            for answer in responses.read(phase).answers.values():
                yield (pk, position), phrases.Sample(pk, prompt, texts.prose(answer).strip())
