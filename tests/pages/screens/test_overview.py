import pytest

from dashboard.pages.screens import overview
from tests.pages.support import figures, words
from tests.support.records import ago, collapsed, converged, diverse, unmeasured

OVERVIEW = "/p/default/"


def listed(client, url):
    return client.get(url).context["batches"]


def test_a_small_chart_shows_a_bucket_that_has_only_just_begun(api, member):
    api.send(collapsed(timestamp="2026-06-28T12:15:30Z"), diverse(domain="other"))
    page = member.get("/p/default/", {"since": "2026-06-28T11:16", "until": "2026-06-28T12:16"})
    figure = page.context["domains"][0].figure
    assert figure["data"][0]["x"] == ["2026-06-28 12:15:00"]
    assert figure["layout"]["xaxis"]["autorangeoptions"]["maxallowed"] > 1_782_648_900_000


@pytest.mark.parametrize("domains_a_page", [1, 24])
def test_a_years_small_charts_have_a_point_a_fortnight(api, member, monkeypatch, domains_a_page):
    monkeypatch.setattr(overview, "DOMAINS_A_PAGE", domains_a_page)
    days = ["2025-01-06", "2025-01-19", "2025-01-20", "2025-12-30"]
    api.send(*(collapsed(domain="bad", timestamp=f"{day}T12:00Z") for day in days))
    api.send(diverse(domain="fine", timestamp="2025-06-01T12:00Z"))
    page = member.get(OVERVIEW, {"since": "2025-01-06", "until": "2026-01-05"})
    worst = page.context["domains"][0]
    line = worst.figure["data"][0]
    assert (worst.name, worst.totals.batches) == ("bad", 4)
    assert line["hovertext"][0].startswith("6 Jan 2025 to 19 Jan 2025 (UTC)")
    assert [len(listed(member, url)) for url in line["customdata"]] == [2, 1, 1]


def test_the_count_axis_has_no_half_batches(api, member):
    api.send(diverse())
    assert member.get("/p/default/").context["trend"]["layout"]["yaxis2"]["dtick"] == 1


def test_what_has_no_data_is_left_out(api, member):
    api.send(unmeasured(domain="alone"))
    page = member.get(OVERVIEW)
    assert "No batch in this range has two usable responses" in words(page)
    assert "Domains" not in words(page)
    api.send(diverse())
    page = member.get(OVERVIEW, {"metric": "vendi"})
    assert len([name for name in figures(page) if name.startswith("domain-")]) == 1
    assert "by=meaning" not in page.text


def test_an_empty_project_shows_how_to_send_a_record(member):
    assert "curl http://testserver/api/v1/batches" in words(member.get(OVERVIEW))


def test_tiles_compare_with_the_period_before_and_lead_to_their_batches(api, member):
    earlier = [{"vendi_score": 3, "timestamp": ago(hours=30, minutes=n)} for n in range(2)]
    api.send(*earlier, {"vendi_score": 1}, {"vendi_score": 3}, {"vendi_score": 2}, unmeasured())
    tiles = member.get(OVERVIEW, {"range": "24h"}).context["tiles"]
    assert [(tile.value, tile.change, tile.tone) for tile in tiles] == [
        ("4", "+100%", ""),
        ("2.00", "−1.00", "worse"),
        ("33.3%", "+33.3 points", "worse"),
        ("0.0%", "No change", ""),
    ]
    assert [len(listed(member, tile.url)) for tile in tiles] == [4, 3, 1, 0]


@pytest.mark.parametrize("age", [{"minutes": 5}, {"days": 3}, {"days": 900}, {"hours": -5}])
def test_it_opens_on_a_range_that_holds_data(api, member, age):
    api.send(
        {"vendi_score": 2.5, "collapsed": False, "selected_student": "a", "timestamp": ago(**age)}
    )
    assert figures(member.get(OVERVIEW))["trend"]["data"][0]["y"] == [2.5]


def test_domains_come_worst_first_each_on_its_own_scale(api, member):
    api.send(diverse(domain="fine"), collapsed(domain="bad"), diverse(domain="mixed"))
    api.send(converged(domain="mixed"))
    response = member.get(OVERVIEW)
    assert [domain.name for domain in response.context["domains"]] == ["bad", "mixed", "fine"]
    small = [figure for name, figure in figures(response).items() if name.startswith("domain-")]
    assert len({tuple(figure["layout"]["yaxis"]["range"]) for figure in small}) == 2


@pytest.mark.parametrize(("metric", "value"), [("vendi", 2), ("normalised", 0.5), ("rate", 0.5)])
def test_the_trend_draws_the_chosen_measure(api, member, metric, value):
    moment = ago(minutes=2)
    api.send(diverse(vendi_score=3, timestamp=moment), collapsed(timestamp=moment))
    assert figures(member.get(OVERVIEW, {"metric": metric}))["trend"]["data"][0]["y"] == [value]


def test_bucket_tooltip_table_and_drill_down_agree_in_the_viewers_zone(api, member):
    api.send(diverse(timestamp="2026-06-28T01:00Z"), diverse(timestamp="2026-06-28T08:00Z"))
    range_ = {"since": "2026-06-10", "until": "2026-06-30", "tz": "America/Los_Angeles"}
    line = figures(member.get(OVERVIEW, range_))["trend"]["data"][0]
    assert line["x"] == ["2026-06-27 00:00:00", "2026-06-28 00:00:00"]
    assert line["hovertext"][0].startswith("27 Jun 2026 (America/Los_Angeles)")
    behind = member.get(line["customdata"][0])
    assert len(behind.context["batches"]) == 1
    assert "2026-06-27 18:00:00 PDT" in behind.text
    assert "America/Los_Angeles" in words(behind)


def test_the_hour_that_repeats_is_two_points(api, member):
    api.send(diverse(timestamp="2026-10-25T00:30Z"), diverse(timestamp="2026-10-25T01:30Z"))
    range_ = {"since": "2026-10-24", "until": "2026-10-26", "tz": "Europe/Berlin"}
    line = figures(member.get(OVERVIEW, range_))["trend"]["data"][0]
    assert line["x"][0] < line["x"][1]
    assert [text.partition("<")[0][-10:] for text in line["hovertext"]] == [
        "02:00 CEST",
        " 02:00 CET",
    ]
    assert [len(listed(member, url)) for url in line["customdata"]] == [1, 1]


def test_each_bar_of_the_distribution_leads_to_its_batches(api, member):
    api.send(*({"vendi_score": score} for score in (1, 1.5, 1.51, 2, 4, 40)), unmeasured())
    bars = figures(member.get(OVERVIEW))["distribution"]["data"][0]
    assert bars["x"] == [1, 1, 2, 0, 0, 0, 1, 0, 0, 0, 0, 1]
    assert [len(listed(member, url)) for url in bars["customdata"]] == bars["x"]


def test_a_poll_gets_204_until_something_changes(api, member, monkeypatch):
    monkeypatch.setattr("dashboard.pages.rendering.to_seconds", lambda _: 0)
    seen = {"X-Revision": member.get(OVERVIEW)["X-Revision"]}
    assert member.get(OVERVIEW, headers=seen).status_code == 204
    api.send(diverse())
    assert member.get(OVERVIEW, headers=seen).status_code == 200


@pytest.mark.parametrize(
    "query", ["range=2w", "since=soon", "tz=Mars", "since=1971-01-01&until=8000-01-01"]
)
def test_a_bad_range_gets_a_page_that_says_why(member, query):
    response = member.get(f"{OVERVIEW}?{query}")
    assert (response.status_code, "A filter cannot be read" in words(response)) == (400, True)


def test_nine_of_ten_on_a_wrong_answer_count_everywhere(api, member):
    api.send({"prompt": "6 times 3?", "expected": 18, "phase_responses": ["26"] * 9 + ["18"]})
    assert "1 agreed and wrong" in words(member.get("/p/default/"))
    assert "wrong answer in 1 of 1 task" in words(member.get("/p/default/tasks/"))
    assert member.get("/p/default/batches/", {"agreed": "wrong"}).context["count"] == 1


@pytest.mark.parametrize("grade", ["right", "wrong"])
def test_the_first_grade_by_click_moves_the_overview(api, member, grade):
    (sent,) = api.send({"phase_responses": ["26", "26", "26"]})
    member.post(f"/p/default/batches/{sent['id']}/answers/0/grade/", {"grade": grade})
    assert f"1 agreed and {grade}" in words(member.get("/p/default/"))


def test_a_domains_card_names_each_of_its_troubles(api, member):
    same = ["Twice thirteen makes \\boxed{26}", "Answer: 26"]
    api.send(
        *({"domain": "sums", "prompt": f"{n}", "phase_responses": ["26"] * 2} for n in range(3)),
        {"domain": "sums", "phase_responses": same, "expected": 18},
        {"domain": "sums", "phase_responses": ["1", "2"]},
        {"domain": "quiz", "phase_responses": same},
    )
    page = words(member.get("/p/default/"))
    assert "1 agreed and wrong 60.0% collapsed 20.0% converged" in page
    assert "100.0% converged" in page


def test_only_someone_who_has_sent_no_expected_answer_is_asked_for_one(api, member):
    api.send({"phase_responses": ["pink", "pink"]})
    assert "send expected" in words(member.get(OVERVIEW))
    api.send({"phase_responses": ["pink", "pink"], "expected": "teal"})
    assert "send expected" not in words(member.get(OVERVIEW))
