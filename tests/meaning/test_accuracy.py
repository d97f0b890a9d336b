"""Accuracy on small model-written cases, and on the sets of docs/accuracy.md where at hand."""

import json
from collections import Counter
from itertools import combinations

import pytest

from dashboard.comparers.scoring import score_all
from dashboard.meaning.calibration import Labelled
from dashboard.meaning.method import Method
from dashboard.projects.models import Project
from diversity.comparers import linkage
from tests.meaning.labelled import IDEAS
from tests.support.records import reference_file

THRESHOLD = Project().meaning_threshold_with_prompt


@pytest.fixture(scope="module")
def method(model):
    return Method(model)


def read(name):
    return map(json.loads, reference_file(name).read_text(encoding="utf-8").splitlines())


def auc(method, batches):
    """Each batch is a prompt, its answers, and whether they say the same."""
    scores = score_all([method.similarities(prompt, answers) for prompt, answers, _ in batches])
    labels = [is_same for _, _, is_same in batches]
    found = Labelled(zip([score.mean_similarity for score in scores], labels, strict=True)).auc()
    print(f"AUC: {found:.4f}")
    return found


def balanced_accuracy(method, questions):
    """Each question is a prompt, and its answers with the label of each one's idea."""
    pairs = Counter()
    for prompt, labelled in questions:
        answers, labels = zip(*labelled, strict=True)
        groups = linkage.group(method.similarities(prompt, answers), THRESHOLD)
        idea_of = {row: idea for idea, rows in enumerate(groups) for row in rows}
        for a, b in combinations(range(len(answers)), 2):
            pairs[labels[a] == labels[b], idea_of[a] == idea_of[b]] += 1
    right = [pairs[same, same] / (pairs[same, True] + pairs[same, False]) for same in (True, False)]
    print(f"Balanced accuracy: {sum(right) / 2:.3f}")
    return sum(right) / 2


@pytest.mark.parametrize(("knows_prompt", "least"), [(True, 0.97), (False, 0.92)])
def test_batches_of_one_idea_score_above_batches_of_several(method, knows_prompt, least):
    batches = []
    for prompt, ideas in IDEAS.items():
        known = prompt if knows_prompt else None
        batches += [(known, wordings, True) for wordings in ideas]
        batches += [(known, one_of_each, False) for one_of_each in zip(*ideas, strict=True)]
    assert auc(method, batches) >= least


def test_answers_are_grouped_into_their_ideas(method):
    questions = [
        (prompt, [(text, idea) for idea, wordings in enumerate(ideas) for text in wordings])
        for prompt, ideas in IDEAS.items()
    ]
    assert balanced_accuracy(method, questions) >= 0.88


@pytest.mark.slow
@pytest.mark.parametrize(
    ("names", "least"),
    [
        (["mcdiv-completion", "mcdiv-dialogue", "mcdiv-story"], 0.9305),
        (["evouna"], 0.8496),
        (["argkp"], 0.8315),
    ],
)
def test_no_auc_is_below_that_of_the_first_release(method, names, least):
    lines = [line for name in names for line in read(f"labelled/{name}.jsonl")]
    batches = [(line["prompt"], line["responses"], line["same_meaning"]) for line in lines]
    assert auc(method, batches) >= least


@pytest.mark.slow
def test_ideas_match_the_labels_on_open_questions(method):
    questions = [
        (line["prompt"], [(each["response"], each["label"]) for each in line["phase_responses"]])
        for line in read("answers/novelty.jsonl")
    ]
    assert balanced_accuracy(method, questions) >= 0.75
