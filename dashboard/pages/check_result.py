"""What `check` found, as Markdown for a pull request, as JSON, and as a one-file report."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dashboard.pages import comparison as layout
from dashboard.pages import reports
from dashboard.pages.charts.intervals import as_percent
from dashboard.stats.compare import changed_tasks, findings
from dashboard.stats.compare.changed_tasks import ChangedTask
from dashboard.stats.compare.gate import Decision, Trial, Verdict
from dashboard.stats.estimates import Estimate

_TITLES = findings.MEASURE_TITLES | {
    "right_rate": "Right rate",
    "reward": "Mean reward, of its range",
    "failure_rate": "Failed calls",
}
_WORTH_A_NOTE = 0.01
_TONES = {Verdict.NOT_WORSE: "better", Verdict.WORSE: "worse", Verdict.CANNOT_TELL: "mixed"}


@dataclass(frozen=True)
class Result:
    decision: Decision
    # The names of each side's files.
    files: Mapping[str, Sequence[str]]
    # How many batches of prose were compared by wording, for want of the model.
    without_model: int
    # How many tasks have another right answer on each side.
    other_keys: int

    @cached_property
    def notes(self) -> list[str]:
        """What else a reader needs to know. None of it is a user's text."""
        decision, notes = self.decision, []
        tried = {trial.measure: trial for trial in decision.trials}
        right, difference = tried.get("right_rate"), decision.difference
        if self.other_keys:
            notes.append(
                f"The two sides differ in `expected` on {self.other_keys:,} of the tasks, so the "
                "change may lie in the tasks or their grading, and not in the answers."
            )
        if difference and difference.fall and right and right.least > 0:
            parts = ", ".join(f"{part.title} {part.change}" for part in difference.fall.parts)
            notes.append(f"What the lost points became: {parts}. {difference.fall.caveat}".strip())
        for group in decision.comparison.groups:
            if (share := group.calls.undecided_rate or 0) >= _WORTH_A_NOTE:
                whose = f"{share:.0%} of the {group.value}'s answers"
                notes.append(f"{whose} could not be graded, and count as not right.")
        if tried and not right:
            notes.append("Right answers were not compared, for lack of grades on both sides.")
        if tried and decision.comparison.measure not in tried:
            notes.append("Diversity was not compared: that takes two answers a task on both sides.")
        if "unlike" in tried:
            notes.append(findings.UNLIKE_SIZES)
        if decision.shared_tasks and (decision.only_in_baseline or decision.only_in_candidate):
            notes.append(
                f"Tasks left out: {decision.only_in_baseline:,} that only the baseline has, and "
                f"{decision.only_in_candidate:,} that only the candidate has."
            )
        if self.without_model:
            notes.append(
                f"The prose in {self.without_model:,} batches was compared by wording, because the "
                "meaning model is not installed or is off, so one idea in other words counts twice."
            )
        return notes

    @cached_property
    def tasks(self) -> list[ChangedTask]:
        comparison, difference = self.decision.comparison, self.decision.difference
        return changed_tasks.find(comparison, difference, gains=False) if difference else []

    def as_markdown(self) -> str:
        verdict, _, reason = self.decision.sentence.partition(":")
        parts = [f"**{verdict}:**{reason}"]
        if rows := [self._row(trial) for trial in self.decision.trials]:
            head = "| Measure | Baseline | Candidate | Change in points (95% interval) |"
            parts.append("\n".join([head, "| --- | ---: | ---: | ---: |", *rows]))
        parts.append(" ".join(self.notes))
        if self.tasks:
            parts += ["The tasks that lost most:", "\n".join(map(self._item, self.tasks))]
        return "\n\n".join(filter(None, parts))

    def as_json(self) -> dict[str, Any]:
        decision = self.decision
        return {
            "verdict": decision.verdict,
            "summary": decision.sentence,
            "tasks": decision.shared_tasks,
            "only_in_baseline": decision.only_in_baseline,
            "only_in_candidate": decision.only_in_candidate,
            "more_tasks": decision.more_tasks,
            "measures": [self._measure(trial) for trial in decision.trials],
            "notes": self.notes,
            "changed_tasks": [
                {"task_id": task.before.batch.task_id, "task": task.name}
                | {
                    name: {"right_rate": side.right_rate, "diversity": side.diversity}
                    for name, side in (("baseline", task.before), ("candidate", task.after))
                }
                for task in self.tasks
            ],
        }

    def as_html(self, *, with_texts: bool) -> str:
        comparison, difference = self.decision.comparison, self.decision.difference
        context = {
            "sentence": self.decision.sentence,
            "tone": _TONES[self.decision.verdict],
            "notes": self.notes,
            "files": self.files,
            **layout.groups(comparison),
            **layout.differences(comparison, findings.findings(comparison)),
        }
        if difference:
            context |= layout.tasks(comparison, difference, gains=False, with_texts=with_texts)
        return reports.render("compare/check.html", context)

    def _levels(self, trial: Trial) -> list[Estimate]:
        return [getattr(group, trial.measure) for group in self.decision.comparison.groups]

    def _measure(self, trial: Trial) -> dict[str, Any]:
        (baseline, candidate), (low, high) = self._levels(trial), trial.change.interval or (-1, 1)
        return {
            "name": trial.measure,
            "verdict": trial.verdict,
            "baseline": baseline.value,
            "candidate": candidate.value,
            "change": trial.change.value,
            "low": low,
            "high": high,
        }

    def _row(self, trial: Trial) -> str:
        found = self._measure(trial)
        change, low, high = (
            findings.spell_change(found[name], trial.measure) for name in ("change", "low", "high")
        )
        levels = " | ".join(as_percent(each.value) for each in self._levels(trial))
        return f"| {_TITLES[trial.measure]} | {levels} | {change} ({low} to {high}) |"

    def _item(self, task: ChangedTask) -> str:
        before, after, changes = task.before, task.after, []
        if before.right_rate is not None and after.right_rate is not None:
            changes.append(f"right {before.right_rate:.0%} → {after.right_rate:.0%}")
        if before.reward is not None and after.reward is not None:
            changes.append(f"reward {before.reward:.0%} → {after.reward:.0%}")
        if before.diversity is not None and after.diversity is not None:
            name = "ideas" if self.decision.comparison.plain_measure == "ideas" else "Vendi score"
            changes.append(f"{name} {before.diversity:.3g} → {after.diversity:.3g}")
        return f"- {_as_code(task.name)}: {', '.join(changes)}"


def unreadable(causes: Sequence[str], *, as_json: bool) -> str:
    """Stand in for a result, since a CI job's summary shows only standard output."""
    heading, reason = "Cannot tell:", "the results could not be read."
    if as_json:
        summary = f"{heading} {reason}"
        return json.dumps({"verdict": Verdict.CANNOT_TELL, "summary": summary, "notes": causes})
    return f"**{heading}** {reason}\n\n" + "\n".join(f"- {_as_code(each)}" for each in causes)


def _as_code(text: str) -> str:
    """In a code span, nothing is a mention, a link or markup. In a table, a pipe still would be."""
    line = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    return f"{fence} {line} {fence}" if "`" in line or not line else f"`{line}`"
