"""What `python -m diversity run` prints of its tasks."""

import statistics

from diversity.cli.terminal import printable
from diversity.conductor import Outcome, has_collapsed
from diversity.finals import is_correct
from diversity.records import STOPPED_EARLY, Record

_MODES = ("shared", "isolated")


def _answered(record: Record) -> int:
    return int(record["phase_errors"].count(None))


def progress(outcome: Outcome, *, with_text: bool) -> str:
    batches = ", then ".join(_describe(record, with_text) for record in outcome.records)
    if not with_text:
        return batches
    promoted = printable(outcome.final["response"], 40) or "no answer"
    return f"{printable(outcome.task.prompt, 40)} | {batches} | {promoted}"


def _describe(record: Record, with_text: bool) -> str:
    answered = _answered(record)
    text = f"Vendi {record['vendi_score']:.2f} of {answered}" if answered >= 2 else "unmeasured"
    if has_collapsed(record):
        text += " collapsed"
    if record["tags"].get(STOPPED_EARLY) is True:
        text += " stopped early"
    if errors := [error for error in record["phase_errors"] if error]:
        # An error is its type, its cause and then the endpoint's words, which may quote the prompt.
        error = errors[0] if with_text else ": ".join(errors[0].split(": ")[:2])
        text += f" ({len(errors)} failed: {printable(error, 200)})"
    return f"{record['mode']} {text}"


def print_summary(records: list[Record], students: int) -> None:
    print("mode      batches  collapsed  unmeasured  mean Vendi")
    for mode in _MODES:
        if batches := [record for record in records if record["mode"] == mode]:
            scores = [record["vendi_score"] for record in batches if _answered(record) >= 2]
            mean = f"{statistics.fmean(scores):.2f}" if scores else "-"
            collapsed, unmeasured = sum(map(has_collapsed, batches)), len(batches) - len(scores)
            print(f"{mode:<8} {len(batches):>8} {collapsed:>10} {unmeasured:>11} {mean:>11}")
    if repeats := sum(bool(record.get("repeated_slices")) for record in records):
        print(
            f"Students shared a slice in {repeats} of the isolated batches: "
            "distinct slices need enough context_blocks and a drop rate between 0 and 1."
        )
    _print_grades(records)
    _print_saving(records, students)


def _print_grades(records: list[Record]) -> None:
    for mode in _MODES:
        grades = [
            is_correct(record["response"], record["expected"], record["prompt"])
            for record in records
            if record["mode"] == mode and "expected" in record
        ]
        if grades:
            print(
                f"Promoted answers, {mode}: {grades.count(True)} right, "
                f"{grades.count(False)} wrong, {grades.count(None)} could not be graded."
            )


def _print_saving(records: list[Record], students: int) -> None:
    if any(STOPPED_EARLY in record["tags"] for record in records):
        planned = students * len(records)
        saved = planned - sum(len(record["students"]) for record in records)
        print(f"Stopping early saved {saved} of {planned} calls.")
