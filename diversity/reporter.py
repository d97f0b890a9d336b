"""Send run records to the dashboard without slowing the harness or losing them."""

import atexit
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

from diversity.common.http import Endpoint
from diversity.common.secrets import dashboard_token
from diversity.formats.values import is_missing_number
from diversity.records import Record, json_line, plain, snapshot
from diversity.reporting.labels import is_number
from diversity.reporting.privacy import without_text
from diversity.reporting.redaction import redacted
from diversity.reporting.sender import Sender
from diversity.reporting.spool import GRADES, Spool
from diversity.reporting.spool_folders import (
    Unsent,
    default_spool,
    in_use,
    send_command,
    stranded_beside,
)

__all__ = ["Reporter", "Status"]

logger = logging.getLogger(__name__)

_BATCHES_ROUTE = "/api/v1/batches"
_GRADES_ROUTE = "/api/v1/grades"
_EXIT_TIMEOUT, _EXIT_ROUNDS = 3.0, 10
_open_reporters: set["Reporter"] = set()


@dataclass(frozen=True)
class Status:
    """What this reporter did in this process, and how many records and grades wait in its spool.

    `stranded` counts those that wait for another address or token, and that nobody is sending.
    """

    delivered: int
    kept_aside: int
    dropped: int
    waiting: int
    stranded: int = 0


class Reporter:
    """Writes each record to a spool on disk, from which a background thread sends it.

    `url` and `token` default to DIVERSITY_URL and DIVERSITY_TOKEN. With `include_text=False`
    only names and numbers leave the process; otherwise every text passes through `redact`, if
    given. Problems go to the logger `diversity.reporter`. Safe across threads and forks.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        spool_dir: str | os.PathLike[str] | None = None,
        *,
        include_text: bool = True,
        redact: Callable[[str], str] | None = None,
        max_spool_bytes: int = 256 * 2**20,
    ) -> None:
        url = (url or os.environ.get("DIVERSITY_URL", "")).strip()
        token = (token or _default_token(url)).strip()
        self.spool_dir = Path(os.path.expanduser(spool_dir or default_spool(url, token))).absolute()
        self._has_default_spool = not spool_dir
        self._include_text = include_text
        self._redact = redact
        self._max_spool_bytes = max_spool_bytes
        self._endpoints = _endpoints(url, token, self.spool_dir)
        self._closed = False
        self._reset()
        self._spool.recover()
        _open_reporters.add(self)
        self._running_sender()
        self._tell_of_stranded()

    def report(self, record: object) -> str | int | None:
        """Queue a dict or a dataclass, adding an id and a time if it has none. Never raises.

        Returns the record's id, which `grade` takes, or None if the record could not be read.
        """
        with self._queueing("record"):
            fields = self._screened(snapshot(record))
            self._spool.put(json_line(fields))
            return cast("str | int", fields["id"])
        return None

    def grade(
        self,
        batch_id: str | int | None,
        *,
        correct: Iterable[bool | None] | None = None,
        reward: Iterable[float | None] | None = None,
        expected: object = None,
    ) -> None:
        """Queue a grade for the record with that id. It is sent after its batch. Never raises.

        `correct` and `reward` have one entry for each response, and None leaves one alone.
        `expected` is the right answer, or a list of them. A later grade replaces an earlier one.
        """
        with self._queueing("grade"):
            if not isinstance(plain(batch_id), str | int):
                raise TypeError(f"it needs the id of its record, not {type(batch_id).__name__}")
            if expected is not None:
                expected = self._screened({"expected": plain(expected)}).get("expected")
            parts = {"correct": _listed(correct), "reward": _listed(reward), "expected": expected}
            given = {name: part for name, part in parts.items() if part is not None}
            if not given:
                raise ValueError("it needs correct or reward; or expected, where text is sent")
            self._spool.put(json_line({"source_id": plain(batch_id)} | given), GRADES)

    def flush(self, timeout: float = 30.0) -> bool:
        """Wait until the dashboard has answered for every record so far; False on timeout.

        A record that it refused no longer waits: see `status().kept_aside`. The result is False
        at once when all that is left are grades that the dashboard cannot take yet.
        """
        return self._drain(timeout, patient=True)

    def close(self, timeout: float = 10.0) -> bool:
        """Send what can be sent and stop; False if records are left for the next reporter.

        It does not wait for a dashboard that is down. It also runs when the process exits.
        """
        drained = self._drain(timeout, patient=False)
        self._closed = True
        _open_reporters.discard(self)
        if self._sender is not None:
            self._sender.stop()
        self._in_use.close()
        return drained

    def status(self) -> Status:
        uploaders = self._sender.uploaders if self._sender else ()
        return Status(
            delivered=sum(uploader.delivered for uploader in uploaders),
            kept_aside=sum(uploader.kept_aside for uploader in uploaders),
            dropped=self._spool.dropped,
            waiting=len(self._spool.waiting()),
            stranded=sum(map(len, self._stranded())),
        )

    @property
    def last_url(self) -> str:
        """The page of the batch that this reporter delivered last, or nothing."""
        return self._sender.uploaders[0].last_url if self._sender else ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def _reset(self) -> None:
        """Make all that belongs to one process; after a fork, the old locks may be held."""
        self._spool = Spool(self.spool_dir, self._max_spool_bytes)
        self._starting = threading.RLock()
        self._sender: Sender | None = None
        self._in_use = ExitStack()

    def _stranded(self) -> list[Unsent]:
        is_concerned = self._has_default_spool and self._endpoints is not None
        return stranded_beside(self.spool_dir) if is_concerned else []

    def _tell_of_stranded(self) -> None:
        for unsent in self._stranded():
            logger.warning(
                "%s wait that were reported with another address or token, the last at %s. "
                "If they belong to the project of DIVERSITY_URL and DIVERSITY_TOKEN, run: %s",
                unsent,
                unsent.last_reported(),
                send_command(unsent.folder),
            )

    @contextmanager
    def _queueing(self, noun: str) -> Iterator[None]:
        """Log and swallow any fault, as monitoring must not stop the harness."""
        try:
            yield
        except Exception as error:
            self._spool.dropped += 1
            logger.error("A %s could not be reported: %s: %s", noun, type(error).__name__, error)
        self._running_sender()

    def _running_sender(self) -> Sender | None:
        with self._starting:
            if self._sender is None and self._endpoints is not None and not self._closed:
                try:
                    self._sender = Sender(self._spool, *self._endpoints)
                except RuntimeError as error:  # No thread can start, as during shutdown.
                    logger.warning("Records wait in %s: %s", self.spool_dir, error)
                    return None
                if self._has_default_spool:
                    with suppress(OSError):  # The spool says so when it cannot be written.
                        self._in_use.enter_context(in_use(self.spool_dir))
            return self._sender

    def _drain(self, timeout: float, *, patient: bool) -> bool:
        sender = self._running_sender()
        return sender.drain(timeout, patient=patient) if sender else not self._spool.waiting()

    def _screened(self, record: Record) -> Record:
        if not self._include_text:
            return without_text(record)
        if self._redact is None:
            return record
        try:
            return redacted(record, self._redact)
        except Exception as error:
            # The exception's message may quote the very text that was to be hidden.
            kind = type(error).__name__
            logger.error("The redact hook failed (%s), so the record goes without text", kind)
            return without_text(record)


def _listed(values: Iterable[object] | None) -> list[object] | None:
    """Read a list, an array or a generator. Trainers write NaN where there is no reward."""
    if values is None:
        return None
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise TypeError("correct and reward must be lists, with one entry for each response")
    listed = [None if is_missing_number(value) else value for value in map(plain, values)]
    # Text here would get past both privacy options.
    if not all(value is None or is_number(value) for value in listed):
        raise TypeError("correct and reward can hold only true, false, numbers and None")
    return listed


def _default_token(url: str) -> str:
    try:
        return dashboard_token(url)
    except ValueError as error:
        logger.error("%s, or pass a token.", error)
        return ""


def _endpoints(url: str, token: str, spool_dir: Path) -> tuple[Endpoint, Endpoint] | None:
    """A wrong setting for monitoring is logged; it does not stop the harness."""
    if not url:
        logger.warning("DIVERSITY_URL is not set, so records only wait in %s", spool_dir)
        return None
    try:
        batches = Endpoint(url, _BATCHES_ROUTE, token)
        return batches, Endpoint(url.replace(_BATCHES_ROUTE, ""), _GRADES_ROUTE, token)
    except ValueError as error:
        logger.error("Check DIVERSITY_URL and DIVERSITY_TOKEN: %s. Spool: %s", error, spool_dir)
        return None


@atexit.register
def _close_all() -> None:
    for reporter in list(_open_reporters):
        if reporter._sender is None:
            continue
        # A run's last records matter most, so wait for as long as the dashboard takes some.
        for _ in range(_EXIT_ROUNDS):
            before = reporter.status().waiting
            if reporter._drain(_EXIT_TIMEOUT, patient=False) or reporter.status().waiting >= before:
                break
        if not reporter.close(0):
            waiting, command = reporter.status().waiting, send_command(reporter.spool_dir)
            logger.warning(
                "%s record(s) were not sent yet. To send them, run: %s", waiting, command
            )


def _reset_all() -> None:
    for reporter in _open_reporters:
        reporter._reset()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_reset_all)
