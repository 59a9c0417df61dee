"""Autograd sees torch's own ops, whichever kernel runs."""

import contextlib
import functools

import pytest
import torch
import torch.nn.functional as F
from support.tensors import noise
from torch.utils.checkpoint import checkpoint
from torchvision.transforms.v2 import functional as v2

import tvresize_torch as tvr

pytestmark = pytest.mark.usefixtures("any_size")

FILTERS = [(1, "linear"), (2, "bilinear"), (2, "bicubic"), (3, "trilinear")]
MODES = FILTERS + [(axes, mode) for axes in (1, 2, 3) for mode in ("area", "nearest")]


def features(axes, device):
    return noise((2, 3, *(4, 6, 8)[-axes:]), device=device).requires_grad_()


@pytest.mark.parametrize("on", ["forward", "backward"])
@pytest.mark.parametrize(("axes", "mode"), MODES)
def test_a_checkpoint_may_span_the_switch(axes, mode, on, device):
    def block(x):
        larger = F.interpolate(x.sin(), scale_factor=2, mode=mode)
        return F.interpolate(larger.cos(), x.shape[2:], mode=mode).exp()

    def switch(during):
        return tvr.enable() if during == on else contextlib.nullcontext()

    image = features(axes, device)
    expected = torch.autograd.grad(block(image).sum(), image)
    with switch("forward") as forward_calls:
        result = checkpoint(block, image, use_reentrant=False)
    with switch("backward") as backward_calls:
        torch.testing.assert_close(torch.autograd.grad(result.sum(), image), expected)
    assert (forward_calls or backward_calls).taken


@pytest.mark.parametrize("strides", [(3, 1, 0, 0), (1440, 1, 3, 60), (1440, 1, 72, 3)], ids=str)
@pytest.mark.parametrize(
    "resize",
    [
        *[functools.partial(F.interpolate, mode=mode) for mode in ("bilinear", "bicubic", "area")],
        v2.resize,
    ],
    ids=["bilinear", "bicubic", "area", "torchvision"],
)
def test_a_gradient_has_torchs_strides(resize, strides, device):
    image = noise((2, 3, 16, 16), device=device).requires_grad_()
    upstream = noise((2880,), device=device).as_strided((2, 3, 20, 24), strides)

    def gradient():
        return torch.autograd.grad(resize(image, (20, 24)), image, upstream)[0]

    expected = gradient()
    with tvr.enable() as calls:
        torch.testing.assert_close(gradient(), expected, check_stride=True)
    assert calls.taken.total() == 1


@pytest.mark.parametrize(
    ("size", "shape"), [([9, 9], [2, 3, 6, 8]), ([6, 8], [2, 4, 3, 4]), ([6, 8], [2, 3, 0, 4])]
)
def test_a_gradient_that_does_not_fit_gets_torchs_error(size, shape, device):
    def error():
        with pytest.raises(RuntimeError) as raised:
            torch.ops.aten.upsample_bilinear2d_backward(features(2, device), size, shape, False)
        return str(raised.value)

    expected = error()
    with tvr.enable():
        assert error() == expected


class Undefined(torch.autograd.Function):
    """Gives its input no gradient."""

    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, grad):
        return None


@pytest.mark.parametrize("resize", [F.interpolate, v2.resize, tvr.interpolate, tvr.resize])
def test_an_undefined_gradient_stays_undefined(resize, device):
    image = features(2, device)
    with tvr.enable():
        Undefined.apply(resize(image, (12, 16))).sum().backward()
    assert image.grad is None
