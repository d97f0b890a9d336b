"""Rules, channels and open alerts that earlier releases stored, under today's code."""

import pytest
from standardwebhooks import Webhook

from tests.alerts.receivers import Receiver
from tests.release.old_release import check_out, old_server, upgraded
from tests.support.records import diverse
from tests.support.server import eventually

pytestmark = [pytest.mark.storage, pytest.mark.slow]

ADDED = ["estimated", "likely_cause"]
SAME = {"phase_responses": ["The answer is 18."] * 3}
WRONG = {"phase_responses": ["The answer is 26.", "So we get \\boxed{26}"], "expected": "18"}
ONE_OF_EACH_KIND = """
from dataclasses import asdict
from dashboard.alerts import rules
from dashboard.alerts.conditions import CONDITIONS
for kind, each in list(CONDITIONS.items())[1:]:
    rule = Rule(project=Project.objects.get(), name=kind, kind=kind, parameters=asdict(each()))
    rules.save(rule, "tests")
Project.objects.create(slug="unused", name="unused")
"""
RULES = """
from dashboard.alerts import rules
Project.objects.create(slug="new", name="new")
for project in Project.objects.all():
    every = rules.rules_of(project)
    print(project.slug, *(rule.kind + "+" * rule.condition.leaves_out_right for rule in every))
"""


def shape(payload):
    """All of a webhook's body but what differs from one alert to the next."""
    varying = ("id", "title", "domain", "opened_at", "url")
    data = [(k, type(v) if k in varying else v) for k, v in payload["data"].items()]
    data = [pair for pair in data if pair[0] not in ADDED]
    return list(payload), payload["type"], data


def test_old_rules_channels_and_alerts_go_on_and_the_webhook_keeps_its_form(tmp_path):
    source = check_out(tmp_path / "release")
    with Receiver() as receiver:
        with old_server(source, tmp_path, DIVERSITY_WEBHOOK_ALLOW="127.0.0.1") as old:
            secret = old.manage("add_channel", "webhook", receiver.url)
            old.manage("shell", "-c", ONE_OF_EACH_KIND)
            old.api("batches", SAME)
            eventually(lambda: receiver.requests, 60)
        with upgraded(old) as new:
            new.api("batches", [SAME, *[diverse()] * 3])
            eventually(lambda: len(receiver.requests) == 2, 60)
            new.api("batches", {**SAME, "domain": "plain"})
            eventually(lambda: len(receiver.requests) == 3, 60)
            right = {**SAME, "expected": "18", "domain": "right"}
            new.api("batches", [{**WRONG, "domain": "wrong"}, right])
            eventually(lambda: len(receiver.requests) == 4, 60)
            alerts = [(a["domain"], a["state"], a["batches"]) for a in new.api("alerts")["results"]]
            listed = new.manage("shell", "-v0", "-c", RULES).splitlines()

    assert alerts == [("wrong", "open", 1), ("plain", "open", 1), ("_default", "resolved", 2)]
    assert listed == [
        "default count+ share baseline failures silence wrong+ converged+",
        "new count+ wrong+ converged+",
        "unused count+ wrong+ converged+",
    ]
    by_old, resolved, by_new, _ = (
        Webhook(secret).verify(r.body, r.headers) for r in receiver.requests
    )
    assert shape(by_new) == shape(by_old)
    assert (resolved["type"], resolved["data"]["id"]) == ("alert.resolved", by_old["data"]["id"])
    assert set(resolved["data"]) == {*by_old["data"], *ADDED}


EDIT = """
from dashboard.alerts import rules
edited = Project.objects.create(slug="edited", name="edited")
collapse, wrong = rules.rules_of(edited)
collapse.remind_minutes = 60
rules.save(collapse, "tests")
rules.delete(wrong, "tests")
"""
SWITCHES = """
for rule in Rule.objects.order_by("project", "pk"):
    print(rule.project.slug, rule.kind, bool(rule.condition.lessons))
"""


def test_what_1_1_failed_to_deliver_arrives_and_only_unedited_rules_change(tmp_path):
    source = check_out(tmp_path / "release", "1.1.0")
    with Receiver(200, 404, 404) as receiver:
        with old_server(source, tmp_path, DIVERSITY_WEBHOOK_ALLOW="127.0.0.1") as old:
            old.manage("add_channel", "webhook", receiver.url)
            old.manage("shell", "-c", EDIT)
            posts = [[SAME], [diverse()] * 3, [{**SAME, "domain": "refused"}]]
            for count, records in enumerate(posts, 1):
                old.api("batches", records)
                eventually(lambda count=count: len(receiver.requests) == count, 60)
        with upgraded(old) as new:
            eventually(lambda: len(receiver.requests) == 5, 60)
            # The first domain has had a collapse, so another is no news.
            new.api("batches", [SAME, {**SAME, "domain": "first"}])
            eventually(lambda: len(receiver.requests) == 6, 60)
            listed = new.manage("shell", "-v0", "-c", SWITCHES).splitlines()

    told = [(r.json["type"], r.json["data"]["domain"]) for r in receiver.requests[3:]]
    assert told == [
        ("alert.firing", "refused"),
        ("alert.resolved", "_default"),
        ("alert.firing", "first"),
    ]
    renewed = [f"default {kind} True" for kind in ("count", "wrong", "converged")]
    assert listed == [*renewed, "edited count False"]
