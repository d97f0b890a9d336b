"""Says which answers are the same. The first comparer that applies to a batch decides."""

from collections.abc import Sequence
from importlib import import_module

from diversity.comparers.base import Answers, Comparer, Comparison

COMPARERS: list[Comparer] = [
    import_module(f"diversity.comparers.{name}").COMPARER
    for name in ("structure", "code", "answer", "wording")
]


def compare(
    answers: Answers, comparers: Sequence[Comparer] = COMPARERS
) -> tuple[Comparer, Comparison]:
    for comparer in _candidates(answers, comparers):
        found = comparer.compare(answers)
        if found:
            return comparer, found
    raise LookupError("the last comparer must apply to every batch")


def _candidates(answers: Answers, comparers: Sequence[Comparer]) -> Sequence[Comparer]:
    """Where an owner's choice does not apply, or no text is left, the answers count as prose."""
    chosen = answers.overrule.comparer
    if answers.texts and not chosen:
        return comparers
    prose = [comparer for comparer in comparers if not comparer.is_exact]
    return [comparer for comparer in comparers if comparer.name == chosen] + prose
