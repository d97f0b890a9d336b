"""Reads settings from the environment. A bad value stops the start and names its variable."""

import os
import re
import secrets
import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

from dashboard.common.limits import DATABASE_WAIT_SECONDS

SQLITE_FILE = "dashboard.sqlite3"
# The first with RETURNING.
OLDEST_SQLITE = (3, 35)
SQLITE_PRAGMAS = (
    "journal_mode=WAL",
    # An acknowledged record must survive a power cut, not only a crash.
    "synchronous=FULL",
    # Deleted answers must not linger in free pages.
    "secure_delete=ON",
    # Fewer checkpoints copy a page that changes all the time fewer times.
    "wal_autocheckpoint=8000",
    "journal_size_limit=67108864",
)
POSTGRESQL_POOL = {
    # A process has more threads than the 20 connections that PgBouncer allows by default.
    "max_size": 16,
    # What one process no longer needs, another may be waiting for.
    "min_size": 0,
    # The pool closes one spare connection each time that this many seconds pass.
    "max_idle": 1,
    "timeout": 5,
    # Its pauses between attempts double, and would outlast a restart of PostgreSQL by minutes.
    "reconnect_timeout": 2,
}


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def choice(name: str, choices: Sequence[str]) -> str:
    """Return one of `choices`, the first when the variable is not set."""
    value = text(name, choices[0]).lower()
    if value not in choices:
        raise ImproperlyConfigured(f"{name} is {value!r}; use one of: {', '.join(choices)}.")
    return value


def seconds(name: str, default: float) -> float:
    value = text(name, str(default))
    with suppress(ValueError):
        if 0 < float(value) <= 30 * 86_400:
            return float(value)
    raise ImproperlyConfigured(f"{name} is {value!r}; use seconds, above 0 and up to 30 days.")


def data_dir() -> Path:
    default = platformdirs.user_data_dir("diversity-dashboard", appauthor=False)
    folder = Path(text("DIVERSITY_DATA_DIR", default)).expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(folder, error.strerror) from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise _unwritable(folder, "Permission denied")
    return folder


def secret_key(folder: Path) -> str:
    if key := text("DIVERSITY_SECRET_KEY"):
        if len(key) < 50:
            raise ImproperlyConfigured("DIVERSITY_SECRET_KEY must have at least 50 characters.")
        return key
    path = folder / "secret_key"
    try:
        if not path.exists():
            _create_once(path, secrets.token_urlsafe(48))
        return path.read_text().strip()
    except OSError as error:
        raise _unwritable(folder, error.strerror) from None


def base_url() -> str:
    """Return the public address without a trailing slash, or "" when it is not set."""
    value = text("DIVERSITY_BASE_URL").rstrip("/")
    if not value:
        return ""
    with suppress(ValueError):
        parts = urlsplit(value)
        plain = not (parts.query or parts.fragment or parts.username) and parts.port != 0
        plain_path = re.fullmatch(r"(/[\w.~-]+)*", parts.path, re.ASCII)
        if parts.scheme in ("http", "https") and parts.hostname and plain and plain_path:
            return f"{parts.scheme}://{parts.netloc.lower()}{parts.path}"
    raise ImproperlyConfigured(
        "DIVERSITY_BASE_URL must be an address such as https://example.com/diversity."
    )


def trusted_proxy() -> str:
    """Return the address whose X-Forwarded-For is believed, "*" for any, or "" for none."""
    value = text("DIVERSITY_TRUSTED_PROXY")
    try:
        return value if value in ("", "*") else str(ip_address(value))
    except ValueError:
        raise ImproperlyConfigured(
            "DIVERSITY_TRUSTED_PROXY must be one IP address, such as 127.0.0.1, or *."
        ) from None


def database(folder: Path) -> dict[str, Any]:
    if url := text("DATABASE_URL"):
        return _postgresql(url)
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise ImproperlyConfigured(
            f"This Python has SQLite {sqlite3.sqlite_version}, and the dashboard needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later. Use a Python with a newer SQLite, "
            "such as one from uv or conda, or set DATABASE_URL to use PostgreSQL."
        )
    return {
        "ENGINE": "dashboard.common.sqlite3",
        "NAME": folder / SQLITE_FILE,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "init_command": "".join(f"PRAGMA {pragma};" for pragma in SQLITE_PRAGMAS),
            "timeout": DATABASE_WAIT_SECONDS,
            # A read lock that must be upgraded fails at once instead of waiting its turn.
            "transaction_mode": "IMMEDIATE",
        },
    }


def _postgresql(url: str) -> dict[str, Any]:
    # The message never repeats the address, which may hold a password.
    malformed = ImproperlyConfigured(
        "DATABASE_URL must look like postgres://user:password@host:5432/database."
    )
    if not url.startswith(("postgres://", "postgresql://")):
        raise malformed
    try:
        config: dict[str, Any] = environ.Env.db_url_config(url)
    except ValueError:
        raise malformed from None
    if not config.get("NAME"):
        raise malformed
    if not (find_spec("psycopg") and find_spec("psycopg_pool")):
        raise ImproperlyConfigured("DATABASE_URL is set, but the postgres extra is not installed.")
    # Behind a pooler, each transaction may run in another session. So nothing is kept in one:
    # no setting, cursor or lock, and Django prepares no statements.
    return {
        **config,
        "OPTIONS": {"connect_timeout": 5, **config.get("OPTIONS", {}), "pool": POSTGRESQL_POOL},
        "CONN_MAX_AGE": 0,
        "CONN_HEALTH_CHECKS": True,
        "DISABLE_SERVER_SIDE_CURSORS": True,
    }


def _create_once(path: Path, content: str) -> None:
    """Publish a whole file under `path`, unless another process gets there first."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        os.link(draft, path)
    except FileExistsError:
        pass
    except PermissionError:  # Some file systems have no hard links.
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _unwritable(folder: Path, reason: str | None) -> ImproperlyConfigured:
    return ImproperlyConfigured(
        f"Cannot write to the data folder {folder}: {reason}. Set DIVERSITY_DATA_DIR to another."
    )
