"""Parses a model's Python, whole or a function's body, quietly and in bounded time."""

import ast
import re
import textwrap
from collections.abc import Iterator
from itertools import accumulate

from diversity.common.python_parser import parse

UNKNOWN_FUNCTION = "_unknown_function"
_DEEPEST = 30
_BRACKET_STEPS = bytes.maketrans(b"([{)]}", b"\x01\x01\x01\xff\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"([{)]}"))

SIGNATURE = r"def[ \t]++\w++[ \t]*+\((?:[^()]{1,500}+|\([^()]{0,200}+\)){0,40}+\)[^:\n]{0,200}+:"
_SIGNATURE = re.compile(SIGNATURE)
_DEFINES_OR_RETURNS = re.compile(r"(?m)^[ \t]*+(?:(def|async def|class)|.*?\b(?:return|yield))\b")
_INDENT = re.compile(r"\n([ \t]++)[^\s#]")


def signature_in(prompt: str) -> str | None:
    """Return the `def` line of the last function in a prompt, which a body would complete."""
    found = _SIGNATURE.match(prompt, max(0, prompt.rfind("def ")))
    return found[0] if found else None


def is_too_deep(code: str) -> bool:
    """Whether brackets nest further than in a real program. Parsers are slow on those."""
    steps = code.encode(errors="replace").translate(_BRACKET_STEPS, _NOT_BRACKETS)
    return len(steps) > _DEEPEST and max(accumulate(memoryview(steps).cast("b"))) > _DEEPEST


def parse_program(code: str, signature: str | None) -> ast.Module | None:
    """Return the tree of a program, or of a body under its signature, or None."""
    if is_too_deep(code):
        return None
    for source in _readings(code, signature or f"def {UNKNOWN_FUNCTION}():"):
        try:
            tree = parse(source)
            if not any(map(_returns_outside_a_function, tree.body)):
                return tree
        except SyntaxError:
            continue
        except (ValueError, RecursionError, MemoryError):  # How the parser says "too complex".
            break
    return None


def _returns_outside_a_function(statement: ast.stmt) -> bool:
    """The parser allows this, but it shows that a body was given the wrong indent."""
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return False
    inner = (*getattr(statement, "body", ()), *getattr(statement, "orelse", ()))
    return isinstance(statement, ast.Return) or any(map(_returns_outside_a_function, inner))


def _readings(code: str, signature: str) -> Iterator[str]:
    """Yield the ways in which this code may be meant, the likeliest first."""
    is_indented = code.startswith((" ", "\t"))
    flush = textwrap.dedent(code) if is_indented else code
    first = _DEFINES_OR_RETURNS.search(code)
    is_body = first is not None and not first[1]
    if not is_body:
        yield flush
    # A completion often comes stripped, which takes the indent from its first line alone.
    indent = "" if is_indented else min(_INDENT.findall(code), key=len, default="    ")
    yield f"{signature}\n{indent}{code}"
    yield f"{signature}\n{textwrap.indent(flush, '    ')}"
