"""Simulated isolated batches, as records and as samples that skip ingest."""

import json

import numpy as np

from dashboard.stats import sampling
from tests.stats.arrays import sample_of

NAMES = ["vault", "prior", "role", "style", "hint", "notes", "logs", "terms"]


def fresh(random, students, blocks, ease):
    return random.random((students, blocks)) < 0.5


def kept(random, students, blocks, ease):
    """Each student has its own slice in every task."""
    return np.array(
        [[(student + 1) >> at & 1 for at in range(blocks)] for student in range(students)]
    )


def more_when_hard(random, students, blocks, ease):
    return random.random((students, blocks)) < 1 - ease


def mostly_the_best(random, students, blocks, ease):
    return random.random((students, blocks)) < np.linspace(0.15, 0.85, students)[:, None]


def exactly_two(random, students, blocks, ease):
    return random.random((students, blocks)).argsort(axis=1) < 2


def twins(random, students, blocks, ease):
    """The first two blocks come and go together."""
    return fresh(random, students, blocks, ease)[:, [0, *range(blocks - 1)]]


def simulate(
    seed, batches=100, students=4, blocks=5, *, deal=fresh, worth=0.0, pull=0.0, **settings
):
    """`vault` adds `worth` to the chance of a right answer. With the chance `pull`, a student who
    is not right copies the wrong answer in `prior`. Idea 0 is the right one.

    `ease` draws a task's chance of a right answer, `skill` spreads the students' chances, and with
    fewer `tasks` than batches, a task comes again with the very same slices and answers.
    """
    random, found = np.random.default_rng(seed), []
    skill = np.linspace(-1, 1, students) * settings.get("skill", 0)
    for task in range(settings.get("tasks", batches)):
        ease = settings.get("ease", lambda random: random.uniform(0.1, 0.7))(random)
        saw = deal(random, students, blocks, ease).astype(bool)
        is_right = random.random(students) < ease + skill + worth * saw[:, 0]
        copies = saw[:, 1] & (random.random(students) < pull)
        ideas = np.where(is_right, 0, np.where(copies, 1, 1 + random.geometric(0.25, students)))
        found.append({"task": task, "saw": saw, "ideas": ideas.tolist()})
    return [found[number % len(found)] for number in range(batches)]


def as_sample(batches, graded=True):
    rows = [
        {
            "students": [f"s{at}" for at in range(len(each["ideas"]))],
            "idea_of": each["ideas"],
            "facts": {"correct": [idea == 0 for idea in each["ideas"]]} if graded else None,
            "task": each["task"],
        }
        for each in batches
    ]
    setups = [
        {NAMES[at]: np.flatnonzero(saw).tolist() for at, saw in enumerate(e["saw"].T) if saw.any()}
        for e in batches
    ]
    more = {
        "setup": [json.dumps({"blocks": each}) for each in setups],
        "domain_id": [1] * len(rows),
    }
    return sampling.Sample(sample_of(rows).columns | more, len(rows))


def as_records(batches, graded=True, **fields):
    return [
        {
            "prompt": f"Task {each['task']}",
            "phase_responses": [
                {
                    "response": f"The answer is {100 + 17 * idea}.",
                    "context_blocks": {NAMES[at]: "text" for at in np.flatnonzero(saw)},
                }
                for idea, saw in zip(each["ideas"], each["saw"], strict=True)
            ],
            **({"expected": 100} if graded else {}),
            **fields,
        }
        for each in batches
    ]
