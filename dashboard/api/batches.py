"""Reading batches."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any

from django.http import Http404, HttpRequest

from dashboard.api import paging
from dashboard.api.http import Route
from dashboard.api.openapi import filter_parameters
from dashboard.api.schema import Answer, VerdictName, about, among, object_of
from dashboard.batches import canonical, lookup, models
from dashboard.batches.records import PHASE_FIELDS, Phase
from dashboard.common.db import select_by_id
from dashboard.common.links import absolute_url
from dashboard.common.parameters import one
from dashboard.projects.models import Project
from dashboard.stats import listing
from dashboard.stats.filters import Filters


class Batch(Answer):
    """A batch without its texts."""

    # A field that `_described` does not give is the column of the same name.
    id: str
    source_id: str | None
    url: str
    timestamp: datetime
    domain: str
    difficulty: str | None
    mode: str | None
    selected_student: str | None
    rerun_of: str | None
    trace_id: str | None
    meaning_method: str | None
    tags: dict[str, Any]
    students: list[str]
    drop_rate: float | None
    vendi_score: float
    collapsed: bool
    diversity_threshold: float
    selected_index: int | None
    verdict: VerdictName
    ideas: int | None
    compared_by: str | None
    sure: Annotated[bool | None, about("False where the ideas are an estimate.")]
    items: Annotated[int | None, about("In all, where the responses are lists of suggestions.")]
    distinct_items: int | None
    grade: Annotated[str, among(models.Grade.values)] | None
    task_id: str | None
    run: str | None
    step: int | None
    computed_vendi_score: float | None
    wording_similarity: float | None
    meaning_similarity: float | None
    meaning_vendi_score: float | None


class BatchPage(Answer):
    results: list[Batch]
    next: str | None


PHASE = object_of(
    Phase,
    PHASE_FIELDS,
    required=("student", "response"),
    final_answer=Annotated[Any, about("The final answer that was read, or null.")],
    read_by=Annotated[Any, about("The name of the rule that read it, or null.")],
)


class WholeBatch(Batch):
    prompt: str | None
    response: str | None
    phase_responses: list[PHASE]  # type: ignore[valid-type]
    extra: dict[str, Any]
    texts_dropped: bool
    idea_of: list[int | None] | None


_SAME_NAME = {field.attname for field in models.Batch._meta.concrete_fields} - {"id"}
_SHOWN = [name for name in Batch.__struct_fields__ if name in _SAME_NAME]
_ALSO_READ = ("uid", "domain_id", "sent_task_id", "prompt_hash", "items_by_givers")
_UNREAD = tuple(_SAME_NAME.difference(_SHOWN, _ALSO_READ))


def search(request: HttpRequest, project: Project) -> BatchPage:
    """List batches, by default newest first, without their texts."""
    filters, limit = Filters.read(request.GET), paging.read_limit(request)
    after = one(request.GET, "cursor", partial(listing.read_place, filters))
    page = listing.page(project, filters, limit, after)
    pages = absolute_url("activity", project.slug, request=request)
    # Model instances would take half of the request's time.
    rows = select_by_id(models.Batch, page.ids, _UNREAD)
    domains = select_by_id(models.Domain, {row["domain_id"] for row in rows.values()})
    results = [
        Batch(**_described(row, domains[row["domain_id"]]["name"], pages))
        for row in filter(None, map(rows.get, page.ids))
    ]
    return BatchPage(results=results, next=paging.next_url(request, page.next))


def show(request: HttpRequest, project: Project, id: str) -> WholeBatch:
    """Read one batch with its texts, by the dashboard's id."""
    batch = lookup.by_uid(project, id)
    if batch is None:
        raise Http404("the project has no batch with this id")
    content, record = canonical.content_of(batch), canonical.record_of(batch)
    pages = absolute_url("activity", project.slug, request=request)
    return WholeBatch(
        **_described(vars(batch), batch.domain.name, pages),
        idea_of=batch.idea_of,
        prompt=record.prompt or None,
        response=record.response,
        phase_responses=_phases(batch, record.phases or [], content),
        extra=record.extra,
        texts_dropped=content is None,
    )


def _phases(
    batch: models.Batch, phases: list[Phase], content: models.Content | None
) -> list[dict[str, Any]]:
    finals = canonical.final_answers(content)
    rules = [None if phase.answer is None else "sender" for phase in phases]
    if content and content.readings:
        rules = [reading and reading[0] for reading in content.readings]
    return [
        {
            **phase.fields,
            "final_answer": phase.fields.get("final_answer", final),
            "read_by": phase.fields.get("read_by", rule),
            "correct": phase.fields.get("correct") if correct is None else correct,
        }
        for phase, final, rule, correct in zip(
            phases, finals, rules, batch.fact("correct"), strict=False
        )
    ]


def _described(row: dict[str, Any], domain: str, pages: str) -> dict[str, Any]:
    # An absent label is stored as blank.
    fields = {name: None if (value := row[name]) == "" else value for name in _SHOWN}
    return fields | {
        "id": row["uid"],
        "url": f"{pages}{row['uid']}/",
        "domain": domain,
        "task_id": models.task_id_of(row["sent_task_id"], row["prompt_hash"]),
        "distinct_items": models.distinct_items_of(row["items_by_givers"]),
    }


ROUTES = [
    Route(
        "GET", "/api/v1/batches", search, query=filter_parameters(sorts=True) | paging.PARAMETERS
    ),
    Route("GET", "/api/v1/batches/{id}", show),
]
