"""Meaning, with a chat model's rulings in place of the similarities that were unsure."""

from collections.abc import Callable

import numpy as np

from dashboard.comparers.scoring import Matrix, unpack
from diversity.comparers import linkage, prose, wording
from diversity.comparers.base import Answers, Comparer, Comparison, Similarities

# The embeddings are unsure from this far under the threshold to this far over it.
UNSURE_BELOW = 0.25
UNSURE_ABOVE = 0.2
ALWAYS_SURE = 0.95
QUESTIONS_A_BATCH = 12


def compare(answers: Answers) -> Comparison | None:
    if answers.judged is None:
        return None
    values = np.frombuffer(answers.judged, "<f4")
    judged = Similarities(answers.judged, float(values.mean()))
    return prose.by_meaning(answers, judged, answers.told_apart)


def is_needed(answers: Answers) -> bool:
    """Whether a judge could settle anything. Near copies are the same, whatever it might say."""
    if answers.meaning is None or answers.overrule.comparer == "meaning":
        return False
    similarities = unpack(answers.meaning.pairs)
    return (
        is_unsure(similarities, answers.meaning_threshold)
        and not wording.compare(answers).agrees
        and prose.is_prose(answers)
    )


def is_unsure(similarities: Matrix, threshold: float) -> bool:
    return settle(similarities, threshold, lambda a, b: False) is not None


def settle(
    similarities: Matrix, threshold: float, is_same: Callable[[int, int], bool]
) -> Matrix | None:
    """Return the similarities with 1 or 0 where there was a ruling, or None if none was needed.

    Answers that are surely the same are asked about as one, the largest groups first. A group
    is held against each idea so far that it may belong to, so five paraphrases take four questions.
    """
    settled, asked = similarities.copy(), 0
    ideas: list[list[int]] = []
    sure_from = min(threshold + UNSURE_ABOVE, ALWAYS_SURE)
    for group in linkage.group(similarities.tolist(), sure_from):
        links = [(similarities[np.ix_(group, idea)].mean(), idea) for idea in ideas]
        near = [idea for link, idea in sorted(links)[::-1] if link >= threshold - UNSURE_BELOW]
        home = None
        for idea in near[: QUESTIONS_A_BATCH - asked]:
            asked += 1
            ruling = is_same(idea[0], group[0])
            settled[np.ix_(group, idea)] = settled[np.ix_(idea, group)] = float(ruling)
            if ruling:
                home = idea
                break
        if home is None:
            ideas.append(group)
        else:
            home.extend(group)
    return settled if asked else None


COMPARER = Comparer("judge", "judged meaning", compare, is_exact=False, needs_prose=True)
