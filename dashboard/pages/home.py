"""The pages outside any project: where a sign-in lands, and creating a project."""

from django import forms
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dashboard.common.db import write_transaction
from dashboard.projects.models import Project
from dashboard.stats import totals


class ProjectForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Project
        fields = ["name", "slug"]
        labels = {"slug": "Short name"}
        help_texts = {"slug": "Used in addresses and as --project. Letters, digits and hyphens."}


@login_required
def home(request: HttpRequest) -> HttpResponse:
    """Go to the first project that has something to show."""
    projects = list(Project.objects.visible_to(request.user)[:20])
    if not projects:
        return render(request, "no_project.html")
    return redirect(next((project for project in projects if totals.extent(project)), projects[0]))


@login_required
def new_project(request: HttpRequest) -> HttpResponse:
    if not getattr(request.user, "is_superuser", False):
        raise PermissionDenied("Only an administrator can create a project.")
    form = ProjectForm(request.POST or None)
    if form.is_valid():
        with write_transaction():
            return redirect(form.save())
    return render(request, "new_project.html", {"form": form})
