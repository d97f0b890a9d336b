"""How much of a range is sure, and what keeps the rest from being read."""

from dataclasses import dataclass, replace

from dashboard.pages.charts.trends import MEASURED
from dashboard.pages.rendering import ActivityLinks
from dashboard.stats.filters import Filters
from dashboard.stats.totals import Totals

# From this share of a domain's batches on, a gap is worth the owner's while.
MUCH = 0.2
FEWEST_BATCHES = 3
_GAPS = {
    "unread": ("a response that no rule could read", "answer"),
    "undecided": ("an answer that could not be shown right or wrong", "correct"),
}


@dataclass(frozen=True)
class Gap:
    domain: str
    what: str
    # The field of a response by which the sender can close it.
    remedy: str
    count: int
    measured: int
    url: str


def gaps(found: Totals, domain: str, filters: Filters, links: ActivityLinks) -> list[Gap]:
    own = replace(filters, domain=domain, verdict=MEASURED)
    return [
        Gap(domain, what, remedy, count, found.measured, links(replace(own, has=kind)))
        for kind, (what, remedy) in _GAPS.items()
        if (count := found.count(f"with_{kind}")) >= max(MUCH * found.measured, FEWEST_BATCHES)
    ]
