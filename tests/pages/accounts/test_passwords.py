import re
from datetime import datetime, timedelta

import pytest
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.db.models import F
from django.test import Client

from dashboard.alerts.environment import MailServer
from dashboard.pages.accounts import reset_mails
from dashboard.projects.models import ResetMail
from dashboard.runtime import first_start
from tests.conftest import signed_in
from tests.pages.support import words
from tests.support.accounts import PASSWORD, link_in, username_of
from tests.support.server import free_port

FLAG = "You still use your first password"
NEW = {"new_password1": PASSWORD, "new_password2": PASSWORD}
PAGES = ["/p/default/", "/p/default/settings/", "/projects/new/", "/admin/", "/admin/auth/user/"]


@pytest.fixture
def ada(db):
    return User.objects.create_user("ada", "ada@example.com", "forgotten")


@pytest.fixture
def printed(db):
    return re.search(r"Password: (\S+)", first_start.welcome(""))[1]


def sign_in(username, password):
    client = Client()
    client.post("/accounts/login/", {"username": username, "password": password})
    return client


def ask(email="ADA@example.com", **headers):
    return Client().post("/accounts/reset/", {"email": email}, follow=True, headers=headers)


def use(link):
    client = Client()
    form = client.get(link, follow=True)
    return client.post(form.request["PATH_INFO"], NEW, follow=True)


def test_a_reset_link_works_once_and_ends_sessions_and_a_lockout(ada, inbox):
    elsewhere = signed_in(ada)
    for _ in range(5):
        sign_in("ada", "a guess")
    ask()
    [mail] = inbox.mails
    assert "Sign in as ada" in words(use(link_in(mail)))
    assert (username_of(sign_in("ada", PASSWORD)), username_of(elsewhere)) == ("ada", "")
    assert "no longer works" in words(use(link_in(mail)))


def test_a_reset_link_lasts_an_hour(ada, inbox, monkeypatch):
    ask()
    later = datetime.now() + timedelta(minutes=61)  # noqa: DTZ005
    monkeypatch.setattr(default_token_generator, "_now", lambda: later)
    assert "no longer works" in words(use(link_in(inbox.mails[0])))


def test_the_form_gives_no_account_away_and_floods_no_mailbox(ada, inbox):
    User.objects.create_user("only-sign-on", "sso@example.com")
    addresses = ["ada@example.com", "ada@example.com", "who@example.com", "sso@example.com"]
    assert len({words(ask(address)) for address in addresses}) == 1
    assert inbox.recipients == [["ada@example.com"]]


def test_a_reset_link_ignores_the_host_header(ada, inbox, settings):
    settings.ALLOWED_HOSTS = ["*"]
    ask(Host="elsewhere.test")
    assert link_in(inbox.mails[0]).startswith("http://127.0.0.1:8000/accounts/reset/")


def test_a_reset_that_is_asked_for_while_mail_is_down_is_sent_when_it_is_back(ada, inbox, settings):
    def a_minute_later():
        ResetMail.objects.update(due_at=F("due_at") - timedelta(minutes=1))
        while reset_mails.send_next():
            pass

    User.objects.create_user("bob", "bob@example.com", "remembered")
    working = settings.MAIL_SERVER
    settings.MAIL_SERVER = MailServer("smtp", "127.0.0.1", free_port(), working.sender)
    ask(), ask("bob@example.com")
    a_minute_later()
    sign_in("bob", "remembered")
    settings.MAIL_SERVER = working
    assert not reset_mails.send_next()
    a_minute_later(), a_minute_later()
    [mail] = inbox.mails
    assert "Sign in as ada" in words(use(link_in(mail)))


def test_every_spelling_of_an_account_signs_in_and_shares_one_lockout(ada):
    for name, address in [("Émile", "both@example.com"), ("Bo", "both@example.com"), ("bo", "")]:
        User.objects.create_user(name, address, "forgotten")
    names = {"ADA": "ada", "Ada@Example.com": "ada", "émile": "Émile", "Bo": "Bo", "bo": "bo"}
    names |= {"BO": "", "both@example.com": ""}
    assert {typed: username_of(sign_in(typed, "forgotten")) for typed in names} == names
    for typed in ("ada", "Ada", "aDa", "ADA", "ada@example.com"):
        sign_in(typed, "a guess")
    assert username_of(sign_in("adA", "forgotten")) == ""


def test_without_mail_the_page_says_what_to_do(ada):
    for answer in (Client().get("/accounts/reset/"), ask()):
        assert "sends no mail" in words(answer)
        assert "changepassword USERNAME" in words(answer)


def by_page(client, printed):
    client.post("/accounts/password/", {"old_password": printed, **NEW})


def by_admin(client, printed):
    form = {"usable_password": "true", "password1": PASSWORD, "password2": PASSWORD}
    client.post(f"/admin/auth/user/{User.objects.get().pk}/password/", form)


@pytest.mark.parametrize("change", [by_page, by_admin])
def test_the_printed_password_is_flagged_until_it_is_changed(printed, change):
    client = sign_in("admin", printed)
    assert all(FLAG in client.get(page).text for page in PAGES)
    assert FLAG not in Client().get("/accounts/login/").text
    change(client, printed)
    client = sign_in("admin", PASSWORD)
    assert [FLAG in client.get(page, follow=True).text for page in PAGES] == [False] * len(PAGES)
    assert username_of(client) == "admin"


def test_the_printed_password_cannot_be_set_again(printed):
    form = dict.fromkeys(["old_password", *NEW], printed)
    answer = sign_in("admin", printed).post("/accounts/password/", form)
    assert "Choose one of your own" in words(answer)


def test_a_password_that_only_looks_printed_is_not_flagged(printed):
    User.objects.create_superuser("careful", password=printed)
    answer = sign_in("careful", printed).get("/p/default/")
    assert (answer.status_code, FLAG in answer.text) == (200, False)
