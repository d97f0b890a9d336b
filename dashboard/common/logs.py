"""Logs that hold one line an event and nothing that a sender wrote."""

import logging
import time
import traceback
from pathlib import Path

from dashboard.common.db import UNAVAILABLE


class OneLineFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        line = f"{moment} {record.levelname} {record.name} {record.getMessage()}"
        if record.exc_info and record.exc_info[1]:
            line += f" [{describe(record.exc_info[1])}{_frames(record.exc_info[1])}]"
        return " ".join(line.splitlines())


def describe(error: BaseException) -> str:
    """Name an error. Only the messages of the system are kept: others may quote an answer."""
    name = type(error).__name__
    if isinstance(error, (*UNAVAILABLE, OSError)):
        return f"{name}: {str(error).partition(chr(10))[0]}"
    return name


def _frames(error: BaseException) -> str:
    frames = reversed(traceback.extract_tb(error.__traceback__)[-12:])
    return "".join(f" < {'/'.join(Path(f.filename).parts[-2:])}:{f.lineno}" for f in frames)
