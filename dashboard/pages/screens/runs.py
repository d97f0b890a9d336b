"""Runs: when agreement set in over the steps of training, or the rounds of a debate."""

from collections.abc import Sequence
from functools import partial
from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from dashboard.batches.field_values import read_step
from dashboard.common.errors import BadValue
from dashboard.common.parameters import every, one, one_of
from dashboard.common.values import read_label, shown
from dashboard.pages.access import member_page
from dashboard.pages.charts.steps import LINES, by_step
from dashboard.pages.live import live, shared
from dashboard.pages.rendering import ActivityLinks, render_page
from dashboard.pages.short_names import task_titles
from dashboard.projects.models import Project
from dashboard.stats.filters import Filters
from dashboard.stats.runs import debates, findings, steps
from dashboard.stats.runs.steps import Run, Stretch

RUNS_A_PAGE = 30
TURNS_A_PAGE = 50
TURNS = {"changed": "changed", "lost": "went from right to not right", "gained": "became right"}
POINTS_A_CHART = 120
OFFERED_RUNS = 30
# The list looks for a change in so many of its runs, since each takes a while.
HEADLINED_RUNS = 6
TITLES = {
    steps.AGREEMENT: ("Agreement", "The share of measured batches that collapsed or converged."),
    steps.IDEAS: ("Ideas", "The mean number of distinct answers in a batch."),
    steps.RIGHT: ("Right rate", "The share of calls whose answer is known to be right."),
    steps.REWARD: ("Mean reward", "Over the responses that have one."),
    steps.NO_SIGNAL: ("No learning signal", "The share of batches whose rewards are all equal."),
}


@member_page
@live
@shared
def runs_page(request: HttpRequest, project: Project) -> HttpResponse:
    names = list(dict.fromkeys(every(request.GET, "run", read_label)))
    others = request.GET.copy()
    others.pop("run", None)
    ignored = {"ignored": list(dict(Filters.read(others).pairs()))}
    if not names:
        return render_page(request, project, "runs/list.html", _listed(request, project) | ignored)
    if len(names) > len(LINES):
        raise BadValue("run", f"run: at most {len(LINES)} runs can be laid over each other")
    runs = [_run(project, name) for name in names]
    context = _charted(request, project, runs) | _overlays(project, runs) | ignored
    return render_page(request, project, "runs/run.html", context)


def _run(project: Project, name: str) -> Run:
    run = steps.find(project, name)
    if run is None:
        raise BadValue("run", f"run: this project has no run named {shown(name)}")
    return run


def _listed(request: HttpRequest, project: Project) -> dict[str, Any]:
    page = Paginator(steps.whole_runs(project), RUNS_A_PAGE).get_page(request.GET.get("page"))
    runs = [steps.as_run(row) for row in page]
    metrics = [m for m in TITLES if any(m.of(run.totals) is not None for run in runs)]
    stories = [
        _story(project, run, steps.stretches(project, run, POINTS_A_CHART))
        for run in runs[:HEADLINED_RUNS]
    ]
    return {
        "page": page,
        "rows": [(run, {TITLES[m][0]: m.describe(run.totals) for m in metrics}) for run in runs],
        "titles": [TITLES[metric][0] for metric in metrics],
        "stories": [story for story in stories if story["finding"].shift] or stories[:1],
    }


def _charted(request: HttpRequest, project: Project, runs: list[Run]) -> dict[str, Any]:
    stretches = {run.name: steps.stretches(project, run, POINTS_A_CHART) for run in runs}
    stories = [_story(project, run, stretches[run.name]) for run in runs]
    marked = stories[0]["finding"].shift if len(runs) == 1 else None
    links = ActivityLinks(request, project)
    charts = [
        (f"run-{metric.name}", *titles, by_step(metric, stretches, partial(_link, links), marked))
        for metric, titles in TITLES.items()
    ]
    return {
        "stories": stories,
        "turns": _turns(request, stories[0]["debate"]),
        "charts": [chart for chart in charts if chart[-1]],
        "is_joined": any(s.first != s.last for each in stretches.values() for s in each),
    }


def _turns(request: HttpRequest, debate: debates.Debate | None) -> dict[str, Any] | None:
    """List the answers behind a number of the debate's table, if the address asks for them."""
    kind, step = one(request.GET, "turns", one_of(list(TURNS))), one(request.GET, "to", read_step)
    found = next((each for each in debate.rounds if each.step == step), None) if debate else None
    if not (kind and found):
        return None
    page = Paginator(getattr(found, kind), TURNS_A_PAGE).get_page(request.GET.get("page"))
    titles = task_titles([turn.after for turn in page])
    rows = [(turn, titles[turn.after.pk]) for turn in page]
    return {"round": found, "what": TURNS[kind], "page": page, "rows": rows}


def _story(project: Project, run: Run, stretches: Sequence[Stretch]) -> dict[str, Any]:
    debate = debates.read(project, run, stretches)
    if debate and debate.rounds[0].tasks:
        finding = findings.of_repeated_tasks(debate, stretches)
    elif stretches:
        finding = findings.of_training(stretches)
    else:
        finding = findings.RunSummary(
            "Its batches have no step, so there is no order to chart.", []
        )
    has_no_fan_out = run.totals.batches == run.totals.verdicts["unmeasured"]
    return {"run": run, "finding": finding, "debate": debate, "has_no_fan_out": has_no_fan_out}


def _link(links: ActivityLinks, run: str, stretch: Stretch) -> str:
    if stretch.first == stretch.last:
        return links(Filters(run=run, step=stretch.first))
    return links(Filters(run=run, step_from=stretch.first, step_to=stretch.last))


def _overlays(project: Project, runs: list[Run]) -> dict[str, Any]:
    """Return the links that add a run to the charts, and that take one away."""
    chosen = [run.name for run in runs]
    recent = steps.whole_runs(project).values_list("run", flat=True)[:OFFERED_RUNS]
    offered = [name for name in recent if name not in chosen] if len(runs) < len(LINES) else []
    return {
        "additions": [(name, _address([*chosen, name])) for name in offered],
        "removals": {name: _address([n for n in chosen if n != name]) for name in chosen}.items(),
    }


def _address(runs: list[str]) -> str:
    return f"?{urlencode({'run': runs}, doseq=True)}"
