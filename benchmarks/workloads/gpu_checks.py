"""Checks of a GPU's resized images, which are too large to check whole."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tests.support import reference

from ..harness.trial import require
from .images import Workload


def check_values(case: Workload, image: Tensor, result: Tensor) -> None:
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
    require((got - exact).abs().max() <= rounding + 4e-6 * source.abs().max().item())


def check_bytes(resize: Callable[..., Any], images: Any, match: str) -> None:
    """The first and last images, against the CPU's kernels, which the tests hold to the library."""
    results = resize(images, match=match)
    for index in (0, -1):
        on_cpu = resize(images[index][None].cpu(), match=match)[0]
        require(torch.equal(results[index].cpu(), on_cpu), f"our bytes for {match} are wrong")
