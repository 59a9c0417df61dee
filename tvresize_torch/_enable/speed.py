"""Whether we would win. Every threshold is here; `cpu_enable` and `gpu_enable` measure them.

A call's work is about the number of values that torch's kernel blends. Ours are faster for each
value and cost more to start, so they win from some amount of work on.
"""

import functools
import math
import re
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor

from .. import _C
from .._arguments.images import is_interleaved
from .._arguments.modes import PICKING
from .._internals import example_size
from .counts import NOT_OFFERED, SLOWER, SMALL, UNTUNED

# The least work, by whether on a GPU: without a gradient and with one, which starts from Python.
# On an H100 a call of ours takes about 25 us at least, and 400 with its gradient.
LEAST_WORK = {False: (150_000, 600_000), True: (32_000_000, 100_000_000)}
# A GPU kernel of torch's that walks through the planes in turn spends this many pixels on each.
_PLANE_IN_TURN = 20_000
# The least work in a compiled graph, by whether on a GPU.
LEAST_COMPILED_WORK = {False: 100_000, True: 100_000_000}
# With neither a gradient nor antialias, these stay Inductor's, which fuses them.
FUSED_ON_A_GPU = frozenset(["linear", "bilinear", "bicubic", "trilinear"])
# For Pillow, in pixels read and written.
LEAST_PIXELS = 2_500

# The least pixels in each of many planes. Our CPU kernels set up every plane.
LEAST_PLANE = 256
# They work on bands of 8 rows, or for bytes on words of a row, so very thin images waste them.
LEAST_ROWS = LEAST_COLUMNS = 8
# With more channels innermost, torch's CPU kernels for narrow windows use whole vectors too.
MOST_INTERLEAVED = (32, 3)  # to enlarge without a gradient, and otherwise
# Wider windows are slow here, and torch's GPU kernels refuse some.
_MOST_REDUCTION = 32

_CPU = torch.device("cpu")
_TAPS = {"nearest": 1, "nearest-exact": 1, "bilinear": 4, "bicubic": 16, "lanczos": 36}
MODES = frozenset(_TAPS)
# The calls on lines and volumes and in "area" that torch has, by their axes and mode: the work in
# each value of the result, or in "area" of the larger tensor.
RANK_COSTS = {
    (1, "nearest"): 1,
    (1, "nearest-exact"): 1,
    (1, "linear"): 2,
    (3, "nearest"): 4,
    (3, "nearest-exact"): 4,
    (3, "trilinear"): 8,
    (1, "area"): 2,
    (2, "area"): 2,
    (3, "area"): 2,
}
# The least lines, by whether on a GPU. Fewer do not repay a table of weights as long as a line.
LEAST_LINES = {False: 48, True: 8}
DTYPES = frozenset([torch.uint8, torch.float16, torch.bfloat16, torch.float32])


@functools.cache
def is_tuned(device: torch.device) -> bool:
    """Whether this build has tuned kernels that `device` can run."""
    if device.type == "cpu":
        return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    if device.type != "cuda" or torch.version.hip:
        return False
    capability = torch.cuda.get_device_capability(device)
    return any(
        (int(major), int(minor)) <= capability and (ptx or int(major) == capability[0])
        for major, minor, ptx in re.findall(r"(\d+)\.(\d)(\+PTX)?", _C.cuda_architectures())
    )


def is_small(image: Tensor, planes: int, old: int, new: int, mode: str, antialias: bool) -> bool:
    """For an eager call on `planes` that go from `old` pixels to `new`."""
    gpu, gradient = image.is_cuda, image.requires_grad and torch.is_grad_enabled()
    taps, least = _TAPS[mode], LEAST_WORK[gpu][gradient]
    work = taps * planes * (old if antialias and old > new else new)
    if work >= least:  # torch's integer filters take a quarter of the time
        return work < 4 * least and taps > 1 and image.dtype == torch.uint8
    if not gpu or taps == 1:
        return True
    if gradient and _needs_us(image, mode):
        return False
    return antialias or work + taps * planes * _PLANE_IN_TURN < least or _in_parallel(image, mode)


def _in_parallel(image: Tensor, mode: str) -> bool:
    """Whether torch's GPU kernel for a filter without antialias spreads the planes over threads."""
    many = mode == "bilinear" and image.shape[-3] >= 16
    return many and image.layout is torch.strided and is_interleaved(image)


def objection(image: Tensor, size: Sequence[int], mode: str, antialias: bool) -> str | None:
    """Why an eager call on a `[..., C, H, W]` image that is not small would still not win."""
    channels, old_height, old_width = image.shape[-3:]
    height, width = size
    old, new = old_height * old_width, height * width
    gpu, gradient = image.is_cuda, image.requires_grad and torch.is_grad_enabled()
    if image.layout is not torch.strided or height < 1 or width < 1 or image.numel() == 0:
        return NOT_OFFERED
    if not is_tuned(image.device):
        return UNTUNED
    most = _MOST_REDUCTION // 2 if image.dtype == torch.float64 else _MOST_REDUCTION
    if antialias and (
        old_height > most * max(height - 1, 1) or old_width > most * max(width - 1, 1)
    ):
        return SLOWER
    if gradient and _needs_us(image, mode):
        return None
    if image.dtype not in DTYPES:
        return SLOWER if image.dtype == torch.float64 else NOT_OFFERED
    interleaved = is_interleaved(image)
    if not (interleaved or image.stride(-1) == 1 or old_width == 1):
        # Transposed planes slow our GPU kernels, but not to the pace of torch's antialiased ones.
        return None if gpu and antialias and image.stride(-2) == 1 else SLOWER
    if gpu:
        return None
    if (height, width) == (old_height, old_width):
        return SLOWER  # a copy
    if height < LEAST_ROWS and width > 16 * height:
        return SLOWER
    if gradient and not antialias and old > 4 * new:
        return SLOWER  # torch visits only the few inputs that have a gradient
    if max(old, new) < LEAST_PLANE and image.numel() > 16 * old * (channels if interleaved else 1):
        return SMALL
    many = interleaved and channels > MOST_INTERLEAVED[gradient or old > new]
    if many and _TAPS[mode] <= 4 and not antialias:
        return SLOWER
    if image.dtype == torch.uint8 and 4 * width < min(height, 200):
        return SLOWER  # our integer kernels need longer rows
    return None


def _rank_work(shape: Sequence[int], new: int, mode: str) -> int:
    values = max(math.prod(shape[2:]), new) if mode == "area" else new
    return RANK_COSTS[len(shape) - 2, mode] * shape[0] * shape[1] * values


def is_small_rank(input: Tensor, shape: Sequence[int], new: int, mode: str) -> bool:
    """`is_small`, for a call in `RANK_COSTS` that gives `new` values for each channel."""
    gpu, gradient = input.is_cuda, input.requires_grad and torch.is_grad_enabled()
    if gradient and _needs_us(input, mode):
        return False
    in_turn = _PLANE_IN_TURN if gpu and mode.endswith("linear") else 0
    return _rank_work(shape, new + in_turn, mode) < LEAST_WORK[gpu][gradient]


def rank_objection(input: Tensor, size: Sequence[int], mode: str) -> str | None:
    """`objection`, for a call in `RANK_COSTS`."""
    gradient = input.requires_grad and torch.is_grad_enabled()
    if min(size) < 1 or input.numel() == 0:
        return NOT_OFFERED
    if not is_tuned(input.device):
        return UNTUNED
    if gradient and _needs_us(input, mode):
        return None
    if input.dtype not in DTYPES:
        return SLOWER if input.dtype == torch.float64 else NOT_OFFERED
    interleaved = is_interleaved(input, axes=len(size))
    if not (interleaved or input.stride(-1) == 1):
        return SLOWER
    transposes = len(size) == 1 and mode != "area"  # torch's result is contiguous
    if interleaved and (transposes or (input.is_cpu and input.shape[1] > MOST_INTERLEAVED[0])):
        return SLOWER
    return None if _suits_us(input.is_cuda, input.shape, size, mode) else SLOWER


def _suits_us(gpu: bool, shape: Sequence[int], size: Sequence[int], mode: str) -> bool:
    """Whether our kernels win at these sizes of a call in `RANK_COSTS`, eager or compiled."""
    batch, channels, *sides = shape
    if mode == "area" and any(a > _MOST_REDUCTION * b for a, b in zip(sides, size, strict=True)):
        return False
    if len(size) == 1 and batch * channels < LEAST_LINES[gpu]:
        return False
    if gpu:
        return True
    old, new = math.prod(sides), math.prod(size)
    if mode != "area" and old > new * (1 if mode in PICKING else 2 ** len(size)):
        return False  # torch visits only the inputs that it needs
    if size[-1] < LEAST_COLUMNS and old > new:
        return False
    plane = max(math.prod(sides[-2:]), math.prod(size[-2:]))
    return 2 * plane >= LEAST_PLANE and sides != list(size)


def graph_wins(image: Tensor, result: Tensor, mode: str, antialias: bool) -> bool:
    """Whether our op beats Inductor's own code. The example's sizes decide, without a guard."""
    sizes = [example_size(size) for size in (*image.shape, *result.shape[2:])]
    if None in sizes or not is_tuned(image.device):
        return False
    shape, size = cast(list[int], sizes[: image.ndim]), cast(list[int], sizes[image.ndim :])
    gradient = result.requires_grad
    if gradient and _needs_us(image, mode):
        return True
    old, new = math.prod(shape[2:]), math.prod(size)
    if mode == "area":
        fused = not gradient
    else:
        fused = old > new or (image.is_cuda and mode in FUSED_ON_A_GPU and not gradient)
    if mode in PICKING or (fused and not antialias):
        return False  # Inductor reads only the values that it needs, inside the next kernel
    if (len(size), mode) not in RANK_COSTS:
        work = _TAPS[mode] * shape[0] * shape[1] * (max(old, new) if antialias else new)
    elif _suits_us(image.is_cuda, shape, size, mode):
        work = _rank_work(shape, new, mode)
    else:
        return False
    return image.dtype in DTYPES and work >= LEAST_COMPILED_WORK[image.is_cuda]


def _needs_us(image: Tensor, mode: str) -> bool:
    """Whether torch's gradient raises or crawls, so that any call is worth taking."""
    deterministic = image.is_cuda and torch.are_deterministic_algorithms_enabled()
    return deterministic and mode not in PICKING and image.is_floating_point()


def pillow_objection(old_height: int, old_width: int, height: int, width: int) -> str | None:
    if old_height * old_width + height * width < LEAST_PIXELS:
        return SMALL
    if height == old_height and width == old_width:
        return SLOWER  # a copy
    if old_width < LEAST_COLUMNS:
        return SLOWER
    return None if is_tuned(_CPU) else UNTUNED
