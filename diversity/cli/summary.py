"""What `python -m diversity run` prints of its tasks."""

import statistics
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlencode

from diversity.cli.retry import SIDES
from diversity.cli.terminal import counted, printable
from diversity.common.http import Endpoint, Unreachable
from diversity.common.secrets import dashboard_token
from diversity.comparers.base import CONVERGED_SHARE, largest_share
from diversity.conductor import Outcome, has_collapsed
from diversity.finals import is_correct
from diversity.formats.usage import is_cut_off
from diversity.formats.values import as_list, word
from diversity.ideas import Ideas, group_answers
from diversity.records import STOPPED_EARLY, Record
from diversity.reporter import Reporter

_TIMEOUT = 30.0


@dataclass
class _Tally:
    """The batches of one mode or side, counted by the dashboard's rules."""

    verdicts: Counter[str] = field(default_factory=Counter)
    scores: list[float] = field(default_factory=list)
    ideas: list[Ideas] = field(default_factory=list)
    # Of each call, and of each promoted answer, in the batches that have `expected`.
    outcomes: Counter[str] = field(default_factory=Counter)
    promoted: Counter[str] = field(default_factory=Counter)

    def add(self, record: Record) -> None:
        phases = record["phase_responses"]
        ideas = group_answers(phases, record["prompt"])
        self.verdicts[verdict := _verdict(record, ideas)] += 1
        if verdict != "unmeasured":
            self.scores.append(record["vendi_score"])
            self.ideas.append(ideas)
        if "expected" in record:
            outcomes = [_outcome(record, ideas, at) for at in range(len(phases))]
            self.outcomes.update(outcomes)
            selected = record["selected_index"]
            self.promoted["failed" if selected is None else outcomes[selected]] += 1


def progress(outcome: Outcome, *, with_text: bool) -> str:
    batches = ", then ".join(_describe(record, with_text) for record in outcome.records)
    if not with_text:
        return batches
    promoted = printable(outcome.final["response"], 40) or "no answer"
    return f"{printable(outcome.task.prompt, 40)} | {batches} | {promoted}"


def _describe(record: Record, with_text: bool) -> str:
    answered = record["phase_errors"].count(None)
    text = f"Vendi {record['vendi_score']:.2f} of {answered}" if answered >= 2 else "unmeasured"
    if has_collapsed(record):
        text += " collapsed"
    if record["tags"].get(STOPPED_EARLY) is True:
        text += " stopped early"
    if errors := [error for error in record["phase_errors"] if error]:
        # An error is its type, its cause and then the endpoint's words, which may quote the prompt.
        error = errors[0] if with_text else ": ".join(errors[0].split(": ")[:2])
        text += f" ({len(errors)} failed: {printable(error, 200)})"
    tags = record["tags"]
    return f"{tags['side'] if {'retry', 'side'} <= tags.keys() else record['mode']} {text}"


def print_summary(records: list[Record], group_of: Callable[[Record], str]) -> None:
    """Sum up records as they were reported, with their phases."""
    tallies: dict[str, _Tally] = {}
    for record in records:
        tallies.setdefault(group_of(record), _Tally()).add(record)
    print("           batches  collapsed  converged  unmeasured  mean Vendi  mean ideas")
    for name, tally in tallies.items():
        verdicts = tally.verdicts
        print(
            f"{name:<10} {verdicts.total():>7} {verdicts['collapsed']:>10} "
            f"{verdicts['converged']:>10} {verdicts['unmeasured']:>11} {_mean(tally.scores):>11} "
            f"{_mean([ideas.count for ideas in tally.ideas]):>11}"
        )
    if guessed := sum(not ideas.sure for tally in tallies.values() for ideas in tally.ideas):
        print(
            f"The ideas of {counted(guessed, 'batch')} are an estimate. "
            "A dashboard that compares by meaning may find more that converged."
        )
    for name, tally in tallies.items():
        if tally.outcomes:
            print(f"Right answers, {name}: {_rate(tally.outcomes, 'call')}.")
            print(f"Promoted answers, {name}: {_rate(tally.promoted, 'batch')}.")
    phases = [phase for record in records for phase in record["phase_responses"]]
    if cut_off := sum(is_cut_off(phase.get("finish_reason")) for phase in phases):
        print(
            f"{cut_off} of {len(phases)} answers were cut off; a higher --max-tokens lets them end."
        )


def print_fan_out(records: list[Record], students: int) -> None:
    if repeats := sum(bool(record.get("repeated_slices")) for record in records):
        print(
            f"Students shared a slice in {repeats} of the isolated batches: "
            "distinct slices need enough context_blocks and a drop rate between 0 and 1."
        )
    if any(STOPPED_EARLY in record["tags"] for record in records):
        planned = students * len(records)
        saved = planned - sum(len(record["students"]) for record in records)
        print(f"Stopping early saved {saved} of {planned} calls.")


def print_delivery(reporter: Reporter | None) -> int:
    """Say what became of the records, and return 1 if any was refused or dropped."""
    if reporter is None:
        print("Not reported: set DIVERSITY_URL and DIVERSITY_TOKEN to see runs in the dashboard.")
        return 0
    status = reporter.status()
    print(f"Reported {status.delivered} record(s) to the dashboard.")
    if status.waiting:
        print(f"{status.waiting} wait in {reporter.spool_dir}; the next run sends them.")
    if status.kept_aside:
        print(f"{status.kept_aside} were refused and are kept in {reporter.spool_dir}.")
    return 1 if status.kept_aside or status.dropped else 0


def print_proof(retry_id: str, tasks: int, url: str, reporter: Reporter | None) -> None:
    """Say whether a retry's change worked. The dashboard has the statistics, so it is asked."""
    untested = (
        f"These counts from {counted(tasks, 'task')} are not a test, and a difference may be chance"
    )
    if reporter is None or not reporter.last_url:
        print(f"{untested}. The dashboard's Compare tells, once the records are there.")
        return
    asked = {"tag": f"retry:{retry_id}", "dimension": "tag:side", "baseline": SIDES[0]}
    query = urlencode(asked | {"by": "ideas"}, safe=":")
    try:
        print(_conclusion(url, query, reporter))
    except (Unreachable, ValueError) as error:
        print(f"{untested}. The dashboard's test could not be read here ({printable(str(error))}).")
    project = reporter.last_url.rpartition("/batches/")[0]
    print(f"Compare: {printable(project)}/compare/?{query}")


def _conclusion(url: str, query: str, reporter: Reporter) -> str:
    if reporter.status().waiting:
        raise ValueError("some records have yet to reach it")
    endpoint = Endpoint(url.replace("/api/v1/batches", ""), "/api/v1/compare", dashboard_token(url))
    reply = endpoint.get(query, _TIMEOUT)
    answer = reply.json()
    difference = next(iter(as_list(answer.get("differences"))), None)
    if not word(difference, "headline"):
        raise ValueError(
            "a side has no measured batch" if answer.get("groups") else endpoint.explain(reply)
        )
    text = printable(f"{word(difference, 'headline')}. {word(difference, 'detail')}")
    return text + (" Some batches are still being scored." if answer.get("pending") else "")


def _is_usable(ideas: Ideas, position: int) -> bool:
    return ideas.idea_of[position] is not None or position in ideas.unread


def _verdict(record: Record, ideas: Ideas) -> str:
    if sum(_is_usable(ideas, at) for at in range(len(ideas.idea_of))) < 2:
        return "unmeasured"
    if record["collapsed"]:
        return "collapsed"
    return "converged" if largest_share(ideas.idea_of) >= CONVERGED_SHARE else "diverse"


def _outcome(record: Record, ideas: Ideas, position: int) -> str:
    phase = record["phase_responses"][position]
    if not _is_usable(ideas, position):
        return "cut off" if is_cut_off(phase.get("finish_reason")) else "failed"
    if ideas.compared_by == "code":  # Only running it can show that a program is right.
        return "undecided"
    given = ideas.finals[position] if ideas.compared_by == "structure" else None
    grade = is_correct(phase["response"], record["expected"], record["prompt"], given=given)
    return {True: "right", False: "wrong", None: "undecided"}[grade]


def _rate(outcomes: Counter[str], noun: str) -> str:
    right, total = outcomes["right"], outcomes.total()
    others = ("wrong", "failed", "cut off", "undecided")
    rest = "".join(f", {outcomes[name]} {name}" for name in others if outcomes[name])
    return f"{right} of {counted(total, noun)} ({right / total:.0%}){rest}"


def _mean(values: list[float]) -> str:
    return f"{statistics.fmean(values):.2f}" if values else "-"
