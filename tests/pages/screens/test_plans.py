import html
import re

import pytest

from tests.stats.traffic import graded, plain
from tests.support.records import HOSTILE

STUDENTS = "/p/default/students/"


def test_students_opens_with_the_plan_then_the_chart_then_the_code(api, member):
    api.send(*(graded(n, [7, 1, 1], "gbb") for n in range(40)))
    (found,), text = api.get("plans")["fan_outs"], html.unescape(member.get(STUDENTS).text)
    assert found["sentence"] == (
        "Ask g once: on held-back tasks that is right 100.0% of the time, "
        "against 0.0% for today's vote of 3, "
        "and saves 67% of the calls."
    )
    parts = found["sentence"], ">Today</text>", ">Choose</text>", found["advice"]["python"]
    assert sorted(parts, key=text.index) == list(parts)


def test_domains_with_different_students_are_never_pooled(api, member):
    api.send(*(graded(n, [7, 1, 1], "abc", domain="maths") for n in range(20)))
    api.send(*(graded(n, [1, 7, 1, 1], "wxyz") for n in range(20)), graded(0, [7, 7], "pq"))
    page = member.get(STUDENTS)
    assert sorted(re.findall(r"Ask (\w) once", page.text)) == ["a", "x"]
    assert "In <b>maths</b>, for a, b, c" in page.text
    assert "For w, x, y, z" in page.text
    assert "Plans leave out 1 batch " in page.text
    tables = {each["students"]: len(each["rows"]) for each in page.context["sizings"]}
    assert tables == {"a, b, c": 3, "w, x, y, z": 4}
    sets = {"".join(each["calls"]): each["by_size"] for each in api.get("sizing")["fan_outs"]}
    rates = {name: [row["majority_rate"] for row in rows] for name, rows in sets.items()}
    assert rates["abc"] == pytest.approx([1 / 3, 1 / 3, 0])
    assert rates["wxyz"] == pytest.approx([1 / 4, 1 / 4, 0, 0])


def test_of_many_sets_those_that_can_save_come_first_and_the_rest_are_folded(api, member):
    for students in ("ab", "cd", "ef"):
        api.send(*(plain(n, ["1", "2"], students=list(students)) for n in range(30)))
    api.send(*(plain(n, ["1", "1"], students=list("xy")) for n in range(20)))
    opening, folded = member.get(STUDENTS).text.split("3 more sets of students")
    assert re.findall(r"For (\w),", opening)[0] == "x"
    assert len(re.findall(r"For (\w),", folded.split("number of answers is worth")[0])) == 3


def test_lists_get_no_advice_by_ideas(api, member):
    lists = ["- red\n- green\n- blue\n- pink", "- red\n- green\n- blue\n- grey"]
    api.send(*(plain(n, lists, prompt=f"Suggest colours for room {n}") for n in range(20)))
    assert "may bring items of its own" in member.get(STUDENTS).text


def test_the_report_is_one_file_with_the_answer_the_chart_and_the_tables(api, member):
    api.send(*(graded(n, [7, 1, 1], [HOSTILE, "b", "b"], domain=HOSTILE) for n in range(40)))
    page = member.get(STUDENTS, {"domain": HOSTILE})
    address = html.unescape(re.search(r'href="([^"]+)" download>Report', page.text)[1])
    report = member.get(STUDENTS + address)
    assert report["Content-Disposition"].startswith("attachment")
    for part in (f"Ask {html.escape(HOSTILE)} once", "<svg", "Who is right", "40 batches from"):
        assert part in report.text
    assert re.findall(r"<script|<think>|<a |The answer is", report.text) == []
    program = {}
    exec(api.get("plans")["fan_outs"][0]["advice"]["python"], program)
    assert program["STUDENTS"] == [HOSTILE]
