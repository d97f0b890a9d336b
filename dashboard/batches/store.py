"""The only code that writes batches. Each change and its totals share one transaction."""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from datetime import datetime

from django.db.models import Q

from dashboard.batches import facts, labels, lookup, older_ids, queueing, rollups, search, setup
from dashboard.batches.drafts import Draft
from dashboard.batches.models import CALL_FIELDS, Batch, Content, Domain, Pruned
from dashboard.batches.outcomes import Known, Outcome, Stored
from dashboard.batches.signals import texts_removed
from dashboard.batches.upkeep import scrubbing, steps
from dashboard.common.db import chunked, insert_models, placeholders, query
from dashboard.common.errors import BadValue, Code
from dashboard.common.limits import DOMAINS_A_PROJECT
from dashboard.projects.models import Project
from dashboard.work import queue
from dashboard.work.models import Job

STEP = 500
# What `revise` may change. A score or a flag that the sender gave never changes.
REVISABLE = (
    *("failed", "wording_pairs", "wording_similarity", "computed_vendi_score"),
    *("is_score_ours", "is_collapsed_ours", "vendi_score", "collapsed"),
    *("meaning_state", "meaning_similarity", "meaning_vendi_score", "meaning_method"),
    *("meaning_pairs", "meaning_note", "judged_pairs", "same_meaning"),
    "comparers_version",
    *("compared_by", "ideas", "idea_of", "agreement", "agreement_needed", "verdict"),
    *("sure", "unread", "items", "items_by_givers"),
    *("facts", "late_grades", "grade", "idea_grade", *CALL_FIELDS),
    *("sent_task_id", "prompt_hash", "run", "step", "setup"),
)


def save(project: Project, drafts: Sequence[Draft]) -> list[Outcome]:
    """Store what is new among the drafts, all or nothing, and say what became of each."""
    if not drafts:
        return []
    with project.writing():
        if project.is_deleted:
            raise Project.DoesNotExist(f"The project {project.slug} has been deleted.")
        changes = rollups.Changes()
        outcomes = [o for part in chunked(drafts, STEP) for o in _save(project, part, changes)]
        changes.write(project.pk)
        _note_exports(project, drafts)
    return outcomes


def revise(
    project: Project,
    batch_ids: Collection[int],
    change: Callable[[Batch], None],
    *,
    quiet: bool = False,
) -> int:
    """Apply `change` to each batch, with its totals. Returns how many were judged or graded anew.

    Alert rules see those again, unless `quiet`.
    """
    with project.writing():
        batches = project.batches.filter(pk__in=batch_ids).select_related("domain")
        project.refresh_from_db()
        changes, rejudged, requeued, relabelled = rollups.Changes(), [], [], {}
        for batch in batches:
            before = {name: getattr(batch, name) for name in REVISABLE}
            changes.subtract([batch])
            change(batch)
            changes.add([batch])
            if changed := [name for name in REVISABLE if getattr(batch, name) != before[name]]:
                batch.save(update_fields=changed)
            if "setup" in changed:
                old = copy(batch)
                old.setup = before["setup"]
                relabelled[old] = batch
            if {"verdict", "grade", "idea_grade"}.intersection(changed):
                rejudged.append(batch)
            if "meaning_state" in changed:
                requeued.append(batch)
        changes.write(project.pk)
        labels.remove(project.pk, [*relabelled])
        labels.add(project.pk, [*relabelled.values()])
        # A rate leaves a batch out until its meaning is scored, whatever verdict that gives.
        queue_alerts(project, [] if quiet else rejudged + requeued)
        _queue_meaning(project, requeued, quiet=quiet)
        settled = [batch.pk for batch in requeued if batch.meaning_state != Batch.Meaning.PENDING]
        queue.remove(Job.MEANING, project, settled)
    return len(rejudged)


def delete(project: Project, batch_ids: Collection[int], *, keep_totals: bool = False) -> None:
    """Delete batches. With `keep_totals`, as in retention, trends go on counting them."""
    for part in steps.by_weight(batch_ids):
        with project.writing():
            batches = list(project.batches.filter(pk__in=part))
            _clear(project, batches)
            texts_removed.send(Batch, project=project, batches=batches)
            scrubbing.request(project)
            queueing.withdraw(Job.ALERTS, project, part)
            project.batches.filter(pk__in=part).delete()
            labels.forget_difficulties(project.pk, batches)
            changes = rollups.Changes()
            changes.subtract(batches)
            if keep_totals:
                for batch in batches:
                    _give_up_meaning(batch)
                changes.add(batches)
                insert_models(
                    [Pruned(project=project, uid=b.uid) for b in batches if not b.has_own_time]
                )
            changes.write(project.pk)


def drop_texts(project: Project, batch_ids: Collection[int]) -> None:
    """Delete the texts of batches and keep their scores."""
    for part in steps.by_weight(batch_ids):
        with project.writing():
            batches = project.batches.filter(pk__in=part)
            affected = batches.filter(Q(meaning_state=Batch.Meaning.PENDING) | ~Q(setup=None))
            revise(project, list(affected.values_list("pk", flat=True)), _do_without_texts)
            _delete_content(project, list(batches.values_list("pk", flat=True)))
            batches.update(excerpt="")
            texts_removed.send(
                Batch,
                project=project,
                batches=batches.only("uid", "import_id", "trace_id", "project"),
            )
            scrubbing.request(project)


def _save(project: Project, drafts: Sequence[Draft], changes: rollups.Changes) -> list[Outcome]:
    known = Known(project, [draft.batch.uid for draft in drafts])
    existing = set(known.stored)
    domains = _find_domains(project, {draft.arrival.record.domain for draft in drafts})
    outcomes = []
    writes: dict[str, Batch] = {}
    for draft in drafts:
        batch, domain = draft.batch, draft.arrival.record.domain
        outcome, is_written = known.decide(draft.arrival, batch.verdict)
        if is_written:
            old = known.stored.get(batch.uid)
            if old and not batch.has_own_time and (old.is_stand_in or batch.import_id):
                batch.timestamp = _time_of(project, batch.uid, writes)
            try:
                batch.domain_id = domains.get(domain) or _new_domain(project, domain)
            except BadValue as error:
                outcomes.append(Outcome.rejected(error))
                continue
            batch.project_id, domains[domain] = project.pk, batch.domain_id
            known.stored[batch.uid] = Stored(batch.digest, batch.is_stand_in, batch.verdict)
            writes[batch.uid] = batch
        outcomes.append(outcome)
    batches = list(writes.values())
    with_texts = _withhold_old_texts(project, batches)
    _insert_rows([batch for batch in batches if batch.uid not in existing])
    _replace_rows(project, {uid: writes[uid] for uid in existing & writes.keys()}, changes)
    insert_models([batch.content for batch in with_texts])
    labels.add(project.pk, batches)
    _queue(project, batches, with_texts, existing)
    changes.add(batches)
    return outcomes


def _note_exports(project: Project, drafts: Sequence[Draft]) -> None:
    """An export brings ids with it, which may be scored ones."""
    if newest := older_ids.newest_export([draft.arrival for draft in drafts], None):
        row = Project.objects.filter(pk=project.pk)
        row.exclude(scored_ids_until__gte=newest).update(scored_ids_until=newest)
        project.refresh_from_db(fields=["scored_ids_until"])


def _time_of(project: Project, uid: str, unwritten: dict[str, Batch]) -> datetime:
    return (unwritten.get(uid) or project.batches.get(uid=uid)).timestamp


def _find_domains(project: Project, names: Collection[str]) -> dict[str, int]:
    sql = "SELECT name, id FROM batches_domain WHERE project_id = %s AND name IN "
    return dict(query(sql + placeholders(len(names)), [project.pk, *names]))


def _new_domain(project: Project, name: str) -> int:
    if project.domains.count() >= DOMAINS_A_PROJECT:
        cause = f"the project has reached its limit of {DOMAINS_A_PROJECT:,} domains"
        raise BadValue("domain", cause, Code.TOO_MANY_DOMAINS)
    return Domain.objects.create(project=project, name=name).pk


def _insert_rows(batches: Sequence[Batch]) -> None:
    ids = dict(insert_models(batches, "RETURNING uid, id"))
    for batch in batches:
        batch.pk = batch.content.batch_id = ids[batch.uid]


def _replace_rows(project: Project, newer: dict[str, Batch], changes: rollups.Changes) -> None:
    """Overwrite rows in place, so that alerts and links to them hold."""
    if not newer:
        return
    older = list(lookup.by_uids(project, newer).values())
    for old in older:
        facts.carry_over(old, newer[old.uid])
    _clear(project, older)
    changes.subtract(older)
    for old in older:
        batch = newer[old.uid]
        batch.pk = batch.content.batch_id = old.pk
        batch.received_at, batch.import_id = old.received_at, old.import_id
        batch.save(force_update=True)


def _withhold_old_texts(project: Project, batches: Sequence[Batch]) -> list[Batch]:
    """Return the batches whose texts are young enough to store, and blank the others."""
    kept = []
    for batch in batches:
        if project.keeps_texts_of(batch.timestamp):
            kept.append(batch)
        else:
            batch.excerpt = ""
            _do_without_texts(batch)
    return kept


def _queue(
    project: Project, batches: Sequence[Batch], with_texts: Sequence[Batch], replaced: set[str]
) -> None:
    news = [batch for batch in batches if not batch.is_quiet]
    wanted = {Job.ALERTS: news, Job.SEARCH: with_texts, Job.REPEATS: with_texts}
    new = {job: [b.pk for b in some if b.uid not in replaced] for job, some in wanted.items()}
    queueing.add_new(project, new)
    for job, some in wanted.items():
        queueing.add_again(job, project, [batch.pk for batch in some if batch.uid in replaced])
    _queue_meaning(project, with_texts)


def queue_alerts(project: Project, batches: Sequence[Batch]) -> None:
    """Have the alert rules see stored batches again."""
    queueing.add_again(Job.ALERTS, project, [batch.pk for batch in batches if not batch.is_quiet])


def _queue_meaning(project: Project, batches: Sequence[Batch], *, quiet: bool = False) -> None:
    pending = [batch for batch in batches if batch.meaning_state == Batch.Meaning.PENDING]
    queueing.add_by_time(Job.MEANING, project, pending, quiet=quiet)


def _clear(project: Project, batches: Sequence[Batch]) -> None:
    labels.remove(project.pk, batches)
    _delete_content(project, [batch.pk for batch in batches])


def _delete_content(project: Project, batch_ids: Sequence[int]) -> None:
    search.remove(project, batch_ids)
    queue.remove(Job.MEANING, project, batch_ids)
    queue.remove(Job.JUDGE, project, batch_ids)
    queueing.withdraw(Job.REPEATS, project, batch_ids)
    # Django fetches these rows, to delete what hangs from them too.
    Content.objects.filter(pk__in=batch_ids).only("pk").delete()


def _give_up_meaning(batch: Batch) -> None:
    if batch.meaning_state == Batch.Meaning.PENDING:
        batch.meaning_state = Batch.Meaning.NOT_POSSIBLE


def _do_without_texts(batch: Batch) -> None:
    _give_up_meaning(batch)
    batch.setup = setup.without_blocks(batch.setup)
