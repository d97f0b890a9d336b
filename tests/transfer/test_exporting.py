import csv
import gzip
import html
import io
import json
import re

import pytest
from django.db import connection

from dashboard.batches import store
from dashboard.batches.models import Content
from dashboard.stats import listing
from dashboard.stats.filters import Filters
from dashboard.transfer import exporting
from tests.conftest import refuse_constant
from tests.support.records import HOSTILE, collapsed, converged, diverse, unmeasured
from tests.transfer.conftest import decision, exported, load, stored

FORMULAS = ["=1+2", "@a", "- item", "\ttabbed", "+1", "'=typed so"]
VARIED = [
    diverse(id=7, domain=HOSTILE, tags={"n": 1, "ok": True}, drop_rate=0.25, mode="shared"),
    collapsed(prompt="a\r\nb\u2028c", verdict="theirs", extra={"deep": [None]}, nothing=None),
    converged(response="Not one of them", timestamp="2026-06-28T01:00:00.123456Z"),
    unmeasured(),
    {"vendi_score": 2.5},
    {"phase_responses": [{"student": "a", "response": " x ", "seed": 2**70}, {"error": "late"}]},
    decision(1),
    *(diverse(prompt=text, response=text, domain=text, id=text) for text in FORMULAS),
]


def body(response):
    assert response.status_code == 200
    return b"".join(response.streaming_content)


def table(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("format", exporting.FORMATS)
def test_an_export_gives_the_same_batches_elsewhere_and_none_at_home(api, project, other, format):
    api.send(*VARIED)
    data = exported(project, format)
    assert load(other, data).counts == {"created": len(VARIED)}
    assert stored(other) == stored(project)
    assert table(exported(other, "csv")) == table(exported(project, "csv"))
    assert load(project, data).counts == {"duplicates": len(VARIED)}


def test_the_pages_buttons_export_the_seven_filtered_of_120(api, member):
    api.send(*((collapsed if n % 18 == 0 else diverse)(id=n) for n in range(120)))
    wanted = [str(n) for n in range(0, 120, 18)]
    page = member.get("/p/default/batches/?verdict=collapsed&cursor=1-1").text
    links = map(html.unescape, re.findall(r'href="([^"]*/export/[^"]*)"', page))
    as_csv, as_lines, responses, _ = links
    assert list({row["id"]: 0 for row in table(body(member.get(responses)))}) == wanted
    assert [row["id"] for row in table(body(member.get(as_csv)))] == wanted
    assert [json.loads(line)["id"] for line in body(member.get(as_lines)).splitlines()] == wanted
    assert len(body(member.get("/p/default/export/")).splitlines()) == 120


def test_each_response_is_a_flat_row_in_both_formats(api, project):
    phases = [
        {"student": "a", "model": "m", "response": "-5", "reward": 1, "usage": {"input_tokens": 3}},
        {"student": "b", "response": "=2+5\nAnswer: 7", "cost": 0.5},
        {"student": "c", "error": {"code": 429}},
    ]
    sent, _ = api.send(
        {"expected": -5, "tags": ["eu"], "phase_responses": phases}, {"vendi_score": 2}
    )
    lines = body(api.client.get("/api/v1/export?per=response")).splitlines()
    rows = [json.loads(line) for line in lines]
    names = ("student", "model", "response", "error", "idea", "final_answer", "correct", "outcome")
    assert [[row[name] for name in names] for row in rows] == [
        ["a", "m", "-5", None, 0, "-5", True, "right"],
        ["b", None, "=2+5\nAnswer: 7", None, 1, "7", False, "wrong"],
        ["c", None, None, '{"code":429}', None, None, None, "failed"],
    ]
    names = ("dashboard_id", "verdict", "sure", "ideas", "expected", "reward", "input_tokens")
    assert [rows[0][name] for name in names] == [sent["id"], "diverse", True, 2, "-5", 1, 3]
    assert (rows[1]["cost"], json.loads(rows[1]["tags"])) == (0.5, {"eu": True})
    cells = table(body(api.client.get("/api/v1/export?per=response&format=csv")))
    assert list(cells[0]) == list(rows[0])
    assert [row["response"] for row in cells] == ["-5", "'=2+5\nAnswer: 7", ""]

    Content.objects.all().delete()
    pruned = table(body(api.client.get("/api/v1/export?per=response&format=csv")))
    assert [(row["response"], row["outcome"]) for row in pruned] == [
        ("", outcome) for outcome in ("right", "wrong", "failed")
    ]
    assert api.client.get("/api/v1/export?per=student").status_code == 400


@pytest.mark.parametrize("format", exporting.FORMATS)
def test_importing_the_rows_of_responses_at_home_adds_nothing(api, project, format):
    api.send(*VARIED)
    data = body(api.client.get("/api/v1/export", {"per": "response", "format": format}))
    assert "created" not in load(project, data).counts


def test_the_pages_export_reads_times_in_the_viewers_zone(api, member):
    api.send(diverse(timestamp="2026-06-28T01:00Z"))
    address = "/p/default/export/?until=2026-06-28T00:00"
    assert body(member.get(address)) == b""
    assert body(member.get(f"{address}&tz=America/Los_Angeles")) != b""


@pytest.mark.parametrize("text", FORMULAS)
def test_text_stays_text_in_csv_and_is_exact_in_json(api, project, text):
    api.send({"prompt": text, "phase_responses": [text, text], "vendi_score": 1.25})
    (row,) = table(exported(project, "csv"))
    assert row["prompt"] == row["response"] == f"'{text}"
    assert (row["vendi_score"], row["collapsed"]) == ("1.25", "false")
    assert stored(project)[0]["prompt"] == text


def test_awkward_characters_and_numbers_export_as_strict_json_lines(api, project):
    api.send({"phase_responses": ["a\0b", "x\ud83e", "\x85\u2028"], "odd": float("nan")})
    (line,) = exported(project).decode().splitlines()
    record = json.loads(line, parse_constant=refuse_constant)
    texts = [phase["response"] for phase in record["phase_responses"]]
    assert texts == ["a\ufffdb", "x\ufffd", "\x85\u2028"]
    assert record["odd"] is None


@pytest.mark.parametrize("format", exporting.FORMATS)
def test_batches_whose_texts_were_dropped_keep_their_scores(api, project, other, format):
    api.send(diverse(), collapsed(), unmeasured())
    store.drop_texts(project, list(project.batches.values_list("pk", flat=True)))
    load(other, exported(project, format))
    verdicts = other.batches.order_by("timestamp").values_list("verdict", flat=True)
    assert list(verdicts) == ["diverse", "collapsed", "unmeasured"]


def test_the_api_streams_its_own_projects_matches_through_gzip(api, other_api):
    api.send(diverse(id="ours", domain="x"), diverse(domain="y"))
    other_api.send(diverse(domain="x"))
    headers = {"Accept-Encoding": "gzip"}
    response = api.client.get("/api/v1/export?format=CSV&domain=x", headers=headers)
    assert [row["id"] for row in table(gzip.decompress(body(response)))] == ["ours"]
    assert re.fullmatch(r'attachment; filename="default-.+\.csv"', response["Content-Disposition"])


@pytest.mark.parametrize("query", ["format=xml", "since=soon"])
def test_a_bad_parameter_is_refused_before_the_stream_starts(api, query):
    response = api.client.get(f"/api/v1/export?{query}")
    assert response.status_code == 400
    assert response.json()["error"].startswith(query.partition("=")[0])


def test_an_export_needs_a_token_or_a_member(client, member, other):
    assert client.get("/api/v1/export").status_code == 401
    assert client.get("/p/default/export/").status_code == 302
    assert member.get("/p/second/export/").status_code == 404


@pytest.mark.django_db(transaction=True)
def test_a_paused_export_holds_no_transaction_and_copes_with_deletions(api, project, monkeypatch):
    monkeypatch.setattr("dashboard.batches.upkeep.steps.BATCHES", 20)
    api.send(*(diverse(id=n, prompt="x" * 20_000) for n in range(60)))
    chunks = exporting.export(listing.everything(project, Filters()), "jsonl")
    first = next(chunks)
    assert not connection.in_atomic_block
    store.delete(project, [project.batches.get(source_id="59").pk])
    lines = (first + b"".join(chunks)).splitlines()
    assert [json.loads(line)["id"] for line in lines] == [str(n) for n in range(59)]


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_a_log_entry_and_its_record_make_one_whole_batch_through_exports(
    api, project, other, format
):
    entry = decision(1) | {"choice": {"vendi_score": 2, "batch_id": "b"}}
    api.send(entry)
    assert load(other, exported(project, format)).counts == {"created": 1}
    api.send(diverse(id="b"))
    assert load(other, exported(project, format)).counts == {"duplicates": 1}
    assert stored(other) == stored(project)
    assert len(stored(other)[0]["phase_responses"]) == 3
