import json
import time
from datetime import UTC, datetime

import pytest

from dashboard.traces import batching, expiry
from tests.traces.spans import request

JSON, PROTOBUF = "application/json", "application/x-protobuf"


class Otlp:
    """Sends spans through the route, and runs the worker's steps by a clock that tests move."""

    def __init__(self, api, clock):
        self.api, self.clock = api, clock

    def post(self, body, media_type=JSON, **headers):
        data = json.dumps(body) if isinstance(body, dict | list) else body
        return self.api.client.generic("POST", "/v1/traces", data, media_type, headers=headers)

    def send(self, *spans):
        response = self.post(request(spans))
        assert (response.status_code, response.json()) == (200, {})

    def wait(self, seconds=7):
        self.clock.ahead += seconds
        while batching.settle_next() or expiry.expire_next():
            pass

    def batches(self, *spans):
        """Send spans, let them settle, and return all of the project's batches, oldest first."""
        self.send(*spans)
        self.wait()
        listed = self.api.get("batches")["results"]
        return [self.api.get(f"batches/{batch['id']}") for batch in reversed(listed)]

    def answers(self, *spans):
        return [[p["response"] for p in b["phase_responses"]] for b in self.batches(*spans)]


class Clock:
    ahead = 0.0

    def time(self):
        return time.time() + self.ahead

    def now(self):
        return datetime.fromtimestamp(self.time(), UTC)


@pytest.fixture
def otlp(api, monkeypatch):
    clock = Clock()
    for module in ("inbox", "batching", "expiry"):
        monkeypatch.setattr(f"dashboard.traces.{module}.time", clock)
    monkeypatch.setattr("dashboard.work.queue.timezone", clock)
    return Otlp(api, clock)
