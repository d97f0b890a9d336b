"""The entry point of every command."""

import io
import logging
import os
import sys
import traceback
from importlib.metadata import version
from importlib.util import find_spec
from tempfile import TemporaryDirectory

from dashboard.runtime import memory

PROGRAM = "diversity-dashboard"


def main() -> None:
    if sys.argv[1:] == ["--version"]:
        return print(PROGRAM, version(PROGRAM))
    if find_spec("django") is None:
        sys.exit("Error: only the harness library is installed. Install again without --no-deps.")
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
    memory.tune()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Commands print users' text, which an ASCII terminal or a Windows pipe may not have.
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.argv[1:2] == ["check"] and not _is_djangos_check():
        return _check()
    return _run()


def _is_djangos_check() -> bool:
    """Our `check` hides Django's, which is meant if it stands alone or has a flag of Django's."""
    flags = {each.partition("=")[0] for each in sys.argv[2:]}
    theirs = {"--deploy", "--tag", "--list-tags", "--fail-level", "--database"}
    return sys.argv[1:2] == ["check"] and (not flags or bool(flags & theirs))


def _check() -> None:
    """Run `check` on a database of its own. Only a verdict may give it the exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # As Markdown is read.
    with TemporaryDirectory(prefix="diversity-check-", ignore_cleanup_errors=True) as folder:
        os.environ.update(DIVERSITY_DATA_DIR=folder, DATABASE_URL="")
        # The judging model is the server's to call, and to pay for.
        os.environ.update({f"DIVERSITY_JUDGE_{part}": "" for part in ("URL", "MODEL", "KEY")})
        try:
            _run(failure=2)
        except Exception:
            traceback.print_exc()
            sys.exit(2)


def _run(failure: int = 1) -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, load_command_class

    from dashboard.common import processes

    processes.allow()
    try:
        django.setup()
        logging.captureWarnings(True)
        if sys.argv[1:] in ([], ["-h"], ["--help"]):
            return print(_overview())
        if _is_djangos_check():
            return load_command_class("django.core", "check").run_from_argv(sys.argv)
        execute_from_command_line()
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again on its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except ImproperlyConfigured as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(failure)
    except KeyboardInterrupt:
        sys.exit(130)


def _overview() -> str:
    """List our commands, which Django's own help buries among its own."""
    from django.core.management import get_commands, load_command_class

    ours = {name: app for name, app in get_commands().items() if app.startswith("dashboard.")}
    lines = [
        f"  {name:18}{load_command_class(ours[name], name).help.partition('. ')[0].rstrip('.')}."
        for name in sorted(ours, key=lambda name: (name != "serve", name))
    ]
    more = f"Each has --help. `{PROGRAM} help` also lists Django's, such as changepassword."
    return "\n".join([f"usage: {PROGRAM} COMMAND", "", *lines, "", more])
