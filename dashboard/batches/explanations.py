"""Tells in plain sentences what a batch's comparison found. All come from the stored result."""

from collections import Counter
from collections.abc import Sequence

from django.contrib.humanize.templatetags.humanize import apnumber
from django.utils.text import Truncator, get_text_list

from dashboard import comparers
from dashboard.batches import verdicts
from dashboard.batches.models import Batch, Grade, Verdict

NAMED_IDEAS = 4
FINAL_CHARACTERS = 60
# Stands before an estimate, on every page and in every message.
ABOUT = "≈"


def headline(batch: Batch, finals: Sequence[str | None] | None = None) -> str:
    """As in "4 answers, 2 ideas, by final answer: three say 18 and one says 26."."""
    if batch.verdict == Verdict.UNMEASURED:
        return _why_unmeasured(batch)
    if batch.ideas is None and batch.has_responses:
        return f"{batch.usable_count} answers, whose ideas have not been counted yet."
    if batch.compared_by is None or batch.ideas is None:
        return f"The sender scored this batch {batch.vendi_score:.2f} and sent no responses."
    ideas = "1 idea" if batch.ideas == 1 else f"{batch.ideas} ideas"
    ideas = f"{ABOUT} {ideas}" if batch.is_estimate else ideas
    title = comparers.named(batch.compared_by).title
    unread = f" {_count(batch.unread, 'is', 'are').capitalize()} unread." if batch.unread else ""
    return f"{batch.usable_count} answers, {ideas}, by {title}: {_groups(batch, finals)}.{unread}"


def doubt(batch: Batch) -> str:
    """Say why the ideas are an estimate, if they are."""
    if not batch.is_estimate:
        return ""
    comparer = comparers.named(batch.compared_by or "")
    if batch.unread:
        why = f"it leaves out {_count(batch.unread, 'unread response', 'unread responses')}"
    elif batch.unread is None:
        why = "the texts were gone before it could be checked"
    elif comparer.is_exact:
        why = "two of the ideas may be one answer in other words"
    else:
        why = f"it rests on likeness in {comparer.title}, and not on answers that were read exactly"
    return f"This is an estimate: {why}."


def reason(batch: Batch) -> str:
    """Say which rule gave the verdict, and where the sender's flag disagrees with the answers."""
    if batch.verdict == Verdict.UNMEASURED:
        return ""
    agree = verdicts.answers_agree(batch)
    if batch.verdict == Verdict.COLLAPSED:
        flag = _why_collapsed(batch)
        if batch.compared_by is None or agree:
            return flag
        return f"{flag} The answers themselves do not bear that out: {_measure(batch)}."
    if batch.compared_by is None:
        return "" if batch.has_responses else "The sender did not flag it as collapsed."
    told = f"{_how_alike(batch)}: {_measure(batch)}."
    if agree and batch.is_collapsed_ours is False:
        return f"{told} The sender did not flag the batch as collapsed."
    if batch.is_collapsed_ours and verdicts.is_below_threshold(batch):
        return f"{told} The Vendi score is low only because the wording is alike."
    return told


def remark(batch: Batch) -> str:
    """Say what agreement means here, since it is not always a fault."""
    if batch.compared_by is None or not verdicts.answers_agree(batch):
        return ""
    if batch.grade == Grade.ALL_WRONG:
        return "They agree, and every answer that is graded is wrong."
    if batch.agreed_grade == Grade.ALL_WRONG:
        return "The answer that they agree on is wrong."
    if batch.undecided and batch.grade is None:
        return "The answer that they agree on could not be shown right or wrong."
    if batch.grade == Grade.MIXED or not comparers.named(batch.compared_by).is_exact:
        return ""
    spare = batch.read_count - (batch.ideas or 0)
    cost = _count(spare, "answer that added nothing", "answers that added nothing")
    if batch.grade == Grade.ALL_RIGHT:
        return f"Every answer that is graded is right, so the only cost was {cost}."
    return f"Agreement is normal where a task has one right answer; the cost was {cost}."


def side_by_side(value: float, bound: float, places: int = 2) -> tuple[str, str]:
    """Spell two numbers with enough digits to show which is the lower."""
    while places < 12 and value != bound and round(value, places) == round(bound, places):
        places += 1
    return f"{value:.{places}f}", f"{round(bound, 12):g}"


def _groups(batch: Batch, finals: Sequence[str | None] | None) -> str:
    sizes = Counter(idea for idea in batch.idea_of if idea is not None)
    said = {}
    for idea, final in zip(batch.idea_of, finals or (), strict=False):
        if final and idea is not None and idea not in said:
            said[idea] = _quoted(Truncator(final).chars(FINAL_CHARACTERS))
    if len(sizes) == 1:
        everyone = apnumber(sizes[0]) if batch.unread else "both" if sizes[0] == 2 else "all"
        return f"{everyone} say {said[0]}" if said else f"{everyone} give the same answer"
    if not said:
        return _sizes(sizes)
    named = [idea for idea in sorted(sizes) if idea in said][:NAMED_IDEAS]
    parts = [_count(sizes[idea], f"says {said[idea]}", f"say {said[idea]}") for idea in named]
    others = sum(size for idea, size in sizes.items() if idea in said and idea not in named)
    if others:
        parts.append(_count(others, "says something else", "say other things"))
    unnamed = sum(size for idea, size in sizes.items() if idea not in said)
    if unnamed and batch.compared_by == "answer":
        parts.append(_count(unnamed, "states no final answer", "state no final answer"))
    elif unnamed:
        parts.append(_count(unnamed, "gives another value", "give other values"))
    return str(get_text_list(parts, "and"))


def _quoted(final: str) -> str:
    """Quote a final answer that would run into the list that it stands in."""
    return f"“{final}”" if ", " in final or " and " in final else final


def _sizes(sizes: Counter[int]) -> str:
    alone = sum(size == 1 for size in sizes.values())
    if alone == len(sizes):
        return "no two are the same"
    shared = [str(apnumber(size)) for _, size in sorted(sizes.items()) if size > 1]
    if len(shared) == 1:
        groups = f"{shared[0]} are the same"
    elif len(shared) <= NAMED_IDEAS:
        groups = f"there are groups of {get_text_list(shared, 'and')}"
    else:
        groups = f"there are {apnumber(len(shared))} groups, the largest of {shared[0]}"
    return f"{groups}, and {_count(alone, 'stands', 'stand')} alone" if alone else groups


def _count(count: int, singular: str, plural: str) -> str:
    return f"{apnumber(count)} {singular if count == 1 else plural}"


def _how_alike(batch: Batch) -> str:
    """A batch can converge with a second idea, and is then not said to hold only one."""
    if not verdicts.answers_agree(batch):
        # Other words need not be another answer.
        is_by_wording = batch.compared_by == "wording"
        return "The answers are worded differently" if is_by_wording else "The answers differ"
    if batch.ideas == 1:
        return f"The answers{' that were read' if batch.unread else ''} are the same"
    # Idea 0 is the largest.
    if 2 * batch.idea_of.count(0) > batch.read_count:
        return "Most of the answers are the same"
    return "The answers are alike, but not all the same"


def _measure(batch: Batch) -> str:
    comparer = comparers.named(batch.compared_by or "")
    found, needed = side_by_side(
        100 * (batch.agreement or 0), 100 * (batch.agreement_needed or 0), 0
    )
    # An outdated batch of prose still has its mean similarity.
    if comparer.is_exact or batch.sure is not None:
        whom = "those read" if batch.unread else "them"
        return f"the largest idea holds {found}% of {whom}, where {needed}% counts as agreement"
    return (
        f"on average, two of them are {found}% alike in {comparer.title}, "
        f"where {needed}% counts as agreement"
    )


def _why_collapsed(batch: Batch) -> str:
    score, threshold = side_by_side(batch.vendi_score, batch.diversity_threshold)
    if not verdicts.is_below_threshold(batch):
        return f"The sender flagged this batch as collapsed, with a Vendi score of {score}."
    below = f"the Vendi score of {score} is below the threshold of {threshold}"
    if batch.is_collapsed_ours is False:
        return f"The sender flagged this batch as collapsed: {below}."
    return f"The batch has collapsed: {below}."


def _why_unmeasured(batch: Batch) -> str:
    if verdicts.stopped_unseen(batch):
        return "The sender stopped asking early and sent no responses, so diversity is unknown."
    if not batch.failed:
        asked = "Only one student" if batch.size else "No student"
        return f"{asked} took part, and it takes two to measure diversity."
    marks = (batch.facts or {}).get("cut_off")
    cut_off = sum(bool(marks[position]) for position in batch.failed) if marks else 0
    if cut_off == len(batch.failed):
        what = f"{'was' if cut_off == 1 else 'were'} cut off"
    else:
        what = "failed or were cut off" if cut_off else "failed"
    return (
        f"{len(batch.failed)} of {batch.size} answers {what}, "
        "and it takes two to measure diversity."
    )
