"""Holds the exporter against `gpuwhy run` and nvidia-smi, and measures its cost.

    python -m checks.gpu.exporter build/gpuwhy FOLDER [COMMAND...]

Needs a Hopper or later GPU, and takes 2.5 minutes. A COMMAND in place of the built-in ones must run
steady work for 20 s or more.
"""

import contextlib
import csv
import json
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checks.cluster.scrape import page, port_in, scrape
from checks.gpu.overhead import use_of

WORKLOADS = Path(__file__).with_name("workloads.py")
WORK = ("bf16-matmul", "four-elementwise-ops", "32-blocks")
WINDOW_S = 10
# One run was up to 5% off, because scrapes do not fall on its edges.
MOST_ENERGY_ERROR = 0.08
# Each metric's column in a recording, and the scale between them.
FIGURES = {
    "utilization_ratio": ("utilization_pct", 100),
    "sm_ratio": ("sm_pct", 100),
    "tensor_ratio": ("tensor_pct", 100),
    "dram_ratio": ("dram_pct", 100),
    "power_watts": ("power_w", 1),
    "sm_clock_hertz": ("sm_clock_mhz", 1e-6),
}
# Each metric's query to nvidia-smi.
HEALTH = {
    "ecc_corrected_errors_total": ("gpu", "ecc.errors.corrected.volatile.total"),
    "ecc_uncorrected_errors_total": ("gpu", "ecc.errors.uncorrected.volatile.total"),
    "pcie_link_max_width": ("gpu", "pcie.link.width.max"),
    "pcie_link_max_generation": ("gpu", "pcie.link.gen.max"),
    "remapped_corrected_rows": ("remapped-rows", "remapped_rows.correctable"),
    "remapped_uncorrected_rows": ("remapped-rows", "remapped_rows.uncorrectable"),
    "row_remap_pending": ("remapped-rows", "remapped_rows.pending"),
    "row_remap_failed": ("remapped-rows", "remapped_rows.failure"),
}


def crowd(port: int) -> None:
    """A hundred clients that stall, and a hundred that scrape at once."""
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(100) as pool:
        for _ in range(100):
            stack.enter_context(socket.create_connection(("127.0.0.1", port))).send(b"GET /")
        start = time.monotonic()
        pages = set(pool.map(page, [port] * 100))
        print(f"  100 scrapes beside 100 stalled: {time.monotonic() - start:.2f} s, ", end="")
        print(f"{len(pages)} distinct pages")
    if not all("\ngpuwhy_power_watts" in text for text in pages):
        sys.exit("a scrape in the crowd got no readings")


def health_agrees(port: int) -> bool:
    """The first GPU's, with nvidia-smi's. The link's present state changes too often."""
    lines = scrape(port)
    agrees = "gpuwhy_xid_errors_total" in lines
    print(f"Xids are watched: {agrees}")
    for metric, (kind, field) in HEALTH.items():
        query = ["nvidia-smi", "-i", "0", f"--query-{kind}={field}", "--format=csv,noheader"]
        text = subprocess.run(query, text=True, capture_output=True, check=False).stdout.strip()
        theirs = int(text) if text.isdigit() else {"No": 0, "Yes": 1}.get(text)
        ours = next((value for _, value in lines.get(f"gpuwhy_{metric}", [])), None)
        print(f"  {metric}: {ours}, and by nvidia-smi {text}")
        agrees &= ours == theirs
    return agrees


def compare(gpuwhy: str, folder: Path, port: int, command: list[str], crowded: bool) -> bool:
    recording = folder / f"exporter-{time.time():.0f}.gpuwhy"
    history = []
    first_j = scrape(port)["gpuwhy_energy_joules_total"][0][1]
    line = [gpuwhy, "run", "-o", str(recording), "--", *command]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                run.wait(5)
            history.append((time.time(), scrape(port)))
            if crowded:
                crowd(port)
    if run.returncode != 0:
        sys.exit(f"{line} ended with {run.returncode}")
    explain = [gpuwhy, "explain", str(recording)]
    gpu = json.loads(subprocess.check_output([*explain, "--json"]))["gpus"][0]
    rows = list(
        csv.DictReader(subprocess.check_output([*explain, "--csv", "-"], text=True).split("\n"))
    )
    work = max(
        (phase for phase in gpu["phases"] if not phase["startup"] and phase["limiter"] != "idle"),
        key=lambda phase: phase["end_s"] - phase["start_s"],
    )
    at, lines = [seen for seen in history if seen[0] < gpu["start_unix_s"] + work["end_s"]][-1]
    limiter = lines["gpuwhy_limiter_info"][0][0]["limiter"]
    print(f"{command[-1]}: {limiter}, and by run {work['limiter']}")
    agrees = bool(limiter == work["limiter"])
    window = [row for row in rows if at - WINDOW_S < float(row["unix_s"]) <= at]
    for metric, (column, scale) in FIGURES.items():
        ours = scale * lines[f"gpuwhy_{metric}"][0][1]
        theirs = statistics.mean(float(row[column]) for row in window if row[column])
        print(f"  {column}: {ours:.1f}, and by run {theirs:.1f}")
        agrees &= abs(ours - theirs) <= max(2, 0.02 * theirs)
    counted_j = history[-1][1]["gpuwhy_energy_joules_total"][0][1] - first_j
    print(f"  energy: {counted_j:.0f} J, and by run {gpu['energy_j']:.0f}")
    return agrees and bool(abs(counted_j / gpu["energy_j"] - 1) <= MOST_ENERGY_ERROR)


@contextlib.contextmanager
def serving(gpuwhy: str, *flags: str) -> Iterator[tuple[int, int]]:
    """An exporter's process id and port."""
    line = [gpuwhy, "exporter", "--listen", "0", "--window", str(WINDOW_S), *flags]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as exporter:
        try:
            port = port_in(exporter.stderr.readline() if exporter.stderr else "")
            time.sleep(2)
            yield exporter.pid, port
        finally:
            exporter.terminate()


def main() -> int:
    gpuwhy, name, *command = sys.argv[1:]
    Path(name).mkdir(parents=True, exist_ok=True)
    built_in = [[sys.executable, str(WORKLOADS), "--seconds", "17", work] for work in WORK]
    commands = [command] if command else built_in
    with serving(gpuwhy) as (pid, port):
        before, start = use_of(pid), time.monotonic()
        agreed = [compare(gpuwhy, Path(name), port, each, False) for each in commands]
        after = use_of(pid)
        share = (after.cpu_s - before.cpu_s) / (time.monotonic() - start)
        print(f"scraped every 5 s: {share:.2%} of a core, {after.resident_mib:.1f} MiB")
        agreed.append(health_agrees(port))
    print("with --counters in the place of GPM:")
    with serving(gpuwhy, "--counters", "--no-gpm") as (pid, port):
        agreed += [compare(gpuwhy, Path(name), port, each, True) for each in commands[:2]]
        print(f"  {use_of(pid).resident_mib:.1f} MiB")
    return 0 if all(agreed) and share < 0.005 else 1


if __name__ == "__main__":
    sys.exit(main())
