"""The manual in the app: every link in it, and every page's link to it, lands somewhere."""

import re
from functools import cache
from urllib.parse import urldefrag, urljoin

import pytest
from django.conf import settings
from django.test import Client

from dashboard.alerts import engine
from dashboard.pages.manual import chapters, topics
from tests.support.records import collapsed
from tests.support.routes import all_routes, filled
from tests.support.server import ROOT

NAMES = ["", "start", *(file.stem for file in (settings.MANUAL_ROOT / "docs").glob("[a-z]*.md"))]


@cache
def anchors(url):
    answer = Client().get(url)
    assert answer.status_code == 200, url
    if answer.streaming:
        assert answer.getvalue().startswith(b"\x89PNG")
        return set()
    return set(re.findall(r' id="([^"]+)"', answer.text))


def lands(link):
    url, anchor = urldefrag(link)
    return anchor in {"", *anchors(url)}


def converted(tmp_path, text):
    (tmp_path / "page.md").write_text(text, encoding="utf-8")
    return chapters.read(tmp_path / "page.md")


@pytest.mark.django_db
def test_every_link_and_image_of_the_manual_lands():
    links = {
        urljoin(f"/manual/{name}", link)
        for name in NAMES
        for link in re.findall(r'(?:href|src)="([^"]+)"', Client().get(f"/manual/{name}").text)
    }
    inside = {link for link in links if link.startswith("/manual/")}
    assert inside >= {"/manual/overview.png", *(f"/manual/{name}" for name in NAMES)}
    assert [link for link in inside if not lands(link)] == []


@pytest.mark.django_db
def test_the_menu_lists_every_page_once():
    menu = Client().get("/manual/").text.partition('id="contents"')[2]
    assert sorted(re.findall(r'href="/manual/([\w-]*)"', menu)) == sorted(NAMES)


@pytest.mark.django_db
def test_every_topic_is_a_real_page_and_heading():
    pages = "".join(file.read_text() for file in (ROOT / "templates").rglob("*.html"))
    in_pages = re.findall(r"{% url 'manual' %}([\w#-]+)", pages)
    assert in_pages
    every = [topics.OVERVIEW, *topics.TOPICS.values(), *in_pages]
    assert [topic for topic in every if not lands(f"/manual/{topic}")] == []


def test_every_page_has_one_link_to_its_part_of_the_manual(api, project, superuser):
    uid = api.send(collapsed())[0]["id"]
    engine.evaluate(project)
    values = {"slug": "default", "uid": uid, "pk": project.alerts.get().pk, "kind": "count"}
    routes = [route for route in all_routes() if re.match(r"/(p/|projects|accounts)", route)]
    found = {}
    for route in [*routes, "/admin/", "/admin/batches/batch/"]:
        answer = superuser.get(filled(route, position=0, uidb64="x", token="x", **values))
        if answer.status_code == 200 and not answer.streaming and "<html" in answer.text:
            (found[route],) = re.findall(r'class="help-link" href="([^"]+)"', answer.text)
    assert len(found) > 25
    assert found["/p/<slug>/settings/channels/"] == "/manual/alerts#channels"
    assert [route for route, link in found.items() if link == "/manual/"] == ["/p/<slug>/status/"]


def test_anchors_are_those_of_github(tmp_path):
    text = "# A\n## 1. A run's `page`\n## Größe (`a_b --c`, 1.0)\n### Limits\n## Limits\n"
    expected = ["a", "1-a-runs-page", "größe-a_b---c-10", "limits", "limits-1"]
    assert re.findall(r'id="(.*?)"', converted(tmp_path, text).html) == expected


def test_each_cell_knows_its_column(tmp_path):
    text = "# A\n| `b` | c |\n| - | - |\n| 1 | 2 |\n| 3 |\n\n| d |\n| - |\n| 4 |"
    cells = re.findall(r'<td data-column="(.*?)">(.*?)<', converted(tmp_path, text).html)
    assert cells == [("b", "1"), ("c", "2"), ("b", "3"), ("c", ""), ("d", "4")]


def test_links_are_relative_so_that_they_hold_under_any_path(tmp_path):
    text = "# A\n[a](docs/b.md#c) [d](../README.md#e) [f](../tests/g.py) [h](README.md#i) "
    text += "[j](https://example.org/k.md)"
    links = re.findall(r'href="(.*?)"', converted(tmp_path, text).html)
    assert links == ["b#c", "start#e", "./#i", "https://example.org/k.md"]


@pytest.mark.parametrize("name", ["nothing", "nothing.png", "alerts.md", "..%2FREADME", "x" * 300])
def test_anything_else_is_not_found(name, db):
    assert Client().get(f"/manual/{name}").status_code == 404
