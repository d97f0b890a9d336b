"""Sorts batches into fan-outs: the sets of students that answer together."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np

from dashboard.batches.setup import SETTINGS, Setup, by_position
from dashboard.stats.answers import Answers
from dashboard.stats.estimates import Floats, Integers, Mask, distinct, ratio

# Half of them choose a plan and half check it, and each half needs enough for an interval.
FEWEST_TASKS = 16
_CLOSING_NUMBER = re.compile(r"[\W_]*\d+\W*$")
# As a sheet heads its columns: "gpt-4o (run 2)". But "tuned-run-2" may be a model of its own.
_SAMPLE_OF = re.compile(
    r"(.+?)(?:[ (]+(?:run|trial)|[ (_-]+(?:sample|try|attempt))[ #_-]*\d+\)?", re.IGNORECASE
)

# A student, its model, and its other settings.
_Call = tuple[str, str | None, tuple[Any, ...]]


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

    @cached_property
    def tasks(self) -> Integers:
        return self.answers.sample.tasks[self.batches]

    @property
    def alone(self) -> Answers:
        return Answers(self.answers.sample.part(self.batches))

    @property
    def task_count(self) -> int:
        return distinct(self.tasks)

    @property
    def undecided_rate(self) -> float | None:
        calls = self.answers.outcomes.where(np.isin(self.answers.batch, self.batches)).calls
        return calls.undecided_rate if self.is_graded else None

    def domains(self, names: dict[int, str]) -> list[str]:
        return sorted(names[pk] for pk in set(self.column("domain_id")) if pk in names)

    def column(self, name: str) -> list[Any]:
        values = self.answers.sample.columns[name]
        return [values[batch] for batch in self.batches.tolist()]

    def choosing_half(self) -> Mask:
        """Pick the batches of half the tasks, by a hash, so that new batches move few of them."""
        _, first, task = np.unique(self.tasks, return_index=True, return_inverse=True)
        keys = map(self.answers.sample.task_keys.__getitem__, self.batches[first].tolist())
        hashes = [blake2b(str(key).encode(), digest_size=8).hexdigest() for key in keys]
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
    batches = np.flatnonzero(answers.has_ideas)
    _, first, own = np.unique(_sets(answers)[batches], return_index=True, return_inverse=True)
    # Each set has two cells: one for its batches without grades, and one for those with them.
    cell, cells = 2 * own + answers.is_graded[batches], 2 * len(first)
    tasks = np.unique(answers.sample.tasks[batches] * cells + cell, return_counts=True)[0]
    is_enough = np.bincount(tasks % max(cells, 1), minlength=cells) >= FEWEST_TASKS
    counts, is_graded = np.bincount(cell, minlength=cells), np.arange(cells) % 2
    # Grades decide. Until there are enough of them, the ungraded batches tell of ideas.
    counts[::2][is_enough[1::2]] = 0
    ranked = np.lexsort((-first.repeat(2), counts, is_graded, is_enough))[::-1]
    return [
        _fan_out(answers, batches[own == at // 2], is_graded=bool(at % 2))
        for at in ranked[counts[ranked] > 0][:most]
    ]


def _sets(answers: Answers) -> Integers:
    """Return a number for each batch, equal for those with the same students and models."""
    roster = np.unique(_mark(answers, answers.student), return_inverse=True)[1]
    model, counted = answers.setting("model"), answers.has_ideas[answers.batch]
    seat = roster[answers.batch] * len(answers.names) + answers.student
    # A failed call may not name its model, so only a student with two models parts batches.
    is_named, models = counted & model.map(bool).array(np.bool_), len(model.values)
    named = np.unique((seat * models + model.codes)[is_named], return_counts=True)[0] // models
    has_two = np.isin(seat, named[1:][named[1:] == named[:-1]])
    return _mark(answers, answers.student * (models + 1) + has_two * (model.codes + 1))


def _mark(answers: Answers, numbers: Integers) -> Integers:
    """Hash each batch's numbers, in whatever order they come, by adding up 64 random bits each."""
    kinds, kind = np.unique(numbers, return_inverse=True)
    bits = np.random.default_rng(0).integers(-(2**63), 2**63, len(kinds))
    marks = np.zeros(answers.sample.size, np.intp)
    np.add.at(marks, answers.batch, bits[kind])
    return marks


def _fan_out(answers: Answers, batches: Integers, *, is_graded: bool) -> FanOut:
    sample = answers.sample
    ways = sample.parsed("students").take(batches).beside(sample.settings.take(batches))
    calls = {call for way in ways.values for call in _calls(*way)}
    unit = _units(calls)
    names = ways.map(lambda way: [unit[student] for student in way[0]])
    # Python and NumPy may order names differently, so Python orders both.
    orders = names.map(lambda each: sorted(range(len(each)), key=each.__getitem__))
    places = answers.starts[batches, None] + orders.array(np.intp)
    models = {unit[student]: model for student, model, _ in sorted(calls, key=str) if model}
    samples, among = dict(Counter(sorted(names.values[0]))), answers.is_graded[batches] == is_graded
    return FanOut(answers, samples, models, batches[among], places[among], is_graded)


def _calls(students: list[str], given: Setup) -> Iterable[_Call]:
    model, *others = (by_position(given, name, len(students)) for name in SETTINGS)
    model = [own or _model_in(student) for student, own in zip(students, model, strict=True)]
    return zip(students, model, zip(*others, strict=True), strict=True)


def _model_in(student: str) -> str | None:
    found = _SAMPLE_OF.fullmatch(student)
    return found[1] if found else None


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
