"""Scores the model of power, and the joules of single kernels, on runs with `--counters`.

    python -m checks.kernels.energy build/gpuwhy FOLDER [FLAG...]

FOLDER is what the checks `model` and `kernels` of checks.gpu.energy wrote. The FLAGs go to
`explain`, which otherwise takes the built-in calibration. It needs no GPU.
"""

import csv
import json
import statistics
import subprocess
import sys
from pathlib import Path

from checks.kernels.steady_recording import steady_recording
from checks.truth import Json

MOST_MEAN_PCT = 10
MOST_KERNEL_PCT = 15
# The kernels of unlike_kernels.cu, by the names that its command line gives them.
KERNELS = {
    "fp32": "fp32_map",
    "dram": "copy_dram",
    "latency": "chase",
    "integer": "shift_bits",
    "l2": "read_l2",
    "special": "sines",
    "fp64": "fp64_map",
    "shared": "read_shared",
}
SETTLING_S = 1.1  # The sensors of power give the mean of a second.
GLANCED = ("issue_pct", "special_pct", "l2_pct", "l2_sectors_pct", "l1_pct")
LOOPS = ("fp32+dram+latency", "integer+l2+special", "fp64+shared+dram")


def steady_readings(gpuwhy: str, recording: Path) -> dict[str, Json]:
    """Each workload's mean readings once the sensors have settled, and its steps a second."""
    line = [gpuwhy, "explain", "--csv", "-", str(recording)]
    samples = list(csv.DictReader(subprocess.check_output(line, text=True).splitlines()))
    columns = list(samples[0])[list(samples[0]).index("utilization_pct") :]
    found = {}
    for row in csv.DictReader(recording.with_suffix(".truth.csv").read_text().splitlines()):
        means: Json = {"name": samples[0]["name"], "steps_per_s": float(row["steps_per_s"])}
        for column in columns:
            # Glances are too rare to leave out the first.
            start_s = float(row["start_unix_s"]) + (0.3 if column in GLANCED else SETTLING_S)
            values = [
                float(sample[column])
                for sample in samples
                if sample[column] and start_s < float(sample["unix_s"]) < float(row["end_unix_s"])
            ]
            if values and column not in ("clock_reasons", "energy_counter_j"):
                means[column] = statistics.mean(values)
        found[row["workload"]] = means
    return found


def modelled_w(gpuwhy: str, means: Json, *flags: str) -> float:
    """For a recording of just those readings, so that no pause is in its phase."""
    readings = {key: value for key, value in means.items() if key not in ("name", "steps_per_s")}
    line = [gpuwhy, "explain", "--json", *flags, "-"]
    report = subprocess.check_output(line, input=steady_recording(means["name"], readings))
    [phase] = json.loads(report)["gpus"][0]["phases"]
    return float(phase["modelled_power_w"])


def model_faults(gpuwhy: str, folder: Path, *flags: str) -> list[str]:
    misses = []
    for name in ("workloads", "alone"):
        for workload, means in steady_readings(gpuwhy, folder / f"{name}.gpuwhy").items():
            error_pct = 100 * (modelled_w(gpuwhy, means, *flags) / means["power_w"] - 1)
            without = "" if "l1_pct" in means else ", without the caches' counters"
            print(f"{workload:24} {means['power_w']:4.0f} W, the model {error_pct:+5.1f}%{without}")
            misses.append(abs(error_pct))
    mean_pct = statistics.mean(misses)
    print(f"model: {mean_pct:.1f}% off on {len(misses)} workloads, and {max(misses):.1f}% at worst")
    return [] if mean_pct < MOST_MEAN_PCT else [f"the model is {mean_pct:.1f}% off"]


def kernel_faults(gpuwhy: str, folder: Path, *flags: str) -> list[str]:
    alone, faults = steady_readings(gpuwhy, folder / "alone.gpuwhy"), []
    for number, loop in enumerate(LOOPS):
        line = [gpuwhy, "explain", "--json", *flags, str(folder / f"loop-{number}.gpuwhy")]
        gpu = json.loads(subprocess.check_output(line))["gpus"][0]
        if any(phase["throttle"] for phase in gpu["phases"]):
            faults.append(f"{loop} was throttled")
        for name in loop.split("+"):
            row = next(row for row in gpu["kernels"] if row["name"] == KERNELS[name])
            joules = (row["energy_j"] or 0) / row["calls"]
            alone_j = alone[name]["power_w"] / alone[name]["steps_per_s"]
            error_pct = 100 * (joules / alone_j - 1)
            print(f"{name:8} {joules:.4f} J a launch in {loop}, {error_pct:+.1f}% against alone")
            if abs(error_pct) > MOST_KERNEL_PCT:
                faults.append(f"{name} is {error_pct:+.1f}% off")
    return faults


def main() -> str | None:
    gpuwhy, folder, flags = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
    faults = model_faults(gpuwhy, folder, *flags) + kernel_faults(gpuwhy, folder, *flags)
    return "FAILED: " + "; ".join(faults) if faults else None


if __name__ == "__main__":
    sys.exit(main())
