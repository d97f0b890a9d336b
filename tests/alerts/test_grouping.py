"""What goes out together, in which order, and what it says."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.alerts import grouping
from dashboard.alerts.models import Message
from tests.support.records import ago, collapsed, diverse

DOMAINS = [f"domain-{n}" for n in range(30)]


def episode(domain):
    return [collapsed(domain=domain), *[diverse(domain=domain)] * 3]


def told(receiver):
    return [(r.json["type"][6:], r.json["data"]["domain"]) for r in receiver.requests]


def test_thirty_domains_are_one_message_to_people_and_thirty_to_a_webhook(
    feed, hook, mailbox, deliver
):
    chats, box, webhook = [hook(kind=k) for k in ("slack", "discord", "teams")], mailbox(), hook()
    assert len(feed(*(collapsed(domain=name) for name in DOMAINS))) == 30
    deliver()
    texts = [r.body.decode() for chat in chats for r in chat.requests]
    texts += [mail.get_content() for mail in box.mails]
    assert [set(re.findall(r"domain-\d+", text)) for text in texts] == [set(DOMAINS)] * 4
    assert box.mails[0]["Subject"] == "Firing: 30 alerts (default)"
    assert told(webhook) == [("firing", name) for name in DOMAINS]


def test_alerts_that_trickle_in_are_gathered_for_a_few_seconds(feed, hook, deliver, monkeypatch):
    receiver, now = hook(kind="slack"), timezone.now
    feed(collapsed(domain="first"))
    deliver()
    sent_at = Message.objects.get().last_attempt_at
    with monkeypatch.context() as frozen:
        frozen.setattr(timezone, "now", lambda: sent_at)
        for name in DOMAINS[:3]:
            feed(collapsed(domain=name))
            deliver()
    assert len(receiver.requests) == 1
    monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(seconds=3))
    deliver()
    assert receiver.requests[1].json["text"].startswith("Firing: 3 alerts")


def test_a_list_that_is_too_long_says_how_many_it_leaves_out(feed, mailbox, deliver):
    box = mailbox()
    feed(*(collapsed(domain=f"{name}-{'x' * 150}") for name in DOMAINS))
    deliver()
    text = box.mails[0].get_content()
    assert f"And {30 - text.count('•')} more." in text


def test_a_group_stays_the_same_through_a_crash_and_a_retry(feed, mailbox, deliver, skip_time):
    box = mailbox("451 Try later")
    feed(collapsed(domain="a"), collapsed(domain="b"))
    grouping.take(box.channel)  # A worker got this far, and died.
    deliver()
    feed(collapsed(domain="c"))
    for _ in range(2):
        skip_time(seconds=4)
        deliver()
    failed, newer, again = box.mails
    assert (failed["Message-ID"], failed.get_content()) == (
        again["Message-ID"],
        again.get_content(),
    )
    assert newer["Subject"] == "Firing: Diversity collapse in c (default)"
    assert {message.state for message in Message.objects.all()} == {"sent"}


@pytest.mark.usefixtures("each_collapse")
def test_a_new_alert_goes_before_a_backlog_and_each_domain_keeps_its_order(feed, hook, deliver):
    receiver = hook()
    feed(*episode("a"), *episode("b"), collapsed(domain="b"))
    feed(collapsed(domain="real"))
    deliver()
    assert told(receiver) == [
        *(("firing", "real"), ("firing", "a"), ("firing", "b")),
        *(("resolved", "b"), ("firing", "b"), ("resolved", "a")),
    ]


@pytest.mark.parametrize(("answer", "tries"), [(500, 1), ((429, {"Retry-After": 900}), 0)])
def test_a_new_alert_waits_for_a_rate_limit_but_not_for_anothers_retry(
    feed, hook, deliver, answer, tries
):
    receiver = hook(answer)
    feed(collapsed(domain="stuck"))
    Message.objects.update(attempts=20)
    deliver()
    feed(collapsed(domain="real"))
    deliver()
    assert told(receiver).count(("firing", "real")) == tries


@pytest.mark.usefixtures("each_collapse")
def test_a_message_says_how_usual_it_was_in_the_domain(api, feed, mailbox, deliver):
    box = mailbox()
    api.send(*[collapsed(timestamp=ago(hours=hours)) for hours in (2, 25)])
    api.send(diverse(timestamp=ago(hours=3)), diverse(timestamp=ago(hours=3), domain="other"))
    feed(collapsed())
    deliver()
    assert "In the day before, 1 of 2 batches collapsed." in box.mails[0].get_content()


@pytest.mark.usefixtures("each_collapse")
def test_a_message_says_where_the_ideas_are_an_estimate(feed, hook, mailbox, deliver):
    box, webhook = mailbox(), hook()
    feed(collapsed(), diverse(collapsed=True))
    deliver()
    assert "The ideas are an estimate (≈) in 1 of them." in box.mails[0].get_content()
    assert webhook.requests[0].json["data"]["estimated"] == 1


@pytest.mark.usefixtures("each_collapse")
def test_a_message_says_how_many_how_compared_whether_wrong_and_since_when(
    feed, hook, mailbox, deliver
):
    box, webhook = mailbox(), hook()
    wrong = {"phase_responses": ["The answer is 26."] * 3, "expected": "18"}
    (alert,) = feed(wrong, wrong, collapsed())
    deliver()
    grades = "The answers were all wrong in 2 and not graded in 1"
    assert (
        f"3 batches collapsed, since {alert['opened_at'][:16].replace('T', ' ')} UTC. "
        f"The 3 batches were compared by final answer in 2 and wording in 1. {grades}."
    ) in box.mails[0].get_content()
    assert webhook.requests[0].json["data"]["summary"] == f"3 batches collapsed. {grades}"


@pytest.mark.usefixtures("each_collapse")
@pytest.mark.parametrize(
    ("second", "is_named"), [("grpo-7", True), ("other", False), (None, False)]
)
def test_a_message_names_the_run_if_all_batches_are_of_it(feed, mailbox, deliver, second, is_named):
    box = mailbox()
    feed(collapsed(run="grpo-7"), collapsed(run=second))
    deliver()
    assert ('batches were of the run "grpo-7" and' in box.mails[0].get_content()) is is_named
