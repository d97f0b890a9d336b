import html
import json
import re
from dataclasses import asdict
from datetime import timedelta
from functools import partial

import plotly.graph_objects as go
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dashboard.alerts import engine, preview, rules
from dashboard.alerts.conditions import CONDITIONS
from dashboard.alerts.models import Alert, Channel, Rule
from dashboard.batches import drafts, store
from dashboard.ingest import shapes
from dashboard.pages.screens import alerts as alerts_screen
from dashboard.projects.models import Project
from dashboard.runtime import indexing
from tests.conftest import signed_in
from tests.support.records import HOSTILE, ago, collapsed, converged, diverse, unmeasured

HOME = "/p/default"
RULES, CHANNELS = f"{HOME}/settings/rules", f"{HOME}/settings/channels"


def words(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def rule_form(kind, **changes):
    fields = {"name": "Mine", "is_enabled": True, **asdict(CONDITIONS[kind]()), **changes}
    return {name: value for name, value in fields.items() if value is not False}


@pytest.fixture
def alert_path(feed):
    return f"{HOME}/alerts/{feed(collapsed(domain='coding'))[0]['id']}/"


@pytest.mark.parametrize("page", ["", "batches/", "alerts/", "settings/", "settings/channels/"])
def test_an_open_alert_stands_on_every_page(member, alert_path, page):
    response = member.get(f"{HOME}/{page}")
    assert "Diversity collapse in coding: 1 batch collapsed, since" in words(response)
    assert f'href="{alert_path}"' in response.text


def test_many_open_alerts_take_bounded_room_and_queries(member, feed):
    def poll(count):
        feed(*(collapsed(domain=f"d{n}") for n in range(count)))
        with CaptureQueriesContext(connection) as queries:
            return member.get(f"{HOME}/alerts/"), len(queries)

    (_, few), (response, many) = poll(4), poll(60)
    assert few == many
    assert response.text.count('class="how-bad"') == 3
    assert "57 more open alerts" in words(response)
    older = member.get(f"{HOME}/alerts/", {"cursor": response.context["next"]})
    assert [alert.domain for alert in older.context["alerts"]] == [f"d{n}" for n in range(10)][::-1]


def test_acknowledged_alerts_do_not_crowd_out_one_that_nobody_has_seen(member, feed):
    _, *newer = feed(*(collapsed(domain=name) for name in ("unseen", "a", "b", "c")))
    for alert in newer:
        member.post(f"{HOME}/alerts/{alert['id']}/act/", {"action": "acknowledge"})
    assert "collapse in unseen" in words(member.get(f"{HOME}/settings/"))


def test_an_alert_and_its_batches_link_to_each_other(member, feed, alert_path):
    feed(*[collapsed(domain="coding")] * 24, diverse(domain="coding"))
    first = member.get(alert_path)
    second = member.get(alert_path, {"before": first.context["next"]})
    batches = first.context["batches"] + second.context["batches"]
    assert len({batch.pk for batch in batches}) == 25
    go.Figure(re_coloured(first.context["figure"]))
    page = member.get(f"{HOME}/batches/{batches[-1].uid}/")
    assert "belongs to the open alert Diversity collapse in coding" in words(page)


def re_coloured(value):
    if isinstance(value, dict):
        return {key: re_coloured(item) for key, item in value.items()}
    if isinstance(value, list):
        return [re_coloured(item) for item in value]
    return "red" if isinstance(value, str) and value.startswith("var(--") else value


def test_a_member_handles_an_alert_and_the_timeline_tells_it(member, feed, hook, deliver):
    hook(400)
    path = f"{HOME}/alerts/{feed(collapsed(domain=HOSTILE))[0]['id']}/"
    deliver()
    for form in ({"action": "acknowledge", "note": HOSTILE}, {"action": "mute", "minutes": 30}):
        member.post(f"{path}act/", form)
    response = member.post(f"{path}act/", {"action": "resolve"}, follow=True)
    story = (
        "Resolved by member .* Muted by member until .* Acknowledged by member "
        f"{re.escape(HOSTILE)} .* Firing message to .* Never arrived "
        "Answered 400 Bad Request. .*Opened. A batch collapsed."
    )
    assert re.search(story, words(response))
    assert "<think>" not in response.text


def test_a_bad_action_says_so_and_changes_nothing(member, alert_path):
    response = member.post(f"{alert_path}act/", {"action": "mute", "minutes": -3}, follow=True)
    assert "Nothing was changed. Minutes:" in words(response)
    assert not Alert.objects.get().actions.exists()


def test_only_owners_change_rules_and_channels(
    project, member, hook, django_user_model, alert_path
):
    receiver, rule = hook(), project.rules.get(kind="count")
    changes = [f"{RULES}/{end}/" for end in ("new/count", rule.pk, f"{rule.pk}/delete")]
    changes += [f"{CHANNELS}/{receiver.channel.pk}/{end}/" for end in ("test", "pause", "remove")]
    assert {member.post(path).status_code for path in [*changes, f"{CHANNELS}/add/"]} == {403}
    assert "Leaves out batches that are all right, and wrong" in words(member.get(f"{RULES}/"))
    stranger = signed_in(django_user_model.objects.create_user("stranger"))
    pages = [alert_path, f"{alert_path}act/", f"{RULES}/preview/count/", f"{CHANNELS}/", *changes]
    assert {stranger.post(path).status_code for path in pages} == {404}
    assert receiver.requests == []


def test_one_project_s_address_does_not_reach_another_s_rows(
    project, superuser, other_api, hook, alert_path
):
    channel, rule = hook().channel, project.rules.get(kind="count")
    for path in (f"{alert_path}act/", f"{RULES}/{rule.pk}/", f"{CHANNELS}/{channel.pk}/remove/"):
        assert superuser.post(path.replace(HOME, "/p/other")).status_code == 404


@pytest.mark.parametrize("kind", CONDITIONS)
def test_each_kind_of_rule_is_added_edited_and_deleted(project, owner, kind):
    assert owner.get(f"{RULES}/new/{kind}/").status_code == 200
    owner.post(f"{RULES}/new/{kind}/", rule_form(kind, domain=" coding ", remind_minutes=120))
    rule = project.rules.get(name="Mine")
    assert (rule.condition, rule.domain) == (CONDITIONS[kind](), "coding")
    assert "Reminds every 2 hours" in words(owner.get(f"{RULES}/"))
    edited = owner.post(f"{RULES}/{rule.pk}/", rule_form(kind, is_enabled=False), follow=True)
    assert "Mine Every domain Switched off" in words(edited)
    owner.post(f"{RULES}/{rule.pk}/delete/")
    assert [rule.name for rule in rules.rules_of(project)] == [
        "Diversity collapse",
        "Wrong agreement",
        "Rising convergence",
    ]


@pytest.mark.parametrize(
    ("kind", "changes", "cause"),
    [
        ("count", {"at_least": 5, "of_last": 3}, "5 of 3 can never happen"),
        ("share", {"recover_percent": 20}, "Choose less than 20%"),
        ("baseline", {"percent": "nan"}, "Enter a number"),
        ("silence", {"minutes": 0}, "greater than or equal to 1"),
    ],
)
def test_a_rule_that_cannot_work_is_refused_and_not_previewed(owner, kind, changes, cause):
    form = rule_form(kind, **changes)
    assert cause in words(owner.post(f"{RULES}/new/{kind}/", form))
    assert cause in words(owner.get(f"{RULES}/preview/{kind}/", form))
    assert not Rule.objects.filter(name="Mine").exists()


def test_the_preview_replays_30_days_of_history_and_raises_nothing(owner, feed):
    records = [collapsed(timestamp=ago(days=days)) for days in (40, 20, 3)]
    feed(*records, *(diverse(timestamp=ago(days=days)) for days in (19, 18, 17)))
    seen = words(owner.get(f"{RULES}/preview/count/", rule_form("count", unless_usual=False)))
    assert "would have fired 2 times in the last 30 days, over 5 batches" in seen
    elsewhere = owner.get(f"{RULES}/preview/count/", rule_form("count", domain="other"))
    assert "No batch has had the domain “other”" in words(elsewhere)
    assert feed() == []


def test_a_preview_that_leaves_batches_out_says_so(owner, feed, monkeypatch):
    monkeypatch.setattr(preview, "MOST_BATCHES", 2)
    feed(collapsed(), diverse(), diverse())
    seen = words(owner.get(f"{RULES}/preview/count/", rule_form("count")))
    assert re.search("would not have fired since .*, over the latest 2 batches", seen)


@pytest.mark.parametrize("kind", CONDITIONS)
def test_the_preview_names_the_very_times_at_which_the_worker_fires(project, owner, kind):
    start = timezone.now() - timedelta(days=2)
    project.rules.filter(pk__in=[rule.pk for rule in rules.rules_of(project)]).delete()
    rule = Rule(project=project, name="Mine", kind=kind)
    rules.save(rule, "tests", start)
    wrong = {"phase_responses": ["7"] * 3, "expected": "8"}
    records = [diverse()] * 90 + [wrong] * 25 + [unmeasured()] * 25 + [collapsed()] * 3
    records += [converged()] * 9 + [diverse()] * 90
    arrivals = [start + timedelta(minutes=n + 100 * (n > 200)) for n in range(len(records))]
    store.save(
        project, list(map(partial(drafts.draft, project), map(shapes.read, records), arrivals))
    )
    indexing.catch_up(project)
    engine.evaluate(project)
    alerts = Alert.objects.order_by("-opened_at")
    episodes = preview.run(project, rule.condition, "", timezone.now()).episodes
    assert [(e.opened_at, e.resolved_at, e.cause) for e in episodes] == list(
        alerts.values_list("opened_at", "resolved_at", "cause")
    )
    assert alerts[0].cause in words(owner.get(f"{HOME}/alerts/{alerts[0].pk}/"))


def test_a_channel_s_secrets_are_shown_once_and_its_last_result_always(owner, listen):
    receiver = listen(500)
    added = owner.post(f"{CHANNELS}/add/", {"kind": "webhook", "target": receiver.url})
    channel = Channel.objects.get()
    assert channel.secret in words(added)
    failed = owner.post(f"{CHANNELS}/{channel.pk}/test/", follow=True)
    assert "Failing" in words(failed)
    assert re.search("Alerts are not reaching .*: Answered 500", words(owner.get(f"{HOME}/")))
    passed = owner.post(f"{CHANNELS}/{channel.pk}/test/", follow=True)
    assert re.search("Working .*: Answered 200 OK", words(passed))
    assert "not reaching" not in words(passed)
    assert receiver.types == ["test", "test"]
    for response in (failed, passed):
        assert "whsec_" not in response.text
        assert "s3cret-path" not in response.text


def test_text_can_be_switched_on_and_a_channel_removed(owner, feed, hook):
    path = f"{CHANNELS}/{hook().channel.pk}"
    feed(collapsed())
    switched = owner.post(f"{path}/", {"includes_text": "on"}, follow=True)
    assert re.search("With text .* 1 message waits", words(switched))
    assert "No channel yet" in words(owner.post(f"{path}/remove/", follow=True))


def test_a_bad_address_is_explained_beside_its_field(owner):
    response = owner.post(f"{CHANNELS}/add/", {"kind": "slack", "target": "#alerts"})
    assert "This is not an address such as" in words(response)


def test_the_chart_of_an_alert_shows_the_zoom_in_the_address(member, alert_path):
    zoom = {"since": "2026-01-05T10:00", "until": "2026-01-05T11:00", "tz": "Asia/Tokyo"}
    layout = member.get(alert_path, zoom).context["figure"]["layout"]
    shown = layout["xaxis"]["autorangeoptions"]
    assert shown["maxallowed"] - shown["minallowed"] == 3_600_000
    assert layout["meta"]["zone"] == "Asia/Tokyo"
    assert "rect" not in [shape["type"] for shape in layout["shapes"]]


def test_a_note_is_a_note_and_a_removed_channel_stays_in_the_timeline(owner, feed, hook, deliver):
    channel = hook().channel
    path = f"{HOME}/alerts/{feed(collapsed())[0]['id']}/"
    deliver()
    owner.post(f"{CHANNELS}/{channel.pk}/remove/")
    seen = words(owner.post(f"{path}act/", {"action": "note", "note": "Looking"}, follow=True))
    assert re.search(r"Note by owner Looking .*\(webhook, since removed\) Sent", seen)
    assert "Acknowledged" not in seen


def test_an_alert_says_that_its_rule_was_switched_off(project, owner, alert_path):
    rule = project.rules.get(kind="count")
    owner.post(f"{RULES}/{rule.pk}/", rule_form("count", is_enabled=False))
    seen = words(owner.get(alert_path))
    assert "The rule was switched off by owner." in seen
    assert "Resolved by" not in seen


def test_an_alert_names_what_its_batches_share_and_exports_them(member, feed):
    old, new = ({"tags": {"release": name, "region": "eu"}} for name in ("v1", HOSTILE))
    (alert,) = feed(*[diverse(**old)] * 12, *(collapsed(id=n, **new) for n in range(8)))
    page = member.get(alert["url"])
    assert f"Likeliest cause: the tag “release:{HOSTILE}”, which began" in words(page)
    assert HOSTILE not in page.text
    link = page.context["evidence"]["alerted_with"]["url"]
    assert len(member.get(link).context["batches"]) == 8
    lines = b"".join(member.get(f"{alert['url']}export/").streaming_content).splitlines()
    assert [str(json.loads(line)["id"]) for line in lines] == [str(n) for n in range(8)]


def test_a_rule_is_sent_to_chosen_channels_of_its_own_project(project, owner, other_api, hook):
    chosen, _ = hook().channel, hook()
    foreign = Project.objects.get(slug="other").channels.create(kind="slack", name="Theirs")
    refused = owner.post(f"{RULES}/new/share/", rule_form("share", channels=[foreign.pk]))
    assert "Select a valid choice" in words(refused)
    saved = owner.post(f"{RULES}/new/share/", rule_form("share", channels=[chosen.pk]), follow=True)
    assert f"Goes to “{chosen.name}”." in words(saved)


def test_a_rule_whose_only_channel_is_removed_goes_nowhere_and_pages_say_so(
    project, owner, feed, hook, deliver
):
    chosen, other = hook().channel, hook()
    form = rule_form("count", domain="coding", channels=[chosen.pk])
    owner.post(f"{RULES}/new/count/", form)
    (alert,) = feed(collapsed(domain="coding"))
    assert "“Mine” names no other, so it will go nowhere." in owner.get(f"{CHANNELS}/").text
    removed = owner.post(f"{CHANNELS}/{chosen.pk}/remove/", follow=True)
    assert "The rule “Mine” named no other, so it goes nowhere now." in words(removed)
    assert "only channel was removed" in words(owner.get(alert["url"]))

    path = f"{RULES}/{project.rules.get(name='Mine').pk}/"
    assert f"{chosen.name} (removed)" in words(owner.get(path))
    assert "its alerts go nowhere" in words(owner.post(path, form, follow=True))
    deliver()
    assert other.types == []
    owner.post(path, form | {"channels": []})
    deliver()
    assert other.types == ["firing"]


def test_a_rule_for_a_domain_that_nobody_sends_is_warned_of(owner, feed):
    feed(diverse(domain="d2"))
    form, warning = rule_form("count", domain="D2"), "sees none. Did you mean “d2”?"
    assert warning in words(owner.get(f"{RULES}/preview/count/", form))
    assert warning in words(owner.post(f"{RULES}/new/count/", form, follow=True))
    feed(diverse(domain="D2"))
    listed = words(owner.get(f"{RULES}/"))
    assert (warning in listed, "In “D2”, a rule for that domain stands in" in listed) == (
        False,
        True,
    )


def test_every_page_warns_once_every_channel_is_paused(owner, hook):
    for channel in [hook().channel, hook().channel]:
        assert "Every channel is paused" not in words(owner.get(f"{HOME}/"))
        owner.post(f"{CHANNELS}/{channel.pk}/pause/")
    assert "Every channel is paused" in words(owner.get(f"{HOME}/"))


def test_reminders_do_not_push_notes_off_the_timeline(
    member, feed, only_rule, hook, deliver, skip_time, monkeypatch
):
    monkeypatch.setattr(alerts_screen, "TIMELINE_MESSAGES", 3)
    only_rule("count", remind_minutes=1)
    hook()
    (alert,) = feed(collapsed())
    member.post(f"{alert['url']}act/", {"action": "note", "note": "It is the cache"})
    for _ in range(5):
        skip_time(minutes=2)
        deliver()
    seen = words(member.get(alert["url"]))
    assert ("It is the cache" in seen, seen.count("Reminder message")) == (True, 3)


def test_a_channel_is_edited_and_paused_without_showing_its_address(project, owner, hook, listen):
    path, new = f"{CHANNELS}/{hook().channel.pk}/", listen()
    assert "s3cret-path" not in owner.get(path).text
    assert "This is not an address" in words(owner.post(path, {"target": "#alerts"}))
    owner.post(path, {"name": "Pager", "target": new.url})
    assert "Pager Webhook Paused" in words(owner.post(f"{path}pause/", follow=True))
    owner.post(f"{path}resume/")
    assert Channel.objects.get().target == new.url
    _added, edited, *rest = project.changes.order_by("pk").values_list("text", flat=True)
    assert edited.endswith("It has a new address.")
    assert rest == ["Paused the channel “Pager”.", "Resumed the channel “Pager”."]
