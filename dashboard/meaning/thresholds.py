"""Readers' marks, and the thresholds that they help to choose."""

from dashboard.batches import store
from dashboard.batches.models import Batch, Domain
from dashboard.batches.upkeep import recompare
from dashboard.batches.verdicts import threshold_field
from dashboard.meaning.calibration import Labelled, converges_up_to
from dashboard.projects.models import Project
from dashboard.work.models import Job
from diversity.comparers.base import Similarities


def mark(batch: Batch, same_meaning: bool | None) -> None:
    """Note what a reader says of a batch. Its verdict stays; None takes the mark back."""

    def change(stored: Batch) -> None:
        stored.same_meaning = same_meaning

    store.revise(batch.project, [batch.pk], change)


def marks(project: Project, domain: Domain | None, *, with_prompt: bool) -> Labelled:
    """The marked batches of one kind that have a meaning score."""
    marked = project.batches.filter(same_meaning__isnull=False)
    columns = ("domain_id", "prompt_hash", "meaning_pairs", "meaning_similarity", "same_meaning")
    # Narrowed here, so that the database reads only its small index of marked batches.
    return Labelled(
        (converges_up_to(Similarities(bytes(pairs), mean)), bool(same))
        for domain_id, prompt_hash, pairs, mean, same in marked.values_list(*columns)
        if pairs is not None
        and (prompt_hash is not None) == with_prompt
        and (domain is None or domain_id == domain.pk)
    )


def apply(
    project: Project, domain: Domain | None, value: float | None, *, with_prompt: bool
) -> None:
    """Set a threshold, and start judging stored batches by it.

    None returns a domain to its project's threshold, and a project to the default.
    """
    name = threshold_field(with_prompt=with_prompt)
    if value is None and domain is None:
        value = getattr(Project(), name)
    owner = domain or project
    with project.writing():
        setattr(owner, name, value)
        owner.save(update_fields=[name])
        recompare.start(project, Job.REJUDGE)
