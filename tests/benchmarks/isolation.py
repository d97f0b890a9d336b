"""Sums up the isolation experiment of docs/accuracy.md.

It used SmolLM2-135M-Instruct with 8-bit weights in llama.cpp's server, on one thread and with
`--no-cache-prompt`, since the cache made equal prompts get different answers at temperature 0.
With that server on port 8080, this repeats it in about ten minutes:

    grep '"pinned"' tests/benchmarks/isolation_tasks.jsonl > pinned.jsonl
    sed 's/, "pinned": [^]]*]//' pinned.jsonl > unpinned.jsonl
    run() {
      python -m diversity run "$1.jsonl" --endpoint http://127.0.0.1:8080/v1 --model small \\
        --max-tokens 40 --concurrency 1 --no-fresh-slices --output records.jsonl \\
        --mode "$2" --temperature "$3" --seed "$4" --tag "temperature:$3"
    }
    for temperature in 0 0.7; do run pinned paired "$temperature" 0; done
    for seed in 4 8; do run pinned isolated 0 "$seed"; done
    for seed in 0 4 8; do run unpinned isolated 0 "$seed"; done
    python -m tests.benchmarks.isolation records.jsonl
"""

import json
import re
import statistics
import sys
from collections import Counter, defaultdict
from pathlib import Path


def has_fact(text, record):
    return bool(re.search(rf"\b{re.escape(record['expected'])}\b", text or "", re.IGNORECASE))


def arm_of(record):
    context = record["mode"]
    if context == "isolated":
        context = "isolated, pinned" if "pinned" in record else "isolated, not pinned"
    return record["tags"]["temperature"], context, record["phase_responses"][0]["seed"]


def row(records):
    answers = [
        has_fact(phase["response"], record)
        for record in records
        for phase in record["phase_responses"]
    ]
    promoted = [has_fact(record["response"], record) for record in records]
    return (
        f"{sum(record['collapsed'] for record in records)} of {len(records)}",
        f"{statistics.fmean(record['vendi_score'] for record in records):.2f}",
        f"{sum(answers)} of {len(answers)}",
        f"{sum(promoted)} of {len(promoted)}",
    )


def print_by_fact_seen(records):
    asked, right = Counter(), Counter()
    for record in records:
        for phase in record["phase_responses"]:
            seen = "saw" if has_fact(phase["prompt"], record) else "did not see"
            key = record["tags"]["temperature"], seen
            asked[key] += 1
            right[key] += has_fact(phase["response"], record)
    for key, count in sorted(asked.items()):
        print(f"Temperature {key[0]}, {key[1]} the fact: {right[key]} of {count} right")


def main(path):
    records = [json.loads(line) for line in Path(path).read_bytes().splitlines()]
    arms = defaultdict(list)
    for record in records:
        arms[arm_of(record)].append(record)
    print("Temperature | Context | First seed | Collapsed | Mean Vendi | Right | Promoted right")
    for arm in sorted(arms):
        print(*arm, *row(arms[arm]), sep=" | ")
    print_by_fact_seen(record for record in records if record["mode"] == "isolated")


if __name__ == "__main__":
    main(sys.argv[1])
