"""Rates of errors are in tests/benchmarks/context.py, over many more trials."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from dashboard.stats.context.blocks import analyse
from tests.stats import slices
from tests.stats.slices import as_records, as_sample, simulate
from tests.support.records import reference_file


def effects(api, **filters):
    blocks = api.get("context", **filters)["blocks"]
    return {block["name"]: block["effects"] for block in blocks if block["effects"]}


def claims(batches, graded=True):
    blocks = analyse(as_sample(batches, graded)).blocks
    return {block.name: block.effects for block in blocks if block.effects}


def obstacles(batches):
    return {block.name: block.obstacle for block in analyse(as_sample(batches)).blocks}


def section(client, **filters):
    page = client.get("/p/default/students/", filters).content.decode()
    start = page.index('id="context"')
    return " ".join(page[start : page.index("</section>", start)].split())


def test_the_figures_of_a_block_are_plain_counts_of_the_batches_that_it_splits(api):
    batches = simulate(1, worth=0.3, pull=1)
    api.send(*as_records(batches))
    assert effects(api) == {"vault": ["needed"], "prior": ["anchoring"]}
    for block in api.get("context")["blocks"]:
        at = slices.NAMES.index(block["name"])
        seen_in = [each for each in batches if each["saw"][:, at].any()]
        calls = Counter(
            (saw, idea == 0)
            for each in seen_in
            if not each["saw"][:, at].all()
            for saw, idea in zip(each["saw"][:, at], each["ideas"], strict=True)
        )
        for side, saw in (("with_it", True), ("without_it", False)):
            right = calls[saw, True] / (calls[saw, True] + calls[saw, False])
            assert block[side]["right_rate"]["value"] == pytest.approx(right)
        listed = api.get("batches", block=block["name"], limit=1000)["results"]
        assert block["batches"] == len(listed) == len(seen_in)
        assert block["url"].endswith(f"/batches/?block={block['name']}")


def test_the_gap_is_that_of_least_squares_with_a_column_for_each_batch_and_student():
    batches = simulate(2, 60, deal=slices.mostly_the_best, worth=0.3, skill=0.2)
    split = [each for each in batches if 0 < each["saw"][:, 0].sum() < 4]
    right = np.concatenate([np.equal(each["ideas"], 0) for each in split])
    columns = [
        np.concatenate([each["saw"][:, 0] for each in split])[:, None],
        np.repeat(np.eye(len(split)), 4, axis=0),
        np.tile(np.eye(4), (len(split), 1)),
    ]
    expected = np.linalg.lstsq(np.hstack(columns), right.astype(float), rcond=None)[0][0]
    found = {block.name: block for block in analyse(as_sample(batches)).blocks}
    assert found["vault"].right_gap.value == pytest.approx(expected)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"deal": slices.more_when_hard},
        {"deal": slices.mostly_the_best, "skill": 0.3},
        {"tasks": 10},
    ],
)
def test_with_nothing_planted_hardly_anything_is_claimed(settings):
    assert sum(bool(claims(simulate(seed, 60, **settings))) for seed in range(20)) <= 2


def test_a_block_is_not_blamed_for_taking_the_place_of_a_needed_one():
    batches = simulate(3, 200, blocks=3, deal=slices.exactly_two, worth=0.6, ease=lambda _: 0.2)
    assert claims(batches) == {"vault": ["needed"]}


def test_a_block_that_makes_answers_right_anchors_only_where_grades_cannot_show_that():
    batches = simulate(4, worth=0.9, ease=lambda _: 0.05)
    assert claims(batches) == {"vault": ["needed"]}
    vault = analyse(as_sample(batches, graded=False)).blocks[-1]
    assert (vault.effects, vault.may_be_the_truth) == (["anchoring"], True)


def test_a_block_anchors_right_answers_where_there_are_several_ways_to_be_right():
    sample = as_sample(simulate(4, pull=1, ease=lambda _: 0))
    all_right = [json.dumps({"correct": [True] * 4})] * sample.size
    blocks = analyse(replace(sample, columns=sample.columns | {"facts": all_right})).blocks
    assert [(block.name, block.effects) for block in blocks if block.effects] == [
        ("prior", ["anchoring"])
    ]


def test_a_block_that_only_gives_another_answer_does_not_anchor():
    batches = [each | {"ideas": (1 + each["saw"][:, 1]).tolist()} for each in simulate(5)]
    assert claims(batches, graded=False) == {}


def test_nothing_is_claimed_of_blocks_that_cannot_be_told_from_a_student_or_each_other():
    kept = simulate(6, blocks=3, deal=slices.kept, worth=0.3, pull=1)
    assert (claims(kept), set(obstacles(kept).values())) == ({}, {"same_students"})
    twins = simulate(6, 200, blocks=3, deal=slices.twins, worth=0.3)
    assert claims(twins) == {}
    assert obstacles(twins) == {"vault": "other_block", "prior": "other_block", "role": None}
    assert set(obstacles(simulate(6, 7, worth=0.3)).values()) == {"few_tasks"}


@pytest.mark.parametrize("setting", ["model", "temperature"])
def test_nothing_is_claimed_of_a_block_that_goes_with_a_setting(api, owner, setting):
    records = as_records(simulate(7, 60, worth=0.8, ease=lambda _: 0.1))
    for phase in (phase for record in records for phase in record["phase_responses"]):
        phase[setting] = "1" if "vault" in phase["context_blocks"] else "0"
    api.send(*records)
    assert "vault" not in effects(api)
    assert "Nothing can be said of <code>vault</code>." in section(owner)


def test_a_gap_that_undecided_answers_could_explain_says_so(api, owner):
    records = as_records(simulate(8, 40, ease=lambda _: 1))
    for phase in (phase for record in records for phase in record["phase_responses"]):
        if "vault" not in phase["context_blocks"]:
            phase["response"] = "I would rather not say, since nothing here tells me."
    api.send(*records)
    assert effects(api) == {"vault": ["needed"]}
    assert "Undecided answers alone could explain this." in section(owner)


def test_students_advises_each_domain_apart_and_keeps_a_name_as_text(api, owner):
    name = '<b>"x"'
    lookup = json.dumps(as_records(simulate(9, 60, worth=0.3), domain="lookup"))
    api.send(*json.loads(lookup.replace('"vault"', json.dumps(name))))
    api.send(*as_records(simulate(9, 60, pull=1, ease=lambda _: 0), False, domain="naming"))
    shown = section(owner)
    assert "Pin <code>&lt;b&gt;&quot;x&quot;</code>." in shown
    assert "pinned=[&quot;&lt;b&gt;\\&quot;x\\&quot;&quot;]" in shown
    assert "<code>prior</code> makes students agree." in shown
    assert "it may be agreement on the truth" in shown
    assert "Pin" not in section(owner, domain="naming")


def test_shared_context_shows_nothing_and_says_what_would(api, owner):
    api.send(*as_records(simulate(10, 20, deal=lambda _, *size: np.ones(size[:2]))))
    assert {block["obstacle"] for block in api.get("context")["blocks"]} == {"seen_by_all"}
    assert "Every student saw the same blocks" in section(owner)


def test_without_blocks_there_is_nothing_to_say(api, owner):
    assert api.get("context")["blocks"] == []
    api.send({"phase_responses": ["1", "2"]}, {"vendi_score": 2})
    assert api.get("context")["blocks"] == []
    assert b'id="context"' not in owner.get("/p/default/students/").content


def test_the_known_effects_on_a_real_model_are_found(api):
    api.send(*map(json.loads, reference_file("blocks.jsonl").read_text().splitlines()))
    assert effects(api, domain="naming") == {"prior": ["anchoring"]}
    assert effects(api, domain="neutral") == {}
    lookup = effects(api, domain="lookup")
    assert lookup.pop("vault") == ["needed"]
    assert set(lookup) <= {"prior"}


def test_too_few_tasks_do_not_pass_for_proof_that_no_block_matters(api, owner):
    api.send(*as_records(simulate(3, 16), domain="few"))
    api.send(*as_records(simulate(3, 300), domain="many"))
    assert "It takes more isolated tasks to tell" in section(owner, domain="few")
    assert "No block is shown to change the answers.</p>" in section(owner, domain="many")
