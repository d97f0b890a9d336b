"""Runs a benchmark by name: `make bench ARGS="scale --batches 1000000"`. They need Linux."""

import runpy
import sys

NAMES = (
    *("speed", "sustained", "everything", "scale", "filters", "runs", "repeats", "limits"),
    *("crowding", "alerts", "causes", "meaning", "stats", "traces", "transfer", "operations"),
    *("voting", "programs", "reading", "upgrade", "duplicates", "bounds", "backlog"),
    *("grades", "context", "plans", "gate", "web_processes"),
)

name, *arguments = sys.argv[1:] or NAMES[:1]
if name not in NAMES:
    sys.exit(f"There is no benchmark {name!r}. Choose from: {', '.join(NAMES)}.")
sys.argv = [name, *arguments]
runpy.run_module(f"{__package__}.{name}", run_name="__main__")
