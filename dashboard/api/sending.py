"""Sending records and late grades, with an answer for each."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Annotated, Any, Self, TypedDict

from django.http import HttpRequest
from msgspec import UNSET, UnsetType

from dashboard.api.http import JSON, Route, read_body
from dashboard.api.schema import Answer, VerdictName, about, object_of
from dashboard.batches.outcomes import Outcome, Status
from dashboard.batches.records import RECORD_FIELDS, TASK_FIELDS, RunRecord
from dashboard.common import limits
from dashboard.common.errors import Code, TooLarge, Unreadable
from dashboard.common.links import absolute_url
from dashboard.common.values import storable
from dashboard.ingest import grades, pipeline
from dashboard.ingest.decoding import text_of
from dashboard.ingest.items import Item, Malformed, Oversized, in_parts
from dashboard.ingest.json_text import read_json
from dashboard.projects.models import Project

STATUSES = {
    200: "None was rejected.",
    207: "Some were rejected; the others are stored.",
    422: "Every one was rejected.",
}


class Result(Answer):
    """What became of one record."""

    index: int
    status: Status
    id: str | UnsetType = UNSET
    verdict: VerdictName | UnsetType = UNSET
    url: str | UnsetType = UNSET
    code: Code | UnsetType = UNSET
    field: str | UnsetType | None = UNSET
    error: str | UnsetType = UNSET
    reason: str | UnsetType = UNSET


class Answered(Answer, kw_only=True):
    error: str | UnsetType = UNSET
    rejected: int
    results: list[Result]

    def http_status(self) -> int:
        if not self.rejected:
            return 200
        return 422 if self.rejected == len(self.results) else 207

    def explained(self, noun: str) -> Self:
        if self.http_status() == 422:
            self.error = f"every {noun} was rejected; the first: {self.results[0].error}"
        return self


class Receipt(Answered, kw_only=True):
    created: int
    duplicates: int
    skipped: int


class GradesReceipt(Answered, kw_only=True):
    updated: int


RECORD = object_of(RunRecord, RECORD_FIELDS | TASK_FIELDS)


class LateGrade(TypedDict, total=False):
    """Names a batch by `id` or `source_id`. In a list, null leaves a response alone."""

    id: Annotated[str, about("The dashboard's id of the batch.")]
    source_id: Annotated[str | int, about("The id that the batch was sent with.")]
    correct: list[bool | None]
    reward: list[float | None]
    expected: Annotated[Any, about("The right answer, or a list of right answers.")]


def send_records(request: HttpRequest, project: Project) -> Receipt:
    """Store run records. The answer comes once they are on disk.

    Takes objects and arrays, one or several in a row, or JSON Lines; plain or gzip.
    """
    key = storable(request.META.get("HTTP_IDEMPOTENCY_KEY", "").strip())
    outcomes: list[Outcome] = []
    for part in in_parts(_read_items(request)):
        for index, item in enumerate(part, len(outcomes)) if key else ():
            item.place = f"request {key} {index}"
        outcomes += pipeline.ingest(project, part)
    results = _results(request, project, outcomes)
    return Receipt(error=UNSET, results=results, **pipeline.tally(outcomes)).explained("record")


def send_grades(request: HttpRequest, project: Project) -> GradesReceipt:
    """Grade stored batches. A later grade replaces an earlier one."""
    parts = in_parts(_read_items(request))
    outcomes = [outcome for part in parts for outcome in grades.ingest(project, part)]
    updated = sum(outcome.status is Status.UPDATED for outcome in outcomes)
    results = _results(request, project, outcomes)
    receipt = GradesReceipt(
        error=UNSET, updated=updated, rejected=len(results) - updated, results=results
    )
    return receipt.explained("grade")


def _read_items(request: HttpRequest) -> Iterator[Item]:
    """Check the whole body first. One of several parts is parsed again, so as not to hold all."""
    body = read_body(request)
    items = read_json(text_of(body))
    first = next(in_parts(islice(items, limits.RECORDS_A_REQUEST + 1)), [])
    count = _check(body, chain(first, items))
    return iter(first) if count == len(first) else read_json(text_of(body))


def _check(body: bytes, items: Iterable[Item]) -> int:
    """Return the number of items."""
    count, faults = 0, []
    for count, item in enumerate(items, 1):
        if isinstance(item.error, Oversized):
            raise TooLarge(f"record {count:,}: {item.error}")
        if isinstance(item.error, Malformed):
            faults.append(str(item.error))
        if count > limits.RECORDS_A_REQUEST:
            break
    if faults and len(faults) == count:
        raise Unreadable(f"the body cannot be read: {faults[0]}")
    if count > limits.RECORDS_A_REQUEST:
        raise TooLarge(f"the request is past the limit of {limits.RECORDS_A_REQUEST:,} records")
    if not count and b"[" not in body:
        raise Unreadable("the body is empty; send JSON objects, arrays or JSON Lines")
    return count


def _results(request: HttpRequest, project: Project, outcomes: Sequence[Outcome]) -> list[Result]:
    pages = absolute_url("activity", project.slug, request=request)
    return [_result(index, outcome, pages) for index, outcome in enumerate(outcomes)]


def _result(index: int, outcome: Outcome, pages: str) -> Result:
    if outcome.status is Status.REJECTED:
        code = outcome.code or UNSET
        return Result(index, outcome.status, code=code, field=outcome.field, error=outcome.reason)
    if outcome.status is Status.SKIPPED:
        return Result(index, outcome.status, reason=outcome.reason)
    return Result(index, outcome.status, outcome.uid, outcome.verdict, f"{pages}{outcome.uid}/")


ROUTES = [
    Route(
        "POST",
        "/api/v1/batches",
        send_records,
        scope="ingest",
        headers={"Idempotency-Key": Annotated[str, about("Makes a retry safe without ids.")]},
        body={JSON: RECORD | list[RECORD]},  # type: ignore[valid-type]
        statuses=STATUSES,
    ),
    Route(
        "POST",
        "/api/v1/grades",
        send_grades,
        scope="ingest",
        body={JSON: LateGrade | list[LateGrade]},
        statuses=STATUSES,
    ),
]
