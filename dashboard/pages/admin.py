"""Django's admin: batches to inspect and delete."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse_lazy
from django.utils.html import format_html

from dashboard.batches import canonical, explanations, search_query, store
from dashboard.batches.models import Batch, Domain
from dashboard.batches.page_cursor import Cursor, beyond
from dashboard.batches.records import MODES
from dashboard.common.names import named
from dashboard.common.values import storable
from dashboard.pages.answer_display.answers import Answer, Reading
from dashboard.pages.templatetags.dashboard import readable, when
from dashboard.projects import audit_log
from dashboard.projects.models import Project

LONG_FIELDS = ("context_blocks", "prompt", "reasoning", "error", "response")

admin.site.site_header = admin.site.site_title = "Diversity Dashboard admin"
admin.site.enable_nav_sidebar = False
admin.site.site_url = reverse_lazy("home")  # type: ignore[assignment]


class CursorChangeList(ChangeList):
    """Pages by cursor: counting a million rows, or skipping them, takes seconds."""

    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        found = super().get_filters_params(params)
        return {name: value for name, value in found.items() if name != "cursor"}

    def get_query_string(self, new_params: Any = None, remove: Any = None) -> str:
        return super().get_query_string({"cursor": None, **(new_params or {})}, remove)

    def get_results(self, request: HttpRequest) -> None:
        rows = self.queryset
        with suppress(ValueError):
            rows = beyond(rows, "id", Cursor.read(request.GET.get("cursor", "")))
        found = list(rows[: self.list_per_page + 1])
        self.result_list = found[: self.list_per_page]
        self.result_count = len(self.result_list)
        self.newest_url = self.get_query_string() if "cursor" in request.GET else ""
        more = len(found) > self.list_per_page
        self.older_url = more and self.get_query_string({"cursor": Cursor.at(found[-2])})
        self.full_result_count = None
        self.show_full_result_count = self.can_show_all = self.multi_page = False
        self.show_admin_actions = True
        self.paginator = Paginator(found, self.list_per_page)


class ProjectFilter(admin.SimpleListFilter):
    title = parameter_name = "project"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, str]]:
        return Project.objects.visible_to(request.user).values_list("slug", "name")

    def queryset(self, request: HttpRequest, queryset: QuerySet[Batch]) -> QuerySet[Batch]:
        if (slug := self.value()) is None:
            return queryset
        return queryset.filter(project=Project.objects.filter(slug=storable(slug)).first())


class DomainFilter(admin.SimpleListFilter):
    title = parameter_name = "domain"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, str]]:
        domains = Domain.objects.filter(project__in=Project.objects.visible_to(request.user))
        names = domains.order_by("name").values_list("name", flat=True).distinct()[:200]
        return [(name, named(name)) for name in names]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Batch]) -> QuerySet[Batch]:
        if (name := self.value()) is None:
            return queryset
        return queryset.filter(domain__in=list(Domain.objects.filter(name=storable(name))))


class ModeFilter(admin.SimpleListFilter):
    title = parameter_name = "mode"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, str]]:
        return [(mode, mode.capitalize()) for mode in MODES]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Batch]) -> QuerySet[Batch]:
        return queryset.filter(mode=self.value()) if self.value() in MODES else queryset


@admin.register(Batch)
class BatchAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    list_display = [
        *("time", "project", "domain", "score", "is_collapsed", "verdict"),
        *("selected_student", "excerpt"),
    ]
    list_filter = ["verdict", "collapsed", ProjectFilter, DomainFilter, ModeFilter]
    list_per_page = 50
    # A join would let the planner start from the small tables and sort every batch.
    list_select_related = ()
    ordering = ["-timestamp", "-id"]
    sortable_by = ()
    show_facets = admin.ShowFacets.NEVER
    search_fields = ["uid"]
    search_help_text = "Whole words of the prompt and the responses, or an id."
    fields = readonly_fields = (
        *("verdict", "reason", "vendi_score", "is_collapsed", "selected_student"),
        *("prompt", "phase_responses", "promoted_response"),
        *("time", "project", "domain", "difficulty", "mode", "grade", "run", "step"),
        *("uid", "source_id", "computed_vendi_score", "wording_similarity"),
        *("meaning_vendi_score", "meaning_similarity", "other_fields"),
    )

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Batch | None = None) -> bool:
        return False

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return CursorChangeList

    def get_queryset(self, request: HttpRequest) -> QuerySet[Batch]:
        batches = Batch.objects.prefetch_related("project", "domain")
        if getattr(request.user, "is_superuser", False):
            return batches
        return batches.filter(project__in=list(Project.objects.visible_to(request.user)))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Batch], search_term: str
    ) -> tuple[QuerySet[Batch], bool]:
        if not (term := storable(search_term).strip()):
            return queryset, False
        found = Q(pk__in=[])
        for project in Project.objects.visible_to(request.user):
            found |= search_query.matches(project, term).condition()
        return queryset.filter(found), False

    def delete_model(self, request: HttpRequest, obj: Batch) -> None:
        store.delete(obj.project, [obj.pk])
        audit_log.record(request, obj.project, "data", f"Deleted the batch {obj.uid}.")

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Batch]) -> None:
        for project in Project.objects.filter(pk__in=queryset.values("project")):
            ids = list(queryset.filter(project=project).values_list("pk", flat=True))
            store.delete(project, ids)
            count = f"{len(ids):,} batches" if len(ids) > 1 else "1 batch"
            audit_log.record(request, project, "data", f"Deleted {count}.")

    def time(self, batch: Batch) -> str:
        return when(batch.timestamp, "seconds")

    @admin.display(description="Vendi score")
    def score(self, batch: Batch) -> str:
        return f"{batch.vendi_score:.2f}" + (f" of {batch.ceiling}" if batch.ceiling else "")

    @admin.display(description="Collapsed")
    def is_collapsed(self, batch: Batch) -> str:
        # Django's icons would mark a collapse with a green tick.
        return "Yes" if batch.collapsed else "No"

    def reason(self, batch: Batch) -> str:
        content = canonical.content_of(batch)
        headline = explanations.headline(batch, content.finals if content else None)
        return f"{headline} {explanations.reason(batch)}"

    def prompt(self, batch: Batch) -> str:
        content = canonical.content_of(batch)
        return _whole(content and content.prompt)

    def promoted_response(self, batch: Batch) -> str:
        content = canonical.content_of(batch)
        if content and content.response is None and batch.selected_index is not None:
            return "The selected phase response." if content.phase_responses else "–"
        return _whole(content and content.response)

    def phase_responses(self, batch: Batch) -> str:
        reading = Reading(batch)
        phases = [(answer, _fields(answer)) for answer in reading.answers if reading.content]
        return render_to_string("admin/batches/phases.html", {"phases": phases})

    def other_fields(self, batch: Batch) -> str:
        content = canonical.content_of(batch)
        return _whole(content and content.extra)


def _whole(value: object) -> str:
    return format_html("<pre>{}</pre>", _text(value)) if value else "–"


def _fields(answer: Answer) -> list[tuple[str, str]]:
    """Return all that was sent of a phase, under the sender's names, with the long texts last."""
    names = sorted(
        (name for name in answer.phase if name != "student"), key=lambda name: name in LONG_FIELDS
    )
    return [(name, _text(answer.phase[name])) for name in names]


def _text(value: object) -> str:
    return value if isinstance(value, str) else readable(value, sys.maxsize)
