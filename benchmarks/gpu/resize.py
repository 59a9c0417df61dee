"""`resize` on the usual workloads beside every peer that is installed, and `resize_nearest`."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr

from ..harness import gpu
from ..harness.results import FASTEST, OURS, Row
from ..harness.trial import Calls, Tables, Trial, each, require
from ..workloads import cvcuda_peer, images
from ..workloads.gpu_checks import check_bytes, check_values
from ..workloads.images import Workload

ROUNDINGS = ["floor", "ceil", "round", "round_prefer_floor", "round_prefer_ceil"]


def with_the_fastest_peer(calls: Calls) -> Row:
    row = gpu.times(calls)
    row.time[FASTEST] = min((t for peer, t in row.time.items() if t and peer != OURS), default=None)
    return row


def resize(case: Workload, all_peers: bool = True) -> Trial:
    """Beside torchvision, and with `all_peers` its compiled form and CV-CUDA."""
    inputs = gpu.cold_inputs(case.image)
    size, interpolation, antialias = list(case.size), case.interpolation, case.antialias

    def ours(image: Tensor, match: str | None = case.match) -> Tensor:
        return tvr.resize(image, size, interpolation, antialias=antialias, match=match)

    def theirs(image: Tensor) -> Tensor:
        return TF.resize(image, size, interpolation, antialias=antialias)

    torch.cuda.reset_peak_memory_stats()
    result = ours(inputs[0])
    extra_bytes = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
    if case.match:
        check_bytes(ours, inputs[0], case.match)
    else:
        check_values(case, inputs[0], result)

    trial = gpu.trial({OURS: ours, "torchvision": theirs}, inputs, case.bytes_moved())
    trial.extra["extra KB"] = extra_bytes / 1000
    if all_peers:
        torch.compiler.reset()
        compiled = {"compiled": gpu.rotating(torch.compile(theirs, dynamic=False), inputs)}
        trial.calls = {**trial.calls, **compiled, **cvcuda_peer.calls_on_images(case, inputs)}
        trial.timer = with_the_fastest_peer
    if case.name == "one-frame":  # bound by its launch, so it stays out of the mean over the floor
        trial.floor = None
    return trial


def on_the_same_bytes(blocked: Tensor) -> Tensor:
    """To torch, each block of channels is a channels-last image."""
    return F.interpolate(blocked.flatten(0, 1).permute(0, 3, 1, 2), (112, 112))


def nearest(batch: int, rounding: str) -> Trial:
    inputs = gpu.cold_inputs(lambda: torch.randn(batch, 8, 56, 56, 8, device="cuda"))
    ours = partial(tvr.resize_nearest, size=(112, 112), rounding=rounding, layout="NCHW8c")
    # Positions are whole or end in .5, so a rounding is what it does with ties.
    x = torch.arange(112, device="cuda")
    up = x // 2 % 2 if rounding == "round" else int(rounding.endswith("ceil"))
    index = (x // 2 + x % 2 * up).clamp(max=55)
    result = ours(inputs[0])
    require(torch.equal(result, inputs[0][:, :, index][:, :, :, index]))
    functions: dict[str, Callable[[Tensor], Tensor]] = {OURS: ours}
    if rounding == "floor":
        functions["F.interpolate"] = on_the_same_bytes
    return gpu.trial(functions, inputs, inputs[0].nbytes + result.nbytes)


TABLES: Tables = {
    "images": each(resize, images.load("cuda")),
    "roundings": {
        f"batch {batch}, {rounding}": partial(nearest, batch, rounding)
        for batch in (1, 256)
        for rounding in ROUNDINGS
    },
}
