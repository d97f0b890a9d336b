"""Sending and reading batches."""

import io
from functools import partial
from itertools import islice
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse

from dashboard.api import schema as s
from dashboard.api.http import json_response, read_body, route
from dashboard.batches import canonical
from dashboard.batches.models import Batch
from dashboard.batches.store import Outcome, Status
from dashboard.common import limits
from dashboard.common.errors import TooLarge, Unreadable
from dashboard.common.links import absolute_url
from dashboard.common.parameters import one
from dashboard.common.times import iso
from dashboard.common.values import read_integer, storable
from dashboard.ingest import pipeline
from dashboard.ingest.decoding import decode, read_chunks
from dashboard.ingest.items import Item, Malformed
from dashboard.ingest.json_values import read_json
from dashboard.projects.models import Project
from dashboard.stats import listing
from dashboard.stats.filters import Filters

DEFAULT_LIMIT = 100


def send(request: HttpRequest, project: Project) -> HttpResponse:
    items = _read_items(read_body(request))
    if key := storable(request.headers.get("Idempotency-Key", "").strip()):
        for index, item in enumerate(items):
            item.place = f"request {key} {index}"
    outcomes = pipeline.ingest(project, items)
    counts = pipeline.tally(outcomes)
    pages = absolute_url("activity", project.slug, request=request)
    results = [_result(index, outcome, pages) for index, outcome in enumerate(outcomes)]
    rejected = counts["rejected"]
    status = 200 if not rejected else 422 if rejected == len(outcomes) else 207
    summary = (
        {"error": f"every record was rejected; the first: {outcomes[0].reason}"}
        if status == 422
        else {}
    )
    return json_response({**summary, **counts, "results": results}, status)


def search(request: HttpRequest, project: Project) -> HttpResponse:
    limit = one(request.GET, "limit", partial(read_integer, low=1, high=limits.RESULTS_A_PAGE))
    after = one(request.GET, "cursor", listing.Cursor.read)
    page = listing.page(project, Filters.read(request.GET), limit or DEFAULT_LIMIT, after)
    pages = absolute_url("activity", project.slug, request=request)
    results = [_described(batch, pages) for batch in page.batches]
    following = page.next and next_page_url(request, "api-batches", str(page.next))
    return json_response({"results": results, "next": following})


def show(request: HttpRequest, project: Project, id: str) -> HttpResponse:
    if (batch := listing.by_uid(project, id)) is None:
        raise Http404("the project has no batch with this id")
    content = canonical.content_of(batch)
    texts = {
        "prompt": (content and content.prompt) or None,
        "response": content and canonical.promoted_response(batch, content),
        "phase_responses": content.phase_responses if content else [],
        "extra": content.extra if content else {},
        "texts_dropped": content is None,
    }
    pages = absolute_url("activity", project.slug, request=request)
    return json_response(_described(batch, pages) | texts)


def next_page_url(request: HttpRequest, route_name: str, cursor: str) -> str:
    parameters = request.GET.copy()
    parameters["cursor"] = cursor
    return f"{absolute_url(route_name, request=request)}?{parameters.urlencode()}"


def _read_items(body: bytes) -> list[Item]:
    found = read_json(decode(read_chunks(io.BytesIO(body))))
    items = list(islice(found, limits.RECORDS_A_REQUEST + 1))
    if items and all(isinstance(item.error, Malformed) for item in items):
        raise Unreadable(f"the body cannot be read: {items[0].error}")
    if len(items) > limits.RECORDS_A_REQUEST:
        raise TooLarge(f"the request is past the limit of {limits.RECORDS_A_REQUEST:,} records")
    if not items and b"[" not in body:
        raise Unreadable("the body is empty; send JSON objects, arrays or JSON Lines")
    return items


def _result(index: int, outcome: Outcome, pages: str) -> dict[str, Any]:
    result = {"index": index, "status": outcome.status}
    if outcome.status is Status.REJECTED:
        return result | {"field": outcome.field, "error": outcome.reason}
    if outcome.status is Status.SKIPPED:
        return result | {"reason": outcome.reason}
    return result | {"id": outcome.uid, "verdict": outcome.verdict, "url": f"{pages}{outcome.uid}/"}


def _described(batch: Batch, pages: str) -> dict[str, Any]:
    return {
        "id": batch.uid,
        "source_id": batch.source_id or None,
        "url": f"{pages}{batch.uid}/",
        "timestamp": iso(batch.timestamp),
        "domain": batch.domain.name,
        **{name: getattr(batch, name) or None for name in _OPTIONAL_LABELS},
        **{name: getattr(batch, name) for name in _AS_STORED},
    }


_OPTIONAL_LABELS = (
    "difficulty",
    "mode",
    "selected_student",
    "rerun_of",
    "trace_id",
    "meaning_method",
)
_AS_STORED = {
    "tags": s.OBJECT,
    "students": s.array(s.STRING),
    "drop_rate": s.nullable(s.NUMBER),
    "vendi_score": s.NUMBER,
    "collapsed": s.BOOLEAN,
    "diversity_threshold": s.NUMBER,
    "selected_index": s.nullable(s.INTEGER),
    "verdict": s.VERDICT,
    "computed_vendi_score": s.nullable(s.NUMBER),
    "wording_similarity": s.nullable(s.NUMBER),
    "meaning_similarity": s.nullable(s.NUMBER),
    "meaning_vendi_score": s.nullable(s.NUMBER),
}
_BATCH = {
    "id": s.STRING,
    "source_id": s.nullable(s.STRING),
    "url": s.STRING,
    "timestamp": s.TIME,
    "domain": s.STRING,
    **dict.fromkeys(_OPTIONAL_LABELS, s.nullable(s.STRING)),
    **_AS_STORED,
}
_PHASE_DETAILS = {"model": s.STRING, "seed": s.INTEGER, "prompt": s.STRING, "latency_ms": s.NUMBER}
_PHASE = s.record(
    _PHASE_DETAILS | {"context_blocks": {}, "error": {}},
    student=s.STRING,
    response=s.nullable(s.STRING),
)
_RUN_RECORD = s.record(
    {
        "id": {"type": ["string", "integer"]},
        "timestamp": {"anyOf": [s.TIME, s.NUMBER]},
        "phase_responses": {
            "anyOf": [s.array({"anyOf": [s.nullable(s.STRING), _PHASE]}), s.OBJECT],
        },
        "mode": s.MODE,
        **dict.fromkeys(["prompt", "response", "domain", "difficulty"], s.STRING),
        **dict.fromkeys(["selected_student", "rerun_of", "trace_id"], s.STRING),
        **{name: _AS_STORED[name] for name in list(_AS_STORED)[:7]},
    }
)
_RESULT = s.record(
    dict.fromkeys(["id", "url", "error", "reason"], s.STRING)
    | {"verdict": s.VERDICT, "field": s.nullable(s.STRING)},
    index=s.INTEGER,
    status={"type": "string", "enum": list(Status)},
)
_RESULTS = s.record(**dict.fromkeys(pipeline.tally([]), s.INTEGER), results=s.array(_RESULT))

ROUTES = [
    route("api/v1/batches", "api-batches", GET=("read", search), POST=("ingest", send)),
    route("api/v1/batches/<id>", "api-batch", GET=("read", show)),
]
PATHS = {
    "/api/v1/batches": {
        "post": s.operation(
            "Store run records. The answer comes once they are on disk.",
            "ingest",
            {
                "200": s.answer("No record was rejected.", _RESULTS),
                "207": s.answer("Some records were rejected; the others are stored.", _RESULTS),
                "413": s.failure("The request is past a limit."),
                "422": s.answer("Every record was rejected.", _RESULTS),
            },
            s.parameter("Idempotency-Key", s.STRING, "Makes a retry safe without ids.", "header"),
            requestBody=s.answer(
                "Objects and arrays, one or several in a row, or JSON Lines; plain or gzip.",
                {"anyOf": [_RUN_RECORD, s.array(_RUN_RECORD)]},
            )
            | {"required": True},
        ),
        "get": s.operation(
            "List batches, newest first, without their texts.",
            "read",
            {
                "200": s.answer(
                    "A page.",
                    s.record(results=s.array(s.record(**_BATCH)), next=s.nullable(s.STRING)),
                )
            },
            *s.FILTERS,
            s.parameter("limit", s.INTEGER | {"minimum": 1, "maximum": 1000}, "100 by default."),
            s.parameter("cursor", s.STRING, "Taken from `next`."),
        ),
    },
    "/api/v1/batches/{id}": {
        "get": s.operation(
            "Read one batch with its texts.",
            "read",
            {
                "200": s.answer(
                    "The batch.",
                    s.record(
                        **_BATCH,
                        prompt=s.nullable(s.STRING),
                        response=s.nullable(s.STRING),
                        phase_responses=s.array(_PHASE),
                        extra=s.OBJECT,
                        texts_dropped=s.BOOLEAN,
                    ),
                ),
                "404": s.failure("The project has no such batch."),
            },
            s.parameter("id", s.STRING, "The dashboard's id of the batch.", "path"),
        )
    },
}
