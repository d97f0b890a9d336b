"""Arguments in, exit status out. Whatever the user can fix is one line, not a traceback."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from diversity.cli import run, score, send
from diversity.cli.terminal import printable


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {printable(message)} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="python -m diversity",
        description="Measure how different the answers of LLM students are.",
    )
    commands = parser.add_subparsers(required=True, metavar="{score,run,send}")
    score.configure(commands.add_parser("score", help="score a set of answers"))
    run.configure(commands.add_parser("run", help="put tasks to students at a chat endpoint"))
    send.configure(commands.add_parser("send", help="send what waits in a reporter's spool"))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    logging.basicConfig(format="%(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        return int(arguments.command(arguments))
    except BrokenPipeError:
        # The reader has gone, as `head` does; Python would complain again on its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ValueError as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130


def _fail(message: str) -> int:
    print(f"error: {printable(message)}", file=sys.stderr)
    return 2
