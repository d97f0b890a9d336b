"""Shows system prompts, which batches know only by a fingerprint, by the words that differ."""

from collections.abc import Mapping

from django.utils.text import Truncator

from dashboard.batches import canonical, setup
from dashboard.projects.models import Project
from dashboard.stats import listing

CHARACTERS = 60
# Of what a prompt shares with another, this many words are shown before the first difference.
LEAD_IN = 3


def texts(project: Project, batch_of: Mapping[str, int]) -> dict[str, str]:
    """Name each fingerprint, given a batch that has it. One whose texts are gone gets no name."""
    words: dict[str, list[str]] = {}
    for batch in listing.with_texts(project, set(batch_of.values())):
        if content := canonical.content_of(batch):
            given = [content.task.system_prompt, *(each.system_prompt for each in content.phases)]
            words |= {setup.fingerprint(text): text.split() for text in given if text}
    words = {mark: own for mark, own in words.items() if mark in batch_of}
    names = {}
    for mark, own in words.items():
        others = (other for its, other in words.items() if its != mark)
        shared = max((_shared_start(own, other) for other in others), default=0)
        start = max(shared - LEAD_IN, 0) if len(" ".join(own)) > CHARACTERS else 0
        names[mark] = f"“{'…' * bool(start)}{Truncator(' '.join(own[start:])).chars(CHARACTERS)}”"
    every = list(names.values())
    return {
        mark: f"{name} ({mark})" if every.count(name) > 1 else name for mark, name in names.items()
    }


def _shared_start(one: list[str], other: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
