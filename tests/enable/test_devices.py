"""Devices that cannot run our kernels, and calls that they have no memory for."""

import os
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from support import ROOT

import tvresize_torch as tvr
from tvresize_torch import _C, capi

LARGE = _C.Call((16, 256, 64, 64), (4096, 64, 1), (128, 128), (), 2, False, capi.Dtype.FLOAT32, 0)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no driver")
def test_a_missing_driver_is_found_before_any_launch():
    """To CUDA, that is the oldest driver of all."""
    reason = "driver too old" if capi.cuda_architectures() else "no kernels for this GPU"
    assert _C.judge_device(0) == LARGE.against_torchvision() == reason


# The driver then ignores compiled code. With no PTX either, the GPU is one that we were not built
# for. torch's kernels are as unusable there, so only its allocator is used.
NOT_BUILT_FOR = """
import torch, tvresize_torch as tvr
calls = tvr.enable()
image = torch.empty(16, 256, 64, 64, device="cuda")
for call in [lambda: tvr.resize(image, 128), lambda: tvr.correlate(image, image[0, 0, :3, :3])]:
    try:
        call()
    except RuntimeError as error:
        print(error)
print(tvr._C.judge_device(0))
"""


@pytest.mark.gpu
def test_a_gpu_without_our_code_gets_one_clear_error():
    environment = os.environ | {"CUDA_FORCE_PTX_JIT": "1", "CUDA_DISABLE_PTX_JIT": "1"}
    command = [sys.executable, "-c", NOT_BUILT_FOR]
    run = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    *errors, verdict = run.stdout.splitlines() or [run.stderr]
    assert verdict == "no kernels for this GPU"
    assert len(errors) == 2 and errors[0] == errors[1]
    assert errors[0].startswith("this GPU cannot run") and "TORCH_CUDA_ARCH_LIST" in errors[0]


def test_an_untuned_cpu_is_left_to_torch():
    program = """if True:
        import torch, tvresize_torch as tvr
        calls = tvr.enable()
        torch.nn.functional.interpolate(torch.ones(1, 64, 32, 32), 64, mode="bilinear")
        assert calls.passed == {("interpolate", "untuned device"): 1}
    """
    environment = os.environ | {"ATEN_CPU_CAPABILITY": "default"}
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=environment, check=True)


@pytest.mark.gpu
def test_running_out_of_memory_raises_torchs_error_both_ways():
    small = torch.ones(1, 64, 8, 8, device="cuda")
    backward = torch.ops.aten.upsample_bilinear2d_backward
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties().total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 2**28) / total)
    try:
        with tvr.enable():
            with pytest.raises(torch.OutOfMemoryError, match="Tried to allocate"):
                F.interpolate(small, 4096, mode="bilinear")
            with pytest.raises(torch.OutOfMemoryError, match="Tried to allocate"):
                backward(small, [8, 8], [1, 64, 4096, 4096], False)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
