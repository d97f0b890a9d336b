"""Promote the majority's answer, and stop asking once its lead is safe."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from diversity.ideas import Ideas, group_answers
from diversity.vendi import medoid, pairwise_similarity

__all__ = ["EarlyStop", "Selection", "majority", "vote"]

Selection = Literal["medoid", "majority", "vote"]


def majority(responses: Iterable[str | None], prompt: str = "", ngram_size: int = 3) -> int | None:
    """Return the position of the medoid of the largest idea, or None if no response is usable.

    Of ideas of equal size, one that states a final answer wins, and then the first. Where no two
    responses agree there is no vote, and the medoid of them all is returned.
    """
    if isinstance(responses, str):
        raise TypeError("responses must be a list of strings, not one string")
    texts = list(responses)
    ideas = group_answers(texts, prompt)
    if not ideas.count:
        return None
    groups = ideas.groups
    leaders = [group for group in groups if len(group) == len(groups[0])]
    leaders = [group for group in leaders if ideas.finals[group[0]] is not None] or leaders
    # Wording must not settle a tied vote: related models write alike, and are wrong together.
    voters = leaders[0] if len(leaders[0]) > 1 else [group[0] for group in leaders]
    return voters[medoid(pairwise_similarity([texts[at] or "" for at in voters], ngram_size))]


def vote(responses: Iterable[str | Mapping[str, Any] | None], prompt: str = "") -> int | None:
    """Return the position of a random answer of the largest idea, or None if none is usable.

    Ties are drawn by lot, so the order of the students does not matter. This is the vote whose
    right rate the dashboard gives. It takes what `group_answers` takes.
    """
    ideas = group_answers(responses, prompt)
    groups = ideas.groups
    leading = [at for group in groups if len(group) == len(groups[0]) for at in group]
    return random.SystemRandom().choice(leading or ideas.unread or [None])


@dataclass(frozen=True)
class EarlyStop:
    """Ask students in their order, and stop once the largest idea's lead is safe.

    A lead is safe when the students left cannot catch up, or when the chance that the leading idea
    is truly more common than the second reaches `confidence`. That is the Beta rule of
    Adaptive-Consistency (Aggarwal and others, arXiv:2305.11860).

    Where the ideas are an estimate, only answers that are surely the same count for the lead, and
    all the others count against it as if they were one idea.

    A random `ask_all_share` of the tasks is put to every student all the same. Only those batches
    show without bias what each further answer is worth.
    """

    confidence: float = 0.8
    ask_all_share: float = 0.0

    def __post_init__(self) -> None:
        if not 0.5 < self.confidence <= 1:
            raise ValueError(f"confidence must be above 0.5 and at most 1, not {self.confidence}")
        if not 0 <= self.ask_all_share <= 1:
            raise ValueError(f"ask_all_share must be from 0 to 1, not {self.ask_all_share}")

    def still_needed(self, responses: Sequence[str | None], left: int, prompt: str = "") -> int:
        """Return the fewest of the `left` students who could make the lead safe; 0 means stop.

        That many can be asked at once without wasting a call. A failed response is None.
        """
        if not left:
            return 0
        first, second = _lead_and_rival(group_answers(responses, prompt), responses)
        for more in range(left):
            if self._is_safe(first + more, second, left - more):
                return more
        return left

    def _is_safe(self, first: int, second: int, left: int) -> bool:
        if first < 2 or first <= second:
            return False
        if first - second > left:
            return True
        # Rounding takes the chance of a long lead to 1, though it is never certain.
        return self.confidence < 1 and _chance_of_leading(first, second) >= self.confidence


def is_spared(rule: EarlyStop | None) -> bool:
    """Draw whether a task is put to every student, leaving the harness's own generator alone."""
    return rule is not None and random.SystemRandom().random() < rule.ask_all_share


def _lead_and_rival(ideas: Ideas, responses: Sequence[str | None]) -> tuple[int, int]:
    """Return the fewest answers that the largest idea has, and the most that another may have."""
    sizes = [len(group) for group in ideas.groups] + [0, 0]
    if ideas.sure or not ideas.count:
        return sizes[0], sizes[1]
    lead = sizes[0]
    if ideas.compared_by == "wording":
        lead = max(Counter((responses[at] or "").strip() for at in ideas.groups[0]).values())
    return lead, sum(sizes) + len(ideas.unread) - lead


def _chance_of_leading(first: int, second: int) -> float:
    """P(p > 1/2) for p ~ Beta(first + 1, second + 1), which for whole numbers is a binomial sum."""
    trials = first + second + 1
    return 1 - sum(math.comb(trials, k) for k in range(second + 1)) / (1 << trials)
