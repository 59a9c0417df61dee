"""Loads the ops, and states their arguments."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from .._internals import Op

torch.ops.load_library(str(Path(__file__).parents[1] / "lib" / "libtvresize_ops.so"))

# For the kernels that are written in Python.
registry = torch.library.Library("tvresize", "FRAGMENT")

resize = torch.ops.tvresize.resize.default
resize_into = torch.ops.tvresize.resize_into.default
resize_nearest = torch.ops.tvresize.resize_nearest.default
resample = torch.ops.tvresize.resample.default
resize_list = torch.ops.tvresize.resize_list.default
preprocess = torch.ops.tvresize.preprocess.default
preprocess_into = torch.ops.tvresize.preprocess_into.default
check_preprocess = torch.ops.tvresize._check_preprocess.default
preprocess_within = torch.ops.tvresize._preprocess_within.default
empty = torch.ops.tvresize._empty.default
pack = torch.ops.tvresize._pack.default
decode_jpegs = torch.ops.tvresize._decode_jpegs.default
augment = torch.ops.tvresize._augment.default
correlate = torch.ops.tvresize.correlate.default
replace_kernels = torch.ops.tvresize._replace_kernels.default

HANDLE: int = torch.ops.tvresize._handle()  # for the C API, with torch's threads


class Sampling(NamedTuple):
    """The arguments of `resample` that follow `input` and `size`."""

    interpolation: str
    antialias: bool
    coordinates: str = "default"
    rounding: str = "floor"
    scales: Sequence[float] = ()
    transpose: bool = False
    channels_last: bool | None = None  # the result's memory format; None goes by the input's
    rule: str = "none"  # one of `RULES`
    threads: bool = True  # whether the CPU may use torch's


def _resize_sampling(
    interpolation: str = "bilinear",
    antialias: bool = True,
    channels_last: bool | None = None,
    rule: str = "none",
) -> Sampling:
    return Sampling(interpolation, antialias, channels_last=channels_last, rule=rule)


def _nearest_sampling(
    coordinates: str = "asymmetric", rounding: str = "floor", channels_last: bool | None = None
) -> Sampling:
    return Sampling("nearest", False, coordinates, rounding, channels_last=channels_last)


# The ops of the form op(input, size, *rest), each with the way to restate `rest` for `resample`.
# Every one is a linear map on its last `len(size)` dimensions, which is all that autograd,
# vmap, DTensor and ONNX need to know.
LINEAR: dict[Op, Callable[..., Sampling]] = {
    resize: _resize_sampling,
    resize_nearest: _nearest_sampling,
    resample: Sampling,
}
ALL = (*LINEAR, resize_into, resize_list, preprocess, preprocess_into, check_preprocess, correlate)


def check_shapes(op: Op, ndim: int, size: Sequence[int]) -> None:
    axes, has_any_rank = len(size), LINEAR[op] is Sampling
    if axes not in ((1, 2, 3) if has_any_rank else (2,)):
        counts = "1, 2 or 3" if has_any_rank else "2"
        raise ValueError(f"size must hold {counts} values, got {len(size)}")
    if ndim <= axes:
        sides = ", ".join("DHW"[-axes:])
        raise ValueError(f"input must have shape [..., C, {sides}], but has {ndim} dimensions")
