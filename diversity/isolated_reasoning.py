"""Put one task to several students, each with its own slice of the context.

Students who share a context tend to give one answer (diversity collapse, arXiv:2604.18005).
"""

from collections.abc import Sequence

from diversity._context import Blocks, build_isolated_prompt, select_context_blocks
from diversity._phases import (
    AsyncReasonFn,
    IsolationResult,
    PhaseResult,
    ReasonFn,
    ask_all,
    ask_all_async,
    check_settings,
    judge,
    plan_isolated,
)
from diversity.vendi import DEFAULT_THRESHOLD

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
) -> IsolationResult:
    """Call `reason_fn(student_id, prompt, seed)` for each student and promote the medoid.

    A student that raises or gives no text is recorded as failed, and is left out of the score
    and the medoid. With `max_concurrency` above 1 the calls run in threads, to the same result.
    """
    check_settings(diversity_threshold, ngram_size, max_concurrency)
    plan = plan_isolated(task_prompt, students, base_blocks, seeds, drop_rate)
    return judge(ask_all(plan, reason_fn, max_concurrency), diversity_threshold, ngram_size)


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
) -> IsolationResult:
    """`run_isolated_phases` for an async `reason_fn`. By default all phases run at once."""
    if max_concurrency is None:
        max_concurrency = max(1, len(students))
    check_settings(diversity_threshold, ngram_size, max_concurrency)
    plan = plan_isolated(task_prompt, students, base_blocks, seeds, drop_rate)
    phases = await ask_all_async(plan, reason_fn, max_concurrency)
    return judge(phases, diversity_threshold, ngram_size)
