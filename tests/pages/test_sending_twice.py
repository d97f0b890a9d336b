"""A form that is sent twice, by a reload or a double click, has one effect."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core import mail
from django.db import OperationalError

from dashboard.alerts.environment import MailServer
from dashboard.projects import tokens
from tests.support.load import signed_in
from tests.support.records import collapsed

SETTINGS = "/p/default/settings/"
TOKEN = {"name": "once", "scope": "read"}


def form(client, **values):
    client.handler.enforce_csrf_checks = True
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', client.get(SETTINGS).text)[1]
    return {"csrfmiddlewaretoken": token, **values}


@pytest.mark.parametrize(
    ("path", "values", "secret", "made"),
    [
        ("tokens/", TOKEN, r"dd_\w{48}", "tokens"),
        ("connect/token/", {}, r"dd_\w{48}", "tokens"),
        (
            "members/invitations/",
            {"email": "a@b.test", "role": "member"},
            r"key=\w+",
            "invitations",
        ),
        (
            "channels/add/",
            {"kind": "webhook", "target": "http://b.test"},
            r"whsec_\S{44}",
            "channels",
        ),
    ],
)
def test_a_repeat_shows_the_same_secret_and_makes_nothing(
    owner, project, path, values, secret, made
):
    filled = form(owner, **values)
    first, second = (re.search(secret, owner.post(SETTINGS + path, filled).text)[0] for _ in "12")
    assert first == second
    assert (getattr(project, made).count(), project.changes.count()) == (1, 1)


def test_a_form_that_is_edited_or_opened_afresh_makes_another_secret(owner, project):
    filled = form(owner, **TOKEN)
    for each in (filled, filled | {"name": "edited"}, form(owner, **TOKEN)):
        owner.post(f"{SETTINGS}tokens/", each)
    assert project.tokens.count() == 3


def test_a_repeat_mails_no_second_invitation(owner, settings):
    settings.MAIL_SERVER = MailServer("smtp", "127.0.0.1", 25, "alerts@example.com")
    filled = form(owner, email="a@b.test", role="member")
    answers = [owner.post(f"{SETTINGS}members/invitations/", filled) for _ in range(2)]
    assert ([answer.status_code for answer in answers], len(mail.outbox)) == ([302, 302], 1)


def test_a_repeat_adds_no_second_rule_or_note(owner, project, feed):
    (alert,) = feed(collapsed())
    for _ in range(2):
        owner.post(f"{SETTINGS}rules/new/converged/", {"name": "Mine", "is_enabled": "on"})
        owner.post(f"{alert['url']}act/", {"action": "note", "note": "Looking"})
    assert project.rules.filter(name="Mine").count() == project.alerts.get().actions.count() == 1


def test_a_repeat_carries_the_message_that_the_first_answer_did(owner):
    filled = form(owner, name="Renamed")
    owner.post(f"{SETTINGS}name/", filled)
    del owner.cookies["messages"]  # A second click makes the browser drop the first answer.
    again = owner.post(f"{SETTINGS}name/", filled)
    assert "The project is renamed" in owner.get(again["Location"]).text


def test_a_form_that_failed_can_be_sent_again(owner, project, monkeypatch):
    def full_disk(*_, **__):
        raise OperationalError("database or disk is full")

    filled = form(owner, **TOKEN)
    with monkeypatch.context() as patch:
        patch.setattr(tokens, "issue", full_disk)
        patch.setattr("dashboard.runtime.errors.connection", type("Kept", (), {"close": list}))
        assert owner.post(f"{SETTINGS}tokens/", filled).status_code == 503
    assert owner.post(f"{SETTINGS}tokens/", filled).status_code == 200
    assert project.tokens.count() == 1


def test_six_at_once_have_one_effect_and_one_answer(server):
    viewer = signed_in(server)
    page = viewer.get(SETTINGS).data.decode()
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page)[1]
    values = {"csrfmiddlewaretoken": token, "username": "twin", "role": "member"}

    def send(_):
        answer = viewer.submit(SETTINGS, f"{SETTINGS}members/", **values)
        return answer.status, re.sub(
            r'value="\w{64}"|data-revision="\S+"', "", answer.data.decode()
        )

    with ThreadPoolExecutor(6) as pool:
        ((status, text),) = set(pool.map(send, range(6)))
    assert (status, "has a new account" in text) == (200, True)
