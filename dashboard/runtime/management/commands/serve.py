from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.conf import settings
from django.db import connection

from dashboard.common import links
from dashboard.runtime import first_start, server
from dashboard.runtime.commands import DatabaseCommand
from dashboard.runtime.demo import feed
from dashboard.runtime.worker import TASKS, Worker

EVERY_INTERFACE = ("0.0.0.0", "::")


class Command(DatabaseCommand):
    help = "Migrates, then runs the web server and the background work."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)"
        )
        parser.add_argument(
            "--port", type=int, default=8000, help="the port to listen on (default: %(default)s)"
        )
        parser.add_argument("--demo", action="store_true", help="add a project of sample data")
        parser.add_argument(
            "--no-worker", action="store_true", help="leave the background work to `worker`"
        )

    def handle(self, *, host: str, port: int, demo: bool, no_worker: bool, **_: Any) -> None:
        listener = server.listen(host, port)
        address = self._announce(host, listener.getsockname()[1])
        tasks = [] if no_worker else [*TASKS, feed.TRICKLE] if demo else TASKS
        if demo:
            feed.prepare()
        stopping = server.stop_signal()
        with ThreadPoolExecutor(1) as pool:  # Meanwhile, a first start hashes a password.
            application = pool.submit(server.load_application)
            welcome = first_start.welcome(address)
        self.stdout.write(f"diversity-dashboard is at {address}/\n\n{welcome}")
        if demo:
            self.stdout.write(f"\nThe sample data is at {address}/p/{feed.SLUG}/")
        self.stdout.flush()
        connection.close()
        worker = Worker(tasks)
        worker.start()
        try:
            server.serve(application.result(), listener, stopping)
        finally:
            worker.stop()

    def _announce(self, host: str, port: int) -> str:
        """Accept the host that we listen on, and return the address to show."""
        name = "127.0.0.1" if host in EVERY_INTERFACE else f"[{host}]" if ":" in host else host
        if not settings.BASE_URL:
            # With no public address given, any name that leads here has to do.
            settings.ALLOWED_HOSTS.append("*" if host in EVERY_INTERFACE else name)
            links.remember_address(f"http://{name}:{port}")
        return str(settings.BASE_URL or f"http://{name}:{port}")
