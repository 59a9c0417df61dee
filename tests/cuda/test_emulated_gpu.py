"""The CUDA planner and kernels, compiled for the CPU by tests/emulator."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support import ROOT

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="the real GPU runs these tests")


@pytest.mark.parametrize(
    "selection",
    [
        ["tests/cuda/test_cuda_kernels.py"],
        ["tests/cuda/test_every_kernel.py"],
        ["tests/cuda/test_volume_kernels.py"],
        ["tests/cuda/test_fixed_point_kernels.py"],
        ["tests/cuda/test_two_taps_kernel.py"],
        ["tests/functions/test_opencv.py", "-k", "not coarse and not graphs"],
        ["tests/core/test_non_finite.py", "-k", "large and (box or overflows)"],
        ["tests/core/test_holes.py"],
        ["tests/core/test_flat.py"],
        ["tests/core/test_numerics.py", "-k", "any_size and (uint8 or bfloat16) or keep_every_bit"],
        ["tests/functions/test_same_bytes.py", "-k", "tensors and large"],
        ["tests/functions/test_lookup.py", "-k", "large"],
        ["tests/functions/test_canvas.py", "-k", "large or int32"],
        ["tests/functions/test_patchify.py", "-k", "large"],
        ["tests/functions/test_batch.py", "-k", "(own_sizes or its_steps) and (uint8 or float32)"],
        ["tests/fuse/test_augmenting_operations.py"],
        ["tests/fuse/test_augmenting_recipes.py", "-k", "erasing or zeros"],
        ["tests/fuse/test_fused_tiles.py", "-k", "several_resizes"],
        ["tests/decode"],
        ["tests/loader"],
    ],
    ids=lambda selection: Path(selection[0]).stem,
)
def test_on_an_emulated_gpu(selection):
    emulate(selection)


@pytest.mark.parametrize("card", ["T4 with driver 525", "A100", "RTX 4090"])
def test_on_other_cards(card):
    emulate(["tests/cuda/test_other_cards.py"], card)


def test_tensor_cores_on_several_multiprocessors():
    emulate(["tests/cuda/test_fixed_point_kernels.py", "-k", "banded"], "part of an H100")


def emulate(selection, card=""):
    preload = str(ROOT / "build/emulator/libemulator.so")
    makefile = "tests/emulator/Makefile"  # locked, since several pytest workers may get here
    subprocess.run(["flock", makefile, "make", "-s", "-j4", "-f", makefile], cwd=ROOT, check=True)
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-x", "-m", "not gpu", *selection],
        cwd=ROOT,
        env={**os.environ, "LD_PRELOAD": preload, "TVRESIZE_EMULATED_GPU": card},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
