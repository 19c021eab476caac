"""PyTorch programs for checks.gpu.tracing and checks.gpu.tracing_cost to run.

python -m checks.gpu.traced mixture [TRACE.json]    a fixed mix; with a file, under the profiler
python -m checks.gpu.traced family                  NVTX ranges, and children that use the GPU
python -m checks.gpu.traced collision               work, then work under the profiler
python -m checks.gpu.traced turns [profiled]        times what each line of input names
"""

import contextlib
import multiprocessing
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

from checks.gpu import workloads


def profiler() -> Any:
    """In its cheapest form, which leaves the CPU's operations out."""
    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])


def mixture(trace: str | None = None) -> None:
    """Training, attention, a CUDA graph and two streams."""
    with profiler() if trace else contextlib.nullcontext() as profile:
        steps = [
            workloads.resnet_training(workloads.resnet50()),
            workloads.attention(),
            workloads.bf16_matmul(),
        ]
        graph, side = workloads.graphed(workloads.tiny_ops()), torch.cuda.Stream()
        streaming = workloads.four_elementwise_ops()
        for _ in range(12):
            for step in [*steps, graph]:
                step()
            torch.cuda.synchronize()
            with torch.cuda.stream(side):
                streaming()
            graph()
            torch.cuda.synchronize()
    if profile:
        profile.export_chrome_trace(trace)


def child() -> None:
    x = torch.ones(1000, device="cuda")
    for _ in range(100):
        x.cos_()
    torch.cuda.synchronize()


def family() -> None:
    def run_child(method: str) -> None:
        context: Any = multiprocessing.get_context(method)
        process = context.Process(target=child)
        process.start()
        process.join()

    run_child("fork")
    run_child("spawn")
    matmul, streaming = workloads.bf16_matmul(), workloads.four_elementwise_ops()
    with torch.cuda.nvtx.range("products"):
        workloads.run_for(matmul, 3)
    workloads.run_for(torch.cuda.nvtx.range("short step")(streaming), 3)


def collision() -> None:
    """Fails unless its own profiler, started while kernels are queued, sees what it should."""
    matmul = workloads.bf16_matmul()
    for _ in range(50):
        matmul()
    for _ in range(2):
        with profiler() as profile:
            child()
        assert sum("cos" in event.name for event in profile.events()) == 100


def turns(profiled: str = "") -> None:
    x = torch.zeros(256, device="cuda")
    jobs: dict[str, tuple[Callable[[], object], int]] = {
        "launch": (lambda: x.add_(1), 20_000),
        "matmul": (workloads.matmul(4096, torch.float32), 50),
        "resnet50": (workloads.resnet_training(workloads.resnet50()), 3),
    }
    for line in sys.stdin:
        step, count = jobs[line.strip()]
        with profiler() if profiled else contextlib.nullcontext():
            step()
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(count):
                step()
            torch.cuda.synchronize()
            seconds = time.perf_counter() - start
        print(seconds / count, flush=True)


if __name__ == "__main__":
    programs: dict[str, Any] = {f.__name__: f for f in (mixture, family, collision, turns)}
    programs[sys.argv[1]](*sys.argv[2:])
