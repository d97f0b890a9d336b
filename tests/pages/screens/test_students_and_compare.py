import html
import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from plotly.graph_objects import Figure

from dashboard.stats import sampling
from tests.stats.traffic import distinct, echo, graded, plain, sameness, traffic
from tests.support.records import HOSTILE

A, B, C, D = distinct(4)
STUDENTS, COMPARE = "/p/default/students/", "/p/default/compare/"


def link(page, text):
    return html.unescape(re.search(rf'href="([^"]+)">{re.escape(text)}<', page.text)[1])


def figures(page):
    sources = re.findall(r"data-figure=[^>]*>(.*?)</div>", page.text)
    return [json.loads(html.unescape(source)) for source in sources]


def listed(page):
    return {batch.source_id for batch in page.context["batches"]}


def test_an_echo_finding_leads_to_the_batches_in_which_the_two_agree(api, member):
    api.send(
        *(plain(n, [A, B, B if n < 27 else C], students=list("abc"), id=f"b{n}") for n in range(30))
    )
    page = member.get(STUDENTS)
    assert "b and c agree in 90% of 30 batches" in page.text
    address = link(page, "See these batches")
    evidence = member.get(address)
    assert listed(evidence) == {f"b{n}" for n in range(27)}
    export = member.get(address.partition("?")[0] + link(evidence, "Batches as JSON Lines"))
    lines = export.getvalue().splitlines()
    assert sorted(json.loads(line)["id"] for line in lines) == sorted(listed(evidence))


def test_each_number_of_a_student_leads_to_its_batches(api, member):
    api.send(
        plain(0, [None, B, C], students=list("abc"), id="failed"),
        plain(1, [A, B, C], students=list("abc"), id="chosen", selected_student="a"),
        plain(2, [A, A, C], students=list("abc"), id="copied", selected_student="c"),
        plain(3, [B, C], students=list("bc"), id="absent"),
    )
    (row,) = (r for r in member.get(STUDENTS).context["rows"] if r["student"].name == "a")
    assert listed(member.get(row["url"])) == {"failed", "chosen", "copied"}
    assert listed(member.get(row["failed"].url)) == {"failed"}
    assert listed(member.get(row["selected"].url)) == {"chosen"}
    by_contribution = member.get(row["contribution"].url).context["batches"]
    assert [batch.source_id for batch in by_contribution] == ["chosen", "copied"]


@pytest.mark.parametrize(
    "dimension", ["mode", "drop_rate", "size", "difficulty", "domain", "tag:release"]
)
def test_each_group_leads_to_as_many_batches_as_it_counts(api, member, dimension):
    api.send(*traffic(1, batches=45))
    rows = member.get(COMPARE, {"dimension": dimension}).context["groups"]
    assert rows
    for row in rows:
        group = row["group"]
        assert len(member.get(row["url"]).context["batches"]) == group.batches
        collapsed = member.get(row["dots"][-1].cell.url).context["batches"]
        assert len(collapsed) == round(group.collapse_rate.value * group.batches)


def test_compare_opens_with_the_main_questions_answered(api, member):
    api.send(*traffic(1, plant=sameness(lambda record: record["mode"] == "shared")))
    text = member.get(COMPARE).text
    assert "Isolation helped" in text
    assert "difference between release v10 and release v9" in text


def test_reruns_lead_to_their_batches(api, member):
    api.send(plain(0, [A, A], id="first", mode="shared"))
    api.send(plain(0, [A, B], id="again", mode="isolated", rerun_of="first"))
    assert listed(member.get(link(member.get(COMPARE), "re-runs"))) == {"again"}


def test_the_pages_tell_too_little_data_from_nothing_to_report(api, member):
    assert "No batches yet" in member.get(STUDENTS).text
    assert "No batches yet" in member.get(COMPARE).text
    api.send({"vendi_score": 2, "timestamp": "2026-01-05"})
    assert "bare scores" in member.get(STUDENTS).text
    assert "nothing to compare yet" in member.get(COMPARE).text
    assert "has a value for" in member.get(f"{COMPARE}?dimension=mode").text
    api.send(plain(0, [A, B, C]))
    assert "Too little data to tell" in member.get(STUDENTS).text
    api.send(*(plain(n, [A, B, C]) for n in range(1, 20)))
    assert "No student stands out" in member.get(STUDENTS).text
    for path in (STUDENTS, COMPARE):
        assert "has a meaning score" in member.get(path, {"by": "meaning"}).text


@pytest.mark.parametrize("path", [STUDENTS, COMPARE])
def test_by_meaning_the_page_says_how_much_is_not_scored_yet(api, member, score_meaning, path):
    api.send(*(plain(n, [A, B, C], domain="xy"[n % 2]) for n in range(3)))
    score_meaning(0.5)
    assert "no meaning score yet" not in member.get(path, {"by": "meaning"}).text
    api.send(plain(3, [A, B, C]))
    assert "25% of these batches have no meaning" in member.get(path, {"by": "meaning"}).text


def test_many_groups_of_which_none_stands_out_get_one_sentence(api, member):
    api.send(*(plain(n, [A, B], domain="xyz"[n % 3]) for n in range(60)))
    text = member.get(COMPARE, {"dimension": "domain"}).text
    assert "No group clearly differs from the rest" in text
    assert "difference between" not in text


def test_users_text_stays_text_and_figures_are_valid(api, member):
    labels = {"students": [HOSTILE, "b", "c"], "domain": HOSTILE}
    api.send(
        *(plain(n, [A, A, B], tags={HOSTILE: HOSTILE * (1 + n % 2)}, **labels) for n in range(20))
    )
    students = member.get(STUDENTS)
    compare = member.get(COMPARE, {"dimension": f"tag:{HOSTILE}"})
    evidence = member.get(link(students, "See these batches"))
    assert len(evidence.context["batches"]) == 20
    for page in (students, compare, evidence):
        assert html.escape(HOSTILE) in page.text
        assert "<think>" not in page.text
    drawn = figures(students)
    assert drawn
    for figure in drawn:
        assert "<think>" not in json.dumps(figure)
        Figure(json.loads(re.sub(r"var\(--[\w-]+\)", "red", json.dumps(figure))))


@pytest.mark.parametrize("path", [STUDENTS, COMPARE])
def test_the_number_of_queries_does_not_grow_with_the_data(api, member, path):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert (
                member.get(path, {"since": "2026-01-01", "until": "2026-02-01"})
                .context["sample"]
                .size
            )
        return len(captured)

    api.send(*traffic(1, batches=20, plant=echo))
    few = queries()
    api.send(*traffic(2, students="abcdefghijkl", size=5, plant=echo))
    assert queries() <= few + 2 * (path == COMPARE)  # Two may name the tasks that changed most.


@pytest.mark.parametrize(
    "path", ["students/", "students/batches/", "compare/", "compare/reruns/", "compare/batches/"]
)
def test_other_projects_pages_are_hidden(member, other_api, path):
    assert member.get(f"/p/other/{path}?student=a").status_code == 404


def test_evidence_that_names_too_few_students_is_refused_in_words(member):
    page = member.get(f"{STUDENTS}batches/?show=agreed&of=a")
    assert page.status_code == 400
    assert "takes two students" in page.text


def test_a_student_is_not_said_to_share_a_mistake_with_itself_by_name(api, member):
    api.send(*(graded(n, [1, 1, 7], "mmn") for n in range(10)))
    _, worst = member.get(STUDENTS).context["graded_rows"]
    assert [each[:2] for each in worst["wrong_with"]] == [("its own copies", 10)]


def test_with_grades_students_opens_with_them_and_ranks_by_them(api, member):
    api.send(*(graded(n, [1, 7, 7, 1] if n % 2 else [2, 7, 3, 4]) for n in range(10)))
    page = member.get(STUDENTS)
    assert "vote of 4 is right in 37.5% of batches, but it takes 16 different" in page.text
    best, second, worst, _ = page.context["graded_rows"]
    assert [row["student"].name for row in (best, second, worst)] == list("bca")
    assert (best["alone"].value, best["without"].value) == ("50.0%", "−37.5")
    ((partner, batches, url),) = worst["wrong_with"]
    assert (partner, batches) == ("d", 5)
    for address, count in [(url, 5), (best["alone"].url, 5), (best["right"].url, 10)]:
        assert len(member.get(address).context["batches"]) == count
    assert "Cost" not in page.text


def test_without_grades_the_pages_show_none(api, member):
    api.send(*(plain(n, ["7", "7", "8"], mode="shared") for n in range(10)))
    text = member.get(STUDENTS).text + member.get(COMPARE).text
    assert "3 calls bring 2.00 ideas" in text
    assert not re.search("Right rate|Who is right|Majority|Cost|Tokens", text)


@pytest.mark.parametrize("path", [STUDENTS, COMPARE])
def test_ideas_are_the_default_where_most_batches_have_them(api, member, project, path):
    api.send(plain(0, [A, B]))
    assert member.get(path).context["by"] == "ideas"
    project.batches.update(ideas=None, idea_of=None, comparers_version=0)
    assert member.get(path).context["by"] == "wording"
    assert "compared again" in member.get(path, {"by": "ideas"}).text


def test_a_harness_that_stops_early_is_told_what_can_be_known(api, member):
    api.send(graded(0, [7, 7], tags={"stopped_early": True}))
    api.send(graded(1, [1, 1, 2, 1], tags={"stopped_early": False}))
    text = member.get(STUDENTS).text
    assert "took 3.0 answers on average; the selected answer is right in 50.0%" in text
    assert "against calls" not in text
    assert "ask a random share of its tasks in full" in member.get(COMPARE).text


@pytest.mark.parametrize("cause", ["sample", "stopping", "verdict"])
def test_a_count_equals_its_list_where_activity_would_list_more(api, member, monkeypatch, cause):
    tags = [{"stopped_early": True} if cause == "stopping" else {}, {}, {}]
    api.send(*(plain(n, [A, [A, B][n % 2]], mode="shared", tags=tags[n % 3]) for n in range(24)))
    if cause == "sample":
        monkeypatch.setattr(sampling, "BUDGET", 300)
    asked = {"verdict": "diverse"} if cause == "verdict" else {}
    (row,) = member.get(COMPARE, asked).context["groups"]
    group, student = row["group"], member.get(STUDENTS, asked).context["rows"][0]
    assert len(member.get(row["url"]).context["batches"]) == group.batches < 24
    collapsed = round(group.collapse_rate.value * group.batches)
    assert len(member.get(row["dots"][-1].cell.url).context["batches"]) == collapsed
    assert len(member.get(student["url"]).context["batches"]) == student["student"].batches


def test_two_tags_that_name_a_release_are_each_answered(api, member):
    api.send(
        *(plain(n, [A, B], tags={"release": n // 5, "model_version": n % 2}) for n in range(9))
    )
    shown = member.get(COMPARE).context
    asked = [shown["comparison"].dimension, *dict(shown["other_questions"])]
    assert [dimension.tag for dimension in asked] == ["release", "model_version"]


def test_an_interval_that_is_wide_for_its_batches_gives_the_reason(api, member):
    api.send(*(plain(n, [A, B], prompt=f"Task {n % 10}", mode="shared") for n in range(40)))
    assert "The 40 batches of “shared” are only 10 different tasks" in member.get(COMPARE).text


def test_of_many_students_the_table_opens_with_both_ends(api, member):
    names = [f"s{number}" for number in range(50)]
    api.send(graded(0, [7] * 49 + [1], students=names))
    page = member.get(STUDENTS)
    assert [len(page.context[table]) for table in ("rows", "graded_rows")] == [40, 40]
    assert page.context["graded_rows"][-1]["student"].name == "s49"
    assert len(member.get(STUDENTS + link(page, "show 50")).context["graded_rows"]) == 50


def test_compare_says_when_its_sides_ran_different_tasks(api, member):
    api.send(*(plain(n, [A, A], mode="shared") for n in range(20)))
    api.send(*(plain(n, [A, B], mode="isolated") for n in range(20, 40)))
    assert "The two sides ran different tasks" in member.get(COMPARE).text
