"""The Comparing tab: overrule how a domain's answers are compared, and compare them again."""

import time
from copy import copy
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET

from dashboard import comparers
from dashboard.batches import explanations, rework
from dashboard.batches.models import Batch, Domain
from dashboard.batches.upkeep import recompare
from dashboard.common.errors import BadValue
from dashboard.common.values import storable
from dashboard.pages.access import member_page, owner_action
from dashboard.pages.live import live
from dashboard.pages.rendering import is_poll, render_page
from dashboard.projects import audit_log
from dashboard.projects.models import Project
from dashboard.stats import totals
from dashboard.work.models import Job

PREVIEWED = 50
LISTED = 12
PREVIEW_SECONDS = 2.0


def _choices() -> list[tuple[str, str]]:
    # The judge is part of comparing by meaning, wherever one is set up.
    offered = [comparer for comparer in comparers.COMPARERS if comparer.name != "judge"]
    return [("", "Automatic"), *((each.name, each.title.capitalize()) for each in offered)]


class OverruleForm(forms.ModelForm):  # type: ignore[type-arg]
    compared_by = forms.ChoiceField(
        label="Compare by",
        choices=_choices,
        required=False,
        help_text="A batch that cannot be read in this way is compared as prose.",
    )

    class Meta:
        model = Domain
        fields = ["compared_by", "marker", "json_fields"]
        labels = {"marker": "Final answers follow", "json_fields": "JSON fields that count"}
        help_texts = {
            "marker": "The text that comes just before the answer, such as <code>VERDICT:</code>.",
            "json_fields": "With commas between them, such as <code>decision, order.total</code>.",
        }


@dataclass(frozen=True)
class Previewed:
    before: Batch
    after: Batch
    headline: str
    is_changed: bool


@member_page
@live
def comparing_page(request: HttpRequest, project: Project) -> HttpResponse:
    domain = chosen_domain(request, project)
    return _render(request, project, OverruleForm(instance=copy(domain)) if domain else None)


@member_page
@require_GET
def preview(request: HttpRequest, project: Project) -> HttpResponse:
    domain = chosen_domain(request, project)
    if domain is None:
        return redirect("comparing", project.slug)
    form = OverruleForm(request.GET, instance=domain)
    rows = _preview(project, domain) if form.is_valid() else []
    return render(request, "settings/comparing_preview.html", {**_effect(rows), "form": form})


@owner_action
def overrule(request: HttpRequest, project: Project) -> HttpResponse:
    domain = chosen_domain(request, project)
    if domain is None:
        raise BadValue("domain", "choose the domain that this applies to")
    form = OverruleForm(request.POST, instance=domain)
    if not form.is_valid():
        return _render(request, project, form)
    if form.has_changed():
        with project.writing():
            domain.save(update_fields=OverruleForm.Meta.fields)
            recompare.start(project, Job.REJUDGE)
        told = f"Changed how “{domain}” is compared. {audit_log.of_forms(form)}"
        audit_log.record(request, project, "project", told)
    is_done = recompare.advance(project)
    stored = "have been" if is_done else "are being"
    messages.success(request, f"Saved for {domain}. Stored batches {stored} compared again.")
    return redirect(reverse("comparing", args=[project.slug]) + domain_query(domain))


@owner_action
def compare_again(request: HttpRequest, project: Project) -> HttpResponse:
    recompare.start(project, Job.RESCORE)
    stored = "have been" if recompare.advance(project) else "are being"
    messages.success(request, f"The stored batches {stored} compared again.")
    return redirect("comparing", project.slug)


def chosen_domain(request: HttpRequest, project: Project) -> Domain | None:
    """The domain picked in a form, which may not yet be the one in the address."""
    name = storable(request.POST.get("domain", request.GET.get("domain", "")))
    domain = project.domains.filter(name=name).first() if name else None
    if name and domain is None:
        raise BadValue("domain", "this project has no such domain")
    return domain


def domain_query(domain: Domain | None) -> str:
    return f"?{urlencode({'domain': domain.name})}" if domain else ""


def _preview(project: Project, domain: Domain) -> list[Previewed]:
    """Compare the latest batches as the domain, which is not saved, would have them compared."""
    latest = Batch.objects.filter(domain=domain).order_by("-timestamp", "-pk")
    ids = list(latest.values_list("pk", flat=True)[:PREVIEWED])
    rows, deadline = [], time.monotonic() + PREVIEW_SECONDS
    for each in rework.begin(project, ids):
        before, batch = copy(each.batch), each.batch
        batch.domain = domain
        each.settle()
        headline = explanations.headline(batch, each.content.finals if each.content else None)
        rows.append(Previewed(before, batch, headline, _result(before) != _result(batch)))
        each.finish()
        if time.monotonic() >= deadline:
            break
    return rows


def _result(batch: Batch) -> tuple[object, ...]:
    return batch.verdict, batch.idea_of, batch.sure, batch.undecided


def _effect(rows: list[Previewed]) -> dict[str, Any]:
    """Count what would change, and list first the batches that do, then those in need of it."""
    sides = [row.before for row in rows], [row.after for row in rows]
    counts = {
        "Sure batches": [sum(bool(batch.sure) for batch in side) for side in sides],
        "Unread responses": [sum(batch.unread or 0 for batch in side) for side in sides],
        "Undecided answers": [sum(batch.undecided or 0 for batch in side) for side in sides],
    }
    listed = sorted(rows, key=lambda row: (not row.is_changed, not row.after.is_estimate))
    return {"tried": len(rows), "counts": counts, "rows": listed[:LISTED]}


def _render(request: HttpRequest, project: Project, form: OverruleForm | None) -> HttpResponse:
    domain, stored = chosen_domain(request, project), totals.total(project, project.pruned_before)
    walk = recompare.current(project)
    context = {
        "domain": domain,
        "domains": project.domains.order_by("name"),
        "form": form,
        **_effect(_preview(project, domain) if domain and not is_poll(request) else []),
        "batches": stored.batches,
        "is_walking": walk is not None,
        "walked": totals.walked(project, walk) if walk else 0,
        "tab": "comparing",
    }
    return render_page(request, project, "settings/comparing.html", context)
