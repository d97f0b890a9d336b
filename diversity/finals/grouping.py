"""Groups the responses of a batch by their final answers, and knows when not to."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

from diversity.comparers.base import Ideas
from diversity.finals.equality import are_equal
from diversity.finals.labels import look_unrelated, read_label
from diversity.finals.phrases import read_whole
from diversity.finals.question import Question, question_of
from diversity.finals.readers import read_final, read_given
from diversity.finals.readers.base import Final, Rule
from diversity.finals.value import Kind, Value

# A value is held against only this many of the largest groups, so that work grows as a batch does.
MOST_COMPARED = 32


def group_by_final_answer(
    texts: Sequence[str],
    prompt: str = "",
    marker: str = "",
    given: Sequence[str | None] | None = None,
    force: bool = False,
) -> Ideas | None:
    """Group answers by their finals, or return None if finals cannot tell them apart.

    The texts are usable answers without their reasoning. `given` holds the sender's own finals by
    position, which win over those in the texts, and `marker` is what finals follow in this domain.

    More than half of the responses must have a final. Each of the others is then an idea of its
    own, shared only with its exact copies. With `force`, one final is enough.
    """
    if given is not None and len(given) != len(texts):
        raise ValueError(f"there are {len(texts)} texts but {len(given)} given answers")
    question = question_of(prompt)
    finals = _finals(texts, question, marker, given, force)
    stated = [final for final in finals if final]
    if not stated:
        return None
    is_marked = any(final.is_marked for final in stated)
    groups = _Groups([final.value for final in stated], question)
    # Where a person has said what the answers are, they are terms, and have no synonyms.
    is_named = force or any(final.is_given for final in stated)
    if not force and not _are_enough(stated, len(texts)):
        return None
    may_be_reworded = any(_may_be_reworded(*pair) for pair in groups.doubts)
    if not (force or is_marked) and may_be_reworded:
        return None
    keys: list[Hashable] = [
        groups.number_of[final.value] if final else text.strip()
        for text, final in zip(texts, finals, strict=True)
    ]
    return replace(
        Ideas.from_keys("answer", keys, [final and final.value.shown for final in finals]),
        read_by=tuple(final and final.rule.value for final in finals),
        spans=tuple(
            final and final.span_in(text) for text, final in zip(texts, finals, strict=True)
        ),
        is_in_doubt=not groups.are_all_compared
        or any(not (is_named and _are_other_words(*pair)) for pair in groups.doubts),
    )


def _finals(
    texts: Sequence[str],
    question: Question,
    marker: str,
    given: Sequence[str | None] | None,
    force: bool,
) -> list[Final | None]:
    """Read each final. Return none at all as soon as it is clear that too few have one."""
    finals: list[Final | None] = []
    read: dict[str, Final | None] = {}
    missing = 0
    for at, text in enumerate(texts):
        own = read_given(given[at], question) if given else None
        if not own and text not in read:
            read[text] = read_final(text, question, marker, expects_value=force)
        finals.append(own or read[text])
        missing += finals[-1] is None
        if 2 * missing > len(texts) and not force:
            return []
    if not missing or question.options or question.asks_for_quantity:
        return finals
    if any(final and final.value.kind is not Kind.LABEL for final in finals):
        # The others show that the task has a final answer, so a plainer statement will do.
        return [
            final or read_final(text, question, expects_value=True)
            for text, final in zip(texts, finals, strict=True)
        ]
    # A response that is only a line like those that the others mark has left out the marker.
    marked = {len(final.written.split()) for final in finals if final and final.is_marked}
    return [
        final or (_bare_line(text, question) if len(text.split()) in marked else None)
        for text, final in zip(texts, finals, strict=True)
    ]


def _bare_line(text: str, question: Question) -> Final | None:
    value = None if "\n" in text.strip() else read_whole(text, question)
    return value and Final(value, Rule.BARE, text.strip())


class _Groups:
    """Values in groups whose members all equal each other: `5` joins `5 km` or `5 m`, not both."""

    def __init__(self, values: list[Value], question: Question) -> None:
        self.number_of: dict[Value, int] = {}
        # The pairs from two groups that are not shown to differ.
        self.doubts: list[tuple[Value, Value]] = []
        members: list[list[Value]] = []
        first_with_key: dict[Hashable, int] = {}
        # The most frequent go first, so that the order of the responses matters little.
        for value, _ in Counter(values).most_common():
            number, doubted = len(members), []
            candidates = [*range(min(number, MOST_COMPARED))]
            if first_with_key.get(value.key, 0) >= MOST_COMPARED:
                candidates.append(first_with_key[value.key])
            for at in candidates:
                group = members[at]
                equal = are_equal(value, group[0], question)
                if equal and all(are_equal(value, other, question) for other in group[1:]):
                    number = at
                    break
                if equal is not False:
                    doubted.append(group[0])
            if number == len(members):
                members.append([])
                self.doubts += [(value, one) for one in doubted]
            members[number].append(value)
            self.number_of[value] = number
            first_with_key.setdefault(value.key, number)
        self.are_all_compared = len(members) <= MOST_COMPARED + 1


def _are_other_words(a: Value, b: Value) -> bool:
    has_label = Kind.LABEL in (a.kind, b.kind) and Kind.OPTION not in (a.kind, b.kind)
    return has_label and look_unrelated(read_label(a.shown), read_label(b.shown))


def _may_be_reworded(a: Value, b: Value) -> bool:
    """Whether this is a doubt that the meaning of short answers may settle."""
    return Kind.LABEL in (a.kind, b.kind) and not _are_other_words(a, b)


def _are_enough(stated: list[Final], responses: int) -> bool:
    # A label is easily said in a way that we do not read, so its absence shows nothing.
    firm = [one for one in stated if one.value.kind is not Kind.LABEL or one.is_given]
    return len(stated) == responses or 2 * len(firm) > responses
