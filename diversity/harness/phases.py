"""Putting prompts to students."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, cast

from diversity.harness.context import (
    Blocks,
    build_isolated_prompt,
    build_shared_prompt,
    distinct_slices,
    slices_for_task,
)
from diversity.harness.pool import run_each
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
    pinned: Collection[str],
    fresh_slices: bool,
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


def ask_all(plan: list[PhaseResult], reason_fn: ReasonFn, max_concurrency: int = 1) -> None:
    """Fill in each phase's answer, or its error."""
    if not callable(reason_fn):
        raise TypeError(f"the model must be a function, not {type(reason_fn).__name__}")
    if inspect.iscoroutinefunction(reason_fn):
        raise TypeError("an async function needs run_isolated_phases_async")

    def ask(phase: PhaseResult) -> None:
        with _calling(phase):
            _note_answer(phase, reason_fn(phase.student_id, phase.prompt, phase.seed))

    if max_concurrency == 1:
        for phase in plan:
            ask(phase)
    else:
        run_each(ask, plan, max_concurrency)


async def ask_all_async(
    plan: list[PhaseResult], reason_fn: AsyncReasonFn, max_concurrency: int
) -> None:
    slots = asyncio.Semaphore(max_concurrency)

    async def ask(phase: PhaseResult) -> None:
        async with slots:
            with _calling(phase):
                answer = reason_fn(phase.student_id, phase.prompt, phase.seed)
                _note_answer(phase, await answer if inspect.isawaitable(answer) else answer)

    await asyncio.gather(*map(ask, plan))


@contextmanager
def _calling(phase: PhaseResult) -> Iterator[None]:
    """Note what the call takes. An exception fails this student, and no other."""
    started = time.perf_counter()
    with collecting_usage() as usage:
        try:
            yield
        except Exception as error:
            phase.error = f"{type(error).__name__}: {error}".removesuffix(": ")
    phase.latency_ms = round((time.perf_counter() - started) * 1000, 3)
    if usage:
        phase.usage = usage


def _note_answer(phase: PhaseResult, answer: object) -> None:
    phase.response = answer if isinstance(answer, str) else None
    phase.error = why_unusable(answer)
