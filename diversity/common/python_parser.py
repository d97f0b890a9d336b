"""Python's own parser, made quiet and safe for threads."""

import ast
import os
import re
import sys
import threading

# The parser warns of `"\d"` and of `1if`, and a warning cannot be silenced for one thread only.
# So such backslashes are masked until after the parse, and such numbers are set apart.
_MASK = "\x01\x02"
_ESCAPE = re.compile(r"""(\\(?:[\n\\'"abfnrtvxNuU]|(?![4-7][0-7]{2})[0-7]))|\\""")
_BYTES_ESCAPE = re.compile(r"""(\\(?:[\n\\'"abfnrtvx]|(?![4-7][0-7]{2})[0-7]))|\\""")
_BYTES = re.compile(r"""\b[bB]['"]""")
_NUMBER_BEFORE_KEYWORD = re.compile(
    r"[0-9](?<!\w.)(?:[xX][0-9a-fA-F_]++|[oObB][0-9_]++"
    r"|[0-9_]*+\.?+[0-9_]*+(?:[eE][+-]?[0-9_]++)?+[jJ]?)(?=and|else|for|i[fns]|not|or)"
)
# Before Python 3.11.8, threads that build trees at once corrupt a counter that they share.
_PARSING = threading.Lock()
if sys.platform != "win32":
    os.register_at_fork(
        before=_PARSING.acquire, after_in_parent=_PARSING.release, after_in_child=_PARSING.release
    )


def parse(source: str) -> ast.Module:
    """Return the tree of a source, or raise what `ast.parse` does."""
    masked = _without_warnings(source)
    with _PARSING:
        tree = ast.parse(masked)
    for node in ast.walk(tree) if _MASK in masked else ():
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            node.value = node.value.replace(_MASK, "\\")
        elif isinstance(node, ast.Constant) and isinstance(node.value, bytes):
            node.value = node.value.replace(_MASK.encode(), b"\\")
    return tree


def _without_warnings(source: str) -> str:
    if "\\" in source:
        escape = _BYTES_ESCAPE if _BYTES.search(source) else _ESCAPE
        source = escape.sub(lambda found: found[1] or _MASK, source)
    return _NUMBER_BEFORE_KEYWORD.sub("\\g<0>\f", source)
