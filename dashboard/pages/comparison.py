"""Lays out a comparison for the templates that Compare, its report and `check` share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from dashboard.batches import canonical
from dashboard.batches.models import Batch
from dashboard.pages.charts.intervals import Cell, Spelling, as_number, as_percent, cell
from dashboard.stats.compare import changed_tasks, findings
from dashboard.stats.compare.comparisons import Change, Comparison, Difference, Group
from dashboard.stats.estimates import Estimate

# From a group, and what to count in it, to the address of those batches.
Links = Callable[[Group, str], str]

ANSWERS_SHOWN, ANSWER_CHARACTERS = 8, 4_000


@dataclass(frozen=True)
class Column:
    measure: str
    title: str
    colour: str
    spell: Spelling
    count: str = "scored"


class Dot(NamedTuple):
    column: Column
    cell: Cell
    note: str


def groups(comparison: Comparison, links: Links = lambda *_: "") -> dict[str, Any]:
    """Return the context of `compare/groups.html`."""
    plain, by = comparison.plain_measure, comparison.scores.by
    every = [
        Column("right_rate", "Right rate", "diverse", as_percent),
        Column(plain, findings.MEASURE_TITLES[plain], "accent", as_number),
        Column("collapse_rate", findings.RATE_TITLES[by], "collapsed", as_percent, "collapsed"),
    ]
    columns = [c for c in every if any(getattr(g, c.measure) for g in comparison.groups)]
    if any(each.failure_rate.outcome in findings.SURE for each in comparison.differences):
        columns.append(Column("failure_rate", "Failed calls", "unmeasured", as_percent, ""))
    # Each axis starts from none, so that a small gap looks small.
    found: list[Estimate] = list(filter(None, (getattr(g, plain) for g in comparison.groups)))
    most = max((max(each.interval or [each.value]) for each in found), default=1)
    rows = [
        {
            "group": group,
            "name": comparison.dimension.name_of(group.value),
            "url": links(group, "scored"),
            "dots": [_dot(group, c, most if c.measure == plain else 1, links) for c in columns],
        }
        for group in comparison.groups
    ]
    return {"comparison": comparison, "columns": columns, "groups": rows}


def differences(comparison: Comparison, found: list[findings.Conclusion]) -> dict[str, Any]:
    """Return the context of `compare/differences.html`."""
    label, rows = comparison.dimension.label, []
    for difference in (finding.difference for finding in found):
        other = "the rest" if difference.baseline is None else label(difference.baseline)
        rows.append(
            {
                "sides": (label(difference.value), other),
                "right": change(difference.right_rate, "right_rate"),
                "reward": change(difference.reward, "reward"),
                "diversity": change(difference.diversity, comparison.measure),
                "rate": change(difference.collapse_rate, "collapse_rate"),
                "paired_tasks": difference.paired_tasks,
            }
        )
    return {
        "differences": rows,
        "is_graded": any(finding.difference.right_rate for finding in found),
        "has_rewards": any(finding.difference.reward for finding in found),
        "has_diversity": any(finding.difference.diversity.estimate for finding in found),
        "measure_title": findings.MEASURE_TITLES[comparison.measure],
        "rate_title": findings.RATE_TITLES[comparison.scores.by],
    }


def tasks(
    comparison: Comparison, difference: Difference, *, gains: bool, with_texts: bool
) -> dict[str, Any]:
    """Return the context of `compare/tasks.html`."""
    if difference.baseline is None:
        return {}
    names = [comparison.dimension.name_of(each) for each in (difference.baseline, difference.value)]
    rows = [
        {
            "task": task,
            "texts": [
                (name, _answers(side.batch))
                for name, side in zip(names, (task.before, task.after), strict=True)
                if with_texts
            ],
        }
        for task in changed_tasks.find(comparison, difference, gains=gains)
    ]
    return {
        "changed_tasks": rows,
        "are_gains": gains,
        "side_names": names,
        "plain_title": findings.MEASURE_TITLES[comparison.plain_measure],
    }


def change(found: Change | None, measure: str) -> Cell:
    return cell(found.estimate if found else None, partial(findings.spell_change, measure=measure))


def _dot(group: Group, column: Column, most: float, links: Links) -> Dot:
    estimate: Estimate | None = getattr(group, column.measure)
    url = links(group, column.count) if column.count else ""
    note = group.calls.undecided_text if column.measure == "right_rate" else ""
    return Dot(column, cell(estimate, column.spell, url, most), note)


def _answers(batch: Batch) -> list[tuple[str, bool | None, str]]:
    """Return the student, grade and text of a batch's first responses."""
    content = canonical.content_of(batch)
    texts = [phase.response or "" for phase in content.phases] if content else []
    half = ANSWER_CHARACTERS // 2
    # A long answer keeps its end, where its conclusion is.
    cut = [t if len(t) <= 2 * half else f"{t[:half]}\n[…]\n{t[-half:]}" for t in texts]
    return list(zip(batch.students, batch.fact("correct"), cut, strict=False))[:ANSWERS_SHOWN]
