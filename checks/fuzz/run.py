"""Fuzzes each parser under ASan and UBSan. Run by `./dev fuzz [SECONDS [TARGET...]]`."""

import base64
import csv
import gzip
import json
import os
import re
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checks.cluster.made_up import Job
from checks.made_up_ranks import Step, traces_of
from checks.made_up_trace import MadeUpTrace

DATA = Path(__file__).parent.parent.parent / "tests" / "data"

TABLE = """Sat Jan 31 12:00:0{0} 2026
+-----------------------------------------------------------------------------+
| NVIDIA-SMI 580.65      Driver Version: 580.65      CUDA Version: 13.0       |
|   0  Tesla T4            On   | 00000000:00:04.0 Off |                    0 |
| N/A   5{0}C    P0    6{0}W /  70W |   1158MiB / 15360MiB |     9{0}%      Default |
"""
DCGMI = "#Entity DVNAM GPUTL POWER SMACT DRAMA TOTEC DVCCTR\nID\n" + "".join(
    f"{entity} Tesla T4 9{i} 6{i}.500 0.9{i}0 N/A {i}5000 4\n"
    for i in range(9)
    for entity in ("GPU 0", "GPU-I 3")
)
SAVED = 'Time;Host;GPU Util (%);Power [W]\r\n"03/04/2026 11:59:5{0} PM +01:00";n1;9{0};1 250,5\r\n'
DATED = (
    "Sat Jan 31 12:00:0{0} CET 2026\npower.draw [W], utilization.gpu [%]\n70 W, 9{0} %\n9 W, 0 %\n"
)
NSYS = (
    "Start (ns),Duration (ns),GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,StcSMem (MB),DymSMem (MB),"
    "Bytes (MB),SrcMemKd,Device,Name\n"
    '5,3000000000,10,1,1,256,1,1,32,0.0,0.01,,,Tesla T4 (0),"void k<a::MulFunctor<int>, 3>(int)"\n'
    "4000000000,2000000000,,,,,,,,,,4.1,Pageable,Tesla T4 (0),[CUDA memcpy Host-to-Device]\n"
)
NSYS_SUMMARY = """ ** CUDA GPU Kernel Summary (gpukernsum):
 Total Time (ms)  Instances  GridXYZ  BlockXYZ  Name
 ---------------  ---------  -------  --------  ----------
       1,200.500          3   10 1 1   256 1 1  k<int>(int)
Time (%),Total Time (ns),Count,Operation
100.0,5000,2,[CUDA memcpy HtoD]
Total (MB),Count,Operation
8.389,2,[CUDA memcpy HtoD]
"""
TORCH = (
    '{"deviceProperties": [{"id": 0, "name": "X", "computeMajor": 8, "computeMinor": 0, '
    '"numSms": 108}], "baseTimeNanoseconds": 1, "traceEvents": [{"ph": "X", "cat": "kernel", '
    '"name": "_ZN1a4nccl\\u00e9", "pid": 0, "ts": 1.5, "dur": 9, "args": {"grid": [8, 1, 1], '
    '"block": [64, 1, 1], "registers per thread": 32, "shared memory": 9}}, {"ph": "X", '
    '"cat": "gpu_memcpy", "name": "HtoD", "pid": 0, "ts": 20, "dur": 9, "args": {"bytes": 8}}]}'
)
REPLY = (
    '{"status": "success", "warnings": ["w"], "data": {"result": [{"metric": {"gpu": "0", '
    '"GPU_I_ID": "1", "instance": "[::1]:9"}, "values": [[1.5, "0.2"]]}]}}'
)
MONITORS = {
    "query": "smi-query.txt",
    "pmon": "pmon.txt",
    "gpustat": "gpustat.json",
    "wandb": "wandb-events.jsonl",
    "tegrastats": "tegrastats.log",
    "scrapes": "metrics.txt",
    "wide": "grafana.csv",
    "nvprof": "nvprof.csv",
    "ncu_text": "ncu.txt",
}


def ncu_seeds() -> list[bytes]:
    """One launch from each page, less the columns that are not read."""
    details, raw = (
        list(csv.reader(re.findall(r'^".*', (DATA / "traces" / name).read_text(), re.MULTILINE)))
        for name in ("ncu-details.csv", "ncu-raw.csv")
    )
    read = re.compile(
        r"^[A-Z]|duration|display_name|launch__(reg|sm_)|(sm_|dram|memory)_throughput\.avg|sm__pipe_f"
    )
    kept = [i for i, title in enumerate(raw[0]) if read.search(title)]
    tables = [
        [
            [row[i] for i in (0, 1, 4, 7, 8, 10, 12, 13, 14)]
            for row in details[:32]
            if len(row) > 14
        ],
        [[row[i] for i in kept] for row in raw[:3]],
    ]
    return ["".join('"' + '","'.join(row) + '"\n' for row in table).encode() for table in tables]


def export_seed() -> bytes:
    database = sqlite3.connect(":memory:")
    database.execute("PRAGMA page_size = 512")
    database.executescript((DATA / "traces" / "nsys-export.sql").read_text())
    database.executescript(
        """CREATE TABLE TARGET_INFO_GPU_METRICS (typeId, metricId, metricName);
        INSERT INTO TARGET_INFO_GPU_METRICS VALUES (1, 3, 'SMs Active');
        CREATE TABLE GPU_METRICS (timestamp, typeId, metricId, value);
        INSERT INTO GPU_METRICS VALUES (2500000, 1, 3, 90);"""
    )
    return database.serialize()


def two_ranks_seed() -> bytes:
    """One trace with the work of both."""
    first, second = traces_of(2, 3, lambda rank, _: Step(loader_us=9000 * rank))
    return json.dumps({"traceEvents": first["traceEvents"] + second["traceEvents"]}).encode()


def stacks_seed() -> bytes:
    made = MadeUpTrace()
    for number in range(2):
        with (
            made.span("user_annotation", f"ProfilerStep#{number}"),
            made.span("python_function", "train.py(3): step"),
        ):
            with made.span("python_function", "<built-in function linear>"):
                made.work(900)
                made.linear(200, number)
            made.backward(300, number)
            made.wait()
    return json.dumps(made.trace(), separators=(",", ":")).encode()


def sized_seeds() -> list[bytes]:
    """A real launch of each kind of kernel, with its call and the operator that has its sizes."""
    trace = json.loads(gzip.decompress((DATA / "sizes" / "operators.json.gz").read_bytes()))
    events = [event for event in trace["traceEvents"] if "External id" in event.get("args", {})]
    kernels = {event["name"].split("<")[0]: event for event in events if event["cat"] == "kernel"}
    found = []
    for kernel in kernels.values():
        operator = kernel["args"]["External id"]
        own = [event for event in events if event["args"]["External id"] == operator]
        small = {"deviceProperties": trace["deviceProperties"], "traceEvents": own}
        found.append(json.dumps(small, separators=(",", ":")).encode())
    return found


def repeated(pattern: str) -> bytes:
    return "".join(pattern.format(i) for i in range(6)).encode()


def seeds() -> dict[str, list[bytes]]:
    def start_of(name: str) -> bytes:
        lines = (DATA / "recordings" / "h100" / name).read_bytes().splitlines(keepends=True)
        return b"".join(lines[:14])

    smi = start_of("limiters.smi.csv")
    found = {
        "csv": [smi, repeated(SAVED), repeated(DATED), smi.replace(b", ", b"   ")],
        "headerless": [smi.split(b"\n", 1)[1], repeated("179819161{0}.5, 9{0} %, 70.25 W\n")],
        "dmon": [start_of("limiters.dmon.txt"), b"12:00:00 # gpu pwr sm\n12:00:01 0 70 99\n"],
        "table": [repeated(TABLE)],
        "dcgmi": [DCGMI.encode()],
        "ncu": ncu_seeds(),
        "nsys": [NSYS.encode()],
        "nsys_summary": [NSYS_SUMMARY.encode()],
        "nsys_export": [export_seed()],
        "torch": [TORCH.encode(), two_ranks_seed(), stacks_seed(), *sized_seeds()],
        "recording": [path.read_bytes() for path in DATA.glob("formats/*.gpuwhy")],
    }
    found |= {name: [(DATA / "monitors" / file).read_bytes()] for name, file in MONITORS.items()}
    found["wide"].append(b"Time;GPU 0;GPU 1\n" + repeated("179819161{0};24{0},5 W;1,{0} kW\n"))
    logs = [group[0] for group in found.values()]
    found["packed"] = [*logs, *map(gzip.compress, logs), smi.decode().encode("utf-16")]
    found["packed"].append(b"0: power.draw\nn1: # gpu pwr\n0: 70 W\nn1: 0 70\n")
    found["benchmarks"] = [
        path.read_bytes() for path in (*DATA.glob("formats/bench-*.json"), *DATA.glob("bench/*"))
    ]
    found["meter"] = [
        b"Time [ms];Total Power [mW]\n" + repeated("{0}00;7{0},5\n"),
        b"timestamp,power_w\n" + repeated("2026/01/31 12:00:0{0}.250,7{0}.5\n"),
    ]
    found["energy"] = [
        (DATA / "formats" / f"{kind}-version-1.json").read_bytes()
        for kind in ("instructions", "calibration")
    ]
    found["journal"] = [path.read_bytes() for path in DATA.glob("formats/cancel-journal-*.jsonl")]
    found["outbox"] = [path.read_bytes() for path in DATA.glob("formats/*.outbox")]
    job = Job(1)
    found["cluster"] = [
        job.row(comment=job.summary()).encode(),
        gzip.decompress(base64.b64decode(job.summary()[4:])),
        REPLY.encode(),
        (DATA / "formats/violations-version-1.csv").read_bytes(),
        b"---\n" + (DATA.parent.parent / "deploy/config.yaml").read_bytes(),
    ]
    return found


def fuzz(build: Path, target: str, seconds: str) -> bool:
    """Keeps the corpus, the log and any failing input in the build folder."""
    corpus = build / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds()[target]):
        (corpus / f"seed-{number}").write_bytes(seed)
    flags = [f"-max_total_time={seconds}", "-timeout=10", f"-artifact_prefix={corpus}-"]
    log = corpus.with_suffix(".log")
    with log.open("w") as output:
        environment = {**os.environ, "FUZZ_TARGET": target, "TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}
        done = subprocess.run([build / "fuzzer", *flags, corpus], env=environment, stderr=output)
    # Both count: a leak is reported after this line, and a fuzzer that ran nothing exits with 0.
    ending = re.search(r"Done [1-9]\d* runs.*", log.read_text(errors="replace"))
    if done.returncode != 0 or not ending:
        print(f"{target}: FAILED; see {log}", flush=True)
        return False
    print(f"{target}: {ending[0]}", flush=True)
    return True


def main() -> int:
    build = Path(sys.argv[1])
    seconds, *targets = sys.argv[2:] or ["600"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = list(pool.map(lambda target: fuzz(build, target, seconds), targets or seeds()))
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
