"""Finds LaTeX in an answer and turns it into MathML, which browsers draw by themselves."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from html import escape, unescape
from typing import NamedTuple
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

from dashboard.pages.answer_display.time_budget import TooHard

LONGEST = 3_000

# No formula holds a backtick, so none reaches into or out of code.
_FORMULA = re.compile(
    r"""\\\[(?P<brackets>(?:[^\\`]|\\[^\[\]])++)\\\]
    |\\\((?P<parentheses>(?:[^\\`]|\\[^()])++)\\\)
    |\$\$(?P<double>(?:[^$\\`]|\\.)++)\$\$
    |(?P<environment>\\begin\{(?P<name>[a-z]{1,12}\*?)\}[^`]{1,3000}?\\end\{(?P=name)\})
    |(?P<boxed>\\boxed\{(?:[^{}`]|\{(?:[^{}`]|\{[^{}`]*+\})*+\})++\})
    |(?<![\\A-Za-z0-9$])\$(?P<single>(?:[^$\\`\n]|\\[^\n])++)\$
        (?!\.?\d|[<({]|(?!th\b|s\b)[A-Za-z])""",
    re.VERBOSE | re.DOTALL,
)
_DISPLAYED = ("brackets", "double", "environment")
_PROSE = re.compile(
    r"\b[^\W\d_]{2,}+ [^\W\d_]{3,}|\d[,.;]? (?:[^\W\d_]{3,}|or\b|to\b)|[\u2e80-\ud7ff]|\*\*"
)
_ENDS_OPEN = re.compile(r"(?<![\\^_])[-+*/=(×–~]$")

# Macros can grow without end, and the others hide or restyle what they hold.
_REFUSED = re.compile(r"\\(?:[gex]?def|let|(?:re)?new[a-z]+|Declare\w+|unicode|href|style|class)\b")
# The converter knows one aligned environment that adds no numbers of its own.
_ALIGNED = re.compile(r"\\(begin|end)\{(?:align|aligned|eqnarray|gather|gathered)\*?\}")
_WRAPPER = re.compile(r"\\(?:begin|end)\{equation\*?\}|(?<=\\\\)\[\d+(?:pt|mm|ex|em)\]")
_NOT_DRAWN = re.compile(r"\\begin\{array\}\{[^}]*\}|\\(?:begin|end)\{[^}]*\}|\\[A-Za-z]+")
_CHARACTER_REFERENCE = re.compile(r"&#x[0-9A-Fa-f]{1,6};")
_TAGS = {
    *("mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mfrac", "msqrt", "mroot", "menclose"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
}
_ATTRIBUTES = {
    *("mathvariant", "stretchy", "fence", "form", "accent", "movablelimits", "displaystyle"),
    *("linethickness", "width", "minsize", "maxsize", "columnalign", "notation"),
}
_MODEST_VALUE = re.compile(r"[a-z-]{1,24}|[0-4](?:\.\d{1,4})?(?:em|ex|pt|px)?")


class Formula(NamedTuple):
    start: int
    end: int
    source: str
    latex: str
    is_displayed: bool


def find_formulas(text: str) -> Iterator[Formula]:
    position = 0
    while found := _FORMULA.search(text, position):
        kind = found.lastgroup or ""
        if kind in ("single", "double") and _is_money(found[kind], kind):
            position = found.start() + 1
        else:
            position = found.end()
            yield Formula(*found.span(), found[0], found[kind], kind in _DISPLAYED)


def _is_money(between: str, kind: str) -> bool:
    """Tell "$5 and $6" from "$5 + x$" by what stands between the two signs."""
    is_lopsided = kind == "single" and between[0].isspace() != between[-1].isspace()
    if "\\" in between:
        return is_lopsided and between[0].isdigit()
    is_sentence = _PROSE.search(between) or _ENDS_OPEN.search(between.rstrip())
    return bool(is_lopsided or is_sentence or not any(map(str.isalnum, between)))


def to_mathml(latex: str, is_displayed: bool = False) -> str | None:
    """Return the formula as MathML, or None unless all of it would be shown."""
    if len(latex) > LONGEST or _REFUSED.search(latex):
        return None
    latex = _WRAPPER.sub("", _ALIGNED.sub(r"\\\1{align*}", latex))
    # A model's % is a percentage, not the start of a comment.
    latex = re.sub(r"(?<!\\)%", r"\\%", latex)
    try:
        root = convert_to_element(latex, display="block" if is_displayed else "inline")
        inner = "".join(map(_markup, root))
    except Exception:  # The converter's errors share no base, and include Python's own.
        return None
    drawn = unicodedata.normalize("NFKC", unescape("".join(root.itertext())))
    written = unicodedata.normalize("NFKC", _NOT_DRAWN.sub("", latex))
    if Counter(filter(str.isalnum, written)) - Counter(drawn):
        return None
    return f'<math display="{root.get("display")}">{inner}</math>'


def _markup(element: Element) -> str:
    """Write out only what is known to be harmless: the converter itself escapes nothing."""
    text = _CHARACTER_REFERENCE.sub(lambda reference: unescape(reference[0]), element.text or "")
    is_unknown_command = len(text) > 1 and "\\" in text
    if element.tag not in _TAGS or is_unknown_command:
        raise TooHard
    attributes = "".join(
        f' {name}="{value}"'
        for name, value in element.attrib.items()
        if name in _ATTRIBUTES and _MODEST_VALUE.fullmatch(value)
    )
    children = "".join(map(_markup, element))
    return f"<{element.tag}{attributes}>{escape(text)}{children}</{element.tag}>"
