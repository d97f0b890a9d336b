"""On every page of the demo, a number that is a link equals the list that it opens."""

import re
from collections import Counter
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urldefrag, urljoin, urlsplit

import pytest
from django.urls import resolve

from dashboard.pages.screens.activity import MOST_COUNTED
from dashboard.runtime import indexing
from dashboard.runtime.demo import feed
from tests.pages.support import figures

HOME = "/p/demo/"
LISTS = ("activity", "evidence", "batches")
# A page is visited with this many values of each parameter, and a chart at this many points.
VARIANTS, POINTS = 2, 1
# A count is a whole number on its own: no share, mean, time, step or part of a name.
COUNT = re.compile(r"(?<![\w.,:+−-])(?<![Ss]tep )(\d[\d,]*+)(?![\w.%:–-]| of \d+$)")


class Links(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found, self.is_open = [], False
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        if tag == "a":
            self.found.append([dict(attributes).get("href", ""), ""])
            self.is_open = True

    def handle_endtag(self, tag):
        self.is_open &= tag != "a"

    def handle_data(self, data):
        if self.is_open:
            self.found[-1][1] += f" {data}"


def crawl(client):
    """Yield each kind of page that links lead to from the overview, and the page's links."""
    waiting, seen, visits = [HOME], {HOME}, Counter()
    for address in waiting:
        page = client.get(address)
        assert page.status_code in (200, 302), address
        if page.streaming:
            page.getvalue()  # Only a few downloads may be open at once.
            continue
        links = [
            (urljoin(address, to), " ".join(text.split())) for to, text in Links(page.text).found
        ]
        yield address, page, links
        for to in (urldefrag(to).url for to, _ in links):
            path, asked = urlsplit(to).path, dict(parse_qsl(urlsplit(to).query))
            if to in seen or not to.startswith(HOME) or "format" in asked or "export" in path:
                continue
            seen.add(to)
            route = re.sub(r"/[0-9a-f-]{16,}/", "/batch/", path)
            kinds = [(route, name) for name in asked or [""]]
            if any(visits[kind] < VARIANTS for kind in kinds):
                visits.update(kinds)
                waiting.append(to)


def is_a_list(address):
    path = urlsplit(address).path
    return path.startswith(HOME) and resolve(path).func.__name__.endswith(LISTS)


def claims(page, links):
    """Yield (address of a list, text, count) for the page's links and its charts' points."""
    for to, text in links:
        found = COUNT.search(text)
        is_a_figure = re.search(r"\d(\.\d|%)", text)
        is_a_step = to.endswith(f"&step={text}")
        is_a_users_text = re.search("(task_id|repeat|opening)=", to) and not re.fullmatch(
            r"[\d,]+( \w+)?", text
        )
        if is_a_list(to) and found and not (is_a_figure or is_a_step or is_a_users_text):
            yield to, text, found[1]
    for figure in figures(page).values():
        for trace in (each for each in figure["data"] if each["type"] != "heatmap"):
            texts = trace.get("hovertext") or trace.get("text") or []
            for to, text in list(zip(trace.get("customdata", []), texts, strict=False))[-POINTS:]:
                pattern = r"(?:^|<br>|, )([\d,]+)(?:$| batch| [a-z]+ of [\d,]+ batch)"
                if is_a_list(to) and (found := re.search(pattern, text)):
                    yield to, text, found[1]


def listed_and_exported(client, address):
    page = client.get(address)
    listed = re.search(r"</h1>\s*<p[^>]*>\s*([\d,+]+) batch", page.text)[1].replace(",", "")
    export = next(to for to, text in Links(page.text).found if "Batches as JSON" in text)
    return listed, client.get(urljoin(address, export)).getvalue().count(b"\n")


@pytest.mark.slow
def test_each_count_that_is_a_link_equals_its_list_and_that_list_s_export(superuser):
    indexing.catch_up(feed.prepare())
    lists, wrong, pages, shapes = {}, {}, set(), set()
    for address, page, links in crawl(superuser):
        for to, text, number in claims(page, links):
            pages.add(section := urlsplit(address).path.split("/")[3])
            shape = section, *dict(parse_qsl(urlsplit(to).query))
            # Exports take long, so a page's variants are checked for their new kinds of link only.
            if urlsplit(address).query and shape in shapes:
                continue
            shapes.add(shape)
            if to not in lists:
                lists[to] = listed_and_exported(superuser, to)
            count, (listed, exported) = int(number.replace(",", "")), lists[to]
            is_capped = count > MOST_COUNTED and listed == f"{MOST_COUNTED}+"
            if exported != count or not (listed == str(count) or is_capped):
                wrong[to, text] = address, lists[to]
    assert wrong == {}
    assert pages >= {"", "alerts", "students", "compare", "tasks", "runs", "repeats"}
