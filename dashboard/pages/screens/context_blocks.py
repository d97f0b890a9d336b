"""The section of Students that says which context blocks matter, domain by domain."""

import json
from collections import defaultdict
from typing import Any

from dashboard.pages.charts.intervals import Cell, cell
from dashboard.projects.models import Project
from dashboard.stats.context import blocks
from dashboard.stats.context.blocks import Block, Context, Effect
from dashboard.stats.filters import Filters
from dashboard.stats.sampling import Sample
from diversity.records import DEFAULT_DOMAIN

# A block that may add more than this to the right rate is not said to add nothing.
NEGLIGIBLE_GAIN = 0.05
# While so large an effect is possible, to have found none says little.
UNSETTLED_GAP = 0.2


def section(project: Project, filters: Filters, at_hand: Sample) -> list[dict[str, Any]]:
    """Return what `stats/context.html` shows of each domain, those with findings first."""
    domains = [_domain(*each) for each in blocks.by_domain(project, filters, at_hand).items()]
    return sorted(domains, key=lambda domain: not domain["claims"])


def _domain(name: str, found: Context) -> dict[str, Any]:
    rows = [_row(block) for block in found.blocks]
    hindered = defaultdict(list)
    for block in found.blocks:
        hindered[str(block.obstacle or "judged")].append(block.name)
    return {
        "name": name,
        "is_named": name != DEFAULT_DOMAIN,
        "rows": rows,
        "claims": sorted((row for row in rows if row["effect"]), key=lambda row: row["rank"]),
        "hindered": dict(hindered),
        "unsettled": _unsettled(found.blocks),
        "is_graded": any(block.with_it.right_rate for block in found.blocks),
        "sample": found.sample,
        "left_out": found.left_out,
    }


def _unsettled(found: list[Block]) -> dict[str, Any] | None:
    """Return the block with the largest effect that is not ruled out, if that would matter."""
    reaches = [
        (max(map(abs, gap.interval)), block.name)
        for block in found
        for gap in (block.right_gap, block.agreement_gap)
        if gap and gap.interval
    ]
    reach, name = max(reaches, default=(0, ""))
    return {"name": name, "points": round(100 * reach)} if reach > UNSETTLED_GAP else None


def _row(block: Block) -> dict[str, Any]:
    effect = block.effects[0] if block.effects else None
    gain = block.right_gap and block.right_gap.interval
    argument = "pinned" if effect == Effect.NEEDED else "dropped"
    return {
        "block": block,
        "effect": effect,
        "rank": effect and list(Effect).index(effect),
        "adds_nothing": gain and gain[1] < NEGLIGIBLE_GAIN,
        "with": _cells(block.with_it),
        "without": _cells(block.without_it),
        "code": f"{argument}=[{json.dumps(block.name, ensure_ascii=False)}]",
    }


def _cells(side: blocks.Side) -> dict[str, Cell | str]:
    rate = side.right_rate
    return {
        "right": cell(rate.estimate if rate else None, "{:.0%}".format),
        "undecided": rate.calls.undecided_text if rate else "",
        "agree": cell(side.agreement, "{:.0%}".format),
    }
