"""Says which answers are the same. The first comparer that applies to a batch decides."""

from importlib import import_module

from dashboard.comparers.base import Answers, Comparer, Comparison

COMPARERS: list[Comparer] = [
    import_module(f"{__name__}.{name}").COMPARER
    for name in ("structure", "code", "answer", "judge", "meaning", "wording")
]


def compare(answers: Answers) -> tuple[Comparer, Comparison]:
    for comparer in _candidates(answers):
        found = comparer.compare(answers)
        if found:
            return comparer, found
    raise LookupError("the last comparer must apply to every batch")


def named(name: str) -> Comparer:
    """Stored batches may name a comparer that has since been taken off the list."""
    listed = (comparer for comparer in COMPARERS if comparer.name == name)
    return next(listed, None) or Comparer(name, name, lambda answers: None)


def names() -> list[str]:
    return [comparer.name for comparer in COMPARERS]


def _candidates(answers: Answers) -> list[Comparer]:
    """Where an owner's choice does not apply, or no text is left, the answers count as prose."""
    chosen = answers.overrule.comparer
    if answers.texts and not chosen:
        return COMPARERS
    prose = [comparer for comparer in COMPARERS if not comparer.is_exact]
    return [named(chosen), *prose] if chosen else prose
