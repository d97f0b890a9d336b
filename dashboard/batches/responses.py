"""Finds the part of each response that is compared."""

from collections.abc import Iterable
from typing import NamedTuple

from dashboard.batches.records import Phase
from diversity.ideas import compared_part


class Responses(NamedTuple):
    # The usable ones by position, with their reasoning set aside.
    answers: dict[int, str]
    # The positions of those that ended before their answer came.
    cut_off: list[int]
    # Whether any text that was sent is not compared.
    is_trimmed: bool


def read(phases: Iterable[Phase], marker: str = "", prompt: str = "") -> Responses:
    answers, cut_off, is_trimmed = {}, [], False
    known: dict[tuple[str, bool, bool], str | None] = {}
    for position, phase in enumerate(phases):
        if phase.response and phase.is_usable:
            text, ran_out, has_answer = phase.response, phase.is_cut_off, phase.answer is not None
            if (said := (text, ran_out, has_answer)) not in known:
                known[said] = compared_part(
                    text, ran_out=ran_out, has_given_answer=has_answer, marker=marker, prompt=prompt
                )
            answer = known[said]
            is_trimmed = is_trimmed or answer != phase.response
            if answer is None:
                cut_off.append(position)
            else:
                answers[position] = answer
    return Responses(answers, cut_off, is_trimmed)
