"""Text in the cells of a CSV export."""

import re

# Text that already looks guarded is guarded again, so that `unguard` is exact.
_RISKY = re.compile(r"'*+(?:[\t\r\n]|\s*+[-=+@＝＋－＠])")


def guard(text: str) -> str:
    """Keep a spreadsheet from running the text as a formula, in a way that can be undone."""
    return f"'{text}" if _RISKY.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _RISKY.match(text) else text
