"""Walks every route as each kind of caller. A new route is covered without being listed."""

import re
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.test import Client
from django.utils.timezone import now

from dashboard.alerts import engine
from dashboard.projects import audit_log, tokens
from dashboard.projects.models import Project
from tests.conftest import Api, signed_in
from tests.support.records import collapsed
from tests.support.routes import all_routes, filled

SECRET = "classified"
# The ways in. A stranger reaches them, and gets nowhere without a password, a link or a provider.
DOORS = {
    *("/accounts/login/", "/admin/login/", "/accounts/invitation/"),
    *("/accounts/reset/", "/accounts/reset/sent/", "/accounts/reset/<uidb64>/<token>/"),
    *("/accounts/sso/", "/accounts/sso/callback/"),
}
MANUAL = {"/manual/", "/manual/<name>", "/manual/<name>.png"}
OPEN = {"/healthz", "/api/v1/openapi.json", "/plotly/<version>.min.js", *MANUAL, *DOORS}
GUARDED = [route for route in all_routes() if route not in OPEN | {"/accounts/logout/"}]
API = [route for route in GUARDED if re.match(r"/(api/|v1/|metrics)", route)]
PAGES = [route for route in GUARDED if route not in API]
IN_PROJECT = [route for route in PAGES if route.startswith("/p/")]
# What a plain member may change; any other POST needs an owner.
MEMBER_ACTIONS = {
    "/p/<slug>/alerts/<pk>/act/",
    "/p/<slug>/batches/<uid>/mark/",
    "/p/<slug>/batches/<uid>/answers/<position>/grade/",
}


@pytest.fixture
def address(api, project):
    """Fill the project with things worth stealing, and return a function that names them."""
    uid = api.send(collapsed(domain=SECRET, prompt=SECRET, students=[SECRET] * 3))[0]["id"]
    engine.evaluate(project)
    rule, alert = project.rules.get(kind="count"), project.alerts.get()
    channel = project.channels.create(kind="webhook", name=SECRET, target="http://127.0.0.1:9/")
    keys = {"alerts": alert.pk, "rules": rule.pk, "channels": channel.pk}
    keys["tokens"] = project.tokens.get().pk
    inviter = User.objects.create_user(SECRET)
    keys["invitations"] = project.invitations.create(
        email=f"{SECRET}@example.com", invited_by=inviter, expires_at=now() + timedelta(days=1)
    ).pk
    keys["members"] = project.memberships.create(user=inviter, role="owner").pk
    audit_log.record(inviter, project, "members", SECRET)

    def of(route, slug="default"):
        pk = next((pk for kind, pk in keys.items() if kind in route), 1)
        id_ = alert.pk if "alerts" in route else uid
        return filled(route, slug=slug, uid=uid, pk=pk, id=id_, kind="count", position=0)

    return of


@pytest.fixture
def outsider(other_api, django_user_model):
    user = django_user_model.objects.create_user("outsider")
    Project.objects.get(slug="other").memberships.create(user=user, role="owner")
    return signed_in(user)


def statuses(client, url):
    return {client.get(url).status_code, client.post(url).status_code}


def stored_rows():
    models = [m for m in apps.get_models() if m.__module__.startswith("dashboard.")]
    return [list(model.objects.values()) for model in models]


def body(response):
    return b"".join(response.streaming_content if response.streaming else [response.content])


def test_a_stranger_is_asked_to_sign_in_or_for_a_token(address):
    for route in PAGES:
        for answer in (Client().get(address(route)), Client().post(address(route))):
            assert answer.url.startswith("/accounts/login/?next="), route
    for route in API:
        assert statuses(Client(), address(route)) - {405} == {401}, route


def test_the_ways_in_show_nothing_and_let_nobody_in_by_themselves(address, outsider):
    assert set(all_routes()) >= DOORS
    before = stored_rows()
    for route in DOORS:
        url = filled(route, uidb64="MQ", token="set-password") + "?key=&code=x&state=x"
        stranger = Client()
        for answer in (stranger.get(url), stranger.post(url), outsider.post(url)):
            assert answer.status_code < 500, route
            assert SECRET.encode() not in body(answer), route
        assert "_auth_user_id" not in stranger.session, route
    assert stored_rows() == before


def test_a_token_opens_no_page_and_a_session_no_api_route(address, api, superuser):
    for route in PAGES:
        assert statuses(api.client, address(route)) == {302}, route
    for route in API:
        assert statuses(superuser, address(route)) - {405} == {401}, route


def test_an_owner_of_another_project_finds_nothing(address, outsider):
    for route in IN_PROJECT:
        assert statuses(outsider, address(route)) == {404}, route
        answer = outsider.get(address(route, "other"))
        assert SECRET.encode() not in body(answer), route
        if re.search("<(pk|uid)>", route):
            is_form = answer.status_code == 302
            asked = outsider.post(address(route, "other")) if is_form else answer
            assert asked.status_code == 404, route


def test_a_plain_member_changes_no_setting(address, member):
    before = stored_rows()
    for route in set(IN_PROJECT) - MEMBER_ACTIONS:
        answer = member.post(address(route))
        assert answer.status_code in (403, 405) or member.get(address(route)).status_code != 302, (
            route
        )
    assert stored_rows() == before


def test_no_form_changes_members_tokens_rules_or_channels_unlogged(address, owner, project):
    def watched():
        tables = (project.memberships, project.invitations, project.tokens, project.rules)
        channels = project.channels.values("name", "target", "includes_text")
        return [*(list(table.values()) for table in tables), list(channels)]

    form = {"name": "x", "scope": "read", "email": "a@example.com", "role": "member"}
    changing = []
    for route in IN_PROJECT:
        if not route.endswith("/test/"):  # It calls the channel.
            before, lines = watched(), project.changes.count()
            owner.post(address(route), form | {"includes_text": "on"})
            if watched() != before:
                changing.append(route)
                assert project.changes.count() > lines, route
    assert len(changing) >= 8


def test_no_page_changes_anything_on_get(address, owner):
    before = stored_rows()
    assert SECRET in owner.get(f"/p/default/batches/?q={SECRET}").text
    for route in IN_PROJECT:
        assert owner.get(address(route)).status_code < 500, route
    assert stored_rows() == before


def test_the_address_of_a_form_leads_back_to_a_page(address, owner):
    for route in IN_PROJECT:
        assert owner.get(address(route), follow=True).status_code != 405, route
    assert owner.get("/p/default/settings/tokens/").url == "/p/default/settings/"


def test_each_kind_of_token_does_only_its_own_work(address, project, other_api):
    sender, reader, revoked = (
        Api(tokens.issue(project, name, scopes)).client
        for name, scopes in [("s", ["ingest"]), ("r", ["read"]), ("x", tokens.SCOPES)]
    )
    tokens.revoke(project.tokens.get(name="x"))
    for route in API:
        url = address(route)
        assert statuses(revoked, url) - {405} == {401}, route
        assert sender.get(url).status_code in (403, 405), route
        assert reader.post(url).status_code in (403, 405), route
        assert reader.get(url).status_code in (200, 405), route
        if route not in ("/api/v1/batches", "/api/v1/grades", "/v1/traces"):
            assert sender.post(url).status_code in (403, 405), route
        assert SECRET.encode() not in body(other_api.client.get(url)), route
        if "<id>" in route:
            assert other_api.client.post(url, {"minutes": 5}, "application/json").status_code in (
                404,
                405,
            )
