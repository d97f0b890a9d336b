"""`python -m diversity run TASKS`"""

import argparse
import os
import signal
import sys
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import count, takewhile
from typing import Any, BinaryIO, get_args

from diversity.chat import ChatModel, Student
from diversity.cli import summary
from diversity.cli.exports import is_record
from diversity.cli.files import read_values
from diversity.cli.plan import STUDENT_FIELDS, read_students, read_tasks
from diversity.cli.retry import DEFAULT_DROP_RATE, plan_retry, run_sides
from diversity.cli.terminal import counted, printable
from diversity.common.http import Endpoint
from diversity.common.secrets import dashboard_token
from diversity.conductor import Mode, Outcome, Task, run_in_mode
from diversity.harness.batch import BatchRunner
from diversity.harness.decision_log import DecisionLog
from diversity.harness.pool import run_each
from diversity.harness.sampler import Sampler, check_concurrency
from diversity.records import Record, json_line, plain
from diversity.reporter import Reporter
from diversity.reporting.privacy import without_text
from diversity.vendi import DEFAULT_THRESHOLD
from diversity.voting import EarlyStop, Selection

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_INTERRUPTED = 130
_DEFAULT = " (default %(default)s)"
_ENDPOINTS = " (by default the endpoint's own)"
_MANY = "; may be repeated"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Put each task to several students, score their answers and report them. "
        "An export's batches are asked as they were. If an option changes their context, model or "
        "settings, each runs both unchanged and changed, and the two are compared."
    )
    parser.set_defaults(command=_run)
    add = partial(_add, parser)
    add("tasks TASKS", "a file with JSON tasks, with one prompt a line, or with an export")
    add("--dry-run", "say how many calls it takes, and make none", action="store_true")

    add = partial(_add, parser.add_argument_group("students"))
    add("--endpoint URL", "an API like OpenAI's, such as http://127.0.0.1:8080/v1", required=True)
    add("--model NAME", "the model to ask; repeat it to give students several", action="append")
    add(
        "--students N|FILE",
        "the number of students (default 4), or a file with a JSON object for each, "
        f"which may set {', '.join(STUDENT_FIELDS)}",
    )
    add("--temperature T", "the sampling temperature" + _ENDPOINTS, type=float)
    add("--top-p P", "the top_p of sampling" + _ENDPOINTS, type=float)
    add("--system-prompt TEXT", "the system prompt; an empty one removes an export's")
    add(
        "--no-cache",
        "make each request unlike any other, to pass a gateway's cache",
        action="store_const",
        const=True,
        dest="avoid_cache",
    )
    add("--max-tokens N", "the most tokens that an answer may have" + _ENDPOINTS, type=int)
    add("--timeout SECONDS", "how long to wait for each call" + _DEFAULT, type=float, default=120)
    add("--retries N", "how often to try a failed call again" + _DEFAULT, type=int, default=2)
    add(
        "--api-key-env NAME",
        "the environment variable that holds the endpoint's key "
        "(default OPENAI_API_KEY, which goes only to OpenAI or OPENAI_BASE_URL)",
    )

    add = partial(_add, parser.add_argument_group("fan-out"))
    add(
        "--mode",
        "whether students see all the context (shared) or a slice each (isolated); "
        "auto, the default, isolates after a collapse, and paired runs each task both ways",
        choices=get_args(Mode),
    )
    add("--concurrency N", "how many calls run at once" + _DEFAULT, type=int, default=4)
    add(
        "--drop-rate P",
        f"the chance that a slice lacks a block (default {DEFAULT_DROP_RATE})",
        type=float,
    )
    add("--seed N", "give students the seeds N, N+1, ... and not new ones for each task", type=int)
    add(
        "--threshold SCORE",
        f"the Vendi score below which a batch has collapsed (default {DEFAULT_THRESHOLD})",
        type=float,
    )
    add("--pin BLOCK", "a context block that all students see" + _MANY, action="append", default=[])
    add("--drop BLOCK", "a context block that no student sees" + _MANY, action="append", default=[])
    add(
        "--fresh-slices",
        "deal the slices afresh for each task (the default), or let each student keep one",
        action=argparse.BooleanOptionalAction,
        default=True,
    )

    add = partial(_add, parser.add_argument_group("voting"))
    add(
        "--select",
        "how one answer is selected from each batch" + _DEFAULT,
        choices=get_args(Selection),
        default="medoid",
    )
    add("--stop-early", "stop asking once one answer has a safe lead", action="store_true")
    add("--confidence P", f"how safe that lead is (default {EarlyStop.confidence})", type=float)
    add("--ask-all-share P", "the share of tasks that never stop early (default 0)", type=float)

    add = partial(_add, parser.add_argument_group("records"))
    add("--url URL", "the dashboard's address (default DIVERSITY_URL), used with DIVERSITY_TOKEN")
    add("--spool-dir DIR", "the folder in which unsent records wait")
    add("--no-text", "record and print no prompts or answers", action="store_true")
    add("--tag KEY:VALUE", "a tag for every batch" + _MANY, action="append", default=[])
    add("--output FILE", "also append the records to this JSON Lines file")
    add("--decision-log FILE", "append each batch's score and selected student to this file")


def _add(group: Any, usage: str, meaning: str, **settings: Any) -> None:
    """`usage` is the option as the help shows it, such as `--seed N`."""
    name, _, value = usage.partition(" ")
    group.add_argument(name, help=meaning, **settings, **({"metavar": value} if value else {}))


class _Destinations:
    """Hands each record to the dashboard's reporter and to the output file."""

    def __init__(self, reporter: Reporter | None, file: BinaryIO | None, no_text: bool) -> None:
        self.file_error: OSError | None = None
        self.records: list[Record] = []
        self.reporter = reporter
        self._file = file
        self._no_text = no_text
        self._writing = threading.Lock()

    def report(self, record: Record) -> None:
        self.records.append(record)
        record = without_text(record) if self._no_text else record
        if self.reporter is not None:
            self.reporter.report(record)
        if self._file is not None:
            with self._writing:
                try:
                    self._file.write(json_line(plain(record)))
                    self._file.flush()
                except OSError as error:
                    self.file_error = OSError(error.errno, error.strerror, self._file.name)


def _run(arguments: argparse.Namespace) -> int:
    values = read_values(arguments.tasks)
    return (_run_export if any(map(is_record, values)) else _run_tasks)(values, arguments)


def _run_tasks(values: list[Any], arguments: argparse.Namespace) -> int:
    tasks, students = read_tasks(values, arguments), read_students(arguments)
    runner = _runner(arguments, _model(arguments, students))
    mode: Mode = arguments.mode or "auto"
    notes = _notes(tasks, len(students), mode, may_stop=arguments.stop_early)
    if arguments.dry_run:
        print(*notes, sep="\n")
        return 0

    def run_one(runner: BatchRunner, task: Task) -> Outcome:
        # A seed repeats the same random draws, so a student that kept one would be the odd one
        # out on task after task. Slices that are kept are dealt by the seeds, which then stay too.
        if arguments.seed is None and arguments.fresh_slices:
            first = zlib.crc32(task.prompt.encode(errors="replace")) % 2**30
            runner = replace(runner, seeds=range(first, first + len(students)))
        return run_in_mode(runner, task, _mode_of(task, mode))

    status, destinations = _work(arguments, runner, run_one, tasks, notes)
    summary.print_summary(destinations.records, lambda record: record["mode"])
    summary.print_fan_out(destinations.records, len(students))
    has_isolated = any(record["mode"] == "isolated" for record in destinations.records)
    if mode == "auto" and not has_isolated and any(task.blocks_in_use for task in tasks):
        print("No batch was isolated. To learn which context blocks matter, use --mode isolated.")
    return max(status, summary.print_delivery(destinations.reporter))


def _mode_of(task: Task, mode: Mode) -> Mode:
    return "shared" if mode == "auto" and not task.blocks_in_use else mode


def _notes(tasks: list[Task], students: int, mode: Mode, *, may_stop: bool) -> list[str]:
    """What the user should know before paying."""
    modes = [_mode_of(task, mode) for task in tasks]
    calls = students * sum(2 if each in ("auto", "paired") else 1 for each in modes)
    price = f"This takes {'up to ' if may_stop or 'auto' in modes else ''}{counted(calls, 'call')}."
    bare = sum(not task.blocks_in_use for task in tasks)
    if not bare or mode == "shared":
        return [price]
    so = ", so a collapse is not run again" if mode == "auto" else ""
    return [f"Without context_blocks, {counted(bare, 'task')} cannot be isolated{so}.", price]


def _run_export(values: list[Any], arguments: argparse.Namespace) -> int:
    retry, model = plan_retry(values, arguments), _model(arguments, {})
    runner = _runner(arguments, model)
    if arguments.dry_run:
        print(*map(printable, retry.notes), sep="\n")
        return 0
    run_one = partial(run_sides, model)
    status, destinations = _work(arguments, runner, run_one, retry.batches, retry.notes)
    records = destinations.records
    status = max(status, summary.print_delivery(destinations.reporter))
    summary.print_summary(records, lambda record: record["tags"]["side"])
    if retry.has_change:
        tasks = len({str(record.get("task_id", record["prompt"])) for record in records})
        summary.print_proof(retry.id, tasks, _dashboard_url(arguments), destinations.reporter)
    return status


def _work(
    arguments: argparse.Namespace,
    runner: BatchRunner,
    run_one: Callable[[BatchRunner, Any], Outcome],
    items: Sequence[Any],
    notes: list[str],
) -> tuple[int, _Destinations]:
    """Make the calls and hand on the records. Returns the exit status so far."""
    finished = count(1)
    with ExitStack() as stack:
        file = stack.enter_context(open(arguments.output, "ab")) if arguments.output else None
        if reporter := _reporter(arguments):
            stack.enter_context(reporter)
        destinations = _Destinations(reporter, file, arguments.no_text)
        log = DecisionLog(arguments.decision_log) if arguments.decision_log else None
        runner = replace(runner, reporter=destinations, decision_log=log)
        print(*map(printable, notes), sep="\n", file=sys.stderr)

        def on_outcome(outcome: Outcome) -> None:
            line = summary.progress(outcome, with_text=not arguments.no_text)
            print(f"[{next(finished)}/{len(items)}] {line}", file=sys.stderr)
            if destinations.file_error:
                raise destinations.file_error

        with _deferring_interrupts() as interrupted:
            waiting = takewhile(lambda _: not interrupted.is_set(), items)
            outcomes = run_each(
                partial(run_one, runner), waiting, arguments.concurrency, on_outcome
            )
    if interrupted.is_set():
        print(f"Interrupted after {len(outcomes)} of {len(items)}.", file=sys.stderr)
        return _INTERRUPTED, destinations
    return int(any(outcome.final["status"] != "success" for outcome in outcomes)), destinations


@contextmanager
def _deferring_interrupts() -> Iterator[threading.Event]:
    """The tasks under way are partly paid for, so the first signal lets them end."""
    interrupted = threading.Event()

    def on_signal(number: int, _frame: object) -> None:
        interrupted.set()
        signal.signal(number, signal.SIG_DFL)
        # A signal may come in the middle of a print, which cannot be entered twice.
        os.write(2, b"\nFinishing the tasks under way. Interrupt again to abandon them.\n")

    before = {number: signal.signal(number, on_signal) for number in _STOP_SIGNALS}
    try:
        yield interrupted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _runner(arguments: argparse.Namespace, model: ChatModel) -> BatchRunner:
    threshold = DEFAULT_THRESHOLD if arguments.threshold is None else arguments.threshold
    check_concurrency(arguments.concurrency)
    first_seed = arguments.seed or 0
    return BatchRunner(
        call_model=model,
        students=list(model.models),
        seeds=range(first_seed, first_seed + len(model.models)),
        drop_rate=DEFAULT_DROP_RATE if arguments.drop_rate is None else arguments.drop_rate,
        fresh_slices=arguments.fresh_slices,
        sampler=Sampler(threshold, select=arguments.select, stop_early=_early_stop(arguments)),
    )


def _early_stop(arguments: argparse.Namespace) -> EarlyStop | None:
    options = {"confidence": arguments.confidence, "ask_all_share": arguments.ask_all_share}
    given = {name: value for name, value in options.items() if value is not None}
    if given and not arguments.stop_early:
        raise ValueError("--confidence and --ask-all-share need --stop-early")
    return EarlyStop(**given) if arguments.stop_early else None


def _model(arguments: argparse.Namespace, students: dict[str, Student]) -> ChatModel:
    _check_address("--endpoint", arguments.endpoint)
    # The value is not shown, in case it is the key itself.
    if arguments.api_key_env and not os.environ.get(arguments.api_key_env):
        raise ValueError("--api-key-env must name an environment variable that is set")
    return ChatModel(
        arguments.endpoint,
        students,
        api_key_env=arguments.api_key_env or None,
        max_tokens=arguments.max_tokens,
        timeout=arguments.timeout,
        retries=arguments.retries,
    )


def _dashboard_url(arguments: argparse.Namespace) -> str:
    return arguments.url or os.environ.get("DIVERSITY_URL", "").strip()


def _reporter(arguments: argparse.Namespace) -> Reporter | None:
    if not (url := _dashboard_url(arguments)):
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
