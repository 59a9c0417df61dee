"""Every compiled form of every GPU kernel, once, on little data. compute-sanitizer runs this file.

Inputs fill their allocations to the last byte. In the emulator they lie against unreadable pages.
"""

import itertools

import pytest
import torch
from support import reference
from support.kernels import EMULATED, probe
from support.tensors import TUNED, fenced, interleave, noise, transpose

import tvresize_torch as tvr

DEVICE = "cpu" if EMULATED else "cuda"
pytestmark = [] if EMULATED else [pytest.mark.gpu]
tuned = pytest.mark.parametrize("dtype", TUNED, ids=str)


def source(shape, dtype, arrange=interleave):
    image = arrange(noise(shape, dtype, DEVICE))
    return fenced(image, at_end=shape[-1] % 2 == 0) if EMULATED else image


def check(kernel, image, size, mode, antialias=True):
    """Alone, in a batch, and converted: a kernel is compiled for each."""
    sampling = {"interpolation": mode, "antialias": antialias}
    with probe(kernel) as ran:
        alone = tvr.resize(image, size, **sampling)
        batch = tvr.resize_batch(list(image), size, **sampling)
        converted = tvr.preprocess(image, size, mean=0.0, std=2.0, **sampling)
    assert ran == ({kernel} if kernel == "cuda.tile" else {kernel, "cuda.tables"})
    reference.assert_resized(alone, image, mode, antialias)
    assert torch.equal(reference.bits(torch.stack(batch)), reference.bits(alone))
    scale = 1 if image.is_floating_point() else 1 / torch.iinfo(image.dtype).max
    assert torch.equal(converted.cpu(), alone.cpu().float() * scale / 2)
    if image.is_floating_point():
        check_an_infinity(kernel, image, alone, sampling)


def check_an_infinity(kernel, image, clean, sampling):
    """Some kernels have other code for work that is not all finite."""
    image[-1, 0, image.shape[2] // 2, image.shape[3] // 2] = torch.inf
    size = clean.shape[2:]
    reached = reference.non_finite(image, size, *sampling.values())
    expected = torch.where(reached == 0, clean.cpu().float(), reached)
    with probe(kernel):
        assert torch.equal(tvr.resize(image, size, **sampling).cpu().float(), expected)
        batch = tvr.resize_batch(list(image), size, **sampling)
        converted = tvr.preprocess(image, size, mean=0.0, std=2.0, **sampling)
    assert torch.equal(torch.stack(batch).cpu().float(), expected)
    assert torch.equal(converted.cpu(), expected / 2)


@tuned
@pytest.mark.parametrize(
    ("mode", "height", "taps"),
    [
        *[("bilinear", 7, taps) for taps in (2, 4, 8, 12, 24)],  # gathering
        ("lanczos", 7, 6),
        *[("bilinear", 14, taps) for taps in (3, 4, 5, 6, 8)],  # scattering
        *[("bicubic", 14, taps) for taps in (4, 6, 8)],
        *[("lanczos", 14, taps) for taps in (6, 8)],
    ],
)
def test_rows_first(dtype, mode, height, taps):
    width = int(36 * (taps - 0.3) / (2 * reference.RADIUS[mode]))
    check("cuda.rows_first", source((2, 4, height, width), dtype), (10, 36), mode)  # whole words
    check("cuda.rows_first", source((2, 3, height, width), dtype, torch.clone), (10, 37), mode)


@pytest.mark.parametrize("taps", [10, 12, 14, 16])
def test_rows_first_over_wide_windows_of_bytes(taps):
    test_rows_first(torch.uint8, "bicubic", 14, taps)


@pytest.mark.parametrize("columns", [23, 90, 101])
@pytest.mark.parametrize(
    ("mode", "taps"),
    [*[("bilinear", taps) for taps in range(3, 9)], *[("bicubic", taps) for taps in range(4, 17)]],
)
def test_rows_first_on_triples(mode, taps, columns):
    width = int(columns * (taps - 0.3) / (2 * reference.RADIUS[mode]))
    image, size = source((2, 3, 14, width), torch.uint8), (10, columns)
    check("cuda.rows_first", image, size, mode)
    for dtype in (torch.uint8, torch.float16, torch.float32, torch.float64):
        table = noise((3, 256), dtype)
        with probe("cuda.rows_first"):
            result = tvr.preprocess(list(image), size, interpolation=mode, lookup=table)
        resized = tvr.resize(image, size, mode).cpu().long()
        assert torch.equal(result.cpu(), table[torch.arange(3)[:, None, None], resized])


@tuned
@pytest.mark.parametrize("mode", reference.RADIUS)
@pytest.mark.parametrize(("sides", "size"), [((50, 451), (9, 50)), ((200, 170), (5, 4))])
def test_columns_first(dtype, mode, sides, size):
    check("cuda.columns_first", source((2, 3, *sides), dtype), size, mode)


@tuned
@pytest.mark.parametrize(
    ("kernel", "shape", "size", "antialias"),
    [
        ("cuda.rows_first", (2, 1, 60, 50), (7, 33), False),  # outputs list their rows
        ("cuda.columns_first", (2, 1, 5, 400), (17, 20), True),
        ("cuda.rows_first", (2, 131, 6, 9), (9, 13), True),  # pixels are cut into slices
        ("cuda.columns_first", (2, 131, 20, 30), (3, 5), True),
    ],
)
def test_lines_with_gaps(dtype, kernel, shape, size, antialias):
    check(kernel, source(shape, dtype), size, "bicubic", antialias)


@tuned
@pytest.mark.parametrize("width", [7, 13, 18, 400])
def test_direct(dtype, width):
    check("cuda.direct", source((2, 3, width % 60, width), dtype), (9, 9), "bilinear")


@tuned
@pytest.mark.parametrize("arrange", [interleave, transpose])
@pytest.mark.parametrize(
    ("shape", "size", "antialias"),
    [
        ((2, 3, 21, 45), (37, 33), True),
        ((1, 9, 90, 70), (7, 8), False),  # outputs list their lines
        ((2, 1, 150, 140), (3, 3), True),  # sums in blocks
    ],
)
def test_tile(dtype, arrange, shape, size, antialias):
    check("cuda.tile", source(shape, dtype, arrange), size, "bicubic", antialias)


@pytest.mark.parametrize("kernel", ["cuda.general", "cuda.block_per_output"])
def test_float64(kernel):
    check(kernel, source((2, 2, 20, 9), torch.float32), (3, 4), "bicubic")


@pytest.mark.parametrize("dtype", [*TUNED, torch.int64], ids=str)
def test_a_small_job_in_one_launch(dtype):
    image = source((2, 3, 31, 45), dtype)
    with probe() as ran:
        result = tvr.resize(image, (20, 50), "bicubic")
    assert ran == {"cuda.general" if dtype == torch.int64 else "cuda.direct"}
    reference.assert_resized(result, image, "bicubic", True)


@pytest.mark.parametrize("unit", [1, 2, 4, 8, 16])
@pytest.mark.parametrize("width", [7, 128, 131])
@pytest.mark.parametrize("plan", ["", "cuda.gather"], ids=["small", "large"])
def test_gather(unit, width, plan):
    image = source((2, unit, 9, 50), torch.uint8)
    last = {"memory_format": torch.channels_last, "dtype": torch.uint8, "interpolation": "nearest"}
    with probe(plan) as ran:
        alone = tvr.resize(image, (5, width), "nearest")
        for images, rows in itertools.product([image, list(image)], [5, 9]):
            padded = tvr.preprocess(images, (5, width), center_crop=(rows, width), **last)
            assert torch.equal(
                padded, torch.nn.functional.pad(alone, [0, 0, *[(rows - 5) // 2] * 2])
            )
    assert ran == {"cuda.gather"}
    reference.assert_resized(alone, image, "nearest", False)


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@pytest.mark.parametrize(("old", "new"), [(64, 48), (20, 132), (284, 212)])
def test_gather_by_words(old, new, mode):
    """At the last of these ratios, four of the outputs of nearest-exact come from three words."""
    image = source((2, 2, 9, old), torch.uint8, torch.clone)
    for flip in (False, True):
        with probe("cuda.gather") as ran:
            alone = tvr.preprocess(
                image, (21, new), flip=[flip] * 2, dtype=torch.uint8, interpolation=mode
            )
            batch = tvr.resize_batch(list(image), (21, new), mode)
        assert ran == {"cuda.gather"}
        assert torch.equal(alone.flip(-1) if flip else alone, torch.stack(batch))
    reference.assert_resized(torch.stack(batch), image, mode, False)


def test_a_long_upload():
    image = source((100, 1, 5, 6), torch.uint8)
    reference.assert_resized(torch.stack(tvr.resize_batch(image, (3, 4))), image, "bilinear", True)


def test_an_upload_of_unlike_tasks_and_then_a_lookup():
    """Each fills more than one launch."""
    images = [source((24, 5 + i % 7, 6 + i % 11), torch.uint8) for i in range(400)]
    table = noise((24, 256), torch.float64)
    result = tvr.preprocess(images, (2, 3), lookup=table).cpu()
    resized = torch.stack([tvr.resize(image, (2, 3)) for image in images]).cpu()
    assert torch.equal(result, table[torch.arange(24)[:, None, None], resized.long()])


@pytest.mark.parametrize("size", [(5, 9), (90, 200)])
def test_the_gradient(size):
    image = source((2, 2, 14, 20), torch.float32).requires_grad_()
    upstream = source((2, 2, *size), torch.float32)
    (gradient,) = torch.autograd.grad(tvr.resize(image, size, "bicubic"), image, upstream)
    reference.assert_transposed(gradient, upstream, (14, 20), "bicubic", True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=str)
@pytest.mark.parametrize(
    ("shape", "taps"),
    [((5001,), (3,)), ((6000,), (2100,)), ((71, 133), (7, 9)), ((11, 21, 35), (3, 5, 2))],
)
def test_correlate(dtype, shape, taps):
    """Small whole numbers, so that the sums are exact."""
    input, kernel = ((noise(s, torch.uint8) % 3).double() - 1 for s in (shape, taps))
    convolve = getattr(torch.nn.functional, f"conv{len(taps)}d")
    result = tvr.correlate(input.to(dtype).to(DEVICE), kernel.to(dtype).to(DEVICE))
    assert torch.equal(result.cpu(), convolve(input[None], kernel[None, None])[0].to(dtype))
