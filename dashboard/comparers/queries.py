"""A SQL query's syntax tree without its comments, case and table aliases."""

import logging
from collections.abc import Hashable
from typing import Any

import sqlglot
from sqlglot import exp

_OTHER_DIALECTS = ("mysql", "tsql", "postgres")
_NAMING = (exp.Column, exp.Table, exp.Subquery, exp.CTE, exp.Anonymous, exp.Var)

# sqlglot logs each statement that it does not know, which would put users' text in our log.
logging.getLogger("sqlglot").addFilter(lambda record: False)


def query_key(text: str, dialect: str) -> Hashable | None:
    """Return a key that equal queries share, or None if the text is not SQL."""
    for attempt in dict.fromkeys((dialect, *_OTHER_DIALECTS)):
        try:
            # The parser backtracks, so a cap on the nodes that it builds also caps its time.
            parsed = sqlglot.parse(text, read=attempt, max_nodes=100 + 4 * len(text))
            statements = [s for s in parsed if s and not isinstance(s, exp.Semicolon)]
            return tuple(_Statement(statement).key for statement in statements) or None
        except RecursionError:
            break
        except Exception:  # On broken SQL the parser raises more than its own errors.
            continue
    return None


class _Statement:
    def __init__(self, tree: Any) -> None:
        nodes = list(tree.find_all(exp.Table, exp.Subquery, exp.Column))
        sources = {n.alias_or_name.lower() for n in nodes if not isinstance(n, exp.Column)}
        # In `SELECT u FROM users u` the alias is also read as a value, so its spelling counts.
        bare = {n.name.lower() for n in nodes if isinstance(n, exp.Column) and not n.table}
        self.aliases = sources - bare - {""}
        self.common_tables = _local_tables(tree) - bare
        self.numbers: dict[tuple[str, str], int] = {}
        self.key = self.freeze(tree)

    def local(self, kind: str, name: str) -> Hashable:
        names = self.aliases if kind == "alias" else self.common_tables
        if name.lower() not in names:
            return name.lower()
        return self.numbers.setdefault((kind, name.lower()), len(self.numbers))

    def freeze(self, node: Any) -> Hashable:
        if not isinstance(node, exp.Expression):
            return tuple(map(self.freeze, node)) if isinstance(node, list) else str(node)
        if isinstance(node, exp.Identifier):
            return node.name if node.quoted else node.name.lower()
        parts = self.names_in(node) if isinstance(node, _NAMING) else {}
        for name, part in sorted(node.args.items()):
            if (part or part == "") and name not in parts:
                parts[name] = self.freeze(part)
        if isinstance(node, exp.Join) and node.kind in ("INNER", "OUTER"):
            del parts["kind"]
        return node.key, frozenset(parts.items())

    def names_in(self, node: Any) -> dict[str, Hashable]:
        """Return the parts whose spelling does not count, as they are compared."""
        if isinstance(node, exp.Column):
            table = node.table
            return {"table": self.local("alias", table)} if table and not node.db else {}
        if isinstance(node, (exp.Anonymous, exp.Var)):
            return {"this": node.this.lower()} if isinstance(node.this, str) else {}
        kind = "table" if isinstance(node, exp.CTE) else "alias"
        alias = self.local(kind, node.alias_or_name), *node.alias_column_names
        is_common = not node.text("db") and node.name.lower() in self.common_tables
        if isinstance(node, exp.Table) and is_common:
            return {"alias": alias, "this": self.local("table", node.name)}
        return {"alias": alias}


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
