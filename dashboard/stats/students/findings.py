"""Says in plain words what stands out among the students, where chance cannot explain it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from dashboard.stats import estimates
from dashboard.stats.estimates import Floats, Integers
from dashboard.stats.falls import doubt
from dashboard.stats.findings import Evidence, Finding, as_one_of
from dashboard.stats.plans.fanouts import stem
from dashboard.stats.sizing.votes import majority_is_better
from dashboard.stats.students.layout import Measure
from dashboard.stats.students.report import Pair, Report, Student, best_pairs

MOST_FINDINGS, MOST_OF_A_KIND = 5, 2
# A finding must also be large enough to act on.
LEAST_LEAD = 0.03
LEAST_FALL = 0.2
LEAST_WRONG_TOGETHER = 0.05
LEAST_ECHO = 0.2
LEAST_EXTRA_FAILURES = 0.03
LEAST_SELECTION_BIAS = 0.25
LEAST_EXTRA_CONTRIBUTION = 0.1
UNISON = 0.5
_PAIRS_TRIED = 20


@dataclass(frozen=True)
class Contrast:
    """Means over the batches that have both."""

    own: float = 0
    others: float = 0
    batches: int = 0
    # 1 if surely above the others, -1 if surely below, else 0.
    side: int = 0

    @property
    def lead(self) -> float:
        return self.own - self.others


def contrast(
    measure: Measure, rows: slice, tasks: Integers, least: float, candidates: int
) -> Contrast:
    """Take a side only if the lead is at least `least`, and too large for any of `candidates`."""
    both = ~np.isnan(measure.own[rows] + measure.others[rows])
    if not both.any():
        return Contrast()
    own, usual = measure.own[rows][both], measure.usual[rows][both]
    mine, others = float(own.mean()), float(measure.others[rows][both].mean())
    side = side_of_chance(own, usual, tasks[both], candidates) if abs(mine - others) >= least else 0
    return Contrast(mine, others, len(own), side if side * (mine - others) > 0 else 0)


def side_of_chance(own: Floats, chance: Floats, tasks: Integers, candidates: int) -> int:
    """Test shares against what shuffling the names within each batch would give.

    A batch in which all are right, or none is, cannot tell students apart and is left out.
    """
    telling = (chance > 0) & (chance < 1) & ~np.isnan(own)
    rate = estimates.share(own[telling].clip(0, 1), tasks[telling])
    return rate.side_of(float(chance[telling].mean()), as_one_of(candidates)) if rate else 0


def findings(report: Report) -> list[Finding]:
    """Return the most useful first: what costs right answers, and then what costs diversity."""
    layout = report.layout
    kinds = [majority_is_better(layout.answers, layout.votes), _failures(report)]
    kinds += [_decisive(report), _wrong_together(report)]
    kinds += [iter(list(_echoes(report)) or _unison(report)), _adds_most(report)]
    kinds += [_selection(report)]
    has_named_samples = False

    def is_news(finding: Finding) -> bool:
        """That a model's samples agree is worth saying once."""
        nonlocal has_named_samples
        are_samples = len(finding.students) == 2 and len(set(map(stem, finding.students))) == 1
        is_repeat = are_samples and has_named_samples
        has_named_samples |= are_samples
        return not is_repeat

    said = (each for kind in kinds for each in islice(filter(is_news, kind), MOST_OF_A_KIND))
    return list(islice(said, MOST_FINDINGS))


def has_enough_data(report: Report) -> bool:
    """Whether an echo could have been found at all."""
    return any(pair.agreement.bounds for pair in report.pairs)


def _right_against_others(report: Report, student: Student) -> Contrast:
    table, count = report.layout.appearances, len(report.students)
    return contrast(table.right, student.rows, student.tasks, LEAST_LEAD, count)


def _decisive(report: Report) -> Iterator[Finding]:
    """Find the student that the vote needs most, if it is better than the others."""
    changes = [(s.majority_change, s) for s in report.students if s.majority_change]
    if not changes:
        return
    change, student = min(changes, key=lambda entry: entry[0].value)
    right = _right_against_others(report, student)
    if right.side > 0 and change.value <= -LEAST_FALL and change.side_of(0, len(changes)) < 0:
        table = report.layout.appearances
        voted = table.batch[student.rows][~np.isnan(table.majority_change[student.rows])]
        majority = float(report.layout.votes.majority[voted].mean())
        answers = report.layout.answers
        others = answers.outcomes.where(
            np.isin(answers.batch, voted) & (answers.student != student.number)
        )
        yield Finding(
            "decisive",
            f"Today's vote rests on {student.name}",
            f"Without any of its answers, the majority's right rate falls from {majority:.0%} to "
            f"{majority + change.value:z.0%}.{doubt(others.calls, right.lead)}",
            Evidence("decisive", (student.name,)),
        )


def _wrong_together(report: Report) -> Iterator[Finding]:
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
        if found.side <= 0:
            continue
        # Two good students agree by being right, so an echo has to show where they are not.
        rest = np.where(report.layout.meetings.are_both_right[pair.rows], np.nan, own)
        if contrast(replace(filled, own=rest), slice(None), pair.tasks, LEAST_ECHO, 1).side > 0:
            yield _agreement("echo", pair, f"Other pairs agree in {found.others:.0%}.")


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
        yield _agreement("unison", report.pairs[0], context)


def _agreement(kind: str, pair: Pair, context: str) -> Finding:
    return Finding(
        kind,
        f"{pair.subject} agree in {pair.agreement.value:.0%} of {pair.agreement.batches:,} batches",
        context,
        Evidence("agreed", pair.names),
    )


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


def _adds_most(report: Report) -> Iterator[Finding]:
    """Find a student that alone adds most, also within its own batches."""
    rated = [
        (s.contribution, s) for s in report.students if s.contribution and s.contribution.bounds
    ]
    if len(rated) < 3:
        return
    (own, student), (runner_up, _) = sorted(rated, key=lambda entry: -entry[0].value)[:2]
    added = report.layout.appearances.contribution
    found = contrast(added, student.rows, student.tasks, LEAST_EXTRA_CONTRIBUTION, len(rated))
    is_clear = found.side > 0 and estimates.difference(own, runner_up).side_of(0, 1) > 0
    # Being wrong in one's own way is no merit.
    if is_clear and _right_against_others(report, student).lead >= 0:
        amount = f"adds {found.own:z.2f} to the Vendi score, and another's {found.others:z.2f}"
        if report.layout.by == "ideas":
            amount = f"is unlike all others {found.own:.0%} of the time, against {found.others:.0%}"
        yield Finding(
            "adds_most",
            f"{student.name} adds the most diversity",
            f"Its answer {amount}.",
            Evidence("contribution", (student.name,)),
        )


def _selection(report: Report) -> Iterator[Finding]:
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
