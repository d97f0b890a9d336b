"""How often plans mix equal models, how long they take, and what they give on real answers.

Each file of graded run records is advised on, and the advised Python is run on its answers.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

import django

from tests.benchmarks.stats import Subject

# Models, samples of each, and tasks.
SHAPES = [(3, 5, 40), (5, 3, 300), (4, 2, 2000), (5, 1, 300), (9, 1, 1000), (20, 1, 500)]


def equal_models(trials):
    from tests.stats.arrays import advise, models

    for count, samples, tasks in SHAPES:
        said = Counter()
        for seed in range(trials):
            found = advise(models(seed, tasks, [0] * count, samples))
            plan = found.chosen and found.chosen.priced.plan
            if plan and not plan.at_random:
                said["one model" if len(found.calls(plan)) == 1 else "a mix"] += 1
            else:
                said["fewer at random" if plan else "keep"] += 1
        print(f"{count} equal models, {samples} samples, {tasks} tasks: {dict(said)}", flush=True)


def replayed(python, records, rounds=3):
    """Return the share of tasks on which the advised lines promote a right answer."""
    program, chance, right = {}, Random(0), []
    exec(python, program)
    for record in records * rounds:
        left, grades = defaultdict(list), {}
        for each in chance.sample(record["phase_responses"], len(record["phase_responses"])):
            left[each["student"]].append(each)

        def call_model(student, prompt, seed, left=left, grades=grades):
            each = left[student].pop()
            grades[each["response"]] = each["correct"]
            return each["response"]

        answer = program["ask"](record["prompt"], call_model)
        right.append(bool(grades.get(answer)))
    return statistics.mean(right)


def real_answers(path):
    from dashboard.stats.filters import Filters
    from dashboard.stats.plans import advice, wording

    records = [json.loads(line) for line in path.read_text().splitlines()]
    subject = Subject(path.stem, records)
    (found,) = advice.for_each_fanout(advice.read(subject.project, Filters()))
    print(f"{path.name}, {found.outcome}: {wording.sentence(found)} {wording.alternative(found)}")
    if check := found.chosen:
        print(f"  On {check.tasks} other tasks: {check.low:+.1%} to {check.high:+.1%}")
    for each in (*found.plans[:4], found.today):
        run = replayed(wording.code(found, each.plan), records)
        print(f"  {wording.name(found, each.plan)}: priced {each.values.mean():.1%}, run {run:.1%}")


def speed():
    chance, records = Random(1), []
    for number in range(10_000):
        ease = chance.uniform(0, 0.7)
        responses = [
            {
                "student": f"model-{at}",
                "response": str(0 if chance.random() < ease + at / 70 else chance.randrange(1, 9)),
                "cost": round((1 + at) * chance.uniform(0.5, 1.5) / 1000, 6),
            }
            for at in range(20)
        ]
        records.append({"prompt": f"Task {number}", "expected": "0", "phase_responses": responses})
    subject = Subject("twenty", records)
    for path in ("/api/v1/plans", "/p/twenty/students/"):
        runs = []
        for _ in range(3):
            started = time.process_time()
            subject.get(path)
            runs.append(time.process_time() - started)
        print(f"Twenty models on 10,000 batches, {path}: {statistics.median(runs):.2f} s of CPU")
    answer = subject.get("/api/v1/plans").json()
    print(f"Read {answer['read']:,}. {answer['fan_outs'][0]['sentence']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--only", choices=["equal", "files", "speed"])
    parser.add_argument("--trials", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="dashboard.settings",
            DIVERSITY_DATA_DIR=folder,
            DIVERSITY_SEMANTIC="off",
            DATABASE_URL="",
            OPENBLAS_NUM_THREADS="1",
        )
        django.setup()
        from dashboard.runtime import database

        database.prepare()
        if options.only in (None, "equal"):
            equal_models(options.trials)
        for path in options.files:
            real_answers(path)
        if options.only in (None, "speed"):
            speed()


if __name__ == "__main__":
    main()
