"""Finds flags that would settle an unclear file, by trying them on its first rows."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from dashboard.batches.records import RunRecord
from dashboard.common.errors import BadValue
from dashboard.ingest import shapes
from dashboard.transfer.choices import Choices
from dashboard.transfer.questions import GROUP_BY, Answer, Unclear
from dashboard.transfer.reading import Reading
from dashboard.transfer.sources import Source

SHOWN = 2
TRIALS = 16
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
    found = list(islice(search.settling(question, []), SHOWN))
    # A grouping that leaves every response alone is only offered for want of another.
    useful = [e for e in found if e.responses > e.batches or e.answer[-1][0] != GROUP_BY]
    return sorted(useful or found, key=lambda each: each.responses == each.batches)


class _Search:
    def __init__(self, sources: Sequence[Source], choices: Choices) -> None:
        self._sources, self._choices, self._trials = sources, choices, 0

    def settling(self, question: Unclear, before: Answer) -> Iterator[Suggestion]:
        """One answer may lead to the next question, of which only the best answer is taken."""
        for answer in question.answers:
            if self._trials >= TRIALS or set(answer) <= set(before):
                continue
            self._trials += 1
            result = self._try(before + answer)
            if isinstance(result, Unclear):
                yield from islice(self.settling(result, before + answer), 1)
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
            if first and rejected < batches and not reading.is_doubted:
                return Suggestion(answer, batches, responses, first)
        return None


def _question(reading: Reading) -> Unclear | None:
    return next((f.fault for f in reading.files if isinstance(f.fault, Unclear)), None)


def _records(reading: Reading) -> Iterator[RunRecord | None]:
    for file in reading.files:
        for candidate in reading.candidates(file) if file.is_readable else ():
            try:
                yield None if candidate.error else shapes.read(candidate.value)
            except BadValue:
                yield None
