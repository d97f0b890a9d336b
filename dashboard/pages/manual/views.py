"""The manual holds nothing of the install, so it is open to someone who cannot sign in."""

import re
from pathlib import Path

from django.conf import settings
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

DOCS: Path = settings.MANUAL_ROOT / "docs"
# The pages whose files have names of their own.
NAMED: dict[str, Path] = {
    "": DOCS / "README.md",
    "start": settings.MANUAL_ROOT / "README.md",
    "changelog": settings.MANUAL_ROOT / "CHANGELOG.md",
}


@require_safe
def page(request: HttpRequest, name: str = "") -> HttpResponse:
    # Imported here, so that a server whose manual is never opened does not load the parser.
    from dashboard.pages.manual import chapters

    chapter = chapters.read(NAMED.get(name) or _existing(DOCS / f"{name}.md"))
    context = {"name": name, "chapter": chapter, "contents": _contents()}
    return render(request, "manual.html", context)


@require_safe
def image(request: HttpRequest, name: str) -> FileResponse:
    return FileResponse(_existing(DOCS / f"{name}.png").open("rb"))


def _existing(file: Path) -> Path:
    if file not in DOCS.iterdir():
        raise Http404
    return file


def _contents() -> list[tuple[str, str]]:
    """The name and title of each page, as the tables of the front page list them."""
    rows = [line for line in NAMED[""].read_text("utf-8").splitlines() if line.startswith("|")]
    links = re.findall(r"\[([^]]+)\]\(([\w-]+)\.md\)", "".join(rows))
    return [("", "The manual"), ("start", "Getting started"), *((n, title) for title, n in links)]


ROUTES = [
    path("", page, name="manual"),
    path("<slug:name>", page),
    path("<slug:name>.png", image),
]
