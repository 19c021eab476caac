"""Records programs with counters for each kernel, and times them bare and under ncu. Needs a GPU.

    python -m checks.gpu.kernel_counters build/gpuwhy FOLDER [ncu]

checks.kernels.counters scores FOLDER. With `ncu`, one step of each is profiled too, which takes
0.4 s a launch: six minutes in all.
"""

import csv
import gzip
import subprocess
import sys
import time
from pathlib import Path

from checks.gpu.bench import program

WORKLOADS = [sys.executable, str(Path(__file__).with_name("workloads.py")), "--pause", "0"]
OWN_LOOP = (
    "fp32+brief-dram+fp64+integer+brief-fp32+special+tensor+dram+brief-fp32+brief-dram+l2+l1+shared"
    "+latency+underfilled"
)
SECONDS = {"own": 3, "transformer": 3, "resnet50": 7}
NCU = ["ncu", "--set", "basic", "--clock-control", "none", "--cache-control", "none"]
NCU += ["--metrics", "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"]
NCU += ["--profile-from-start", "off", "--csv", "--page", "raw"]


def command(name: str, seconds: float, folder: Path) -> list[str]:
    if name == "own":
        return [str(program(folder, "unlike_kernels")), str(seconds), OWN_LOOP]
    return [*WORKLOADS, "--seconds", str(seconds), f"{name}-training"]


def timed(line: list[str]) -> tuple[float, float]:
    """The program's steps a second, and the seconds from its first step until `line` has ended."""
    output = subprocess.check_output(line, text=True, stderr=subprocess.DEVNULL)
    [row] = csv.DictReader(output.splitlines())
    return float(row["steps_per_s"]), time.time() - float(row["start_unix_s"])


def profile(line: list[str], log: Path) -> float:
    """The seconds that ncu takes, with the program's start. The log is left compressed."""
    began = time.time()
    subprocess.run([*NCU, "--log-file", log, *line], check=True)
    log.with_suffix(".csv.gz").write_bytes(gzip.compress(log.read_bytes()))
    log.unlink()
    return time.time() - began


def main() -> None:
    gpuwhy, folder = sys.argv[1], Path(sys.argv[2]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for name, seconds in SECONDS.items():
        recording, line = folder / f"{name}.gpuwhy", command(name, seconds, folder)
        recording.unlink(missing_ok=True)
        watch = [gpuwhy, "run", "--kernels", "--counters", "-o", str(recording), "--"]
        bare, _ = timed(line)
        watched, answer_s = timed([*watch, *line])
        print(
            f"{name}: {bare:.3f} steps a second, and {bare / watched - 1:+.2%} of time with "
            f"counters; the report came {answer_s:.1f} s after the first step",
            flush=True,
        )
        if "ncu" in sys.argv[3:]:
            # ResNet-26 has every kind of ResNet-50's layers, in half the launches.
            step = command(name.replace("resnet50", "resnet26"), 0, folder)
            print(f"{name}: ncu took {profile(step, folder / f'{name}.ncu.csv'):.0f} s", flush=True)


if __name__ == "__main__":
    main()
