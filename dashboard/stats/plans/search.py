"""Finds the plans that are worth pricing, and those that beat every cheaper one."""

import math
from collections.abc import Iterable
from itertools import product

from dashboard.stats.estimates import Mask
from dashboard.stats.plans.pricing import Plan, Priced, Pricer

_MOST_PLANS = 4096
# A search grows mixes of up to so many calls, from so many students, and so many at a time.
_LARGEST_MIX, _MOST_STUDENTS, _KEPT = 15, 20, 2
_ROUNDING = 1e-9


def frontier(plans: Iterable[Priced], among: Mask | slice = slice(None)) -> list[Priced]:
    """Return the plans that beat every cheaper one on these batches, cheapest first."""
    rated = [(round(float(each.values[among].mean()), 12), each) for each in plans]
    rated.sort(key=lambda entry: (entry[1].cost, -entry[0], entry[1].plan.size))
    found, best = [], -math.inf
    for value, each in rated:
        if value > best + _ROUNDING:
            found.append(each)
            best = value
    return found


def every_plan(pricer: Pricer, budget: float) -> list[Plan] | None:
    """Return all plans, if every draw of them can be counted."""
    draws, plans = 2 ** sum(pricer.most), math.prod(most + 1 for most in pricer.most)
    # To keep a plan's result for each batch is dearer than to count a draw.
    if plans > _MOST_PLANS or (draws + 10 * plans) * (pricer.cells + 200) > budget:
        return None
    return [Plan(samples) for samples in product(*(range(n + 1) for n in pricer.most))][1:]


def likely_plans(pricer: Pricer, budget: float) -> list[Plan]:
    """Return today's plan, each student alone, and mixes that were grown a call at a time."""
    most, nobody = pricer.most, Plan((0,) * len(pricer.most))
    singles = pricer.price([_more(nobody, at) for at in range(len(most))], budget / _LARGEST_MIX)
    ranked = sorted(singles, key=lambda each: -each.values.mean())
    worthy = [each.plan.samples.index(1) for each in (*frontier(singles), *ranked)]
    students = list(dict.fromkeys(worthy))[:_MOST_STUDENTS]
    found = [_more(nobody, at, count) for at in students for count in sizes_up_to(most[at])]
    level = singles
    for _ in range(1, min(sum(most), _LARGEST_MIX)):
        best = frontier(level)
        kept = sorted(level, key=lambda each: -each.values.mean())[:_KEPT]
        kept += [best[0], best[len(best) // 2]]
        grown = dict.fromkeys(
            _more(each.plan, at)
            for each in kept
            for at in students
            if each.plan.samples[at] < most[at]
        )
        level = pricer.price(list(grown), budget / _LARGEST_MIX)
        found += [each.plan for each in frontier(level)]
    return list(dict.fromkeys([*found, Plan(most)]))


def at_random(most: tuple[int, ...]) -> list[Plan]:
    """Return the plans that only make fewer of today's calls, and favour nobody."""
    return [Plan(most, size) for size in sizes_up_to(sum(most))[:-1]] if len(most) > 1 else []


def sizes_up_to(largest: int) -> list[int]:
    return [*(size for size in range(1, largest) if size <= 20 or size % 16 == 0), largest]


def _more(plan: Plan, student: int, count: int = 1) -> Plan:
    return Plan(tuple(own + count * (at == student) for at, own in enumerate(plan.samples)))
