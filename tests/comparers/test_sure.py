"""Sure, or an estimate, from ingest to the API and the pages. The texts are model-written."""

import csv
import io

import pytest

from dashboard.batches.models import Batch
from dashboard.batches.upkeep import recount
from tests.pages.support import words
from tests.support.meaning import give_meaning

READ = ["The answer is 12.", r"<think>12?</think>We get \boxed{12} in all.", "Answer: 12"]
UNREAD = ["I would rather not say.", "That is hard to tell.", "Ask me again later on."]
PROSE = "Move the nightly jobs to the weekend, when nobody is waiting for their results"
NEAR_COPIES = [f"{PROSE}.", f"{PROSE} at all."]
LISTS = [
    "- Wall\n- Path\n- Oven",
    "1. Path\n2. Doorstop\n3. Wall",
    "* Bookend\n* Wall\n* Stool",
]


def told(batch):
    return batch["compared_by"], batch["verdict"], batch["ideas"], batch["sure"]


@pytest.mark.parametrize(
    ("responses", "result"),
    [
        (READ, ("answer", "converged", 1, True)),
        ([*READ, None], ("answer", "converged", 1, True)),
        ([*READ, *UNREAD[:2]], ("answer", "converged", 1, False)),
        ([*READ, *UNREAD], ("wording", "diverse", 6, False)),
        ([PROSE, PROSE], ("wording", "collapsed", 1, True)),
        (NEAR_COPIES, ("wording", "converged", 1, False)),
        ([PROSE, None], (None, "unmeasured", None, None)),
    ],
)
def test_a_batch_is_sure_only_if_all_is_read_or_all_are_copies(api, responses, result):
    assert told(api.stored({"phase_responses": responses})) == result


def test_an_unread_response_has_no_idea_unless_it_is_a_copy(api):
    given = [{"response": UNREAD[0], "answer": "12"}, {"response": UNREAD[0]}]
    batch = api.stored({"phase_responses": [{"response": text} for text in READ] + given})
    assert batch["idea_of"] == [0] * 5
    batch = api.stored({"phase_responses": [UNREAD[0], *READ]})
    assert batch["idea_of"] == [None, 0, 0, 0]
    assert [bool(phase["read_by"]) for phase in batch["phase_responses"]] == [False, *[True] * 3]


@pytest.mark.parametrize(("same", "verdict"), [(8, "diverse"), (9, "converged")])
def test_prose_converges_when_one_idea_holds_nine_in_ten(api, same, verdict):
    responses = [NEAR_COPIES[at % 2] for at in range(same)] + UNREAD[: 10 - same]
    assert api.stored({"phase_responses": responses})["verdict"] == verdict


def test_grades_part_what_is_only_alike_whenever_they_come(api):
    def graded(texts):
        phases = [{"response": text, "correct": at == 0} for at, text in enumerate(texts)]
        return api.stored({"phase_responses": phases})["ideas"]

    assert [graded(texts) for texts in (NEAR_COPIES, [PROSE, PROSE], READ)] == [2, 1, 1]
    uid = api.send({"phase_responses": NEAR_COPIES})[0]["id"]
    api.post({"id": uid, "correct": [True, False]}, "grades")
    assert told(api.get(f"batches/{uid}")) == ("wording", "diverse", 2, False)
    api.post({"id": uid, "correct": [None, True]}, "grades")
    assert told(api.get(f"batches/{uid}")) == ("wording", "converged", 1, False)


@pytest.mark.parametrize(
    ("first", "ideas"),
    [
        (PROSE, 1),
        ("The answer is 12.", 2),
        ("```python\ndef twice(x):\n    return 2 * x\n```", 2),
        ('{"name": "search", "arguments": {"q": "jobs"}}', 2),
    ],
)
def test_only_prose_is_compared_by_meaning(api, project, first, ideas):
    uid = api.send({"phase_responses": [first, UNREAD[0]]})[0]["id"]
    give_meaning(project, 0.99)
    assert api.get(f"batches/{uid}")["ideas"] == ideas


@pytest.mark.parametrize(
    ("others", "ideas"),
    [
        (["The answer is 12.", "The answer is 13."], [0, 0, 0, 1, 2]),
        (["The answer is 12.", r"So we get \boxed{12}"], [0, 0, 0, 1, 1]),
        (["def twice(x):\n    return 2 * x", '[search(q="jobs")]'], [0, 0, 0, 1, 2]),
    ],
)
def test_a_few_exact_answers_among_prose_are_not_joined_by_meaning(api, project, others, ideas):
    uid = api.send({"phase_responses": [*UNREAD, *others]})[0]["id"]
    give_meaning(project, 0.99)
    batch = api.get(f"batches/{uid}")
    assert (batch["compared_by"], batch["idea_of"]) == ("meaning", ideas)


def test_the_filter_the_totals_and_the_export_agree(api, project):
    batches = [READ, READ, [*READ, UNREAD[0]], [PROSE]]
    ids = [each["id"] for each in api.send(*({"phase_responses": texts} for texts in batches))]
    for asked, found in [({"sure": "true"}, ids[:2]), ({"sure": "false"}, ids[2:3])]:
        assert {each["id"] for each in api.get("batches", **asked)["results"]} == set(found)
        assert api.get("summary", verdict="converged", **asked)["batches"] == len(found)
    assert api.get("summary", has="unread")["batches"] == 1
    summary = api.get("summary")
    assert (summary["sure"], summary["estimated"]) == (2, 1)
    exported = b"".join(api.client.get("/api/v1/export?format=csv").streaming_content)
    rows = csv.DictReader(io.StringIO(exported.decode("utf-8-sig")))
    assert sorted(row["sure"] for row in rows) == ["", "false", "true", "true"]
    assert not list(recount.wrong_days(project))


def test_an_unread_response_neither_votes_nor_takes_its_batch_out_of_the_figures(api):
    api.send({"phase_responses": [*READ, UNREAD[0]], "expected": 12})
    sizes = api.get("sizing")["by_size"]
    assert [size["ideas"] for size in sizes] == pytest.approx([0.75, 1, 1, 1])
    pairs = api.get("students", by="ideas")["pairs"]
    assert [pair["agreement"]["value"] for pair in pairs] == [1, 1, 1]


def test_a_batchs_page_marks_what_was_taken_and_says_what_is_unread(api, member):
    batch = api.stored({"phase_responses": [*READ, UNREAD[0]]})
    page = member.get(batch["url"])
    assert "4 answers, ≈ 1 idea, by final answer: three say 12. One is unread." in words(page)
    assert "No rule could read this response" in words(page)
    assert "\\boxed{<mark>12</mark>} in all." in page.text
    assert f"Read by the rule “{batch['phase_responses'][0]['read_by']}”" in words(page)
    assert "≈" not in member.get(api.stored({"phase_responses": READ})["url"]).text


def test_a_domain_that_is_much_unread_offers_a_remedy_and_shows_its_effect(api, owner):
    odd = "Well, SO>> void\nThat is how I see it, for what it is worth."
    api.send(*[{"domain": "sums", "phase_responses": [*READ, odd]}] * 3)
    api.send({"domain": "other", "phase_responses": READ})
    overview = words(owner.get("/p/default/"))
    assert "In sums , 3 of 3 batches have a response that no rule could read" in overview
    assert "3 batches 0% sure" in overview
    preview = owner.get("/p/default/settings/comparing/preview/?domain=sums&marker=SO>>")
    assert "Sure batches 3 from 0 Unread responses 0 from 3" in words(preview)
    assert Batch.objects.filter(sure=True).count() == 1
    owner.post("/p/default/settings/comparing/overrule/?domain=sums", {"marker": "SO>>"})
    assert "no rule could read" not in words(owner.get("/p/default/"))


def test_lists_are_counted_by_their_items(api, member):
    batch = api.stored({"prompt": "List uses for a brick.", "phase_responses": LISTS})
    assert (batch["items"], batch["distinct_items"]) == (9, 6)
    assert "Path 2 student-1, student-2" in words(member.get(batch["url"]))
    # The three pairs of lists hold 4, 5 and 5 different items.
    sizes = api.get("sizing")["by_size"]
    assert [size["distinct_items"] for size in sizes] == pytest.approx([3, 14 / 3, 6])
    assert [size["new_items"] for size in sizes] == pytest.approx([3, 5 / 3, 4 / 3])
    assert "3 3.00 6.00 1.33" in words(member.get("/p/default/students/"))
    assert api.stored({"phase_responses": READ})["items"] is None
