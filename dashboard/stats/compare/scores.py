"""What Compare measures in each batch of a sample."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dashboard.batches import setup
from dashboard.batches.calls import Calls, Outcome
from dashboard.batches.models import AGREED, Verdict, ceiling_of, normalise
from dashboard.projects.models import Project
from dashboard.stats import estimates, sampling
from dashboard.stats.answers import Answers, Outcomes, count_ideas
from dashboard.stats.columns import Categorical, categorical
from dashboard.stats.compare import dimensions
from dashboard.stats.compare.dimensions import Dimension, Values
from dashboard.stats.estimates import Estimate, Floats, Integers, Mask, ratio
from dashboard.stats.filters import Filters
from diversity.comparers.base import CONVERGED_SHARE

RATES = ("collapse_rate", "right_rate", "failure_rate")
# The measures that run from 0 to 1.
SHARES = (*RATES, "normalised", "unlike", "reward")
COLUMNS = ("vendi_score", "meaning_vendi_score", "rerun_of", *dimensions.COLUMNS)
_COST = "20 + length(tags) / 10 + COALESCE(length(facts), 0) / 20"


@dataclass(frozen=True)
class Scores:
    """One row for each batch of the sample, or for each of its parts. NaN is for not known."""

    project: Project
    by: str
    answers: Answers
    # The place in the sample of each row's batch.
    batch: Integers
    # Here the `batch` of a call is its row.
    outcomes: Outcomes
    values: dict[str, Floats]

    @property
    def sample(self) -> sampling.Sample:
        return self.answers.sample

    @cached_property
    def calls(self) -> Integers:
        """For each row, how many calls had each outcome that counts."""
        cells = self.outcomes.batch * len(Outcome) + self.outcomes.outcome
        counts = np.bincount(cells, minlength=len(self.batch) * len(Outcome))
        return counts.reshape(-1, len(Outcome))[:, : Outcome.NOT_COUNTED]

    @cached_property
    def measures(self) -> dict[str, Floats]:
        right = ratio(self.calls[:, Outcome.RIGHT], self.calls.sum(axis=1))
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
        return self.sample.flags("rerun_of")[self.batch]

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
            found = self.outcomes.right_rate(among[self.outcomes.batch])
            return found.estimate if found else None
        rows = np.flatnonzero(among & self.has(measure))
        values, tasks = self.measures[measure][rows], self.tasks[rows]
        if measure in RATES:
            return estimates.share(values, tasks)
        return estimates.mean(values, tasks, (0, 1) if measure in SHARES else (1, np.inf))

    def calls_of(self, among: Mask) -> Calls:
        return Calls(*(among @ self.calls).tolist())

    def by_task(self, values: Floats, among: Mask) -> Floats:
        """Return the mean of these rows' values for each task of the sample."""
        known, count = among & ~np.isnan(values), int(self.sample.tasks.max(initial=0)) + 1
        tasks = self.tasks[known]
        return ratio(np.bincount(tasks, values[known], count), np.bincount(tasks, minlength=count))

    @property
    def reruns(self) -> Estimate | None:
        """The collapse rate of the batches that re-ran another."""
        return self.estimate("collapse_rate", self.is_rerun)

    def is_split_by(self, dimension: Dimension) -> bool:
        sample = self.sample.with_retries if self._needs_retries(dimension) else self.sample
        values = dimension.values(self.project, sample)
        return self._mixes(dimension) or len(set(values.values) - {None}) > 1

    def grouped(self, dimension: Dimension) -> tuple["Scores", Values]:
        """Return rows that each have one value of the dimension, and those values."""
        if self._needs_retries(dimension):
            return of_sample(self.project, self.sample.with_retries, self.by).grouped(dimension)
        values = dimension.values(self.project, self.sample)
        return self._in_parts(dimension.name, values) if self._mixes(dimension) else (self, values)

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
        return [ids[batch] for batch in np.flatnonzero(np.bincount(self.batch[among]))[::-1]]

    def _needs_retries(self, dimension: Dimension) -> bool:
        return self.sample.retries > 0 and dimension.tag in sampling.RETRY_TAGS

    def _mixes(self, dimension: Dimension) -> bool:
        """Whether the responses of some batch differ in this setting."""
        settings = self.sample.settings.values
        return any(isinstance(each.get(dimension.name), list) for each in settings)

    def _in_parts(self, name: str, of_batch: Values) -> tuple["Scores", Values]:
        """Split each batch that mixes models, or another setting, into a row for each of them."""
        answers, bare = self.answers, np.flatnonzero(self.answers.size == 0)
        own = answers.setting(name).map(lambda each: setup.value_of({name: each}, name))
        # A bare score has no answers, and keeps the value of its batch.
        codes = np.concatenate([own.codes, len(own.values) + of_batch.codes[bare]])
        kinds = Categorical(own.values + of_batch.values, codes).merged()
        keys = np.concatenate([answers.batch, bare]) * len(kinds.values) + kinds.codes
        parts, row = np.unique(keys, return_inverse=True)
        (batch, kind), row = np.divmod(parts, len(kinds.values)), row[: len(answers.batch)]

        # Only ideas can be counted again for some of a batch's responses.
        figures = _of_ideas(answers, row, len(batch)) if self.by == "ideas" else {}
        failed, asked = (np.bincount(row, each, len(batch)) for each in (~answers.is_usable, None))
        figures["failure_rate"] = ratio(failed, asked)
        is_split = (np.bincount(batch) > 1)[batch]
        values = {
            measure: np.where(is_split, figures.get(measure, np.nan), each[batch])
            for measure, each in self.values.items()
        }
        in_parts = replace(
            self, batch=batch, outcomes=replace(self.outcomes, batch=row), values=values
        )
        return in_parts, Categorical(kinds.values, kind)


def read(project: Project, filters: Filters, by: str | None) -> Scores:
    return of_sample(project, sampling.read(project, filters, COLUMNS, _COST), by)


def of_sample(project: Project, sample: sampling.Sample, by: str | None = None) -> Scores:
    """Without `by`, answers are compared by ideas where most batches have them."""
    by, answers = by or sample.default_view, Answers(sample)
    vendi = "meaning_vendi_score" if by == "meaning" else "vendi_score"
    diversity, failed = "ideas" if by == "ideas" else vendi, answers.total(~answers.is_usable)
    scored = zip(sample.columns[diversity], sample.columns["size"], failed.tolist(), strict=True)
    measures = {
        "vendi": sample.floats(vendi),
        "normalised": categorical(scored).map(_normalised).array(np.float64),
        "ideas": sample.floats("ideas"),
        "unlike": _of_ideas(answers, answers.batch, sample.size)["unlike"],
        "collapse_rate": sample.has_verdict(*_collapses(by)),
        "answers": sample.floats("size") - failed,
    }
    is_scored = sample.is_measured & ~np.isnan(sample.floats(diversity))
    values = {name: np.where(is_scored, each, np.nan) for name, each in measures.items()}
    values["failure_rate"] = ratio(failed, answers.size * sample.flags("has_responses"))
    values["reward"] = _rewards(answers)
    return Scores(project, by, answers, np.arange(sample.size), answers.outcomes, values)


def _normalised(batch: tuple[float | None, int | None, float]) -> float | None:
    score, size, failed = batch
    return None if score is None else normalise(score, ceiling_of(score, size, int(failed)))


def _rewards(answers: Answers) -> Floats:
    """Return each batch's mean reward as a share of a range that holds all rewards, 0 and 1."""
    given = answers.sample.parsed("facts", ("reward",)).map(lambda facts: facts.get("reward", ()))
    # Halved, so that the range of the largest floats does not overflow.
    halves = answers.by_position(given) / 2
    low, high = np.nanmin(halves, initial=0), np.nanmax(halves, initial=0.5)
    shares = (halves - low) / (high - low)
    return ratio(answers.total(np.nan_to_num(shares)), answers.total(~np.isnan(shares)))


def _collapses(by: str) -> tuple[str, ...]:
    """The verdicts that the collapse rate counts."""
    return (Verdict.COLLAPSED.value,) if by == "wording" else AGREED


def _of_ideas(answers: Answers, row: Integers, rows: int) -> dict[str, Floats]:
    """Measure each row by its answers' ideas, given the row of each answer. That takes two."""
    read = np.flatnonzero(answers.choice > 0)
    of_row, sizes, _ = count_ideas(row[read], answers.idea[read], answers.right[read] == 1)
    count, ideas, alike = (np.bincount(of_row, each, rows) for each in (sizes, None, sizes**2))
    agrees = np.bincount(of_row, sizes / count[of_row] >= CONVERGED_SHARE, rows)
    figures = {
        "ideas": ideas,
        "answers": count,
        "normalised": ratio(ideas - 1, count - 1),
        # The share of pairs whose ideas differ, which does not depend on the number of answers.
        "unlike": 1 - ratio(alike - count, count * (count - 1)),
        "collapse_rate": agrees,
    }
    return {name: np.where(count >= 2, each, np.nan) for name, each in figures.items()}
