"""Keeps what a release promises: `python -m tests.release.snapshot` writes released/VERSION/.

Run it once for each release, and never change a folder that it has written. Its list of names
holds only what the user docs show, so finish those first.
"""

import gzip
import json
import os
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

import django

from diversity.reporter import Reporter
from tests.alerts.receivers import Receiver
from tests.support.records import DIFFERENT, HOSTILE, collapsed, converged, diverse, unmeasured
from tests.support.server import ROOT, Server, eventually

RELEASED = Path(__file__).with_name("released")
READS = ("batches", "summary", "trend?since=2026-06-01&until=2026-07-01&bucket=day", "alerts")
PHASES = [
    {"student": name, "response": text, "seed": 7, "context_blocks": {"hint": name}, "model": "m"}
    for name, text in zip(["a", "é", "a"], DIFFERENT, strict=True)
]
STEP = {"run": "first", "step": 3, "task_id": "half"}
SETTINGS = {"temperature": 0.7, "top_p": 0.9, "system_prompt": "Be exact."}
COMPLETION = {
    "id": "chatcmpl-1",
    "object": "chat.completion",
    "model": "m",
    "choices": [{"message": {"role": "assistant", "content": "4"}, "finish_reason": "stop"}] * 2,
    "usage": {"prompt_tokens": 8, "completion_tokens": 2},
}
# Right, wrong, undecided, failed and cut off.
CALLS = [
    *(f"The answer is {number}." for number in (1520, 80, 1.52)),
    {"error": "timeout"},
    {"response": "First we add up the", "finish_reason": "length", "max_tokens": 5},
]
LISTS = ["- Go for a walk\n- Read a book\n- Bake bread", "- Read a book\n- Call a friend\n- Swim"]
# It is imported, and then again with a mended cell, which replaces one batch.
SHEET = "prompt,gpt-4o,claude\nName a fruit.,Pear,{}\n" + "".join(
    f"What comes after {number}?,{number + 1},{number + 2}\n" for number in range(5)
)
# One for each verdict, each kind of identity, each way of grading and each kind of finding.
RECORDS = [
    diverse(id=1, timestamp="2026-06-28T01:00:00Z", prompt="Find the zebra.", domain="zoo"),
    converged(timestamp="2026-06-28T02:00:00Z", tags={"release": "v1", "n": 1.5}, note=HOSTILE),
    unmeasured(id="failed", timestamp="2026-06-29T03:00:00Z", difficulty="hard"),
    {"id": "phases", "mode": "isolated", "drop_rate": 0.5, "phase_responses": PHASES},
    {"id": "bare", "vendi_score": 2.5, "collapsed": False, "selected_student": "b"},
    {"id": "sum", "phase_responses": ["0.5", "1/2", "2"], "expected": "1/2", **STEP},
    {"id": "graded-later", "phase_responses": ['{"a": 1}', '{"a": 1.0}', '{"a": 2}']},
    {"id": "settings", "phase_responses": [COMPLETION], **SETTINGS},
    {"id": "calls", "phase_responses": CALLS, "expected": 1520, **STEP},
    {"id": "unread", "phase_responses": ["\\boxed{5}", "So \\boxed{5}", "Let me think it over."]},
    {"id": "lists", "prompt": "Suggest three things to do.", "phase_responses": LISTS},
    {"timestamp": "2026-06-29T04:00:00Z", "phase_responses": ["26"] * 9 + ["18"], "expected": 18},
    collapsed(id="alerting", domain="coding"),
]


def answers(server):
    """Return what the API says of the stored data, without this server's own address."""
    reads = [*READS, *(f"batches/{batch['id']}" for batch in server.api("batches")["results"])]
    return json.loads(
        json.dumps({path: server.api(path) for path in reads}).replace(server.url, "")
    )


def keep_database_and_exports(target, scratch):
    settings = {"DIVERSITY_WEBHOOK_ALLOW": "127.0.0.1", "DIVERSITY_SEMANTIC": "auto"}
    with Receiver() as receiver, Server(scratch, DATABASE_URL="", **settings) as server:
        server.manage("add_channel", "webhook", receiver.url)
        server.api("batches", RECORDS)
        server.api("grades", {"source_id": "graded-later", "correct": [False, False, True]})
        for fruit in ("Plun", "Plum"):
            (scratch / "sheet.csv").write_text(SHEET.format(fruit))
            server.manage("import", scratch / "sheet.csv")
        eventually(lambda: receiver.requests and not server.api("summary")["meaning_pending"], 300)
        server.api(
            f"alerts/{server.api('alerts')['results'][0]['id']}/acknowledge", {"note": "Mine"}
        )
        for form in ("jsonl", "csv"):
            exported = server.request("GET", f"/api/v1/export?format={form}").data
            (target / f"export.{form}").write_bytes(exported)
        known = {"token": server.token, "password": server.password, "records": RECORDS}
        known["files"] = {"sheet.csv": (scratch / "sheet.csv").read_text()}
        write_json(target / "database.json", known | {"answers": answers(server)})
    server.manage("backup", scratch / "copy")
    (target / "database.sqlite3.gz").write_bytes(gzip.compress((scratch / "copy").read_bytes()))


def keep_spool(target, scratch):
    os.environ.pop("DIVERSITY_URL", None)
    with Reporter(spool_dir=scratch) as reporter:
        reporter.report(diverse(id="spooled-1", prompt=HOSTILE))
        reporter.report({"id": "spooled-2", "phase_responses": [COMPLETION]})
        reporter.grade("spooled-1", correct=[True, False, False])
    for kept in {path.parent for path in scratch.glob("*/*")}:
        shutil.copytree(kept, target / "spool" / kept.name)


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.release.names import documented_names, public_names

    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    if (RELEASED / version).exists():
        sys.exit(f"Release {version} is kept already. Set the new version in pyproject.toml.")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, version)
        folder.mkdir()
        write_json(folder / "names.json", documented_names(public_names()))
        keep_database_and_exports(folder, Path(temporary, "server"))
        keep_spool(folder, Path(temporary, "spool"))
        shutil.copytree(folder, RELEASED / version)
