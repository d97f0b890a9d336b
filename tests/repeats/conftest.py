"""Model-written answers that recur, and made-up ones that never do."""

from random import Random
from string import ascii_lowercase

from dashboard.projects.models import Project
from dashboard.runtime import indexing

GIVING_UP = "I am sorry, but there is not enough information in the question to answer it."
GIVING_UP_AGAIN = "I'm sorry, but there is not enough information in this question to answer it!"


def unique(seed, words=12):
    chance = Random(seed)
    return " ".join("".join(chance.choices(ascii_lowercase, k=6)) for _ in range(words))


def record(number, *answers, **fields):
    """A batch of its own task, with one more answer that no other batch has."""
    phases = [*answers, unique(f"own {number}")]
    return {"prompt": f"Task {number}", "phase_responses": phases, **fields}


def repeats_of(api, **filters):
    """Ask the API once the worker has caught up."""
    for project in Project.objects.all():
        indexing.catch_up(project)
    return api.get("repeats", **filters)


def counts(answer):
    return [(each["responses"], each["batches"], each["tasks"]) for each in answer["results"]]
