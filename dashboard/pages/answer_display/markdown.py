"""Markdown as models write it. Where a sign could be markup or content, it is kept as content.

There is no HTML, image or link: an address is part of the answer, so it stays in view, and
nothing that a model wrote ever becomes an attribute.
"""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from dashboard.pages.answer_display import maths, programs
from dashboard.pages.answer_display.time_budget import TimeBudget, TooHard

DEEPEST = 20

# A formula is swapped for its number between these two, so that Markdown leaves it alone.
_OPEN, _CLOSE = "\ue000", "\ue001"
_STAND_IN = re.compile(f"{_OPEN}(\\d+){_CLOSE}")
_OPERAND = f"0-9A-Za-z\u00b2-\u03ff{_OPEN}{_CLOSE}"
# Of all emphasis and escapes, only **bold** can be told from a pattern, a path or a name.
_LITERAL = re.compile(
    rf"""_++ | \\[*`]? | \*(?!\*) | \*{{3,}}+
    | (?<=[{_OPERAND})\]%])\*\*(?=[{_OPERAND}(\[$])  # A power.
    | (?<=/)\*\* | \*\*(?=[/\\]|\.\w)  # A pattern of paths.
    | (?<=["'(\[])\*\*(?=["')\],])  # The sign itself.""",
    re.VERBOSE,
)
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_BULLETS = {"-": "dash", "+": "plus"}


def to_html(text: str, time_budget: TimeBudget) -> str:
    """Raises TooHard where the text has to be shown as typed."""
    if _OPEN in text:
        raise TooHard
    formulas = list(maths.find_formulas(text))
    env = {"formulas": formulas, "time_budget": time_budget}
    source = _with_stand_ins(text, formulas)
    # On its own, "18." is no list and "> 5" no quotation.
    if "\n" not in source.strip():
        return f"<p>{_PARSER.renderInline(source.strip(), env)}</p>"
    tokens = _PARSER.parse(source, env)
    for token in tokens:
        if token.level >= DEEPEST - 1:  # The parser drops what lies deeper.
            raise TooHard
        _restyle(token)
    return str(_PARSER.renderer.render(tokens, _PARSER.options, env))


def _with_stand_ins(text: str, formulas: list[maths.Formula]) -> str:
    pieces, position = [], 0
    for number, formula in enumerate(formulas):
        pieces += [text[position : formula.start], f"{_OPEN}{number}{_CLOSE}"]
        position = formula.end
    return "".join([*pieces, text[position:]])


def _restyle(token: Token) -> None:
    token.hidden = False
    if token.type in ("heading_open", "heading_close"):
        # An answer's headings are no part of the page's outline.
        token.tag, token.attrs = "p", {"class": "title"} if token.nesting == 1 else {}
    elif token.type == "list_item_open" and token.info:
        token.attrSet("value", int(token.info))  # A browser would count for itself.
    elif token.type == "bullet_list_open" and token.markup in _BULLETS:
        token.attrSet("class", _BULLETS[token.markup])  # It may be a sign in a sum.


def _literal(state: StateInline, silent: bool) -> bool:
    state.env["time_budget"].check()
    found = _LITERAL.match(state.src, state.pos, state.posMax)
    if found:
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


def _even_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """End a table at a row of another width, which the parser would cut or pad."""

    def cells(line: int) -> int:
        row = state.src[state.bMarks[line] : state.eMarks[line]].strip()
        return len(_CELL_EDGE.findall(row.removeprefix("|").removesuffix("|"))) if row else -1

    state.env["time_budget"].check()
    is_table = table(state, start, end, True)
    if silent or not is_table:
        return is_table
    width = cells(start)
    uneven = (line for line in range(start + 2, end) if cells(line) != width)
    return table(state, start, next(uneven, end), False)


def _text(_: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    pieces = _STAND_IN.split(escape(tokens[index].content))
    for at in range(1, len(pieces), 2):
        env["time_budget"].check()
        formula = env["formulas"][int(pieces[at])]
        drawn = maths.to_mathml(formula.latex, formula.is_displayed)
        if drawn and formula.is_displayed:
            pieces[at - 1], pieces[at + 1] = pieces[at - 1].rstrip(), pieces[at + 1].lstrip()
            drawn = f'<span class="formula" tabindex="0">{drawn}</span>'
        pieces[at] = drawn or escape(formula.source)
    return "".join(pieces)


def _code_span(_: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    return f"<code>{escape(_as_typed(tokens[index].content, env))}</code>"


def _code_block(_: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    label = _as_typed(tokens[index].info, env).strip()
    code = _as_typed(tokens[index].content, env).removesuffix("\n")
    language = label.partition(" ")[0].lower()
    as_json = programs.indented_json(code) if language in ("", "json") else None
    block = programs.highlighted(
        as_json or code, "json" if as_json else language, env["time_budget"]
    )
    return f'<p class="language">{escape(label)}</p>{block}' if label else block


def _as_typed(text: str, env: Any) -> str:
    return _STAND_IN.sub(lambda found: env["formulas"][int(found[1])].source, text)


def _parser() -> MarkdownIt:
    parser = MarkdownIt("zero", {"maxNesting": DEEPEST, "html": False})
    parser.enable(["table", "code", "fence", "blockquote", "hr", "list", "heading"])
    parser.enable(["backticks", "emphasis"])
    parser.block.ruler.at("table", _even_table, {"alt": ["paragraph"]})
    parser.inline.ruler.before("backticks", "literal", _literal)
    parser.add_render_rule("text", _text)
    parser.add_render_rule("code_inline", _code_span)
    parser.add_render_rule("fence", _code_block)
    parser.add_render_rule("code_block", _code_block)
    parser.add_render_rule("table_open", lambda *_: '<div class="scroll" tabindex="0"><table>')
    parser.add_render_rule("table_close", lambda *_: "</table></div>")
    # The rules are compiled on first use, which two threads must not do at once.
    parser.render("a\nb", {"formulas": [], "time_budget": TimeBudget()})
    return parser


_PARSER = _parser()
