import pytest

from tests.stats.traffic import distinct, graded, plain, sameness, traffic
from tests.support.meaning import give_meaning

A, B, C, D = distinct(4)


def groups(comparison):
    return {group["value"]: group for group in comparison["groups"]}


def test_a_planted_effect_of_isolation_is_found_and_paired(api):
    api.send(*traffic(1, plant=sameness(lambda record: record["mode"] == "shared")))
    (difference,) = api.get("compare")["differences"]
    assert difference["headline"].startswith("Isolation helped: more diversity")
    assert difference["diversity"]["paired"]
    assert difference["diversity"]["change"]["low"] > 0


def test_a_release_is_compared_with_the_one_before_it_in_time_not_by_name(api):
    def plant(record, chance):
        sameness(lambda record: record["tags"]["release"] == "v10")(record, chance)
        record["tags"]["release"] = {"v9": "f00d", "v10": "abba"}[record["tags"]["release"]]

    api.send(*traffic(2, plant=plant))
    (difference,) = api.get("compare", dimension="tag:release")["differences"]
    assert [difference[key] for key in ("value", "baseline", "kind")] == ["abba", "f00d", "worse"]


def test_pairing_sees_through_a_change_in_the_mix_of_tasks(api):
    # Isolation changes nothing, but it mostly got the open tasks.
    records = []
    for task in range(20):
        answers, often = ([A, B, C], "isolated") if task % 2 else ([A, A, A], "shared")
        for mode in ["shared", "isolated", *[often] * 8]:
            records.append(plain(len(records), answers, prompt=f"Task {task}", mode=mode))
    api.send(*records)
    comparison = api.get("compare")
    assert groups(comparison)["isolated"]["normalised"]["value"] == pytest.approx(0.9)
    assert groups(comparison)["shared"]["collapse_rate"]["value"] == pytest.approx(0.9)
    (difference,) = comparison["differences"]
    assert (difference["kind"], difference["diversity"]["change"]["value"]) == ("same", 0)


def test_right_answers_on_other_tasks_make_no_claim_in_a_paired_comparison(api):
    records = []
    for task in range(40):
        for mode, is_right in (("shared", False), ("isolated", True)):
            phases = [{"response": text, "correct": is_right} for text in (A, B, C)]
            records.append({"prompt": f"{mode} {task}", "mode": mode, "phase_responses": phases})
            records.append(plain(len(records), [A, B, C], prompt=f"Task {task}", mode=mode))
    api.send(*records)
    (difference,) = api.get("compare")["differences"]
    assert (difference["kind"], difference["right_rate"]["change"]) == ("unclear", None)
    assert "Too few of those are graded on both sides" in difference["detail"]


def test_without_shared_prompts_the_difference_is_unpaired_and_says_so(api):
    api.send(*(plain(n, [A, A], mode="shared", prompt="") for n in range(20)))
    api.send(*(plain(n, [A, B], mode="isolated", prompt="") for n in range(20)))
    (difference,) = api.get("compare")["differences"]
    assert (difference["kind"], difference["diversity"]["paired"]) == ("better", False)
    assert "the tasks themselves may explain" in difference["detail"]


def test_reruns_of_collapses_are_no_proof_that_isolation_helps(api):
    for n in range(20):
        original = plain(n, [A, A], id=n + 1, mode="shared")
        api.send(original, plain(n, [A, B], mode="isolated", rerun_of=str(n + 1)))
    comparison = api.get("compare")
    assert comparison["differences"][0]["kind"] == "too_few"
    reruns = comparison["rerun_collapse_rate"]
    assert (reruns["value"], reruns["batches"]) == (0, 20)


def test_batch_size_is_judged_by_answers_gained_not_by_the_normalised_score(api):
    api.send(*(plain(n, distinct(size)) for n in range(10) for size in (4, 5, 10)))
    comparison = api.get("compare", dimension="size")
    assert [g["normalised"]["value"] for g in comparison["groups"]] == pytest.approx([1, 1, 1])
    assert [difference["headline"] for difference in comparison["differences"]] == [
        "Going from 5 to 10 students adds 5.00 to the Vendi score for 100% more calls",
        "Going from 4 to 5 students adds 1.00 to the Vendi score for 25% more calls",
    ]


def test_larger_batches_on_one_side_do_not_pass_for_more_diversity(api):
    api.send(*(plain(n, distinct(3), mode="shared") for n in range(60)))
    api.send(*(plain(n, distinct(5), mode="isolated") for n in range(60)))
    assert api.get("compare")["differences"][0]["kind"] == "same"


def test_a_few_batches_are_too_little_data_however_large_the_gap(api):
    api.send(*(plain(n, [A, A], mode="shared") for n in range(4)))
    api.send(*(plain(n, [A, B], mode="isolated") for n in range(4)))
    (difference,) = api.get("compare")["differences"]
    assert difference["headline"] == "Too little data to compare isolated with shared"


def test_bare_scores_are_compared_by_their_score(api):
    api.send(*({"vendi_score": 1.5 + n % 2 + n / 100, "domain": "xy"[n % 2]} for n in range(40)))
    comparison = api.get("compare", dimension="domain")
    assert comparison["measure"] == "vendi"
    assert comparison["differences"][0]["headline"] == "y has more diversity than x"


def test_groups_agree_with_the_summary_and_leave_out_unmeasured_batches(api):
    api.send(*traffic(3), plain(0, [None, A], domain="red"))
    api.send({"vendi_score": 2.5, "phase_responses": [A, B, None], "domain": "red"})
    red = groups(api.get("compare", dimension="domain"))["red"]
    summary = api.get("summary", domain="red")
    assert red["batches"] == summary["batches"] - summary["unmeasured"]
    assert red["vendi"]["value"] == pytest.approx(summary["mean_vendi"])
    assert red["normalised"]["value"] == pytest.approx(summary["mean_normalised"])
    assert red["collapse_rate"]["value"] == pytest.approx(summary["collapsed"] / red["batches"])


def test_by_meaning_converged_batches_count_as_collapses(api, project, score_meaning):
    api.send(*(plain(n, [A, B, C], mode="shared") for n in range(10)))
    assert api.get("compare", by="meaning")["groups"] == []
    score_meaning(1)
    shared = groups(api.get("compare", by="meaning"))["shared"]
    assert shared["vendi"]["value"] == pytest.approx(1.889882)
    assert shared["collapse_rate"]["value"] == 0
    give_meaning(project, 0.9)
    shared = groups(api.get("compare", by="meaning"))["shared"]
    assert shared["collapse_rate"]["value"] == 1
    assert groups(api.get("compare"))["shared"]["collapse_rate"]["value"] == 0


def test_each_domain_is_set_against_the_rest_or_a_chosen_baseline(api):
    api.send(*traffic(4, batches=60))

    def sides(**more):
        differences = api.get("compare", dimension="domain", **more)["differences"]
        return {(difference["value"], difference["baseline"]) for difference in differences}

    assert sides() == {("red", None), ("green", None), ("blue", None)}
    assert sides(baseline="red") == {("green", "red"), ("blue", "red")}


def test_a_tag_with_a_value_for_every_batch_is_cut_to_a_readable_table(api):
    api.send(*(plain(n, [A, B], tags={"request": n}) for n in range(100)))
    comparison = api.get("compare", dimension="tag:request")
    assert (len(comparison["groups"]), comparison["left_out"]) == (24, 76)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"dimension": "colour"}, "is not one of: mode, drop_rate, size, difficulty, domain, run"),
        ({"dimension": "tag:"}, "dimension: "),
        ({"by": "smell"}, "is not one of: ideas, wording, meaning"),
        ({"baseline": "solo"}, "is not among the groups"),
        ({"since": "soon"}, "since: "),
    ],
)
def test_a_bad_parameter_is_named(api, parameters, message):
    response = api.client.get("/api/v1/compare", parameters)
    assert response.status_code == 400
    assert message in response.json()["error"]


def test_diversity_that_costs_right_answers_is_not_called_a_help(api):
    api.send(*(graded(n, [7, 7, 7], mode="shared") for n in range(40)))
    api.send(*(graded(n, [7, 1, 2], mode="isolated") for n in range(40)))
    comparison = api.get("compare", by="ideas")
    isolated, (difference,) = groups(comparison)["isolated"], comparison["differences"]
    assert (isolated["ideas"]["value"], isolated["normalised"]["value"]) == (3, 1)
    assert difference["right_rate"]["change"]["value"] == pytest.approx(-2 / 3)
    assert difference["kind"] == "mixed"
    assert "more diversity and fewer collapses but fewer right answers" in difference["headline"]


def test_steps_are_in_numeric_order_and_are_set_against_the_first(api):
    api.send(*(plain(0, [A, B], run=f"r{step % 2}", step=step) for step in (10, 9, 100, 2)))
    comparison = api.get("compare", dimension="step")
    assert list(groups(comparison)) == ["2", "9", "10", "100"]
    assert {difference["baseline"] for difference in comparison["differences"]} == {"2"}
    assert groups(api.get("compare", dimension="run"))["r0"]["batches"] == 3
    api.send(*(plain(0, [A, B], step=step) for step in range(101, 200)))
    first, *between, last = groups(api.get("compare", dimension="step"))
    assert (first, len(between), last) == ("2", 22, "199")


def test_a_task_id_pairs_batches_whose_prompts_differ(api):
    for mode in ("shared", "isolated"):
        api.send(*(plain(n, [A, B], mode=mode, prompt=mode, task_id=f"t{n}") for n in range(10)))
    assert api.get("compare")["differences"][0]["diversity"]["paired"]
