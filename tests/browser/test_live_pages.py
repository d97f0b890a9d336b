import re

import pytest
from playwright.sync_api import expect

from tests.support.records import HOSTILE, ago, collapsed, diverse

expect.set_options(timeout=20_000)
X_RANGE = "document.getElementById('trend')._fullLayout.xaxis.range"
POINTS = "document.getElementById('trend').data[0].y.length"
POLL = """() => new Promise((done) => {
  const poll = document.getElementById("poll");
  poll.dataset.revision = "stale";
  poll.addEventListener("htmx:afterRequest", done, { once: true });
  htmx.trigger(poll, "resume");
}).then(() => null)"""


def batches_tile(page):
    return page.locator(".tile strong").first


def open_overview(page, server, query=""):
    server.api("batches", [diverse(timestamp=ago(minutes=n)) for n in (10, 25, 40)])
    page.goto(f"/p/default/{query}")
    expect(page.locator("#trend .point").first).to_be_visible()


def click_on(page, locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*middle)
    expect(page.locator("#trend .hovertext")).to_be_visible()
    page.mouse.click(*middle)


def test_an_empty_overview_comes_alive_and_leads_to_the_answers(page, server):
    expect(page.get_by_text("Waiting for the first batch")).to_be_visible()
    server.api("batches", collapsed(domain="coding"))
    expect(batches_tile(page)).to_have_text("1")
    expect(page.locator("#status")).to_contain_text("coding")
    click_on(page, page.locator("#trend .scatterlayer .point").first)
    expect(page).to_have_url(re.compile(r"/batches/\?since="))
    page.locator(".batches .excerpt").click()
    expect(page.locator(".answer.selected")).to_contain_text("two pointers")
    page.get_by_text("Full record").click()
    expect(page.locator(".record")).to_contain_text('"dashboard_id"')


def test_a_zoom_is_in_the_address_and_hidden_series_stay(page, server):
    open_overview(page, server, "?range=1h")
    whole, box = page.evaluate(X_RANGE), page.locator("#trend").bounding_box()
    middle = page.locator("#trend .scatterlayer .point").nth(1).bounding_box()["x"]
    with page.expect_navigation(url=re.compile(r"range=1h&since=.*&until=.*&tz=UTC")):
        page.mouse.move(middle - 100, box["y"] + 120)
        page.mouse.down()
        page.mouse.move(middle + 100, box["y"] + 120, steps=4)
        page.mouse.up()
    expect(batches_tile(page)).to_have_text("1")
    expect(page.locator("#poll")).to_have_text("Fixed range")
    zoomed = page.evaluate(X_RANGE)
    assert whole[0] < zoomed[0] < zoomed[1] < whole[1]
    page.go_back()
    expect(batches_tile(page)).to_have_text("3")
    page.go_forward()
    page.locator("#trend .legendtoggle").nth(1).click()
    expect(page.locator("#trend .barlayer .point")).to_have_count(0)
    # A batch from a clock that runs ahead would move the end of the whole range.
    server.api("batches", [diverse(timestamp=ago(minutes=n)) for n in (-9, 27)])
    expect(batches_tile(page)).to_have_text("2")
    assert (page.evaluate(X_RANGE), page.evaluate(POINTS)) == (zoomed, 2)
    expect(page.locator("#trend .barlayer .point")).to_have_count(0)
    page.get_by_role("button", name="Reset zoom").click()
    server.api("batches", diverse(timestamp=ago(minutes=-30)))
    expect(batches_tile(page)).to_have_text("6")
    assert page.evaluate(X_RANGE)[1] > ago(minutes=-29).replace("T", " ")


def test_scroll_selection_typing_and_focus_survive_polls(page, server):
    server.api("batches", [diverse(prompt=f"Task {n}") for n in range(45)])
    page.goto("/p/default/batches/")
    page.get_by_label("Search").fill("half typed")
    cell = page.get_by_text("Task 12", exact=True)
    cell.scroll_into_view_if_needed()
    cell.select_text()
    scrolled = page.evaluate("scrollY")
    server.api("batches", diverse(prompt="Newcomer"))
    expect(page.locator("#poll")).to_have_text("Paused while you read")
    assert page.evaluate("[String(getSelection()), scrollY]") == ["Task 12", scrolled]
    link = page.locator(".batches a").nth(32)
    href = link.get_attribute("href")
    link.focus()
    page.evaluate("getSelection().removeAllRanges()")
    expect(page.get_by_text("Newcomer")).to_be_attached()
    assert page.evaluate("document.activeElement.getAttribute('href')") == href
    expect(page.get_by_label("Search")).to_have_value("half typed")


@pytest.mark.parametrize("refreshes", [12, pytest.param(200, marks=pytest.mark.slow)])
def test_refreshing_and_resizing_leak_nothing(page, server, refreshes):
    open_overview(page, server, "?range=90d")
    devtools = page.context.new_cdp_session(page)

    def nodes_and_listeners_after(count):
        for _ in range(count):
            server.api("batches", [diverse()] * 3)
            total = f"{server.api('summary')['batches']:,}"
            while batches_tile(page).inner_text() != total:
                page.evaluate(POLL)
        # A redraw in progress holds the old nodes beside the new, but a leak is in every count.
        return [min(counts) for counts in zip(*(counted() for _ in range(5)), strict=True)]

    def counted():
        page.wait_for_timeout(300)
        devtools.send("HeapProfiler.collectGarbage")
        counters = devtools.send("Memory.getDOMCounters")
        return counters["nodes"], counters["jsEventListeners"]

    before = nodes_and_listeners_after(3)
    after = nodes_and_listeners_after(refreshes)
    assert all(now <= 1.05 * then for now, then in zip(after, before, strict=True)), (before, after)
    page.set_viewport_size({"width": 800, "height": 700})
    expect(page.locator("#trend .main-svg").first).to_have_attribute(
        "width", re.compile(r"^[67]\d\d")
    )


def test_markup_in_any_field_is_shown_as_typed_and_requests_nothing(page, server):
    record = diverse(domain=HOSTILE, tags={"t": HOSTILE}, students=["<b>a</b>", HOSTILE, "%{x}"])
    result = server.api("batches", record | {"phase_responses": [HOSTILE, "y", "z"]})["results"][0]
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    for address in ("/p/default/", "/p/default/batches/", result["url"]):
        page.goto(address)
        expect(page.get_by_text(HOSTILE).first).to_be_attached()
        expect(page.locator("think, b[hx-get]")).to_have_count(0)
    page.get_by_role("link", name="Chart how alike each pair").click()
    expect(page.locator("#heatmap .ytick text").first).to_have_text("<b>a</b>")
    cells = page.locator("#heatmap .nsewdrag")
    cells.hover(position={"x": 20, "y": cells.bounding_box()["height"] - 20}, force=True)
    expect(page.locator("#heatmap .hovertext")).to_contain_text("<b>a</b> and %{x}")
    assert all(url.startswith(server.url) and url != f"{server.url}/" for url in requested)


def test_signing_out_elsewhere_gives_a_whole_sign_in_page_that_returns(page, server):
    page.goto("/p/default/batches/?verdict=diverse")
    other = page.context.new_page()
    other.goto("/p/default/settings/")
    other.locator(".top summary", has_text="admin").click()
    other.get_by_role("button", name="Sign out").click()
    expect(page).to_have_url(re.compile("/accounts/login/"))
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(server.password)
    page.keyboard.press("Enter")
    expect(page).to_have_url("/p/default/batches/?verdict=diverse")


def test_the_page_says_when_the_server_is_out_of_reach(page, server):
    server.stop()
    expect(page.locator("#poll")).to_have_text("Server out of reach")
    server.start()
    expect(page.locator("#poll")).to_have_text("Live")
    page.noise.clear()
