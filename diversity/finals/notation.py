"""Turns LaTeX, Markdown and Unicode's many forms into one plain notation: `1/2`, `2√3`, `x^2`."""

import re
import unicodedata

MATHS = re.compile(
    r"\$\$((?:\\.|[^$\\])++)\$\$|\\\[((?:[^\\]|\\[^\[\]])++)\\\]|\\\(((?:[^\\]|\\[^()])++)\\\)"
    r"|\\begin\{(?:align|eqnarray|equation)\*?\}((?:[^\\]|\\(?!begin\{[ae]|end\{[ae]).)++)\\end\S+"
    # Two prices are not a formula: its closing dollar follows no space and precedes no digit.
    r"|(?<!\\)\$((?:\\.|[^$\\\n])++)(?<![\s(])\$(?!\d)"
    r"|(?<!\\)\$( ?[^$\n\d](?:\\.|[^$\\\n])*+)\$(?!\d)",
    re.DOTALL,
)
"""Finds each stretch of LaTeX between its delimiters. The last group that matched holds it."""

_SIGNS_NAMED = """alpha beta gamma delta epsilon varepsilon eta theta kappa lambda mu nu xi pi rho
    sigma tau phi varphi chi psi omega Delta Omega hbar lfloor rfloor lceil rceil pm mp div lt gt
    approx infty cup cap in euro pounds langle rangle _"""
_SYMBOLS = dict(
    zip(_SIGNS_NAMED.split(), "αβγδεεηθκλμνξπρστφφχψωΔΩħ⌊⌋⌈⌉±∓/<>≈∞∪∩∈€£()_", strict=True)
) | {
    name: symbol
    for symbol, names in {
        "*": "cdot times ast",
        "≤": "le leq leqslant",
        "≥": "ge geq geqslant",
        "≠": "ne neq",
        "∖": "setminus backslash",
        "∅": "emptyset varnothing",
        "°": "circ degree",
        "%": "% percent",
        "$": "$ textdollar",
        "⦃": "{ lbrace",
        "⦄": "} rbrace",
        "|": "lvert rvert vert mid",
        "…": "dots ldots cdots",
        "→": "Rightarrow implies rightarrow to Longrightarrow",
        " ": ", ; : quad qquad",
        "": "! ( ) [ ] left right big Big bigl bigr Bigl Bigr displaystyle rm bf checkmark",
        r"\frac": "frac dfrac tfrac cfrac",
        r"\sqrt": "sqrt",
        r"\binom": "binom dbinom tbinom",
        r"\text": "text textrm textnormal mathrm mbox",
        r"\style": "textbf textit texttt mathbf mathit mathsf mathbb boldsymbol bm operatorname "
        "boxed fbox underline",
    }.items()
    for name in names.split()
}
_COMMAND = re.compile(r"\\([A-Za-z]+|.)", re.DOTALL)
_DOUBLED = re.compile(r"\\\\[a-z]{2}")
_MATRIX = re.compile(
    r"(?:\\left[(\[]\s*+\\begin\{(?:array\}\{[lcr]++|matrix)|\\begin\{[pb]?matrix)\}(.*?)"
    r"\\end\{(?:(?:array|matrix)\}\s*+\\right[)\]]|[pb]?matrix\})",
    re.DOTALL,
)
_LAYOUT = re.compile(r"\\(?:begin|end)\{\w+\*?\}|&(?==)|\\\\")
_ARGUMENT = r"\s*+(\{[^{}]*+\}|[^\s{}\\])"
_GROUP = re.compile(
    rf"\\(frac|binom){_ARGUMENT}{_ARGUMENT}|\\(sqrt)(?:\[(\w+)\]|(?! ?[\[(])){_ARGUMENT}"
    r"|(\\text|\\style|\^|_)\s*+(\{[^{}]*+\})"
)
_ATOM = re.compile(r"√?(?:[\d.]+|[^\W\d])|°")
_PRODUCT = re.compile(r"-?[\w.√^]+")
_FUNCTION = re.compile(r" (?:(?:arc)?(?:sin|cos|tan)|cot|sec|csc|ln|log) ?$")
_DEEPEST = 8

_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ⁿ", "0123456789-+n")
_RAISED_RUN = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ⁿ]+")
_VULGAR = re.compile("(?<=\\d)(?=[¼-¾⅐-⅞])")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_SIGNS = str.maketrans(
    "−–‐‑×·⋅∙÷⁄∕⩽⩾٫٬٪،、’‘“”⟨⟩", "----****///≤≥.,%,,''\"\"()", "\u200b\u200e\u200f\u2060\ufeff"
)
_POWER = re.compile(r"(?<=[0-9a-z)])\*\*(?=[\d(])")


def plain(text: str) -> str:
    """Return a short text in the plain notation, on one line."""
    if not text.isascii():
        text = _from_unicode(text)
    if "\\" in text and _DOUBLED.search(text) and "\\" not in text.replace("\\\\", ""):
        text = text.replace("\\\\", "\\")  # It was escaped once too often.
    if "$" in text:
        text = MATHS.sub(lambda maths: maths[maths.lastindex or 0], text)
    if "\\" in text or "{" in text:
        text = _from_latex(text)
    if "**" in text:
        text = _POWER.sub("^", text).replace("**", "")
    if "=" in text:
        text = text.replace("<=", "≤").replace(">=", "≥").replace(" != ", " ≠ ")
    return " ".join(text.split())


def _from_unicode(text: str) -> str:
    text = _RAISED_RUN.sub(lambda run: "^" + _wrapped(run[0].translate(_RAISED)), text)
    text = unicodedata.normalize(
        "NFKC", _VULGAR.sub(" ", text.replace("º", "°").replace("根号", "√"))
    )
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text).translate(_SIGNS)


def _from_latex(text: str) -> str:
    text = _LAYOUT.sub(" ", _MATRIX.sub(_matrix, text))
    text = text.replace("{,}", ",").replace(",\\! ", ",").replace(",\\!", ",").replace("~", " ")
    text = _COMMAND.sub(_symbol, text)
    for _ in range(_DEEPEST):
        text, changes = _GROUP.subn(_group, text)
        if not changes:
            break
    text = text.replace("\\sqrt", "√")
    return text.replace("^°", "°").replace("⦃", "{").replace("⦄", "}")


def _symbol(command: re.Match[str]) -> str:
    name = command[1]
    return _SYMBOLS.get(name, f" {name}")


def _matrix(matrix: re.Match[str]) -> str:
    rows = [row.strip() for row in matrix[1].split("\\\\") if row.strip()]
    rows = [f"({row.replace('&', ',')})" if "&" in row else row for row in rows]
    return f"({', '.join(rows)})"


def _group(match: re.Match[str]) -> str:
    """Rewrite one command whose arguments hold no braces."""
    command, *arguments = (part for part in match.groups() if part is not None)
    inner = [argument.removeprefix("{").removesuffix("}").strip() for argument in arguments]
    before = match.string[match.start() - 1 : match.start()]
    # A digit on either side must not run into ours.
    gap = " " if match.string[match.end() : match.end() + 1].isdigit() else ""
    if command == "frac":
        top = inner[0] if _PRODUCT.fullmatch(inner[0]) else f"({inner[0]})"
        fraction = f"{top}/{_wrapped(inner[1])}"
        if before in ("/", "^") or _FUNCTION.search(match.string[: match.start()][-12:]):
            return f"({fraction})"
        return (" " if before.isalnum() else "") + fraction + gap
    if command == "binom":
        return f" binom({inner[0]}, {inner[1]})"
    if command == "sqrt":
        if len(inner) == 2:
            return f"({_wrapped(inner[1])}^(1/{inner[0]}))"
        return f"√{_wrapped(inner[0])}{gap}"
    if command in ("^", "_"):
        return command + _wrapped(inner[0]) + gap
    content = f" {inner[0]} " if inner[0] in ("and", "or") else arguments[0][1:-1]
    return f" {content}" if command == r"\text" and before.isdigit() else content


def _wrapped(text: str) -> str:
    return text if _ATOM.fullmatch(text) else f"({text})"
