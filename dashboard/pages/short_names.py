"""Shortens names that stand together so that they can still be told apart."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable

_SHORTEST_END = 12
# The start of the word in which two names part, if it is near.
_LAST_WORD = re.compile(r"[^\s/_:-]{0,6}$")


def shortened(names: Iterable[str], length: int) -> dict[str, str]:
    """Map each name to about `length` characters. Those that start alike keep where they differ."""
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[name if len(name) <= length else f"{name[: length - 1]}…"].append(name)
    ends: dict[str, str] = {}
    for group in alike.values():
        ends |= _ends(group, max(length * 2 // 3, _SHORTEST_END)) if len(group) > 1 else {}
    for start in (length // 3, length - 1):
        short = {
            name: f"{name[:start]}…{ends[name]}" if name in ends else cut
            for cut, group in alike.items()
            for name in group
        }
        if len(set(short.values())) == len(short):
            return short
    return {name: name for name in short}


def _ends(names: list[str], length: int) -> dict[str, str]:
    """Return what each name has after the start that they all share."""
    shared = os.path.commonprefix(names)  # noqa: RUF071
    start = len(_LAST_WORD.sub("", shared))
    short = shortened([name[start:] for name in names], length)
    return {name: short[name[start:]] for name in names}
