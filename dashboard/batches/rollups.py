"""Running totals for each domain and project, which keep trends fast at any size."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import add

from dashboard import comparers
from dashboard.batches import step_totals
from dashboard.batches.models import CALL_FIELDS, Batch, Grade, Verdict
from dashboard.batches.total_models import Rollup
from dashboard.common.db import insert_rows
from dashboard.common.times import to_seconds

# Each divides the next. Fifteen minutes fit every zone's offset, such as +05:45.
SPANS = (60, 900, 3_600, 21_600, 86_400)
WHOLE_PROJECT = 0
# The span of each domain's one row that only ever rises, as Prometheus needs of a counter.
EVER = 0
SCALE = 1_000_000_000
# Upper edges, inclusive, so that a perfect 4 of 4 stays with 3.9. The last bin has no edge.
BIN_EDGES = (1.05, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 6.0, 8.0, 16.0)
# A score that is this little above an edge or a filter's bound is on it.
ROUNDING = 1e-6
_BIN_LIMITS = tuple(edge + ROUNDING for edge in BIN_EDGES)

KEY_COLUMNS = ("project_id", "scope", "span", "start")
COLUMNS = tuple(f.attname for f in Rollup._meta.concrete_fields if f.attname not in KEY_COLUMNS)
# What `counts` reads of a batch.
BATCH_FIELDS = (
    *("domain_id", "timestamp", "verdict", "vendi_score", "size", "failed"),
    *("meaning_state", "meaning_vendi_score", "compared_by", "ideas", "grade"),
    *("sure", "unread", "idea_grade", *CALL_FIELDS),
)

POSITIONS = {column: position for position, column in enumerate(COLUMNS)}
CALLS = slice(POSITIONS["right_calls"], POSITIONS["undecided_calls"] + 1)
_VERDICTS, _GRADES = frozenset(Verdict.values), frozenset(Grade.values)
_TABLE = Rollup._meta.db_table
_ADD_TO_EXISTING = f"ON CONFLICT ({','.join(KEY_COLUMNS)}) DO UPDATE SET " + ",".join(
    f"{column} = {_TABLE}.{column} + excluded.{column}" for column in COLUMNS
)

Counts = list[int]
Key = tuple[int, int, int]


def counts(batch: Batch) -> Counts:
    """Return what one batch adds to each of `COLUMNS`."""
    row = [0] * len(COLUMNS)
    row[POSITIONS[batch.verdict]] = 1
    row[POSITIONS["meaning_pending"]] = int(batch.meaning_state == Batch.Meaning.PENDING)
    row[CALLS] = batch.calls
    if batch.verdict == Verdict.UNMEASURED:
        return row
    row[POSITIONS["vendi_sum"]] = round(batch.vendi_score * SCALE)
    row[POSITIONS["bin_0"] + bisect_left(_BIN_LIMITS, batch.vendi_score)] = 1
    if (normalised := batch.normalised) is not None:
        row[POSITIONS["sized"]] = 1
        row[POSITIONS["ceiling_sum"]] = batch.ceiling or 0
        row[POSITIONS["normalised_sum"]] = round(normalised * SCALE)
    if batch.meaning_vendi_score is not None:
        row[POSITIONS["meaning_scored"]] = 1
        row[POSITIONS["meaning_vendi_sum"]] = round(batch.meaning_vendi_score * SCALE)
        row[POSITIONS["meaning_normalised_sum"]] = round((batch.meaning_normalised or 0) * SCALE)
    if batch.ideas is not None:
        row[POSITIONS["grouped"]] = 1
        row[POSITIONS["ideas_sum"]] = batch.ideas
        row[POSITIONS["grouped_answers"]] = batch.read_count
    if batch.sure is not None:
        row[POSITIONS["sure" if batch.sure else "estimated"]] = 1
    row[POSITIONS["with_unread"]] = int(bool(batch.unread))
    row[POSITIONS["with_undecided"]] = int(bool(batch.undecided))
    if (agreed_grade := batch.agreed_grade) in _GRADES:
        row[POSITIONS["graded"]] = row[POSITIONS[f"agreed_{agreed_grade}"]] = 1
    elif batch.grade is not None:
        row[POSITIONS["graded"]] = 1
    elif batch.verdict == Verdict.CONVERGED and batch.compared_by:
        row[POSITIONS["converged_exactly"]] = int(comparers.named(batch.compared_by).is_exact)
    return row


class Changes:
    """Gathers what a transaction does to the totals, and writes each row once."""

    def __init__(self) -> None:
        self._minutes: dict[Key, Counts] = {}
        self._rises: dict[Key, Counts] = {}
        self._subtracted: dict[tuple[int, int], Counts] = {}
        self._steps = step_totals.Changes()

    def add(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self._note(batch, row := counts(batch))
            self._steps.note([batch])
            before = self._subtracted.pop((batch.pk, batch.domain_id), None)
            _merge(self._rises, (batch.domain_id, EVER, 0), _rise(before, row) if before else row)

    def subtract(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self._subtracted[batch.pk, batch.domain_id] = row = counts(batch)
            self._note(batch, [-count for count in row])
            self._steps.note([batch], sign=-1)

    def rows(self) -> Iterator[tuple[Key, Counts]]:
        """Yield (scope, span, start) with its change, for every span."""
        finer = self._minutes
        yield from finer.items()
        for span in SPANS[1:]:
            coarser: dict[Key, Counts] = {}
            for (scope, _, start), row in finer.items():
                _merge(coarser, (scope, span, start - start % span), row)
            yield from coarser.items()
            finer = coarser

    def write(self, project_id: int) -> None:
        changed = chain(self.rows(), self._rises.items())
        rows = ((project_id, *key, *row) for key, row in changed if any(row))
        insert_rows(_TABLE, KEY_COLUMNS + COLUMNS, rows, _ADD_TO_EXISTING)
        self._steps.write(project_id)

    def _note(self, batch: Batch, row: Counts) -> None:
        second = to_seconds(batch.timestamp)
        for scope in (WHOLE_PROJECT, batch.domain_id):
            _merge(self._minutes, (scope, SPANS[0], second - second % SPANS[0]), row)


def _rise(before: Counts, after: Counts) -> Counts:
    """A changed batch counts under its new verdict too, but only with its first score."""
    has_counted = not before[POSITIONS[Verdict.UNMEASURED]]
    return [
        0 if has_counted and column not in _VERDICTS else max(new - old, 0)
        for column, old, new in zip(COLUMNS, before, after, strict=True)
    ]


def _merge(totals: dict[Key, Counts], key: Key, row: Counts) -> None:
    earlier = totals.get(key)
    totals[key] = row if earlier is None else list(map(add, earlier, row))
