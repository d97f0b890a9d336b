"""The list of alerts, and one alert with its chart, batches and timeline."""

from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from dashboard.alerts import actions, batch_summary, causes, queries, retries
from dashboard.alerts.decision import QUIET_MINUTES
from dashboard.alerts.models import Action, Alert
from dashboard.batches import canonical, verdicts
from dashboard.batches.models import Batch
from dashboard.batches.page_cursor import Cursor
from dashboard.common.links import base_url
from dashboard.common.parameters import one, one_of
from dashboard.common.times import to_seconds
from dashboard.common.values import read_label
from dashboard.pages.access import member_page
from dashboard.pages.batch_lists import read_id, render_evidence
from dashboard.pages.charts import figures
from dashboard.pages.charts.trends import MEASURES, Timeline
from dashboard.pages.live import live, shared
from dashboard.pages.rendering import ActivityLinks, render_page
from dashboard.pages.screens.batch import expected_texts
from dashboard.projects.models import Project
from dashboard.stats import listing, totals
from dashboard.stats.causes.wording import name_of
from dashboard.stats.estimates import FEWEST_TASKS
from dashboard.stats.filters import Filters
from dashboard.stats.windows import Window
from dashboard.transfer import exporting
from diversity.reasoning import split_reasoning
from diversity.vendi import DEFAULT_THRESHOLD

ALERTS_A_PAGE = 50
BATCHES_A_PAGE = 20
TIMELINE_MESSAGES = 50
STATES = {"all": "All", "open": "Open", "resolved": "Resolved"}
MUTES = {30: "30 minutes", 60: "1 hour", 240: "4 hours", 1440: "1 day", 10_080: "1 week"}
EVIDENCE = {
    "alerted": "The alert’s batches that were compared",
    "alerted_with": "The alert’s batches with {}",
    "healthy": "Healthy batches around the alert",
    "healthy_with": "Healthy batches with {}",
}
_LEAST_MARGIN = timedelta(minutes=30)
# Over longer than this, a point for each hour would show more noise than trend.
_MOST_HOURS = 96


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
    before = one(request.GET, "before", read_id)
    batches = queries.batches_of(alert, BATCHES_A_PAGE + 1, before)
    found = batch_summary.of([alert], alert.batch_count)
    results = retries.results_of(alert)
    context = {
        "alert": alert,
        "batch_summary": found,
        "day_before": batch_summary.day_before(alert, found.first_at),
        "domain_batches": _batches_meanwhile(project, alert, found.first_at),
        "quiet_minutes": QUIET_MINUTES,
        "goes_nowhere": alert.watch and queries.goes_nowhere(alert.watch.rule),
        "batches": batches[:BATCHES_A_PAGE],
        "example": _example(batches[0]) if batches and alert.condition.is_about_agreement else None,
        "next": batches[BATCHES_A_PAGE - 1].pk if len(batches) > BATCHES_A_PAGE else None,
        "is_first_page": before is None,
        "mutes": MUTES,
        "note_characters": actions.NOTE_CHARACTERS,
        "results": results,
        **_timeline(alert, results),
        **_cause(request, project, alert),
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


@member_page
@require_safe
def tasks(request: HttpRequest, project: Project, pk: int) -> HttpResponseBase:
    alert = get_object_or_404(project.alerts, pk=pk)
    response = exporting.download(request, project, retries.tagged_batches(alert))
    response["Content-Disposition"] = f'attachment; filename="{retries.file_name(alert)}"'
    return response


@member_page
def evidence(request: HttpRequest, project: Project, pk: int) -> HttpResponseBase:
    alert = get_object_or_404(project.alerts, pk=pk)
    show, cause = one(request.GET, "show", one_of(list(EVIDENCE))) or "alerted", causes.of(alert)
    title = EVIDENCE[show].format(name_of(cause.trait) if cause and cause.trait else "a cause")
    back = "the alert", reverse("alert", args=[project.slug, pk])
    ids = cause.batches.get(show, []) if cause else []
    return render_evidence(request, project, ids, title=title, back=back)


def _example(batch: Batch) -> dict[str, Any] | None:
    """Return what the students agreed on, by which a reader can tell whether it matters."""
    content = canonical.content_of(batch)
    if content is None or not (batch.ideas and verdicts.answers_agree(batch)):
        return None
    at = batch.idea_of.index(0)  # Idea 0 is the largest.
    response = split_reasoning(content.phases[at].response or "", content.prompt or "").answer
    return {
        "batch": batch,
        "task": content.prompt,
        "answer": canonical.final_answers(content)[at] or response,
        "expected": expected_texts(content),
    }


def _batches_meanwhile(project: Project, alert: Alert, first_at: datetime | None) -> int:
    """Count the domain's batches from the alert's first to its end, other than a retry's."""
    if first_at is None:
        return 0
    scope = totals.scope_of(project, alert.domain)
    total = totals.total(project, first_at, alert.resolved_at, scope).batches
    return total - retries.batches_since(alert, first_at)


def _cause(request: HttpRequest, project: Project, alert: Alert) -> dict[str, Any]:
    """Return the cause with the batches that show it, and the way to try a fix."""
    cause, path = causes.of(alert), reverse("alert-evidence", args=[project.slug, alert.pk])
    context: dict[str, Any] = {"cause": cause, "fewest_tasks": FEWEST_TASKS}
    if cause:
        context["evidence"] = {
            name: {"count": len(ids), "url": f"{path}?show={name}"}
            for name, ids in cause.batches.items()
        }
    if alert.condition.is_about_agreement:
        advice = cause.advice if cause else None
        context["tasks"] = retries.tasks_of(alert)
        context["command"] = retries.command(alert, advice, base_url(request))
    return context


def _timeline(alert: Alert, results: list[retries.Result]) -> dict[str, Any]:
    """Return what people did and the latest messages, newest first, as (time, kind, row)."""
    done = list(alert.actions.order_by("-pk"))
    sent = list(alert.messages.select_related("channel").order_by("-pk")[: TIMELINE_MESSAGES + 1])
    entries: list[tuple[datetime, str, object]] = [
        (message.created_at, "message", message) for message in sent[:TIMELINE_MESSAGES]
    ]
    entries += [(action.at, "action", action) for action in done]
    entries += [(result.at, "retry", result) for result in results]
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
        window = Window.covering(zoom.since, zoom.until, zone)
    else:
        window = Window.covering(since, until, zone)
        window = window.coarsened(_MOST_HOURS) if window.bucket == "hour" else window
    scope = totals.scope_of(project, alert.domain)
    links, measure = ActivityLinks(request, project), MEASURES[alert.metric]
    series = totals.series(project, window, [scope])[scope]
    figure = Timeline(window, links, measure).trend(series, alert.domain, DEFAULT_THRESHOLD)
    if alert.opened_at < window.until and end >= window.since:
        figure["layout"]["shapes"].append(_shading(window, alert.opened_at, end))
    return {"figure": figure, "measure": measure, "since": window.since}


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
