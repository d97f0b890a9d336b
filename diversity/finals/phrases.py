"""Reads the few words that are given as an answer."""

import re
from functools import lru_cache

from diversity.finals.equality import are_equal
from diversity.finals.labels import read_label, read_reply
from diversity.finals.literals import literal_of
from diversity.finals.maths import read_maths
from diversity.finals.notation import plain
from diversity.finals.quantities import read_quantity
from diversity.finals.question import Question
from diversity.finals.value import Kind, Value

LONGEST_PHRASE = 400

_HEDGE = re.compile(
    r"(?:(?:therefore|thus|hence|so|then|(?:i|we) (?:get|got|find|think|say)|that's"
    r"|definit(?:iv)?ely|indeed|still|simply|just|actually|clearly|(?:most )?likely|exactly"
    r"|approximately|approx\.|about|around|roughly|equal to|it is|it's|de|environ|aproximadamente"
    r"|etwa|примерно)[,:]? |[≈~=:]|#+ |大?约为?|約|약) ?",
    re.IGNORECASE,
)
# Japanese, Korean, Hindi, Bengali and Turkish put the verb last, and Thai a word of courtesy.
_CLOSING_WORD = re.compile(
    r" ?(?:です|である|だ|になります|となります|입니다|이다|है|हैं|হয়|'d[ıiuü]r|ครับ|ค่ะ)$"
)
_EMOJI = re.compile(r"(?<=\s)[\u2600-\u27bf\U0001f000-\U0001faff\ufe0f]+\s*$")
_WRAPPING = "*_`\"'«»「」『』 "
_STOPS = ".。।,;:✓✔✅ "
_OPTION_WORD = r"(?i:option|choice|letter|answer|opci[oó]n|opção|alternativa|вариант|选项|選択肢)"
_LETTER = re.compile(
    rf"(?:(?:the |la |l')?{_OPTION_WORD}s? ?|\$)?(?:[(\[]+([A-Za-z])[)\]]+|([A-Z])(?![\w'+#^/*=-])"
    r"|([A-Z])(?=[^\x00-\u024f])|([a-j])(?=$|\)|\. ))"
)
_AFTER_LETTER = re.compile(
    r"$|[).:,;]| ?[-—(]| (?:because|since|as|which|is|and|but)\b|[^\x00-\u024f]| [A-Z\d$]"
)
_SEVERAL_LETTERS = re.compile(
    r"(?:\(?[A-J]\)?(?:[,;、和与及] ?|,? (?:and|&) | (?=[A-J]\b)))+\(?[A-J]\)?(?=$|[.:])"
)
# As in "(A) Neon and (C) Argon".
_FURTHER_LETTER = re.compile(r"(?:[,;]| and) \(?([A-Ja-j])(?:\)|\.(?= ))(?! (?:is|are|was|does)\b)")
_EITHER = re.compile(r"\)? ?(?:or|/) ?\(?[A-J]\b")
_WORD = re.compile(r"\b(?!inf\b)[A-Za-z]{2}")
_NUMBERED = re.compile(r"(?:[Tt]he )?([A-Za-z]+) (?:number )?(\d+(?:\.\d+)?)")  # Port 80.
_USUAL_LETTERS = "ABCDEFGHIJ"


def tidied(written: str) -> str:
    """Return an answer in plain notation, without the marks and the hedges around it."""
    text = plain(written if written.isascii() else _EMOJI.sub("", written))
    text = text.lstrip(_WRAPPING).rstrip(_WRAPPING + _STOPS)
    for _ in range(3):
        hedge = _HEDGE.match(text)
        if not hedge:
            break
        text = text[hedge.end() :].lstrip(_WRAPPING)
    if not text.isascii():
        text = _CLOSING_WORD.sub("", text).rstrip(_WRAPPING) or text
    # 5! is a number, and "Yes!" is yes.
    return text.rstrip("!") if len(text) > 2 and text[-2].isalpha() else text


# Students often give the same answer.
@lru_cache(maxsize=128)
def read_phrase(text: str, question: Question, *, allow_nouns: bool = True) -> Value | None:
    """Return the option, the reply or the mathematics that the whole of a tidied text is."""
    if text.isdecimal() and not question.options:
        return read_quantity(text)
    if option := read_letter(text, question):
        return option
    if (numbered := _NUMBERED.fullmatch(text)) and numbered[1].lower() in question.sought:
        return read_phrase(numbered[2], question)
    ordered = "," in text and question.asks_for_order
    value = read_reply(text) or read_maths(text, ordered=ordered, allow_nouns=allow_nouns)
    return option_saying(value or read_label(text), question) or value


def read_whole(written: str, question: Question) -> Value | None:
    """Read a text that is known to be an answer and nothing else. Only a blank has no value."""
    if len(written) > LONGEST_PHRASE:
        text = " ".join(written.split())
        shown, literal = text[:LONGEST_PHRASE] + "…", literal_of(written)
        return Value(Kind.MATHS, shown, text, is_as_written=True, literal=literal) if text else None
    text = tidied(written) or written.strip()
    if not text:
        return None
    value = read_phrase(text, question) or unread(text)
    if question.options and value.kind is not Kind.OPTION:
        return option_saying(read_label(written.strip()), question) or value
    # Prose has double quotes too.
    return value if written.lstrip()[0] == '"' else value._replace(literal=literal_of(written))


def is_formula(text: str) -> bool:
    """Whether a tidied text has no words, so that no number in it may be taken for the answer."""
    return (text.isascii() and not _WORD.search(text)) or bool(re.search("[≠…]", text))


def unread(text: str) -> Value:
    """Take a text as a label, or as a formula that is compared as it is written."""
    if re.search(r"[\^√=<>≤≥≠π∈]|binom|^[\d\W]+$", text):
        key = re.sub(r"\((\w+)\)", r"\1", text.replace(" ", ""))
        return Value(Kind.MATHS, text, key, is_as_written=True)
    return read_label(text)


def read_letter(text: str, question: Question) -> Value | None:
    """Return the option, or the several options, whose letter a text begins with."""
    match = _LETTER.match(text)
    if not match:
        several = text.isupper() and 1 < len(set(text)) == len(text)
        return _option(text) if several and _are_all_options(text, question) else None
    letters = "".join(question.options) or _USUAL_LETTERS
    letter, rest = match[match.lastindex or 0].upper(), text[match.end() :]
    if letter not in letters or _EITHER.match(rest):
        return None
    several_letters = _SEVERAL_LETTERS.match(text, text.find(letter) - bool(match[1]))
    if several_letters:
        chosen = re.findall("[A-J]", several_letters[0])
        return _option("".join(chosen), ordered=question.asks_for_order)
    if not rest:
        symbol = read_quantity(text) if text.islower() and not question.options else None
        return _option(letter)._replace(also=(symbol.key,) if symbol else ())  # As e and i are.
    if more := _FURTHER_LETTER.findall(rest):
        # Without options, these are the answers to the parts of a question.
        return _option("".join({letter, *map(str.upper, more)})) if question.options else None
    if match[1]:
        return None if re.match(r" ?[+*/^=]", rest) else _option(letter)
    if not question.options:
        # "A. Lincoln" and "E. coli" look just the same, so the text is kept as a second reading.
        is_letter = re.match(
            r"\)|:(?![A-Z]\b)|\. [A-Z\d$]| [-—(] ?\w\w|,? (?:because|since)\b|选项", rest
        )
        return _option(letter) if is_letter or match.start(match.lastindex or 0) else None
    is_text = option_saying(read_label(text), question)
    return is_text or (_option(letter) if _AFTER_LETTER.match(rest) else None)


def _are_all_options(text: str, question: Question) -> bool:
    is_listed = text in question.options.values()
    return set(text) <= question.options.keys() and not is_listed and not question.asks_for_order


def option_saying(value: Value, question: Question) -> Value | None:
    """Return the one option whose text has this value."""
    if not question.options:
        return None
    written = read_label(value.shown).key
    letters = [letter for letter, own in question.option_labels.items() if own.key == written]
    if not letters and value.kind is Kind.MATHS:
        options = question.option_values.items()
        letters = [letter for letter, own in options if own.key == value.key]
        letters = letters or [letter for letter, own in options if are_equal(value, own, question)]
    return _option(letters[0]) if len(letters) == 1 else None


def _option(letters: str, *, ordered: bool = False) -> Value:
    shown = ", ".join(letters if ordered else sorted(letters))
    return Value(Kind.OPTION, shown, ("option", shown))
