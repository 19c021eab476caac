"""Made-up jobs: their sacct rows, their Jobstats summaries and each exporter's series."""

import base64
import gzip
import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

GIB = 1 << 30
H100 = "NVIDIA H100 80GB HBM3"
SMALL_GRID = {"util": 0.96, "sm": 0.07, "dram": 0.01, "tensor": 0, "fp32": 0.05, "watts": 150}
MATRIX_PRODUCT = {"util": 0.99, "sm": 0.96, "dram": 0.26, "tensor": 0.93, "fp32": 0, "watts": 690}
ALWAYS = {"fp64": 0, "fp16": 0, "integer": 0.01, "pcie_tx": 1e6, "pcie_rx": 1e6, "used": 2 * GIB}

# For each reading: its name and scale with gpuwhy, Jobstats, and the old and new dcgm-exporter.
DIALECTS = ("gpuwhy", "jobstats", "dcgm", "new dcgm")
PREFIXES = ("gpuwhy_", "nvidia_gpu_", "DCGM_FI_", "DCGM_FI_")
NAMES = {
    "util": "utilization_ratio duty_cycle*100 DEV_GPU_UTIL*100 DEV_GPU_UTIL_RATIO",
    "sm": "sm_ratio sm_util_percent PROF_SM_ACTIVE PROF_SM_UTIL_RATIO",
    "engine": "engine_ratio graphics_util_percent PROF_GR_ENGINE_ACTIVE PROF_GR_ENGINE_UTIL_RATIO",
    "dram": "dram_ratio dram_bw_util_percent PROF_DRAM_ACTIVE PROF_DRAM_UTIL_RATIO",
    "tensor": "tensor_ratio any_tensor_util_percent PROF_PIPE_TENSOR_ACTIVE PROF_TENSOR_UTIL_RATIO",
    "fp32": "fp32_ratio fp32_util_percent PROF_PIPE_FP32_ACTIVE PROF_FP32_UTIL_RATIO",
    "fp64": "fp64_ratio fp64_util_percent PROF_PIPE_FP64_ACTIVE PROF_FP64_UTIL_RATIO",
    "fp16": "fp16_ratio fp16_util_percent PROF_PIPE_FP16_ACTIVE PROF_FP16_UTIL_RATIO",
    "integer": "integer_ratio integer_util PROF_PIPE_INT_ACTIVE PROF_INT_UTIL_RATIO",
    "pcie_tx": "pcie_transmit_bytes_per_second pcie_tx_per_sec" + " PROF_PCIE_TX_BYTES" * 2,
    "pcie_rx": "pcie_receive_bytes_per_second pcie_rx_per_sec" + " PROF_PCIE_RX_BYTES" * 2,
    "used": f"memory_used_bytes memory_used_bytes DEV_FB_USED*{2**-20} DEV_FB_USED_BYTES",
    "watts": "power_watts power_usage_milliwatts*1000 DEV_POWER_USAGE DEV_BOARD_POWER_WATTS",
}


@dataclass
class Job:
    number: int
    user: str = "ada"
    hours: float = 2
    end: int = field(default_factory=lambda: int(time.time()) - 4 * 3600)
    gpus: int = 1
    work: tuple[dict[str, float], ...] = (SMALL_GRID,)  # Phases of equal length.
    node: str = "node1"
    first_gpu: int = 0
    cluster: str = "testc"
    dialect: str = "gpuwhy"  # Or "old jobstats", which has no job label.
    mig: bool = False

    @property
    def start(self) -> int:
        return self.end - round(3600 * self.hours)

    def row(self, **changes: object) -> str:
        elapsed = self.end - self.start
        fields = {
            "id": self.number,
            "raw_id": self.number,
            "user": self.user,
            "cluster": self.cluster,
            "account": "lab",
            "partition": "gpu",
            "cpu_time": elapsed,
            "elapsed": elapsed,
            "limit": "UNLIMITED",
            "nodes": 1,
            "cpus": 1,
            "resources": f"cpu=1,gres/gpu:h100={self.gpus},gres/gpu={self.gpus},node=1",
            "submit": self.start,
            "eligible": self.start,
            "start": self.start,
            "end": self.end,
            "qos": "normal",
            "state": "COMPLETED",
            "comment": "",
            "name": "train",
        }
        return "|".join(map(str, (fields | changes).values())) + "\n"

    def summary(self) -> str:
        work = self.work[0]
        figures = {
            "gpu_utilization": round(100 * work["util"], 1),
            "sm_util_percent_avg": work["sm"],
            "gpu_total_memory": 85520809984,
            "gpu_used_memory": ALWAYS["used"],
            "pcie_rx_per_sec_avg": ALWAYS["pcie_rx"],
        }
        node = {key: {str(i): value for i in range(self.gpus)} for key, value in figures.items()}
        text = json.dumps({"nodes": {self.node: node}, "gpus": self.gpus})
        return "JS1:" + base64.b64encode(gzip.compress(text.encode())).decode()

    def labels(self, gpu: int) -> str:
        uuid = f"GPU-{self.node}-{gpu}"
        labels = {"cluster": self.cluster, "instance": f"{self.node}:9445", "job": "gpus"}
        if self.dialect.endswith("dcgm"):
            host = "Hostname" if self.dialect == "dcgm" else "hostname"
            labels |= {"gpu": str(gpu), "UUID": uuid, "modelName": H100, host: self.node}
            labels["hpc_job"] = str(self.number)
        else:
            index = ["gpu"] if self.dialect == "gpuwhy" else ["ordinal", "minor_number"]
            labels |= dict.fromkeys(index, str(gpu)) | {"uuid": uuid, "name": H100}
            labels |= {} if self.dialect == "old jobstats" else {"jobid": str(self.number)}
        labels |= {"GPU_I_ID": "3"} if self.mig else {}
        return ",".join(f'{name}="{value}"' for name, value in labels.items())

    def series(self, step: int = 30) -> Iterator[tuple[str, str, list[tuple[int, float]]]]:
        """Each one's name, labels and samples."""
        column = DIALECTS.index(self.dialect.removeprefix("old "))
        times = range(self.start + step, self.end + 1, step)
        phases = [self.work[i * len(self.work) // len(times)] for i in range(len(times))]
        for gpu in range(self.first_gpu, self.first_gpu + self.gpus):
            labels = self.labels(gpu)
            for key in self.work[0]:
                name, _, scale = NAMES[key].split()[column].partition("*")
                values = [phase[key] * float(scale or 1) for phase in phases]
                yield PREFIXES[column] + name, labels, list(zip(times, values, strict=True))
            if self.dialect.endswith("jobstats"):
                yield "nvidia_gpu_jobId", labels, [(t, self.number) for t in times]


def write_openmetrics(path: Path, jobs: Iterable[Job]) -> int:
    """Returns the number of samples."""
    families: dict[str, dict[str, list[tuple[int, float]]]] = defaultdict(lambda: defaultdict(list))
    for job in jobs:
        for name, labels, samples in job.series():
            families[name][labels] += samples
    with path.open("w") as file:
        for name, family in families.items():
            for labels, samples in family.items():
                file.writelines(f"{name}{{{labels}}} {v:.10g} {t}\n" for t, v in sorted(samples))
        file.write("# EOF\n")
    return sum(len(samples) for family in families.values() for samples in family.values())


def write_sacct(folder: Path, rows: Iterable[str]) -> None:
    """A stand-in for sacct, which prints these rows and notes in `called` how it was called."""
    with (folder / "rows.txt").open("w") as file:
        file.writelines(rows)
    note = f'echo "SLURM_TIME_FORMAT=$SLURM_TIME_FORMAT sacct $*" >"{folder}/called"'
    (folder / "sacct").write_text(f'#!/bin/sh\n{note}\nexec cat "{folder}/rows.txt"\n')
    (folder / "sacct").chmod(0o755)
