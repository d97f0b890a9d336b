import json
from itertools import combinations
from math import comb
from random import Random
from statistics import mean, multimode

import numpy as np
import pytest

from dashboard.batches.models import Batch
from tests.stats.traffic import graded, plain
from tests.support.records import reference_file
from tests.transfer.conftest import load


def column(sizing, name):
    return [row[name] for row in sizing["by_size"]]


def test_a_batch_gives_the_figures_that_a_count_by_hand_does(api):
    record = graded(0, [7, 7, 8, None])
    for response in record["phase_responses"][:3]:
        response |= {"cost": 0.04, "output_tokens": 100}
    api.send(record)
    sizing = api.get("sizing")
    assert column(sizing, "size") == [1, 2, 3, 4]
    assert column(sizing, "ideas") == pytest.approx([3 / 4, 8 / 6, 7 / 4, 2])
    assert column(sizing, "pass_rate") == pytest.approx([1 / 2, 5 / 6, 1, 1])
    assert column(sizing, "majority_rate") == pytest.approx([1 / 2, 4 / 6, 3 / 4, 1])
    assert column(sizing, "cost") == pytest.approx([0.03, 0.06, 0.09, 0.12])
    assert column(sizing, "output_tokens") == pytest.approx([75, 150, 225, 300])
    assert column(sizing, "input_tokens") == [None] * 4
    rates = {row["student"]: row["right_rate"] for row in sizing["students"]}
    assert rates == {"a": 1, "b": 1, "c": 0, "d": 0}
    assert sizing["findings"] == []


def test_without_grades_the_rates_are_null(api):
    assert api.get("sizing")["by_size"] == []
    api.send(plain(0, ["7", "7", "8"]), {"vendi_score": 2})
    sizing = api.get("sizing")
    assert column(sizing, "ideas") == pytest.approx([1, 5 / 3, 2])
    assert column(sizing, "pass_rate") == column(sizing, "majority_rate") == [None] * 3
    assert {row["right_rate"] for row in sizing["students"]} == {None}


def test_each_size_gives_the_mean_over_every_choice_of_that_many_answers(api):
    chance = Random(1)
    batches = [chance.choices([7, 8, 9], [chance.random(), 0.4, 0.2], k=7) for _ in range(30)]
    api.send(*(graded(number, finals) for number, finals in enumerate(batches)))
    sizing = api.get("sizing")
    assert len(sizing["by_size"]) == 7
    for size, row in enumerate(sizing["by_size"], 1):
        choices = [choice for finals in batches for choice in combinations(finals, size)]
        assert row["pass_rate"] == pytest.approx(mean(7 in choice for choice in choices))
        assert row["ideas"] == pytest.approx(mean(len(set(choice)) for choice in choices))
        # A tied vote is drawn by lot.
        winners = map(multimode, choices)
        majority = mean(tied.count(7) / len(tied) for tied in winners)
        assert row["majority_rate"] == pytest.approx(majority)


def test_pass_at_k_on_real_programs_equals_the_papers_formula(api):
    lines = reference_file("answers/humaneval.jsonl").read_bytes().splitlines()
    records = [json.loads(line) for line in lines]
    api.send(*records)
    passed = [sum(each["correct"] for each in record["phase_responses"]) for record in records]
    expected = [mean(1 - comb(20 - c, k) / comb(20, k) for c in passed) for k in range(1, 21)]
    assert column(api.get("sizing"), "pass_rate") == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("large", "rates", "too_small"), [(2, [0.6] * 2, 0), (4, [0] * 4, 3)])
def test_the_same_batches_stand_behind_every_size(api, large, rates, too_small):
    api.send(*(graded(n, [7, 7]) for n in range(3)))
    api.send(*(graded(n, [1, 2, 3, 4]) for n in range(large)))
    sizing = api.get("sizing")
    assert (column(sizing, "pass_rate"), sizing["too_small"]) == (pytest.approx(rates), too_small)


def test_an_answer_without_a_grade_is_not_taken_for_wrong_unless_it_was_cut_off(api):
    right, unknown = {"response": "7", "correct": True}, {"response": "8"}
    api.send(plain(0, [right, unknown]))
    api.send(plain(1, [right, unknown | {"finish_reason": "length"}]))
    sizing = api.get("sizing")
    assert (column(sizing, "pass_rate"), sizing["partly_graded"]) == ([0.5, 1], 1)


def test_an_answer_that_expected_cannot_settle_is_not_right_and_keeps_its_batch_in(api):
    api.send(graded(0, [7, 7]), graded(1, [1, "hard to say"]), graded(2, ["unknown", "unclear"]))
    sizing = api.get("sizing")
    assert column(sizing, "pass_rate") == pytest.approx([1 / 3, 1 / 3])
    assert (sizing["unmatched"], sizing["partly_graded"]) == (3, 0)


def test_redacted_answers_have_a_pass_rate_and_no_majority(api):
    for number, grades in enumerate([(True, False), (False, False)]):
        api.send(plain(number, [{"response": "__REDACTED__", "correct": each} for each in grades]))
    sizing = api.get("sizing")
    assert column(sizing, "pass_rate") == [0.25, 0.5]
    assert column(sizing, "majority_rate") == [None, None]


def test_batches_of_release_1_0_have_no_ideas_to_count(api, project):
    api.send(plain(0, ["7", "8"]), plain(1, ["7", None]))
    project.batches.update(ideas=None, idea_of=None, comparers_version=0)
    assert api.get("sizing")["by_size"] == []


def test_where_a_harness_stops_early_only_its_full_share_counts(api):
    api.send(*(graded(n, [7, 7], tags={"stopped_early": True}) for n in range(5)))
    api.send(*(graded(n, [1, 2, 3], tags={"stopped_early": False}) for n in range(5)))
    sizing = api.get("sizing")
    assert (sizing["by_size"], sizing["may_stop_early"]) == ([], 10)
    assert [row["right_rate"] for row in sizing["students"]] == [0.5, 0.5, 0]
    assert api.get("compare", dimension="size")["groups"] == []
    api.send(graded(5, [7, 7, 1], tags={"stopped_early": "never"}))
    assert column(api.get("sizing"), "pass_rate") == pytest.approx([2 / 3, 1, 1])
    rates = [row["right_rate"]["value"] for row in api.get("students")["students"]]
    assert rates == pytest.approx([6 / 11, 6 / 11, 0])


def test_both_routes_count_each_call_of_a_repeated_name(api):
    api.send(graded(0, [7, 1, 1, 1], students="mmmm"), graded(1, [7, 1], students="mx"))
    assert api.get("sizing")["students"][0]["right_rate"] == 2 / 5
    assert api.get("students")["students"][0]["right_rate"]["value"] == 2 / 5


def test_a_majority_that_beats_the_selected_answer_leads_to_those_batches(api, member):
    api.send(*(graded(n, [1, 7, 7], selected_student="ab"[n % 2]) for n in range(60)))
    (finding,) = (f for f in api.get("sizing")["findings"] if f["kind"] == "majority")
    assert "right 50.0 points more often" in finding["detail"]
    assert member.get(finding["url"]).context["page"].paginator.count == 30


def test_an_imported_log_is_not_told_of_selections_that_nobody_made(api, project, member):
    load(project, "\n".join(json.dumps(graded(n, [7, 7, 1])) for n in range(60)))
    Batch.objects.update(selected_index=2, wording_pairs=np.float32([0.1, 0.5, 0.6]).tobytes())

    def said():
        kinds = {f["kind"] for route in ("sizing", "students") for f in api.get(route)["findings"]}
        report = member.get("/p/default/students/", {"format": "html", "since": "2026-01-01"})
        return "majority" in kinds, "selection" in kinds, ">Selected<" in report.text

    assert said() == (False, False, False)
    Batch.objects.update(import_id=None)
    assert said() == (True, True, True)


def test_a_student_who_answers_alone_has_no_majority_to_be_left_out_of(api):
    api.send(graded(0, [7, 1], students="mm"))
    assert api.get("students")["students"][0]["majority_change"] is None
