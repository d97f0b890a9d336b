"""Memory and work follow the bytes that are in hand, not the number of records or responses."""

import json
import tracemalloc
from unittest.mock import Mock

import pytest

from dashboard.batches import grading, search
from dashboard.batches.models import Batch
from dashboard.common import limits
from dashboard.ingest import items
from dashboard.runtime import indexing

PAIRS = [[f"t{n}", -n / 7] for n in range(600)]


def peak_of(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def with_logprobs(**fields):
    return {"phase_responses": [{"response": n, "logprobs": PAIRS} for n in "12"], **fields}


@pytest.mark.parametrize("route", ["batches", "grades"])
def test_a_record_of_too_many_values_gets_413_and_nothing_is_stored(api, route):
    lists = "[]," * (limits.VALUES_A_RECORD // 2)
    response = api.post(f'{{"vendi_score": 2}}\n{{"id": "a", "reward": [{lists}[]]}}', route)
    assert response.status_code == 413
    assert "at line 2 is past the limit of 3,000,000 keys" in response.json()["error"]
    assert not Batch.objects.exists()


def test_punctuation_in_a_text_counts_towards_no_limit(api):
    api.send({"vendi_score": 2, "note": '"[],' * limits.VALUES_A_RECORD})
    assert Batch.objects.count() == 1


def test_a_request_of_logprobs_is_stored_whole_but_never_held_whole(api, monkeypatch):
    monkeypatch.setattr(items, "VALUES_AT_ONCE", 3_000)
    api.send(with_logprobs())
    body, key = json.dumps([with_logprobs()] * 30), {"Idempotency-Key": "k"}
    assert peak_of(lambda: api.post(body, **key)) < peak_of(lambda: json.loads(body))
    again = api.post(body, **key).json()
    assert (again["duplicates"], Batch.objects.count()) == (30, 31)
    last = api.get(f"batches/{again['results'][-1]['id']}")
    assert last["phase_responses"][1]["logprobs"] == PAIRS


@pytest.mark.parametrize(("count", "compared_by"), [(10, "structure"), (200_000, "wording")])
def test_json_in_answers_is_parsed_only_up_to_a_limit_for_the_whole_batch(api, count, compared_by):
    (result,) = api.send({"phase_responses": [f"[{'[],' * count}{n}]" for n in range(3)]})
    assert api.get(f"batches/{result['id']}")["compared_by"] == compared_by


def grade_all(api, project):
    grades = [{"source_id": n, "expected": "1"} for n in range(20)]
    assert api.post(grades, "grades").json()["updated"] == 20


READERS = {
    "grading": grade_all,
    "export": lambda api, _: sum(map(len, api.client.get("/api/v1/export").streaming_content)),
    "search": lambda _, project: search.catch_up(project),
    "repeats": lambda _, project: indexing.step(project),
}


@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_stored_batches_are_read_a_few_bytes_at_a_time(api, project, monkeypatch, read):
    monkeypatch.setattr("dashboard.batches.upkeep.steps.CHARACTERS", 1)
    phases = [{"response": n, "audio": "x" * 500_000} for n in "12"]
    api.send(*({"id": n, "phase_responses": phases} for n in range(20)))
    assert 1_000_000 < peak_of(lambda: read(api, project)) < 20 * 1_000_000


def test_a_grade_for_one_response_does_not_grade_the_others_again(api, monkeypatch):
    answers = [f"The answer is {n}." for n in range(16)]
    (result,) = api.send({"id": "a", "expected": "7", "phase_responses": answers})
    monkeypatch.setattr(grading, "is_correct", checked := Mock(wraps=grading.is_correct))
    for n in range(16):
        rewards = [n if at == n else None for at in range(16)]
        api.post({"source_id": "a", "reward": rewards}, "grades")
    assert checked.call_count == 0
    api.post([{"source_id": "a", "expected": n} for n in range(10)], "grades")
    assert checked.call_count == 16
    phases = api.get(f"batches/{result['id']}")["phase_responses"]
    assert [(p["reward"], p["correct"]) for p in phases] == [(n, n == 9) for n in range(16)]
