"""The activity list and a batch's page."""

import pytest

from tests.pages.support import figures, words
from tests.support.records import DIFFERENT, collapsed, converged, diverse, unmeasured


def page_of(api, client, record, **parameters):
    return client.get(api.send(record)[0]["url"], parameters)


def test_a_row_shows_what_the_batch_is(api, member):
    api.send(collapsed(domain="sql", prompt="Find a pair.", timestamp="2025-05-01T10:00Z"))
    row = "1 May 2025, 10:00:00 sql 1 of 3, by wording 1.00 of 3 Collapsed a Find a pair."
    assert row in words(member.get("/p/default/batches/"))


def test_the_list_is_paged_and_counted(api, member):
    api.send(*[collapsed()] * 60, diverse())
    first = member.get("/p/default/batches/", {"verdict": "collapsed"})
    second = member.get(
        "/p/default/batches/", {"verdict": "collapsed", "cursor": first.context["next"]}
    )
    assert (len(first.context["batches"]), len(second.context["batches"])) == (50, 10)
    assert "60 batches" in words(second)


@pytest.mark.parametrize(
    ("record", "sentence"),
    [
        (collapsed(), "the Vendi score of 1.00 is below the threshold of 1.05"),
        (converged(), "holds 100% of them, where 90% counts as agreement"),
        (diverse(), "The answers are worded differently"),
        (unmeasured(), "3 of 3 answers failed"),
        (diverse(vendi_score=1.5), "The sender may have used another kernel"),
        (
            {"phase_responses": ["pink", "Pink."], "expected": "teal"},
            "agree on could not be shown right or wrong",
        ),
        (
            {"phase_responses": [{"response": "First we", "finish_reason": "length"}]},
            "reached its limit of tokens",
        ),
        ({"vendi_score": 2}, "came without responses"),
        (diverse(ticket={"title": "A\nB"}), "ticket title: A B"),
    ],
)
def test_the_page_explains_the_batch(api, member, record, sentence):
    assert sentence in words(page_of(api, member, record))


def test_failures_prompts_and_context_are_shown(api, member):
    phases = [
        {"response": "x", "prompt": "Only for one.", "context_blocks": {"style": "terse"}},
        {"response": "y", "context_blocks": {}},
        {"error": "Timed out after 30 s"},
    ]
    response = page_of(api, member, {"phase_responses": phases})
    for expected in (
        "Only for one.",
        "Failed Timed out after 30 s",
        "style terse Seen by student-1",
    ):
        assert expected in words(response)
    assert "heatmap" not in figures(response)
    asked = member.get(response.request["PATH_INFO"], {"by": "wording"})
    assert figures(asked)["heatmap"]["data"][0]["z"] == [[1, 0], [0, 1]]


def test_differences_are_against_the_selected_answer(api, member):
    record = {"phase_responses": ["It is safe to run.", "It is not safe to run."]}
    assert "It is<ins> not</ins> safe" in page_of(api, member, record, view="diff").text


def test_huge_answers_give_a_bounded_page_and_are_whole_on_request(api, member):
    answers = ["x" * 199_999 + letter for letter in "abcde"]
    url = api.send({"phase_responses": answers})[0]["url"]
    for address in ("/p/default/batches/", url, f"{url}?view=diff"):
        assert len(member.get(address).content) < 100_000
    assert "b</ins>" in member.get(url, {"view": "diff"}).text
    assert answers[3] in member.get(f"{url}text/", {"part": "response", "phase": 3}).text


def test_a_rerun_and_its_original_link_to_each_other(api, member):
    rerun, original = api.send(diverse(id="2", rerun_of="1"), collapsed(id="1"))
    assert member.get(rerun["url"]).context["original"].uid == original["id"]
    assert member.get(original["url"]).context["rerun"].uid == rerun["id"]


def test_the_full_record_can_be_downloaded(api, member):
    url = api.send(diverse(ticket=7))[0]["url"]
    record = member.get(f"{url}record.json").json()
    assert (record["ticket"], record["phase_responses"][1]["response"]) == (7, DIFFERENT[1])


def test_context_blocks_without_names_are_in_the_table_too(api, member):
    phases = [{"response": "x", "context_blocks": b} for b in (["one", "two"], "two", {"k": "v"})]
    rows = member.get(api.send({"phase_responses": phases})[0]["url"]).context["context_blocks"]
    assert [(key, value, [each.position for each in seen_by]) for key, value, seen_by in rows] == [
        ("", "one", [0]),
        ("", "two", [0, 1]),
        ("k", "v", [2]),
    ]


def test_a_search_of_signs_alone_says_why_it_finds_nothing_and_what_does(api, member):
    api.send(diverse(prompt="Is x => y valid?"), diverse(prompt="Is x valid?"))
    assert "Signs alone cannot be searched for" in words(
        member.get("/p/default/batches/", {"q": "=>"})
    )
    (found,) = member.get("/p/default/batches/", {"q": "valid =>"}).context["batches"]
    assert found.excerpt == "Is x => y valid?"
