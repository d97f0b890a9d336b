"""Says in plain words what stands out among the students, where chance cannot explain it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from dashboard.stats import estimates
from dashboard.stats.estimates import Integers
from dashboard.stats.students import Evidence, Pair, Report, Student

MOST_OF_A_KIND = 3
# A finding must also be large enough to act on.
LEAST_ECHO = 0.2
LEAST_EXTRA_FAILURES = 0.03
FEWEST_FAILURES = 5
LEAST_SELECTION_BIAS = 0.25
LEAST_EXTRA_CONTRIBUTION = 0.1
UNISON = 0.5


@dataclass(frozen=True)
class Finding:
    kind: str
    headline: str
    detail: str
    evidence: Evidence


def findings(report: Report) -> list[Finding]:
    kinds = [list(_echoes(report)) or _unison(report), _failures(report)]
    kinds += [_contributors(report), _selections(report)]
    return [finding for kind in kinds for finding in islice(kind, MOST_OF_A_KIND)]


def has_enough_data(report: Report) -> bool:
    """Whether an echo could have been found at all."""
    return any(pair.agreement.bounds for pair in report.pairs)


def _echoes(report: Report) -> Iterator[Finding]:
    """Find pairs that agree more than the others do in the same batches."""
    table, claims = report.layout.meetings, int(np.count_nonzero(np.triu(report.together)))
    agreed = float(table.agreed.sum())
    for pair in report.pairs if claims > 1 else []:
        rows = table.rows_of(report.layout.pair_of(pair.first.number, pair.second.number))
        rate = pair.agreement
        # A batch of two has no other pair, so those of other batches stand in.
        elsewhere = (agreed - table.agreed[rows].sum()) / (len(table.agreed) - rate.batches)
        usual = float(np.nan_to_num(table.others_agreed[rows], nan=elsewhere).mean())
        if rate.value - usual >= LEAST_ECHO and rate.side_of(usual, claims) > 0:
            yield _agreement("echo", report, pair, f"Other pairs agree in {usual:.0%}.")


def _unison(report: Report) -> Iterator[Finding]:
    """Find that most pairs agree, in which case none of them stands out."""
    table = report.layout.meetings
    overall = estimates.share(table.agreed, report.layout.task[table.batch])
    if report.pairs and overall and overall.side_of(UNISON, 1) > 0:
        context = f"That is usual here: any two answers agree {overall.value:.0%} of the time."
        yield _agreement("unison", report, report.pairs[0], context)


def _agreement(kind: str, report: Report, pair: Pair, context: str) -> Finding:
    first, second, table = pair.first, pair.second, report.layout.meetings
    met = table.batch[table.rows_of(report.layout.pair_of(first.number, second.number))]
    kept, saved, spare = max(_without(report, student, met) for student in (first, second))
    is_one = first is second
    who = f"Copies of {first.name}" if is_one else f"{first.name} and {second.name}"
    return Finding(
        kind,
        f"{who} agree in {pair.agreement.value:.0%} of {pair.agreement.batches:,} batches",
        f"{context} {_trade('one copy' if is_one else spare, kept, saved)}",
        Evidence("agreed", (first.name, second.name)),
    )


def _without(report: Report, student: Student, batches: Integers) -> tuple[float, float, str]:
    """Return the share of the batches' score kept, and of calls saved, without the student."""
    layout, table = report.layout, report.layout.appearances
    rows = table.rows_of(student.number)
    lost = table.contribution[rows][np.isin(table.batch[rows], batches)].sum()
    # Rounded, so that two exact copies tie and the name decides.
    kept = round(float(1 - lost / layout.score[batches].sum()), 6)
    return kept, len(batches) / int(layout.size[batches].sum()), student.name


def _trade(who: str, kept: float, saved: float) -> str:
    share = "all" if kept >= 0.995 else f"{kept:.0%} of"
    return f"Without {who}, these batches keep {share} their diversity for {saved:.0%} fewer calls."


def _failures(report: Report) -> Iterator[Finding]:
    table = report.layout.appearances
    rated = [(s.failure_rate, s) for s in report.students if s.failure_rate]
    for rate, student in sorted(rated, key=lambda entry: -entry[0].value):
        rows = table.rows_of(student.number)
        if np.count_nonzero(table.failed[rows] > 0) < FEWEST_FAILURES:
            continue
        others = estimates.share(table.others_failed[rows], report.layout.task[table.batch[rows]])
        if not others or rate.value - others.value < LEAST_EXTRA_FAILURES:
            continue
        if estimates.difference(rate, others).side_of(0, len(rated)) > 0:
            yield Finding(
                "failures",
                f"{student.name} fails {rate.value:.1%} of its calls",
                f"In the same {rate.batches:,} batches, the others fail {others.value:.1%}.",
                Evidence("failed", (student.name,)),
            )


def _contributors(report: Report) -> Iterator[Finding]:
    """Find a student that alone adds most, or least, also within its own batches."""
    rated = [
        (s.contribution, s) for s in report.students if s.contribution and s.contribution.bounds
    ]
    rated.sort(key=lambda entry: entry[0].value)
    table = report.layout.appearances
    for side, ranked in ((-1, rated), (1, rated[::-1])) if len(rated) > 2 else ():
        (own, student), (runner_up, _) = ranked[:2]
        rows = table.rows_of(student.number)
        extra = table.contribution[rows] - table.others_contribution[rows]
        lead = estimates.mean(extra, report.layout.task[table.batch[rows]])
        if not lead or side * lead.value < LEAST_EXTRA_CONTRIBUTION:
            continue
        gap = estimates.difference(own, runner_up)
        if lead.side_of(0, len(rated)) == side == gap.side_of(0, 1):
            kept, saved, _ = _without(report, student, table.batch[rows][~np.isnan(extra)])
            yield Finding(
                "adds_most" if side > 0 else "adds_least",
                f"{student.name} adds the {'most' if side > 0 else 'least'} diversity",
                f"It adds {own.value:z.2f} to the Vendi score, and the others in its batches "
                f"{own.value - lead.value:z.2f} each. {_trade('it', kept, saved)}",
                Evidence("contribution", (student.name,)),
            )


def _selections(report: Report) -> Iterator[Finding]:
    """Find the students selected furthest above and below chance, other than by winning ties."""
    layout, table, sure = report.layout, report.layout.appearances, []
    for student in report.students:
        rows = table.rows_of(student.number)
        batches = table.batch[rows]
        untied = np.where(layout.is_tied[batches], np.nan, table.selected[rows])
        rate = estimates.share(untied, layout.task[batches])
        if rate and student.selection_rate and student.chance:
            chance = float(table.chance[rows][~np.isnan(untied)].mean())
            bias = student.selection_rate.value / student.chance - 1
            if bias * rate.side_of(chance, len(report.students)) >= LEAST_SELECTION_BIAS:
                sure.append((bias, student.name, student.selection_rate, student.chance))
    for side, word in ((1, "more"), (-1, "less")):
        if found := [entry for entry in sure if entry[0] * side > 0]:
            _, name, selected, chance = max(found, key=lambda entry: abs(entry[0]))
            yield Finding(
                "selection",
                f"{name} is selected {word} often than chance",
                f"Its answer is promoted in {selected.value:.0%} of {selected.batches:,} "
                f"batches, where chance would give {chance:.0%}.",
                Evidence("selected", (name,)),
            )
