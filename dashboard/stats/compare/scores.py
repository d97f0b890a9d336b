"""What Compare measures in each batch of a sample."""

import json
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from dashboard.batches.calls import Calls, outcomes
from dashboard.batches.models import AGREED, Verdict, ceiling_of, normalise
from dashboard.projects.models import Project
from dashboard.stats import estimates, sampling
from dashboard.stats.compare import dimensions
from dashboard.stats.compare.dimensions import Dimension
from dashboard.stats.estimates import Estimate, Floats, Mask
from dashboard.stats.filters import Filters

RATES = ("collapse_rate", "right_rate")
_POSSIBLE = {"normalised": (0, 1), "ideas": (1, np.inf)}
_COLUMNS = ("vendi_score", "meaning_vendi_score", "failed", "facts", "rerun_of")
_COST = "20 + length(tags) / 10 + COALESCE(length(facts), 0) / 20"


@dataclass(frozen=True)
class Scores:
    """One entry for each batch of the sample. Measures are NaN where a batch has none."""

    project: Project
    by: str
    sample: sampling.Sample
    measures: dict[str, Floats]
    is_scored: Mask
    is_rerun: Mask

    def estimate(self, measure: str, among: Mask) -> Estimate | None:
        values, tasks = self.measures[measure][among], self.sample.tasks[among]
        if measure in RATES:
            return estimates.share(values, tasks)
        return estimates.mean(values, tasks, _POSSIBLE.get(measure, estimates.ANY))

    @property
    def reruns(self) -> Estimate | None:
        """The collapse rate of the batches that re-ran another."""
        return self.estimate("collapse_rate", self.is_rerun)

    @cached_property
    def is_graded(self) -> bool:
        return not np.isnan(self.measures["right_rate"]).all()

    @cached_property
    def counts_every_match(self) -> bool:
        """Whether `listed` gives just the batches that were counted."""
        return not (self.sample.is_partial or self.sample.may_stop_early.any())

    def listed(self, filters: Filters, count: str = "scored") -> Filters:
        """Narrow filters to scored or to collapsed batches. No verdict is left if none can be."""
        counted = _collapses(self.by) if count == "collapsed" else (Verdict.DIVERSE.value, *AGREED)
        verdicts = tuple(each for each in filters.verdict or counted if each in counted)
        has = filters.has if self.by == "wording" else self.by
        return replace(filters, verdict=verdicts, has=has)

    def is_split_by(self, dimension: Dimension) -> bool:
        return len(set(dimension.values(self.project, self.sample)) - {None}) > 1

    def members(self, dimension: Dimension, group: str | None, count: str) -> Mask:
        values = dimension.values(self.project, self.sample)
        among = np.array([value == group for value in values], np.bool_)
        return (
            among & np.equal(self.measures["collapse_rate"], 1) if count == "collapsed" else among
        )

    def ids(self, among: Mask) -> list[int]:
        """Return those of these batches that are scored, the newest first."""
        ids = self.sample.columns["id"]
        return [ids[batch] for batch in np.flatnonzero(among & self.is_scored)[::-1]]


def read(project: Project, filters: Filters, by: str | None) -> Scores:
    """Without `by`, answers are compared by ideas where most batches have them."""
    sample = sampling.read(project, filters, (*_COLUMNS, *dimensions.COLUMNS), _COST)
    by, columns, parse = by or sample.default_view, sample.columns, cache(json.loads)
    vendi = "meaning_vendi_score" if by == "meaning" else "vendi_score"
    diversity = "ideas" if by == "ideas" else vendi
    normalised = [
        None if score is None else normalise(score, ceiling_of(score, size, len(parse(failed))))
        for score, size, failed in zip(
            columns[diversity], columns["size"], columns["failed"], strict=True
        )
    ]
    right_rates = map(cache(_right_rate), columns["facts"], columns["failed"])
    measures = {
        "vendi": sample.floats(vendi),
        "normalised": np.array(normalised, np.float64),
        "ideas": sample.floats("ideas"),
        "collapse_rate": np.isin(np.array(columns["verdict"], str), _collapses(by)),
        "right_rate": np.fromiter(right_rates, np.float64),
    }
    is_scored = sample.is_measured & ~sample.may_stop_early & ~np.isnan(sample.floats(diversity))
    scored = {name: np.where(is_scored, values, np.nan) for name, values in measures.items()}
    is_rerun = np.array([bool(original) for original in columns["rerun_of"]], np.bool_)
    return Scores(project, by, sample, scored, is_scored, is_rerun)


def _collapses(by: str) -> tuple[str, ...]:
    """The verdicts that the collapse rate counts."""
    return (Verdict.COLLAPSED.value,) if by == "wording" else AGREED


def _right_rate(facts: str | None, failed: str) -> float:
    rate = Calls.of(outcomes(json.loads(facts or "{}"), json.loads(failed))).right_rate
    return np.nan if rate is None else rate
