"""Random batches, written in each layout and format, are read back exactly."""

import json
import random

import pytest

from dashboard.ingest import shapes
from dashboard.transfer.choices import Choices
from dashboard.transfer.reading import Reading
from dashboard.transfer.sources import Source
from tests.support.packed_files import workbook
from tests.transfer.conftest import json_lines, written

MODELS = ["gpt-4o", "claude-3.5", "llama 8b", "qwen"]
PIECES = ["a", "4", "3,5", ";", '"', "'", "\n", "|", " ", "é", "日本", "None", "x=1", "{}", "\\"]


def text(rng, start):
    return start + "".join(rng.choices(PIECES, k=rng.randint(0, 6))) + "."


def random_batches(rng):
    """From each prompt to each student's response and grade."""
    students = rng.sample(MODELS, rng.randint(2, 4))
    return {
        text(rng, f"Task {n}"): {who: (text(rng, "So"), rng.random() < 0.5) for who in students}
        for n in range(rng.randint(1, 8))
    }


def by_response(batches, rng):
    rows = [
        {"question": prompt, "model": who, "output": said, "is_correct": grade}
        for prompt, answers in batches.items()
        for who, (said, grade) in answers.items()
    ]
    return {"all": rng.sample(rows, len(rows))}


def by_file(batches, rng):
    files = {}
    for row in by_response(batches, rng)["all"]:
        files.setdefault(row.pop("model"), []).append(row)
    return files


def by_column(batches, rng):
    rows = [
        {"prompt": prompt}
        | {who: said for who, (said, _) in answers.items()}
        | {f"{who} correct?": grade for who, (_, grade) in answers.items()}
        for prompt, answers in batches.items()
    ]
    return {"all": rows}


def by_list(batches, rng):
    rows = []
    for prompt, answers in batches.items():
        said, grades = map(list, zip(*answers.values(), strict=True))
        rows.append({"prompt": prompt, "models": [*answers], "outputs": said, "correct": grades})
    return {"all": rows}


def by_number(batches, rng):
    rows = [{"prompt": prompt} for prompt in batches]
    for row in rows:
        for n, (who, (said, grade)) in enumerate(batches[row["prompt"]].items(), 1):
            row |= {f"student_{n}": who, f"response_{n}": said, f"correct_{n}": grade}
    return {"all": rows}


def cells(rows, rng):
    header = rng.sample(list(rows[0]), len(rows[0]))
    spell = rng.choice([json.dumps, repr])
    body = [[row[name] for name in header] for row in rows]
    return [header, *([c if isinstance(c, str) else spell(c) for c in row] for row in body)]


def as_csv(rows, rng):
    dialect = {"delimiter": rng.choice(",;\t"), "lineterminator": rng.choice(["\n", "\r\n"])}
    return written(cells(rows, rng), **dialect).encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))


FORMATS = {
    "CSV": as_csv,
    "JSON Lines": lambda rows, rng: json_lines(*rows).encode(),
    "JSON": lambda rows, rng: json.dumps(rng.choice([rows, {"records": rows}])).encode(),
    "workbook": lambda rows, rng: workbook(cells(rows, rng)),
}


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("layout", [by_response, by_file, by_column, by_list, by_number])
def test_what_was_written_is_read(layout, form):
    for seed in range(12):
        rng = random.Random(seed)
        batches = random_batches(rng)
        files = layout(batches, rng).items()
        sources = [Source.of_bytes(name, FORMATS[form](rows, rng)) for name, rows in files]
        with Reading(sources, Choices()) as reading:
            found = [each for file in reading.files for each in reading.entries(file)]
        assert [str(each.error) for each in found if each.error] == [], seed
        records = [shapes.read(each.value) for each in found]
        read = [
            (record.prompt, sorted((p.student, (p.response, p.correct)) for p in record.phases))
            for record in records
        ]
        expected = [(prompt, sorted(answers.items())) for prompt, answers in batches.items()]
        assert sorted(read) == sorted(expected), seed
