"""Reads uploaded files without storing them, for the preview."""

from dataclasses import asdict
from typing import Any

from dashboard.common.errors import BadValue
from dashboard.common.values import storable
from dashboard.projects.models import Project
from dashboard.transfer import importing, previews
from dashboard.transfer.choices import Choices
from dashboard.transfer.duplicates.positions import steps
from dashboard.transfer.files import File, Progress
from dashboard.transfer.importing import Entries, Rejection, Tally
from dashboard.transfer.reading import Reading, without_flags
from dashboard.transfer.sources import Source
from dashboard.transfer.tables.guessing import Unclear
from dashboard.transfer.tables.layout import Shape

# Scoring is most of an import's work, so a preview counts only this far.
STEPS = 8
REJECTIONS = 10


def preview(
    project: Project, sources: list[Source], choices: Choices, progress: Progress
) -> dict[str, Any]:
    tally, is_whole = Tally(), True
    samples: list[previews.Sample] = []
    rejections: list[Rejection] = []
    try:
        reading = Reading(sources, choices, lambda _, share: progress("Reading", share))
    except BadValue as error:
        return {
            "error": str(error),
            **_columns(Reading(sources, Choices(encoding=choices.encoding)).files),
        }
    with reading:
        for number, step in enumerate(steps(Entries(project, reading))):
            if number == STEPS:
                is_whole = False
                break
            previews.add(samples, step)
            rejections += importing.dry_run(project, step, tally)
    return {
        "notes": reading.notes,
        "counts": tally.counts,
        "skips": tally.skips,
        "is_unclear": any(isinstance(file.fault, Unclear) for file in reading.files),
        "is_whole": is_whole,
        "samples": [asdict(sample) for sample in samples],
        "rejections": [
            {
                "file_name": sources[each.file].name,
                "line": each.line,
                "cause": without_flags(each.cause),
            }
            for each in rejections[:REJECTIONS]
        ],
        **_columns(reading.files),
    }


def _columns(files: list[File]) -> dict[str, Any]:
    """Say which columns there are to choose from, and what each was taken for."""
    tables = [f for f in files if f.layout.shape is not Shape.RECORDS or not f.is_readable]
    paths = [path for file in tables for path in file.paths if path == storable(path)]
    layouts = [file.layout for file in tables if not file.tool]
    fields = {name: column for each in reversed(layouts) for name, column in each.fields.items()}
    responses = [student.fields["response"] for each in layouts for student in each.students]
    responses += [each.fields["response"] for each in layouts if "response" in each.fields]
    return {
        "columns": list(dict.fromkeys(paths)),
        "fields": {name: column for name, column in fields.items() if column in paths},
        "responses": [column for column in dict.fromkeys(responses) if column in paths],
        "is_tools": bool(tables) and not layouts,
    }
