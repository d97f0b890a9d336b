"""Ideas, verdicts and grades against labels, on cases that need no reference data."""

from itertools import combinations

import pytest

from tests.comparers import written_answers as written

CASES = [
    *(("answer", prompt, labelled) for prompt, _, *labelled in written.FINAL_ANSWERS),
    *(("structure", prompt, labelled) for prompt, *labelled in written.JSON),
    *(("code", prompt, labelled) for prompt, *labelled in written.CODE),
    *(("wording", prompt, labelled) for prompt, *labelled in written.PROSE),
]


def equal_pairs(values):
    return [first == second for first, second in combinations(values, 2)]


@pytest.mark.parametrize(("comparer", "prompt", "labelled"), CASES, ids=lambda v: str(v)[:24])
def test_ideas_and_verdicts_follow_the_labels(api, comparer, prompt, labelled):
    labels, responses = zip(*labelled, strict=True)
    batch = api.stored({"prompt": prompt, "phase_responses": responses})
    assert batch["compared_by"] == comparer
    assert equal_pairs(batch["idea_of"]) == equal_pairs(labels)
    assert (batch["verdict"] in ("converged", "collapsed")) == (len(set(labels)) == 1)


@pytest.mark.parametrize("case", written.FINAL_ANSWERS, ids=lambda case: case[0][:24])
def test_grades_follow_the_labels(api, case):
    prompt, expected, *labelled = case
    labels, responses = zip(*labelled, strict=True)
    batch = api.stored({"prompt": prompt, "expected": expected, "phase_responses": responses})
    grades = [phase["correct"] for phase in batch["phase_responses"]]
    assert grades == [label == expected for label in labels]
