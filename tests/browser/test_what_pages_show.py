"""Pages show exactly what was sent. The tests share one server, each in a year of its own."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.records import collapsed, converged, diverse, unmeasured
from tests.support.server import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, quick = tmp_path_factory.mktemp("pages"), "tests.support.server_settings"
    with Server(folder, DJANGO_SETTINGS_MODULE=quick) as running:
        yield running


def send(server, year, records):
    dated = [{"timestamp": f"{year}-03-28T20:48:48Z"} | record for record in records]
    return server.api("batches", dated)["results"]


def in_year(year, path=""):
    return f"/p/default/{path}?since={year}-03-01&until={year}-04-01"


def finals(*answers, **fields):
    return {"phase_responses": [f"The answer is {each}." for each in answers], **fields}


def tile(page, title):
    return page.locator(".tile", has_text=title).locator("strong")


def test_a_drag_shows_exactly_the_batches_of_its_bars(page, server):
    # In Berlin the 29th has 23 hours. The last two days have batches at their very ends.
    times = ["27T12:00", "28T22:59", "28T23:00", "29T21:59", "29T22:00", "30T21:59"]
    kinds = [diverse, diverse, collapsed, collapsed, collapsed, collapsed]
    records = zip(kinds, times, strict=True)
    send(server, 2020, [kind(timestamp=f"2020-03-{time}Z") for kind, time in records])
    for reach, count in [(1, "4"), (0, "2")]:
        page.goto("/p/default/?since=2020-03-20&until=2020-03-31&tz=Europe/Berlin")
        bars = page.locator("#trend .barlayer .point")
        expect(bars).to_have_count(4)
        bars.last.scroll_into_view_if_needed()
        first, last = bars.nth(3 - reach).bounding_box(), bars.nth(3).bounding_box()
        with page.expect_navigation():
            page.mouse.move(first["x"] + 2, first["y"] + 4)
            page.mouse.down()
            page.mouse.move(last["x"] + last["width"] * (0.9 if reach else 0.4), first["y"] + 4)
            page.mouse.up()
        expect(tile(page, "Batches")).to_have_text(count)
        expect(tile(page, "Collapsed")).to_have_text("100.0%")


def test_a_domain_s_card_tells_each_trouble_and_shows_a_fall_beside_larger_batches(page, server):
    early = {"timestamp": "2019-03-02T12:00Z"}
    falling = [finals(1, 2, 3, 4, **early), *[finals(7, 7, 7, 7)] * 2]
    falling += [finals(7, 7, 7, 7, expected="8"), finals(1, 2, 3, 4, **early)]
    records = [each | {"domain": "falling", "id": n} for n, each in enumerate(falling)]
    send(server, 2019, [*records, finals(*range(20), domain="wide"), converged(domain="alike")])
    page.goto(in_year(2019))
    card = page.locator(".domains .card", has_text="falling")
    expect(card.locator(".troubles a")).to_have_text(["1 agreed and wrong", "60.0% collapsed"])
    expect(page.locator(".domains .card", has_text="alike")).to_contain_text("100.0% converged")
    points = card.locator(".scatterlayer .trace").first.locator(".point")
    expect(points).to_have_count(2)
    before, after = (point.bounding_box()["y"] for point in points.all())
    assert after - before > card.locator(".chart").bounding_box()["height"] / 2


def test_the_first_grade_of_an_agreed_batch_moves_the_overview(page, server):
    page.goto(send(server, 2018, [finals(7, 7, 7, 7)])[0]["url"])
    page.get_by_role("button", name="Wrong", exact=True).first.click()
    expect(page.locator(".grade").first).to_have_text("✗ Wrong")
    page.goto(in_year(2018))
    expect(page.locator("#agreement")).to_contain_text("1 agreed and wrong")


def test_a_search_finds_what_was_typed(page, server):
    own = [{"response": "Yes.", "prompt": "Think like a narwhal."}, "No.", "Maybe."]
    texts = ["In C++, pi is 3.14 or so.", "Plan c is 3 of 14, so pi or tau."]
    send(server, 2017, [diverse(prompt="Own", phase_responses=own)])
    send(server, 2017, [diverse(prompt=text) for text in texts])
    page.goto(in_year(2017, "batches/"))
    searches = {"narwhal": "Own", "c++": texts[0], "3.14": texts[0], '"pi or"': texts[1]}
    for typed, found in searches.items():
        with page.expect_navigation():
            page.get_by_label("Search").fill(typed)
            page.keyboard.press("Enter")
        expect(page.locator(".excerpt")).to_have_text([found])


def test_the_formatted_view_drops_no_character(page, server):
    lines = ['Find "*.py" and "*.txt".', r"Open C:\temp\_new.", "Match [a-z._-]+@[a-z._-]+ here."]
    answer = "\n\n".join(["**Steps**", *lines])
    page.goto(send(server, 2016, [{"phase_responses": [answer, "Something else."]}])[0]["url"])
    expect(page.locator(".prose").first.locator("p")).to_have_text(["Steps", *lines])


def test_a_list_shows_the_time_the_verdict_and_where_the_tasks_differ(page, server):
    examples = "Answer as in these examples.\n" + "Q: What is 1 + 1?\nA: 2\n" * 40
    questions = ["Q: How many legs has a spider?", "Q: Name the largest planet."]
    prompts = [f"{examples}{each}\n{'Give only the answer. ' * 20}" for each in questions]
    send(server, 2015, [converged(prompt=each, correct=[False] * 3) for each in prompts])
    page.goto(in_year(2015, "batches/") + "&sort=oldest")
    expect(page.locator(".excerpt")).to_contain_text([f"…{each}" for each in questions])
    for width in (1280, 1000, 760, 375):
        page.set_viewport_size({"width": width, "height": 800})
        cells = page.locator(".batches tbody tr:first-child td:visible")
        sizes = cells.evaluate_all("(all) => all.map((td) => [td.clientWidth, td.scrollWidth])")
        assert all(shown >= needed for shown, needed in sizes), width
        assert max(sizes) == sizes[-1], width


def test_a_score_is_filtered_and_binned_past_its_rounding(page, server):
    scores = [1.000000000000002, 1.01, 2.0000000000000004]
    records = [{"vendi_score": score, "prompt": str(score)} for score in scores]
    send(server, 2014, [*records, unmeasured(vendi_score=1)])
    for query, found in {"score_up_to=1": scores[:1], "score_above=1": scores[:0:-1]}.items():
        page.goto(f"{in_year(2014, 'batches/')}&{query}")
        expect(page.locator(".excerpt")).to_have_text([str(score) for score in found])
    page.goto(in_year(2014))
    page.get_by_text("Distribution of Vendi scores").click()
    expect(page.locator("#distribution .bartext")).to_have_text(["2", "1"])
    assert page.evaluate("document.getElementById('distribution').data[0].x") == [2, 0, 1, 0]


def test_an_evaluation_of_one_moment_shows_who_is_right(page, server, tmp_path):
    fields = {"students": ["big", "small"], "expected": "1", "timestamp": "2013-03-05T12:00Z"}
    records = [finals(1, 1 + n % 2, prompt=f"Task {n}", **fields) for n in range(12)]
    (file := tmp_path / "evaluation.jsonl").write_text("\n".join(map(json.dumps, records)))
    server.manage("import", str(file))
    page.goto(in_year(2013))
    rows = [re.compile(r"big\s*100"), re.compile(r"small\s*50")]
    expect(page.locator(".evaluation tbody tr")).to_have_text(rows)
    expect(page.locator("#trend")).to_be_hidden()


def test_a_debate_s_counts_and_repeats_lead_on(page, server):
    fields = {"run": "debate", "students": ["a", "b"], "expected": "1"}
    rounds = {1: [(1, 2), (1, 1), (2, 2)], 2: [(2, 2), (3, 1), (2, 1)]}
    records = [
        finals(*answers, prompt=f"Task {task}", step=step, **fields)
        for step, tasks in rounds.items()
        for task, answers in enumerate(tasks)
    ]
    send(server, 2012, [*records, diverse()])
    page.goto("/p/default/runs/?run=debate")
    expect(page.locator(".rounds a")).to_have_text(["3", "2", "1"])
    page.locator(".rounds").get_by_role("link", name="2").click()
    rows = page.locator("#turns tbody tr")
    assert sorted(map(str.split, rows.all_inner_texts())) == [
        ["Task", "0", "a", "1", "2"],
        ["Task", "1", "a", "1", "3"],
    ]
    rows.get_by_role("link", name="3").click()
    expect(page.get_by_text("The answer is 3.").first).to_be_visible()
    page.goto(in_year(2012, "repeats/"))
    page.locator(".repeats a[href*='/settings/rules/']").click()
    expect(page.get_by_label("Share above")).to_be_visible()


def test_an_owner_is_not_demoted_unasked_and_signs_in_by_any_spelling(page, server):
    def add(username, role):
        page.locator("#add").get_by_label("Username").fill(username)
        page.locator("#add").get_by_label("Role").select_option(role)
        page.get_by_role("button", name="Add member").click()

    page.goto("/p/default/settings/members/")
    add("Ada", "owner")
    password = page.locator(".secret pre").inner_text()
    add("ada", "member")
    role = page.locator("tr", has_text="Ada").locator("[data-label=Role]")
    expect(page.get_by_role("alert")).to_contain_text("Ada is already a project owner")
    expect(role).to_have_text("Owner")
    page.get_by_role("button", name="Change the role").click()
    expect(role).to_have_text("Member")
    page.context.clear_cookies()
    sign_in(page, server.url, password, "ada")
    expect(page.locator(".top summary", has_text="Ada")).to_be_visible()
