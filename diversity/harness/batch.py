"""One task put to several students, from the prompts to the reported record."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from diversity.harness.context import Blocks, blocks_in_use, check_drop_rate
from diversity.harness.decision_log import DecisionLog
from diversity.harness.phases import (
    IsolationResult,
    PhaseResult,
    ReasonFn,
    checked_seeds,
    plan_isolated,
    plan_shared,
)
from diversity.harness.sampler import Sampler, TaggedResult
from diversity.records import DEFAULT_DOMAIN, Record, new_identity

logger = logging.getLogger("diversity")

DEFAULT_STUDENTS = ("student-1", "student-2", "student-3", "student-4")


class RecordSink(Protocol):
    """Whatever takes run records, usually a `Reporter`."""

    def report(self, record: Any, /) -> object: ...


@dataclass(frozen=True)
class Task:
    """A prompt, the context that goes with it, and the labels that its batches will carry.

    `expected` is the right answer, or a list of them; no student sees it. `pinned` names the blocks
    that every student keeps, and `dropped` those that none sees. `task_id` tells apart tasks that
    have the same prompt.
    """

    prompt: str
    domain: str = DEFAULT_DOMAIN
    difficulty: str | None = None
    context_blocks: Blocks = field(default_factory=dict)
    tags: Mapping[str, Any] = field(default_factory=dict)
    expected: Any = None
    pinned: Collection[str] = ()
    task_id: str | None = None
    dropped: Collection[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.prompt, str):
            raise TypeError(f"prompt must be text, not {type(self.prompt).__name__}")
        for name in ("context_blocks", "tags"):
            if not isinstance(getattr(self, name), Mapping):
                raise TypeError(f"{name} must map names to values")
        blocks_in_use(self.context_blocks, self.pinned, self.dropped)

    @property
    def blocks_in_use(self) -> dict[str, Any]:
        return blocks_in_use(self.context_blocks, self.pinned, self.dropped)


@dataclass(frozen=True, kw_only=True)
class BatchRunner:
    """The students, how they are asked, and where their batches are recorded."""

    call_model: ReasonFn
    students: Sequence[str]
    seeds: Sequence[int] | None
    drop_rate: float
    fresh_slices: bool
    sampler: Sampler
    reporter: RecordSink | None = None
    decision_log: DecisionLog | None = None

    def __post_init__(self) -> None:
        checked_seeds(self.students, self.seeds)
        check_drop_rate(self.drop_rate)

    def run_shared(self, task: Task) -> Record:
        plan = plan_shared(task.prompt, self.students, task.blocks_in_use, self.seeds)
        return self.run_planned(task, plan, "shared")

    def run_isolated(self, task: Task, rerun_of: str | None = None) -> Record:
        plan = plan_isolated(
            task.prompt,
            self.students,
            task.blocks_in_use,
            self.seeds,
            self.drop_rate,
            task.pinned,
            self.fresh_slices,
        )
        return self.run_planned(task, plan, "isolated", self.drop_rate, rerun_of)

    def run_planned(
        self,
        task: Task,
        plan: list[PhaseResult],
        mode: str,
        drop_rate: float | None = None,
        rerun_of: str | None = None,
    ) -> Record:
        result = self.sampler.ask(task.prompt, plan, self.call_model)
        record = _run_record(task, result, mode)
        if mode == "isolated":
            record |= {"drop_rate": drop_rate, "repeated_slices": result.repeated_slices}
            if task.pinned:
                record["pinned"] = [name for name in task.context_blocks if name in task.pinned]
        if rerun_of is not None:
            record["rerun_of"] = rerun_of
        return self._publish(task, record, result)

    def _publish(self, task: Task, record: Record, result: IsolationResult) -> Record:
        """Report and log the batch. Its answers are paid for, so no failure here costs them."""
        if isinstance(result, TaggedResult):
            record["tags"] |= result.tags
        if self.sampler.select != "medoid":
            record["selected_by"] = self.sampler.select
        detailed = record | {"phase_responses": [self._detail(phase) for phase in result.phases]}
        for only_for_the_caller in ("phase_errors", "old_score", "new_score"):
            del detailed[only_for_the_caller]
        # Fresh slices can show that a block is needed, and a retry needs its text to pin it.
        seen = {name for phase in result.phases for name in phase.context_blocks}
        unseen = {name: text for name, text in task.blocks_in_use.items() if name not in seen}
        if unseen and self.fresh_slices:
            detailed["unseen_blocks"] = unseen
        if self.reporter is not None:
            try:
                self.reporter.report(detailed)
            except Exception:
                logger.exception("Batch %s was not reported", record["id"])
        if self.decision_log is not None:
            try:
                self.decision_log.append(detailed)
            except OSError as error:
                logger.error("Batch %s is not in the Decision Log: %s", record["id"], error)
        return record

    def _detail(self, phase: PhaseResult) -> Record:
        models = getattr(self.call_model, "models", None)
        return {
            "student": phase.student_id,
            "response": phase.response,
            "model": models.get(phase.student_id) if isinstance(models, Mapping) else None,
            "seed": phase.seed,
            "prompt": phase.prompt,
            "context_blocks": phase.context_blocks,
            "error": phase.error,
            "latency_ms": phase.latency_ms,
            **phase.usage,
        }


def task_fields(task: Task) -> Record:
    """Return the fields that every result of a task has, with a new id and the time."""
    optional = {"expected": task.expected, "task_id": task.task_id}
    return new_identity() | {
        "prompt": task.prompt,
        "domain": task.domain,
        "difficulty": task.difficulty,
        "tags": dict(task.tags),
        **{name: value for name, value in optional.items() if value is not None},
    }


def _run_record(task: Task, result: IsolationResult, mode: str) -> Record:
    answered = result.selected_index is not None
    return task_fields(task) | {
        "status": "success" if answered else "error",
        "agent": f"{mode}-phases",
        "mode": mode,
        "isolated_phases": mode == "isolated",
        "students": [phase.student_id for phase in result.phases],
        "vendi_score": result.vendi_score,
        "collapsed": result.collapsed,
        "diversity_threshold": result.diversity_threshold,
        "selected_student": result.selected_student,
        "selected_index": result.selected_index,
        "response": result.selected_response or "",
        "phase_responses": [phase.response or "" for phase in result.phases],
        "phase_errors": [phase.error for phase in result.phases],
        "error": None if answered else _why_no_answer(result.phases),
        # The harness's reviewer sets these, and its callers expect the keys.
        "old_score": 0.0,
        "new_score": 0.0,
    }


def _why_no_answer(phases: list[PhaseResult]) -> str:
    return f"every student failed; the first with {phases[0].error}" if phases else "no students"
