import hashlib
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from django.conf import settings
from django.core.management import CommandError
from django.utils import timezone
from rich.console import Console
from rich.progress import track

from dashboard.batches import drafts, rework
from dashboard.batches.verdicts import meaning_threshold
from dashboard.common.db import to_json
from dashboard.common.errors import Unreadable
from dashboard.comparers.meaning import kept_apart
from dashboard.comparers.scoring import score_all
from dashboard.ingest.labelled import LabelledBatch, LabelledRecord, read_labelled
from dashboard.meaning import backlog
from dashboard.meaning.accuracy import Accuracy, Share
from dashboard.meaning.calibration import Labelled, converges_up_to
from dashboard.meaning.embedder import EmbedderUnavailable, TextRefused
from dashboard.meaning.method import Method
from dashboard.projects.models import Project
from dashboard.runtime.commands import ProjectCommand, project_to_read, table
from diversity.comparers.base import Answers, Similarities

T = TypeVar("T")
Row = dict[str, Any]
Files = dict[str, list[T]]
HEADINGS = ("Prompt", "Batches", "AUC", "Threshold", "Recall", "False alarms", "Best threshold")
SHARES = {
    "disagreeing_flagged": "Disagreeing, flagged",
    "unanimous_caught": "Unanimous, caught",
    "different_pairs_joined": "Different pairs, joined",
    "same_pairs_joined": "Same pairs, joined",
}


class Command(ProjectCommand):
    help = (
        "Reports accuracy on JSON Lines files. Run records whose responses have `label` or "
        "`correct` test the verdicts; batches with `responses` and `same_meaning` test the "
        "meaning score alone. Nothing is stored."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="labelled batches")
        parser.add_argument(
            "--threshold", type=float, help="the meaning threshold to test (default: the project's)"
        )
        parser.add_argument("--without-prompt", action="store_true", help="ignore the prompts")
        parser.add_argument(
            "--held-out", action="store_true", help="use only prompts whose SHA-256 is odd"
        )
        parser.add_argument("--json", action="store_true", help="print JSON in place of a table")

    def handle(self, *, files: list[Path], threshold: float | None, **options: Any) -> None:
        if threshold is not None and not 0 < threshold <= 1:
            raise CommandError("--threshold must be above 0 and at most 1.")
        project = project_to_read(options["project"])
        if threshold:
            project.meaning_threshold_with_prompt = threshold
            project.meaning_threshold_without_prompt = threshold
        read = {str(path): _read(path, options) for path in files}
        batches, records = _only(LabelledBatch, read), _only(LabelledRecord, read)
        try:
            method = backlog.load_method() if batches or settings.MEANING_ENABLED else None
            rows = list(_meaning_rows(project, method, batches)) if method else []
            verdicts = {name: _accuracy(project, method, each) for name, each in records.items()}
        except (EmbedderUnavailable, TextRefused) as error:
            raise CommandError(str(error)) from None
        name = method.name if method else None
        if options["json"]:
            figures = [_verdict_row(file, found) for file, found in verdicts.items()]
            self.stdout.write(to_json({"method": name, "results": rows, "verdicts": figures}))
            return
        self.stdout.write(f"Method: {name or 'meaning scores are off, so prose goes by wording'}")
        if verdicts:
            self.stdout.write(f"\n{_verdict_table(verdicts)}")
        if rows:
            self.stdout.write(f"\n{_meaning_table(rows)}")


def _read(path: Path, options: dict[str, Any]) -> list[LabelledBatch | LabelledRecord]:
    try:
        found = read_labelled(path)
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
    except Unreadable as error:
        raise CommandError(f"{path}: {error}.") from None
    if options["held_out"]:
        found = [each for each in found if hashlib.sha256(each.prompt.encode()).digest()[-1] % 2]
    return [each.without_prompt() for each in found] if options["without_prompt"] else found


def _only(kind: type[T], files: Files[Any]) -> Files[T]:
    kept = {
        name: [each for each in found if isinstance(each, kind)] for name, found in files.items()
    }
    return {name: found for name, found in kept.items() if found}


def _with_progress(batches: Sequence[T]) -> Iterable[T]:
    console = Console(stderr=True, markup=False)
    quiet = not console.is_terminal
    return track(batches, "Scoring", console=console, transient=True, disable=quiet)


def _accuracy(project: Project, method: Method | None, records: list[LabelledRecord]) -> Accuracy:
    """Take each record the way that ingest and the worker would, short of storing it."""
    accuracy = Accuracy()
    for record, labels in _with_progress(records):
        unflagged = replace(record, vendi_score=None, collapsed=None)
        batch = drafts.draft(project, unflagged, timezone.now()).batch
        batch.project = project
        if method:
            each = rework.Rework(batch)
            backlog.score(method, each)
            each.settle()
        accuracy.add(batch, labels)
    return accuracy


def _verdict_row(file: str, found: Accuracy) -> Row:
    row: Row = {"file": file, "batches": found.batches, "compared_by": dict(found.compared_by)}
    for name in SHARES:
        share = getattr(found, name)
        row[name] = {"count": share.count, "of": share.total, "rate": share.rate}
    return row | {"balanced_accuracy": found.balanced_accuracy}


def _verdict_table(verdicts: dict[str, Accuracy]) -> str:
    rows = [
        [
            file,
            f"{found.batches:,}",
            *(_spelt(getattr(found, name)) for name in SHARES),
            "-" if found.balanced_accuracy is None else f"{found.balanced_accuracy:.3f}",
            ", ".join(f"{name} {count:,}" for name, count in found.compared_by.most_common()),
        ]
        for file, found in verdicts.items()
    ]
    return table(["File", "Batches", *SHARES.values(), "Balanced accuracy", "Compared by"], rows)


def _spelt(share: Share) -> str:
    return "-" if share.rate is None else f"{share.rate:.1%} of {share.total:,}"


class _Scored(NamedTuple):
    similarity: float
    converges_up_to: float
    is_same: bool
    has_prompt: bool


def _meaning_rows(project: Project, method: Method, files: Files[LabelledBatch]) -> Iterator[Row]:
    scored = {
        name: [_score(method, batch) for batch in _with_progress(batches)]
        for name, batches in files.items()
    }
    if len(scored) > 1:
        scored["all"] = list(chain.from_iterable(scored.values()))
    # Batches with and without a prompt have thresholds of their own, so they are kept apart.
    for name, with_prompt in product(scored, (True, False)):
        if found := [each for each in scored[name] if each.has_prompt == with_prompt]:
            threshold = meaning_threshold(project, None, with_prompt=with_prompt)
            yield {"file": name, "with_prompt": with_prompt, **_figures(found, threshold)}


def _score(method: Method, batch: LabelledBatch) -> _Scored:
    (scores,) = score_all([method.similarities(batch.prompt, batch.responses)])
    alike = Similarities(scores.pairs, scores.mean_similarity)
    up_to = converges_up_to(alike, kept_apart(Answers(batch.prompt, batch.responses)))
    return _Scored(alike.mean, up_to, batch.same_meaning, bool(batch.prompt))


def _figures(found: list[_Scored], threshold: float) -> Row:
    """The AUC is that of the score. The rest goes by the largest idea, as verdicts do."""
    verdicts = Labelled((each.converges_up_to, each.is_same) for each in found)
    outcome = verdicts.at(threshold)
    return {
        "batches": len(found),
        "auc": Labelled((each.similarity, each.is_same) for each in found).auc(),
        "threshold": threshold,
        "recall": outcome.recall,
        "false_alarm_rate": outcome.false_alarm_rate,
        "best_threshold": verdicts.best_threshold(),
    }


def _meaning_table(rows: list[Row]) -> str:
    formats = {"batches": ",", "auc": ".3f", "threshold": "g", "recall": ".1%"}
    formats |= {"false_alarm_rate": ".1%", "best_threshold": ".2f"}
    lines = []
    for row in rows:
        figures = ["-" if row[key] is None else format(row[key], f) for key, f in formats.items()]
        lines.append([row["file"], "yes" if row["with_prompt"] else "no", *figures])
    return table(["File", *HEADINGS], lines)
