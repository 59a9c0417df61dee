"""torch's own `OpInfo` samples, through all of torch that lies above our kernels."""

import functools
import itertools
import os
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from support.kernels import probe
from support.tensors import noise
from test_differential import check_tensor_call
from torch.autograd import forward_ad
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint

import tvresize_torch as tvr
from tvresize_torch import _C

pytestmark = [
    pytest.mark.usefixtures("any_size"),
    pytest.mark.filterwarnings("ignore:.*(is deprecated|performance drop)"),
]

# In a process of its own, because the import changes torch's and hypothesis's settings for good.
SAVE_SAMPLES = """
import sys, torch
from torch.testing._internal.common_methods_invocations import op_db
samples = [
    (info.name, sample.input, sample.args, sample.kwargs)
    for info in op_db if "interpolate" in info.name or "upsample" in info.name
    for dtype in info.supported_dtypes(sys.argv[1])
    for sample in info.reference_inputs("cpu", dtype)
]
torch.save(samples, sys.argv[2])
"""


def call_sample(name, arguments, named, image):
    if name.startswith("nn.functional."):
        return getattr(F, name.removeprefix("nn.functional."))(image, *arguments, **named)
    # An op by itself. While `enable` is on, it is treated as if `interpolate` had called it.
    if "_tvresize_attempt" in F.interpolate.__code__.co_names:
        _C.open_gate()
    try:
        return getattr(torch.ops.aten, name)(image, *arguments, **named)
    finally:
        _C.close_gate()


@functools.cache
def load(device, folder):
    saved = folder / f"samples_{device}.pt"
    no_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}  # the import would start one
    subprocess.run([sys.executable, "-c", SAVE_SAMPLES, device, saved], env=no_gpu, check=True)
    return [
        (functools.partial(call_sample, name, arguments, named), image.detach())
        for name, image, arguments, named in torch.load(saved, device, weights_only=False)
    ]


@pytest.fixture
def samples(device, tmp_path_factory):
    pytest.importorskip("expecttest")  # which torch's samples import
    return load(device, tmp_path_factory.getbasetemp())


def picks(call):
    name, _, named = call.args
    return "nearest" in named.get("mode", name)


def test_values_and_gradients_with_and_without_autocast(samples, device):
    fates = []
    for (call, image), autocast in itertools.product(samples, (False, True)):
        if call.args[0].startswith("nn.functional."):
            image = image.detach().requires_grad_(image.is_floating_point())
            fates.append(
                check_tensor_call(call, image, picks(call), (device, autocast, False), call)
            )
    assert fates.count("taken") > 200


def like(tensor):
    return noise(tensor.shape, tensor.dtype, tensor.device)


def layout(tensor):
    return tensor.dtype, tensor.shape, tensor.stride()


def is_close(got, expected):
    """By torch's tolerance for float32."""
    return torch.allclose(got, expected.float(), rtol=1.3e-6, atol=1e-5)


def value(call, image):
    return call(image)


def gradient(call, image):
    result = call(image.requires_grad_())
    return torch.autograd.grad(result, image, like(result))


def second_gradient(call, image):
    result = call(image.requires_grad_())
    upstream = like(result).requires_grad_()
    (first,) = torch.autograd.grad(result, image, upstream, create_graph=True)
    return first, torch.autograd.grad(first, upstream, like(first))


def forward_mode(call, image):
    with forward_ad.dual_level():
        return tuple(forward_ad.unpack_dual(call(forward_ad.make_dual(image, like(image)))))


def vmapped(call, image):
    return torch.vmap(call)(torch.stack([image, like(image)]))


def vmapped_gradient(call, image):
    upstream = like(call(image))
    return vmapped(torch.func.grad(lambda x: call(x).mul(upstream).sum()), image)


def checkpointed(call, image):
    return gradient(lambda x: checkpoint(lambda y: call(y.sin()), x, use_reentrant=False), image)


@pytest.mark.parametrize(
    "use", [value, gradient, second_gradient, forward_mode, vmapped, vmapped_gradient, checkpointed]
)
def test_each_use_gives_torchs_result(use, samples):
    ours = 0
    for call, image in samples:
        if image.dtype != torch.float32:
            continue
        image = image / image.abs().max()
        try:
            expected = use(call, image.clone())
        except NotImplementedError:  # an op that has no such derivative
            continue
        with tvr.enable(), probe() as ran:
            result = use(call, image.clone())
        # torch's float32 places its samples less precisely than we do.
        precise = use(call, image.double()) if ran and not picks(call) else expected
        for got, theirs, exact in zip(*map(tree_leaves, (result, expected, precise)), strict=True):
            assert layout(got) == layout(theirs), call
            assert is_close(got, theirs) or is_close(got, exact), call
        ours += bool(ran)
    assert ours > 100
