"""Django's admin for projects, accounts and the log. What it changes is logged too."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest

from dashboard.projects import audit_log, members
from dashboard.projects.models import Change, Identity, Membership, Project


class MembershipInline(admin.TabularInline):  # type: ignore[type-arg]
    model = Membership
    extra = 0


@admin.register(Project)
class ProjectAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    list_display = fields = ("name", "slug")
    inlines = [MembershipInline]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Project]:
        return Project.objects.visible_to(request.user)

    def has_delete_permission(self, request: HttpRequest, obj: Project | None = None) -> bool:
        # Its settings page deletes a project, in steps that do not hold up other projects.
        return False

    def save_model(self, request: HttpRequest, obj: Project, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if change and form.has_changed():
            text = f"Renamed the project to “{obj.name}”, with the short name {obj.slug}."
            audit_log.record(request, obj, "project", text)

    def save_formset(self, request: HttpRequest, form: Any, formset: Any, change: bool) -> None:
        project = form.instance
        before = _roles(project)
        super().save_formset(request, form, formset, change)
        after = _roles(project)
        for user in before.keys() - after.keys():
            audit_log.record(request, project, "members", f"Removed {user}.")
        for user, role in after.items() - before.items():
            text = members.describe(user, role, is_new=user not in before)
            audit_log.record(request, project, "members", text)


def _roles(project: Project) -> dict[User, str]:
    return {each.user: each.role for each in project.memberships.select_related("user")}


class IdentityInline(admin.TabularInline):  # type: ignore[type-arg]
    model = Identity
    fields = readonly_fields = ("issuer", "subject", "is_confirmed")
    verbose_name_plural = "single sign-on"
    max_num = 0


admin.site.unregister(User)


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin):  # type: ignore[type-arg]
    def get_inlines(self, request: HttpRequest, obj: User | None) -> list[Any]:
        return [IdentityInline] if obj and obj.identities.exists() else []

    def log_change(self, request: HttpRequest, obj: User, message: Any) -> Any:
        """Both the account's form and its password's form end here."""
        entry = super().log_change(request, obj, message)
        if message:
            _record(request, obj, f"Edited the account {obj}. {entry.get_change_message()}")
        return entry

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        _record(request, obj, f"Deleted the account {obj}.")
        super().delete_model(request, obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        for user in queryset:
            self.delete_model(request, user)


def _record(request: HttpRequest, user: User, text: str) -> None:
    """Tell each of the user's projects, or else the administrators."""
    projects: list[Project | None] = list(Project.objects.filter(memberships__user=user))
    for project in projects or [None]:
        audit_log.record(request, project, "members", text)


@admin.register(Change)
class ChangeAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """The log of the whole install, for administrators, and only to read."""

    list_display = ["made_at", "project", "actor", "via", "text"]
    list_display_links = None
    list_filter = ["topic", "via"]
    list_select_related = ["project"]
    search_fields = ["actor", "text"]

    def has_view_permission(self, request: HttpRequest, obj: Change | None = None) -> bool:
        return getattr(request.user, "is_superuser", False)

    def has_add_permission(self, request: HttpRequest, obj: Change | None = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission
