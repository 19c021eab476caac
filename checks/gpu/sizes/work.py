"""One step of work for checks.gpu.sizes.record, traced with shapes, or else for ncu to profile.

python -m checks.gpu.sizes.work operators|models [TRACE]
"""

import functools
import sys
from collections.abc import Iterator
from typing import Any

import torch
import transformers
from torch.nn import functional

from checks.gpu.workloads import Step, in_turn, profile_one_step, random

HALF, FULL = torch.bfloat16, torch.float32


def elementwise(dtype: Any) -> Iterator[Step]:
    """All but PyTorch's vectorised kernel."""
    heads = random(8, 1024, 16, 128, dtype=dtype)
    turned, table = heads.transpose(1, 2), random(1024, 128, dtype=dtype)
    square, other = heads.view(4096, 4096), FULL if dtype == HALF else HALF
    large, column = random(16384, 8192, dtype=dtype), random(4096, 1, dtype=other)
    yield lambda: turned * table
    yield turned.contiguous
    yield lambda: -turned[..., 64:]
    yield lambda: square + square[0]
    yield lambda: large + large[0]
    yield lambda: square[:1024] + square[0]
    yield lambda: square * column
    yield square.t().contiguous
    yield lambda: square + square.t()
    yield heads.permute(0, 3, 1, 2).contiguous
    yield heads.view(8, 32, 32, 16, 2, 64).permute(0, 1, 3, 2, 4, 5).contiguous
    yield lambda: square.to(other)
    yield lambda: large.to(other)
    yield lambda: large[:, ::2] * 2
    yield lambda: torch.cat([turned[..., 64:], turned[..., :64]], -1)
    yield lambda: torch.cat([square[:, 1:], square], 1)
    yield lambda: torch.cat([heads, heads], 1)


def rows(dtype: Any) -> Iterator[Step]:
    values = random(1 << 26, dtype=dtype)

    def cut(length: int) -> Any:
        return values[: len(values) // length * length].view(-1, length)

    for length in 64, 197, 1024, 1569, 2501, 4096, 7001, 9301, 13001, 32000, 50257:
        yield functools.partial(torch.softmax, cut(length), -1)
    for length in 256, 768, 1024, 4096:
        yield functools.partial(functional.layer_norm, cut(length), [length])


def products() -> Iterator[Step]:
    sizes = [(1, 4097, 4097, 4097), (1, 4096, 50257, 768), (1, 2048, 1001, 511)]
    sizes += [(24, 2501, 2501, 64), (24, 2501, 64, 2501), (768, 197, 197, 64), (768, 197, 64, 197)]
    sizes += [(1, 2048, 2002, 1022), (1, 5184, 1024, 1024), (24, 2048, 2048, 64)]
    for dtype in HALF, FULL:
        for count, m, n, k in sizes:
            right = random(count, n, k, dtype=dtype).mT if m <= n else random(count, k, n)
            yield functools.partial(torch.matmul, random(count, m, k, dtype=dtype), right.to(dtype))
    for tokens, width in (128, 64), (512, 64), (512, 128), (4096, 64):
        heads = random(32768 // tokens, 16, tokens, width, dtype=HALF)
        yield functools.partial(functional.scaled_dot_product_attention, heads, heads, heads)


def operators() -> Iterator[Step]:
    for dtype in HALF, FULL:
        yield from elementwise(dtype)
        yield from rows(dtype)
    yield from products()


def models() -> Iterator[Step]:
    """One layer each, with attention written out, as older releases have it."""

    def built(kind: str, dtype: Any, **sizes: int) -> Any:
        config = transformers.AutoConfig.for_model(kind, num_hidden_layers=1, **sizes)
        model = transformers.AutoModel.from_config(config, attn_implementation="eager")
        return model.to("cuda", dtype).eval()

    words = torch.randint(1000, (16, 731), device="cuda")
    llama = built("llama", HALF, hidden_size=2048, intermediate_size=5632, num_attention_heads=16)
    yield functools.partial(llama, words)
    yield functools.partial(built("gpt2", torch.float16), words)
    yield functools.partial(built("dinov2", HALF, image_size=518), random(16, 3, 518, 518))
    yield functools.partial(built("roberta", FULL), words[:, :384].contiguous())


if __name__ == "__main__":
    name, *trace = sys.argv[1:]
    with torch.no_grad():
        step = in_turn(*{"operators": operators, "models": models}[name]())
        profile_one_step(step, trace[0] if trace else None)
