"""The numbers in a text, each in one spelling."""

import re

NUMBER = r"(?:(?<![\w)])[-−])?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?"
_NUMBER_OR_FRACTION = re.compile(f"({NUMBER})(?:/({NUMBER}))?")


def numbers_in(text: str) -> list[str]:
    """Return them in order. A fraction is one number."""
    found = _NUMBER_OR_FRACTION.findall(text)
    return [f"{plain(top)}/{plain(bottom)}" if bottom else plain(top) for top, bottom in found]


def plain(figure: str) -> str:
    """Spell a number or an operator in one way, so that `1,000.0` is `1000`."""
    spelt = figure.strip().replace(",", "").replace("−", "-").replace("×", "*").replace("÷", "/")
    return spelt.rstrip("0").rstrip(".") if "." in spelt else spelt
