"""The gradient of `interpolate` on images, beside torch's."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

import tvresize_torch as tvr

from ..harness import gpu
from ..harness.results import OURS
from ..harness.trial import Tables, Trial, each, require
from ..workloads import images
from ..workloads.images import Workload

NAMES = "features-up features-up-cl logits-up float-bilinear half-bicubic features-nearest"


def backward(
    interpolate: Callable[..., Tensor], case: Workload, image: Tensor
) -> Callable[[Tensor], Tensor]:
    """From the result's gradient to the image's. The forward pass runs once, here."""
    image = image.detach().requires_grad_()
    result = interpolate(image, case.size, mode=case.mode, antialias=case.antialias)
    return lambda upstream: torch.autograd.grad(result, image, upstream, retain_graph=True)[0]


def check(case: Workload, gradient: Tensor, upstream: Tensor) -> None:
    """The first and last images, against torch in float64."""
    ends = [0, -1]
    got = gradient[ends].double()
    exact = backward(F.interpolate, case, torch.zeros_like(got))(upstream[ends].double())
    tolerance = torch.finfo(case.dtype).eps + 4e-6
    require((got - exact).abs().max() <= tolerance * exact.abs().max())


def beside_torch(case: Workload) -> Trial:
    image, upstreams = case.image(), gpu.cold_inputs(lambda: case.image(case.size))
    ours, theirs = (backward(f, case, image) for f in (tvr.interpolate, F.interpolate))
    check(case, ours(upstreams[0]), upstreams[0])
    return gpu.trial({OURS: ours, "torch": theirs}, upstreams, upstreams[0].nbytes + image.nbytes)


TABLES: Tables = {"images": each(beside_torch, images.load("cuda", NAMES.split()))}
