"""Holds the H200's built-in calibration against logs that had no part in it.

    python -m checks.power_split build/gpuwhy FOLDER

FOLDER has an H200's survey.dmon.txt and two-workloads.dmon.txt, each with its .truth.csv.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from checks.truth import Json, Outcome, compare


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


def main() -> int:
    gpuwhy, folder = sys.argv[1], Path(sys.argv[2])
    survey, pair = (
        outcomes_of(
            gpuwhy, folder / f"{name}.dmon.txt", folder / f"{name}.truth.csv", "--from", "H200 SXM"
        )
        for name in ("survey", "two-workloads")
    )
    misses_pct(pair)
    misses = misses_pct(survey)
    print(
        f"power split: on {len(misses)} workloads, {statistics.mean(misses):.1f}% off on average; "
        f"the median is {statistics.median(misses):.1f}%"
    )
    return 0 if arithmetic_then_memory(pair) else 1


if __name__ == "__main__":
    sys.exit(main())
