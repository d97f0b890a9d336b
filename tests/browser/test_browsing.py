"""Filters, links and Back, on a desktop and a phone. The tests share one server."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.records import ago, collapsed, diverse, unmeasured
from tests.support.server import Server

expect.set_options(timeout=20_000)
LONG = "accounts/fireworks/models/llama-v3p1-"
STUDENTS = [f"{LONG}{size}-instruct" for size in ("8b", "70b", "405b")]
ACTIVITY = "/p/default/batches/"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("browsing")) as running:
        recent = {"students": STUDENTS, "timestamp": ago(minutes=20)}
        records = [diverse(domain=f"{LONG}east", **recent), unmeasured(domain="quiet", **recent)]
        records.append(collapsed(domain=f"{LONG}west", **recent))
        # In Berlin, the clock shows 02:30 at both of these times.
        records += [diverse(timestamp=f"2025-10-26T0{hour}:30Z") for hour in (0, 1)]
        running.api("batches", records)
        yield running


def verdicts(page):
    return page.locator(".batches .verdict")


def press_filter(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Filter").click()


def test_the_list_follows_the_form_after_a_drill_down_and_after_back(page):
    page.goto("/p/default/?range=1h")
    page.locator(".tile", has_text="Mean Vendi score").click()
    expect(verdicts(page)).to_have_count(2)
    expect(page.locator("#poll")).to_have_text("Fixed range")
    assert len(set(page.locator(".batches td.domain").all_inner_texts())) == 2
    page.get_by_label("Verdict").select_option("unmeasured")
    press_filter(page)
    expect(verdicts(page)).to_have_text(["Unmeasured"])
    page.go_back()
    expect(verdicts(page)).to_have_count(2)
    expect(page.get_by_label("Verdict")).to_have_value("diverse,converged,collapsed")

    page.get_by_role("link", name="Include later ones").click()
    expect(page.locator("#poll")).to_have_text("Live")
    page.get_by_label("Verdict").select_option("")
    page.get_by_label("Order").select_option("score")
    press_filter(page)
    expect(verdicts(page)).to_have_text(["Collapsed", "≈Diverse", "Unmeasured"])
    page.get_by_label("Score above").fill("1.5")
    page.get_by_label("Ideas").fill("3")
    press_filter(page)
    expect(verdicts(page)).to_have_text(["≈Diverse"])


def test_a_link_with_times_shows_the_same_batches_in_any_zone(page, browser, server):
    state = page.context.storage_state()
    options = {"base_url": server.url, "storage_state": state, "timezone_id": "Europe/Berlin"}
    with browser.new_context(**options) as context:
        berlin = context.new_page()
        berlin.goto(f"{ACTIVITY}?since=2025-10-26T01:15Z&until=2025-10-27T00:00Z")
        expect(berlin.get_by_label("From")).to_have_value("2025-10-26T02:15")
        press_filter(berlin)
        expect(verdicts(berlin)).to_have_count(1)
        berlin.get_by_label("From").fill("2025-10-26T01:45")
        press_filter(berlin)
        expect(verdicts(berlin)).to_have_count(2)
        shared = berlin.url
    page.goto(shared)
    expect(verdicts(page)).to_have_count(2)


def test_on_a_phone_batches_come_first_and_a_swipe_over_a_chart_scrolls(page, browser, server):
    phone = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
    state = page.context.storage_state()
    with browser.new_context(base_url=server.url, storage_state=state, **phone) as context:
        tab = context.new_page()
        tab.goto(ACTIVITY)
        expect(verdicts(tab).first).to_be_in_viewport()
        tab.goto("/p/default/?range=1h")
        point = tab.locator("#trend .scatterlayer .point").first
        point.scroll_into_view_if_needed()
        box, scrolled = tab.locator("#trend").bounding_box(), tab.evaluate("scrollY")
        devtools, middle = context.new_cdp_session(tab), box["y"] + box["height"] / 2
        for step, kind in enumerate(["touchStart", *["touchMove"] * 5]):
            finger = {"x": 150 + 8 * step, "y": middle - 20 * step}
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
        tab.wait_for_function("(before) => scrollY > before + 40", arg=scrolled)
        devtools.send("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})
        expect(tab).to_have_url("/p/default/?range=1h")
        point.tap(force=True)
        expect(tab).to_have_url(re.compile(r"/batches/\?since="))


def test_long_names_can_be_told_apart_and_a_click_holds_no_card_for_good(page, server):
    page.goto("/p/default/students/?range=1h")
    ticks = page.locator("#echoes .ytick text")
    expect(ticks).to_have_count(3)
    assert {re.search(r"\d+b", text)[0] for text in ticks.all_text_contents()} == {
        "8b",
        "70b",
        "405b",
    }

    page.goto("/p/default/?range=1h")
    card = page.locator(".domains .card", has_text="quiet")
    with page.context.expect_page() as opened:
        card.get_by_role("link", name="1 batch").click(modifiers=["Control"])
    opened.value.close()
    # A time ahead moves the end of the range, and with it every link's address.
    server.api("batches", unmeasured(domain="quiet", timestamp=ago(minutes=-5)))
    expect(card).to_contain_text("2 batches")
    expect(page.locator("#poll")).to_have_text("Live")
