"""A new reader of files is one module, and one entry in a list."""

import sys
from importlib import import_module

import pytest

from dashboard.transfer.formats import FORMATS
from dashboard.transfer.tools import TOOLS
from tests.transfer.conftest import batches, json_lines, load

TOOL = """
NAME = "a quiz"
FAN_OUT = "invite more players"


def matches(log):
    return log.has("quiz_version", "asked", "players")


def responses(row, log):
    for player, said in row["players"].items():
        yield {"prompt": row["asked"], "student": player, "response": said}
"""
FORMAT = """
import tomllib

from dashboard.transfer.rows import Row, Table


def matches(stream):
    return stream.read(7) == b"[[row]]"


def read(stream, choices):
    rows = tomllib.load(stream)["row"]
    return Table("TOML", (Row(number, row) for number, row in enumerate(rows, 1)))
"""
QUIZ = {"quiz_version": 1, "asked": "Add", "players": {"ada": "4", "bob": "5"}}
BATCHES = [("Add", [("ada", "4"), ("bob", "5")])]


@pytest.fixture
def add(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    added = []

    def add(readers, name, source):
        (tmp_path / f"{name}.py").write_text(source)
        readers.append(import_module(name))
        added.append((readers, name))

    yield add
    for readers, name in added:
        readers.remove(sys.modules.pop(name))


def test_a_tool(project, add):
    assert load(project, json_lines(QUIZ)).counts == {"rejected": 1}
    add(TOOLS, "quiz_tool", TOOL)
    assert "Read as a quiz." in load(project, json_lines(QUIZ)).notes
    assert batches(project) == BATCHES


def test_a_format(project, add):
    row = '[[row]]\nquestion = "Add"\nmodel = "{}"\noutput = "{}"\n'.format
    text = row("ada", 4) + row("bob", 5)
    assert "created" not in load(project, text).counts
    add(FORMATS, "toml_format", FORMAT)
    assert "Read as TOML with one row a response" in load(project, text).notes
    assert batches(project) == BATCHES
