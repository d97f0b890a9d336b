"""Groups the responses of a batch by their final answers, and knows when not to."""

from collections import Counter
from collections.abc import Hashable, Sequence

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

# A response's text, and the final answer that its sender gave.
_Said = tuple[str, str | None]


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
    responses = list(zip(texts, given or [None] * len(texts), strict=True))
    copies = Counter(responses)
    finals = _finals(copies, question, marker, force)
    stated = {said: final for said, final in finals.items() if final}
    if not stated or not (force or _are_enough(stated, copies)):
        return None
    votes: Counter[Value] = Counter()
    for said, final in stated.items():
        votes[final.value] += copies[said]
    groups = _Groups(votes, question)
    is_marked = force or any(final.is_marked for final in stated.values())
    if not is_marked and any(_may_be_reworded(*pair) for pair in groups.doubts):
        return None
    # Where a person has said what the answers are, they are terms, and have no synonyms.
    is_named = force or any(final.is_given for final in stated.values())
    are_apart = all(is_named and _are_other_words(*pair) for pair in groups.doubts)
    rows = {
        (text, own): (
            (
                groups.number_of[final.value],
                final.value.shown,
                final.rule.value,
                final.span_in(text),
            )
            if final
            else (text.strip(), None, None, None)
        )
        for (text, own), final in finals.items()
    }
    keys, shown, rules, spans = zip(*map(rows.__getitem__, responses), strict=True)
    is_in_doubt = not (are_apart and groups.are_all_compared)
    return Ideas.from_keys(
        "answer", keys, shown, read_by=rules, spans=spans, is_in_doubt=is_in_doubt
    )


def _finals(
    copies: Counter[_Said], question: Question, marker: str, force: bool
) -> dict[_Said, Final | None]:
    """Read each final. Return none at all as soon as it is clear that too few have one."""
    finals: dict[_Said, Final | None] = dict.fromkeys(copies)
    missing, half = 0, copies.total() / 2
    for (text, given), count in copies.most_common():
        final = read_given(given, question) or read_final(
            text, question, marker, expects_value=force
        )
        finals[text, given] = final
        missing += 0 if final else count
        if missing > half and not force:
            return {}
    if not missing or question.options or question.asks_for_quantity:
        return finals
    stated = list(filter(None, finals.values()))
    shows_value = any(final.value.kind is not Kind.LABEL for final in stated)
    marked_lengths = {len(final.written.split()) for final in stated if final.is_marked}
    for text, given in [said for said, final in finals.items() if not final]:
        if shows_value:
            # The others show that the task has a final answer, so a plainer statement will do.
            finals[text, given] = read_final(text, question, expects_value=True)
        elif len(text.split()) in marked_lengths:
            # A lone line like those that the others mark has only left out the marker.
            finals[text, given] = _bare_line(text, question)
    return finals


def _bare_line(text: str, question: Question) -> Final | None:
    value = None if "\n" in text.strip() else read_whole(text, question)
    return value and Final(value, Rule.BARE, text.strip())


class _Groups:
    """Values in groups whose members all equal each other: `5` joins `5 km` or `5 m`, not both."""

    def __init__(self, votes: Counter[Value], question: Question) -> None:
        self.number_of: dict[Value, int] = {}
        # The pairs from two groups that are not shown to differ.
        self.doubts: list[tuple[Value, Value]] = []
        members: list[list[Value]] = []
        first_with_key: dict[Hashable, int] = {}
        # The most frequent go first, so that the order of the responses matters little.
        for value, _ in votes.most_common():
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


def _are_enough(stated: dict[_Said, Final], copies: Counter[_Said]) -> bool:
    # A label is easily said in a way that we do not read, so its absence shows nothing.
    firm = [
        said for said, one in stated.items() if one.value.kind is not Kind.LABEL or one.is_given
    ]
    return len(stated) == len(copies) or 2 * sum(copies[said] for said in firm) > copies.total()
