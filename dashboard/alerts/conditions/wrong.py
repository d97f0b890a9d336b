from dataclasses import dataclass
from datetime import timedelta

from dashboard.alerts.conditions.base import Observation, batches_text, parameter
from dashboard.alerts.conditions.latest import AmongLatest, usual_switch
from dashboard.stats.totals import Totals


@dataclass(frozen=True)
class Wrong(AmongLatest):
    title = "Wrong agreement"
    purpose = "Students agreed on a wrong answer, however they worded it. This needs grades."
    # Grading often runs hours after the answers, and the grade is the news.
    news_for = timedelta(days=1)
    needs_grades = True
    metric = "wrong"
    word = "agreed on a wrong answer"
    depends_on_meaning = True
    leaves_out_right = True

    at_least: int = parameter(1, "Wrong agreements")
    of_last: int = parameter(1, "Among the last", hint="Graded batches.")
    recover_after: int = parameter(3, "Resolve after", hint="Graded batches in a row without one.")
    unless_usual: bool = usual_switch()

    def value(self, observation: Observation) -> float | None:
        if observation.grade is None or (observation.agrees_wrongly and observation.stopped_early):
            return None
        return int(observation.agrees_wrongly)

    def how_often(self, totals: Totals) -> str:
        if not (graded := totals.count("graded")):
            return ""
        return (
            f"{totals.agreed_wrong:,} of {batches_text(graded, 'graded')} agreed on a wrong answer"
        )

    @property
    def breach(self) -> str:
        if self.of_last == 1:
            return "students agree on a wrong answer"
        return f"{self.at_least} of the last {self.of_last} graded batches agree on a wrong answer"

    @property
    def healthy_run(self) -> str:
        if self.recover_after == 1:
            return "a graded batch has no wrong agreement"
        return f"{self.recover_after} graded batches in a row have no wrong agreement"
