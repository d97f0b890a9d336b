import random
from itertools import combinations, product
from statistics import fmean

import numpy as np

from diversity.comparers.linkage import group, square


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


def by_the_definition(matrix, threshold):
    def link(pair):
        return fmean(matrix[a][b] for a, b in product(*pair))

    groups = [[row] for row in range(len(matrix))]
    while len(groups) > 1 and link(pair := max(combinations(groups, 2), key=link)) >= threshold:
        groups = [rows for rows in groups if rows not in pair] + [sorted(pair[0] + pair[1])]
    return sorted(groups)


def test_random_batches_are_grouped_as_average_linkage_is_defined():
    chance = random.Random(0)
    for size in [*range(1, 13)] * 10:
        matrix = square([chance.random() for _ in combinations(range(size), 2)], size)
        threshold = chance.random()
        assert sorted(group(matrix, threshold)) == by_the_definition(matrix, threshold)
