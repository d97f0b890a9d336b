"""Ideas: the groups of responses that give the same answer."""

from collections.abc import Iterable, Mapping
from typing import Any

from diversity.comparers import chain
from diversity.comparers.base import Answers, Ideas
from diversity.finals import states_final_answer
from diversity.formats.usage import is_cut_off
from diversity.formats.values import as_text, field_name
from diversity.reasoning import split_reasoning
from diversity.records import why_unusable

__all__ = ["Ideas", "group_answers"]


def group_answers(responses: Iterable[str | Mapping[str, Any] | None], prompt: str = "") -> Ideas:
    """Group responses by the first comparer that applies: structure, code, final answer, wording.

    A response is a text, or a record's phase: `response` with any of `error`, `finish_reason`,
    `answer` and `correct`. One that is None, blank, withheld, failed or cut off before its answer
    has no idea, and nor has one that is unread.
    """
    if isinstance(responses, str):
        raise TypeError("responses must be a list of strings, not one string")
    responses = list(responses)
    read = [_read(response, prompt) for response in responses]
    usable = {at: text for at, (text, _) in enumerate(read) if text}
    if not usable:
        return Ideas.from_keys("wording", [None] * len(read))
    given = [read[at][1] for at in usable]
    answers = Answers(prompt, list(usable.values()), given=given if any(given) else None)
    answers.grades = [_grade_of(responses[at]) for at in usable]
    comparer, found = chain.compare(answers)
    idea_of = dict(zip(usable, found.idea_of, strict=True))
    finals = dict(zip(usable, found.finals, strict=False))
    read_by = dict(zip(usable, found.read_by, strict=False))
    positions = range(len(read))
    return Ideas(
        comparer.name,
        tuple(map(idea_of.get, positions)),
        tuple(map(finals.get, positions)),
        tuple(map(read_by.get, positions)),
        is_in_doubt=found.is_in_doubt,
        unread=tuple(at for at in usable if idea_of[at] is None),
        sure=found.is_sure,
    )


def compared_part(
    response: str,
    *,
    ran_out: bool = False,
    has_given_answer: bool = False,
    marker: str = "",
    prompt: str = "",
) -> str | None:
    """Return a response without its reasoning, or None if it ended before its answer came.

    `ran_out` says that the model reached its limit of tokens.
    """
    _, answer, ends_in_reasoning = split_reasoning(response, prompt)
    may_lack_answer = ran_out and not has_given_answer
    if ends_in_reasoning or (may_lack_answer and not states_final_answer(answer, marker)):
        return None
    return answer


def _grade_of(response: str | Mapping[str, Any] | None) -> bool | None:
    grade = response.get("correct") if isinstance(response, Mapping) else None
    return bool(grade) if grade in (True, False) else None


def _read(response: str | Mapping[str, Any] | None, prompt: str) -> tuple[str | None, str | None]:
    """Return the text to compare if there is one, and the final answer if the sender gave it."""
    if response is None or isinstance(response, str):
        text = None if why_unusable(response) else compared_part(response or "", prompt=prompt)
        return text, None
    fields = response.items() if isinstance(response, Mapping) else ()
    phase = {field_name(key): value for key, value in fields}
    if phase.get("error"):
        return None, None
    text = phase.get("response")
    if "response" not in phase or not (text is None or isinstance(text, str)):
        raise TypeError("a response must be a string, or a dict with a string under 'response'")
    if text is None or why_unusable(text):
        return None, None
    given = as_text(phase.get("answer")).strip() or None
    ran_out = is_cut_off(phase.get("finish_reason"))
    return compared_part(text, ran_out=ran_out, has_given_answer=bool(given), prompt=prompt), given
