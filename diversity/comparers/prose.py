"""Tells prose from responses whose meaning as a whole says nothing about their answer.

Two solutions that mark different answers, or two queries that differ in one clause, mean nearly
the same to an embedding model.
"""

from collections.abc import Hashable
from itertools import combinations

from diversity.comparers.base import NEAR_COPY, STORED_ERROR, Answers, Comparison, Similarities
from diversity.comparers.code.snippets import find_snippet, may_hold_code
from diversity.comparers.structure.grading import calls_in
from diversity.differences.near_copies import Pair
from diversity.finals.question import question_of
from diversity.finals.readers import read_final
from diversity.finals.readers.base import is_bare_code


def is_prose(answers: Answers) -> bool:
    """Whether most responses are neither marked answers, code nor tool calls."""
    exact = _exact_answers(answers)
    return 2 * len(exact) < len(answers.texts) or not exact


def by_meaning(answers: Answers, alike: Similarities, apart: set[Pair]) -> Comparison:
    """Group by meaning. A response that is no prose joins only its near copies and its equals."""
    exact = _exact_answers(answers)
    if exact:
        values, apart = list(alike.values()), set(apart)
        pairs = zip(
            combinations(range(len(answers.texts)), 2), answers.wording.values(), strict=True
        )
        for at, ((a, b), wording) in enumerate(pairs):
            if a in exact or b in exact:
                values[at] = 1
                if exact.get(a) != exact.get(b) and wording < NEAR_COPY - STORED_ERROR:
                    apart.add((a, b))
        alike = Similarities.of_values(values)
    return Comparison.of_similarities(alike, answers.meaning_threshold, apart)


def _exact_answers(answers: Answers) -> dict[int, Hashable]:
    """Return, by position, the marked answer, the code or the calls of those that have one."""
    if answers.overrule.comparer == "meaning":
        return {}
    found = {text: _exact_answer(text, answers) for text in set(answers.texts)}
    return {at: found[text] for at, text in enumerate(answers.texts) if found[text] is not None}


def _exact_answer(text: str, answers: Answers) -> Hashable:
    if calls_in(text):
        return text
    snippet = find_snippet(text, answers.prompt, False) if may_hold_code(text) else None
    if snippet and (snippet.is_fenced or is_bare_code(text)):
        return snippet.code
    final = read_final(text, question_of(answers.prompt), answers.overrule.marker)
    return final.value.key if final and final.is_marked else None
