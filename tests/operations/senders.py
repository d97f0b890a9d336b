"""A harness for each of several projects. Each sends batches, and then their grades."""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import urllib3

from tests.support import records
from tests.support.server import eventually

GRADES = {
    "all_right": [True, True, True],
    "mixed": [True, False, True],
    "all_wrong": [False, False, False],
}


class Sender:
    """Repeats a request until it is acknowledged, and never afterwards."""

    def __init__(self, team, token):
        self.url, self.headers = f"{team.url}/api/v1", {"Authorization": f"Bearer {token}"}
        self.http = urllib3.PoolManager(retries=False, timeout=60, **team.tls)
        self.finishing, self.abandoned = threading.Event(), threading.Event()
        self.answers = Counter()
        self.rounds = 0
        # What has been acknowledged: each batch's id with its grade, and the collapsed domains.
        self.batches, self.collapses = {}, []

    def run(self):
        for number in count():
            if self.finishing.wait(0.2):
                return
            # Without an id or a time, only the request's key tells that the last two are repeats.
            sent = [records.diverse(id=number), records.diverse(), records.diverse()]
            ids = [result["id"] for result in self._post("batches", sent, number)]
            self.batches |= dict.fromkeys(ids)
            graded = dict(zip(ids, GRADES, strict=True))
            late = [{"id": uid, "correct": GRADES[grade]} for uid, grade in graded.items()]
            assert {result["status"] for result in self._post("grades", late)} == {"updated"}
            self.batches |= graded
            if number % 2 == 0:
                domain = f"collapse-{number}"
                (result,) = self._post("batches", records.collapsed(id=domain, domain=domain))
                self.batches[result["id"]] = None
                self.collapses.append(domain)
            self.rounds += 1

    def get(self, path):
        response = self.http.request("GET", f"{self.url}/{path}", headers=self.headers)
        assert response.status == 200, response.data
        return response.json()

    def listed(self, path):
        while path:
            page = self.get(path)
            yield from page["results"]
            path = page.get("next") and page["next"].removeprefix(f"{self.url}/")

    def _post(self, path, sent, key=None):
        headers = self.headers | ({} if key is None else {"Idempotency-Key": f"round-{key}"})
        while True:
            url, body = f"{self.url}/{path}", json.dumps(sent)
            try:
                response = self.http.request("POST", url, body=body, headers=headers)
            except urllib3.exceptions.ProtocolError:
                # The process was killed between an answer's headers and its body.
                assert not self.abandoned.wait(0.3)
                continue
            self.answers[response.status] += 1
            if response.status == 200:
                return response.json()["results"]
            # 502 is nginx's word for a process that died.
            assert response.status in (502, 503), (response.status, response.data)
            assert not self.abandoned.wait(0.3)


@contextmanager
def sending(senders):
    """Run the senders, and yield a function that waits until each has done more rounds."""

    def wait_for(rounds):
        def has_reached(sender, job, goal):
            assert not job.done(), job.result()
            return sender.rounds >= goal

        goals = [sender.rounds + rounds for sender in senders]
        eventually(lambda: all(map(has_reached, senders, jobs, goals)), 300, "acknowledgements")

    with ThreadPoolExecutor(len(senders)) as pool:
        jobs = [pool.submit(sender.run) for sender in senders]
        try:
            yield wait_for
            for sender in senders:
                sender.finishing.set()
            for job in jobs:
                job.result(timeout=120)
        finally:
            for sender in senders:
                sender.finishing.set()
                sender.abandoned.set()
