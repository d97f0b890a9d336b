"""A project's name and tokens."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from dashboard.common.links import base_url
from dashboard.pages.access import member_page, owner_action
from dashboard.pages.form_secrets import seed_of
from dashboard.pages.rendering import render_page
from dashboard.pages.settings.examples import curl_line
from dashboard.projects import audit_log, tokens
from dashboard.projects.models import Project, Token


class NameForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Project
        fields = ["name"]
        labels = {"name": "Project name"}


class TokenForm(forms.ModelForm):  # type: ignore[type-arg]
    scope = forms.ChoiceField(
        choices=[("ingest read", "Send and read"), ("ingest", "Send only"), ("read", "Read only")]
    )

    class Meta:
        model = Token
        fields = ["name"]
        labels = {"name": "Token name"}


@member_page
def settings_page(request: HttpRequest, project: Project) -> HttpResponse:
    return _render(request, project)


@owner_action
def rename(request: HttpRequest, project: Project) -> HttpResponse:
    form = NameForm(request.POST, auto_id="project_%s")
    if not form.is_valid():
        return _render(request, project, name_form=form)
    name = form.cleaned_data["name"]
    with project.writing():
        if Project.objects.filter(pk=project.pk).exclude(name=name).update(name=name):
            audit_log.record(request, project, "project", f"Renamed the project to “{name}”.")
    return _done(request, project, "The project is renamed.")


@owner_action
def create_token(request: HttpRequest, project: Project) -> HttpResponse:
    form = TokenForm(request.POST, auto_id="token_%s")
    if not form.is_valid():
        return _render(request, project, token_form=form)
    scopes = form.cleaned_data["scope"].split()
    secret = tokens.issue(
        project, form.cleaned_data["name"], scopes, by=request, seed=seed_of(request)
    )
    example = curl_line(base_url(request), secret) if "ingest" in scopes else ""
    return _render(request, project, new_token=secret, curl_line=example)


@owner_action
def revoke_token(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    token = get_object_or_404(project.tokens, pk=pk)
    tokens.revoke(token, request)
    return _done(request, project, f"The token “{token.name}” no longer works.")


def _render(request: HttpRequest, project: Project, **overrides: Any) -> HttpResponse:
    context = {
        "tab": "settings",
        "name_form": NameForm(instance=project, auto_id="project_%s"),
        "token_form": TokenForm(auto_id="token_%s"),
        "tokens": project.tokens.order_by("-created_at"),
    }
    return render_page(request, project, "settings/project.html", context | overrides)


def _done(request: HttpRequest, project: Project, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("settings", project.slug)
