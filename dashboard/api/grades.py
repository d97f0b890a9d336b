"""Grades that come after their batch."""

from typing import Annotated, Any, TypedDict

from django.http import HttpRequest
from msgspec import UNSET

from dashboard.api.http import JSON, Route
from dashboard.api.receipts import STATUSES, Answered, read_items, results_of
from dashboard.api.schema import about
from dashboard.batches.store import Status
from dashboard.ingest import grades
from dashboard.ingest.items import in_parts
from dashboard.projects.models import Project


class LateGrade(TypedDict, total=False):
    """Names a batch by `id` or `source_id`. In a list, null leaves a response alone."""

    id: Annotated[str, about("The dashboard's id of the batch.")]
    source_id: Annotated[str | int, about("The id that the batch was sent with.")]
    correct: list[bool | None]
    reward: list[float | None]
    expected: Annotated[Any, about("The right answer, or a list of right answers.")]


class GradesReceipt(Answered, kw_only=True):
    updated: int


def send_grades(request: HttpRequest, project: Project) -> GradesReceipt:
    """Grade stored batches. A later grade replaces an earlier one."""
    parts = in_parts(read_items(request))
    outcomes = [outcome for part in parts for outcome in grades.ingest(project, part)]
    updated = sum(outcome.status is Status.UPDATED for outcome in outcomes)
    results = results_of(request, project, outcomes)
    receipt = GradesReceipt(
        error=UNSET, updated=updated, rejected=len(results) - updated, results=results
    )
    return receipt.explained("grade")


ROUTES = [
    Route(
        "POST",
        "/api/v1/grades",
        send_grades,
        scope="ingest",
        body={JSON: LateGrade | list[LateGrade]},
        statuses=STATUSES,
    )
]
