"""Tells when a model cannot read a batch. Its scores would then be confident and mean nothing."""

import re
import unicodedata
from collections.abc import Container, Sequence

from diversity.differences.words import MARKS, ONLY_ENGLISH, is_latin

SAMPLED_ANSWERS = 16
SLICES = 5
SLICE_CHARS = 200
# A short answer made of figures, such as a date, is read well enough.
MIN_DATA_CHARS = 60
MIN_SHARE_IN_WORDS = 0.2
LONGEST_WORD = 30
MAX_SHARE_IN_OTHER_SCRIPTS = 0.3
# Fewer words than this could be the name of a dish or of a plant.
MIN_WORDS = 6
MAX_UNKNOWN_SHARE = 0.35
MIN_ENGLISH_SHARE = 0.08

DATA = "These answers are mostly figures or encoded data, which the meaning model cannot read."
OTHER_SCRIPT = "These answers are not in English, the only language that the meaning model reads."
OTHER_LANGUAGE = (
    "These answers do not look like English, the only language that the meaning model reads."
)

_RUN = re.compile(rf"(?:[^\W_]|[{MARKS}])+")
_TEX_COMMAND = re.compile(r"\\[a-z]+")
_DIGIT = re.compile(r"\d")


def why_unreadable(answers: Sequence[str], english_words: Container[str] | None) -> str:
    """A sentence for the batch's page, or "". With no `english_words`, any language is read."""
    some = answers[:: len(answers) // SAMPLED_ANSWERS + 1]
    sample = unicodedata.normalize("NFKC", _TEX_COMMAND.sub(" ", " ".join(map(_slices, some))))
    words = [run for run in _RUN.findall(sample) if _is_word(run)]
    letters = sum(map(len, words))
    characters = len("".join(sample.split()))
    is_long = sum(map(len, answers)) >= MIN_DATA_CHARS * len(answers)
    if is_long and letters < MIN_SHARE_IN_WORDS * characters:
        return DATA
    if english_words is None:
        return ""
    in_other_scripts = sum(len(word) for word in words if not is_latin(word))
    if in_other_scripts > MAX_SHARE_IN_OTHER_SCRIPTS * letters:
        return OTHER_SCRIPT
    return OTHER_LANGUAGE if _is_foreign(words, english_words) else ""


def _slices(answer: str) -> str:
    """Parts from all over a long answer, since a table often has a sentence at each end."""
    step = max(SLICE_CHARS, len(answer) // SLICES)
    if step == SLICE_CHARS:
        return answer
    return " ".join(answer[start : start + SLICE_CHARS] for start in range(0, len(answer), step))


def _is_word(run: str) -> bool:
    # Some other scripts put no spaces between words.
    return not is_latin(run) or (len(run) <= LONGEST_WORD and not _DIGIT.search(run))


def _is_foreign(words: list[str], english_words: Container[str]) -> bool:
    """Foreign text lacks the small words of English, and many of its own are new to the model."""
    english = sum(word.lower() in ONLY_ENGLISH for word in words)
    # Names are foreign in any language.
    common = {word for word in words if word.islower() and len(word) > 2}
    if len(common) < MIN_WORDS or english >= MIN_ENGLISH_SHARE * len(words):
        return False
    return sum(word not in english_words for word in common) > MAX_UNKNOWN_SHARE * len(common)
