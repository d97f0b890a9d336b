"""Says whether a response is right, and what grade its batch gets.

`is_right` weighs the evidence: a late grade, the sender's `correct`, and `expected`. Its results
are stored as `Batch.facts["correct"]`, which is the only place that pages and figures read.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from dashboard.batches.models import AGREED, UNGRADED, Batch, Content, Grade
from dashboard.common import json_size
from diversity.comparers.structure.grading import answer_field, are_right_calls, calls_in
from diversity.comparers.structure.grouping import group_by_structure
from diversity.finals import is_correct


class Expected:
    """A batch's right answers, as a late grade or else its record gave them."""

    def __init__(self, batch: Batch, content: Content) -> None:
        right = content.late_expected or content.task.expected or []
        self.is_given = bool(right)
        # Only running it can show that a program is right.
        right = [] if batch.compared_by == "code" else right
        written = [each if isinstance(each, str) else json.dumps(each) for each in right]
        self._calls = [each for each in written if calls_in(each)]
        right = [each for each, text in zip(right, written, strict=True) if text not in self._calls]
        self._texts = [each for each in right if isinstance(each, str)]
        self._objects = [found for found in map(_as_object, right) if found]
        self._batch, self._content = batch, content

    def matches(self, position: int, text: str) -> bool | None:
        """Hold a usable response against them. None means that neither result can be shown."""
        content, overrule = self._content, self._batch.domain.overrule
        given = answer = content.phases[position].answer
        if given is None and self._texts and not overrule.marker:
            given = answer_field(text, overrule.fields)
        if given is None and self._batch.compared_by == "structure" and content.finals:
            given = content.finals[position]
        whole = text if answer is None else answer
        grades = [_equals(whole, right, overrule.fields) for right in self._objects]
        grades += [are_right_calls(whole, right) for right in self._calls]
        if self._texts and not any(grade is not None for grade in grades):
            grades = [is_correct(text, self._texts, content.prompt, overrule.marker, given)]
        return True if any(grades) else False if grades and None not in grades else None


def is_right(
    batch: Batch, content: Content, position: int, text: str | None, expected: Expected
) -> bool | None:
    """Return a response's grade, or None if nothing shows it. Only a usable one has a `text`."""
    late: list[bool | None] | None = (batch.late_grades or {}).get("correct")
    if late and late[position] is not None:
        return late[position]
    if (senders := content.phases[position].correct) is not None:
        return senders
    return expected.matches(position, text) if expected.is_given and text is not None else None


def grade_of(correct: Sequence[bool | None], fewest: int = 2) -> str | None:
    graded = [each for each in correct if each is not None]
    if len(graded) < fewest:
        return None
    if all(graded):
        return Grade.ALL_RIGHT.value
    return Grade.MIXED.value if any(graded) else Grade.ALL_WRONG.value


def idea_grade_of(batch: Batch) -> str | None:
    """Return `Batch.idea_grade`. One graded response speaks for its idea, and ties must concur."""
    if batch.verdict not in AGREED or not batch.idea_of or "correct" not in (batch.facts or ()):
        return None
    ideas = defaultdict(list)
    for idea, correct in zip(batch.idea_of, batch.fact("correct"), strict=True):
        if idea is not None:
            ideas[idea].append(correct)
    most = max(map(len, ideas.values()), default=0)
    grades = {grade_of(idea, fewest=1) for idea in ideas.values() if len(idea) == most}
    grade = None if None in grades else grades.pop() if len(grades) == 1 else Grade.MIXED.value
    return None if grade == batch.grade else grade or UNGRADED


def _as_object(right: str | dict[str, Any]) -> dict[str, Any] | None:
    if isinstance(right, dict):
        return right
    with suppress(ValueError, RecursionError):
        return json_size.loads(right) if right.lstrip().startswith("{") else None
    return None


def _equals(text: str, right: dict[str, Any], fields: Sequence[str]) -> bool | None:
    if "{" not in text:
        return None
    # What `expected` does not mention cannot make a response wrong.
    ideas = group_by_structure([text, json.dumps(right)], fields or list(right))
    return None if ideas is None else ideas.count == 1
