"""Shortens names and prompts that stand together, so that they can still be told apart."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import pairwise

from django.db.models.functions import Left

from dashboard.batches.drafts import excerpt_of
from dashboard.batches.models import Batch, Content

_SHORTEST_END = 12
# The start of the word in which two names part, if it is near.
_LAST_WORD = re.compile(r"[^\s/_:-]{0,6}$")
# A list always has room for this many characters of a task.
_IN_VIEW = 40
_MOST_READ = 100_000
# What leads up to a difference: the start of its line or sentence if that is near, or a few words.
_LEAD = re.compile(r"(?:(?<=\n)|(?<=[.?!] ))[^\n.?!]*\Z")
_WORDS = re.compile(r"(?<=\s).{0,20}\Z|.{0,10}\Z", re.DOTALL)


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


def task_titles(batches: Collection[Batch]) -> dict[int, str]:
    """Map each id to the batch's excerpt, or to where its prompt parts from the most alike one."""
    alike: dict[str, dict[int, int]] = defaultdict(dict)
    for batch in batches:
        if batch.prompt_hash is not None and len(batch.excerpt) > _IN_VIEW:
            alike[batch.excerpt[:_IN_VIEW]][batch.prompt_hash] = batch.pk
    ids = [pk for group in alike.values() if len(group) > 1 for pk in group.values()]
    rows = Content.objects.filter(pk__in=ids)
    prompts = rows.values_list(Left("prompt", _MOST_READ), "batch__prompt_hash")
    shared: dict[tuple[str, int], int] = defaultdict(int)
    for pair in pairwise(sorted(prompts)):
        length = len(os.path.commonprefix([text for text, _ in pair]))  # noqa: RUF071
        for prompt in pair:
            shared[prompt] = max(shared[prompt], length)
    titles: dict[int | None, str] = {
        key: _from(text, length) for (text, key), length in shared.items() if length >= _IN_VIEW
    }
    return {
        each.pk: each.excerpt and titles.get(each.prompt_hash, each.excerpt) for each in batches
    }


def _from(prompt: str, position: int) -> str:
    before = prompt[position - _IN_VIEW : position]
    lead = _LEAD.search(before.rstrip()) or _WORDS.search(before)
    return f"…{excerpt_of(prompt[position - _IN_VIEW + (lead.start() if lead else 0) :])}"
