import sqlite3

import pytest
from django.core.exceptions import ImproperlyConfigured

from dashboard.common import environment


@pytest.fixture
def with_sqlite(monkeypatch, tmp_path):
    def database(*version, url=""):
        monkeypatch.setenv("DATABASE_URL", url)
        monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
        monkeypatch.setattr(sqlite3, "sqlite_version", ".".join(map(str, version)))
        return environment.database(tmp_path)

    return database


def test_an_old_sqlite_stops_the_start(with_sqlite):
    with pytest.raises(ImproperlyConfigured, match=r"has SQLite 3\.34\.1, .* needs 3\.35 or later"):
        with_sqlite(3, 34, 1)
    assert with_sqlite(3, 35, 0)["ENGINE"].endswith("sqlite3")


def test_an_old_sqlite_does_not_matter_on_postgresql(with_sqlite):
    assert with_sqlite(3, 34, 1, url="postgres://host/name")["NAME"] == "name"
