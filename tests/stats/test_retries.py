"""A retry is an experiment on tasks that collapsed, and so no part of the traffic."""

import pytest

from tests.stats.traffic import graded


def retry():
    """The unchanged side is always wrong, and the changed one always right."""
    return [
        graded(100 + task, [final] * 3, mode="shared", tags={"retry": "r1", "side": side})
        for task in range(30)
        for side, final in (("unchanged", 1), ("changed", 7))
    ]


@pytest.fixture
def traffic(api):
    modes = ("shared", "isolated")
    api.send(*(graded(n, [7, 7, 1 + 6 * (n % 3 == 0)], mode=modes[n % 2]) for n in range(40)))


@pytest.mark.parametrize("route", ["students", "plans", "sizing", "compare"])
def test_a_retry_changes_no_figure_and_no_advice(api, traffic, route):
    def figures():
        answer = api.get(route)
        for each in (*answer.get("students", ()), *answer.get("groups", ())):
            each.pop("url", None)
        return answer

    before = figures()
    api.send(*retry())
    assert figures() == before | {"batches": 100, "retries": 60}


@pytest.mark.parametrize("filters", [{}, {"tag": "retry:r1"}])
def test_its_sides_can_still_be_compared(api, traffic, filters):
    api.send(*retry())
    found = api.get("compare", dimension="tag:side", **filters)
    assert (found["retries"], found["differences"][0]["kind"]) == (0, "better")
    assert [group["batches"] for group in found["groups"]] == [30, 30]


def test_a_filter_that_names_it_gets_it(api, traffic):
    api.send(*retry())
    found = api.get("students", tag="side:changed")
    assert [each["right_rate"]["value"] for each in found["students"]] == [1, 1, 1]


def test_a_harness_may_have_a_tag_retry_of_its_own(api):
    api.send(*(graded(n, [7, 1], tags={"retry": 2}) for n in range(3)))
    assert api.get("students")["read"] == 3


@pytest.mark.parametrize("page", ["students", "compare"])
def test_a_report_says_that_they_are_left_out_and_claims_no_sample(api, traffic, member, page):
    api.send(*retry())
    report = member.get(f"/p/default/{page}/?since=2026-01-01&format=html").text
    assert "Retries are left out (60 batches)" in report
    assert "even sample" not in report
    assert "The plans read" not in report


def test_a_range_with_only_a_retry_gives_its_result_and_no_advice(api, member):
    api.send(*retry())
    assert "The change helped" in member.get("/p/default/compare/?since=2026-01-01").text
    students = member.get("/p/default/students/?since=2026-01-01").text
    assert "Retries are left out (60 batches)" in students
    assert "No other batch lies in this range" in students
