"""Says which answers are the same. The first comparer that applies to a batch decides."""

from collections.abc import Sequence
from importlib import import_module
from itertools import combinations

from diversity.comparers.base import Answers, Comparer, Comparison, Ideas, verbatim
from diversity.comparers.prose import is_prose

COMPARERS: list[Comparer] = [
    import_module(f"diversity.comparers.{name}").COMPARER
    for name in ("structure", "code", "answer", "wording")
]


def compare(
    answers: Answers, comparers: Sequence[Comparer] = COMPARERS
) -> tuple[Comparer, Comparison]:
    for comparer in _candidates(answers, comparers):
        found = comparer.compare(answers)
        if found is None or (comparer.needs_prose and not is_prose(answers)):
            continue
        if not comparer.is_exact:
            return comparer, found._replace(is_sure=answers.are_copies)
        found = _without_unread(found, answers.texts)
        unread = found.idea_of.count(None)
        if 2 * unread < len(found.idea_of):
            return comparer, found._replace(is_sure=not (unread or found.is_in_doubt))
        # Too few were read to decide, but no likeness may join those that were read to differ.
        answers.told_apart |= _differing(found)
    raise LookupError("the last comparer must apply to every batch")


def _without_unread(found: Comparison, texts: Sequence[str]) -> Comparison:
    """An unread response has no idea, unless it is a copy of one that has."""
    if all(found.read_by):
        return found
    rows = list(zip(map(verbatim, texts), found.idea_of, found.read_by, strict=True))
    of_copy = {text: idea for text, idea, rule in rows if rule}
    ideas = Ideas.from_keys("", [idea if rule else of_copy.get(text) for text, idea, rule in rows])
    return found._replace(idea_of=ideas.idea_of, shows_difference=ideas.count > 1)


def _differing(found: Comparison) -> set[tuple[int, int]]:
    read = [(at, idea) for at, idea in enumerate(found.idea_of) if idea is not None]
    return {(a, b) for (a, first), (b, second) in combinations(read, 2) if first != second}


def _candidates(answers: Answers, comparers: Sequence[Comparer]) -> Sequence[Comparer]:
    """Where an owner's choice does not apply, or no text is left, the answers count as prose."""
    chosen = answers.overrule.comparer
    if answers.texts and not chosen:
        return comparers
    prose = [comparer for comparer in comparers if not comparer.is_exact]
    return [comparer for comparer in comparers if comparer.name == chosen] + prose
