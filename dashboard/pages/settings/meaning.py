"""The Meaning tab: what the scorer is doing, and thresholds chosen from readers' marks."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from dashboard.batches.models import Domain
from dashboard.batches.upkeep import recompare
from dashboard.batches.verdicts import meaning_threshold, threshold_field
from dashboard.judge import rulings
from dashboard.meaning import source, thresholds
from dashboard.meaning.calibration import LOWEST_PERCENT
from dashboard.meaning.models import ScorerStatus
from dashboard.pages.access import member_page, owner_action
from dashboard.pages.live import live
from dashboard.pages.rendering import render_page
from dashboard.pages.settings.comparing import chosen_domain, domain_query
from dashboard.projects.models import Project
from dashboard.stats.totals import total
from dashboard.work.models import Job

KINDS = {"with": "Batches with a prompt", "without": "Batches without a prompt"}
OFFERED = [percent / 100 for percent in range(50, 100, 5)]
# With fewer marks of either kind, the best threshold is mostly chance.
ENOUGH_MARKS = 5


class ThresholdForm(forms.Form):
    kind = forms.ChoiceField(choices=KINDS)
    # Empty takes the threshold back. The minimum catches 0.7 typed for 70%.
    percent = forms.FloatField(required=False, min_value=LOWEST_PERCENT, max_value=100)


@member_page
@live
def meaning_page(request: HttpRequest, project: Project) -> HttpResponse:
    domain, totals = chosen_domain(request, project), total(project)
    domains = project.domains.order_by("name")
    running = set(recompare.running(project).values_list("job", flat=True))
    context = {
        "is_on": settings.MEANING_ENABLED,
        "is_switched_off": settings.SEMANTIC == "off",
        "uses_endpoint": isinstance(settings.MEANING_SOURCE, source.Endpoint),
        "judge": settings.JUDGE_SOURCE,
        "judge_today": rulings.today() if settings.JUDGE_SOURCE else None,
        "scorer": ScorerStatus.objects.first(),
        "scored": totals.count("meaning_scored"),
        "pending": totals.count("meaning_pending"),
        "done": max(totals.batches - totals.count("meaning_pending"), 0),
        "batches": totals.batches,
        "is_queueing": bool(running - {Job.REJUDGE}),
        "is_rejudging": Job.REJUDGE in running,
        "domain": domain,
        "domains": domains,
        "domain_query": domain_query(domain),
        "special_domains": domains.exclude(
            meaning_threshold_with_prompt=None, meaning_threshold_without_prompt=None
        ),
        "kinds": [_kind(project, domain, kind) for kind in KINDS],
    }
    return render_page(request, project, "settings/meaning.html", context)


@owner_action
def set_threshold(request: HttpRequest, project: Project) -> HttpResponse:
    domain, form = chosen_domain(request, project), ThresholdForm(request.POST)
    if not form.is_valid():
        messages.error(request, "Nothing changed: a threshold is a percentage from 5 to 100.")
        return _back(project, domain)
    percent, kind = form.cleaned_data["percent"], form.cleaned_data["kind"]
    value = None if percent is None else round(percent / 100, 4)
    thresholds.apply(project, domain, value, with_prompt=kind == "with")
    is_done = recompare.advance(project)
    now = meaning_threshold(project, domain, with_prompt=kind == "with")
    messages.success(
        request,
        f"{KINDS[kind]} in {domain or 'this project'} now converge at {now * 100:g}%. "
        f"Stored batches {'have been' if is_done else 'are being'} judged again.",
    )
    return _back(project, domain)


def _kind(project: Project, domain: Domain | None, kind: str) -> dict[str, Any]:
    with_prompt = kind == "with"
    name = threshold_field(with_prompt=with_prompt)
    current = meaning_threshold(project, domain, with_prompt=with_prompt)
    fallback = getattr(project if domain else Project(), name)
    marks = thresholds.marks(project, domain, with_prompt=with_prompt)
    is_enough = min(len(marks.same), len(marks.different)) >= ENOUGH_MARKS
    best = marks.best_threshold() if is_enough else None
    return {
        "name": kind,
        "title": KINDS[kind],
        "current": current,
        "fallback": fallback,
        "is_own": getattr(domain, name) is not None if domain else current != fallback,
        "marks": marks,
        "needed": 0 if is_enough else ENOUGH_MARKS,
        "best": best,
        "outcomes": [marks.at(value) for value in sorted({*OFFERED, current, best or current})],
    }


def _back(project: Project, domain: Domain | None) -> HttpResponse:
    return redirect(reverse("meaning", args=[project.slug]) + domain_query(domain))
