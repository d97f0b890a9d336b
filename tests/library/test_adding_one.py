"""A new comparer, or a new reader of final answers, is one file and one line."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.library.servers import ROOT

COLOURS = """
from diversity.comparers.base import Comparer, Comparison, Ideas

def compare(answers):
    if not all(text.startswith("#") for text in answers.texts):
        return None
    return Comparison.of_ideas(Ideas.from_keys("colour", map(str.lower, answers.texts)))

COMPARER = Comparer("colour", "colour", compare)
"""
ARROW = """
from diversity.finals.phrases import read_whole
from diversity.finals.readers.base import Final, Rule

def read(response):
    value = read_whole(response.text.partition("~~>")[2], response.question)
    return Final(value, Rule.MARKER_LINE, value.shown) if value else None
"""
BOTH_PROGRAMS = """
import sys
from dashboard.comparers import compare
from diversity.comparers.base import Answers
from diversity.ideas import group_answers

ideas = group_answers(sys.argv[1:])
comparer, found = compare(Answers("", sys.argv[1:]))
print(ideas.compared_by, *ideas.idea_of)
print(comparer.name, *found.idea_of)
"""


@pytest.mark.parametrize(
    ("file", "source", "listed_in", "texts", "result"),
    [
        ("comparers/colour.py", COLOURS, "chain.py", ["#000", "#ABC", "#abc"], "colour 1 0 0"),
        (
            "finals/readers/arrow.py",
            ARROW,
            "__init__.py",
            ["I weighed it all ~~> 2", "A coin has two sides ~~> 1/2", "Just a guess here ~~> 0.5"],
            "answer 1 0 0",
        ),
    ],
    ids=["comparer", "reader"],
)
def test_the_library_and_the_server_both_use_it(tmp_path, file, source, listed_in, texts, result):
    def results():
        command = [sys.executable, "-c", BOTH_PROGRAMS, *texts]
        settings = os.environ | {"PYTHONPATH": str(ROOT)}
        return subprocess.check_output(command, cwd=tmp_path, env=settings, text=True).splitlines()

    assert result not in results()
    new = shutil.copytree(ROOT / "diversity", tmp_path / "diversity") / file
    new.write_text(source)
    listing = new.with_name(listed_in)
    listing.write_text(listing.read_text().replace("name in (", f"name in ({new.stem!r}, "))
    assert results() == [result, result]
