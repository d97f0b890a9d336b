"""Parses a model's Python in bounded time, and drops its docstrings and local names."""

import ast
import re
import textwrap
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from diversity.common.python_parser import parse

# The name given to a body whose parameters we were not told.
_UNKNOWN_FUNCTION = "_unknown_function"
_DEEPEST = 30
_BRACKET_STEPS = bytes.maketrans(b"([{)]}", b"\x01\x01\x01\xff\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"([{)]}"))

SIGNATURE = r"def[ \t]++\w++[ \t]*+\((?:[^()]{1,500}+|\([^()]{0,200}+\)){0,40}+\)[^:\n]{0,200}+:"
_SIGNATURE = re.compile(SIGNATURE)
_DEFINES_OR_RETURNS = re.compile(
    r"(?m)^[ \t]*+(?:(def|async def|class)|[^#\n]*?\b(?:return|yield))\b"
)
_INDENT = re.compile(r"\n([ \t]++)[^\s#]")

_READ_LOCALS_BY_NAME = {"eval", "exec", "locals", "vars"}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)
# What is evaluated first is visited first, to tell a name that is read before it is bound.
_FIELDS: dict[type, tuple[str, ...]] = {
    ast.Assign: ("value", "targets"),
    ast.For: ("iter", "target", "body", "orelse"),
    ast.Attribute: ("value", "attr"),
    ast.Subscript: ("value", "slice"),
}
_BINDING_FIELDS: dict[type, str] = {
    ast.ExceptHandler: "name",
    ast.MatchAs: "name",
    ast.MatchStar: "name",
    ast.MatchMapping: "rest",
}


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
    for source in _readings(code, signature or f"def {_UNKNOWN_FUNCTION}():"):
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
    if first is None or first[1]:  # It does not start as a function's body.
        yield flush
    # A completion often comes stripped, which takes the indent from its first line alone.
    indent = "" if is_indented else min(_INDENT.findall(code), key=len, default="    ")
    yield f"{signature}\n{indent}{code}"
    yield f"{signature}\n{textwrap.indent(flush, '    ')}"


@dataclass(eq=False)
class _Scope:
    kind: type
    parent: "_Scope | None" = None
    bound: set[str] = field(default_factory=set)
    kept: set[str] = field(default_factory=set)
    """Names whose spelling counts."""
    outer: set[str] = field(default_factory=set)
    """Names declared `nonlocal`."""
    has_unknown_parameters: bool = False

    def owner(self, name: str) -> "_Scope | None":
        """Return the function in which this name is a local that could be renamed."""
        scope: _Scope | None = self
        while scope is not None:
            is_visible = scope is self or scope.kind is not ast.ClassDef
            if is_visible and name in scope.kept:
                return None
            if is_visible and name in scope.bound and name not in scope.outer:
                return None if scope.kind in (ast.Module, ast.ClassDef) else scope
            scope = scope.parent
        return None


def tree_key(tree: ast.Module) -> Hashable:
    """Return a key that programs share if they differ only in docstrings and local names."""
    walk = _Walk()
    walk.visit(tree.body, _Scope(ast.Module))
    if not any(name in _READ_LOCALS_BY_NAME for _, _, name in walk.names):
        numbers: dict[tuple[_Scope, str], int] = {}
        for position, scope, name in walk.names:
            owner = scope.owner(name)
            if owner and not (name in walk.keywords and (owner, name) in walk.parameters):
                walk.tokens[position] = numbers.setdefault((owner, name), len(numbers))
    return tuple(walk.tokens)


class _Walk:
    """Writes a tree as a flat list, and notes where the names are and what binds them."""

    def __init__(self) -> None:
        self.tokens: list[object] = []
        self.names: list[tuple[int, _Scope, str]] = []
        self.keywords: set[str | None] = set()
        self.parameters: set[tuple[_Scope, str]] = set()

    def name(self, name: str, scope: _Scope, binds: bool) -> None:
        if binds:
            scope.bound.add(name)
        elif scope.has_unknown_parameters and name not in scope.bound:
            scope.kept.add(name)
        self.names.append((len(self.tokens), scope, name))
        self.tokens.append(name)

    def visit(self, node: Any, scope: _Scope) -> None:
        kind = type(node)
        if kind is ast.Name:
            self.name(node.id, scope, type(node.ctx) is not ast.Load)
        elif kind is list:
            self.tokens.append(list)
            for item in node:
                if not _is_docstring(item):
                    self.visit(item, scope)
            self.tokens.append(...)
        elif kind is ast.Constant:
            self.tokens.append((type(node.value), node.value))
        elif not isinstance(node, ast.AST):
            self.tokens.append((node,))
        else:
            self.tokens.append(kind)
            self.compound(node, scope)

    def compound(self, node: Any, scope: _Scope) -> None:
        kind = type(node)
        if kind in (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda):
            self.function(node, scope)
        elif kind in _COMPREHENSIONS:
            self.comprehension(node, scope)
        elif kind is ast.ClassDef:
            self.name(node.name, scope, binds=True)
            self.visit([node.decorator_list, node.bases, node.keywords], scope)
            self.visit(getattr(node, "type_params", []), scope)
            self.visit(node.body, _Scope(kind, scope))
        elif kind is ast.NamedExpr:
            self.visit(node.value, scope)
            while scope.kind in _COMPREHENSIONS and scope.parent:
                scope = scope.parent
            self.visit(node.target, scope)
        elif kind is ast.Nonlocal:
            scope.outer.update(node.names)
            for name in node.names:
                self.name(name, scope, binds=False)
        else:
            self.note_bindings(node, scope)
            for name in _FIELDS.get(kind, node._fields):
                value = getattr(node, name, None)
                if value and name == _BINDING_FIELDS.get(kind):
                    self.name(value, scope, binds=True)
                elif name != "ctx":
                    self.visit(value, scope)

    def note_bindings(self, node: ast.AST, scope: _Scope) -> None:
        if isinstance(node, ast.Global):
            scope.kept.update(node.names)
        elif isinstance(node, ast.alias):
            scope.kept.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.keyword):
            self.keywords.add(node.arg)
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            self.name(node.target.id, scope, binds=False)

    def function(self, node: Any, scope: _Scope) -> None:
        inner = _Scope(ast.FunctionDef, scope)
        if not isinstance(node, ast.Lambda):
            inner.has_unknown_parameters = node.name == _UNKNOWN_FUNCTION
            self.name(node.name, scope, binds=True)
            self.visit([node.decorator_list, node.returns, getattr(node, "type_params", [])], scope)
        given = node.args
        self.visit([given.defaults, given.kw_defaults], scope)
        inner.kept.update(parameter.arg for parameter in given.kwonlyargs)
        for group in given.posonlyargs, given.args, [given.vararg], given.kwonlyargs, [given.kwarg]:
            self.tokens.append(ast.arguments)
            for parameter in filter(None, group):
                self.parameters.add((inner, parameter.arg))
                self.name(parameter.arg, inner, binds=True)
                self.visit(parameter.annotation, scope)
        self.visit(node.body, inner)

    def comprehension(self, node: Any, scope: _Scope) -> None:
        inner = _Scope(type(node), scope)
        for position, loop in enumerate(node.generators):
            self.visit(loop.iter, inner if position else scope)
            self.visit([loop.target, loop.ifs, loop.is_async], inner)
        self.visit([node.key, node.value] if isinstance(node, ast.DictComp) else node.elt, inner)


def _is_docstring(node: Any) -> bool:
    """A string alone in a statement is a docstring, or serves as a comment."""
    return (
        type(node) is ast.Expr
        and type(node.value) is ast.Constant
        and type(node.value.value) is str
    )
