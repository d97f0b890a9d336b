"""One pass over the spool: send what waits, and act on each answer of the dashboard."""

import gzip
import json
import logging
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from diversity.common.http import Endpoint, Reply, Unreachable
from diversity.formats.values import word
from diversity.reporting.spool import PENDING, REJECTED, UNAUTHORIZED, Spool, size_of
from diversity.reporting.spool_folders import send_command

logger = logging.getLogger("diversity.reporter")

_TIMEOUT = 30.0
_MOST_DOUBLINGS = 4
_HEADERS = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"}
_LONGEST_RETRY_AFTER = 300.0

MOST_RECORDS = 500
MOST_BYTES = 4 * 2**20
FIRST_BYTES = 256 * 2**10
# Far below the timeouts of the reporter and of proxies, and short enough to let others in.
TARGET_SECONDS = 3.0


class Pace:
    """How much goes into one request. Only the dashboard's answers show what records cost it.

    It starts small, grows while answers are quick, and shrinks when one is slow or missing.
    """

    def __init__(self, least_weight: int) -> None:
        self._least_weight = least_weight
        self._budget: float = FIRST_BYTES

    def requests(self, names: Iterable[str]) -> Iterator[list[str]]:
        """Cut the files into requests, in order, each by the budget that holds when it is due."""
        request: list[str] = []
        weight = 0
        for name in names:
            more = self._weight([name])
            if request and (len(request) == MOST_RECORDS or weight + more > self._budget):
                yield request
                request, weight = [], 0
            request.append(name)
            weight += more
        yield request

    def answered(self, names: Sequence[str], seconds: float) -> None:
        weight = self._weight(names)
        in_time = weight * TARGET_SECONDS / max(seconds, 0.001)
        # A far or crowded dashboard is slow at any size, and tiny requests would only add to that.
        self._budget = min(max(in_time, FIRST_BYTES), 2 * max(weight, self._budget), MOST_BYTES)

    def failed(self, names: Sequence[str]) -> None:
        self._budget = min(self._weight(names), self._budget) / 4

    def _weight(self, names: Sequence[str]) -> int:
        return sum(max(size_of(name), self._least_weight) for name in names)


class TryLater(Exception):
    """The server answered, but has not taken the records."""

    def __init__(self, reason: str, retry_after: float | None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after and min(retry_after, _LONGEST_RETRY_AFTER)


class Uploader:
    """Sends batches. The caller holds the spool's turn to send."""

    shelf = PENDING
    rejects = REJECTED
    noun = "record"
    statuses: tuple[str, ...] = ("created", "duplicate", "skipped", "rejected")
    least_weight = 0

    def __init__(self, spool: Spool, endpoint: Endpoint) -> None:
        self.delivered = 0
        self.kept_aside = 0
        self.last_url = ""
        self._spool = spool
        self._endpoint = endpoint
        self._pace = Pace(self.least_weight)
        # How often a record, sent alone, has crashed the server or taken too long.
        self._strikes: Counter[str] = Counter()

    def deliver(self) -> None:
        """Send all that waits now. Raises Unreachable or TryLater to leave the rest for later."""
        for names in self._requests():
            self._send(self._load(names))
        self._strikes.clear()

    def _requests(self) -> Iterator[list[str]]:
        """Group the records. Those with strikes go last and one at a time, to hold up no other."""
        names = self._spool.pending()
        suspects = [name for name in names if self._strikes[name]]
        yield from self._pace.requests(sorted(set(names).difference(suspects)))
        yield from ([name] for name in sorted(suspects, key=self._strikes.__getitem__))

    def _load(self, names: list[str]) -> list[tuple[str, bytes]]:
        records = []
        for name in names:
            line = self._spool.read(name, self.shelf)
            if line is None:
                continue
            # A power cut can leave a file empty, which would shift every result by one.
            if _is_one_record(line):
                records.append((name, line.strip() + b"\n"))
            else:
                self._reject(name, "its file in the spool is damaged")
        return records

    def _send(self, records: list[tuple[str, bytes]]) -> None:
        if not records:
            return
        names = [name for name, _ in records]
        body = gzip.compress(b"".join(line for _, line in records), compresslevel=3)
        # A single record cannot be made smaller, so it gets more time.
        timeout = _TIMEOUT * 2 ** min(self._strikes[names[0]], _MOST_DOUBLINGS)
        began = time.monotonic()
        try:
            reply = self._endpoint.post(body, _HEADERS, timeout)
        except Unreachable:
            self._note_failure(names, began, has_crashed=False)
            raise
        if (results := _results(reply, len(records), self.statuses)) is not None:
            self._pace.answered(names, time.monotonic() - began)
            for name, result in zip(names, results, strict=True):
                self._settle(name, result)
                del self._strikes[name]
        elif reply.status in (401, 403):
            self._token_refused(names, reply)
        elif reply.status not in (400, 413, 422):
            self._note_failure(names, began, has_crashed=reply.status == 500)
            raise TryLater(self._endpoint.explain(reply), reply.retry_after())
        elif len(records) > 1:
            half = len(records) // 2
            self._send(records[:half])
            self._send(records[half:])
        else:
            self._reject(names[0], self._endpoint.explain(reply))

    def _note_failure(self, names: list[str], began: float, *, has_crashed: bool) -> None:
        """Any failure may be a timeout: proxies have their own, and many ways to end a request."""
        if len(names) > 1:
            self._pace.failed(names)
        elif has_crashed or time.monotonic() - began > TARGET_SECONDS:
            self._strikes.update(names)

    def _settle(self, name: str, result: dict[str, Any]) -> None:
        if result["status"] == "rejected":
            reason = ": ".join(str(result[key]) for key in ("field", "error") if result.get(key))
            self._reject(name, self._endpoint.conceal(reason))
        else:
            self.delivered += 1
            self.last_url = word(result, "url") or self.last_url
            self._spool.remove(name, self.shelf)

    def _reject(self, name: str, reason: str) -> None:
        path = self._spool.folder / self.rejects / name
        logger.error("A %s was rejected (%s). It is kept in %s", self.noun, reason, path)
        self.kept_aside += 1
        self._spool.set_aside(name, self.shelf, self.rejects)

    def _token_refused(self, names: list[str], reply: Reply) -> None:
        logger.error(
            "The token was refused (%s). %d record(s) are kept. %s",
            self._endpoint.explain(reply),
            len(names),
            self._after_mending(),
        )
        self.kept_aside += len(names)
        for name in names:
            self._spool.set_aside(name, PENDING, UNAUTHORIZED)

    def _after_mending(self) -> str:
        return f"Correct DIVERSITY_TOKEN, and run: {send_command(self._spool.folder)}"


def _is_one_record(line: bytes) -> bool:
    try:
        return b"\n" not in line.strip() and isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _results(reply: Reply, count: int, statuses: tuple[str, ...]) -> list[dict[str, Any]] | None:
    """Return one result a record, in order. A bare 200, as from a sign-in page, proves nothing."""
    if reply.status not in (200, 207, 422):
        return None
    try:
        by_index = {result["index"]: result for result in reply.json()["results"]}
        results = [by_index[index] for index in range(count)]
        return results if all(result["status"] in statuses for result in results) else None
    except (KeyError, TypeError):
        return None
