import multiprocessing
import os
import signal
import threading
import time

import pytest

from dashboard.common import processes
from tests.support.server import eventually

PARENT = "TEST_PROCESSES_PARENT"


def square(number):
    time.sleep(0.002)
    return number * number, os.getpid()


def square_or_die(number):
    if os.getpid() != int(os.environ[PARENT]):
        os.kill(os.getpid(), signal.SIGKILL)
    return square(number)


def wait_for(path):
    path.with_suffix(".begun").touch()
    return eventually(path.exists)


@pytest.fixture
def helper(monkeypatch):
    monkeypatch.setenv(PARENT, str(os.getpid()))
    monkeypatch.setattr(processes, "_helpers", [helper := processes._Helper(), processes._Helper()])
    yield helper
    for child in multiprocessing.active_children():
        child.kill()


def spread_squares(function=square):
    """Return the processes that took part."""
    squares, pids = zip(*processes.spread(function, range(30)), strict=True)
    assert list(squares) == [number**2 for number in range(30)]
    return set(pids)


def test_light_work_starts_no_process(helper):
    assert spread_squares() == {os.getpid()}
    assert processes.apart(square, 3) == (9, os.getpid())
    assert not multiprocessing.active_children()


def test_only_heavy_work_for_the_worker_starts_a_helper_ahead(helper, monkeypatch):
    with processes.making_work():
        square(3)
    assert not multiprocessing.active_children()
    monkeypatch.setattr(processes, "LOAD_SECONDS", 0)
    with processes.making_work():
        square(3)
    assert len(multiprocessing.active_children()) == 1


def test_a_helper_shares_the_load_holds_up_nobody_and_is_replaced(helper, monkeypatch, tmp_path):
    monkeypatch.setattr(processes, "LOAD_SECONDS", 0)
    spread_squares()
    eventually(helper.is_free)
    (first,) = spread_squares() - {os.getpid()}

    slow = threading.Thread(target=processes.apart, args=[wait_for, tmp_path / "go"])
    slow.start()
    eventually((tmp_path / "go.begun").exists)
    assert spread_squares() == {os.getpid()}
    # While the first is taken, a second joins in.
    (second,) = eventually(lambda: spread_squares() - {os.getpid()})
    assert second != first
    os.kill(second, signal.SIGKILL)
    (tmp_path / "go").touch()
    slow.join()

    assert spread_squares(square_or_die) == {os.getpid()}
    spread_squares()
    eventually(helper.is_free)
    assert processes.apart(square, 3)[1] not in (first, second, os.getpid())
