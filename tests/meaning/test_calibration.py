import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.meaning.calibration import Labelled, converges_up_to
from diversity.comparers.base import Similarities

scores = st.lists(st.integers(0, 10).map(lambda tenths: tenths / 10), min_size=1, max_size=12)


def labelled(same, different):
    return Labelled([(score, True) for score in same] + [(score, False) for score in different])


@settings(derandomize=True)
@given(scores, scores)
def test_auc_is_the_share_of_pairs_in_the_right_order(same, different):
    wins = [1 if a > b else 0.5 if a == b else 0 for a in same for b in different]
    assert labelled(same, different).auc() == pytest.approx(sum(wins) / len(wins))


def test_a_batch_converges_only_up_to_the_link_of_its_odd_answer():
    similarities = Similarities(struct.pack("<3f", 1, 0.5, 0.6), 0.7)
    assert converges_up_to(similarities) == 0.55


def test_a_score_that_equals_the_threshold_is_flagged():
    outcome = labelled([0.5, 0.7, 0.9, 0.95], [0.1, 0.7]).at(0.7)
    assert (outcome.recall, outcome.false_alarm_rate) == (0.75, 0.5)


def test_the_best_threshold_lies_midway_between_the_two_kinds():
    assert labelled([0.7, 0.9], [0.1, 0.49]).best_threshold() == 0.6


def test_one_kind_alone_or_reversed_labels_suggest_nothing():
    assert labelled([0.7], []).auc() is None
    assert labelled([0.7], []).best_threshold() is None
    assert labelled([0.2], [0.9]).best_threshold() is None
