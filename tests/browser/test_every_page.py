"""Every page, empty and full, is accessible, fits its window, shows no stand-in name and keeps
the console clean. Links are followed, so a new page is covered without being listed."""

import json
import re
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.records import HOSTILE, collapsed, diverse
from tests.support.server import Server

LONG = "w" * 150 + HOSTILE
slow = pytest.mark.slow

# In a command, the stand-in is the name to use.
RAW_NAMES = r"""() => {
  const fields = "input:not([type=hidden], [type=checkbox]), datalist option";
  const values = [...document.querySelectorAll(fields)].map((each) => each.value);
  const options = [...document.querySelectorAll("select option")].map((each) => each.text);
  const shown = [document.title, document.body.innerText, ...values, ...options];
  return shown.join("\n").match(/.{0,30}(?<![=\w])_default/g) ?? [];
}"""
# A table that a model wrote is part of its answer, and keeps its shape.
TOO_WIDE = """() => [...document.querySelectorAll("html, :has(> table):not(.prose *)")]
  .filter((each) => each.checkVisibility() && each.scrollWidth > each.clientWidth + 1)
  .map((each) => `too wide: ${each.innerText.slice(0, 60)}`)"""
OPEN_FOLDS = """() => document.querySelectorAll("main details:not(.menu, [hx-get])")
  .forEach((fold) => (fold.open = true))"""
LINKS = "() => [...document.querySelectorAll('a[href]:not([download])')].map((each) => each.href)"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The demo, and in it an import with long names, markup, no domain and no run."""
    folder = tmp_path_factory.mktemp("every-page")
    records = [collapsed(domain=LONG), collapsed(step=1)]
    records.append(diverse(students=[LONG, "b", "c"], tags={LONG: LONG}, prompt=LONG))
    (file := folder / "odd.jsonl").write_text("\n".join(map(json.dumps, records)))
    with Server(folder, "--demo") as running:
        running.manage("import", "--project", "demo", "--alerts", str(file))
        yield running


def faults(page):
    page.evaluate(OPEN_FOLDS)
    for chart in page.locator(".chart:visible").all():
        expect(chart.locator("svg").first).to_be_attached()
    found = [
        f"{violation['id']}: {violation['nodes'][0]['html'][:200]}"
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
    ]
    # The manual documents the API, which keeps the stand-in.
    raw = [] if "/manual/" in page.url else page.evaluate(RAW_NAMES)
    return found + page.evaluate(TOO_WIDE) + raw


def kind_of(address):
    """Addresses that differ only in an id or a filter are one kind of page."""
    parts = urlsplit(address)
    path = re.sub(r"/([0-9a-f]{24}|\d+|(?<=new/)\w+)/", "/ID/", parts.path)
    return path + "?run" * (path.endswith("/runs/") and "run=" in parts.query)


def faults_from(page, *starts, within):
    """Visit one page of each kind that links lead to, and return the faults by kind."""
    waiting, found = list(starts), dict.fromkeys(map(kind_of, starts))
    for address in waiting:
        page.goto(address)
        found[kind_of(address)] = faults(page)
        for link in page.evaluate(LINKS):
            is_a_download = re.search(r"format=|\d/tasks/", link)
            if re.match(within, kind_of(link)) and not is_a_download and kind_of(link) not in found:
                found[kind_of(link)] = None
                waiting.append(link)
    return found


def look(page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})


@pytest.mark.parametrize(
    ("scheme", "width"), [pytest.param("light", 1280, marks=slow), ("dark", 375)]
)
def test_no_page_of_a_full_project_has_a_fault(page, scheme, width):
    look(page, scheme, width)
    starts = ["/p/demo/", "/accounts/login/", "/admin/batches/batch/"]
    found = faults_from(page, *starts, within="/p/demo/")
    assert {kind: bad for kind, bad in found.items() if bad} == {}
    deepest = ["alerts/ID/evidence/", "import/ID/undo/", "runs/?run", "settings/rules/new/ID/"]
    assert found.keys() >= {f"/p/demo/{kind}" for kind in deepest}


@slow
@pytest.mark.parametrize(("scheme", "width"), [("light", 375), ("dark", 1280)])
def test_no_page_of_an_empty_project_or_outside_a_project_has_a_fault(page, scheme, width):
    look(page, scheme, width)
    starts = ["/p/default/", "/accounts/login/", "/admin/", "/admin/batches/batch/1/change/"]
    found = faults_from(page, *starts, within="/p/default/|/accounts/|/projects/|/manual/[^.]*$")
    assert {kind: bad for kind, bad in found.items() if bad} == {}
    assert found.keys() >= {"/accounts/reset/", "/projects/new/", "/manual/alerts"}


@slow
def test_a_collapse_can_be_followed_to_its_answers_by_keyboard_alone(page, server):
    def tab_to(selector):
        for _ in range(120):
            page.keyboard.press("Tab")
            if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
                with page.expect_navigation():
                    return page.keyboard.press("Enter")
        raise AssertionError(f"the keyboard never reaches {selector}")

    page.goto("/p/demo/")
    tab_to("#status a[href*='/alerts/']")
    tab_to(".batches a")
    expect(page.locator(".answer.selected")).to_be_visible()
