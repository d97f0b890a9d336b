"""What to ask when an export is run again: each batch as it was, and with the options' change."""

import argparse
import uuid
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from diversity.chat import ChatModel
from diversity.cli.exports import Batch, Call, read_batch
from diversity.cli.plan import check_blocks, given_settings, read_tags
from diversity.cli.terminal import counted, printable
from diversity.conductor import Outcome
from diversity.harness.batch import BatchRunner
from diversity.harness.context import check_drop_rate, slices_for_task
from diversity.harness.phases import PhaseResult
from diversity.harness.sampler import check_scoring
from diversity.records import Record

SIDES = ("unchanged", "changed")
DEFAULT_DROP_RATE = 0.5
_SEED_SHIFT = 1_000_003
_CHANGES = (
    *("drop", "pin", "mode", "drop_rate", "model", "temperature", "top_p"),
    *("system_prompt", "max_tokens", "seed"),
)

# A batch as it was, and then the same with the change, if there is one.
Sides = tuple[Batch, ...]


@dataclass(frozen=True)
class Retry:
    id: str
    batches: list[Sides]
    # What the user should know before paying.
    notes: list[str]

    @property
    def has_change(self) -> bool:
        return len(self.batches[0]) == len(SIDES)


def plan_retry(values: list[Any], arguments: argparse.Namespace) -> Retry:
    _check_options(arguments)
    left_out: Counter[str] = Counter()
    batches = []
    for value in values:
        try:
            batches.append(read_batch(value, arguments.model[0] if arguments.model else None))
        except ValueError as lack:
            left_out[str(lack)] += 1
    _check_some_are_left(batches, left_out, arguments.tasks)
    check_blocks(arguments, [batch.task for batch in batches])
    planned = []
    for batch in batches:
        try:
            planned.append(_sides(batch, arguments))
        except ValueError as lack:
            left_out[str(lack)] += 1
    _check_some_are_left(planned, left_out, arguments.tasks)
    if pairs := [sides for sides in planned if len(sides) > 1]:
        left_out["the change does not apply to it"] = len(planned) - len(pairs)
    retry_id = uuid.uuid4().hex[:8]
    tags = read_tags(arguments) | {"retry": retry_id}
    if pairs:
        tags["retry_change"] = _change(arguments)
    notes = [f"Left out {counted(n, 'batch')}: {why}." for why, n in left_out.items() if n]
    notes += _cautions(batches, pairs, arguments) if pairs else []
    notes.append(_price(pairs or planned))
    return Retry(retry_id, [_labelled(each, tags, arguments) for each in pairs or planned], notes)


def run_sides(model: ChatModel, runner: BatchRunner, sides: Sides) -> Outcome:
    return Outcome(sides[0].task, tuple(_run_batch(runner, model, batch) for batch in sides))


def _run_batch(runner: BatchRunner, model: ChatModel, batch: Batch) -> Record:
    # Names may repeat, so each call is known by its turn. A runner asks one student at a time.
    calls = iter(batch.calls)

    def ask_next(*_: object) -> str:
        call = next(calls)
        return model.ask(call.student, call.prompt, call.seed)

    plan = [PhaseResult(c.name, c.seed, dict(c.blocks), c.prompt, None) for c in batch.calls]  # type: ignore[arg-type]
    sampler = replace(runner.sampler, threshold=batch.threshold)
    runner = replace(runner, call_model=ask_next, sampler=sampler)
    return runner.run_planned(batch.task, plan, batch.mode, batch.drop_rate)


def _check_options(arguments: argparse.Namespace) -> None:
    if arguments.mode in ("auto", "paired"):
        raise ValueError("with an export, --mode is the change to try: shared or isolated")
    if arguments.students is not None or arguments.stop_early:
        raise ValueError("an export has its own students; leave out --students and --stop-early")
    check_drop_rate(arguments.drop_rate or 0)
    check_scoring(arguments.threshold or 0)
    given_settings(arguments)


def _check_some_are_left(left: list[Any], left_out: Counter[str], name: str) -> None:
    if not left:
        reasons = "; ".join(f"{counted(n, 'batch')}: {why}" for why, n in left_out.items())
        raise ValueError(f"{name}: nothing in it can be run again ({reasons})")


def _sides(batch: Batch, arguments: argparse.Namespace) -> Sides:
    changed = _with_context(batch, arguments)
    if _context_of(changed) == _context_of(batch):
        changed = batch
    else:
        # Both sides get one layout, or a harness's own would be a second change.
        batch, changed = _laid_out(batch), _laid_out(changed)
    calls = [_with_settings(call, at, arguments) for at, call in enumerate(changed.calls)]
    changed = replace(changed, calls=tuple(calls))
    return (batch,) if changed.calls == batch.calls else (batch, changed)


def _context_of(batch: Batch) -> list[Any]:
    return [call.blocks for call in batch.calls]


def _with_context(batch: Batch, arguments: argparse.Namespace) -> Batch:
    """Each student keeps the slice that it had, unless the change is in how slices are dealt."""
    task, mode = batch.task, arguments.mode or batch.mode
    blocks = {
        name: text for name, text in task.context_blocks.items() if name not in arguments.drop
    }
    pins = {name: blocks[name] for name in arguments.pin if name in blocks}
    pinned = [name for name in blocks if name in pins or name in task.pinned]
    drop_rate = batch.drop_rate if arguments.drop_rate is None else arguments.drop_rate
    if mode == "shared" and batch.mode != mode:
        slices, drop_rate = [blocks] * len(batch.calls), None
    elif mode == "isolated" and (mode, drop_rate) != (batch.mode, batch.drop_rate):
        names = [call.name for call in batch.calls]
        drop_rate = DEFAULT_DROP_RATE if drop_rate is None else drop_rate
        slices = slices_for_task(task.prompt, blocks, names, range(len(names)), drop_rate, pinned)
    else:
        slices = [
            {name: text for name, text in pins.items() if name not in call.blocks}
            | {name: text for name, text in call.blocks.items() if name in blocks}
            for call in batch.calls
        ]
    calls = tuple(replace(c, blocks=seen) for c, seen in zip(batch.calls, slices, strict=True))
    task = replace(task, context_blocks=blocks, pinned=pinned)
    return Batch(task, mode, drop_rate, batch.threshold, calls)


def _laid_out(batch: Batch) -> Batch:
    if any(None in call.blocks.values() for call in batch.calls):
        raise ValueError("only the names of its context blocks were recorded")
    calls = (replace(call, prompt=batch.prompt_for(call.name, call.blocks)) for call in batch.calls)
    return replace(batch, calls=tuple(calls))


def _with_settings(call: Call, position: int, arguments: argparse.Namespace) -> Call:
    settings = given_settings(arguments)
    if models := arguments.model:
        settings["model"] = models[position % len(models)]
    # Where no limit was recorded, the option is the one that the batch had, and both sides get it.
    if arguments.max_tokens and call.student.max_tokens:
        settings["max_tokens"] = arguments.max_tokens
    seed = call.seed if arguments.seed is None else arguments.seed + position
    return replace(call, student=replace(call.student, **settings), seed=seed)


def _labelled(sides: Sides, tags: dict[str, str], arguments: argparse.Namespace) -> Sides:
    return tuple(
        replace(
            batch,
            task=replace(batch.task, tags={**batch.task.tags, **tags, "side": side}),
            threshold=batch.threshold if arguments.threshold is None else arguments.threshold,
            calls=tuple(map(_reseeded, batch.calls)) if len(sides) > 1 else batch.calls,
        )
        for side, batch in zip(SIDES, sides, strict=False)
    )


def _reseeded(call: Call) -> Call:
    """With its old seeds, only the unchanged side would repeat the luck that got it picked.

    Any change would then look like a cure. Equal seeds stay equal, and -1 still means any seed.
    """
    if call.seed is None or call.seed < 0:
        return call
    return replace(call, seed=(call.seed + _SEED_SHIFT) % 2**31)


def _cautions(read: list[Batch], pairs: list[Sides], arguments: argparse.Namespace) -> list[str]:
    recorded = {call.prompt for batch in read for call in batch.calls}
    found = {
        "did not have the library's layout of blocks; both sides get that layout": [
            any(call.prompt not in recorded for call in before.calls) for before, _ in pairs
        ],
        "also had a dropped block's text in the task, where it stays": [
            any(
                str(text) in before.task.prompt
                for name, text in before.task.context_blocks.items()
                if name in arguments.drop
            )
            for before, _ in pairs
        ],
        "recorded no temperature, so the endpoint's default stands in": [
            any(call.student.temperature is None for call in before.calls) for before, _ in pairs
        ],
    }
    return [f"{counted(sum(hits), 'batch')} {what}." for what, hits in found.items() if any(hits)]


def _change(arguments: argparse.Namespace) -> str:
    """Spell the options for a tag. A tag is never redacted, so it holds no private text."""
    private = {"system_prompt", *(("drop", "pin", "model") if arguments.no_text else ())}
    words = ["--no-cache"] if arguments.avoid_cache else []
    for name in _CHANGES:
        given = getattr(arguments, name)
        for value in given if isinstance(given, list) else [given]:
            if value is not None:
                words.append(f"--{name.replace('_', '-')} {'…' if name in private else value}")
    return printable(" ".join(words), 150)


def _price(planned: list[Sides]) -> str:
    calls = counted(sum(len(batch.calls) for sides in planned for batch in sides), "call")
    if len(planned[0]) == 1:
        how = "once, as before, since no option changes them"
    else:
        changes = sorted({name for sides in planned for name in _differences(*sides)})
        how = f"twice, unchanged and with a change of {' and '.join(changes)}"
    return f"This takes {calls}: {counted(len(planned), 'batch')}, each run {how}."


def _differences(before: Batch, after: Batch) -> set[str]:
    def described(call: Call) -> Record:
        return vars(call.student) | {"seed": call.seed, "context": call.blocks}

    pairs = zip(map(described, before.calls), map(described, after.calls), strict=True)
    return {name for old, new in pairs for name in old if old[name] != new[name]}
