"""How each graded batch votes, with all its students and without each one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dashboard.stats import estimates
from dashboard.stats.answers import Answers
from dashboard.stats.estimates import Floats
from dashboard.stats.falls import doubt
from dashboard.stats.findings import Evidence, Finding, as_one_of

LEAST_GAIN = 0.02


@dataclass(frozen=True)
class Votes:
    """How often the largest idea is right; NaN without grades or ideas."""

    # One entry for each batch.
    majority: Floats
    # One for each answer, as if its student had not been asked at all.
    without: Floats


def right_share(votes: NDArray[Any], right: NDArray[Any]) -> Floats:
    """Return the chance that `diversity.voting.vote` picks a right answer.

    Both count answers, with a row for each value of `Answers.choice`. Ties are shared, and the
    unread answers of the first row are turned to only where no other has a vote.
    """
    most = votes[1:].max(axis=0, initial=0)
    leads = votes == most
    leads[0] = most == 0
    leading, leading_right = (
        (each * leads).sum(axis=0, dtype=each.dtype) for each in (votes, right)
    )
    shares: Floats = leading_right / np.maximum(leading, 1).astype(np.float64)
    return shares


def count(answers: Answers) -> Votes:
    majority, without = np.full(answers.sample.size, np.nan), np.full(len(answers.batch), np.nan)
    is_known = answers.is_graded & answers.has_ideas
    for size in np.unique(answers.size[is_known]).tolist():
        batches = np.flatnonzero(is_known & (answers.size == size))
        places = answers.starts[batches, None] + np.arange(size)
        choice, student = answers.choice[places], answers.student[places]
        gave = (choice[:, None] == np.arange(max(choice.max(), 0) + 1)[:, None]).astype(np.float32)
        right = gave * (answers.right[places] == 1)[:, None]
        others = (student[:, :, None] != student[:, None]).astype(np.float32)
        majority[batches] = right_share(gave.sum(axis=2).T, right.sum(axis=2).T)
        without[places] = right_share(*((each @ others).swapaxes(0, 1) for each in (gave, right)))
    return Votes(majority, without)


def majority_is_better(answers: Answers, votes: Votes) -> Iterator[Finding]:
    both = ~np.isnan(answers.selected_right + votes.majority)
    majority, selected = votes.majority[both], answers.selected_right[both]
    gain = estimates.paired_difference(
        majority, selected, answers.sample.tasks[both], is_share=True
    )
    if gain and gain.value >= LEAST_GAIN and gain.side_of(0, as_one_of(1)) > 0:
        promoted = answers.outcomes.where(answers.is_selected & both[answers.batch]).calls
        yield Finding(
            "majority",
            "The majority would have done better than the selected answer",
            f"It is right {gain.value * 100:.1f} points more often, and takes no more calls. "
            f'In the library, it is select="vote".{doubt(promoted, gain.value)}',
            Evidence("outvoted"),
        )
