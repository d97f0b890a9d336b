"""Students' findings on simulated samples. tests/benchmarks/stats.py runs many more trials."""

from random import Random

import pytest

from tests.stats.arrays import page_findings, simulate
from tests.stats.traffic import graded


def named(batches):
    return {(finding.kind, *finding.students) for finding in page_findings(batches)}


@pytest.mark.parametrize(
    ("students", "batches", "tasks", "size"), [(3, 150, 12, 3), (64, 27, 27, 64), (256, 400, 27, 4)]
)
def test_equal_students_are_not_told_apart(students, batches, tasks, size):
    trials = (simulate(seed, students, batches, tasks, size) for seed in range(3))
    assert [f.headline for trial in trials for f in page_findings(trial) if f.students] == []


def test_of_256_equal_students_none_is_a_favourite_for_three_wins_in_27():
    batches = simulate(1, 256, 27, 27, graded=False)
    for batch in batches[:3]:
        batch["students"] = sorted(batch["students"])
        batch["selected"] = 0
    assert [finding.headline for finding in page_findings(batches) if finding.students] == []


def test_a_student_that_is_wrong_in_its_own_way_is_not_praised_for_diversity():
    batches = simulate(1, 5, 600, 600, skill=[-4, 0, 0, 0, 0])
    assert ("adds_most", "s0") not in named(batches)
    assert ("adds_most", "s0") in named([batch | {"facts": None} for batch in batches])


def test_a_vote_of_equals_rests_on_none_of_them():
    def batch(number):
        ideas = [int(at == number % 3) for at in range(3)]
        correct = [idea == 0 for idea in ideas]
        return {"students": list("abc"), "idea_of": ideas, "facts": {"correct": correct}}

    # Without any one of them, the majority falls from 100% to 67%.
    assert "decisive" not in {kind for kind, *_ in named([batch(n) for n in range(300)])}


@pytest.mark.parametrize("numbered", [False, True])
def test_that_a_models_samples_agree_is_said_once(numbered):
    def batch(number):
        ideas = [(number // 3**model + model) % 3 for model in range(4) for _ in range(2)]
        students = [f"{name}-{at}" if numbered else name for name in "abcd" for at in (1, 2)]
        correct = [idea == 0 for idea in ideas]
        return {"students": students, "idea_of": ideas, "facts": {"correct": correct}}

    found = page_findings([batch(number) for number in range(243)])
    assert len([finding for finding in found if len(finding.students) == 2]) == 1


def test_two_that_share_their_mistakes_are_named():
    def batch(number):
        ideas = [1, 1, 0, 2] if number % 2 else [0, 0, 1, 2]
        correct = [idea == 0 for idea in ideas]
        return {"students": list("abcd"), "idea_of": ideas, "facts": {"correct": correct}}

    found = {finding.kind: finding for finding in page_findings([batch(n) for n in range(80)])}
    assert found["wrong_together"].students == found["echo"].students == ("a", "b")
    assert "same wrong answer in 50% of 80" in found["wrong_together"].headline


@pytest.mark.parametrize("copies", [False, True])
def test_two_good_students_are_no_echo_unless_they_also_err_alike(api, copies):
    chance, records = Random(1), []
    for n in range(200):
        finals = [7 if chance.random() < p else chance.randrange(10, 999) for p in (0.8, 0.8, 0.3)]
        finals[1] = finals[0] if copies else finals[1]
        records.append(graded(n, finals))
    api.send(*records)
    assert ("echo" in [each["kind"] for each in api.get("students")["findings"]]) == copies
