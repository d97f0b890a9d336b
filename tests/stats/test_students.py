from random import Random

import pytest

from tests.stats.traffic import distinct, echo, graded, plain, sentence, traffic

A, B, C, D = distinct(4)


def by_name(report):
    return {row["student"]: row for row in report["students"]}


def found(report, kind):
    return [finding for finding in report["findings"] if finding["kind"] == kind]


def test_a_planted_echo_is_found_and_nothing_else_is_called_one(api):
    api.send(*traffic(1, plant=echo))
    (finding,) = found(api.get("students", by="wording"), "echo")
    assert finding["students"] == ["b", "c"]


def test_an_echo_is_found_among_fifty_students(api):
    names = ["b", "c", *(f"s{number}" for number in range(48))]
    api.send(*traffic(2, batches=500, tasks=300, students=names, size=12, plant=echo))
    assert [f["students"] for f in found(api.get("students", by="wording"), "echo")] == [["b", "c"]]


def test_a_crowd_is_scored_from_its_stored_similarities(api):
    # Shares of 39/40 and 1/40 have an entropy of 0.11691, so they score 1.12401.
    api.send(plain(0, ["aaaa"] * 39 + ["bbbb"], students=[f"s{n}" for n in range(40)]))
    alone = by_name(api.get("students", by="wording"))["s39"]
    assert alone["contribution"]["value"] == pytest.approx(0.12401, abs=1e-4)


def test_an_echo_adds_nothing_to_the_score(api):
    # Eigenvalues 2, 1, 1 give a score of 2.83; without c it is 3.
    api.send(*(plain(n, [A, B, B, D], students=list("abcd")) for n in range(20)))
    report = api.get("students", by="wording")
    (finding,) = found(report, "echo")
    assert finding["headline"] == "b and c agree in 100% of 20 batches"
    assert by_name(report)["c"]["contribution"]["value"] == pytest.approx(8**0.5 - 3)
    assert by_name(report)["a"]["contribution"]["value"] == pytest.approx(8**0.5 - 1.889882)


def test_counts_follow_positions_past_a_failed_answer(api):
    api.send(
        plain(0, [None, B, C], students=list("abc"), selected_student="c"),
        plain(1, [A, B, B], students=list("abc"), selected_student="a"),
        plain(2, [A, None, None], students=list("abc")),
        plain(3, [A, B], students=list("ad"), selected_student="d"),
    )
    report = api.get("students", by="wording")
    a = by_name(report)["a"]
    assert (a["batches"], a["failure_rate"]["value"]) == (4, 0.25)
    assert (a["selection_rate"]["value"], a["selection_rate"]["batches"]) == (0.5, 2)
    assert a["selection_chance"] == pytest.approx((1 / 3 + 1 / 2) / 2)
    closest = report["pairs"][0]
    assert (closest["students"], closest["similarity"]) == (["b", "c"], 0.5)
    assert report["findings"] == []


def test_a_name_that_repeats_counts_once_a_batch_and_can_echo_itself(api):
    api.send(*(plain(n, [A, A, B, C], students=["m", "m", "x", "y"]) for n in range(20)))
    report = api.get("students", by="wording")
    assert (by_name(report)["m"]["batches"], by_name(report)["m"]["selection_chance"]) == (20, 0.5)
    assert found(report, "echo")[0]["headline"] == "Copies of m agree in 100% of 20 batches"


def test_when_all_agree_no_pair_is_singled_out_and_ties_earn_no_favourite(api):
    api.send(*(plain(n, [A, A, A], students=list("abc")) for n in range(40)))
    assert [finding["kind"] for finding in api.get("students", by="wording")["findings"]] == [
        "unison"
    ]


def test_one_prompt_sent_many_times_supports_no_finding(api):
    api.send(*(plain(n, [A, B, B], students=list("abc"), prompt="Same") for n in range(100)))
    assert api.get("students", by="wording")["findings"] == []


def test_a_failing_a_favoured_and_an_original_student_are_found(api):
    def plant(record, chance):
        names, answers = record["students"], record["phase_responses"]
        answers[names.index("a")] = sentence(chance)
        if chance.random() < 0.3:
            answers[names.index("d")] = None
        record["selected_student"] = "b" if chance.random() < 0.6 else chance.choice("ac")

    api.send(*traffic(3, batches=400, tasks=150, plant=plant))
    report = api.get("students", by="wording")
    assert found(report, "failures")[0]["students"] == ["d"]
    assert found(report, "adds_most")[0]["students"] == ["a"]
    assert found(report, "selection")[0]["headline"] == "b is selected more often than chance"


def test_an_echo_in_meaning_alone_follows_the_domains_threshold(api, project, score_meaning):
    api.send(*(plain(n, [A, B, C], students=list("abc")) for n in range(30)))
    assert api.get("students", by="meaning")["pairs"] == []
    score_meaning(0.9)
    assert found(api.get("students", by="wording"), "echo") == []
    assert found(api.get("students", by="meaning"), "echo")[0]["students"] == ["a", "b"]
    project.domains.update(meaning_threshold_with_prompt=0.95)
    assert found(api.get("students", by="meaning"), "echo") == []


def test_records_without_responses_count_batches_and_selections_only(api):
    scored = {"vendi_score": 1.8, "students": ["a", "b"], "selected_student": "b"}
    api.send(scored, {"vendi_score": 2}, {"vendi_score": 0, "students": []})
    b = by_name(api.get("students", by="wording"))["b"]
    assert (b["batches"], b["selection_rate"]["value"]) == (1, 1)
    assert (b["failure_rate"], b["contribution"]) == (None, None)


def test_range_domain_and_project_bound_what_is_read(api, other_api):
    api.send(*(plain(n, [A, B], domain="xy"[n % 2]) for n in range(10)))
    assert api.get("students", domain="x", since="2026-01-05T00:04Z")["batches"] == 3
    assert api.get("students", domain="unknown")["students"] == []
    assert other_api.get("students", by="wording")["students"] == []


def test_batches_of_256_students_are_sampled_and_still_show_an_echo(api):
    names, answers = [f"s{number:03}" for number in range(256)], distinct(256)
    api.send(*(plain(n, [answers[1], *answers[1:]], students=names) for n in range(40)))
    report = api.get("students", by="wording")
    assert report["sampled"]
    assert 8 <= report["read"] < 40
    assert found(report, "echo")[0]["students"] == ["s000", "s001"]
    assert by_name(report)["s200"]["contribution"]["value"] == pytest.approx(1, abs=0.01)


def test_the_answer_names_the_view_that_the_page_would_take(api):
    api.send(plain(0, [A, B]))
    assert api.get("students")["by"] == "ideas"


def test_to_drop_a_student_is_to_drop_all_its_responses(api):
    api.send(*(graded(n, [7] * 5 + [1] * 3, ["good"] * 5 + ["bad"] * 3) for n in range(40)))
    report = api.get("students")
    assert [row["majority_change"]["value"] for row in report["students"]] == [0, -1]
    (finding,) = found(report, "decisive")
    assert finding["students"] == ["good"]
    assert finding["detail"].endswith("from 100% to 0%.")


def test_a_student_that_is_cut_off_whenever_it_would_be_wrong_has_one_figure(api):
    cut_off = {"student": "a", "response": "Let me think about", "finish_reason": "length"}
    records = [graded(n, [7, 1]) for n in range(10)]
    for record in records[:6]:
        record["phase_responses"][0] = cut_off
    api.send(*records)
    assert by_name(api.get("students"))["a"]["right_rate"]["value"] == 0.4
    assert api.get("sizing")["students"][0]["right_rate"] == 0.4
    assert api.get("plans")["plans"][0]["right_rate"] == pytest.approx(0.4)


def test_a_finding_that_undecided_answers_could_explain_says_so(api, member):
    api.send(*(graded(n, [7, 7, "hard to say"], "ggb", selected_student="b") for n in range(40)))
    details = {each["kind"]: each["detail"] for each in api.get("students")["findings"]}
    for kind in ("decisive", "majority"):
        assert details[kind].endswith("Undecided answers alone could explain this.")
    assert "33.3% of the calls are undecided" in member.get("/p/default/students/").text


def test_two_models_with_several_samples_each_do_not_stand_out_for_meeting_more_often(api):
    """Any two answers are the same wrong one with a chance of 1 in 5, whoever gave them."""
    chance = Random(1)
    api.send(*(graded(n, chance.choices(range(1, 6), k=6), students="aaabbb") for n in range(150)))
    found = api.get("students")
    assert found["findings"] == []
    assert [pair["agreement"]["value"] for pair in found["pairs"]] == pytest.approx(
        [0.2] * 3, abs=0.05
    )
