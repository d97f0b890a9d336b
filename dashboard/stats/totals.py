"""Counts and means over time, read from the rollups."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from operator import add
from typing import Self

from dashboard.batches import rollups
from dashboard.batches.calls import Calls
from dashboard.batches.models import Batch, Verdict
from dashboard.batches.rollups import COLUMNS, POSITIONS, SCALE, SPANS, WHOLE_PROJECT
from dashboard.batches.upkeep import recompare
from dashboard.common.db import chunked, query
from dashboard.common.errors import BadValue
from dashboard.common.times import from_seconds, to_seconds
from dashboard.projects.models import Project
from dashboard.stats import listing, spellings
from dashboard.stats.filters import Filters
from dashboard.stats.windows import Window, cover, signed_rows
from dashboard.work.models import Job

_END_OF_TIME = 2**40 // SPANS[-1] * SPANS[-1]
_BINS = POSITIONS["bin_0"]
_UNKNOWN_DOMAIN = -1
# Django works this list out anew at each use.
_VERDICTS = Verdict.values


class Totals:
    """The sums of some rollup rows. A mean or a share is None when nothing was measured."""

    __slots__ = ("measured", "sums")

    def __init__(self, sums: Iterable[int] = ()) -> None:
        self.sums = list(sums) or [0] * len(COLUMNS)
        self.measured = self.count("diverse") + self.count("converged") + self.count("collapsed")

    def __add__(self, other: Self) -> Self:
        return type(self)(map(add, self.sums, other.sums))

    @classmethod
    def of_all(cls, parts: Iterable[Self]) -> Self:
        return cls(map(sum, zip(*(part.sums for part in parts), strict=True)))

    def count(self, column: str) -> int:
        return self.sums[POSITIONS[column]]

    @property
    def verdicts(self) -> dict[str, int]:
        return {verdict: self.count(verdict) for verdict in _VERDICTS}

    @property
    def batches(self) -> int:
        return self.measured + self.count("unmeasured")

    @property
    def agreed(self) -> int:
        return self.count("collapsed") + self.count("converged")

    @property
    def sure(self) -> int:
        return self.count("sure")

    @property
    def estimated(self) -> int:
        return self.count("estimated")

    @property
    def sure_share(self) -> float | None:
        return _ratio(self.sure, self.sure + self.estimated)

    @property
    def calls(self) -> Calls:
        return Calls(*self.sums[rollups.CALLS])

    @property
    def right_rate(self) -> float | None:
        return self.calls.right_rate

    @property
    def undecided_rate(self) -> float | None:
        return self.calls.undecided_rate

    @property
    def agreed_wrong(self) -> int:
        return self.count("agreed_all_wrong")

    @property
    def agreed_harmlessly(self) -> int:
        """The batches that agree and are right, or agree where one answer is to be expected."""
        return self.count("agreed_all_right") + self.count("converged_exactly")

    @property
    def mean_vendi(self) -> float | None:
        return _ratio(self.count("vendi_sum"), self.measured * SCALE)

    @property
    def mean_ideas(self) -> float | None:
        return _ratio(self.count("ideas_sum"), self.count("grouped"))

    @property
    def mean_answers(self) -> float | None:
        """The ceiling of `mean_ideas`."""
        return _ratio(self.count("grouped_answers"), self.count("grouped"))

    @property
    def has_ideas(self) -> bool:
        """Whether most measured batches have them. Bare scores do not."""
        return 2 * self.count("grouped") > self.measured

    @property
    def mean_ceiling(self) -> float | None:
        return _ratio(self.count("ceiling_sum"), self.count("sized"))

    @property
    def mean_normalised(self) -> float | None:
        return _ratio(self.count("normalised_sum"), self.count("sized") * SCALE)

    @property
    def mean_meaning_vendi(self) -> float | None:
        return _ratio(self.count("meaning_vendi_sum"), self.count("meaning_scored") * SCALE)

    @property
    def mean_meaning_normalised(self) -> float | None:
        return _ratio(self.count("meaning_normalised_sum"), self.count("meaning_scored") * SCALE)

    @property
    def collapsed_share(self) -> float | None:
        return _ratio(self.count("collapsed"), self.measured)

    @property
    def converged_share(self) -> float | None:
        return _ratio(self.count("converged"), self.measured)

    @property
    def histogram(self) -> list[int]:
        """Measured batches by score, in the bins of `rollups.BIN_EDGES`. Series leave it empty."""
        return self.sums[_BINS:]


def scope_of(project: Project, domain: str | None) -> int:
    """Return the rollup scope of a domain's name, or of the whole project for None."""
    if domain is None:
        return WHOLE_PROJECT
    found = spellings.domains(project, domain)
    if len(found) > 1:
        raise BadValue("domain", f"domain: choose one of {', '.join(sorted(found))}")
    return next(iter(found.values()), _UNKNOWN_DOMAIN)


def total(
    project: Project,
    since: datetime | None = None,
    until: datetime | None = None,
    scope: int = WHOLE_PROJECT,
) -> Totals:
    """Return the totals from `since` to just before `until`, to the microsecond."""
    first = 0 if since is None else _minute(since, up=True)
    last = _END_OF_TIME if until is None else _minute(until, up=False)
    result = by_scope(project, first, last, [scope])[scope]
    for low, high in _part_minutes(since, until, from_seconds(first), last):
        batches = project.batches if scope == WHOLE_PROJECT else Batch.objects.filter(domain=scope)
        edge = batches.filter(timestamp__gte=low, timestamp__lt=high)
        for batch in edge.only("project_id", *rollups.BATCH_FIELDS).iterator():
            result += Totals(rollups.counts(batch))
    return result


def matching(project: Project, filters: Filters) -> Totals:
    """Return the totals of the batches that match."""
    if filters.narrowing:
        return sum((found for _, found in _one_by_one(project, filters)), Totals())
    return total(project, filters.since, filters.until, scope_of(project, filters.domain))


def matching_series(project: Project, filters: Filters, window: Window) -> list[Totals]:
    """Return the totals of the batches that match, in each of the window's buckets."""
    if not filters.narrowing:
        scope = scope_of(project, filters.domain)
        return series(project, window, [scope])[scope]
    buckets = [Totals()] * (len(window.edges) - 1)
    within = replace(filters, since=window.since, until=window.until)
    for moment, found in _one_by_one(project, within):
        buckets[bisect_right(window.edges, to_seconds(moment)) - 1] += found
    return buckets


def walked(project: Project, job: Job) -> int:
    """Return about how many batches a walk under way has passed."""
    reached = recompare.reached(project, job)
    return total(project, reached.timestamp).batches if reached else 0


def by_scope(project: Project, start: int, end: int, scopes: Collection[int]) -> dict[int, Totals]:
    """Return each scope's totals over whole minutes, given as epoch seconds."""
    found: dict[int, Totals] = defaultdict(Totals)
    selects = [
        f"SELECT * FROM batches_rollup WHERE {_whose(project, scopes)} "
        f"AND span = {span} AND start >= {first} AND start < {last}"
        for span, first, last in cover(start, end)
    ]
    if selects and scopes:
        rows = " UNION ALL ".join(selects)
        for scope, *sums in query(f"SELECT scope, {_sums(COLUMNS)} FROM ({rows}) r GROUP BY 1"):
            found[scope] = Totals(sums)
    return found


def all_time(project: Project, scopes: Collection[int]) -> dict[int, Totals]:
    return by_scope(project, 0, _END_OF_TIME, scopes)


def ever(project: Project, scopes: Collection[int]) -> dict[int, Totals]:
    """Return all that each domain has ever gained. No deletion or new verdict lowers it."""
    found: dict[int, Totals] = defaultdict(Totals)
    if scopes:
        rows = f"batches_rollup WHERE {_whose(project, scopes)} AND span = {rollups.EVER}"
        for scope, *sums in query(f"SELECT scope, {','.join(COLUMNS)} FROM {rows}"):
            found[scope] = Totals(sums)
    return found


def series(project: Project, window: Window, scopes: Collection[int]) -> dict[int, list[Totals]]:
    """Return each scope's totals in each of the window's buckets."""
    nothing = Totals([0] * _BINS)
    found = {scope: [nothing] * (len(window.edges) - 1) for scope in scopes}
    if not scopes:
        return found
    for scope, bucket, *sums in query(_series_sql(_whose(project, scopes), window)):
        found[scope][bucket] = Totals(sums)
    return found


def _series_sql(whose: str, window: Window) -> str:
    first, span = window.edges[0], window.edges[1] - window.edges[0]
    end = window.edges[-1]
    if span in SPANS and first % span == 0 and window.edges == tuple(range(first, end + 1, span)):
        # Each bucket is one row, as a day of UTC is, so there is nothing to add up.
        return (
            f"SELECT scope, (start - {first}) / {span}, {','.join(COLUMNS[:_BINS])} "
            f"FROM batches_rollup WHERE {whose} "
            f"AND span = {span} AND start >= {first} AND start < {end}"
        )
    pieces = ",".join(
        f"({bucket},{sign},{span},{start})"
        for bucket, edges in enumerate(window.buckets())
        for sign, span, start in signed_rows(*edges)
    )
    signed_sums = _sums([f"sign * {column}" for column in COLUMNS[:_BINS]])
    # Only integers go into this SQL. CROSS JOIN makes SQLite start from the pieces.
    return (
        f"WITH piece (bucket, sign, length, beginning) AS (VALUES {pieces}) "
        f"SELECT scope, bucket, {signed_sums} FROM piece CROSS JOIN batches_rollup "
        f"WHERE {whose} AND span = length AND start = beginning GROUP BY 1, 2"
    )


def extent(project: Project, scope: int = WHOLE_PROJECT) -> tuple[datetime, datetime] | None:
    """Return the minutes in which the first and last batches lie, pruned ones included."""
    rows = (
        f"SELECT start FROM batches_rollup WHERE {_whose(project, [scope])} AND span = {SPANS[0]} "
        f"AND {' + '.join(_VERDICTS)} > 0 ORDER BY start"
    )
    first, last = query(f"SELECT ({rows} LIMIT 1), ({rows} DESC LIMIT 1)")[0]
    return None if first is None else (from_seconds(first), from_seconds(last + SPANS[0]))


def _one_by_one(project: Project, filters: Filters) -> Iterator[tuple[datetime, Totals]]:
    for ids in chunked(listing.all_ids(project, filters), 2_000):
        for batch in Batch.objects.filter(pk__in=ids).only(*rollups.BATCH_FIELDS):
            yield batch.timestamp, Totals(rollups.counts(batch))


def _part_minutes(
    since: datetime | None, until: datetime | None, first: datetime, last: int
) -> Iterator[tuple[datetime, datetime]]:
    """Yield the ends of a range that are less than a minute, which no rollup covers."""
    if since and until and to_seconds(first) > last:
        yield since, until
        return
    if since and since < first:
        yield since, first
    if until and from_seconds(last) < until:
        yield from_seconds(last), until


def _minute(moment: datetime, *, up: bool) -> int:
    floor = to_seconds(moment) // SPANS[0] * SPANS[0]
    return floor + SPANS[0] if up and from_seconds(floor) < moment else floor


def _whose(project: Project, scopes: Collection[int]) -> str:
    return f"project_id = {project.pk:d} AND scope IN ({','.join(f'{s:d}' for s in scopes)})"


def _sums(columns: Sequence[str]) -> str:
    # Without the cast PostgreSQL gives decimals, which are slow to read.
    return ",".join(f"CAST(SUM({column}) AS bigint)" for column in columns)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
