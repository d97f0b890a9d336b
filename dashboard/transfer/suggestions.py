"""Finds flags that would settle an unclear file, by trying them on its first rows."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from dashboard.batches.records import RunRecord
from dashboard.common.errors import BadValue
from dashboard.ingest import shapes
from dashboard.transfer.choices import GROUP_BY, Answer, Choices, Unclear
from dashboard.transfer.reading import Reading
from dashboard.transfer.sources import Source
from dashboard.transfer.tables.checks import SAME
from dashboard.transfer.tables.contents import ends_responding, sounds_asking

SHOWN = 2
TRIALS = 24
COMPARED = 3
FILES_TRIED = 20
ROWS_TRIED = 500


@dataclass(frozen=True, slots=True)
class Suggestion:
    answer: Answer
    # What it made of the rows that were tried.
    batches: int
    responses: int
    first: RunRecord

    @property
    def gives(self) -> str:
        batches = f"{self.batches:,} batch{'es' * (self.batches != 1)}"
        plural = "s" * (self.responses != self.batches)
        return f"{batches} of {self.responses / self.batches:.3g} response{plural}"

    @property
    def flags(self) -> str:
        return " ".join(
            f"--group-by {shlex.quote(column)}"
            if field == GROUP_BY
            else f"--map {shlex.quote(f'{field}={column}')}"
            for field, column in self.answer
        )


def tried(reading: Reading) -> list[Suggestion]:
    question = _question(reading)
    if question is None:
        return []
    in_order = sorted(reading.files, key=lambda file: not isinstance(file.fault, Unclear))
    search = _Search([file.source for file in in_order[:FILES_TRIED]], in_order[0].choices)
    return _best(search.settling(question, []))[:SHOWN]


def _best(found: Iterator[Suggestion]) -> list[Suggestion]:
    """Flags that leave every response alone, or name an odd column, do for want of others."""

    def merit(each: Suggestion) -> tuple[bool, bool]:
        named = (column for field, column in each.answer if field == "response")
        return any(map(ends_responding, named)), each.responses > each.batches

    some = list(islice(found, COMPARED))
    best = [each for each in some if merit(each) == max(map(merit, some))]
    is_a_guess = best and "response" in dict(best[0].answer) and not merit(best[0])[0]
    return best[:1] if is_a_guess else best


class _Search:
    def __init__(self, sources: Sequence[Source], choices: Choices) -> None:
        self._sources, self._choices, self._trials = sources, choices, 0

    def settling(self, question: Unclear, before: Answer) -> Iterator[Suggestion]:
        """One answer may lead to the next question, of which only the best answer is taken."""
        for answer in question.answers:
            is_retracted = "response" in dict(before) and "response" in dict(answer)
            if self._trials >= TRIALS or set(answer) <= set(before) or is_retracted:
                continue
            self._trials += 1
            result = self._try(before + answer)
            if isinstance(result, Unclear):
                yield from _best(self.settling(result, before + answer))[:1]
            elif result:
                yield result

    def _try(self, answer: Answer) -> Suggestion | Unclear | None:
        choices = self._choices.answered(answer)
        with suppress(BadValue), Reading(self._sources, choices, most_rows=ROWS_TRIED) as reading:
            if question := _question(reading):
                return question
            batches = responses = rejected = 0
            first = None
            for record in _records(reading):
                usable = sum(phase.is_usable for phase in record.phases or []) if record else 0
                first = first or (record if usable else None)
                batches, responses = batches + bool(usable), responses + usable
                rejected += not usable
            if not first or rejected >= batches or any(SAME in f.warnings for f in reading.files):
                return None
            found = Suggestion(answer, batches, responses, first)
            unused = [] if first.prompt else reading.files[0].layout.other_texts
            prompts = [path for path in unused if sounds_asking(path) or ".0." in path][:1]
            # An id is enough to make batches, but nobody can read them without their prompts.
            for column in prompts if "prompt" not in choices.columns else ():
                fuller = self._try([*answer, ("prompt", column)])
                if isinstance(fuller, Suggestion) and fuller.batches <= batches:
                    return fuller
            return found
        return None


def _question(reading: Reading) -> Unclear | None:
    return next((f.fault for f in reading.files if isinstance(f.fault, Unclear)), None)


def _records(reading: Reading) -> Iterator[RunRecord | None]:
    for file in reading.files:
        for entry in reading.entries(file) if file.is_readable else ():
            try:
                yield None if entry.error else shapes.read(entry.value)
            except BadValue:
                yield None
