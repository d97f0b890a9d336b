"""The pages outside any project: where a sign-in lands, and creating a project."""

from contextlib import nullcontext

from django import forms
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.text import slugify

from dashboard.common.db import write_transaction
from dashboard.projects.models import Project
from dashboard.stats import totals


class ProjectForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Project
        fields = ["name", "slug"]
        labels = {"slug": "Short name"}
        help_texts = {"slug": "Used in addresses and as --project. Letters, digits and hyphens."}

    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data)
        self.fields["slug"].required = False
        self.fields["slug"].widget.attrs["placeholder"] = "Made from the name"

    def clean_slug(self) -> str:
        slug: str = self.cleaned_data["slug"] or slugify(self.cleaned_data.get("name", ""))[:50]
        if not slug:
            raise forms.ValidationError("None can be made from this name, so enter one.")
        return slug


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
    # Checked in the transaction, so that a form that is sent twice finds its name taken.
    with write_transaction() if form.is_bound else nullcontext():
        if form.is_valid():
            return redirect(form.save())
    return render(request, "new_project.html", {"form": form})
