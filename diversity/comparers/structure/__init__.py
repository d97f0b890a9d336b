"""JSON and tool calls with equal values are one idea."""

from diversity.comparers.base import Answers, Comparer, Comparison
from diversity.comparers.structure.grouping import group_by_structure


def compare(answers: Answers) -> Comparison | None:
    overrule = answers.overrule
    is_forced = overrule.comparer == "structure"
    if answers.has_named_finals and not is_forced:
        return None
    return Comparison.of_ideas(group_by_structure(answers.texts, overrule.fields, is_forced))


COMPARER = Comparer("structure", "structure", compare)
