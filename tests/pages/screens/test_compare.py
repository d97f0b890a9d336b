import html
import re

from tests.pages.screens.test_students_and_compare import COMPARE, link, listed
from tests.stats.test_compare import with_models
from tests.stats.traffic import graded
from tests.support.records import HOSTILE


def two_releases(api, after, **fields):
    for name, finals in (("v1", lambda n: [7, 7, 1]), ("v2", after)):
        tags = {"release": name}
        api.send(*(graded(n, finals(n), id=f"{name}-{n}", tags=tags, **fields) for n in range(30)))


def test_the_first_sentence_gives_ideas_and_right_answers_and_each_cause_has_its_batches(
    api, member
):
    two_releases(api, lambda n: [None] * 3 if n < 15 else [7, 7, 1])
    page = member.get(COMPARE)
    assert page.context["finding"].answer == (
        "Release v2 has fewer right answers than release v1 "
        "(an unclear +0.00 ideas a batch and −33.3 points in right answers)."
    )
    assert listed(member.get(link(page, "failed calls"))) == {f"v2-{n}" for n in range(15)}
    assert len(listed(member.get(page.context["groups"][1]["url"]))) == 30
    assert listed(member.get(link(page, "Task 0"))) == {"v1-0", "v2-0"}


def test_a_model_in_mixed_batches_leads_to_the_batches_that_it_answered(api, member):
    api.send(*(with_models(graded(n, [7, 1], id=n + 1), "ab" if n < 3 else "ac") for n in range(5)))
    rows = member.get(COMPARE, {"dimension": "model"}).context["groups"]
    assert [len(listed(member.get(row["url"]))) for row in rows] == [5, 3, 2]


def test_each_side_of_a_moment_leads_to_its_batches(api, member):
    api.send(*(graded(n, [7, 1], id=n + 1) for n in range(5)))
    asked = {"dimension": "time", "at": "2026-01-05T01:02", "tz": "Europe/Berlin"}
    rows = member.get(COMPARE, asked).context["groups"]
    assert [row["name"] for row in rows] == [
        "before 2026-01-05 01:02 CET",
        "since 2026-01-05 01:02 CET",
    ]
    assert [listed(member.get(row["url"])) for row in rows] == [{"1", "2"}, {"3", "4", "5"}]


def test_a_gain_in_diversity_is_not_green_while_it_may_cost_right_answers(api, member):
    api.send(*(graded(n, [7 if n % 2 else 1] * 3, mode="shared") for n in range(20)))
    api.send(*(graded(n, [7, 1, 2], mode="isolated") for n in range(20)))
    shown = member.get(COMPARE).context
    assert "its effect on right answers is not clear" in shown["finding"].answer
    assert shown["tone"] == ""


def test_the_report_stands_alone_and_holds_answers_only_if_asked(api, member):
    two_releases(api, lambda n: [7, HOSTILE, 1])
    page = member.get(COMPARE)
    bare, full = (
        member.get(COMPARE + link(page, text))
        for text in ("Without answers' texts", "With the answers that changed most")
    )
    for report in (bare, full):
        assert report["Content-Disposition"].startswith("attachment")
        assert page.context["finding"].answer in report.text
        assert "<svg" in report.text
        assert re.findall(r"<script|<think|<a |src=", report.text) == []
    assert "The answer is" not in bare.text
    assert html.escape(f"The answer is {HOSTILE}.") in full.text
