"""What the kinds that take a collapsed batch for a bad one have in common."""

from dataclasses import dataclass

from dashboard.alerts.conditions import base
from dashboard.alerts.conditions.base import Observation, batches_text, parameter
from dashboard.batches.models import Verdict
from dashboard.stats.totals import Totals


@dataclass(frozen=True)
class OfCollapses(base.Condition):
    converged_too: bool = parameter(
        False,
        "Count converged batches too",
        hint="Converged answers differ a little in wording, or say the same in other words.",
    )
    unless_right: bool = base.right_switch()

    def value(self, observation: Observation) -> float | None:
        if observation.verdict == Verdict.UNMEASURED:
            return None
        if self.unless_right and observation.is_right:
            return 0
        is_converged = self.converged_too and observation.verdict == Verdict.CONVERGED
        is_bad = is_converged or observation.verdict == Verdict.COLLAPSED
        return None if is_bad and observation.stopped_early else int(is_bad)

    def how_often(self, totals: Totals) -> str:
        count = totals.agreed if self.converged_too else totals.count(Verdict.COLLAPSED)
        return (
            f"{count:,} of {batches_text(totals.measured)} {self.word}" if totals.measured else ""
        )

    @property
    def word(self) -> str:
        return "collapsed or converged" if self.converged_too else "collapsed"

    @property
    def depends_on_meaning(self) -> bool:
        return self.converged_too

    @property
    def leaves_out_right(self) -> bool:
        return self.unless_right
