"""The sentence that explains a verdict must agree with the count of ideas beside it."""

import pytest

from dashboard.batches import explanations
from dashboard.batches.models import Batch
from tests.support.records import DIFFERENT, converged


def boxed(*finals):
    return [rf"Attempt {number} gives \boxed{{{final}}}" for number, final in enumerate(finals)]


def near_copies(count):
    return [f"{DIFFERENT[0]} {DIFFERENT[1]}{'!' * (number + 1)}" for number in range(count)]


@pytest.mark.parametrize(
    ("responses", "verdict", "ideas", "opening"),
    [
        (boxed(18, 18, 18), "converged", 1, "The answers are the same:"),
        (boxed(*[18] * 9, 26), "converged", 2, "Most of the answers are the same:"),
        (boxed(26, *[18] * 9) + [None] * 10, "converged", 2, "Most of the answers are the same:"),
        (boxed(18, 18, 26), "diverse", 2, "The answers differ:"),
        (converged()["phase_responses"], "converged", 1, "The answers are the same:"),
        ([*near_copies(19), DIFFERENT[2]], "converged", 2, "Most of the answers are the same:"),
        (DIFFERENT, "diverse", 3, "The answers are worded differently:"),
    ],
)
def test_only_one_idea_is_called_the_same(api, responses, verdict, ideas, opening):
    api.send({"phase_responses": responses})
    batch = Batch.objects.get()
    assert (batch.verdict, batch.ideas) == (verdict, ideas)
    assert explanations.reason(batch).startswith(opening)


def test_two_close_ideas_of_one_size_have_not_converged(api):
    shared = f"{DIFFERENT[0]} {DIFFERENT[1]} {DIFFERENT[2]}"
    endings = ["A balanced tree would work as well, of course.", "Memory may limit which you pick."]
    api.send({"phase_responses": [f"{shared} {ending}" for ending in endings * 2]})
    batch = Batch.objects.get()
    assert (batch.verdict, batch.ideas) == ("diverse", 2)
    assert "the largest idea holds 50% of them" in explanations.reason(batch)
