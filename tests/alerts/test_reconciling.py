"""Whatever happens, each working channel ends up knowing what is true, and hears it once."""

import json
import random
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.alerts import actions, channel_changes, grouping, rules
from dashboard.alerts.models import Alert, Channel
from tests.support.records import collapsed, diverse

DOMAINS = ["north", "south"]


class Listener:
    """A real receiver that can be broken. It keeps what it has accepted."""

    def __init__(self, receiver):
        self.receiver, self.status, self.accepted = receiver, 200, []
        receiver.answers += [self.answer] * 1_000

    def answer(self, handler):
        if self.status == 200:
            self.accepted.append(json.loads(self.receiver.requests[-1].body))
        handler.reply(self.status)

    @property
    def channel(self):
        return Channel.objects.get(pk=self.receiver.channel.pk)

    def heard(self):
        """Return (kind, alert's name) for all that was accepted, in order."""
        found = []
        for body in self.accepted:
            if "type" in body:
                text, kind = body["data"]["summary"], body["type"].removeprefix("alert.")
            else:
                text, kind = body["blocks"][1]["text"]["text"], body["text"].split(":")[0].lower()
            found += [(kind, word) for word in text.split("~")[1::2]]
        return found


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(n, marks=pytest.mark.slow) for n in range(4, 60))]
)
def test_each_working_channel_knows_the_truth_and_has_heard_it_once(
    project, feed, hook, deliver, each_collapse, monkeypatch, seed
):
    draw, clock = random.Random(seed), [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: clock[0])
    # A list of alerts names no ids, so each alert's own text gives it a name.
    monkeypatch.setattr("dashboard.alerts.alert_writer._summary", lambda alert, _: name_of(alert))
    listeners = [Listener(hook(kind=kind)) for kind in ("webhook", "slack", "slack")]

    def an_alert():
        return draw.choice([*Alert.objects.order_by("pk")] or [None])

    def change_rule():
        rule = project.rules.get()
        chosen = draw.sample(listeners, draw.randint(0, 2))
        rule.channel_ids = [each.channel.pk for each in chosen]
        rule.parameters["recover_after"] = draw.choice([3, 3, 3, 2])
        rules.save(rule, "tests")

    def wait(seconds):
        clock[0] += timedelta(seconds=seconds)

    def mend(listener):
        listener.status = 200
        if listener.channel.is_disabled:
            channel_changes.send_test(listener.channel)

    steps = [
        *[lambda: feed(collapsed(domain=draw.choice(DOMAINS)))] * 3,
        *[lambda: feed(*[diverse(domain=draw.choice(DOMAINS))] * 3)] * 2,
        *[deliver] * 5,
        *[lambda: wait(draw.choice([5, 400, 1_000, 5_000, 100_000]))] * 2,
        lambda: (alert := an_alert()) and actions.mute(alert, "tests", draw.choice([0, 10, 90])),
        lambda: (alert := an_alert()) and actions.resolve(alert, "tests"),
        lambda: (alert := an_alert()) and actions.acknowledge(alert, "tests"),
        *[lambda: setattr(draw.choice(listeners), "status", draw.choice([401, 404, 410, 500]))] * 2,
        lambda: mend(draw.choice(listeners)),
        lambda: channel_changes.pause(draw.choice(listeners).channel),
        lambda: channel_changes.resume(draw.choice(listeners).channel),
        change_rule,
        # A worker takes up a message and is killed before it sends it.
        lambda: grouping.take(draw.choice(listeners).channel),
    ]
    for round_ in range(3):
        for _ in range(20):
            wait(1)
            draw.choice(steps)()
        working = listeners if round_ == 2 else draw.sample(listeners, 2)
        for listener in working:
            mend(listener)
            if listener.channel.is_paused:
                channel_changes.resume(listener.channel)
        for _ in range(12):
            wait(400)
            deliver()
        for listener in working:
            check(listener)


def name_of(alert):
    return f"~{alert.domain}-{alert.opened_at:%j%H%M%S}~"


def check(listener):
    heard, channel = listener.heard(), listener.channel
    assert [each for each, count in Counter(heard).items() if count > 1] == []
    believed = {name: kind for kind, name in heard}
    for alert in Alert.objects.all():
        name = name_of(alert).strip("~")
        if alert.resolved_at:
            assert believed.get(name) in (None, "resolved")
            assert believed.get(name) is None or ("firing", name) in heard
        elif alert.watch.rule.reaches(channel) and not alert.muted_until:
            assert believed.get(name) == "firing"
        else:
            assert believed.get(name) != "resolved"
