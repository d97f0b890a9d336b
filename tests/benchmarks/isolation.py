"""Sum up the isolation experiment: python -m tests.benchmarks.isolation RECORDS.jsonl"""

import json
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path


def has_fact(text, record):
    fact = re.escape(record["tags"]["expected"])
    return bool(re.search(rf"\b{fact}\b", text or "", re.IGNORECASE))


def row(records):
    lookups = [record for record in records if "expected" in record["tags"]]
    answers = [
        has_fact(phase["response"], record)
        for record in lookups
        for phase in record["phase_responses"]
    ]
    promoted = [has_fact(record["response"], record) for record in lookups]
    return (
        f"{sum(record['collapsed'] for record in records)} of {len(records)}",
        f"{statistics.fmean(record['vendi_score'] for record in records):.2f}",
        f"{sum(answers)} of {len(answers)}",
        f"{sum(promoted)} of {len(promoted)}",
    )


def main(path):
    arms = defaultdict(list)
    for record in map(json.loads, Path(path).read_bytes().splitlines()):
        mode = f"isolated, drop rate {record['drop_rate']:g}" if "drop_rate" in record else "shared"
        arms[record["tags"]["temperature"], mode, record["phase_responses"][0]["seed"]].append(
            record
        )
    print("Temperature | Mode | First seed | Collapsed | Mean Vendi | Right | Promoted right")
    for arm, records in arms.items():
        print(*arm, *row(records), sep=" | ")


if __name__ == "__main__":
    main(sys.argv[1])
