"""Says in plain words what a comparison shows, or that it cannot tell."""

from dataclasses import dataclass

from django.utils.text import capfirst, get_text_list

from dashboard.stats import falls
from dashboard.stats.compare.comparisons import Change, Comparison, Difference
from dashboard.stats.compare.dimensions import SIDE, Dimension
from dashboard.stats.compare.scores import SHARES
from dashboard.stats.estimates import FEWEST_TASKS, as_points, signed

MEASURE_TITLES = {
    "vendi": "Vendi score",
    "normalised": "Normalised diversity",
    "unlike": "Pairs of answers that differ",
    "ideas": "Ideas",
}
RATE_TITLES = {
    "wording": "Collapse rate",
    "meaning": "Collapsed or converged",
    "ideas": "Collapsed or converged",
}
# "better" and "worse" are claims; the others are not.
KINDS = ("better", "worse", "mixed", "same", "unclear", "too_few")
_CLAIMS = KINDS[:3]
# The outcomes that are claims.
SURE = ("higher", "lower")
# For each measure, what to call a change in it, and whether that is for the better.
_CHANGES = {
    "diversity": {"higher": ("more diversity", True), "lower": ("less diversity", False)},
    "collapse_rate": {"higher": ("more collapses", False), "lower": ("fewer collapses", True)},
    "right_rate": {"higher": ("more right answers", True), "lower": ("fewer right answers", False)},
    "reward": {"higher": ("higher rewards", True), "lower": ("lower rewards", False)},
    "failure_rate": {"higher": ("more failed calls", False), "lower": ("fewer failed calls", True)},
}
UNLIKE_SIZES = (
    "The batches differ in their number of usable answers, so diversity is judged by the share of "
    "pairs that differ."
)
_UNSHARED_GRADES = "Too few of those are graded on both sides to compare right answers."
# By a dimension and its baseline: what was tried, and what it is held against.
_REMEDIES: dict[tuple[str, str | None], tuple[str, str]] = {
    ("mode", "shared"): ("Isolation", "with shared context"),
    (SIDE.name, "unchanged"): ("The change", "without it"),
}
_NO_CLAIM = {
    "same": "No real difference between {one} and {other}",
    "unclear": "No clear difference between {one} and {other}",
    "too_few": "Too little data to compare {one} with {other}",
}


@dataclass(frozen=True)
class Conclusion:
    kind: str
    headline: str
    # The headline with its figures, as one sentence.
    answer: str
    # What the comparison rests on, and what else could explain it.
    basis: str
    detail: str
    difference: Difference

    @property
    def is_a_claim(self) -> bool:
        return self.kind in _CLAIMS

    @property
    def caveat(self) -> str:
        return _caveat(self.difference)


def question(dimension: Dimension) -> str:
    if dimension == SIDE:
        return "Did the change help?"
    if dimension.names_a_release:
        return f"Did the latest {dimension.tag} hurt?"
    return {
        "mode": "Did isolation help?",
        "drop_rate": "Does dropping more context help?",
        "size": "Is one more student worth it?",
        "difficulty": "Does difficulty matter?",
        "domain": "Which domains are less diverse?",
        "run": "How do the runs differ?",
        "step": "What has changed since the first step?",
        "model": "How do the models differ?",
        "system_prompt": "Does the system prompt matter?",
        "time": "What has changed since then?",
    }.get(dimension.name, f"Does {dimension.tag or dimension.title.lower()} matter?")


def findings(comparison: Comparison) -> list[Conclusion]:
    """Describe each difference: the latest step first, or else the largest claim."""
    found = [_finding(comparison, difference) for difference in comparison.differences]
    if comparison.is_a_series or comparison.dimension.names_a_release:
        found.reverse()
        # One odd batch of nine must not hide the answer about a fifth student.
        is_by_size = comparison.dimension.name == "size"
        return sorted(found, key=lambda finding: is_by_size and finding.kind == "too_few")
    if comparison.dimension.name == "model":
        found.sort(key=lambda finding: -_value(finding.difference.right_rate))
        return sorted(found, key=lambda finding: not finding.is_a_claim)
    return sorted(found, key=lambda finding: (not finding.is_a_claim, finding.kind != "worse"))


def spell_change(value: float, measure: str) -> str:
    """Write a difference with its sign; one of shares is in percentage points."""
    return as_points(value) if measure in SHARES else signed(value, 2)


def figures(comparison: Comparison, difference: Difference, *, beside_a_claim: bool = False) -> str:
    """Give the known changes in ideas and in right answers. None must pass for part of a claim."""
    plain = "ideas a batch" if comparison.plain_measure == "ideas" else "in the Vendi score"
    parts = [
        (difference.plain, comparison.plain_measure, plain),
        (difference.right_rate, "right_rate", "points in right answers"),
        (difference.reward, "reward", "points in rewards"),
    ]
    if "failure_rate" in _outcomes(difference):
        parts.append((difference.failure_rate, "failure_rate", "points in failed calls"))
    known = [
        "an unclear " * (beside_a_claim and change.outcome == "unclear")
        + f"{spell_change(change.estimate.value, measure)} {unit}"
        for change, measure, unit in parts
        if change and change.estimate
    ]
    return get_text_list(list(known), "and")


def _finding(comparison: Comparison, difference: Difference) -> Conclusion:
    kind = _kind(difference)
    headline = _headline(comparison, difference, kind)
    if kind == "too_few":
        basis = (
            f"It takes at least {FEWEST_TASKS} different tasks on each side, with grades or with "
            "two answers each. Re-runs do not count."
        )
        return Conclusion(kind, headline, f"{headline}.", basis, basis, difference)
    right = difference.right_rate
    changes = figures(comparison, difference, beside_a_claim=kind in _CLAIMS)
    basis = _joined(
        _each_student(comparison, difference),
        _basis(comparison, difference),
        _UNSHARED_GRADES if right and not right.estimate else "",
    )
    detail = _joined(
        _sentence("Right rate", right, "right_rate"),
        _causes(difference) if right and right.outcome == "lower" else "",
        _caveat(difference),
        _sentence("Mean reward", difference.reward, "reward"),
        _sentence("Failed calls", difference.failure_rate, "failure_rate")
        * ("failure_rate" in _outcomes(difference)),
        _sentence(MEASURE_TITLES[comparison.measure], difference.diversity, comparison.measure),
        _sentence(RATE_TITLES[comparison.scores.by], difference.collapse_rate, "collapse_rate"),
        basis,
    )
    answer = f"{headline} ({changes})." if changes else f"{headline}."
    return Conclusion(kind, headline, answer, basis, detail, difference)


def _caveat(difference: Difference) -> str:
    right = difference.right_rate
    is_claimed = right is not None and right.outcome in SURE
    return falls.UNDECIDED_ALONE if is_claimed and difference.may_be_undecided else ""


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _value(change: Change | None) -> float:
    return change.estimate.value if change and change.estimate else 0


def _causes(difference: Difference) -> str:
    parts = difference.fall.parts if difference.fall else []
    return f"Of that: {', '.join(f'{p.title} {p.change}' for p in parts)}." if parts else ""


def _outcomes(difference: Difference) -> dict[str, str]:
    """Return the outcome of each measure that has something to say."""
    changes = {name: getattr(difference, name) for name in _CHANGES}
    found = {
        name: change.outcome
        for name, change in changes.items()
        if change and change.outcome != "too_few"
    }
    # Failed calls are worth a word only if they changed, and the right rate does not show it.
    if found.get("failure_rate") not in SURE or found.get("right_rate") in SURE:
        found.pop("failure_rate", None)
    return found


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
    outcomes = set(_outcomes(difference).values()) or {"too_few"}
    return outcomes.pop() if len(outcomes) == 1 else "unclear"


def _headline(comparison: Comparison, difference: Difference, kind: str) -> str:
    dimension, right = comparison.dimension, _outcomes(difference).get("right_rate")
    one = dimension.label(difference.value)
    other = "the rest" if difference.baseline is None else dimension.label(difference.baseline)
    if dimension.name == "size" and right not in SURE:
        worth = _worth(difference, comparison.measure)
        if worth:
            return worth
    if kind in _NO_CLAIM:
        return _NO_CLAIM[kind].format(one=one, other=other)
    what = " but ".join(filter(None, _gains_and_losses(difference)))
    if remedy := _REMEDIES.get((dimension.name, difference.baseline)):
        if difference.right_rate and right not in (*SURE, "same"):
            return f"{remedy[0]} gave {what}; its effect on right answers is not clear"
        effect = {"better": "helped", "worse": "hurt", "mixed": "cut both ways"}[kind]
        return f"{remedy[0]} {effect}: {what} than {remedy[1]}"
    subject = one if dimension.name in ("domain", "model") else capfirst(one)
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
    unit = " points" if measure in SHARES else ""
    return f"{title}: {value}{unit} (95% interval {low} to {high})."


def _each_student(comparison: Comparison, difference: Difference) -> str:
    """Give the yardstick for one more student: what each of those already there brings."""
    before = next((g for g in comparison.groups if g.value == difference.baseline), None)
    found = getattr(before, comparison.measure, None)
    if comparison.dimension.name != "size" or before is None or found is None:
        return ""
    return f"With {before.value}, each student gives {found.value / int(before.value):.2f}."


def _basis(comparison: Comparison, difference: Difference) -> str:
    if difference.paired_tasks:
        paired = f"Paired on {difference.paired_tasks:,} tasks that both sides ran."
    elif comparison.dimension.name in ("domain", "difficulty"):
        paired = ""  # These describe the tasks, which are meant to differ.
    else:
        paired = "The two sides ran different tasks, so the tasks themselves may explain a gap."
    return _joined(paired, UNLIKE_SIZES if comparison.measure == "unlike" else "")
