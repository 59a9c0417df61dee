"""`torch.use_deterministic_algorithms(True)` on a GPU, where our own op takes calls."""

import contextlib

import pytest
import torch
import torch.nn.functional as F
from support.reference import assert_resized, assert_transposed
from support.tensors import interleave, noise
from torch.utils.checkpoint import checkpoint
from torchvision.transforms.v2 import functional as v2

import tvresize_torch as tvr

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("deterministic")]

MODES = [(1, "linear"), (2, "bilinear"), (2, "bicubic"), (3, "trilinear")]
MODES += [(axes, "area") for axes in (1, 2, 3)]


def features(axes, dtype=torch.float32):
    return noise((2, 20, *(5, 9, 7)[-axes:]), dtype, "cuda")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("mode", "antialias"), [(m, a) for m in ("bilinear", "bicubic") for a in (False, True)]
)
def test_the_gradient_is_ours_at_any_size(mode, antialias, dtype):
    image, calls = noise((1, 2, 9, 7), dtype, "cuda").requires_grad_(), tvr.enable()
    result = F.interpolate(image, (4, 12), mode=mode, antialias=antialias)
    upstream = torch.randn_like(result)
    result.backward(upstream)
    assert calls.taken == {"interpolate": 1}
    assert_resized(result, image, mode, antialias)
    assert_transposed(image.grad, upstream, (9, 7), mode, antialias)


@pytest.mark.parametrize(("axes", "mode"), MODES)
def test_it_repeats_also_for_a_subclass_and_after_disable(axes, mode):
    class Tagged(torch.Tensor):
        pass

    image = features(axes).requires_grad_()
    with tvr.enable() as calls:
        results = [F.interpolate(x, 12, mode=mode) for x in (image, image.as_subclass(Tagged))]
    upstream = torch.randn_like(results[0])
    first, second = (torch.autograd.grad(result, image, upstream)[0] for result in results)
    assert calls.taken == {"interpolate": 2} and type(results[1]) is Tagged
    assert torch.equal(first, second)


def test_torchvision_gets_it_too():
    image, calls = features(2).requires_grad_(), tvr.enable()
    result = v2.resize(image, [4, 12])
    upstream = torch.randn_like(result)
    result.backward(upstream)
    assert calls.taken == {"torchvision": 1}
    assert_transposed(image.grad, upstream, (9, 7), "bilinear", True)


@pytest.mark.parametrize("gradient", [False, True])
@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize(("axes", "mode"), [*MODES, (2, "nearest")])
def test_float16_gets_torchs_dtype_and_strides(axes, mode, autocast, gradient):
    image = interleave(features(axes, torch.float16), axes).requires_grad_(gradient)
    with torch.autocast("cuda", enabled=autocast):
        theirs = F.interpolate(image, 12, mode=mode)
        assert tvr.interpolate(image, 12, mode=mode).dtype == theirs.dtype
        with tvr.enable():
            results = [F.interpolate(image, 12, mode=mode) for _ in range(2)]
    for ours in results:
        assert (ours.dtype, ours.stride()) == (theirs.dtype, theirs.stride())


@pytest.mark.parametrize(("axes", "mode"), MODES)
def test_a_checkpoint_may_be_recomputed_after_disable(axes, mode):
    def block(x):
        return F.interpolate(x.sin(), 12, mode=mode).cos()

    image, gradients = features(axes).requires_grad_(), []
    for backward_switch in (tvr.enable, contextlib.nullcontext):
        with tvr.enable():
            result = checkpoint(block, image, use_reentrant=False)
        with backward_switch():
            gradients += torch.autograd.grad(result.mean(), image)
    torch.testing.assert_close(*(gradient * result.numel() for gradient in gradients))
