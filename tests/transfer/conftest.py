import io
import json
from dataclasses import dataclass

import pytest

from dashboard.stats import listing
from dashboard.stats.filters import Filters
from dashboard.transfer import exporting, importing
from dashboard.transfer.files import File


@dataclass
class Loaded:
    counts: dict
    # Each as "line: field: cause".
    rejections: list


def load(project, content):
    """Import text or bytes as the command does."""
    data = content.encode() if isinstance(content, str) else content
    tally, rejections = importing.Tally(), []
    for step in importing.steps(importing.entries(File(io.BytesIO(data)).items())):
        rejections += importing.store(project, step, tally)
    counts = {name: count for name, count in tally.counts.items() if count}
    return Loaded(counts, [f"{each.line}: {each.cause}" for each in rejections])


def exported(project, format="jsonl"):
    return b"".join(exporting.export(listing.everything(project, Filters()), format))


def stored(project):
    return [json.loads(line) for line in exported(project).splitlines()]


def answers(record):
    return [(phase["student"], phase["response"]) for phase in record["phase_responses"]]


def json_lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def decision(number):
    """A Decision Log entry for a fan-out."""
    return {
        "id": f"{number:08x}",
        "timestamp": f"2026-01-01T00:00:00.{number:06d}+00:00",
        "context": {"domain": "coding", "students": ["a", "b"]},
        "choice": {"isolated_phases": True, "vendi_score": 1.5, "collapsed": False},
        "outcome": None,
    }


@pytest.fixture
def other(project):
    return type(project).objects.create(slug="second", name="second")
