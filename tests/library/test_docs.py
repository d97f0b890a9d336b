import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.library.servers import ROOT, run_code

EXAMPLE_ENDPOINT = "http://127.0.0.1:8080"


def examples(language, page="library"):
    text = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.fixture
def as_a_user(dashboard, tmp_path):
    settings = {"DIVERSITY_URL": dashboard.url, "DIVERSITY_TOKEN": "token", "PYTHONPATH": str(ROOT)}
    settings["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {"cwd": tmp_path, "env": os.environ | settings}


def test_three_lines_connect_a_harness(dashboard, as_a_user):
    lines = examples("python")[0]
    assert len([line for line in lines.splitlines() if line]) == 3
    result = run_code(f"result = {{'phase_responses': ['x', 'y']}}\n{lines}", **as_a_user)
    assert (result.returncode, result.stderr) == (0, "")
    assert [record["phase_responses"] for record in dashboard.received] == [["x", "y"]]


@pytest.mark.parametrize(
    ("page", "modes", "grades"),
    [
        ("library", [None], 2),
        ("isolation", ["isolated", "shared", "isolated"], 0),
        ("training", [None, None], 0),
    ],
)
def test_the_python_examples_run_in_order(dashboard, chat, as_a_user, page, modes, grades):
    blocks = [block for block in examples("python", page) if "from trl" not in block]
    code = "\n".join(["result = {'vendi_score': 2}", *blocks])
    result = run_code(code.replace(EXAMPLE_ENDPOINT, chat.url), **as_a_user)
    assert (result.returncode, result.stderr) == (0, "")
    assert [record.get("mode") for record in dashboard.received] == modes
    assert len(dashboard.grades) == grades


def test_the_commands_print_what_the_manual_shows(chat, as_a_user):
    commands = "".join(examples("sh") + examples("sh", "isolation"))
    command = ["sh", "-ec", commands.replace(EXAMPLE_ENDPOINT, chat.url)]
    output = subprocess.check_output(command, text=True, timeout=120, **as_a_user)
    assert output.startswith(examples("text")[0])
    assert output.endswith("Reported 2 record(s) to the dashboard.\n")
