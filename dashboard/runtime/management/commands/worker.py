from typing import Any

from django.db import connection

from dashboard.runtime.commands import DatabaseCommand
from dashboard.runtime.server import stop_signal, wait_until
from dashboard.runtime.worker import TASKS, Worker


class Command(DatabaseCommand):
    help = "Runs the background work alone."

    def handle(self, **_: Any) -> None:
        stopping = stop_signal()
        connection.close()
        worker = Worker(TASKS)
        worker.start()
        self.stdout.write(f"The worker is running: {', '.join(task.name for task in TASKS)}.")
        self.stdout.flush()
        wait_until(stopping)
        worker.stop()
