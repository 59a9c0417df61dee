"""The gradient of `interpolate` on the GPU, beside torch's."""

from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

import tvresize_torch as tvr

from . import measure, workloads
from .measure import OURS, Row
from .workloads import Workload

CASES = [
    "features-up",
    "features-up-cl",
    "logits-up",
    "float-bilinear",
    "half-bicubic",
    "features-nearest",
]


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
    if not (got - exact).abs().max() <= tolerance * exact.abs().max():
        raise SystemExit(f"{case.name}: the gradient is wrong")


def measure_case(case: Workload) -> Row:
    image = case.image()
    nbytes = case.image(case.size).nbytes
    upstreams = measure.cold_inputs(lambda: case.image(case.size), nbytes)
    ours, theirs = (backward(f, case, image) for f in (tvr.interpolate, F.interpolate))
    check(case, ours(upstreams[0]), upstreams[0])
    calls = {OURS: measure.rotating(ours, upstreams), "torch": measure.rotating(theirs, upstreams)}
    return measure.gpu_row(case.name, calls, (nbytes + image.nbytes) / measure.copy_rate())


def run(wanted: Callable[[str], bool]) -> Iterator[Row]:
    cases = {case.name: case for case in workloads.load("cuda")}
    for name in filter(wanted, CASES):
        yield measure_case(cases[name])
