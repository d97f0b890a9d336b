"""Picks the responses that can be repeats, and brings them to a form without case or spacing."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import orjson

from dashboard.common import json_size
from dashboard.common.limits import VALUES_A_RECORD
from dashboard.repeats.models import NOTHING
from diversity.finals import final_answer
from diversity.formats.media import PLACEHOLDER

# A label has fewer words than this. A text of up to BARE_WORDS may do no more than state one.
FEWEST_WORDS = 4
BARE_WORDS = 12
OPENING_WORDS = 3
ID_BYTES = 6

_SHORT_CHARACTERS = 150
_LOWER = bytes(range(256)).lower()
_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())
_PUNCTUATION = "\xa1\xab\xbb\xbf\u060c\u061f\u0964\u2000-\u206f\u3000-\u3003\u3008-\u301f"
_WIDE_PUNCTUATION = re.compile(f"[{_PUNCTUATION}]")
# Without spaces, a word is about two characters of Chinese or Japanese, or five of Thai.
_DENSE = "\u3041-\u30ff\u3400-\u9fff"
_UNSPACED = "\u0e01-\u0edf\u1000-\u103f\u1780-\u17d3"
_LETTER = rf"[^\x00-/:-@\[-`{{-\x7f{_PUNCTUATION}\uff01-\uff0f\uff1a-\uff1f{_DENSE}{_UNSPACED}]"
WORD = re.compile(f"[{_DENSE}]{{1,2}}|[{_UNSPACED}]{{1,5}}|{_LETTER}+")
_NUMBER = re.compile("[0-9]+")
_JSON = re.compile(r"\s*(?:```\w*\s*)?(?=[{\[])")


class Text(NamedTuple):
    id: str
    letters: bytes
    # Texts that differ in this are never one answer, however alike they are.
    essence: str
    opening: str


def read(answer: str, final: str | None) -> Text | None:
    """Return None for an answer that recurs by nature, such as a label or a bare number."""
    text = prose(answer)
    letters = _letters(text)
    if not letters:
        return None
    is_short = len(text) <= _SHORT_CHARACTERS
    if is_short:
        # Read again, so that a short text has one id however its batch was compared.
        given, final = final, final_answer(text)
        if _is_bare(text, given or final):
            return None
    # In a working or a single sentence, other numbers are not a change of wording.
    numbers = sorted(set(_NUMBER.findall(text))) if final or is_short else []
    media = PLACEHOLDER.findall(text) if "[" in text else []
    is_own_final = is_short and _letters(final or "") == letters
    essence = " ".join([*([final] if final and not is_own_final else []), *numbers, *media])
    opening = _id(_letters(opening_of(text)))
    return Text(_id(letters + essence.encode()), letters, essence, opening or NOTHING)


def prose(answer: str) -> str:
    """Return the answer, or of JSON only the sentences, since its keys and labels always recur."""
    start = _JSON.match(answer)
    if start is None or json_size.most_values(answer) > VALUES_A_RECORD:
        return answer
    try:
        value = orjson.loads(answer[start.end() :].rstrip().removesuffix("```"))
    except orjson.JSONDecodeError:
        return answer
    return "\n".join(_sentences(value))


def opening_of(text: str) -> str:
    """Return the first words as they were written."""
    last = next(islice(WORD.finditer(text, 0, _SHORT_CHARACTERS), OPENING_WORDS - 1, None), None)
    return text[: last.end()].strip() if last else ""


def _sentences(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict):
            waiting += [item[key] for key in sorted(item, reverse=True)]
        elif isinstance(item, list):
            waiting += reversed(item)
        elif isinstance(item, str) and not _JSON.match(item):
            is_one_token = item.isascii() and " " not in item
            if not is_one_token and _count_words(item) >= FEWEST_WORDS:
                yield item


def _is_bare(text: str, final: str | None) -> bool:
    words = _count_words(PLACEHOLDER.sub("", text))
    if words < FEWEST_WORDS or not any(map(str.isalpha, text)):
        return True
    if words > BARE_WORDS:
        return False
    # A short sentence, such as "I don't know", is its own final answer, and is no label.
    return final is not None and not (" " in final and _count_words(final) >= FEWEST_WORDS)


def _count_words(text: str) -> int:
    return len(WORD.findall(text, 0, _SHORT_CHARACTERS))


def _letters(text: str) -> bytes:
    if not text.isascii():
        text = _WIDE_PUNCTUATION.sub("", unicodedata.normalize("NFKC", text)).casefold()
    return text.encode().translate(_LOWER, _NOT_LETTERS)


def _id(letters: bytes) -> str:
    return hashlib.blake2b(letters, digest_size=ID_BYTES).hexdigest() if letters else ""
