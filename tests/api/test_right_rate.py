"""Every route's right rate, on random projects, against a plain count of what was planted."""

import json
from collections import Counter
from itertools import combinations
from random import Random
from statistics import fmean

import pytest
from prometheus_client.parser import text_string_to_metric_families

from dashboard.batches.models import Batch
from dashboard.batches.upkeep import recount

ROSTER = ["ada", "ada", "ada", "bob", "cy"]
OUTCOMES = ["right", "wrong", "failed", "cut_off", "undecided"]
GRADINGS = ["expected", "expected", "late expected", "sender", "late", "none"]
TASKS = 40


def phase(chance, student):
    """Return a response as it is sent, with what is true of it."""
    weights = {"ada": [6, 3, 1, 1, 1], "bob": [3, 6, 1, 3, 1], "cy": [2, 5, 3, 0, 3]}[student]
    (kind,) = chance.choices(OUTCOMES, weights)
    final = {"right": 18, "wrong": chance.choice([26, 26, 26, 31])}.get(kind)
    sent = {
        "failed": chance.choice([{"error": "timeout"}, {"response": ""}]),
        "cut_off": {"response": "First I will add up the", "finish_reason": "length"},
        "undecided": {"response": "I cannot help with that."},
    }.get(kind, {"response": f"The answer is {final}."})
    return {"student": student, **sent}, {"student": student, "kind": kind, "final": final}


def batch(chance, task, release):
    """Return a record, the grade that comes after it, and its calls."""
    stops = task % 5 == 0
    asked = ROSTER[: chance.choice([2, 5])] if stops else ROSTER
    sent, calls = map(list, zip(*(phase(chance, student) for student in asked), strict=True))
    if chance.random() < 0.3:
        # A shared fate: an outage, or one answer from all.
        sent = [sent[0] | {"student": student} for student in asked]
        calls = [calls[0] | {"student": student} for student in asked]
    record = {
        "id": f"{release}-{task}",
        "task_id": f"task-{task}",
        "timestamp": f"2026-03-0{1 + task % 3}T12:00Z",
        "domain": "sums",
        "run": "r",
        "step": task % 4,
        "tags": {"release": release} | ({"stopped_early": len(asked) < 5} if stops else {}),
        "phase_responses": sent,
    }
    grading, late = chance.choice(GRADINGS), None
    # A sender grades what has an answer, and some of its grades never come.
    grades = [
        call["kind"] == "right"
        if call["kind"] in ("right", "wrong", "undecided") and chance.random() < 0.85
        else None
        for call in calls
    ]
    if grading == "expected":
        record["expected"] = 18
    elif grading == "late expected":
        late = {"expected": 18}
    elif grading == "sender":
        record["phase_responses"] = [
            each | {"correct": grade} for each, grade in zip(sent, grades, strict=True)
        ]
    elif grading == "late" and grades != [None] * len(grades):
        late = {"correct": grades}
    for call, grade in zip(calls, grades, strict=True):
        call |= {"may_stop": stops}
        call |= {"id": record["id"], "release": release, "step": task % 4, "day": task % 3}
        if "expected" in grading:
            call["outcome"] = call["kind"]
        elif grading == "none" or grades == [None] * len(grades):
            call["outcome"] = None
        elif call["kind"] in ("failed", "cut_off"):
            call["outcome"] = call["kind"]
        else:
            call["outcome"] = {True: "right", False: "wrong", None: None}[grade]
    return record, late and {"source_id": record["id"], **late}, calls


def having(calls, **wanted):
    return [call for call in calls if wanted.items() <= call.items()]


def share(calls, outcome="right", **wanted):
    counted = [call["outcome"] for call in having(calls, **wanted) if call["outcome"]]
    return pytest.approx(counted.count(outcome) / len(counted))


def ids(api, **filters):
    return {each["source_id"] for each in api.get("batches", limit=1000, **filters)["results"]}


def check_totals(api, calls):
    def check(found, **wanted):
        assert found["right_rate"] == share(calls, **wanted)
        assert found["undecided_rate"] == share(calls, "undecided", **wanted)

    check(api.get("summary"))
    check(api.get("summary", tag="release:v2"), release="v2")
    days = api.get("trend", bucket="day", since="2026-03-01", until="2026-03-04")["buckets"]
    for day in range(3):
        check(days[day], day=day)
    steps, of_v1 = (api.get("steps", run="r", **f)["steps"] for f in ({}, {"tag": "release:v1"}))
    for step in range(4):
        check(steps[step], step=step)
        check(of_v1[step], step=step, release="v1")


def check_lists(api, calls):
    for outcome in OUTCOMES:
        assert ids(api, has=outcome) == {call["id"] for call in having(calls, outcome=outcome)}
    assert ids(api, has="calls") == {call["id"] for call in calls if call["outcome"]}
    lines = b"".join(api.client.get("/api/v1/export?per=response").streaming_content).splitlines()
    rows = [json.loads(line) for line in lines]
    assert Counter((row["id"], row["student"], row["outcome"]) for row in rows) == Counter(
        (call["id"], call["student"], call["outcome"]) for call in calls
    )


def check_wrong_agreements(api, calls):
    wrong = set()
    for each in ids(api, verdict="collapsed,converged"):
        own = [call for call in having(calls, id=each) if call["kind"] not in ("failed", "cut_off")]
        ((largest, _),) = Counter(call["final"] for call in own).most_common(1)
        if having(own, final=largest, outcome="wrong"):
            wrong.add(each)
    assert ids(api, agreed="wrong") == wrong
    assert api.get("summary")["agreed_wrong"] == len(wrong) > 0
    families = text_string_to_metric_families(api.client.get("/metrics").text)
    samples = {family.name: family.samples for family in families}
    assert [each.value for each in samples["diversity_agreed_wrong_batches"]] == [len(wrong)]
    assert {each.labels["outcome"]: each.value for each in samples["diversity_calls"]} == {
        outcome: len(having(calls, outcome=outcome)) for outcome in OUTCOMES
    }


def check_students(api, calls):
    students, sizing = api.get("students")["students"], api.get("sizing")["students"]
    assert [each["student"] for each in students] == ["ada", "bob", "cy"]
    for student, sized in zip(students, sizing, strict=True):
        name = student["student"]
        assert student["right_rate"]["value"] == sized["right_rate"] == share(calls, student=name)
        undecided = share(calls, "undecided", student=name)
        assert student["undecided_rate"] == sized["undecided_rate"] == undecided


def majority(drawn):
    """How right a vote is. Ties are shared, and a vote without a voter is not right."""
    sizes = Counter(call["idea"] for call in drawn if call["idea"] is not None)
    winners = [call for call in drawn if sizes[call["idea"]] == max(sizes.values(), default=-1)]
    return fmean([call["outcome"] == "right" for call in winners] or [0])


def check_votes(api, calls):
    """A vote needs every grade, and a batch that may stop early shows only the easy votes."""
    batches = [having(calls, id=each) for each in {call["id"] for call in calls}]
    batches = [own for own in batches if all(c["outcome"] and not c["may_stop"] for c in own)]
    for own in batches:
        lone = [None if call["kind"] in ("failed", "cut_off") else 0 for call in own]
        ideas = Batch.objects.get(source_id=own[0]["id"]).idea_of or lone
        for call, idea in zip(own, ideas, strict=True):
            call["idea"] = idea

    def mean(figure, size, students=None):
        draws = (drawn for own in batches for drawn in combinations(own, size))
        fitting = (d for d in draws if students in (None, Counter(c["student"] for c in d)))
        return pytest.approx(fmean(map(figure, fitting)))

    by_size = api.get("sizing")["by_size"]
    assert len(by_size) == len(ROSTER)
    for row in by_size:
        assert row["pass_rate"] == mean(lambda d: bool(having(d, outcome="right")), row["size"])
        assert row["majority_rate"] == mean(majority, row["size"])
    plans = api.get("plans")
    for plan in [*plans["plans"], plans["fan_outs"][0]["today"]]:
        assert plan["right_rate"] == mean(majority, sum(plan["calls"].values()), plan["calls"])


def check_compare(api, calls):
    compared = api.get("compare", dimension="tag:release")
    assert {group["value"] for group in compared["groups"]} == {"v1", "v2"}
    for group in compared["groups"]:
        assert group["right_rate"]["value"] == share(calls, release=group["value"])
        assert group["undecided_rate"] == share(calls, "undecided", release=group["value"])

    def change(outcome):
        """From v1 to v2, within each task that both have grades on."""
        pairs = (
            [
                [c["outcome"] for c in having(calls, id=f"{side}-{task}") if c["outcome"]]
                for side in ("v1", "v2")
            ]
            for task in range(TASKS)
        )
        return fmean(
            b.count(outcome) / len(b) - a.count(outcome) / len(a) for a, b in pairs if a and b
        )

    (difference,) = compared["differences"]
    assert difference["right_rate"]["change"]["value"] == pytest.approx(change("right"))
    if change("right") < 0:
        parts = {outcome: difference["fall"].get(outcome, 0) for outcome in OUTCOMES[1:]}
        assert parts == pytest.approx({outcome: change(outcome) for outcome in parts}, abs=5e-4)
    else:
        assert difference["fall"] is None


@pytest.mark.parametrize("seed", range(3))
def test_every_route_gives_the_plain_count(api, project, seed):
    chance = Random(seed)
    made = [batch(chance, task, release) for task in range(TASKS) for release in ("v1", "v2")]
    api.send(*(record for record, _, _ in made))
    assert api.post([late for _, late, _ in made if late], "grades").status_code == 200
    calls = [call for _, _, own in made for call in own]
    check_totals(api, calls)
    check_lists(api, calls)
    check_wrong_agreements(api, calls)
    check_students(api, calls)
    check_votes(api, calls)
    check_compare(api, calls)
    assert not [*recount.wrong_days(project)]
    assert not recount.has_wrong_steps(project)
