"""The GPU's kernel for `match="opencv"` in each of its forms, beside the real cv2.

test_emulated_gpu.py runs these again where there is no GPU, and compute-sanitizer runs them too.
"""

import pytest
import torch
from support import libraries
from support.kernels import EMULATED, probe
from support.tensors import fenced, interleave, noise, transpose

import tvresize_torch as tvr

DEVICE = "cpu" if EMULATED else "cuda"
pytestmark = [libraries.needs_opencvs_bytes] + ([] if EMULATED else [pytest.mark.gpu])
OPENCV = {"antialias": False, "match": "opencv"}


def source(shape, arrange=interleave):
    """It fills its allocation, and in the emulator lies against an unreadable page."""
    image = arrange(noise(shape, torch.uint8, DEVICE))
    return fenced(image, at_end=shape[-1] % 2 == 1) if EMULATED else image


def check(image, size, forced=""):
    """Alone, in a batch, and converted to planes: a kernel is compiled or planned for each."""
    expected = libraries.opencv(image.cpu(), size, "bilinear")
    table = noise((image.shape[1], 256), torch.float16)
    with probe(forced) as ran:
        alone = tvr.resize(image, size, **OPENCV)
        batch = tvr.resize_batch(list(image), size, **OPENCV)
        converted = tvr.preprocess(image, size, lookup=table, **OPENCV)
    assert ran == {"cuda.two_taps"}
    assert torch.equal(alone.cpu(), expected)
    assert torch.equal(torch.stack(batch).cpu(), expected)
    channels = torch.arange(len(table))[:, None, None]
    assert torch.equal(converted.cpu(), table[channels, expected.long()])


# Stages hold all rows up to a ratio of 2, then two for each output, or one at 3. Beyond a ratio of
# 8 along the rows, the source is read where it lies.
@pytest.mark.parametrize("down", [0.1, 0.7, 1, 1.5, 2, 2.4, 3, 9])
@pytest.mark.parametrize("across", [0.3, 1.5, 2, 7.9, 8.5])
def test_ratios(down, across):
    check(source((2, 3, round(30 * down), round(140 * across))), (30, 140))


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 96, 127])
@pytest.mark.parametrize("arrange", [torch.clone, interleave, transpose])
@pytest.mark.parametrize(("old", "new"), [((9, 13), (14, 36)), ((14, 38), (7, 19))], ids=str)
def test_layouts(channels, arrange, old, new):
    check(source((2, channels, *old), arrange), new)


@pytest.mark.parametrize("height", [60, 290, 570, 700])
def test_tiles_of_many_stages(height):
    """So many strips that each is cut into few tiles."""
    check(source((40 if EMULATED else 2400, 1, height, 77)), (190, 52))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float64], ids=str)
def test_lookups_of_each_size(dtype):
    image, table = source((2, 3, 20, 31)), noise((256,), dtype)
    result = tvr.preprocess(image, (13, 40), channels=(2, 1, 0), lookup=table, **OPENCV)
    expected = libraries.opencv(image.cpu(), (13, 40), "bilinear").flip(1)
    assert torch.equal(result.cpu(), table[expected.long()])


@pytest.mark.parametrize("family", ["rows_first", "banded", "integer", "tile", "general"])
def test_no_other_family_takes_it(family):
    check(source((2, 3, 70, 90)), (50, 64), f"cuda.{family}")
