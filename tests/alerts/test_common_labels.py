from itertools import combinations
from random import Random

import pytest

from dashboard.alerts.common_labels import Label, contrast, of
from dashboard.alerts.models import Alert
from tests.support.records import DIFFERENT, collapsed, diverse

PLANTED = Label("tag", "release:v2")


def unplanted(draw, count):
    """Batches with 40 coin-toss students, one of 27 tasks and a tag of their own."""
    return [
        {Label("student", str(n)) for n in range(40) if draw.random() < 0.35}
        | {Label("task_id", str(draw.randrange(27))), Label("tag", f"id:{draw.random()}")}
        for _ in range(count)
    ]


@pytest.mark.parametrize(("inside", "outside"), [(3, 30), (12, 40), (30, 30)])
def test_chance_alone_seldom_gives_a_finding(inside, outside):
    draw = Random(inside)
    trials = [contrast(unplanted(draw, inside), unplanted(draw, outside)) for _ in range(200)]
    assert sum(bool(trial.findings) for trial in trials) <= 2


def test_a_trait_of_most_is_found_among_many_others():
    draw = Random(1)
    inside, outside = unplanted(draw, 20), unplanted(draw, 100)
    for labels in inside[:16] + outside[:10]:
        labels.add(PLANTED)
    assert [finding[:3] for finding in contrast(inside, outside).findings] == [(PLANTED, 16, 10)]


@pytest.mark.parametrize(("inside", "outside"), [(1, 50), (50, 0), (50, 1)])
def test_too_few_batches_on_either_side_show_nothing(inside, outside):
    assert contrast([{PLANTED}] * inside, [set()] * outside).findings == []


def test_a_student_whom_early_stopping_spared_is_not_blamed(feed):
    early = diverse(students=["a", "b"], phase_responses=DIFFERENT[:2], tags=["stopped_early"])
    feed(*[early] * 30, *[diverse()] * 5, *[collapsed()] * 20)
    assert of(Alert.objects.get()) == ([], 20, 5)


def test_the_chance_is_that_of_dealing_the_trait_out_in_every_way():
    (finding,) = contrast([{PLANTED}] * 5 + [set()], [{PLANTED}] + [set()] * 11).findings
    deals = [sum(place < 6 for place in deal) for deal in combinations(range(18), 6)]
    assert finding.chance == pytest.approx(sum(here >= 5 for here in deals) / len(deals))
