"""The estimators against a count of every possible draw."""

from collections import Counter
from itertools import combinations
from math import comb
from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.stats import answers
from dashboard.stats.sizing import curves, votes
from tests.stats.arrays import sample_of

# Each is its idea and whether it is right, or a failed call.
RESPONSES = st.lists(
    st.tuples(st.integers(0, 4), st.booleans()) | st.just((None, False)), min_size=1, max_size=10
)


def majority(drawn):
    counts = Counter(idea for idea, _ in drawn if idea is not None)
    leaders = [idea for idea, count in counts.items() if count == max(counts.values())]
    return mean([mean(r for idea, r in drawn if idea == leader) for leader in leaders] or [0])


def laid_out(responses, students=None):
    ideas, correct = map(list, zip(*responses, strict=True))
    students = students or ["s"] * len(ideas)
    batch = {"students": students, "idea_of": ideas, "facts": {"correct": correct}}
    return answers.Answers(sample_of([batch]))


@given(RESPONSES)
def test_each_size_equals_the_mean_over_all_draws(responses):
    found = curves.work_out(laid_out(responses))
    for size in range(1, len(responses) + 1):
        every, row = list(combinations(responses, size)), found.row(size)
        ideas = mean(len({idea for idea, _ in drawn} - {None}) for drawn in every)
        assert row.ideas.value == pytest.approx(ideas)
        assert row.pass_rate.value == pytest.approx(mean(any(r for _, r in d) for d in every))
        assert found.majority_rates[size - 1] == pytest.approx(mean(map(majority, every)))


@given(RESPONSES)
def test_the_vote_without_each_student_equals_a_recount(responses):
    students = ["abc"[at % 3] for at in range(len(responses))]
    found = votes.count(laid_out(responses, students))
    recounts = [
        majority([each for at, each in enumerate(responses) if students[at] != student])
        for student in students
    ]
    assert found.majority.tolist() == pytest.approx([majority(responses)])
    assert found.without.tolist() == pytest.approx(recounts)


@pytest.mark.parametrize("size", [1, 2, 8, 128])
def test_of_256_answers_in_equal_ideas_each_wins_equally_often(size):
    ideas = [(size, size)] + [(size, 0)] * (256 // size - 1)
    assert curves.majority_rates(ideas, 256) == pytest.approx(np.full(256, size / 256))


def test_two_ideas_among_256_answers_follow_the_hypergeometric_tail():
    wins = sum(comb(120, right) * comb(136, 101 - right) for right in range(51, 102))
    rates = curves.majority_rates([(136, 0), (120, 120)], 256)
    assert rates[100] == pytest.approx(wins / comb(256, 101))
