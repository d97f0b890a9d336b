"""The index behind the filters by name, such as a student or a tag, and their choices."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

from dashboard.batches import setup
from dashboard.batches.identity import hash64
from dashboard.batches.models import Batch, BatchLabel, Label
from dashboard.common.db import chunked, insert_rows, placeholders, query, sql_time
from diversity.records import STOPPED_EARLY

STUDENT = "student"
TAG = "tag"
DIFFICULTY = "difficulty"
# Each of `setup.SETTINGS` is a kind too.
BLOCK = "block"
# Leads from a batch to the isolated re-run that names it in `rerun_of`.
RERUN = "rerun"
IMPORT = "import"
# The tags of an experiment by `python -m diversity run`: its id, and the alert that it is about.
RETRY, RETRY_OF, RETRY_CHANGE = "retry", "retry_of", "retry_change"
SIDES = ("unchanged", "changed")

_Named = tuple[str, str, str]
# A batch's time, as SQL takes it, and its id.
_Place = tuple[object, int]


@lru_cache(maxsize=4096)
def label_id(project_id: int, kind: str, name: str, value: str = "") -> int:
    """Derive a label's id, so that ingest never has to look one up."""
    # A tag filter is written key:value, and either side may itself hold a colon.
    return hash64(project_id, kind, f"{name}:{value}" if kind == TAG else name)


def tag_id(project_id: int, key_and_value: str) -> int:
    key, _, value = key_and_value.partition(":")
    return label_id(project_id, TAG, key, value)


def tag_text(value: str | float | bool) -> str:
    """Spell a tag's value as filters and pages do."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def stopped_early(tags: Mapping[str, str | float | bool]) -> bool:
    return STOPPED_EARLY in tags and tag_text(tags[STOPPED_EARLY]).lower() == "true"


def is_retry(tags: Mapping[str, str | float | bool]) -> bool:
    """The side counts too, since a harness may have a tag `retry` of its own."""
    return RETRY in tags and tags.get("side") in SIDES


def add(project_id: int, batches: Sequence[Batch]) -> None:
    having = _having(batches)
    seen = {label for label in having if label[0] not in (RERUN, IMPORT)}
    seen |= {(DIFFICULTY, batch.difficulty, "") for batch in batches if batch.difficulty}
    insert_rows(
        Label._meta.db_table,
        ("id", "project_id", "kind", "name", "value"),
        [(label_id(project_id, *label), project_id, *label) for label in seen],
        "ON CONFLICT DO NOTHING",
    )
    columns = ("label", "timestamp", "batch_id")
    insert_rows(BatchLabel._meta.db_table, columns, _entries(project_id, having))


def remove(project_id: int, batches: Sequence[Batch]) -> None:
    having = _having(batches)
    for chunk in chunked(_entries(project_id, having), 100):
        # Spelt out, because SQLite would scan the table for a row-value IN.
        wanted = " OR ".join(["(label = %s AND timestamp = %s AND batch_id = %s)"] * len(chunk))
        query(f"DELETE FROM batches_batchlabel WHERE {wanted}", [v for row in chunk for v in row])
    touched = {label_id(project_id, *label) for label in having}
    for ids in chunked(touched, 500):
        query(
            f"DELETE FROM batches_label WHERE id IN {placeholders(len(ids))} AND NOT EXISTS "
            "(SELECT 1 FROM batches_batchlabel WHERE label = batches_label.id)",
            ids,
        )


def forget_difficulties(project_id: int, deleted: Sequence[Batch]) -> None:
    """Stop offering each difficulty whose last batch is among those just deleted."""
    for name in {batch.difficulty for batch in deleted if batch.difficulty}:
        if not Batch.objects.filter(project_id=project_id, difficulty=name).exists():
            Label.objects.filter(pk=label_id(project_id, DIFFICULTY, name)).delete()


def _labels(batch: Batch) -> list[_Named]:
    found = [(STUDENT, student, "") for student in batch.students]
    found += [(TAG, key, tag_text(value)) for key, value in batch.tags.items()]
    found += [(IMPORT, str(batch.import_id), "")] if batch.import_id else []
    if batch.setup:
        values = ((name, setup.value_of(batch.setup, name)) for name in setup.SETTINGS)
        found += [(name, value, "") for name, value in values if value]
        found += [(BLOCK, name, "") for name in setup.blocks_of(batch.setup)]
    return [*found, (RERUN, batch.rerun_of, "")] if batch.rerun_of else found


def _having(batches: Sequence[Batch]) -> dict[_Named, list[_Place]]:
    having: dict[_Named, list[_Place]] = defaultdict(list)
    for batch in batches:
        place = (sql_time(batch.timestamp), batch.pk)
        for label in _labels(batch):
            having[label].append(place)
    return having


def _entries(project_id: int, having: dict[_Named, list[_Place]]) -> list[tuple[int, object, int]]:
    """One label's rows follow each other, as they do in the index, which is quicker to write."""
    by_id: dict[int, list[_Place]] = defaultdict(list)
    for label, places in having.items():
        by_id[label_id(project_id, *label)] += places
    return [(pk, *place) for pk, places in by_id.items() for place in dict.fromkeys(places)]
