"""Works on stored batches outside any transaction, since comparing may take long."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from dashboard.batches import (
    canonical,
    drafts,
    facts,
    identity,
    queueing,
    responses,
    store,
    verdicts,
)
from dashboard.batches.models import Batch, Content
from dashboard.batches.responses import Responses
from dashboard.comparers import scoring
from dashboard.projects.models import Project
from dashboard.work.models import Job


class Rework:
    """A copy of a batch. It is stored only if nobody else has changed the batch meanwhile."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        # Whether a new verdict is kept from the alert rules.
        self.is_quiet = False
        self._before = _state(batch)
        self._findings_before: dict[str, object] = {}
        self._new_findings: dict[str, object] = {}

    @cached_property
    def content(self) -> Content | None:
        content = canonical.content_of(self.batch)
        self._findings_before = _findings(content)
        return content

    @cached_property
    def responses(self) -> Responses:
        phases, prompt = (self.content.phases, self.content.prompt) if self.content else ([], "")
        return responses.read(phases, self.batch.domain.marker, prompt)

    def finish(self) -> None:
        """Let go of the texts, and keep only what `commit` stores."""
        vars(self).pop("responses", None)
        content = vars(self).pop("content", None)
        self.batch.content = None
        if content and _findings(content) != self._findings_before:
            self._new_findings = _findings(content)

    def measure(self) -> None:
        """Score the wording again, as ingest would today."""
        batch = self.batch
        if self.content is None:
            return
        batch.prompt_hash = identity.hash_of_prompt(self.content.prompt)
        if batch.is_score_ours is None:
            _infer_what_was_sent(batch)
        failed, pairs = batch.failed, scoring.from_stored(batch.wording_pairs)
        verdicts.note_wording(batch, self.responses, drafts.score([self.responses.answers])[0])
        # A meaning score is of the same texts as the wording score beside it.
        is_cut_anew = (
            self.responses.is_trimmed and scoring.from_stored(batch.wording_pairs) != pairs
        )
        if batch.failed != failed or is_cut_anew:
            batch.forget_meaning()

    def settle(self) -> None:
        if self.content is None:
            verdicts.settle_without_texts(self.batch)
            facts.apply_late_grades(self.batch)
            return
        if self.batch.is_outdated or self._reads_other_responses():
            self.measure()
        verdicts.settle(self.batch, self.content, self.responses)

    def _reads_other_responses(self) -> bool:
        usable = self.batch.usable_positions if self.batch.has_responses else []
        return usable != list(self.responses.answers)

    def _copy_to(self, stored: Batch) -> bool:
        if _state(stored) != self._before:
            return False
        for name in store.REVISABLE:
            setattr(stored, name, getattr(self.batch, name))
        self.finish()
        if self._new_findings:
            Content.objects.filter(pk=stored.pk).update(**self._new_findings)
        return True


def begin(project: Project, batch_ids: Sequence[int]) -> Iterator[Rework]:
    """Yield the batches in this order. Each one's texts are read when they are first needed."""
    batches = Batch.objects.filter(pk__in=batch_ids).select_related("domain").in_bulk()
    project.refresh_from_db()
    for pk in batch_ids:
        if pk in batches:
            batches[pk].project = project
            yield Rework(batches[pk])


def commit(project: Project, done: Collection[Rework]) -> set[int]:
    """Store the results, and return the ids of those that came too late and must be redone."""
    by_id, overtaken = {each.batch.pk: each for each in done}, set()

    def copy(stored: Batch) -> None:
        if not by_id[stored.pk]._copy_to(stored):
            overtaken.add(stored.pk)

    for quiet in {each.is_quiet for each in done}:
        ids = [each.batch.pk for each in done if each.is_quiet == quiet]
        store.revise(project, ids, copy, quiet=quiet)
    return overtaken


def hand_on(job: Job, project: Project, stored: Collection[Rework]) -> None:
    """Queue for another job the batches whose meaning is still not settled."""
    pending = [each for each in stored if each.batch.meaning_state == Batch.Meaning.PENDING]
    for quiet in (False, True):
        batches = [each.batch for each in pending if each.is_quiet == quiet]
        queueing.add_by_time(job, project, batches, quiet=quiet)


def _state(batch: Batch) -> tuple[object, ...]:
    """All that a result depends on."""
    rules = batch.domain_id, batch.domain.overrule, verdicts.threshold_of(batch)
    return batch.digest, batch.excerpt, rules, *(getattr(batch, name) for name in store.REVISABLE)


def _findings(content: Content | None) -> dict[str, object]:
    names = ("finals", "readings", "distinct_items", "late_expected")
    return {name: getattr(content, name) for name in names} if content else {}


def _infer_what_was_sent(batch: Batch) -> None:
    """A sender's own score is hardly ever ours to the last bit.

    A migration could do this only by rewriting every row, which would make an upgrade slow.
    """
    batch.is_score_ours = batch.vendi_score == batch.computed_vendi_score
    follows_score = batch.collapsed == verdicts.is_below_threshold(batch)
    batch.is_collapsed_ours = batch.is_score_ours and follows_score
