"""Finds the part of each response that is compared."""

from collections.abc import Sequence
from typing import NamedTuple

from dashboard.batches import sent
from dashboard.batches.records import Phase, is_usable
from diversity.ideas import compared_part


class Responses(NamedTuple):
    # The usable ones by position, with their reasoning set aside.
    answers: dict[int, str]
    # The positions of those that ended before their answer came.
    cut_off: list[int]
    # Whether any text that was sent is not compared.
    is_trimmed: bool


def read(phases: Sequence[Phase], marker: str = "") -> Responses:
    answers, cut_off, is_trimmed = {}, [], False
    for position, phase in enumerate(phases):
        if is_usable(phase):
            facts = sent.of_response(phase)
            answer = compared_part(
                phase["response"],
                ran_out="cut_off" in facts,
                has_given_answer="answer" in facts,
                marker=marker,
            )
            is_trimmed = is_trimmed or answer != phase["response"]
            if answer is None:
                cut_off.append(position)
            else:
                answers[position] = answer
    return Responses(answers, cut_off, is_trimmed)
