"""The library's chain of comparers, with those that need a dependency or a model."""

from dashboard.comparers import code, judge, meaning
from diversity.comparers import chain
from diversity.comparers.base import Answers, Comparer, Comparison

*_FIRST, _WORDING = chain.COMPARERS
COMPARERS: list[Comparer] = [
    *(code.COMPARER if comparer.name == "code" else comparer for comparer in _FIRST),
    judge.COMPARER,
    meaning.COMPARER,
    _WORDING,
]


def compare(answers: Answers) -> tuple[Comparer, Comparison]:
    return chain.compare(answers, COMPARERS)


def named(name: str) -> Comparer:
    """Stored batches may name a comparer that has since been taken off the list."""
    listed = (comparer for comparer in COMPARERS if comparer.name == name)
    return next(listed, None) or Comparer(name, name, lambda answers: None)


def names() -> list[str]:
    return [comparer.name for comparer in COMPARERS]
