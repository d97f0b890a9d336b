"""Which context blocks each student sees, and the prompt made from them."""

import hashlib
import json
import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations, islice
from typing import Any

Blocks = Mapping[str, Any]
Seed = int | str

_DRAWS = 32


def select_context_blocks(
    base_blocks: Blocks, student_id: str, seed: int, drop_rate: float = 0.5
) -> dict[str, Any]:
    """Return a new dict of the blocks, shuffled, with each dropped at the chance `drop_rate`.

    The result depends on the arguments alone, so it is the same in every process.
    """
    check_drop_rate(drop_rate)
    return _slice(base_blocks, *next(_draws(base_blocks, student_id, seed, drop_rate)))


def distinct_slices(
    base_blocks: Blocks,
    students: Sequence[str],
    seeds: Sequence[Seed],
    drop_rate: float,
    pinned: Collection[str] = (),
) -> list[dict[str, Any]]:
    """Give each student a non-empty subset, repeating one only when all have been handed out.

    The pinned blocks open every slice, and may be all of one.
    """
    check_drop_rate(drop_rate)
    check_names("pinned", pinned, base_blocks)
    for_all = {key: value for key, value in base_blocks.items() if key in pinned}
    free = {key: value for key, value in base_blocks.items() if key not in pinned}
    pairs = zip(students, seeds, strict=True)
    if drop_rate in (0, 1) or not free:
        return [for_all | _slice(free, *next(_draws(free, *pair, drop_rate))) for pair in pairs]
    subsets = 2 ** len(free) - (0 if for_all else 1)
    slices = []
    taken: set[frozenset[str]] = set()
    for student, seed in pairs:
        if len(taken) == subsets:
            taken.clear()
        order, kept = next(
            (order, kept)
            for order, kept in _candidates(free, student, seed, drop_rate)
            if (kept or for_all) and kept not in taken
        )
        taken.add(kept)
        slices.append(for_all | _slice(free, order, kept))
    return slices


def slices_for_task(
    task_prompt: str,
    blocks: Blocks,
    students: Sequence[str],
    seeds: Sequence[int],
    drop_rate: float,
    pinned: Collection[str] = (),
) -> list[dict[str, Any]]:
    """Return distinct slices that differ from task to task, but not from run to run."""
    in_order = {key: blocks[key] for key in sorted(blocks, key=str)}
    task = build_shared_prompt(task_prompt, in_order).encode("utf-8", "backslashreplace")
    digest = hashlib.sha256(task).hexdigest()
    slices = distinct_slices(blocks, students, [f"{s}:{digest}" for s in seeds], drop_rate, pinned)
    # Those who draw last get the subsets that are left, which would tie blocks to students.
    generator = random.Random(digest)
    return sorted(slices, key=lambda _: generator.random())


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


def blocks_in_use(
    blocks: Blocks, pinned: Collection[str], dropped: Collection[str]
) -> dict[str, Any]:
    check_names("pinned", pinned, blocks)
    check_names("dropped", dropped, blocks)
    for name in pinned:
        if name in dropped:
            raise ValueError(f"the block {name!r} cannot be both pinned and dropped")
    return {key: value for key, value in blocks.items() if key not in dropped}


def check_names(option: str, names: Collection[str], blocks: Blocks) -> None:
    """A misspelt name would quietly leave its block to chance."""
    if isinstance(names, str) or not isinstance(names, Collection):
        raise TypeError(f"{option} must be a list of the names of context blocks")
    for name in names:
        if name not in list(blocks):
            known = ", ".join(map(str, blocks)) or "none"
            raise ValueError(f"{option} names {name!r}, but the context blocks are: {known}")


def _slice(blocks: Blocks, order: list[str], kept: frozenset[str]) -> dict[str, Any]:
    return {key: blocks[key] for key in order if key in kept}


def _draws(
    blocks: Blocks, student_id: str, seed: Seed, drop_rate: float
) -> Iterator[tuple[list[str], frozenset[str]]]:
    """Yield an order of all the keys and the keys kept, without end."""
    # Python promises stable results for a string seed and for random(), but not for shuffle().
    generator = random.Random(json.dumps([str(student_id), str(seed)]))
    keys = sorted(blocks, key=str)
    while True:
        order = sorted(keys, key=lambda _: generator.random())
        yield order, frozenset(key for key in order if generator.random() >= drop_rate)


def _candidates(
    blocks: Blocks, student_id: str, seed: Seed, drop_rate: float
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
