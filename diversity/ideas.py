"""Ideas: the groups of responses that give the same answer."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations

from diversity.comparers.base import Ideas
from diversity.comparers.code.grouping import group_by_code
from diversity.comparers.near_copies import tell_apart
from diversity.comparers.structure.grouping import group_by_structure
from diversity.finals import group_by_final_answer
from diversity.reasoning import split_reasoning
from diversity.records import why_unusable
from diversity.vendi import pairwise_similarity

__all__ = ["Ideas", "group_answers"]

_SAME_WORDING = 0.8


def group_answers(responses: Iterable[str | None], prompt: str = "") -> Ideas:
    """Group responses by the first comparer that applies: structure, code, final answer, wording.

    Reasoning is set aside first. A response that is None, blank, withheld or cut off inside its
    reasoning has no idea.
    """
    if isinstance(responses, str):
        raise TypeError("responses must be a list of strings, not one string")
    answers = [None if text is None else split_reasoning(text).answer for text in responses]
    usable = {at: text for at, text in enumerate(answers) if text and not why_unusable(text)}
    texts = list(usable.values())
    found = (
        group_by_structure(texts)
        or group_by_code(texts, prompt)
        or group_by_final_answer(texts, prompt)
        or _group_by_wording(texts)
    )
    idea_of = dict(zip(usable, found.idea_of, strict=True))
    finals = dict(zip(usable, found.finals, strict=True))
    positions = range(len(answers))
    return Ideas(
        found.compared_by, tuple(map(idea_of.get, positions)), tuple(map(finals.get, positions))
    )


def _group_by_wording(texts: Sequence[str]) -> Ideas:
    """Put each text in the first group of which every member is a near copy of it."""
    distinct = [text for text, _ in Counter(texts).most_common()]
    similarity = pairwise_similarity(distinct)
    pairs = combinations(range(len(distinct)), 2)
    alike = {(i, j) for i, j in pairs if similarity[i][j] >= _SAME_WORDING}
    alike -= tell_apart(distinct, alike)
    groups: list[list[int]] = []
    for at in range(len(distinct)):
        fitting = [group for group in groups if all((other, at) in alike for other in group)]
        if fitting:
            fitting[0].append(at)
        else:
            groups.append([at])
    group_of = {distinct[at]: number for number, group in enumerate(groups) for at in group}
    return Ideas.from_keys("wording", [group_of[text] for text in texts])
