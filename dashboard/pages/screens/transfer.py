"""The Import page, and the activity page's export. The other half is static/upload.js."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeVar

import msgspec
from django.contrib import messages
from django.db.models import Prefetch
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    JsonResponse,
    QueryDict,
    StreamingHttpResponse,
)
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from dashboard.common.errors import BadValue
from dashboard.common.parameters import one
from dashboard.common.values import read_integer, read_label
from dashboard.pages.access import member_page, owner_page
from dashboard.pages.live import live
from dashboard.pages.rendering import render_page
from dashboard.pages.screens import import_result
from dashboard.pages.screens.import_form import ColumnsForm, worded
from dashboard.projects import audit_log
from dashboard.projects.models import Project
from dashboard.stats import listing
from dashboard.stats.filters import Filters
from dashboard.transfer import exporting, runner, uploads
from dashboard.transfer.models import Import, RejectedRecord
from dashboard.transfer.reading import Note, without_flags

T = TypeVar("T")

IMPORTS_SHOWN = 20
REJECTIONS_SHOWN = 10
_read_bytes = partial(read_integer, low=0, high=2**53)
_File = tuple[str, Annotated[int, msgspec.Meta(ge=0, le=2**48)]]
_Files = Annotated[list[_File], msgspec.Meta(min_length=1, max_length=10_000)]


@member_page
@require_safe
def export(request: HttpRequest, project: Project) -> HttpResponseBase:
    filters = Filters.read(request.GET, timezone.get_current_timezone())
    return exporting.download(request, project, listing.everything(project, filters))


@member_page
@require_safe
@live
def import_page(request: HttpRequest, project: Project) -> HttpResponse:
    first_few = RejectedRecord.objects.order_by("pk")[:REJECTIONS_SHOWN]
    recent = project.imports.prefetch_related(Prefetch("rejections", first_few, "first_rejections"))
    jobs = list(recent.defer("preview").order_by("-pk")[:IMPORTS_SHOWN])
    context = {
        "section": "activity",
        "imports": [
            (job, _worded(job.notes), runner.dates_of(job), runner.next_page(job)) for job in jobs
        ],
        "may_upload": project.is_managed_by(request.user),
        "rejections_kept": runner.REJECTIONS_KEPT,
    }
    return render_page(request, project, "import/page.html", context)


@owner_page
@require_POST
def upload_whole(request: HttpRequest, project: Project) -> HttpResponse:
    """The plain form, for a browser without scripts."""
    files = request.FILES.getlist("files")
    if not files:
        messages.error(request, "Choose a file to import.")
        return redirect("import", project.slug)
    job = uploads.begin(project, [(file.name or "upload", file.size or 0) for file in files])
    for file in files:
        while data := file.read(uploads.SLICE_BYTES):
            uploads.receive(job, job.received, data)
    return redirect("import-preview", project.slug, job.pk)


@owner_page
@require_POST
def begin(request: HttpRequest, project: Project) -> HttpResponse:
    files = _required(request.POST, "files", _read_files)
    return _next_slice(
        uploads.begin(project, files, one(request.POST, "version", read_label) or "")
    )


@owner_page
@require_POST
def receive(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    job = get_object_or_404(project.imports, pk=pk)
    offset = _required(request.GET, "offset", _read_bytes)
    uploads.receive(job, offset, request.read(uploads.SLICE_BYTES + 1))
    return _next_slice(job)


@owner_page
def preview(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    job = get_object_or_404(project.imports, pk=pk)
    if waiting := _while_waiting(request, job, job.state == Import.State.CHECKING):
        return waiting
    if job.state != Import.State.READY:
        return redirect("import-result", project.slug, job.pk)
    form = ColumnsForm(job, request.POST if request.method == "POST" else None)
    if form.is_valid():
        is_quiet = not form.cleaned_data["alerts"]
        # What is stored must be what was shown, and another tab may have changed that.
        is_as_shown = request.POST.get("shown") == _version(job) and not form.changes_reading
        if "import" in request.POST and is_as_shown:
            uploads.confirm(job, is_quiet=is_quiet)
            return redirect("import-result", project.slug, job.pk)
        if "import" in request.POST:
            messages.info(request, "The columns were changed, so check the new preview first.")
        uploads.choose(job, form.choices, is_quiet=is_quiet)
        return redirect("import-preview", project.slug, job.pk)
    for each in job.preview.get("suggestions", []):
        each["worded"] = worded(each["answer"])
    context = {
        "section": "activity",
        "job": job,
        "form": form,
        "preview": job.preview,
        "notes": _worded(job.preview.get("notes", [])),
        "shown": _version(job),
    }
    return render_page(request, project, "import/preview.html", context)


@member_page
@require_safe
def result(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    """The first screen after an import: what its batches show."""
    job = get_object_or_404(project.imports.defer("preview"), pk=pk)
    is_storing = job.state in (Import.State.WAITING, Import.State.IMPORTING)
    if waiting := _while_waiting(request, job, is_storing and not job.is_interrupted):
        return waiting
    if not job.has_ended:
        return redirect("import", project.slug)
    dates = runner.dates_of(job)
    context = import_result.shown(project, job, dates[0]) if dates else {}
    job.first_rejections = list(job.rejections.order_by("pk")[:REJECTIONS_SHOWN])  # type: ignore[attr-defined]
    context |= {
        "section": "activity",
        "job": job,
        "notes": _worded(job.notes),
        "dates": dates,
        "next": runner.next_page(job),
        "may_upload": project.is_managed_by(request.user),
        "rejections_kept": runner.REJECTIONS_KEPT,
    }
    return render_page(request, project, "import/result.html", context)


@owner_page
@require_POST
def stop(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    uploads.stop(get_object_or_404(project.imports, pk=pk))
    return redirect("import", project.slug)


@owner_page
def undo(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    job = get_object_or_404(project.imports, pk=pk)
    if request.method == "POST":
        if runner.can_be_undone(job):
            audit_log.record(request, project, "data", f"Undid the import of {job.name}.")
            uploads.undo(job)
    elif runner.can_be_undone(job):
        context = {"section": "activity", "job": job, "count": runner.batches_of(job).count()}
        return render_page(request, project, "import/undo.html", context)
    return redirect("import", project.slug)


@member_page
@require_safe
def rejections(request: HttpRequest, project: Project, pk: int) -> HttpResponseBase:
    lines = uploads.rejection_lines(get_object_or_404(project.imports, pk=pk))
    return StreamingHttpResponse(lines, content_type="text/plain; charset=utf-8")


def _while_waiting(request: HttpRequest, job: Import, is_at_work: bool) -> HttpResponse | None:
    """Show the worker's progress, which htmx asks for again until the page can be shown."""
    context = {"section": "activity", "job": job}
    if request.htmx:  # type: ignore[attr-defined]
        progress = render(request, "import/progress.html", context)
        return progress if is_at_work else HttpResponseClientRefresh()
    return render_page(request, job.project, "import/waiting.html", context) if is_at_work else None


def _next_slice(job: Import) -> JsonResponse:
    """Tell the script which bytes to send where; or, once all are here, which page to open."""
    arguments = [job.project.slug, job.pk]
    if job.state != Import.State.RECEIVING:
        return JsonResponse({"page": reverse("import-preview", args=arguments)})
    start, end = job.received, job.received + uploads.SLICE_BYTES
    url = f"{reverse('import-slice', args=arguments)}?offset={start}"
    return JsonResponse({"url": url, "start": start, "end": end})


def _worded(notes: list[list[Any]]) -> list[Note]:
    """Leave out the command's flags, and the files' names where all notes are about the same."""
    has_subjects = len({subject for subject, _, _ in notes}) > 1
    return [
        Note(subject if has_subjects else "", without_flags(text), is_warning)
        for subject, text, is_warning in notes
    ]


def _version(job: Import) -> str:
    return job.touched_at.isoformat()


def _read_files(text: str) -> list[tuple[str, int]]:
    return msgspec.json.decode(text, type=_Files)


def _required(parameters: QueryDict, name: str, read: Callable[[str], T]) -> T:
    if (value := one(parameters, name, read)) is None:
        raise BadValue(name, f"{name} is missing")
    return value


ROUTES = [
    path("export/", export, name="export"),
    path("import/", import_page, name="import"),
    path("import/whole/", upload_whole, name="import-whole"),
    path("import/begin/", begin, name="import-begin"),
    path("import/<int:pk>/", preview, name="import-preview"),
    path("import/<int:pk>/result/", result, name="import-result"),
    path("import/<int:pk>/undo/", undo, name="import-undo"),
    path("import/<int:pk>/slice/", receive, name="import-slice"),
    path("import/<int:pk>/stop/", stop, name="import-stop"),
    path("import/<int:pk>/rejected/", rejections, name="import-rejected"),
]
