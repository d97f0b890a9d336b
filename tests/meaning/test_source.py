import pytest
from django.core.exceptions import ImproperlyConfigured

from dashboard.meaning import source
from dashboard.meaning.source import FOLDER, KEY, MODEL, URL

ADDRESS = "http://127.0.0.1:11434/v1"


def read(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return source.from_environment()


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({URL: "127.0.0.1:11434", MODEL: "m"}, URL),
        ({URL: "http://127.0.0.1:port", MODEL: "m"}, URL),
        ({URL: "http://me:secret@127.0.0.1", MODEL: "m"}, URL),
        ({URL: ADDRESS}, MODEL),
        ({URL: ADDRESS, MODEL: "m" * 151}, MODEL),
        ({URL: ADDRESS, MODEL: "m", KEY: "secret\nline"}, KEY),
        ({KEY: "secret"}, URL),
        ({FOLDER: "no such folder"}, FOLDER),
        ({FOLDER: ".", URL: ADDRESS, MODEL: "m"}, FOLDER),
    ],
)
def test_a_bad_value_names_its_variable_and_no_secret(monkeypatch, variables, named):
    with pytest.raises(ImproperlyConfigured, match=named) as caught:
        read(monkeypatch, variables)
    assert "secret" not in str(caught.value)


def test_an_endpoint_needs_no_extra(monkeypatch):
    monkeypatch.setattr(source, "has_local_packages", lambda: False)
    assert read(monkeypatch, {}) is None
    chosen = read(monkeypatch, {URL: f" {ADDRESS} ", MODEL: "m", KEY: "secret"})
    assert chosen == source.Endpoint(ADDRESS, "m", "secret")
    assert "secret" not in repr(chosen)
