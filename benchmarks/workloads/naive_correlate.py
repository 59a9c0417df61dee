"""The obvious GPU kernel, for comparison: one thread an output, and everything from global memory.

It is written in Triton, which comes with torch's CUDA builds.
"""

# ruff: noqa: ANN001 (Triton reads annotations as its own types)

import triton
import triton.language as tl
from torch import Tensor

THREADS = 256
SIZES = ["height", "width", "taps_z", "taps_y", "taps_x", "count"]


@triton.jit(do_not_specialize=SIZES)  # type: ignore[untyped-decorator]
def _sum_windows(  # type: ignore[no-untyped-def]
    input, kernel, out, height, width, taps_z, taps_y, taps_x, count, THREADS: tl.constexpr
) -> None:
    index = tl.program_id(0) * THREADS + tl.arange(0, THREADS)
    inside = index < count
    rows, columns = height - taps_y + 1, width - taps_x + 1
    line = index // columns
    corner = input + (line // rows * height + line % rows) * width + index % columns
    total = tl.zeros([THREADS], tl.float32)
    for z in range(taps_z):
        for y in range(taps_y):
            for x in range(taps_x):
                value = tl.load(corner + (z * height + y) * width + x, inside)
                total += value * tl.load(kernel + (z * taps_y + y) * taps_x + x)
    tl.store(out + index, total, inside)


def correlate(input: Tensor, kernel: Tensor) -> Tensor:
    """For contiguous float32 tensors of the same rank."""
    out = input.new_empty([size - k + 1 for size, k in zip(input.shape, kernel.shape, strict=True)])
    sizes = (*(1, *input.shape)[-2:], *(1, 1, *kernel.shape)[-3:], out.numel())
    grid = (triton.cdiv(out.numel(), THREADS),)
    _sum_windows[grid](input, kernel, out, *sizes, THREADS, num_warps=THREADS // 32)
    return out
