"""Finds texts that are the same word for word, but for one word or for who does what.

No similarity tells "enable" from "disable", or "Ann owes Bo" from "Bo owes Ann".
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import combinations, takewhile

from diversity.common.negation import NEGATION
from diversity.differences.words import FUNCTION_WORDS

# In a longer text, or past a brief first sentence, one other word is mostly a synonym.
SHORT_CHARACTERS = 300
_FEWEST_WORDS = 3
_BRIEF_SENTENCE = range(_FEWEST_WORDS, 21)
_MISSPELT = 0.8
_SHORTEST_STEM = 4
_LONGEST_PREFIX = 5
_WORD = re.compile(r"[^\W_]+(?:['’]\w+)?|,")
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_ACCENT = re.compile("[\u0300-\u036f]")
_JOINING = frozenset([",", "and", "or"])
_ARTICLES = frozenset(["a", "an", "the"])

Words = Sequence[str]


def words_of(text: str) -> tuple[str, ...]:
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFD", text.lower()))
    return tuple(_WORD.findall(text.lower()))


def short_texts_apart(texts: Sequence[str]) -> set[tuple[int, int]]:
    """Return the pairs of short texts that differ only in one word, or in who does what."""
    by_length = defaultdict(list)
    for at, text in enumerate(texts):
        if len(text) <= SHORT_CHARACTERS and len(words := words_of(text)) >= _FEWEST_WORDS:
            by_length[len(words)].append((at, words))
    apart = set()
    for alike in by_length.values():
        leads = {at: _lead(texts[at]) for at, _ in alike} if len(alike) > 1 else {}
        for (first, a), (second, b) in combinations(alike, 2):
            if a != b and is_swapped(a, b, min(leads[first], leads[second])):
                apart.add((first, second))
    return apart


def _lead(text: str) -> int:
    """Count the words of the first sentence, if it is brief."""
    count = len(words_of(_SENTENCE_END.split(text.strip(), maxsplit=1)[0]))
    return count if count in _BRIEF_SENTENCE else 0


def is_swapped(a: Words, b: Words, lead: int = 0) -> bool:
    """Whether roles are exchanged, or one word is replaced.

    Among the first `lead` words any replacement counts, and after them only an opposite.
    """
    if len(a) != len(b):
        return False
    places = [at for at in range(len(a)) if a[at] != b[at]]
    if len(places) != 1:
        return _exchanges_roles(a, b, places)
    one, other = a[places[0]], b[places[0]]
    if not (one.isalpha() and other.isalpha()) or {one, other} <= FUNCTION_WORDS:
        return False
    return _differ_in_prefix(one, other) or (places[0] < lead and not _are_one_word(one, other))


def _exchanges_roles(a: Words, b: Words, places: list[int]) -> bool:
    """Two runs of words trade places, around words that do more than list them."""
    if not places or sorted(a[at] for at in places) != sorted(b[at] for at in places):
        return False
    start, end = places[0], places[-1] + 1
    between = [a[at] for at in range(start, end) if a[at] == b[at] and a[at] not in _ARTICLES]
    # In a list, every other word joins two items.
    items = [word for word in between if word not in _JOINING]
    is_list = 2 * len(items) <= len(between) and FUNCTION_WORDS.isdisjoint(items)
    return not is_list and not _same_clauses(a, b)


def _same_clauses(a: Words, b: Words) -> bool:
    """Whole clauses may come in any order."""
    first, second = (
        sorted(map(str.split, re.split(r",|\b(?:and|or)\b", " ".join(words)))) for words in (a, b)
    )
    return first == second


def _differ_in_prefix(one: str, other: str) -> bool:
    """As "enable" and "disable" do, or "import" and "export"."""
    stem = sum(takewhile(bool, map(str.__eq__, reversed(one), reversed(other))))
    prefixes = len(one) - stem, len(other) - stem
    is_prefixed = min(prefixes) >= 2 and max(prefixes) <= _LONGEST_PREFIX
    return stem >= _SHORTEST_STEM and is_prefixed and one[0] != other[0]


def _are_one_word(one: str, other: str) -> bool:
    """Whether they are two forms or spellings of a word, or two negations."""
    if NEGATION.fullmatch(one) and NEGATION.fullmatch(other):
        return True
    first, second = sorted([one, other])
    return one[0] == other[0] and SequenceMatcher(None, first, second).ratio() >= _MISSPELT
