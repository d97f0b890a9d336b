"""Runs an earlier release itself, from the repository's history."""

import io
import subprocess
import sys
import tarfile

import pytest

from tests.support.server import ROOT, Server

COMMITS = {"1.0.0": "c172133", "1.1.0": "65cafe6"}


def check_out(folder, release="1.0.0"):
    archive = subprocess.run(["git", "archive", COMMITS[release]], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone's history lacks release {release}, commit {COMMITS[release]}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def old_server(source, folder, *arguments, **environment):
    server = Server(folder, *arguments, migrate=True, PYTHONPATH=str(source), **environment)
    server.program = (sys.executable, source / "manage.py")
    return server


def upgraded(old, *arguments):
    """Today's server, on the old one's data and settings."""
    server = Server(old.folder, *arguments, **{**old.environment, "PYTHONPATH": str(ROOT)})
    server.token = old.token
    return server
