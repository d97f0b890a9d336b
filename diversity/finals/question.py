"""What a prompt tells about its answers: the options it lists, and what it asks for."""

import re
from functools import cached_property, lru_cache
from string import ascii_uppercase

from diversity.finals.labels import read_label
from diversity.finals.maths import read_maths
from diversity.finals.notation import plain
from diversity.finals.numbers import DIGITS, SCALES
from diversity.finals.value import Value

_LONGEST_PROMPT = 6000
_END = 500
_LONGEST_OPTION = 400
_OPTION = re.compile(
    r"^[ \t*-]*+[(\[（]?([A-Za-zＡ-Ｊ])(?:[)\]）．、：]|[.:](?=\s))\**|[ \t]\(?([A-Ja-j])\)"
    r"|[ \t]([A-J])[.:．、]",
    re.MULTILINE,
)
_SECOND_OPTION = re.compile(r"[BbＢ][).:\]）．、：]")
# In a prompt with worked examples, only the last question is ours.
_NEW_QUESTION = re.compile(r"\n(?:Problem|Question|Q)\s?:")
_WRITING = re.compile(
    r"\W*(?:please |(?:can|could) you )?(?:write|compose|draft|tell me an?|imagine|pretend|create"
    r"|generate|implement|summari[sz]e|translate|rewrite|describe|invent|brainstorm)\b"
    r"(?! (?:down |out )?(?:[$\\\d]|the (?:final )?answer|your (?:final )?answer|an? (?:eq|exp)))"
)
_ANSWER_FORM = re.compile(r"final answer|answer:|answer is")
_QUANTITY = re.compile(
    r" (?:how (?:many|much|far|long|old|fast|tall|high|heavy)|calculate|compute\b|wie ?viel|combien"
    r"|cu[aá]nt[oa]s?\b|quant[oaie]s?\b|berapa|сколько|كم |कितन"
    r"|what (?:percent|fraction|number)"
    r"|(?:what is|what's|find|determine) the (?:\w+ )?(?:value|sum|number|probability|area|total))"
)
_QUANTITY_UNSPACED = re.compile("多少|几|幾|いくつ|いくら|何個|何人|얼마|몇|กี่|เท่า")
_SUM = re.compile(r" (?:find|determine|solve|simplify|evaluate|what is|what's|what was)\b")
_SYMBOLS = re.compile(r"[$\\=]|\d ?[-+*/^×÷%]|\d[^\d ]*+ \D*+\d")
_OPEN = re.compile(r" (?:why|should|explain|discuss|suggest|compare|how (?:do|can|would|to|is))\b")
_EITHER_OR = re.compile(r"yes\W{0,2}(?:or|/)\W{0,2}no|true\W{0,2}(?:or|/)\W{0,2}false|吗[?？]")
_CLOSED = re.compile(
    r"[.:,\n] ?(?:is|are|was|were|does|do|did|can|could|will|would|has|have) "
    r"(?:(?! or |\byou)[^.?\n]){1,300}+\?"
)
_WHICH = re.compile(r" (?:what|which|who|where|name (?:the|one|a))\b")
_ORDER = re.compile(r"\b(?:sort|order\b|rank|arrange|sequence|permutation)")
_ALL = re.compile(r"\b(?:all|roots|solutions|values|zeros|factors|solve|set|which)\b|所有|解")
_EQUATION = re.compile(r"(?:find|is|write|give|determine) (?:the|an) equation")
_SCALE = re.compile(r"\bin (?:\S{1,4} ?)?(thousand|million|billion|trillion)s\b")
_COUNTED = re.compile(r"how many (\w+)")
_SOUGHT = re.compile(r"\b(?:which|what)(?:'s| is| was)?(?: the)?((?: \w+){1,2})")
_NUMBER = re.compile(DIGITS)
WORD = re.compile(r"[^\W\d_]{3,}")
SMALL_WORDS = frozenset(
    """the and are was were for that this with what which who how many much does did has have had
    there its their his her they she from will would can find all such answer please you""".split()  # noqa: SIM905
)


class Question:
    """Each fact is worked out when it is first needed, since most batches need none."""

    def __init__(self, prompt: str) -> None:
        self.text = _NEW_QUESTION.split(prompt)[-1]
        # What a long prompt asks for, it says at its start or at its end.
        ends = self.text if len(self.text) < 2 * _END else f"{self.text[:_END]} {self.text[-_END:]}"
        self.lower = " " + ends.lower().replace("\n", "\n ").replace("¿", " ").replace("]", "] ")

    @cached_property
    def options(self) -> dict[str, str]:
        """The text of each option, by its letter."""
        if not _SECOND_OPTION.search(self.text):
            return {}
        run: list[re.Match[str]] = []
        listed: list[re.Match[str]] = []
        for mark in _OPTION.finditer(self.text):
            letter = plain(mark[mark.lastindex or 0]).upper()
            # Options that each start a line are not continued by a letter inside one.
            is_in_step = len(run) < 2 or bool(mark[1]) or not run[1][1]
            if letter == ascii_uppercase[len(run) % 26] and is_in_step:
                run.append(mark)
            elif letter == "A" and (mark[1] or not run[0][1]):
                run = [mark]
            if len(run) > 1:
                listed = run
        ends = [mark.start() for mark in listed[1:]] + [len(self.text)]
        texts = [self.text[mark.end() : end] for mark, end in zip(listed, ends, strict=False)]
        lines = [text.strip().partition("\n")[0][:_LONGEST_OPTION] for text in texts]
        return dict(zip(ascii_uppercase, lines, strict=False))

    @cached_property
    def option_labels(self) -> dict[str, Value]:
        options = self.options.items()
        return {letter: read_label(plain(text).rstrip(".,;")) for letter, text in options}

    @cached_property
    def option_values(self) -> dict[str, Value]:
        """The options that are numbers or formulas."""
        labels = self.option_labels.items()
        values = {letter: read_maths(label.shown, allow_nouns=False) for letter, label in labels}
        return {letter: value for letter, value in values.items() if value}

    @cached_property
    def asks_for_writing(self) -> bool:
        if not _WRITING.match(self.lower) or _ANSWER_FORM.search(self.lower):
            return False
        # "Imagine that you have three apples. How many ...?" is a question all the same.
        return not self.options and not ("?" in self.lower and _QUANTITY.search(self.lower))

    @cached_property
    def asks_for_quantity(self) -> bool:
        text = self.lower
        if self.asks_for_writing or (" should i " in text and not self.numbers):
            return False
        if _QUANTITY.search(text) or (_SUM.search(text) and _SYMBOLS.search(text)):
            return True
        return not text.isascii() and bool(_QUANTITY_UNSPACED.search(text))

    @cached_property
    def is_open(self) -> bool:
        """Whether it asks for something that a number does not give, such as advice."""
        return self.asks_for_writing or (
            not self.asks_for_quantity and bool(_OPEN.search(self.lower))
        )

    @cached_property
    def asks_yes_or_no(self) -> bool:
        text = self.lower
        return bool(_EITHER_OR.search(text) or ("?" in text and _CLOSED.search("." + text)))

    @cached_property
    def asks_for_name(self) -> bool:
        return bool(_WHICH.search(self.lower)) and not self.is_open

    @cached_property
    def asks_for_order(self) -> bool:
        return bool(_ORDER.search(self.lower.replace("in order to", "")))

    @cached_property
    def numbers(self) -> frozenset[str]:
        return frozenset(_NUMBER.findall(self.text.replace(",", "")))

    @cached_property
    def words(self) -> frozenset[str]:
        return stems(self.lower)

    @cached_property
    def asked_words(self) -> frozenset[str]:
        """The words of the sentence that asks."""
        sentences = re.split(r"(?<=[.?])\s", self.lower)
        asking = [one for one in sentences if "?" in one or _SUM.search(" " + one)]
        return stems((asking or sentences)[-1])

    @cached_property
    def asks_for_all(self) -> bool:
        return bool(_ALL.search(self.lower))

    @cached_property
    def asks_for_equation(self) -> bool:
        return bool(_EQUATION.search(self.lower))

    @cached_property
    def scale(self) -> int:
        """What "in millions" multiplies the answer by."""
        named = _SCALE.search(self.lower)
        return SCALES[named[1]] if named else 1

    @cached_property
    def counted(self) -> frozenset[str]:
        """The things that "how many" asks about."""
        return stems(" ".join(_COUNTED.findall(self.lower)[-1:]))

    @cached_property
    def sought(self) -> list[str]:
        """The words after "which" or "what", which say what kind of thing the answer is."""
        return " ".join(_SOUGHT.findall(self.lower)[-1:]).split()

    def mentions(self, formula: str) -> bool:
        return formula.replace(" ", "") in plain(self.text[-2 * _END :]).replace(" ", "")


def stems(text: str) -> frozenset[str]:
    """Return the beginnings of the words that carry meaning, in a text in lower case."""
    return frozenset(word[:4] for word in WORD.findall(text) if word not in SMALL_WORDS)


def question_of(prompt: str) -> Question:
    return _cached(prompt[-_LONGEST_PROMPT:])


# The responses of a batch are graded one by one, with the same prompt.
_cached = lru_cache(maxsize=16)(Question)
