"""Names a trait in a sentence, and says what to try against it."""

from collections.abc import Collection
from typing import Any, NamedTuple

from django.utils.text import Truncator

from dashboard.stats.causes.traits import Trait

# For a harness that has never sampled at any other temperature than 0.
_WARM = 0.8
_NAMES = {
    "cached": "replies that came from a cache",
    "instant": "replies that came too fast for a model, as from a cache",
    "greedy": "sampling at temperature 0",
    "same_seed": "the same seed for every student",
    "one_model": "one model behind every name",
    "mode": "{value} context",
    "block": "every student seeing the block “{name}”",
    "some_block": "the block “{name}”",
    "no_block": "no student seeing the block “{name}”",
    "model": "the model “{value}”",
    "system_prompt": "the system prompt with the fingerprint {value}",
    "drop_rate": "drop rate {value}",
    "size": "batches of {value}",
    "student": "the student “{name}”",
    "tag": "the tag “{name}:{value}”",
    "task": "the task “{value}”",
    "run": "the run “{value}”",
    "difficulty": "the difficulty “{value}”",
}


class Advice(NamedTuple):
    text: str
    # The options of `python -m diversity run` that make the change, if any can.
    options: tuple[tuple[str, str | None], ...] = ()


def name_of(trait: Trait) -> str:
    name, value = (Truncator(each).chars(60) for each in (trait.name, trait.value))
    template = _NAMES.get(trait.kind, "{kind} {value}")
    return template.format(kind=trait.kind, name=name, value=value)


def advice(trait: Trait, usual: Any, needed: Collection[str]) -> Advice:
    """`usual` is what healthy batches have in its place. `needed` blocks must reach everyone."""
    pins = tuple(("--pin", name) for name in sorted(needed))
    match trait.kind:
        case "cached" | "instant":
            return Advice("Try it without the cache.", (("--no-cache", None),))
        case "greedy" | "temperature" if isinstance(usual, float | int) or trait.kind == "greedy":
            warmth = f"{usual if isinstance(usual, float | int) else _WARM:g}"
            return Advice(f"Try temperature {warmth}.", (("--temperature", warmth),))
        case "top_p" if not isinstance(usual, list):
            return Advice(f"Try top_p {usual or 1:g}.", (("--top-p", f"{usual or 1:g}"),))
        case "same_seed":
            return Advice("Try a different seed for each.", (("--seed", "1"),))
        case "one_model" | "model" if usual and None not in _listed(usual):
            models = tuple(("--model", each) for each in _listed(usual))
            return Advice(f"Try the healthy batches’ model{'s' * (len(models) > 1)}.", models)
        case "system_prompt" if not isinstance(usual, list):
            which = "with the healthy batches’ one" if usual else "without it"
            return Advice(f"Try it {which}.", (("--system-prompt", usual or ""),))
        case "block" | "some_block" if trait.name in needed:
            return Advice("Right answers need that block, so keep it and check what it says.")
        case "block" | "some_block":
            return Advice("Try it without that block.", (("--drop", trait.name),))
        case "no_block":
            pin = (("--pin", trait.name),) if usual else ()
            return Advice("Try giving that block to every student.", pin)
        case "mode" if trait.value == "shared":
            pinned = ", with the needed blocks pinned" if pins else ""
            return Advice(f"Try isolation{pinned}.", (("--mode", "isolated"), *pins))
        case "mode":
            return Advice("Try shared context.", (("--mode", "shared"),))
        case "drop_rate" if usual is not None:
            return Advice(f"Try drop rate {usual:g}.", (("--drop-rate", f"{usual:g}"), *pins))
        case "task" | "difficulty":
            return Advice("Read those batches: the task may have only one answer.")
        case "tag" | "run" | "student":
            return Advice("Look for what is different about it.")
    return Advice("Try what the healthy batches had.")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
