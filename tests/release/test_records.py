"""Records between release 1.0.0 and today's code, in both directions."""

import json
import os
import random
import subprocess
import sys

import pytest

from diversity.records import json_line, snapshot
from tests.release.old_release import check_out
from tests.support.api_objects import chat, claude, google, responses_api
from tests.support.server import ROOT

READ = """
import dataclasses, json, sys, django
django.setup()
from dashboard.common.errors import BadValue
from dashboard.ingest import shapes
for line in sys.stdin:
    try:
        record = shapes.read(json.loads(line))
    except BadValue:
        record = None
    fields = record and dataclasses.asdict(record)
    if record and hasattr(record, "on_conflict"):
        fields["repeat"] = str(record.on_conflict).replace("OnConflict", "Repeat")
        fields["repeat"] = fields["repeat"].replace("REJECT", "COMPARE")
        fields["phases"] = record.phases and [phase.fields for phase in record.phases]
    print(json.dumps(fields, default=str))
"""
MESSAGE = {"role": "assistant", "content": "Hi"}
VALUES = ["x", "x", "y", "", " ", None, 2, 2.5, False, "None", [MESSAGE], MESSAGE, {}, float("nan")]
PHASE_KEYS = (
    "response response Response error student model seed prompt latency_ms role content text "
    "answer reasoning correct reward usage finish_reason choices"
)
BATCH_KEYS = "prompt response status choices output content expected task_id run step round"


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return check_out(tmp_path_factory.mktemp("release"))


def read_by(source, lines, folder):
    settings = {"DJANGO_SETTINGS_MODULE": "dashboard.settings", "DIVERSITY_DATA_DIR": str(folder)}
    environment = os.environ | settings | {"PYTHONPATH": str(source)}
    options = {"cwd": source, "env": environment, "capture_output": True, "check": True}
    result = subprocess.run([sys.executable, "-c", READ], input=b"".join(lines), **options)
    return [json.loads(line) for line in result.stdout.splitlines()]


def odd_record(generator):
    def fields(keys):
        chosen = generator.sample(keys.split(), generator.randrange(4))
        return {key: generator.choice(VALUES) for key in chosen}

    entries = [generator.choice([fields(PHASE_KEYS), "x", 2, None]) for _ in range(2)]
    names = generator.choice([("a", "b"), ("role", "content"), ("choices", "model")])
    responses = generator.choice([entries, dict(zip(names, entries, strict=True)), None])
    score = generator.choice([None, 2])
    return fields(BATCH_KEYS) | {"phase_responses": responses, "vendi_score": score}


def test_what_the_release_accepted_is_read_as_it_was(old, tmp_path):
    generator = random.Random(1)
    lines = [json.dumps(odd_record(generator)).encode() + b"\n" for _ in range(4000)]
    then, now = (read_by(source, lines, tmp_path) for source in (old, ROOT))
    accepted = [(before, after) for before, after in zip(then, now, strict=True) if before]
    assert len(accepted) > 1000
    for before, after in accepted:
        assert {name: after[name] for name in before} == before


def test_the_release_stores_what_todays_reporter_sends(old, tmp_path):
    answers = [make("Paris") for make in (chat, responses_api, claude, google)]
    record = {
        "prompt": [{"role": "user", "content": "Where?"}],
        "tags": ["nightly"],
        "response": answers[0],
        "phase_responses": [*answers, {"a": 1}, {"response": True, "seed": float("nan")}],
    }
    lines = [json_line(snapshot(each)) for each in (record, chat("a", "b"))]
    batch, choices = read_by(old, lines, tmp_path)
    assert [p["response"] for p in batch["phases"]] == [*["Paris"] * 4, '{"a": 1}', "true"]
    assert (batch["prompt"], batch["tags"]) == ("Where?", {"nightly": True})
    assert [phase["response"] for phase in choices["phases"]] == ["a", "b"]
