"""Real HTTP and SMTP receivers on loopback."""

import asyncio
import json
import select
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.server import free_port

ROUTING_KEY = "0123456789abcdef" * 2


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """Answers with each of `answers` in turn, then 200.

    An answer is a status, (status, headers[, body]), or a function that is given the handler.
    """

    def __init__(self, *answers, tls=None):
        self.answers, self.requests = list(answers), []
        self.closing = threading.Event()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                answer = receiver.answers.pop(0) if receiver.answers else 200
                headers = {name.lower(): value for name, value in self.headers.items()}
                receiver.requests.append(Received(self.path, headers, body, time.monotonic()))
                if callable(answer):
                    answer(self)
                else:
                    self.reply(*(answer if isinstance(answer, tuple) else [answer]))

            do_GET = do_CONNECT = do_POST

            def reply(self, status, headers=None, body=b""):
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **(headers or {})}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/hook/s3cret-path"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()

    @property
    def types(self):
        return [request.json["type"].removeprefix("alert.") for request in self.requests]

    def hang(self, _handler):
        self.closing.wait()


def tunnel_to(receiver):
    """An answer that makes a receiver a proxy, which leads only to this other receiver."""

    def relay(handler):
        with socket.create_connection(("127.0.0.1", receiver.port)) as far:
            handler.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            ends = {handler.connection: far, far: handler.connection}
            with suppress(ConnectionError):
                while data := (end := select.select(list(ends), [], [])[0][0]).recv(65_536):
                    ends[end].sendall(data)

    return relay


class Mailbox:
    """Answers each mail with each of `answers` in turn, then accepts."""

    def __init__(self, *answers, **options):
        self.answers, self.mails, self.recipients = list(answers), [], []
        self.port, self.seconds_to_accept = free_port(), 0
        self.controller = Controller(self, "127.0.0.1", self.port, ready_timeout=60, **options)

    def __enter__(self):
        self.controller.start()
        return self

    def __exit__(self, *_):
        self.controller.stop()

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        self.recipients.append(envelope.rcpt_tos)
        await asyncio.sleep(self.seconds_to_accept)
        return self.answers.pop(0) if self.answers else "250 OK"
