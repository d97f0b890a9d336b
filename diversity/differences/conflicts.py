"""Small differences that reverse an answer and that embeddings barely see."""

import re
from dataclasses import dataclass

from diversity.differences.sentences import Sentence, reverses, sentences
from diversity.differences.words import FUNCTION_WORDS, MARKS, ONLY_ENGLISH, numbers_in
from diversity.finals.numbers import ENGLISH

# What is left of a pair's similarity after an outright conflict.
OUTRIGHT = 0.4
# ...and after a conflict in one detail among many that agree.
IN_DETAIL = 0.8
NEGATION_REACH = 2
# Negating this share of an answer's words reverses it outright.
REVERSING_SHARE = 0.25
# In a longer answer a name is an example or a heading, not the point.
SHORT_ANSWER_CHARS = 200
OTHER_NAME = 0.65
# In other languages, this many sentences at each end of an answer are checked for a reversal.
END_SENTENCES = 3

# "One" is too often a pronoun.
_SPELT = {word: str(value) for word, value in ENGLISH.items() if value != 1 and value <= 20}
_LIST_MARKER = re.compile(r"^(?:[#* ]*(?:step )?\d{1,2}[.):])(?= \S)", re.MULTILINE)
_COMPARISON = re.compile(r"(?<=[\w)\] ])(?:[<>]=?|[!=]==?)(?=[\w( -])")
_WORD_OR_STOP = re.compile(rf"\w[\w{MARKS}]*(?:'t\b)?|[.,;:!?\n]")
_NEGATIONS = frozenset(["not", "no", "never", "cannot", "neither", "nor"])
_YES_OR_NO = re.compile(r"\W*(?:(yes|true)|no|false)\b[*_]*(?:[.,;:!\n]| -|$)")
_CAPITALISED = re.compile(r"\b[A-Z]\w+")
_NAME = re.compile(r"(?<=[a-z,:] )[A-Z]\w+")
# To a model, "positive" is much like "negative".
_ALTERNATIVES = [
    frozenset(line.split())
    for line in """positive negative neutral
    approve reject
    accept reject
    allow deny
    agree disagree
    correct incorrect
    valid invalid
    safe unsafe
    pass fail
    buy sell
    left right
    north south east west
    higher lower
    increase decrease
    increases decreases
    before after
    monday tuesday wednesday thursday friday saturday sunday
    january february march april june july august september october november december
    """.strip().splitlines()
]
# "A" before a word is an article, and "I" is never an option.
_OPTION = re.compile(r"(?<![\w'’.&/+-])(?:[B-H](?![\w'’&/+#-]|\.\w)|A(?=[).:,]?\s*$|[):,]|\. ))")
_STATED_OPTION = re.compile(r"(?i:\banswer(?: is)?):? \(?([A-H])(?:[).,]|\s*$)", re.MULTILINE)
_SAME_START = 3
# In Thai, Lao, Burmese, Khmer, Japanese and Chinese a whole sentence has no space.
_UNSPACED_PHRASE = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]{5}")


@dataclass(frozen=True)
class Claims:
    numbers: frozenset[str]
    comparisons: frozenset[str]
    names: frozenset[str]
    # Names, and first words of sentences, which may be names.
    capitalised: frozenset[str]
    words: frozenset[str]
    affirmed: frozenset[str]
    denied: frozenset[str]
    says_yes: bool | None
    options: frozenset[str]
    # The words of a short answer that carry meaning.
    labels: frozenset[str]
    is_one_word: bool
    # Empty for English, whose negations `denied` has.
    sentences: list[Sentence]


def read_claims(text: str) -> Claims:
    lower = text.lower().replace("’", "'")
    affirmed, denied = _polarity(lower)
    opening = _YES_OR_NO.match(lower)
    plain = text.replace("*", "")
    short = plain if len(text) <= SHORT_ANSWER_CHARS else ""
    words = frozenset(affirmed | denied)
    return Claims(
        numbers=frozenset(
            set(numbers_in(_LIST_MARKER.sub("", lower)))
            | {_SPELT[word] for word in words & _SPELT.keys()}
        ),
        comparisons=frozenset(_COMPARISON.findall(text)),
        names=frozenset(map(str.lower, _NAME.findall(short))) - FUNCTION_WORDS,
        capitalised=frozenset(map(str.lower, _CAPITALISED.findall(short))) - FUNCTION_WORDS,
        words=words,
        affirmed=frozenset(affirmed - denied),
        denied=frozenset(denied - affirmed),
        says_yes=bool(opening[1]) if opening else None,
        options=frozenset(_STATED_OPTION.findall(plain)[-1:] or _OPTION.findall(short)),
        labels=words if short else frozenset(),
        is_one_word=len(text.split(None, 1)) == 1 and not _UNSPACED_PHRASE.search(text),
        sentences=_foreign_sentences(lower),
    )


def agreement(a: Claims, b: Claims, prompt: Claims) -> float:
    """1 when nothing conflicts, down to OUTRIGHT."""
    if {a.says_yes, b.says_yes} == {True, False}:
        return OUTRIGHT
    if _choose_differently(a, b, prompt.words):
        return OUTRIGHT
    if a.sentences and b.sentences and _reverses(a.sentences, b.sentences):
        return OUTRIGHT
    return min(
        _overlap(a.numbers, b.numbers),
        _overlap(a.numbers - prompt.numbers, b.numbers - prompt.numbers),
        _overlap(a.comparisons, b.comparisons),
        _names(a, b),
        _negation(a, b),
    )


def _choose_differently(a: Claims, b: Claims, prompt_words: frozenset[str]) -> bool:
    if a.options and b.options:
        return a.options.isdisjoint(b.options)
    only_a, only_b = a.labels - b.labels, b.labels - a.labels
    if not (only_a and only_b):
        return False
    if any(g & only_a and g & only_b and not g & a.labels & b.labels for g in _ALTERNATIVES):
        return True
    if len(only_a) != 1 or len(only_b) != 1:
        return False
    # One word is swapped for another: all that was said, or one that the prompt offers.
    (first,), (second,) = only_a, only_b
    is_label = (a.is_one_word and b.is_one_word) or {first, second} <= prompt_words
    return is_label and first[:_SAME_START] != second[:_SAME_START]


def _overlap(a: frozenset[str], b: frozenset[str]) -> float:
    """Saying more is no conflict; each having something that the other lacks is."""
    if a <= b or b <= a:
        return 1.0
    return OUTRIGHT + (IN_DETAIL - OUTRIGHT) * len(a & b) / min(len(a), len(b))


def _names(a: Claims, b: Claims) -> float:
    """Each names something that the other never mentions, as with Canberra and Sydney."""
    only_a, only_b = a.capitalised - b.words, b.capitalised - a.words
    if not (only_a and only_b and (only_a & a.names or only_b & b.names)):
        return 1.0
    # One initial suggests one thing: France and French, US and United States.
    if {name[0] for name in only_a} & {name[0] for name in only_b}:
        return 1.0
    return OTHER_NAME


def _negation(a: Claims, b: Claims) -> float:
    reversed_words = (a.affirmed & b.denied) | (a.denied & b.affirmed)
    if not reversed_words:
        return 1.0
    share = len(reversed_words) / ((len(a.words) + len(b.words)) / 2)
    return 1 - (1 - OUTRIGHT) * min(1.0, share / REVERSING_SHARE) ** 2


def _foreign_sentences(text: str) -> list[Sentence]:
    if not ONLY_ENGLISH.isdisjoint(text.split()):
        return []
    found = list(sentences(text))
    return [*map(Sentence, dict.fromkeys(found[:END_SENTENCES] + found[-END_SENTENCES:]))]


def _reverses(a: list[Sentence], b: list[Sentence]) -> bool:
    """Whether a sentence is in both but for a negation, a figure or the marks on its letters."""
    shared = {own.text for own in a} & {own.text for own in b}
    only_a, only_b = ([own for own in each if own.text not in shared] for each in (a, b))
    # "Cafe" for "café" is only a way of typing.
    count_accents = all(any(not own.text.isascii() for own in each) for each in (a, b))
    return reverses(only_a, only_b, count_accents=count_accents)


def _polarity(text: str) -> tuple[set[str], set[str]]:
    """The words that stand plainly, and those just after a negation in the same clause."""
    affirmed: set[str] = set()
    denied: set[str] = set()
    reach = 0
    for word in _WORD_OR_STOP.findall(text):
        if word in _NEGATIONS or word.endswith("n't"):
            reach = NEGATION_REACH
        elif not word[0].isalnum() or word in ("but", "only", "just"):
            reach = 0
        elif word not in FUNCTION_WORDS:
            (denied if reach else affirmed).add(word)
            reach = max(0, reach - 1)
    return affirmed, denied
