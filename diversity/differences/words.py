"""What words and numbers are made of, and which words say little."""

import re
import unicodedata

# To `\w`, an accent, a vowel sign or a tone mark is no part of a word.
MARKS = "".join(
    mark for mark in map(chr, range(0x300, 0x2000)) if unicodedata.category(mark) in ("Mn", "Mc")
)
_OTHER_SCRIPT = re.compile("[^\0-\u036f\u1e00-\u1eff]")

FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an the of to in on at for by with from as and or but is are was were be been being am
        it its this that these those i you he she we they me him her us them my your his our their
        do does did have has had will would can could should may might so than then there which
        who what s t m re ve ll d""",
    )
)
# Those of them that are not also everyday words of another language.
ONLY_ENGLISH = frozenset(
    re.findall(
        r"\w+",
        """the with from and but are were been being it its this that these those you she they him
        us them your his our their does did have would can could should may might than then there
        which who what""",
    )
)

# Looking ahead lets the search skip plain text quickly.
NUMBER = r"(?=[-−\d])(?:(?<![\w)])[-−])?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?"
_NUMBER = re.compile(NUMBER)


def is_latin(word: str) -> bool:
    return word.isascii() or not _OTHER_SCRIPT.search(word)


def numbers_in(text: str) -> list[str]:
    """Return them in order. A fraction is two, so that `2/3` has those of "2 in 3"."""
    return list(map(plain, _NUMBER.findall(text)))


def plain(figure: str) -> str:
    """Spell a number or an operator in one way, so that `1,000.0` is `1000`."""
    spelt = figure.strip().replace(",", "").replace("−", "-").replace("×", "*").replace("÷", "/")
    return spelt.rstrip("0").rstrip(".") if "." in spelt else spelt
