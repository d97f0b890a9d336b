"""Says in plain words how many answers are worth asking for, and which one to keep."""

from collections.abc import Iterator

import numpy as np

from dashboard.stats import estimates
from dashboard.stats.estimates import Floats
from dashboard.stats.findings import Evidence, Finding, as_one_of
from dashboard.stats.sizing.curves import Curves
from dashboard.stats.sizing.votes import Votes

# Fewer answers are advised if they keep the first share, and surely keep the second.
KEPT, SURELY_KEPT = 0.95, 0.9
LEAST_GAIN = 0.02
# With no loss seen in n tasks, up to about this many in n may still have one.
_UNSEEN = 3
_NEGLIGIBLE = 0.05


def summary(curves: Curves) -> str:
    """Return the sentence that opens the page, or "" if no batch has two answers to draw from."""
    if curves.largest < 2:
        return ""
    one, fewer, whole = (curves.row(size) for size in (1, curves.largest - 1, curves.largest))
    sentences = []
    if (
        whole.distinct_items
        and whole.ideas
        and 2 * whole.distinct_items.batches > whole.ideas.batches
    ):
        sentences.append(
            f"{whole.size} lists hold about {whole.distinct_items.value:.1f} different items on "
            f"average, and the last list brings {curves.new_items(whole.size):z.2f} new ones."
        )
    elif whole.ideas and fewer.ideas:
        sentences.append(
            f"{whole.size} answers hold {whole.ideas.value:.2f} ideas on average, and the last "
            f"answer adds {whole.ideas.value - fewer.ideas.value:z.2f}."
        )
    if one.pass_rate and whole.pass_rate:
        graded, majority = whole.pass_rate.batches, whole.majority_rate
        by_vote = f", the majority of {whole.size} in {majority.value:.1%}," if majority else ""
        sentences.append(
            f"One answer is right in {one.pass_rate.value:.1%} of {graded:,} graded "
            f"batch{'es' * (graded != 1)}{by_vote} and at least one of {whole.size} in "
            f"{whole.pass_rate.value:.1%}."
        )
        if curves.partly_graded > _NEGLIGIBLE * graded:
            sentences[-1] += f" That leaves out {curves.partly_graded:,} that could not be graded."
        if whole.pass_rate.bounds or not whole.ideas or 2 * graded > whole.ideas.batches:
            return f"{sentences[-1]} {_doubt(curves)}".strip()
    return sentences[0] if sentences else ""


def _doubt(curves: Curves) -> str:
    """Say why fewer answers are not advised, where the table makes them look as good."""
    known = ~np.isnan(curves.majorities[:, 0])
    if not curves.majorities[known, -1].any() or _smallest_that_keeps(curves.majorities, curves):
        return ""
    rates = curves.majorities[known].mean(axis=0)
    if rates[:-1].max() < KEPT * rates[-1]:
        return ""
    tasks = len(np.unique(curves.answers.sample.tasks[known]))
    return f"Fewer may do as well, but it takes more than {tasks:,} different tasks to tell."


def findings(curves: Curves, votes: Votes) -> list[Finding]:
    return [*_majority_is_better(curves, votes), *_fewer_will_do(curves)]


def _majority_is_better(curves: Curves, votes: Votes) -> Iterator[Finding]:
    answers = curves.answers
    tasks, selected = answers.sample.tasks, answers.selected_right
    both = ~np.isnan(selected + votes.majority)
    majority, selected = votes.majority[both], selected[both]
    gain = estimates.paired_difference(majority, selected, tasks[both], is_share=True)
    if gain and (majority - selected).mean() >= LEAST_GAIN and gain.side_of(0, as_one_of(1)) > 0:
        rival = "answer of most typical wording" if answers.is_from_a_log else "selected answer"
        yield Finding(
            "majority",
            f"The majority would have done better than the {rival}",
            f"In {len(majority):,} graded batches, the majority is right in "
            f"{majority.mean():.1%} and the {rival} in {selected.mean():.1%}. "
            'A vote takes no more calls; in the library, it is select="majority".',
            Evidence("outvoted"),
        )


def _fewer_will_do(curves: Curves) -> Iterator[Finding]:
    if curves.largest < 2:
        return
    whole = curves.row(curves.largest)
    # Where there are grades, they decide, even if they are too few to advise anything.
    table = curves.majorities if whole.pass_rate else curves.ideas
    enough = _smallest_that_keeps(table, curves)
    if enough is None:
        return
    if whole.distinct_items:
        # Lists that are one idea may each still bring items of their own.
        for_items = _smallest_that_keeps(curves.distinct_items, curves)
        if for_items is None or for_items[0] > enough[0]:
            return
    fewer, kept = curves.row(enough[0]), "all" if enough[1] >= 0.995 else f"{enough[1]:.0%} of"
    if fewer.majority_rate and whole.majority_rate and fewer.pass_rate and whole.pass_rate:
        what = "right majorities"
        detail = (
            f"The majority is right in {fewer.majority_rate.value:.1%} of batches, against "
            f"{whole.majority_rate.value:.1%}. Some answer is right in "
            f"{fewer.pass_rate.value:.1%}, against {whole.pass_rate.value:.1%}, which matters "
            "if you can check answers."
        )
    else:
        what, detail = "ideas", "This counts ideas, and says nothing about being right."
    yield Finding(
        "fewer",
        f"Going from {whole.size} answers to {fewer.size} keeps {kept} the {what} and saves "
        f"{1 - fewer.size / whole.size:.0%} of the {'cost' if whole.spent['cost'] else 'calls'}",
        f"{detail} It holds if the students are picked at random.",
    )


def _smallest_that_keeps(table: Floats, curves: Curves) -> tuple[int, float] | None:
    """Return the fewest answers that keep nearly all of a measure, and the share that they keep."""
    known = ~np.isnan(table[:, 0])
    table, tasks = table[known], curves.answers.sample.tasks[known]
    if not table[:, -1].any():
        return None
    whole = float(table[:, -1].mean())
    risk = estimates.RISK / as_one_of(curves.largest - 1)
    for size in range(1, curves.largest):
        loss = estimates.mean(table[:, -1] - table[:, size - 1], tasks)
        if loss is None or loss.bounds is None or loss.value > (1 - KEPT) * whole:
            continue
        at_worst = max(loss.bounds(risk)[1], loss.value + _UNSEEN / loss.tasks)
        if at_worst <= (1 - SURELY_KEPT) * whole:
            return size, 1 - loss.value / whole
    return None
