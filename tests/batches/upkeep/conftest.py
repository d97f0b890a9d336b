import pytest
from django.db import connection

from dashboard.batches.upkeep import retention, scrubbing
from dashboard.common.db import is_sqlite

PAGE = "/p/default/settings/data/"


def settle():
    steps = 0
    while retention.advance_next():
        steps += 1
        assert steps < 500
    return steps


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(retention, "BATCHES_A_STEP", 3)
    if is_sqlite():
        # The log cannot be cut inside the transaction that most tests run in.
        clear = scrubbing._clear_files
        monkeypatch.setattr(
            scrubbing, "_clear_files", lambda: connection.in_atomic_block or clear()
        )
