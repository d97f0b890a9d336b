"""The numbers in a text, each in one spelling."""

import re

# Looking ahead lets the search skip plain text quickly.
NUMBER = r"(?=[-−\d])(?:(?<![\w)])[-−])?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?"
_NUMBER = re.compile(NUMBER)


def numbers_in(text: str) -> list[str]:
    """Return them in order. A fraction is two, so that `2/3` has those of "2 in 3"."""
    return list(map(plain, _NUMBER.findall(text)))


def plain(figure: str) -> str:
    """Spell a number or an operator in one way, so that `1,000.0` is `1000`."""
    spelt = figure.strip().replace(",", "").replace("−", "-").replace("×", "*").replace("÷", "/")
    return spelt.rstrip("0").rstrip(".") if "." in spelt else spelt
