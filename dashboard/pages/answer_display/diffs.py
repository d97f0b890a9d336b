"""Word-by-word differences between two answers. What is not shown is counted."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

# How many words are compared, from the first difference on. Time grows with the square of this.
MOST_WORDS = 50_000
# Up to here the longest common subsequence is found, which needs a bit for each pair of words.
_MOST_PAIRS = 16_000**2
_LONGEST_WORD = 40
# A shorter match between two changes is chance, and would only shred them.
_SHORTEST_MATCH = 3
_CONTEXT = 100
# Texts up to this length are shown whole, with all that is the same in them.
_SHORT = 3_000

# Thai, Lao, Burmese, Khmer, Chinese and Japanese have no spaces, so each letter is a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_MARK = "[\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb4-\u0ebc\u0ec8-\u0ecd\u3099\u309a]"
_LETTER = rf"[^\s!-/:-@\[-^`{{-~{_UNSPACED}]"
_WORD = re.compile(
    rf"\s*+(?:(?<!{_LETTER}){_LETTER}{{1,{_LONGEST_WORD}}}+(?!{_LETTER})|\S{_MARK}*+)|\s++"
)


class Piece(NamedTuple):
    # "same", "added" or "removed"; or "skipped" or "left-out", whose text is a note.
    kind: str
    text: str


def diff(selected: str, other: str, room: int | None = None) -> list[Piece]:
    """Show how `other` differs from `selected`, in about `room` characters."""
    start = _shared_start(selected, other)
    end = _shared_start(selected[start:][::-1], other[start:][::-1])
    old, new = selected[start : len(selected) - end], other[start : len(other) - end]
    pieces = [Piece("same", other[:start]), *_compare(old, new)]
    old_rest = len(old) - sum(len(text) for kind, text in pieces[1:] if kind != "added")
    new_rest = len(new) - sum(len(text) for kind, text in pieces[1:] if kind != "removed")
    if not (old_rest or new_rest):
        pieces.append(Piece("same", other[len(other) - end :]))
    pieces = _joined(pieces)
    if max(len(selected), len(other)) > _SHORT:
        pieces = [part for piece in pieces for part in _shortened(piece)]
    pieces = pieces if room is None else _within(pieces, room)
    if old_rest or new_rest:
        note = (
            f"The answers are too long to compare to the end. The last {new_rest + end:,} "
            f"characters of this one and {old_rest + end:,} of the selected one were not compared."
        )
        pieces.append(Piece("skipped", note))
    return pieces


def _shared_start(first: str, second: str) -> int:
    """Return the length of the start that both have, less a little so that no word is split."""
    lengths = range(1, min(len(first), len(second)) + 1)
    shared = bisect_left(lengths, True, key=lambda length: first[:length] != second[:length])
    near = range(shared - 1, max(shared - 2 * _LONGEST_WORD, 0), -1)
    edges = (at for at in near if first[at].isspace() != first[at - 1].isspace())
    return next(islice(edges, 1, None), max(shared - 2 * _LONGEST_WORD, 0))


def _compare(old_text: str, new_text: str) -> list[Piece]:
    old, new = (
        [word[0] for word in islice(_WORD.finditer(text), MOST_WORDS)]
        for text in (old_text, new_text)
    )
    numbers: dict[str, int] = {}
    first, second = (
        [numbers.setdefault(w.lstrip(), len(numbers)) for w in each] for each in (old, new)
    )
    opcodes = Indel.opcodes if len(old) * len(new) <= _MOST_PAIRS else Levenshtein.opcodes
    matches = [match for match in opcodes(first, second).as_matching_blocks() if match.size]
    pieces, old_at, new_at = [], 0, 0
    for match in matches:
        is_at_an_end = match.a + match.b == 0 or match.a + match.size == len(old)
        follows_much = max(match.a - old_at, match.b - new_at) > match.size + 1
        if match.size >= _SHORTEST_MATCH or is_at_an_end or not follows_much:
            pieces += [
                Piece("removed", "".join(old[old_at : match.a])),
                Piece("added", "".join(new[new_at : match.b])),
            ]
            old_at, new_at = match.a + match.size, match.b + match.size
            pieces += _same_but_for_spaces(old[match.a : old_at], new[match.b : new_at])
    is_whole = sum(map(len, old + new)) == len(old_text) + len(new_text)
    # Where the words were cut short, what follows the last match may yet match further on.
    if is_whole or not pieces:
        pieces += [Piece("removed", "".join(old[old_at:])), Piece("added", "".join(new[new_at:]))]
    return pieces


def _same_but_for_spaces(old: list[str], new: list[str]) -> Iterator[Piece]:
    for is_same, pairs in groupby(zip(old, new, strict=True), key=lambda pair: pair[0] == pair[1]):
        if is_same:
            yield Piece("same", "".join(word for word, _ in pairs))
            continue
        for was, now in pairs:
            word = now.lstrip()
            yield Piece("removed", was.removesuffix(word))
            yield Piece("added", now.removesuffix(word))
            yield Piece("same", word)


def _joined(pieces: list[Piece]) -> list[Piece]:
    """Join neighbours of one kind. Within a change, all that was removed comes first."""
    joined = []
    filled = (piece for piece in pieces if piece.text)
    for _, found in groupby(filled, key=lambda piece: piece.kind == "same"):
        run = list(found)
        for kind in ("same", "removed", "added"):
            joined.append(Piece(kind, "".join(piece.text for piece in run if piece.kind == kind)))
    return [piece for piece in joined if piece.text]


def _shortened(piece: Piece) -> list[Piece]:
    kind, text = piece
    if kind != "same" or len(text) < 4 * _CONTEXT:
        return [piece]
    note = Piece("skipped", f"{len(text) - 2 * _CONTEXT:,} characters are the same.")
    return [Piece(kind, text[:_CONTEXT]), note, Piece(kind, text[-_CONTEXT:])]


def _within(pieces: list[Piece], room: int) -> list[Piece]:
    for index, (kind, text) in enumerate(pieces):
        room -= len(text)
        if room < 0 and kind in ("added", "removed"):
            shown = text[:room]
            changed = sum(len(t) for k, t in pieces[index:] if k in ("added", "removed"))
            note = f"{changed - len(shown):,} more characters differ, and are left out here."
            return [*pieces[:index], *[Piece(kind, shown)] * bool(shown), Piece("left-out", note)]
    return pieces
