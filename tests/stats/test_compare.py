from random import Random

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
    comparison = api.get("compare", dimension="size", by="wording")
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
    red = groups(api.get("compare", dimension="domain", by="wording"))["red"]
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
    assert groups(api.get("compare", by="wording"))["shared"]["collapse_rate"]["value"] == 0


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
        ({"dimension": "time"}, "at: the dimension time needs"),
        ({"dimension": "mode", "at": "2026-01-01"}, "at: only"),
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


def only(api, **asked):
    (difference,) = api.get("compare", **asked)["differences"]
    return difference


def release(name, number, finals):
    return graded(number, finals, tags={"release": name}, id=f"{name}-{number}")


def test_refusals_and_timeouts_are_a_loss_with_its_cause(api):
    def broken(n):
        phase = {"response": "I cannot help with that."} if n % 4 else {"error": "timeout"}
        return release("v2", n, []) | {"phase_responses": [phase] * 4}

    api.send(*(release("v1", n, [7, 7, 7, 1]) for n in range(200)))
    api.send(*(broken(n) if n < 80 else release("v2", n, [7, 7, 7, 1]) for n in range(200)))
    comparison = api.get("compare", dimension="tag:release")
    v2, (difference,) = groups(comparison)["v2"], comparison["differences"]
    assert (v2["right_rate"]["value"], v2["undecided_rate"]) == pytest.approx((0.45, 0.3))
    assert (difference["kind"], difference["right_rate"]["outcome"]) == ("worse", "lower")
    assert difference["right_rate"]["change"]["value"] == pytest.approx(-0.3)
    assert difference["fall"] == pytest.approx({"undecided": 0.3, "failed": 0.1, "wrong": -0.1})


def test_without_grades_a_release_whose_calls_all_fail_is_worse(api):
    api.send(*(plain(n, [A, B], tags={"release": "v1"}) for n in range(20)))
    api.send(*(plain(n, [None, None], tags={"release": "v2"}) for n in range(20)))
    difference = only(api, dimension="tag:release")
    assert difference["headline"] == "Release v2 has more failed calls than release v1"


def test_a_cut_off_response_is_a_call_that_is_not_right(api):
    cut = {"response": "Let me think about", "finish_reason": "length"}
    records = [graded(n, [7, 7, 7][: 2 + n % 2], mode="shared") for n in range(20)]
    for record in records[:10]:
        record["phase_responses"][1] = cut
    api.send(*records)
    assert groups(api.get("compare"))["shared"]["right_rate"]["value"] == pytest.approx(40 / 50)


def test_a_loss_on_many_more_tasks_than_a_gain_is_sure(api):
    rights = [1] * 69 + [3] * 7 + [2] * 44
    for n, right in enumerate(rights):
        isolated = [7] * right + [1, 2, 3][: 4 - right]
        api.send(graded(n, [7, 7, 1, 1], mode="shared"), graded(n, isolated, mode="isolated"))
    difference = only(api)
    assert (difference["kind"], difference["right_rate"]["outcome"]) == ("mixed", "lower")


@pytest.mark.parametrize(
    "names", [("v1", "v2"), ("1.9", "1.10"), ("2.0.0-rc1", "2.0.0"), ("app-9", "app-10")]
)
def test_versions_are_in_their_own_order_whichever_came_first(api, names):
    older, newer = names
    api.send(*(plain(n, [A, B], tags={"release": older if n > 4 else newer}) for n in range(10)))
    difference = only(api, dimension="tag:release")
    assert (difference["baseline"], difference["value"]) == names


def test_more_samples_of_the_same_model_are_not_less_diverse(api):
    chance = Random(1)
    for mode, size in (("shared", 3), ("isolated", 8)):
        api.send(*(graded(n, chance.choices([7, 1, 2], k=size), mode=mode) for n in range(100)))
    comparison = api.get("compare")
    assert (comparison["by"], comparison["measure"]) == ("ideas", "unlike")
    assert groups(comparison)["isolated"]["unlike"]["value"] == pytest.approx(2 / 3, abs=0.03)
    assert comparison["differences"][0]["diversity"]["outcome"] in ("same", "unclear")


def test_a_dimension_that_the_project_lacks_is_refused_with_those_it_has(api, other_api):
    api.send(plain(0, [A, B], mode="shared", temperature=0.7, tags={"release": "v1"}))
    other_api.send(plain(0, [A, B], tags={"relase": "v1"}, run="r"))
    for name in ("tag:relase", "model", "run"):
        answer = api.client.get("/api/v1/compare", {"dimension": name})
        assert answer.status_code == 400
        assert answer.json()["error"].endswith("mode, size, domain, temperature, time, tag:release")
    assert api.get("compare", dimension="mode", since="2030")["groups"] == []


def test_pending_counts_the_batches_that_wait_for_the_model(api, settings):
    settings.MEANING_ENABLED = True
    api.send(graded(0, [7, 1]), *(plain(n, ["Go to the sea.", "Bake a pie."]) for n in (1, 2)))
    assert api.get("compare")["pending"] == 2


def with_models(record, models):
    for phase, model in zip(record["phase_responses"], models, strict=True):
        phase["model"] = model
    return record


def test_models_that_share_batches_are_each_measured_on_their_own_answers(api):
    api.send(*(with_models(graded(n, [7, 1, 7, 2, 7]), "gbgbg") for n in range(20)))
    api.send(with_models(graded(20, [7, 1]), "gg"))
    comparison = api.get("compare", dimension="model")
    good, bad = (groups(comparison)[name] for name in "gb")
    assert (good["batches"], good["right_rate"]["value"]) == (21, pytest.approx(61 / 62))
    assert (bad["batches"], bad["right_rate"]["value"], bad["ideas"]["value"]) == (20, 0, 2)
    assert good["collapse_rate"]["value"] == pytest.approx(20 / 21)
    assert comparison["differences"][0]["right_rate"]["change"]["value"] == 1


def test_temperatures_are_in_numeric_order(api):
    api.send(*(plain(n, [A, B], temperature=t) for n, t in enumerate([1, 0.25, 0.7, 0])))
    assert list(groups(api.get("compare", dimension="temperature"))) == ["0", "0.25", "0.7", "1"]


def test_system_prompts_are_named_by_the_words_that_differ(api):
    start = "You are a helpful assistant. " * 9
    api.send(*(plain(n, [A, B], system_prompt=start + end) for n, end in enumerate(["Hi.", "No."])))
    names = [group["name"] for group in api.get("compare", dimension="system_prompt")["groups"]]
    assert names == ["“…a helpful assistant. Hi.”", "“…a helpful assistant. No.”"]


def test_after_a_moment_is_compared_with_before_it(api):
    api.send(*(plain(n, [A, B if n < 30 else A], prompt=f"Task {n % 10}") for n in range(50)))
    comparison = api.get("compare", dimension="time", at="2026-01-05T01:30+01:00")
    assert {k: g["batches"] for k, g in groups(comparison).items()} == {"before": 30, "after": 20}
    assert comparison["differences"][0]["kind"] == "worse"


def test_a_retry_of_ten_tasks_proves_a_fix_whichever_side_came_first(api):
    api.send(
        *(graded(n, [7, 7, 2] if n < 7 else [1] * 3, tags={"side": "changed"}) for n in range(10))
    )
    api.send(
        *(
            graded(n + 10, [1] * 3, prompt=f"Task {n}", tags={"side": "unchanged"})
            for n in range(10)
        )
    )
    difference = only(api, dimension="tag:side")
    assert (difference["value"], difference["baseline"]) == ("changed", "unchanged")
    assert difference["headline"] == (
        "The change helped: more diversity, fewer collapses and more right answers than without it"
    )


def by_a_harness_that_may_stop(number, chance, *, stops, skill=0.7, **fields):
    """Five equal students, of which only two are asked if those agree."""
    finals = [7 if chance.random() < skill else chance.randrange(10, 999) for _ in range(5)]
    has_stopped = stops and finals[0] == finals[1]
    record = graded(number, finals[:2] if has_stopped else finals, **fields)
    for response in record["phase_responses"]:
        response["model"] = "late" if response["student"] > "b" else "early"
    return record | {
        "tags": record.get("tags", {}) | {"stopped_early": has_stopped} if stops else {}
    }


def test_stopping_early_does_not_pass_for_a_change_in_right_answers(api):
    chance = Random(1)
    for run, stops, skill in (("v1", False, 0.7), ("v2", True, 0.7), ("v3", True, 0.3)):
        fields = {"stops": stops, "skill": skill, "run": run}
        api.send(*(by_a_harness_that_may_stop(n, chance, **fields) for n in range(80)))
    kinds = {d["value"]: d["kind"] for d in api.get("compare", dimension="run")["differences"]}
    assert kinds == {"v2": "too_few", "v3": "worse"}
    (by_model,) = api.get("compare", dimension="model", run="v2")["differences"]
    assert by_model["kind"] == "too_few"


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-10, 10)])
def test_without_grades_a_fall_in_rewards_is_no_good_news(api, low, high):
    for run, finals in (("v1", "7778"), ("v2", "7123")):
        phases = [{"response": each, "reward": high if each == "7" else low} for each in finals]
        api.send(*(plain(n, phases, run=run) for n in range(30)))
    (difference,) = api.get("compare", dimension="run")["differences"]
    assert difference["headline"] == "Run v2 has more diversity but lower rewards than run v1"
    assert "Mean reward: −50.0 points" in difference["detail"]


def test_a_tag_key_given_as_a_dimension_is_told_its_name(api):
    api.send(plain(0, [A, B], tags={"release": "v1"}))
    error = api.client.get("/api/v1/compare", {"dimension": "release"}).json()["error"]
    assert error.endswith("the project has: size, domain, time, tag:release")
