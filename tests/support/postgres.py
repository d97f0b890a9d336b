"""A private PostgreSQL cluster on loopback, for tests that stop it or fill its disk."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.server import free_port, new_postgresql_database

SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
shared_buffers = 16MB
min_wal_size = 32MB
max_wal_size = 64MB
"""


def find_programs():
    """Return the folder of the newest PostgreSQL server's programs, or None."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: p.parts[-3])
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


@contextmanager
def reachable_folder():
    """Make a temporary folder that the postgres user can enter, as pytest's own are private."""
    with tempfile.TemporaryDirectory(prefix="diversity-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


class Cluster:
    def __init__(self, parent):
        self.programs = find_programs()
        self.folder = Path(parent) / "postgres"
        self.port = free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None

    def __enter__(self):
        self.folder.mkdir()
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-locale"]
        self._run("initdb", "--no-sync", *options)
        with (self.folder / "postgresql.conf").open("a") as file:
            file.write(f"{SETTINGS}port = {self.port}\n")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop("immediate")

    def start(self):
        if not self.is_running():
            self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log")

    def stop(self, mode="fast"):
        """The mode "fast" is an orderly stop; "immediate" is a crash, with recovery to follow."""
        if self.is_running():
            self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def is_running(self):
        return self._run("pg_ctl", "status", check=False).returncode == 0

    def new_database(self):
        return new_postgresql_database(self.url)

    def _run(self, program, *arguments, check=True):
        command = [self.programs / program, "-D", self.folder, *arguments]
        done = subprocess.run(command, user=self.user, cwd="/", capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done
