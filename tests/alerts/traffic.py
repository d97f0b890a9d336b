"""Seeded, simulated traffic for the baseline rule."""

import random

from dashboard.alerts.conditions.base import Observation
from dashboard.alerts.conditions.baseline import Baseline
from dashboard.alerts.decision import Change, State, replay

USUAL = 0.81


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
