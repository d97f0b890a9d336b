"""Leaves out calls that read the task without answering it: graders and routers.

Taken for students, graders make a false collapse and a router makes false diversity.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from dashboard.traces.grouping import Call

# An answer up to this long, and this many times shorter than every other, is a label.
LABEL_CHARACTERS = 60
LABEL_RATIO = 4

# English words tell what a call is for, though none of them alone decides.
# Instructions say what a call is for at their start or their end, around any documents.
_LOOKED_AT = 1_000
# A router says where to go, and perhaps why in a sentence or two.
_ROUTING_CHARACTERS = 400

_ROUTER_NAME = re.compile(
    r"(?<![a-z])(route|routing)(?![a-z])|router|triage|dispatch|classif|supervisor|orchestrat"
)
_GUARDRAIL_NAME = re.compile(r"guardrails?(?![a-z])")
_AROUND_A_GUARDRAIL = re.compile(r"with(out)?[\W_]?guardrail")
_ROUTING = re.compile(
    r"\b(route|router|routing|dispatch\w*|triage|classify|classifier)\b"
    r"|\b(which|pick|choose|select)\b[^.\n]{0,40}\b(expert|specialist|agent|team|department)s?\b"
)
_GRADING = re.compile(r"\b(grader|grading|relevan(t|ce)|document|passage|chunk|snippet|excerpt)\b")
_VERDICT = r"(yes|no|true|false|(not |ir)?relevant|pass|fail)\b"
_SCORE = r"(10|\d(\.\d+)?)( ?/ ?(5|10))?"
_BARE_VERDICT = re.compile(r"\W*(yes|no|(not |ir)?relevant)\W*")
_GRADE = re.compile(
    rf"\W*{_VERDICT}|\W*{_SCORE}\W*$|.{{0,120}}relevan(t|ce)"
    rf"|.*\b(\w*score|grade|verdict|rating|useful)\W{{1,5}}({_VERDICT}|\d)"
)
_OPEN_QUESTION = re.compile(r"\W*(question\W+)?(what|which|who|where|when|why|how|explain)\b")


def without_graders(calls: Sequence[Call]) -> list[Call]:
    """Leave out one student's verdicts on several documents, each of which is a task of its own."""
    grading = [c for c in calls if c.facts.grades and not (c.is_declared or c.batch_id)]
    documents = defaultdict(set)
    for call in grading:
        documents[call.student].add(call.facts.instructions)
    graders = {call for call in grading if len(documents[call.student]) > 1}
    return [call for call in calls if call not in graders]


def without_routers(students: list[Call], calls: Sequence[Call]) -> list[Call]:
    """`calls` has every step of the students, which shows when each of them began."""
    remaining = sorted(students, key=lambda call: call.order)
    while len(remaining) > 1 and _is_router(remaining[0], remaining[1:], calls):
        calls = _of_others(remaining.pop(0), calls)
    return [call for call in students if call in remaining]


def _is_router(first: Call, rest: Sequence[Call], calls: Sequence[Call]) -> bool:
    """A router is done before anyone else starts, and is set apart in what it is told and says."""
    if first.is_declared or not first.answered:
        return False
    if any(call.facts.start < first.facts.end for call in (*rest, *_of_others(first, calls))):
        return False
    if all(call.routing_hints < first.routing_hints for call in rest):
        return True
    if any(call.facts.instructions == first.facts.instructions for call in rest):
        return False
    return _ran_together(rest) or _says_only_a_label(first, rest)


def _of_others(first: Call, calls: Sequence[Call]) -> list[Call]:
    own = (first.seat, first.facts.instructions)
    return [call for call in calls if (call.seat, call.facts.instructions) != own]


def _ran_together(calls: Sequence[Call]) -> bool:
    return len(calls) > 1 and all(b.facts.start < a.facts.end for a, b in pairwise(calls))


def _says_only_a_label(first: Call, rest: Sequence[Call]) -> bool:
    answers = [call.facts for call in rest if call.answered]
    if first.facts.calls_tools:
        return bool(answers) and not any(facts.calls_tools for facts in answers)
    length = first.facts.answer_length
    is_short = bool(answers) and length <= LABEL_CHARACTERS
    return is_short and all(facts.answer_length >= length * LABEL_RATIO for facts in answers)


def names_a_router(name: str) -> bool:
    return bool(_ROUTER_NAME.search(name.lower()))


def names_a_guardrail(name: str) -> bool:
    lower = name.lower()
    return bool(_GUARDRAIL_NAME.search(lower)) and not _AROUND_A_GUARDRAIL.search(lower)


def asks_to_route(instructions: str, answer: str) -> bool:
    return len(answer) <= _ROUTING_CHARACTERS and bool(_ROUTING.search(_ends(instructions)))


def is_grading(instructions: str, task: str, answer: str) -> bool:
    """Tell a verdict on a document from an answer to the task."""
    said = answer[:_LOOKED_AT].lower()
    asked = _ends(task)
    if _BARE_VERDICT.fullmatch(said) and _OPEN_QUESTION.match(asked) and "yes" not in asked:
        return True
    return bool(_GRADING.search(_ends(instructions)) and _GRADE.match(said))


def _ends(text: str) -> str:
    return f"{text[:_LOOKED_AT]}\n{text[_LOOKED_AT:][-_LOOKED_AT:]}".lower()
