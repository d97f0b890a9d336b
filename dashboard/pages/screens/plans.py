"""The part of Students that says what to buy."""

from typing import Any

from dashboard.pages.charts.intervals import as_number, as_points
from dashboard.pages.charts.plans import chart, described
from dashboard.stats.answers import Answers
from dashboard.stats.plans import wording
from dashboard.stats.plans.advice import Advice, for_each_fanout
from dashboard.stats.plans.fanouts import FanOut
from diversity.records import DEFAULT_DOMAIN

_MOST_NAMES = 5
_UNFOLDED = 2


def section(answers: Answers, domains: dict[int, str]) -> dict[str, Any] | None:
    if not (found := for_each_fanout(answers)):
        return None
    shown = found[:1] + [each for each in found[1:] if each.outcome != "too_few"]
    covered = sum(len(each.fanout.batches) for each in shown)
    # What can be saved comes first.
    shown.sort(key=lambda each: each.chosen is None)
    fanouts = [_fanout(each, domains) for each in shown]
    return {
        "fanouts": fanouts[:_UNFOLDED],
        "folded": fanouts[_UNFOLDED:],
        "are_several": len(found) > 1,
        "sample": answers.sample,
        "left_out": int((~answers.sample.may_stop_early).sum()) - covered,
    }


def _fanout(advice: Advice, domains: dict[int, str]) -> dict[str, Any]:
    fanout, chosen = advice.fanout, advice.chosen
    named = [name for name in fanout.domains(domains) if name != DEFAULT_DOMAIN]
    return {
        "advice": advice,
        "students": _some([_student(fanout, name) for name in fanout.calls]),
        "domains": _some(named),
        "sentence": wording.sentence(advice),
        "caveat": wording.caveat(advice),
        "alternative": wording.alternative(advice),
        "change": chosen and _change(chosen.low, chosen.high, is_graded=fanout.is_graded),
        "estimated": fanout.column("sure").count(False),
        "chart": chart(advice) if advice.today.plan.size > 1 else None,
        "rows": [described(advice, each) for each in advice.plans],
        "today": described(advice, advice.today),
        "code": chosen and wording.code(advice, chosen.priced.plan),
    }


def _student(fanout: FanOut, name: str) -> str:
    """Two fan-outs may differ only in a student's model or its number of samples."""
    model, samples = fanout.models.get(name, name), fanout.calls[name]
    return f"{samples} of " * (samples > 1) + name + f" ({model})" * (model != name)


def _change(low: float, high: float, *, is_graded: bool) -> str:
    if is_graded:
        return f"{as_points(low)} to {as_points(high)} points"
    return f"{as_number(low)} to {as_number(high)} ideas"


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {more} more" * (more > 0)
