"""Tags and filters that every template has without loading them."""

import json
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from itertools import chain
from operator import attrgetter
from typing import Any

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from dashboard import comparers
from dashboard.batches.explanations import ABOUT
from dashboard.batches.models import Batch
from dashboard.common.db import to_json
from dashboard.common.names import named
from dashboard.common.times import iso
from dashboard.pages.charts.figures import Figure
from dashboard.pages.charts.plotly_js import installed_version
from dashboard.pages.manual import topics
from dashboard.pages.rendering import ActivityLinks
from dashboard.pages.short_names import shortened, task_titles
from dashboard.stats.filters import Filters
from diversity.records import DEFAULT_DOMAIN

register = template.Library()
register.filter(named)

# A figure is an estimate once this share of its batches are.
ESTIMATED_SHARE = 0.1


@register.simple_tag
def live(name: str) -> SafeString:
    """The attributes of a region whose content each poll replaces."""
    return format_html('id="{}" hx-swap-oob="innerHTML"', name)


@register.simple_tag
def chart(name: str, figure: Figure, label: str, nested: bool = False) -> SafeString:
    """A chart, and beside it the figure that polls replace. `nested` if inside a live region."""
    data = to_json(figure).replace("&", "&amp;").replace("<", "&lt;")
    return format_html(
        '<div class="chart" id="{}" {} role="figure" aria-label="{}"></div>'
        '<div hidden data-figure="{}" {}>{}</div>',
        name,
        "hx-preserve" if nested else "",
        label,
        name,
        "" if nested else live(f"{name}-figure"),
        mark_safe(data),
    )


@register.simple_tag
def plotly_url() -> str:
    return reverse("plotly", args=[installed_version()])


@register.simple_tag(takes_context=True)
def help_url(context: template.Context) -> str:
    match = getattr(context.get("request"), "resolver_match", None)  # Error pages have no request.
    return topics.help_url(match.route if match else "")


@register.simple_tag(takes_context=True)
def with_parameter(context: template.RequestContext, name: str, value: str) -> str:
    """Like `querystring`, for a parameter whose name is itself a variable."""
    parameters = context.request.GET.copy()
    parameters[name] = value
    return f"?{parameters.urlencode()}"


@register.simple_tag(takes_context=True)
def batches_url(
    context: template.RequestContext, filters: Filters | None = None, **more: Any
) -> str:
    """The address of the batches behind a number: those of `filters`, with `more` set as well."""
    return ActivityLinks(context.request, context["project"])(replace(filters or Filters(), **more))


@register.simple_tag
def short_names(items: Iterable[object], attribute: str, length: int) -> dict[str, str]:
    """Shorten the name or names that each item has, keeping them apart. `among` looks one up."""
    found = (
        each if isinstance(each, list) else [each] for each in map(attrgetter(attribute), items)
    )
    return shortened(chain.from_iterable(found), length)


@register.simple_tag
def with_titles(batches: list[Batch]) -> list[tuple[Batch, str]]:
    titles = task_titles(batches)
    return [(batch, titles[batch.pk]) for batch in batches]


@register.filter
def among(name: str, short: dict[str, str]) -> str:
    return short.get(name, name)


@register.filter
def query_of(url: str) -> str:
    return "".join(url.partition("?")[1:])


@register.simple_tag
def about(estimated: float = 1, batches: int = 1) -> str:
    """The sign of an estimate, for a figure that rests on enough of them."""
    if not estimated or estimated < ESTIMATED_SHARE * batches:
        return ""
    return format_html('<abbr class="about" title="An estimate">{}</abbr>', ABOUT)


@register.filter
def verdict_of(batch: Batch) -> SafeString:
    """A collapse follows from the score or the sender's flag, so it is no estimate."""
    sign = about(batch.is_estimate and not batch.collapsed)
    name = batch.verdict
    return format_html('<span class="verdict {}">{}{}</span>', name, sign, name.capitalize())


@register.filter
def are_named(batches: list[Batch]) -> bool:
    """Whether a column of domains and steps would tell the reader anything."""
    return any(each.domain.name != DEFAULT_DOMAIN or each.step is not None for each in batches)


@register.filter
def score(batch: Batch) -> SafeString:
    """A score with its ceiling, as in "3.12 of 4"."""
    ceiling = (
        format_html(' <span class="muted">of {}</span>', batch.ceiling) if batch.ceiling else ""
    )
    return format_html("{}{}", f"{batch.vendi_score:.2f}", ceiling)


@register.filter
def comparer_title(name: str) -> str:
    return comparers.named(name).title


@register.filter
def percent(share: float | None, places: int = 0) -> str:
    return "–" if share is None else f"{share:.{places}%}"


@register.filter
def points(share: float) -> str:
    """A share in percentage points, unrounded, as a form takes it."""
    return f"{share * 100:g}"


@register.filter
def when(moment: datetime | None, precision: str = "minutes") -> str:
    """A time in the viewer's zone; the year is left out when it is this one."""
    if moment is None:
        return "–"
    local = timezone.localtime(moment)
    year = "" if local.year == timezone.now().year else f" {local.year}"
    text = f"{local.day} {local:%b}{year}, {local.time().isoformat(precision)}"
    title = f"{local:%Y-%m-%d %H:%M:%S %Z}"
    return format_html('<time datetime="{}" title="{}">{}</time>', iso(moment), title, text)


@register.filter
def field_time(moment: datetime | None) -> str:
    """A time as a datetime-local input takes it."""
    return f"{timezone.localtime(moment):%Y-%m-%dT%H:%M:%S}" if moment else ""


@register.filter
def readable(value: Any, most: int = 2_000) -> str:
    """Any JSON value as indented lines, with text as it was typed."""
    text = _lines(value, "").strip("\n")
    return text if len(text) <= most else f"{text[:most]}…"


def _lines(value: Any, indent: str) -> str:
    if isinstance(value, dict) and value:
        return "".join(f"\n{indent}{k}: {_lines(v, indent + '  ')}" for k, v in value.items())
    if isinstance(value, list) and value:
        return "".join(f"\n{indent}- {_lines(item, indent + '  ')}" for item in value)
    return value if isinstance(value, str) else json.dumps(value)
