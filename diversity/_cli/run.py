"""`python -m diversity run TASKS`"""

import argparse
import os
import statistics
import sys
import threading
from contextlib import ExitStack
from itertools import count
from typing import BinaryIO, get_args

from diversity._cli.plan import read_students, read_tasks
from diversity._cli.terminal import printable
from diversity._http import Endpoint
from diversity._privacy import without_text
from diversity._records import Record, json_line, plain
from diversity.chat import ChatModel
from diversity.conductor import Mode, Outcome, has_collapsed, run_tasks
from diversity.reporter import Reporter
from diversity.vendi import DEFAULT_THRESHOLD

_DEFAULT = " (default %(default)s)"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = "Put each task to several students, score their answers and report them."
    parser.set_defaults(command=_run)
    parser.add_argument(
        "tasks", metavar="TASKS", help="JSON or JSON Lines of tasks, or one prompt a line"
    )
    add = parser.add_argument_group("students").add_argument
    add("--endpoint", required=True, metavar="URL", help="such as http://127.0.0.1:8080/v1")
    add("--model", help="the model of every student that names none")
    add("--students", default="4", metavar="N|FILE", help="a count, or a JSON file" + _DEFAULT)
    add("--temperature", type=float, metavar="T", help="default: the server's")
    add("--system-prompt", metavar="TEXT", help="default: none")
    add("--max-tokens", type=int, metavar="N", help="the longest answer; default: the server's")
    add("--timeout", type=float, default=120, metavar="SECONDS", help="for each call" + _DEFAULT)
    add("--retries", type=int, default=2, metavar="N", help="after a passing fault" + _DEFAULT)
    add("--api-key-env", metavar="NAME", help="the key's variable (default OPENAI_API_KEY)")
    add = parser.add_argument_group("fan-out").add_argument
    add("--mode", choices=get_args(Mode), default="auto", help="auto isolates after a collapse")
    add("--concurrency", type=int, default=4, metavar="N", help="calls at once" + _DEFAULT)
    add("--drop-rate", type=float, default=0.5, metavar="P", help="for each block" + _DEFAULT)
    add("--seed", type=int, default=0, metavar="N", help="students get N, N+1, ..." + _DEFAULT)
    add("--threshold", type=float, default=DEFAULT_THRESHOLD, help="of collapse" + _DEFAULT)
    add = parser.add_argument_group("records").add_argument
    add("--url", help="the dashboard (default DIVERSITY_URL); the token is DIVERSITY_TOKEN")
    add("--spool-dir", metavar="DIR", help="where unsent records wait")
    add("--no-text", action="store_true", help="leave prompts and answers out of the records")
    add("--tag", action="append", default=[], metavar="KEY:VALUE", help="may be repeated")
    add("--output", metavar="FILE", help="also append the records to this JSON Lines file")
    add("--decision-log", metavar="FILE", help="append each decision to this file")


class _Destinations:
    """Hands each record to the dashboard's reporter and to the output file."""

    def __init__(self, reporter: Reporter | None, file: BinaryIO | None, no_text: bool) -> None:
        self.file_error: OSError | None = None
        self._reporter = reporter
        self._file = file
        self._no_text = no_text
        self._writing = threading.Lock()

    def report(self, record: Record) -> None:
        record = without_text(record) if self._no_text else record
        if self._reporter is not None:
            self._reporter.report(record)
        if self._file is not None:
            with self._writing:
                try:
                    self._file.write(json_line(plain(record)))
                    self._file.flush()
                except OSError as error:
                    self.file_error = OSError(error.errno, error.strerror, self._file.name)


def _run(arguments: argparse.Namespace) -> int:
    tasks = read_tasks(arguments.tasks, arguments.tag)
    model = _model(arguments)
    finished = count(1)
    with ExitStack() as stack:
        file = stack.enter_context(open(arguments.output, "ab")) if arguments.output else None
        if reporter := _reporter(arguments):
            stack.enter_context(reporter)
        destinations = _Destinations(reporter, file, arguments.no_text)

        def on_outcome(outcome: Outcome) -> None:
            print(f"[{next(finished)}/{len(tasks)}] {_progress(outcome)}", file=sys.stderr)
            if destinations.file_error:
                raise destinations.file_error

        outcomes = run_tasks(
            tasks,
            call_model=model,
            students=list(model.models),
            mode=arguments.mode,
            max_concurrency=arguments.concurrency,
            seeds=range(arguments.seed, arguments.seed + len(model.models)),
            drop_rate=arguments.drop_rate,
            diversity_threshold=arguments.threshold,
            reporter=destinations,
            decision_log=arguments.decision_log,
            on_outcome=on_outcome,
        )
    _print_summary([record for outcome in outcomes for record in outcome.records])
    all_kept = _print_delivery(reporter)
    all_answered = all(outcome.final["status"] == "success" for outcome in outcomes)
    return 0 if all_kept and all_answered else 1


def _model(arguments: argparse.Namespace) -> ChatModel:
    _check_address("--endpoint", arguments.endpoint)
    # The value is not shown, in case it is the key itself.
    if arguments.api_key_env and not os.environ.get(arguments.api_key_env):
        raise ValueError("--api-key-env must name an environment variable that is set")
    return ChatModel(
        arguments.endpoint,
        read_students(arguments),
        api_key_env=arguments.api_key_env or "OPENAI_API_KEY",
        max_tokens=arguments.max_tokens,
        timeout=arguments.timeout,
        retries=arguments.retries,
    )


def _reporter(arguments: argparse.Namespace) -> Reporter | None:
    url = arguments.url or os.environ.get("DIVERSITY_URL", "").strip()
    if not url:
        return None
    _check_address("--url" if arguments.url else "DIVERSITY_URL", url)
    if not os.environ.get("DIVERSITY_TOKEN", "").strip():
        raise ValueError("DIVERSITY_TOKEN is not set; `diversity-dashboard create_token` makes one")
    return Reporter(url, spool_dir=arguments.spool_dir)


def _check_address(option: str, url: str) -> None:
    try:
        Endpoint(url, "", None)
    except ValueError as error:
        raise ValueError(f"{option}: {error}") from None


def _answered(record: Record) -> int:
    return int(record["phase_errors"].count(None))


def _progress(outcome: Outcome) -> str:
    batches = ", then ".join(map(_describe, outcome.records))
    return f"{printable(outcome.task.prompt, 40)} | {batches}"


def _describe(record: Record) -> str:
    answered = _answered(record)
    text = f"{record['vendi_score']:.2f} of {answered}" if answered >= 2 else "unmeasured"
    if has_collapsed(record):
        text += " collapsed"
    if errors := [error for error in record["phase_errors"] if error]:
        text += f" ({len(errors)} failed: {printable(errors[0], 200)})"
    return f"{record['mode']} {text}"


def _print_summary(records: list[Record]) -> None:
    print("mode      batches  collapsed  unmeasured  mean Vendi")
    for mode in ("shared", "isolated"):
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


def _print_delivery(reporter: Reporter | None) -> bool:
    """Say what became of the records, and return False if any was refused or dropped."""
    if reporter is None:
        print("Not reported: set DIVERSITY_URL and DIVERSITY_TOKEN to see runs in the dashboard.")
        return True
    status = reporter.status()
    print(f"Reported {status.delivered} record(s) to the dashboard.")
    if status.waiting:
        print(f"{status.waiting} wait in {reporter.spool_dir}; the next run sends them.")
    if status.kept_aside:
        print(f"{status.kept_aside} were refused and are kept in {reporter.spool_dir}.")
    return not (status.kept_aside or status.dropped)
