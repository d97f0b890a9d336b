import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diversity.vendi import medoid, pairwise_similarity, vendi_score, vendi_score_from_similarity
from tests.support.records import reference_file


def test_scores_match_those_of_the_metrics_authors():
    lines = reference_file("runs/vendi_reference.jsonl").read_bytes().splitlines()
    cases = [json.loads(line) for line in lines]
    assert len(cases) == 10
    for case in cases:
        matrix = pairwise_similarity(case["texts"])
        assert medoid(matrix) == case["medoid"]
        for key, q in (("vendi_score", 1), ("vendi_q2", 2), ("vendi_qinf", math.inf)):
            assert vendi_score_from_similarity(matrix, q) == pytest.approx(case[key], abs=1e-9)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text("ab é", max_size=12), min_size=2, max_size=14))
def test_the_score_agrees_with_lapack(texts):
    shares = np.linalg.eigvalsh(np.array(pairwise_similarity(texts)) / len(texts))
    shares = shares[shares > 0]
    assert vendi_score(texts) == pytest.approx(np.exp(-(shares * np.log(shares)).sum()), abs=1e-9)


@pytest.mark.parametrize("size", [33, 70])
@pytest.mark.parametrize("kind", ["near copies", "few kinds", "unrelated", "graded", "indefinite"])
def test_large_matrices_agree_with_lapack(size, kind):
    generator = np.random.default_rng(size)
    noise = generator.normal(size=(size, size))
    kinds = generator.integers(5, size=size)
    scales = 10.0 ** -np.arange(size)
    matrix = {
        "near copies": 1 + 1e-9 * noise @ noise.T,
        "few kinds": 1.0 * (kinds[:, None] == kinds),
        "unrelated": np.eye(size),
        "graded": np.outer(scales, scales) * (noise @ noise.T),
        "indefinite": noise + noise.T,
    }[kind]
    weights = np.linalg.eigvalsh(matrix)
    shares = weights[weights > 0] / weights[weights > 0].sum()
    expected = np.exp(-(shares * np.log(shares)).sum())
    assert vendi_score_from_similarity(matrix) == pytest.approx(expected, abs=1e-9)


def test_single_precision_cosines_of_64_embeddings_agree_with_lapack():
    vectors = np.random.default_rng(0).normal(0.3, 1, (64, 96)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors @ vectors.T
    shares = np.linalg.eigvalsh(cosines.astype(float) / 64)
    expected = np.exp(-(shares * np.log(shares)).sum())
    assert vendi_score_from_similarity(cosines) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("texts", "score"),
    [([], 0.0), (["x"], 1.0), (["same answer"] * 128, 1.0), (["", ""], 1.0), (["a", "b"], 2.0)],
)
def test_plain_cases_are_exact(texts, score):
    assert vendi_score(texts) == score


@pytest.mark.parametrize(
    ("q", "score"),
    [
        (0, 2),
        (0.5, (0.75**0.5 + 0.25**0.5) ** 2),
        (1, 0.75**-0.75 * 0.25**-0.25),
        (2, 1.6),
        (1e9, 4 / 3),
        (math.inf, 4 / 3),
    ],
)
def test_each_order_gives_the_hill_number_of_three_to_one(q, score):
    assert vendi_score(["aaaa"] * 3 + ["bbbb"], q=q) == pytest.approx(score)


def test_similarity_is_jaccard_of_trigrams_with_case_kept():
    assert pairwise_similarity(["abcd", "bcde", "ABCD"])[0] == [1.0, 1 / 3, 0.0]
    assert pairwise_similarity(["abcd", "bcde"], ngram_size=1)[0][1] == 3 / 5


def test_another_similarity_can_be_plugged_in():
    assert vendi_score(["Yes", "YES", "yes"], similarity=lambda a, b: a.lower() == b.lower()) == 1


@pytest.mark.parametrize("scale", [1e-200, 1e300])
def test_the_scale_of_a_matrix_does_not_matter(scale):
    assert vendi_score_from_similarity([[scale, scale], [scale, scale]]) == 1.0


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[1, 0]], "square"),
        ([[1, 0], [0]], "square"),
        ([[1, 0.5], [0.4, 1]], "symmetric"),
        ([[math.nan]], "finite"),
        ([[1, math.inf], [math.inf, 1]], "finite"),
        ([1, 2], "rows of numbers"),
        ([[None]], "rows of numbers"),
    ],
)
def test_a_bad_matrix_is_refused_with_the_cause(matrix, cause):
    with pytest.raises(ValueError, match=cause):
        vendi_score_from_similarity(matrix)


@pytest.mark.parametrize("options", [{"q": -1}, {"q": math.nan}, {"ngram_size": 0}])
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} must"):
        vendi_score(["a", "b"], **options)


def test_one_string_is_not_taken_for_a_list_of_letters():
    with pytest.raises(TypeError, match="not one string"):
        vendi_score("answer")


def test_the_medoid_is_the_first_of_a_tie_whatever_the_rounding():
    assert medoid([[0.0, 0.0, 0.1], [0.3, 0.2, 0.1], [0.1, 0.2, 0.3]]) == 1
    assert medoid([[0.3, 0.0], [0.1, 0.2]]) == 0
