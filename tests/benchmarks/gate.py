"""How often `check` passes, fails or cannot tell on simulated runs, and how long it takes."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

import django

from tests.stats.traffic import sentence

CASES = {
    "Nothing changed, 30 tasks": {"tasks": 30},
    "Nothing changed, 100 tasks": {"tasks": 100},
    "Nothing changed, 200 tasks": {"tasks": 200},
    "Nothing changed, 200 tasks of one answer": {"tasks": 200, "size": 1},
    "Ten points lost, 30 tasks": {"tasks": 30, "loss": 0.1},
    "Ten points lost, 200 tasks": {"tasks": 200, "loss": 0.1},
    "Ten points lost, 200 tasks of one answer": {"tasks": 200, "size": 1, "loss": 0.1},
    "A sixth of 200 tasks broken": {"tasks": 200, "broken": 1 / 6},
    "Ten points gained, 200 tasks": {"tasks": 200, "loss": -0.1},
    "A third of answers copy the first, 200 tasks": {"tasks": 200, "copying": 1 / 3},
}


def errors(trials):
    from tests.stats.gate_trials import TASKS, retries, verdicts

    for name, case in CASES.items():
        for kind in TASKS:
            shares = verdicts(trials, kind, **case)
            print(f"{name}, {kind}:", ", ".join(f"{k} {v:.1%}" for k, v in shares.items()))
    for tasks in (10, 20, 30):
        for name, copying in (("does nothing", 0.8), ("ends the copying", 0)):
            print(f"A retry of {tasks} tasks whose change {name}:", retries(trials, tasks, copying))


def speed(folder):
    chance, command = Random(0), [sys.executable, "manage.py", "check"]
    for side in ("baseline", "candidate"):
        with (folder / side).open("w") as file:
            for task in range(1_000):
                finals = chance.choices([7, 7, 1, 2], k=4)
                texts = [f"{sentence(chance, 50)}.\nThe answer is {final}." for final in finals]
                record = {"prompt": f"Task {task}", "expected": "7", "phase_responses": texts}
                print(json.dumps(record), file=file)
        command += [f"--{side}", folder / side]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(done.stdout.partition("\n")[0], done.stderr)
    print(f"Two files of 1,000 batches: {used.ru_utime + used.ru_stime:.1f} s of CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    trials = parser.parse_args().trials
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(DJANGO_SETTINGS_MODULE="dashboard.settings", DIVERSITY_DATA_DIR=scratch)
        django.setup()
        speed(Path(scratch))
        errors(trials)
