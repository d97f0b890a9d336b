from itertools import product
from random import Random

import numpy as np
import pytest

from dashboard.stats.causes import contrast
from dashboard.stats.causes.contrast import Case, How, find
from dashboard.stats.causes.traits import Trait
from tests.stats.causes.simulation import CAUSES, named

RELEASE, COLD = Trait("tag", "release", "v2"), Trait("greedy")


def batches(outcomes, having, alerted_from=0, task=lambda place: place):
    """`having` gives, for each trait, the places of the batches with it."""
    return [
        Case(
            place,
            bool(bad),
            bool(bad) and place >= alerted_from,
            task(place),
            {trait for trait, places in having.items() if place in places},
        )
        for place, bad in enumerate(outcomes)
    ]


@pytest.mark.parametrize("scene", [{"before": 300}, {"before": 100, "share": 1 / 3, "during": 120}])
def test_a_planted_cause_is_named_first_and_otherwise_none_is(scene):
    found = [
        first == trait
        for seed, (cause, (_, trait)) in enumerate(CAUSES.items())
        for first in named(4, seed, cause=cause, **scene)
    ]
    assert np.mean(found) >= 0.9
    assert named(60, 99, **scene).count(None) >= 57


@pytest.mark.parametrize(("release", "how"), [(200, How.BEGAN), (170, None), (212, None)])
def test_a_release_is_blamed_only_if_the_rise_began_with_it(release, how):
    found = find(batches([0] * 200 + [1] * 30, {RELEASE: range(release, 230)}))
    assert (found and found.how) == how


def test_a_release_that_outlasts_the_trouble_is_cleared():
    outcomes = [0] * 200 + [1] * 10 + [0] * 100
    assert find(batches(outcomes, {RELEASE: range(200, 310)})) is None
    assert find(batches(outcomes, {RELEASE: range(200, 210)})).how is How.BEGAN


def test_where_much_changes_one_change_at_the_right_time_may_be_chance():
    others = {Trait("tag", str(n), "on"): range(10 * n, 70) for n in range(1, 6)}
    assert find(batches([0] * 60 + [1] * 10, {RELEASE: range(60, 70), **others})).how is How.PERHAPS


def test_an_hour_that_begins_with_the_rise_is_not_its_cause():
    hours = {Trait("tag", "hour", str(n)): range(20 * n, 20 * n + 20) for n in range(16)}
    assert find(batches([0] * 300 + [1] * 20, hours)) is None


def test_a_document_for_each_task_neither_is_a_cause_nor_hides_one():
    documents = {Trait("block", f"doc-{n}"): [n] for n in range(101)}
    assert find(batches([0] * 100 + [1], documents)) is None
    assert find(batches([0] * 100 + [1], {RELEASE: [100], **documents})) == (How.BEGAN, RELEASE, [])


def test_two_things_that_changed_together_are_both_named():
    found = find(batches([0] * 50 + [1] * 10, dict.fromkeys([RELEASE, COLD], range(50, 60))))
    assert found == (How.BEGAN, COLD, [RELEASE])


def test_a_few_tasks_that_always_collapse_do_not_convict_what_they_share():
    draw = Random(1)
    tasks = [draw.randrange(12) for _ in range(400)]
    theirs = {RELEASE: {place for place, task in enumerate(tasks) if task < 4}}
    outcomes = [task < 3 for task in tasks]
    assert find(batches(outcomes, theirs, task=tasks.__getitem__)) is None
    assert find(batches(outcomes, theirs)).how is How.BESIDE


def test_one_task_asked_again_and_again_can_still_show_a_cause():
    cold = set(Random(1).sample(range(100), 30))
    outcomes = [place in cold for place in range(100)]
    assert find(batches(outcomes, {COLD: cold}, task=lambda _: 0)) == (How.BESIDE, COLD, [])


@pytest.mark.parametrize(("others", "how"), [(0.5, None), (0, How.WHERE)])
def test_what_always_collapsed_more_is_not_what_changed(others, how):
    draw, easy = Random(2), Trait("difficulty", "", "easy")
    rates = [(0.15, 0)] * 400 + [(0.95, others)] * 80
    outcomes = [draw.random() < rate[place % 2] for place, rate in enumerate(rates)]
    found = find(batches(outcomes, {easy: range(0, 480, 2)}, alerted_from=400))
    assert (found and found.how) == how


def test_the_chance_is_that_of_dealing_the_trait_out_in_every_way():
    has, is_bad = np.array([[1, 1, 0, 0, 1, 0, 1, 0, 1], [1, 1, 0, 0, 1, 0, 0, 1, 1]], bool)
    groups = np.array([0, 0, 0, 0, 1, 1, 1, 1, 1])
    every = np.array(list(product([0, 1], repeat=9)))
    deals = every[(every[:, :4].sum(axis=1) == 2) & (every[:, 4:].sum(axis=1) == 3)]
    assert contrast.by_luck(has, is_bad, groups) == pytest.approx((deals @ is_bad >= 4).mean())
