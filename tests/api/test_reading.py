import random
import statistics
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.test import Client

from dashboard.batches import search_query
from dashboard.projects import tokens
from tests.conftest import Api
from tests.support.records import collapsed, converged, diverse, unmeasured


@pytest.fixture
def mixed(api):
    api.send(
        diverse(id="1", timestamp="2026-05-01", domain="sql", prompt="Join the Café tables"),
        collapsed(id="2", timestamp="2026-05-02", domain="sql", tags={"release": "v1", "n": 3}),
        converged(id="3", timestamp="2026-05-03", difficulty="hard", isolated_phases=True),
        unmeasured(id="4", timestamp="2026-05-04", students=["a", "z", "z"], mode="shared"),
    )


@pytest.mark.usefixtures("mixed")
@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, "4321"),
        ({"verdict": "Collapsed"}, "2"),
        ({"verdict": ["diverse", "converged"]}, "31"),
        ({"domain": "sql"}, "21"),
        ({"domain": "sql", "student": "b", "verdict": "diverse"}, "1"),
        ({"domain": "unknown"}, ""),
        ({"difficulty": "hard"}, "3"),
        ({"mode": "isolated"}, "3"),
        ({"student": "z"}, "4"),
        ({"student": ["a", "b"]}, "321"),
        ({"tag": "release:v1"}, "2"),
        ({"tag": "n:3", "student": "c"}, "2"),
        ({"tag": "release:v2"}, ""),
        ({"since": "2026-05-02", "until": "2026-05-04"}, "32"),
        ({"score_above": 2}, "1"),
        ({"q": "CAFÉ pointers"}, "1"),
        ({"q": "hash", "student": "a"}, "31"),
        ({"q": "point"}, ""),
        ({"q": 'hash" OR "sort*'}, ""),
        ({"q": "%"}, ""),
        ({"q": "\0"}, ""),
    ],
)
def test_each_filter_lists_exactly_its_batches(api, other_api, parameters, expected):
    other_api.send(diverse(id="9", domain="sql", prompt="Café", tags={"release": "v1"}))
    assert "".join(b["source_id"] for b in api.get("batches", **parameters)["results"]) == expected


@pytest.mark.parametrize("parameters", [{}, {"student": "a"}, {"q": "hash"}])
def test_pages_neither_skip_nor_repeat_among_equal_times(api, other_api, monkeypatch, parameters):
    monkeypatch.setattr(search_query, "FEW_MATCHES", 5)
    other_api.send(diverse(id="foreign"))
    api.send(*(diverse(id=n, timestamp="2026-05-01") for n in range(23)))
    page, seen = api.get("batches", limit=5, **parameters), []
    while True:
        seen += [int(batch["source_id"]) for batch in page["results"]]
        if not page["next"]:
            break
        api.send(diverse())
        page = api.client.get(page["next"]).json()
    assert seen == list(reversed(range(23)))


@pytest.mark.parametrize(
    "query",
    [
        "batches?limit=1001",
        "batches?verdict=fine",
        "batches?since=soon",
        "batches?cursor=x",
        "trend?tz=Mars/Olympus",
        "trend?bucket=minute&since=2020-01-01",
    ],
)
def test_a_bad_parameter_is_named(api, query):
    response = api.client.get(f"/api/v1/{query}")
    assert response.status_code == 400
    assert query.partition("?")[2].partition("=")[0] in response.json()["error"]


def test_a_batch_of_another_project_is_not_found(api, other_api):
    uid = other_api.send(diverse())[0]["id"]
    assert api.client.get(f"/api/v1/batches/{uid}").status_code == 404


def test_a_trailing_slash_makes_no_difference(api):
    assert api.post(diverse(), "batches/").json()["created"] == 1
    assert api.get("summary/") == api.get("summary")


def test_a_token_has_only_its_scopes_and_only_until_it_is_revoked(project):
    sender, reader = (Api(tokens.issue(project, s, [s])) for s in ("ingest", "read"))
    assert [sender.post(diverse()).status_code, reader.post(diverse()).status_code] == [200, 403]
    assert sender.client.get("/api/v1/summary").status_code == 403
    assert sender.token not in str(list(project.tokens.values()))
    tokens.revoke(project.tokens.get(name="ingest"))
    assert sender.post(diverse()).status_code == 401


def test_health_and_the_openapi_document_need_no_token(db):
    assert Client().get("/healthz").status_code == 200
    assert "/api/v1/trend" in Client().get("/api/v1/openapi.json").json()["paths"]
    assert "error" in Client().get("/api/v1/nothing").json()


@pytest.fixture
def scattered(api):
    """Over 1,000 distinct scores around both of Europe's clock changes."""
    rng = random.Random(4)
    starts = [datetime(2026, 3, 25, tzinfo=UTC), datetime(2026, 10, 21, tzinfo=UTC)]
    points = [
        (rng.choice(starts) + timedelta(seconds=rng.uniform(0, 9 * 86_400)), rng.uniform(1.1, 4))
        for _ in range(1_200)
    ]
    api.send(*({"timestamp": moment.isoformat(), "vendi_score": v} for moment, v in points))
    return points


def test_a_summary_is_exact_to_the_microsecond(api, scattered):
    moments, rng = sorted(moment for moment, _ in scattered), random.Random(5)
    ranges = [sorted(rng.sample(moments, 2)) for _ in range(15)]
    for since, until in [*ranges, (moments[3], moments[3] + timedelta(microseconds=1))]:
        inside = [score for moment, score in scattered if since <= moment < until]
        summary = api.get("summary", since=since.isoformat(), until=until.isoformat())
        assert summary["batches"] == len(inside)
        assert summary["mean_vendi"] == pytest.approx(statistics.fmean(inside), abs=1e-9)


@pytest.mark.parametrize(
    "zone", ["UTC", "Europe/Berlin", "Asia/Kathmandu", "America/Havana", "Australia/Lord_Howe"]
)
def test_a_trend_counts_each_batch_in_its_local_day_and_week(api, scattered, zone):
    days = [moment.astimezone(ZoneInfo(zone)).date() for moment, _ in scattered]
    weeks = [day - timedelta(days=day.weekday()) for day in days]
    for bucket, starts in (("day", days), ("week", weeks)):
        buckets = api.get("trend", tz=zone, bucket=bucket)["buckets"]
        found = {b["start"][:10]: b["batches"] for b in buckets if b["batches"]}
        assert found == Counter(map(str, starts))


def test_the_hour_that_repeats_is_two_buckets(api):
    api.send(diverse(timestamp="2026-10-25T00:30Z"), diverse(timestamp="2026-10-25T01:30Z"))
    range_ = {"since": "2026-10-25T00:10Z", "until": "2026-10-25T01:40Z"}
    buckets = api.get("trend", tz="Europe/Berlin", bucket="hour", **range_)["buckets"]
    assert [(b["start"], b["batches"]) for b in buckets] == [
        ("2026-10-25T02:00:00+02:00", 1),
        ("2026-10-25T02:00:00+01:00", 1),
    ]


def test_unmeasured_batches_stay_out_of_the_mean(api):
    api.send(unmeasured(timestamp="2026-05-01"), {"timestamp": "2026-05-02", "vendi_score": 3})
    buckets = api.get("trend", bucket="day", until="2026-05-03")["buckets"]
    assert [(b["unmeasured"], b["mean_vendi"]) for b in buckets] == [(1, None), (0, 3)]
    assert api.get("summary")["mean_vendi"] == 3
