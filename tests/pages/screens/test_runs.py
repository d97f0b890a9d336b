import html
import json
import re
from collections import defaultdict
from statistics import fmean

import pytest
from django.db.models import F

from dashboard.batches import store
from dashboard.batches.models import Batch
from dashboard.batches.total_models import StepTotals
from dashboard.batches.upkeep import recount
from tests.pages.support import words
from tests.support.records import reference_file
from tests.transfer.conftest import load

RUNS = "/p/default/runs/"


def batch(step, *finals, rewards=(), **fields):
    phases = [
        {"student": name, "response": f"{name * 40} makes \\boxed{{{final}}}"}
        for name, final in zip("abc", finals, strict=False)
    ]
    for phase, reward in zip(phases, rewards, strict=False):
        phase["reward"] = reward
    return {"run": "r", "step": step, "phase_responses": phases, "expected": 1, **fields}


def figure(page, name):
    return json.loads(html.unescape(re.search(f'data-figure="{name}" >(.*?)</div>', page.text)[1]))


def test_steps_come_in_numeric_order_with_their_rates(api):
    api.send(
        batch(10, 1, 1, rewards=(1, 1)),
        batch(10, 1, 2, rewards=(1, 0), mode="shared"),
        batch("9", 3),
        batch(10, 1, 1, run="other"),
    )
    nine, ten = api.get("steps", run="r")["steps"]
    assert (nine["step"], nine["unmeasured"], nine["right_rate"]) == (9, 1, 0)
    assert (nine["mean_ideas"], nine["mean_reward"], nine["no_signal_rate"]) == (None,) * 3
    rates = ("batches", "mean_ideas", "agreement", "right_rate", "mean_reward", "no_signal_rate")
    assert [ten[name] for name in rates] == [2, 1.5, 0.5, 0.75, 0.75, 0.5]
    (shared,) = api.get("steps", run="r", mode="shared")["steps"]
    assert (shared["step"], shared["batches"], shared["mean_reward"]) == (10, 1, 0.5)


def test_a_missing_answer_lowers_the_right_rate_as_it_does_on_students(api):
    responses = ["The answer is 7.", "The answer is 8.", None, "<think>Hm", "I would rather not."]
    api.send({"run": "r", "step": 1, "expected": 7, "phase_responses": responses})
    (step,) = api.get("steps", run="r")["steps"]
    assert step["right_rate"] == 0.2 == pytest.approx(api.get("sizing")["by_size"][0]["pass_rate"])


def test_totals_follow_late_grades_and_deletions(api, project, member):
    assert ">Runs<" not in member.get("/p/default/").text
    first, _ = api.send(batch(1, 1, 2), batch(2, 1, 2))
    assert ">Runs<" in member.get("/p/default/").text
    api.post({"id": first["id"], "correct": [False, False], "reward": [0.1, 0.3]}, "grades")
    store.delete(project, [Batch.objects.get(step=2).pk])
    (step,) = api.get("steps", run="r")["steps"]
    assert (step["right_rate"], step["mean_reward"]) == pytest.approx((0, 0.2))
    assert not recount.has_wrong_steps(project)

    StepTotals.objects.update(diverse=F("diverse") + 1)
    assert recount.has_wrong_steps(project, repair=True)
    assert api.get("steps", run="r")["steps"] == [step]
    store.delete(project, [Batch.objects.get().pk])
    assert not StepTotals.objects.exists()


def test_steps_without_a_run_make_a_run_of_their_own(api):
    api.send(batch(1, 1, 2))
    assert api.client.get("/api/v1/steps").status_code == 400
    api.send(batch(1, 1, 2, run=None))
    assert [step["batches"] for step in api.get("steps")["steps"]] == [1]
    assert [found["run"] for found in api.get("batches", run="_default")["results"]] == [None]


def test_the_page_finds_a_collapse_and_each_point_leads_to_its_batches(api, member, monkeypatch):
    monkeypatch.setattr("dashboard.pages.screens.runs.POINTS_A_CHART", 20)
    api.send(*(batch(step, 1, 1 if step >= 26 else 2, expected=None) for step in range(40)))
    page = member.get(RUNS, {"run": "r"})
    assert "Agreement rose from 0% to 100% between steps 25 and 26." in words(page)
    assert "Agreement rose" in words(member.get(RUNS))
    (line,) = figure(page, "run-agreement")["data"]
    listed = api.client.get(f"/api/v1/batches?{line['customdata'][13].partition('?')[2]}").json()
    assert sorted(found["step"] for found in listed["results"]) == [26, 27]
    assert "run-mean_reward" not in page.text


def test_the_list_headlines_a_collapse_though_a_later_run_is_healthy(api, member):
    api.send(*(batch(step, 1, 1 if step >= 12 else 2, expected=None) for step in range(24)))
    later = [batch(step, 1, 2, run="z", expected=None) for step in range(24)]
    api.send(*later)
    StepTotals.objects.filter(run="z").update(latest=F("latest") + 60)
    page = words(member.get(RUNS))
    assert "Agreement rose from 0% to 100% between steps 11 and 12." in page
    assert "no lasting change" not in page


def test_runs_are_laid_over_each_other_and_their_names_stay_text(api, member):
    api.send(batch(1, 1, 2), batch(1, 1, 1, run="<b>x</b>"))
    page = member.get(RUNS, {"run": ["r", "<b>x</b>"]})
    lines = figure(page, "run-agreement")["data"]
    assert [(line["name"], line["y"]) for line in lines] == [
        ("r", [0]),
        ("&lt;b&gt;x&lt;/b&gt;", [1]),
    ]
    assert "<b>x</b>" not in page.text
    assert member.get(RUNS, {"run": "nobody"}).status_code == 400


def test_a_debate_counts_who_changed_their_answer_on_the_same_task(api, member):
    api.send(
        *(batch(1, 1, 2, 3, prompt="First?"), batch(2, 2, "2.0", 2, prompt="First?")),
        *(batch(1, 5, 1, 1, task_id="second"), batch(2, 1, 1, 1, task_id="second")),
        batch(1, 1, 1, 1, prompt="Settled at once?"),
    )
    page = words(member.get(RUNS, {"run": "r"}))
    assert "Of the 2 tasks put in both step 1 and step 2, the students agreed on 0 at first" in page
    assert (
        "on 2 after. 3 of 6 final answers changed. 1 went from right to not right, and 1 the"
        in page
    )


def test_a_model_that_gives_up_loses_its_right_rate_and_the_page_says_to_what(api, member):
    gave_up = ["I give up.", "I cannot solve this.", {"error": "timeout"}]
    gave_up.append({"response": "Let me see", "finish_reason": "length"})
    for step in range(24):
        given = {"phase_responses": gave_up} if step >= 12 else {}
        api.send(*(batch(step, 1, 2, prompt=f"{step}.{n}") | given for n in range(4)))
    page = member.get(RUNS, {"run": "r"})
    assert "right rate fell from 50% to 0% between steps 11 and 12" in words(page)
    assert (
        "lost 50.0 points: undecided answers +50.0, failed calls +25.0, cut-off responses +25.0, "
        "wrong answers −50.0. Undecided answers alone could explain this"
    ) in words(page).replace("\xa0", " ").replace(" ,", ",")
    for outcome in ("undecided", "failed", "cut_off"):
        link = re.search(f'href="([^"]*step_from=12&amp;has={outcome})"', page.text)[1]
        assert member.get(html.unescape(link)).context["count"] == 48
    assert "17% (33% undecided)" in words(member.get(RUNS))


def test_checkpoints_on_the_same_tasks_are_told_when_they_collapsed(api, member):
    def checkpoint(step):
        finals = (1, 1 if step > 300 else 2)
        return [batch(step, *finals, task_id=f"t{task}", expected=None) for task in range(12)]

    api.send(*(each for step in range(100, 600, 100) for each in checkpoint(step)))
    page = words(member.get(RUNS, {"run": "r"}))
    assert "Agreement rose from 0% to 100% between steps 300 and 400." in page


def test_the_rounds_of_a_real_debate_agree_with_a_count_of_their_plain_finals(api):
    """The count takes the batches in which each response plainly states a whole number."""
    plain, unanimous = [], defaultdict(list)
    for line in reference_file("answers/debate.jsonl").read_text("utf-8").splitlines():
        record = json.loads(line)
        ends = [
            re.search(r"(?s).*(?:boxed\{|answer is:? \$?)(-?\d+)(?:[}$]|\.?$)", phase["response"])
            for phase in record["phase_responses"]
        ]
        if all(ends):
            plain.append(record)
            unanimous[record["step"]].append(len({end[1] for end in ends}) == 1)
    api.send(*reversed(plain))
    found = [(step["step"], step["agreement"]) for step in api.get("steps", run="debate")["steps"]]
    assert found == [(step, sum(each) / len(each)) for step, each in sorted(unanimous.items())]
    assert len(unanimous) > 1


def test_tasks_are_ranked_by_wrong_agreement_and_each_count_leads_to_its_batches(api, member):
    api.send(
        *[batch(None, 7, 7, prompt="Often wrong?")] * 2,
        batch(None, 1, 2, prompt="Often wrong?"),
        batch(None, 9, 9, prompt="Once wrong?"),
        *[batch(None, 1, 1, prompt="Always right?")] * 3,
    )
    page = member.get("/p/default/tasks/")
    assert "agreed on a wrong answer in 2 of 3 tasks" in words(page)
    assert "Often wrong? (no domain) 2 2 3 Once wrong? (no domain) 1 1 1" in words(page)
    links = re.findall(r'"number"[^>]*><a href="[^"?]+\?([^"]+)">(\d+)<', page.text)
    counts = [api.client.get(f"/api/v1/summary?{html.unescape(query)}") for query, _ in links]
    assert [each.json()["batches"] for each in counts] == [2, 2, 3, 1, 1, 1]


def test_tasks_whose_prompts_start_alike_are_told_apart_by_their_ends(api, member):
    examples = "Here is a worked example. " * 20
    api.send(*(batch(None, 7, 7, prompt=f"{examples}Now {ask}") for ask in ("add.", "halve.")))
    page = words(member.get("/p/default/tasks/"))
    assert "Now add." in page
    assert "Now halve." in page


def test_real_rollouts_without_a_fan_out_still_give_their_steps_and_rewards(api, project, member):
    path, rewards = reference_file("files/rollouts.jsonl"), defaultdict(list)
    for row in map(json.loads, path.read_text("utf-8").splitlines()):
        rewards[row["step"]].append(row["reward"])
    load(project, path)
    (run,) = {batch["run"] for batch in api.get("batches")["results"]}
    found = {step["step"]: step["mean_reward"] for step in api.get("steps", run=run)["steps"]}
    assert found == pytest.approx({step: fmean(each) for step, each in rewards.items()})
    assert "agreement cannot be measured" in words(member.get(RUNS, {"run": run}))
