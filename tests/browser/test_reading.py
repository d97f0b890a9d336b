"""Reading a batch in a browser: folds, grades, hostile text, differences and live changes."""

import pytest
from playwright.sync_api import expect

from tests.support.records import HOSTILE
from tests.support.server import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("reading")) as running:
        yield running


def open_batch(server, page, responses):
    sent = server.api("batches", {"phase_responses": responses})["results"][0]
    page.goto(sent["url"])
    return sent["id"]


def test_a_large_batch_is_short_and_is_opened_and_graded_piece_by_piece(server, page):
    texts = [
        f"**Way {n}.** {'Add it up. ' * 40}\nThe answer is {18 + n // 250}." for n in range(256)
    ]
    uid = open_batch(server, page, texts)
    assert page.evaluate("document.documentElement.scrollHeight") < 2_000

    page.get_by_text("244 more answers").click()
    answer = page.locator("[data-position='200']")
    answer.locator("summary").click()
    expect(answer.locator("strong")).to_have_text("Way 200.")
    answer.get_by_role("button", name="As typed").click()
    expect(answer.locator(".typed")).to_have_text(texts[200])

    answer.get_by_role("button", name="Wrong").click()
    expect(answer.locator(".grade")).to_have_text("✗ Wrong")
    answer.get_by_role("button", name="Right").dblclick()
    answer.get_by_role("button", name="Mark all 250 answers of this idea right").click()
    expect(page.locator(".grade.good")).to_have_count(250)
    expect(page.locator(".finding")).to_contain_text("250 of 250 graded", timeout=20_000)
    expect(answer.locator(".typed")).to_be_visible()

    server.api("grades", {"id": uid, "correct": [None] * 200 + [False] + [None] * 55})
    expect(answer.get_by_role("button", name="Wrong", pressed=True)).to_be_visible(timeout=20_000)


def test_a_grade_given_while_another_is_being_saved_is_kept(server, page):
    open_batch(server, page, [f"Way {n}. The answer is 18." for n in range(4)])
    form = page.locator(".grading:visible").first
    form.get_by_role("button", name="Right", exact=True).click()
    mark_all = form.get_by_role("button", name="Mark all 4 answers of this idea right")
    expect(mark_all).to_be_visible()

    held = []
    page.route("**/grade/", lambda route: held.append(route), times=1)
    with page.expect_request("**/grade/"):
        form.get_by_role("button", name="Right", exact=True).click()
    mark_all.click()
    held[0].continue_()
    expect(page.locator(".grade.good")).to_have_count(4, timeout=8_000)

    page.reload()
    form.get_by_role("button", name="Take back", exact=True).click()
    form.get_by_role("button", name="Take back the rest").click()
    expect(page.locator(".grade:visible")).to_have_count(0)
    expect(form.get_by_role("button")).to_have_text(["Right", "Wrong"])


def test_hostile_markdown_stays_text_and_asks_for_nothing(server, page):
    lines = [
        f"Say {HOSTILE}",
        "![a](/asked.png) <img src=/asked.png> [b](/asked)",
        "$\\href{/asked}{c}$",
    ]
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    open_batch(server, page, ["**Bold**\n\n" + "\n\n".join(lines), "Something else entirely."])
    expect(page.locator(".prose").first.locator("p")).to_have_text(["Bold", *lines])
    assert [
        url for url in asked if "asked" in url or not url.startswith((server.url, "data:", "blob:"))
    ] == []


def test_every_difference_of_long_answers_can_be_seen(server, page):
    steps = [f"第{n}步：这种药可以服用。" for n in range(2_000)]
    changed = [
        step.replace("可以", "不可以") if n % 20 == 0 else step for n, step in enumerate(steps)
    ]
    open_batch(server, page, ["".join(steps), "".join(steps) + "完", "".join(changed)])
    page.get_by_role("link", name="Differences").click()
    answer = page.locator("[data-position='2']")
    answer.evaluate("(answer) => (answer.open = true)")
    expect(answer).to_contain_text("more characters differ")
    answer.get_by_role("button", name="Show all differences").click()
    expect(answer.locator("ins", has_text="不")).to_have_count(100)
