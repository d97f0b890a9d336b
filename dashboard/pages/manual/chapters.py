"""Turns a Markdown file of the manual into HTML, with the anchors that GitHub gives it."""

import re
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token

from dashboard.pages.answer_display import programs
from dashboard.pages.answer_display.time_budget import TimeBudget

_RENAMED = {
    "README": "./",
    "../README": "start",
    "CHANGELOG": "changelog",
    "../CHANGELOG": "changelog",
}


@dataclass(frozen=True)
class Chapter:
    title: str
    html: str
    sections: list[tuple[str, str]]  # (anchor, heading)


@cache
def read(file: Path) -> Chapter:
    parser = _parser()
    tokens = parser.parse(file.read_text(encoding="utf-8"))
    headings = _anchor_headings(tokens)
    _label_cells(tokens)
    for token in tokens:
        _relink(token.children or [])
    return Chapter(
        title=headings[0][2],
        html=parser.renderer.render(tokens, parser.options, {}),
        sections=[(anchor, text) for tag, anchor, text in headings if tag == "h2"],
    )


def _anchor_headings(tokens: list[Token]) -> list[tuple[str, str, str]]:
    """Give each heading its id, and return its tag, id and text."""
    headings = []
    seen: Counter[str] = Counter()
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open":
            text = _plain(inline)
            slug = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            anchor = f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1
            opening.attrSet("id", anchor)
            headings.append((opening.tag, anchor, text))
    return headings


def _label_cells(tokens: list[Token]) -> None:
    """Give each cell its column's heading, which a narrow screen shows in place of the columns."""
    columns: deque[str] = deque()
    for token, following in pairwise(tokens):
        if token.type == "table_open":
            columns.clear()
        elif token.type == "th_open":
            columns.append(_plain(following))
        elif token.type == "td_open":
            token.attrSet("data-column", columns[0])
            columns.rotate(-1)


def _plain(inline: Token) -> str:
    return "".join(child.content for child in inline.children or [])


def _relink(tokens: list[Token]) -> None:
    """All pages and images are served from one folder, so the links between them stay relative."""
    for token in tokens:
        if token.type == "image":
            token.attrSet("src", str(token.attrs["src"]).removeprefix("docs/"))
        elif token.type == "link_open":
            link = urlsplit(str(token.attrs["href"]))
            if link.scheme or not link.path:
                continue
            name = link.path.removeprefix("docs/").removesuffix(".md")
            name = _RENAMED.get(name, name)
            if name == "./" or re.fullmatch(r"[\w-]+(\.png)?", name):
                token.attrSet("href", link._replace(path=name).geturl())
            else:  # A file of the checkout, which an install does not have.
                token.attrs = {"title": f"{link.path.removeprefix('../')} in the source code"}


def _fence(_: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    language = tokens[index].info.strip()
    block = programs.highlighted(tokens[index].content.rstrip("\n"), language, TimeBudget())
    block = f'<div class="scroll" tabindex="0">{block}</div>'
    if language == "mermaid":
        return f"<details><summary>A diagram, as its Mermaid source</summary>{block}</details>"
    return block


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.add_render_rule("fence", _fence)
    parser.add_render_rule("table_open", lambda *_: '<div class="scroll" tabindex="0"><table>')
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    return parser
