"""Fixtures that drive the system's Chromium against the real server."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

# The shell draws pages alike but builds no window around them, which halves its work.
NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def find_chromium():
    names = [os.environ.get("CHROMIUM", ""), *NAMES]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)
        yield browser
        browser.close()


def sign_in(page, url, password, username="admin"):
    page.goto(f"{url}/accounts/login/")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_load_state()


def watch_console(page):
    """Return a list that gathers the page's errors and warnings."""
    noise = []
    page.on("pageerror", lambda error: noise.append(str(error)))
    page.on("console", lambda m: noise.append(m.text) if m.type in ("error", "warning") else None)
    return noise


# Playwright keeps an event loop running, under which Django refuses to use the database;
# so the browser lasts no longer than a module.
@pytest.fixture(scope="module")
def browser():
    if find_chromium() is None:
        if os.environ.get("CI"):
            pytest.fail("CI must run the browser tests, but there is no Chromium")
        pytest.skip("browser tests need Chromium on PATH, or its path in CHROMIUM")
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser, server):
    """A tab signed in as the admin. The test fails if the console is not clean at its end."""
    with browser.new_context(base_url=server.url, timezone_id="UTC") as context:
        tab = context.new_page()
        tab.noise = watch_console(tab)
        sign_in(tab, server.url, server.password)
        yield tab
        assert tab.noise == []
