"""Finds the part of each response that is compared."""

from collections.abc import Sequence
from typing import NamedTuple

from dashboard.batches import sent
from dashboard.batches.records import Phase, is_usable
from diversity.finals import states_final_answer
from diversity.reasoning import split_reasoning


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
            _, answer, ends_in_reasoning = split_reasoning(phase["response"])
            is_trimmed = is_trimmed or answer != phase["response"]
            if ends_in_reasoning or _ran_out_before_answering(phase, answer, marker):
                cut_off.append(position)
            else:
                answers[position] = answer
    return Responses(answers, cut_off, is_trimmed or bool(cut_off))


def _ran_out_before_answering(phase: Phase, text: str, marker: str) -> bool:
    facts = sent.of_response(phase)
    return "cut_off" in facts and "answer" not in facts and not states_final_answer(text, marker)
