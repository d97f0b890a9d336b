"""Scores the batches that wait for a meaning score."""

import logging
import time

from django.conf import settings

from dashboard.batches import rework, verdicts
from dashboard.batches.models import Batch
from dashboard.comparers import judge, scoring
from dashboard.meaning import source
from dashboard.meaning.embedder import EmbedderUnavailable, TextRefused
from dashboard.meaning.endpoint import EndpointEmbedder
from dashboard.meaning.local import LocalEmbedder
from dashboard.meaning.method import Method
from dashboard.projects.models import Project
from dashboard.work import queue
from dashboard.work.models import Job

logger = logging.getLogger(__name__)

TURN_BATCHES = 20
# A project's turn ends with the batch that takes it past this.
TURN_SECONDS = 0.5


def load_method() -> Method:
    """Load the model that the settings choose. The first time, this may download it."""
    chosen = settings.MEANING_SOURCE
    if chosen is None:
        raise EmbedderUnavailable(
            "Meaning scores are off. Install the semantic extra or set "
            f"{source.URL}, and leave DIVERSITY_SEMANTIC at auto."
        )
    if isinstance(chosen, source.Endpoint):
        return Method(EndpointEmbedder(chosen.url, chosen.model, chosen.key))
    return Method(LocalEmbedder(chosen.folder))


def score_some(method: Method, project: Project, most: int = TURN_BATCHES) -> int:
    """Score as many of a project's newest waiting batches as fit in a turn, and say how many."""
    deadline = time.monotonic() + TURN_SECONDS
    done: list[rework.Rework] = []
    with queue.claim(Job.MEANING, project, most=most, order="-due_at") as claim:
        quiet = claim.quiet()
        try:
            for each in rework.begin(project, claim.subjects):
                # Scoring an old batch with a new model is no news to alert anyone of.
                each.is_quiet = each.batch.pk in quiet or bool(each.batch.meaning_method)
                score(method, each)
                done.append(each)
                if time.monotonic() >= deadline:
                    break
        finally:
            if done:
                with project.writing():
                    overtaken = rework.commit(project, done)
                    stored = [each for each in done if each.batch.pk not in overtaken]
                    claim.finish([each.batch.pk for each in stored])
                    rework.hand_on(Job.JUDGE, project, stored)
    return len(done)


def score(method: Method, each: rework.Rework) -> None:
    """Give a waiting batch its meaning score, and settle it unless the judge is to."""
    batch = each.batch
    if batch.is_outdated:
        each.settle()  # Today's comparers may have no need of the model.
    if each.content is None or batch.meaning_state != Batch.Meaning.PENDING:
        return
    answers = list(each.responses.answers.values())
    why_not = method.cannot_read(answers)
    matrix = None if why_not else _similarities(method, batch, each.content.prompt, answers)
    if why_not:
        batch.forget_meaning()
        batch.meaning_note = why_not
    elif matrix is None:
        batch.meaning_state = Batch.Meaning.FAILED
    else:
        (scores,) = scoring.score_all([matrix])
        batch.meaning_state, batch.meaning_method = Batch.Meaning.SCORED, method.name
        batch.meaning_similarity, batch.meaning_vendi_score = scores.mean_similarity, scores.vendi
        batch.meaning_pairs = scores.pairs
        if _needs_judge(each):
            # The verdict waits, so that no alert opens on one that the judge then overturns.
            batch.meaning_state = Batch.Meaning.PENDING
            return
        batch.judged_pairs = None
    each.settle()


def _needs_judge(each: rework.Rework) -> bool:
    if settings.JUDGE_SOURCE is None or each.content is None:
        return False
    answers = verdicts.answers_of(each.batch, each.content, each.responses)
    return answers is not None and judge.is_needed(answers)


def _similarities(
    method: Method, batch: Batch, prompt: str, answers: list[str]
) -> scoring.Matrix | None:
    try:
        return method.similarities(prompt, answers)
    except EmbedderUnavailable:
        raise
    except TextRefused as error:
        logger.warning("Batch %s gets no meaning score. %s", batch.uid, error)
    except Exception:  # Whatever one text provokes, the batches behind it must not wait.
        logger.exception("Batch %s gets no meaning score", batch.uid)
    return None
