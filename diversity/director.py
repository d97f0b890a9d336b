"""Run one task: as a single attempt, or fanned out to isolated students."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from diversity.harness.batch import DEFAULT_STUDENTS, BatchRunner, RecordSink, Task, task_fields
from diversity.harness.context import Blocks
from diversity.harness.decision_log import DecisionLog
from diversity.harness.phases import ReasonFn, ask_all, plan_shared
from diversity.harness.sampler import Sampler
from diversity.records import DEFAULT_DOMAIN
from diversity.vendi import DEFAULT_THRESHOLD
from diversity.voting import EarlyStop, Selection

__all__ = ["run_task"]


def run_task(
    prompt: str,
    *,
    call_model: ReasonFn,
    domain: str = DEFAULT_DOMAIN,
    difficulty: str | None = None,
    context_blocks: Blocks | None = None,
    isolated_phases: bool = False,
    phase_students: Sequence[str] | None = None,
    phase_seeds: Sequence[int] | None = None,
    phase_drop_rate: float = 0.5,
    diversity_threshold: float = DEFAULT_THRESHOLD,
    max_concurrency: int = 1,
    tags: Mapping[str, Any] | None = None,
    reporter: RecordSink | None = None,
    decision_log: str | os.PathLike[str] | None = None,
    expected: Any = None,
    task_id: str | None = None,
    pinned: Collection[str] = (),
    dropped: Collection[str] = (),
    fresh_slices: bool = False,
    select: Selection = "medoid",
    stop_early: EarlyStop | None = None,
) -> dict[str, Any]:
    """Put `prompt` to `call_model(student_id, prompt, seed)` and return the result.

    By default the first student makes one attempt with the whole context. That has no diversity
    to measure, so it is neither reported nor logged. With `isolated_phases`, every student
    answers from its own slice, and the run record is reported, logged and returned.
    """
    blocks = context_blocks or {}
    task = Task(prompt, domain, difficulty, blocks, tags or {}, expected, pinned, task_id, dropped)
    students = DEFAULT_STUDENTS if phase_students is None else phase_students
    if not isolated_phases:
        return _attempt_once(task, call_model, students or DEFAULT_STUDENTS, phase_seeds)
    sampler = Sampler(
        diversity_threshold, select=select, stop_early=stop_early, max_concurrency=max_concurrency
    )
    runner = BatchRunner(
        call_model=call_model,
        students=students,
        seeds=phase_seeds,
        drop_rate=phase_drop_rate,
        fresh_slices=fresh_slices,
        sampler=sampler.for_one_task(),
        reporter=reporter,
        decision_log=None if decision_log is None else DecisionLog(decision_log),
    )
    return runner.run_isolated(task)


def _attempt_once(
    task: Task, call_model: ReasonFn, students: Sequence[str], seeds: Sequence[int] | None
) -> dict[str, Any]:
    plan = plan_shared(task.prompt, students[:1], task.blocks_in_use, seeds[:1] if seeds else None)
    ask_all(plan, call_model)
    (attempt,) = plan
    return task_fields(task) | {
        "status": "error" if attempt.error else "success",
        "agent": attempt.student_id,
        "isolated_phases": False,
        "response": attempt.response or "",
        "error": attempt.error,
    }
