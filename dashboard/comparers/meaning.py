"""Paraphrases are one idea, once the worker has scored them with the embedding model."""

from diversity.comparers import prose, wording
from diversity.comparers.base import Answers, Comparer, Comparison
from diversity.differences.endings import end_differently
from diversity.differences.near_copies import Pair


def compare(answers: Answers) -> Comparison | None:
    if answers.meaning is None:
        return None
    found = prose.by_meaning(answers, answers.meaning, kept_apart(answers))
    # Near copies are the same, whatever the model makes of them.
    return found if found.agrees or not wording.compare(answers).agrees else None


def kept_apart(answers: Answers) -> set[Pair]:
    return answers.told_apart | end_differently(answers.prompt, answers.texts)


COMPARER = Comparer("meaning", "meaning", compare, is_exact=False, needs_prose=True)
