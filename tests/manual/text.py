"""Finds examples and tables in the pages of the manual."""

import re

from tests.support.server import ROOT


def text_of(page):
    return (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")


def example(page, words):
    """Return the page's one code block that has these words in it."""
    blocks = re.findall(r"^```\w+\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)
    (found,) = [block for block in blocks if words in block]
    return found


def named_in_tables(page, heading, column=0):
    section = text_of(page).partition(f"## {heading}\n")[2].partition("\n#")[0]
    cells = [row.split("|")[column + 1] for row in section.splitlines() if row.startswith("|")]
    return set(re.findall(r"`(\w+)`", " ".join(cells)))
