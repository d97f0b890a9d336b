"""Finds the places where a response says that its answer follows."""

import re
from enum import Enum, auto
from typing import NamedTuple


class Sign(Enum):
    """How an answer is announced, which decides what may count as one."""

    BOX = auto()
    TAG = auto()
    HEADED = auto()
    """After "Answer:" or "the final answer is"."""
    SAID = auto()
    """After "the answer is", which prose also says of things that are no answers."""
    VALUE = auto()
    """After "the result is" or "A:", where only a number, a formula or an option counts."""


class Marker(NamedTuple):
    start: int
    """Where the answer begins."""
    end: int | None
    """Where it ends, if it is enclosed."""
    sign: Sign


_MOST_OF_A_WORD = 6
_LONGEST_ENCLOSED = 2000
_LAST_LINES = 160

_ANSWER = ("respuesta", "resposta", "risposta", "antwo", "jawab", "cevap", "jibu")
_ANSWER_ABROAD = (
    *("réponse", "odpowied", "đáp án", "đáp số", "ответ", "відповід", "απάντηση", "תשובה"),
    *("答", "正解", "故选", "정답", "답", "إجابة", "جواب", "پاسخ", "उत्तर", "जवाब", "উত্তর", "సమాధానం"),
    "คำตอบ",
)
_RESULT = ("result", "ergebnis", "option is", "choice is", "correct option", "correct choice")
_RESULT_ABROAD = ("résultat", "результат", "结果", "結果", "결과", "النتيجة", "परिणाम", "ผลลัพธ์")
_VERBS = (
    r"is|are|(?:would|should|must|will|has to|seems to|appears to) be|remains|becomes|es|sería|est"
    r"|ist|lautet|é|è|adalah|ni|là|to(?= \d)|равен|будет|είναι|هي|هو|היא|है|হল|হলো"
)
_LINK = re.compile(
    # The word's ending, and what may qualify it: "answer to your question", "respuesta final".
    r"(?:s|rt|ord|an(?:nya)?|ado|ź|ь|ом|案|え| choice| option)?(?![a-z])"
    r"(?: (?:final|finale|correcta|correcte|correta|corretta|akhir|here|then|النهائية|الصحيحة)"
    r"|สุดท้าย| (?:to|for) (?:the|this|your) (?:\w+ )?(?:question|problem|puzzle|riddle)"
    r"| to [\"“][^\n\"”]{1,200}[\"”]| \([^()\n]{1,40}\)"
    r"| in (?:\w+ ){0,3}(?:format|form|terms))?[*_}\" \xa0]*+(?P<bracket>】)?"
    rf"(?:(?P<verb>(?:{_VERBS})(?![a-zé])|应该?[是为选]|[是为為选は은는]|คือ)[*_ ,、]*+)?"
    r"(?P<colon>[:：]|[=→|]|[-—–](?= ))?"
)
_HEADING = re.compile(r"(?:^|\n)[#*_\d. ✅]*+(?:\w+ )?$")
_FINAL = re.compile(r"(?:final|correct|right|最终|最終|최종)[* ]*$")
_DISOWNED = re.compile(
    r"(?:\b(?:their|his|her|your|if the|whether the|previous|original|initial|first|wrong|incorrect"
    r"|different|common|intuitive|tempting|naive|no|an|each|that)|['’]s|s['’]) (?:final )?$"
    r"|[a-z_回问問]$"
)
# What the answer would be to another question.
_ELSEWHERE = re.compile(r"\b(?:classic|note:|otherwise|if it were|if there were|had been)[^.\n]*$")
_IS_CORRECT = re.compile(
    r"(?:option|choice) \**(\(?[a-j]\)?)\** is (?:the )?(?:correct|right|best)"
)
_BOX = re.compile(r"(?:boxed|\\fbox)(?:\s?\{| (\d{1,30})(?=\$))")
_BRACE = re.compile(r"\\.|[{}]")
_TAG = re.compile(r"<(answer|final_answer|final|solution)>|<\|begin_of_box\|>")
_LINE = re.compile(
    r"\n(?:(?P<value>####(?= ?\S+ *(?:\r?\n|$))|a:(?=.*$)|ans[.:])|[*#_ ]*+(?:final )?"
    r"(?:verdict|label|decision|prediction|classification|sentiment|category|choice)\**:)"
)
_DOUBLE_BRACKETS = re.compile(r"\[\[([\w>=. ]{1,12})\]\]\W*$")


def markers_in(text: str) -> list[Marker]:
    """Return the last few markers of a text, the last first."""
    # Only this letter grows in lower case, which would shift every position.
    lower = text.replace("İ", "I").lower()
    found = _after_word(lower, "answer", is_answer=True) if "answer" in lower else []
    # There are too many other languages to search all of a long text for each.
    ends = lower if len(lower) < 4 * _LAST_LINES else lower[:80] + lower[-3 * _LAST_LINES :]
    is_ascii = ends.isascii()
    for word in _ANSWER if is_ascii else _ANSWER + _ANSWER_ABROAD:
        if word in ends:
            found += _after_word(lower, word, is_answer=True)
    tail = "\n" * (len(text) < _LAST_LINES) + lower[-_LAST_LINES:]
    for word in _RESULT if is_ascii else _RESULT + _RESULT_ABROAD:
        if word in tail:
            found += _after_word(lower, word.removesuffix(" is"), is_answer=False)
    for line in _LINE.finditer(tail) if "\n" in tail else ():
        start = len(text) - len(tail) + line.end()
        found.append(Marker(start, None, Sign.VALUE if line["value"] else Sign.HEADED))
    if "{" in text or "\\" in text:
        found += _boxes(text)
    if "<" in text:
        found += _tags(lower)
    for hint, pattern in (("]", _DOUBLE_BRACKETS), (" is ", _IS_CORRECT)):
        pick = hint in tail[-60:] and pattern.search(lower, max(0, len(text) - 60))
        if pick:
            found.append(Marker(*pick.span(1), Sign.HEADED))
    return sorted(found, key=lambda marker: -marker.start) if found else found


def _last_places(text: str, word: str) -> list[int]:
    places = [text.rfind(word)]
    while places[-1] >= 0 and len(places) <= _MOST_OF_A_WORD:
        places.append(text.rfind(word, 0, places[-1]))
    return places[:-1]


def _after_word(lower: str, word: str, *, is_answer: bool) -> list[Marker]:
    found = []
    for at in _last_places(lower, word):
        link = _LINK.match(lower, at + len(word))
        if not link:
            continue
        verb, colon = link["verb"], link["colon"] or link["bracket"]
        # Hindi, Turkish and others put the verb after the number.
        is_unlinked = (
            word != "answer" and is_answer and lower[link.end() : link.end() + 1].isdigit()
        )
        before = lower[max(0, at - 24) : at]
        is_heading = lower.startswith(("\n", "\r"), link.end()) and _HEADING.search(before)
        if not (verb or colon or is_heading or is_unlinked) or _DISOWNED.search(before):
            continue
        if verb and not colon and _ELSEWHERE.search(lower[max(0, at - 100) : at]):
            continue
        if colon == "=" and not _HEADING.search(before):
            continue
        sign = Sign.HEADED if colon or not verb or _FINAL.search(before) else Sign.SAID
        found.append(Marker(link.end(), None, sign if is_answer else Sign.VALUE))
    return found


def _boxes(text: str) -> list[Marker]:
    found = []
    for at in _last_places(text, "boxed") or _last_places(text, "\\fbox"):
        box = _BOX.match(text, at)
        if box and box[0].endswith("{"):
            end = _closing_brace(text, box.end())
            found += [] if end is None else [Marker(box.end(), end, Sign.BOX)]
        elif box:
            found.append(Marker(*box.span(1), Sign.BOX))
    return found


def _closing_brace(text: str, start: int) -> int | None:
    depth = 1
    for brace in _BRACE.finditer(text, start, start + _LONGEST_ENCLOSED):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return brace.start()
    return None


def _tags(lower: str) -> list[Marker]:
    tags = list(_TAG.finditer(lower))
    if not tags:
        return []
    start = tags[-1].end()
    end = lower.find(f"</{tags[-1][1]}>" if tags[-1][1] else "<|end_of_box|>", start)
    return [Marker(start, None, Sign.HEADED) if end < 0 else Marker(start, end, Sign.TAG)]
