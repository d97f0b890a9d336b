"""The stopwatches and gauges that benchmarks share. Those of a process read Linux's /proc."""

import os
import re
import statistics
import time
from pathlib import Path


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_ms(action, repeats=11):
    return 1000 * statistics.median(seconds(action) for _ in range(repeats))


def memory_mb(server, kind="VmRSS"):
    """Adds up the server and its helper processes."""
    total = 0
    for pid in (server.process.pid, *server.children()):
        total += int(re.search(rf"{kind}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return total * 1024 / 1e6


def peak_mb(server):
    return memory_mb(server, "VmHWM")


def processor_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
