"""PyTorch workloads whose limiter follows from how they are built.

    python workloads.py [--seconds S] [--pause S] [--truth FILE] [--trace FILE] NAME...

All are set up and warmed first, then each runs for S seconds. --truth writes
when each ran and its limiter, as CSV. Weights and inputs are random. With 0 seconds each runs
one step, for `ncu --profile-from-start off`, or for a PyTorch trace in FILE, in which
NAME stands for the workload's.
"""

import argparse
import csv
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

Step = Callable[[], object]


@dataclass(frozen=True)
class Workload:
    limiter: str
    build: Callable[[], Step]


def random(*shape: int, dtype: Any = torch.float32) -> Any:
    return torch.randn(*shape, device="cuda", dtype=dtype)


def matmul(size: int, dtype: Any) -> Step:
    a, b = random(size, size, dtype=dtype), random(size, size, dtype=dtype)
    return lambda: a @ b


def four_elementwise_ops() -> Step:
    a, b = random(8000, 8000), random(8000, 8000)
    return lambda: ((a + b) * 2.0 - a) + b


def training(model: Any, loss: Callable[[], Any]) -> Step:
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast("cuda", dtype=torch.bfloat16):
            value = loss()
        value.backward()
        optimizer.step()

    return step


def resnet50(blocks: tuple[int, ...] = (3, 4, 6, 3)) -> Any:
    from torchvision.models import resnet

    model = resnet.ResNet(resnet.Bottleneck, list(blocks))
    return model.cuda().to(memory_format=torch.channels_last)


def resnet_training(model: Any) -> Step:
    images = random(256, 3, 224, 224).to(memory_format=torch.channels_last)
    labels = torch.randint(1000, (256,), device="cuda")
    return training(model, lambda: torch.nn.functional.cross_entropy(model(images), labels))


def resnet50_slow_loader() -> Step:
    """Each batch is made on one CPU core, as by a DataLoader with no workers."""
    model = resnet50()

    def loss() -> Any:
        images = torch.stack([torch.randn(3, 224, 224) for _ in range(256)])
        labels = torch.randint(1000, (256,))
        batch = images.cuda().to(memory_format=torch.channels_last)
        return torch.nn.functional.cross_entropy(model(batch), labels.cuda())

    return training(model, loss)


def resnet50_inference(batch: int) -> Step:
    model = resnet50().half().eval()
    images = random(batch, 3, 224, 224).half().to(memory_format=torch.channels_last)
    step: Step = torch.no_grad()(lambda: model(images))
    return step


def transformer_training() -> Step:
    width, words = 1024, 8192
    layer = torch.nn.TransformerEncoderLayer(
        width, 16, 4 * width, activation="gelu", batch_first=True, norm_first=True
    )
    layers = torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
    ends = torch.nn.Embedding(words, width), torch.nn.Linear(width, words)
    model = torch.nn.Sequential(ends[0], layers, ends[1]).cuda()
    tokens = torch.randint(words, (16, 1024), device="cuda")
    loss = torch.nn.functional.cross_entropy
    return training(model, lambda: loss(model(tokens).flatten(0, 1), tokens.flatten()))


def gpt2() -> Any:
    import transformers

    return transformers.GPT2LMHeadModel(transformers.GPT2Config()).cuda()


def gpt2_training() -> Step:
    model = gpt2()
    tokens = torch.randint(50257, (16, 1024), device="cuda")
    return training(model, lambda: model(tokens, labels=tokens).loss)


def gpt2_token_by_token() -> Step:
    model = gpt2().eval()

    def step() -> None:
        token, cache = torch.zeros(1, 1, dtype=torch.long, device="cuda"), None
        with torch.no_grad():
            for _ in range(32):
                output = model(token, past_key_values=cache, use_cache=True)
                token, cache = output.logits[:, -1:].argmax(-1), output.past_key_values

    return step


def attention() -> Step:
    q = random(8, 32, 4096, 128, dtype=torch.bfloat16)
    return lambda: torch.nn.functional.scaled_dot_product_attention(q, q, q)


def unary(operation: Callable[[Any], object], *shape: int, dtype: Any = torch.float32) -> Step:
    x = random(*shape, dtype=dtype)
    return lambda: operation(x)


def repeated(step: Step, times: int) -> Step:
    return lambda: [step() for _ in range(times)]


def in_turn(*steps: Step) -> Step:
    return lambda: [step() for step in steps]


def graphed(step: Step) -> Step:
    """Replays a step from a CUDA graph, so that launching costs the host nothing."""
    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return lambda: (graph.replay(), step)


def duty_cycle(step: Step, busy_s: float, pause_s: float) -> Step:
    def cycle() -> None:
        run_for(step, busy_s)
        time.sleep(pause_s)

    return cycle


def copy(*, to_device: bool, pinned: bool) -> Step:
    host, device = torch.randn(1 << 26, pin_memory=pinned), random(1 << 26)
    return (lambda: device.copy_(host)) if to_device else (lambda: host.copy_(device))


def loop_kernel(
    scalar: str, update: str, blocks: int, iterations: int, threads: int = 1024
) -> Step:
    """Four independent chains of `x = update` in every thread."""
    import cupy

    source = f"""
    extern "C" __global__ void loop({scalar}* out) {{
      {scalar} chains[4];
      for (int c = 0; c < 4; ++c) chains[c] = threadIdx.x + c;
      for (int i = 0; i < {iterations}; ++i)
        for (int c = 0; c < 4; ++c) {{ {scalar} x = chains[c]; chains[c] = {update}; }}
      out[threadIdx.x] = chains[0] + chains[1] + chains[2] + chains[3];
    }}"""
    kernel, out = cupy.RawKernel(source, "loop"), cupy.zeros(2048, dtype="float64")
    return lambda: kernel((blocks,), (threads,), (out,))


def fma(blocks: int, threads: int = 1024) -> Step:
    return loop_kernel("float", "x * 0.999f + 0.37f", blocks, 200_000, threads)


def sm_count() -> int:
    return int(torch.cuda.get_device_properties(0).multi_processor_count)


def bf16_matmul() -> Step:
    return matmul(8192, torch.bfloat16)


def matrix_vector() -> Step:
    weights, x = random(32768, 32768, dtype=torch.bfloat16), random(32768, dtype=torch.bfloat16)
    return lambda: weights @ x


def tiny_ops() -> Step:
    return repeated(unary(lambda x: x.add_(1), 256), 200)


WORKLOADS: dict[str, Workload] = {
    "fp32-matmul": Workload("compute", lambda: matmul(8000, torch.float32)),
    "four-elementwise-ops": Workload("memory", four_elementwise_ops),
    "resnet50-training": Workload("mixed", lambda: resnet_training(resnet50())),
    "resnet26-training": Workload("mixed", lambda: resnet_training(resnet50((2, 2, 2, 2)))),
    "resnet50-slow-loader": Workload("host", resnet50_slow_loader),
    "gpt2-token-by-token": Workload("host", gpt2_token_by_token),
    "transformer-training": Workload("mixed", transformer_training),
    "gpt2-training": Workload("mixed", gpt2_training),
    "resnet50-batch-1": Workload("host", lambda: resnet50_inference(1)),
    "resnet50-batch-256": Workload("mixed", lambda: resnet50_inference(256)),
    "bf16-matmul": Workload("compute", bf16_matmul),
    "fp64-matmul": Workload("compute", lambda: matmul(6144, torch.float64)),
    "attention": Workload("compute", attention),
    "integer-loop": Workload(
        "compute", lambda: loop_kernel("unsigned", "(x ^ (x >> 3)) + i", 2 * sm_count(), 50_000)
    ),
    "fp32-loop": Workload("compute", lambda: fma(2 * sm_count())),
    "sine-loop": Workload(
        "latency", lambda: loop_kernel("float", "__sinf(x)", 2 * sm_count(), 20_000)
    ),
    "one-warp-per-sm": Workload("latency", lambda: fma(sm_count(), threads=32)),
    "scale-in-l2": Workload(
        "latency", lambda: graphed(repeated(unary(lambda x: x.mul_(1.0), 1 << 22), 500))
    ),
    "matrix-vector": Workload("memory", matrix_vector),
    "softmax": Workload("memory", lambda: unary(lambda x: x.softmax(-1), 1 << 18, 1024)),
    "sum": Workload("memory", lambda: unary(torch.sum, 1 << 29)),
    "device-copy": Workload("memory", lambda: unary(torch.clone, 1 << 28)),
    "matmul-and-elementwise": Workload(
        "mixed", lambda: in_turn(bf16_matmul(), repeated(four_elementwise_ops(), 2))
    ),
    "1-block": Workload("underfilled", lambda: fma(1)),
    "32-blocks": Workload("underfilled", lambda: fma(32)),
    "60-blocks": Workload("underfilled", lambda: fma(60)),
    "tiny-ops-in-a-graph": Workload("underfilled", lambda: graphed(repeated(tiny_ops(), 10))),
    "tiny-ops": Workload("host", tiny_ops),
    "half-duty": Workload("host", lambda: duty_cycle(bf16_matmul(), 0.02, 0.03)),
    "sawtooth": Workload("host", lambda: duty_cycle(bf16_matmul(), 1.0, 1.0)),
    "pageable-copy-in": Workload("transfer", lambda: copy(to_device=True, pinned=False)),
    "pinned-copy-out": Workload("transfer", lambda: copy(to_device=False, pinned=True)),
    "copy-then-matmul": Workload(
        "transfer", lambda: in_turn(copy(to_device=True, pinned=True), bf16_matmul())
    ),
}


def run_for(step: Step, seconds: float) -> int:
    """Repeats a step, with at most two queued, and returns how many ran."""
    end, steps, previous = time.time() + seconds, 0, None
    while time.time() < end:
        step()
        done = torch.cuda.Event()
        done.record()
        if previous is not None:
            previous.synchronize()
        previous, steps = done, steps + 1
    torch.cuda.synchronize()
    return steps


def profile_one_step(step: Step, trace: str | None) -> None:
    if trace is None:
        profiler = torch.cuda.profiler.profile()
    else:
        profiler = torch.profiler.profile(
            record_shapes=True, on_trace_ready=lambda done: done.export_chrome_trace(trace)
        )
    step()
    torch.cuda.synchronize()
    with profiler:
        step()
        torch.cuda.synchronize()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=[*WORKLOADS, "all"], metavar="NAME")
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--pause", type=float, default=3.0)
    parser.add_argument("--truth", type=argparse.FileType("w"), default=sys.stdout)
    parser.add_argument("--trace")
    options = parser.parse_args()
    names = list(WORKLOADS) if "all" in options.names else options.names

    steps = {name: WORKLOADS[name].build() for name in names}
    for step in steps.values():
        step()
    torch.cuda.synchronize()

    truth = csv.writer(options.truth, lineterminator="\n")
    truth.writerow(["workload", "limiter", "start_unix_s", "end_unix_s", "steps_per_s"])
    for name, step in steps.items():
        time.sleep(options.pause)
        start = time.time()
        if options.seconds > 0:
            count = run_for(step, options.seconds)
        else:
            profile_one_step(step, options.trace and options.trace.replace("NAME", name))
            count = 1
        end = time.time()
        rate = f"{count / (end - start):.3f}"
        truth.writerow([name, WORKLOADS[name].limiter, f"{start:.3f}", f"{end:.3f}", rate])
        options.truth.flush()


if __name__ == "__main__":
    main()
