"""Keeps the full-text index: FTS5 on SQLite, a GIN index on PostgreSQL.

Terms come from words.py, not from the database, so that both find exactly the same batches.
The worker indexes a moment after ingest; until then search_query.py reads the texts themselves.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from django.db.models.expressions import RawSQL

from dashboard.batches import queueing, texts, words
from dashboard.batches.texts import Texts
from dashboard.common.db import (
    UNAVAILABLE,
    chunked,
    chunked_by_size,
    insert_rows,
    is_sqlite,
    query,
    write_transaction,
)
from dashboard.projects.models import Project
from dashboard.work.models import Job

# A transaction ends at the first of these limits. On SQLite, other writes wait for its terms.
BATCHES_A_STEP = 250
TERMS_A_STEP = 50_000
# Other writes also wait while this much text is taken out of the index.
CHARACTERS_TO_REMOVE = 500_000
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


def searchable(found: Texts) -> str:
    return f"{_without_own_prompts(found)} {_own_prompts(found)}"


def index(claim: queueing.BatchClaim, found: Mapping[int, Texts | None]) -> None:
    """Index the first batches of a claim. Their texts are split outside any lock."""
    split = ((pk, list(_terms(each)) if each else []) for pk, each in found.items())
    for documents in map(dict, chunked_by_size(split, _weight, TERMS_A_STEP)):
        with write_transaction(), claim.finishing(list(documents)) as held:
            _insert({pk: terms for pk, terms in documents.items() if terms and pk in held})
        if len(held) < len(documents):
            return  # Some were deleted or replaced meanwhile.


def catch_up(project: Project) -> None:
    """Index every batch of the project that no worker is busy with."""
    while _index_some(project):
        pass


def keep_up(project: Project, added: int) -> None:
    """Where the worker lags, index as many batches as were added, so that it lags no further."""
    with suppress(*UNAVAILABLE):  # The batches are stored, and their sender must be told so.
        while added > 0 and is_far_behind(project):
            added -= _index_some(project) or added


def queue_all() -> None:
    """Have every text indexed, after the index has been emptied."""
    for project in Project.objects.all():
        queueing.add_all(Job.SEARCH, project)


def complete(project: Project, batch_ids: Sequence[int]) -> int:
    """Have batches indexed again if they may lack terms. Returns how many of the first it did.

    The caller holds the project.
    """
    stale, characters, count = [], 0, 0
    for part in chunked(batch_ids, 20):
        for found in texts.read(part):
            if words.has_fragments(text := searchable(found)) or _own_prompts(found):
                stale.append(found.pk)
                characters += len(text)
        count += len(part)
        if characters >= CHARACTERS_TO_REMOVE:
            break
    remove(project, stale)
    queueing.add_again(Job.SEARCH, project, stale)
    return count


def remove(project: Project, batch_ids: Collection[int]) -> None:
    """Take batches out of the index, before their texts go. The caller holds the project."""
    indexed = set(batch_ids) - queueing.withdraw(Job.SEARCH, project, batch_ids)
    if is_sqlite():
        # An index without a copy of the text must be told the terms to forget.
        rows = (("delete", each.pk, _stored_terms(each)) for each in texts.read(indexed))
        columns = ("batches_search", "rowid", "words")
        insert_rows("batches_search", columns, [row for row in rows if row[2]])
    else:
        # All of them, since removing one from the queue may have waited for it to be indexed.
        query("DELETE FROM batches_search WHERE batch_id = ANY(%s)", [list(batch_ids)])


def _without_own_prompts(found: Texts) -> str:
    responses = (phase["response"] or "" for phase in found.phase_responses)
    return " ".join([found.prompt, found.response or "", *responses])


def _own_prompts(found: Texts) -> str:
    """Join the prompts of the phases, where they are not the batch's."""
    prompts = {phase.get("prompt") for phase in found.phase_responses}
    return " ".join(prompts - {found.prompt, "", None})


def _terms(found: Texts) -> set[str]:
    text = _without_own_prompts(found)
    terms = words.words(text)
    terms |= words.fragments(text)
    if prompts := _own_prompts(found):
        terms |= words.words(prompts) | words.fragments(prompts) | {words.PROMPTS_MARK}
    return terms


def _stored_terms(found: Texts) -> str:
    """Return the terms that a batch was given, by whichever release indexed it."""
    if _own_prompts(found) and _is_marked(found.pk, words.PROMPTS_MARK):
        return " ".join(_terms(found))
    text = _without_own_prompts(found)
    if words.has_fragments(text) and _is_marked(found.pk, words.MARK):
        return " ".join(words.words(text) | words.fragments(text))
    return " ".join(words.words(text))


def _is_marked(pk: int, mark: str) -> bool:
    marked = holding([mark])
    return bool(query(f"{marked.sql} AND rowid = %s", [*marked.params, pk]))


def is_far_behind(project: Project) -> bool:
    return queueing.count(Job.SEARCH, project, MOST_WAITING + 1) > MOST_WAITING


def _index_some(project: Project) -> int:
    """Index the oldest waiting batches, and return how many."""
    with queueing.claim(Job.SEARCH, project, BATCHES_A_STEP) as claim:
        found = texts.first(claim.ids)
        index(claim, found)
    return len(found)


def _weight(document: tuple[int, list[str]]) -> int:
    return max(len(document[1]), TERMS_A_STEP // BATCHES_A_STEP)


def _insert(documents: dict[int, list[str]]) -> None:
    if is_sqlite():
        rows = [(pk, " ".join(terms)) for pk, terms in documents.items()]
        insert_rows("batches_search", ("rowid", "words"), rows)
    else:
        insert_rows("batches_search", ("batch_id", "words"), documents.items())
