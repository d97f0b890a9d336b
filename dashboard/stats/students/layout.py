"""Lays a sample out as columns: a row for each student in a batch, and one for each pair.

A name that repeats in a batch still gets one row, which holds the mean over its answers.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dashboard.batches.verdicts import meaning_threshold
from dashboard.comparers.scoring import from_stored
from dashboard.projects.models import Project
from dashboard.stats import sampling
from dashboard.stats.answers import COLUMNS, Answers
from dashboard.stats.estimates import Floats, Integers, Mask, ratio
from dashboard.stats.filters import Filters
from dashboard.stats.sizing import votes
from dashboard.stats.students.contributions import leave_one_out
from diversity.comparers import wording

# SQL for the work that one batch causes.
_COST = "20 + COALESCE(3 * size + 0.25 * size * size, 0)"
_TIE = 1e-6


@dataclass(frozen=True)
class Measure:
    """A value of each row, beside the mean over the rest of its batch and over all of it."""

    own: Floats
    others: Floats
    usual: Floats


@dataclass(frozen=True)
class Appearances:
    """Sorted by student, then batch. A value is NaN where the batch cannot tell."""

    student: Integers
    batch: Integers
    failed: Measure
    selected: Floats
    # The chance of being selected, were one usable answer drawn at random.
    chance: Floats
    # How far the batch's ideas, or its score, fall without one answer of this student.
    contribution: Measure
    right: Measure
    alone_right: Floats
    # What leaving out all of its answers does to the chance that the majority is right.
    majority_change: Floats

    def rows_of(self, student: int) -> slice:
        return slice(*self.student.searchsorted([student, student + 1]))


@dataclass(frozen=True)
class Meetings:
    """Sorted by pair, then batch. A pair is `first * len(names) + second`, with first <= second."""

    pair: Integers
    batch: Integers
    similarity: Floats
    agreed: Measure
    # Whether both gave the same wrong answer. Of repeated names, the share of pairs that did.
    wrong_together: Measure
    are_both_right: Mask

    def rows_of(self, pair: int) -> slice:
        return slice(*self.pair.searchsorted([pair, pair + 1]))


@dataclass(frozen=True)
class Layout:
    by: str
    answers: Answers
    votes: votes.Votes
    appearances: Appearances
    meetings: Meetings
    # These have one entry for each batch of the sample.
    score: Floats
    # Whether several answers are equally central, so that their order decides the selection.
    is_tied: Mask

    @property
    def sample(self) -> sampling.Sample:
        return self.answers.sample

    def pair_of(self, first: int, second: int) -> int:
        return min(first, second) * len(self.answers.names) + max(first, second)


def read(project: Project, filters: Filters, by: str | None) -> Layout:
    """Without `by`, answers are compared by ideas where most batches have them."""
    columns = (*COLUMNS, _packed(by))
    sample = sampling.read(project, filters, columns, _COST)
    by = by or sample.default_view
    thresholds = _meaning_thresholds(project, sample) if by == "meaning" else None
    return lay_out(sample, by, thresholds)


def lay_out(sample: sampling.Sample, by: str, thresholds: Floats | None = None) -> Layout:
    """`thresholds` has the similarity at which two answers agree in each batch."""
    answers = Answers(sample)
    score, is_tied = np.full(sample.size, np.nan), np.zeros(sample.size, np.bool_)
    contribution = np.full(len(answers.batch), np.nan)
    pairs = [(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))]
    for batches, places, matrices in _stacks(answers, by):
        centrality = np.sort(matrices.sum(axis=2), axis=1)
        is_tied[batches] = centrality[:, -1] - centrality[:, -2] < _TIE
        if by == "ideas":
            idea = answers.idea[places]
            matrices = (idea[:, :, None] == idea[:, None, :]).astype(np.float64)
            is_read = ~np.isnan(idea)
            alike = np.where(is_read, matrices.sum(axis=2), np.nan)
            score[batches] = np.nansum(1 / alike, axis=1)
            contribution[places] = np.where(is_read, alike == 1, np.nan)
            # An unread answer neither agrees nor disagrees with another.
            matrices[~(is_read[:, :, None] & is_read[:, None, :])] = np.nan
        else:
            score[batches], without = leave_one_out(matrices)
            contribution[places] = score[batches, None] - without
        rows, columns = np.triu_indices(places.shape[1], 1)
        similarities = matrices[:, rows, columns].ravel()
        pairs.append((places[:, rows].ravel(), places[:, columns].ravel(), similarities))
    first, second, similarity = map(np.concatenate, zip(*pairs, strict=True))
    is_known = ~np.isnan(similarity)
    first, second, similarity = first[is_known], second[is_known], similarity[is_known]
    if thresholds is None:
        thresholds = np.full(sample.size, wording.THRESHOLD)
    voted = votes.count(answers)
    return Layout(
        by=by,
        answers=answers,
        votes=voted,
        appearances=_appearances(answers, contribution, voted),
        meetings=_meetings(answers, first, second, similarity, thresholds),
        score=score,
        is_tied=is_tied,
    )


def _packed(by: str | None) -> str:
    # By ideas, wording still tells which selections were ties.
    return "meaning_pairs" if by == "meaning" else "wording_pairs"


def _stacks(answers: Answers, by: str) -> Iterator[tuple[Integers, Integers, Floats]]:
    """Yield scored batches of one size, the places of their usable answers, and their matrices."""
    usable, packed = np.flatnonzero(answers.is_usable), answers.sample.columns[_packed(by)]
    sizes = np.bincount(answers.batch[usable], minlength=answers.sample.size)
    counted = answers.has_ideas if by == "ideas" else ~answers.sample.may_stop_early
    counted = counted & np.fromiter(map(bool, packed), np.bool_) & (sizes > 0)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes[counted]).tolist():
        batches = np.flatnonzero(counted & (sizes == size))
        flat = np.frombuffer(b"".join([from_stored(packed[at]) for at in batches.tolist()]), "<f4")
        matrices, (rows, columns) = np.ones((len(batches), size, size)), np.triu_indices(size, 1)
        matrices[:, rows, columns] = matrices[:, columns, rows] = flat.reshape(len(batches), -1)
        yield batches, usable[starts[batches, None] + np.arange(size)], matrices


def _appearances(answers: Answers, contribution: Floats, voted: votes.Votes) -> Appearances:
    sample = answers.sample
    student, batch, row = _distinct(answers.student, answers.batch, sample.size)

    def own(values: Floats | Mask) -> Floats:
        return np.bincount(row, values).astype(np.float64)

    def measure(values: Floats) -> Measure:
        return _measure(own(np.nan_to_num(values)), own(~np.isnan(values)), batch)

    is_fair = ~sample.may_stop_early
    usable, all_usable = own(answers.is_usable), answers.total(answers.is_usable)[batch]
    had_a_chance = (is_fair & (answers.total(answers.is_selected) == 1))[batch]
    had_a_chance &= (usable > 0) & (usable < all_usable)
    # A record without responses does not say who failed.
    failed = np.where(sample.flags("has_responses")[answers.batch], ~answers.is_usable, np.nan)
    right = measure(answers.right)
    has_rivals = answers.is_graded[batch] & ~np.isnan(right.others)
    majority_change = measure(voted.without - voted.majority[answers.batch]).own
    return Appearances(
        student=student,
        batch=batch,
        failed=measure(failed),
        selected=np.where(had_a_chance, own(answers.is_selected), np.nan),
        chance=np.where(had_a_chance, ratio(usable, all_usable), np.nan),
        contribution=measure(contribution),
        right=right,
        alone_right=np.where(has_rivals, (right.own > 0) & (right.others == 0), np.nan),
        majority_change=np.where(has_rivals, majority_change, np.nan),
    )


def _meetings(
    answers: Answers, first: Integers, second: Integers, similarity: Floats, thresholds: Floats
) -> Meetings:
    one, other = answers.student[first], answers.student[second]
    pair = np.minimum(one, other) * len(answers.names) + np.maximum(one, other)
    pair, batch, row = _distinct(pair, answers.batch[first], answers.sample.size)
    met = np.bincount(row)
    # Pairs are stored as float32, which may put an exact tie a hair under the threshold.
    agreed = np.bincount(row, similarity >= thresholds[batch[row]] - _TIE) / met
    wrong_idea = np.where(answers.right == 0, answers.idea, np.nan)
    together = np.bincount(row, wrong_idea[first] == wrong_idea[second]) / met
    is_known = (answers.is_graded & answers.has_ideas)[batch].astype(np.float64)
    return Meetings(
        pair=pair,
        batch=batch,
        similarity=np.bincount(row, similarity) / met,
        agreed=_measure(agreed, np.ones(len(batch)), batch),
        wrong_together=_measure(together * is_known, is_known, batch),
        are_both_right=np.bincount(row, answers.right[first] + answers.right[second] == 2) == met,
    )


def _measure(sums: Floats, counts: Floats, batch: Integers) -> Measure:
    all_sums, all_counts = np.bincount(batch, sums)[batch], np.bincount(batch, counts)[batch]
    others = ratio(all_sums - sums, all_counts - counts)
    return Measure(ratio(sums, counts), others, ratio(all_sums, all_counts))


def _meaning_thresholds(project: Project, sample: sampling.Sample) -> Floats:
    in_force = {
        (domain.pk, with_prompt): meaning_threshold(project, domain, with_prompt=with_prompt)
        for domain in project.domains.all()
        for with_prompt in (False, True)
    }
    kinds = zip(sample.columns["domain_id"], sample.columns["prompt_hash"], strict=True)
    return np.array([in_force[domain, prompt is not None] for domain, prompt in kinds], np.float64)


def _distinct(keys: Integers, batch: Integers, batches: int) -> tuple[Integers, Integers, Integers]:
    """Return the sorted combinations of key and batch, and which of them each entry is."""
    combined, row = np.unique(keys * batches + batch, return_inverse=True)
    return combined // max(batches, 1), combined % max(batches, 1), row
