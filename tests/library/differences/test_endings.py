import pytest

from diversity.differences.endings import end_differently

PUZZLE = "Four people take 1, 3, 5 and 10 minutes to cross. How can they all cross within 17?"
TOGETHER = "They all cross at once. That takes 10 minutes."


@pytest.mark.parametrize(
    ("prompt", "other", "is_apart"),
    [
        (PUZZLE, "Two cross and one returns. That takes 12 minutes.", True),
        (PUZZLE, "Everyone goes together, which is within the 17 minutes.", False),
        (PUZZLE, "Everyone goes together in 10 minutes, with 7 to spare.", False),
        (PUZZLE, "Everyone goes together.", False),
        (PUZZLE, "One goes ahead. That takes 10/3 minutes.", True),
        (PUZZLE, "Everyone goes together. That takes 10.0 minutes.", False),
        ("How should we cross?", "Two cross and one returns. That takes 12 minutes.", False),
    ],
)
def test_solutions_differ_when_one_ends_in_a_figure_of_its_own(prompt, other, is_apart):
    assert end_differently(prompt, [TOGETHER, other]) == ({(0, 1)} if is_apart else set())
