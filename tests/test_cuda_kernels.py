"""Each CUDA kernel, forced. test_emulated_gpu.py runs these again where there is no GPU."""

import os

import pytest
import reference
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FILTERS, TUNED, interleave, noise, probe

import tvresize_torch as tvr

EMULATED = "libemulator" in os.environ.get("LD_PRELOAD", "")
DEVICE = "cpu" if EMULATED else "cuda"
pytestmark = [] if EMULATED else [pytest.mark.gpu]

op = torch.ops.tvresize.resize
FLOAT32_KERNELS = ["cuda.tile", "cuda.tables", "cuda.direct"]


def forced(kernel, function, *args, **kwargs):
    with probe(kernel) as ran:
        result = function(*args, **kwargs)
    assert kernel in ran
    return result


@pytest.mark.parametrize(
    ("shape", "dtype", "size", "mode", "kernels"),
    [
        ((1, 3, 120, 160), torch.uint8, (56, 56), "bilinear", {"tile"}),  # one launch
        ((2, 3, 120, 160), torch.float32, (420, 420), "bicubic", {"tables", "tile"}),
        ((1, 1, 900, 900), torch.uint8, (7, 7), "bilinear", {"tables", "tile"}),
        ((1, 96, 16, 16), torch.float16, (32, 32), "bilinear", {"tile"}),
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


@pytest.mark.parametrize("dtype", TUNED, ids=str)
@settings(max_examples=20)
@given(
    mode=st.sampled_from(FILTERS),
    channels=st.sampled_from([1, 3, 4, 19, 40, 72]),
    source=st.tuples(st.integers(2, 300), st.integers(32, 700)),
    size=st.tuples(st.integers(1, 8) | st.integers(1, 90), st.integers(8, 90)),
    arrange=st.sampled_from([torch.clone, interleave]),
    crop=st.integers(0, 3),
)
def test_the_float32_kernels_agree_to_the_bit(dtype, mode, channels, source, size, arrange, crop):
    if channels > 4:
        source, size = (source[0] % 20 + 2, source[1] % 20 + 32), (size[0] % 20 + 1, size[1])
    whole = arrange(noise((2, channels, source[0], source[1] + crop), dtype, DEVICE))
    image = whole[..., crop:]
    if source == size:
        size = (size[0] + 1, size[1])
    with probe("cuda.tile") as ran:
        result = op(image, size, *mode)
    reference.assert_resized(result, image, *mode)
    for kernel in FLOAT32_KERNELS[1:]:
        with probe(kernel) as also_ran:
            other = op(image, size, *mode)
        if "cuda.team" not in ran | also_ran:  # which takes over from huge windows
            assert kernel in also_ran
            assert torch.equal(reference.bits(other), reference.bits(result))


@pytest.mark.parametrize("kernel", [*FLOAT32_KERNELS, "cuda.general"])
@pytest.mark.parametrize(("mode", "antialias"), [*FILTERS, ("nearest", False)])
@pytest.mark.parametrize(("source", "size"), [((9, 50), (150, 41)), ((70, 8), (9, 600))])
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


@pytest.mark.parametrize("kernel", [*FLOAT32_KERNELS, "cuda.general", "cuda.team"])
@pytest.mark.parametrize("poison", [float("nan"), float("inf")])
def test_a_non_finite_value_reaches_only_the_outputs_that_weigh_it(kernel, poison):
    image = interleave(noise((2, 3, 23, 31), device=DEVICE))
    image[1, 1, 11, 0] = poison
    result = forced(kernel, op, image, (10, 7), "bilinear")
    expected = torch.zeros(result.shape, dtype=torch.bool)
    rows, columns = (reference.matrix(*pair, "bilinear", True) for pair in [(23, 10), (31, 7)])
    expected[1, 1] = torch.from_numpy(rows[:, 11, None] * columns[:, 0] != 0)
    assert torch.equal(~result.isfinite().cpu(), expected)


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
    images[17] = noise((1, 4, 9), torch.uint8, DEVICE)
    images[170] = noise((1, 300, 400), torch.uint8, DEVICE)
    with probe() as ran:
        results = tvr.resize_batch(images, (4, 9))
    assert ran == {"cuda.tables", "cuda.gather", "cuda.tile", "cuda.direct"}
    for image, result in zip(images, results, strict=True):
        reference.assert_resized(result, image, "bilinear", True)
