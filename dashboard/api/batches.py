"""Reading batches."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any, TypeVar

from django.http import Http404, HttpRequest

from dashboard.api import paging
from dashboard.api.http import Route
from dashboard.api.openapi import filter_parameters
from dashboard.api.schema import Answer, VerdictName, about, among, object_of
from dashboard.batches import canonical, lookup, models
from dashboard.batches.records import PHASE_FIELDS, Phase
from dashboard.common.links import absolute_url
from dashboard.common.parameters import one
from dashboard.projects.models import Project
from dashboard.stats import listing, sorting
from dashboard.stats.filters import Filters


class Batch(Answer):
    """A batch without its texts."""

    # A field that `_described` does not give is the model's attribute of the same name.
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


AnyBatch = TypeVar("AnyBatch", bound=Batch)


def search(request: HttpRequest, project: Project) -> BatchPage:
    """List batches, by default newest first, without their texts."""
    filters, limit = Filters.read(request.GET), paging.read_limit(request)
    after = one(request.GET, "cursor", partial(sorting.read_place, filters))
    page = listing.page(project, filters, limit, after)
    pages = absolute_url("activity", project.slug, request=request)
    results = [_described(Batch, batch, pages) for batch in page.batches]
    return BatchPage(results=results, next=paging.next_url(request, page.next))


def show(request: HttpRequest, project: Project, id: str) -> WholeBatch:
    """Read one batch with its texts, by the dashboard's id."""
    batch = lookup.by_uid(project, id)
    if batch is None:
        raise Http404("the project has no batch with this id")
    content, record = canonical.content_of(batch), canonical.record_of(batch)
    return _described(
        WholeBatch,
        batch,
        absolute_url("activity", project.slug, request=request),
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


def _described(kind: type[AnyBatch], batch: models.Batch, pages: str, **given: Any) -> AnyBatch:
    given |= {"id": batch.uid, "url": f"{pages}{batch.uid}/", "domain": batch.domain.name}
    for name in kind.__struct_fields__:
        if name not in given:
            value = getattr(batch, name)
            given[name] = None if value == "" else value  # An absent label is stored as blank.
    return kind(**given)


ROUTES = [
    Route(
        "GET", "/api/v1/batches", search, query=filter_parameters(sorts=True) | paging.PARAMETERS
    ),
    Route("GET", "/api/v1/batches/{id}", show),
]
