"""Fan many tasks out to the students, a bounded number at a time."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, get_args

from diversity.harness.batch import DEFAULT_STUDENTS, BatchRunner, RecordSink, Task
from diversity.harness.decision_log import DecisionLog
from diversity.harness.phases import ReasonFn
from diversity.harness.pool import run_each
from diversity.harness.sampler import Sampler, check_concurrency
from diversity.vendi import DEFAULT_THRESHOLD
from diversity.voting import EarlyStop, Selection

__all__ = ["Mode", "Outcome", "Task", "has_collapsed", "run_tasks"]

Mode = Literal["shared", "isolated", "auto", "paired"]


@dataclass(frozen=True)
class Outcome:
    """A task's run records in order: one, or two where it ran shared and then isolated."""

    task: Task
    records: tuple[dict[str, Any], ...]

    @property
    def final(self) -> dict[str, Any]:
        """The last record that has an answer, so that a failed re-run costs nothing."""
        answered = [record for record in self.records if record["status"] == "success"]
        return (answered or self.records)[-1]


def run_tasks(
    tasks: Iterable[Task | str],
    *,
    call_model: ReasonFn,
    students: Sequence[str] = DEFAULT_STUDENTS,
    mode: Mode = "auto",
    max_concurrency: int = 4,
    seeds: Sequence[int] | None = None,
    drop_rate: float = 0.5,
    diversity_threshold: float = DEFAULT_THRESHOLD,
    reporter: RecordSink | None = None,
    decision_log: str | os.PathLike[str] | None = None,
    on_outcome: Callable[[Outcome], object] | None = None,
    fresh_slices: bool = False,
    select: Selection = "medoid",
    stop_early: EarlyStop | None = None,
) -> list[Outcome]:
    """Run every task and return the outcomes in the tasks' order.

    `shared` gives all students one prompt and `isolated` gives each its own slice. `auto` runs
    shared and, on collapse, again isolated, with `rerun_of` naming the first batch. `paired` runs
    every task both ways, for a fair comparison. At most `max_concurrency` model calls are under way
    at once. `on_outcome` is called in the caller's thread as each task ends.
    """
    if mode not in get_args(Mode):
        raise ValueError(f"mode must be one of {', '.join(get_args(Mode))}, not {mode!r}")
    if isinstance(tasks, str):
        raise TypeError("tasks must be a list of tasks, not one string")
    check_concurrency(max_concurrency)
    runner = BatchRunner(
        call_model=call_model,
        students=students,
        seeds=seeds,
        drop_rate=drop_rate,
        fresh_slices=fresh_slices,
        sampler=Sampler(diversity_threshold, select=select, stop_early=stop_early),
        reporter=reporter,
        decision_log=None if decision_log is None else DecisionLog(decision_log),
    )
    waiting = (task if isinstance(task, Task) else Task(task) for task in tasks)
    return run_each(partial(run_in_mode, runner, mode=mode), waiting, max_concurrency, on_outcome)


def has_collapsed(record: dict[str, Any]) -> bool:
    """Tell a real collapse from a score that is low because fewer than two students answered."""
    return bool(record["collapsed"]) and record["phase_errors"].count(None) >= 2


def run_in_mode(runner: BatchRunner, task: Task, mode: Mode) -> Outcome:
    # Both batches of a task are asked in full, or neither is.
    runner = replace(runner, sampler=runner.sampler.for_one_task())
    if mode == "isolated":
        return Outcome(task, (runner.run_isolated(task),))
    shared = runner.run_shared(task)
    if mode == "paired":
        # No `rerun_of`: that marks a batch that was run because another had collapsed.
        return Outcome(task, (shared, runner.run_isolated(task)))
    if mode == "auto" and has_collapsed(shared):
        return Outcome(task, (shared, runner.run_isolated(task, rerun_of=shared["id"])))
    return Outcome(task, (shared,))
