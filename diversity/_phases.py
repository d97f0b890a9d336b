"""Putting prompts to students, and judging the batch of answers."""

import asyncio
import contextvars
import inspect
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

from diversity._context import (
    Blocks,
    build_isolated_prompt,
    build_shared_prompt,
    distinct_slices,
)
from diversity._records import why_unusable
from diversity.vendi import (
    DEFAULT_THRESHOLD,
    medoid,
    pairwise_similarity,
    vendi_score_from_similarity,
)

ReasonFn = Callable[[str, str, int], str | None]
AsyncReasonFn = Callable[[str, str, int], Awaitable[str | None]]


@dataclass
class PhaseResult:
    """One student's turn. `error` says why it failed, and is None for a usable answer."""

    student_id: str
    seed: int
    context_blocks: dict[str, Any]
    prompt: str
    response: str | None
    error: str | None = None
    latency_ms: float | None = field(default=None, compare=False)


@dataclass
class IsolationResult:
    """A batch: every phase, the score of the usable answers, and the promoted answer.

    `repeated_slices` counts the students who saw the same blocks as an earlier student.
    """

    phases: list[PhaseResult]
    vendi_score: float
    collapsed: bool
    selected_student: str | None
    selected_response: str | None
    diversity_threshold: float = DEFAULT_THRESHOLD
    selected_index: int | None = None
    repeated_slices: int = 0


def plan_isolated(
    task_prompt: str,
    students: Sequence[str],
    blocks: Blocks,
    seeds: Sequence[int] | None,
    drop_rate: float,
) -> list[PhaseResult]:
    seeds = checked_seeds(students, seeds)
    slices = distinct_slices(blocks, students, seeds, drop_rate)
    return [
        PhaseResult(student, seed, seen, build_isolated_prompt(task_prompt, seen, student), None)
        for student, seed, seen in zip(students, seeds, slices, strict=True)
    ]


def plan_shared(
    task_prompt: str, students: Sequence[str], blocks: Blocks, seeds: Sequence[int] | None
) -> list[PhaseResult]:
    prompt = build_shared_prompt(task_prompt, blocks)
    return [
        PhaseResult(student, seed, dict(blocks), prompt, None)
        for student, seed in zip(students, checked_seeds(students, seeds), strict=True)
    ]


def checked_seeds(students: Sequence[str], seeds: Sequence[int] | None) -> Sequence[int]:
    if isinstance(students, str):
        raise TypeError("students must be a list of names, not one string")
    if seeds is None:
        return range(len(students))
    if len(seeds) != len(students):
        raise ValueError(f"{len(students)} students need {len(students)} seeds, not {len(seeds)}")
    return seeds


def check_settings(threshold: float, ngram_size: int = 3, max_concurrency: int = 1) -> None:
    """Refuse bad settings before any model call is paid for."""
    if not (math.isfinite(threshold) and threshold >= 0):
        raise ValueError(f"diversity_threshold must be a finite number from 0 up, not {threshold}")
    if ngram_size < 1:
        raise ValueError(f"ngram_size must be at least 1, not {ngram_size}")
    if max_concurrency < 1:
        raise ValueError(f"max_concurrency must be at least 1, not {max_concurrency}")


def ask_all(
    plan: list[PhaseResult], reason_fn: ReasonFn, max_concurrency: int = 1
) -> list[PhaseResult]:
    if not callable(reason_fn):
        raise TypeError(f"the model must be a function, not {type(reason_fn).__name__}")
    if inspect.iscoroutinefunction(reason_fn):
        raise TypeError("an async function needs run_isolated_phases_async")
    if max_concurrency == 1:
        return [_ask(phase, reason_fn) for phase in plan]
    # Copying the context lets the caller's tracing follow each phase into its thread.
    contexts = [contextvars.copy_context() for _ in plan]
    with ThreadPoolExecutor(max_concurrency, thread_name_prefix="diversity-phase") as pool:
        return list(pool.map(lambda ctx, phase: ctx.run(_ask, phase, reason_fn), contexts, plan))


async def ask_all_async(
    plan: list[PhaseResult], reason_fn: AsyncReasonFn, max_concurrency: int
) -> list[PhaseResult]:
    slots = asyncio.Semaphore(max_concurrency)

    async def ask(phase: PhaseResult) -> PhaseResult:
        async with slots:
            started = time.perf_counter()
            try:
                answer = reason_fn(phase.student_id, phase.prompt, phase.seed)
                outcome: object = await answer if inspect.isawaitable(answer) else answer
            except Exception as error:
                outcome = error
            return _finished(phase, outcome, started)

    return await asyncio.gather(*map(ask, plan))


def judge(phases: list[PhaseResult], threshold: float, ngram_size: int = 3) -> IsolationResult:
    answers = {
        index: phase.response
        for index, phase in enumerate(phases)
        if phase.response and phase.error is None
    }
    matrix = pairwise_similarity(answers.values(), ngram_size)
    score = vendi_score_from_similarity(matrix)
    selected = list(answers)[medoid(matrix)] if answers else None
    return IsolationResult(
        phases=phases,
        vendi_score=score,
        collapsed=score < threshold,
        selected_student=None if selected is None else phases[selected].student_id,
        selected_response=None if selected is None else answers[selected],
        diversity_threshold=threshold,
        selected_index=selected,
        repeated_slices=len(phases) - len({frozenset(phase.context_blocks) for phase in phases}),
    )


def _ask(phase: PhaseResult, reason_fn: ReasonFn) -> PhaseResult:
    started = time.perf_counter()
    try:
        outcome: object = reason_fn(phase.student_id, phase.prompt, phase.seed)
    except Exception as error:
        outcome = error
    return _finished(phase, outcome, started)


def _finished(phase: PhaseResult, outcome: object, started: float) -> PhaseResult:
    phase = replace(phase, latency_ms=round((time.perf_counter() - started) * 1000, 3))
    if isinstance(outcome, Exception):
        return replace(phase, error=f"{type(outcome).__name__}: {outcome}".removesuffix(": "))
    response = outcome if isinstance(outcome, str) else None
    return replace(phase, response=response, error=why_unusable(outcome))
