"""Measure the structure and code comparers: python -m tests.benchmarks.programs FOLDER

The folder holds gsm8k.jsonl, mmlu-pro.jsonl, humaneval.jsonl and novelty.jsonl as labelled run
records. Only the prompts that played no part in choosing the rules are used.
"""

import sys
import time
from functools import partial
from pathlib import Path

from dashboard.comparers.code import parse
from diversity.comparers.code import grouping
from diversity.comparers.structure.grouping import group_by_structure
from tests.support.programs import as_json, is_held_out, json_figures, program_figures, read_batches

group_by_code = partial(grouping.group_by_code, parser=parse)


def held_out(name):
    batches = read_batches(Path(sys.argv[1]) / f"{name}.jsonl")
    return [(prompt, responses) for prompt, responses in batches if is_held_out(prompt)]


def show(names, figures):
    for name, (count, total) in zip(names, figures, strict=True):
        print(f"{name}: {count} of {total}")


def first_four(batches):
    return [([one["response"] for one in responses[:4]], prompt) for prompt, responses in batches]


def show_time(label, group, batches):
    rounds = []
    for _ in range(5):
        started = time.process_time()
        for arguments in batches:
            group(*arguments)
        rounds.append(time.process_time() - started)
    print(f"{label}: {min(rounds) / len(batches) * 1e6:.0f} µs of CPU a batch of four")


def main():
    sums, programs, prose = held_out("gsm8k"), held_out("humaneval"), held_out("novelty")
    show(
        ("JSON that disagrees, flagged", "Unanimous JSON, caught"),
        json_figures(sums + held_out("mmlu-pro"), group_by_structure),
    )
    show(
        ("Mixed programs, declined", "Mixed programs, flagged", "Pass and fail, one idea"),
        program_figures(programs, group_by_code),
    )
    labelled = [batch for batch in sums if all(response["label"] for response in batch[1])]
    show_time("JSON", group_by_structure, [(as_json(*batch),) for batch in labelled])
    show_time("Python", group_by_code, first_four(programs))
    show_time("Prose declined by structure", group_by_structure, [b[:1] for b in first_four(prose)])
    show_time("Prose declined by code", group_by_code, first_four(prose))


if __name__ == "__main__":
    main()
