"""Holds the verdicts from operators' sizes against ncu's, launch by launch. Needs no GPU.

    python -m checks.kernels.sizes build/gpuwhy FOLDER

FOLDER is what checks.gpu.sizes.record wrote: NAME.json.gz and NAME.ncu.csv.gz, with the same
launches.
"""

import gzip
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from checks.kernels.counters import Launch, launches_in
from checks.truth import Json

LEAST_SHARE = 0.9


def judged_launches(gpuwhy: str, trace: Path) -> list[tuple[Json, Json]]:
    """Each launch and its row. A number in its name keeps it in a row of its own."""
    document = json.loads(gzip.decompress(trace.read_bytes()))
    launches = [event for event in document["traceEvents"] if event.get("cat") == "kernel"]
    launches.sort(key=lambda launch: launch["ts"])
    for number, launch in enumerate(launches):
        launch["name"] += f" #{number}"
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(document, file)
        file.flush()
        report = json.loads(subprocess.check_output([gpuwhy, "explain", "--json", file.name]))
    rows = {row["full_name"]: row for row in report["gpus"][0]["kernels"]}
    return [(launch, rows[launch["name"]]) for launch in launches]


def is_same(launch: Json, profiled: Launch) -> bool:
    return bool([*launch["args"]["grid"], *launch["args"]["block"]] == profiled.sizes)


def faults(gpuwhy: str, trace: Path) -> list[str]:
    name = trace.name.removesuffix(".json.gz")
    ours = judged_launches(gpuwhy, trace)
    theirs = launches_in(trace.with_name(f"{name}.ncu.csv.gz"))
    pairs = list(zip(ours, theirs, strict=False))
    if len(ours) != len(theirs) or not all(is_same(own[0], twin) for own, twin in pairs):
        return [f"{name}: ncu saw other launches than the trace has"]
    times: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for (launch, row), twin in pairs:
        kinds = ["all"]
        kinds += ["named"] if row["limiter"] != "unknown" else []
        kinds += ["agreed"] if row["limiter"] in twin.limiters else []
        times.update(dict.fromkeys(kinds, launch["dur"]))
        counts.update(kinds)
    if not times["named"]:
        return [f"{name}: no launch has a verdict"]
    agreed = times["agreed"] / times["named"]
    print(
        f"{name}: {times['named'] / times['all']:.1%} of the time has a verdict, and {agreed:.1%} "
        f"of that has ncu's; {counts['named']} of {counts['all']} launches, and {counts['agreed']}"
    )
    return [f"{name}: only {agreed:.1%} has ncu's verdict"] if agreed < LEAST_SHARE else []


def main() -> str | None:
    traces = sorted(Path(sys.argv[2]).glob("*.json.gz"))
    if not traces:
        return f"{sys.argv[2]} has no traces"
    failures = [fault for trace in traces for fault in faults(sys.argv[1], trace)]
    return "FAILED: " + "; ".join(failures) if failures else None


if __name__ == "__main__":
    sys.exit(main())
