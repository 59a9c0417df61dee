"""The GPU's kernels for volumes and lines, on little data. compute-sanitizer runs this file."""

import math
import random

import pytest
import torch
from support import reference
from support.kernels import AS_LARGE, EMULATED, probe
from support.tensors import TUNED, fenced, interleave, noise

DEVICE = "cpu" if EMULATED else "cuda"
pytestmark = [] if EMULATED else [pytest.mark.gpu]
tuned = pytest.mark.parametrize("dtype", TUNED, ids=str)


def source(shape, dtype, last):
    values = noise(shape, dtype, DEVICE)
    values = interleave(values, len(shape) - 2) if last else values
    return fenced(values, at_end=shape[-1] % 2 == 0) if EMULATED else values


def resample(kernel, input, size, mode, antialias=False, transpose=False, last=None, force=None):
    sampling = (mode, antialias, "default", "floor", [], transpose, last)
    with probe(kernel if force is None else force) as ran:
        result = torch.ops.tvresize.resample(input, size, *sampling)
    assert ran - {"cuda.tables"} == {kernel}
    return result


def check(kernel, input, size, mode, antialias=False, transpose=False, **options):
    result = resample(kernel, input, size, mode, antialias, transpose, **options)
    values = input.cpu().double()
    exact = reference.resize_axes(values, size, mode, antialias, transpose)
    largest = values.abs()
    if transpose:
        largest = reference.resize_axes(values, size, mode, antialias, True, True)
    reference.assert_within_promise(result, exact, largest.max().item())
    return result


def assert_same_bits(first, second):
    assert torch.equal(reference.bits(first), reference.bits(second))


@tuned
@pytest.mark.parametrize(
    ("shape", "size", "mode"),
    [
        pytest.param((1, 2, 3, 4, 16), (5, 7, 32), "bilinear", id="vectors and words"),
        pytest.param((1, 3, 3, 2, 13), (2, 3, 9), "bicubic", id="elements"),
        pytest.param((1, 2, 3, 2, 90), (2, 3, 7), "bilinear", id="listed"),
        pytest.param((1, 3, 2, 1, 1400), (3, 2, 1000), "bilinear", id="stretches"),
        pytest.param((1, 136, 2, 2, 3), (3, 1, 5), "bilinear", id="slices"),
        pytest.param((1, 133, 2, 2, 3), (3, 1, 5), "bilinear", id="odd slices"),
        pytest.param((1, 127, 3, 1, 48), (2, 1, 8), "bilinear", id="too many lanes for words"),
        pytest.param((1, 2, 21, 25, 8), (2, 2, 3), "area", id="blocks of terms"),
        pytest.param((1, 40, 3, 2, 120), (2, 1, 2), "area", id="wide windows"),
        pytest.param((2, 9, 48), (100,), "bilinear", id="lines"),
    ],
)
def test_planes_first(dtype, shape, size, mode):
    results = [
        check("cuda.planes_first", source(shape, dtype, last), size, mode) for last in (False, True)
    ]
    assert_same_bits(*results)
    for last in (False, True):  # from one memory format to the other
        other = resample("cuda.planes_first", source(shape, dtype, last), size, mode, last=not last)
        assert_same_bits(other, results[0])


def test_planes_first_at_any_sizes_strides_and_formats():
    draw = random.Random(0)
    kinds = [("bilinear", False), ("bilinear", True), ("bicubic", False), ("area", False)]
    for _ in range(80):
        mode, antialias = draw.choice(kinds)
        dtype = draw.choice(TUNED)
        transpose = dtype.is_floating_point and draw.random() < 0.5
        depths = draw.sample(range(1, 8), 2)
        widths = [draw.choice([8, 24, 64, draw.randint(7, 70)]) for _ in "12"]
        sides, size = ((depths[i], draw.randint(1, 6), widths[i]) for i in (0, 1))
        channels, left = draw.choice([1, 2, 3, 4, 8, 20]), draw.choice([0, 0, 1, 8])
        shape = (draw.randint(1, 2), channels, *sides[:2], sides[2] + left)
        view = source(shape, dtype, draw.random() < 0.5)[..., left:]
        arguments = (size, mode, antialias, transpose)
        result = check("cuda.planes_first", view, *arguments, last=draw.random() < 0.5)
        assert_same_bits(
            result[-1], resample("cuda.planes_first", view[-1].contiguous(), *arguments)
        )


@tuned
@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((2, 3, 3, 4, 5), (7, 9, 11)),
        ((1, 1, 9, 14, 40), (2, 5, 3)),
        ((1, 2, 1, 2, 1), (2, 3, 4)),
        ((1, 2, 3, 4, 5), (5, 4, 5)),
        pytest.param((1, 3, 2, 2, 2), (1, 1, 1), id="one voxel"),
    ],
    ids=str,
)
def test_trilinear_has_the_same_bits_without_tables(dtype, last, shape, size):
    arguments = (source(shape, dtype, last), size, "bilinear")
    assert_same_bits(
        check("cuda.trilinear", *arguments, force=""), resample("cuda.planes_first", *arguments)
    )


@pytest.mark.skipif(EMULATED, reason="it takes many threads")
@pytest.mark.parametrize("shape", [(3, 7, 9, 9, 9), (11, 17, 40, 30, 20)], ids=str)
def test_trilinear_with_several_volumes_in_a_thread(shape):
    arguments = (source(shape, torch.float16, False), (35, 37, 39), "bilinear")
    assert_same_bits(
        resample("cuda.trilinear", *arguments), resample("cuda.planes_first", *arguments)
    )


@pytest.mark.parametrize("kernel", ["cuda.planes_first", "cuda.trilinear"])
def test_trilinear_does_not_read_what_has_no_weight(kernel):
    volume = source((1, 1, 6, 6, 6), torch.float32, False)
    expected = volume[..., 1::3, 1::3, 1::3].clone()
    volume.fill_(math.nan)[..., 1::3, 1::3, 1::3] = expected
    assert torch.equal(resample(kernel, volume, (2, 2, 2), "bilinear"), expected)


@pytest.mark.parametrize(
    ("kernel", "size"),
    [("cuda.rows_first", (50, 70)), ("cuda.rows_first", (31, 40)), ("cuda.columns_first", (5, 2))],
)
def test_images_in_area(kernel, size):
    check(kernel, source((1, 2, 37, 48), torch.float32, False), size, "area")


@pytest.mark.parametrize("kernel", ["cuda.general", "cuda.block_per_output"])
@pytest.mark.parametrize("transpose", [False, True])
def test_volumes_in_float64(kernel, transpose):
    volume = source((1, 2, 9, 4, 5), torch.float64, True)
    check(kernel, volume, (2, 3, 3), "bicubic", True, transpose)


def test_windows_too_large_for_planes_first():
    check(
        "cuda.block_per_output",
        source((1, 1, 40, 40, 3), torch.uint8, False),
        (1, 1, 2),
        "area",
        force="",
    )


@pytest.mark.parametrize("channels", [1, 2, 16])
@pytest.mark.parametrize("width", [7, 128])
def test_gather(channels, width):
    volume = source((2, channels, 3, 4, 20), torch.uint8, True)
    check("cuda.gather", volume, (5, 3, width), "nearest-exact")


@pytest.mark.parametrize("dtype", [*TUNED, torch.float64, torch.int32], ids=str)
@pytest.mark.parametrize("leading", [(1, 2), (2, 11), (5, 1)], ids=str)
def test_lines_have_the_same_bits_without_tables(dtype, leading):
    lines = source((*leading, 150), dtype, False)
    with_tables = "cuda.planes_first" if dtype in TUNED else "cuda.general"
    cases = [(mode, False) for mode in ("bilinear", "bicubic", "area")]
    if dtype.is_floating_point:
        cases += [(mode, True) for mode in ("bilinear", "area", "nearest")]
    for mode, transpose in cases:
        for size in [(37,), (200,)]:
            arguments = (lines, size, mode, False, transpose)
            result = check("cuda.line", *arguments, force="")
            assert_same_bits(result, resample(with_tables, *arguments, force=AS_LARGE))


def test_a_volume_that_keeps_its_depth_is_images():
    whole = source((2, 3, 5, 6, 7), torch.float32, False)
    for volume in [whole, interleave(whole, 3), whole[:, :, 1:], whole[:1, :, 1:]]:
        result = check("cuda.direct", volume, (volume.shape[2], 9, 4), "bicubic")
        planes = resample("cuda.direct", volume.transpose(1, 2), (9, 4), "bicubic")
        assert_same_bits(result, planes.transpose(1, 2))
