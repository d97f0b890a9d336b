"""Finds the answer of a response that marks none, and only says it: "So she makes $18 a day"."""

import re
from functools import lru_cache

from diversity.common.negation import NEGATION
from diversity.finals.labels import read_label, read_reply, word_count
from diversity.finals.notation import MATHS
from diversity.finals.numbers import IN_WORDS, with_decimal_points
from diversity.finals.phrases import read_letter, read_phrase, tidied
from diversity.finals.question import Question, stems
from diversity.finals.readers.base import REMEMBERED, Final, Response, Rule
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
_MOST_WORDS_OF_A_NAME = 3
_NAMED_FIRST = re.compile(rf"(?:\*\*([^*]{{1,40}})\*\*|({_NAME})) (?:is|was) ((?:the|an?) [^,(]+)")
_LIST_ITEM = re.compile(r"[-*•] |\*\*[^*]*+\*\*:|\*\*[^*]*:\*\*")
_SOME, _MOST = 1 / 3, 2 / 3
_LAST_FEW = 4


def read(response: Response) -> Final | None:
    if not response.may_state_answer:
        return None
    text = response.prose[response.working_ends_at :]
    final = concluded(text, response.question, expects_value=response.expects_value)
    return final if final and not response.may_be_code else None


def _final(value: Value | None, sentence: str) -> Final | None:
    return value and Final(value, Rule.CONCLUSION, sentence)


def concluded(text: str, question: Question, *, expects_value: bool = False) -> Final | None:
    """Return the answer that a response states in plain words.

    A number counts only where one is called for: the question asks for it, the response shows its
    working, or the caller `expects_value`. Otherwise a story would have its last year as an answer.
    """
    if question.asks_for_writing and not expects_value:
        return None
    if question.options:
        return _option(text, question) or _reply(text, question)
    if question.asks_yes_or_no and not question.asks_for_quantity:
        return _reply(text, question)
    if question.asks_for_quantity:
        return _quantity(text, question, is_called_for=True)
    may_name = question.asks_for_name
    has_working = "=" in text and _WORKING.search(text, max(0, len(text) - _TAIL))
    if not (may_name or has_working or expects_value) or question.is_open:
        return None
    final = _name(text, question) if may_name else None
    if not final and (has_working or expects_value):
        final = _quantity(text, question, is_called_for=expects_value)
    elif not final and "?" in question.lower and len(text) < _BRIEF:
        words = stems(text.lower())
        repeats = 2 * len(words & question.words) > len(words)
        final = _answer_first(text, text, question) if repeats else None
    return final or (_reply(text, question) if expects_value else None)


def sentences_of(text: str) -> list[str]:
    """Split a text into sentences. A displayed formula stays in the sentence that it ends."""
    if "$$" in text or "\\[" in text or "\\begin" in text:
        text = MATHS.sub(lambda maths: maths[0].replace("\n", " "), text)
    if "\n2. " in text or "\n2) " in text:
        text = _ITEM_NUMBER.sub("", text)
    text = _RUNS_ON.sub(" ", text.replace("\r", "").replace("  \n", "\n").replace(" \n", "\n"))
    text = _FULL_STOP.sub(_end_line, text)
    if "$" in text or "\\" in text or not text.isascii():
        text = _OTHER_STOP.sub(_end_line, text)
    return [one for one in map(str.strip, text.split("\n")) if one]


def _end_line(stop: re.Match[str]) -> str:
    return stop[0] + "\n"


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


@lru_cache(REMEMBERED)
def _quantity(text: str, question: Question, *, is_called_for: bool) -> Final | None:
    """Read the sentence that concludes; else the first, if it answers; else the last."""
    closing, opening = _closing(text), _opening(text)
    if not closing or _BREAKS_OFF.search(closing[0][-20:]):
        return None
    if _GIVES_UP.search(closing[0]) or _GIVES_UP.search(opening) or _HEDGES.search(opening):
        return None
    last_few = [one for one in closing if _MAY_HOLD_VALUE.search(one) and not _is_remark(one)]
    last_few = [one for one in last_few if not _DISOWNED.search(one.lower())][:_LAST_FEW]
    # Working leads up to its answer. Other prose starts with it, and then adds other facts.
    is_working = "=" in text and bool(_WORKING.search(text[-_TAIL:]))
    for sentence in last_few:
        stands_out = "**" in sentence and not _LIST_ITEM.match(sentence)
        concludes = _CONCLUDES.match(sentence.lower()) or _ENDS_IN_FORMULA.search(sentence[-80:])
        is_last = sentence is last_few[0] and not _LIST_ITEM.match(sentence)
        answers = is_last and is_working and _echo(sentence, question) >= _SOME
        if (concludes or stands_out or answers) and (final := _stated(sentence, text, question)):
            return final
        if "=" in sentence:
            break  # A sum is seldom worked out after the answer has been given.
    is_step = "=" in opening and len(closing) > 1
    answers = not is_step and _echo(opening, question) >= (_MOST if is_working else _SOME)
    if (answers or "**" in opening) and (final := _answer_first(opening, text, question)):
        return final
    if is_working or (is_called_for and len(text) < _BRIEF):
        return next(filter(None, (_stated(one, text, question) for one in last_few[:2])), None)
    answers = is_called_for and bool(last_few) and _echo(last_few[0], question) >= _SOME
    return _stated(last_few[0], text, question) if answers else None


def _is_remark(sentence: str) -> bool:
    return sentence.startswith("(") and sentence.endswith((")", ").")) and " " in sentence


def _echo(sentence: str, question: Question) -> float:
    """Return the share of what was asked that a sentence repeats. A value alone needs none."""
    words, asked = stems(sentence.lower()), question.asked_words
    if len(words) <= 1:
        return 1
    return len(asked & words) / len(asked) if asked else _SOME


def _stated(sentence: str, text: str, question: Question) -> Final | None:
    found = stated_in(with_decimal_points(sentence, text[-_HEAD:]), question)
    return _final(found and found[0], sentence)


def _answer_first(sentence: str, text: str, question: Question) -> Final | None:
    found = stated_in(with_decimal_points(sentence, text[-_HEAD:]), question)
    is_answer = found and found[1].is_new and not _DISOWNED.search(sentence.lower())
    return _final(found[0], sentence) if found and is_answer else None


@lru_cache(REMEMBERED)
def _option(text: str, question: Question) -> Final | None:
    closing, opening = _closing(text), _opening(text)
    # A response that goes through the options one by one also begins and ends with a letter.
    is_survey = len(re.findall(r"^\W*[A-J][.):]", text[-_TAIL:], re.MULTILINE)) > 1
    for at, sentence in enumerate(closing[:3]):
        is_entry = is_survey and re.match(r"\W*[A-J][.):]", sentence)
        concludes = len(closing) <= 2 or bool(_CONCLUDES.search(sentence.lower()))
        if not is_entry and (concludes or not at):
            value = chosen_in(sentence, question, by_text=concludes)
            if value:
                return _final(value, sentence)
    if not is_survey and re.match(r"\W*[A-J](?:[.):*]|$)", opening):
        return _final(read_letter(tidied(opening), question), opening)
    if not any(character.isdigit() for character in question.options["A"]):
        return None
    final = _quantity(text, question, is_called_for=True)
    return final if final and final.value.kind is Kind.OPTION else None


def _reply(text: str, question: Question) -> Final | None:
    """Read a yes or no that concludes the response, or opens it."""
    last, first = next(iter(_closing(text)), ""), text[:_HEAD].partition("\n")[0]
    word = _CONCLUDING_REPLY.match(last) or _REPLY.match(first)
    value = read_phrase(word[1], question) if word and read_reply(word[1]) else None
    is_offered = not question.options or (value and value.kind is Kind.OPTION)
    return _final(value, word[1]) if word and is_offered else None


def _name(text: str, question: Question) -> Final | None:
    """Read "The capital of Peru is Lima", which repeats the question and adds only a name."""
    sentence = _opening(text)
    last, first = _NAMED_LAST.match(sentence), _NAMED_FIRST.match(sentence)
    readings = [(last[2] or last[3], last[1])] if last else []
    readings += [(first[1] or first[2], first[3])] if first else []
    for name, rest in readings:
        words = stems(rest.lower())
        repeats = len(words & question.words) >= max(2, 2 * len(words - question.words))
        if repeats and stems(name.lower()) - question.words and not NEGATION.search(rest):
            value = read_phrase(tidied(name), question) or read_label(tidied(name))
            return _final(value, name) if word_count(value.shown) <= _MOST_WORDS_OF_A_NAME else None
    return None
