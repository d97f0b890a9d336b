"""A new kind of rule or of channel is one file and one line. This adds a toy of each to a copy."""

import shutil
import sys

from tests.alerts.receivers import Receiver
from tests.support.load import signed_in
from tests.support.records import diverse
from tests.support.server import ROOT, Server, eventually
from tests.support.templates import copy_sqlite

RULE = """
from dataclasses import dataclass

from dashboard.alerts.conditions.base import Condition, parameter


@dataclass(frozen=True)
class TooDiverse(Condition):
    title, purpose = "Too diverse", "The students have nothing in common."
    fires_when, recovers_when = "a batch is too diverse", "one is not"
    percent: float = parameter(90.0, "More than (%)")

    def value(self, observation):
        return 100 * (observation.normalised or 0) > self.percent

    def is_breached(self, evidence, now):
        return bool(evidence.marks and evidence.marks[-1].value)

    def is_recovered(self, evidence, now):
        return not self.is_breached(evidence, now)

    def cause(self, evidence, now):
        return "A batch was too diverse"
"""
CHANNEL = """
from dashboard.alerts.channels.posting import Poster


class PlainText(Poster):
    title = "Plain text"

    def send(self, channel, message):
        return self.post(channel.target, message.title.encode())
"""


def add(folder, name, source, after):
    (folder / f"{name}.py").write_text(source)
    listing = folder / "__init__.py"
    listing.write_text(listing.read_text().replace(f'"{after}",', f'"{after}", "{name}",'))


def test_a_toy_rule_reaches_a_toy_channel_with_no_other_change(tmp_path):
    copy = tmp_path / "source"
    for name in ("dashboard", "templates", "static"):
        shutil.copytree(ROOT / name, copy / name)
    shutil.copy(ROOT / "manage.py", copy)
    add(copy / "dashboard/alerts/conditions", "too_diverse", RULE, after="silence")
    add(copy / "dashboard/alerts/channels", "plain_text", CHANNEL, after="email")
    server = Server(tmp_path, DATABASE_URL="", DIVERSITY_WEBHOOK_ALLOW="127.0.0.1")
    server.program = (sys.executable, copy / "manage.py")
    copy_sqlite(tmp_path / "data" / "dashboard.sqlite3")
    with server, Receiver() as receiver:
        owner, settings = signed_in(server), "/p/default/settings"
        form = f"{settings}/rules/new/too_diverse/"
        assert b"More than (%)" in owner.get(form).data
        owner.submit(form, name="Toy", percent=50, is_enabled="on")
        channels = f"{settings}/channels/"
        owner.submit(channels, f"{channels}add/", kind="plain_text", target=receiver.url)
        server.api("batches", diverse(domain="poems"))
        eventually(lambda: receiver.requests)
        assert server.api("alerts")["results"][0]["kind"] == "too_diverse"
    assert receiver.requests[0].body == b"Firing: Toy in poems (default)"
