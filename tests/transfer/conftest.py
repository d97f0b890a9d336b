import csv
import io
import json
from dataclasses import dataclass, replace
from pathlib import PurePath

import pytest

from dashboard.stats import listing
from dashboard.stats.filters import Filters
from dashboard.transfer import exporting, runner, suggestions
from dashboard.transfer.choices import Choices
from dashboard.transfer.reading import Reading
from dashboard.transfer.sources import Source


@dataclass
class Loaded:
    counts: dict
    # Each as "line: field: cause".
    rejections: list
    notes: str


def load(project, *contents, maps=(), sets=(), encoding="", **choices):
    """Import as the command does. Each file is text, bytes, a name with either, or a path."""
    sources = [_source(content) for content in contents]
    job = runner.new_import(project, [(each.name, each.size) for each in sources])
    job.state = job.State.IMPORTING
    job.save()
    run = runner.Runner(job)
    with Reading(sources, Choices.parse(maps, sets, encoding, **choices)) as reading:
        rejections = [f"{each.line}: {each.cause}" for each in run.store(reading)]
    counts = {name: count for name, count in run.tally.counts.items() if count}
    return Loaded(counts, rejections, " ".join(note.text for note in reading.notes))


def suggested(*contents, maps=()):
    """The flags that the command would offer."""
    with Reading([_source(content) for content in contents], Choices.parse(maps)) as reading:
        return [each.flags for each in suggestions.tried(reading)]


def _source(content):
    if not isinstance(content, str | bytes | tuple):
        return Source.of_path(str(content))
    name, data = content if isinstance(content, tuple) else ("file", content)
    source = Source.of_bytes(name, data.encode() if isinstance(data, str) else data)
    return replace(source, folder=PurePath(name).parent)


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def exported(project, format="jsonl"):
    return b"".join(exporting.export(listing.everything(project, Filters()), format))


def stored(project):
    return [json.loads(line) for line in exported(project).splitlines()]


def answers(record):
    return [(phase["student"], phase["response"]) for phase in record["phase_responses"]]


def batches(project):
    """Each batch's prompt and answers."""
    return [(record.get("prompt"), answers(record)) for record in stored(project)]


def column(record, name):
    return [phase.get(name) for phase in record["phase_responses"]]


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
