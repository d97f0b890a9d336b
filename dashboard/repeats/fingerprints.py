"""Gives each batch its fingerprints, a moment after ingest. All the work is outside the lock."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from django.db.models import QuerySet

from dashboard.batches import labels, responses
from dashboard.batches.models import Content
from dashboard.batches.queueing import BatchClaim
from dashboard.batches.records import Phase
from dashboard.batches.texts import Texts
from dashboard.common.db import insert_rows
from dashboard.projects.models import Project
from dashboard.repeats import minhash, shares, texts
from dashboard.repeats.minhash import SIGNATURE_BYTES
from dashboard.repeats.models import NOTHING, Fingerprints
from dashboard.repeats.shares import Seen
from dashboard.repeats.texts import Text
from diversity.finals import final_answer

RESPONSES_A_STEP = 8_000
# A text is compared with the answers of the batches that were looked at last, up to these limits.
REMEMBERED_BATCHES = 5_000
REMEMBERED_RESPONSES = 20_000

_COLUMNS = ("content_id", "project_id", "responses", "share", "repeats", "openings", "signatures")


class _Read(NamedTuple):
    seen: Seen
    # By position.
    texts: list[Text | None]


def take(
    project: Project,
    claim: BatchClaim,
    found: Mapping[int, Texts | None],
    tell: Callable[[set[int]], None],
) -> None:
    """Store fingerprints for the first batches of a claim.

    `tell` gets the ids of those that are news, inside the transaction that stores them.
    """
    batches, done = _read(found)
    stored = Fingerprints.objects.filter(project_id=project.pk).order_by("-pk")
    while done:
        last_id = stored.values_list("pk", flat=True).first()
        rows = _rows(project, batches, *_remembered(stored)) if batches else {}
        with Project.locked(project.pk):
            if stored.values_list("pk", flat=True).first() != last_id:
                continue  # Others stored some meanwhile, and one answer could get two ids.
            quiet = claim.quiet()
            with claim.finishing(done) as held:
                kept = [rows[pk] for pk in rows if pk in held]
                insert_rows(Fingerprints._meta.db_table, _COLUMNS, kept, "ON CONFLICT DO NOTHING")
            tell(held - quiet)
        return


def _read(found: Mapping[int, Texts | None]) -> tuple[list[_Read], list[int]]:
    """Return as many batches as fit in a step, and the ids that this deals with."""
    without = Content.objects.filter(pk__in=list(found), fingerprints=None).order_by("pk")
    batches, count = [], 0
    columns = ("pk", *_place_columns("batch"), "batch__ideas", "batch__tags")
    for *place, ideas, tags in without.values_list(*columns):
        # A retry repeats answers on purpose.
        if (each := found[place[0]]) is None or labels.is_retry(tags):
            continue
        phases = map(Phase.of, each.phase_responses)
        answers, finals = responses.read(phases).answers, each.finals
        by_position: list[Text | None] = [None] * len(each.phase_responses)
        for position, answer in answers.items():
            # A batch that was compared has its final answers already, if it states any.
            stated = finals[position] if finals else None
            final = stated if ideas else final_answer(answer, each.prompt)
            by_position[position] = texts.read(answer, final)
        batches.append(_Read(_seen(place, len(answers), []), by_position))
        count += len(answers)
        if count >= RESPONSES_A_STEP:
            return batches, [pk for pk in found if pk <= each.pk]
    return batches, list(found)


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
