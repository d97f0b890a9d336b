"""What an answer picks: the book that it recommends, the city or the number that it names.

Samples of one model often praise different picks in the same words, or one pick in different
words. In any average over words, the praise outweighs the pick.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from diversity.differences.words import FUNCTION_WORDS, MARKS, ONLY_ENGLISH, is_latin, numbers_in

# Further on, a name is an example or a detail.
LEAD_CHARS = 400
# A first sentence with more words, or more new words, than this explains rather than picks.
OPENING_WORDS = 8
OPENING_NEW_WORDS = 3
LISTED_NUMBERS = 5
_SAME_START = 4

_ASKS_TO_CHOOSE = re.compile(
    r"(?:^|[.?!,] |\b(?:please|you|to|just) )(?:name|pick|choose|select|suggest|recommend|give)\b"
    r"|\b(?:which|best|top|favou?rite|random(?:ly)?|tell me (?:an?|one)|what(?: is|'s) (?:an?|one)"
    r"|should i)\b",
    re.IGNORECASE | re.MULTILINE,
)
_ASKS_TO_INVENT = re.compile(
    r"\b(?:write|tell|give|make|create|compose|generate|invent|come up)\b.{0,60}"
    r"\b(?:poem|haiku|limerick|sonnet|verse|song|story|joke|pun|riddle|slogan)s?\b",
    re.IGNORECASE,
)
_FILLERS = FUNCTION_WORDS | frozenset(
    re.findall(
        r"\w+",
        """ok okay alright sure absolutely definitely certainly well yes no not here let how about
        try go going pick choose chose choice option suggest recommend say think one answer good
        great excellent best perfect popular classic probably""",
    )
)
# Bold, italic or quoted, and not a heading that ends in a colon.
_STRESSED = re.compile(r'(?<![\w*])(\*\*|[*"“])([^\s*"“][^*"“”\n]{0,79})(?<![\s:])[*"”](?!\*?:)')
_CAPITAL = "A-ZÀ-ÖØ-ÞΑ-ΩА-Я"
_NAME = re.compile(rf"(?<![\w'’-])[{_CAPITAL}]\w+(?:[ -][{_CAPITAL}\d]\w*){{0,6}}")
# Japanese has no capitals, but writes foreign names in a script of their own.
_KATAKANA = re.compile("[ァ-ー]{2,}")
_MID_SENTENCE = re.compile(r"[\w,:] \Z")
_EXAMPLE = re.compile(r"\b(?:such as|like|e\.g\.|including|example|instance),? (?:the )?\Z")
_ITEM = re.compile(r"^ *(?:[*•-]|\d+[.)]) ", re.MULTILINE)
_WORD = re.compile(rf"[\w{MARKS}]+")
_STOP = re.compile(r"[.!?:]\s|\n")


@dataclass(frozen=True)
class Task:
    mentioned: frozenset[str]
    asks_to_choose: bool
    asks_to_invent: bool


@dataclass(frozen=True)
class Pick:
    """Words stand here by their first letters, so that France and French are one thing."""

    # Empty where the answer picks nothing.
    words: frozenset[str]
    mentioned: frozenset[str]
    last_number: str | None
    lists_numbers: bool


def read_task(prompt: str) -> Task:
    invents = bool(_ASKS_TO_INVENT.search(prompt))
    return Task(_starts(prompt), not invents and bool(_ASKS_TO_CHOOSE.search(prompt)), invents)


def read_pick(text: str, task: Task) -> Pick:
    lead = _ITEM.split(text[:LEAD_CHARS], maxsplit=1)[0]
    candidates = (_starts(each) - task.mentioned for each in _candidates(lead, task))
    last = numbers_in(_STOP.split(text[-LEAD_CHARS:].strip())[-1])
    numbers = numbers_in(text)
    return Pick(
        words=next(filter(None, candidates), frozenset()),
        mentioned=_starts(text),
        last_number=last[0] if len(last) == 1 else None,
        lists_numbers=len(numbers) > LISTED_NUMBERS and numbers[-1] in numbers[:-1],
    )


def differ(a: Pick, b: Pick) -> bool:
    """Whether each picks something that the other does not."""
    if a.last_number and b.last_number and (a.lists_numbers or b.lists_numbers):
        return a.last_number != b.last_number
    return bool(a.words - b.mentioned and b.words - a.mentioned)


def _candidates(lead: str, task: Task) -> Iterator[str]:
    """What stands out in the opening of an answer, the likeliest pick first."""
    for mark, stressed in _STRESSED.findall(lead):
        # In lower case, italics and quotes only stress a word.
        if mark == "**" or not stressed.islower():
            yield stressed
    words = _WORD.findall(lead.lower())
    # German gives every noun a capital.
    if len(words) <= OPENING_WORDS or not ONLY_ENGLISH.isdisjoint(words):
        yield from _names(lead)
    yield from _KATAKANA.findall(lead)
    if task.asks_to_choose:
        yield _opening(lead, task)


def _names(lead: str) -> Iterator[str]:
    for name in _NAME.finditer(lead):
        before = lead[max(0, name.start() - 20) : name.start()]
        if (" " in name[0] or _MID_SENTENCE.search(before)) and not _EXAMPLE.search(before):
            yield name[0]


def _opening(lead: str, task: Task) -> str:
    """The first sentence that adds anything, if it is as bare as "Try chess." and more follows."""
    for sentence in _STOP.split(lead.strip())[:-1]:
        new = _starts(sentence) - task.mentioned
        if new:
            is_bare = len(new) <= OPENING_NEW_WORDS and len(sentence.split()) <= OPENING_WORDS
            return sentence if is_bare and all(map(is_latin, new)) else ""
    return ""


def _starts(text: str) -> frozenset[str]:
    words = {*_WORD.findall(text.lower().replace("_", " ")), *_KATAKANA.findall(text)} - _FILLERS
    return frozenset(word[:_SAME_START] if word.isalpha() else word for word in words)
