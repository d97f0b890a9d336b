"""Near copies are one idea. This applies to any text, so it comes last."""

from diversity.comparers.base import NEAR_COPY, Answers, Comparer, Comparison

THRESHOLD = NEAR_COPY


def compare(answers: Answers) -> Comparison:
    return Comparison.of_similarities(answers.wording, THRESHOLD, answers.told_apart)


COMPARER = Comparer("wording", "wording", compare, is_exact=False)
