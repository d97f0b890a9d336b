"""Says in plain words what a comparison shows, or that it cannot tell."""

from dataclasses import dataclass

from django.utils.text import capfirst, get_text_list

from dashboard.stats.compare import dimensions
from dashboard.stats.compare.comparisons import Change, Comparison, Difference
from dashboard.stats.compare.dimensions import Dimension
from dashboard.stats.compare.scores import RATES
from dashboard.stats.estimates import FEWEST_TASKS

MEASURE_TITLES = {"vendi": "Vendi score", "normalised": "Normalised diversity", "ideas": "Ideas"}
RATE_TITLES = {
    "wording": "Collapse rate",
    "meaning": "Collapsed or converged",
    "ideas": "Collapsed or converged",
}
# "better" and "worse" are claims; the others are not.
KINDS = ("better", "worse", "mixed", "same", "unclear", "too_few")
_CLAIMS = KINDS[:3]
# For each measure, what to call a change in it, and whether that is for the better.
_CHANGES = {
    "diversity": {"higher": ("more diversity", True), "lower": ("less diversity", False)},
    "collapse_rate": {"higher": ("more collapses", False), "lower": ("fewer collapses", True)},
    "right_rate": {"higher": ("more right answers", True), "lower": ("fewer right answers", False)},
}
_UNSHARED_GRADES = "Too few of those are graded on both sides to compare right answers."
_NO_CLAIM = {
    "same": "No real difference between {one} and {other}",
    "unclear": "No clear difference between {one} and {other}",
    "too_few": "Too little data to compare {one} with {other}",
}


@dataclass(frozen=True)
class Conclusion:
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
        "run": "How do the runs differ?",
        "step": "What has changed since the first step?",
    }[dimension.name]


def findings(comparison: Comparison, by: str) -> list[Conclusion]:
    """Describe each difference: the latest step first, or else claims before the rest."""
    found = [_finding(comparison, difference, by) for difference in comparison.differences]
    if comparison.dimension.is_a_scale or dimensions.names_a_release(comparison.dimension):
        return found[::-1]
    return sorted(found, key=lambda finding: (not finding.is_a_claim, finding.kind != "worse"))


def spell_change(value: float, measure: str) -> str:
    """Write a difference with its sign; one of rates is in percentage points."""
    places, scale = (1, 100) if measure in RATES else (2, 1)
    return f"{value * scale:+z.{places}f}".replace("-", "−")


def _finding(comparison: Comparison, difference: Difference, by: str) -> Conclusion:
    kind = _kind(difference)
    if kind == "too_few":
        detail = f"It takes at least {FEWEST_TASKS} different tasks on each side, re-runs aside."
    else:
        sentences = [
            _sentence("Right rate", difference.right_rate, "right_rate"),
            _sentence(MEASURE_TITLES[comparison.measure], difference.diversity, comparison.measure),
            _sentence(RATE_TITLES[by], difference.collapse_rate, "collapse_rate"),
            _each_student(comparison, difference),
            _basis(comparison.dimension, difference.collapse_rate),
            _UNSHARED_GRADES
            if difference.right_rate and not difference.right_rate.estimate
            else "",
        ]
        detail = " ".join(filter(None, sentences))
    return Conclusion(kind, _headline(comparison, difference, kind), detail, difference)


def _outcomes(difference: Difference) -> dict[str, str]:
    changes = {name: getattr(difference, name) for name in _CHANGES}
    return {name: change.outcome for name, change in changes.items() if change}


def _gains_and_losses(difference: Difference) -> tuple[str, str]:
    found = [_CHANGES[name].get(outcome) for name, outcome in _outcomes(difference).items()]
    sure = [each for each in found if each]
    gains = [words for words, is_good in sure if is_good]
    losses = [words for words, is_good in sure if not is_good]
    return get_text_list(list(gains), "and"), get_text_list(list(losses), "and")


def _kind(difference: Difference) -> str:
    gains, losses = _gains_and_losses(difference)
    if gains or losses:
        return "mixed" if gains and losses else "better" if gains else "worse"
    outcomes = set(_outcomes(difference).values())
    return outcomes.pop() if len(outcomes) == 1 else "unclear"


def _headline(comparison: Comparison, difference: Difference, kind: str) -> str:
    dimension, right = comparison.dimension, _outcomes(difference).get("right_rate")
    one = dimension.label(difference.value)
    other = "the rest" if difference.baseline is None else dimension.label(difference.baseline)
    if dimension.name == "size" and right not in ("higher", "lower"):
        worth = _worth(difference, comparison.measure)
        if worth:
            return worth
    if kind in _NO_CLAIM:
        return _NO_CLAIM[kind].format(one=one, other=other)
    what = " but ".join(filter(None, _gains_and_losses(difference)))
    if difference.baseline == "shared" and dimension.name == "mode":
        if right in ("unclear", "too_few"):
            return f"Isolation gave {what}; its effect on right answers is not clear"
        effect = {"better": "helped", "worse": "hurt", "mixed": "cut both ways"}[kind]
        return f"Isolation {effect}: {what} than with shared context"
    subject = one if dimension.name == "domain" else capfirst(one)
    verb = "have" if dimension.name in ("size", "difficulty") else "has"
    return f"{subject} {verb} {what} than {other}"


def _worth(difference: Difference, measure: str) -> str:
    """Weigh the answers that more students add against the calls that they cost."""
    change, more, fewer = difference.diversity, int(difference.value), int(difference.baseline or 0)
    if change.estimate is None or more < fewer or change.outcome not in ("higher", "same"):
        return ""
    gain = f"{change.estimate.value:.2f}"
    gain += " ideas" if measure == "ideas" else " to the Vendi score"
    if change.outcome == "same":
        gain = "next to no diversity"
    return (
        f"Going from {fewer} to {more} students adds {gain} for {more / fewer - 1:.0%} more calls"
    )


def _sentence(title: str, change: Change | None, measure: str) -> str:
    if change is None or change.estimate is None or change.estimate.interval is None:
        return ""
    value, low, high = (
        spell_change(number, measure)
        for number in (change.estimate.value, *change.estimate.interval)
    )
    unit = " points" if measure in RATES else ""
    return f"{title}: {value}{unit} (95% interval {low} to {high})."


def _each_student(comparison: Comparison, difference: Difference) -> str:
    """Give the yardstick for one more student: what each of those already there brings."""
    before = next((g for g in comparison.groups if g.value == difference.baseline), None)
    if comparison.dimension.name != "size" or before is None:
        return ""
    each = getattr(before, comparison.measure).value / int(before.value)
    return f"With {before.value}, each student gives {each:.2f}."


def _basis(dimension: Dimension, change: Change) -> str:
    if change.is_paired and change.estimate:
        return f"Paired on {change.estimate.tasks:,} tasks that both sides ran."
    if dimension.name in ("domain", "difficulty"):
        return ""  # These describe the tasks, which are meant to differ.
    return "The sides share few known tasks, so the tasks themselves may explain a difference."
