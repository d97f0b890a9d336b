"""Cuts time into the buckets of a viewer's zone. Local time becomes UTC here and nowhere else."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import pairwise
from typing import Self

from dashboard.batches.rollups import SPANS
from dashboard.common.errors import BadValue
from dashboard.common.limits import BUCKETS_A_TREND
from dashboard.common.times import from_seconds, to_seconds

BUCKET_SECONDS = {
    "minute": 60,
    "quarter-hour": 900,
    "hour": 3_600,
    "quarter-day": 21_600,
    "day": 86_400,
    "week": 604_800,
}


@dataclass(frozen=True, slots=True)
class Window:
    """A range of whole buckets. `edges` are epoch seconds, one more than there are buckets."""

    edges: tuple[int, ...]
    bucket: str
    zone: tzinfo

    @classmethod
    def covering(
        cls, since: datetime, until: datetime, zone: tzinfo, bucket: str | None = None
    ) -> Self:
        """Widen a range to whole buckets, whose size follows from the range unless given."""
        bucket = bucket or default_bucket(until - since)
        size = BUCKET_SECONDS[bucket]
        if (until - since).total_seconds() / size > BUCKETS_A_TREND:
            raise BadValue(
                "bucket",
                f"the range is past the limit of {BUCKETS_A_TREND:,} buckets of one {bucket}",
            )
        edges = [_floor(to_seconds(since), size, zone)]
        while len(edges) < 2 or from_seconds(edges[-1]) < until:
            edges.append(_next_edge(edges[-1], size, zone))
        return cls(tuple(edges), bucket, zone)

    @property
    def since(self) -> datetime:
        return from_seconds(self.edges[0])

    @property
    def until(self) -> datetime:
        return from_seconds(self.edges[-1])

    def buckets(self) -> Iterator[tuple[int, int]]:
        return pairwise(self.edges)

    def local(self, seconds: int) -> datetime:
        return datetime.fromtimestamp(seconds, self.zone)

    def coarsened(self, most: int) -> Self:
        """Return the same range in the smallest buckets of which it has at most `most`."""
        length = self.edges[-1] - self.edges[0]
        fitting = (name for name, size in BUCKET_SECONDS.items() if length / size <= most)
        bucket = max(next(fitting, "week"), self.bucket, key=BUCKET_SECONDS.__getitem__)
        starts = self.covering(self.since, self.until, self.zone, bucket).edges[:-1]
        # No bucket is longer than a week, so a long range gets several weeks to a bucket.
        weeks = -(-len(starts) // most) if bucket == "week" else 1
        return type(self)((self.edges[0], *starts[weeks::weeks], self.edges[-1]), bucket, self.zone)


def default_bucket(length: timedelta) -> str:
    if length <= timedelta(hours=3):
        return "minute"
    if length <= timedelta(days=8):
        return "hour"
    return "day" if length <= timedelta(days=184) else "week"


def cover(start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Cover the whole minutes from `start` to `end` with runs of the largest rollup rows.

    Each run is (span, the first row's start, the end of the last row).
    """

    def runs(low: int, high: int, level: int) -> Iterator[tuple[int, int, int]]:
        if low >= high or level < 0:
            return
        span = SPANS[level]
        first, last = -(-low // span) * span, high // span * span
        if first >= last:
            yield from runs(low, high, level - 1)
            return
        yield from runs(low, first, level - 1)
        yield span, first, last
        yield from runs(last, high, level - 1)

    return runs(start, end, len(SPANS) - 1)


@lru_cache(maxsize=1_024)
def signed_rows(start: int, end: int) -> list[tuple[int, int, int]]:
    """Return (sign, span, start) of few rollup rows that add up to these whole minutes.

    A day in Berlin is a day of UTC, plus an hour and less an hour: three rows, where `cover` has 9.
    """
    plain = [
        (1, span, at) for span, low, high in cover(start, end) for at in range(low, high, span)
    ]
    if end - start < SPANS[-2]:
        return plain
    first, last = _nearest(start, SPANS[-1]), _nearest(end, SPANS[-1])
    signed = [*_steps(start, first), *_steps(first, last), *_steps(last, end)]
    return min(plain, signed, key=len)


def _nearest(seconds: int, span: int) -> int:
    return (seconds + span // 2) // span * span


def _steps(origin: int, goal: int) -> Iterator[tuple[int, int, int]]:
    sign = 1 if origin < goal else -1
    for span, low, high in cover(*sorted((origin, goal))):
        yield from ((sign, span, at) for at in range(low, high, span))


def _floor(seconds: int, size: int, zone: tzinfo) -> int:
    local = datetime.fromtimestamp(seconds, zone)
    into_day = local.hour * 3_600 + local.minute * 60 + local.second
    if size <= 3_600:
        # Counted in elapsed time, so the hour that repeats in autumn is two buckets.
        return seconds - into_day % size
    start = local.replace(hour=into_day // size * size // 3_600, minute=0, second=0, fold=0)
    if size == BUCKET_SECONDS["week"]:
        start -= timedelta(days=local.weekday())
    return int(start.timestamp())


def _next_edge(edge: int, size: int, zone: tzinfo) -> int:
    # A change of clocks can lengthen a bucket, so look further until the next one starts.
    probe = edge + size
    while (following := _floor(probe, size, zone)) <= edge:
        probe += min(size, 900)
    return following
