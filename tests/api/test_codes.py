import json

from dashboard.batches import store
from tests.support.records import diverse


def codes(response):
    return [result.get("code") for result in response.json()["results"]]


def test_each_rejected_record_has_the_code_of_its_cause(api, monkeypatch):
    monkeypatch.setattr(store, "DOMAINS_A_PROJECT", 1)
    sent = [
        diverse(id=1),
        diverse(id=1, prompt="other"),
        {"vendi_score": -1},
        diverse(domain="new"),
    ]
    body = "\n".join([*map(json.dumps, sent), "{not json"])
    assert codes(api.post(body)) == [None, "conflict", "invalid", "too_many_domains", "malformed"]


def test_each_rejected_grade_has_the_code_of_its_cause(api):
    api.send({"id": 1, "phase_responses": ["1", "2"]}, {"id": 2, "vendi_score": 2})
    sent = [{"source_id": n, "expected": 1} for n in (1, 2, 3)] + [{"source_id": 1, "reward": [1]}]
    assert codes(api.post(sent, "grades")) == [None, "no_responses", "unknown_batch", "invalid"]
