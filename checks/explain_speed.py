"""Measures `gpuwhy explain` on constructed recordings of 8 GPUs at 5 Hz. Run by `./dev bench`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Hours, and the seconds of work between pauses of 2 s.
CASES = [(24, 60), (240, 60), (24, 4)]
ROUNDS = 3


def measure(line: list[str]) -> tuple[float, float]:
    """The wall time in seconds, and the peak memory in MiB."""
    start = time.perf_counter()
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {line}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    gpuwhy, generator = sys.argv[1:3]
    for hours, epoch_s in CASES:
        with tempfile.TemporaryDirectory() as folder:
            recording = Path(folder) / "long.gpuwhy"
            with recording.open("wb") as file:
                subprocess.run([generator, str(hours), str(epoch_s)], stdout=file, check=True)
            size_mb = recording.stat().st_size / 1e6
            for flags in ([], ["--json"]):
                runs = [measure([gpuwhy, "explain", str(recording), *flags]) for _ in range(ROUNDS)]
                seconds, memory_mib = map(statistics.median, zip(*runs, strict=True))
                print(
                    f"{hours:3} h, epochs of {epoch_s:2} s, {size_mb:4.0f} MB, "
                    f"{'JSON' if flags else 'text'}: {seconds:5.2f} s, {memory_mib:3.0f} MiB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
