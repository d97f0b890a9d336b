"""Keeps the full-text index: FTS5 on SQLite, a GIN index on PostgreSQL.

Terms come from words.py, not from the database, so that both find exactly the same batches.
The worker indexes a moment after ingest; until then finding.py reads the texts themselves.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import timedelta

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from dashboard.batches import words
from dashboard.batches.models import Batch, Content
from dashboard.batches.upkeep import steps
from dashboard.common.db import UNAVAILABLE, insert_rows, is_sqlite, query, write_transaction
from dashboard.projects.models import Project
from dashboard.work import queue
from dashboard.work.models import Due, Job

# A step ends at the first of these limits. On SQLite, other writes wait for its terms.
BATCHES_A_STEP = 250
TERMS_A_STEP = 50_000
CHARACTERS_A_STEP = 8_000_000
# Indexing would slow a burst of ingest by a third, so it waits for the end, within these limits.
BURST_BATCHES = 3_500
BURST_LENGTH = timedelta(seconds=10)
BURST_PAUSE = timedelta(seconds=1)
MOST_WAITING = 4_000


def holding(*alternatives: Collection[str]) -> RawSQL:
    """Select the ids of the indexed batches that have all the terms of any alternative."""
    if is_sqlite():
        each = [" ".join(f'"{term}"' for term in terms) for terms in alternatives]
        match = " OR ".join(f"({terms})" for terms in each)
        return RawSQL("SELECT rowid FROM batches_search WHERE batches_search MATCH %s", [match])
    where = " OR ".join(["words @> %s::text[]"] * len(alternatives))
    arrays = [list(terms) for terms in alternatives]
    return RawSQL(f"SELECT batch_id FROM batches_search WHERE {where}", arrays)


def texts(batch_ids: Iterable[int]) -> Iterator[tuple[int, str]]:
    """Yield the id and the searchable text of each batch that has one, in order of id."""
    contents = Content.objects.values_list("pk", "prompt", "response", "phase_responses")
    for pk, prompt, response, phases in steps.read(contents, batch_ids):
        yield pk, " ".join([prompt, response or "", *(phase["response"] or "" for phase in phases)])


def waiting_ids(project: Project, job: Job = Job.SEARCH) -> QuerySet[Due, int]:
    return queue.waiting(job, project).order_by("subject").values_list("subject", flat=True)


def catch_up(project: Project) -> None:
    """Index every batch of the project that no worker is busy with."""
    while _index_some(project):
        pass


def keep_up(project: Project, added: int) -> None:
    """Where the worker lags, index as many batches as were added, so that it lags no further."""
    with suppress(*UNAVAILABLE):  # The batches are stored, and their sender must be told so.
        while added > 0 and waiting_ids(project)[MOST_WAITING:].exists():
            added -= _index_some(project) or added


def index_next() -> bool:
    """The worker's step. Returns whether more may be waiting."""
    projects = queue.projects_with(Job.SEARCH)
    counts = [_index_some(project) for project in projects if not is_in_a_burst(project)]
    return any(counts)


def queue_all() -> None:
    """Have every text indexed, after the index has been emptied."""
    query(
        "INSERT INTO work_due (job, project_id, subject, due_at) SELECT %s, project_id, id, "
        "received_at FROM batches_batch WHERE id IN (SELECT batch_id FROM batches_content) "
        "ON CONFLICT DO NOTHING",
        [Job.SEARCH.value],
    )


def remove(project: Project, batch_ids: Collection[int]) -> None:
    """Take batches out of the index, before their texts go. The caller holds the project."""
    indexed = set(batch_ids).difference(waiting_ids(project).filter(subject__in=batch_ids))
    queue.remove(Job.SEARCH, project, batch_ids)
    if is_sqlite():
        # An index without a copy of the text must be told the terms to forget.
        rows = (("delete", pk, _stored_terms(pk, text)) for pk, text in texts(indexed))
        columns = ("batches_search", "rowid", "words")
        insert_rows("batches_search", columns, [row for row in rows if row[2]])
    else:
        # All of them, since removing one from the queue may have waited for it to be indexed.
        query("DELETE FROM batches_search WHERE batch_id = ANY(%s)", [list(batch_ids)])


def _stored_terms(pk: int, text: str) -> str:
    marked = holding([words.MARK])
    if words.has_fragments(text) and query(f"{marked.sql} AND rowid = %s", [*marked.params, pk]):
        return " ".join(words.words(text) | words.fragments(text))
    return " ".join(words.words(text))


def is_in_a_burst(project: Project, job: Job = Job.SEARCH) -> bool:
    """Whether batches are still arriving, and those that wait are few and recent enough to."""
    ids = waiting_ids(project, job)
    if ids[BURST_BATCHES:].exists():
        return False
    ends = Batch.objects.filter(pk__in=[ids.first(), ids.last()])
    ages = [timezone.now() - arrival for arrival in ends.values_list("received_at", flat=True)]
    return bool(ages) and min(ages) < BURST_PAUSE and max(ages) < BURST_LENGTH


def _index_some(project: Project) -> int:
    """Index the oldest waiting batches, and return how many. Texts are split outside the lock."""
    with queue.claim(Job.SEARCH, project, most=BATCHES_A_STEP, order="subject") as claim:
        if not claim:
            return 0
        documents, done = _documents(claim.subjects)
        with write_transaction():
            # Only these rows are locked, not the project, so on PostgreSQL ingest goes on.
            # A batch that was deleted or replaced meanwhile is no longer held.
            held = claim.held().filter(subject__in=done).select_for_update(skip_locked=True)
            ids = set(held.values_list("subject", flat=True))
            _insert({pk: terms for pk, terms in documents.items() if terms and pk in ids})
            claim.finish(ids)
    return len(done)


def _documents(batch_ids: list[int]) -> tuple[dict[int, list[str]], list[int]]:
    """Return the terms of as many batches as fit in a step, and the ids that this deals with."""
    documents, terms, characters = {}, 0, 0
    for pk, text in texts(batch_ids):
        documents[pk] = list(words.words(text) | words.fragments(text))
        terms, characters = terms + len(documents[pk]), characters + len(text)
        if terms >= TERMS_A_STEP or characters >= CHARACTERS_A_STEP:
            return documents, [each for each in batch_ids if each <= pk]
    return documents, batch_ids


def _insert(documents: dict[int, list[str]]) -> None:
    if is_sqlite():
        rows = [(pk, " ".join(terms)) for pk, terms in documents.items()]
        insert_rows("batches_search", ("rowid", "words"), rows)
    else:
        insert_rows("batches_search", ("batch_id", "words"), documents.items())
