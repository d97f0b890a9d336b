"""The tasks whose answers changed most between the two sides of a difference."""

from dataclasses import dataclass

import numpy as np

from dashboard.batches.models import Batch
from dashboard.stats import listing
from dashboard.stats.compare.comparisons import Comparison, Difference
from dashboard.stats.estimates import Mask, known

MOST_TASKS = 5


@dataclass(frozen=True)
class Side:
    # The newest of its batches of the task.
    batch: Batch
    right_rate: float | None
    # Only where it stands in for the right rate.
    reward: float | None
    # In ideas, or in the Vendi score.
    diversity: float | None


@dataclass(frozen=True)
class ChangedTask:
    before: Side
    after: Side

    @property
    def name(self) -> str:
        """Without a prompt, a batch's excerpt is an answer, which a report shows only if asked."""
        batch = self.before.batch
        parts = (batch.sent_task_id, batch.excerpt if batch.prompt_hash is not None else "")
        return ": ".join(filter(None, parts)) or batch.task_id or ""


def find(comparison: Comparison, difference: Difference, *, gains: bool) -> list[ChangedTask]:
    """Return the largest losses, or gains: in diversity if only that changed, else in rightness."""
    scores, sides = comparison.scores, (difference.before, difference.after)
    right, reward, plain, share = (
        [scores.by_task(scores.measures[measure], side) for side in sides]
        for measure in ("right_rate", "reward", comparison.plain_measure, comparison.measure)
    )
    quality = difference.right_rate or difference.reward
    in_right, in_diversity = (
        np.nan_to_num(before - after if gains else after - before).round(6)
        for before, after in (reward if difference.reward else right, share)
    )
    is_clear = quality and quality.outcome in ("higher", "lower")
    by_diversity = not is_clear and difference.diversity.outcome in ("higher", "lower")
    by_right = in_right.any() and not by_diversity
    first, second = (in_right, in_diversity) if by_right else (in_diversity, in_right)
    tasks = [task for task in np.lexsort((second, first))[:MOST_TASKS] if first[task] < 0]

    def newest(side: Mask, task: int) -> int:
        return scores.ids(side & (scores.tasks == task))[0]

    ids = [[newest(side, task) for side in sides] for task in tasks]
    batches = {b.pk: b for b in listing.load(scores.project, [pk for two in ids for pk in two])}
    return [
        ChangedTask(
            *(
                Side(
                    batches[pk],
                    known(right[side][task]),
                    known(reward[side][task]) if difference.reward else None,
                    known(plain[side][task]),
                )
                for side, pk in enumerate(two)
            )
        )
        for task, two in zip(tasks, ids, strict=True)
        if set(two) <= batches.keys()
    ]
