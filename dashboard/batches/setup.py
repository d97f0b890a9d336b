"""How each response was asked for: its model, sampling settings and context blocks.

`Batch.setup` keeps this beside the texts, so that causes are looked for without reading any. It
holds, for example, `{"model": "m", "seed": [0, 1], "blocks": {"vault": [1]}}`: a setting is one
value if all responses share it and else a list by position, and a block has the positions that
saw it. `no_context` lists the positions that do not say what they saw, if others do. `replayed`
is there if half of the responses came from a cache: "cached" for sure, or "instant" by the clock.
"""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from dashboard.batches.models import Content
from dashboard.batches.records import Phase, Task
from dashboard.common.limits import BLOCKS_A_BATCH, LABEL_CHARACTERS

Setup = dict[str, Any]

# Batches can be filtered and compared by these.
SETTINGS = ("model", "temperature", "top_p", "system_prompt")
# No model that is reached over a network answers this fast.
INSTANT_MS = 30
_JOINED_BY = " + "
_OF_BLOCKS = ("blocks", "no_context")


def of(content: Content) -> Setup | None:
    phases, found = content.phases, {}
    if content.task == Task() and not any(phase.has_details for phase in phases):
        return None
    for name in (*SETTINGS, "seed"):
        for_all = getattr(content.task, name, None)
        own = [getattr(phase, name) for phase in phases] or [None]
        values = [for_all if value in (None, "") else value for value in own]
        if name == "system_prompt":
            values = [text and fingerprint(text) for text in values]
        if values.count(None) < len(values):
            found[name] = values[0] if values.count(values[0]) == len(values) else values
    return (found | _context(phases) | _replayed(phases)) or None


def by_position(setup: Setup | None, name: str, size: int) -> list[Any]:
    """Return a setting or the seed of each response, with None where it is not known."""
    value = (setup or {}).get(name)
    return value if isinstance(value, list) else [value] * size


def value_of(setup: Setup | None, name: str) -> str | None:
    """Return a batch's value of a setting as filters spell it, such as `0.7` or `a + b`."""
    values = sorted(set(by_position(setup, name, 1)) - {None})
    text = _JOINED_BY.join(each if isinstance(each, str) else f"{each:g}" for each in values)
    if len(text) > LABEL_CHARACTERS:
        return f"{text[: LABEL_CHARACTERS - 20]}… {fingerprint(text)}"
    return text or None


def blocks_of(setup: Setup | None) -> dict[str, list[int]]:
    """Return, for each context block, the positions of the responses that saw it."""
    blocks: dict[str, list[int]] = (setup or {}).get("blocks", {})
    return blocks


def without_blocks(setup: Setup | None) -> Setup | None:
    """A block's name may be a document's title, so it goes when the texts do."""
    return {key: value for key, value in (setup or {}).items() if key not in _OF_BLOCKS} or None


@lru_cache(maxsize=16)
def fingerprint(text: str) -> str:
    """Stands for a system prompt, whose text is kept only as long as the other texts."""
    return blake2b(text.strip().encode(), digest_size=4).hexdigest()


def _context(phases: Sequence[Phase]) -> Setup:
    blocks: dict[str, list[int]] = {}
    unknown = []
    for position, phase in enumerate(phases):
        if (names := _block_names(phase.context_blocks)) is None:
            unknown.append(position)
        for name in sorted(names or ()):
            blocks.setdefault(name, []).append(position)
    if not 0 < len(blocks) <= BLOCKS_A_BATCH:
        return {}
    return {"blocks": blocks, "no_context": unknown} if unknown else {"blocks": blocks}


def _replayed(phases: Sequence[Phase]) -> Setup:
    """A cache in front of a provider hands one reply out again, with its id.

    The texts are not compared, or a harness that gives all choices of a call their common id would
    seem to have a cache just when they agree.
    """
    replies = [phase.response_id for phase in phases if phase.response_id]
    cached = max(sum(phase.is_cached for phase in phases), len(replies) - len(set(replies)))
    instant = sum(0 < (each.latency_ms or 0) < INSTANT_MS and each.is_usable for each in phases)
    counts = {"cached": cached, "instant": instant}
    return next(({"replayed": how} for how, n in counts.items() if 2 * n >= len(phases) > 0), {})


def _block_names(given: object) -> set[str] | None:
    if isinstance(given, dict):
        return {name.strip()[:LABEL_CHARACTERS] for name in given}
    # A list of anything longer than a word holds the blocks' texts, and not their names.
    if isinstance(given, list) and all(_is_a_word(each) for each in given):
        return set(given)
    return None


def _is_a_word(value: object) -> bool:
    return isinstance(value, str) and value.split() == [value] and len(value) <= LABEL_CHARACTERS
