"""Tells apart worked answers that read alike, state no final answer, and end in other figures."""

import re
from collections.abc import Sequence
from itertools import combinations

from diversity.differences.near_copies import Pair
from diversity.differences.words import NUMBER, plain
from diversity.finals.readers.conclusion import sentences_of

# As a result, a fraction is one figure: 3/7 is not 7/3.
_FIGURE = re.compile(f"{NUMBER}(?:/{NUMBER})*")
# Fewer in the prompt, and it sets no problem that a figure would answer.
_FEWEST_GIVEN = 2
_CLOSING_CHARACTERS = 600
_CLOSING_SENTENCES = 2


def end_differently(prompt: str, texts: Sequence[str]) -> set[Pair]:
    """Return the pairs of which one ends in a figure that the other never reaches."""
    given = _figures_in(prompt)
    if len(given) < _FEWEST_GIVEN:
        return set()
    reached = [given.union(_figures_in(text)) for text in texts]
    closing = [_closing_figures(text) for text in texts]

    def goes_elsewhere(one: int, other: int) -> bool:
        return bool(closing[one] - reached[other]) and bool(closing[other] - closing[one])

    pairs = combinations(range(len(texts)), 2)
    return {(a, b) for a, b in pairs if goes_elsewhere(a, b) or goes_elsewhere(b, a)}


def _closing_figures(text: str) -> set[str]:
    last = sentences_of(text[-_CLOSING_CHARACTERS:])[-_CLOSING_SENTENCES:]
    figures = map(_figures_in, reversed(last))
    return next(filter(None, figures), set())


def _figures_in(text: str) -> set[str]:
    return {"/".join(map(plain, figure.split("/"))) for figure in set(_FIGURE.findall(text))}
