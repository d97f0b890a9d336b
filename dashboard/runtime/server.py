"""The web server: waitress, with our limits and a shutdown that finishes its requests."""

import gc
import logging
import math
import select
import signal
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from copy import copy
from typing import Any, cast
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import CommandError
from django.core.wsgi import get_wsgi_application
from django.urls import reverse
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.task import ErrorTask
from waitress.utilities import RequestEntityTooLarge

from dashboard.api import admission, traces
from dashboard.common.db import to_json
from dashboard.common.limits import REQUEST_BYTES, TRACES_REQUEST_BYTES
from dashboard.ingest.decoding import body_too_large

logger = logging.getLogger(__name__)

# Large requests, handled or waiting, can take all but these few.
THREADS = admission.MOST_HANDLED + admission.MOST_WAITING + 6
BACKLOG = 1024
IDLE_SECONDS = 60
SHUTDOWN_SECONDS = 20
# In a shutdown, open connections may still bring requests for this long, unless all is quiet.
LAST_CALL_SECONDS, QUIET_SECONDS = 2, 0.25
# Room for the framing of a chunked body; `read_body` applies the exact limit.
FRAMING_BYTES = 2 << 20


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise CommandError(
            f"Cannot listen on {host}:{port}: {cause}. Choose another with --host or --port."
        ) from None
    # Waitress drops an idle connection, but not one whose thread waits for it to read. Linux can.
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, IDLE_SECONDS * 1_000)
    return listener


def stop_signal() -> threading.Event:
    """Return an event that Ctrl-C or SIGTERM sets."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


def wait_until(stopping: threading.Event) -> None:
    # A wait without a timeout misses a signal that another thread receives, and Ctrl-C on Windows.
    while not stopping.wait(0.2):
        pass


def load_application() -> WSGIHandler:
    """Load every view now, or the first request would wait for that."""
    application = get_wsgi_application()
    reverse("home")
    return application


def serve(application: WSGIHandler, listener: socket.socket, stopping: threading.Event) -> None:
    """Answer requests until `stopping` is set, then finish those that have arrived."""
    requests = _Requests(application)
    connections: dict[int, Any] = {}
    server: Any = create_server(requests, connections, sockets=[listener], **_options())
    server.channel_class = _Channel
    gc.freeze()  # What was imported stays, so no collection need look at it.
    threading.Thread(target=server.run, name="web", daemon=True).start()
    wait_until(stopping)
    logger.info("Stopping: requests in flight get %d seconds to finish", SHUTDOWN_SECONDS)
    deadline = time.monotonic() + SHUTDOWN_SECONDS
    _stop_listening(listener, connections)
    requests.wind_down()
    # An answer that is complete may still be on its way out.
    while not requests.are_over() or any(each.writable() for each in list(connections.values())):
        if time.monotonic() > deadline:
            logger.warning("Stopped with requests unfinished")
            return
        time.sleep(0.02)


def _stop_listening(listener: socket.socket, connections: dict[int, Any]) -> None:
    """Refuse new connections, so that a proxy takes them to another process."""
    # Closing would reset those that the system has already accepted for us.
    deadline = time.monotonic() + LAST_CALL_SECONDS
    while select.select([listener], [], [], 0)[0] and time.monotonic() < deadline:
        time.sleep(0.001)
    del connections[listener.fileno()]
    with suppress(OSError):  # Only Linux needs it, and only Linux allows it.
        listener.shutdown(socket.SHUT_RDWR)
    listener.close()


class _Requests:
    """The application, and what a shutdown must know of the requests that it is answering."""

    def __init__(self, application: WSGIHandler) -> None:
        self._application = application
        self._in_flight: set[int] = set()
        self._active_at, self._refuses_from = 0.0, math.inf

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        if time.monotonic() > self._refuses_from:
            headers = [("Content-Type", "application/json"), ("Retry-After", "2")]
            start_response("503 Service Unavailable", headers)
            yield to_json({"error": "The server is stopping. Try again in a moment."}).encode()
            return
        self._in_flight.add(id(environ))
        try:
            with closing(self._application(environ, start_response)) as response:
                yield from cast(Iterable[bytes], response)
        finally:
            self._active_at = time.monotonic()
            self._in_flight.remove(id(environ))

    def wind_down(self) -> None:
        """A busy sender on an open connection must not keep the server up."""
        self._active_at = time.monotonic()
        self._refuses_from = self._active_at + LAST_CALL_SECONDS

    def are_over(self) -> bool:
        return not self._in_flight and time.monotonic() - self._active_at > QUIET_SECONDS


def _options() -> dict[str, Any]:
    options = {
        "threads": THREADS,
        "ident": "diversity-dashboard",
        "url_prefix": settings.FORCE_SCRIPT_NAME or "",
        "url_scheme": "https" if settings.BASE_URL.startswith("https:") else "http",
        # Stalled uploads hold a connection each, but no thread.
        "connection_limit": 900,
        "channel_timeout": IDLE_SECONDS,
        "cleanup_interval": 10,
        "asyncore_use_poll": True,
        "recv_bytes": 1 << 18,
        "max_request_body_size": REQUEST_BYTES + FRAMING_BYTES,
    }
    if settings.TRUSTED_PROXY:
        options["trusted_proxy"] = settings.TRUSTED_PROXY
        options["trusted_proxy_headers"] = {"x-forwarded-for"}
    return options


class _JsonErrorTask(ErrorTask):
    """Gives what waitress refuses by itself the same form as the API's own errors."""

    def execute(self) -> None:
        request = cast(Any, self.request)
        error, limit = request.error, request.adj.max_request_body_size - FRAMING_BYTES
        too_large = isinstance(error, RequestEntityTooLarge)
        message = str(body_too_large(limit)) if too_large else f"{error.reason}: {error.body}"
        body = to_json({"error": message}).encode(errors="replace")
        self.status = f"{error.code} {error.reason}"
        self.response_headers = [("Content-Type", "application/json")]
        self.set_close_on_finish()
        self.content_length = len(body)
        self.write(body)


class _Parser(HTTPRequestParser):
    """Lets a larger body through to the route for traces, and to no other."""

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if cast(Any, self).path.rstrip("/").endswith(traces.PATH):
            self.adj = copy(self.adj)
            self.adj.max_request_body_size = TRACES_REQUEST_BYTES + FRAMING_BYTES


class _Channel(HTTPChannel):
    parser_class = _Parser
    error_task_class = _JsonErrorTask

    def writable(self) -> bool:
        if self.total_outbufs_len:
            # While a thread is sending, the loop would spin and keep taking the interpreter lock.
            with self.outbuf_lock:
                pass
        return super().writable()
