import json

import pytest
from django.core.cache import cache
from django.test import Client
from hypothesis import HealthCheck, settings

from dashboard.projects import tokens
from dashboard.projects.models import Membership, Project
from tests.support.server import Server

pytest_plugins = [
    "tests.alerts.fixtures",
    "tests.stats.fixtures",
    "tests.traces.fixtures",
    "tests.support.browser",
    "tests.support.installs",
]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

STORAGE_FIXTURES = {"db", "transactional_db", "server"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark tests by the fixtures that they use, so that CI can pick them out."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
        elif STORAGE_FIXTURES & set(item.fixturenames) or item.get_closest_marker("django_db"):
            item.add_marker("storage")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Show a failed test's server logs, since only they name the cause of a 500 or a 503."""
    report = yield
    if report.failed and (folder := item.funcargs.get("tmp_path")):
        for log in sorted(folder.rglob("server-*.log")):
            report.sections.append((f"The end of {log.name}", log.read_text()[-4000:]))
    return report


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


class Api:
    """The API through Django's test client. Every answer must parse as strict JSON."""

    def __init__(self, token):
        self.token = token
        self.client = Client(headers={"Authorization": f"Bearer {token}"})

    def post(self, body, path="batches", **headers):
        data = json.dumps(body) if isinstance(body, dict | list) else body
        return self.client.post(f"/api/v1/{path}", data, "application/x-ndjson", headers=headers)

    def send(self, *records):
        """Store records, none of which may be rejected, and return their results."""
        response = self.post(list(records))
        assert response.status_code == 200, response.content
        return response.json()["results"]

    def get(self, path, **parameters):
        response = self.client.get(f"/api/v1/{path}", parameters)
        assert response.status_code == 200, response.content
        return json.loads(response.content, parse_constant=refuse_constant)

    def stored(self, record):
        """Store one record and return the batch as the API shows it."""
        return self.get(f"batches/{self.send(record)[0]['id']}")


@pytest.fixture(autouse=True)
def empty_cache():
    cache.clear()


@pytest.fixture
def project(db):
    return Project.objects.create(slug="default", name="default")


@pytest.fixture
def api(project):
    token = tokens.issue(project, "tests")
    project.changes.all().delete()
    return Api(token)


@pytest.fixture
def other_api(db):
    return Api(tokens.issue(Project.objects.create(slug="other", name="other"), "tests"))


def signed_in(user):
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def owner(project, django_user_model):
    """A client signed in as an owner of the project."""
    user = django_user_model.objects.create_user("owner")
    project.memberships.create(user=user, role=Membership.Role.OWNER)
    return signed_in(user)


@pytest.fixture
def member(project, django_user_model):
    """A client signed in as a plain member of the project."""
    user = django_user_model.objects.create_user("member")
    project.memberships.create(user=user)
    return signed_in(user)


@pytest.fixture
def superuser(db, django_user_model):
    return signed_in(django_user_model.objects.create_superuser("root"))


@pytest.fixture
def server(tmp_path):
    """The real server, started. Its channels may reach loopback."""
    quick = "tests.support.server_settings"
    with Server(
        tmp_path, DJANGO_SETTINGS_MODULE=quick, DIVERSITY_WEBHOOK_ALLOW="127.0.0.1"
    ) as running:
        yield running
