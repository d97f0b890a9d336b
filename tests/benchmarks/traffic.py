"""Seeded, machine-made run records, and clients that send them and read pages."""

import http.client
import itertools
import json
import random
import re
import time
from urllib.parse import urlencode

DAY = 86_400
_SOUNDS = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]


class Traffic:
    """Batches of four answers in Zipf-distributed words; about one in fifty is collapsed."""

    def __init__(self, seed=1, answer_bytes=1_000, domains=20, students=50):
        self.rng = rng = random.Random(seed)
        self.domains, self.students = domains, [f"student-{n}" for n in range(students)]
        words = ["".join(rng.choices(_SOUNDS, k=rng.randint(1, 4))) for _ in range(8_000)]
        weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
        self.answers = [
            " ".join(rng.choices(words, cum_weights=weights, k=answer_bytes // 3))[:answer_bytes]
            for _ in range(4_000)
        ]

    def record(self, timestamp=None):
        rng = self.rng
        answers = rng.sample(self.answers, 4)
        return {
            "id": f"{rng.getrandbits(96):x}",
            "timestamp": timestamp or time.time(),
            "domain": f"domain-{rng.randrange(self.domains)}",
            "difficulty": rng.choice(["easy", "medium", "hard"]),
            "mode": rng.choice(["isolated", "shared"]),
            "tags": {"release": f"v{rng.randrange(12)}"},
            "prompt": f"Solve task{rng.randrange(20_000)}",
            "students": rng.sample(self.students, 4),
            "phase_responses": [answers[0]] * 4 if rng.random() < 0.02 else answers,
        }

    def spread(self, count, days):
        """Yield records evenly over the last so many days, oldest first."""
        start = time.time() - days * DAY
        return (self.record(start + days * DAY * (n + 0.5) / count) for n in range(count))

    def bodies(self, records, size=500):
        records = iter(records)
        while chunk := list(itertools.islice(records, size)):
            yield json.dumps(chunk).encode()


class Tab:
    """A signed-in reader on one kept connection."""

    def __init__(self, server, cookie=None):
        self.connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=300)
        self.cookie = cookie or self._sign_in(server.password)

    def get(self, path, **headers):
        self.connection.request("GET", path, headers={"Cookie": self.cookie, **headers})
        response = self.connection.getresponse()
        response.body = response.read()
        assert response.status in (200, 204), (path, response.status)
        return response

    def _sign_in(self, password):
        token = "t" * 32
        form = {"username": "admin", "password": password, "csrfmiddlewaretoken": token}
        headers = {
            "Cookie": f"csrftoken={token}",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        self.connection.request("POST", "/accounts/login/", urlencode(form), headers)
        response = self.connection.getresponse()
        response.read()
        session = re.search(r"diversity_session=\w+", response.getheader("Set-Cookie"))[0]
        return f"{session}; diversity_zone=Europe/Berlin"


def post(server, body):
    response = server.request("POST", "/api/v1/batches", body)
    assert response.status == 200, response.data[:500]
