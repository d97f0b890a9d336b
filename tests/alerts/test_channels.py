import re
import socket

import pytest
from aiosmtpd.smtp import AuthResult
from django.apps import apps
from django.core.mail import send_mail
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import strategies as st

import dashboard.settings
from dashboard.alerts import channel_changes
from dashboard.alerts.channels import TRANSPORTS, deadline
from dashboard.alerts.channels.base import fit
from dashboard.alerts.environment import MailServer
from dashboard.alerts.models import Channel, Message
from dashboard.batches import store
from tests.alerts.receivers import ROUTING_KEY
from tests.support.records import HOSTILE, collapsed, diverse

LOUD = ("@everyone <!channel> <@U123> & @here 😀 *bold* " * 300)[:10_000]
KINDS = ("webhook", "slack", "discord", "teams", "pagerduty")


def length(text):
    return len(text.encode("utf-16-le")) // 2


def private_batch():
    return collapsed(prompt="private-task", phase_responses=["private-answer"] * 3)


@pytest.mark.parametrize("includes_text", [False, True])
def test_text_is_sent_only_where_a_channel_opts_in(feed, hook, mailbox, deliver, includes_text):
    receivers = [hook(kind=kind, includes_text=includes_text) for kind in KINDS]
    box = mailbox(text=includes_text)
    (alert,) = feed(private_batch())
    deliver()
    bodies = [r.requests[0].body.decode() for r in receivers] + [box.mails[0].get_content()]
    for body in bodies:
        assert ("private-task" in body, "private-answer" in body) == (includes_text,) * 2
        for fact in ("Diversity collapse (default)", "1 batch collapsed", alert["opened_at"][:10]):
            assert fact in body
        assert f"/p/default/alerts/{alert['id']}/" in body


def test_no_alert_table_holds_text_and_dropped_text_is_not_sent(project, feed, hook, deliver):
    receiver = hook(includes_text=True)
    feed(private_batch())
    for model in apps.get_app_config("alerts").get_models():
        assert "private" not in str(list(model.objects.values_list()))
    store.drop_texts(project, [project.batches.get().pk])
    deliver()
    assert b"private" not in receiver.requests[0].body


def test_a_slack_message_is_cut_to_fit_after_escaping_and_mentions_nobody(feed, hook, deliver):
    receiver = hook(kind="slack", includes_text=True)
    feed(collapsed(prompt=LOUD, phase_responses=[LOUD] * 3, domain=LOUD[:190]))
    deliver()
    message = receiver.requests[0].json
    header, *sections, link = [block["text"]["text"] for block in message["blocks"]]
    assert length(header) <= 150
    assert 2_990 < max(map(length, sections)) <= 3_000
    for text in [message["text"], header, *sections]:
        assert not re.search(r"[<>]|@everyone|@here|&(?!amp;|lt;|gt;)", text)
    assert re.fullmatch(r"<http://[^<>|]+\|Open the alert>", link)


def test_a_discord_message_is_cut_to_fit_after_escaping_and_mentions_nobody(feed, hook, deliver):
    receiver = hook(kind="discord", includes_text=True)
    Channel.objects.update(target=f"{receiver.url}?thread_id=7&wait=false")
    feed(collapsed(prompt=LOUD, phase_responses=[LOUD] * 3, domain=LOUD[:190]))
    deliver()
    (request,) = receiver.requests
    (embed,) = request.json["embeds"]
    values = [field["value"] for field in embed["fields"]]
    assert request.path.endswith("?thread_id=7&wait=true")
    assert request.headers["user-agent"] == "diversity-dashboard"
    assert request.json["allowed_mentions"] == {"parse": []}
    assert 1_020 < max(map(length, values)) <= 1_024
    for text in [request.json["content"], embed["description"], *values]:
        assert length(text) <= 2_000
        assert not re.search(r"(?<!\\)[<*]|@everyone|@here", text)


@given(st.text("a&😀", max_size=40), st.integers(1, 60))
def test_cutting_never_splits_an_escape_or_passes_the_limit(text, limit):
    cut = fit(text, limit, lambda character: character.replace("&", "&amp;"))
    assert length(cut) <= limit
    assert text.startswith(cut.removesuffix("…").replace("&amp;", "&"))
    assert cut.endswith("…") == (length(text.replace("&", "&amp;")) > limit)


@pytest.mark.parametrize(
    "domain",
    [HOSTILE, "a\r\nBcc: x@example.com", "=?utf-8?q?a=0ABcc:_x?=", "a\x00b x\ud83e 日本\u2028"],
)
def test_odd_names_and_answers_reach_every_kind_of_channel(feed, hook, mailbox, deliver, domain):
    for kind in KINDS:
        hook(kind=kind, includes_text=True)
    box = mailbox(text=True)
    feed(collapsed(domain=domain, phase_responses=["a\x00b x\ud83e\n.\n"] * 3))
    deliver()
    assert list(Message.objects.values_list("state", flat=True)) == ["sent"] * (len(KINDS) + 1)
    assert (box.recipients, box.mails[0]["Bcc"]) == ([["ops@example.com"]], None)
    assert "a\ufffdb x\ufffd" in box.mails[0].get_content()


def test_a_mail_keeps_its_id_when_the_server_says_later(feed, mailbox, deliver, skip_time):
    box = mailbox("451 Try later")
    feed(collapsed(domain="coding"))
    deliver()
    skip_time(seconds=2)
    deliver()
    first, second = box.mails
    assert first["Message-ID"] == second["Message-ID"]
    assert second["Subject"] == "Firing: Diversity collapse in coding (default)"


@pytest.mark.parametrize(
    ("to", "state", "result"),
    [
        ("nobody@example.com", "pending", "The mail server answered 550."),
        (
            "nobody@example.com, ops@example.com",
            "sent",
            "Accepted by the mail server, except for nobody@example.com.",
        ),
    ],
)
def test_a_refused_recipient_shows(feed, mailbox, deliver, to, state, result):
    mailbox(to=to)
    feed(collapsed())
    deliver()
    assert Message.objects.values_list("state", "last_result").get() == (state, result)


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize("scheme", ["smtp", "smtp+tls", "smtps"])
@pytest.mark.parametrize(("password", "mails"), [("right", 1), ("wrong", 0)])
def test_mail_signs_in_over_tls(mailbox, trusted_tls, scheme, password, mails):
    def check(_server, _session, _envelope, _mechanism, login):
        return AuthResult(success=login.password == b"right", handled=False)

    implicit = {"ssl_context": trusted_tls, "auth_require_tls": False}
    tls = implicit if scheme == "smtps" else {"tls_context": trusted_tls, "require_starttls": True}
    box = mailbox(scheme=scheme, login=("me", password), authenticator=check, **tls)
    outcome = channel_changes.send_test(box.channel)
    assert (len(box.mails), "535" in outcome.text) == (mails, not mails)


def test_a_password_beyond_ascii_gets_advice_and_is_not_repeated(mailbox):
    box = mailbox(login=("me", "größe"))
    text = channel_changes.send_test(box.channel).text
    assert "DIVERSITY_SMTP_URL may hold only ASCII" in text
    assert "größe" not in text


def test_any_mail_of_djangos_goes_to_the_same_server(mailbox, settings):
    box = mailbox()
    settings.EMAIL_BACKEND = dashboard.settings.EMAIL_BACKEND  # Tests run with another.
    send_mail("Grüße", "Größe", "alerts@example.com", ["ann@example.com"])
    assert box.recipients == [["ann@example.com"]]
    assert (box.mails[0]["Subject"], box.mails[0].get_content().strip()) == ("Grüße", "Größe")


def test_a_mail_server_that_never_greets_is_cut_off(project, settings, monkeypatch):
    monkeypatch.setattr(deadline, "STEP_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.MAIL_SERVER = MailServer("smtp", *silent.getsockname(), "alerts@example.com")
        outcome = channel_changes.send_test(
            channel_changes.add(project, "email", "ops@example.com")
        )
    assert outcome.text == "No answer within 0.3 seconds."


def test_mail_that_must_use_tls_is_not_sent_without(mailbox):
    box = mailbox(scheme="smtp+tls")
    assert "does not offer TLS" in channel_changes.send_test(box.channel).text
    assert box.mails == []


@pytest.mark.parametrize(
    "typed",
    [
        "a@example.com,b@example.com",
        " a@example.com; b@example.com;\r\n",
        "a@example.com b@example.com a@example.com",
        '"Ops, first" <a@example.com>, Second Line <b@example.com>',
        "mailto:a@example.com, <b@example.com>",
    ],
)
def test_email_addresses_are_read_as_people_paste_them(settings, typed):
    settings.MAIL_SERVER = MailServer("smtp", "mail.test", 25, "alerts@example.com")
    assert TRANSPORTS["email"].read_target(typed) == "a@example.com, b@example.com"


def test_a_url_may_hold_a_password_and_letters_beyond_ascii(project, listen):
    receiver = listen()
    url = f"http://me:p%40ss@127.0.0.1:{receiver.port}/größe?a=%20"
    channel = channel_changes.add(project, "webhook", f" <{url}>\n")
    channel_changes.send_test(channel)
    (request,) = receiver.requests
    assert request.path == "/gr%C3%B6%C3%9Fe?a=%20"
    assert request.headers["authorization"] == "Basic bWU6cEBzcw=="
    assert channel.name == f"127.0.0.1:{receiver.port}"


@pytest.mark.parametrize(
    ("kind", "target", "cause"),
    [
        ("webhook", "hooks.test/x", "not an address such as"),
        ("webhook", "ftp://hooks.test/x", "not an address such as"),
        ("slack", "https://hooks.test:99999/", "not an address such as"),
        ("slack", "https://hooks..test/", "not an address such as"),
        ("discord", "https://hooks.test/a\nb", "not an address such as"),
        ("email", "ops", '"ops" is not an email address'),
        ("email", "ops@example.com", "set DIVERSITY_SMTP_URL"),
    ],
)
def test_the_command_says_why_it_cannot_use_a_target(db, kind, target, cause):
    with pytest.raises(CommandError, match=cause):
        call_command("add_channel", kind, target)
    assert not Channel.objects.exists()


def test_the_command_prints_only_the_secret_and_adds_no_channel_twice(db, listen, capsys):
    url = listen().url
    call_command("add_channel", "Webhook", url, "--project", "new")
    assert capsys.readouterr().out == f"{Channel.objects.get(project__slug='new').secret}\n"
    with pytest.raises(CommandError, match="has this channel already"):
        call_command("add_channel", "webhook", url, "--project", "new")


def test_a_discord_forum_gets_each_message_as_a_post(feed, hook, deliver):
    receiver = hook((400, {}, b'{"code": 220001}'), kind="discord")
    feed(collapsed(domain="x" * 200))
    deliver()
    refused, post = (request.json for request in receiver.requests)
    assert ("thread_name" in refused, len(post["thread_name"])) == (False, 100)
    assert Message.objects.get().state == "sent"


@pytest.mark.parametrize("text", ["{{{DATE(2017-02-13T20:46:30Z)}} <at>Ann</at> ", "語", "\x01"])
def test_teams_gets_a_card_of_plain_text_within_its_size(feed, hook, deliver, text):
    receiver, loud = hook(202, kind="teams", includes_text=True), f"a{text * 10_000}"[:10_000]
    feed(collapsed(prompt=loud, phase_responses=[loud] * 3, domain=f"{loud[:190]}z"))
    deliver()
    (request,) = receiver.requests
    (attachment,) = request.json["attachments"]
    assert request.json["type"] == "message"
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    runs = [run for block in attachment["content"]["body"] for run in block["inlines"]]
    assert [run["type"] for run in runs] == ["TextRun"] * 5
    assert not any("{{" in run["text"] or "<at>" in run["text"] for run in runs)
    assert len(request.body) < 28_000


def test_pagerduty_triggers_and_resolves_each_alert_under_a_key_of_its_own(
    feed, hook, deliver, skip_time
):
    receiver = hook(202, 202, 202, kind="pagerduty")
    feed(collapsed(domain="a"), collapsed(domain="b"), *[diverse(domain="a")] * 3)
    for _ in range(3):
        deliver()
        skip_time(seconds=1)
    first, second, end = (request.json for request in receiver.requests)
    assert (first["event_action"], first["routing_key"]) == ("trigger", ROUTING_KEY)
    assert first["payload"]["summary"] == "Diversity collapse in a (default): 1 batch collapsed"
    assert (first["payload"]["source"], first["payload"]["severity"]) == ("127.0.0.1", "error")
    key = first["dedup_key"]
    assert key != second["dedup_key"]
    assert end == {"routing_key": ROUTING_KEY, "dedup_key": key, "event_action": "resolve"}
    assert ROUTING_KEY not in receiver.requests[0].path + receiver.channel.name


def test_a_test_leaves_no_pagerduty_incident_open(hook):
    receiver = hook(kind="pagerduty")
    channel_changes.send_test(receiver.channel)
    trigger, resolve = (request.json for request in receiver.requests)
    assert (resolve["event_action"], resolve["dedup_key"]) == ("resolve", trigger["dedup_key"])


def test_a_bare_pagerduty_key_means_its_own_endpoint_and_other_text_gets_advice():
    read = TRANSPORTS["pagerduty"].read_target  # It looks nothing up and sends nothing.
    assert read(f" {ROUTING_KEY}\n").startswith("https://events.pagerduty.com/v2/enqueue?")
    with pytest.raises(ValueError, match="32-character integration key"):
        read("https://hooks.test/v2/enqueue")


def test_discord_gets_a_link_to_a_host_without_a_dot_as_text(feed, hook, deliver, settings):
    settings.BASE_URL = "http://gpu-box:8000"
    receiver = hook(kind="discord")
    (alert,) = feed(collapsed())
    deliver()
    (embed,) = receiver.requests[0].json["embeds"]
    assert "url" not in embed
    assert embed["description"].endswith(f" http://gpu-box:8000/p/default/alerts/{alert['id']}/")
