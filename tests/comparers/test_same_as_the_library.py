"""The library and the server count the same ideas, wherever the library has the comparer."""

import json
import random

import pytest

from diversity.finals import final_answer
from diversity.ideas import group_answers
from tests.support.records import reference_file

SAMPLE = 6


def assert_same_ideas(api, record):
    prompt, phases = record.get("prompt") or "", record["phase_responses"]
    batch = api.stored({"prompt": prompt, "phase_responses": phases})
    ideas = group_answers(phases, prompt)
    if batch["ideas"] is None:
        assert sum(map(len, ideas.groups)) < 2
    elif batch["compared_by"] == "code" and not ideas.sure and "SELECT" in str(phases).upper():
        # Only the server has a parser for SQL, so the library estimates or leaves a query unread.
        assert ideas.compared_by in ("code", "wording")
    elif (batch["compared_by"], ideas.compared_by) == ("code", "wording"):
        # The same goes for other languages than Python.
        assert not all("def " in (phase["response"] or "") for phase in phases), prompt
    else:
        assert (ideas.compared_by, list(ideas.idea_of)) == (batch["compared_by"], batch["idea_of"])


def with_some_out_of_tokens(record, chance):
    def cut(phase):
        text = phase["response"] or ""
        kept = chance.choice([len(text), chance.randint(0, len(text))])
        return phase | {"response": text[:kept], "finish_reason": "length"}

    phases = [cut(one) if chance.random() < 0.4 else one for one in record["phase_responses"]]
    return record | {"phase_responses": phases}


@pytest.mark.parametrize("folder", ["answers", "graded"])
@pytest.mark.parametrize("sample", [SAMPLE, pytest.param(None, marks=pytest.mark.slow)])
def test_on_real_answers(api, folder, sample):
    chance = random.Random(0)
    files = sorted(reference_file(folder).glob("*.jsonl"))
    assert files
    for file in files:
        lines = file.read_bytes().splitlines()
        for record in map(json.loads, chance.sample(lines, sample or len(lines))):
            assert_same_ideas(api, record)
            assert_same_ideas(api, with_some_out_of_tokens(record, chance))


def ran_out(text, **fields):
    return {"response": text, "finish_reason": "length", **fields}


STEPS = "Sort the list, then scan it once and keep each item that differs from the one before"


@pytest.mark.parametrize(
    ("responses", "compared_by", "idea_of"),
    [
        (["5", "6", ran_out("First take 2 + 3 = 5 and then")], "answer", [0, 1, None]),
        (["5", "6", ran_out("The answer is 6. To check it, we")], "answer", [1, 0, 0]),
        (["5", "6", ran_out("First we", answer=5)], "answer", [0, 1, 0]),
        (["5", "6", {"response": "5", "error": "timeout"}], "answer", [0, 1, None]),
        (
            ["SELECT a FROM t WHERE b > 1", "SELECT a FROM t WHERE b > 1 OR c"],
            "code",
            [0, 1],
        ),
        # The ends are 0.77 alike, but the mean of the links between the groups reaches 0.8.
        (
            [f"{STEPS}.", f"{STEPS} it, please.", f"{STEPS} it, please, and stop now."],
            "wording",
            [0, 0, 0],
        ),
    ],
)
def test_on_model_written_answers(api, responses, compared_by, idea_of):
    phases = [{"response": one} if isinstance(one, str) else one for one in responses]
    ideas = group_answers(responses)
    assert (ideas.compared_by, list(ideas.idea_of)) == (compared_by, idea_of)
    assert_same_ideas(api, {"phase_responses": phases})


def test_the_library_reads_no_final_answer_from_a_query_that_it_cannot_parse():
    query = (
        "SELECT\n  repo_name,\n  number,\n  comments\nFROM events\nORDER BY comments DESC\nLIMIT 10"
    )
    assert final_answer(query, "How many issues are there?") is None
