from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from dashboard.alerts import retries
from dashboard.projects import tokens
from dashboard.projects.models import Project
from dashboard.runtime.demo import feed, story
from tests.conftest import Api
from tests.support.server import Server, eventually

NOW = datetime(2026, 3, 10, 14, 7, tzinfo=UTC)


@pytest.fixture
def clock(monkeypatch):
    def set_to(moment):
        monkeypatch.setattr(timezone, "now", lambda: moment)

    set_to(NOW)
    return set_to


@pytest.fixture
def short_story(monkeypatch):
    monkeypatch.setattr(story, "HISTORY", story.DAY)


def test_the_demo_is_a_month_with_an_open_collapse_and_something_to_find(db, clock):
    project = feed.prepare()
    api = Api(tokens.issue(project, "tests"))
    days = api.get("trend", bucket="day")["buckets"]
    assert project.is_sample
    assert len(days) == 31
    assert all(day["batches"] for day in days)
    assert 2000 < api.get("summary")["batches"] < 4000
    assert not project.batches.filter(timestamp__gt=NOW).exists()

    alerts = api.get("alerts")["results"]
    episodes = {each["domain"]: each for each in alerts if each["batches"] > 10}
    assert {domain: each["state"] for domain, each in episodes.items()} == dict.fromkeys(
        ["code-review", "service-lookups"], "open"
    )
    assert episodes["code-review"]["opened_at"].startswith("2026-03-0")
    assert "cause: sampling at temperature 0" in episodes["code-review"]["likely_cause"]
    assert "seeing the block “last-ticket”" in episodes["service-lookups"]["likely_cause"]
    (proof,) = retries.results_of(project.alerts.get(pk=episodes["service-lookups"]["id"]))
    assert proof.conclusion.kind == "better"
    blocks = api.get("context", domain="service-lookups")["blocks"]
    assert {each["name"]: each["effects"] for each in blocks if each["effects"]} == {
        "runbook": ["needed"],
        "last-ticket": ["misleading", "anchoring"],
    }

    findings = {(f["kind"], *f["students"]) for f in api.get("students")["findings"]}
    assert {("echo", "coder", "reviewer"), ("failures", "analyst")} <= findings
    (solvers,) = api.get("plans", domain="word-problems")["fan_outs"]
    assert "solver-xl" not in solvers["advice"]["calls"]
    assert api.get("compare")["differences"][0]["kind"] == "better"
    assert api.get("compare")["rerun_collapse_rate"]["batches"] > 5
    assert api.get("summary", domain="word-problems")["agreed_wrong"] > 5
    agreement = [step["agreement"] for step in api.get("steps", run="grpo-length-penalty")["steps"]]
    assert sum(agreement[:15]) < 5 < 10 < sum(agreement[-15:])
    releases = api.get("compare", dimension="tag:release")["differences"]
    assert [(d["value"], d["kind"] == "worse") for d in releases] == [("v13", True), ("v12", False)]


def test_a_restart_adds_nothing_twice_and_fills_the_gap(db, clock, short_story):
    batches = feed.prepare().batches
    before = set(batches.values_list("uid", flat=True))
    feed.prepare()
    assert batches.count() == len(before)

    clock(NOW + timedelta(hours=20))
    feed.prepare()
    assert set(batches.filter(timestamp__lt=NOW).values_list("uid", flat=True)) == before
    hours = {batch.timestamp.hour for batch in batches.filter(timestamp__gte=NOW)}
    assert len(hours) > 14


def test_a_long_absence_fills_only_the_latest_stretch(db, clock, short_story):
    batches = feed.prepare().batches
    clock(later := NOW + timedelta(days=400))
    feed.prepare()
    assert batches.filter(timestamp__gt=later - timedelta(days=1)).count() > 30
    assert not batches.filter(timestamp__range=(NOW, later - timedelta(days=2))).exists()


def test_the_trickle_adds_a_task_and_does_not_bring_back_a_deleted_demo(db, clock, short_story):
    assert feed.trickle() is False
    assert not Project.objects.exists()
    project = feed.prepare()
    clock(soon := NOW + timedelta(seconds=15))
    feed.trickle()
    assert project.batches.filter(timestamp=soon).exists()


def test_a_real_project_named_demo_is_left_alone(db):
    own = Project.objects.create(slug="demo", name="Ours")
    with pytest.raises(CommandError, match="holds your own data"):
        feed.prepare()
    feed.trickle()
    assert not own.batches.exists()


def test_serve_demo_fills_its_own_project_and_goes_on_sending(tmp_path):
    started = datetime.now(UTC).replace(microsecond=0)
    with Server(tmp_path, "--demo") as server:
        assert f"{server.url}/p/demo/" in server.log
        assert server.api("summary")["batches"] == 0
        server.token = server.manage("create_token", "--project", "demo")
        assert server.api("summary")["batches"] > 2000
        eventually(lambda: server.api(f"batches?since={started:%Y-%m-%dT%H:%M:%SZ}")["results"])
