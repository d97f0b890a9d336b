"""The overview's opening sentence: how often students agree, and whether they are right to."""

from dataclasses import dataclass, replace

from dashboard.batches.models import UNGRADED, Grade
from dashboard.pages.rendering import ActivityLinks
from dashboard.stats.filters import AGREEMENTS, Filters
from dashboard.stats.totals import Totals

TITLES = {
    "wrong": "agreed and wrong",
    "right": "agreed and right",
    "mixed": "agreed, some right and some wrong",
    UNGRADED: "agreed and ungraded",
}


@dataclass(frozen=True)
class Part:
    kind: str
    title: str
    count: int
    url: str


@dataclass(frozen=True)
class Agreement:
    sentence: str
    # Empty without grades.
    parts: list[Part]


def agreement(totals: Totals, filters: Filters, links: ActivityLinks) -> Agreement | None:
    if not totals.measured:
        return None
    counts = {grade: totals.count(f"agreed_{grade}") for grade in Grade.values}
    counts[UNGRADED] = totals.agreed - sum(counts.values())
    parts = [
        Part(kind, TITLES[kind], counts[grade], links(replace(filters, agreed=kind)))
        for kind, grade in AGREEMENTS.items()
        if counts[grade] or kind in ("wrong", "right")
    ]
    return Agreement(_sentence(totals), parts if totals.count("graded") else [])


def _sentence(totals: Totals) -> str:
    batches = "batch" if totals.measured == 1 else "batches"
    told = f"The students agreed in {totals.agreed:,} of {totals.measured:,} measured {batches}"
    answers = totals.count("grouped_answers")
    repeated = answers - totals.count("ideas_sum")
    if not (totals.has_ideas and repeated):
        return f"{told}."
    share = f"{repeated / answers:.0%}" if 100 * repeated >= answers else "under 1%"
    return f"{told}, and {share} of their answers repeated another in the same batch."
