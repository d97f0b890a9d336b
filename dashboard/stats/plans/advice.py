"""Chooses a plan on half of a fan-out's tasks, and reports it on the other half."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dashboard.projects.models import Project
from dashboard.stats import estimates, sampling
from dashboard.stats.answers import COLUMNS, Answers
from dashboard.stats.estimates import Mask
from dashboard.stats.filters import Filters
from dashboard.stats.plans import fanouts, pricing
from dashboard.stats.plans.fanouts import FEWEST_TASKS, FanOut
from dashboard.stats.plans.pricing import Plan, Priced, Pricer

Outcome = Literal["better", "as_good", "unclear", "keep", "too_few", "lists", "none_works"]

MOST_FANOUTS = 20
# A plan is as good as today's if it loses no more than the first, and surely no more than the
# second: in points of the right rate, and in shares of today's ideas.
RIGHT_MARGINS, IDEA_MARGINS = (0.01, 0.05), (0.05, 0.1)
# SQL for the work that one batch causes. It lets 10,000 batches of twenty be read.
_COST = "10 + COALESCE(size + size * size / 30.0, 0)"
# In the unit of `Pricer.cells`.
_BUDGET = 80_000_000
# With no loss seen in n tasks, up to about this many in n may still have one.
_UNSEEN = 3


@dataclass(frozen=True)
class Check:
    """A plan against another, on some of the tasks."""

    priced: Priced
    value: float
    change: float
    # The 95% interval of the change.
    low: float
    high: float
    tasks: int


@dataclass(frozen=True)
class Advice:
    fanout: FanOut
    # Whether costs are dollars, or else calls; and the students that report no cost, if others do.
    in_dollars: bool
    unpriced: list[str]
    is_exhaustive: bool
    # These are over all the tasks.
    plans: list[Priced]
    singles: list[Priced]
    today: Priced
    outcome: Outcome
    # These are against today, on the tasks that they were not chosen on.
    chosen: Check | None = None
    most_right: Check | None = None

    def calls(self, plan: Plan) -> dict[str, int]:
        """Return a plan's students, those with the most samples first."""
        asked = sorted(zip(self.fanout.calls, plan.samples, strict=True), key=lambda s: -s[1])
        return {student: samples for student, samples in asked if samples}

    def saving(self, priced: Priced) -> float:
        return 1 - priced.cost / self.today.cost


def read(project: Project, filters: Filters, at_hand: Answers | None = None) -> Answers:
    """Answers that are `at_hand` will do unless more can be afforded."""
    if at_hand and not at_hand.sample.is_thinned:
        return at_hand
    return Answers(sampling.read(project, filters, COLUMNS, _COST))


def for_each_fanout(answers: Answers, most: int = MOST_FANOUTS) -> list[Advice]:
    found = fanouts.find(answers, MOST_FANOUTS)
    batches = sum(len(each.batches) for each in found)
    return [_advise(each, _BUDGET * len(each.batches) / batches) for each in found[:most]]


def _advise(fanout: FanOut, budget: float) -> Advice:
    prices, choosing = fanout.prices(), fanout.choosing_half()
    is_unpriced, is_enough = np.isnan(prices), fanout.task_count >= FEWEST_TASKS
    unpriced = [name for name, lacks in zip(fanout.calls, is_unpriced, strict=True) if lacks]
    has_costs = bool(np.nansum(prices) > 0)
    in_dollars = has_costs and not unpriced
    prices = prices if in_dollars else np.ones(len(prices))
    pricer = Pricer(fanout, prices)
    every = pricing.every_plan(pricer, budget)
    # A search must not see the tasks that check its result.
    among = choosing if is_enough else slice(None)
    priced = pricer.price(
        every or pricing.likely_plans(Pricer(fanout, prices, among), budget / 4), budget
    )
    today = next(each for each in priced if each.plan.samples == pricer.most)
    chosen = most_right = None
    outcome: Outcome = "too_few"
    if not fanout.is_graded and 2 * fanout.column("items_by_givers").count(None) < len(choosing):
        # Lists that are one idea may each still bring items of their own.
        outcome = "lists"
    elif is_enough and not any(each.values.any() for each in priced):
        outcome = "none_works"
    elif is_enough:
        fewer = pricer.price(pricing.at_random(pricer.most), budget / 8)
        chooser = _Chooser(fanout, today, choosing)
        outcome, chosen = chooser.best_purchase([*priced, *fewer])
        most_right = chooser.most_right(priced, chosen.priced if chosen else today)
    return Advice(
        fanout=fanout,
        in_dollars=in_dollars,
        unpriced=unpriced if has_costs else [],
        is_exhaustive=every is not None,
        plans=pricing.frontier(priced),
        singles=[each for each in priced if each.plan.size == 1],
        today=today,
        outcome=outcome,
        chosen=chosen,
        most_right=most_right,
    )


class _Chooser:
    def __init__(self, fanout: FanOut, today: Priced, choosing: Mask) -> None:
        self.fanout, self.today, self.choosing, self.checking = fanout, today, choosing, ~choosing
        # Such students may be samples of one model, so to favour even one of them needs proof.
        self.are_numbered = len(set(map(fanouts.stem, fanout.calls))) == 1 < len(fanout.calls)
        self.scale = 1 if fanout.is_graded else float(today.values[choosing].mean())
        margins = RIGHT_MARGINS if fanout.is_graded else IDEA_MARGINS
        self.bearable, self.at_worst = (-margin * self.scale for margin in margins)

    def best_purchase(self, plans: list[Priced]) -> tuple[Outcome, Check | None]:
        plain = [each for each in plans if not self._is_a_mix(each.plan)]
        choice = self._cheapest_as_good(plans)
        if choice and self._is_a_mix(choice.plan) and not self._beats_plain(choice, plain):
            choice = self._cheapest_as_good(plain)
        outcome, check = self._judge(choice)
        if outcome in ("keep", "unclear"):
            # A narrow miss by the cheapest must not hide a dearer plan that clearly gains.
            best = pricing.frontier(plans, self.choosing)[-1]
            is_proven = not self._is_a_mix(best.plan) or self._beats_plain(best, plain)
            if is_proven and (second := self._judge(best))[0] == "better":
                return second
        return outcome, check

    def most_right(self, plans: list[Priced], rival: Priced) -> Check | None:
        """Return a dearer plan, if the best of them is surely more often right than both."""
        best = pricing.frontier(plans, self.choosing)[-1]
        if not self.fanout.is_graded or best.cost <= rival.cost:
            return None
        check = self._check(best, self.today, self.checking)
        return check if min(check.low, self._check(best, rival, self.checking).low) > 0 else None

    def _judge(self, choice: Priced | None) -> tuple[Outcome, Check | None]:
        if choice is None:
            return "keep", None
        check = self._check(choice, self.today, self.checking)
        if check.low > 0:
            return "better", check
        if check.high < self.bearable or check.change < self.at_worst:
            return "keep", None
        return "as_good" if self._is_as_good(check) else "unclear", check

    def _is_a_mix(self, plan: Plan) -> bool:
        """Plain plans ask one student, or all of today's without favour."""
        is_one = sum(map(bool, plan.samples)) == 1 and not self.are_numbered
        return not is_one and plan.samples != self.today.plan.samples

    def _beats_plain(self, mix: Priced, plain: list[Priced]) -> bool:
        """There are so many mixes that some look good by luck, which does not last."""
        rivals = pricing.frontier((each for each in plain if each.cost <= mix.cost), self.choosing)
        # The cheapest of numbered students may cost less than any plain plan.
        return not rivals or self._check(mix, rivals[-1], self.checking, estimates.RISK).low > 0

    def _cheapest_as_good(self, plans: list[Priced]) -> Priced | None:
        """Return the cheapest that is surely as good as today's, else one that only looks so."""
        cheaper = pricing.frontier((p for p in plans if p.cost < self.today.cost), self.choosing)
        checks = [self._check(each, self.today, self.choosing) for each in cheaper]
        close = [check for check in checks if check.change >= self.bearable and check.value]
        return next((check.priced for check in [*filter(self._is_as_good, close), *close]), None)

    def _is_as_good(self, check: Check) -> bool:
        return check.low >= self.at_worst

    def _check(self, priced: Priced, rival: Priced, among: Mask, risk: float = 0.05) -> Check:
        change = estimates.mean((priced.values - rival.values)[among], self.fanout.tasks[among])
        assert change is not None
        assert change.bounds is not None
        # A call that is not made can cost a task one idea at most.
        at_stake = min(self.scale, self.today.plan.size - priced.plan.size)
        (low, high), unseen = change.bounds(risk), at_stake * _UNSEEN / change.tasks
        low, high = min(low, change.value - unseen), max(high, change.value + unseen)
        value = float(priced.values[among].mean())
        return Check(priced, value, change.value, low, high, change.tasks)
