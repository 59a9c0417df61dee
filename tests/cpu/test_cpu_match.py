"""The integer routes beside the real Pillow, torchvision and OpenCV. tests/c/fixed_point.c
compares them with each other, over far more kinds of job."""

import random

import numpy as np
import pytest
import torch
from PIL import Image
from support import libraries
from support.kernels import CPU_SETS, probe
from support.tensors import fenced, interleave, noise
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr

ROUTES = {"plain": "plain"} | {name: f"fixed_{name}" for name in CPU_SETS}


def matched(image, size, mode, antialias, match, route):
    out = image.new_zeros(len(image), *size)
    out = fenced(interleave(out) if image.stride(0) == 1 else out, at_end=True)
    with probe(route) as ran:
        tvr.resize(image, size, mode, antialias=antialias, match=match, out=out)
    assert ROUTES[route] in ran
    return out


def cases(seed, count=60):
    """Images and sizes. torchvision is wrong at a width of 1."""
    draw = random.Random(seed)
    for i in range(count):
        height, width, *size = (draw.randint(2, draw.choice([9, 70, 400])) for _ in range(4))
        size[0] = height if i % 7 == 0 else size[0]
        size[1] = width if i % 7 == 1 else size[1]
        image = noise((draw.choice([1, 3, 3, 4]), height, width), torch.uint8, seed=i)
        image = image // 128 * 255 if i % 2 else image
        if size != [height, width]:
            yield fenced(draw.choice([torch.clone, interleave])(image), at_end=i % 3 > 0), size


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "lanczos", "box", "hamming"])
def test_pillows_bytes(route, mode):
    resample = Image.Resampling[mode.upper()]
    for image, size in cases(mode):
        planes = [Image.fromarray(plane.numpy()).resize(size[::-1], resample) for plane in image]
        assert np.array_equal(matched(image, size, mode, True, "pillow", route), np.stack(planes))


@pytest.mark.skipif("avx2" not in CPU_SETS, reason="torchvision's bytes are those of its AVX2 code")
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("antialias", [True, False])
def test_torchvisions_bytes(route, mode, antialias):
    for image, size in cases(mode):
        expected = TF.resize(image, size, InterpolationMode(mode), antialias=antialias)
        result = matched(image, size, mode, antialias, "torchvision", route)
        assert torch.equal(result, expected)


@libraries.needs_opencvs_bytes
@pytest.mark.parametrize("cpu_set", CPU_SETS)
def test_opencvs_bytes(cpu_set):
    with probe(cpu_set) as ran:
        for image, size in cases("opencv", 300):
            out = image.new_zeros(len(image), *size)
            out = fenced(interleave(out) if image.stride(0) == 1 else out, at_end=True)
            tvr.resize(image, size, antialias=False, match="opencv", out=out)
            assert torch.equal(out, libraries.opencv(image, size, "bilinear"))
    assert ("two_taps_avx2" in ran) == (cpu_set != "portable")
