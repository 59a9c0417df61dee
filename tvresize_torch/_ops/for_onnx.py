"""Lines, volumes and "area" as torch's own `interpolate`, so that ONNX export needs no table."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from .. import _originals
from .._arguments.modes import INTERPOLATE_MODES, torch_has
from .._internals import always, example_size
from .library import Sampling


def restate(input: Tensor, size: Sequence[int], sampling: Sampling) -> Tensor | None:
    """None unless this is an export to ONNX, of such a call that torch has."""
    is_image = len(size) == 2 and sampling.interpolation != "area"
    if is_image or not torch.onnx.is_in_onnx_export():
        return None
    names = {ours: name for name, ours in INTERPOLATE_MODES.get(input.ndim, {}).items()}
    mode = names.get(sampling.interpolation, "")
    corners = sampling.coordinates == "align_corners" and mode.endswith("linear")
    if (
        input.ndim != len(size) + 2
        or not torch_has(input, mode, sampling.antialias)
        or not (corners or sampling.coordinates == "default")
        or (sampling.rounding, sampling.transpose, sampling.rule) != ("floor", False, "none")
    ):
        return None
    if sampling.scales:
        factors = list(map(_factor, input.shape[2:], size, sampling.scales))
        return _originals.interpolate(input, None, factors, mode, corners or None)
    return _originals.interpolate(input, list(size), None, mode, corners or None)


def _factor(old: int, new: int, scale: float) -> float:
    """The `scale_factor` that gave `new` and `scale`. Inverting twice can change its last bit."""
    if always(old == new):
        return 1.0
    factor, side, wanted = 1 / scale, example_size(old), example_size(new)
    near = (float(f"{factor:.15g}"), factor, *(math.nextafter(factor, to) for to in (0, math.inf)))
    fitting = (f for f in near if 1 / f == scale and (side is None or int(side * f) == wanted))
    return next(fitting, factor)
