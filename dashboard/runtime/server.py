"""The web server: waitress, with our limits and a shutdown that finishes its requests."""

import gc
import logging
import selectors
import signal
import socket
import sys
import threading
import time
from copy import copy
from typing import Any, cast

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.management import CommandError
from django.core.wsgi import get_wsgi_application
from django.urls import reverse
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.task import ErrorTask, WSGITask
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
# A shutdown does not wait for an upload that has been silent for this long.
STALLED_SECONDS = 5
# Room for the framing of a chunked body; `read_body` applies the exact limit.
FRAMING_BYTES = 2 << 20


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise CommandError(
            f"Cannot listen on {host}:{port}: {cause}. Choose another with --host or --port."
        ) from None


def stop_signal() -> threading.Event:
    """Return an event that Ctrl-C or SIGTERM sets."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


def load_application() -> WSGIHandler:
    """Load every view now, or the first request would wait for that."""
    application = get_wsgi_application()
    reverse("home")
    return application


def serve(application: WSGIHandler, listener: socket.socket, stopping: threading.Event) -> None:
    """Answer requests until `stopping` is set, then finish those in flight."""
    # A thread that returns from the database otherwise waits 5 ms behind one that computes.
    sys.setswitchinterval(0.0005)
    sockets: dict[int, Any] = {}
    server: Any = create_server(application, sockets, sockets=[listener], **_options())
    server.channel_class = _Channel
    gc.freeze()  # What was imported stays, so no collection need look at it.
    next_look = 0.0
    while not stopping.is_set():
        wasyncore.loop(timeout=0.5, use_poll=True, map=sockets, count=1)
        if time.monotonic() > next_look:
            _drop_stalled_readers(server)
            next_look = time.monotonic() + 1
    logger.info("Stopping: requests in flight get %d seconds to finish", SHUTDOWN_SECONDS)
    _stop_listening(server, listener)
    _drain(server, sockets)
    server.task_dispatcher.shutdown(timeout=1)


def _drop_stalled_readers(server: Any) -> None:
    """Waitress drops an idle connection, but not one whose thread waits for it to read."""
    for channel in list(server.active_channels.values()):
        if channel.total_outbufs_len and time.time() - channel.last_activity > IDLE_SECONDS:
            channel.handle_close()


def _stop_listening(server: Any, listener: socket.socket) -> None:
    # Closing would reset the connections that the system has already accepted for us.
    with selectors.DefaultSelector() as waiting:
        waiting.register(listener, selectors.EVENT_READ)
        for _ in range(BACKLOG):
            if not waiting.select(0):
                break
            server.handle_accept()
    server.del_channel()
    listener.close()


def _drain(server: Any, sockets: dict[int, Any]) -> None:
    _Task.is_last = True
    deadline = time.monotonic() + SHUTDOWN_SECONDS
    while True:
        busy = sum(map(_is_busy, list(server.active_channels.values())))
        if not busy:
            return
        if time.monotonic() > deadline:
            logger.warning("Stopped with %d requests unfinished", busy)
            return
        wasyncore.loop(timeout=0.05, use_poll=True, map=sockets, count=1)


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
        "recv_bytes": 1 << 18,
        "max_request_body_size": REQUEST_BYTES + FRAMING_BYTES,
    }
    if settings.TRUSTED_PROXY:
        options["trusted_proxy"] = settings.TRUSTED_PROXY
        options["trusted_proxy_headers"] = {"x-forwarded-for"}
    return options


def _is_busy(channel: Any) -> bool:
    if channel.requests or channel.total_outbufs_len:
        return True
    # A request may be on its way to a connection that has only just been opened or used.
    patience = STALLED_SECONDS if channel.request else 0.25
    return bool(time.time() - channel.last_activity < patience)


class _Task(WSGITask):
    """Ends its connection during a shutdown, or a busy sender would keep the server up."""

    is_last = False

    def build_response_header(self) -> bytes:
        if self.is_last:
            cast(Any, self.request).headers["CONNECTION"] = "close"
        return super().build_response_header()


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
    task_class = _Task
    error_task_class = _JsonErrorTask
