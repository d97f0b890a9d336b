"""Tells which near-copies are different answers all the same.

Trigram similarity cannot see one changed word, and long texts over a small alphabet share nearly
all their trigrams. So each text is read once, and then a pair costs a few set operations.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from itertools import islice

from diversity.differences.sentences import (
    Sentence,
    reverses,
    sentences,
    swaps_words,
    without_list_markers,
)

Pair = tuple[int, int]

# A copy holds at least this share of the short pieces taken evenly from the other text.
_COPIED_SHARE = 0.4
_PROBES = 32
_SHORT_PROBE, _PROBE, _LONG_PROBE = 6, 24, 96
# With more pairs than this, or longer texts, one pass over a text beats a search for each.
_SEARCHED_PAIRS, _SEARCHED_CHARACTERS = 50, 100_000
# How many sentences a batch may look at over all its pairs, and how many a text always gets.
_SENTENCE_BUDGET = 200_000
_FEWEST_SENTENCES = 6
_ACCENT = re.compile("[\u0300-\u036f]")


def tell_apart(texts: Sequence[str], pairs: Iterable[Pair]) -> set[Pair]:
    """Return those of the pairs that are demonstrably different answers.

    A pair is the positions of two texts with nearly the same trigrams. They differ when neither is
    a copy of the other, or when one sentence is in both but for a negation, a number, a sign, the
    marks on its letters, an opposite or who does what. Another sign-off, other spacing, a typo or
    a synonym is no difference.
    """
    unequal = [(i, j) for i, j in pairs if texts[i] != texts[j]]
    read = {text: _Text(text) for text in {texts[at] for pair in unequal for at in pair}}
    batch = _Batch(list(read.values()), len(unequal))
    return {(i, j) for i, j in unequal if batch.differ(read[texts[i]], read[texts[j]])}


class _Text:
    def __init__(self, text: str) -> None:
        self.text = unicodedata.normalize("NFC", text.lower())
        self.unspaced = "".join(without_list_markers(self.text).split())
        self.probes = _probes(self.unspaced)

    @cached_property
    def sentences(self) -> dict[str, None]:
        return dict.fromkeys(sentences(self.text))

    @cached_property
    def has_accents(self) -> bool:
        return bool(_ACCENT.search(unicodedata.normalize("NFD", self.text)))


class _Batch:
    def __init__(self, texts: list[_Text], pairs: int) -> None:
        self._held: dict[_Text, Container[str]] = {text: text.unspaced for text in texts}
        if pairs > _SEARCHED_PAIRS or any(len(t.unspaced) > _SEARCHED_CHARACTERS for t in texts):
            self._held.update(_probes_held(texts))
        self._most_sentences = max(_FEWEST_SENTENCES, _SENTENCE_BUDGET // max(pairs, 1))
        self._contested: dict[_Text, list[Sentence]] = {}

    @cached_property
    def _holders(self) -> Counter[str]:
        return Counter(sentence for text in self._held for sentence in text.sentences)

    def differ(self, a: _Text, b: _Text) -> bool:
        if a.unspaced == b.unspaced:
            return False
        if not self._copies(a, b) and not self._copies(b, a):
            return True
        # "Cafe" for "café", in a text without any accent, is only a way of typing.
        count_accents = a.has_accents and b.has_accents
        own = self._only_in(a, b), self._only_in(b, a)
        return reverses(*own, count_accents=count_accents) or swaps_words(*own)

    def _only_in(self, text: _Text, other: _Text) -> list[Sentence]:
        if text not in self._contested:
            contested = [own for own in text.sentences if self._holders[own] < len(self._held)]
            rarest = sorted(contested, key=self._holders.__getitem__)[: self._most_sentences]
            self._contested[text] = [Sentence(own) for own in rarest]
        return [own for own in self._contested[text] if own.text not in other.sentences]

    def _copies(self, source: _Text, copy: _Text) -> bool:
        needed = math.ceil(_COPIED_SHARE * len(source.probes))
        found = filter(self._held[copy].__contains__, source.probes)
        return len(list(islice(found, needed))) == needed


def _probes(text: str) -> set[str]:
    """Pieces from end to end, long enough that another text would not have them by chance."""
    if len(text) < 4 * _PROBE:
        return _pieces(text, _SHORT_PROBE)
    probes = _pieces(text, _PROBE)
    # A text of few words, such as "heads" and "tails", repeats even its own pieces.
    repeated = sum(text.find(probe, text.find(probe) + _PROBE) >= 0 for probe in probes)
    if repeated > len(probes) / 2 and len(text) >= 4 * _LONG_PROBE:
        return _pieces(text, _LONG_PROBE)
    return probes


def _pieces(text: str, size: int) -> set[str]:
    starts = range(0, len(text) - size + 1, len(text) // _PROBES + 1)
    return {text[start : start + size] for start in starts}


def _probes_held(texts: list[_Text]) -> dict[_Text, set[str]]:
    """Return, for each text, those of all the texts' probes that it has."""
    probes = {probe for text in texts for probe in text.probes}
    held: dict[_Text, set[str]] = {text: set() for text in texts}
    for size in set(map(len, probes)):
        # Wherever a probe stands, it covers one of the pieces that start at every `step`.
        half, step = size // 2, size // 2 + 1
        halves = {p[at : at + half] for p in probes if len(p) == size for at in range(step)}
        for text, found in held.items():
            own = text.unspaced
            hits = (at for at in range(0, len(own), step) if own[at : at + half] in halves)
            starts = (start for at in hits for start in range(max(at - half, 0), at + 1))
            found |= probes.intersection(own[start : start + size] for start in starts)
    return held
