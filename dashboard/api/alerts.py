"""Reading alerts, and acknowledging, resolving and muting them."""

import json
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from django.http import Http404, HttpRequest, HttpResponse

from dashboard.alerts import actions, queries
from dashboard.alerts.conditions import CONDITIONS
from dashboard.alerts.models import Action, Alert
from dashboard.api import schema as s
from dashboard.api.batches import DEFAULT_LIMIT, next_page_url
from dashboard.api.http import json_response, read_body, route
from dashboard.common import limits
from dashboard.common.errors import BadValue, Unreadable
from dashboard.common.links import absolute_url
from dashboard.common.parameters import one, one_of
from dashboard.common.times import iso
from dashboard.common.values import is_absent, read_integer, read_label, read_text, shown, storable
from dashboard.projects.models import Project
from dashboard.stats.listing import Cursor

T = TypeVar("T")

LATEST_BATCHES = 100
# Changing an alert shows it too, so a token that may only send cannot do it either.
_BOTH_SCOPES = "read ingest"


def search(request: HttpRequest, project: Project) -> HttpResponse:
    limit = one(request.GET, "limit", partial(read_integer, low=1, high=limits.RESULTS_A_PAGE))
    alerts, after = queries.page(
        project,
        limit or DEFAULT_LIMIT,
        one(request.GET, "cursor", Cursor.read),
        one(request.GET, "state", one_of(queries.STATES)),
        one(request.GET, "domain", read_label),
    )
    pages = absolute_url("alerts", project.slug, request=request)
    following = after and next_page_url(request, "api-alerts", str(after))
    return json_response({"results": [_described(a, pages) for a in alerts], "next": following})


def show(request: HttpRequest, project: Project, id: str) -> HttpResponse:
    alert = _find(project, id)
    details = {
        "latest_batches": [batch.uid for batch in queries.batches_of(alert, LATEST_BATCHES)],
        "actions": [
            {"action": done.kind, "by": done.actor, "note": done.note, "at": iso(done.at)}
            for done in alert.actions.order_by("pk")
        ],
    }
    pages = absolute_url("alerts", project.slug, request=request)
    return json_response(_described(alert, pages) | details)


def acknowledge(request: HttpRequest, project: Project, id: str) -> HttpResponse:
    actions.acknowledge(_find(project, id), _actor(request), _note(_fields(request, "note")))
    return show(request, project, id)


def resolve(request: HttpRequest, project: Project, id: str) -> HttpResponse:
    actions.resolve(_find(project, id), _actor(request), _note(_fields(request, "note")))
    return show(request, project, id)


def mute(request: HttpRequest, project: Project, id: str) -> HttpResponse:
    alert, fields = _find(project, id), _fields(request, "minutes", "note")
    if "minutes" not in fields:
        raise BadValue("minutes", 'minutes: say for how long, as in {"minutes": 60}')
    read = partial(read_integer, low=0, high=actions.LONGEST_MUTE_MINUTES)
    actions.mute(alert, _actor(request), _read(fields, "minutes", read), _note(fields))
    return show(request, project, id)


def _actor(request: HttpRequest) -> str:
    return f"the token “{request.token.name}”"  # type: ignore[attr-defined]


def _find(project: Project, id: str) -> Alert:
    is_id = id.isascii() and id.isdecimal() and len(id) < 19
    if not is_id or (alert := project.alerts.with_mutes().filter(pk=id).first()) is None:
        raise Http404("the project has no alert with this id")
    return alert


def _fields(request: HttpRequest, *known: str) -> dict[str, object]:
    body = read_body(request)
    try:
        sent = json.loads(body) if body.strip() else {}
    except (ValueError, RecursionError):
        sent = None
    if not isinstance(sent, dict):
        raise Unreadable(f"the body must be a JSON object with: {', '.join(known)}")
    fields = {name.strip().lower(): value for name, value in sent.items() if not is_absent(value)}
    if unknown := sorted(fields.keys() - known):
        raise Unreadable(f"the field {shown(unknown[0])} is not one of: {', '.join(known)}")
    return fields


def _read(fields: dict[str, object], name: str, read: Callable[[object], T]) -> T:
    try:
        return read(fields.get(name, ""))
    except ValueError as error:
        raise BadValue(name, f"{name}: {error}") from None


def _note(fields: dict[str, object]) -> str:
    note = storable(_read(fields, "note", read_text)).strip()
    if len(note) > actions.NOTE_CHARACTERS:
        raise BadValue("note", f"note: past the limit of {actions.NOTE_CHARACTERS:,} characters")
    return note


def _described(alert: Alert, pages: str) -> dict[str, Any]:
    times: dict[str, datetime | None] = {name: getattr(alert, name) for name in _LATER_TIMES}
    return {
        "id": alert.pk,
        "rule": alert.rule_name,
        "kind": alert.kind,
        "domain": alert.domain,
        "state": alert.state,
        "summary": alert.summary,
        "batches": alert.batch_count,
        "opened_at": iso(alert.opened_at),
        **{name: moment and iso(moment) for name, moment in times.items()},
        "url": f"{pages}{alert.pk}/",
    }


def _change(summary: str, **required: s.Schema) -> s.Schema:
    body = s.record({"note": s.STRING | {"maxLength": actions.NOTE_CHARACTERS}}, **required)
    described = s.answer("The note is shown on the alert's page.", body)
    sent = described | {"required": bool(required)}
    return {"post": s.operation(summary, "read` or `ingest", _ONE, _ID, requestBody=sent)}


_LATER_TIMES = ("resolved_at", "acknowledged_at", "muted_until")
_STATE = s.STRING | {"enum": list(queries.STATES)}
_ALERT = {
    "id": s.INTEGER,
    **dict.fromkeys(["rule", "domain", "summary", "url"], s.STRING),
    "kind": s.STRING | {"enum": list(CONDITIONS)},
    "state": _STATE,
    "batches": s.INTEGER,
    "opened_at": s.TIME,
    **dict.fromkeys(_LATER_TIMES, s.nullable(s.TIME)),
}
_ACTION = s.record(
    action=s.STRING | {"enum": Action.Kind.values}, by=s.STRING, note=s.STRING, at=s.TIME
)
_ID = s.parameter("id", s.INTEGER, "The alert's id.", "path")
_ONE = {
    "200": s.answer(
        "The alert.", s.record(**_ALERT, latest_batches=s.array(s.STRING), actions=s.array(_ACTION))
    ),
    "404": s.failure("The project has no such alert."),
}
_PAGE = s.record(results=s.array(s.record(**_ALERT)), next=s.nullable(s.STRING))

ROUTES = [
    route("api/v1/alerts", "api-alerts", GET=("read", search)),
    route("api/v1/alerts/<id>", "api-alert", GET=("read", show)),
    route("api/v1/alerts/<id>/acknowledge", "api-acknowledge", POST=(_BOTH_SCOPES, acknowledge)),
    route("api/v1/alerts/<id>/resolve", "api-resolve", POST=(_BOTH_SCOPES, resolve)),
    route("api/v1/alerts/<id>/mute", "api-mute", POST=(_BOTH_SCOPES, mute)),
]
PATHS = {
    "/api/v1/alerts": {
        "get": s.operation(
            "List alerts, newest first.",
            "read",
            {"200": s.answer("A page.", _PAGE)},
            s.parameter("state", _STATE, "One state."),
            s.parameter("domain", s.STRING, "One domain."),
            s.parameter("limit", s.INTEGER | {"minimum": 1, "maximum": 1000}, "100 by default."),
            s.parameter("cursor", s.STRING, "Taken from `next`."),
        )
    },
    "/api/v1/alerts/{id}": {
        "get": s.operation("Read an alert, with its latest batches' ids.", "read", _ONE, _ID)
    },
    "/api/v1/alerts/{id}/acknowledge": _change("Acknowledge an alert, which stops its reminders."),
    "/api/v1/alerts/{id}/resolve": _change("Resolve an alert by hand."),
    "/api/v1/alerts/{id}/mute": _change(
        "Mute the alert's rule in its domain. Zero minutes ends a mute.",
        minutes=s.INTEGER | {"minimum": 0, "maximum": actions.LONGEST_MUTE_MINUTES},
    ),
}
