"""Measures what `run --kernels` costs. Needs a GPU to itself, PyTorch and nvcc.

    python -m checks.gpu.tracing_cost build/gpuwhy FOLDER [turns] [many]

Takes about three minutes.
"""

import contextlib
import json
import re
import statistics
import subprocess
import sys
from pathlib import Path

from checks.gpu.tracing import TRACED
from checks.timing import measure

ROUNDS = {"launch": 12, "matmul": 10, "resnet50": 10}


def ask(worker: subprocess.Popen[str], job: str) -> float:
    assert worker.stdin and worker.stdout
    print(job, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def turns(gpuwhy: str, folder: Path) -> None:
    """Plain, traced and profiled processes take turns, so that drift affects them alike."""
    plain, profiled = [*TRACED, "turns"], [*TRACED, "turns", "profiled"]
    traced = [gpuwhy, "run", "--kernels", "-o", str(folder), "--", *plain]
    # Two of each, since one process can be a little faster than its twin throughout.
    commands = [("plain", plain), ("gpuwhy", traced)] * 2 + [("profiler", profiled)]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with contextlib.ExitStack() as stack:
        workers = [
            (name, subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere, text=True))
            for name, command in commands
        ]
        for _, worker in workers:
            stack.enter_context(worker)
        for job, rounds in ROUNDS.items():
            seconds: dict[str, list[float]] = {name: [] for name, _ in commands}
            for number in range(rounds + 1):
                for name, worker in workers[:: 1 if number % 2 else -1]:
                    took = ask(worker, job)
                    seconds[name] += [took] if number > 0 else []
            base = statistics.median(seconds["plain"])
            for name, times in seconds.items():
                low, middle, high = (1e6 * (q - base) for q in statistics.quantiles(times))
                print(
                    f"{job:9} {name:9} {1e6 * base + middle:9.2f} µs a step: {middle:+.2f} µs "
                    f"({middle / base / 1e4:+.2f}%), quartiles {low:+.2f} to {high:+.2f}"
                )


def resident_mib(pid: int) -> float:
    found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else float("nan")


def sampler_of(pid: int) -> int:
    stats = (stat.read_text() for stat in Path("/proc").glob("[0-9]*/stat"))
    return next(int(s.split()[0]) for s in stats if re.search(rf"\(gpu-sampler\) . {pid} ", s))


def many(gpuwhy: str, folder: Path) -> None:
    program, recording, report = (folder / f"launches{end}" for end in ("", ".gpuwhy", ".json"))
    source = Path(__file__).with_name("launches.cu")
    subprocess.run(["nvcc", "-O2", "-arch=native", "-o", program, source], check=True)
    print("plain: µs a launch, MiB", subprocess.check_output([program, "2"], text=True).split("\n"))
    command = [gpuwhy, "run", "--kernels", "-o", recording, "--json-file", report, program, "10"]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout
        for million, line in enumerate(run.stdout, 1):
            with contextlib.suppress(OSError, StopIteration):
                print(f"{million:2} million: {line.strip()}, sampler", end=" ")
                print(f"{resident_mib(sampler_of(run.pid)):.1f} MiB", flush=True)
    found = json.loads(report.read_text())
    print(
        f"{found['gpus'][0]['trace']['launches']} launches, {found['source']['dropped_events']} "
        f"dropped, {recording.stat().st_size / 1e6:.0f} MB"
    )
    seconds, peak_mib = measure([gpuwhy, "explain", str(recording)])
    print(f"explain: {seconds:.1f} s, {peak_mib:.0f} MiB")


def main() -> None:
    gpuwhy, folder, *names = sys.argv[1:]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for part in (turns, many):
        if not names or part.__name__ in names:
            part(gpuwhy, Path(folder))


if __name__ == "__main__":
    main()
