import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard.batches import scoring
from diversity import vendi
from tests.support.records import reference_file

storable = st.characters(exclude_characters="\0", exclude_categories=["Cs"])
texts = st.lists(
    st.text("ab é", min_size=1) | st.text(storable, min_size=1), min_size=2, max_size=20
)


@given(texts)
def test_the_server_scores_exactly_as_the_library_does(answers):
    matrix = scoring.wording_matrix(answers)
    assert matrix.tolist() == vendi.pairwise_similarity(answers)
    assert scoring.vendi(matrix) == pytest.approx(vendi.vendi_score(answers), abs=1e-9)


def test_long_answers_score_as_the_library_does():
    letters = np.random.default_rng(1).integers(0x400, 0x440, (3, 300_000))
    answers = ["".join(map(chr, row)) for row in letters]
    assert scoring.wording_matrix(answers).tolist() == vendi.pairwise_similarity(answers)


def test_the_reference_scores_are_matched():
    for line in reference_file("runs/vendi_reference.jsonl").read_text().splitlines():
        case = json.loads(line)
        score = scoring.vendi(scoring.wording_matrix(case["texts"]))
        assert score == pytest.approx(case["vendi_score"], abs=1e-9)


@given(texts)
def test_a_matrix_survives_storage(answers):
    matrix = scoring.wording_matrix(answers)
    assert scoring.unpack(scoring.pack(matrix)) == pytest.approx(matrix, abs=1e-7)
