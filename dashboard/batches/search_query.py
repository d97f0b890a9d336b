"""Finds the batches that match a search: by their words, our id or the sender's. It only reads."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, Func, OuterRef, Q, TextField
from django.db.models.expressions import RawSQL

from dashboard.batches import identity, queueing, search, texts, words
from dashboard.batches.models import Batch, Content
from dashboard.common.db import placeholders, query
from dashboard.common.errors import Busy
from dashboard.projects.models import Project
from dashboard.work import queue
from dashboard.work.models import Job

# Up to this many matches are fetched by id; with more, a page fills quickly anyway.
FEW_MATCHES = 2_000
# A search reads the texts that are not indexed yet. Past these limits it would take too long.
MOST_UNINDEXED = 20_000
MOST_UNINDEXED_CHARACTERS = 200_000_000


class PhaseTexts(Func):
    """The responses and prompts in a batch's JSON, joined by a character that no search holds."""

    output_field = TextField()
    template = """(
        SELECT string_agg(concat(phase ->> 'response', chr(1), phase ->> 'prompt'), chr(1))
        FROM json_array_elements(%(expressions)s::json) phase)"""

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = """(
            SELECT group_concat(coalesce(json_extract(value, '$.response'), '') || char(1)
                || coalesce(json_extract(value, '$.prompt'), ''), char(1))
            FROM json_each(%(expressions)s))"""
        return self.as_sql(compiler, connection, template=template, **context)


@dataclass(frozen=True, slots=True)
class Matches:
    # The batches that have the search as their id.
    named: list[int]
    # Those that have its terms: a list, and where they are many also a subquery of any project's.
    listed: list[int]
    many: RawSQL | None
    # What the texts of the latter must also hold.
    phrases: Collection[str]

    def condition(self) -> Q:
        """The condition that the matching batches meet."""
        ids = self.listed + self.named
        found = Q(pk__in=ids)
        if self.many is not None:
            # Joined by OR, PostgreSQL would go through a large subquery once for each row.
            more = f"SELECT id FROM batches_batch WHERE id IN {placeholders(len(ids))}"
            sql = f"{self.many.sql} UNION ALL {more}" if ids else self.many.sql
            found = Q(pk__in=RawSQL(sql, [*self.many.params, *ids]))
        own = Content.objects.filter(pk=OuterRef("pk")).alias(said=PhaseTexts("phase_responses"))
        for pattern in map(words.pattern, self.phrases):
            anywhere = Q(prompt__regex=pattern) | Q(response__regex=pattern)
            holds_it = Exists(own.filter(anywhere | Q(said__regex=pattern)))
            found &= Q(holds_it) | Q(pk__in=self.named)
        return found


def matches(project: Project, text: str) -> Matches:
    named, terms = _named(project, text), words.wanted(text)
    if not terms:
        return Matches(named, [], None, ())
    # The waiting batches come first, so that none is missed as it moves into the index.
    listed = list(_unindexed(project, terms))
    alternatives, phrases = [terms], words.phrases(text)
    if phrases and is_reindexing(project):
        alternatives.append(words.words(text))
    indexed = search.holding(*filter(None, alternatives))
    ids = [pk for (pk,) in query(f"{indexed.sql} LIMIT {FEW_MATCHES + 1}", indexed.params)]
    if len(ids) > FEW_MATCHES:
        return Matches(named, listed, indexed, phrases)
    return Matches(named, listed + _own(project, Q(pk__in=ids)), None, phrases)


def is_reindexing(project: Project) -> bool:
    """Whether old batches may still lack the terms of unspaced text, or of phases' prompts."""
    return queue.waiting(Job.REINDEX, project).exists()


def _named(project: Project, text: str) -> list[int]:
    # Our id follows from the sender's, except for a Decision Log entry, which has no responses.
    entries = Q(source_id=text, has_responses=False)
    uids = [text.lower(), identity.uid_of_source(text)]
    return _own(project, Q(uid__in=uids)) + _own(project, entries)


def _own(project: Project, condition: Q) -> list[int]:
    # The project is checked here, or a planner might walk its whole index instead.
    owners = Batch.objects.filter(condition).values_list("pk", "project_id")
    return [pk for pk, project_id in owners if project_id == project.pk]


def _unindexed(project: Project, terms: set[str]) -> Iterator[int]:
    waiting = queueing.waiting_ids(Job.SEARCH, project, MOST_UNINDEXED + 1)
    too_many = Busy("The search index is catching up, which takes a running worker")
    if len(waiting) > MOST_UNINDEXED:
        raise too_many
    characters = 0
    for found in texts.read(waiting):
        text = search.searchable(found)
        characters += len(text)
        if characters > MOST_UNINDEXED_CHARACTERS:
            raise too_many
        if words.has_all(text, terms):
            yield found.pk
