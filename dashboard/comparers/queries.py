"""A SQL query's syntax tree without its comments, case and table aliases."""

import logging
from collections.abc import Hashable
from typing import Any

import sqlglot
from sqlglot import exp

_OTHER_DIALECTS = ("mysql", "tsql", "postgres")
_NAMING = {exp.Column, exp.Table, exp.Subquery, exp.CTE, exp.Anonymous, exp.Var, exp.Join}

# sqlglot logs each statement that it does not know, which would put users' text in our log.
logging.getLogger("sqlglot").addFilter(lambda record: False)


def query_key(text: str, dialect: str) -> Hashable | None:
    """Return a key that equal queries share, or None if the text is not SQL."""
    for attempt in dict.fromkeys((dialect, *_OTHER_DIALECTS)):
        try:
            # The parser backtracks, so a cap on the nodes that it builds also caps its time.
            parsed = sqlglot.parse(text, read=attempt, max_nodes=100 + 4 * len(text))
            statements = [s for s in parsed if s and not isinstance(s, exp.Semicolon)]
            return tuple(map(_statement_key, statements)) or None
        except RecursionError:
            break
        except Exception:  # On broken SQL the parser raises more than its own errors.
            continue
    return None


def _statement_key(tree: Any) -> Hashable:
    walk = _Walk()
    walk.visit(tree)
    # In `SELECT u FROM users u` the alias is also read as a value, so its spelling counts.
    local = {"alias": walk.sources - walk.bare - {""}, "table": _local_tables(tree) - walk.bare}
    numbers: dict[tuple[str, str], int] = {}
    for position, kind, name in walk.names:
        if name in local[kind]:
            walk.tokens[position] = numbers.setdefault((kind, name), len(numbers))
    return tuple(walk.tokens)


class _Walk:
    """Writes a tree as a flat list, and notes where the names are that may be local."""

    def __init__(self) -> None:
        self.tokens: list[object] = []
        self.names: list[tuple[int, str, str]] = []
        self.sources: set[str] = set()
        # The columns that no table qualifies.
        self.bare: set[str] = set()

    def visit(self, node: Any) -> None:
        tokens, kind = self.tokens, type(node)
        if kind is exp.Identifier:
            tokens.append(node.name if node.quoted else node.name.lower())
        elif kind is list:
            tokens.append(list)
            for item in node:
                self.visit(item)
            tokens.append(...)
        elif not isinstance(node, exp.Expression):
            tokens.append(str(node))
        else:
            tokens.append(kind)
            parts = node.args
            written = self.write_names(node) if kind in _NAMING else ()
            for name in sorted(parts):
                if ((part := parts[name]) or part == "") and name not in written:
                    tokens.append(name)
                    self.visit(part)
            tokens.append(...)

    def write_names(self, node: Any) -> tuple[str, ...]:
        """Write the parts whose spelling does not count, and say which they are."""
        if isinstance(node, exp.Column):
            if not (table := node.table):
                self.bare.add(node.name.lower())
            elif not node.args.get("db"):
                self.name("alias", table)
                return ("table",)
            return ()
        if isinstance(node, exp.Join):
            return ("kind",) if node.kind in ("INNER", "OUTER") else ()
        if isinstance(node, (exp.Anonymous, exp.Var)):
            self.tokens.append(node.name.lower())
            return ("this",) if isinstance(node.this, str) else ()
        if isinstance(node, exp.CTE):
            self.name("table", node.alias)
        else:
            self.sources.add(node.alias_or_name.lower())
            self.name("alias", node.alias_or_name)
        self.tokens.append(tuple(node.alias_column_names))
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier) and not node.db:
            self.names.append((len(self.tokens), "table", node.name.lower()))
            self.visit(node.this)
            return "alias", "this"
        return ("alias",)

    def name(self, kind: str, name: str) -> None:
        self.names.append((len(self.tokens), kind, name.lower()))
        self.tokens.append(name.lower())


def _local_tables(tree: Any) -> set[str]:
    """Return the names that the statement's `WITH` defines, but for any that hides a real table."""
    common_tables = getattr(tree, "ctes", [])
    local, read_so_far = set(), set()
    for table in common_tables:
        read_inside = {inner.name.lower() for inner in table.find_all(exp.Table)}
        name = table.alias.lower()
        if name not in read_so_far and (name not in read_inside or table.parent.recursive):
            local.add(name)
        read_so_far |= read_inside
    return local
