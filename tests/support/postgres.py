"""A private PostgreSQL cluster on loopback, for tests that stop it or fill its disk."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.server import eventually, free_port, new_postgresql_database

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


@contextmanager
def pgbouncer(program, cluster, mode):
    """Run PgBouncer with its defaults before the cluster, and yield its port."""
    port, folder = free_port(), cluster.folder.parent
    (folder / "users.txt").write_text('"postgres" ""\n')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={cluster.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = trust\nauth_file = users.txt\npool_mode = {mode}\n"
    )

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [program, "--quiet", "pgbouncer.ini"]
    with subprocess.Popen(command, user=cluster.user, cwd=folder) as process:
        try:
            eventually(is_listening, what="PgBouncer to listen")
            yield port
        finally:
            process.kill()
