"""A kernel with one small block for each SM has too few loads under way to hide their latency."""

import cupy
from harness import FIXED, steps

scale = cupy.RawKernel(
    """extern "C" __global__ void scale(float* values, int count) {
      for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        values[i] *= -1;
    }""",
    "scale",
)
sms = cupy.cuda.Device().attributes["MultiProcessorCount"]
values = cupy.random.rand(1 << 26, dtype=cupy.float32)
for _ in steps():
    scale((8 * sms if FIXED else sms,), (256,), (values, cupy.int32(values.size)))
    cupy.negative(values, out=values)
    cupy.cuda.Device().synchronize()
