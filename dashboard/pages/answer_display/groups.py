"""Lays a batch's answers out by idea, and chooses how many of them a page opens."""

from collections import defaultdict
from dataclasses import dataclass

from dashboard.pages.answer_display.answers import Answer, Reading
from dashboard.pages.answer_display.passages import final_answer

# An idea's folded answers are listed by name up to this many; the rest are one more fold.
LISTED_ANSWERS = 5
# Ideas are opened until their texts fill the page. A card counts for some characters itself.
CHARACTERS_A_PAGE, CHARACTERS_A_CARD = 45_000, 1_500
FEWEST_OPEN = 6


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
