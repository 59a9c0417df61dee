"""Each CUDA kernel, forced. test_emulated_gpu.py runs these again where there is no GPU."""

import math
import os

import pytest
import reference
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import FILTERS, TUNED, interleave, noise, probe

import tvresize_torch as tvr

EMULATED = "libemulator" in os.environ.get("LD_PRELOAD", "")
DEVICE = "cpu" if EMULATED else "cuda"
pytestmark = [] if EMULATED else [pytest.mark.gpu]

op = torch.ops.tvresize.resize


def forced(kernel, function, *args, **kwargs):
    with probe(kernel) as ran:
        result = function(*args, **kwargs)
    assert kernel in ran
    return result


@pytest.mark.parametrize(
    ("shape", "dtype", "size", "mode", "kernels"),
    [
        ((1, 3, 120, 160), torch.uint8, (56, 56), "bilinear", {"tables", "march"}),
        ((2, 3, 120, 160), torch.float32, (420, 420), "bicubic", {"tables", "march"}),
        ((2, 3, 120, 160), torch.float32, (20, 20), "bicubic", {"tables", "tile"}),
        ((1, 1, 900, 900), torch.uint8, (7, 7), "bilinear", {"tables", "tile"}),
        ((1, 96, 16, 16), torch.float16, (32, 32), "bilinear", {"tables", "tile"}),
        ((1, 3, 120, 160), torch.int64, (56, 56), "nearest", {"gather"}),
        ((1, 3, 56, 56), torch.float64, (56, 56), "lanczos", {"gather"}),
        ((50, 1, 4, 4), torch.uint8, (3, 5), "bilinear", {"tables", "direct"}),
        ((1, 3, 40, 60), torch.int32, (20, 30), "bilinear", {"tables", "general"}),
        ((1, 1, 3000, 40), torch.uint8, (1, 1), "bilinear", {"tables", "team"}),
    ],
)
def test_the_planners_choice(shape, dtype, size, mode, kernels):
    image = interleave(noise(shape, dtype, DEVICE))
    with probe() as ran:
        result = op(image, size, mode)
    assert ran == {f"cuda.{kernel}" for kernel in kernels}
    reference.assert_resized(result, image, mode, True)


@pytest.mark.parametrize("kernel", ["cuda.general", "cuda.team"])
@pytest.mark.parametrize(("mode", "antialias"), FILTERS)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float64], ids=str)
def test_the_float64_kernels(kernel, mode, antialias, dtype):
    image = interleave(noise((2, 2, 45, 5), dtype, DEVICE))
    reference.assert_resized(
        forced(kernel, op, image, (6, 7), mode, antialias), image, mode, antialias
    )


def cropped(channels, sides, dtype, arrange, left):
    return arrange(noise((2, channels, sides[0], sides[1] + left), dtype, DEVICE))[..., left:]


@pytest.mark.parametrize("dtype", TUNED, ids=str)
@settings(max_examples=40)
@given(
    mode=st.sampled_from(FILTERS),
    channels=st.sampled_from([1, 2, 3, 4, 19]),
    source=st.tuples(st.integers(1, 150), st.integers(24, 150)),
    ratios=st.tuples(st.floats(0.51, 2.5), st.floats(0.76, 2.5)),
    arrange=st.sampled_from([torch.clone, interleave]),
    left=st.integers(0, 3),
)
def test_march_has_the_direct_kernels_bits(dtype, mode, channels, source, ratios, arrange, left):
    source = (source[0] % 10 + 1, source[1]) if channels > 4 else source
    image = cropped(channels, source, dtype, arrange, left)
    size = [math.ceil(side * ratio) for side, ratio in zip(source, ratios, strict=True)]
    size[1] += size[1] == source[1]
    with probe("cuda.march") as ran:
        result = op(image, size, *mode)
    assume("cuda.march" in ran)  # it refuses a strip that spans too many bytes
    reference.assert_resized(result, image, *mode)
    direct = forced("cuda.direct", op, image, size, *mode)
    assert torch.equal(reference.bits(direct), reference.bits(result))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=str)
@pytest.mark.parametrize(("mode", "antialias"), FILTERS)
@pytest.mark.parametrize("width", [41, 150])
def test_march_at_every_window_size(dtype, mode, antialias, width):
    diameter = 2 * reference.RADIUS[mode]
    for taps in range(diameter, 9 if antialias else diameter + 1):
        source_width = int(width * (taps - 0.3) / diameter)
        for height in (12, 20):  # gathering, and with antialias scattering
            image = noise((1, 2, height, source_width), dtype, DEVICE)
            result = forced("cuda.march", op, image, (14, width), mode, antialias)
            reference.assert_resized(result, image, mode, antialias)


@pytest.mark.parametrize("dtype", TUNED, ids=str)
@settings(max_examples=30)
@given(
    mode=st.sampled_from(FILTERS),
    channels=st.sampled_from([1, 3, 4, 19, 40, 72]),
    source=st.tuples(st.integers(2, 300), st.integers(32, 700)),
    size=st.tuples(st.integers(1, 8) | st.integers(1, 90), st.integers(8, 90)),
    arrange=st.sampled_from([torch.clone, interleave]),
    left=st.integers(0, 3),
)
def test_tile_at_any_ratio_and_alignment(dtype, mode, channels, source, size, arrange, left):
    if channels > 4:
        source, size = (source[0] % 20 + 2, source[1] % 20 + 32), (size[0] % 20 + 1, size[1])
    assume(source != size)
    image = cropped(channels, source, dtype, arrange, left)
    reference.assert_resized(forced("cuda.tile", op, image, size, *mode), image, *mode)


@pytest.mark.parametrize("source", [(90, 130), (700, 40), (30, 900)])
def test_tile_has_the_direct_kernels_bits(source):
    image = cropped(3, source, torch.float32, interleave, 1)
    tile, direct = (forced(k, op, image, (9, 11), "bicubic") for k in ("cuda.tile", "cuda.direct"))
    assert torch.equal(tile, direct)


@pytest.mark.parametrize(("mode", "antialias"), [*FILTERS, ("nearest", False)])
@pytest.mark.parametrize(
    ("kernel", "source", "size"),
    [
        *[("cuda.march", (70, 90), size) for size in [(90, 115), (31, 37), (100, 50)]],
        *[(k, (9, 50), (150, 41)) for k in ["cuda.tile", "cuda.direct", "cuda.general"]],
        *[(k, (70, 8), (9, 600)) for k in ["cuda.tile", "cuda.direct", "cuda.general"]],
    ],
)
def test_the_transpose(kernel, mode, antialias, source, size):
    upstream = noise((2, 2, *size), device=DEVICE)
    sampling = (mode, antialias, "default", "floor", [], True)
    result = forced(kernel, torch.ops.tvresize.resample, upstream, source, *sampling)
    rows, columns = (
        torch.from_numpy(reference.matrix(source[i], size[i], mode, antialias)) for i in range(2)
    )
    values = upstream.cpu().double()
    magnitude = (rows.abs().T @ values.abs() @ columns.abs()).max().item()
    reference.assert_within_promise(result, rows.T @ values @ columns, magnitude)


@pytest.mark.parametrize(
    "kernel", ["cuda.march", "cuda.tile", "cuda.direct", "cuda.general", "cuda.team"]
)
@pytest.mark.parametrize("poison", [float("nan"), float("inf")])
def test_a_non_finite_value_stays_near_the_outputs_that_weigh_it(kernel, poison):
    image = interleave(noise((2, 3, 23, 31), device=DEVICE))
    image[1, 1, 11, 0] = poison
    result = forced(kernel, op, image, (10, 8), "bilinear")
    expected = torch.zeros(result.shape, dtype=torch.bool)
    rows, columns = (reference.matrix(*pair, "bilinear", True) for pair in [(23, 10), (31, 8)])
    expected[1, 1] = torch.from_numpy(rows[:, 11, None] * columns[:, 0] != 0)
    reached = ~result.isfinite().cpu()
    if kernel == "cuda.march":  # it multiplies by the zero weights that pad its windows
        nearby = torch.nn.functional.max_pool2d(expected.float(), 3, 1, 1).bool()
        assert (expected <= reached).all()
        assert (reached <= nearby).all()
    else:
        assert torch.equal(reached, expected)


@pytest.mark.parametrize("mode", ["nearest", "bicubic"])
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16], ids=str)
def test_nothing_is_written_around_the_output(mode, arrange, dtype):
    image = arrange(noise((2, 3, 50, 90), dtype, DEVICE))
    canvas = arrange(torch.full((4, 5, 41, 71), 7, dtype=dtype, device=DEVICE))
    out = canvas[1:3, 1:4, 2:39, 3:67]
    reference.assert_resized(tvr.resize(image, (37, 64), mode, out=out), image, mode, True)
    out.fill_(7)
    assert (canvas == 7).all()


def test_a_batch_takes_one_launch_per_kernel_and_finds_every_image():
    images = [noise((1, 3 + i % 5, 40 + i % 7), torch.uint8, DEVICE, i) for i in range(300)]
    images[17] = noise((1, 4, 12), torch.uint8, DEVICE)
    images[99] = noise((1, 2, 200), torch.uint8, DEVICE)
    images[170] = noise((1, 300, 400), torch.uint8, DEVICE)
    with probe() as ran:
        results = tvr.resize_batch(images, (4, 12))
    assert ran == {"cuda.tables", "cuda.gather", "cuda.march", "cuda.tile", "cuda.direct"}
    for image, result in zip(images, results, strict=True):
        reference.assert_resized(result, image, "bilinear", True)
