import html
import re

import pytest

from dashboard.batches import store
from dashboard.batches.models import Batch
from tests.meaning.records import APART, HALF, SAME, record, score_all
from tests.support.records import HOSTILE

pytestmark = pytest.mark.usefixtures("scoring_on")

TAB = "/p/default/settings/meaning/"


def text(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def page_of(api, sent):
    return f"/p/default/batches/{api.send(sent)[0]['id']}/"


def test_the_batch_page_groups_usable_answers_by_idea(api, member):
    answers = [APART[1], None, SAME[0], APART[1].upper(), SAME[1], SAME[0]]
    page = page_of(api, record(answers, students=list("abcdef")))
    assert "waiting for its meaning score" in text(member.get(page))
    score_all()
    shown = text(member.get(page))
    assert "5 answers, ≈ 2 ideas" in shown
    groups = member.get(page).context["groups"]
    assert [sorted(a.student for a in group.answers) for group in groups] == [
        ["c", "e", "f"],
        ["a", "d"],
        ["b"],
    ]


def test_ideas_outlive_the_texts_and_names_stay_text(api, member, project):
    page = page_of(api, record(SAME, students=[HOSTILE, "b"], domain=HOSTILE))
    score_all()
    store.drop_texts(project, [Batch.objects.get().pk])
    assert f"Idea 1 2 of 2 {HOSTILE} ★ Selected b" in text(member.get(page))
    assert f"Thresholds in {HOSTILE}" in text(member.get(TAB, {"domain": HOSTILE}))


def test_a_batch_that_could_not_be_scored_says_so(api, member):
    page = page_of(api, record(["POISON", "b"]))
    score_all()
    assert "could not read these answers" in text(member.get(page))


def test_a_member_can_mark_a_batch_and_take_the_mark_back(api, member):
    page = page_of(api, record(SAME))
    for mark, stored in [("same", True), ("different", False), ("", None)]:
        assert member.post(f"{page}mark/", {"mark": mark}).url == page
        assert Batch.objects.get().same_meaning is stored
    assert member.post(f"{page}mark/", {"mark": "maybe"}).status_code == 400


def test_another_projects_batch_cannot_be_marked(api, other_api, member):
    uid = other_api.send(record(SAME))[0]["id"]
    for slug in ("default", "other"):
        assert member.post(f"/p/{slug}/batches/{uid}/mark/", {"mark": "same"}).status_code == 404


def test_the_tab_shows_what_each_threshold_would_do_to_the_marks(api, owner):
    for answers, mark in [(SAME, "same")] * 5 + [(HALF, "different")] * 4:
        owner.post(f"{page_of(api, record(answers))}mark/", {"mark": mark})
    score_all()
    assert "Best fit" not in text(owner.get(TAB))
    owner.post(f"{page_of(api, record(APART))}mark/", {"mark": "different"})
    score_all()
    shown = text(owner.get(TAB))
    assert "70% 5 (100%) 4 (80%) Apply" in shown
    assert "78% 5 (100%) 0 (0%) In use" in shown
    assert re.search(r"8[78]% Best fit 5 \(100%\) 0 \(0%\)", shown)


def test_applying_a_threshold_to_a_domain_moves_its_verdicts_and_totals(api, owner):
    api.send(record(HALF, domain="a&b"), record(HALF, domain="c"))
    score_all()
    address = f"{TAB}threshold/?domain=a%26b"
    shown = text(owner.post(address, {"kind": "without", "percent": "70"}, follow=True))
    assert "in a&b now converge at 70%. Stored batches have been judged again." in shown
    assert [api.get("summary", domain=d)["converged"] for d in ("a&b", "c")] == [1, 0]
    owner.post(address, {"kind": "without"})
    assert api.get("summary")["converged"] == 0


@pytest.mark.parametrize("percent", ["0.7", "101", "nan", "high"])
def test_a_bad_threshold_changes_nothing(owner, project, percent):
    response = owner.post(f"{TAB}threshold/", {"kind": "with", "percent": percent}, follow=True)
    assert "a percentage from 5 to 100" in text(response)
    project.refresh_from_db()
    assert project.meaning_threshold_with_prompt == 0.65


def test_only_owners_change_thresholds_or_score_again(member):
    assert member.post(f"{TAB}threshold/", {"kind": "with", "percent": 70}).status_code == 403
    assert member.post("/p/default/settings/comparing/again/").status_code == 403


def test_scoring_again_shows_its_backlog_and_any_problem(api, owner, endpoint):
    api.send(record(SAME), record(APART))
    score_all()
    assert "Up to date Have a score 2 Waiting 0" in text(owner.get(TAB))
    owner.post("/p/default/settings/comparing/again/")
    assert "Waiting 2" in text(owner.get(TAB))
    endpoint.status = 401
    score_all()
    assert "HTTP 401: check the key" in text(owner.get(TAB))


def test_with_scoring_off_the_pages_say_how_to_turn_it_on(api, owner, settings):
    settings.MEANING_ENABLED = False
    assert "Turn on meaning scores" in text(owner.get(page_of(api, record(SAME))))
    assert 'pip install ".[semantic]"' in text(owner.get(TAB))
