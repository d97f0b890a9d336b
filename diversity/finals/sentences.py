"""Finds the value that one sentence states: 150 km, in "It goes 150 km in 2.5 hours"."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from diversity.common.negation import NEGATION
from diversity.finals.formulas import FUNCTIONS
from diversity.finals.maths import read_maths
from diversity.finals.moments import MONTH
from diversity.finals.notation import MATHS, plain
from diversity.finals.numbers import DIGITS, IN_WORDS, SCALES
from diversity.finals.phrases import option_saying, read_phrase, tidied
from diversity.finals.question import Question, stems
from diversity.finals.units import CURRENCY, read_unit
from diversity.finals.value import Value

LONGEST_SENTENCE = 500

# Marks of our own, for a stretch of LaTeX and for bold text. They are no letters.
_OPEN, _CLOSE, _BOLD = "⟦", "⟧", "⁑"
_BOLD_SPAN = re.compile(r"\*\*(?=\S)([^*\n]{1,120})\*\*")
_TERM = (
    rf"(?:{CURRENCY}?(?:{DIGITS})(?::\d+)?(?:[eE][-+]?\d+)?|[√π∞]|(?:{FUNCTIONS}|pi)(?![a-z])"
    r"|(?<![A-Za-z'])[A-Za-z](?![A-Za-z'.]\w|[A-Za-z]))"
)
_OPERAND = rf"(?:[-(\[{{]*+{_TERM}[)\]}}%°]*+)++"
_RUN = re.compile(
    rf"{_OPEN}([^{_CLOSE}]*+){_CLOSE}|(?<![A-Za-z\d_.^])(?<![A-Za-z]-)"
    rf"({_OPERAND}(?:(?: ?[-+*/^=≈<>≤≥±] ?| x |,(?=[^()]*+\)|\d\d?\b) ?| (?=\d+/\d)){_OPERAND})*+)"
)
_HOLDS_VALUE = re.compile(r"[\dπ∞∅=+^/]")
_SPELLED = re.compile(rf"\b(?:(?!one\b)|(?<=is )|(?<=only )){IN_WORDS}(?:[ -]{IN_WORDS})?", re.I)
_SCALE = "|".join(sorted(SCALES, key=len, reverse=True))
_UNIT = re.compile(
    rf"( ?(?:{_SCALE})(?![a-z]))?"
    r"( ?[ap]\.?m\b| (?:and )?(?=hours?|feet)\w+ (?:and )?\d+ (?:min|inch)\w*)?"
    r"( ?(?:square |cubic |degrees (?=[CF]))?[^\s\d,.。;:()⟦⁑=]+(?:\^\d)?(?: per \w+)?)?"
)
_JOINED = re.compile(r" ?(?:,|,? ?(?:and|or|und|oder|et|ou|y|и|или|和|或)) ?")
_LINK = re.compile(
    r"(?:\b(?:is|are|be|was|were|equals?|get|gives|of|answer|es|son|est|ist|sind|beträgt|é|равн[аоы])"
    r"|[=≈:是为為は])(?: (?:approximately|about|exactly|equal to|indeed|still|just|only))?[ ⁑]*$"
)
_NOT_A_VALUE = re.compile(
    rf"(?:\b(?:(?i:step|case|agent|solution|equation|option|part|figure|method)s?|{MONTH})|\bnot"
    r"|(?:instead of|than|to the)(?: the)? usual|instead of(?: the)?|than|divide by|n't)[ ⁑(#]*$"
)
_CIRCUMSTANCE = re.compile(
    r"\b(?:from|in|for|at|on|with|after|over|per|every|out of)(?: the| his| her| their| all)? $"
)
_CHANGE = re.compile(
    r"\b(?:(increased?|rose|grew|up)|decreased?|declined?|fell|dropped|down) (?:by|of) "
    r"(?:approximately |about )?⁑?$"
)
_YEAR = re.compile(r"\b(?:[Ii]n|[Aa]s of|[Ss]ince|until|by|[Tt]he) (?:1\d|20)\d\d$")
_DATE = re.compile(rf"\b(?:{MONTH})\.? \d|\d(?:st|nd|rd|th)? (?:of )?(?:{MONTH})\b")
_REMARK = re.compile(r" \((?=[^()]*[A-Za-z]{2})[^()⟦⁑=]*\)(?! ?[-+*/=])")
_SO = re.compile(
    r" (?=we (?:have|get) ⟦)|[,;] (?:and )?(?:so|thus|therefore|hence|which means|meaning|giving)\b"
)
_SIDE_CLAUSE = re.compile(
    r",? (?:because|since|where|when|whereas|while|unlike|compared|as shown|which (?:occurs|happens"
    r"|is (?:achieved|attained))|achieved|attained|assuming)\b|, (?:or|with|as|not|but|i\.e)\b"
)


class Mention(NamedTuple):
    text: str
    is_bold: bool
    is_result: bool
    """It is worked out, or follows a word such as "is"."""
    is_new: bool
    """The question did not give it."""
    is_worked: bool
    """It is the right side of an equation."""
    is_counted: bool
    """The things that the question counts follow it."""
    is_circumstance: bool
    """It only says when, where or from what, as in "after 3 days"."""


def stated_in(sentence: str, question: Question) -> tuple[Value, Mention] | None:
    """Return the number or formula that a sentence states, and how it does."""
    sentence = MATHS.sub(_stretch, sentence)
    if len(sentence) > LONGEST_SENTENCE or _DATE.search(sentence):
        return None
    text = _REMARK.sub("", plain(_BOLD_SPAN.sub(rf"{_BOLD}\1{_BOLD}", sentence)))
    last_clause = _SO.split(text)[-1]
    for clause in dict.fromkeys([_SIDE_CLAUSE.split(last_clause)[0], last_clause, text]):
        mentions = sorted(_mentions(clause, question), key=_evidence)
        if not mentions:
            continue
        *others, best = mentions
        rivals = [
            one for one in others if _evidence(one) == _evidence(best) and one.text != best.text
        ]
        if rivals and not best.is_result:
            return None
        if rivals and not best.is_worked and " and " in clause and not question.asks_for_quantity:
            # "The area is 12 and the perimeter is 14": either may be what was asked.
            best = best._replace(text=", ".join(one.text for one in [*rivals, best]))
        value = read_maths(best.text, ordered=question.asks_for_order)
        # A formula may only be spoken of, as in "to find the value of tan 2x".
        if not value or (value.symbols and not (best.is_result or best.is_bold)):
            return None
        return option_saying(value, question) or value, best
    return None


def _evidence(mention: Mention) -> tuple[bool, ...]:
    """Of two mentions, the one with the earlier kind of evidence is the answer."""
    return (
        mention.is_bold and mention.is_new,
        mention.is_new,
        mention.is_counted,
        not mention.is_circumstance,
        mention.is_result,
        ", " not in mention.text,
    )


def _stretch(maths: re.Match[str]) -> str:
    return _OPEN + maths[maths.lastindex or 0].strip().rstrip(".,") + _CLOSE


def _mentions(clause: str, question: Question) -> Iterator[Mention]:
    runs = [run for run in _RUN.finditer(clause) if _HOLDS_VALUE.search(run[0])]
    spelled = list(_SPELLED.finditer(clause)) if question.counted or not runs else []
    counted = [run for run in spelled if _is_counted(clause, run.end(), question)]
    runs = sorted([*runs, *counted], key=re.Match.start) if runs else spelled
    listed: list[str] = []
    first = 0
    for at, run in enumerate(runs):
        first = first if listed else run.start()
        written = _balanced(run[run.lastindex or 0].strip())
        if at + 1 < len(runs) and _JOINED.fullmatch(clause, run.end(), runs[at + 1].start()):
            listed.append(written)
            continue
        if written.count("=") > 1 or re.match(r"[^=]*[-+][^=]*=", written):
            listed = []  # In "a=2 and b=3 and a+b=5", the last is the result of the others.
        before = clause[max(0, first - 30) : first]
        *lefts, right = re.split("[=≈→]", written)
        text = ", ".join([*listed, written]) if listed else right.strip()
        is_worked = bool(lefts) or before.rstrip(" " + _BOLD).endswith("=")
        is_year = _YEAR.search(f"{before}{text}") and not question.words & {"year", "when"}
        is_adjective = re.match(r"-[a-z]{2}|s\b", clause[run.end() :])
        if not is_year and not is_adjective and not _NOT_A_VALUE.search(before):
            is_given = set(re.findall(DIGITS, text.replace(",", ""))) <= question.numbers
            is_result = is_worked or bool(_LINK.search(before))
            is_last = not any(map(str.isalnum, clause[run.end() :]))
            is_counted = "=" not in clause and _is_counted(clause, run.end(), question)
            is_spelled = is_counted and text.isalpha()
            change = _CHANGE.search(before)
            sense = "" if not change else " increase" if change[1] else " decrease"
            yield Mention(
                text=text + _unit_after(clause, run.end()) + sense,
                is_bold=clause.count(_BOLD, 0, run.end()) % 2 == 1,
                is_result=is_result,
                is_new=is_spelled or not is_given or (is_result and is_last) or bool(lefts),
                is_worked=is_worked,
                is_counted=is_counted,
                is_circumstance=bool(_CIRCUMSTANCE.search(before)),
            )
        listed = []


def _is_counted(clause: str, end: int, question: Question) -> bool:
    following = clause[end : end + 40].replace(_BOLD, "").lower().replace(".", " . ").split()[:2]
    return any(word[:4] in question.counted for word in takewhile(str.isalpha, following))


def _balanced(run: str) -> str:
    extra = run.count("(") + run.count("[") - run.count(")") - run.count("]")
    return run.removeprefix("(") if extra > 0 else run.removesuffix(")") if extra else run


def _unit_after(clause: str, end: int) -> str:
    words = _UNIT.match(clause[end : end + 60].replace(_BOLD, ""))
    if not words:
        return ""
    scale, rest, unit = words.groups("")
    return scale + (rest or (unit if unit.strip() != "in" and read_unit(unit.strip()) else ""))


def chosen_in(sentence: str, question: Question, *, by_text: bool = True) -> Value | None:
    """Return the one option that a sentence names by its letter or by its text."""
    text = plain(sentence[:LONGEST_SENTENCE])
    letters = {"".join(found) for found in _NAMED_LETTER.findall(text)}
    if not letters and by_text:
        lower = text.lower()
        said = {
            letter: own.shown.lower()
            for letter, own in question.option_labels.items()
            if own.shown.lower() in lower and stems(own.shown)
        }
        longest = max(said.values(), key=len, default="")
        if not re.search(rf"(?<![a-z]){re.escape(longest)}(?![a-z])", lower):
            return None
        letters = {letter for letter, own in said.items() if own == longest or own not in longest}
        text = lower.replace(longest, "")
    if len(letters) != 1 or NEGATION.search(text.lower()) or _REJECTED.search(text):
        return None
    return read_phrase(tidied(letters.pop()), question)


_NAMED_LETTER = re.compile(
    r"(?<![\w)])\(([A-J])\)|"
    r"(?:\b(?i:option|choice|choose|pick|select|go with)|选项?|選) ?([A-J])(?![A-Za-z])"
    r"|(?:^|\b(?:is|be):? )([A-J])(?:[.):]|$)|^([A-J]) is (?:the )?(?:correct|right|best)"
)
_REJECTED = re.compile(r"\b(?:incorrect|wrong|eliminat|ruled? out|unlikely|if )", re.IGNORECASE)
