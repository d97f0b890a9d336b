"""Turns a comparer's result into a batch's ideas and its verdict. No database is involved."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from dashboard import comparers
from dashboard.batches import facts, labels, setup
from dashboard.batches.models import Batch, Content, Domain, Verdict
from dashboard.batches.responses import Responses
from dashboard.comparers.scoring import Scores, from_stored, to_stored
from dashboard.projects.models import Project
from diversity.comparers import lists, wording
from diversity.comparers.base import (
    CONVERGED_SHARE,
    Answers,
    Comparison,
    Overrule,
    Similarities,
    Span,
    largest_share,
)


def note_wording(batch: Batch, responses: Responses, scores: Scores | None) -> None:
    """Note which responses are usable, and their scores if there are two."""
    size = len(batch.students) if batch.has_responses else 0
    batch.failed = [position for position in range(size) if position not in responses.answers]
    batch.wording_pairs = to_stored(scores.pairs) if scores else None
    batch.wording_similarity = scores.mean_similarity if scores else None
    if batch.has_responses:
        batch.computed_vendi_score = scores.vendi if scores else float(len(responses.answers))
    if batch.is_score_ours:
        batch.vendi_score = batch.computed_vendi_score or 0.0


def settle(batch: Batch, content: Content, responses: Responses) -> None:
    """Compare a batch's responses, and note its ideas, its facts and its verdict."""
    answers = answers_of(batch, content, responses)
    found = _compare(batch, answers) if answers else None
    if found is None:
        batch.compared_by = batch.ideas = batch.idea_of = None
        batch.agreement = batch.agreement_needed = batch.sure = batch.unread = None
    content.finals = _by_position(batch, found.finals) if found and any(found.finals) else None
    content.readings = _readings(batch, content, responses, found) if found else None
    _note_items(batch, content, responses)
    if batch.is_collapsed_ours:
        batch.collapsed = is_below_threshold(batch) and not (found and found.shows_difference)
    _queue_for_meaning(batch)
    batch.verdict = verdict_of(batch).value
    facts.note(batch, content, responses)
    batch.setup = setup.of(content)


def settle_without_texts(batch: Batch) -> None:
    """Compare by the stored similarities alone. What only the texts could show stands."""
    if batch.idea_of and batch.sure is None:
        # Nothing shows any longer whether every response was read.
        batch.sure = batch.wording_similarity == 1 and batch.ideas == 1
        batch.agreement, batch.agreement_needed = largest_share(batch.idea_of), CONVERGED_SHARE
        batch.verdict = verdict_of(batch).value
    if batch.sure or batch.compared_by not in (None, "meaning", "judge"):
        return
    answers = _stored_answers(batch, "", ())
    if answers is None:
        return
    if batch.compared_by and answers.meaning:
        # It is no longer known which near copies were told apart, so wording has no say.
        answers.wording = answers.wording._replace(pairs=bytes(len(answers.wording.pairs)), mean=0)
    answers.overrule = Overrule()
    answers.grades = [batch.fact("correct")[at] for at in batch.usable_positions]
    _compare(batch, answers)
    batch.verdict = verdict_of(batch).value


def answers_of(batch: Batch, content: Content, responses: Responses) -> Answers | None:
    answers = _stored_answers(batch, content.prompt, list(responses.answers.values()))
    if answers:
        given = [content.phases[at].answer for at in responses.answers]
        answers.given = given if any(given) else None
        grades = [phase.correct for phase in content.phases]
        if late := (batch.late_grades or {}).get("correct"):
            grades = facts.overlaid(grades, late)
        answers.grades = [grades[at] for at in responses.answers]
    return answers


def is_below_threshold(batch: Batch) -> bool:
    return batch.vendi_score < batch.diversity_threshold


def verdict_of(batch: Batch) -> Verdict:
    """Return the verdict of the first rule that holds."""
    usable = batch.usable_count
    if usable is not None and usable < 2:
        return Verdict.UNMEASURED
    if batch.collapsed:
        return Verdict.COLLAPSED
    if stopped_unseen(batch):
        return Verdict.UNMEASURED
    return Verdict.CONVERGED if answers_agree(batch) else Verdict.DIVERSE


def stopped_unseen(batch: Batch) -> bool:
    """It stopped because answers agreed, and without them nobody can tell whether all did."""
    return not batch.has_responses and labels.stopped_early(batch.tags)


def answers_agree(batch: Batch) -> bool:
    needed = batch.agreement_needed
    return needed is not None and (batch.agreement or 0) >= needed


def threshold_field(*, with_prompt: bool) -> str:
    return f"meaning_threshold_{'with' if with_prompt else 'without'}_prompt"


def meaning_threshold(project: Project, domain: Domain | None, *, with_prompt: bool) -> float:
    """Return the domain's threshold, else the project's."""
    name = threshold_field(with_prompt=with_prompt)
    own = getattr(domain, name, None)
    return float(getattr(project, name) if own is None else own)


def threshold_of(batch: Batch) -> float:
    return meaning_threshold(batch.project, batch.domain, with_prompt=batch.prompt_hash is not None)


def _stored_answers(batch: Batch, prompt: str, texts: Sequence[str]) -> Answers | None:
    if batch.wording_pairs is None or batch.wording_similarity is None:
        return None
    in_wording = Similarities(from_stored(batch.wording_pairs), batch.wording_similarity)
    answers = Answers(prompt, texts, in_wording, batch.domain.overrule)
    if batch.meaning_pairs is not None and batch.meaning_similarity is not None:
        answers.meaning = Similarities(bytes(batch.meaning_pairs), batch.meaning_similarity)
        answers.meaning_threshold = threshold_of(batch)
        answers.judged = None if batch.judged_pairs is None else bytes(batch.judged_pairs)
    return answers


def _compare(batch: Batch, answers: Answers) -> Comparison:
    comparer, found = comparers.compare(answers)
    batch.compared_by, batch.ideas = comparer.name, len(set(found.idea_of) - {None})
    batch.idea_of = _by_position(batch, found.idea_of)
    batch.agreement, batch.agreement_needed = largest_share(found.idea_of), CONVERGED_SHARE
    batch.sure, batch.unread = found.is_sure, found.idea_of.count(None)
    return found


def _readings(
    batch: Batch, content: Content, responses: Responses, found: Comparison
) -> list[Any] | None:
    if not found.read_by:
        return None
    rows = zip_longest(responses.answers.items(), found.read_by, found.spans)
    readings = [
        rule and [rule, _as_sent(span, text, content.phases[at].response or "")]
        for (at, text), rule, span in rows
    ]
    return _by_position(batch, readings)


def _as_sent(span: Span | None, compared: str, response: str) -> list[int] | None:
    """Move a span from the part that was compared to the whole response."""
    if span is None:
        return None
    offset = response.rfind(compared)
    start = offset + span[0] if offset >= 0 else response.rfind(compared[slice(*span)])
    return [start, start + span[1] - span[0]] if start >= 0 else None


def _note_items(batch: Batch, content: Content, responses: Responses) -> None:
    positions, texts = list(responses.answers), list(responses.answers.values())
    # In a response that arrives at a final answer or a program, a list is working.
    may_be_lists = batch.compared_by not in (None, "answer", "code")
    found = lists.distinct_items(content.prompt, texts) if may_be_lists else None
    batch.items = batch.items_by_givers = content.distinct_items = None
    if found:
        givers = [sorted({positions[at] for at in item.given_by}) for item in found]
        counts = Counter(map(len, givers))
        batch.items = sum(len(item.given_by) for item in found)
        batch.items_by_givers = [counts[number] for number in range(1, max(counts) + 1)]
        content.distinct_items = [[item.text, by] for item, by in zip(found, givers, strict=True)]


def _by_position(batch: Batch, of_usable: Sequence[Any]) -> list[Any]:
    values = list(of_usable)
    for position in batch.failed:
        values.insert(position, None)
    return values


def _queue_for_meaning(batch: Batch) -> None:
    """Only prose waits for the embedding model, and only while that could change its verdict."""
    is_prose = batch.compared_by is not None and not comparers.named(batch.compared_by).is_exact
    if not is_prose or batch.domain.compared_by == wording.COMPARER.name:
        if batch.meaning_state == Batch.Meaning.PENDING:
            batch.meaning_state = Batch.Meaning.NOT_POSSIBLE.value
    elif batch.meaning_state == Batch.Meaning.NOT_POSSIBLE and not batch.meaning_note:
        batch.meaning_state = Batch.Meaning.PENDING.value
