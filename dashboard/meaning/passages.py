"""Cuts answers into words, and into passages short enough for a model to read well."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from diversity.differences.words import MARKS

PASSAGE_CHARS = 600
ANSWER_CHARS = 32_000
BATCH_CHARS = 400_000
# Cutting text into sentences takes memory too, so this many times what is read is the most.
SAMPLED_BUDGETS = 8
# Less common text than this is part of the answer, such as "Yes." or "The answer is 4."
MIN_SHARED_CHARS = 200
RUN_ON_CHARS = 150

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[{_IDEOGRAPHS}]|(?:[^\W_{_IDEOGRAPHS}]|[{MARKS}]){{1,40}}"
# Runs of one sign, as in "**" or "-----", are layout and count once.
_TOKEN = re.compile(rf"({_WORD})|(\S)\2*")
# A quicker way to the same words, for plain text.
_ASCII_WORD = re.compile(r"[a-z0-9]{1,40}")
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])\s+|(?<=\w\d[.!?])\s+|(?<=[。！？])|\n")
_RUN_ON_PIECE = re.compile(rf"\S.{{0,{RUN_ON_CHARS}}}(?= |$)|\S{{1,{RUN_ON_CHARS}}}")
_PLEASANTRY = re.compile(
    r"(sure|certainly|of course|(good|great) question|good luck|(i )?hope (this|that) helps"
    r"|(please )?(let me know|feel free to ask) if you .{0,60})[.!]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Passage:
    text: str
    # Positions of the answers that hold this text word for word, its own among them.
    holders: frozenset[int]


def words(text: str) -> list[str]:
    """The words and emoji of a text in lower case; its marks if it has neither."""
    plain = _ASCII_WORD.findall(text.lower()) if text.isascii() else []
    if plain:
        return plain
    found = _TOKEN.findall(text.lower())
    kept = [word or mark for word, mark in found if word or unicodedata.category(mark) == "So"]
    return kept or [mark for _, mark in found]


def split(answers: Sequence[str]) -> list[list[Passage]]:
    """Each answer's passages, cut so that another answer holds all of a passage or none of it."""
    budget = min(ANSWER_CHARS, BATCH_CHARS // len(answers))
    answers = [both_ends(answer.strip(), SAMPLED_BUDGETS * budget) for answer in answers]
    sentences = [_substance(answer) for answer in _with_openings_closed(answers)]
    holders = defaultdict(list)
    for position, own in enumerate(sentences):
        for sentence in set(own):
            holders[sentence].append(position)
    shared = {text: frozenset(held) for text, held in holders.items() if len(held) > 1}
    return [
        _within(budget, list(_pack(own, shared, frozenset([position]))))
        for position, own in enumerate(sentences)
    ]


def both_ends(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}\n{text[-most // 2 :]}"


def apart_from(other: int | None, passages: list[Passage]) -> tuple[str, ...]:
    """An answer's passages without the long stretches that the answer at `other` has too."""
    kept = []
    for shared, stretch in groupby(passages, key=lambda passage: other in passage.holders):
        texts = [passage.text for passage in stretch]
        if not shared or sum(map(len, texts)) < MIN_SHARED_CHARS:
            kept.extend(texts)
    return tuple(kept)


def _with_openings_closed(answers: Sequence[str]) -> Iterator[str]:
    """End a shared opening with a line break where it runs on into the rest without a stop."""
    by_start = defaultdict(list)
    for answer in answers:
        by_start[answer[:MIN_SHARED_CHARS]].append(answer)
    openings = {start: _common_start(alike) for start, alike in by_start.items() if len(alike) > 1}
    for answer in answers:
        opening = openings.get(answer[:MIN_SHARED_CHARS], "")
        unfinished = _SENTENCE_END.split(opening[-MIN_SHARED_CHARS:])[-1]
        end = opening.rfind(" ")
        runs_on = len(unfinished) >= RUN_ON_CHARS and end >= MIN_SHARED_CHARS
        yield f"{answer[:end]}\n{answer[end:]}" if runs_on else answer


def _common_start(texts: list[str]) -> str:
    first, last = min(texts), max(texts)
    differences = (at for at, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return first[: next(differences, len(first))]


def _substance(answer: str) -> list[str]:
    """The sentences, without greetings and sign-offs unless they are all there is."""
    sentences = list(_sentences(answer))
    return [text for text in sentences if not _PLEASANTRY.fullmatch(text)] or sentences


def _sentences(text: str) -> Iterator[str]:
    for piece in _SENTENCE_END.split(unicodedata.normalize("NFKC", text)):
        sentence = " ".join(piece.split())
        if len(sentence) > PASSAGE_CHARS:
            yield from _RUN_ON_PIECE.findall(sentence)
        elif sentence:
            yield sentence


def _pack(
    sentences: list[str], shared: dict[str, frozenset[int]], alone: frozenset[int]
) -> Iterator[Passage]:
    if sum(len(sentence) for sentence in sentences if sentence in shared) < MIN_SHARED_CHARS:
        shared = {}
    text, holders = "", alone
    for sentence in sentences:
        held_by = shared.get(sentence, alone)
        if text and (held_by != holders or len(text) + len(sentence) > PASSAGE_CHARS):
            yield Passage(text, holders)
            text = ""
        text, holders = f"{text}\n{sentence}" if text else sentence, held_by
    yield Passage(text, holders)


def _within(budget: int, passages: list[Passage]) -> list[Passage]:
    """All the passages, or as many as fit: its own before shared ones, from end to end."""
    if sum(len(passage.text) for passage in passages) <= budget:
        return passages
    kept = []
    for index in sorted(_spread(len(passages)), key=lambda i: len(passages[i].holders)):
        budget -= len(passages[index].text)
        if budget < 0:
            break
        kept.append(index)
    return [passages[index] for index in sorted(kept)]


def _spread(count: int) -> list[int]:
    """Every index, ordered so that any first few lie evenly: last, first, middle, quarters..."""
    return [count - 1, *sorted(range(count - 1), key=lambda index: f"{index:032b}"[::-1])]
