"""Runs the manual's examples as they are written, against the real server."""

import json
import os
import re
import subprocess
import sys
from html import unescape
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.utils.html import strip_tags

from tests.library.servers import Stub
from tests.manual.text import example, text_of
from tests.support.load import signed_in
from tests.support.records import diverse
from tests.support.server import ROOT, Server, eventually

pytestmark = pytest.mark.slow

SLACK = "https://hooks.slack.com/services/T000/B000/XXXX"
DEFAULT_ADDRESS = "http://127.0.0.1:8000"


class Outside(Stub):
    """Stands in for Slack, a webhook's receiver and OpenAI."""

    def respond(self, request):
        replies = ["Blue", "Blue", "Red", "Green"]
        choices = [{"message": {"role": "assistant", "content": reply}} for reply in replies]
        return 200, {"object": "chat.completion", "choices": choices}

    def posted_to(self, path):
        return [request for request in self.requests if request.path == path]


class Reader:
    """Someone at a terminal, with the address and the token that the README has them export."""

    def __init__(self, server, outside, folder):
        self.server, self.outside, self.folder = server, outside, folder
        self.environment = server.environment | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT),
            "XDG_STATE_HOME": str(folder),
            "DIVERSITY_URL": server.url,
            "DIVERSITY_TOKEN": server.token,
            "OPENAI_BASE_URL": outside.url,
            "OPENAI_API_KEY": "none",
        }

    def shell(self, commands):
        commands = commands.replace(DEFAULT_ADDRESS, self.server.url)
        commands = commands.replace(SLACK, f"{self.outside.url}/slack")
        return self._run("sh", "-ec", commands.replace("curl ", "curl -sS --fail-with-body "))

    def python(self, code):
        return self._run(sys.executable, "-c", code)

    def _run(self, *command):
        options = {"cwd": self.folder, "env": self.environment, "timeout": 120}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    folder, outside = tmp_path_factory.mktemp("manual"), Outside().start()
    settings = {"DIVERSITY_WEBHOOK_ALLOW": "127.0.0.1", "DIVERSITY_SPAN_QUIET_SECONDS": "0.1"}
    with Server(folder, **settings) as server:
        yield Reader(server, outside, folder)
    outside.stop()


def test_the_first_record_gets_the_answer_shown_and_can_be_found(reader):
    answer = json.loads(reader.shell(example("records", "create_token")))
    stored = dict(answer["results"][0])
    answer["results"][0] |= {"id": "…", "url": "…"}
    assert answer == json.loads(example("records", '"duplicates"'))
    found = json.loads(reader.shell(example("browsing", "q=orders")))
    assert [batch["id"] for batch in found["results"]] == [stored["id"]]
    assert json.loads(reader.shell(example("records", "/grades")))["updated"] == 1
    assert reader.server.api(f"batches/{stored['id']}")["grade"] == "mixed"


def quoted(page, words):
    """Return the page's one quotation that has these words in it, as one line."""
    quotations = re.findall(r"(?:^> .*\n)+", text_of(page), re.MULTILINE)
    (found,) = [each for each in quotations if words in each]
    return " ".join(line[2:] for line in found.splitlines())


def test_the_tutorial_leads_to_the_decisions_that_it_shows(reader):
    reader.python(example("tutorial", "csv.writer"))
    summary = reader.shell(example("tutorial", "import results.csv").rstrip() + " 2>&1")
    assert summary.startswith(example("tutorial", "400 created"))
    students = re.search(r"/p/default/students/\S+", summary)[0]
    page = signed_in(reader.server, reader.server.password).get(students).data.decode()
    assert quoted("tutorial", "Ask") in " ".join(unescape(strip_tags(page)).split())
    verdict = reader.shell(example("tutorial", "--baseline").rstrip() + " || test $? = 1")
    assert verdict.startswith(quoted("tutorial", "Worse"))


def test_the_commands_on_files_and_analyses_run(reader):
    reader.python(example("tutorial", "csv.writer"))
    reader.shell(example("import-export", "--set domain").replace("import ", "import --project b "))
    reader.server.api("batches", [diverse(tags={"release": name}) for name in ("v1", "v2")])
    reader.shell(example("import-export", "--per response"))
    reader.shell(example("reference", "export").replace("training", "copy"))
    assert (reader.folder / "responses.csv").read_text().count("\n") > 6
    assert json.loads(reader.shell(example("students", "curl")))["plans"] == []
    assert len(json.loads(reader.shell(example("compare", "curl")))["groups"]) == 2


def test_a_completion_is_reported_as_it_is(reader):
    reader.python(example("records", "OpenAI()"))
    (batch,) = reader.server.api("batches?q=colour")["results"]
    assert (len(batch["students"]), batch["ideas"]) == (4, 3)


def test_the_two_decisions_are_one_idea(reader):
    record = {"phase_responses": example("comparing", '"decision"').splitlines()}
    (result,) = reader.server.api("batches", record)["results"]
    batch = reader.server.api(f"batches/{result['id']}")
    assert (batch["compared_by"], batch["ideas"]) == ("structure", 1)


def test_the_commands_of_comparing_run(reader):
    report = reader.shell(example("comparing", "calibrate"))
    assert re.search(r"labelled.jsonl +2 +0.0% of 1 +100.0% of 1", report)


def test_the_sample_span_becomes_a_batch(reader):
    reader.shell(example("opentelemetry", "resourceSpans"))
    (batch,) = eventually(lambda: reader.server.api("batches?q=scan")["results"])
    assert batch["verdict"] == "diverse"


def test_the_readmes_harness_opens_an_alert_that_is_sent_and_can_be_muted(reader):
    assert example("../README", "add_channel") == example("alerts", "add_channel")
    reader.shell(example("alerts", "add_channel"))
    secret = reader.server.manage("add_channel", "webhook", f"{reader.outside.url}/hook")
    reader.python(example("../README", "Reporter()"))
    assert b"Firing: " in eventually(lambda: reader.outside.posted_to("/slack"))[0].body

    sent = eventually(lambda: reader.outside.posted_to("/hook"))[0]
    request = SimpleNamespace(body=sent.body, headers=dict(sent.headers))
    receiver = {"secret": secret, "request": request}
    exec(example("alerts", "standardwebhooks"), receiver)
    shown = json.loads(example("alerts", '"alert.firing"'))
    assert receiver["message"].keys() == shown.keys()
    assert receiver["message"]["data"].keys() == shown["data"].keys()

    reader.shell(example("alerts", "/mute"))
    assert reader.server.api("alerts/1")["muted_until"]
