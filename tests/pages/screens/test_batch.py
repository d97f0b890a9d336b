"""A batch's page: its ideas, its facts, its grades, and the list that it keeps to."""

import html
import re

import pytest

from dashboard.alerts import engine
from dashboard.batches import store
from tests.pages.support import words
from tests.support.meaning import give_meaning
from tests.support.records import collapsed, diverse

HTMX = {"HX-Request": "true"}


def sums(*finals, **fields):
    texts = [f"Way {n}: add them up.\nThe answer is {final}." for n, final in enumerate(finals)]
    return {"phase_responses": texts, **fields}


def url_of(api, record):
    return api.send(record)[0]["url"]


def links(response, pattern):
    return [html.unescape(found) for found in re.findall(pattern, response.text)]


def test_the_page_opens_with_its_story_and_then_shows_each_idea(api, member):
    shown = words(member.get(url_of(api, sums(18, 26, 18, 18, expected=18, run="r7", step=0))))
    parts = [
        "Run r7 · Step 0",
        "4 answers, 2 ideas, by final answer: three say 18 and one says 26.",
        *("Expected 18 Right 3 of 4", "Idea 1 says 18 3 of 4", "✓ Right"),
        "Idea 2 says 26 1 of 4 student-2 ✗ Wrong Way 1: add them up.",
    ]
    assert re.search(".*".join(map(re.escape, parts)), shown)


@pytest.mark.parametrize(
    ("fields", "remark"),
    [
        ({}, "normal where a task has one right answer; the cost was two answers that added"),
        ({"expected": 7}, "They agree, and every answer that is graded is wrong."),
        ({"expected": 18}, "is right, so the only cost was two answers that added nothing."),
    ],
)
def test_the_story_says_what_agreement_means(api, member, fields, remark):
    assert remark in words(member.get(url_of(api, sums(18, 18, 18, **fields))))


def test_a_fact_is_shown_only_where_there_is_data(api, member):
    facts = {"reward": 0, "input_tokens": 1200, "output_tokens": 30, "cost": 0.000042}
    phases = [{"response": "Red.", **facts}, {"response": "Blue.", "output_tokens": 5}]
    shown = words(member.get(url_of(api, {"phase_responses": phases})))
    assert "Reward 0 Tokens 1,200 in, 30 out Cost $0.000042" in shown
    assert "Tokens 35 out" in shown
    assert shown.count("Cost") == 1
    bare = words(member.get(url_of(api, diverse())))
    assert not re.search("Reward|Tokens|Cost|Expected|Final answer|Step|✓|✗|this task", bare)


def test_reasoning_is_folded_and_a_cut_off_response_is_marked(api, member):
    phases = [
        {"response": "<think>Capital, so...</think>Paris", "reasoning": "Sent apart."},
        {"response": "Paris, which", "finish_reason": "length"},
        {"response": "<think>Let me"},
    ]
    url = url_of(api, {"phase_responses": phases})
    page = member.get(url)
    shown = words(page)
    unfolded = re.sub(r'(?s)<details class="aside">.*?</details>', "", page.text)
    assert "Paris" in unfolded
    assert "Capital" not in unfolded
    assert shown.count("Cut off") == 2
    assert "ended while the model was still reasoning" in shown
    reasoning = member.get(f"{url}text/", {"part": "reasoning", "phase": 0})
    assert words(reasoning) == "Sent apart. Capital, so..."
    assert phases[0]["response"] in words(member.get(url, {"view": "typed"}))


@pytest.mark.parametrize("ideas", [1, 256])
def test_a_large_batch_is_a_short_page_from_which_every_answer_can_be_reached(api, member, ideas):
    texts = [f"{'Add it up. ' * 100}\nThe answer is {n % ideas}." for n in range(256)]
    page = member.get(url_of(api, {"phase_responses": texts}))
    assert len(page.content) < 120_000
    (more,) = links(page, r'hx-get="([^"]*/answers/\?[^"]*)"')
    rest = member.get(more)
    positions = [n for each in (page, rest) for n in links(each, r'data-position="(\d+)"')]
    assert sorted(map(int, positions)) == list(range(256))
    last = links(rest, r'hx-get="([^"]*)"')[-1]
    assert "Add it up. " * 99 in words(member.get(last))


@pytest.mark.parametrize(
    "address", ["answers/3/", "answers/?beside=3", "text/?part=prompt", "text/?phase=0&part=x"]
)
def test_what_a_batch_does_not_have_is_not_found(api, member, address):
    assert member.get(url_of(api, diverse()) + address).status_code == 404


def test_the_page_says_why_it_compared_by_wording(api, project, member, settings):
    url, batches = url_of(api, diverse()), project.batches
    settings.MEANING_ENABLED = False
    assert "Only the wording was compared" in words(member.get(url))
    batches.update(meaning_note="The model does not read Thai.")
    assert "The model does not read Thai." in words(member.get(url))
    batches.update(comparers_version=0, compared_by=None, ideas=None, idea_of=None)
    shown = words(member.get(url))
    assert "waiting to be compared again" in shown
    assert "3 answers, whose ideas have not been counted yet." in shown
    assert not any(told in shown for told in ("Idea 1", "sent no responses", "only usable answer"))


def test_only_an_owner_is_led_to_the_overrule(api, member, owner):
    url, link = url_of(api, diverse(domain="a&b")), r'href="([^"]*)">Change how this domain'
    assert links(member.get(url), link) == []
    (address,) = links(owner.get(url), link)
    assert address.endswith("?domain=a%26b")
    assert owner.get(address).status_code == 200


def test_a_batch_links_to_the_others_of_its_task(api, member):
    url = api.send(diverse(prompt="Pair?"), collapsed(prompt="Pair?"), diverse())[0]["url"]
    (others,) = links(member.get(url), r'href="([^"]*)">All batches of this task')
    assert len(member.get(others).context["batches"]) == 2


def test_a_grade_can_be_changed_and_can_cover_an_exact_idea(api, member):
    sent = api.send(sums(18, 26, 18))[0]

    def grade(**data):
        answer = member.post(f"{sent['url']}answers/0/grade/", data, headers=HTMX)
        phases = api.get(f"batches/{sent['id']}")["phase_responses"]
        return [phase["correct"] for phase in phases], "Mark all 2 answers" in answer.text

    assert grade(grade="wrong") == ([False, None, None], True)
    assert grade(grade="right") == ([True, None, None], True)
    assert grade(idea="right") == ([True, None, True], False)
    assert grade(grade="maybe") == ([True, None, True], False)


@pytest.mark.parametrize(
    ("sent", "at_first"), [({}, [None] * 3), ({"expected": 18}, [True, False, True])]
)
def test_a_grade_can_be_taken_back_to_what_the_record_said(api, project, member, sent, at_first):
    url = f"{url_of(api, sums(18, 26, 18, **sent))}answers/0/grade/"
    member.post(url, {"idea": "wrong"})
    assert project.batches.get().grade == "all_wrong"
    assert "Take back the rest" in member.post(url, {"grade": "back"}, headers=HTMX).text
    assert project.batches.get().fact("correct") == [*at_first[:2], False]
    assert "Take back the rest" not in member.post(url, {"idea": "back"}, headers=HTMX).text
    batch = project.batches.get()
    assert (batch.fact("correct"), batch.late_grades) == (at_first, None)
    assert api.get("summary")["agreed_wrong"] == 0


def test_a_grade_stays_once_the_record_that_it_overruled_is_gone(api, project, member):
    url = f"{url_of(api, sums(18, 26, 18))}answers/0/grade/"
    member.post(url, {"grade": "wrong"})
    store.drop_texts(project, [project.batches.get().pk])
    assert "so its grades stay" in words(member.post(url, {"grade": "back"}))


def test_a_grade_never_covers_answers_that_are_only_alike(api, project, member):
    url = url_of(api, collapsed())
    assert (
        "Mark all"
        not in member.post(f"{url}answers/1/grade/", {"idea": "right"}, headers=HTMX).text
    )
    assert project.batches.get().fact("correct") == [None, True, None]


def test_ideas_and_grades_outlive_the_texts(api, project, member):
    url = url_of(api, sums(18, 26, 18, expected=26))
    store.drop_texts(project, [project.batches.get().pk])
    assert "Idea 2 1 of 3 student-2 ✓ Right" in words(member.get(url))


def test_a_poll_is_sent_only_what_has_changed(api, project, member):
    url = url_of(api, diverse())
    seen = member.get(url)["X-Revision"]

    def regions():
        nonlocal seen
        answer = member.get(url, headers={"X-Revision": seen})
        seen = answer.get("X-Revision", seen)
        return set(links(answer, r'id="(finding|answers)" hx-swap-oob'))

    api.send(collapsed())
    assert regions() == set()
    member.post(f"{url}answers/0/grade/", {"grade": "right"})
    assert regions() == {"finding"}
    give_meaning(project, 0.99)
    assert regions() == {"finding", "answers"}
    assert regions() == set()


def rows_of(response):
    return links(response, r'<td class="time"><a href="([^"]*)"')


def walk(client, url, way):
    """Follow Previous or Next to the end, and return the batches met and the last List link."""
    met = []
    while url:
        page = client.get(url, follow=True)
        met.append(page.context["batch"].uid)
        url = getattr(page.context["way"], way)
    return met, page.context["way"].list


@pytest.mark.parametrize(
    "address",
    [
        "batches/?verdict=collapsed",
        "batches/?domain=sql&sort=score",
        "?domain=sql",
        "alerts/ALERT/",
        "students/batches/?show=together&of=a&of=b",
    ],
)
def test_previous_next_and_list_keep_to_the_list(api, project, member, address, monkeypatch):
    monkeypatch.setattr("dashboard.pages.screens.overview.LATEST_BATCHES", 8)
    for domain in ("sql", "prose", "sql"):
        api.send(collapsed(domain=domain), diverse(domain=domain, students=list("axy")))
        api.send(diverse(domain=domain), collapsed(domain=domain))
    engine.evaluate(project)
    alert = project.alerts.filter(domain="sql").first()
    rows = rows_of(member.get(f"/p/default/{address}".replace("ALERT", str(alert.pk))))
    uids = [row.split("/")[4] for row in rows]
    assert 1 < len(uids) < 12
    met, back = walk(member, rows[0], "next")
    assert met == uids
    assert walk(member, rows[-1], "previous")[0] == uids[::-1]
    assert [row.split("/")[4] for row in rows_of(member.get(back))] == uids


def test_a_list_on_another_site_is_not_linked_to(api, member):
    page = member.get(url_of(api, diverse()), {"list": "https://example.com/", "at": 2, "of": 3})
    assert page.context["way"].list.startswith("/p/default/batches/")
