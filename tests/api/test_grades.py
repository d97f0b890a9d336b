import json
import re

import pytest

from dashboard.batches import rework, store
from dashboard.batches.models import Batch
from dashboard.batches.upkeep import recount
from tests.support.meaning import give_meaning
from tests.support.records import diverse

WAYS = ["Add them up, so the answer is 7.", "Counting on my fingers gives \\boxed{7}", "#### 7"]
SEVENS = {"id": "sevens", "phase_responses": WAYS}


def grade(api, *grades):
    return api.post(list(grades), "grades")


def state(api, uid):
    batch = api.get(f"batches/{uid}")
    return batch["grade"], [phase["correct"] for phase in batch["phase_responses"]]


def exported(api):
    return json.loads(b"".join(api.client.get("/api/v1/export").streaming_content))


@pytest.fixture
def uid(api):
    return api.send(SEVENS)[0]["id"]


def test_a_later_grade_replaces_an_earlier_one_and_null_leaves_one_alone(api, project, uid):
    answer = grade(api, {"source_id": "sevens", "expected": 8}).json()
    assert (answer["updated"], answer["results"][0]["status"]) == (1, "updated")
    assert state(api, uid) == ("all_wrong", [False] * 3)
    assert api.get("summary")["agreed_wrong"] == 1

    grade(api, {"id": uid, "expected": 7}, {"id": uid, "correct": [False, None, None]})
    assert state(api, uid) == ("mixed", [False, True, True])
    grade(api, {"id": uid, "correct": [True, None, None]})
    summary = api.get("summary")
    assert (summary["agreed_right"], summary["agreed_wrong"]) == (1, 0)
    assert list(recount.wrong_days(project)) == []


def test_a_grade_reaches_the_export_and_makes_no_conflict(api, other_api, uid):
    grade(api, {"id": uid, "correct": [False, None, None], "reward": [0, 1, 0.5], "expected": "7"})
    assert api.send(SEVENS)[0]["status"] == "duplicate"
    record = exported(api)
    assert [phase["reward"] for phase in record["phase_responses"]] == [0, 1, 0.5]
    assert api.send(record)[0]["status"] == "duplicate"
    assert state(other_api, other_api.send(record)[0]["id"]) == ("mixed", [False, True, True])


@pytest.mark.parametrize(
    ("bad", "field", "cause"),
    [
        ({"source_id": "nobody", "expected": 1}, "source_id", "no batch with this source_id"),
        ({"source_id": "sevens", "correct": [True]}, "correct", "3 responses but correct has 1"),
        ({"source_id": "sevens", "correct": True}, "correct", "not a list"),
        ({"source_id": "sevens", "correct": ["so-so"] * 3}, "correct", "neither true nor false"),
        ({"source_id": "sevens", "reward": [1, "x", 2]}, "reward", "not a number"),
        ({"source_id": "sevens", "expected": []}, "expected", "names no answer"),
        ({"source_id": "sevens"}, "correct", "needs correct, reward or expected"),
        ({"correct": [True] * 3}, "id", "needs the id or the source_id"),
    ],
)
def test_a_bad_grade_is_rejected_with_its_cause_and_costs_no_other(api, uid, bad, field, cause):
    response = grade(api, bad, {"id": uid, "expected": 7})
    rejected = response.json()["results"][0]
    assert (response.status_code, rejected["field"]) == (207, field)
    assert cause in rejected["error"]
    assert state(api, uid)[0] == "all_right"


def test_another_project_cannot_grade_a_batch(api, other_api, uid):
    assert grade(other_api, {"id": uid, "expected": 7}).status_code == 422
    assert state(api, uid)[0] is None


def test_grades_outlive_the_texts_and_can_still_come(api, project, uid):
    grade(api, {"id": uid, "expected": 7})
    store.drop_texts(project, [Batch.objects.get().pk])
    assert "retention" in grade(api, {"id": uid, "expected": 8}).json()["error"]
    grade(api, {"id": uid, "correct": [None, False, None]})
    assert Batch.objects.get().fact("correct") == [True, False, True]


def test_a_grade_given_to_a_stand_in_stays_when_the_full_record_comes(api):
    choice = {"batch_id": "b", "vendi_score": 2.5, "students": ["a", "b", "c"]}
    (entry,) = api.send({"id": "1a2b3c4d", "timestamp": "2026-03-01T10:00Z", "choice": choice})
    assert grade(api, {"source_id": "b", "correct": [True, False, None]}).status_code == 200
    api.send(diverse(id="b"))
    assert state(api, entry["id"]) == ("mixed", [True, False, None])


def test_a_grade_and_a_meaning_score_that_cross_are_both_kept(api, project, monkeypatch):
    (sent,) = api.send(diverse())
    commit = rework.commit

    def overtaken(*arguments):
        monkeypatch.setattr(rework, "commit", commit)
        give_meaning(project, 0.99)
        return commit(*arguments)

    monkeypatch.setattr(rework, "commit", overtaken)
    grade(api, {"id": sent["id"], "correct": [False] * 3})
    batch = api.get(f"batches/{sent['id']}")
    assert (batch["verdict"], batch["grade"]) == ("converged", "all_wrong")


def test_the_overview_splits_agreement_and_each_part_leads_to_its_batches(api, member, uid):
    assert "send <code>expected</code>" in member.get("/p/default/").text
    api.send(*({"phase_responses": WAYS, "expected": n} for n in (7, 7, 8)))
    page = member.get("/p/default/").text
    parts = re.findall(r'href="[^"?]+\?([^"]+)"><strong>(\d+)</strong> agreed and (\w+)', page)
    assert [part[1:] for part in parts] == [("1", "wrong"), ("2", "right"), ("1", "ungraded")]
    for query, count, _ in parts:
        listed = api.client.get(f"/api/v1/batches?{query.replace('&amp;', '&')}").json()
        assert len(listed["results"]) == int(count)
    assert "send <code>expected</code>" not in page
