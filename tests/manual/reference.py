"""Writes docs/reference.md from the code's own help: `make reference`."""

import argparse
import inspect
import os
import pkgutil
from dataclasses import fields
from importlib import import_module

import django

import diversity
from diversity.cli.main import build_parser
from tests.support.server import ROOT

PAGE = ROOT / "docs" / "reference.md"
HEAD = """# Commands and routes

This page is written from the code's own help, by `make reference`. For example:

```sh
diversity-dashboard export --project training --verdict collapsed --since 2027-03
```

## Commands

Write each command after `diversity-dashboard`. One that works on a project takes `--project`, and
uses `default` without it. A command that writes creates the project. Django's own commands work
too, such as `changepassword` and `createsuperuser`.
"""
ROUTES = """## Routes

Send a token as `Authorization: Bearer TOKEN`. `/api/v1/openapi.json` describes every parameter and
field. A list gives its `results`, and the address of its `next` page.
"""
FILTERS = """## Filters

Pages, routes and `export` take the same filters, as in `?domain=sql&verdict=collapsed,converged`
or `--task-id q1`.
"""


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    cells = [[cell.replace("|", "\\|") for cell in line] for line in lines]
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def sentence(text):
    return text[:1].upper() + text[1:].rstrip(".") + "." if text else ""


def one_of(choices):
    return f"One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""


def command(name, parser, left_out):
    rows = []
    for action in parser._actions:
        if action.dest not in left_out and action.help != argparse.SUPPRESS:
            shown = " ".join([", ".join(action.option_strings), action.metavar or ""]).strip()
            about = sentence((action.help or "") % {"default": action.default})
            meaning = f"{about} {one_of(action.choices)}".strip()
            rows.append([f"`{shown or action.dest.upper()}`", meaning])
    arguments = f"\n{table(['Argument', 'Meaning'], rows)}" if rows else ""
    return f"### {name}\n\n{parser.description}\n{arguments}"


def commands():
    from django.core.management import get_commands, load_command_class

    from dashboard.stats.filters import Filters

    def arguments(app, name):
        return {each.dest for each in load_command_class(app, name).create_parser("", "")._actions}

    left_out = arguments("django.core", "check") - {"args", "tags"} | {"project"}
    theirs = {"export": {each.name for each in fields(Filters)}}
    theirs["migrate"] = arguments("django.core", "migrate")
    ours = {name: app for name, app in get_commands().items() if app.startswith("dashboard.")}
    for name in sorted(ours, key=lambda name: (name != "serve", name)):
        parser = load_command_class(ours[name], name).create_parser("", name)
        hidden = left_out | theirs.get(name, set())
        yield command(name, parser, hidden - {"project"} if name == "remove_project" else hidden)
    for name, parser in build_parser()._subparsers._group_actions[0].choices.items():
        yield command(f"python -m diversity {name}", parser, {"help"})


def routes():
    from dashboard.api.openapi import document
    from dashboard.api.urls import ROUTES

    paths = document(ROUTES, "")["paths"]
    rows = [
        [f"`{method.upper()} {path}`", operation["summary"]]
        for path, methods in paths.items()
        for method, operation in methods.items()
    ]
    return table(["Route", "What it does"], rows)


def filters():
    from dashboard.stats.filters import Filters

    rows = []
    for each in fields(Filters):
        choices = one_of(each.metadata["keywords"].get("enum"))
        rows.append([f"`{each.name}`", f"{each.metadata['description']} {choices}".strip()])
    return table(["Filter", "Keeps the batches"], rows)


def signature(function):
    found = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in found.parameters.values()]
    return str(inspect.Signature([each for each in bare if each.name != "self"]))


def described(name, value):
    """Yield a line for a function or a class, and one for each method that explains itself."""
    is_made = inspect.isfunction(value) or not issubclass(value, Exception)
    about = " ".join((inspect.getdoc(value) or "").split())
    yield f"- `{name}{signature(value) if is_made else ''}`: {about}"
    for attribute, member in vars(value).items() if inspect.isclass(value) else ():
        if not attribute.startswith("_") and inspect.isfunction(member) and member.__doc__:
            yield from described(f"{name}.{attribute}", member)


def python():
    yield "## Python\n"
    for found in pkgutil.iter_modules(diversity.__path__):
        module = None if found.name == "__main__" else import_module(f"diversity.{found.name}")
        lines = [
            line
            for name in getattr(module, "__all__", ())
            if inspect.isfunction(value := getattr(module, name)) or inspect.isclass(value)
            for line in described(name, value)
        ]
        if lines:
            yield f"### {module.__name__}\n\n" + "\n".join(lines) + "\n"


def text():
    return "\n".join([HEAD, *commands(), ROUTES, routes(), FILTERS, filters(), *python()])


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    PAGE.write_text(text(), encoding="utf-8")
