"""Reads the texts of many batches, with only a few in memory and no model instance for any."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from django.db.models.functions import Coalesce, Length

from dashboard.batches.models import Content
from dashboard.batches.upkeep import steps

CHARACTERS_A_STEP = 8_000_000


class Texts(NamedTuple):
    pk: int
    prompt: str
    response: str | None
    phase_responses: list[Any]
    finals: list[str | None] | None
    # Of all that is held, which includes what each response came with.
    characters: int


def read(batch_ids: Iterable[int]) -> Iterator[Texts]:
    """Yield the texts of each batch that has any, in order of id."""
    characters = Length("prompt") + Length("phase_responses") + Coalesce(Length("response"), 0)
    rows = Content.objects.annotate(characters=characters).values_list(*Texts._fields)
    return map(Texts._make, steps.read(rows, batch_ids))


def first(batch_ids: Sequence[int]) -> dict[int, Texts | None]:
    """Return as many of these ascending ids as fit in a step. None means it has no texts."""
    found, characters = {}, 0
    for texts in read(batch_ids):
        found[texts.pk] = texts
        characters += texts.characters
        if characters >= CHARACTERS_A_STEP:
            return {pk: found.get(pk) for pk in batch_ids if pk <= texts.pk}
    return {pk: found.get(pk) for pk in batch_ids}
