import pytest
from playwright.sync_api import expect

from tests.meaning.records import HALF, SAME, record
from tests.support.server import Server, eventually


@pytest.fixture
def server(request, tmp_path, endpoint):
    variables = {"DIVERSITY_EMBEDDINGS_URL": endpoint.url, "DIVERSITY_EMBEDDINGS_MODEL": "counts"}
    arguments = getattr(request, "param", ())
    with Server(tmp_path, *arguments, DIVERSITY_SEMANTIC="auto", **variables) as running:
        yield running


def test_a_mark_leads_to_a_threshold_that_changes_the_verdict(server, page):
    url = server.api("batches", record(HALF))["results"][0]["url"]
    eventually(lambda: server.api("summary")["meaning_pending"] == 0)
    page.goto(url)
    expect(page.get_by_text("2 answers, ≈ 2 ideas")).to_be_visible()
    assert page.locator("main").text_content().count("% alike") == 1
    page.get_by_role("button", name="Same").click()
    expect(page.get_by_role("button", name="Same", pressed=True)).to_be_focused()

    page.get_by_role("link", name="choose the threshold").click()
    page.get_by_role("button", name="Apply 70%").click()
    expect(page.get_by_text("now converge at 70%")).to_be_visible()
    page.goto(url)
    expect(page.get_by_text("2 answers, ≈ 1 idea")).to_be_visible()
    assert server.api("summary")["converged"] == 1


@pytest.mark.parametrize("server", [["--no-worker"]], indirect=True)
def test_an_open_batch_follows_its_meaning_score(server, page):
    page.goto(server.api("batches", record(SAME))["results"][0]["url"])
    expect(page.locator(".finding")).to_contain_text("waiting for its meaning score")
    expect(page.locator(".idea")).to_have_count(2)
    worker = server.spawn("worker")
    try:
        expect(page.locator(".finding.converged")).to_contain_text("by meaning", timeout=60_000)
        expect(page.locator(".idea")).to_have_count(1)
        expect(page.locator("#details")).to_contain_text("By meaning")
    finally:
        worker.terminate()
        worker.wait(60)
