"""Reading alerts, and acknowledging, resolving and muting them."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Annotated, TypedDict, TypeVar

from django.http import Http404, HttpRequest
from msgspec import Meta

from dashboard.alerts import actions, causes, models, queries
from dashboard.alerts.conditions import CONDITIONS
from dashboard.api import paging
from dashboard.api.http import JSON, Route, read_body
from dashboard.api.schema import Answer, about, among
from dashboard.batches.page_cursor import Cursor
from dashboard.common import json_size
from dashboard.common.errors import BadValue, Unreadable
from dashboard.common.links import absolute_url
from dashboard.common.parameters import one, one_of
from dashboard.common.values import is_absent, read_integer, read_label, read_text, shown, storable
from dashboard.ingest.decoding import text_of
from dashboard.projects.models import Project

T = TypeVar("T")

LATEST_BATCHES = 100

State = Annotated[str, among(queries.STATES)]


class Alert(Answer):
    id: int
    rule: str
    kind: Annotated[str, among(CONDITIONS)]
    domain: str
    state: State
    summary: str
    likely_cause: Annotated[
        str | None,
        about(f"And what to try. A page gives it for its first {causes.MOST_IN_A_LIST} alerts."),
    ]
    batches: int
    recurring: Annotated[bool, about("It opened soon after the rule's last alert in the domain.")]
    opened_at: datetime
    resolved_at: datetime | None
    resolution: Annotated[str, about("Why it resolved. Empty while it is open.")]
    acknowledged_at: datetime | None
    muted_until: datetime | None
    url: str


class AlertPage(Answer):
    results: list[Alert]
    next: str | None


class Action(Answer):
    action: Annotated[str, among(models.Action.Kind.values)]
    by: str
    note: str
    at: datetime


class WholeAlert(Alert):
    latest_batches: list[str]
    actions: list[Action]


class Note(TypedDict, total=False):
    """The note is shown on the alert's page."""

    note: Annotated[str, Meta(max_length=actions.NOTE_CHARACTERS)]


class Mute(Note):
    minutes: Annotated[int, Meta(ge=0, le=actions.LONGEST_MUTE_MINUTES)]


def search(request: HttpRequest, project: Project) -> AlertPage:
    """List alerts, newest first."""
    alerts, after = queries.page(
        project,
        paging.read_limit(request),
        one(request.GET, "cursor", Cursor.read),
        one(request.GET, "state", one_of(queries.STATES)),
        one(request.GET, "domain", read_label),
    )
    pages = absolute_url("alerts", project.slug, request=request)
    results = [
        _described(each, pages, at < causes.MOST_IN_A_LIST) for at, each in enumerate(alerts)
    ]
    return AlertPage(results=results, next=paging.next_url(request, after))


def show(request: HttpRequest, project: Project, id: str) -> WholeAlert:
    """Read an alert, with its latest batches' ids."""
    alert = _find(project, id)
    done = alert.actions.order_by("pk")
    return WholeAlert.of(
        _described(alert, absolute_url("alerts", project.slug, request=request)),
        latest_batches=[batch.uid for batch in queries.batches_of(alert, LATEST_BATCHES)],
        actions=[Action.of(each, action=each.kind, by=each.actor) for each in done],
    )


def add_note(request: HttpRequest, project: Project, id: str) -> WholeAlert:
    """Add a note to an alert's timeline."""
    alert, note = _find(project, id), _note(_fields(request, "note"))
    if not note:
        raise BadValue("note", 'note: say something, as in {"note": "Rolling back"}')
    actions.add_note(alert, _actor(request), note)
    return show(request, project, id)


def acknowledge(request: HttpRequest, project: Project, id: str) -> WholeAlert:
    """Acknowledge an alert, which stops its reminders."""
    actions.acknowledge(_find(project, id), _actor(request), _note(_fields(request, "note")))
    return show(request, project, id)


def resolve(request: HttpRequest, project: Project, id: str) -> WholeAlert:
    """Resolve an alert by hand."""
    actions.resolve(_find(project, id), _actor(request), _note(_fields(request, "note")))
    return show(request, project, id)


def mute(request: HttpRequest, project: Project, id: str) -> WholeAlert:
    """Mute the alert's rule in its domain. Zero minutes ends a mute."""
    alert, fields = _find(project, id), _fields(request, "minutes", "note")
    if "minutes" not in fields:
        raise BadValue("minutes", 'minutes: say for how long, as in {"minutes": 60}')
    read = partial(read_integer, low=0, high=actions.LONGEST_MUTE_MINUTES)
    actions.mute(alert, _actor(request), _read(fields, "minutes", read), _note(fields))
    return show(request, project, id)


def _actor(request: HttpRequest) -> str:
    return f"the token “{request.token.name}”"  # type: ignore[attr-defined]


def _find(project: Project, id: str) -> models.Alert:
    is_id = id.isascii() and id.isdecimal() and len(id) < 19
    alert = project.alerts.with_mutes().filter(pk=id).first() if is_id else None
    if alert is None:
        raise Http404("the project has no alert with this id")
    return alert


def _fields(request: HttpRequest, *known: str) -> dict[str, object]:
    body = read_body(request)
    try:
        sent = json_size.loads("".join(text_of(body))) if body.strip() else {}
    except (ValueError, RecursionError):
        sent = None
    if not isinstance(sent, dict):
        raise Unreadable(f"the body must be a JSON object with: {', '.join(known)}")
    fields = {name.strip().lower(): value for name, value in sent.items() if not is_absent(value)}
    unknown = sorted(fields.keys() - known)
    if unknown:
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


def _described(alert: models.Alert, pages: str, explained: bool = True) -> Alert:
    url, cause = f"{pages}{alert.pk}/", causes.of(alert) if explained else None
    return Alert.of(
        alert,
        rule=alert.rule_name,
        likely_cause=cause and str(cause),
        batches=alert.batch_count,
        recurring=alert.is_recurring,
        url=url,
    )


_FILTERS = {"state": State, "domain": Annotated[str, about("An exact value.")]}
# Changing an alert shows it too, so a token that may only send cannot do it either.
_change = partial(Route, "POST", scope="read ingest", id_type=int)

ROUTES = [
    Route("GET", "/api/v1/alerts", search, query=_FILTERS | paging.PARAMETERS),
    Route("GET", "/api/v1/alerts/{id}", show, id_type=int),
    _change("/api/v1/alerts/{id}/note", add_note, body={JSON: Note}),
    _change("/api/v1/alerts/{id}/acknowledge", acknowledge, body={JSON: Note}, needs_body=False),
    _change("/api/v1/alerts/{id}/resolve", resolve, body={JSON: Note}, needs_body=False),
    _change("/api/v1/alerts/{id}/mute", mute, body={JSON: Mute}),
]
