"""Times a command for the benchmarks."""

import os
import subprocess
import sys
import time


def measure(line: list[str]) -> tuple[float, float]:
    """The wall time in seconds, and the peak memory in MiB."""
    start = time.perf_counter()
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {line}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024
