"""The things about a batch that could be a cause."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from dashboard.batches import setup
from dashboard.batches.labels import tag_text
from dashboard.batches.models import task_id_of

COLUMNS = (
    *("setup", "tags", "students", "size", "mode", "drop_rate", "difficulty", "run"),
    *("sent_task_id", "prompt_hash"),
)
# These are known to make students agree, so it takes less to believe that they did.
MECHANISMS = ("cached", "instant", "greedy", "same_seed", "one_model")
# These say nothing of how the students were asked.
LABELS = ("student", "task", "tag", "run", "difficulty")
# Of traits that cannot be told apart, the one whose kind comes first here is tried first.
KINDS = (
    *(*MECHANISMS, "mode", "block", "some_block", "no_block", *setup.SETTINGS, "drop_rate", "size"),
    *LABELS,
)
_IMPLIED = {"one_model": ("model",), "mode": ("block", "drop_rate"), "student": ("size",)}


class Trait(NamedTuple):
    kind: str
    # Of a tag, a block or a student.
    name: str = ""
    value: str = ""

    @property
    def key(self) -> tuple[str, str]:
        """A batch has at most one trait with each key."""
        return self.kind, self.name

    def implies(self, other: "Trait") -> bool:
        """Whether to name the other as well would only say the same again."""
        if (self.kind, other.kind) == ("block", "some_block"):
            return self.name == other.name
        return other.kind in _IMPLIED.get(self.kind, ())


def task_of(row: dict[str, Any]) -> str | None:
    return task_id_of(row["sent_task_id"], row["prompt_hash"])


def of(row: dict[str, Any], *, about_agreement: bool) -> set[Trait]:
    """Return the traits of a batch, given its `COLUMNS`."""
    values = {name: row[name] for name in ("mode", "drop_rate", "size", "difficulty", "run")}
    values |= {name: setup.value_of(row["setup"], name) for name in setup.SETTINGS}
    values["task"] = task_of(row)
    found = set(_mechanisms(row)) if about_agreement else set()
    if Trait("greedy") in found:
        del values["temperature"]
    found |= {Trait(kind, "", str(each)) for kind, each in values.items() if each not in (None, "")}
    found |= {Trait("tag", name, tag_text(value)) for name, value in row["tags"].items()}
    found |= {Trait("student", name) for name in row["students"]}
    blocks = setup.blocks_of(row["setup"])
    found |= {Trait("some_block", name) for name in blocks}
    return found | {Trait("block", name) for name in blocks if len(blocks[name]) == row["size"]}


def missing_blocks(row: dict[str, Any], usual: set[str]) -> set[Trait]:
    """A batch that names no block at all may only have failed to record them."""
    blocks = setup.blocks_of(row["setup"])
    return {Trait("no_block", name) for name in usual - blocks.keys()} if blocks else set()


def _mechanisms(row: dict[str, Any]) -> Iterator[Trait]:
    known = row["setup"] or {}
    if replayed := known.get("replayed"):
        yield Trait(replayed)
    if known.get("temperature") == 0:
        yield Trait("greedy")
    # A seed of -1 asks for a random one.
    if isinstance(known.get("seed"), int) and known["seed"] >= 0:
        yield Trait("same_seed")
    if isinstance(known.get("model"), str) and len(set(row["students"])) > 1:
        yield Trait("one_model")
