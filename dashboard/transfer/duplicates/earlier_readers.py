"""Recognises a table that was imported before the rules for reading tables last changed.

A batch's id follows from how its rows were read, so under new rules the same file would be stored
again. Its responses are the same under any rules, so they are looked for instead. A response is
stored if an earlier batch has its text, and nothing that is known of both differs.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from dashboard.batches import canonical
from dashboard.batches.drafts import draft, excerpt_of
from dashboard.batches.identity import hash64
from dashboard.batches.models import Batch
from dashboard.batches.outcomes import Status
from dashboard.batches.records import RunRecord
from dashboard.common.db import chunked
from dashboard.common.errors import BadValue
from dashboard.common.values import is_absent
from dashboard.comparers.scoring import from_stored, to_stored
from dashboard.ingest import pipeline, shapes
from dashboard.ingest.cleaning import Fields
from dashboard.ingest.fields import KNOWN
from dashboard.projects.models import Project
from dashboard.transfer.duplicates.positions import Entry, steps
from dashboard.transfer.files import File
from dashboard.transfer.models import ReaderChange
from dashboard.transfer.questions import WhichFile
from dashboard.transfer.tables import cells
from dashboard.transfer.tables.layout import Shape
from dashboard.transfer.tables.records import Candidate, as_key
from diversity.reasoning import split_reasoning

NOTE = (
    "Batches whose responses an earlier release has stored count as duplicates, and stay as it "
    "read them. To get today's reading, undo that import or use a new project."
)
_CANNOT_TELL = (
    "an earlier release has stored batches of the same tasks, which cannot be replaced. "
    "To import a new version, undo that import or use a new project"
)
_OF_ANY_READER = ("prompt", "timestamp", "student", "step")
_VALUES_A_QUERY = 5_000
_SCORED_FOR_A_LOOK = 20
_DEFAULT_NAME = re.compile(r"student-\d+|_default")

# From the name of a field or a column to the hash of its value.
_Labels = dict[str, int]


class _Response(NamedTuple):
    """Holds hashes, so that no text stays in memory."""

    prompt: int | None
    text: int
    labels: _Labels


def marked(
    project: Project, file: File, entries: Iterable[Entry], *, asks: bool
) -> Iterator[Entry]:
    """Yield a file's entries, with `is_stored` set on those that an earlier reader has stored.

    With `asks`, raises WhichFile where others may be stored too, but cannot be recognised.
    """
    last = ReaderChange.objects.aggregate(last=Max("last_batch_id"))["last"]
    rest = iter(entries)
    if last and not file.dialect.is_export:
        earlier = _EarlierBatches(Batch.objects.filter(project_id=project.pk, pk__lte=last), file)
        for step in steps(rest):
            if file.layout.shape is not Shape.RECORDS:
                earlier.mark(step)
            if asks:
                earlier.check_the_rest(project, step)
            yield from step
            if not any(entry.is_stored for entry in step):
                break
            file.notes += [NOTE] * (NOTE not in file.notes)
    yield from rest


class _EarlierBatches:
    def __init__(self, batches: QuerySet[Batch], file: File) -> None:
        self._batches, self._file = batches, file
        self._loaded: set[int] = set()
        # The labels of the stored responses that no row has matched yet, by prompt and text.
        self._unmatched = defaultdict[tuple[int | None, int], list[_Labels]](list)
        self._prompts: set[int | None] = set()
        # Another day's file may agree here and there. As with positions, the first difference
        # ends the likeness, except for batches with an id or a time.
        self._has_diverged = False
        # A task that was never stored is no difference, since its rows may have been rejected.
        # That can be told only from batches that have prompts.
        self._has_gap = False
        # Batches that were looked for, those that were recognised, and those that look as if they
        # were stored but come after a difference.
        self._seen = self._matched = self._doubted = 0

    def mark(self, step: list[Entry]) -> None:
        found = []
        for entry in step:
            if isinstance(fields := entry.item.value, dict) and self._is_sought(entry):
                with suppress(BadValue):
                    if record := shapes.read(fields):
                        found.append((entry, record, fields))
        self._load(
            self._of_same_prompts([record.prompt.strip() for _, record, _ in found]),
            {text for entry, record, _ in found for text in _texts(entry, record)},
            {record.vendi_score for _, record, _ in found if not record.phases},
        )
        for entry, record, fields in found:
            # An earlier reader may have kept a column that it did not know under its own name.
            by_column = {
                column: fields[name]
                for name, column in self._file.layout.fields.items()
                if isinstance(fields.get(name), str)
            }
            responses = _responses(record, by_column | fields)
            if self._file.tool:
                responses = list(map(_as_any_reader_gave, responses))
            entry.is_stored = self._take_all(responses, in_order=True)
            self._seen += 1
            self._matched += entry.is_stored
            if not entry.is_stored:
                self._doubted += self._take_all(responses, in_order=False)
                prompt = responses[0].prompt
                self._has_gap = True
                self._has_diverged |= prompt is None or prompt in self._prompts

    def check_the_rest(self, project: Project, step: list[Entry]) -> None:
        """Ask, if what would be added may be an earlier batch: mended, garbled or without texts."""
        rest = [entry for entry in step if self._is_sought(entry) and not entry.is_stored]
        outcomes = zip(rest, pipeline.dry_run(project, [each.item for each in rest]), strict=True)
        added = [entry for entry, outcome in outcomes if outcome.status is Status.CREATED]
        new = [record for entry in added if (record := shapes.read(entry.item.value))]
        if self._have_lost_their_texts(project, new[:_SCORED_FOR_A_LOOK]):
            raise WhichFile(_CANNOT_TELL, can_update=False)
        if self._file.layout.shape is Shape.RECORDS:
            # Whole records are known by their places, which all move if an early one is mended.
            self.mark([replace(entry) for entry in added])
            if 2 * (self._matched + self._doubted) > max(len(rest), 2):
                raise WhichFile(_CANNOT_TELL, can_update=False)
            return
        prompts = {record.prompt.strip() for record in new if record.prompt}
        # Release 1.0 read whatever was not Unicode as Windows-1252.
        encoding = self._file.encoding or "utf-8"
        garbled = {each.encode(encoding, "replace").decode("cp1252", "replace") for each in prompts}
        alike = self._batches.filter(prompt_hash__in=map(hash64, prompts))
        is_mostly_stored = 2 * (self._matched + self._doubted) > self._seen
        if (
            (new and self._doubted and is_mostly_stored)
            or self._batches.filter(prompt_hash__in=map(hash64, garbled - prompts)).exists()
            or (alike if self._matched else alike.filter(content=None)).exists()
        ):
            raise WhichFile(_CANNOT_TELL, can_update=False)

    def _have_lost_their_texts(self, project: Project, new: list[RunRecord]) -> bool:
        """Without texts or a prompt, all that is left of a batch is how alike its wording was."""
        bare = self._batches.filter(content=None, prompt_hash=None, has_responses=True)
        if not (new and bare.exists()):
            return False
        scored = [draft(project, record, timezone.now()).batch for record in new if record.phases]
        wordings = [from_stored(batch.wording_pairs) for batch in scored]
        found = bare.filter(wording_pairs__in={*wordings, *map(to_stored, wordings)}).distinct()
        known = set(map(from_stored, found.values_list("wording_pairs", flat=True)))
        # One alone may be a repeat at the end of a file that has grown.
        return 2 * sum(each in known for each in wordings) > max(len(new), 2)

    def _is_sought(self, entry: Entry) -> bool:
        is_record = self._file.layout.shape is Shape.RECORDS
        return not (entry.item.error or (is_record and (entry.has_id or entry.has_time)))

    def _of_same_prompts(self, prompts: list[str]) -> QuerySet[Batch]:
        """Use the index where every reader found the prompt. A trainer's log has many files."""
        is_table = not self._file.tool and self._file.layout.shape is not Shape.RECORDS
        if is_table or not all(prompts):
            return self._batches
        return self._batches.filter(prompt_hash__in=set(map(hash64, prompts)))

    def _load(self, among: QuerySet[Batch], texts: set[str], scores: set[float | None]) -> None:
        """Fetch the batches that start with one of the texts, or have only one of the scores."""
        for excerpts in chunked({"", *map(excerpt_of, texts)}, _VALUES_A_QUERY):
            is_alike = Q(excerpt__in=filter(None, excerpts))
            is_alike |= Q(has_responses=False, vendi_score__in=scores)
            ids = set(among.filter(is_alike).values_list("pk", flat=True)) - self._loaded
            self._loaded |= ids
            for some in chunked(sorted(ids), 50):
                for batch in Batch.objects.filter(pk__in=some).select_related("content", "domain"):
                    for each in _stored_responses(batch):
                        self._unmatched[each.prompt, each.text].append(each.labels)
                        self._prompts.add(each.prompt)

    def _take_all(self, responses: list[_Response], *, in_order: bool) -> bool:
        """Match each response with a stored one of its own, or match none."""
        taken: list[tuple[list[_Labels], _Labels]] = []
        for response in responses:
            prompts = (response.prompt, None)
            alike = (self._unmatched.get((prompt, response.text), []) for prompt in prompts)
            matches = (
                (each, old)
                for each in alike
                for old in each
                if self._agree(response, old, in_order)
            )
            if (match := next(matches, None)) is None:
                for each, old in taken:
                    each.append(old)
                return False
            match[0].remove(match[1])
            taken.append(match)
        return True

    def _agree(self, response: _Response, stored: _Labels, in_order: bool) -> bool:
        new = response.labels
        shared = new.keys() & stored.keys()
        if any(new[name] != stored[name] for name in shared):
            return False
        is_other_file = self._has_diverged or (self._has_gap and "prompt" not in stored)
        if in_order and is_other_file and shared.isdisjoint(["id", "timestamp"]):
            return False
        time_column = self._file.layout.fields.get("timestamp")
        if ("timestamp" in new) != ("timestamp" in stored) and time_column not in shared:
            return False
        # What one reader took for the id or the prompt, the other has kept under some name.
        return all(
            one[name] in other.values()
            for one, other in [(new, stored), (stored, new)]
            for name in one.keys() & {"id", "prompt"}
        )


def _as_any_reader_gave(response: _Response) -> _Response:
    """The grades, counts and task ids of a tool's log change with its reader."""
    labels = {name: value for name, value in response.labels.items() if name in _OF_ANY_READER}
    return response._replace(labels=labels)


def _texts(entry: Entry, record: RunRecord) -> Iterator[str]:
    """Yield what a stored batch's excerpt may have been taken from."""
    for part in entry.item.parts if isinstance(entry.item, Candidate) else ():
        yield from (str(part.cells.get(name, "")) for name in ("prompt", "response"))
    yield from (record.prompt, record.response or "")
    for phase in record.phases or []:
        yield from (text := phase.response or "", split_reasoning(text).answer or "")


def _stored_responses(batch: Batch) -> list[_Response]:
    """Read a batch's values as today's rules would, so that the step "1" equals the step 1."""
    fields = cells.typed(canonical.run_record(batch))
    if "phase_responses" in fields:
        fields["phase_responses"] = [cells.typed(each) for each in fields["phase_responses"]]
    if not batch.has_own_time:
        del fields["timestamp"]
    with suppress(BadValue):
        if record := shapes.read(fields):
            return _responses(record, fields)
    return []


def _responses(record: RunRecord, fields: Fields) -> list[_Response]:
    common: Fields = {name: value for name, value in fields.items() if name not in KNOWN}
    common |= {f"tag:{key}": value for key, value in record.tags.items()}
    common |= {
        "id": record.source_id,
        "timestamp": record.timestamp,
        "domain": record.domain,
        "difficulty": record.difficulty,
        "mode": record.mode,
        "vendi_score": record.vendi_score,
        "prompt": record.prompt,
    }
    # A bare score stands in for the responses that it lacks.
    phases = [phase.fields for phase in record.phases or []] or [{"response": record.vendi_score}]
    return [_response(common | phase) for phase in phases]


def _response(values: Fields) -> _Response:
    text = values.pop("response")
    labels = {name: hash(as_key(value)) for name, value in values.items() if _is_said(value)}
    return _Response(labels.get("prompt"), hash(text or ""), labels)


def _is_said(value: Any) -> bool:
    is_default = isinstance(value, str) and _DEFAULT_NAME.fullmatch(value)
    return not (is_default or is_absent(value) or isinstance(value, list | dict))
