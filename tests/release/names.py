"""What programs may rely on: Python names, commands with their flags, routes and settings."""

import inspect
import pkgutil
import re
from importlib import import_module

from django.core.management import get_commands, load_command_class

import diversity
from diversity.cli.main import build_parser
from tests.support.routes import all_routes
from tests.support.server import ROOT

# The other pages are forms and fragments, which only our own pages address.
_LINKED_PAGES = re.compile(
    r"/accounts/login/|/p/<slug>/((batches|alerts)/(<\w+>/)?|(students|compare|settings)/)?"
)


def public_names():
    """Return each name with its parts. A later release may add names and parts, but lose none."""
    return dict(_python()) | dict(_commands()) | dict(_routes()) | {"settings": _settings()}


def documented_names(names, root=ROOT):
    """Keep the names and parts that the user docs under `root` show. The rest may change."""
    pages = [root / "README.md", *(root / "docs").glob("*.md")]
    text = "\n".join(page.read_text("utf-8") for page in pages if page.name != "architecture.md")
    shown = set(_words(text))

    def is_shown(part):
        if part.startswith("keyword: "):
            return _words(part)[1] in shown
        # Arguments that go by position are shown by their place, and pages by links.
        return bool(re.match(r"requires |\d+: |/|(file|task)s?$", part)) or shown >= {*_words(part)}

    return {
        name: list(filter(is_shown, parts))
        for name, parts in names.items()
        if name in ("pages", "settings") or _last_word(name) in shown
    }


def _words(text):
    """The docs give the filter `task_id` once, and say that it is also the flag `--task-id`."""
    return [word.replace("-", "_") for word in re.findall(r"\w+(?:-\w+)*", text)]


def _last_word(name):
    return _words(re.sub(r"\.__\w+__$|/\{id\}$", "", name))[-1]


def _python():
    for found in pkgutil.iter_modules(diversity.__path__):
        if found.name != "__main__":
            module = import_module(f"diversity.{found.name}")
            for name in getattr(module, "__all__", ()):
                yield from _members(f"{module.__name__}.{name}", getattr(module, name))


def _members(name, value):
    is_class = inspect.isclass(value) and not issubclass(value, Exception)
    yield name, _parameters(value) if is_class or inspect.isfunction(value) else []
    for attribute, member in vars(value).items() if is_class else ():
        is_public = not attribute.startswith("_") or attribute in ("__call__", "__enter__")
        if is_public and (inspect.isfunction(member) or isinstance(member, property)):
            yield from _members(f"{name}.{attribute}", member)


def _parameters(function):
    parameters = inspect.signature(function).parameters.values()
    required = [each.name for each in parameters if each.default is each.empty]
    return [f"requires {', '.join(required) or 'nothing'}"] + [
        f"{'keyword' if each.kind is each.KEYWORD_ONLY else position}: {each.name}"
        + ("" if each.default is each.empty else f"={each.default!r}")
        for position, each in enumerate(parameters)
    ]


def _commands():
    djangos = _flags(load_command_class("django.core", "diffsettings").create_parser("", ""))
    for name, app in sorted(get_commands().items()):
        if app.startswith("dashboard."):
            flags = _flags(load_command_class(app, name).create_parser("", name))
            yield f"diversity-dashboard {name}", [flag for flag in flags if flag not in djangos]
    for name, parser in build_parser()._subparsers._group_actions[0].choices.items():
        yield f"python -m diversity {name}", _flags(parser)


def _flags(parser):
    return [
        f"{flag} {choice}".strip()
        for action in parser._actions
        for flag in action.option_strings or [action.dest]
        for choice in action.choices or [""]
    ]


def _routes():
    from dashboard.api.openapi import document
    from dashboard.api.urls import ROUTES

    yield "pages", [route for route in all_routes() if _LINKED_PAGES.fullmatch(route)]
    for path, methods in document(ROUTES, "")["paths"].items():
        for method, operation in methods.items():
            yield f"{method.upper()} {path}", [each["name"] for each in operation["parameters"]]


def _settings():
    files = [*(ROOT / "dashboard").rglob("*.py"), *(ROOT / "diversity").rglob("*.py")]
    sources = "".join(file.read_text() for file in files)
    return sorted(set(re.findall(r'"(DIVERSITY_\w+|DATABASE_URL)"', sources)))
