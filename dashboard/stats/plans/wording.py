"""Puts advice into a sentence, and into the lines of Python that follow it."""

import json
from itertools import groupby

from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from dashboard.stats.plans.advice import Advice, Check
from dashboard.stats.plans.fanouts import FEWEST_TASKS
from dashboard.stats.plans.pricing import Plan

_MOST_NAMES = 6
_ISOLATED = '"isolated",\n        fresh_slices=True'
_CODE = """\
{imports}from diversity.conductor import run_tasks

STUDENTS = {students}


def ask(task, call_model):
    # call_model(student, prompt, seed) -> text
    (outcome,) = run_tasks(
        [task],
        call_model=call_model,
        students={asked},
        mode={mode},
        select="vote",
    )
    return outcome.final["{result}"]
"""


def name(advice: Advice, plan: Plan, *, in_full: bool = False) -> str:
    """Return words that can follow "Ask", such as "a twice and b once"."""
    calls = advice.calls(plan)
    if plan.at_random:
        return f"{plan.at_random} of today's {sum(plan.samples)} at random"
    if len(calls) > _MOST_NAMES and not in_full:
        return f"{', '.join(list(calls)[:3])} and {len(calls) - 3} more, in {plan.size} calls"
    if len(calls) > 1 and len(set(calls.values())) == 1:
        return f"{get_text_list(list(calls), 'and')} {_times(max(plan.samples))} each"
    return str(get_text_list([f"{each} {_times(count)}" for each, count in calls.items()], "and"))


def sentence(advice: Advice) -> str:
    fanout, size, chosen = advice.fanout, advice.today.plan.size, advice.chosen
    value = float(advice.today.values.mean())
    if size == 1:
        record = f", and is right in {value:.1%} of them" * fanout.is_graded
        return f"One call answers each task{record}, so there are no plans to choose from."
    today = f"today's vote of {size}" if fanout.is_graded else f"today's {size} calls"
    if chosen is None:
        record = f"is right in {value:.1%} of batches"
        record = record if fanout.is_graded else f"bring {value:.2f} ideas"
        if advice.outcome == "lists":
            return f"These answers are lists, and each of {today} may bring items of its own."
        if advice.outcome == "none_works":
            good = "known to be right" if fanout.is_graded else "usable"
            return f"No answer of these students is {good}, so no plan can be advised."
        if advice.outcome == "too_few":
            return (
                f"{today.capitalize()} {record}, but it takes {FEWEST_TASKS} different tasks to "
                f"advise a plan, and there {pluralize(fanout.task_count, 'is,are')} "
                f"{fanout.task_count}."
            )
        return f"Keep {today}, which {record}: no cheaper plan was shown to do as well."
    plan, saving = name(advice, chosen.priced.plan), _share(advice.saving(chosen.priced))
    saving += " of the cost" if advice.in_dollars else " of the calls"
    if advice.outcome == "unclear":
        loss = f"{-chosen.low * 100:.0f} points" if fanout.is_graded else f"{-chosen.low:.2f} ideas"
        return (
            f"Asking {plan} may do as well as {today} and save {saving}, but it takes more tasks "
            f"to rule out a loss of {loss}."
        )
    return f"Ask {plan}: {_record(advice, chosen)} for {today}, and saves {saving}."


def alternative(advice: Advice) -> str:
    """Name a dearer plan that is surely more often right, if there is one."""
    if (check := advice.most_right) is None:
        return ""
    return (
        f"For the most right answers, ask {name(advice, check.priced.plan)}: "
        f"{_record(advice, check)} today, at {_share(1 - advice.saving(check.priced))} of the cost."
    )


def caveat(advice: Advice) -> str:
    if not (undecided := advice.fanout.undecided_rate):
        return ""
    return (
        f"{undecided:.1%} of the calls are undecided and count as not right, which favours "
        "answers that are easy to grade."
    )


def code(advice: Advice, plan: Plan) -> str:
    students = []
    for samples, alike in groupby(advice.calls(plan).items(), key=lambda each: each[1]):
        names = json.dumps([student for student, _ in alike], ensure_ascii=False)
        students.append(f"{names} * {samples}" if samples > 1 else names)
    modes = advice.fanout.column("mode")
    return _CODE.format(
        imports="import random\n\n" if plan.at_random else "",
        students=" + ".join(students),
        asked=f"random.sample(STUDENTS, {plan.at_random})" if plan.at_random else "STUDENTS",
        mode=_ISOLATED if 2 * modes.count("isolated") > len(modes) else '"shared"',
        result="response" if advice.fanout.is_graded else "phase_responses",
    )


def _record(advice: Advice, check: Check) -> str:
    """Tables cover all tasks, so the words say why these figures differ from theirs."""
    today = check.value - check.change
    record = f"brings {check.value:.2f} ideas, against {today:.2f}"
    if advice.fanout.is_graded:
        record = f"is right {check.value:.1%} of the time, against {today:.1%}"
    return f"on held-back tasks that {record}"


def _share(share: float) -> str:
    """Never round a part to all or nothing."""
    return f"{share:.0%}" if share in (0, 1) or 0.01 <= share <= 0.99 else f"{share:.2%}"


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
