"""Reads the last answer that is marked: by an owner's marker, a box, a tag or words."""

import re
from functools import lru_cache

from diversity.finals.equality import are_equal
from diversity.finals.labels import word_count
from diversity.finals.literals import literal_of
from diversity.finals.markers import Marker, Sign
from diversity.finals.numbers import with_decimal_points
from diversity.finals.phrases import (
    LONGEST_PHRASE,
    is_formula,
    read_phrase,
    read_whole,
    tidied,
    unread,
)
from diversity.finals.question import Question
from diversity.finals.readers.base import HEAD, MOST_BARE_WORDS, REMEMBERED, Final, Response, Rule
from diversity.finals.readers.conclusion import concluded, sentences_of
from diversity.finals.sentences import chosen_in, stated_in
from diversity.finals.value import Kind, Value

_MOST_MARKERS = 8
_MOST_LABEL_WORDS = 6
_LEADING_MARKS = re.compile(r"(?:[\s:：>|]|[*_]+(?=\s)|[-•](?= )|\\\]|\\\))*+")
_CLAUSE = re.compile(
    r",? (?:because|since|as|which|where|when|with|but|so|or|for|if|i\.e\.)\b"
    r"|[,;，—] ?| [-–] (?=[^\W\d]{2})| [(（]|（|\((?=[^\W\d]{3})"
)
_BULLET = re.compile(r"^ *(?:[-*•]|\d\d?[.)]) ")
_LIST = re.compile(r"[ *]*+\s*?(?:\n *(?:[-*•]|\d\d?[.)]) [^\n]+){2,}")
_PARTS = re.compile(r"\(?a\) [^\n]{1,80}[\s(]b\) ")
_TOKEN = re.compile(r"-?[\w.]+")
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
    r"\}[$\\)\]\s]{0,8}(?:,|,? ?(?:\\q?quad)? ?(?:\\text\{ ?)?(?:[a-z()]+ ){0,3}(?:and|or)\b ?\}?"
    r"|,? ?\\q?quad|\.?\s{0,4}\W{0,3}[b-e]\)[^\n]{0,60}?)(?:\\q?quad|[$\\(\[\s]){0,8}"
    r"(?:\w{1,3} ?= ?)?\\boxed\{|\} ?\\boxed\{"
)
_SECOND_THOUGHTS = re.compile(r"\b(?:wait|actually|correction|oops|my mistake|i made an?)\b", re.I)
_RULES = {Sign.BOX: Rule.BOX, Sign.TAG: Rule.TAG}
_LEAD = 20


def read(response: Response) -> Final | None:
    text, own, question = response.text, response.owners_marker, response.question
    if own and own in text:
        start = text.rindex(own) + len(own)
        rest = text[start : start + HEAD]
        value = _after_marker(rest, Sign.HEADED, question) or read_whole(
            _first_line(rest), question
        )
        if value:
            return _final_at(value, Rule.OWNERS_MARKER, text, Marker(start, None, Sign.HEADED))
    return _last_marked(response.prose, response.markers, question) if response.markers else None


@lru_cache(REMEMBERED)
def _last_marked(text: str, markers: tuple[Marker, ...], question: Question) -> Final | None:
    if len(markers) > 1:
        # A base model that has answered goes on to make up the next question.
        runs_on = _NEXT_QUESTION.search(text, markers[-1].start)
        markers = tuple(one for one in markers if not runs_on or one.start < runs_on.start())
        if _is_quiz(text, markers):
            return None
    line = fallback = None
    for at, marker in enumerate(markers[:_MOST_MARKERS]):
        rule = _RULES.get(marker.sign, Rule.MARKER_LINE)
        if line and rule is Rule.MARKER_LINE:
            continue
        value = _at_marker(text, markers[at:], question)
        if not value:
            continue
        final = _final_at(value, rule, text, marker)
        if value.kind is Kind.LABEL and marker.sign is Sign.SAID:
            is_at_an_end = marker.start < 60 or len(text) - marker.start < 160
            fallback = fallback or (final if is_at_an_end else None)
        elif line:
            # A box or a tag stands, unless a later line gives another answer.
            return line if are_equal(line.value, value, question) is False else final
        elif rule is Rule.MARKER_LINE:
            line = _revised(text, marker, question) or final
        else:
            return _revised(text, marker, question) or final
    return line or fallback


def _final_at(value: Value, rule: Rule, text: str, marker: Marker) -> Final:
    rest = text[marker.start : marker.end or marker.start + HEAD]
    written = (rest if marker.end else _first_line(rest)).strip()
    if not marker.end and value.shown in written and not value.literal:
        written = value.shown
    start = marker.start + rest.find(written)
    return Final(value, rule, written, text[max(0, start - _LEAD) : start])


def _is_quiz(text: str, markers: tuple[Marker, ...]) -> bool:
    """Whether the last two answers belong to different questions."""
    headed = [marker.start for marker in markers if marker.sign is Sign.HEADED]
    return len(headed) > 1 and bool(_NEXT_ITEM.search(text, headed[1], headed[0]))


def _revised(text: str, marker: Marker, question: Question) -> Final | None:
    doubt = _SECOND_THOUGHTS.search(text, marker.start)
    return concluded(text[doubt.start() :], question, expects_value=True) if doubt else None


def _at_marker(text: str, markers: tuple[Marker, ...], question: Question) -> Value | None:
    """Read the answer at the first of these markers. The others stand before it in the text."""
    start, end, sign = markers[0]
    if end is None:
        if question.asks_for_writing:
            return None
        rest = text[start : start + HEAD]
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
    if value and (word_count(value.shown) > MOST_BARE_WORDS and value.kind is Kind.LABEL):
        return _after_marker(written, Sign.HEADED, question) or value
    return value


def _first_line(rest: str) -> str:
    return _LEADING_MARKS.sub("", rest, count=1).partition("\n")[0]


def _after_marker(rest: str, sign: Sign, question: Question) -> Value | None:
    if sign is Sign.HEADED and (whole := _in_several_parts(rest)):
        return read_whole(whole.replace("\n", ", ") if question.options else whole, question)
    line = _first_line(rest).strip().removesuffix(".")
    if not line.startswith('"') and literal_of(line):
        return read_whole(line, question)
    items = _LIST.match(rest)
    if items and not _SUM.search(items[0]):
        rest = ", ".join(_BULLET.sub("", item).strip() for item in items[0].strip().splitlines())
    rest = _LEADING_MARKS.sub("", rest, count=1)
    sentence = next(iter(sentences_of(rest[: 2 * LONGEST_PHRASE])), "").partition(" |")[0]
    if len(sentence) > LONGEST_PHRASE or "\0" in sentence:
        return None
    # Outside LaTeX, "12!" is glad rather than a factorial.
    text = tidied(sentence) if "$" in sentence else tidied(sentence).rstrip("!")
    allow_nouns = sign is not Sign.VALUE or question.asks_for_quantity
    value = read_phrase(text, question, allow_nouns=allow_nouns)
    if not value and "…" not in text:
        value = _before_remark(text, question)
    if value or sign is Sign.VALUE:
        return value
    bold = _BOLD.match(sentence)
    if bold and bold.end() < len(sentence) - 1:
        text = tidied(bold[1])
        value = read_phrase(text, question)
    if not value and sign is Sign.HEADED:
        value = _in_sentence(rest, text, question)
    return value or _label(text, sign, question)


def _in_several_parts(rest: str) -> str:
    """Return an answer that is a table, a grid, lines of one form, or parts (a) and (b)."""
    block = _LEADING_MARKS.sub("", rest.replace("|", "¦"), count=1).partition("\n\n")[0]
    first, second, *_ = (_TOKEN.sub("0", line.strip()) for line in f"{block}\n".split("\n"))
    starts_below = not rest.partition("\n")[0].strip("* \r")
    are_rows = starts_below and first == second and not _LIST.match(rest) and "=" not in first
    is_table = starts_below and first.startswith("¦")
    return block.replace("¦", "|") if are_rows or is_table or _PARTS.match(block) else ""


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
        text.isascii() and word_count(text) <= MOST_BARE_WORDS and not question.asks_for_quantity
    )
    if question.is_open or (is_name and " is " not in text) or is_formula(text):
        return None
    if question.asks_for_quantity or len(rest) < LONGEST_PHRASE:
        stated = concluded(rest, question, expects_value=True)
        if stated or not question.asks_for_quantity:
            return stated and stated.value
    found = stated_in(sentence, question) if question.asks_for_quantity else None
    return found[0] if found else None


def _label(text: str, sign: Sign, question: Question) -> Value | None:
    if word_count(text) > _MOST_LABEL_WORDS and not question.asks_for_order:
        return None
    is_negated_name = sign is Sign.HEADED and re.fullmatch(r"(?i:not?) \w+", text)
    return None if _NO_LABEL.match(text) and not is_negated_name else unread(text)
