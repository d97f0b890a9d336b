"""The product as a user installs it: outside the checkout, from a wheel or a git address."""

import re
import subprocess
import sys
import tomllib

import pyarrow
import pyarrow.parquet
import pytest

from tests.support.records import collapsed
from tests.support.server import ROOT, Server, eventually

pytestmark = pytest.mark.slow

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
ALL_EXTRAS = ",".join(name for name in PROJECT["optional-dependencies"] if name != "dev")


class Installed(Server):
    def __init__(self, folder, python, *arguments):
        super().__init__(folder, *arguments, DATABASE_URL="", DIVERSITY_SEMANTIC="auto")
        self.program = [python.with_name("diversity-dashboard")]


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("extras", ["", f"[{ALL_EXTRAS}]"])
def test_an_install_serves_pages_and_their_files(tmp_path, monkeypatch, source, extras):
    monkeypatch.chdir(tmp_path)
    # With the checkout on the path, a file that the wheel lacks would not be missed.
    monkeypatch.delenv("PYTHONPATH", raising=False)
    subprocess.run([sys.executable, "-m", "venv", "venv"], check=True)
    python = tmp_path / "venv" / "bin" / "python"
    pip = [python, "-m", "pip", "--quiet"]
    address = f"git+file://localhost{ROOT}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", ROOT], check=True)
        address = next(tmp_path.glob("*.whl")).as_uri()
    subprocess.run([*pip, "install", f"diversity-dashboard{extras} @ {address}"], check=True)
    with Installed(tmp_path, python, "--demo") as server:
        uid = server.api("batches", collapsed())["results"][0]["id"]
        assert eventually(lambda: server.api("alerts")["results"])
        page = server.request("GET", "/accounts/login/").data.decode()
        files = re.findall(r'"(/static/[^"]+)"', page)
        files += ["/manual/", "/manual/alerts", "/manual/overview.png"]
        assert {server.request("GET", file).status for file in files} == {200}
        rows = pyarrow.table({"prompt": ["2 + 2?", "2 + 2?"], "completion": ["4", "5"]})
        pyarrow.parquet.write_table(rows, "rows.parquet")
        imported = server.run("import", "rows.parquet")
        if extras:
            assert imported.stdout.startswith("1 created")
            subprocess.run([python, "-c", "import authlib, psycopg, requests"], check=True)
            assert eventually(lambda: server.api(f"batches/{uid}")["meaning_similarity"], 300) == 1
        else:
            assert "[parquet]" in imported.stderr
    assert "ERROR" not in server.log
