"""Time limits for talking to a receiver. A socket's own timeout lets a trickle go on for ever."""

import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from http.client import HTTPException
from smtplib import SMTPException

from urllib3.exceptions import HTTPError

from dashboard.alerts.channels.base import Failure

# To connect, and for each answer that a receiver has no reason to think about.
STEP_SECONDS = 10.0
# The longest that a page waits for the answer to a message.
PAGE_SECONDS = 30.0
NETWORK_ERRORS = (OSError, HTTPException, HTTPError)


@contextmanager
def limited(
    seconds: float, socket_of: Callable[[], socket.socket | None], kind: type[Failure] = Failure
) -> Iterator[None]:
    """Cut the socket when the time is up. A network error becomes a Failure of this kind."""
    is_up = threading.Event()

    def cut() -> None:
        is_up.set()
        if connection := socket_of():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(seconds, cut)
    timer.daemon = True
    timer.start()
    try:
        yield
    except NETWORK_ERRORS as error:
        raise kind(explain(TimeoutError() if is_up.is_set() else error, seconds)) from None
    finally:
        timer.cancel()


def explain(error: BaseException, seconds: float | None = None) -> str:
    """Say what went wrong without the library's own words, which repeat the secret address."""
    if isinstance(error, HTTPError | SMTPException):
        error = error.__context__ or error
    if isinstance(error, socket.gaierror):
        return "The host name could not be looked up."
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"The certificate is not trusted: {error.verify_message.rstrip('.')}."
    if isinstance(error, ssl.SSLError):
        return "The receiver does not speak TLS as expected."
    if isinstance(error, TimeoutError):
        return f"No answer within {seconds or STEP_SECONDS:g} seconds."
    cause = error.strerror if isinstance(error, OSError) else None
    return f"{cause or 'The receiver hung up or gave no proper answer'}."


@cache
def tls() -> ssl.SSLContext:
    return ssl.create_default_context()
