"""Simulated samples that skip ingest, so that hundreds of trials take seconds."""

import json

import numpy as np

from dashboard.batches.models import comparers_version
from dashboard.stats import answers, sampling
from dashboard.stats.plans import advice
from dashboard.stats.students import findings, layout, report


def sample_of(batches):
    """Each batch has `students` and `idea_of`, and may have `facts`, `task` and `selected`."""
    rows = [_row(number, **batch) for number, batch in enumerate(batches)]
    names = (*sampling.COLUMNS, *answers.COLUMNS, "wording_pairs")
    return sampling.Sample({name: [row[name] for row in rows] for name in names}, len(rows))


def _row(number, students, idea_of, facts=None, task=None, selected=0, alike=None):
    usable = np.array([idea for idea in idea_of if idea is not None])
    alike = usable[:, None] == usable if alike is None else alike
    is_measured = len(usable) > 1
    return {
        "id": number,
        "prompt_hash": 1 + (number if task is None else task),
        "sent_task_id": None,
        "meaning_state": 0,
        "verdict": "diverse" if is_measured else "unmeasured",
        "has_responses": True,
        "is_score_ours": True,
        "comparers_version": comparers_version(),
        "import_id": None,
        "sure": True,
        "items_by_givers": None,
        "ideas": len(set(usable.tolist())) if is_measured else None,
        "idea_of": json.dumps(idea_of) if is_measured else None,
        "tags": "{}",
        "setup": None,
        "mode": None,
        "domain_id": 1,
        "size": len(students),
        "students": json.dumps(students),
        "failed": json.dumps([at for at, idea in enumerate(idea_of) if idea is None]),
        "selected_index": selected,
        "facts": facts and json.dumps(facts),
        "wording_pairs": alike[np.triu_indices(len(usable), 1)].astype("<f4").tobytes(),
    }


def simulate(seed, students, batches, tasks, size=None, skill=None, price=None, graded=True):
    """Return batches in which no student is better than another, unless `skill` says so.

    Tasks differ in difficulty and repeat unevenly, and each has students that happen to suit it.
    The selected answer is the medoid by wording. Idea 0 is the right one.
    """
    random, size, found = np.random.default_rng(seed), size or students, []
    suits = random.normal(0, 1.5, (tasks, 1)) + random.normal(0, 1, (tasks, students))
    suits += np.zeros(students) if skill is None else skill
    often = 1 / (np.arange(tasks) + 4)
    order = (
        range(tasks) if tasks == batches else random.choice(tasks, batches, p=often / often.sum())
    )
    for task in order:
        asked = random.permutation(students)[:size]
        is_right = random.logistic(size=size) < suits[task, asked]
        idea = np.where(is_right, 0, random.geometric(0.3, size))
        usable = random.random(size) > 0.03
        usable[:2] = True
        noise = random.random((usable.sum(), 8))
        noise /= np.linalg.norm(noise, axis=1, keepdims=True)
        alike = 0.7 * (idea[usable, None] == idea[usable]) + 0.3 * noise @ noise.T
        cost = random.lognormal(0, 0.5, size) * (1 if price is None else np.array(price)[asked])
        facts = {"correct": np.where(usable, is_right, None).tolist(), "cost": cost.tolist()}
        found.append(
            {
                "students": [f"s{number}" for number in asked],
                "idea_of": np.where(usable, idea, None).tolist(),
                "facts": facts if graded else None,
                "task": int(task),
                "selected": int(np.flatnonzero(usable)[alike.sum(axis=1).argmax()]),
                "alike": alike,
            }
        )
    return found


def page_findings(batches, by="ideas"):
    """Return all that the Students page would claim."""
    return findings.findings(report.report(layout.lay_out(sample_of(batches), by)))


def models(seed, tasks, skill, samples=3, spread=1.5):
    """Return batches of `samples` answers from each model, on tasks that `spread` in difficulty."""
    random = np.random.default_rng(seed)
    chances = random.normal(0, spread, (tasks, 1)) + np.repeat(skill, samples)
    is_right = random.logistic(size=chances.shape) < chances
    ideas = np.where(is_right, 0, random.geometric(0.4, chances.shape)).tolist()
    students = [f"m{chr(ord('a') + model)}" for model in range(len(skill)) for _ in range(samples)]
    return [
        {"students": students, "idea_of": each, "facts": {"correct": right}}
        for each, right in zip(ideas, is_right.tolist(), strict=True)
    ]


def advise(batches):
    (found,) = advice.for_each_fanout(answers.Answers(sample_of(batches)))
    return found
