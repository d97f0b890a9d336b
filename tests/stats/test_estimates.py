import numpy as np
import pytest

from dashboard.stats import estimates
from dashboard.stats.students.contributions import leave_one_out
from diversity.vendi import vendi_score_from_similarity


@pytest.mark.parametrize(
    ("risk", "freedom", "from_tables"),
    [(0.05, 7, 2.365), (0.05, 30, 2.042), (0.01, 10, 3.169), (0.001, 7, 5.408), (0.05, 1e6, 1.96)],
)
def test_critical_values_match_the_tables(risk, freedom, from_tables):
    assert estimates.t_quantile(risk, freedom) == pytest.approx(from_tables, rel=0.01)


def test_independent_values_get_the_textbook_t_interval():
    # Mean 5.5 and standard error 0.9574; t is 2.262 at nine degrees of freedom.
    found = estimates.mean(np.arange(1.0, 11), np.arange(10))
    assert found.interval == pytest.approx((3.334, 7.666), abs=0.005)


def test_shares_and_their_difference_match_newcombes_examples():
    def share(hits, tries):
        return estimates.share((np.arange(tries) < hits).astype(float), np.arange(tries))

    # His figures use z where ours use t, which is a little wider.
    assert share(81, 263).interval == pytest.approx((0.2553, 0.3662), abs=0.001)
    gap = estimates.difference(share(56, 70), share(48, 80))
    assert gap.interval == pytest.approx((0.0524, 0.3339), abs=0.004)


def test_repeating_every_task_does_not_narrow_an_interval():
    values, tasks = np.arange(1.0, 11), np.arange(10)
    repeated = estimates.mean(np.repeat(values, 50), np.repeat(tasks, 50))
    assert repeated.interval == pytest.approx(estimates.mean(values, tasks).interval)
    assert (repeated.batches, repeated.tasks) == (500, 10)


def test_a_thousand_batches_of_three_tasks_get_no_interval():
    found = estimates.share(np.ones(1000), np.arange(1000) % 3)
    assert (found.value, found.interval, found.side_of(0, 1)) == (1, None, 0)


def test_no_collapse_in_ten_tasks_is_not_proof_of_none():
    low, high = estimates.share(np.zeros(10), np.arange(10)).interval
    assert low == 0
    assert 0.25 < high < 0.4


def test_intervals_cover_the_truth_when_tasks_differ_and_repeat_unevenly():
    random, hits = np.random.default_rng(1), np.zeros(2)
    for _ in range(400):
        tasks = np.repeat(np.arange(25), random.geometric(0.1, 25))
        rates = random.beta(1, 4, 25)[tasks]
        found = [
            estimates.mean(rates + random.normal(0, 0.05, len(tasks)), tasks),
            estimates.share((random.random(len(tasks)) < rates).astype(float), tasks),
        ]
        hits += [estimate.interval[0] <= 0.2 <= estimate.interval[1] for estimate in found]
    assert all(0.92 <= share <= 0.995 for share in hits / 400)


def test_a_rare_event_missing_from_a_small_side_is_not_a_difference():
    # Each task collapsed once in 50 batches before, and not in its one batch after.
    tasks, place = np.repeat(np.arange(30), 51), np.tile(np.arange(51), 30)
    before = np.where(place < 50, place == 0, np.nan)
    after = np.where(place == 50, 0.0, np.nan)
    low, high = estimates.paired_difference(after, before, tasks, is_share=True).interval
    assert low < 0 < high


def paired(after, before):
    gap, tasks = np.full(len(after), np.nan), np.tile(np.arange(len(after)), 2)
    return estimates.paired_difference(np.r_[after, gap], np.r_[gap, before], tasks, is_share=True)


def test_a_paired_interval_follows_the_changes_and_not_the_rates():
    before = np.full(120, 0.5)
    assert paired(before, before).interval == pytest.approx((-0.0165, 0.0165), abs=1e-3)
    worse = before + np.repeat([-0.25, 0.25, 0], [69, 7, 44])
    assert paired(worse, before).side_of(0, claims=3) == -1


@pytest.mark.parametrize("tasks", [10, 30, 120])
def test_paired_intervals_cover_a_true_loss(tasks):
    random, hits = np.random.default_rng(tasks), 0
    for _ in range(400):
        rates = random.beta(0.5, 0.5, tasks)
        low, high = paired(*(random.binomial(4, rates * kept) / 4 for kept in (0.8, 1))).interval
        hits += low <= -0.1 <= high
    assert hits / 400 >= 0.93


@pytest.mark.parametrize("size", [2, 3, 8, 9, 24])
@pytest.mark.parametrize("ideas", [1, 3, 30])
def test_scores_without_each_answer_equal_the_librarys(size, ideas):
    random = np.random.default_rng(size)
    vectors = random.random((ideas, 40))[random.integers(ideas, size=size)] ** 4
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    matrix = vectors @ vectors.T
    (score,), (without,) = leave_one_out(matrix[None])
    smaller = [np.delete(np.delete(matrix, row, 0), row, 1) for row in range(size)]
    assert score == pytest.approx(vendi_score_from_similarity(matrix.tolist()), abs=1e-6)
    expected = [vendi_score_from_similarity(each.tolist()) for each in smaller]
    assert without.tolist() == pytest.approx(expected, abs=1e-4)
