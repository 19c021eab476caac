"""Sets the benchmark library beside NVBench, on the same kernels. Needs a GPU to itself.

    python -m checks.gpu.bench_peer PEER FOLDER [CHECK...]

PEER is bench_kernels.cu, compiled with -DWITH_NVBENCH and linked to NVBench and its main. `times`
takes 20 s, `sweep` two minutes, and `default_rule` five minutes.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from checks.gpu.bench import chosen, measure, program, rows_of

ENTROPY = ["--stopping-criterion", "entropy"]
OURS = {"gpuwhy": [], "3-processes": ["--processes", "3"]}
REPEATS = 10


def their_rows(line: list[Any], result: Path) -> dict[tuple[Any, ...], dict[str, float]]:
    subprocess.run([*line, "-q", "--json", result], check=True, stdout=subprocess.DEVNULL)
    rows = {
        (benchmark["name"], *(int(axis["value"]) for axis in state["axis_values"])): {
            summary["tag"]: float(summary["data"][0]["value"]) for summary in state["summaries"]
        }
        for benchmark in json.loads(result.read_text())["benchmarks"]
        for state in benchmark["states"]
    }
    if not rows:
        sys.exit(f"{result} has no rows")
    return rows


def their_us(row: dict[str, float]) -> float:
    return 1e6 * row["nv/cold/time/gpu/mean"]


def times(peer: str, folder: Path) -> None:
    kernels = [
        "-a",
        "Bytes[pow2]=[20,24,28,30]",
        "--no-batch",
        *chosen("fill", "read_only", "copy"),
    ]
    line: list[Any] = [program(folder, "bench_kernels"), "--dirty-start", *kernels]
    ours = rows_of(measure(line, folder / "times.json"))
    theirs = their_rows([peer, *ENTROPY, *kernels], folder / "times.nvbench.json")
    for key, row in ours.items():
        clean, dirty = (row[kind]["median"] for kind in ("kernel_us", "dirty_start_us"))
        other = their_us(theirs[key])
        print(
            f"{key[0]:9} {key[1] >> 20:4} MiB: NVBench {other:7.2f} µs; clean start {clean:7.2f} "
            f"({clean / other - 1:+.1%}), dirty start {dirty:7.2f} ({dirty / other - 1:+.1%})"
        )
    helped = their_rows([peer, *ENTROPY, *chosen("fill_with_helper")], folder / "helper.json")
    for key, figures in helped.items():
        print(f"the helper, {key[1] >> 20} MiB: {figures['gpuwhy/write_back/bytes'] / 1e6:.1f} MB")


def repeat(peer: str, folder: Path, rules: dict[str, int]) -> None:
    """The fill from 2^16 to 2^28 bytes, by turns. Times are of the whole process."""
    seconds: dict[str, list[float]] = {rule: [] for rule in rules}
    figures: dict[str, list[list[float]]] = {rule: [] for rule in rules}
    for number in range(REPEATS):
        for rule in (rule for rule, count in rules.items() if number < count):
            result, start = folder / f"{rule}-{number}.json", time.monotonic()
            if rule in OURS:
                line: list[Any] = [program(folder, "bench_kernels"), *OURS[rule], "-b", "fill"]
                ours = rows_of(measure(line, result))
                figures[rule].append([row["kernel_us"]["median"] for row in ours.values()])
            else:
                line = [peer, *(ENTROPY if rule == "entropy" else []), "-b", "fill"]
                figures[rule].append(list(map(their_us, their_rows(line, result).values())))
            seconds[rule].append(time.monotonic() - start)
    for rule, runs in figures.items():
        spreads = (
            f"{statistics.stdev(row) / statistics.mean(row):.2%}"
            for row in zip(*runs, strict=True)
            if len(row) > 1
        )
        median_s = statistics.median(seconds[rule])
        print(f"{rule:11} {median_s:5.2f} s; deviation of {len(runs)} runs, by size:", *spreads)


def sweep(peer: str, folder: Path) -> None:
    repeat(peer, folder, dict.fromkeys([*OURS, "entropy"], REPEATS) | {"default": 1})


def default_rule(peer: str, folder: Path) -> None:
    repeat(peer, folder, {"gpuwhy": REPEATS, "default": REPEATS})


def main() -> None:
    peer, folder, *names = sys.argv[1:]
    checks = {check.__name__: check for check in (times, sweep, default_rule)}
    wanted = [checks[name] for name in names or checks]
    Path(folder).mkdir(parents=True, exist_ok=True)
    program(Path(folder).resolve(), "bench_kernels")
    for check in wanted:
        check(peer, Path(folder).resolve())


if __name__ == "__main__":
    main()
