"""Every route that the product declares, with Django's admin left out."""

import re

from django.urls import get_resolver


def all_routes():
    """Return paths such as /p/<slug>/alerts/<pk>/."""
    return sorted(_walk(get_resolver().url_patterns, "/"))


def filled(route, **values):
    return re.sub(r"<(\w+)>", lambda name: str(values[name[1]]), route)


def _walk(patterns, prefix):
    for pattern in patterns:
        text = re.sub(r"\(\?P(<\w+>)[^)]*\)", r"\1", str(pattern.pattern))
        path = prefix + re.sub(r"^\^|/\?\$$|\\|(?<=<)\w+:", "", text)
        if not hasattr(pattern, "url_patterns"):
            yield path
        elif path != "/admin/":
            yield from _walk(pattern.url_patterns, path)
