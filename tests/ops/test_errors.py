"""The documented exception types, from ops that are called by hand and from other devices."""

import subprocess
import sys

import pytest
import torch
from support import ROOT
from support.tensors import noise

import tvresize_torch as tvr
from tvresize_torch._ops import library

ops = torch.ops.tvresize
MODE = ("bilinear", True)
NO_STEPS = (None, None, None, None, None, torch.float32, False, "CHW")

CALLS = {
    "resize": lambda x, size: ops.resize(x, size),
    "with a gradient": lambda x, size: ops.resize(x.requires_grad_(), size),
    "resize_nearest": lambda x, size: ops.resize_nearest(x, size),
    "resample": lambda x, size: ops.resample(x, size, *MODE, "default", "floor", [], False),
    "resample_nd": lambda x, size: ops.resample_nd(x, size, *MODE, "default", "floor", [], False),
    "resize_list": lambda x, size: ops.resize_list([x], size, *MODE, "CHW", None),
    "resize_batch": lambda x, size: ops.resize_batch([x], size, *MODE, "CHW"),
    "preprocess": lambda x, size: ops.preprocess([x], size, 0, *MODE, *NO_STEPS),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_op_raises_the_documented_types(device, call):
    with pytest.raises(ValueError, match=r"^(image 0: )?size must"):
        call(noise((3, 8, 8), device=device), (0, 4))
    with pytest.raises(torch.OutOfMemoryError, match=f"^{device.upper()} out of memory"):
        call(noise((3, 8, 8), device=device), (1 << 24, 1 << 24))


@pytest.mark.parametrize(
    "function", [tvr.resize, tvr.resize_batch, tvr.preprocess, tvr.interpolate]
)
def test_the_functions_do_so_in_inference_mode(function):
    with torch.inference_mode(), pytest.raises(ValueError, match=r"^(image 0: )?input: dtype"):
        function(torch.zeros(1, 3, 8, 8, dtype=torch.complex64), (4, 4))


@pytest.mark.parametrize("kind", ["XPU", "MPS"])
def test_other_gpus_are_told_what_is_supported(kind):
    keys, image = torch.DispatchKeySet(getattr(torch.DispatchKey, kind)), noise((3, 8, 8))
    for op, *arguments in [(library.resize, image, (4, 4)), (library.correlate, image, image)]:
        with pytest.raises(NotImplementedError, match=f"NVIDIA GPUs, not {kind} tensors"):
            op.redispatch(keys, *arguments)


def test_so_is_rocm_whose_cpu_tensors_work():
    script = """
import torch, torchvision, torch.distributed.tensor
torch.version.hip = "7.0"
import tvresize_torch as tvr
print(tvr.resize(torch.ones(1, 2, 2), 1).item())
keys = torch.DispatchKeySet(torch.DispatchKey.CUDA)
torch.ops.tvresize.resize.default.redispatch(keys, torch.ones(1, 2, 2), (1, 1))
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert run.stdout == "1.0\n"
    assert run.stderr.startswith("Traceback")  # and no warning
    assert "NVIDIA GPUs, not ROCm tensors" in run.stderr
