"""How many of a batch's students are asked, and what their answers come to."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, get_args

from diversity.formats.usage import is_cut_off
from diversity.harness.phases import (
    AsyncReasonFn,
    IsolationResult,
    PhaseResult,
    ReasonFn,
    ask_all,
    ask_all_async,
)
from diversity.ideas import compared_part
from diversity.records import STOPPED_EARLY, score_and_medoid
from diversity.voting import EarlyStop, Selection, is_spared, majority, vote


@dataclass
class TaggedResult(IsolationResult):
    """A batch under an early stop. Its tag tells the dashboard how its size came about."""

    tags: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Sampler:
    """Bad settings are refused here, before any model call is paid for."""

    threshold: float
    ngram_size: int = 3
    select: Selection = "medoid"
    stop_early: EarlyStop | None = None
    max_concurrency: int = 1
    asks_all: bool = False

    def __post_init__(self) -> None:
        check_scoring(self.threshold, self.ngram_size)
        check_concurrency(self.max_concurrency)
        if self.select not in get_args(Selection):
            raise ValueError(f"select must be medoid, majority or vote, not {self.select!r}")
        if not isinstance(self.stop_early, EarlyStop | None):
            raise TypeError("stop_early must be a diversity.voting.EarlyStop, such as EarlyStop()")

    def for_one_task(self) -> "Sampler":
        """Draw whether the task is asked in full, before any answer could sway that."""
        return replace(self, asks_all=is_spared(self.stop_early))

    def ask(self, prompt: str, plan: list[PhaseResult], reason_fn: ReasonFn) -> IsolationResult:
        asked: list[PhaseResult] = []
        while wave := self._next_wave(prompt, plan, asked):
            ask_all(wave, reason_fn, self.max_concurrency)
            asked += wave
        return self._result(prompt, asked, len(plan))

    async def ask_async(
        self, prompt: str, plan: list[PhaseResult], reason_fn: AsyncReasonFn
    ) -> IsolationResult:
        asked: list[PhaseResult] = []
        while wave := self._next_wave(prompt, plan, asked):
            await ask_all_async(wave, reason_fn, self.max_concurrency)
            asked += wave
        return self._result(prompt, asked, len(plan))

    def _next_wave(
        self, prompt: str, plan: list[PhaseResult], asked: list[PhaseResult]
    ) -> list[PhaseResult]:
        left = plan[len(asked) :]
        if self.stop_early is None or self.asks_all:
            return left
        return left[: self.stop_early.still_needed(_votes(asked), len(left), prompt)]

    def _result(self, prompt: str, phases: list[PhaseResult], planned: int) -> IsolationResult:
        responses = [None if phase.error else phase.response for phase in phases]
        answers = {at: text for at, text in enumerate(responses) if text}
        # The dashboard scores no response that was cut off before its answer.
        whole = {at: text for at, text in answers.items() if _has_answer(phases[at], prompt)}
        score, medoid = score_and_medoid(whole if len(whole) > 1 else answers, self.ngram_size)
        selected = None
        if self.select == "majority":
            votes = _votes(phases)
            selected = majority(votes if any(votes) else responses, prompt, self.ngram_size)
        elif self.select == "vote":
            pairs = zip(phases, responses, strict=True)
            selected = vote([{**phase.usage, "response": text} for phase, text in pairs], prompt)
        selected = medoid if selected is None else selected
        stopped = len(phases) < planned
        slices = {frozenset(phase.context_blocks) for phase in phases}
        result = IsolationResult(
            phases=phases,
            vendi_score=score,
            # It stopped because its first answers agree, which says nothing of those not asked.
            collapsed=score < self.threshold and not stopped,
            selected_student=None if selected is None else phases[selected].student_id,
            selected_response=None if selected is None else answers[selected],
            diversity_threshold=self.threshold,
            selected_index=selected,
            repeated_slices=len(phases) - len(slices),
        )
        if self.stop_early is None:
            return result
        tags = {STOPPED_EARLY: "never" if self.asks_all else stopped}
        return TaggedResult(**vars(result), tags=tags)


def check_scoring(threshold: float, ngram_size: int = 3) -> None:
    if not (math.isfinite(threshold) and threshold >= 0):
        raise ValueError(f"diversity_threshold must be a finite number from 0 up, not {threshold}")
    if ngram_size < 1:
        raise ValueError(f"ngram_size must be at least 1, not {ngram_size}")


def check_concurrency(max_concurrency: int) -> None:
    if max_concurrency < 1:
        raise ValueError(f"max_concurrency must be at least 1, not {max_concurrency}")


def _has_answer(phase: PhaseResult, prompt: str) -> bool:
    if not is_cut_off(phase.usage.get("finish_reason")):
        return True
    return compared_part(phase.response or "", ran_out=True, prompt=prompt) is not None


def _votes(phases: list[PhaseResult]) -> list[str | None]:
    """Answers that ran out of tokens while restating the question would agree with each other."""
    return [
        None if phase.error or is_cut_off(phase.usage.get("finish_reason")) else phase.response
        for phase in phases
    ]
