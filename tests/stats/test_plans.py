"""Plans against a count of every draw, and advice on simulated students."""

from collections import Counter
from itertools import combinations, product
from random import Random
from statistics import mean

import pytest

from dashboard.pages.charts.plans import chart
from dashboard.stats.plans import advice as advising
from tests.stats.arrays import advise, models
from tests.stats.traffic import graded, plain

PRICES = {"a": 0.01, "b": 0.03, "c": 0.07}


def vote(drawn):
    """Each answer is a final, "?" for one that cannot be read, or None for a failed call."""
    counts = Counter(final for final in drawn if final not in (None, "?"))
    leaders = [final for final, count in counts.items() if count == max(counts.values())]
    return mean([final == 7 for final in leaders] or [0])


def counted(batches, calls, score=vote):
    def of_batch(batch):
        own = [[final for name, final in batch if name == student] for student in calls]
        draws = product(*map(combinations, own, calls.values()))
        return mean(score([final for part in draw for final in part]) for draw in draws)

    return mean(map(of_batch, batches))


def record(number, batch, **fields):
    texts = {None: None, "?": "I would rather not say."}
    responses = [
        {"student": name, "response": texts.get(final, f"The answer is {final}.")}
        for name, final in batch
    ]
    return plain(number, responses, **fields)


def random_batches(seed, roster="aaabbc"):
    chance = Random(seed)
    for _ in range(12):
        finals = chance.choices([7, 8, 9], [3, 2, 1], k=len(roster) - 2)
        finals += chance.choices([7, 8, None, "?"], k=2)
        yield list(zip(chance.sample(roster, len(roster)), finals, strict=True))


def sent(api, tasks, finals, students, **fields):
    api.send(*(graded(n, finals, students, **fields) for n in range(tasks)))
    return api.get("plans")


@pytest.mark.parametrize(("seed", "has_costs"), [(1, False), (2, True), (3, True)])
def test_the_list_is_what_a_count_of_every_plan_gives(api, seed, has_costs):
    batches = list(random_batches(seed))
    records = [record(number, batch, expected="7") for number, batch in enumerate(batches)]
    for response in (each for one in records for each in one["phase_responses"] if has_costs):
        response["cost"] = PRICES[response["student"]]
    api.send(*records)
    every = []
    for samples in list(product(range(4), range(3), range(2)))[1:]:
        calls = {name: count for name, count in zip("abc", samples, strict=True) if count}
        cost = sum(count * (PRICES[name] if has_costs else 1) for name, count in calls.items())
        every.append((round(cost, 6), -round(counted(batches, calls), 9)))
    best = [p for p in sorted(set(every)) if all(p[1] < q[1] for q in every if q < p)]
    plans = api.get("plans")["plans"]
    assert [(plan["cost"], -round(plan["right_rate"], 9)) for plan in plans] == best
    for plan in plans:
        assert plan["right_rate"] == pytest.approx(counted(batches, plan["calls"]))


def test_without_grades_plans_count_ideas(api):
    batches = list(random_batches(4))
    api.send(*(record(number, batch) for number, batch in enumerate(batches)))
    plans = api.get("plans")["plans"]
    assert len(plans) > 2
    for plan in plans:
        ideas = counted(batches, plan["calls"], lambda drawn: len(set(drawn) - {None, "?"}))
        assert (plan["ideas"], plan["right_rate"]) == (pytest.approx(ideas), None)


def test_without_grades_an_echo_is_dropped_and_no_other_student(api):
    api.send(*(plain(n, ["1", "2", "2", "3"], students=list("abcd")) for n in range(40)))
    (found,) = api.get("plans")["fan_outs"]
    assert found["outcome"] == "as_good"
    assert (found["advice"]["ideas"], found["advice"]["cost"]) == (3, 3)


def test_one_call_is_right_as_often_as_its_student_even_where_it_is_unread(api):
    answers = [("a", "Seven, or so I gather.", True), *[("b", "The answer is 8.", False)] * 3]
    keys = ("student", "response", "correct")
    api.send(plain(0, [dict(zip(keys, each, strict=True)) for each in answers]))
    (plan,) = api.get("plans")["plans"]
    assert (plan["calls"], plan["right_rate"]) == ({"a": 1}, 1)
    assert [row["majority_rate"] for row in api.get("sizing")["by_size"]] == [0.25, 0, 0, 0]


@pytest.mark.parametrize(
    ("tasks", "outcome", "said"),
    [
        (15, "too_few", "it takes 16 different tasks to advise a plan, and there are 15."),
        (40, "unclear", "Asking g once may do as well as today's vote of 8 and save 88%"),
        (
            130,
            "as_good",
            "Ask g once: on held-back tasks that is right 100.0% of the time, against 100.0% for",
        ),
    ],
)
def test_advice_is_only_as_firm_as_its_tasks_allow(api, tasks, outcome, said):
    (found,) = sent(api, tasks, [7] * 5 + [1] * 3, "gggggbbb")["fan_outs"]
    assert found["outcome"] == outcome
    assert said in found["sentence"]


def test_advice_is_reported_on_tasks_that_it_was_not_chosen_on():
    batches = models(1, 200, skill=[0, 0, 0], samples=1)
    choosing = advise(batches).fanout.choosing_half()
    for batch, chooses in zip(batches, choosing, strict=True):
        batch["idea_of"] = [0, 1, 1] if chooses else [1, 0, 0]
        batch["facts"] = {"correct": [idea == 0 for idea in batch["idea_of"]]}
    assert advise(batches).outcome == "keep"


def test_a_cheap_plan_that_fails_its_check_does_not_hide_a_better_one():
    batches = models(1, 200, skill=[0] * 5, samples=1)
    for batch, chooses in zip(batches, advise(batches).fanout.choosing_half(), strict=True):
        # The cheap student is as right as the vote only where plans are chosen.
        is_easy = Random(str(batch)).random() < 0.5
        batch["idea_of"] = [int(not (is_easy and chooses)), 0, *[int(not is_easy)] * 3]
        correct = [idea == 0 for idea in batch["idea_of"]]
        batch["facts"] = {"correct": correct, "cost": [1, 5, 9, 9, 9]}
    found = advise(batches)
    assert (found.outcome, found.calls(found.chosen.priced.plan)) == ("better", {"mb": 1})


def test_repeats_of_a_task_stay_on_one_side():
    batches = [batch | {"task": at % 20} for at, batch in enumerate(models(1, 100, [0, 0]))]
    choosing = advise(batches).fanout.choosing_half().reshape(5, 20)
    assert (choosing == choosing[0]).all()
    assert choosing[0].sum() == 10


def test_a_vote_that_needs_all_its_calls_is_kept(api):
    api.send(*(graded(n, [7, 7, 7, 1, 1][n % 5 :] + [7, 7, 7, 1, 1][: n % 5]) for n in range(60)))
    (found,) = api.get("plans")["fan_outs"]
    assert (found["outcome"], found["advice"]) == ("keep", None)


def test_equal_models_are_seldom_mixed():
    found = [advise(models(seed, 200, [0] * 4, samples=2)) for seed in range(20)]
    plans = [each.chosen.priced.plan for each in found if each.chosen]
    assert len(plans) > 5
    assert sum(not p.at_random and sum(map(bool, p.samples)) > 1 for p in plans) <= 1


@pytest.mark.parametrize("weak", [3, 17])
def test_a_mix_of_the_good_students_is_advised_where_it_is_truly_better(weak):
    found = advise(models(1, 1500, [1.5] * 3 + [-1.2] * weak, samples=1, spread=0.3))
    assert found.is_exhaustive == (weak == 3)
    assert set(found.calls((found.most_right or found.chosen).priced.plan)) >= {"ma", "mb", "mc"}


def test_too_many_draws_to_count_give_nearly_the_same_rates(monkeypatch):
    batches = models(2, 300, [0.5, 0], samples=7)
    exact = advise(batches)
    monkeypatch.setattr(advising, "_BUDGET", 100_000)
    rough = advise(batches)
    assert exact.is_exhaustive
    assert not all(each.is_exact for each in rough.plans)
    for each in rough.plans:
        rival = [plan for plan in exact.plans if plan.cost <= each.cost][-1]
        assert each.values.mean() == pytest.approx(rival.values.mean(), abs=0.015)


def test_a_vote_of_256_is_counted_whole():
    batch = {"students": ["m"] * 256, "idea_of": [0] * 256, "facts": {"correct": [True] * 256}}
    assert advise([batch]).today.values.tolist() == [1]


def test_each_set_of_students_gets_its_own_advice(api):
    api.send(*(graded(n, [7, 1, 1], "abc", domain="maths") for n in range(30)))
    api.send(*(graded(n, [1, 7, 1], "xyz", domain="law") for n in range(40)))
    answer = api.get("plans")
    advised = [(each["domains"], each["advice"]["calls"]) for each in answer["fan_outs"]]
    assert advised == [(["law"], {"y": 1}), (["maths"], {"a": 1})]
    assert answer["plans"] == answer["fan_outs"][0]["plans"]
    assert api.get("plans", domain="maths")["plans"][0]["calls"] == {"a": 1}


def test_no_plan_has_more_samples_than_its_batches_had(api):
    api.send(graded(0, [7, 7, 1], "mmm"), *(graded(n, [7, 1], "mm") for n in (1, 2)))
    assert [each["today"]["calls"] for each in api.get("plans")["fan_outs"]] == [{"m": 2}, {"m": 3}]


@pytest.mark.parametrize(
    ("students", "asked", "calls"),
    [
        (["s-1", "s-2", "s-3"], [{"model": "m"}] * 3, {"m": 3}),
        (["s-1", "s-2", "s-3"], [{"model": m} for m in "mmn"], {"m": 2, "s-3": 1}),
        (["coder", "critic"], [{"model": "m"}] * 2, {"coder": 1, "critic": 1}),
        (["s1", "s2"], [{"model": "m", "temperature": t} for t in (0, 1)], {"s1": 1, "s2": 1}),
        (["gpt-4", "gpt-5"], [{}] * 2, {"gpt-4": 1, "gpt-5": 1}),
        (["m (run 1)", "m (run 2)", "n_sample_1", "n_sample_2"], [{}] * 4, {"m": 2, "n": 2}),
        (["ft-run-1", "ft-run-2"], [{}] * 2, {"ft-run-1": 1, "ft-run-2": 1}),
    ],
)
def test_only_numbered_samples_of_one_model_are_one_student(api, students, asked, calls):
    answered = plain(0, [{"response": "7", **each} for each in asked], students=students)
    failed = plain(1, [{"error": "timeout"}, *answered["phase_responses"][1:]], students=students)
    api.send(answered, failed)
    (found,) = api.get("plans")["fan_outs"]
    assert (found["today"]["calls"], found["batches"]) == (calls, 2)


def test_a_student_whose_model_changed_is_not_priced_as_one(api):
    for number, model in enumerate("mmn"):
        responses = [{"student": name, "response": "7", "model": model} for name in "xy"]
        api.send(plain(number, responses))
    found = api.get("plans")["fan_outs"]
    assert [(each["models"]["x"], each["batches"]) for each in found] == [("m", 2), ("n", 1)]


@pytest.mark.parametrize(
    ("costs", "unit", "cost", "unpriced"),
    [
        ([(0.02, 0.5), (None, 0.3)], "dollars", 0.42, []),
        ([(0.02, None), (0.04, None)], "calls", 2, ["b"]),
        ([(0, 0), (0, 0)], "calls", 2, []),
    ],
)
def test_a_missing_cost_is_never_taken_for_free(api, costs, unit, cost, unpriced):
    for number, both in enumerate(costs):
        api.send(plain(number, [{"response": "7", "cost": c} for c in both], students=["a", "b"]))
    (found,) = api.get("plans")["fan_outs"]
    assert (found["cost_unit"], found["today"]["cost"], found["unpriced"]) == (unit, cost, unpriced)


def test_the_ticks_of_the_cost_axis_have_the_same_decimals():
    batches = models(1, 40, [1, 0], samples=2)
    for batch in batches:
        batch["facts"]["cost"] = [0.0045] * 4
    ticks = [text for _, text in chart(advise(batches))["widths"]]
    assert ticks == ["$0.000", "$0.005", "$0.010", "$0.015", "$0.020"]


def test_a_plan_that_isolates_deals_its_slices_afresh(api):
    api.send(*(graded(n, [7, 1], mode="isolated") for n in range(20)))
    python, program = api.get("plans")["fan_outs"][0]["advice"]["python"], {}
    assert 'mode="isolated",\n        fresh_slices=True,' in python
    exec(python, program)
    assert program["ask"]("What is 3 + 4?", lambda *_: "7") == "7"


def test_batches_that_could_stop_early_or_await_a_grade_price_nothing(api):
    assert sent(api, 20, [7, 7], "ab", tags={"stopped_early": True})["fan_outs"] == []
    waiting = [
        {"student": "a", "response": "1", "correct": False},
        {"student": "b", "response": "2"},
    ]
    api.send(plain(30, waiting), *(graded(n, [7, 1]) for n in range(40, 60)))
    answer = api.get("plans")
    assert (answer["plans"][0]["right_rate"], answer["left_out"]) == (1, 21)


@pytest.mark.parametrize(
    ("students", "finals"),
    [("gggggbbb", [7] * 5 + [1] * 3), ([f"s{n}" for n in range(7)], [7] * 7)],
)
def test_the_lines_of_python_make_the_advised_calls(api, students, finals):
    advice, program, asked = sent(api, 40, finals, students)["fan_outs"][0]["advice"], {}, []

    def call_model(student, prompt, seed):
        asked.append(student)
        return f"The answer is {finals[students.index(student)]}."

    exec(advice["python"], program)
    assert program["ask"]("What is 3 + 4?", call_model) == "The answer is 7."
    assert len(asked) == advice["cost"]
    assert Counter(asked) <= Counter(advice["calls"])


@pytest.mark.parametrize("finals", [[1, 2, 2], [None, None], ["hard to say", "unclear"]])
def test_a_vote_that_is_never_right_is_not_advised(api, finals):
    (found,) = sent(api, 20, finals, "abc")["fan_outs"]
    assert (found["outcome"], found["advice"]) == ("none_works", None)
    assert found["sentence"].startswith("No answer of these students is known to be right")
