"""Scratch memory stays small however long an axis is, and the routes that see to it are right."""

import contextlib
import os
import resource
from pathlib import Path

import pytest
import torch
from PIL import Image
from support import reference
from support.kernels import probe
from support.reference import bits
from support.tensors import interleave, noise
from torch.nn import functional as F

import tvresize_torch as tvr

MEGABYTE = 1 << 20
LONG = 6_000_000


@pytest.fixture(autouse=True)
def one_thread(restore_thread_count):
    torch.set_num_threads(1)


@contextlib.contextmanager
def allowing(result_bytes=0):
    """Allocations fail once the process has grown by the result and 24 MB."""
    if "libasan" in os.environ.get("LD_PRELOAD", ""):
        pytest.skip("the sanitizer holds on to freed memory")
    before = resource.getrlimit(resource.RLIMIT_AS)
    now = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (now + result_bytes + 24 * MEGABYTE, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def turned(sides, turn):
    return sides[::-1] if turn else sides


def gradient_of(gradient, size, mode, antialias):
    arguments = (size, mode, antialias, "default", "floor", [], True)
    return torch.ops.tvresize.resample(gradient, *arguments)


def test_the_limit_is_felt():
    with allowing(), pytest.raises(MemoryError):
        bytearray(100 * MEGABYTE)


@pytest.mark.parametrize("turn", [False, True])
@pytest.mark.parametrize(
    ("channels", "old", "new", "mode", "antialias"),
    [
        (512, (1, 100_000), (1, 2), "bilinear", True),
        (512, (1, 30_000), (1, 2), "bilinear", True),
        (1, (1, 10_000_000), (2, 2), "bilinear", True),
        (1, (1, 10_000_000), (2, 2), "bicubic", False),
        (1, (1, LONG), (1, 1000), "bicubic", True),
        (1, (1, LONG), (1, LONG * 2 // 3), "bicubic", True),
        (1, (1, 5), (1, LONG), "bilinear", True),
        (1, (1, LONG), (1, LONG + 7), "nearest", False),
    ],
)
def test_resizing(turn, channels, old, new, mode, antialias):
    image = torch.full((*turned(old, turn), channels), 77, dtype=torch.uint8).permute(2, 0, 1)
    with allowing(channels * new[0] * new[1]):
        result = tvr.resize(image, turned(new, turn), mode, antialias=antialias)
    assert (result == 77).all()


@pytest.mark.parametrize("turn", [False, True])
def test_narrow_integer_windows_that_lie_far_apart(turn):
    image = torch.full((1, *turned((1, LONG), turn)), 77, dtype=torch.uint8)
    with allowing():
        out = tvr.resize(image, (2, 2), "bicubic", antialias=False, match="torchvision")
    assert (out == 77).all()


@pytest.mark.parametrize("turn", [False, True])
@pytest.mark.parametrize(("source", "resized"), [(2, LONG), (LONG, 2), (LONG, LONG * 2 // 3)])
def test_gradients(turn, source, resized):
    gradient = torch.ones(1, *turned((1, resized), turn))
    with allowing(4 * source):
        result = gradient_of(gradient, turned((1, source), turn), "bilinear", True)
    assert result.double().sum().item() == pytest.approx(resized, rel=1e-6)


@pytest.mark.parametrize("turn", [False, True])
@pytest.mark.parametrize("new", [(2, 2), (1, 1000), (1, 1_300_000)])
def test_pil_images(turn, new):
    pixels = noise((2_000_000,), torch.uint8).numpy().tobytes()
    image = Image.frombytes("L", turned((1, len(pixels)), turn), pixels)
    expected = image.resize(turned(new, turn), Image.BICUBIC)
    with allowing(9 * new[1]), probe() as ran:  # Pillow keeps a pointer to each row
        result = tvr.resize(image, turned(new, not turn), "bicubic")
    assert ran
    assert result.tobytes() == expected.tobytes()


@pytest.mark.parametrize("turn", [False, True])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float64], ids=str)
def test_the_widest_windows_need_no_table(turn, dtype):
    image, size = noise((2, *turned((3, 50_000), turn)), dtype), turned((2, 3), turn)
    with probe() as ran:
        planar, interleaved = (tvr.resize(x, size, "bicubic") for x in (image, interleave(image)))
    assert ran == {"plain"}
    reference.assert_resized(planar, image, "bicubic", True)
    assert torch.equal(bits(planar), bits(interleaved))


@pytest.mark.parametrize("turn", [False, True])
@pytest.mark.parametrize("mode", ["nearest-exact", "bicubic"])
@pytest.mark.parametrize(("old", "new"), [(150_001, 110_000), (150_001, 3), (3, 150_001)])
def test_parts_of_a_long_axis_join_up(turn, mode, old, new):
    antialias = mode == "bicubic"
    image = noise((1, 1, 2, old), torch.float64).requires_grad_()
    gradient = noise((1, 1, 2, new), torch.float64)
    expected = F.interpolate(image, (2, new), mode=mode, antialias=antialias)
    result = tvr.resize(image.mT if turn else image, turned((2, new), turn), mode)
    result = result.mT if turn else result
    if antialias:
        torch.testing.assert_close(result, expected, rtol=1e-9, atol=1e-9)
    else:  # torch finds the pixels in the image's precision
        expected = F.interpolate(image.float(), (2, new), mode=mode)
        assert torch.equal(result.float(), expected)
    # The transpose, whatever the weights: <Ax, y> = <x, A'y>.
    (transposed,) = torch.autograd.grad(result, image, gradient)
    torch.testing.assert_close((transposed * image).sum(), (result * gradient).sum())
