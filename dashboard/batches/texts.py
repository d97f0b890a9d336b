"""Reads the texts of many batches, with only a few in memory and no model instance for any."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from django.db.models.functions import Coalesce, Length

from dashboard.batches.models import Content
from dashboard.batches.upkeep import steps

CHARACTERS_A_STEP = 4_000_000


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


class SharedReader:
    """Keeps what it has read, for the next job that asks. Claim the batches before making one."""

    def __init__(self) -> None:
        self._known: dict[int, Texts | None] = {}

    def first(self, batch_ids: Sequence[int]) -> dict[int, Texts | None]:
        """Return as many of these ascending ids as fit in a step. None means it has no texts."""
        unread = read(pk for pk in batch_ids if pk not in self._known)
        found, characters, reached = {}, 0, 0
        for pk in batch_ids:
            while pk not in self._known and reached < pk and (texts := next(unread, None)):
                self._known[texts.pk], reached = texts, texts.pk
            found[pk] = texts = self._known.setdefault(pk, None)
            characters += texts.characters if texts else 0
            if characters >= CHARACTERS_A_STEP:
                break
        return found
