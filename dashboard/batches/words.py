"""Splits texts into the terms of the search index.

Deleting from FTS5 takes the very terms that were stored, so these rules must never change.
A batch whose `fragments` are in the index beside its `words` is known by `MARK`, and one
whose phases' own prompts are in it too by `PROMPTS_MARK`.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterator
from functools import cache

MARK, PROMPTS_MARK = "§", "¶"

_LONGEST_WORD = 64
_PIECE_CHARACTERS = 1 << 18
# Kana and ideographs are written without spaces, so each counts as a word.
_UNSPACED = "\u3041-\u3096\u30a1-\u30fa\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_ASCII_WORDS = bytes(ord(chr(c).lower()) if chr(c).isalnum() else 32 for c in range(256))
# Thai, Lao, Burmese and Khmer have few letters, so it takes three to narrow a search.
_FEW_LETTERS = "\u0e01-\u0e4e\u0e81-\u0edf\u1000-\u103f\u1780-\u17d3"
# Korean has spaces, but joins particles to its words.
_MANY_LETTERS = f"{_UNSPACED}\u3005-\u3007\u30fc\uff66-\uff9f\u3131-\u318e\uac00-\ud7a3"
_EMOJI = "\xa9\xae\u203c\u2049\u2122\u2194-\u21aa\u231a-\u23ff\u25aa-\u27bf\u2b05-\u2b55"
_EMOJI += "\U0001f000-\U0001faff"
_RUN = re.compile(f"[{_FEW_LETTERS}]+|[{_MANY_LETTERS}]+|[{_EMOJI}]+")
_OF_FEW_LETTERS = re.compile(f"[{_FEW_LETTERS}]")
_IS_EMOJI = re.compile(f"[{_EMOJI}]")
# These choose how an emoji is drawn, or join two into one picture.
_INVISIBLE = re.compile("[\ufe0e\ufe0f\u200d]")
_QUOTED = re.compile(r'(?<!\S)["“]([^"“”]+)["”](?!\S)')
# Digits, and the letters of Latin, Greek and Cyrillic. Both databases read a plain range alike.
_LETTER = "[0-9A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u052f]"


def words(text: str) -> set[str]:
    """Return a text's distinct words without case."""
    found: set[str] = set()
    for piece in _pieces(text):
        if piece.isascii():
            found.update(piece.encode().translate(_ASCII_WORDS).decode().split())
        else:
            found.update(_word_pattern().findall(unicodedata.normalize("NFC", piece.casefold())))
    if max(map(len, found), default=0) <= _LONGEST_WORD:
        return found
    return {word if len(word) <= _LONGEST_WORD else _shortened(word) for word in found}


def fragments(text: str) -> set[str]:
    """Return the terms that find a word inside a run of characters with no spaces, or an emoji."""
    if text.isascii():
        return set()
    runs, rest = _split(text)
    if not runs:
        return set()
    found = {MARK} | words(rest)
    for run in runs:
        for length in range(1, _gram_length(run) + 1):
            found.update(_grams(run, length))
    return found


def has_fragments(text: str) -> bool:
    return not text.isascii() and bool(_RUN.search(unicodedata.normalize("NFC", text)))


def wanted(search: str) -> set[str]:
    """Return the terms that every batch which matches a search has in the index."""
    runs, rest = _split(search)
    starts = [run[:_LONGEST_WORD] for run in runs]
    return words(rest).union(*(_grams(run, min(len(run), _gram_length(run))) for run in starts))


def has_all(text: str, terms: set[str]) -> bool:
    """Whether the index will have all of these terms for a text. Most texts are soon ruled out."""
    folded = _INVISIBLE.sub("", unicodedata.normalize("NFC", text.casefold()))
    spelt_out = (term for term in terms if len(term) < _LONGEST_WORD)
    return all(term in folded for term in spelt_out) and terms <= words(text) | fragments(text)


def phrases(search: str) -> set[str]:
    """Return what a text must hold as typed, since it can have all the terms without that.

    These are a search's quotations, its words with signs in them, and its unspaced words.
    """
    search = unicodedata.normalize("NFC", search)
    quoted = {" ".join(each.split()) for each in _QUOTED.findall(search)} - {""}
    signed = set(filter(_has_signs, _QUOTED.sub(" ", search).split()))
    unspaced = {run for run in _split(search)[0] if len(run) > 1 and not _IS_EMOJI.match(run)}
    return quoted | signed | unspaced


def pattern(phrase: str) -> str:
    """Return a regular expression, for Python and PostgreSQL, that finds a phrase in any case."""
    spellings = []
    for spelling in sorted({phrase, unicodedata.normalize("NFD", phrase)}):
        first, *rest = map(_any_case, spelling)
        # Looking back only after the first character lets Python skip ahead to that one.
        start = f"(?<!{_LETTER}.)" if re.match(_LETTER, phrase[0]) else ""
        end = f"(?!{_LETTER})" if re.match(_LETTER, phrase[-1]) else ""
        spellings.append("".join([first, start, *rest, end]))
    return "|".join(spellings)


def count(search: str) -> int:
    runs, rest = _split(search)
    return max(len(words(rest)) + len(runs), len(phrases(search)))


def _has_signs(word: str) -> bool:
    return bool(_word_pattern().sub("", _INVISIBLE.sub("", _split(word)[1])).strip())


def _any_case(character: str) -> str:
    if character == " ":
        return r"\s+"
    if character in "'’":
        return "['’]"
    cases = {each for each in (character, character.lower(), character.upper()) if len(each) == 1}
    return f"[{''.join(sorted(cases))}]" if len(cases) > 1 else re.escape(character)


def _split(text: str) -> tuple[set[str], str]:
    """Return a text's unspaced runs, and what is left without them."""
    text = unicodedata.normalize("NFC", text)
    return set(_RUN.findall(_INVISIBLE.sub("", text))), _RUN.sub(" ", text)


def _gram_length(run: str) -> int:
    return 3 if _OF_FEW_LETTERS.match(run) else 2


def _grams(run: str, length: int) -> Iterator[str]:
    return (run[at : at + length] for at in range(len(run) - length + 1))


def _pieces(text: str) -> Iterator[str]:
    """Cut a long text at spaces, since a list of all its words takes ten times its memory."""
    start = 0
    while (end := text.find(" ", start + _PIECE_CHARACTERS)) > 0:
        yield text[start:end]
        start = end
    yield text[start:]


@cache
def _word_pattern() -> re.Pattern[str]:
    # Python's \w leaves out combining marks, which are the vowels of Indic scripts.
    characters = map(chr, range(0x300, 0x3000))
    marks = "".join(each for each in characters if unicodedata.category(each).startswith("M"))
    return re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}](?:[^\W_{_UNSPACED}]|[{marks}])*+")


def _shortened(word: str) -> str:
    return hashlib.sha256(word.encode()).hexdigest()
