"""The entry point of every command."""

import io
import logging
import os
import sys
from importlib.metadata import version
from importlib.util import find_spec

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

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        django.setup()
        logging.captureWarnings(True)
        if sys.argv[1:] in ([], ["-h"], ["--help"]):
            return print(_overview())
        execute_from_command_line()
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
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
