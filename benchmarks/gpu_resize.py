"""The cuda rows of workloads.csv, beside the floor and every peer that is installed."""

import functools
import importlib.util
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torchvision.transforms.v2 import functional as tv

import tvresize_torch as tvr
from tests.support import reference

from . import gpu_match, measure, report, workloads
from .measure import FASTEST, OURS, Call, Row
from .workloads import RADIUS, Workload

HAS_CVCUDA = importlib.util.find_spec("cvcuda") is not None


def check(case: Workload, image: Tensor, result: Tensor) -> None:
    """The first and last planes, against the tests' float64 reference."""
    source, got = (torch.stack([t[0, 0].double(), t[-1, -1].double()]) for t in (image, result))
    rows, columns = (
        torch.from_numpy(reference.matrix(old, new, case.mode, case.antialias)).to(image.device)
        for old, new in zip(case.shape[2:], case.size, strict=True)
    )
    exact = rows @ source @ columns.T
    if case.dtype.is_floating_point:
        rounding = torch.finfo(case.dtype).eps * exact.abs().max().item()
    else:
        limits = torch.iinfo(case.dtype)
        exact, rounding = exact.clamp(limits.min, limits.max), 0.5
    if not (got - exact).abs().max() <= rounding + 4e-6 * source.abs().max().item():
        raise SystemExit(f"{case.name}: the result is wrong")


def cvcuda_calls(case: Workload, images: Sequence[Tensor]) -> dict[str, Call]:
    import cvcuda

    interp = {
        "nearest": cvcuda.Interp.NEAREST_FLOOR,
        "nearest-exact": cvcuda.Interp.NEAREST,
        "bilinear": cvcuda.Interp.LINEAR,
        "bicubic": cvcuda.Interp.CUBIC,
    }[case.mode]
    # The older two operators have one nearest mode, and get planes as one-channel images.
    older = interp if case.mode in RADIUS else cvcuda.Interp.NEAREST
    n, c, h, w = case.shape
    shape = (n, *case.size, c) if case.interleaved else (n * c, *case.size, 1)

    def as_nhwc(image: Tensor) -> Any:
        pixels = image.permute(0, 2, 3, 1) if case.interleaved else image.view(n * c, h, w, 1)
        return cvcuda.as_tensor(pixels, "NHWC")

    def as_it_lies(image: Tensor) -> Any:
        return as_nhwc(image) if case.interleaved else cvcuda.as_tensor(image, "NCHW")

    def call(wrap: Callable[[Tensor], Any], resize: Callable[[Any], Any]) -> Call:
        """Wraps each input on first use: untimed, but where a refusal is caught."""
        wrapped = functools.cache(lambda: measure.rotating(resize, list(map(wrap, images))))
        return lambda: wrapped()()

    calls = {
        "cvcuda.tvresize": call(
            as_it_lies, lambda x: cvcuda.tvresize(x, case.size, interp, antialias=case.antialias)
        ),
        "cvcuda.hq_resize": call(
            as_nhwc,
            lambda x: cvcuda.hq_resize(x, case.size, antialias=case.antialias, interpolation=older),
        ),
    }
    if not case.antialias:
        calls["cvcuda.resize"] = call(as_nhwc, lambda x: cvcuda.resize(x, shape, older))
    return calls


def measure_case(case: Workload, all_peers: bool = True) -> Row:
    """Beside torchvision, and with `all_peers` its compiled form and CV-CUDA."""
    images = measure.cold_inputs(case.image, case.image().nbytes)
    size, interpolation, antialias = list(case.size), case.interpolation, case.antialias

    def ours(image: Tensor, match: str | None = case.match) -> Tensor:
        return tvr.resize(image, size, interpolation, antialias=antialias, match=match)

    def theirs(image: Tensor) -> Tensor:
        return tv.resize(image, size, interpolation, antialias=antialias)

    torch.cuda.reset_peak_memory_stats()
    result = ours(images[0])
    extra_bytes = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
    if case.match:
        gpu_match.check(case.name, ours, images[0], case.match)
    else:
        check(case, images[0], result)

    functions = {OURS: ours, "torchvision": theirs}
    if all_peers:
        torch.compiler.reset()
        functions["compiled"] = torch.compile(theirs, dynamic=False)
    calls = {name: measure.rotating(function, images) for name, function in functions.items()}
    if all_peers and HAS_CVCUDA:
        calls |= cvcuda_calls(case, images)
    floor = case.bytes_moved() / measure.copy_rate()
    row = measure.gpu_row(case.name, calls, floor)
    if all_peers:
        row.time[FASTEST] = min(t for peer, t in row.time.items() if t and peer != OURS)
    row.extra["extra KB"] = extra_bytes / 1000
    return row


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    for case in workloads.load("cuda"):
        if wanted(case.name):
            row = measure_case(case)
            if case.name == "one-frame":  # bound by its launch, so it stays out of that mean
                row.floor = None
            yield row


def plot(rows: Sequence[Row]) -> None:
    from matplotlib.figure import Figure

    floors = {row.name: row.floor for row in rows if row.floor}
    figure = Figure(figsize=(9, 5.2), layout="constrained")
    panel = figure.subplots()
    for label, prefix, style in [
        ("tvresize-torch", OURS, "o"),
        ("CV-CUDA, best operator", "cvcuda", "s"),
        ("torchvision, compiled", "compiled", "^"),
        ("torchvision", "torchvision", "x"),
    ]:
        times = [
            [t for peer, t in row.time.items() if t and peer.startswith(prefix)]
            for row in rows
            if row.floor
        ]
        ratios = [min(t, default=math.nan) / f for t, f in zip(times, floors.values(), strict=True)]
        panel.semilogx(ratios, list(floors), style, label=label, zorder=3 + (prefix == OURS))
    ticks = [1, 2, 4, 8, 16, 32, 64]
    panel.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    panel.minorticks_off()
    panel.invert_yaxis()
    panel.grid(color="0.9")
    panel.set_xlabel("GPU time, over the time that moving the bytes takes (lower is better)")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(report.DOCS / "resize.png", dpi=100)
