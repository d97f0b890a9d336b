"""`python -m diversity run TASKS`"""

import argparse
import os
import sys
import threading
from contextlib import ExitStack
from itertools import count
from typing import BinaryIO, get_args

from diversity.chat import ChatModel
from diversity.cli.plan import read_students, read_tasks
from diversity.cli.summary import print_summary, progress
from diversity.common.http import Endpoint
from diversity.common.secrets import dashboard_token
from diversity.conductor import Mode, Outcome, run_tasks
from diversity.formats.usage import is_cut_off
from diversity.records import Record, json_line, plain
from diversity.reporter import Reporter
from diversity.reporting.privacy import without_text
from diversity.vendi import DEFAULT_THRESHOLD
from diversity.voting import EarlyStop, Selection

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
    add(
        "--api-key-env",
        metavar="NAME",
        help="the key's variable (default OPENAI_API_KEY, for OpenAI and OPENAI_BASE_URL only)",
    )
    add = parser.add_argument_group("fan-out").add_argument
    add(
        "--mode",
        choices=get_args(Mode),
        default="auto",
        help="auto isolates after a collapse; paired runs each task both ways",
    )
    add("--concurrency", type=int, default=4, metavar="N", help="calls at once" + _DEFAULT)
    add("--drop-rate", type=float, default=0.5, metavar="P", help="for each block" + _DEFAULT)
    add("--seed", type=int, default=0, metavar="N", help="students get N, N+1, ..." + _DEFAULT)
    add("--threshold", type=float, default=DEFAULT_THRESHOLD, help="of collapse" + _DEFAULT)
    add("--pin", action="append", default=[], metavar="BLOCK", help="never dropped; repeatable")
    add("--fresh-slices", action="store_true", help="draw the slices afresh for each task")
    add = parser.add_argument_group("voting").add_argument
    add("--select", choices=get_args(Selection), default="medoid", help="to promote" + _DEFAULT)
    add("--stop-early", action="store_true", help="ask students only until the lead is safe")
    add(
        "--confidence",
        type=float,
        metavar="P",
        help=f"of a safe lead (default {EarlyStop.confidence})",
    )
    add("--ask-all-share", type=float, metavar="P", help="of tasks that never stop (default 0)")
    add = parser.add_argument_group("records").add_argument
    add("--url", help="the dashboard (default DIVERSITY_URL); the token is DIVERSITY_TOKEN")
    add("--spool-dir", metavar="DIR", help="where unsent records wait")
    add("--no-text", action="store_true", help="record and print no prompts or answers")
    add("--tag", action="append", default=[], metavar="KEY:VALUE", help="may be repeated")
    add("--output", metavar="FILE", help="also append the records to this JSON Lines file")
    add("--decision-log", metavar="FILE", help="append each decision to this file")


class _Destinations:
    """Hands each record to the dashboard's reporter and to the output file."""

    def __init__(self, reporter: Reporter | None, file: BinaryIO | None, no_text: bool) -> None:
        self.file_error: OSError | None = None
        self.finish_reasons: list[str | None] = []
        self._reporter = reporter
        self._file = file
        self._no_text = no_text
        self._writing = threading.Lock()

    def report(self, record: Record) -> None:
        phases = record["phase_responses"]
        self.finish_reasons.extend([phase.get("finish_reason") for phase in phases])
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
    tasks = read_tasks(arguments.tasks, arguments.tag, arguments.pin)
    stop_early = _early_stop(arguments)
    model = _model(arguments)
    finished = count(1)
    with ExitStack() as stack:
        file = stack.enter_context(open(arguments.output, "ab")) if arguments.output else None
        if reporter := _reporter(arguments):
            stack.enter_context(reporter)
        destinations = _Destinations(reporter, file, arguments.no_text)

        def on_outcome(outcome: Outcome) -> None:
            line = progress(outcome, with_text=not arguments.no_text)
            print(f"[{next(finished)}/{len(tasks)}] {line}", file=sys.stderr)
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
            fresh_slices=arguments.fresh_slices,
            select=arguments.select,
            stop_early=stop_early,
        )
    print_summary([record for outcome in outcomes for record in outcome.records], len(model.models))
    if cut_off := sum(map(is_cut_off, destinations.finish_reasons)):
        asked = len(destinations.finish_reasons)
        print(f"{cut_off} of {asked} answers were cut off; a higher --max-tokens lets them end.")
    all_kept = _print_delivery(reporter)
    all_answered = all(outcome.final["status"] == "success" for outcome in outcomes)
    return 0 if all_kept and all_answered else 1


def _early_stop(arguments: argparse.Namespace) -> EarlyStop | None:
    options = {"confidence": arguments.confidence, "ask_all_share": arguments.ask_all_share}
    given = {name: value for name, value in options.items() if value is not None}
    if given and not arguments.stop_early:
        raise ValueError("--confidence and --ask-all-share need --stop-early")
    return EarlyStop(**given) if arguments.stop_early else None


def _model(arguments: argparse.Namespace) -> ChatModel:
    _check_address("--endpoint", arguments.endpoint)
    # The value is not shown, in case it is the key itself.
    if arguments.api_key_env and not os.environ.get(arguments.api_key_env):
        raise ValueError("--api-key-env must name an environment variable that is set")
    return ChatModel(
        arguments.endpoint,
        read_students(arguments),
        api_key_env=arguments.api_key_env or None,
        max_tokens=arguments.max_tokens,
        timeout=arguments.timeout,
        retries=arguments.retries,
    )


def _reporter(arguments: argparse.Namespace) -> Reporter | None:
    url = arguments.url or os.environ.get("DIVERSITY_URL", "").strip()
    if not url:
        return None
    _check_address("--url" if arguments.url else "DIVERSITY_URL", url)
    if not dashboard_token(url):
        raise ValueError("DIVERSITY_TOKEN is not set; `diversity-dashboard create_token` makes one")
    return Reporter(url, spool_dir=arguments.spool_dir)


def _check_address(option: str, url: str) -> None:
    try:
        Endpoint(url, "", None)
    except ValueError as error:
        raise ValueError(f"{option}: {error}") from None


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
