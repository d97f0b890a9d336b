"""Decides a batch's verdict, and says why."""

from dashboard.batches.models import Batch, Domain, Verdict
from dashboard.projects.models import Project

WORDING_THRESHOLD = 0.8


def judge(batch: Batch) -> Verdict:
    """Return the verdict of the first rule that holds."""
    usable = batch.usable_count
    if usable is not None and usable < 2:
        return Verdict.UNMEASURED
    if batch.collapsed:
        return Verdict.COLLAPSED
    if _same_wording(batch) or _same_meaning(batch):
        return Verdict.CONVERGED
    return Verdict.DIVERSE


def threshold_field(*, with_prompt: bool) -> str:
    return f"meaning_threshold_{'with' if with_prompt else 'without'}_prompt"


def meaning_threshold(project: Project, domain: Domain | None, *, with_prompt: bool) -> float:
    """Return the domain's threshold, else the project's."""
    name = threshold_field(with_prompt=with_prompt)
    own = getattr(domain, name, None)
    return float(getattr(project, name) if own is None else own)


def threshold_of(batch: Batch) -> float:
    return meaning_threshold(batch.project, batch.domain, with_prompt=batch.prompt_hash is not None)


def reason(batch: Batch) -> str:
    """Explain the stored verdict in one plain sentence."""
    if batch.verdict == Verdict.UNMEASURED:
        return _why_unmeasured(batch)
    score, threshold = batch.vendi_score, batch.diversity_threshold
    if batch.verdict == Verdict.COLLAPSED:
        if score >= threshold:
            return f"The sender flagged this batch as collapsed, with a score of {score:.2f}."
        return (
            f"The students gave in effect one answer: the score of {score:.2f} "
            f"is below the threshold of {threshold:g}."
        )
    if batch.verdict == Verdict.CONVERGED:
        return _why_converged(batch)
    if batch.wording_similarity is None:
        return f"The sender scored this batch {score:.2f} and did not flag it as collapsed."
    meaning = batch.meaning_similarity
    in_meaning = "" if meaning is None else f" and {max(meaning, 0):.0%} in meaning"
    return (
        f"The answers differ: on average, two of them are {batch.wording_similarity:.0%} "
        f"alike in wording{in_meaning}."
    )


def _same_wording(batch: Batch) -> bool:
    return (batch.wording_similarity or 0.0) >= WORDING_THRESHOLD


def _same_meaning(batch: Batch) -> bool:
    similarity = batch.meaning_similarity
    return similarity is not None and similarity >= threshold_of(batch)


def _why_unmeasured(batch: Batch) -> str:
    if batch.failed:
        return (
            f"{len(batch.failed)} of {batch.size} answers failed, "
            "and it takes two to measure diversity."
        )
    asked = "Only one student" if batch.size else "No student"
    return f"{asked} took part, and it takes two to measure diversity."


def _why_converged(batch: Batch) -> str:
    if _same_wording(batch):
        return (
            f"The answers are nearly the same text: {batch.wording_similarity:.0%} alike "
            f"in wording, where {WORDING_THRESHOLD:.0%} counts as the same."
        )
    return (
        f"The answers say the same thing in other words: {batch.meaning_similarity:.0%} alike "
        f"in meaning, where {threshold_of(batch):.0%} counts as the same."
    )
