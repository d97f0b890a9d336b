"""Programs that differ only in layout, comments and local names are one idea."""

from diversity.comparers.base import Answers, Comparer, Comparison
from diversity.comparers.code.grouping import Parser, group_by_code


def compare(answers: Answers, parser: Parser | None = None) -> Comparison | None:
    is_forced = answers.overrule.comparer == "code"
    if answers.has_named_finals and not is_forced:
        return None
    return Comparison.of_ideas(group_by_code(answers.texts, answers.prompt, is_forced, parser))


COMPARER = Comparer("code", "code", compare)
