"""How many of a batch's students are asked, and what their answers come to."""

import math
from collections.abc import Iterator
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
from diversity.records import STOPPED_EARLY
from diversity.vendi import (
    medoid,
    pairwise_similarity,
    vendi_score_from_similarity,
)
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
    asks_all: bool = False

    def __post_init__(self) -> None:
        check_settings(self.threshold, self.ngram_size)
        if self.select not in get_args(Selection):
            raise ValueError(f"select must be medoid, majority or vote, not {self.select!r}")
        if not isinstance(self.stop_early, EarlyStop | None):
            raise TypeError("stop_early must be a diversity.voting.EarlyStop, such as EarlyStop()")

    def for_one_task(self) -> "Sampler":
        """Draw whether the task is asked in full, before any answer could sway that."""
        return replace(self, asks_all=is_spared(self.stop_early))

    def ask(
        self, prompt: str, plan: list[PhaseResult], reason_fn: ReasonFn, max_concurrency: int
    ) -> IsolationResult:
        phases: list[PhaseResult] = []
        for wave in self._waves(prompt, plan, phases):
            phases += ask_all(wave, reason_fn, max_concurrency)
        return self._result(prompt, phases, len(plan))

    async def ask_async(
        self, prompt: str, plan: list[PhaseResult], reason_fn: AsyncReasonFn, max_concurrency: int
    ) -> IsolationResult:
        phases: list[PhaseResult] = []
        for wave in self._waves(prompt, plan, phases):
            phases += await ask_all_async(wave, reason_fn, max_concurrency)
        return self._result(prompt, phases, len(plan))

    def _waves(
        self, prompt: str, plan: list[PhaseResult], asked: list[PhaseResult]
    ) -> Iterator[list[PhaseResult]]:
        """Yield the students to ask next. The caller adds their answers to `asked`."""
        if self.stop_early is None or self.asks_all:
            yield plan
            return
        while True:
            count = self.stop_early.still_needed(_votes(asked), len(plan) - len(asked), prompt)
            if not count:
                return
            yield plan[len(asked) :][:count]

    def _result(self, prompt: str, phases: list[PhaseResult], planned: int) -> IsolationResult:
        responses = _responses(phases)
        answers = {at: text for at, text in enumerate(responses) if text}
        matrix = pairwise_similarity(answers.values(), self.ngram_size)
        score = vendi_score_from_similarity(matrix)
        selected = None
        if self.select == "majority":
            votes = _votes(phases)
            selected = majority(votes if any(votes) else responses, prompt, self.ngram_size)
        elif self.select == "vote":
            pairs = zip(phases, responses, strict=True)
            selected = vote([{**phase.usage, "response": text} for phase, text in pairs], prompt)
        if selected is None and answers:
            selected = list(answers)[medoid(matrix)]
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


def check_settings(threshold: float, ngram_size: int = 3, max_concurrency: int = 1) -> None:
    if not (math.isfinite(threshold) and threshold >= 0):
        raise ValueError(f"diversity_threshold must be a finite number from 0 up, not {threshold}")
    if ngram_size < 1:
        raise ValueError(f"ngram_size must be at least 1, not {ngram_size}")
    if max_concurrency < 1:
        raise ValueError(f"max_concurrency must be at least 1, not {max_concurrency}")


def _responses(phases: list[PhaseResult]) -> list[str | None]:
    return [None if phase.error else phase.response for phase in phases]


def _votes(phases: list[PhaseResult]) -> list[str | None]:
    """Answers that ran out of tokens while restating the question would agree with each other."""
    return [
        None if phase.error or is_cut_off(phase.usage.get("finish_reason")) else phase.response
        for phase in phases
    ]
