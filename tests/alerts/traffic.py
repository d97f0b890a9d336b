"""Seeded, simulated traffic for the rules that learn what is usual."""

import random

from dashboard.alerts.conditions.base import Observation
from dashboard.alerts.conditions.baseline import Baseline
from dashboard.alerts.conditions.converged import Converged
from dashboard.alerts.conditions.count import Count
from dashboard.alerts.conditions.wrong import Wrong
from dashboard.alerts.decision import Change, State, replay

USUAL = 0.81
_DIVERSE = Observation(0, 0, "diverse")
# For each default rule, a batch that is healthy and one that is not.
KINDS = {
    Count: (_DIVERSE, _DIVERSE._replace(verdict="collapsed")),
    Converged: (_DIVERSE, _DIVERSE._replace(verdict="converged")),
    Wrong: (
        _DIVERSE._replace(grade="mixed"),
        _DIVERSE._replace(verdict="converged", grade="all_wrong", agrees_wrongly=True),
    ),
}


def openings(means, spread, seed):
    """Return the positions at which the default rule fires on batches around these means."""
    draw = random.Random(seed).gauss
    values = (min(max(draw(mean, spread), 0), 1) for mean in means)
    events = ((n, Observation(n, n, "diverse", value)) for n, value in enumerate(values, 1))
    decisions = replay(Baseline(), State(), events)
    return [n for n, decision in enumerate(decisions, 1) if decision.change is Change.OPEN]


def batches_to_catch(spread, seed, steady=300, fall=0.2):
    """Return how many batches after a sudden fall the rule fired, or None if not within 100."""
    fired = openings([USUAL] * steady + [USUAL * (1 - fall)] * 100, spread, seed)
    return next((n - steady for n in fired if n > steady), None)


def alerts_at(condition, rates, seed):
    """Return the positions at which a default rule fires, where each batch is bad by its rate."""
    draw = random.Random(seed).random
    good, bad = KINDS[type(condition)]
    events = (
        (n, (bad if draw() < rate else good)._replace(batch=n, at=n))
        for n, rate in enumerate(rates, 1)
    )
    decisions = replay(condition, State(), events)
    return [each.state.evidence.marks[-1].batch for each in decisions if each.change is Change.OPEN]


def batches_to_tell(condition, seed, steady=1_000):
    """Return how long after a rate has tripled from 10% the rule fired, if within 300 batches."""
    fired = alerts_at(condition, [0.1] * steady + [0.3] * 300, seed)
    return next((n - steady for n in fired if n > steady), None)
