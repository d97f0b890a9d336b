import json
from collections import Counter

import pytest

from dashboard.api import repeats as route
from dashboard.projects import heartbeats
from dashboard.runtime import indexing
from dashboard.stats import repeats
from tests.repeats.conftest import GIVING_UP, GIVING_UP_AGAIN, counts, record, repeats_of, unique
from tests.support.records import reference_file
from tests.transfer.conftest import load


def test_a_repeat_has_its_counts_and_leads_to_exactly_its_batches(api, other_api):
    thinking = f"<think>{unique(0, 200)}</think>{GIVING_UP_AGAIN}"
    sent = api.send(
        record(1, GIVING_UP, GIVING_UP, students=["a", "b", "c"]),
        record(2, None, thinking, students=["a", "b", "c"]),
        record(2, GIVING_UP, students=["b", "c"]) | {"phase_responses": [GIVING_UP, "Yes"]},
        record(3, "Yes", unique(1), unique(1)),
    )
    other_api.send(record(1, GIVING_UP), record(2, GIVING_UP))
    assert counts(repeats_of(other_api)) == [(2, 2, 2)]
    found = repeats_of(api)
    assert (found["responses"], found["pending"], counts(found)) == (11, 0, [(4, 3, 2)])
    (repeat,) = found["results"]
    assert (repeat["text"], repeat["students"]) == (GIVING_UP, {"b": 3, "a": 1})
    listed = api.get("batches", repeat=repeat["id"], sort="oldest")["results"]
    assert [each["id"] for each in listed] == [each["id"] for each in sent[:3]]
    assert repeat["first_seen"] == listed[0]["timestamp"]


def test_one_task_answered_the_same_way_again_is_marked(api):
    api.send(record(1, GIVING_UP, task_id="t"), record(2, GIVING_UP, task_id="t"))
    assert [each["same_task"] for each in repeats_of(api)["results"]] == [True]
    api.send(record(3, GIVING_UP))
    assert [each["same_task"] for each in repeats_of(api)["results"]] == [False]


def test_filters_apply(api):
    api.send(*(record(n, GIVING_UP, run="r", step=n, domain=f"d{n % 2}") for n in range(6)))
    assert counts(repeats_of(api, domain="d0", run="r", step_from=1)) == [(2, 2, 2)]
    assert repeats_of(api, run="other")["responses"] == 0


@pytest.mark.parametrize("name", ["repeat", "opening", "sort"])
def test_what_cannot_be_applied_is_named(api, name):
    response = api.client.get("/api/v1/repeats", {name: "oldest"})
    assert (response.status_code, name in response.json()["error"]) == (400, True)


def test_a_long_backlog_is_counted_and_not_waited_for(api, monkeypatch):
    monkeypatch.setattr(route, "MOST_TO_WAIT_FOR", 2)
    monkeypatch.setattr(route.time, "sleep", pytest.fail)
    heartbeats.beat("indexing")
    api.send(*(record(n, GIVING_UP) for n in range(3)))
    found = api.get("repeats")
    assert (found["responses"], found["pending"]) == (0, 3)


def test_a_reader_waits_for_a_running_worker_and_does_none_of_its_work(api, project, monkeypatch):
    monkeypatch.setattr(route.time, "sleep", lambda _: indexing.step(project))
    api.send(*(record(n, GIVING_UP) for n in range(3)))
    assert api.get("repeats")["pending"] == 3
    heartbeats.beat("indexing")
    found = api.get("repeats")
    assert (counts(found), found["pending"]) == ([(3, 3, 3)], 0)


@pytest.mark.parametrize(("limit", "most"), [("LATEST_BATCHES", 3), ("LATEST_RESPONSES", 7)])
def test_of_too_many_batches_the_latest_count_and_it_says_so(api, monkeypatch, limit, most):
    monkeypatch.setattr(repeats, limit, most)
    api.send(*(record(n, GIVING_UP) for n in range(5)))
    found = repeats_of(api)
    assert (counts(found), found["pending"]) == ([(3, 3, 3)], 0)
    listed = api.get("batches", repeat=found["results"][0]["id"], since=found["counted_since"])
    assert len(listed["results"]) == 3


def test_openings_and_phrases_need_many_different_answers(api):
    def habitual(n):
        middle = "it is important to note that"
        return record(n, f"What a great {unique(n)} {middle} {unique(-n - 0.5)}")

    api.send(*map(habitual, range(5)), *(record(n, GIVING_UP) for n in range(100, 112)))
    found = repeats_of(api)
    assert (found["openings"], found["phrases"]) == ([], [])
    api.send(*map(habitual, range(5, 40)))
    found = repeats_of(api)
    (opening,) = found["openings"]
    assert (opening["text"], opening["responses"]) == ("What a great", 40)
    assert len(api.get("batches", opening=opening["id"], limit=100)["results"]) == 40
    assert [each["text"] for each in found["phrases"]] == ["it is important to note that"]


def test_the_jokes_of_one_model(api):
    jokes = reference_file("answers/jokes.txt").read_text().splitlines()
    fours = [jokes[start:1008:252] for start in range(252)]
    api.send(*({"prompt": f"Joke {n % 10}", "phase_responses": f} for n, f in enumerate(fours)))
    found = repeats_of(api)
    first = found["results"][0]
    assert (found["responses"], "scarecrow" in first["text"], first["tasks"]) == (1008, True, 10)
    assert first["responses"] == pytest.approx(Counter(jokes).most_common(1)[0][1], abs=3)
    assert sum(each["responses"] for each in found["results"][:25]) >= 0.8 * 1008


def test_answers_that_all_differ_give_nothing(api):
    lines = reference_file("runs/isolation_result.jsonl").read_text().splitlines()
    api.send(*map(json.loads, lines))
    found = repeats_of(api)
    assert found["responses"] > 100
    assert (found["results"], found["openings"], found["phrases"]) == ([], [], [])


def test_a_file_with_one_response_a_batch_has_repeats(api, project):
    rows = [{"prompt": f"Task {n}", "response": GIVING_UP, "step": n} for n in range(4)]
    load(project, "\n".join(map(json.dumps, rows)))
    assert counts(repeats_of(api)) == [(4, 4, 4)]
