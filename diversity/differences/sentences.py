"""Finds a sentence that two near-copies both have, but for a change that alters what it says."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from diversity.common.negation import NEGATION, PREFIXES
from diversity.differences.swaps import is_swapped, words_of
from diversity.differences.words import NUMBER, plain

# A pattern that opens with a set skips ahead to it.
_END = re.compile(r"[.!?;\n。！？；।؟](?:(?<=[.!?;])\s|(?<![.!?;]))")
# Thai and Lao end a clause with a space.
_CLAUSE_END = re.compile("(?<=[\u0e00-\u0eff]) (?=[\u0e00-\u0eff])")
_LIST_MARKER = re.compile(r"\n[ \t#*]{0,8}(?:\d{1,2}[.)]|[-+*•])[ \t]+(?=\D)")
_OPERATOR = r"(?<=[\w)])(?P<space> ?)(?:[<>!=]=|[-−+*/^<>=×÷≤≥≠])(?P=space)(?=[\w(-])"
_FIGURE = re.compile(f"{NUMBER}|{_OPERATOR}")
_FIGURE_PLACE = "0"
_WORD = re.compile(r"[^\W\d_]+")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_VARIATION_SELECTORS = "\ufe0e\ufe0f"
_LAST_ACCENT = "\u036f"
# Two sentences are versions of one if they begin or end alike and share this much.
_END_LETTERS = 2
_SAME_SENTENCE = 0.6
_CANDIDATES = 3
# Negating changes the grammar a little, as in "works" and "does not work".
_GRAMMAR_LETTERS = 8
_SHORTEST_STEM = 4
# A pattern holds up every other thread while it runs, which on megabytes takes seconds.
_LONGEST_SENTENCE = 500_000


def without_list_markers(text: str) -> str:
    return _LIST_MARKER.sub("\n", "\n" + text)[1:]


def sentences(text: str) -> Iterator[str]:
    text = without_list_markers(text)
    found = map(str.strip, _END.split(text if text.isascii() else _CLAUSE_END.sub("\n", text)))
    return (sentence for sentence in found if 0 < len(sentence) <= _LONGEST_SENTENCE)


class Sentence:
    """A sentence in lower case, taken apart into its letters and what can reverse them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.figures = tuple(plain(found[0]) for found in _FIGURE.finditer(text))
        without_figures = unicodedata.normalize("NFD", _FIGURE.sub(_FIGURE_PLACE, text))
        self.frame = _letters(without_figures)
        self.marked = self.frame if text.isascii() else _letters_and_marks(without_figures)
        self.between_negations = [_letters(part) for part in NEGATION.split(text)]
        self.negations = len(self.between_negations) - 1
        self.letters = "".join(self.between_negations)
        self.ends = (f"<{self.letters[:_END_LETTERS]}", f"{self.letters[-_END_LETTERS:]}>")

    @cached_property
    def bigrams(self) -> set[tuple[str, str]]:
        return set(zip(f"<{self.letters}", f"{self.letters}>", strict=True))

    @cached_property
    def words(self) -> set[str]:
        return set(_WORD.findall(self.text))

    @cached_property
    def in_order(self) -> tuple[str, ...]:
        return words_of(self.text)

    @cached_property
    def stems(self) -> set[str]:
        """What its words would be without a prefix such as "un"."""
        return {
            word[len(prefix) :]
            for word in self.words
            for prefix in PREFIXES
            if word.startswith(prefix) and len(word) >= len(prefix) + _SHORTEST_STEM
        }


def reverses(first: list[Sentence], second: list[Sentence], *, count_accents: bool) -> bool:
    """Whether, of the sentences that two texts do not share, one is another's changed version."""
    if _says_only_no(first) != _says_only_no(second):
        return True
    by_end = _by_end(second)
    # With as many negations in each text, one may only have moved across a full stop.
    is_unbalanced = sum(a.negations for a in first) != sum(b.negations for b in second)
    for a in first:
        for b in by_end[a.frame][:_CANDIDATES]:
            if a.figures != b.figures or _marks_differ(a, b, count_accents):
                return True
        for b in {b for end in a.ends for b in by_end[end][:_CANDIDATES]}:
            if _negations_differ(a, b, is_unbalanced):
                return True
    return False


def swaps_words(first: list[Sentence], second: list[Sentence]) -> bool:
    """Whether one of the sentences is another with an opposite, or with roles exchanged."""
    by_end = _by_end(second)
    pairs = ((a, b) for a in first for end in a.ends for b in by_end[end][:_CANDIDATES])
    return any(is_swapped(a.in_order, b.in_order) for a, b in pairs)


def _by_end(found: list[Sentence]) -> dict[str, list[Sentence]]:
    by_end = defaultdict(list)
    for sentence in found:
        for end in (*sentence.ends, sentence.frame):
            by_end[end].append(sentence)
    return by_end


def _says_only_no(own: list[Sentence]) -> bool:
    return any(sentence.negations and not sentence.letters for sentence in own)


def _marks_differ(a: Sentence, b: Sentence, count_accents: bool) -> bool:
    if a.marked == b.marked:
        return False
    marks = set(a.marked + b.marked) - set(a.frame)
    return count_accents or any(mark > _LAST_ACCENT for mark in marks)


def _negations_differ(a: Sentence, b: Sentence, is_unbalanced: bool) -> bool:
    if a.letters == b.letters:
        return a.between_negations != b.between_negations
    if abs(len(a.letters) - len(b.letters)) > _GRAMMAR_LETTERS:
        return False
    # "Impossible" is "not possible", and the opposite of "possible".
    prefixed = len((a.stems & b.words) - a.words) - len((b.stems & a.words) - b.words)
    if a.negations + prefixed == b.negations or not (is_unbalanced or prefixed):
        return False
    return 2 * len(a.bigrams & b.bigrams) >= _SAME_SENTENCE * (len(a.bigrams) + len(b.bigrams))


def _letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", text)


def _letters_and_marks(text: str) -> str:
    dropped = {
        ord(character): None
        for character in set(text)
        if character in _VARIATION_SELECTORS or unicodedata.category(character)[0] not in "LMN"
    }
    return text.translate(dropped)
