"""Routing, and channels that come, change and go while an alert is open."""

import pytest
from django.core.management import CommandError, call_command

from dashboard.alerts import actions, channel_changes, rules
from dashboard.alerts.models import Alert, Channel, Message
from tests.support.records import collapsed, diverse

HEALTHY = [diverse()] * 3


def route(project, *receivers):
    rule = rules.rules_of(project)[0]
    rule.channel_ids = [receiver.channel.pk for receiver in receivers]
    rules.save(rule, "tests")


def test_a_rule_tells_its_channels_and_each_that_was_told_hears_the_end(
    project, feed, hook, deliver
):
    first, second, never = hook(), hook(), hook()
    route(project, first)
    feed(collapsed())
    deliver()
    route(project, second)
    deliver()
    feed(*HEALTHY)
    deliver()
    assert [first.types, second.types, never.types] == [["firing", "resolved"]] * 2 + [[]]


def test_channels_on_one_host_get_names_that_tell_them_apart(project, listen):
    hooks = [channel_changes.add(project, "webhook", f"http://127.0.0.1:9/{n}") for n in range(2)]
    assert [each.name for each in hooks] == ["127.0.0.1:9", "127.0.0.1:9 (2)"]
    channel_changes.edit(hooks[1], "http://127.0.0.1:7/", hooks[1].name, False)
    assert hooks[1].name == "127.0.0.1:7"


def test_a_channel_added_during_an_alert_is_told_once_but_not_in_a_mute(
    feed, hook, deliver, skip_time
):
    early = hook()
    feed(collapsed(), collapsed(domain="muted"))
    deliver()
    actions.mute(Alert.objects.get(domain="muted"), "tests", 60)
    late = hook()
    deliver()
    assert late.types == ["firing"]
    skip_time(minutes=61)
    feed(*HEALTHY)
    deliver()
    assert sorted(early.types) == sorted(late.types) == ["firing", "firing", "resolved"]


@pytest.mark.parametrize("old_answer", [200, 400, 410, 500])
def test_a_new_address_is_told_once_whatever_became_of_the_old(
    feed, hook, listen, deliver, old_answer
):
    old, new = hook(old_answer), listen()
    feed(collapsed())
    deliver()
    for _ in range(2):
        channel_changes.edit(old.channel, new.url, old.channel.name, False)
        deliver()
    feed(*HEALTHY)
    deliver()
    assert (old.types, new.types) == (["firing"], ["firing", "resolved"])
    assert Channel.objects.get().name == f"127.0.0.1:{new.port}"


def test_a_paused_channel_hears_nothing_and_then_only_what_still_matters(feed, hook, deliver):
    receiver = hook()
    feed(collapsed())
    deliver()
    channel_changes.pause(receiver.channel)
    feed(
        *HEALTHY, collapsed(domain="over"), *[diverse(domain="over")] * 3, collapsed(domain="open")
    )
    deliver()
    assert receiver.types == ["firing"]
    channel_changes.resume(receiver.channel)
    deliver()
    domains = [request.json["data"]["domain"] for request in receiver.requests]
    assert receiver.types == ["firing", "firing", "resolved"]
    assert domains == ["_default", "open", "_default"]


def test_a_removed_channel_keeps_its_history_and_loses_its_secrets(project, feed, hook, deliver):
    receiver = hook()
    feed(collapsed())
    deliver()
    feed(*HEALTHY)
    channel_changes.remove(receiver.channel)
    deliver()
    assert [message.state for message in Message.objects.order_by("pk")] == ["sent", "skipped"]
    kept = Message.objects.first().channel
    assert (kept.name, kept.target, kept.secret) == (receiver.channel.name, "", "")
    assert channel_changes.add(project, "webhook", receiver.url).pk != kept.pk


def test_commands_list_channels_without_secrets_and_remove_one(project, listen, capsys):
    first, second = (channel_changes.add(project, "slack", listen().url, "Ops") for _ in range(2))
    call_command("list_channels")
    listed = capsys.readouterr().out
    assert (listed.count("Ops"), "s3cret" in listed) == (2, False)
    for meant, cause in (("Ops", "2 channels match"), ("Nobody", "no such channel")):
        with pytest.raises(CommandError, match=cause):
            call_command("remove_channel", meant)
    call_command("remove_channel", str(first.pk))
    assert list(project.channels.all()) == [second]
    assert project.changes.latest("pk").text == "Removed the channel “Ops”."
