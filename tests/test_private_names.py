"""The server uses no private name of Django, the web server, smtplib, `diversity` or any other."""

import ast
import inspect
from importlib import import_module

import pytest

from tests.support.server import ROOT

# Django and Python document these, underscore and all.
DOCUMENTED = {
    "_exit",
    "_meta",
    "_base_manager",
    "_default_manager",
    "_asdict",
    "_fields",
    "_make",
    "_replace",
}
SOURCES = sorted((ROOT / "dashboard").rglob("*.py"))


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in DOCUMENTED


def private_uses(source):
    """Return the private names that a module imports, or reaches for in foreign objects."""
    nodes = list(ast.walk(ast.parse(source)))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name)}
    own |= {
        node.attr
        for node in attributes
        if isinstance(node.ctx, ast.Store) and ast.unparse(node.value) in ("self", "cls")
    }
    imported = [
        alias.name
        for node in nodes
        for alias in getattr(node, "names", [])
        if isinstance(alias, ast.alias)
    ]
    imported += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    names = {node.attr for node in attributes} - own
    return set(filter(is_private, names | {part for name in imported for part in name.split(".")}))


def private_overrides(cls):
    foreign = [base for base in cls.__mro__[1:] if not base.__module__.startswith("dashboard")]
    methods = {name for name, value in vars(cls).items() if inspect.isfunction(value)}
    ours = {name for name in methods if vars(cls)[name].__module__ == cls.__module__}
    return {name for name in ours if is_private(name) and any(name in vars(b) for b in foreign)}


def test_no_private_name_is_imported_or_reached_for():
    found = {str(path.relative_to(ROOT)): private_uses(path.read_text()) for path in SOURCES}
    assert {path: names for path, names in found.items() if names} == {}


def test_no_private_method_is_overridden():
    found = {}
    for path in SOURCES:
        if "    def _" in path.read_text():
            module = import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
            for _, cls in inspect.getmembers(module, inspect.isclass):
                if cls.__module__ == module.__name__ and (names := private_overrides(cls)):
                    found[cls] = names
    assert found == {}


@pytest.mark.parametrize(
    "source",
    [
        "from diversity._spool import Spool",
        "from smtplib import _quote_periods",
        "import waitress._loop",
        "batch._state.adding = False",
        "class Mail(SMTP):\n    def go(self): self._get_socket()",
    ],
)
def test_the_check_finds_each_kind_of_use(source):
    assert len(private_uses(source)) == 1


def test_the_check_finds_an_override():
    import smtplib

    class Mail(smtplib.SMTP):
        def _get_socket(self): ...

    assert private_overrides(Mail) == {"_get_socket"}
