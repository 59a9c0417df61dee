"""The functions skip parts of torch's dispatcher, but only where nothing could tell."""

import pytest
import torch
from support.graphs import needs_torchscript
from support.tensors import MODES, interleave, noise
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import tvresize_torch as tvr

OP = torch.ops.tvresize.resize.default


def resize(image):
    return tvr.resize(image, (4, 5))


@pytest.mark.parametrize(("mode", "antialias"), MODES)
def test_resize_gives_the_ops_result(device, mode, antialias):
    image = noise((2, 3, 9, 14), device=device)
    result = tvr.resize(image, 6, mode, None, antialias)
    assert torch.equal(result, OP(image, (6, 9), mode, antialias))


def interpolate(image):
    return tvr.interpolate(image[None], (4, 5), mode="bilinear")


@pytest.mark.parametrize("arrange", [torch.clone, interleave])
@pytest.mark.parametrize(
    "arguments",
    [
        ((7, 20), None, "nearest", None, None, False),
        (None, 1.7, "nearest-exact", None, None, False),
        (None, [1.7, 0.6], "bilinear", False, None, False),
        (None, (1.7, 2), "bicubic", None, True, True),
        (6, None, "bicubic", True, None, False),
    ],
    ids=str,
)
def test_interpolate_gives_the_dispatchers_result_and_gradient(device, arguments, arrange):
    image = arrange(noise((2, 3, 9, 14), device=device)).requires_grad_()
    direct = tvr.interpolate(image, *arguments)
    with forward_ad.dual_level():  # which sends every call through the dispatcher
        dispatched = tvr.interpolate(image, *arguments)
    upstream = arrange(noise(direct.shape, device=device))
    gradients = [torch.autograd.grad(result, image, upstream)[0] for result in (direct, dispatched)]
    for ours, expected in [(direct, dispatched), gradients]:
        assert torch.equal(ours, expected)
        assert ours.stride() == expected.stride()


def test_a_remembered_size_does_not_excuse_an_equal_float():
    image = noise((1, 1, 3, 3))
    tvr.interpolate(image, (4, 4))
    with pytest.raises(TypeError, match="size takes integers"):
        tvr.interpolate(image, (4, 4.0))


def test_a_mode_that_starts_after_the_forward_pass_sees_the_public_op():
    result = interpolate(image := noise((3, 8, 8)).requires_grad_())
    traced = make_fx(lambda upstream: torch.autograd.grad(result, image, upstream))(result.detach())
    assert "tvresize.resample" in traced.code


@pytest.mark.parametrize(
    ("function", "op"), [(resize, OP), (interpolate, torch.ops.tvresize.resample.default)]
)
@pytest.mark.parametrize("base", [TorchFunctionMode, TorchDispatchMode])
def test_modes_see_the_public_op(base, function, op):
    image, seen = noise((3, 8, 8)), []

    def watch(self, func, types, args=(), kwargs=None):
        seen.append(func)
        return func(*args, **(kwargs or {}))

    hook = "__torch_function__" if base is TorchFunctionMode else "__torch_dispatch__"
    with type("Watcher", (base,), {hook: watch})():
        function(image)
    assert op in seen


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "tracer", [pytest.param("jit", marks=needs_torchscript), "make_fx", "pre_dispatch"]
)
@pytest.mark.parametrize("function", [resize, interpolate])
def test_traced_graphs_hold_the_public_op(tracer, function):
    image = noise((3, 8, 8))
    if tracer == "jit":
        traced = torch.jit.trace(function, image)
    else:
        traced = make_fx(function, pre_dispatch=tracer == "pre_dispatch")(image)
    assert "tvresize" in traced.code
    assert traced(image.requires_grad_()).requires_grad


@pytest.mark.parametrize("function", [resize, interpolate])
def test_an_inference_tensor_records_nothing(function):
    with torch.inference_mode():
        image = noise((3, 8, 8)).requires_grad_()
    assert not function(image).requires_grad


@pytest.mark.parametrize("function", [resize, interpolate])
def test_nor_does_inference_mode_with_gradients_enabled(function):
    image = noise((3, 8, 8)).requires_grad_()
    with torch.inference_mode(), torch.enable_grad():
        assert function(image).requires_grad == OP(image, (4, 5)).requires_grad is False


def test_a_meta_tensor_gets_its_shape():
    assert resize(torch.empty(2, 3, 8, 8, device="meta")).shape == (2, 3, 4, 5)


def test_a_remembered_call_is_not_mistaken_for_another():
    image = noise((1, 1, 4, 4))
    assert tvr.interpolate(image, (2, 2)).shape == (1, 1, 2, 2)
    assert tvr.interpolate(image, None, (2, 2)).shape == (1, 1, 8, 8)
    with pytest.raises(ValueError, match="exactly one"):
        tvr.interpolate(image, (2, 2), (2, 2))
    size = torch.tensor([3, 3])
    assert tvr.interpolate(image, size).shape == (1, 1, 3, 3)
    assert tvr.interpolate(image, size.add_(2)).shape == (1, 1, 5, 5)


class Watched(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        if getattr(func, "namespace", None) == "tvresize":
            raise LookupError
        return super().__torch_function__(func, types, args, kwargs)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, wrap: tvr.resize_batch([x, wrap(x)], 4),
        lambda x, wrap: tvr.preprocess([x, wrap(x)], 4),
        lambda x, wrap: tvr.preprocess([x], 4, lookup=wrap(torch.zeros(256))),
        lambda x, wrap: tvr.preprocess([x], 4, out=wrap(torch.zeros(1, 3, 4, 4))),
        lambda x, wrap: tvr.resize(x, 4, out=wrap(x.new_zeros(3, 4, 4))),
        lambda x, wrap: tvr.correlate(x.float(), wrap(torch.ones(2))),
    ],
)
def test_a_subclass_sees_the_op_from_any_argument(call):
    with pytest.raises(LookupError):
        call(noise((3, 8, 8), torch.uint8), lambda tensor: tensor.as_subclass(Watched))
