"""Sorts batches into fan-outs: the sets of students that answer together."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from dashboard.batches.setup import SETTINGS, by_position
from dashboard.stats.answers import Answers
from dashboard.stats.estimates import Floats, Integers, Mask, ratio

# Half of them choose a plan and half check it, and each half needs enough for an interval.
FEWEST_TASKS = 16
_CLOSING_NUMBER = re.compile(r"[\W_]*\d+\W*$")


class _Call(NamedTuple):
    student: str
    model: str | None
    settings: tuple[Any, ...]


# For each way in which students were asked, the batches that asked them so.
_Variants = dict[tuple[_Call, ...], list[int]]


@dataclass(frozen=True)
class FanOut:
    answers: Answers
    # How many samples each student gives.
    calls: dict[str, int]
    # The model of each student that names one.
    models: dict[str, str]
    batches: Integers
    # The places in `answers`: a row for each batch, with the samples in the order of `calls`.
    places: Integers
    is_graded: bool

    @property
    def tasks(self) -> Integers:
        return self.answers.sample.tasks[self.batches]

    @property
    def alone(self) -> Answers:
        return self.answers.only(self.batches)

    @property
    def task_count(self) -> int:
        return len(np.unique(self.tasks))

    @property
    def undecided_rate(self) -> float | None:
        calls = self.answers.outcomes.where(self.places.ravel()).calls
        return calls.undecided_rate if self.is_graded else None

    def domains(self, names: dict[int, str]) -> list[str]:
        return sorted(names[pk] for pk in set(self.column("domain_id")) if pk in names)

    def column(self, name: str) -> list[Any]:
        values = self.answers.sample.columns[name]
        return [values[batch] for batch in self.batches.tolist()]

    def choosing_half(self) -> Mask:
        """Pick the batches of half the tasks, by a hash, so that new batches move few of them."""
        _, first, task = np.unique(self.tasks, return_index=True, return_inverse=True)
        sent, prompts, ids = map(self.column, ("sent_task_id", "prompt_hash", "id"))
        keys = (str(sent[at] or prompts[at] or ids[at]) for at in first.tolist())
        hashes = [blake2b(key.encode(), digest_size=8).hexdigest() for key in keys]
        return (np.argsort(np.argsort(hashes)) < len(first) // 2)[task]

    def prices(self) -> Floats:
        """Each student's mean cost of a call, or NaN. A failure that reports none is free."""
        cost, is_usable = self.answers.spent["cost"][self.places], self.answers.is_usable
        student = np.repeat(np.arange(len(self.calls)), list(self.calls.values()))

        def total(values: Floats | Mask) -> Floats:
            return np.bincount(student, values.sum(axis=0)).astype(np.float64)

        is_known = ~np.isnan(cost)
        charged = total(is_known | is_usable[self.places])
        mean = ratio(total(np.nan_to_num(cost)), total(is_known))
        return np.where(charged > 0, mean * charged / total(np.ones_like(is_known)), 0)


def stem(student: str) -> str:
    """Return a name without the number that ends it."""
    return _CLOSING_NUMBER.sub("", student)


def find(answers: Answers, most: int) -> list[FanOut]:
    """Return those with enough tasks first; among them the graded, and then the largest."""
    tasks, starts = answers.sample.tasks, np.cumsum(answers.size) - answers.size
    ranked = []
    for variants in _same_students_and_models(answers):
        batches = np.array([batch for some in variants.values() for batch in some])
        # Grades decide. Until there are enough of them, the ungraded batches tell of ideas.
        for is_graded in (True, False):
            among = answers.is_graded[batches] == is_graded
            is_enough = len(np.unique(tasks[batches[among]])) >= FEWEST_TASKS
            if among.any():
                ranked.append(((is_enough, is_graded, among.sum()), variants, batches, among))
            if is_enough:
                break
    ranked.sort(key=lambda entry: entry[0], reverse=True)
    found = []
    for (_, is_graded, _), variants, batches, among in ranked[:most]:
        unit = _units(call for calls in variants for call in calls)
        names = [[unit[call.student] for call in calls] for calls in variants]
        counts = [len(some) for some in variants.values()]
        # Python and NumPy may order names differently, so Python orders both.
        orders = [sorted(range(len(each)), key=each.__getitem__) for each in names]
        places = starts[batches, None] + np.repeat(orders, counts, axis=0)
        calls = dict(Counter(sorted(names[0])))
        models = {unit[c.student]: c.model for each in variants for c in each if c.model}
        found.append(FanOut(answers, calls, models, batches[among], places[among], is_graded))
    return found


def _same_students_and_models(answers: Answers) -> Iterator[_Variants]:
    parse, columns = cache(json.loads), answers.sample.columns

    @cache
    def calls_of(students: str, settings: str) -> tuple[_Call, ...]:
        names = parse(students)
        model, *others = (by_position(parse(settings), name, len(names)) for name in SETTINGS)
        return tuple(map(_Call, names, model, zip(*others, strict=True)))

    @cache
    def settings_of(setup: str | None) -> str:
        """Seeds and context may differ in every batch, and make no other student."""
        return json.dumps({k: v for k, v in json.loads(setup or "{}").items() if k in SETTINGS})

    alike = defaultdict(list)
    for batch in np.flatnonzero(answers.has_ideas).tolist():
        alike[columns["students"][batch], settings_of(columns["setup"][batch])].append(batch)
    rosters: dict[tuple[str, ...], _Variants] = defaultdict(lambda: defaultdict(list))
    for key, batches in alike.items():
        calls = calls_of(*key)
        rosters[tuple(sorted(call.student for call in calls))][calls] += batches
    for variants in rosters.values():
        # A failed call may not name its model, so only a student with two models parts batches.
        known = {call[:2] for calls in variants for call in calls if call.model}
        models = Counter(student for student, _ in known)
        parted: dict[frozenset[Any], _Variants] = defaultdict(dict)
        for calls, batches in variants.items():
            changing = frozenset(call[:2] for call in calls if models[call.student] > 1)
            parted[changing][calls] = batches
        yield from parted.values()


def _units(calls: Iterable[_Call]) -> dict[str, str]:
    """Give numbered samples of one model, asked alike, that model's name. Roles keep theirs."""
    asked: dict[str, set[tuple[Any, ...]]] = defaultdict(set)
    for student, model, settings in calls:
        asked[student] |= {(model, settings)} if model else set()
    samples = defaultdict(list)
    for student, ways in sorted(asked.items()):
        if len(models := {model for model, _ in ways}) == 1:
            samples[models.pop(), stem(student), frozenset(ways)].append(student)
    users = Counter(model for model, _, _ in samples)
    units = {student: student for student in asked}
    for (model, _, _), students in samples.items():
        if len(students) > 1:
            is_free = users[model] == 1 and model not in asked
            units |= dict.fromkeys(students, model if is_free else students[0])
    return units
