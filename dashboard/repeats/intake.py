"""Gives each batch its fingerprints, a moment after ingest. All the work is outside the lock."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

from django.db.models import QuerySet

from dashboard.batches import responses, search, store
from dashboard.batches.models import Batch, Content
from dashboard.batches.upkeep import steps
from dashboard.common.db import UNAVAILABLE, insert_rows
from dashboard.projects.models import Project
from dashboard.repeats import minhash, shares, texts
from dashboard.repeats.minhash import SIGNATURE_BYTES
from dashboard.repeats.models import NOTHING, Fingerprints
from dashboard.repeats.shares import Seen
from dashboard.repeats.texts import Text
from dashboard.work import queue
from dashboard.work.models import Job
from diversity.finals import final_answer

# A step ends at the first of these limits.
BATCHES_A_STEP = 2_000
RESPONSES_A_STEP = 8_000
CHARACTERS_A_STEP = 8_000_000
# A text is compared with the answers of the batches that were looked at last, up to these limits.
REMEMBERED_BATCHES = 5_000
REMEMBERED_RESPONSES = 20_000
# A reader waits for this many batches at most, and for no longer than this.
MOST_TO_WAIT_FOR = 5_000
PATIENCE_SECONDS = 3

_COLUMNS = ("content_id", "project_id", "responses", "share", "repeats", "openings", "signatures")


class _Read(NamedTuple):
    seen: Seen
    # By position.
    texts: list[Text | None]


def look_at_next() -> bool:
    """The worker's step. Returns whether more may be waiting."""
    projects = queue.projects_with(Job.REPEATS)
    calm = [project for project in projects if not search.is_in_a_burst(project, Job.REPEATS)]
    for project in calm:
        step(project)
    return any(map(_has_backlog, calm))


def catch_up(project: Project) -> None:
    """For the API: look at the batches that wait now, unless that would take long."""
    ids = search.waiting_ids(project, Job.REPEATS)
    newest = ids.last()
    if newest is None or ids[MOST_TO_WAIT_FOR:].exists():
        return
    deadline = time.monotonic() + PATIENCE_SECONDS
    with suppress(*UNAVAILABLE):  # The reader is then told how many still wait.
        while ids.filter(subject__lte=newest).exists() and time.monotonic() < deadline:
            if not step(project):
                time.sleep(0.05)  # A worker has them.


def step(project: Project) -> int:
    """Look at the oldest waiting batches, and return how many."""
    with queue.claim(Job.REPEATS, project, most=BATCHES_A_STEP, order="subject") as claim:
        if not claim:
            return 0
        batches, done = _read(claim.subjects)
        while not _try_to_store(project, claim, batches, done):
            pass
    return len(done)


def _has_backlog(project: Project) -> bool:
    # A few batches wait for the next round, since each step first reads what is remembered.
    return queue.ready(Job.REPEATS).filter(project=project)[BATCHES_A_STEP // 10 :].exists()


def _try_to_store(
    project: Project, claim: queue.Claim, batches: list[_Read], done: list[int]
) -> bool:
    """Fails if others stored fingerprints meanwhile, since one answer could then get two ids."""
    stored = Fingerprints.objects.filter(project_id=project.pk).order_by("-pk")
    last_id = stored.values_list("pk", flat=True).first()
    rows = _rows(project, batches, *_remembered(stored))
    with Project.locked(project.pk):
        if stored.values_list("pk", flat=True).first() != last_id:
            return False
        # A batch that was deleted or replaced meanwhile is no longer held.
        held = set(claim.held().values_list("subject", flat=True)).intersection(done)
        kept = [rows[pk] for pk in rows if pk in held]
        insert_rows(Fingerprints._meta.db_table, _COLUMNS, kept, "ON CONFLICT DO NOTHING")
        claim.finish(held)
        if project.rules.filter(kind="repeat", is_enabled=True).exists():
            needed = Batch.objects.only("timestamp", "received_at", "is_quiet")
            store.queue_alerts(project, list(needed.filter(pk__in=held)))
    return True


def _read(batch_ids: list[int]) -> tuple[list[_Read], list[int]]:
    """Return as many batches as fit in a step, and the ids that this deals with."""
    contents = Content.objects.filter(fingerprints=None)
    columns = ("pk", *_place_columns("batch"), "batch__ideas", "prompt", "phase_responses")
    batches, count, characters = [], 0, 0
    rows = steps.read(contents.values_list(*columns, "finals"), batch_ids)
    for *place, ideas, prompt, phases, finals in rows:
        answers = responses.read(phases).answers
        found: list[Text | None] = [None] * len(phases)
        for position, answer in answers.items():
            # A batch that was compared has its final answers already, if it states any.
            final = (finals and finals[position]) if ideas else final_answer(answer, prompt)
            found[position] = texts.read(answer, final)
            characters += len(answer)
        batches.append(_Read(_seen(place, len(answers), []), found))
        count += len(answers)
        if count >= RESPONSES_A_STEP or characters >= CHARACTERS_A_STEP:
            return batches, [pk for pk in batch_ids if pk <= place[0]]
    return batches, batch_ids


def _remembered(stored: QuerySet[Fingerprints]) -> tuple[dict[str, bytes], list[Seen]]:
    """Return the signatures of the latest batches' answers, oldest first, and those batches."""
    sizes = stored.values_list("responses", flat=True)[:REMEMBERED_BATCHES]
    most = sum(total <= REMEMBERED_RESPONSES for total in accumulate(sizes))
    columns = ("content_id", *_place_columns("content__batch"), "responses", "repeats")
    known: dict[str, bytes] = {}
    earlier = []
    rows = list(stored.values_list(*columns, "signatures")[:most])
    for *place, count, repeats, signatures in reversed(rows):
        ids = [each for each in repeats.split() if each != NOTHING]
        known.update(zip(ids, _split(bytes(signatures)), strict=False))
        earlier.append(_seen(place, count, ids))
    return known, earlier


def _rows(
    project: Project, batches: list[_Read], known: dict[str, bytes], earlier: list[Seen]
) -> dict[int, tuple[object, ...]]:
    repeat_of = minhash.match([text for batch in batches for text in batch.texts if text], known)
    new = [
        batch.seen._replace(repeats=[repeat_of[text.id].id for text in batch.texts if text])
        for batch in batches
    ]
    share_of = shares.of(new, earlier)
    return {
        seen.batch: (
            *(seen.batch, project.pk, seen.responses, share_of.get(seen.batch)),
            " ".join(repeat_of[text.id].id if text else NOTHING for text in found),
            " ".join(text.opening if text else NOTHING for text in found),
            b"".join(repeat_of[text.id].signature for text in found if text),
        )
        for seen, found in batches
    }


def _place_columns(batch: str) -> list[str]:
    return [f"{batch}__{name}" for name in ("domain", "run", "sent_task_id", "prompt_hash")]


def _seen(place: Sequence[Any], count: int, repeats: list[str]) -> Seen:
    pk, domain, run, sent_task_id, prompt_hash = place
    return Seen(pk, domain, run, sent_task_id or prompt_hash or pk, count, repeats)


def _split(signatures: bytes) -> Iterator[bytes]:
    starts = range(0, len(signatures), SIGNATURE_BYTES)
    return (signatures[start : start + SIGNATURE_BYTES] for start in starts)
