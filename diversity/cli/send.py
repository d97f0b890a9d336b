"""`send`: deliver what waits in a spool, as after a change of address or token."""

import argparse
import os
from pathlib import Path

from diversity.common.http import Endpoint
from diversity.reporter import Reporter
from diversity.reporting.spool import GRADES, PENDING, UNAUTHORIZED
from diversity.reporting.spool_folders import Unsent, default_spool, is_in_use


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Send the records and grades that wait in a spool to the dashboard at DIVERSITY_URL. "
        "They go to the project of DIVERSITY_TOKEN."
    )
    parser.add_argument(
        "spool",
        metavar="FOLDER",
        help="the folder of unsent records, which the reporter's warning names",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=120.0,
        metavar="SECONDS",
        help="give up when the dashboard has taken nothing for this long (default %(default)g)",
    )
    parser.set_defaults(command=send)


def send(arguments: argparse.Namespace) -> int:
    url, token = _setting("DIVERSITY_URL"), _setting("DIVERSITY_TOKEN")
    try:
        Endpoint(url, "", token)
    except ValueError as error:
        raise ValueError(f"check DIVERSITY_URL and DIVERSITY_TOKEN: {error}") from None
    if not arguments.timeout > 0:
        raise ValueError("--timeout must be a number of seconds above 0")
    folder = Path(arguments.spool).expanduser().resolve()
    if not any((folder / shelf).is_dir() for shelf in (PENDING, UNAUTHORIZED, GRADES)):
        raise ValueError(f"{folder} is not a spool: it has no folder called {PENDING} or {GRADES}")
    if folder != default_spool(url, token).resolve() and is_in_use(folder):
        raise ValueError(
            f"a reporter with another address or token runs on {folder}; stop it first"
        )

    reporter = Reporter(url, token, folder)
    try:
        _flush_while_it_helps(reporter, arguments.timeout)
    finally:
        reporter.close(timeout=0)
    status, left = reporter.status(), Unsent.of(folder)
    print(f"Sent {status.delivered} record(s) and grade(s).")
    if left:
        print(f"{left} still wait in {folder}.")
    return 1 if left or status.kept_aside else 0


def _flush_while_it_helps(reporter: Reporter, timeout: float) -> None:
    waiting = reporter.status().waiting
    while not reporter.flush(timeout):
        before, waiting = waiting, reporter.status().waiting
        if waiting >= before:
            return


def _setting(name: str) -> str:
    if value := os.environ.get(name, "").strip():
        return value
    raise ValueError(f"{name} is not set, so it is not known where the records should go")
