import pytest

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
