"""The names and the stored data of every release still work. `snapshot.py` keeps them."""

import gzip
import json
import shutil
from importlib.metadata import version

import pytest

from diversity.reporter import Reporter
from tests.release.names import documented_names, public_names
from tests.release.old_release import COMMITS, check_out
from tests.release.snapshot import RELEASED, answers
from tests.support.load import signed_in
from tests.support.records import HOSTILE
from tests.support.server import ROOT, Server

SENT_FIELDS = (
    *("source_id", "timestamp", "domain", "difficulty", "mode", "drop_rate", "tags", "students"),
    *("vendi_score", "collapsed", "selected_index", "prompt", "phase_responses", "extra"),
)

# Changed on purpose, each with a step in the changelog.
CHANGED = {
    # The default key no longer goes to any host, while a key that is named does.
    "diversity.chat.ChatModel": {"keyword: api_key_env='OPENAI_API_KEY'"},
}


@pytest.fixture(params=sorted(RELEASED.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def only_known(now, then):
    """Leave out the keys that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: only_known(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(only_known, now, then))
    return now


def test_this_version_has_been_kept():
    assert (RELEASED / version("diversity-dashboard")).is_dir()


def test_no_public_name_is_lost(release):
    now = public_names()
    lost = {
        name: sorted(set(parts) - set(now[name]) - CHANGED.get(name, set()))
        if name in now
        else ["all of it"]
        for name, parts in read(release / "names.json").items()
    }
    assert {name: parts for name, parts in lost.items() if parts} == {}


def test_only_what_its_docs_show_is_promised(release, tmp_path):
    promised = read(release / "names.json")
    is_current = release.name not in COMMITS
    root = ROOT if is_current else check_out(tmp_path, release.name)
    unshown = {"diversity.vendi.unheard_of": [], "settings": [*promised["settings"], "DIVERSITY_X"]}
    assert documented_names(promised | unshown, root) == promised


def test_its_database_opens_whole(release, tmp_path):
    known = read(release / "database.json")
    (tmp_path / "data").mkdir()
    stored = gzip.decompress((release / "database.sqlite3.gz").read_bytes())
    (tmp_path / "data" / "dashboard.sqlite3").write_bytes(stored)
    with Server(tmp_path, DATABASE_URL="") as server:
        server.token = known["token"]
        assert only_known(answers(server), known["answers"]) == known["answers"]
        assert [b["source_id"] for b in server.api("batches?q=zebra")["results"]] == ["1"]
        assert server.api("batches", known["records"])["duplicates"] == len(known["records"])
        again = server.api("batches", (release / "export.jsonl").read_bytes())
        assert again["duplicates"] == known["answers"]["summary"]["batches"]
        for name, text in known.get("files", {}).items():
            (tmp_path / name).write_text(text)
            assert json.loads(server.manage("import", "--json", tmp_path / name))["created"] == 0
        visitor = signed_in(server, known["password"])
        assert b"Mine" in visitor.get(known["answers"]["alerts"]["results"][0]["url"]).data
        assert b"127.0.0.1" in visitor.get("/p/default/settings/channels/").data
        assert server.manage("check_totals") == "The totals equal a recount."


@pytest.mark.parametrize("form", ["jsonl", "csv"])
def test_its_export_gives_the_same_batches(release, server, form):
    known = read(release / "database.json")
    counts = json.loads(server.manage("import", "--json", release / f"export.{form}"))
    assert counts["created"] == known["answers"]["summary"]["batches"]
    for path, then in known["answers"].items():
        if path.startswith("batches/"):
            now = server.api(path)
            sent = {name: then[name] for name in SENT_FIELDS}
            assert only_known(now, sent) == sent


def test_its_spool_is_sent(release, server, tmp_path):
    spool = shutil.copytree(release / "spool", tmp_path / "spool")
    with Reporter(server.url, server.token, spool) as reporter:
        assert reporter.flush()
    second, first = server.api("batches")["results"]
    assert (second["source_id"], second["verdict"]) == ("spooled-2", "collapsed")
    assert server.api(f"batches/{first['id']}")["prompt"] == HOSTILE
    assert first["grade"] == (None if release.name == "1.0.0" else "mixed")
