import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.comparers import scoring
from diversity import vendi
from tests.support.records import reference_file

storable = st.characters(exclude_characters="\0", exclude_categories=["Cs"])
texts = st.lists(
    st.text("ab é", min_size=1) | st.text(storable, min_size=1), min_size=2, max_size=20
)


def scores(answers):
    return scoring.score_all([scoring.wording_matrix(answers)])[0]


@given(texts)
def test_the_server_scores_exactly_as_the_library_does(answers):
    expected, found = vendi.pairwise_similarity(answers), scores(answers)
    assert scoring.wording_matrix(answers).tolist() == expected
    assert found.vendi == pytest.approx(vendi.vendi_score(answers), abs=1e-9)
    assert found.medoid == vendi.medoid(expected)


@given(st.lists(texts, max_size=12))
def test_a_batch_scores_the_same_whatever_it_is_sent_with(batches):
    together = scoring.score_all([scoring.wording_matrix(answers) for answers in batches])
    assert together == [scores(answers) for answers in batches]


def test_long_answers_score_as_the_library_does():
    letters = np.random.default_rng(1).integers(0x400, 0x440, (3, 300_000))
    answers = ["".join(map(chr, row)) for row in letters]
    assert scoring.wording_matrix(answers).tolist() == vendi.pairwise_similarity(answers)


@pytest.mark.parametrize("size", [8, 9, 255, 256])
@pytest.mark.parametrize("word", ["answer", "ответ", "😀"])
def test_a_crowd_scores_as_the_library_does_with_copies_in_it(size, word):
    answers = [f"{word} {n**3}" for n in [*range(size), 3, 0]]
    assert scoring.wording_matrix(answers).tolist() == vendi.pairwise_similarity(answers)


@pytest.mark.parametrize("distinct", [1, 5, 40])
def test_a_large_batch_has_the_librarys_score_however_many_copies_it_has(distinct):
    answers = [f"answer {(n * n % 41 % distinct) ** 3}" for n in range(40)]
    found, expected = scores(answers), vendi.pairwise_similarity(answers)
    assert found.vendi == pytest.approx(vendi.vendi_score(answers), abs=1e-9)
    assert found.medoid == vendi.medoid(expected)
    assert scoring.unpack(found.pairs) == pytest.approx(np.array(expected), abs=1e-7)


def test_a_crowds_pairs_are_stored_small_and_read_as_those_of_earlier_releases_are():
    pairs = scores([f"answer {n * n % 41 % 5}" for n in range(256)]).pairs
    stored = scoring.to_stored(pairs)
    assert len(stored) < len(pairs) / 10
    assert scoring.from_stored(memoryview(stored)) == scoring.from_stored(pairs) == pairs


def test_the_reference_scores_are_matched():
    for line in reference_file("runs/vendi_reference.jsonl").read_text().splitlines():
        case = json.loads(line)
        score = scores(case["texts"]).vendi
        assert score == pytest.approx(case["vendi_score"], abs=1e-9)


@given(texts)
def test_a_matrix_survives_storage(answers):
    matrix = scoring.wording_matrix(answers)
    assert scoring.unpack(scores(answers).pairs) == pytest.approx(matrix, abs=1e-7)
