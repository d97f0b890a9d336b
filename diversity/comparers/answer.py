"""Responses that state equal final answers are one idea, whatever their working."""

from diversity.comparers.base import Answers, Comparer, Comparison
from diversity.finals import group_by_final_answer


def compare(answers: Answers) -> Comparison | None:
    overrule = answers.overrule
    is_forced = overrule.comparer == "answer"
    return Comparison.of_ideas(
        group_by_final_answer(
            answers.texts, answers.prompt, overrule.marker, answers.given, is_forced
        )
    )


COMPARER = Comparer("answer", "final answer", compare)
