"""Says in plain words what stands out among the students, where chance cannot explain it."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from dashboard.stats import estimates
from dashboard.stats.estimates import Integers
from dashboard.stats.findings import Evidence, Finding, as_one_of
from dashboard.stats.students import graded_findings
from dashboard.stats.students.contrasts import contrast, side_of_chance
from dashboard.stats.students.layout import Measure
from dashboard.stats.students.report import Pair, Report, Student

MOST_OF_A_KIND = 3
# A finding must also be large enough to act on.
LEAST_ECHO = 0.2
LEAST_EXTRA_FAILURES = 0.03
LEAST_SELECTION_BIAS = 0.25
LEAST_EXTRA_CONTRIBUTION = 0.1
UNISON = 0.5


def findings(report: Report) -> list[Finding]:
    """Return what the grades say first, and then what diversity does."""
    kinds = [graded_findings.standings(report), graded_findings.wrong_together(report)]
    kinds += [_failures(report), iter(list(_echoes(report)) or _unison(report))]
    kinds.append(_contributors(report))
    if not report.layout.answers.is_from_a_log:
        kinds.append(_selections(report))
    return [finding for kind in kinds for finding in islice(kind, MOST_OF_A_KIND)]


def has_enough_data(report: Report) -> bool:
    """Whether an echo could have been found at all."""
    return any(pair.agreement.bounds for pair in report.pairs)


def _echoes(report: Report) -> Iterator[Finding]:
    """Find pairs that agree more than the others do in the same batches."""
    agreed, candidates = report.layout.meetings.agreed, np.count_nonzero(np.triu(report.together))
    total, count = float(agreed.own.sum()), len(agreed.own)
    for pair in report.pairs if candidates > 1 else []:
        own, others, usual = (each[pair.rows] for each in (agreed.own, agreed.others, agreed.usual))
        # A batch of two has no other pair, so those of other batches stand in.
        elsewhere, is_lone = (total - own.sum()) / (count - len(own)), np.isnan(others)
        filled = Measure(
            own, np.where(is_lone, elsewhere, others), np.where(is_lone, total / count, usual)
        )
        found = contrast(filled, slice(None), pair.tasks, LEAST_ECHO, int(candidates))
        if found.side > 0:
            yield _agreement("echo", report, pair, f"Other pairs agree in {found.others:.0%}.")


def _unison(report: Report) -> Iterator[Finding]:
    """Find that most pairs agree, in which case none of them stands out."""
    layout = report.layout
    # Students that are right do agree, and the grades tell what that is worth.
    if not report.pairs or 2 * layout.answers.is_graded.sum() > layout.sample.size:
        return
    overall = estimates.share(
        layout.meetings.agreed.own, layout.sample.tasks[layout.meetings.batch]
    )
    if overall and overall.side_of(UNISON, as_one_of(1)) > 0:
        context = f"That is usual here: any two answers agree {overall.value:.0%} of the time."
        yield _agreement("unison", report, report.pairs[0], context)


def _agreement(kind: str, report: Report, pair: Pair, context: str) -> Finding:
    table = report.layout.meetings
    wrong = table.wrong_together.own[pair.rows]
    wrong = wrong[~np.isnan(wrong)]
    if len(wrong):
        advice = f"They share a wrong answer in {wrong.mean():.0%} of the {len(wrong):,} graded."
    elif pair.first.right_rate or pair.second.right_rate:
        advice = "Look at their right rates before you drop either."
    else:
        met = table.batch[pair.rows]
        kept, saved, spare = max(_without(report, each, met) for each in (pair.first, pair.second))
        advice = _trade("one copy" if pair.first is pair.second else spare, kept, saved)
    return Finding(
        kind,
        f"{pair.subject} agree in {pair.agreement.value:.0%} of {pair.agreement.batches:,} batches",
        f"{context} {advice}",
        Evidence("agreed", pair.names),
    )


def _without(report: Report, student: Student, batches: Integers) -> tuple[float, float, str]:
    """Return the share of the batches' score kept, and of calls saved, without the student."""
    layout, table = report.layout, report.layout.appearances
    lost = table.contribution.own[student.rows][np.isin(table.batch[student.rows], batches)].sum()
    # Rounded, so that two exact copies tie and the name decides.
    kept = round(float(1 - lost / layout.score[batches].sum()), 6)
    return kept, len(batches) / int(layout.answers.size[batches].sum()), student.name


def _trade(who: str, kept: float, saved: float) -> str:
    share = "all" if kept >= 0.995 else f"{kept:.0%} of"
    return f"Without {who}, these batches keep {share} their diversity for {saved:.0%} fewer calls."


def _failures(report: Report) -> Iterator[Finding]:
    failed = report.layout.appearances.failed
    rated = [(s.failure_rate.value, s) for s in report.students if s.failure_rate]
    for _, student in sorted(rated, key=lambda entry: -entry[0]):
        found = contrast(failed, student.rows, student.tasks, LEAST_EXTRA_FAILURES, len(rated))
        if found.side > 0:
            yield Finding(
                "failures",
                f"{student.name} fails {found.own:.1%} of its calls",
                f"In the same {found.batches:,} batches, the others fail {found.others:.1%}.",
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
        found = contrast(
            table.contribution, student.rows, student.tasks, LEAST_EXTRA_CONTRIBUTION, len(rated)
        )
        # Being wrong in one's own way is no merit, and being right with the rest is no fault.
        is_gainsaid = side * graded_findings.right_against_others(report, student).lead < 0
        if is_gainsaid or not found.side == side == estimates.difference(own, runner_up).side_of(
            0, 1
        ):
            continue
        scored = table.batch[student.rows][~np.isnan(table.contribution.others[student.rows])]
        kept, saved, _ = _without(report, student, scored)
        advice = graded_findings.effect_on_majority(student) or _trade("it", kept, saved)
        amount = f"It adds {found.own:z.2f} to the Vendi score, and the others {found.others:z.2f}"
        if report.layout.by == "ideas":
            amount = (
                f"It has an idea of its own in {found.own:.0%} of its batches, "
                f"and the others in {found.others:.0%}"
            )
        yield Finding(
            "adds_most" if side > 0 else "adds_least",
            f"{student.name} adds the {'most' if side > 0 else 'least'} diversity",
            f"{amount} each. {advice}",
            Evidence("contribution", (student.name,)),
        )


def _selections(report: Report) -> Iterator[Finding]:
    """Find the students selected furthest above and below chance, other than by winning ties."""
    layout, table, sure = report.layout, report.layout.appearances, []
    for student in report.students:
        if not (student.selection_rate and student.chance):
            continue
        rows, bias = student.rows, student.selection_rate.value / student.chance - 1
        untied = np.where(layout.is_tied[table.batch[rows]], np.nan, table.selected[rows])
        side = side_of_chance(untied, table.chance[rows], student.tasks, len(report.students))
        if bias * side >= LEAST_SELECTION_BIAS:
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
