"""The time range of a page: a preset, a custom one, or by default one that holds data."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from django.http import HttpRequest
from django.utils import timezone

from dashboard.common.parameters import one, one_of
from dashboard.common.times import read_zone
from dashboard.projects.models import Project
from dashboard.stats import totals
from dashboard.stats.filters import Filters
from dashboard.stats.windows import Window

PRESETS = {
    "1h": timedelta(hours=1),
    "24h": timedelta(hours=24),
    "7d": timedelta(days=7),
    "30d": timedelta(days=30),
    "90d": timedelta(days=90),
    "1y": timedelta(days=365),
}
LONGEST_DEFAULT = "30d"


@dataclass(frozen=True)
class Range:
    """`parts/range.html` shows this, and lets the viewer change it and the domain."""

    project: Project
    window: Window
    # A key of PRESETS, or "" for a custom range.
    preset: str
    # What was asked for, over the whole of the window.
    filters: Filters
    scope: int
    project_is_empty: bool
    presets = tuple(PRESETS)

    @property
    def domain(self) -> str | None:
        return self.filters.domain

    @cached_property
    def domains(self) -> dict[int, str]:
        """The project's domains in order, by id."""
        return dict(self.project.domains.order_by("name").values_list("pk", "name"))


def read_range(request: HttpRequest, project: Project) -> Range:
    zone = one(request.GET, "tz", read_zone) or timezone.get_current_timezone()
    asked = Filters.read(request.GET, zone)
    preset = one(request.GET, "range", one_of(list(PRESETS))) or ""
    if asked.since or asked.until:
        # A zoom leaves the preset in the address, so that it can be reset.
        preset = ""
    scope, now = totals.scope_of(project, asked.domain), timezone.now()
    extent = totals.extent(project, scope)
    first, last = extent or (now, now)
    if not (preset or asked.since or asked.until):
        preset = _default_preset(first, last, now)
    if preset:
        # A sender whose clock runs ahead must not have its batches hidden.
        since, until = now - PRESETS[preset], max(now, last)
    elif asked.since or asked.until:
        until = asked.until or max(now, last, asked.since or now)
        since = asked.since or min(first, until - PRESETS["1h"])
    else:
        since, until = max(first, last - PRESETS[LONGEST_DEFAULT]), last
    is_empty = extent is None and (asked.domain is None or totals.extent(project) is None)
    window = Window.covering(since, until, zone)
    filters = replace(asked, since=window.since, until=window.until)
    return Range(project, window, preset, filters, scope, is_empty)


def _default_preset(first: datetime, last: datetime, now: datetime) -> str:
    """Return the shortest preset that holds all the data, up to a month; "" if all is older."""
    if last <= now - PRESETS[LONGEST_DEFAULT]:
        return ""
    enough = min(now - first, PRESETS[LONGEST_DEFAULT])
    return next(name for name, length in PRESETS.items() if length >= enough)
