"""What a reader of final answers is given, and what it gives back."""

import re
from collections.abc import Callable
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from diversity.finals.markers import Marker, Sign, markers_in
from diversity.finals.question import Question
from diversity.finals.value import Value

HEAD, _TAIL = 2000, 10_000
MOST_BARE_WORDS = 3
# A batch is compared and then graded, so what was read of this many responses is kept.
REMEMBERED = 256
_ENDING = 160
_FENCE = re.compile(r"```[^\n`]*+\n(.*?)(?:```|\Z)", re.DOTALL)
_DRAWING = re.compile(r"\[asy\](?:(?!\[/?asy\]).)*+\[/asy\]", re.DOTALL)
_JSON = re.compile(r"\s*+(?:\{\s*+[\"']|\[\s*+[\"'{]|\[\]|null\s*$)")
_CODE = re.compile(
    r"\n[ \t]*+(?:(?:def|class) \w+[(:]|return\b[^\n]*+(?<![a-z][.,])(?:\n|$)|import [\w.]+\n"
    r"|from [\w.]+ import |#include|(?:const|let|var|int) \w+ ?=[^\n]*;|function \w*\(|print\("
    r"|(?:SELECT|UPDATE|DELETE|INSERT)\s[^\n:]|SELECT\n"
    r"|(?:for|if|while) [^\n]*+(?<=[:{])\n[ \t])"
)


# Weaker signs, which count only at the end of a text that has no closing stop and no LaTeX.
_LIKE_CODE = re.compile(
    r"\b(?!max|min|gcd|lcm|sqrt|sin|cos|tan|log|exp)[A-Za-z]*[a-z]{3}[(_][\w)]|[A-Z]{3}\(|`"
    r"|\b[a-z]+\.[a-z]{2}|==|:=|<- | \| [a-z]| -[a-z] |[;}]$|\nAction:"
    r"|\n(?:select|update|delete|from|for|local|def)\s"
)


class Rule(StrEnum):
    """What found a final answer, from the strongest evidence to the weakest."""

    SENDER = "sender"
    OWNERS_MARKER = "owner's marker"
    BOX = "box"
    TAG = "tag"
    MARKER_LINE = "marker line"
    BARE = "bare answer"
    CONCLUSION = "conclusion"


class Final(NamedTuple):
    value: Value
    rule: Rule
    written: str
    """The piece of the response that it was read from."""
    lead: str = ""
    """What stands just before that, which tells it from its repetitions."""

    @property
    def is_marked(self) -> bool:
        return self.rule not in (Rule.BARE, Rule.CONCLUSION)

    @property
    def is_given(self) -> bool:
        return self.rule in (Rule.SENDER, Rule.OWNERS_MARKER)

    def span_in(self, text: str) -> tuple[int, int] | None:
        if self.rule is Rule.SENDER:
            return None
        # A sentence may have been put together from several lines.
        pieces = (self.lead, self.written), ("", self.written), ("", self.value.shown)
        for lead, piece in pieces:
            if piece and (start := text.rfind(lead + piece)) >= 0:
                return start + len(lead), start + len(lead + piece)
        return None


class Response:
    """A text without its reasoning, and what several readers need to know of it."""

    def __init__(
        self, text: str, question: Question, owners_marker: str, expects_value: bool
    ) -> None:
        self.text = text
        self.question = question
        self.owners_marker = owners_marker
        self.expects_value = expects_value
        ends = text if len(text) <= HEAD + _TAIL else f"{text[:HEAD]}\n\n{text[-_TAIL:]}"
        self.prose, self.markers, self.working_ends_at = _surveyed(ends)
        # Beside a program, only a marked answer counts.
        self.may_state_answer = bool(self.prose) and not ("\0" in self.prose and "```" in text)

    @property
    def may_be_code(self) -> bool:
        """A command or a query often ends in a number, which concludes nothing."""
        ending = "\n" + self.text[-_ENDING:].strip()
        is_sentence = ending.endswith((".", "!", "。", "*")) or "\\" in ending or "$" in ending
        return not is_sentence and bool(_LIKE_CODE.search(ending))


Reader = Callable[[Response], Final | None]


@lru_cache(REMEMBERED)
def _surveyed(text: str) -> tuple[str, tuple[Marker, ...], int]:
    """Return a text without its programs, its markers, and where its working ends."""
    prose = _DRAWING.sub("", text) if "[" in text else text
    prose = (_FENCE.sub(_unfenced, prose) if "`" in prose else prose).strip()
    if _JSON.match(text) or is_bare_code(prose):
        return "", (), 0
    markers = tuple(markers_in(prose))
    # What stands before a heading such as "Answer:" is working, whatever follows it.
    headings = [one.start for one in markers if one.sign is Sign.HEADED]
    return prose, markers, headings[0] if headings else 0


def is_bare_code(text: str) -> bool:
    return bool(_CODE.search("\n" + text))


def _unfenced(fence: re.Match[str]) -> str:
    """Keep a value in a fence, and leave a mark in the place of a program."""
    content = fence[1].strip()
    return content if len(content) < 40 and not re.search(r"[\n=({]", content) else "\0"
