"""Which context blocks each student sees, and the prompt made from them."""

import json
import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, islice
from typing import Any

Blocks = Mapping[str, Any]

_DRAWS = 32


def select_context_blocks(
    base_blocks: Blocks, student_id: str, seed: int, drop_rate: float = 0.5
) -> dict[str, Any]:
    """Return a new dict of the blocks, shuffled, with each dropped at the chance `drop_rate`.

    The result depends on the arguments alone, so it is the same in every process.
    """
    check_drop_rate(drop_rate)
    order, kept = next(_draws(base_blocks, student_id, seed, drop_rate))
    return {key: base_blocks[key] for key in order if key in kept}


def distinct_slices(
    base_blocks: Blocks, students: Sequence[str], seeds: Sequence[int], drop_rate: float
) -> list[dict[str, Any]]:
    """Give each student a non-empty subset, repeating one only when all have been handed out."""
    check_drop_rate(drop_rate)
    pairs = zip(students, seeds, strict=True)
    if drop_rate in (0, 1) or not base_blocks:
        return [select_context_blocks(base_blocks, *pair, drop_rate) for pair in pairs]
    slices = []
    taken: set[frozenset[str]] = set()
    for student, seed in pairs:
        if len(taken) == 2 ** len(base_blocks) - 1:
            taken.clear()
        order, kept = next(
            (order, kept)
            for order, kept in _candidates(base_blocks, student, seed, drop_rate)
            if kept and kept not in taken
        )
        taken.add(kept)
        slices.append({key: base_blocks[key] for key in order if key in kept})
    return slices


def build_isolated_prompt(task_prompt: str, context_blocks: Blocks, student_id: str) -> str:
    """Return the student's name, its own blocks and the task, with no shared preamble."""
    return f"# {student_id}\n\n{build_shared_prompt(task_prompt, context_blocks)}"


def build_shared_prompt(task_prompt: str, context_blocks: Blocks) -> str:
    # Indenting later lines keeps a long block from passing for another block or for a heading.
    items = [f"- {key}: {value}".replace("\n", "\n  ") for key, value in context_blocks.items()]
    return "\n".join(["## Your context", *items, "", "## Task", task_prompt])


def check_drop_rate(drop_rate: float) -> None:
    if not 0 <= drop_rate <= 1:
        raise ValueError(f"drop_rate must be from 0 to 1, not {drop_rate}")


def _draws(
    blocks: Blocks, student_id: str, seed: int, drop_rate: float
) -> Iterator[tuple[list[str], frozenset[str]]]:
    """Yield an order of all the keys and the keys kept, without end."""
    # Python promises stable results for a string seed and for random(), but not for shuffle().
    generator = random.Random(json.dumps([str(student_id), str(seed)]))
    keys = sorted(blocks, key=str)
    while True:
        order = sorted(keys, key=lambda _: generator.random())
        yield order, frozenset(key for key in order if generator.random() >= drop_rate)


def _candidates(
    blocks: Blocks, student_id: str, seed: int, drop_rate: float
) -> Iterator[tuple[list[str], frozenset[str]]]:
    """Yield some draws, then every other subset, nearest to the last draw first.

    Draws alone could take for ever to find a free subset at a drop rate near 0 or 1.
    """
    draws = _draws(blocks, student_id, seed, drop_rate)
    yield from islice(draws, _DRAWS)
    order, kept = next(draws)
    for distance in range(len(order) + 1):
        for flipped in combinations(order, distance):
            yield order, kept.symmetric_difference(flipped)
