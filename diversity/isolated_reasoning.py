"""Put one task to several students, each with its own slice of the context.

Students who share a context tend to give one answer (diversity collapse, arXiv:2604.18005).
"""

from collections.abc import Collection, Sequence

from diversity.harness.context import (
    Blocks,
    blocks_in_use,
    build_isolated_prompt,
    select_context_blocks,
)
from diversity.harness.phases import (
    AsyncReasonFn,
    IsolationResult,
    PhaseResult,
    ReasonFn,
    plan_isolated,
)
from diversity.harness.sampler import Sampler
from diversity.vendi import DEFAULT_THRESHOLD
from diversity.voting import EarlyStop, Selection

__all__ = [
    "IsolationResult",
    "PhaseResult",
    "ReasonFn",
    "build_isolated_prompt",
    "run_isolated_phases",
    "run_isolated_phases_async",
    "select_context_blocks",
]


def run_isolated_phases(
    task_prompt: str,
    students: Sequence[str],
    base_blocks: Blocks,
    reason_fn: ReasonFn,
    seeds: Sequence[int] | None = None,
    drop_rate: float = 0.5,
    diversity_threshold: float = DEFAULT_THRESHOLD,
    ngram_size: int = 3,
    *,
    max_concurrency: int = 1,
    pinned: Collection[str] = (),
    dropped: Collection[str] = (),
    fresh_slices: bool = False,
    select: Selection = "medoid",
    stop_early: EarlyStop | None = None,
) -> IsolationResult:
    """Call `reason_fn(student_id, prompt, seed)` for each student and promote one answer.

    A student that raises or gives no text is recorded as failed, and is left out of the score
    and the medoid. With `max_concurrency` above 1 the calls run in threads, to the same result.

    Every student keeps the blocks that `pinned` names, and none sees those in `dropped`. With
    `fresh_slices` the slices also depend on the task. `select` and `stop_early` are explained in
    `diversity.voting`.
    """
    sampler = Sampler(diversity_threshold, ngram_size, select, stop_early, max_concurrency)
    blocks = blocks_in_use(base_blocks, pinned, dropped)
    plan = plan_isolated(task_prompt, students, blocks, seeds, drop_rate, pinned, fresh_slices)
    return sampler.for_one_task().ask(task_prompt, plan, reason_fn)


async def run_isolated_phases_async(
    task_prompt: str,
    students: Sequence[str],
    base_blocks: Blocks,
    reason_fn: AsyncReasonFn,
    seeds: Sequence[int] | None = None,
    drop_rate: float = 0.5,
    diversity_threshold: float = DEFAULT_THRESHOLD,
    ngram_size: int = 3,
    *,
    max_concurrency: int | None = None,
    pinned: Collection[str] = (),
    dropped: Collection[str] = (),
    fresh_slices: bool = False,
    select: Selection = "medoid",
    stop_early: EarlyStop | None = None,
) -> IsolationResult:
    """`run_isolated_phases` for an async `reason_fn`. By default all phases run at once."""
    if max_concurrency is None:
        max_concurrency = max(1, len(students))
    sampler = Sampler(diversity_threshold, ngram_size, select, stop_early, max_concurrency)
    blocks = blocks_in_use(base_blocks, pinned, dropped)
    plan = plan_isolated(task_prompt, students, blocks, seeds, drop_rate, pinned, fresh_slices)
    return await sampler.for_one_task().ask_async(task_prompt, plan, reason_fn)
