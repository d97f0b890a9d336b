"""Putting prompts to students."""

import asyncio
import contextvars
import inspect
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, cast

from diversity.harness.context import (
    Blocks,
    build_isolated_prompt,
    build_shared_prompt,
    distinct_slices,
    slices_for_task,
)
from diversity.records import why_unusable
from diversity.usage import collecting_usage
from diversity.vendi import DEFAULT_THRESHOLD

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
    # What `diversity.usage` noted. It is no field, as `asdict` gives a shape that others store.
    usage = cast("Mapping[str, Any]", MappingProxyType({}))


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
    pinned: Collection[str] = (),
    fresh_slices: bool = False,
) -> list[PhaseResult]:
    seeds = checked_seeds(students, seeds)
    if fresh_slices:
        slices = slices_for_task(task_prompt, blocks, students, seeds, drop_rate, pinned)
    else:
        slices = distinct_slices(blocks, students, seeds, drop_rate, pinned)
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
            with collecting_usage() as usage:
                try:
                    answer = reason_fn(phase.student_id, phase.prompt, phase.seed)
                    outcome: object = await answer if inspect.isawaitable(answer) else answer
                except Exception as error:
                    outcome = error
            return _finished(phase, outcome, started, usage)

    return await asyncio.gather(*map(ask, plan))


def _ask(phase: PhaseResult, reason_fn: ReasonFn) -> PhaseResult:
    started = time.perf_counter()
    with collecting_usage() as usage:
        try:
            outcome: object = reason_fn(phase.student_id, phase.prompt, phase.seed)
        except Exception as error:
            outcome = error
    return _finished(phase, outcome, started, usage)


def _finished(
    phase: PhaseResult, outcome: object, started: float, usage: dict[str, Any]
) -> PhaseResult:
    phase = replace(phase, latency_ms=round((time.perf_counter() - started) * 1000, 3))
    if isinstance(outcome, Exception):
        phase.error = f"{type(outcome).__name__}: {outcome}".removesuffix(": ")
    else:
        phase.response = outcome if isinstance(outcome, str) else None
        phase.error = why_unusable(outcome)
    if usage:
        phase.usage = usage
    return phase
