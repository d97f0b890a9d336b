"""Real HTTP servers on loopback whose answers a test scripts."""

import gzip
import json
import socket
import subprocess
import sys
import textwrap
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@dataclass
class Request:
    path: str
    headers: Message
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def records(self):
        lines = gzip.decompress(self.body).splitlines()
        return [json.loads(line, parse_constant=pytest.fail) for line in lines]


class Stub:
    """Answers from `script` while it lasts, then by `respond`: (status, body[, headers])."""

    def __init__(self):
        self.requests = []
        self.script = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._server.stub = self
        self._server.request_queue_size = 64
        # Bound but not listening, the port is ours and refuses connections.
        self._server.server_bind()
        self._started = False
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def start(self):
        self._server.server_activate()
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self._started = True
        return self

    def stop(self):
        if self._started:
            self._server.shutdown()
        self._server.server_close()


class ChatStub(Stub):
    """Repeats the prompt's context, so equal contexts give equal answers."""

    def respond(self, request):
        prompt = request.json["messages"][-1]["content"]
        return completion(" ".join(line for line in prompt.splitlines() if line.startswith("- ")))


class DashboardStub(Stub):
    """Keeps every record it takes, repeats included, so that a double send shows."""

    def __init__(self):
        super().__init__()
        self.received = []
        self.grades = []
        self.refuses_grades = None

    def respond(self, request):
        return self._grade(request) if request.path.endswith("/grades") else self._store(request)

    def _grade(self, request):
        if self.refuses_grades:
            return self.refuses_grades
        results = []
        for index, grade in enumerate(request.records):
            if grade["source_id"] in self.ids:
                self.grades.append(grade)
                results.append({"index": index, "status": "updated"})
            else:
                reason = {"code": "unknown_batch", "error": "any words"}
                results.append({"index": index, "status": "rejected", **reason})
        return 207, {"results": results}

    def _store(self, request):
        results = []
        for index, record in enumerate(request.records):
            if record.get("vendi_score") == -1:
                reason = {"field": "vendi_score", "error": "-1 is not a score"}
                results.append({"index": index, "status": "rejected", **reason})
            else:
                self.received.append(record)
                results.append({"index": index, "status": "created"})
        rejected = sum(result["status"] == "rejected" for result in results)
        return (422 if rejected == len(results) else 207 if rejected else 200), {"results": results}

    @property
    def ids(self):
        return sorted(record["id"] for record in self.received)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        stub = self.server.stub
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, self.headers, body, time.monotonic())
        stub.requests.append(request)
        answer = stub.script.pop(0) if stub.script else stub.respond
        answer = answer(request) if callable(answer) else answer
        if answer is None:
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        status, payload, *extra = answer
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **dict(*extra)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *args):
        pass


def completion(content, finish_reason="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    return 200, {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


def bare_python(*arguments, **options):
    """Run an interpreter that sees no installed package, in the repository's root."""
    options = {"capture_output": True, "text": True, "timeout": 120, "cwd": ROOT, **options}
    return subprocess.run([sys.executable, "-S", *map(str, arguments)], **options)


def run_code(code, *arguments, **options):
    return bare_python("-c", textwrap.dedent(code), *arguments, **options)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
