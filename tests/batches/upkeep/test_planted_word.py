"""A word goes in by every way, and is looked for in every table, file, page and log line."""

import json
from datetime import timedelta
from pathlib import Path

import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.utils.module_loading import import_string

from dashboard.batches.models import Batch
from dashboard.batches.upkeep import retention
from dashboard.common.db import is_sqlite, query
from dashboard.projects.models import Project
from dashboard.runtime.worker import TASKS
from dashboard.transfer.models import Import, RejectedRecord
from tests.batches.upkeep.conftest import PAGE
from tests.judge.conftest import chat, endpoint, scoring_on  # noqa: F401
from tests.meaning.records import HALF, score_all
from tests.support.records import ago
from tests.support.routes import all_routes
from tests.traces import spans
from tests.transfer.conftest import json_lines, written
from tests.transfer.test_uploads import preview, upload

pytestmark = pytest.mark.django_db(transaction=True)

WORD = "qzplantedxylophonic"
# The search index shares the start of a word with its neighbour.
END = WORD[4:]
# These two keep threads and a model from test to test, so `deliver` and `score_all` stand in.
STEPS = [import_string(task.step) for task in TASKS if task.name not in ("delivery", "meaning")]


def work():
    for _ in range(500):
        if not [step for step in STEPS if step()]:
            return
    pytest.fail("the worker never came to rest")


def places():
    """Name the tables and the files of the data folder that hold the word."""
    tables = [
        table
        for table in connection.introspection.table_names()
        # SQLite keeps the rows of this one in other tables.
        if not (is_sqlite() and table == "batches_search")
        for row in query(f"SELECT * FROM {connection.ops.quote_name(table)}")
        if any(END in str(bytes(v) if isinstance(v, memoryview) else v) for v in row)
    ]
    files = [path for path in Path(settings.DATA_DIR).rglob("*") if path.is_file()]
    return {*tables, *(path.name for path in files if END.encode() in path.read_bytes())}


def pages_with_the_word(client):
    routes = [route.replace("<slug>", "default") for route in all_routes()]
    answers = {
        route: client.get(route)
        for route in routes
        if route.startswith("/p/default/") and "<" not in route
    }
    return {route for route, answer in answers.items() if END.encode() in answer.getvalue()}


def record(*answers, **fields):
    details = dict.fromkeys(("reasoning", "prompt", "system_prompt", WORD), WORD)
    phases = [{"response": text, "context_blocks": {WORD: WORD}, **details} for text in answers]
    failed = {"response": None, "error": WORD, "finish_reason": WORD}
    return {"prompt": WORD, "phase_responses": [*phases, failed], WORD: WORD, **fields}


@pytest.fixture
def import_files(owner, tmp_path):
    """Import one file on the page, and one by the command."""

    def both(days=0):
        when = {"timestamp": ago(days=days)}
        upload(owner, json_lines(record(WORD, "b", **when), {"vendi_score": WORD, **when}).encode())
        rows = [[WORD, "gpt-4o", "claude", "timestamp"], ["p", WORD, "b", ago(days=days)]]
        (tmp_path / "sheet.csv").write_text(written(rows))
        call_command("import", str(tmp_path / "sheet.csv"), "--map", f"prompt={WORD}")
        work()
        assert {"transfer_rejectedrecord", "transfer_upload"} <= places()

    return both


@pytest.fixture(autouse=True)
def clean_database(transactional_db):
    yield
    if is_sqlite():
        query("INSERT INTO batches_search (batches_search) VALUES ('delete-all')")
        query("PRAGMA wal_checkpoint(TRUNCATE)")
    else:
        query("DELETE FROM batches_search")


@pytest.fixture
def planted(api, owner, import_files, otlp, hook, deliver, chat, caplog, monkeypatch):  # noqa: F811
    monkeypatch.setattr("dashboard.batches.queueing.BURST_PAUSE", timedelta(0))
    receiver = hook(includes_text=True)
    chat.reply = lambda request: (422, json.dumps(request))
    prose = f"You could plant a {WORD} tree in the garden, and water it"
    api.send(
        record(f"The answer is {WORD}.", f"The answer is {WORD}.", id="a", expected=f"no {WORD}"),
        record(*HALF),
        *(record(prose, prose, prompt=f"{WORD} {n}") for n in range(3)),
    )
    assert api.post({"source_id": "a", "expected": f"{WORD}s"}, "grades").status_code == 200
    assert api.post({"vendi_score": WORD}).status_code == 422
    import_files()
    otlp.send(spans.call(WORD, "b", task=WORD), spans.call(f"It said {WORD}", task="Check", at=5))
    otlp.send(*(spans.call(WORD, trace=spans.new_trace(), batch_id="b") for _ in "ab"))
    otlp.wait()
    otlp.post(spans.request([spans.span() | {"startTimeUnixNano": WORD}]))
    score_all()
    work()
    deliver()
    api.get("batches", q=WORD)
    assert chat.requests
    assert any(WORD.encode() in each.body for each in receiver.requests)
    assert {"batches_content", "batches_batch", "traces_span", "traces_inbox"} <= places()
    assert len(pages_with_the_word(owner)) >= 4
    assert "The judge failed" in caplog.text
    assert END not in caplog.text


@pytest.mark.parametrize("way", ["texts", "batches", "each batch", "project"])
def test_nothing_of_a_removed_text_is_left(planted, owner, project, skip_time, way):
    if way == "project":
        owner.post(f"{PAGE}delete/", {"slug": "default"})
    elif way == "each batch":
        for uid in Batch.objects.values_list("uid", flat=True):
            owner.post(f"/p/default/batches/{uid}/delete/")
    else:
        owner.post(f"{PAGE}retention/", {f"{way}_days": 1})
        skip_time(days=2)
    work()
    assert Project.objects.exists() is (way != "project")
    assert (places(), pages_with_the_word(owner)) == (set(), set())


@pytest.mark.parametrize("way", ["page", "command"])
def test_nothing_of_an_undone_import_is_left(owner, import_files, way):
    import_files()
    for job in Import.objects.all():
        if way == "page":
            owner.post(f"/p/default/import/{job.pk}/undo/")
        else:
            call_command("import", undo=job.pk)
    work()
    assert places() == set()


@pytest.mark.parametrize("limits", [(30, None), (None, 30)])
def test_todays_import_of_old_records_loses_its_quotes_with_their_texts(
    owner, project, import_files, limits
):
    import_files(days=40)
    upload(owner, json_lines({"vendi_score": 2}, {"vendi_score": "recent"}).encode())
    retention.configure(project, *limits)
    work()
    assert places() == set()
    assert "recent" in RejectedRecord.objects.get().cause


def test_an_import_that_stored_nothing_loses_its_quotes_at_the_limit(owner, project, skip_time):
    retention.configure(project, 2, None)
    upload(owner, json_lines({"vendi_score": WORD}).encode())
    skip_time(days=1)
    work()
    assert "transfer_rejectedrecord" in places()
    skip_time(days=1)
    work()
    assert places() == set()


def test_nothing_of_an_upload_that_was_only_previewed_is_left(owner):
    address = preview(owner, json_lines(record(WORD, "b")).encode())
    assert {"transfer_slice", "transfer_upload"} <= places()
    owner.post(f"{address}stop/")
    work()
    assert places() == set()


def test_the_quote_of_a_rejected_span_goes_after_a_day(otlp):
    otlp.post(spans.request([spans.span() | {"startTimeUnixNano": WORD}]))
    otlp.wait(86_000)
    assert "traces_inbox" in places()
    otlp.wait(500)
    work()
    assert places() == set()
