"""Counts the different suggestions in responses that are lists of them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from diversity.common.negation import NEGATION
from diversity.comparers.structure.json_text import find_json, may_hold_json
from diversity.differences.words import FUNCTION_WORDS, MARKS

FEWEST_ITEMS = 3
MOST_ITEMS = 5_000
# Two items are the same when they share this much of their words that carry meaning.
SAME_WORDS = 0.6
ITEM_CHARACTERS = 200
# An item is held against this many earlier ones for each of its words, which bounds the time.
_CANDIDATES = 8
_STEM = 6
_PROMPT_END = 600
# A longer prompt that asks for no list sets a problem, and a list is then its analysis.
_LONGEST_OPEN_QUESTION = 200

_ITEM = re.compile(
    r"^(?P<indent> {0,3}+)(?:\#{1,4}+ )?(?P<bold>\*\*)?"
    r"(?P<mark>\(?\d{1,3}+[.)](?= )|\d{1,3}+、|[-*•+](?= ))"
    r" *+(?P<text>\S.*)",
    re.MULTILINE,
)
_WITH_COMMAS = re.compile(r"(?:[\w'-]++(?: [\w'-]++){0,3}+(?:, |\.?$))++")
_TITLE_KEYS = ("title", "name", "idea", "suggestion", "item", "text")
_TITLE = re.compile(r"\*\*([^*]{2,80}+)\*\*|([^:]{2,60}?)(?:: | [-–—] )")
_NUMBERED = re.compile(r"(?:idea|option|suggestion|tip|use|name|item) #?\d+", re.IGNORECASE)
_ASIDE = re.compile(r"\([^()]*+\)")
_WORD = re.compile(rf"[\u3040-\u9fff]|(?:[^\W\u3040-\u9fff]++|[{MARKS}])++")
_ASKS_FOR_LIST = re.compile(
    r"\b(?:(?:^|(?<=[.?!:,] )|please |you |a )list\b|brainstorm"
    r"|(?:ideas|suggestions|uses|ways|names|tips|examples|reasons|options|titles|things)\b"
    r"|(?:name|suggest|recommend|give|give me|top) (?:some|several|a few|[2-9]|\d\d"
    r"|three|four|five|six|seven|eight|nine|ten|twelve|twenty)\b)",
    re.MULTILINE,
)
_ASKS_FOR_WORKING = re.compile(
    r"\b(?:steps?|how (?:many|much|do i|to)|solve|calculate|compute|prove|explain|recipe"
    r"|instructions)\b"
)
_STEP = re.compile(
    r"\W*+(?:step \d|first|then|next|finally|now|so|therefore|thus)\b|[^=\\]*+[=\\]",
    re.IGNORECASE,
)
# What stands before the reasons for one pick, or the parts of one answer.
_LEADS_TO_DETAILS = re.compile(
    r"\*\*|\b(?:why|because|steps?|break|breakdown|detail|features|here.s how)\b", re.IGNORECASE
)


class Item(NamedTuple):
    """One suggestion, in the words of the first response that made it."""

    text: str
    # The responses that made it, once for each time.
    given_by: list[int]


def distinct_items(prompt: str, texts: Sequence[str]) -> list[Item] | None:
    """Return the different items, most often given first, or None unless most texts are lists."""
    # Three items take several lines, or commas.
    if 2 * sum("\n" in text or "," in text for text in texts) <= len(texts):
        return None
    request = prompt[-_PROMPT_END:].lower()
    is_asked = bool(_ASKS_FOR_LIST.search(request))
    if is_asked or not prompt:
        texts = [_as_lines(text, is_asked) for text in texts]
    elif len(prompt) > _LONGEST_OPEN_QUESTION or _ASKS_FOR_WORKING.search(request):
        return None
    lists = [_items_in(text) if "\n" in text else [] for text in texts]
    if sum(map(len, lists)) > MOST_ITEMS or (is_asked and re.search(r"\bsteps\b", request)):
        return None
    if not is_asked:
        lists = [each if each and _stands_alone(each) else [] for each in lists]
    if 2 * sum(map(bool, lists)) <= len(texts):
        return None
    return _grouped(lists, _stems(request))


def _as_lines(text: str, is_asked: bool) -> str:
    """Rewrite a JSON array, or a line of short items with commas between, as a Markdown list."""
    if len(text) > MOST_ITEMS * ITEM_CHARACTERS:
        return text
    value = find_json(text, anywhere=False) if may_hold_json(text) else None
    if isinstance(value, dict):
        arrays = [each for each in value.values() if isinstance(each, list)]
        value = arrays[0] if len(arrays) == 1 else None
    elif value is None and is_asked and _WITH_COMMAS.fullmatch(text.strip()):
        value = re.split(r", (?:and )?", text.strip().removesuffix("."))
    names = [_title_in(item) for item in value] if isinstance(value, list) else []
    return "\n".join(f"- {name}" for name in names) if names and all(names) else text


def _title_in(item: object) -> str:
    if isinstance(item, dict):
        item = next((item[key] for key in _TITLE_KEYS if key in item), None)
    return " ".join(item.split()) if isinstance(item, str) else ""


def _items_in(text: str) -> list[re.Match[str]]:
    """Return the items of the outer list, unless they read as the steps of a working."""
    lines = list(islice(_ITEM.finditer(text), MOST_ITEMS + 1))
    numbered = [line for line in lines if len(line["mark"]) > 1]
    lines = numbered if len(numbered) >= FEWEST_ITEMS else lines
    outer = min((len(line["indent"]) for line in lines), default=0)
    items = [line for line in lines if len(line["indent"]) <= outer + 1]
    steps = sum(bool(_STEP.match(item["text"][:ITEM_CHARACTERS])) for item in items)
    return items if len(items) >= FEWEST_ITEMS and 3 * steps <= len(items) else []


def _stands_alone(items: list[re.Match[str]]) -> bool:
    """Whether the list is the response, and not the details of an answer given beside it."""
    text, start, end = items[0].string, items[0].start(), items[-1].end()
    return 2 * (end - start) > len(text) and not _LEADS_TO_DETAILS.search(text, 0, start)


def _grouped(lists: list[list[re.Match[str]]], asked: frozenset[str]) -> list[Item]:
    items: list[Item] = []
    number_of: dict[frozenset[str], int] = {}
    spelled: dict[str, frozenset[str]] = {}
    holding: dict[str, list[frozenset[str]]] = defaultdict(list)
    for position, lines in enumerate(lists):
        for line in lines:
            text = _name_of((line["bold"] or "") + line["text"], asked)
            words = _stems(_ASIDE.sub("", text))
            words = words - asked or words or frozenset([text.casefold()])
            # "Door stop" and "doorstops" have no word in common.
            letters = "".join(_WORD.findall(text.casefold())).removesuffix("s")
            words = spelled.setdefault(letters or text, words)
            if words not in number_of:
                near = (other for word in sorted(words) for other in holding[word])
                same = next((other for other in near if _are_same(words, other)), None)
                number_of[words] = len(items) if same is None else number_of[same]
                if same is None:
                    items.append(Item(text, []))
                    for word in words:
                        holding[word] = [words, *holding[word][: _CANDIDATES - 1]]
            items[number_of[words]].given_by.append(position)
    return sorted(items, key=lambda item: -len(set(item.given_by)))


def _name_of(item: str, asked: frozenset[str]) -> str:
    """An item with a title is known by it, since each student explains it in other words."""
    if found := _TITLE.match(item):
        title = (found[1] or found[2]).strip(" :")
        if _NUMBERED.fullmatch(title) and item[found.end() :].strip(" :"):
            item = item[found.end() :].lstrip(" :")
        elif _stems(title) - asked:
            return title.replace("**", "")
    name = item.replace("**", "").strip()
    return name if len(name) <= ITEM_CHARACTERS else f"{name[:ITEM_CHARACTERS]}…"


def _stems(text: str) -> frozenset[str]:
    words = _WORD.findall(NEGATION.sub(" not ", text.casefold()))
    return frozenset(
        word.removesuffix("s")[:_STEM] if word.isalpha() else word
        for word in words
        if word not in FUNCTION_WORDS
    )


def _are_same(first: frozenset[str], second: frozenset[str]) -> bool:
    """One may say more than the other, but where each has words of its own they must be few."""
    shared, differing = first & second, first ^ second
    if any(word == "not" or word.isdigit() for word in differing):
        return False
    is_swap = bool(first - second and second - first)
    return len(shared) >= SAME_WORDS * len(first | second) and not (is_swap and len(shared) < 5)
