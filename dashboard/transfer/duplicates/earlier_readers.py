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
from itertools import chain
from typing import cast

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from dashboard.batches import canonical
from dashboard.batches.drafts import draft, excerpt_of
from dashboard.batches.identity import hash64, hash_of_prompt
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
from dashboard.transfer.choices import WhichFile
from dashboard.transfer.duplicates.positions import Entry, steps
from dashboard.transfer.files import File
from dashboard.transfer.models import ReaderChange
from dashboard.transfer.tables import cells
from dashboard.transfer.tables.cells import as_key
from dashboard.transfer.tables.layout import Shape
from diversity.reasoning import split_reasoning

NOTE = (
    "Batches whose responses an earlier release has stored count as duplicates, and stay as it "
    "read them. To get today's reading, undo that import or use a new project."
)
_CANNOT_TELL = (
    "an earlier release has stored batches of the same tasks, which cannot be replaced. "
    "To import a new version, undo that import or use a new project"
)
# The grades, counts and task ids of a tool's log change with its reader.
_OF_ANY_READER = ("response", "prompt", "timestamp", "student", "step")
_OF_A_BATCH = ("timestamp", "domain", "difficulty", "mode", "vendi_score", "prompt")
_VALUES_A_QUERY = 5_000
_SCORED_FOR_A_LOOK = 20
_DEFAULT_NAME = re.compile(r"student-\d+|_default")

# From each of its fields and columns to the hash of the value, so that no text stays in memory.
_Response = dict[str, int]


def marked(
    project: Project, file: File, entries: Iterable[Entry], *, asks: bool
) -> Iterator[Entry]:
    """Yield a file's entries, with `is_stored` set on those that an earlier reader has stored.

    With `asks`, raises WhichFile where others may be stored too, but cannot be recognised.
    """
    last = ReaderChange.objects.aggregate(last=Max("last_batch_id"))["last"]
    rest = iter(entries)
    if last and not file.dialect.is_export:
        earlier = _EarlierBatches(project, last, file)
        for step in steps(rest):
            if file.layout.shape is not Shape.RECORDS:
                earlier.mark(step)
            if asks:
                earlier.check_the_rest(step)
            yield from step
            if not any(entry.is_stored for entry in step):
                break
            file.notes += [NOTE] * (NOTE not in file.notes)
    yield from rest


class _EarlierBatches:
    def __init__(self, project: Project, last_id: int, file: File) -> None:
        self._project, self._file = project, file
        self._batches = Batch.objects.filter(project_id=project.pk, pk__lte=last_id)
        self._has_records = file.layout.shape is Shape.RECORDS
        self._loaded: set[int] = set()
        # The stored responses that no row has matched yet, by prompt and text.
        self._unmatched = defaultdict[int | None, dict[int, list[_Response]]](dict)
        # Another day's file may agree here and there. As with positions, the first difference
        # ends the likeness, except for batches with an id or a time.
        self._has_diverged = False
        # Batches that were looked for, those that were found, and those of them that count.
        self._seen = self._found = self._stored = 0

    def mark(self, step: list[Entry]) -> None:
        sought = [(entry, record) for entry in step if (record := self._record(entry))]
        self._load(sought)
        for entry, record in sought:
            responses = self._responses_in_file(record, cast(Fields, entry.value))
            if matches := self._take_all(responses):
                entry.is_stored = all(map(self._is_in_place, responses, matches))
                self._found += 1
            if not entry.is_stored:
                prompt = responses[0].get("prompt")
                self._has_diverged |= prompt is None or prompt in self._unmatched
            self._seen += 1
            self._stored += entry.is_stored

    def check_the_rest(self, step: list[Entry]) -> None:
        """Ask, if what would be added may be an earlier batch: mended, garbled or without texts."""
        rest = [entry for entry in step if not entry.is_stored and self._record(entry)]
        outcomes = zip(rest, pipeline.dry_run(self._project, rest), strict=True)
        added = [entry for entry, outcome in outcomes if outcome.status is Status.CREATED]
        new = list(filter(None, map(self._record, added)))
        if self._has_records:
            # Whole records are known by their places, which all move if an early one is mended.
            self.mark([replace(entry) for entry in added])
            is_doubtful = 2 * self._found > max(len(rest), 2)
        else:
            is_mended = new and self._found > self._stored and 2 * self._found > self._seen
            is_doubtful = is_mended or self._have_known_prompts(new)
        if is_doubtful or self._have_lost_their_texts(new[:_SCORED_FOR_A_LOOK]):
            raise WhichFile(_CANNOT_TELL, can_update=False)

    def _have_known_prompts(self, new: list[RunRecord]) -> bool:
        prompts = {record.prompt.strip() for record in new if record.prompt}
        # Release 1.0 read whatever was not Unicode as Windows-1252.
        encoding = self._file.encoding or "utf-8"
        garbled = {each.encode(encoding, "replace").decode("cp1252", "replace") for each in prompts}
        alike = self._of_prompts(prompts)
        cannot_be_compared = alike if self._stored else alike.filter(content=None)
        return cannot_be_compared.exists() or self._of_prompts(garbled - prompts).exists()

    def _have_lost_their_texts(self, new: list[RunRecord]) -> bool:
        """Without texts or a prompt, all that is left of a batch is how alike its wording was."""
        bare = self._batches.filter(content=None, prompt_hash=None, has_responses=True)
        if not (new and bare.exists()):
            return False
        scored = [draft(self._project, each, timezone.now()).batch for each in new if each.phases]
        wordings = [from_stored(batch.wording_pairs) for batch in scored]
        found = bare.filter(wording_pairs__in={*wordings, *map(to_stored, wordings)}).distinct()
        known = set(map(from_stored, found.values_list("wording_pairs", flat=True)))
        # One alone may be a repeat at the end of a file that has grown.
        return 2 * sum(each in known for each in wordings) > max(len(new), 2)

    def _record(self, entry: Entry) -> RunRecord | None:
        """A whole record with an id or a time is known by those, and need not be looked for."""
        if not (entry.error or (self._has_records and (entry.has_id or entry.has_time))):
            with suppress(BadValue):
                return shapes.read(entry.value)
        return None

    def _of_prompts(self, prompts: set[str]) -> QuerySet[Batch]:
        # A batch keeps the hash of its prompt as it was sent, until it is compared again.
        hashes = {*map(hash64, prompts), *map(hash_of_prompt, prompts)}
        return self._batches.filter(prompt_hash__in=hashes)

    def _load(self, sought: list[tuple[Entry, RunRecord]]) -> None:
        """Fetch the batches that start with one of their texts, or have only one of the scores."""
        prompts = {record.prompt.strip() for _, record in sought}
        texts = {text for entry, record in sought for text in _texts(entry, record)}
        scores = {record.vendi_score for _, record in sought if not record.phases}
        # Use the index where every reader found the prompt. A trainer's log has many files.
        has_prompts = (self._file.tool or self._has_records) and all(prompts)
        among = self._of_prompts(prompts) if has_prompts else self._batches
        for excerpts in chunked({"", *map(excerpt_of, texts)}, _VALUES_A_QUERY):
            is_alike = Q(excerpt__in=filter(None, excerpts))
            is_alike |= Q(has_responses=False, vendi_score__in=scores)
            ids = set(among.filter(is_alike).values_list("pk", flat=True)) - self._loaded
            self._loaded |= ids
            for some in chunked(sorted(ids), 50):
                batches = Batch.objects.filter(pk__in=some).select_related("content", "domain")
                for each in chain.from_iterable(map(_stored_responses, batches)):
                    self._unmatched[each.get("prompt")].setdefault(each["response"], []).append(
                        each
                    )

    def _responses_in_file(self, record: RunRecord, fields: Fields) -> list[_Response]:
        # An earlier reader may have kept a column that it did not know under its own name.
        columns = self._file.layout.fields.items()
        by_column = {
            old: fields[name] for name, old in columns if isinstance(fields.get(name), str)
        }
        responses = _responses(record, by_column | fields)
        if self._file.tool:
            return [{n: each[n] for n in _OF_ANY_READER if n in each} for each in responses]
        return responses

    def _take_all(self, responses: list[_Response]) -> list[_Response]:
        """Match each response with a stored one of its own, or match none."""
        taken: list[_Response] = []
        for new in responses:
            alike = chain(self._alike(new.get("prompt"), new), self._alike(None, new))
            if (old := next((old for old in alike if self._agree(new, old)), None)) is None:
                for old in taken:
                    self._alike(old.get("prompt"), old).append(old)
                return []
            self._alike(old.get("prompt"), old).remove(old)
            taken.append(old)
        return taken

    def _alike(self, prompt: int | None, response: _Response) -> list[_Response]:
        return self._unmatched.get(prompt, {}).get(response["response"], [])

    def _agree(self, new: _Response, old: _Response) -> bool:
        shared = new.keys() & old.keys()
        if any(new[name] != old[name] for name in shared):
            return False
        time_column = self._file.layout.fields.get("timestamp")
        if ("timestamp" in new) != ("timestamp" in old) and time_column not in shared:
            return False
        # What one reader took for the id or the prompt, the other has kept under some name.
        return all(
            one[name] in other.values()
            for one, other in [(new, old), (old, new)]
            for name in one.keys() & {"id", "prompt"}
        )

    def _is_in_place(self, new: _Response, old: _Response) -> bool:
        """A task that was never stored is no difference, since its rows may have been rejected.

        That can be told only from batches that have prompts.
        """
        is_other_file = self._has_diverged or (self._stored < self._seen and "prompt" not in old)
        return not is_other_file or bool(new.keys() & old.keys() & {"id", "timestamp"})


def _texts(entry: Entry, record: RunRecord) -> Iterator[str]:
    """Yield what a stored batch's excerpt may have been taken from."""
    for part in entry.parts:
        yield from (str(part.cells.get(name, "")) for name in ("prompt", "response"))
    yield from (record.prompt, record.response or "")
    for phase in record.phases or []:
        yield from (text := phase.response or "", split_reasoning(text).answer or "")


def _stored_responses(batch: Batch) -> list[_Response]:
    """Read a batch's values as today's rules would, so that the step "1" equals the step 1."""
    fields, _ = cells.typed(canonical.run_record(batch))
    if "phase_responses" in fields:
        fields["phase_responses"] = [cells.typed(each)[0] for each in fields["phase_responses"]]
    if not batch.has_own_time:
        del fields["timestamp"]
    with suppress(BadValue):
        if record := shapes.read(fields):
            return _responses(record, fields)
    return []


def _responses(record: RunRecord, fields: Fields) -> list[_Response]:
    common: Fields = {name: value for name, value in fields.items() if name not in KNOWN}
    common |= {f"tag:{key}": value for key, value in record.tags.items()}
    common |= {name: getattr(record, name) for name in _OF_A_BATCH} | {"id": record.source_id}
    # A bare score stands in for the responses that it lacks.
    phases = [phase.fields for phase in record.phases or []] or [{"response": record.vendi_score}]
    return [
        {name: hash(as_key(value)) for name, value in (common | phase).items() if _is_said(value)}
        | {"response": hash(phase["response"] or "")}
        for phase in phases
    ]


def _is_said(value: object) -> bool:
    is_default = isinstance(value, str) and _DEFAULT_NAME.fullmatch(value)
    return not (is_default or is_absent(value) or isinstance(value, list | dict))
