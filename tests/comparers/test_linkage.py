import numpy as np

from dashboard.comparers.linkage import group


def test_answers_are_grouped_with_the_largest_idea_first():
    ideas = np.array([0, 1, 1, 0, 1])
    assert group(np.where(ideas[:, None] == ideas, 0.9, 0.2), 0.7) == [[1, 2, 4], [0, 3]]


def test_a_chain_of_neighbours_does_not_join_its_ends():
    matrix = np.array([[1, 0.9, 0.1], [0.9, 1, 0.8], [0.1, 0.8, 1]])
    assert group(matrix, 0.7) == [[0, 1], [2]]


def test_the_extremes_are_one_idea_and_one_each():
    assert group(np.ones((3, 3)), 1.0) == [[0, 1, 2]]
    assert group(np.eye(3), 0.01) == [[0], [1], [2]]


def test_each_copy_of_an_answer_counts_in_its_ideas_mean():
    # The last answer is 0.8 from the first and 0.5 from the second, which are one idea.
    distinct = np.array([[1, 0.9, 0.8], [0.9, 1, 0.5], [0.8, 0.5, 1]])

    def ideas(answers):
        return group(distinct[np.ix_(answers, answers)], 0.7)

    assert ideas([0, 1, 0, 0, 2]) == [[0, 1, 2, 3, 4]]  # (3 * 0.8 + 0.5) / 4 = 0.725
    assert ideas([1, 0, 1, 1, 2]) == [[0, 1, 2, 3], [4]]  # (0.8 + 3 * 0.5) / 4 = 0.575
