"""Holds the built-in calibrations against logs that had no part in them.

    python -m checks.power_split build/gpuwhy FOLDER

FOLDER has h100/ and h200/, each with survey.dmon.txt, two-workloads.dmon.txt and their .truth.csv.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from checks.truth import GPUS, Json, Outcome, compare


def outcomes_of(gpuwhy: str, log: Path, truth: Path, *flags: str) -> list[Outcome]:
    line = [gpuwhy, "explain", "--json", *flags, str(log)]
    gpu = json.loads(subprocess.check_output(line, env=os.environ | {"TZ": "UTC"}))["gpus"][0]
    return compare(gpu, truth, gpu["start_unix_s"], margin_s=1)


def misses_pct(outcomes: list[Outcome]) -> list[float]:
    """How far off the model is on each workload, which it also prints."""
    errors_pct = []
    for outcome in outcomes:
        split: Json = outcome.phase["power_split_w"]
        errors_pct.append(-100 * split["unexplained"] / sum(split.values()))
        print(f"{outcome.workload:28} {errors_pct[-1]:+6.1f}%  {split}")
    return [abs(error_pct) for error_pct in errors_pct]


def arithmetic_then_memory(outcomes: list[Outcome]) -> bool:
    splits = [outcome.phase["power_split_w"] for outcome in outcomes[:2]]
    return [max(split, key=split.get) for split in splits] == ["compute", "memory"]


def holds(gpuwhy: str, folder: Path) -> bool:
    kind = GPUS[folder.name]
    survey, pair = (
        outcomes_of(
            gpuwhy, folder / f"{name}.dmon.txt", folder / f"{name}.truth.csv", "--from", kind
        )
        for name in ("survey", "two-workloads")
    )
    misses_pct(pair)
    misses = misses_pct(survey)
    print(
        f"{kind}: on {len(misses)} workloads, {statistics.mean(misses):.1f}% off on average; "
        f"the median is {statistics.median(misses):.1f}%"
    )
    return arithmetic_then_memory(pair)


def main() -> int:
    held = [holds(sys.argv[1], Path(sys.argv[2]) / name) for name in GPUS]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
