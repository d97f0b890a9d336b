"""The real product in a process of its own, on loopback, with a database of its own."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import urllib3

from tests.support.templates import ROOT, copy_sqlite, new_postgresql_database


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=20, what=None):
    """Return the first true result of `check`, asking again until the time is up."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or check}"
        time.sleep(0.05)
    return result


def parents():
    """Map each live process to its parent. It needs Linux."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # The process has ended meanwhile.
            state, parent = path.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                found[int(path.parent.name)] = int(parent)
    return found


class Server:
    """Uses PostgreSQL when TEST_DATABASE_URL is set, unless DATABASE_URL is given.

    Its database starts as a copy of a migrated one, unless it has to `migrate` by itself.
    """

    program = (sys.executable, ROOT / "manage.py")

    def __init__(self, folder, *arguments, migrate=False, **environment):
        self.migrates = migrate
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.arguments = arguments
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_path = self.folder / f"server-{self.port}.log"
        self.process = None
        self.http = urllib3.PoolManager(maxsize=64, retries=False, timeout=120)
        if "DATABASE_URL" not in environment:
            shared = os.environ.get("TEST_DATABASE_URL")
            environment["DATABASE_URL"] = (
                new_postgresql_database(shared, not migrate) if shared else ""
            )
        self.environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith("DIVERSITY_")},
            "DJANGO_SETTINGS_MODULE": "dashboard.settings",
            "DIVERSITY_DATA_DIR": str(self.folder / "data"),
            "DIVERSITY_SEMANTIC": "off",
            **environment,
        }

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        file = self.folder / "data" / "dashboard.sqlite3"
        is_usual = self.program == Server.program and not self.environment["DATABASE_URL"]
        if is_usual and not (self.migrates or file.exists()):
            copy_sqlite(file)
        self.process = self.spawn("serve", "--port", str(self.port), *self.arguments)
        try:
            eventually(self.answers, 90, "the server to start")
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            self.process.wait(60)
        self.http.clear()

    def kill(self):
        self.stop(signal.SIGKILL)

    def children(self):
        return [pid for pid, parent in parents().items() if parent == self.process.pid]

    def spawn(self, *arguments):
        """Start a command that keeps running. Its output goes to the log."""
        with self.log_path.open("ab") as log:
            command = [*self.program, *arguments]
            return subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)

    def run(self, *arguments, **options):
        """Run a command on this server's data, whatever its exit code."""
        command = [*self.program, *arguments]
        options = {"capture_output": True, "text": True, "timeout": 600, **options}
        return subprocess.run(command, env=self.environment, **options)

    def manage(self, *arguments):
        """Run a command that must succeed, and return what it printed."""
        done = self.run(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def password(self):
        """The password of `admin`, as the first start printed it."""
        return re.search(r"Password: (\S+)", self.log)[1]

    @cached_property
    def token(self):
        printed = self.log_path.exists() and re.search(r"Bearer (\w+)", self.log)
        return printed[1] if printed else self.manage("create_token")

    def request(self, method, path, body=None, headers=None, **options):
        """Send a request with the token. Dicts and lists go as JSON."""
        body = json.dumps(body).encode() if isinstance(body, dict | list) else body
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        return self.http.request(method, self.url + path, body=body, headers=headers, **options)

    def api(self, path, body=None):
        """GET /api/v1/PATH, or POST `body` to it, and return the JSON of a 200."""
        response = self.request("GET" if body is None else "POST", f"/api/v1/{path}", body)
        assert response.status == 200, (response.status, response.data[:2000])
        return response.json()

    def answers(self):
        assert self.process.poll() is None, f"the server exited:\n{self.log}"
        try:
            return self.http.request("GET", f"{self.url}/healthz").status == 200
        except urllib3.exceptions.HTTPError:
            return False
