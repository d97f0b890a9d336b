"""Reads a response's final answer: the last that it marks, or else the one it plainly states."""

import re
from enum import Enum, auto
from typing import NamedTuple

from diversity.finals.conclusions import concluded, sentences_of
from diversity.finals.labels import read_label, read_reply, word_count
from diversity.finals.markers import Marker, Sign, markers_in
from diversity.finals.numbers import IN_WORDS, with_decimal_points
from diversity.finals.phrases import LONGEST_PHRASE, read_phrase, read_whole, tidied, unread
from diversity.finals.question import Question
from diversity.finals.sentences import chosen_in, stated_in
from diversity.finals.value import Kind, Value


class Source(Enum):
    GIVEN = auto()
    """By the sender, or after the marker that an owner named."""
    MARKED = auto()
    PLAIN = auto()
    """The whole of a short response, or a statement in plain words."""


class Final(NamedTuple):
    value: Value
    source: Source


_HEAD, _TAIL = 2000, 10_000
_MOST_MARKERS = 8
_LONGEST_BARE = 120
_MOST_BARE_WORDS, _MOST_LABEL_WORDS = 3, 6
_FENCE = re.compile(r"```[^\n`]*+\n(.*?)(?:```|\Z)", re.DOTALL)
_JSON = re.compile(r"\s*+(?:\{\s*+[\"']|\[\s*+[\"'{]|\[\]|null\s*$)")
_CODE = re.compile(
    r"\n[ \t]*+(?:(?:def|class) \w+[(:]|return\b[^\n]*+(?<![a-z][.,])(?:\n|$)|import [\w.]+\n"
    r"|from [\w.]+ import |#include|(?:const|let|var|int) \w+ ?=[^\n]*;|function \w*\(|print\("
    r"|SELECT |(?:for|if|while) [^\n]*+(?<=[:{])\n[ \t])"
)
_SIMPLE = re.compile(r"[ *]*+(-?[0-9]{1,30}|\([A-J]\))[*.]*+[ \t\r]*+(?:\n|$)")
_LEADING_MARKS = re.compile(r"(?:[\s:：>|]|[*_]+(?=\s)|[-•](?= )|\\\]|\\\))*+")
_CLAUSE = re.compile(
    r",? (?:because|since|as|which|where|when|with|but|so|or|for|if|i\.e\.)\b"
    r"|[,;，—] ?| [-–] (?=[^\W\d]{2})| ?[(（]"
)
_BULLET = re.compile(r"^ *(?:[-*•]|\d\d?[.)]) ")
_LIST = re.compile(r"[ *]*+\s*?(?:\n *(?:[-*•]|\d\d?[.)]) [^\n]+){2,}")
_SUM = re.compile(r"\d ?[-+*/×x] ?\$?\d[^=\n]{0,40}=")
_CHECK = re.compile(r"\b(?:check|verif|confirm|explanation|because|since)", re.IGNORECASE)
_BOLD = re.compile(r"\*\*([^*\n]{1,120})\*\*")
_NO_LABEL = re.compile(
    r"(?:not|no|in|on|to|that|this|as|also|very|more|quite|too|one of|based|given|what|how|because"
    r"|we|i|you|there|it|let|here|(?:the )?(?:same|following)|(?:in)?correct|right|wrong|below"
    r"|above|(?:un)?clear|simple|obvious|complex|complicated|consistent|reasonable|verified"
    r"|confirmed|an? (?:bit|little|integer|number)|step|explanation)\b"
    r"|.*[?:]$|[-.…_*(\s]*$|[<\[]\w+(?: \w+)*[>\]]$",
    re.IGNORECASE,
)
_NEXT_QUESTION = re.compile(r"\n(?:Q|Question|Problem):")
_NEXT_ITEM = re.compile(r"\n\W*(?:(?:Q|Question |Problem |Riddle )\d|\d+[.)] [^\n]*\?)")
_BETWEEN_BOXES = re.compile(
    r"\}[$\\)\]\s]{0,8}(?:,|,? ?(?:\\q?quad)? ?(?:\\text\{ ?)?(?:and|or)\b ?\}?|,? ?\\q?quad"
    r"|\.?\s{0,4}\W{0,3}[b-e]\)[^\n]{0,60}?)(?:\\q?quad|[$\\(\[\s]){0,8}(?:\w ?= ?)?\\boxed\{"
)
_NOT_A_YEAR = re.compile(r"(?!(?:1\d|20)\d\d$)-?\d+(?:[.,/]\d+)*")
_SENTENCE = re.compile(rf"(?!{IN_WORDS})(?:I |[^\W\d]{{2}})[^=]*$", re.IGNORECASE)
_SECOND_THOUGHTS = re.compile(r"\b(?:wait|actually|correction|oops|my mistake|i made an?)\b", re.I)


def read_final(
    text: str, question: Question, marker: str = "", *, expects_value: bool = False
) -> Final | None:
    """Return the final answer of a text whose reasoning has been set aside."""
    if marker and marker in text:
        rest = text[text.rindex(marker) + len(marker) :][:_HEAD]
        value = _after_marker(rest, Sign.HEADED, question) or read_whole(
            _first_line(rest), question
        )
        if value:
            return Final(value, Source.GIVEN)
    if len(text) > _HEAD + _TAIL:
        text = f"{text[:_HEAD]}\n\n{text[-_TAIL:]}"
    if _JSON.match(text):
        return None
    has_code = "`" in text and "```" in text
    text = (_FENCE.sub(_unfenced, text) if has_code else text).strip()
    if _CODE.search("\n" + text):
        return None
    markers = markers_in(text)
    final = _marked(text, markers, question) if markers else None
    if not final and not (has_code and "\0" in text):
        # What stands before a heading such as "Answer:" is working, whatever follows it.
        start = next((one.start for one in markers if one.sign is Sign.HEADED), 0)
        value = None if start else _bare(text, question, expects_value)
        value = value or concluded(text[start:], question, expects_value=expects_value)
        final = Final(value, Source.PLAIN) if value else None
    return final


def _unfenced(fence: re.Match[str]) -> str:
    """Keep a value in a fence, and leave a mark in the place of a program."""
    content = fence[1].strip()
    return content if len(content) < 40 and not re.search(r"[\n=({]", content) else "\0"


def _marked(text: str, markers: list[Marker], question: Question) -> Final | None:
    if len(markers) > 1:
        # A base model that has answered goes on to make up the next question.
        runs_on = _NEXT_QUESTION.search(text, markers[-1].start)
        markers = [one for one in markers if not runs_on or one.start < runs_on.start()]
        if _is_quiz(text, markers):
            return None
    fallback = None
    for at, marker in enumerate(markers[:_MOST_MARKERS]):
        value = _at_marker(text, markers[at:], question)
        if value and value.kind is Kind.LABEL and marker.sign is Sign.SAID:
            is_at_an_end = marker.start < 60 or len(text) - marker.start < 160
            fallback = fallback or (value if is_at_an_end else None)
        elif value:
            return _revised(text, marker, question) or Final(value, Source.MARKED)
    return Final(fallback, Source.MARKED) if fallback else None


def _is_quiz(text: str, markers: list[Marker]) -> bool:
    """Whether the last two answers belong to different questions."""
    headed = [marker.start for marker in markers if marker.sign is Sign.HEADED]
    return len(headed) > 1 and bool(_NEXT_ITEM.search(text, headed[1], headed[0]))


def _revised(text: str, marker: Marker, question: Question) -> Final | None:
    doubt = _SECOND_THOUGHTS.search(text, marker.start)
    value = concluded(text[doubt.start() :], question, expects_value=True) if doubt else None
    return Final(value, Source.PLAIN) if value else None


def _at_marker(text: str, markers: list[Marker], question: Question) -> Value | None:
    """Read the answer at the first of these markers. The others stand before it in the text."""
    start, end, sign = markers[0]
    if end is None:
        if question.asks_for_writing:
            return None
        rest = text[start : start + _HEAD]
        rest = with_decimal_points(rest, text[max(0, start - 200) : start + 200])
        value = _after_marker(rest, sign, question)
        # "The result is 12" may be a step on the way, and "Answer:" may head the working.
        first, _, later = rest.strip().replace(". ", "\n").partition("\n")
        may_be_step = sign is Sign.VALUE or (sign is Sign.HEADED and _SUM.search(first))
        return None if may_be_step and "=" in later and not _CHECK.search(later) else value
    parts = [text[start:end].strip()]
    for box in markers[1:]:
        if box.end is None or not _BETWEEN_BOXES.fullmatch(text, box.end, start):
            break
        parts.insert(0, text[box.start : box.end].strip())
        start = box.start
    written = ", ".join(dict.fromkeys(parts))
    written = with_decimal_points(written.replace("{,}", ","), text[max(0, start - 200) : start])
    value = read_whole(written, question)
    if value and (word_count(value.shown) > _MOST_BARE_WORDS and value.kind is Kind.LABEL):
        return _after_marker(written, Sign.HEADED, question) or value
    is_prose = len(written) > LONGEST_PHRASE and text[end] != "}"
    return concluded(written, question) if is_prose else value


def _first_line(rest: str) -> str:
    return _LEADING_MARKS.sub("", rest, count=1).partition("\n")[0]


def _after_marker(rest: str, sign: Sign, question: Question) -> Value | None:
    simple = _SIMPLE.match(rest)
    if simple:
        return read_phrase(simple[1], question)
    items = _LIST.match(rest)
    if items and not _SUM.search(items[0]):
        rest = ", ".join(_BULLET.sub("", item) for item in items[0].strip().splitlines())
    rest = _LEADING_MARKS.sub("", rest, count=1)
    sentence = next(iter(sentences_of(rest[: 2 * LONGEST_PHRASE])), "").partition(" |")[0]
    if len(sentence) > LONGEST_PHRASE or "\0" in sentence:
        return None
    # Outside LaTeX, "12!" is glad rather than a factorial.
    text = tidied(sentence) if "$" in sentence else tidied(sentence).rstrip("!")
    if text.endswith("}") and "{" not in text and text[0] not in ")]>}":
        text = tidied(text[:-1])
    allow_nouns = sign is not Sign.VALUE or question.asks_for_quantity
    value = read_phrase(text, question, allow_nouns=allow_nouns) or _before_remark(text, question)
    if value or sign is Sign.VALUE:
        return value
    bold = _BOLD.match(sentence)
    if bold and bold.end() < len(sentence) - 1:
        text = tidied(bold[1])
        value = read_phrase(text, question)
    if not value and sign is Sign.HEADED:
        value = _in_sentence(rest, text, question)
    return value or _label(text, sign, question)


def _before_remark(text: str, question: Question) -> Value | None:
    """Read the 12 of "12, because there are three rows"."""
    for remark in list(_CLAUSE.finditer(text, 1))[:6][::-1]:
        head, tail = text[: remark.start()], text[remark.end() :]
        is_more = re.match(r"(?:and |or )?[-$]?\d", tail.lstrip()) and "(" not in remark[0]
        value = None if is_more and "," in remark[0] else read_phrase(tidied(head), question)
        if value and (value.kind is not Kind.MATHS or not head.isalpha() or len(head) > 1):
            return value
    return None


def _in_sentence(rest: str, text: str, question: Question) -> Value | None:
    """Read a heading that is followed by a sentence or two: "Answer: She has 18 eggs"."""
    sentence = sentences_of(rest)[0] if rest.strip() else ""
    if question.options:
        return chosen_in(sentence, question)
    is_name = (
        text.isascii() and word_count(text) <= _MOST_BARE_WORDS and not question.asks_for_quantity
    )
    if question.is_open or is_name:
        return None
    if question.asks_for_quantity or len(rest) < LONGEST_PHRASE:
        value = concluded(rest, question, expects_value=True)
        if value or not question.asks_for_quantity:
            return value
    found = stated_in(sentence, question) if question.asks_for_quantity else None
    return found[0] if found else None


def _label(text: str, sign: Sign, question: Question) -> Value | None:
    if word_count(text) > _MOST_LABEL_WORDS and not question.asks_for_order:
        text = re.split(r",? (?:because|since|which|as it)\b| [-—–] (?=[^\W\d]{2})", text)[0]
        if word_count(text) > _MOST_LABEL_WORDS:
            return None
    is_negated_name = sign is Sign.HEADED and re.fullmatch(r"(?i:not?) \w+", text)
    return None if _NO_LABEL.match(text) and not is_negated_name else unread(text)


def _bare(text: str, question: Question, expects_value: bool) -> Value | None:
    """Read a response that is nothing but an answer, or whose last line is a number, yes or no."""
    if len(text) > _LONGEST_BARE or ("\n" in text and not text.startswith(("$$", "\\["))):
        line = text[text.rfind("\n") + 1 :]
        if len(line) > 16:
            return None
        line = line.strip("*. ")
        is_number = _NOT_A_YEAR.fullmatch(line) or (expects_value and line.isdecimal())
        ends_working = is_number and re.search(r"\d.*\n", text[-_HEAD:])
        value = read_phrase(line, question) if ends_working else read_reply(line)
        return value if value and not question.is_open else None
    if text.count(" ") >= _MOST_BARE_WORDS and _SENTENCE.match(text):
        return None
    bare = tidied(with_decimal_points(text, question.text[-200:]))
    value = read_phrase(bare, question, allow_nouns=question.asks_for_quantity) if bare else None
    if value or not bare or word_count(bare) > _MOST_BARE_WORDS:
        return value
    is_term = not re.search(r"[!?<>=^{}()\[\];\\_]|\d [a-z]+ ", text) and any(
        map(str.isalpha, bare)
    )
    has_number = question.asks_for_quantity and any(map(str.isdigit, bare))
    label = read_label(bare) if is_term and not has_number else None
    return read_reply(bare.partition(",")[0]) or label
