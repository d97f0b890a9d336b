"""Who may enter, asked of a real OpenID provider."""

import secrets
import subprocess
import sys
from dataclasses import replace
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.test import Client

from dashboard.projects import environment, identities
from dashboard.projects.models import Change, Identity
from dashboard.runtime import first_start
from tests.pages.support import words
from tests.support.accounts import PASSWORD, OpenIdProvider, new_account, username_of
from tests.support.server import ROOT, free_port

ADA = "ada@example.com"
GOOGLE = "https://accounts.google.com"
PERSONAL = {"email": ADA, "email_verified": True}
WORKSPACE = PERSONAL | {"hd": "example.com"}


@pytest.fixture(scope="module")
def openid_provider(tmp_path_factory):
    with OpenIdProvider(tmp_path_factory.mktemp("provider"), "http://testserver") as running:
        yield running


@pytest.fixture
def provider(db, openid_provider, settings, monkeypatch):
    for name, value in openid_provider.environment.items():
        monkeypatch.setenv(name, value)
    settings.OIDC_PROVIDER = environment.provider()
    settings.AUTHENTICATION_BACKENDS = [*settings.AUTHENTICATION_BACKENDS, identities.BACKEND]
    return openid_provider


@pytest.fixture
def allow(provider, settings):
    def set_to(*entries):
        settings.OIDC_PROVIDER = replace(settings.OIDC_PROVIDER, allowed=frozenset(entries))

    return set_to


@pytest.fixture
def sign_on(provider):
    """Go to the provider and back as a person, and return the last page."""

    def go(email=ADA, subject=None, next="", **claims):
        subject, client = subject or secrets.token_hex(4), Client()
        claims = {"email": email, **(claims or {"email_verified": True})}
        away = client.get("/accounts/sso/", {"next": next}).url
        return client.get(provider.answer(away, subject, claims), follow=True)

    return go


def who(answer):
    return username_of(answer.client)


def test_by_default_a_stranger_gets_no_account(sign_on):
    assert f"{ADA} has no access" in words(sign_on())
    assert not User.objects.exists()


@pytest.mark.parametrize(
    ("email", "enters"),
    [
        ("Ada@Example.com", True),
        ("bob@partner.org", True),
        ("eve@partner.org", False),
        ("eve@notexample.com", False),
        ("eve@sub.example.com", False),
        ("eve@example.com.evil.org", False),
        ("example.com", False),
    ],
)
def test_stated_addresses_and_whole_domains_enter_but_see_no_project(
    sign_on, allow, project, email, enters
):
    allow("example.com", "bob@partner.org")
    answer = sign_on(email)
    assert who(answer) == (email.lower() if enters else "")
    assert answer.client.get("/p/default/").status_code == (404 if enters else 302)


@pytest.mark.parametrize(
    "claims",
    [
        {"email_verified": False},
        {"email_verified": "false"},
        {"email_verified": False, "xms_edov": True},
        {"email_verified": True, "xms_edov": "0"},
        {"xms_edov": False},
        {"nothing": "said"},
        {"userinfo": {"email_verified": False}},
    ],
)
def test_an_unverified_address_gets_no_account_old_or_new(sign_on, allow, claims):
    allow("example.com")
    User.objects.create_superuser("boss", "boss@example.com")
    for email in ("boss@example.com", ADA):
        answer = sign_on(email, **claims)
        assert (who(answer), "does not say" in words(answer)) == ("", True)
    assert User.objects.count() == 1


@pytest.mark.parametrize(
    "claims",
    [
        {"email_verified": True},
        {"email_verified": "true"},
        {"xms_edov": True},
        {"xms_edov": "1"},
        {"userinfo": {"email_verified": True}},
    ],
)
def test_a_verified_address_finds_its_account(sign_on, claims):
    User.objects.create_user("ada", "Ada@example.com")
    assert who(sign_on(**claims)) == "ada"


def test_a_personal_google_account_with_a_work_address_gets_no_account(
    sign_on, allow, provider, monkeypatch
):
    monkeypatch.setattr(identities, "GOOGLE", [provider.issuer])
    allow("example.com")
    User.objects.create_superuser("boss", ADA)
    for email in (ADA, "new@example.com"):
        answer = sign_on(email)
        assert (who(answer), "personal Google account" in words(answer)) == ("", True)
    assert (User.objects.count(), Identity.objects.count()) == (1, 0)
    assert who(sign_on(**WORKSPACE)) == "boss"
    assert Change.objects.get().text == f"Joined boss to {ADA} at {provider.issuer}."


@pytest.mark.parametrize("issuer", [GOOGLE, "accounts.google.com"])
@pytest.mark.parametrize(
    ("claims", "vouches"),
    [
        (WORKSPACE, True),
        (PERSONAL | {"email": "Ada@Gmail.com"}, True),
        (PERSONAL, False),
        (PERSONAL | {"hd": ""}, False),
        (PERSONAL | {"email": "ada@notgmail.com"}, False),
        (WORKSPACE | {"email_verified": False}, False),
    ],
)
def test_google_vouches_for_gmail_and_workspace_only(issuer, claims, vouches):
    assert (identities.objection(issuer, claims) is None) is vouches


def test_an_upgrade_signs_out_those_from_google_until_it_vouches_for_them(provider):
    ada, bo = User.objects.create_superuser("ada", ADA), User.objects.create_user("bo")
    ada.identities.create(issuer=GOOGLE, subject="1")
    bo.identities.create(issuer=provider.issuer, subject="2")
    clients = Client(), Client(), Client()
    clients[0].force_login(ada, identities.BACKEND)
    clients[1].force_login(ada, "django.contrib.auth.backends.ModelBackend")
    clients[2].force_login(bo, identities.BACKEND)

    migration = import_module("dashboard.projects.migrations.0003_confirmed_identities")
    migration.doubt_google(apps, None)

    assert list(map(username_of, clients)) == ["", "ada", "bo"]
    assert identities.account_for(provider.issuer, "2", {}) == bo
    for claims in (PERSONAL, PERSONAL | {"email": "eve@gmail.com"}):
        with pytest.raises(identities.Refused):
            identities.account_for(GOOGLE, "1", claims)
    assert identities.account_for(GOOGLE, "1", WORKSPACE) == ada
    assert identities.account_for(GOOGLE, "1", WORKSPACE | {"email": "new@example.com"}) == ada


def test_an_account_stays_with_its_person_when_addresses_change_hands(sign_on):
    User.objects.create_user("ada", ADA)
    assert who(sign_on(subject="first")) == "ada"
    assert who(sign_on("lovelace@example.com", subject="first")) == "ada"
    successor = sign_on(subject="second")
    assert (who(successor), "another user of the provider" in words(successor)) == ("", True)


def test_a_lookalike_a_namesake_and_a_shared_address_open_no_account(sign_on, allow):
    allow("example.com")
    User.objects.create_user("kim", "kim@example.com")
    User.objects.create_user(ADA)
    for name in "ab":
        User.objects.create_user(name, "team@example.com")
    for email in ("\N{KELVIN SIGN}im@example.com", ADA, "team@example.com"):
        assert who(sign_on(email)) == ""


def test_an_account_that_is_switched_off_stays_out(sign_on, allow):
    allow("example.com")
    before = sign_on(subject="ada")
    assert who(before) == ADA
    User.objects.update(is_active=False)
    assert who(before) == ""
    assert "switched off" in words(sign_on(subject="ada"))


def invite(owner):
    form = {"email": ADA, "role": "member", "show_link": ""}
    link = owner.post("/p/default/settings/members/invitations/", form).context["link"]
    return link.removeprefix("http://testserver")


def test_an_invitation_lets_its_address_in_and_no_other(sign_on, owner):
    link = invite(owner)
    assert who(sign_on("eve@example.com", next=link)) == ""
    assert sign_on(next=link).redirect_chain[-1][0] == "/p/default/"


def test_an_owner_cannot_prepare_an_account_for_someone_elses_address(sign_on, owner, allow):
    allow("example.com")
    Client().post(invite(owner), new_account("prepared"))
    assert who(sign_on()) == ADA


@pytest.mark.parametrize("elsewhere", ["https://evil.test/", "//evil.test/", "/\\evil.test", "x"])
def test_it_leads_back_only_to_our_own_pages(sign_on, allow, elsewhere):
    allow("example.com")
    assert sign_on(next=elsewhere).redirect_chain == [("/", 302)]


def test_an_answer_works_only_in_the_browser_that_asked(provider, allow):
    allow("example.com")
    asker, other = Client(), Client()
    back = provider.answer(
        asker.get("/accounts/sso/").url, "ada", {"email": ADA, "email_verified": True}
    )
    assert "another browser" in words(other.get(back, follow=True))
    asker.get(back)
    assert (username_of(asker), username_of(other)) == (ADA, "")
    assert asker.get(back).url == "/"  # The Back button


def test_claims_about_another_person_are_not_believed(sign_on, allow):
    allow("example.com")
    answer = sign_on(userinfo={"sub": "another", "email_verified": True})
    assert (who(answer), "Single sign-on failed" in words(answer)) == ("", True)


def test_a_cancelled_sign_in_says_so(provider, client):
    back = provider.answer(client.get("/accounts/sso/").url, "ada", {}, agrees=False)
    assert "cancelled" in words(client.get(back, follow=True))


def test_a_wrong_secret_or_a_lost_provider_is_named_in_the_log(sign_on, settings, client, caplog):
    settings.OIDC_PROVIDER = replace(settings.OIDC_PROVIDER, client_secret="mistyped")
    assert "Single sign-on failed" in words(sign_on())
    issuer = f"http://127.0.0.1:{free_port()}"
    settings.OIDC_PROVIDER = replace(settings.OIDC_PROVIDER, issuer=issuer)
    assert "Single sign-on failed" in words(client.get("/accounts/sso/", follow=True))
    assert "invalid_client" in caplog.text
    assert "ConnectionError" in caplog.text
    assert "mistyped" not in caplog.text


def test_with_passwords_off_no_form_takes_or_makes_one(provider, owner, settings, inbox):
    User.objects.create_superuser("boss", "boss@example.com", PASSWORD)
    settings.PASSWORD_SIGN_IN, client = False, Client()
    link = invite(owner)
    form = {**new_account("boss2"), "password": PASSWORD, "email": "boss@example.com"}
    for url in ("/accounts/login/", "/admin/login/", "/accounts/reset/"):
        client.post(url, {**form, "username": "boss"})
    client.post(link, form)
    assert (username_of(client), inbox.mails, User.objects.count()) == ("", [], 2)
    assert 'type="password"' not in client.get("/admin/", follow=True).text


def test_with_passwords_off_the_first_start_says_how_to_get_in(sign_on, settings):
    settings.PASSWORD_SIGN_IN = False
    assert "createsuperuser" in first_start.welcome("")
    User.objects.create_superuser("ada", ADA)
    assert "createsuperuser" not in first_start.welcome("")
    assert sign_on(next="/admin/").redirect_chain == [("/admin/", 302)]


def test_without_its_settings_sign_on_is_absent_and_its_libraries_are_not_loaded(client, db):
    assert client.get("/accounts/sso/").status_code == 404
    code = (
        "import sys; from dashboard.runtime.server import load_application; load_application(); "
        "print({'authlib', 'joserfc', 'cryptography', 'requests'} & set(sys.modules))"
    )
    command = [sys.executable, ROOT / "manage.py", "shell", "--no-imports", "-c", code]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "set()\n"
