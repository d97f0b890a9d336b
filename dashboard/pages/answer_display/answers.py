"""A batch's phase responses, prepared for reading on its page and in the admin."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from dashboard import comparers
from dashboard.batches import canonical
from dashboard.batches.models import Batch
from dashboard.pages.answer_display.passages import Passage, Taken, final_answer, taken_from
from dashboard.pages.answer_display.time_budget import TimeBudget
from diversity.reasoning import Parts, split_reasoning
from diversity.records import REDACTION_MARKERS

VIEWS = {"answers": "Formatted", "typed": "As typed", "diff": "Differences"}
CHARACTERS_AN_ANSWER = 12_000
CHARACTERS_A_PROMPT = 1_200
MOST_BLOCKS = 60
# A batch up to this size has its folds filled at once, where the browser's search finds them.
SMALL_ANSWERS, SMALL_CHARACTERS = 12, 20_000

_SHOWN_APART = {"student", "response", "prompt", "error", "context_blocks"}
# The fact that each of these fields gives. A field that could not be read is listed as sent.
_FACT_OF_FIELD = {
    **{name: name for name in ("correct", "reward", "input_tokens", "output_tokens", "cost")},
    "usage": "output_tokens",
}
# An idea's folded answers are listed by name up to this many; the rest are one more fold.
LISTED_ANSWERS = 5
# Ideas are opened until their texts fill the page. A card counts for some characters itself.
CHARACTERS_A_PAGE, CHARACTERS_A_CARD = 45_000, 1_500
FEWEST_OPEN = 6


class Reading:
    """One batch as one request reads it."""

    def __init__(self, batch: Batch, view: str = "answers", is_whole: bool = False) -> None:
        self.batch, self.content = batch, canonical.content_of(batch)
        self.view = "answers" if view == "diff" and self.promoted is None else view
        self.room = None if is_whole else CHARACTERS_AN_ANSWER
        self.url = batch.get_absolute_url()
        self.time_budget = TimeBudget()

    @cached_property
    def answers(self) -> list["Answer"]:
        """Once retention has taken the texts, only each student's name and facts are left."""
        if self.content:
            phases = self.content.phase_responses
        else:
            names = self.batch.students if self.batch.has_responses else []
            phases = [{"student": name, "response": None} for name in names]
        return [Answer(self, position, phase) for position, phase in enumerate(phases)]

    @cached_property
    def promoted(self) -> str | None:
        """What differences are shown against."""
        text = canonical.promoted_response(self.batch, self.content) if self.content else None
        return split_reasoning(text).answer if text and len(self.batch.students) > 1 else None

    @property
    def views(self) -> dict[str, str]:
        return {name: title for name, title in VIEWS.items() if name != "diff" or self.promoted}

    @property
    def is_exact(self) -> bool:
        name = self.batch.compared_by
        return name is not None and comparers.named(name).is_exact

    @cached_property
    def is_small(self) -> bool:
        characters = sum(
            len(str(value)) for a in self.answers[:SMALL_ANSWERS] for value in a.phase.values()
        )
        return len(self.answers) <= SMALL_ANSWERS and characters <= SMALL_CHARACTERS

    @property
    def prompt(self) -> Passage | None:
        text = self.content.prompt if self.content else ""
        return self.passage(text, "prompt", room=CHARACTERS_A_PROMPT) if text else None

    @property
    def other_response(self) -> Passage | None:
        """The promoted answer, where it is no student's."""
        text = self.content and self.content.response
        return self.passage(text, "response") if text else None

    def passage(
        self, text: str, part: str, position: int | None = None, room: int = CHARACTERS_AN_ANSWER
    ) -> Passage:
        phase = "" if position is None else position
        url = f"{self.url}text/?{urlencode({'part': part, 'phase': phase, 'view': self.view})}"
        is_typed = self.view == "typed" or (self.view == "diff" and part == "response")
        is_code = part == "response" and self.batch.compared_by == "code"
        return Passage(text, url, self.time_budget, self.room and room, is_typed, is_code)


@dataclass(eq=False)
class Answer:
    reading: Reading
    position: int
    phase: dict[str, Any]

    @property
    def student(self) -> str:
        return str(self.phase["student"])

    @property
    def url(self) -> str:
        return f"{self.reading.url}answers/{self.position}/"

    @property
    def text(self) -> str:
        return self.phase["response"] or ""

    @cached_property
    def parts(self) -> Parts:
        """The reasoning, from the text and from a field of its own, and the answer without it."""
        parts, sent = split_reasoning(self.text), self.phase.get("reasoning")
        thoughts = [sent if isinstance(sent, str) else "", parts.reasoning]
        return parts._replace(reasoning="\n\n".join(dict.fromkeys(filter(str.strip, thoughts))))

    @cached_property
    def passage(self) -> Passage:
        text = self.text if self.reading.view == "typed" else self.parts.answer
        return self.reading.passage(text, "response", self.position)

    @cached_property
    def asides(self) -> list[tuple[str, Passage]]:
        """What is folded beside the answer. As typed, the text holds its own reasoning."""
        is_typed = self.reading.view == "typed"
        reasoning = self.phase.get("reasoning") if is_typed else self.parts.reasoning
        texts = {"prompt": self.phase.get("prompt"), "reasoning": reasoning}
        return [
            (part, self.reading.passage(text, part, self.position))
            for part, text in texts.items()
            if isinstance(text, str) and text.strip()
        ]

    @property
    def is_selected(self) -> bool:
        return self.position == self.reading.batch.selected_index

    @property
    def is_failed(self) -> bool:
        return self.position in self.reading.batch.failed

    @property
    def is_cut_off(self) -> bool:
        return bool(self.fact("cut_off"))

    @property
    def idea(self) -> int | None:
        """The number of its idea, from 1."""
        idea_of = self.reading.batch.idea_of
        return None if not idea_of or idea_of[self.position] is None else idea_of[self.position] + 1

    @property
    def is_unread(self) -> bool:
        return bool(self.reading.batch.unread) and self.idea is None and not self.is_failed

    @property
    def taken(self) -> Taken | None:
        content = self.reading.content
        found = content.readings[self.position] if content and content.readings else None
        return taken_from(self.text, *found) if found else None

    @property
    def correct(self) -> bool | None:
        correct: bool | None = self.fact("correct")
        return correct

    @property
    def final(self) -> str:
        content = self.reading.content
        return (content and content.finals and content.finals[self.position]) or ""

    @property
    def failure(self) -> Any:
        if not self.reading.content:
            return "There was no usable answer."
        if self.text.strip() in REDACTION_MARKERS:
            return "The answer was redacted."
        if self.parts.reasoning and not self.parts.answer and not self.phase.get("error"):
            return "The response ended while the model was still reasoning."
        if self.is_cut_off and not self.phase.get("error"):
            return "The response reached its limit of tokens before it stated an answer."
        return self.phase.get("error") or "The student gave no answer."

    @property
    def has_differences(self) -> bool:
        is_promoted = self.is_selected and self.parts.answer == self.reading.promoted
        return self.reading.view == "diff" and not (is_promoted or self.is_failed)

    @cached_property
    def differences(self) -> list[tuple[str, str]] | None:
        """None once the request's time is spent; they are then fetched on request."""
        from dashboard.pages.answer_display.diffs import diff

        if self.reading.time_budget.is_spent:
            return None
        room = self.reading.room and self.reading.room // min(len(self.reading.answers) - 1, 4)
        return list(diff(self.reading.promoted or "", self.parts.answer, room))

    @property
    def has_more_differences(self) -> bool:
        return self.differences is None or any(kind == "left-out" for kind, _ in self.differences)

    @property
    def facts(self) -> list[tuple[str, str]]:
        reward = self.fact("reward")
        is_marked = self.taken and self.taken.text == self.final
        is_by_final = self.reading.batch.compared_by == "answer" and not is_marked
        found = [
            ("Final answer", final_answer(self.final) if is_by_final else ""),
            ("Reward", "" if reward is None else f"{reward:,.10g}"),
            ("Tokens", tokens(self.fact("input_tokens"), self.fact("output_tokens"))),
            ("Cost", dollars(self.fact("cost"))),
        ]
        return [(name, value) for name, value in found if value]

    @property
    def details(self) -> list[tuple[str, Any]]:
        """The phase's other fields. Context blocks have a table of their own."""
        shown = {field for field, name in _FACT_OF_FIELD.items() if self.fact(name) is not None}
        shown |= _SHOWN_APART | {part for part, _ in self.asides}
        return [(key, value) for key, value in self.phase.items() if key not in shown][:20]

    @property
    def blocks(self) -> Iterable[tuple[str, Any]]:
        """The context that the student saw. Only blocks sent as an object have names."""
        blocks = self.phase.get("context_blocks") or {}
        if isinstance(blocks, dict):
            return blocks.items()
        return [("", block) for block in (blocks if isinstance(blocks, list) else [blocks])]

    def fact(self, name: str) -> Any:
        return self.reading.batch.fact(name)[self.position]


def tokens(read: int | None, written: int | None) -> str:
    counts = {"in": read, "out": written}
    return ", ".join(f"{count:,} {way}" for way, count in counts.items() if count is not None)


def dollars(cost: float | None) -> str:
    """Write a cost in cents, or to two digits where it is a small part of one."""
    if cost is None:
        return ""
    return f"${cost:,.2f}" if cost >= 0.1 or not cost else f"${Decimal(f'{cost:.1e}'):f}"


def context_table(answers: list[Answer]) -> list[tuple[str, Any, list[Answer]]]:
    """Return the name and the value of each version of each context block, and who saw it."""
    rows: dict[tuple[str, str], tuple[str, Any, list[Answer]]] = {}
    for answer in answers:
        for key, value in answer.blocks:
            if (key, str(value)) in rows or len(rows) < MOST_BLOCKS:
                *_, seen_by = rows.setdefault((key, str(value)), (key, value, []))
                if answer not in seen_by[-1:]:
                    seen_by.append(answer)
    return [rows[name] for name in sorted(rows)]


@dataclass
class Group:
    """An idea; or the unread answers; or the failed ones; or an unmeasured batch's usable one."""

    # The selected answer first, since the first is the one that is shown in full.
    answers: list[Answer]
    is_open: bool = True

    @property
    def first(self) -> Answer:
        return self.answers[0]

    @property
    def says(self) -> str:
        return final_answer(next((answer.final for answer in self.answers if answer.final), ""))

    @property
    def listed(self) -> list[Answer]:
        folded = self._folded
        # A fold for one more answer would take as much room as the answer's own line.
        return folded if len(folded) <= LISTED_ANSWERS + 1 else folded[:LISTED_ANSWERS]

    @property
    def unlisted(self) -> list[Answer]:
        return self._folded[len(self.listed) :]

    @property
    def _folded(self) -> list[Answer]:
        return self.answers[1:] if self.is_open else self.answers


def groups_of(reading: Reading) -> list[Group]:
    """Return the ideas, largest first, and then whatever was not compared."""
    found = defaultdict(list)
    for answer in sorted(reading.answers, key=lambda answer: not answer.is_selected):
        found[answer.is_failed, answer.is_unread, answer.idea or 0].append(answer)
    groups = [Group(found[key]) for key in sorted(found)]
    characters = 0
    for number, group in enumerate(groups, 1):
        if characters <= CHARACTERS_A_PAGE or number <= FEWEST_OPEN:
            characters += CHARACTERS_A_CARD + group.first.passage.length_shown
        fits = characters <= CHARACTERS_A_PAGE or number <= FEWEST_OPEN
        group.is_open = fits or group.first.idea is None or group.first.is_selected
    return groups
