import json
import shlex

import pytest

from diversity.cli.main import main
from tests.library.servers import ChatStub, DashboardStub


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """Keep the developer's dashboard, key and spool out of every test."""
    for name in ("DIVERSITY_URL", "DIVERSITY_TOKEN", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    for name in ("XDG_STATE_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "state"))


@pytest.fixture
def chat():
    stub = ChatStub().start()
    yield stub
    stub.stop()


@pytest.fixture
def offline():
    """A dashboard that refuses connections until the test starts it."""
    stub = DashboardStub()
    yield stub
    stub.stop()


@pytest.fixture
def dashboard(offline):
    return offline.start()


@pytest.fixture
def spool(tmp_path):
    return tmp_path / "spool"


class Collector(list):
    report = list.append


@pytest.fixture
def reported():
    return Collector()


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, **files):
        for name, content in files.items():
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            (tmp_path / name.replace("_", ".")).write_bytes(data)
        try:
            status = main(shlex.split(command))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
