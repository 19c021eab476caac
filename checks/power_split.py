"""Holds the built-in calibrations against logs that had no part in them.

    python -m checks.power_split build/gpuwhy FOLDER

FOLDER has h100/ and h200/, each with survey.dmon.txt, two-workloads.dmon.txt and their .truth.csv.
"""

import json
import math
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from checks.truth import GPUS, Json, Outcome, compare


@dataclass(frozen=True)
class Limits:
    """How many workloads the survey has, and how far off the model may be on them."""

    workloads: int
    median_pct: float
    mean_pct: float
    worst_pct: float
    worst_memory_bound_pct: float


# Just above the figures of docs/measurements.md. The logs are fixed, so there is no noise to allow.
LIMITS = {
    "h100": Limits(22, median_pct=7, mean_pct=27, worst_pct=180, worst_memory_bound_pct=12),
    "h200": Limits(31, median_pct=7, mean_pct=23, worst_pct=185, worst_memory_bound_pct=31),
}


def outcomes_of(gpuwhy: str, log: Path, truth: Path, *flags: str) -> list[Outcome]:
    line = [gpuwhy, "explain", "--json", *flags, str(log)]
    gpu = json.loads(subprocess.check_output(line, env=os.environ | {"TZ": "UTC"}))["gpus"][0]
    return compare(gpu, truth, gpu["start_unix_s"], margin_s=1)


def misses_pct(outcomes: list[Outcome]) -> list[float]:
    """How far off the model is on each workload, which it also prints."""
    errors_pct = []
    for outcome in outcomes:
        split: Json = outcome.phase["power_split_w"]
        if not math.isclose(sum(split.values()), outcome.phase["mean_power_w"], abs_tol=0.5):
            sys.exit(f"{outcome.workload}: {split} is not {outcome.phase['mean_power_w']} W in all")
        if min(split.values()) < 0:
            sys.exit(f"{outcome.workload}: {split} has a negative part")
        errors_pct.append(100 * (outcome.phase["modelled_power_w"] / sum(split.values()) - 1))
        print(f"{outcome.workload:28} {errors_pct[-1]:+6.1f}%  {split}")
    return [abs(error_pct) for error_pct in errors_pct]


def arithmetic_then_memory(outcomes: list[Outcome]) -> bool:
    splits = [outcome.phase["power_split_w"] for outcome in outcomes[:2]]
    return [max(split, key=split.get) for split in splits] == ["compute", "memory"]


def faults(gpuwhy: str, folder: Path) -> list[str]:
    kind, limits = GPUS[folder.name], LIMITS[folder.name]
    survey, pair = (
        outcomes_of(
            gpuwhy, folder / f"{name}.dmon.txt", folder / f"{name}.truth.csv", "--from", kind
        )
        for name in ("survey", "two-workloads")
    )
    misses_pct(pair)
    misses = misses_pct(survey)
    memory_bound = [miss for miss, o in zip(misses, survey, strict=True) if o.truth == "memory"]
    errors = {
        "median": (statistics.median(misses), limits.median_pct),
        "mean": (statistics.mean(misses), limits.mean_pct),
        "worst": (max(misses), limits.worst_pct),
        "worst memory-bound": (max(memory_bound), limits.worst_memory_bound_pct),
    }
    figures = ", ".join(f"{name} {pct:.1f}%" for name, (pct, _) in errors.items())
    print(f"{kind}: the error on {len(misses)} workloads: {figures}")
    checks = {
        f"there are not {limits.workloads} workloads": len(misses) == limits.workloads,
        "the largest parts are not arithmetic and then memory": arithmetic_then_memory(pair),
    }
    for name, (pct, most_pct) in errors.items():
        checks[f"the {name} error is over {most_pct}%"] = pct <= most_pct
    return [f"{kind}: {fault}" for fault, passed in checks.items() if not passed]


def main() -> int:
    failures = [fault for name in GPUS for fault in faults(sys.argv[1], Path(sys.argv[2]) / name)]
    for failure in failures:
        print(f"FAILED {failure}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
