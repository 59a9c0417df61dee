"""Each family's largest plans fit the card, and give the right values there.

test_emulated_gpu.py runs this for cards that allow less than Hopper does. The emulator aborts at a
launch that asks for more shared memory or longer arguments than its card has.
"""

import os

import pytest
import torch
import torch.nn.functional as F
from support import reference
from support.kernels import EMULATED, probe
from support.tensors import interleave, noise
from torchvision.transforms.v2 import functional as v2

import tvresize_torch as tvr

DEVICE = "cpu" if EMULATED else "cuda"
pytestmark = [] if EMULATED else [pytest.mark.gpu]

# Wide rows, wide windows and many channels fill the most shared memory.
SHAPES = [
    ((1, 3, 24, 2100), (40, 2300)),
    ((1, 4, 90, 4000), (17, 700)),
    ((1, 3, 420, 1500), (14, 50)),
    ((2, 67, 20, 70), (13, 45)),
]


@pytest.mark.parametrize(
    "family", ["rows_first", "columns_first", "tile", "direct", "block_per_output", "general"]
)
def test_floating_families(family):
    reached = set()
    for shape, size in SHAPES[2:3] if family == "block_per_output" else SHAPES:
        image = interleave(noise(shape, device=DEVICE))
        with probe(f"cuda.{family}") as ran:
            result = tvr.resize(image, size, "bicubic")
        reference.assert_resized(result, image, "bicubic", True)
        reached |= ran
    assert f"cuda.{family}" in reached


@pytest.mark.parametrize("family", ["rows_first", "banded", "integer", "gather"])
def test_integer_families(family):
    mode = v2.InterpolationMode.NEAREST if family == "gather" else v2.InterpolationMode.BICUBIC
    reached = set()
    for shape, size in SHAPES:
        image = interleave(noise(shape, torch.uint8))
        with probe(f"cuda.{family}") as ran:
            result = tvr.resize(image.to(DEVICE), size, mode, match="torchvision")
        assert torch.equal(result.cpu(), v2.resize(image, size, mode))
        reached |= ran
    if family != "banded" or EMULATED:
        is_turing = os.environ.get("TVRESIZE_EMULATED_GPU", "").startswith("T4")
        assert (f"cuda.{family}" in reached) is not (family == "banded" and is_turing)


@pytest.mark.parametrize(
    ("family", "shape", "size"),
    [
        ("line", (1, 2, 3000), (4100,)),
        ("planes_first", (2, 40, 3000), (1700,)),
        ("planes_first", (1, 2, 5, 9, 2100), (8, 7, 2500)),
        ("trilinear", (1, 3, 9, 20, 40), (5, 11, 17)),
    ],
)
def test_lines_and_volumes(family, shape, size):
    input, mode = noise(shape, device=DEVICE), "linear" if len(size) == 1 else "trilinear"
    with probe(f"cuda.{family}") as ran:
        result = tvr.interpolate(input, size, mode=mode)
    assert f"cuda.{family}" in ran
    exact = F.interpolate(input.cpu().double(), size, mode=mode)
    reference.assert_within_promise(result, exact, input.abs().max().item())


def test_a_batch_whose_descriptors_exceed_one_launchs_arguments():
    images = [noise((3, 9 + i % 7, 8 + i % 5), torch.uint8, seed=i) for i in range(150)]
    results = tvr.resize_batch([image.to(DEVICE) for image in images], (6, 7), match="torchvision")
    for result, image in zip(results, images, strict=True):
        assert torch.equal(result.cpu(), v2.resize(image, (6, 7)))
