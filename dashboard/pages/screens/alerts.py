"""The list of alerts, and one alert with its chart, batches and timeline."""

from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from dashboard.alerts import actions, batch_summary, common_labels, queries
from dashboard.alerts.decision import QUIET_MINUTES
from dashboard.alerts.models import Action, Alert
from dashboard.batches.page_cursor import Cursor
from dashboard.common.parameters import one, one_of
from dashboard.common.times import to_seconds
from dashboard.common.values import read_integer, read_label
from dashboard.pages.access import member_page
from dashboard.pages.charts import figures
from dashboard.pages.charts.trends import Measure, Timeline
from dashboard.pages.live import live, shared
from dashboard.pages.rendering import ActivityLinks, render_page
from dashboard.projects.models import Project
from dashboard.stats import listing, totals
from dashboard.stats.filters import Filters
from dashboard.stats.windows import Window
from dashboard.transfer import exporting
from diversity.vendi import DEFAULT_THRESHOLD

ALERTS_A_PAGE = 50
BATCHES_A_PAGE = 20
TIMELINE_MESSAGES = 50
STATES = {"all": "All", "open": "Open", "resolved": "Resolved"}
MUTES = {30: "30 minutes", 60: "1 hour", 240: "4 hours", 1440: "1 day", 10_080: "1 week"}
_LABEL_TITLES = {"task_id": "Task"}
_LEAST_MARGIN = timedelta(minutes=30)


class ActionForm(forms.Form):
    action = forms.ChoiceField(
        choices=[(name, name) for name in ("note", "acknowledge", "resolve", "mute", "unmute")]
    )
    note = forms.CharField(required=False, max_length=actions.NOTE_CHARACTERS)
    minutes = forms.IntegerField(
        required=False, min_value=1, max_value=actions.LONGEST_MUTE_MINUTES
    )


@member_page
@live
@shared
def alert_list(request: HttpRequest, project: Project) -> HttpResponse:
    state = one(request.GET, "state", one_of(list(STATES))) or "all"
    after = one(request.GET, "cursor", Cursor.read)
    domain = one(request.GET, "domain", read_label)
    page = queries.page(project, ALERTS_A_PAGE, after, None if state == "all" else state, domain)
    context = {
        "alerts": page.alerts,
        "next": page.next and str(page.next),
        "is_first_page": after is None,
        "states": STATES,
        "state": state,
        "open_count": queries.open_alert_count(project),
        "has_channels": project.channels.exists(),
    }
    return render_page(request, project, "alerts/list.html", context)


@member_page
@live
def alert_page(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    alert = get_object_or_404(project.alerts.with_mutes(), pk=pk)
    before = one(request.GET, "before", partial(read_integer, low=1, high=2**62))
    batches = queries.batches_of(alert, BATCHES_A_PAGE + 1, before)
    found = batch_summary.of([alert], alert.batch_count)
    context = {
        "alert": alert,
        "batch_summary": found,
        "day_before": batch_summary.day_before(alert, found.first_at),
        "domain_batches": _batches_meanwhile(project, alert, found.first_at),
        "quiet_minutes": QUIET_MINUTES,
        "goes_nowhere": alert.watch and queries.goes_nowhere(alert.watch.rule),
        "batches": batches[:BATCHES_A_PAGE],
        "next": batches[BATCHES_A_PAGE - 1].pk if len(batches) > BATCHES_A_PAGE else None,
        "is_first_page": before is None,
        "domain_query": Filters(domain=alert.domain).query_string(),
        "mutes": MUTES,
        "note_characters": actions.NOTE_CHARACTERS,
        **_timeline(alert),
        **_common_labels(request, project, alert),
        **_chart(request, project, alert, found.first_at or alert.opened_at),
    }
    return render_page(request, project, "alerts/alert.html", context)


@member_page
@require_POST
def act(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    alert = get_object_or_404(project.alerts, pk=pk)
    form, actor = ActionForm(request.POST), request.user.get_username()
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        messages.error(request, f"Nothing was changed. {name.capitalize()}: {errors[0]}")
        return redirect("alert", project.slug, pk)
    action, note = form.cleaned_data["action"], form.cleaned_data["note"]
    if action == "note" and not note:
        messages.error(request, "Type a note first.")
    elif action == "note":
        actions.add_note(alert, actor, note)
    elif action == "acknowledge":
        actions.acknowledge(alert, actor, note)
    elif action == "resolve":
        actions.resolve(alert, actor, note)
    else:
        minutes = (form.cleaned_data["minutes"] or 60) if action == "mute" else 0
        actions.mute(alert, actor, minutes, note)
    return redirect("alert", project.slug, pk)


@member_page
@require_safe
def export(request: HttpRequest, project: Project, pk: int) -> HttpResponseBase:
    ids = queries.batch_ids(get_object_or_404(project.alerts, pk=pk))
    return exporting.download(request, project, listing.with_texts(project, ids))


def _batches_meanwhile(project: Project, alert: Alert, first_at: datetime | None) -> int:
    """Count the domain's batches from the alert's first to its end."""
    if first_at is None:
        return 0
    scope = totals.scope_of(project, alert.domain)
    return totals.total(project, first_at, alert.resolved_at, scope).batches


def _common_labels(request: HttpRequest, project: Project, alert: Alert) -> dict[str, Any]:
    """Return each finding with what it is called, and a link to the domain's batches with it."""
    contrast, links, rows = common_labels.of(alert), ActivityLinks(request, project), []
    for finding in contrast.findings:
        kind, value = finding.label
        chosen: dict[str, Any] = {kind: (value,) if kind in ("tag", "student") else value}
        title = _LABEL_TITLES.get(kind, kind.capitalize())
        rows.append((finding, title, links(Filters(domain=alert.domain, **chosen))))
    return {"contrast": contrast, "labels": rows}


def _timeline(alert: Alert) -> dict[str, Any]:
    """Return what people did and the latest messages, newest first, as (time, kind, row)."""
    done = list(alert.actions.order_by("-pk"))
    sent = list(alert.messages.select_related("channel").order_by("-pk")[: TIMELINE_MESSAGES + 1])
    entries: list[tuple[datetime, str, object]] = [
        (message.created_at, "message", message) for message in sent[:TIMELINE_MESSAGES]
    ]
    entries += [(action.at, "action", action) for action in done]
    if alert.resolved_at and not any(action.kind == Action.Kind.RESOLVED for action in done):
        entries.append((alert.resolved_at, "recovered", alert))
    entries.sort(key=lambda entry: entry[0], reverse=True)
    return {"timeline": entries, "is_cut": len(sent) > TIMELINE_MESSAGES}


def _chart(
    request: HttpRequest, project: Project, alert: Alert, first_batch_at: datetime
) -> dict[str, Any]:
    """Chart the domain from well before the alert until well after, with the alert shaded."""
    now = timezone.now()
    end = max(alert.resolved_at or now, alert.opened_at)
    lead = timedelta(minutes=getattr(alert.condition, "minutes", 0))
    margin = max(end - alert.opened_at, _LEAST_MARGIN)
    since, until = alert.opened_at - 2 * margin - lead, max(min(end + margin, now), end)
    # An alert that a late grade raised opens long after its batches.
    since = min(since, first_batch_at - _LEAST_MARGIN)
    zone = timezone.get_current_timezone()
    zoom = Filters.read(request.GET, zone)
    if zoom.since and zoom.until:
        since, until = zoom.since, zoom.until
    window = Window.covering(since, until, zone)
    scope = totals.scope_of(project, alert.domain)
    links, measure = ActivityLinks(request, project), Measure(alert.metric)
    series = totals.series(project, window, [scope])[scope]
    figure = Timeline(window, links, measure).trend(series, alert.domain, DEFAULT_THRESHOLD)
    if alert.opened_at < window.until and end >= window.since:
        figure["layout"]["shapes"].append(_shading(window, alert.opened_at, end))
    return {
        "figure": figure,
        "measure": measure,
        "domain_url": links(Filters(since=window.since, domain=alert.domain)),
    }


def _shading(window: Window, start: datetime, end: datetime) -> dict[str, Any]:
    """Shade whole buckets, whose points stand at their starts."""
    half = (window.edges[1] - window.edges[0]) // 2
    moments = max(start, window.since), end
    first, last = (max(e for e in window.edges[:-1] if e <= to_seconds(t)) for t in moments)
    return {
        "type": "rect",
        "yref": "paper",
        "x0": figures.position(window, first - half),
        "x1": figures.position(window, last + half),
        "y0": 0,
        "y1": 1,
        "layer": "below",
        "fillcolor": "var(--collapsed)",
        "opacity": 0.1,
        "line": {"width": 0},
        "name": "This alert",
        "showlegend": True,
    }


ROUTES = [
    path("alerts/", alert_list, name="alerts"),
    path("alerts/<int:pk>/", alert_page, name="alert"),
    path("alerts/<int:pk>/act/", act, name="alert-act"),
    path("alerts/<int:pk>/export/", export, name="alert-export"),
]
