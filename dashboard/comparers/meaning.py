"""Paraphrases are one idea, once the worker has scored them with the embedding model."""

from diversity.comparers import wording
from diversity.comparers.base import Answers, Comparer, Comparison
from diversity.differences.endings import end_differently


def compare(answers: Answers) -> Comparison | None:
    if answers.meaning is None:
        return None
    apart = answers.told_apart | end_differently(answers.prompt, answers.texts)
    found = Comparison.of_similarities(answers.meaning, answers.meaning_threshold, apart)
    # Near copies are the same, whatever the model makes of them.
    return found if found.agrees or not wording.compare(answers).agrees else None


COMPARER = Comparer("meaning", "meaning", compare, is_exact=False, needs_prose=True)
