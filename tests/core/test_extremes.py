"""Extreme ratios, sides and counts."""

import pytest
import torch
from support import reference
from support.tensors import FILTERS, interleave, noise

import tvresize_torch as tvr

pytestmark = pytest.mark.every_plan

op = torch.ops.tvresize.resize


def assert_resizes(image, size, mode="bilinear", antialias=True):
    result = tvr.resize(image, size, mode, antialias=antialias)
    assert result.shape == (*image.shape[:-2], *size)
    reference.assert_resized(result, image, mode, antialias)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.float32], ids=str)
@pytest.mark.parametrize(("mode", "antialias"), FILTERS)
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((1, 3, 941, 941), (10, 10)),
        ((1, 1, 2000, 1500), (1, 1)),
        ((1, 3, 3, 40_000), (2, 7)),
        ((1, 1, 300_000, 2), (3, 5)),
        ((1, 2, 2, 3), (700, 900)),
        ((1, 3, 1500, 8), (5, 600)),
        ((1, 16, 700, 300), (3, 2)),
    ],
)
def test_extreme_ratios(device, dtype, mode, antialias, shape, size):
    # Noise averages to nothing. A bright, nearly flat image makes rounding errors add up instead.
    top = 1 if dtype.is_floating_point else torch.iinfo(dtype).max
    flat = ((0.97 + 0.001 * noise(shape)) * top).to(dtype).to(device)
    for image in (flat, interleave(noise(shape, dtype, device))):
        reference.assert_resized(op(image, size, mode, antialias), image, mode, antialias)


def test_a_thumbnail_of_a_huge_image(device):
    """The image is a sum of a column and a row, so its resize is the sum of theirs."""
    column, row = (noise(s, torch.uint8) // 2 for s in [(1, 3, 8192, 1), (1, 3, 1, 8192)])
    column, row = column.sort(2)[0], row.sort(3)[0]  # noise would shrink to a flat grey
    exact = reference.resize(column, (64, 1), "bilinear", True)
    exact = exact + reference.resize(row, (1, 64), "bilinear", True)
    result = tvr.resize(column.to(device) + row.to(device), (64, 64))
    reference.assert_within_promise(result, exact, 255)


@pytest.mark.gpu
@pytest.mark.big(14)
@pytest.mark.parametrize("memory_format", [torch.channels_last, torch.contiguous_format], ids=str)
@pytest.mark.parametrize(
    ("shape", "dtype", "mode"),
    [
        ((32, 64, 512, 512), torch.float16, "bilinear"),  # exactly 2^31 values come out
        ((33, 64, 512, 512), torch.float16, "bilinear"),
        ((17, 256, 512, 512), torch.bfloat16, "nearest"),  # more than 2^32
    ],
    ids=str,
)
def test_offsets_beyond_32_bits(memory_format, shape, dtype, mode):
    image = torch.empty(shape, dtype=dtype, device="cuda", memory_format=memory_format).normal_()
    result = tvr.resize(image, (1024, 1024), mode)
    for index in range(len(image)):
        assert torch.equal(result[index], tvr.resize(image[index].clone(), (1024, 1024), mode))
    reference.assert_resized(result[-1, -2:], image[-1, -2:], mode, True)


@pytest.mark.parametrize("shape", [(70_000, 1, 4, 4), (1, 70_000, 4, 4)])
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
@pytest.mark.parametrize("mode", ["nearest", "bicubic"])
def test_more_than_65535_planes(device, shape, arrange, mode):
    image = arrange(noise(shape, device=device))
    reference.assert_resized(op(image, (3, 5), mode), image, mode, True)


@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
@pytest.mark.parametrize(("height", "size"), [(300_000, (299_000, 3)), (70_000, (300_000, 14))])
def test_more_than_65535_rows(device, mode, height, size):
    assert_resizes(noise((1, 1, height, 4), device=device), size, mode)


@pytest.mark.parametrize("leading", [(0, 3), (2, 0, 3), (0,), (2, 0)])
def test_empty_batches(device, leading):
    image = torch.empty(*leading, 8, 8, dtype=torch.uint8, device=device)
    result = tvr.resize(image, (4, 5))
    assert result.shape == (*leading, 4, 5)
    assert (result.dtype, result.device) == (image.dtype, image.device)
    assert tvr.resize(image, (4, 5), out=result) is result


def test_a_side_that_would_vanish(device):
    with pytest.raises(ValueError, match=r"short side .* would be 0"):
        tvr.resize(torch.zeros(1, 1, 1, 2000, device=device), None, max_size=100)
