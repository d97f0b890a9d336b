"""The stopwatches and gauges that benchmarks share. Those of a process read Linux's /proc."""

import os
import re
import statistics
import time
from contextlib import suppress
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
    """Counts its helper processes too, running or ended."""
    ticks = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # The process has ended meanwhile.
            fields = path.read_text().rpartition(")")[2].split()
            if str(server.process.pid) in (path.parent.name, fields[1]):
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")
