"""Seeded property tests. FUZZ_EXAMPLES=20000 makes a long run of them."""

import csv
import gzip
import io
import os

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.batches.drafts import draft
from dashboard.common.db import to_json
from dashboard.common.errors import BadValue
from dashboard.ingest import shapes
from dashboard.projects.models import Project
from dashboard.transfer.choices import Choices
from dashboard.transfer.formats import csv_rows
from dashboard.transfer.reading import Reading
from dashboard.transfer.sources import Source
from diversity.formats.cells import guard, unguard

fuzz = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "100")))

NAMES = [
    *("id", "batch_id", "dashboard_id", "timestamp", "student", "students", "response", "prompt"),
    *("response_1", "Response 2", "student_1", "phase_responses", "phases", "vendi_score", "tags"),
    *("tag:a", "extra", "context_blocks", "seed", "latency_ms", "selected_index", "choice", ""),
    *("model", "answer", "score", "step", "run", "task_id", "outputs", "gpt-4o", "claude"),
]
PIECES = [
    *('"', '""', ",", ";", "\t", "\n", "\r", "\x00", " ", "'", "=", "[", "]", "{", "}", "\ufeff"),
    *("1", "2,5", "1e999", "NaN", "a:b", "é", "2026-01-02", "1/2/26", '["a", null]', '{"a": 1}'),
    *("['a', None]", "[{1}]", "{(1,): 2}", "[1j]", '["\\ud83e"]', '{"response": 5}', "[" * 2000),
]
cells = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)
texts = st.text(st.sampled_from("ab é\"'=,;|\t\r\n\x85\u2028"), max_size=8)


def written(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


@st.composite
def damaged_files(draw):
    header = draw(st.lists(st.sampled_from(NAMES), max_size=5, unique=True))
    header.append(
        draw(
            st.sampled_from(
                ["response", "response_1", "vendi_score", "phases", "outputs", "prompt"]
            )
        )
    )
    rows = draw(st.lists(st.lists(cells, min_size=len(header), max_size=len(header)), max_size=5))
    text = written([header, *rows], draw(st.sampled_from(",;\t")))
    data = text.encode(draw(st.sampled_from(["utf-8", "utf-16", "cp1252"])), "replace")
    data = bytearray(gzip.compress(data, mtime=0) if draw(st.integers(0, 4)) == 4 else data)
    for _ in range(draw(st.integers(0, 2))):
        at = draw(st.integers(0, len(data)))
        data[at : at + draw(st.sampled_from([0, 1, 10**6]))] = draw(st.binary(max_size=2))
    return bytes(data)


@pytest.mark.django_db
@fuzz
@given(damaged_files())
def test_any_bytes_give_storable_records_or_causes_with_a_line(data):
    with Reading([Source.of_bytes("file", data)], Choices()) as reading:
        entries = list(reading.entries(reading.files[0]))
    for entry in entries:
        assert 1 <= entry.line <= len(data) + 1
        try:
            record = None if entry.error else shapes.read(entry.value)
        except BadValue:
            continue
        if record:
            content = draft(Project(pk=0), record, timezone.now()).batch.content
            stored = to_json([content.extra, content.phase_responses]) + content.prompt
            assert b"\0" not in stored.encode()


@fuzz
@given(st.lists(st.lists(texts, min_size=2, max_size=2)), st.sampled_from(",;\t|"), st.data())
def test_rows_come_back_exactly_wherever_the_chunks_end(pairs, separator, data):
    rows = [[str(number), *pair] for number, pair in enumerate(pairs)]
    text = written([["id", "x", "y"], *rows], separator)
    ends = sorted(data.draw(st.lists(st.integers(0, len(text)))))
    chunks = [text[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]
    header = csv_rows.Header(1, ["id", "x", "y"], separator, is_padded=False)
    found = list(csv_rows.read_rows(chunks, header))
    assert [(row.cells, row.error) for row in found] == [(row, "") for row in rows]
    starts = [written([["id"], *rows[:count]]) for count in range(len(rows))]
    assert [row.number for row in found] == [len(s.encode().splitlines()) + 1 for s in starts]


@fuzz
@given(st.text(st.sampled_from("'=+-@\t\r\n a1"), max_size=5))
def test_the_formula_guard_is_safe_and_is_undone_exactly(text):
    guarded = guard(text)
    assert not guarded.lstrip(" ").startswith(tuple("=+-@"))
    assert not guarded.startswith(("\t", "\r"))
    assert unguard(guarded) == text
