"""What the grades say of students: who is right, who misleads, and who is not worth its cost."""

from collections.abc import Iterator

import numpy as np

from dashboard.stats import estimates
from dashboard.stats.findings import Evidence, Finding, as_one_of
from dashboard.stats.students.contrasts import Contrast, contrast
from dashboard.stats.students.report import Report, Student, best_pairs

LEAST_LEAD = 0.03
LEAST_WRONG_TOGETHER = 0.05
# A student is dear if its answer costs this many times that of another.
DEAR = 1.5
# A student can be spared if the majority surely loses less than this, on this many tasks or more.
BEARABLE_LOSS, TASKS_TO_SPARE = 0.02, 30
_PAIRS_TRIED = 20


def right_against_others(report: Report, student: Student) -> Contrast:
    table, count = report.layout.appearances, len(report.students)
    return contrast(table.right, student.rows, student.tasks, LEAST_LEAD, count)


def effect_on_majority(student: Student) -> str:
    change = student.majority_change
    if change is None:
        return ""
    low, high = change.interval or (-1, 1)
    if low <= 0 <= high:
        return "Leaving it out makes no clear difference to the majority."
    direction = "more" if change.value > 0 else "less"
    return (
        f"Without it, the majority is right {abs(change.value) * 100:.1f} points {direction} often."
    )


def standings(report: Report) -> Iterator[Finding]:
    """Find a student that can be spared, the best one, and failing the first the weakest."""
    rated = [(right_against_others(report, student), student) for student in report.students]
    rated.sort(key=lambda entry: -entry[0].lead)
    above = [entry for entry in rated if entry[0].side > 0]
    below = [entry for entry in rated if entry[0].side < 0]
    # Only one is named: that two can each be spared does not show that both can.
    spare = next(filter(None, (_not_worth(report, *entry) for entry in reversed(rated))), None)
    if spare:
        yield spare
    if above:
        yield _best(report, *above[0])
    if below and not spare and len(rated) > 2:
        right, student = below[-1]
        yield Finding(
            "less_right",
            f"{student.name} is right less often than the rest",
            f"{_record(right)} {effect_on_majority(student)}".strip(),
            Evidence("right", (student.name,)),
        )


def wrong_together(report: Report) -> Iterator[Finding]:
    table, candidates = report.layout.meetings, int(np.count_nonzero(np.triu(report.together)))
    rank = np.where(report.wrong_together > 0, report.wrong_together, np.nan)
    for pair in best_pairs(report.layout, report.students, rank, _PAIRS_TRIED):
        shared = contrast(
            table.wrong_together, pair.rows, pair.tasks, LEAST_WRONG_TOGETHER, candidates
        )
        if shared.side > 0:
            yield Finding(
                "wrong_together",
                f"{pair.subject} give the same wrong answer in {shared.own:.0%} of "
                f"{shared.batches:,} graded batches",
                f"Other pairs do in {shared.others:.0%}. A shared mistake gets two votes.",
                Evidence("wrong_together", pair.names),
            )


def _best(report: Report, right: Contrast, student: Student) -> Finding:
    table = report.layout.appearances
    own, majority = table.right.own[student.rows], report.layout.votes.majority
    majority = majority[table.batch[student.rows]]
    voted = ~np.isnan(majority)
    own, majority, tasks = own[voted], majority[voted], student.tasks[voted]
    lead = estimates.paired_difference(own, majority, tasks, is_share=True)
    evidence, candidates = Evidence("right", (student.name,)), as_one_of(len(report.students))
    if lead and (own - majority).mean() >= LEAST_LEAD and lead.side_of(0, candidates) > 0:
        return Finding(
            "beats_majority",
            f"{student.name} by itself is right more often than the majority",
            f"It is right in {own.mean():.1%} of {len(own):,} graded batches, and the majority "
            f"of all their students in {majority.mean():.1%}.",
            evidence,
        )
    detail = f"{_record(right)} {effect_on_majority(student)}".strip()
    headline = f"{student.name} is right more often than the rest"
    return Finding("more_right", headline, detail, evidence)


def _not_worth(report: Report, right: Contrast, student: Student) -> Finding | None:
    """Name a student that is weak, or dear and no better, and that the majority does not need."""
    change, alone = student.majority_change, student.alone_right_rate
    if not (change and change.bounds and alone) or change.tasks < TASKS_TO_SPARE:
        return None
    if right.lead >= LEAST_LEAD or change.bounds(estimates.RISK)[0] < -BEARABLE_LOSS:
        return None
    shares = report.layout.appearances.cost_share
    cost = contrast(shares, student.rows, student.tasks, 0, len(report.students))
    is_dear = cost.side > 0 and cost.own >= DEAR * cost.others
    if not (is_dear or right.side < 0):
        return None
    price = f"Its answer takes {cost.own:.0%} of a batch's cost." if cost.batches else ""
    only = f"It is the only one right in {alone.value:.1%}." if alone.value else ""
    return Finding(
        "not_worth",
        f"{student.name} is not worth its {'cost' if cost.own else 'calls'} in a vote",
        " ".join(filter(None, [_record(right), only, effect_on_majority(student), price])),
        Evidence("decisive", (student.name,)),
    )


def _record(right: Contrast) -> str:
    return (
        f"It is right in {right.own:.1%} of {right.batches:,} graded batches, "
        f"and the others in {right.others:.1%}."
    )
