"""Sets a model's thinking apart from its answer, and drops what follows the end of its turn."""

import re
from typing import NamedTuple

__all__ = ["Parts", "split_reasoning"]


class Parts(NamedTuple):
    """A response, taken apart."""

    reasoning: str
    answer: str
    is_cut_off: bool
    """The response ended before its answer began. The answer is then empty."""


_NAMES = "think", "thinking", "thought", "thoughts", "reasoning", "reflection", "scratchpad"
_CLOSER_OF = {f"<{name}>": f"</{name}>" for name in (*_NAMES, "seed:think", "inner_monologue")} | {
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
}
_NEAR = 2000
_TAGS = [*_CLOSER_OF, *_CLOSER_OF.values()]
_TAG_OR_FENCE = re.compile("|".join(["```", *map(re.escape, _TAGS)]), re.IGNORECASE | re.ASCII)
# One pattern for each first character: the engine then skips ahead to that character.
_HINTS = [
    (first, re.compile(re.escape(first) + f"(?ai:{'|'.join(re.escape(t[1:]) for t in tags)})"))
    for first in "<[◁"
    for tags in [[tag for tag in _TAGS if tag[0] == first]]
]
_ANSWER_TAG = re.compile(r"<answer>", re.IGNORECASE)
_ANSWER_WRAPPER = re.compile(r"<\|(?:(?:begin|end)_of_solution|(?:START|END)_RESPONSE)\|>")
# What follows a tag that is spoken of, rather than used.
_NAMED = re.compile(r" (?:tags?|tokens?|blocks?|is an?)\b")
_MID_SENTENCE = re.compile(r"[`'\",.)](?!`)| [a-z]+ [a-z]")
_MARKUP_SAMPLE = re.compile(r"<\w+>\w{1,20}</\w+> [^\n<]{0,80}<(?!answer|think)/?\w+>")

_CHANNEL_HEAD = re.compile(r"<\|channel\|>(\w*+).{0,200}?<\|message\|>")
_CHANNEL_END = re.compile(r"<\|(?:end|return|call|start)\|>")
_CHANNEL_START = re.compile(r"\s*+(?:<\|start\|>assistant)?<\|channel\|>")
# What is left of the channels when a server drops the special tokens.
_BARE_CHANNEL = re.compile(r"analysis(?=[A-Z][a-z ])")
_BARE_FINAL = "assistantfinal"

_END_TOKEN = re.compile(
    r"<(?:\|(?:im_end|im_start|endoftext|end_of_text|eot_id|eom_id|eot|end|END_OF_TURN_TOKEN)\|"
    r"|/s|eos|eoa|end_of_turn|｜end▁of▁sentence｜)>"
)
_QUESTION = re.compile(r"\n(Q|Question|Problem|Input|Human|User|问题)[:：] ?([^\n]{0,60})")
_CUE = re.compile(r"(?:A|Answer|Solution|Output|Assistant|答案?)[:：]")
_THINKING = "Thinking: "
_SIGNATURE = re.compile(r"\nSignature: \S++\n\n")


def split_reasoning(text: str, prompt: str = "") -> Parts:
    """Return a response's reasoning and its answer. A text without reasoning is all answer.

    A tag counts where a model would write it: it opens at the start of a line, outside code. A
    closing tag alone counts too, since many chat templates put the opening one in the prompt.

    The answer stops at a model's end token, or where it starts the next question of `prompt`.
    """
    parts = _split(text)
    answer = _before_end_token(parts.answer) if "<" in parts.answer else parts.answer
    if prompt and _CUE.match(prompt.rstrip().rpartition("\n")[2]):
        answer = _before_next_question(answer, "\n" + prompt[-5 * _NEAR :])
    return parts if answer is parts.answer else Parts(parts.reasoning, answer, not answer)


def _before_end_token(text: str) -> str:
    strikes_through = "<s>" in text
    in_code, position = False, 0
    for token in _END_TOKEN.finditer(text):
        in_code ^= bool(text.count("```", position, token.start()) % 2)
        position = token.end()
        is_last = position == len(text) or text.startswith(("<|", token[0]), position)
        is_named = _NAMED.match(text, position) or _MID_SENTENCE.match(text, position)
        is_markup = (strikes_through and token[0] == "</s>") or not token.start()
        if not is_markup and (is_last or not (in_code or is_named)):
            return text[: token.start()].rstrip()
    return text


def _before_next_question(text: str, prompt: str) -> str:
    """A base model that has answered goes on to make up a question like those of its prompt."""
    asked = {(label, words.strip()) for label, words in _QUESTION.findall(prompt)}
    labels = {label for label, _ in asked}
    for question in _QUESTION.finditer(text, len(text) - len(text.lstrip())):
        if question[1] in labels and (question[1], question[2].strip()) not in asked:
            return text[: question.start()].rstrip()
    return text


def _split(text: str) -> Parts:
    if text.startswith(_THINKING) and "\n\n" in text.rstrip():
        # As promptfoo writes it. Only a signature shows that the thinking has more paragraphs.
        rest = text.removeprefix(_THINKING)
        pieces = _SIGNATURE.split(rest, maxsplit=1)
        reasoning, answer = pieces if len(pieces) > 1 else rest.split("\n\n", 1)
        return _parts([reasoning], [answer])
    if text.startswith("analysis") and (_BARE_CHANNEL.match(text) or _BARE_FINAL in text):
        reasoning, _, answer = text.removeprefix("analysis").partition(_BARE_FINAL)
        return _parts([reasoning], [answer])
    if "|" in text and _CHANNEL_START.match(text):
        return _split_channels(text)
    for first, hint in _HINTS:
        if first in text and hint.search(text):
            return _split_tags(text)
    return Parts("", text, False)


def _parts(thoughts: list[str], answers: list[str]) -> Parts:
    reasoning = "\n\n".join(filter(None, map(str.strip, thoughts)))
    # Blank lines go, but the first line keeps its indent, which matters in code.
    answer = "\n\n".join(_trimmed(piece) for piece in answers if piece.strip())
    return Parts(reasoning, answer, not answer)


def _trimmed(piece: str) -> str:
    words = piece.lstrip()
    _, newline, indent = piece[: len(piece) - len(words)].rpartition("\n")
    return (indent if newline else "") + words.rstrip()


def _split_channels(text: str) -> Parts:
    thoughts: list[str] = []
    answers: list[str] = []
    _, *pieces = _CHANNEL_HEAD.split(text)
    for channel, message in zip(pieces[::2], pieces[1::2], strict=True):
        body = _CHANNEL_END.split(message, maxsplit=1)[0]
        (thoughts if channel == "analysis" else answers).append(body)
    return _parts(thoughts, answers)


def _split_tags(text: str) -> Parts:
    if _MARKUP_SAMPLE.match(text):
        return Parts("", text, False)
    thoughts: list[str] = []
    answers: list[str] = []
    closer = ""  # The tag that ends the block we are in.
    start = 0  # Where the present block, or the present piece of the answer, began.
    in_code = False
    mentioned: set[str] = set()
    for match in _TAG_OR_FENCE.finditer(text):
        tag = match[0].lower()
        if closer:
            if tag == closer and not _is_quoted(text, match):
                thoughts.append(text[start : match.start()])
                closer, start = "", match.end()
        elif tag == "```":
            in_code = not in_code
        elif tag in _CLOSER_OF:
            if not in_code and _opens(text, match, start):
                answers.append(text[start : match.start()].removeprefix("\ufeff"))
                closer, start = _CLOSER_OF[tag], match.end()
            else:
                mentioned.add(_CLOSER_OF[tag])
        elif tag not in mentioned and _closes_alone(text, match):
            # Thinking often leaves a fence open.
            if in_code and text.count("```", match.end(), match.end() + _NEAR) % 2:
                continue
            in_code = False
            thoughts += [*answers, text[start : match.start()]]
            answers, start = [], match.end()
    if not start:
        return Parts("", text, False)
    if closer:
        # Some models go from thinking to <answer> and forget the closing tag.
        answer = _ANSWER_TAG.search(text, start)
        if not answer or not text.rstrip().lower().endswith("</answer>"):
            return _parts([*thoughts, *answers, text[start:]], [])
        thoughts.append(text[start : answer.start()])
        start = answer.start()
    return _parts(thoughts, [*answers, _ANSWER_WRAPPER.sub("", text[start:])])


def _opens(text: str, tag: re.Match[str], piece_start: int) -> bool:
    before = text[max(piece_start, tag.start() - 40) : tag.start()].rstrip(" \t\ufeff")
    starts_line = not before or before.endswith(("\n", "\r"))
    return starts_line and not _NAMED.match(text, tag.end())


def _is_quoted(text: str, tag: re.Match[str]) -> bool:
    before, after = text[tag.start() - 1 : tag.start()], text[tag.end() : tag.end() + 2]
    return before in ("`", '"', "'") and after[:1] == before and after != "``"


def _closes_alone(text: str, tag: re.Match[str]) -> bool:
    if text.endswith("\n", 0, tag.start()):
        return True
    return not (_NAMED.match(text, tag.end()) or _MID_SENTENCE.match(text, tag.end()))
