import numpy as np

from dashboard.comparers import judge
from diversity.comparers import linkage


def unsure(size):
    return np.where(np.eye(size), 1.0, 0.6)


def ideas_and_questions(similarities, truth):
    asked = []

    def is_same(a, b):
        asked.append((a, b))
        return truth[a] == truth[b]

    return linkage.group(judge.settle(similarities, 0.65, is_same), 0.65), asked


def test_five_paraphrases_take_four_questions():
    ideas, asked = ideas_and_questions(unsure(5), "aaaaa")
    assert (ideas, len(asked)) == ([[0, 1, 2, 3, 4]], 4)


def test_rulings_give_the_groups():
    assert ideas_and_questions(unsure(5), "abaca")[0] == [[0, 2, 4], [1], [3]]


def test_a_large_batch_takes_a_bounded_number_of_questions():
    assert len(ideas_and_questions(unsure(64), range(64))[1]) == judge.QUESTIONS_A_BATCH


def test_sure_pairs_need_no_question():
    assert not judge.is_unsure(np.array([[1, 0.9, 0.1], [0.9, 1, 0.3], [0.1, 0.3, 1]]), 0.65)
    assert judge.is_unsure(unsure(2), 0.65)
