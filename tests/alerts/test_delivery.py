import socket
import time
from contextlib import suppress
from email.utils import formatdate
from threading import Thread

import pytest
from django.utils import timezone
from standardwebhooks import Webhook

from dashboard.alerts import actions, channel_changes, delivery, engine, outbox, queries, rules
from dashboard.alerts.channels import deadline
from dashboard.alerts.models import Alert, Channel, Message
from dashboard.work import queue
from dashboard.work.models import Due
from tests.support.queries import count_queries
from tests.support.records import collapsed, diverse
from tests.support.server import eventually

HEALTHY = [diverse()] * 3


def states():
    return list(Message.objects.order_by("pk").values_list("state", flat=True))


def seconds_to_wait():
    channel = Channel.objects.get()
    return (Due.objects.get(job="delivery").due_at - channel.last_attempt_at).total_seconds()


def test_a_webhook_says_which_domain_how_bad_and_since_when_and_is_signed(feed, hook, deliver):
    receiver = hook()
    (alert,) = feed(collapsed(domain="coding"), collapsed(domain="coding"))
    deliver()
    (request,) = receiver.requests
    payload = Webhook(receiver.channel.secret).verify(request.body, request.headers)
    assert payload["type"] == "alert.firing"
    assert payload["data"] == {
        "project": "default",
        "title": "Firing: Diversity collapse in coding (default)",
        "id": alert["id"],
        "rule": "Diversity collapse",
        "kind": "count",
        "domain": "coding",
        "state": "open",
        "batches": 2,
        "opened_at": alert["opened_at"],
        "resolved_at": None,
        "estimated": 0,
        "likely_cause": "There are no healthy batches to compare with, so no cause can be shown.",
        "summary": "2 batches collapsed",
        "url": f"http://127.0.0.1:8000/p/default/alerts/{alert['id']}/",
    }


def test_links_carry_a_sub_path_once(feed, hook, deliver, settings):
    settings.BASE_URL = "https://example.com/div"
    receiver = hook()
    (alert,) = feed(collapsed())
    deliver()
    url = f"https://example.com/div/p/default/alerts/{alert['id']}/"
    assert receiver.requests[0].json["data"]["url"] == alert["url"] == url


def test_500_collapsed_batches_are_one_alert_and_one_message_for_each_channel(
    feed, hook, mailbox, deliver
):
    receivers, box = [hook(kind=kind) for kind in ("webhook", "slack", "discord")], mailbox()
    for _ in range(5):
        alerts = feed(*[collapsed()] * 100)
        deliver()
    assert [alert["batches"] for alert in alerts] == [500]
    assert [len(receiver.requests) for receiver in receivers] == [1, 1, 1]
    assert len(box.mails) == 1


def test_a_channel_gets_the_alerts_of_rules_made_after_it(feed, hook, only_rule, deliver):
    receiver = hook()
    only_rule("share", minimum=2)
    feed(collapsed(), collapsed())
    deliver()
    assert receiver.requests[0].json["data"]["rule"] == "High collapse rate"


def test_retries_keep_their_id_their_body_and_their_order(feed, hook, deliver, skip_time):
    receiver = hook(500, (429, {"Retry-After": 120}))
    feed(collapsed())
    deliver()
    feed(collapsed(), *HEALTHY)
    for seconds, attempts in ((2, 2), (60, 2), (61, 4)):
        skip_time(seconds=seconds)
        deliver()
        assert len(receiver.requests) == attempts
    assert receiver.types == ["firing"] * 3 + ["resolved"]
    assert len({(r.headers["webhook-id"], r.body) for r in receiver.requests}) == 2
    assert not Channel.objects.get().is_failing


@pytest.mark.parametrize(
    ("kind", "answer", "low", "high"),
    [
        ("webhook", (503, {"Retry-After": 90}), 90, 90),
        ("slack", (429, {"Retry-After": 30}), 30, 30),
        ("discord", (429, {}, b'{"retry_after": 12.5}'), 12.5, 12.5),
        ("discord", (429, {"Retry-After": 8}, b"<html>"), 8, 8),
        ("webhook", (429, {"Retry-After": "1e99"}), 86_400, 86_400),
        # The usual second, which may be over before a busy machine has noted the attempt.
        *(("webhook", (429, {"Retry-After": bad}), 0.75, 4) for bad in ("soon", "nan", "-5")),
    ],
)
def test_the_receiver_says_how_long_to_wait(feed, hook, deliver, kind, answer, low, high):
    hook(answer, kind=kind)
    feed(collapsed())
    deliver()
    assert low <= seconds_to_wait() <= high


def test_retry_after_may_be_a_date(feed, hook, deliver):
    hook((503, {"Retry-After": formatdate(time.time() + 600, usegmt=True)}))
    feed(collapsed())
    deliver()
    assert 500 < seconds_to_wait() <= 600


def test_the_back_off_doubles_up_to_five_minutes_with_jitter():
    for attempts, middle in ((1, 1), (2, 2), (5, 16), (10, 300), (5_000, 300)):
        waits = {delivery.back_off(attempts).total_seconds() for _ in range(20)}
        assert len(waits) > 1
        assert 0.75 * middle <= min(waits) <= max(waits) <= 1.25 * middle


def test_a_refused_message_about_an_alert_that_is_over_is_dropped(project, feed, hook, deliver):
    receiver = hook(400)
    feed(collapsed(), *HEALTHY)
    deliver()
    assert states() == ["failed"]
    assert [c.last_result for c in queries.status(project).failing_channels] == [
        "Answered 400 Bad Request."
    ]
    feed(collapsed(domain="another"))
    deliver()
    assert receiver.types == ["firing", "firing"]
    assert queries.status(project).failing_channels == []
    receiver.channel.delete()
    assert queries.failed_delivery_count(project) == 1


@pytest.mark.parametrize(("kind", "status"), [("webhook", 410), ("slack", 404), ("discord", 404)])
def test_a_channel_that_is_gone_is_off_until_a_test_succeeds(feed, hook, deliver, kind, status):
    receiver = hook(status, kind=kind)
    feed(collapsed(domain="a"), collapsed(domain="b"))
    deliver()
    feed(collapsed(domain="c"))
    deliver()
    assert (len(receiver.requests), "pending" in states()) == (1, False)
    for _ in range(2):
        assert channel_changes.send_test(receiver.channel).failure is None
        deliver()
    assert states()[2:] == ["sent"] * 3


def test_an_open_alert_is_never_given_up(feed, hook, deliver, skip_time):
    receiver = hook(*[500] * 5)
    feed(collapsed())
    for _ in range(6):
        deliver()
        skip_time(days=1)
    assert (receiver.types, states()) == (["firing"] * 6, ["sent"])


@pytest.mark.parametrize(("status", "heard"), [(500, []), (504, ["firing", "resolved"])])
def test_an_alert_that_is_long_over_is_told_only_to_whoever_may_have_heard_of_it(
    project, feed, hook, deliver, skip_time, status, heard
):
    receiver = hook(status)
    feed(collapsed(), *HEALTHY)
    deliver()
    skip_time(minutes=61)
    deliver()
    assert receiver.types[1:] == heard
    assert queries.failed_delivery_count(project) == (not heard)


@pytest.mark.parametrize("status", [401, 404])
def test_a_refused_alert_arrives_once_the_channel_takes_another(feed, hook, deliver, status):
    receiver = hook(status)
    feed(collapsed(domain="refused"))
    deliver()
    feed(collapsed(domain="next"))
    deliver()
    assert [each.json["data"]["domain"] for each in receiver.requests[1:]] == ["next", "refused"]
    assert Channel.objects.get().state == "working"


def test_a_refused_alert_is_offered_again_by_itself(project, feed, hook, deliver, skip_time):
    receiver = hook(404, 404)
    feed(collapsed())
    for seconds, attempts in ((0, 1), (20, 1), (20, 2), (80, 3)):
        skip_time(seconds=seconds)
        deliver()
        assert len(receiver.requests) == attempts
    assert (states(), queries.failed_delivery_count(project)) == (["sent"], 1)


@pytest.mark.parametrize("status", [400, 410])
def test_an_incident_is_closed_once_its_channel_works_again(feed, hook, deliver, skip_time, status):
    receiver = hook(202, status, kind="pagerduty")
    for records in ([collapsed()], HEALTHY):
        feed(*records)
        deliver()
        skip_time(days=3)
    channel_changes.send_test(receiver.channel)
    deliver()
    opened, *_, closed = (each.json for each in receiver.requests)
    assert (closed["event_action"], closed["dedup_key"]) == ("resolve", opened["dedup_key"])
    assert (len(receiver.requests), states()) == (5, ["sent", "sent"])


def test_a_mail_server_that_is_slow_to_accept_gets_one_copy(feed, mailbox, deliver, monkeypatch):
    monkeypatch.setattr(deadline, "STEP_SECONDS", 0.5)
    box = mailbox()
    box.seconds_to_accept = 1
    feed(collapsed())
    deliver()
    assert (len(box.mails), states()) == (1, ["sent"])


def test_a_chat_that_is_slow_to_answer_gets_one_copy(feed, hook, deliver, monkeypatch):
    monkeypatch.setattr(deadline, "STEP_SECONDS", 0.5)
    receiver = hook(lambda handler: time.sleep(1) or handler.reply(200), kind="slack")
    feed(collapsed())
    deliver()
    assert (len(receiver.requests), states()) == (1, ["sent"])


def test_a_receiver_that_is_down_is_tried_again(project, feed, listen, deliver):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        channel_changes.add(
            project, "webhook", f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        )
        feed(collapsed())
        deliver()
    assert (states(), Channel.objects.get().last_result) == (["pending"], "Connection refused.")


def test_a_receiver_that_trickles_its_answer_is_cut_off(feed, hook, deliver, monkeypatch):
    def trickle(handler):
        with suppress(OSError):
            while not receiver.closing.wait(0.05):
                handler.wfile.write(b"H")

    monkeypatch.setattr(deadline, "STEP_SECONDS", 0.3)
    receiver = hook(trickle)
    feed(collapsed())
    deliver()
    assert Channel.objects.get().last_result == "No answer within 0.3 seconds."


def test_the_lease_of_a_dead_worker_only_delays_a_message(feed, hook, deliver, skip_time):
    receiver = hook()
    feed(collapsed())
    Due.objects.filter(job="delivery").update(leased_until=timezone.now() + queue.LEASE)
    deliver()
    assert receiver.types == []
    skip_time(seconds=queue.LEASE.total_seconds())
    deliver()
    assert receiver.types == ["firing"]


def test_an_alert_is_not_stored_without_its_messages(api, project, hook, monkeypatch):
    hook()
    api.send(collapsed())
    with monkeypatch.context() as patched:
        patched.setattr(outbox, "new_uid", lambda: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            engine.evaluate(project)
    assert (Alert.objects.count(), Due.objects.filter(job="alerts").count()) == (0, 1)
    engine.evaluate(project)
    assert (Alert.objects.count(), Message.objects.count()) == (1, 1)


@pytest.mark.usefixtures("each_collapse")
def test_a_mute_holds_until_its_time_also_for_later_alerts(feed, hook, deliver, skip_time):
    receiver = hook()
    feed(collapsed())
    deliver()
    actions.mute(Alert.objects.get(), "tests", 60)
    feed(collapsed(), *HEALTHY, collapsed(), *HEALTHY, collapsed())
    skip_time(minutes=59)
    deliver()
    assert receiver.types == ["firing", "resolved"]
    skip_time(minutes=2)
    deliver()
    deliver()
    assert receiver.types == ["firing", "resolved", "firing"]


@pytest.mark.usefixtures("each_collapse")
def test_a_mute_covers_one_domain_and_ending_it_announces_what_is_open(feed, hook, deliver):
    feed(collapsed(domain="a"), *[diverse(domain="a")] * 3)
    receiver, first = hook(), Alert.objects.get()
    actions.mute(first, "tests", 60)
    feed(collapsed(domain="a"), collapsed(domain="b"))
    deliver()
    actions.mute(first, "tests", 0)
    deliver()
    assert [request.json["data"]["domain"] for request in receiver.requests] == ["b", "a"]


def test_reminders_pause_in_a_mute_and_stop_on_acknowledgement(
    feed, hook, only_rule, deliver, skip_time
):
    def sent_after(minutes):
        skip_time(minutes=minutes)
        deliver()
        return len(receiver.requests)

    receiver = hook()
    only_rule("count", remind_minutes=30)
    feed(collapsed())
    assert [sent_after(minutes) for minutes in (0, 29, 2, 200)] == [1, 1, 2, 3]
    actions.mute(Alert.objects.get(), "tests", 120)
    assert [sent_after(minutes) for minutes in (100, 21)] == [3, 4]
    actions.acknowledge(Alert.objects.get(), "tests")
    assert sent_after(500) == 4
    assert receiver.types == ["firing"] + ["reminder"] * 3


def test_reminders_do_not_pile_up_behind_a_dead_receiver(
    project, feed, hook, only_rule, deliver, skip_time
):
    receiver = hook()
    only_rule("count", remind_minutes=1)
    feed(collapsed())
    deliver()
    for _ in range(5):
        skip_time(minutes=2)
        engine.evaluate(project)
    deliver()
    assert receiver.types == ["firing", "reminder"]


def test_deleting_a_rule_tells_the_channels_that_its_alert_is_over(project, feed, hook, deliver):
    receiver = hook()
    feed(collapsed())
    deliver()
    rules.delete(project.rules.get(kind="count"), "tests")
    deliver()
    assert receiver.types == ["firing", "resolved"]
    assert Alert.objects.get().resolution == "The rule was deleted by tests"


def test_more_idle_channels_cost_the_dispatcher_no_more_queries(feed, hook, deliver):
    def queries_with_another_channel(domain):
        hook()
        feed(collapsed(domain=domain))
        deliver()
        return count_queries(delivery.dispatch)

    assert queries_with_another_channel("a") == queries_with_another_channel("b")


@pytest.mark.django_db(transaction=True)
def test_a_hung_channel_holds_up_no_other_and_racing_senders_send_once(feed, hook):
    hung, receiver = hook(), hook()
    hung.answers.append(hung.hang)
    feed(collapsed(), *HEALTHY)
    rivals = [Thread(target=delivery._run, args=[receiver.channel.pk]) for _ in range(3)]
    for rival in rivals:
        rival.start()
    delivery.dispatch()
    eventually(lambda: hung.requests and states().count("sent") == 2)
    assert Channel.objects.get(pk=hung.channel.pk).last_attempt_at is None
    hung.closing.set()
    for sender in [*rivals, *delivery._senders.values()]:
        sender.join()
    assert receiver.types == ["firing", "resolved"]
