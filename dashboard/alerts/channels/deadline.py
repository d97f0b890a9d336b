"""One time limit for a whole exchange. A socket's own timeout lets a trickle go on for ever."""

import socket
import ssl
import threading
import time
from contextlib import ExitStack, suppress
from functools import cache
from types import TracebackType
from typing import Self

from dashboard.alerts.channels.base import Failure

ATTEMPT_SECONDS = 10.0


class Deadline:
    """Cuts its connections when the time is up, and turns network errors into Failure."""

    def __enter__(self) -> Self:
        self._end = time.monotonic() + ATTEMPT_SECONDS
        self._cleanup = ExitStack()
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._cleanup.close()
        if isinstance(error, OSError):
            raise Failure(self._explain(error)) from None

    def connect(self, addresses: list[str], port: int) -> socket.socket:
        """Connect to the first address that answers, sharing the time left between them."""
        for tried, address in enumerate(addresses):
            if (left := self._end - time.monotonic()) <= 0:
                break
            try:
                timeout = left / min(len(addresses) - tried, 3)
                return self._watched(socket.create_connection((address, port), timeout))
            except OSError:
                if address == addresses[-1]:
                    raise
        raise TimeoutError

    def _watched(self, connection: socket.socket) -> socket.socket:
        self._cleanup.enter_context(connection).settimeout(ATTEMPT_SECONDS)
        # A copy, because TLS takes the original over.
        copy = self._cleanup.enter_context(connection.dup())
        timer = threading.Timer(self._end - time.monotonic(), _cut, [copy])
        timer.daemon = True
        timer.start()
        self._cleanup.callback(timer.cancel)
        return connection

    def _explain(self, error: OSError) -> str:
        if isinstance(error, TimeoutError) or time.monotonic() >= self._end:
            return f"No answer within {ATTEMPT_SECONDS:g} seconds."
        if isinstance(error, socket.gaierror):
            return "The host name could not be looked up."
        if isinstance(error, ssl.SSLCertVerificationError):
            return f"The certificate is not trusted: {error.verify_message.rstrip('.')}."
        if isinstance(error, ssl.SSLError):
            return "The receiver does not speak TLS as expected."
        return f"{error.strerror or 'The receiver hung up or gave no proper answer'}."


@cache
def tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _cut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
