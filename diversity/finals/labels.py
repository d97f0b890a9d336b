"""Reads yes, no and short labels, and tells when two labels surely differ."""

import re
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from diversity.common.negation import NEGATION, PREFIXES
from diversity.finals.value import Kind, Value

_REPLIES = {
    word: reply
    for reply, words in {
        "yes": "yes true sí sì sim oui ja да evet tak verdadero vrai wahr verdadeiro верно "
        "是 是的 对 正确 はい 예 네 نعم हाँ हां ใช่",
        "no": "no false não non nein nee нет hayır nie falso faux falsch неверно "
        "否 不是 不对 错 错误 いいえ 아니요 아니오 لا नहीं ไม่ ไม่ใช่",
        "maybe": "maybe unknown uncertain unsure undetermined",
    }.items()
    for word in words.split()
}
_BETWEEN_REPLIES = re.compile(r",? and |[,;、] ?| ")
_LEAD_IN = re.compile(
    r"(?:(?:it is|it's|that is|that's) )?(?:(?:(?:[io]n |at )?the|an?) (?=\w[\w-]))?", re.I
)
_JOINER = re.compile(r"(?<=\w)[-_](?=[^\W\d])|[,.](?= )|\.(?=[^\W\d])")
_MIXED_CASE = re.compile(r"[a-z][A-Z]")
_LATIN_ACCENT = re.compile("(?<=[a-z])[\u0300-\u036f]+")
_HAN_OR_KANA = re.compile("[\u3040-\u30ff\u4e00-\u9fff]")
_THAI_OR_LAO = re.compile("[\u0e00-\u0eff]")
_DIGITS = re.compile(r"\d+")
_WORD = re.compile(r"[^\s,.;:()\"'/-]+")
_SMALL_WORDS = frozenset(["of", "the", "and", "de", "in", "a", "an", "to"])
_NAME = re.compile(r"[A-Z][^\W\dA-Z]{2,}")
_CLASSIFIES = re.compile(r"\b(?:classif|categor|label|sentiment|intent\b|triage|decision|verdict)")
# No two words of a row mean the same.
_ROWS = """positive negative neutral
    approve reject escalate
    approve deny
    accept reject
    pass fail
    spam ham
    north south east west
    left right up down
    high medium low
    celsius fahrenheit kelvin
    red orange yellow green blue purple brown black white
    mother father son daughter brother sister aunt uncle niece nephew husband wife
    monday tuesday wednesday thursday friday saturday sunday
    january february march april may june july august september october november december"""
_ALTERNATIVES = [frozenset(row.split()) for row in _ROWS.splitlines()]
_SPELLED_ALIKE = 0.6
_ROLE = re.compile(r" (?:is|are) ")
_STEM = 5
_MOST_WORDS_TO_TELL = 3


def read_reply(text: str) -> Value | None:
    """Return yes, no or maybe, or a list of them, if that is all the text says."""
    replies = tuple(map(_REPLIES.get, _BETWEEN_REPLIES.split(text.lower())))
    return Value(Kind.YES_OR_NO, text, ("reply", *replies)) if all(replies) else None


def read_label(text: str) -> Value:
    """Take a text as it is written, but for its case, its article and what joins its words."""
    bare = _LEAD_IN.sub("", text, count=1) or text
    words = _JOINER.sub(" ", bare.replace(" an ", " a ")).split()
    # Case counts inside a word, as in the genotype AaBb.
    key = " ".join(word if _MIXED_CASE.search(word) else word.casefold() for word in words)
    return Value(Kind.LABEL, text, key)


def word_count(text: str) -> int:
    """Count words, roughly in scripts that put no spaces between them."""
    count = text.count(" ") + 1
    if text.isascii():
        return count
    return count + len(_HAN_OR_KANA.findall(text)) // 4 + len(_THAI_OR_LAO.findall(text)) // 9


class _Label(NamedTuple):
    text: str
    """In lower case, with no spaces and no accents on Latin letters."""
    stems: frozenset[str]
    initials: str
    affirmed: str
    """The text without its negations."""
    shape: str
    """The text without its digits."""
    script: str
    words: int
    is_name: bool


@lru_cache(maxsize=512)
def _studied(label: Value) -> _Label:
    key = str(label.key).lower()
    unaccented = _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", key))
    words = [word for word in _WORD.findall(unaccented) if word not in _SMALL_WORDS]
    stems = {word[:_STEM] for word in words} | set(_DIGITS.findall(key))
    letter = next(filter(str.isalpha, key), "a")
    written = _LEAD_IN.sub("", label.shown, count=1).split()
    return _Label(
        text="".join(unaccented.split()),
        stems=frozenset(stems),
        initials="".join(word[0] for word in words),
        affirmed="".join(NEGATION.sub("", key).split()),
        shape=_DIGITS.sub("0", key),
        script="CJK" if _HAN_OR_KANA.match(letter) else unicodedata.name(letter, "").split(" ")[0],
        words=word_count(key),
        is_name=all(word[0].isupper() or word in _SMALL_WORDS for word in written),
    )


def surely_differ(first: Value, second: Value, prompt: str, is_ordered: bool) -> bool:
    """Whether two unequal labels cannot be two ways to say one thing.

    The prompt is in lower case.
    """
    a, b = sorted((_studied(first), _studied(second)), key=lambda label: len(label.text))
    if a.text == b.text:
        return False
    if a.shape == b.shape or a.affirmed == b.affirmed or _is_opposite(a.text, b.text):
        return True
    if all(_is_listed(str(label.key), prompt) for label in (first, second)):
        return True
    ours, theirs = (_WORD.findall(str(label.key).lower()) for label in (first, second))
    if sorted(ours) == sorted(theirs) and not _ROLE.search(str(first.key)):
        return is_ordered
    changed = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    if len(ours) == len(theirs) and changed:
        # The prompt sets its own terms apart, as in "Ann is a knight" and "Ann is a knave".
        terms = {word for pair in changed for word in pair}
        is_there = all(term in prompt for term in terms)
        if is_there and terms <= set(_WORD.findall(prompt.replace("?", " "))):
            return True
    if len(ours) != len(theirs) or len(changed) != 1:
        return False
    if any(set(changed[0]) <= row for row in _ALTERNATIVES):
        return True
    if not look_unrelated(*map(read_label, changed[0])):
        return False
    # Common words have synonyms, and a person or a place often has a second name of several words.
    are_names = all(_NAME.fullmatch(label.shown) for label in (first, second))
    is_respelled = SequenceMatcher(None, a.text, b.text).ratio() >= _SPELLED_ALIKE
    return (are_names and not is_respelled) or bool(_CLASSIFIES.search(prompt))


def _is_listed(label: str, prompt: str) -> bool:
    """Whether the prompt has a label as an item of a list: "spam, ham or unsure"."""
    item = rf"(?:[,:/(\"'\n-]| or| as) *{re.escape(label)}(?:[,./)\"'?\n]| or |$)"
    return label in prompt and bool(re.search(item, prompt))


def look_unrelated(first: Value, second: Value) -> bool:
    """Whether two labels are words or names that have nothing in common."""
    a, b = sorted((_studied(first), _studied(second)), key=lambda label: len(label.text))
    if a.script != b.script or max(a.words, b.words) > _MOST_WORDS_TO_TELL:
        return False
    is_short_for = len(b.initials) > 1 and a.text.startswith(b.initials)
    if is_short_for or (a.text.rstrip("+#-") != b.text.rstrip("+#-") and a.text in b.text):
        return False
    are_terms = all(label.words == 1 or label.is_name for label in (a, b))
    return are_terms and a.stems.isdisjoint(b.stems)


def _is_opposite(word: str, longer: str) -> bool:
    return longer.endswith(word) and longer.removesuffix(word) in PREFIXES
