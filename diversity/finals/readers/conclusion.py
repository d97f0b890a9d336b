"""Finds the answer of a response that marks none, and only says it: "So she makes $18 a day"."""

import re

from diversity.common.negation import NEGATION
from diversity.finals.labels import read_label, read_reply, word_count
from diversity.finals.notation import MATHS
from diversity.finals.numbers import IN_WORDS, with_decimal_points
from diversity.finals.phrases import read_letter, read_phrase, tidied
from diversity.finals.question import Question, stems
from diversity.finals.readers.base import Final, Response, Source
from diversity.finals.sentences import chosen_in, stated_in
from diversity.finals.value import Kind, Value

_HEAD, _TAIL = 400, 1500
_BRIEF = 120
_MOST_SENTENCES = 12
# Each pattern begins with the characters that it needs, which lets the engine skip ahead.
_FULL_STOP = re.compile(
    r"[.!?](?<!\b[A-Z]\.)(?<!Mr\.)(?<!Mrs\.)(?<!Dr\.)(?:\$|\*\*)?"
    r" ++(?![a-z\d]|\\[\])]|\$\$?(?:\s|$))"
)
_OTHER_STOP = re.compile(r"[。！？।]|\$\$(?= *[A-Z][a-z]+\b[ ,])|\\\](?= *[A-Z])")
_RUNS_ON = re.compile(r"\n(?<=[a-z:=$*]\n)(?<!\$\$\n)\s*+(?=\$|\\\[|\\begin|\*\*[\d$])")
_ITEM_NUMBER = re.compile(r"^ *\d\d?[.)] +", re.MULTILINE)
# An equation that has a number or a variable on its left, or a sum on its right: no setting.
_WORKING = re.compile(
    r"(?:[\d)}\\][^=\n]{0,30}|\b[A-Za-z] ?&?)[=≈] ?(?:[-$€£¥₹\\(*]{0,3}\d|\\[a-z]*(?:frac|sqrt))"
    r"|= ?[$(]{0,2}[\d.,]+[^=\n]{0,30}?[-+*/×÷\\]"
)
_CONCLUDES = re.compile(
    r"(?:^\W*|, (?:and )?)(?:therefore|thus|hence|so|in total|altogether|in all|in conclusion"
    r"|finally|consequently|overall|donc|ainsi|por (?:lo )?tanto|así que|entonces|portanto|logo"
    r"|also(?= [a-zäöü]+t\b)|daher|somit|insgesamt|quindi|итак|следовательно|значит|таким образом"
    r"|поэтому|итого|jadi|vậy)\b|所以|因此|因而|综上|したがって|よって|따라서|그러므로|ดังนั้น|إذن|لذلك|इसलिए|अतः"
    r"|\b(?:answer|result|final)\b",
)
_OPENS_WORKING = re.compile(
    r"\W*(?:to|first|let|we|i|given|if|since|step|start|suppose|okay|the (?:problem|question))\b"
)
_ASIDE = re.compile(
    r"^[\W\d]*(?:(?:let(?:'s| us| me)|we can|to|quick|sanity|as a) )?(?:double.)?"
    r"(?:check|verif|confirm|note\b|fun fact|for (?:example|comparison|reference)|p\.s\b)",
    re.IGNORECASE,
)
_ENDS_IN_FORMULA = re.compile(r" is:? (?:\$[^$]+\$|\\[(\[].+\\[)\]])\.?$")
_TOTAL = re.compile(r"\W*(?:The )?(?:[Tt]otal|[Ss]um|Final)\b")
_DISOWNED = re.compile(
    r"\b(?:incorrect|wrong|mistaken?|would have|if you|classic|otherwise)\b|\?\W*$|:\W*$"
)
_BREAKS_OFF = re.compile(r"(?:[-+=,({\\^]|\s[*/]|\\[a-z]+|\b(?:the|of|to|by|is|we|and|so))$")
_GIVES_UP = re.compile(
    r"\b(?:can(?:no|')t|unable to|impossible to) (?:be )?(?:determ|answer|provi|solv)"
)
_HEDGES = re.compile(r"As an AI|\b(?:depend(?:s|ing)|var(?:y|ies)|(?:difficult|hard) to)\b")
_MAY_HOLD_VALUE = re.compile(rf"[\d=$\\π∞½]|no (?:real )?solution|\b{IN_WORDS}")
_REPLY = re.compile(r"\W*(\w+)\**(?:[,.!，。、:;]| [-—–]|$)")
_CONCLUDING_REPLY = re.compile(r"\W*(?:so|therefore|thus|hence),? \**(yes|no)\b\**[,.]", re.I)
_NAME = r"[A-Z][^\s,.;:()*]*+(?: (?:of |de |da |van |von )?[A-Z][^\s,.;:()*]*+)*+"
_NAMED_LAST = re.compile(
    rf"(.+?) (?:is|was|are) (?:the )?(?:\*\*([^*]{{1,40}})\*\*|({_NAME}))"
    r"(?:[.!]?$|, (?=[a-z]|\w+\.$)| \()"
)
_ENDS_BOLD = ("**", "**.")
_ENDS_IN_NAME = re.compile(r" [A-Z]\w+\.$")
_MOST_WORDS_OF_A_NAME = 3
_BOLD_ALONE = re.compile(r"\*\*([^*:]{1,40})\*\*\.?")
_NAMED_FIRST = re.compile(rf"(?:\*\*([^*]{{1,40}})\*\*|({_NAME})) (?:is|was) ((?:the|an?) [^,(]+)")
# How much a sentence must look like the conclusion: more than only being the last.
_ENOUGH = 1.4
# What a sentence scores for its place: the last few that hold a value, and the first of all.
_PLACES = (1.0, -0.1, -0.4, -0.7)
_OPENING = 0.6


def read(response: Response) -> Final | None:
    if not response.may_state_answer:
        return None
    text = response.prose[response.working_ends_at :]
    value = concluded(text, response.question, expects_value=response.expects_value)
    return Final(value, Source.PLAIN) if value else None


def concluded(text: str, question: Question, *, expects_value: bool = False) -> Value | None:
    """Return the answer that a response states in plain words.

    A number counts only where one is called for: the question asks for it, the response shows its
    working, or the caller `expects_value`. Otherwise a story would have its last year as an answer.
    """
    if question.asks_for_writing and not expects_value:
        return None
    if question.options:
        return _option(text, question)
    if question.asks_yes_or_no and not question.asks_for_quantity:
        return _reply(text)
    if question.asks_for_quantity:
        return _quantity(text, question, is_called_for=True)
    may_name = question.asks_for_name or text.endswith(_ENDS_BOLD)
    has_working = "=" in text and _WORKING.search(text, max(0, len(text) - _TAIL))
    if not (may_name or has_working or expects_value) or question.is_open:
        return None
    value = _name(text, question) if may_name else None
    if not value and (has_working or expects_value):
        value = _quantity(text, question, is_called_for=expects_value)
    return value or (_reply(text) if expects_value else None)


def sentences_of(text: str) -> list[str]:
    """Split a text into sentences. A displayed formula stays in the sentence that it ends."""
    if "$$" in text or "\\[" in text or "\\begin" in text:
        text = MATHS.sub(lambda maths: maths[0].replace("\n", " "), text)
    if "\n2. " in text or "\n2) " in text:
        text = _ITEM_NUMBER.sub("", text)
    text = _RUNS_ON.sub(" ", text.replace("\r", "").replace("  \n", "\n").replace(" \n", "\n"))
    for stop in _FULL_STOP, _OTHER_STOP:
        text = stop.sub(lambda end: end[0] + "\n", text)
    return [one for one in map(str.strip, text.split("\n")) if one]


def _opening(text: str) -> str:
    return "".join(sentences_of(text[:_HEAD])[:1])


def _closing(text: str) -> list[str]:
    """Return the last sentences, the very last first, without checks and notes."""
    tail = text[-_TAIL:]
    if len(text) > _TAIL:
        # The cut may have fallen inside a formula.
        tail = tail.partition("\n\n")[2] or tail
    kept: list[str] = []
    in_aside = False
    for sentence in sentences_of(tail)[-_MOST_SENTENCES:]:
        if kept and _ASIDE.match(sentence):
            in_aside = True
        elif in_aside and (_CONCLUDES.match(sentence.lower()) or _TOTAL.match(sentence)):
            in_aside = False
        if not in_aside:
            kept.append(sentence)
    return kept[::-1]


def _quantity(text: str, question: Question, *, is_called_for: bool) -> Value | None:
    """Return the value of the sentence that looks most like the answer to the question."""
    closing, opening = _closing(text), _opening(text)
    if not closing or _BREAKS_OFF.search(closing[0][-20:]):
        return None
    if _GIVES_UP.search(closing[0]) or _GIVES_UP.search(opening) or _HEDGES.search(opening):
        return None
    is_brief = is_called_for and len(text) < _BRIEF
    # Working leads up to its answer. Other prose starts with it, and then adds other facts.
    is_working = "=" in text and bool(_WORKING.search(text[-_TAIL:]))
    candidates = [one for one in closing if _MAY_HOLD_VALUE.search(one) and not _is_remark(one)]
    places = (_ENOUGH, *_PLACES[1:]) if is_brief else _PLACES
    best, to_beat, margin = None, _ENOUGH - 1e-9, 0.0
    for sentence, place in zip(candidates, places, strict=False):
        ends_in_formula = sentence is candidates[0] and _ENDS_IN_FORMULA.search(sentence[-80:])
        stands_out = "**" in sentence or ends_in_formula or _CONCLUDES.match(sentence.lower())
        if is_brief or is_working or stands_out:
            found = _scored(sentence, question, text, to_beat + margin - place)
            if found:
                # A sum is seldom worked out after the answer has been given.
                margin = 0.6 * ("=" in sentence)
                best, to_beat = found[1], found[0] + place
    is_step = "=" in opening and "**" not in opening and len(closing) > 1
    if not is_step and not _OPENS_WORKING.match(opening.lower()):
        place = _OPENING if is_working and len(closing) > 1 else places[0] + 0.01
        found = _scored(opening, question, text, to_beat - place, must_be_new=True)
        best = found[1] if found else best
    return best


def _is_remark(sentence: str) -> bool:
    return sentence.startswith("(") and sentence.endswith((")", ").")) and " " in sentence


def _scored(
    sentence: str, question: Question, text: str, to_beat: float, *, must_be_new: bool = False
) -> tuple[float, Value] | None:
    """Return how much a sentence looks like the conclusion, and its value, if it beats a score."""
    lower = sentence.lower()
    words, asked = stems(lower), question.asked_words
    echo = len(asked & words) / len(asked) if asked else 0.0
    if not asked and question.numbers:  # "How much is 2+2?" has no words to repeat.
        echo = all(number in sentence for number in question.numbers) / 2
    concludes = _CONCLUDES.search(lower)
    is_only_value = "=" not in lower and (not words or (len(words) == 1 and lower[0].isdigit()))
    score = 1.5 * echo + is_only_value
    if concludes:
        score += 0.4 if concludes[0].startswith(",") else 0.8
    # Reading the value is the slow part, so a sentence that cannot win is passed over.
    if score + ("**" in lower) + 0.5 <= to_beat or _DISOWNED.search(lower):
        return None
    found = stated_in(with_decimal_points(sentence, text[-_HEAD:]), question)
    if not found or (must_be_new and not found[1].is_new and not found[1].is_bold):
        return None
    value, mention = found
    number = value.shown.partition(" ")[0]
    was_worked = mention.is_worked or f"= {number}" in text or f"={number}" in text
    score += mention.is_bold + 0.5 * (was_worked - (not mention.is_new))
    return (score, value) if score > to_beat else None


def _option(text: str, question: Question) -> Value | None:
    closing = _closing(text)
    opening = _opening(text)
    # A response that goes through the options one by one also begins and ends with a letter.
    is_survey = len(re.findall(r"^\W*[A-J][.):]", text[-_TAIL:], re.MULTILINE)) > 1
    for at, sentence in enumerate(closing[:3]):
        is_entry = is_survey and re.match(r"\W*[A-J][.):]", sentence)
        concludes = len(closing) <= 2 or bool(_CONCLUDES.search(sentence.lower()))
        if not is_entry and (concludes or not at):
            value = chosen_in(sentence, question, by_text=concludes)
            if value:
                return value
    if not is_survey and re.match(r"\W*[A-J](?:[.):*]|$)", opening):
        return read_letter(tidied(opening), question)
    if not any(character.isdigit() for character in question.options["A"]):
        return None
    value = _quantity(text, question, is_called_for=True)
    return value if value and value.kind is Kind.OPTION else None


def _reply(text: str) -> Value | None:
    last = next(iter(_closing(text)), "")
    word = _CONCLUDING_REPLY.match(last) or _REPLY.match(text[:_HEAD].partition("\n")[0])
    return read_reply(word[1]) if word else None


def _name(text: str, question: Question) -> Value | None:
    name = _name_in_opening(text, question) if question.asks_for_name else None
    name = name or _name_in_closing(text)
    if not name:
        return None
    value = read_phrase(tidied(name), question) or read_label(tidied(name))
    return value if word_count(value.shown) <= _MOST_WORDS_OF_A_NAME else None


def _name_in_opening(text: str, question: Question) -> str | None:
    """Read "The capital of Peru is Lima", which repeats the question and adds only a name."""
    sentence = _opening(text)
    alone = _BOLD_ALONE.fullmatch(sentence)
    # A heading such as "Overview" has no full stop, and the text does not take it up.
    if alone and ("." in sentence or alone[1] in text[len(sentence) : _HEAD]):
        return alone[1] if stems(alone[1].lower()) - question.words else None
    last, first = _NAMED_LAST.match(sentence), _NAMED_FIRST.match(sentence)
    readings = [(last[2] or last[3], last[1])] if last else []
    readings += [(first[1] or first[2], first[3])] if first else []
    for name, rest in readings:
        words = stems(rest.lower())
        repeats = len(words & question.words) >= max(2, 2 * len(words - question.words))
        if repeats and stems(name.lower()) - question.words and not NEGATION.search(rest):
            return name
    return None


def _name_in_closing(text: str) -> str | None:
    """Read "Therefore, the thief is **Bob**", or a last line that is a letter in bold."""
    if not text.endswith(_ENDS_BOLD) and not _ENDS_IN_NAME.search(text[-40:]):
        return None
    sentence = "".join(sentences_of(text[-_HEAD:])[-1:])
    if re.fullmatch(r"\*\*\(?[A-J]\)?\*\*", sentence):
        return sentence
    named = _NAMED_LAST.fullmatch(sentence) if _CONCLUDES.match(sentence.lower()) else None
    return named[2] or named[3] if named and not NEGATION.search(named[1]) else None
