"""Simulated pairs of runs, laid out as a sample so that the gate decides without a database."""

import json
from collections import Counter, defaultdict

import numpy as np

from dashboard.batches.models import comparers_version
from dashboard.stats.compare import findings, gate, scores
from dashboard.stats.sampling import Sample

# How likely each task is to be answered rightly: the same for all, or spread to both ends.
TASKS = {
    "coin tosses": lambda random, count: np.full(count, 0.55),
    "varied": lambda random, count: 0.1 + 0.9 * random.beta(1.2, 0.8, count),
}


def run(random, rates, size, copying=0.0):
    """Return each task's final answers, of which 0 is the right one."""
    shape = len(rates), size
    finals = np.where(random.random(shape) < rates[:, None], 0, random.integers(1, 5, shape))
    return np.where(random.random(shape) < copying, finals[:, :1], finals)


def _verdict(finals):
    return "unmeasured" if len(finals) < 2 else "diverse" if len(set(finals)) > 1 else "converged"


def decide(baseline, candidate, allowed=None):
    rows = [*baseline.tolist(), *candidate.tolist()]
    columns = defaultdict(lambda: [None] * len(rows))
    columns.update(
        id=list(range(len(rows))),
        sent_task_id=[f"t{n}" for side in (baseline, candidate) for n in range(len(side))],
        verdict=list(map(_verdict, rows)),
        ideas=[len(set(row)) if len(row) > 1 else None for row in rows],
        idea_of=list(map(str, rows)),
        size=list(map(len, rows)),
        students=[str([0] * len(row)) for row in rows],
        facts=[json.dumps({"correct": [final == 0 for final in row]}) for row in rows],
    )
    same = {"failed": "[]", "tags": "{}", "has_responses": True}
    for name, value in (same | {"comparers_version": comparers_version()}).items():
        columns[name] = [value] * len(rows)
    found = scores.of_sample(None, Sample(columns, len(rows)))
    is_candidate = np.arange(len(rows)) >= len(baseline)
    return gate.decide(found, is_candidate, allowed or gate.Allowed(), is_same=False)


def retries(trials, tasks, copying):
    """Return the share of each kind of finding, where the unchanged side mostly copies."""
    random, found = np.random.default_rng(0), Counter()
    for _ in range(trials):
        rates = TASKS["varied"](random, tasks)
        decision = decide(run(random, rates, 4, 0.8), run(random, rates, 4, copying))
        found[findings.findings(decision.comparison)[0].kind] += 1
    return {kind: count / trials for kind, count in found.most_common()}


def verdicts(trials, kind, tasks, size=4, loss=0.0, copying=0.0, broken=0.0):
    """Return each verdict's share. `loss` is on every task; a `broken` task loses everything."""
    random, found = np.random.default_rng(0), Counter()
    for _ in range(trials):
        rates = TASKS[kind](random, tasks)
        after = np.clip(rates - loss, 0, 1) * (random.random(tasks) >= broken)
        found[decide(run(random, rates, size), run(random, after, size, copying)).verdict] += 1
    return {verdict.value: found[verdict] / trials for verdict in gate.Verdict}
