"""An earlier release's install with something of every kind in it, and a reader of all its rows."""

import json
import sqlite3
from contextlib import closing

from tests.release.snapshot import answers
from tests.support.records import HOSTILE, ago, collapsed, converged, diverse, unmeasured
from tests.traces import spans

MEMBER_PASSWORD = "model-written passphrase"
RECORDS = [
    diverse(id="marked", prompt=HOSTILE, tags={"release": "v1"}, note="kept as sent"),
    converged(id="old", timestamp=ago(days=400), difficulty="hard", domain="zoo"),
    unmeasured(id="failed"),
    {"id": "bare", "vendi_score": 2.5},
    # Release 1.0 kept these grades as unknown fields.
    {"id": "sum", "phase_responses": ["0.5", "1/2", "2"], "expected": "1/2", "run": "r", "step": 3},
    {"id": "marks", "phase_responses": [{"response": text, "correct": False} for text in "78"]},
    {"id": "graded-later", "phase_responses": ['{"a": 1}', '{"a": 2}']},
    *(collapsed(id=domain, domain=domain) for domain in ("handled", "muted", "resolved")),
]
# Run by the old release, which has no worker meanwhile. It prints the tokens that it makes.
FURNISH = """
import json
from dataclasses import asdict
from dashboard.alerts import actions, delivery, engine, rules
from dashboard.alerts.conditions import CONDITIONS
from dashboard.batches import search
from dashboard.meaning import thresholds
from dashboard.projects import tokens

project, other = Project.objects.get(), Project.objects.create(slug="other", name="Autre équipe")
for name, role, where in [("ann", "owner", project), ("bo", "member", other)]:
    where.memberships.create(user=User.objects.create_user(name, "", PASSWORD), role=role)
made = {name: tokens.issue(project, name, [name]) for name in ("read", "ingest")}
made["revoked"], made["other"] = tokens.issue(project, "revoked"), tokens.issue(other, "other")
tokens.revoke(Token.objects.get(name="revoked"))

engine.evaluate(project)
search.catch_up(project)
delivery.drain(Channel.objects.get().pk)
actions.acknowledge(Alert.objects.get(domain="handled"), "ann", "Mine")
actions.mute(Alert.objects.get(domain="muted"), "ann", 600)
actions.resolve(Alert.objects.get(domain="resolved"), "ann")
for kind, each in CONDITIONS.items():
    rules.save(Rule(project=other, name=kind, kind=kind, parameters=asdict(each())), "bo")
for kind, target in [("slack", CHAT), ("email", "bo@example.com")]:
    other.channels.create(kind=kind, name=kind, target=target, includes_text=True)

thresholds.mark(Batch.objects.get(source_id="marked"), True)
thresholds.apply(project, Domain.objects.get(name="zoo"), 0.9, with_prompt=True)
print(json.dumps(made))
"""
FURNISH_MORE = {
    "1.0.0": """
from dashboard.batches import retention
from dashboard.transfer import uploads

retention.configure(other, 30, 90)
uploads.receive(uploads.begin(project, "file.jsonl", len(DATA)), 0, DATA)
""",
    "1.1.0": """
from datetime import timedelta
from django.utils import timezone
from dashboard.batches.upkeep import retention
from dashboard.repeats import intake
from dashboard.transfer.browser import job, uploads

retention.configure(other, 30, 90)
upload = uploads.begin(project, [("file.jsonl", len(DATA))])
uploads.receive(upload, 0, DATA)
job.import_next()
uploads.confirm(upload, is_quiet=True)
intake.catch_up(project)
Domain.objects.filter(name="zoo").update(marker="Verdict:")
ann = User.objects.get(username="ann")
ann.identities.create(issuer="https://id.example.com", subject="ann")
later = timezone.now() + timedelta(days=7)
project.invitations.create(email="cy@example.com", role="member", invited_by=ann, expires_at=later)
Ruling.objects.create(project=project, digest="pair", is_same=True, day=later.date())
""",
}


def furnish(old, release, receiver, chat):
    """Fill a running server that has no worker. Return its tokens, and what its API then says."""
    old.manage("add_channel", "webhook", receiver.url)
    old.api("batches", RECORDS)
    if release != "1.0.0":
        old.api("grades", {"source_id": "graded-later", "correct": [True, True]})
    # The second record is rejected.
    file = old.folder / "imported.jsonl"
    file.write_text(f'{json.dumps(diverse(domain="imported"))}\n{{"vendi_score": -1}}\n')
    assert json.loads(old.run("import", "--json", file).stdout)["created"] == 1
    data = json.dumps(diverse(id="uploaded")).encode()
    script = f"DATA, PASSWORD, CHAT = {data!r}, {MEMBER_PASSWORD!r}, {chat.url!r}"
    script += FURNISH + FURNISH_MORE[release]
    tokens = json.loads(old.manage("shell", "-v0", "-c", script))
    old.api("batches", collapsed(id="waiting", domain="waiting"))
    traced = spans.request([spans.call(spans.A, spans.B, domain="traced")])
    headers = {"Content-Type": "application/json"}
    assert old.request("POST", "/v1/traces", traced, headers).status == 200
    return tokens, answers(old)


def tables(server):
    """Return every row of every table, read without any code of ours."""
    if url := server.environment["DATABASE_URL"]:
        import psycopg

        database = psycopg.connect(url, autocommit=True)
        names = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    else:
        database = sqlite3.connect(server.folder / "data" / "dashboard.sqlite3")
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []
        names = (
            "SELECT name FROM pragma_table_list WHERE type != 'virtual' AND name NOT LIKE 'sqlite%'"
        )
    with closing(database):
        return {name: _rows(database, name) for (name,) in database.execute(names).fetchall()}


def _rows(database, table):
    cursor = database.execute(f"SELECT * FROM {table}")
    columns = [column[0] for column in cursor.description]
    return sorted((dict(zip(columns, row, strict=True)) for row in cursor), key=repr)
