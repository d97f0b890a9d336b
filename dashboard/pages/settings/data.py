"""How long a project keeps its data, and deleting a batch or the whole project."""

import math
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from dashboard.batches import store
from dashboard.batches.upkeep import project_deletion, retention
from dashboard.pages.access import batch_or_404, member_page, owner_action
from dashboard.pages.rendering import render_page
from dashboard.projects import audit_log
from dashboard.projects.models import Project

LONGEST_DAYS = 10_000


def _days_field(label: str, help_text: str) -> forms.IntegerField:
    return forms.IntegerField(
        label=label,
        help_text=help_text,
        required=False,
        min_value=1,
        max_value=LONGEST_DAYS,
        widget=forms.NumberInput({"placeholder": "For good"}),
    )


class RetentionForm(forms.Form):
    texts_days = _days_field(
        "Days to keep texts", "Prompts, answers and unknown fields go. Scores and labels stay."
    )
    batches_days = _days_field(
        "Days to keep batches", "Whole batches go, and older records are skipped on arrival."
    )


class DeleteForm(forms.Form):
    slug = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))

    def __init__(self, project: Project, data: Any = None) -> None:
        super().__init__(data)
        self.project = project
        self.fields["slug"].label = f"Type “{project.slug}” to confirm"

    def clean_slug(self) -> None:
        if self.cleaned_data["slug"] != self.project.slug:
            raise forms.ValidationError(f"That is not “{self.project.slug}”. Nothing was deleted.")


@member_page
def data_page(request: HttpRequest, project: Project) -> HttpResponse:
    return _render(request, project)


@owner_action
def set_retention(request: HttpRequest, project: Project) -> HttpResponse:
    form = RetentionForm(request.POST, initial=_retention(project))
    if not form.is_valid():
        return _render(request, project, retention_form=form)
    retention.configure(project, **form.cleaned_data)
    if form.has_changed():
        audit_log.record(
            request, project, "data", f"Changed the retention. {audit_log.of_forms(form)}"
        )
    messages.success(request, "The retention is saved.")
    return redirect("data", project.slug)


@owner_action
def delete_project(request: HttpRequest, project: Project) -> HttpResponse:
    form = DeleteForm(project, request.POST)
    if not form.is_valid():
        return _render(request, project, delete_form=form)
    project_deletion.delete_project(project)
    audit_log.project_deleted(request, project)
    messages.success(request, f"“{project.name}” is deleted. The worker is removing its data.")
    return redirect("home")


@owner_action
def delete_batch(request: HttpRequest, project: Project, uid: str) -> HttpResponse:
    store.delete(project, [batch_or_404(project, uid).pk])
    audit_log.record(request, project, "data", f"Deleted the batch {uid}.")
    messages.success(request, "The batch is deleted, and the trends no longer count it.")
    return redirect("activity", project.slug)


def _retention(project: Project) -> dict[str, int | None]:
    return {"texts_days": project.keep_texts_days, "batches_days": project.keep_batches_days}


def _render(request: HttpRequest, project: Project, **overrides: Any) -> HttpResponse:
    days = _retention(project)
    texts, batches = (limit or math.inf for limit in days.values())
    context = {
        "retention_form": RetentionForm(initial=days),
        "delete_form": DeleteForm(project),
        "texts_go_first": texts < batches,
    }
    return render_page(request, project, "settings/data.html", context | overrides)
