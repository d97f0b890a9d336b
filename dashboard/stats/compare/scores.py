"""What Compare measures in each batch of a sample."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from typing import Self

import numpy as np

from dashboard.batches import setup
from dashboard.batches.calls import Calls, Outcome
from dashboard.batches.models import AGREED, Verdict, ceiling_of, normalise
from dashboard.projects.models import Project
from dashboard.stats import estimates, right_rate, sampling
from dashboard.stats.compare import dimensions
from dashboard.stats.compare.dimensions import Dimension
from dashboard.stats.estimates import Estimate, Floats, Integers, Mask
from dashboard.stats.filters import Filters
from dashboard.stats.right_rate import Outcomes
from diversity.comparers.base import CONVERGED_SHARE

RATES = ("collapse_rate", "right_rate", "failure_rate")
# The measures that run from 0 to 1.
SHARES = (*RATES, "normalised", "unlike", "reward")
COLUMNS = (
    *("vendi_score", "meaning_vendi_score", "students", "failed", "facts", "idea_of", "rerun_of"),
    *dimensions.COLUMNS,
)
_COST = "20 + length(tags) / 10 + COALESCE(length(facts), 0) / 20"
_OF_A_PART = ("ideas", "normalised", "unlike", "collapse_rate", "failure_rate", "answers")

Values = Sequence[str | None]


@dataclass(frozen=True)
class Scores:
    """One row for each batch of the sample, or for each of its parts. NaN is for not known."""

    project: Project
    by: str
    sample: sampling.Sample
    # The place in the sample of each row's batch.
    batch: Integers
    # Here the `batch` of a call is its row.
    outcomes: Outcomes
    values: dict[str, Floats]

    @cached_property
    def calls(self) -> Integers:
        """For each row, how many calls had each outcome that counts."""
        cells = self.outcomes.batch * len(Outcome) + self.outcomes.outcome
        counts = np.bincount(cells, minlength=len(self.batch) * len(Outcome))
        return counts.reshape(-1, len(Outcome))[:, : Outcome.NOT_COUNTED]

    @cached_property
    def measures(self) -> dict[str, Floats]:
        right = estimates.ratio(self.calls[:, Outcome.RIGHT], self.calls.sum(axis=1))
        # A call counts in the right rate even if its batch was free to stop early.
        fair = {name: np.where(self.is_fair, each, np.nan) for name, each in self.values.items()}
        return fair | {"right_rate": right}

    @cached_property
    def tasks(self) -> Integers:
        return self.sample.tasks[self.batch]

    @cached_property
    def is_fair(self) -> Mask:
        return ~self.sample.may_stop_early[self.batch]

    @cached_property
    def is_rerun(self) -> Mask:
        return np.array([bool(each) for each in self.sample.columns["rerun_of"]], bool)[self.batch]

    @cached_property
    def is_counted(self) -> Mask:
        """Which rows have a diversity or a right rate."""
        return self.has("collapse_rate") | self.has("right_rate")

    @property
    def is_in_parts(self) -> bool:
        return len(self.batch) > self.sample.size

    def has(self, measure: str) -> Mask:
        return ~np.isnan(self.measures[measure])

    def estimate(self, measure: str, among: Mask) -> Estimate | None:
        if measure == "right_rate":
            found = self.outcomes.where(among[self.outcomes.batch]).right_rate
            return found.estimate if found else None
        values, tasks = self.measures[measure][among], self.tasks[among]
        if measure in RATES:
            return estimates.share(values, tasks)
        return estimates.mean(values, tasks, (0, 1) if measure in SHARES else (1, np.inf))

    def calls_of(self, among: Mask) -> Calls:
        return Calls(*self.calls[among].sum(axis=0).tolist())

    def by_task(self, values: Floats, among: Mask) -> Floats:
        """Return the mean of these rows' values for each task of the sample."""
        known, count = among & ~np.isnan(values), int(self.sample.tasks.max(initial=0)) + 1
        tasks = self.tasks[known]
        return estimates.ratio(
            np.bincount(tasks, values[known], count), np.bincount(tasks, minlength=count)
        )

    @property
    def reruns(self) -> Estimate | None:
        """The collapse rate of the batches that re-ran another."""
        return self.estimate("collapse_rate", self.is_rerun)

    def is_split_by(self, dimension: Dimension) -> bool:
        if self._mixes(dimension):
            return True
        return len(set(dimension.values(self.project, self.sample)) - {None}) > 1

    def grouped(self, dimension: Dimension) -> tuple[Self, Values]:
        """Return rows that each have one value of the dimension, and those values."""
        if self._mixes(dimension):
            return self._in_parts(dimension.name)
        return self, dimension.values(self.project, self.sample)

    def narrowed(self, among: Mask, count: str) -> Mask:
        """Keep the rows that are "scored", that are "collapsed", or that have such a call."""
        if count in Calls._fields:
            return among & (self.calls[:, Calls._fields.index(count)] > 0)
        if count == "collapsed":
            return among & np.equal(self.measures["collapse_rate"], 1)
        return among & self.is_counted

    def listed(self, filters: Filters, among: Mask, count: str) -> Filters | None:
        """Narrow a group's filters to the batches of `narrowed`, if filters can say that."""
        is_whole = self.is_fair.all() and not self.is_in_parts
        is_scored = self.has("collapse_rate")[self.narrowed(among, count)].all()
        if self.sample.is_partial or count == "calls" or not (is_whole and is_scored):
            return None
        counted = _collapses(self.by) if count == "collapsed" else (Verdict.DIVERSE.value, *AGREED)
        verdicts = tuple(each for each in filters.verdict or counted if each in counted)
        has = filters.has if self.by == "wording" else self.by
        is_kept = verdicts and filters.has in (None, has)
        return replace(filters, verdict=verdicts, has=has) if is_kept else None

    def ids(self, among: Mask) -> list[int]:
        """Return the batches of these rows, the newest first."""
        ids = self.sample.columns["id"]
        return [ids[batch] for batch in np.unique(self.batch[among])[::-1]]

    def _mixes(self, dimension: Dimension) -> bool:
        """Whether the responses of some batch differ in this setting."""
        setups = filter(None, set(self.sample.columns["setup"]))
        return dimension.name in setup.SETTINGS and any(
            isinstance(json.loads(text).get(dimension.name), list) for text in setups
        )

    def _in_parts(self, name: str) -> tuple[Self, Values]:
        """Split each batch that mixes models, or another setting, into a row for each of them."""
        columns, part_figures = self.sample.columns, cache(_figures_of_part)
        sizes = np.bincount(self.outcomes.batch, minlength=self.sample.size).tolist()
        parts_of = cache(lambda text, size: _parts(json.loads(text or "null"), name, size))
        found: list[str | None] = []
        batches, rows_of_calls, split_rows, figures = [], [], [], []
        for batch, size in enumerate(sizes):
            parts, part_of = parts_of(columns["setup"][batch], size)
            rows_of_calls += [len(found) + part for part in part_of]
            for value, positions in parts.items():
                if len(parts) > 1:
                    split_rows.append(len(found))
                    texts = columns["idea_of"][batch], columns["failed"][batch]
                    figures.append(part_figures(*texts, positions, self.by))
                batches.append(batch)
                found.append(value)
        values = {measure: each[batches] for measure, each in self.values.items()}
        values["vendi"][split_rows] = values["reward"][split_rows] = np.nan
        for measure, column in zip(_OF_A_PART, zip(*figures, strict=True), strict=False):
            values[measure][split_rows] = column
        outcomes = replace(self.outcomes, batch=np.array(rows_of_calls, np.intp))
        return replace(self, batch=np.array(batches), outcomes=outcomes, values=values), found


def read(project: Project, filters: Filters, by: str | None) -> Scores:
    return of_sample(project, sampling.read(project, filters, COLUMNS, _COST), by)


def of_sample(project: Project, sample: sampling.Sample, by: str | None = None) -> Scores:
    """Without `by`, answers are compared by ideas where most batches have them."""
    by, columns = by or sample.default_view, sample.columns
    vendi = "meaning_vendi_score" if by == "meaning" else "vendi_score"
    diversity = "ideas" if by == "ideas" else vendi
    failed = list(map(len, sample.parsed("failed")))
    normalised = [
        None if score is None else normalise(score, ceiling_of(score, size, lost))
        for score, size, lost in zip(columns[diversity], columns["size"], failed, strict=True)
    ]
    unlike = cache(lambda text: _unlike(_idea_sizes(json.loads(text or "[]"))))
    measures = {
        "vendi": sample.floats(vendi),
        "normalised": np.array(normalised, np.float64),
        "ideas": sample.floats("ideas"),
        "unlike": np.fromiter(map(unlike, columns["idea_of"]), np.float64),
        "collapse_rate": np.isin(np.array(columns["verdict"], str), _collapses(by)),
        "answers": sample.floats("size") - failed,
    }
    is_scored = sample.is_measured & ~np.isnan(sample.floats(diversity))
    values = {name: np.where(is_scored, each, np.nan) for name, each in measures.items()}
    asked = np.where(sample.flags("has_responses"), sample.floats("size"), 0)
    values["failure_rate"] = estimates.ratio(np.array(failed), asked)
    values["reward"] = _rewards(sample)
    return Scores(project, by, sample, np.arange(sample.size), right_rate.read(sample), values)


def _rewards(sample: sampling.Sample) -> Floats:
    """Return each batch's mean reward as a share of a range that holds all rewards, 0 and 1."""
    given = [(facts or {}).get("reward", ()) for facts in sample.parsed("facts")]
    rewards = np.array([*chain.from_iterable(given)], np.float64)
    is_known = ~np.isnan(rewards)
    batch = np.repeat(np.arange(sample.size), [*map(len, given)] or 0)[is_known]
    # Halved, so that the range of the largest floats does not overflow.
    halves = rewards[is_known] / 2
    low, high = halves.min(initial=0), halves.max(initial=0.5)
    sums = np.bincount(batch, (halves - low) / (high - low), sample.size)
    return estimates.ratio(sums, np.bincount(batch, minlength=sample.size))


def _collapses(by: str) -> tuple[str, ...]:
    """The verdicts that the collapse rate counts."""
    return (Verdict.COLLAPSED.value,) if by == "wording" else AGREED


def _parts(
    given: setup.Setup | None, name: str, size: int
) -> tuple[dict[str | None, tuple[int, ...]], list[int]]:
    """Return the positions that have each value of a setting, and each position's part."""
    values = [setup.value_of({name: each}, name) for each in setup.by_position(given, name, size)]
    kinds = list(dict.fromkeys(values)) or [setup.value_of(given, name)]
    parts = {kind: tuple(at for at, each in enumerate(values) if each == kind) for kind in kinds}
    return parts, [kinds.index(each) for each in values]


def _figures_of_part(
    idea_of: str | None, failed: str, positions: tuple[int, ...], by: str
) -> tuple[float, ...]:
    """Return `_OF_A_PART`. Only ideas can be counted again for some of a batch's responses."""
    ideas = json.loads(idea_of) if idea_of and by == "ideas" else None
    sizes = _idea_sizes([ideas[at] for at in positions] if ideas else [])
    failure_rate = len(set(json.loads(failed)) & set(positions)) / len(positions)
    if (answers := sum(sizes)) < 2:
        return np.nan, np.nan, np.nan, np.nan, failure_rate, np.nan
    agrees = max(sizes) / answers >= CONVERGED_SHARE
    normalised = normalise(len(sizes), answers) or 0
    return len(sizes), normalised, _unlike(sizes), agrees, failure_rate, answers


def _idea_sizes(idea_of: Sequence[int | None]) -> list[int]:
    return list(Counter(idea for idea in idea_of if idea is not None).values())


def _unlike(sizes: list[int]) -> float:
    """The share of pairs whose ideas differ, which does not depend on the number of answers."""
    pairs = sum(sizes) * (sum(sizes) - 1)
    return 1 - sum(size * (size - 1) for size in sizes) / pairs if pairs else np.nan
