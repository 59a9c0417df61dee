"""The short cut in `resize` is taken only where nothing could tell."""

import pytest
import torch
from support import MODES, needs_torchscript, noise
from torch.fx.experimental.proxy_tensor import make_fx
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import tvresize_torch as tvr
from tvresize_torch._functions import eager

OP = torch.ops.tvresize.resize.default


def resize(image):
    return tvr.resize(image, (4, 5))


@pytest.mark.parametrize(("mode", "antialias"), MODES)
def test_the_short_cut_gives_the_ops_result(device, mode, antialias):
    image = noise((2, 3, 9, 14), device=device)
    result = eager.resize(image, 6, mode, None, antialias)
    assert torch.equal(result, OP(image, (6, 9), mode, antialias))


@pytest.mark.parametrize("base", [TorchFunctionMode, TorchDispatchMode])
def test_modes_see_the_public_op(base):
    image, seen = noise((3, 8, 8)), []

    def watch(self, func, types, args=(), kwargs=None):
        seen.append(func)
        return func(*args, **(kwargs or {}))

    hook = "__torch_function__" if base is TorchFunctionMode else "__torch_dispatch__"
    with type("Watcher", (base,), {hook: watch})():
        resize(image)
    assert OP in seen


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "tracer", [pytest.param("jit", marks=needs_torchscript), "make_fx", "pre_dispatch"]
)
def test_traced_graphs_hold_the_public_op(tracer):
    image = noise((3, 8, 8))
    if tracer == "jit":
        traced = torch.jit.trace(resize, image)
    else:
        traced = make_fx(resize, pre_dispatch=tracer == "pre_dispatch")(image)
    assert "tvresize" in traced.code
    assert "eager" not in traced.code
    assert traced(image.requires_grad_()).requires_grad


def test_a_meta_tensor_gets_its_shape():
    assert resize(torch.empty(2, 3, 8, 8, device="meta")).shape == (2, 3, 4, 5)
