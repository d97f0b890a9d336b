"""Senders that retry as a harness does, and the checks that nothing of theirs was lost."""

import http.cookies
import json
import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from urllib.parse import urlencode, urlsplit

import urllib3

from tests.support import records
from tests.support.server import eventually


def three_records(name):
    """One for each way of knowing a repeat: an id, a time, and the request's key."""
    return [
        records.collapsed(id=f"{name}-id", prompt=f"{name}-id", domain="one"),
        records.diverse(timestamp=records.ago(hours=30), prompt=f"{name}-time", domain="two"),
        records.converged(prompt=f"{name}-key", domain="three"),
    ]


class Load:
    """Each sender repeats a request until it is acknowledged, and never afterwards."""

    def __init__(self, server, senders=4, pause=0.02, make=three_records, **tls):
        self.server, self.senders, self.pause, self.make = server, senders, pause, make
        self.headers = {"Authorization": f"Bearer {server.token}"}
        self.http = urllib3.PoolManager(maxsize=senders, retries=False, timeout=60, **tls)
        self.acknowledged = []
        self.answers = []
        self.finishing, self.abandoned = threading.Event(), threading.Event()

    def __enter__(self):
        self.pool = ThreadPoolExecutor(self.senders)
        self.running = [self.pool.submit(self._send, number) for number in range(self.senders)]
        return self

    def __exit__(self, failure, *_):
        self.finishing.set()
        try:
            for sender in [] if failure else self.running:
                sender.result(timeout=90)
        finally:
            self.abandoned.set()
            self.pool.shutdown()

    @property
    def statuses(self):
        return Counter(self.answers)

    def wait_for_more(self, batches=30):
        goal = len(self.acknowledged) + batches
        while (reached := len(self.acknowledged)) < goal:
            eventually(lambda: len(self.acknowledged) > reached, 60, "an acknowledgement")

    def _send(self, sender):
        for number in count():
            if self.finishing.wait(self.pause):
                return
            name = f"s{sender}n{number}"
            sent = self.make(name)
            while (results := self._post(name, sent)) is None:
                if self.abandoned.wait(0.1):
                    return
            self.acknowledged += [
                (result["id"], record)
                for result, record in zip(results, sent, strict=True)
                if result["status"] != "skipped"
            ]

    def _post(self, key, sent):
        url = f"{self.server.url}/api/v1/batches"
        headers = {**self.headers, "Idempotency-Key": key}
        try:
            response = self.http.request("POST", url, body=json.dumps(sent), headers=headers)
        except urllib3.exceptions.HTTPError:
            self.answers.append("no answer")
            return None
        self.answers.append(response.status)
        assert response.status != 503 or response.headers["Retry-After"]
        return response.json()["results"] if response.status == 200 else None


def stored_ids(server, query=""):
    ids, path = [], f"batches?limit=1000&{query}"
    while path:
        page = server.api(path)
        ids += [batch["id"] for batch in page["results"]]
        path = page["next"] and page["next"].partition("/api/v1/")[2]
    return ids


def assert_exactly_once(server, load):
    wanted = [uid for uid, _ in load.acknowledged]
    assert len(set(wanted)) == len(wanted) > 0
    assert sorted(stored_ids(server)) == sorted(wanted)
    assert server.api("summary")["batches"] == len(wanted)
    assert server.manage("check_totals") == "The totals equal a recount."
    # Every record holds this word, so the search index must have come through as well.
    assert sorted(stored_ids(server, "q=pointers")) == sorted(wanted)
    assert set(load.statuses) <= {200, 503, "no answer"}
    print(f"{len(wanted)} batches exactly once; answers: {dict(load.statuses)}")


class Visitor:
    """A person's browser, reduced to cookies and forms."""

    def __init__(self, url, **pool_options):
        self.url = url
        self.origin = urlsplit(url)._replace(path="").geturl()
        self.http = urllib3.PoolManager(retries=False, timeout=60, **pool_options)
        self.cookies = http.cookies.SimpleCookie()

    def get(self, path, **headers):
        return self._request("GET", path, None, headers)

    def submit(self, page, action=None, headers=None, **fields):
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.get(page).data.decode())
        body = urlencode({"csrfmiddlewaretoken": token[1], **fields})
        form = {"Content-Type": "application/x-www-form-urlencoded", "Origin": self.origin}
        return self._request("POST", action or page, body, form | (headers or {}))

    def sign_in(self, password, **headers):
        return self.submit("/accounts/login/", None, headers, username="admin", password=password)

    def _request(self, method, path, body, headers):
        cookie = "; ".join(f"{name}={value.coded_value}" for name, value in self.cookies.items())
        headers = {"Cookie": cookie, **headers}
        response = self.http.request(method, self.url + path, body=body, headers=headers)
        for line in response.headers.getlist("Set-Cookie"):
            self.cookies.load(line)
        return response


def signed_in(server, password=None):
    visitor = Visitor(server.url)
    assert visitor.sign_in(password or server.password).status == 302
    return visitor
