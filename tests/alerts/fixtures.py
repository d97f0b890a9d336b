import shutil
import ssl
import subprocess
from contextlib import ExitStack
from dataclasses import asdict
from datetime import timedelta
from ipaddress import ip_network

import pytest
from django.utils import timezone

from dashboard.alerts import channel_changes, delivery, engine, rules
from dashboard.alerts.channels import deadline
from dashboard.alerts.conditions import CONDITIONS
from dashboard.alerts.environment import Allowed, MailServer
from dashboard.alerts.models import Channel, Rule
from tests.alerts.receivers import ROUTING_KEY, Mailbox, Receiver


@pytest.fixture
def feed(api, project):
    """Send records, run the rules, and return the project's alerts, oldest first."""

    def send(*records):
        if records:
            api.send(*records)
        engine.evaluate(project)
        return api.get("alerts", limit=1000)["results"][::-1]

    return send


@pytest.fixture
def only_rule(project):
    """Replace the project's rules with one."""

    def replace(kind, domain="", remind_minutes=None, **parameters):
        for rule in rules.rules_of(project):
            rules.delete(rule, "tests")
        condition = CONDITIONS[kind](**parameters)
        rule = Rule(project=project, name=condition.title, kind=kind, domain=domain)
        rule.parameters, rule.remind_minutes = asdict(condition), remind_minutes
        rules.save(rule, "tests")
        return rule

    return replace


@pytest.fixture
def each_collapse(only_rule):
    """A rule that fires on every collapse, however usual they are."""
    return only_rule("count", unless_usual=False, unless_wrong=False)


@pytest.fixture
def listen(settings):
    """Start an HTTP receiver, which channels may reach."""
    settings.WEBHOOK_ALLOW = Allowed(networks=(ip_network("127.0.0.1"),))
    with ExitStack() as stack:
        yield lambda *answers, **options: stack.enter_context(Receiver(*answers, **options))


@pytest.fixture
def hook(project, listen):
    """Start a receiver and add it as a channel."""

    def add(*answers, kind="webhook", includes_text=False):
        receiver = listen(*answers)
        url = f"{receiver.url}?routing_key={ROUTING_KEY}" if kind == "pagerduty" else receiver.url
        receiver.channel = channel_changes.add(project, kind, url, "", includes_text)
        return receiver

    return add


@pytest.fixture
def mailbox(project, settings):
    """Start a mail server and add an email channel that uses it."""
    with ExitStack() as stack:

        def add(*answers, to="ops@example.com", scheme="smtp", login=(), text=False, **options):
            box = stack.enter_context(Mailbox(*answers, **options))
            sender = "Alerts <alerts@example.com>"
            settings.MAIL_SERVER = MailServer(scheme, "127.0.0.1", box.port, sender, *login)
            box.channel = channel_changes.add(project, "email", to, "", text)
            return box

        yield add


@pytest.fixture
def skip_time(monkeypatch):
    """Move Django's clock on."""

    def skip(**length):
        now = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(**length))

    return skip


@pytest.fixture
def deliver(project):
    """Do what the worker would do now, in this thread."""

    def run():
        engine.evaluate_next()
        for pk in Channel.objects.values_list("pk", flat=True):
            delivery.drain(pk)

    return run


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    if shutil.which("openssl") is None:
        pytest.skip("a test certificate needs openssl")
    key, path = (tmp_path_factory.mktemp("tls") / name for name in ("key.pem", "certificate.pem"))
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=DNS:hooks.test,IP:127.0.0.1"]
    files = ["-keyout", key, "-out", path]
    subprocess.run([*command.split(), *names, *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path, key)
    return path, context


@pytest.fixture
def trusted_tls(certificate, monkeypatch):
    """A server's TLS context, whose certificate the channels trust."""
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    deadline.tls.cache_clear()
    yield certificate[1]
    deadline.tls.cache_clear()
