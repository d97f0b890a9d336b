"""Says in plain words what a comparison shows, or that it cannot tell."""

from dataclasses import dataclass

from django.utils.text import capfirst

from dashboard.stats import dimensions
from dashboard.stats.comparisons import Change, Comparison, Difference
from dashboard.stats.dimensions import Dimension
from dashboard.stats.estimates import FEWEST_TASKS

MEASURE_TITLES = {"vendi": "Vendi score", "normalised": "Normalised diversity"}
RATE_TITLES = {"wording": "Collapse rate", "meaning": "Collapsed or converged"}
# "better" and "worse" are claims; the others are not.
KINDS = ("better", "worse", "mixed", "same", "unclear", "too_few")
_CLAIMS = KINDS[:3]
_DIRECTIONS = {"higher": 1, "lower": -1}
_NO_CLAIM = {
    "same": "No real difference between {one} and {other}",
    "unclear": "No clear difference between {one} and {other}",
    "too_few": "Too little data to compare {one} with {other}",
}


@dataclass(frozen=True)
class Finding:
    kind: str
    headline: str
    detail: str
    difference: Difference

    @property
    def is_a_claim(self) -> bool:
        return self.kind in _CLAIMS


def question(dimension: Dimension) -> str:
    if dimension.tag is not None:
        is_release = dimensions.names_a_release(dimension)
        return (
            f"Did the latest {dimension.tag} hurt?"
            if is_release
            else f"Does {dimension.tag} matter?"
        )
    return {
        "mode": "Did isolation help?",
        "drop_rate": "Does dropping more context help?",
        "size": "Is one more student worth it?",
        "difficulty": "Does difficulty matter?",
        "domain": "Which domains are less diverse?",
    }[dimension.name]


def findings(comparison: Comparison, by: str) -> list[Finding]:
    """Describe each difference: the latest step first, or else claims before the rest."""
    found = [_finding(comparison, difference, by) for difference in comparison.differences]
    if comparison.dimension.is_a_scale or dimensions.names_a_release(comparison.dimension):
        return found[::-1]
    return sorted(found, key=lambda finding: (not finding.is_a_claim, finding.kind != "worse"))


def spell_change(value: float, measure: str) -> str:
    """Write a difference with its sign; one of rates is in percentage points."""
    places, scale = (1, 100) if measure == "collapse_rate" else (2, 1)
    return f"{value * scale:+z.{places}f}".replace("-", "−")


def _finding(comparison: Comparison, difference: Difference, by: str) -> Finding:
    kind = _kind(difference)
    if kind == "too_few":
        detail = f"It takes at least {FEWEST_TASKS} different tasks on each side, re-runs aside."
    else:
        sentences = [
            _sentence(MEASURE_TITLES[comparison.measure], difference.diversity, comparison.measure),
            _sentence(RATE_TITLES[by], difference.collapse_rate, "collapse_rate"),
            _each_student(comparison, difference),
            _basis(comparison.dimension, difference.collapse_rate),
        ]
        detail = " ".join(filter(None, sentences))
    return Finding(kind, _headline(comparison.dimension, difference, kind), detail, difference)


def _kind(difference: Difference) -> str:
    outcomes = difference.diversity.outcome, difference.collapse_rate.outcome
    signs = {_DIRECTIONS.get(outcomes[0], 0), -_DIRECTIONS.get(outcomes[1], 0)} - {0}
    if signs:
        return "mixed" if len(signs) == 2 else "better" if 1 in signs else "worse"
    return outcomes[0] if outcomes[0] == outcomes[1] else "unclear"


def _headline(dimension: Dimension, difference: Difference, kind: str) -> str:
    one = dimension.label(difference.value)
    other = "the rest" if difference.baseline is None else dimension.label(difference.baseline)
    if dimension.name == "size" and (worth := _worth(difference)):
        return worth
    if kind in _NO_CLAIM:
        return _NO_CLAIM[kind].format(one=one, other=other)
    diversity, rate = difference.diversity.outcome, difference.collapse_rate.outcome
    changes = [
        {"higher": "more diversity", "lower": "less diversity"}.get(diversity),
        {"higher": "more collapses", "lower": "fewer collapses"}.get(rate),
    ]
    what = (" but " if kind == "mixed" else " and ").join(filter(None, changes))
    if difference.baseline == "shared" and dimension.name == "mode":
        effect = {"better": "helped", "worse": "hurt", "mixed": "cut both ways"}[kind]
        return f"Isolation {effect}: {what} than with shared context"
    subject = one if dimension.name == "domain" else capfirst(one)
    verb = "have" if dimension.name in ("size", "difficulty") else "has"
    return f"{subject} {verb} {what} than {other}"


def _worth(difference: Difference) -> str:
    """Weigh the answers that more students add against the calls that they cost."""
    change, more, fewer = difference.diversity, int(difference.value), int(difference.baseline or 0)
    if change.estimate is None or more < fewer or change.outcome not in ("higher", "same"):
        return ""
    gain = f"{change.estimate.value:.2f}" if change.outcome == "higher" else "next to no"
    return (
        f"Going from {fewer} to {more} students adds {gain} distinct answers "
        f"for {more / fewer - 1:.0%} more calls"
    )


def _sentence(title: str, change: Change, measure: str) -> str:
    if change.estimate is None or change.estimate.interval is None:
        return ""
    value, low, high = (
        spell_change(number, measure)
        for number in (change.estimate.value, *change.estimate.interval)
    )
    unit = " points" if measure == "collapse_rate" else ""
    return f"{title}: {value}{unit} (95% interval {low} to {high})."


def _each_student(comparison: Comparison, difference: Difference) -> str:
    """Give the yardstick for one more student: what each of those already there brings."""
    before = next((g for g in comparison.groups if g.value == difference.baseline), None)
    if comparison.dimension.name != "size" or before is None or before.vendi is None:
        return ""
    return f"With {before.value}, each student gives {before.vendi.value / int(before.value):.2f}."


def _basis(dimension: Dimension, change: Change) -> str:
    if change.is_paired and change.estimate:
        return f"Paired on {change.estimate.tasks:,} tasks that both sides ran."
    if dimension.name in ("domain", "difficulty"):
        return ""  # These describe the tasks, which are meant to differ.
    return "The sides share few known tasks, so the tasks themselves may explain a difference."
