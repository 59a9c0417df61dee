"""Each CUDA kernel, forced. test_emulated_gpu.py runs these again where there is no GPU."""

import math

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import reference
from support.kernels import AS_LARGE, EMULATED, probe
from support.tensors import FILTERS, TUNED, interleave, noise, transpose

import tvresize_torch as tvr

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
        ((1, 3, 480, 640), torch.uint8, (224, 224), "bilinear", {"direct"}),
        ((1, 3, 40, 60), torch.int32, (20, 30), "bilinear", {"general"}),
        ((1, 3, 900, 1200), torch.uint8, (560, 800), "bilinear", {"tables", "rows_first"}),
        ((2, 3, 120, 160), torch.float32, (600, 600), "bicubic", {"tables", "rows_first"}),
        ((1, 144, 64, 64), torch.float16, (128, 128), "bilinear", {"tables", "rows_first"}),
        ((1, 96, 64, 64), torch.float16, (128, 128), "bilinear", {"tile"}),
        ((2, 3, 120, 160), torch.float32, (420, 420), "bicubic", {"tile"}),
        ((2, 3, 120, 160), torch.float32, (20, 20), "bicubic", {"tile"}),
        ((1, 64, 20, 20), torch.float16, (40, 40), "bilinear", {"tile"}),
        ((2, 3, 720, 960), torch.float32, (120, 120), "bicubic", {"tables", "columns_first"}),
        ((1, 1, 900, 900), torch.uint8, (7, 7), "bilinear", {"tables", "columns_first"}),
        ((1, 3, 120, 160), torch.int64, (56, 56), "nearest", {"gather"}),
        ((1, 3, 56, 56), torch.float64, (56, 56), "lanczos", {"gather"}),
        ((1, 3, 40, 600), torch.int32, (20, 30), "bilinear", {"tables", "general"}),
        ((1, 1, 3000, 40), torch.uint8, (1, 1), "bilinear", {"tables", "block_per_output"}),
    ],
)
def test_the_planners_choice(shape, dtype, size, mode, kernels):
    image = interleave(noise(shape, dtype, DEVICE))
    with probe() as ran:
        result = op(image, size, mode)
    assert ran == {f"cuda.{kernel}" for kernel in kernels}
    reference.assert_resized(result, image, mode, True)


@pytest.mark.parametrize(
    ("banned", "shape", "size", "kernels"),
    [
        ("small", (1, 3, 40, 60), (20, 30), {"tile"}),
        ("direct", (1, 3, 40, 60), (20, 30), {"general"}),
        ("tile", (1, 64, 20, 20), (40, 40), {"direct"}),
        ("rows_first", (2, 3, 120, 160), (840, 840), {"tables", "direct"}),
        ("columns_first", (1, 1, 900, 900), (7, 7), {"tables", "block_per_output"}),
        ("line", (2, 3, 500), (70,), {"tables", "planes_first"}),
        ("trilinear", (1, 2, 5, 6, 7), (8, 4, 9), {"tables", "planes_first"}),
        ("planes_first", (1, 9, 5, 6, 7), (8, 4, 9), {"tables", "general"}),
    ],
)
def test_a_banned_family_leaves_its_work_to_the_next(banned, shape, size, kernels):
    values = interleave(noise(shape, device=DEVICE), len(size))
    mode = ["linear", "bilinear", "trilinear"][len(size) - 1]
    sampling = {"mode": mode, "antialias": mode == "bilinear"}
    with probe() as usual:
        tvr.interpolate(values, size, **sampling)
    with probe(ban=f"cuda.{banned}") as ran:
        result = tvr.interpolate(values, size, **sampling)
    assert ran == {f"cuda.{kernel}" for kernel in kernels} != usual
    exact = torch.nn.functional.interpolate(values.cpu().double(), size, **sampling)
    reference.assert_within_promise(result, exact, values.abs().max().item())


def test_work_that_only_the_banned_family_can_do_is_refused():
    with probe(ban="cuda.gather"), pytest.raises(RuntimeError, match="banned"):
        op(noise((1, 3, 8, 8), device=DEVICE), (4, 4), "nearest")


@pytest.mark.parametrize("kernel", ["cuda.general", "cuda.block_per_output"])
@pytest.mark.parametrize(("mode", "antialias"), FILTERS)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float64], ids=str)
def test_the_float64_kernels(kernel, mode, antialias, dtype):
    image = interleave(noise((2, 2, 45, 5), dtype, DEVICE))
    reference.assert_resized(
        forced(kernel, op, image, (6, 7), mode, antialias), image, mode, antialias
    )


def cropped(shape, dtype, arrange, left):
    return arrange(noise((*shape[:3], shape[3] + left), dtype, DEVICE))[..., left:]


def assert_streamed(kernel, image, size, mode):
    """The result is right, and has the bits of the direct kernel, which adds in the same order."""
    with probe(kernel) as ran:
        result = op(image, size, *mode)
    assume(kernel in ran)  # each streaming kernel adds in one of the two orders
    reference.assert_resized(result, image, *mode)
    direct = forced("cuda.direct", op, image, size, *mode)
    assert torch.equal(reference.bits(direct), reference.bits(result))


@pytest.mark.parametrize("dtype", TUNED, ids=str)
@pytest.mark.parametrize("kernel", ["cuda.rows_first", "cuda.columns_first"])
@settings(max_examples=50)
@given(
    data=st.data(),
    mode=st.sampled_from(FILTERS),
    channels=st.sampled_from([1, 2, 3, 4, 19, 72, 131]),
    arrange=st.sampled_from([torch.clone, interleave]),
    left=st.integers(0, 3),
)
def test_streaming_at_any_ratio_and_alignment(dtype, kernel, data, mode, channels, arrange, left):
    source = data.draw(st.tuples(st.integers(1, 150), st.integers(2, 40) | st.integers(2, 900)))
    if channels > 4:
        source = (source[0] % 30 + 1, source[1] % 30 + 2)
    if kernel == "cuda.rows_first":
        ratios = data.draw(st.tuples(st.floats(0.3, 3), st.floats(0.25, 3)))
    else:
        ratios = data.draw(
            st.tuples(st.floats(0.01, 0.6), st.floats(0.01, 0.6) | st.floats(0.5, 2))
        )
    size = tuple(math.ceil(side * ratio) for side, ratio in zip(source, ratios, strict=True))
    assume(source != size)
    assert_streamed(kernel, cropped((3, channels, *source), dtype, arrange, left), size, mode)


@pytest.mark.parametrize("dtype", TUNED, ids=str)
@settings(max_examples=50)
@given(
    data=st.data(),
    mode=st.sampled_from(FILTERS),
    channels=st.sampled_from([1, 3, 4, 5, 37]),
    arrange=st.sampled_from([torch.clone, interleave, transpose]),
    left=st.integers(0, 3),
)
def test_tiles_at_any_ratio_and_layout(dtype, data, mode, channels, arrange, left):
    sides = st.integers(1, 200 if channels < 5 else 40)
    source, size = data.draw(st.tuples(sides, sides)), data.draw(st.tuples(sides, sides))
    assume(source != size)
    assert_streamed("cuda.tile", cropped((3, channels, *source), dtype, arrange, left), size, mode)


def test_a_large_transposed_batch_goes_in_tiles_with_the_bits_of_a_contiguous_one():
    image = noise((7, 10, 12, 9), torch.float16, DEVICE)
    with probe(AS_LARGE) as ran:
        result = op(transpose(image), (17, 11), "bicubic")
    assert ran == {"cuda.tile"}
    assert torch.equal(result, forced("cuda.rows_first", op, image, (17, 11), "bicubic"))


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("size", [(40, 40), (7, 33), (20, 9)])
def test_a_small_gradient_takes_one_launch_and_has_the_bits_of_a_large_one(mode, size):
    arguments = (noise((2, 5, *size), device=DEVICE), (20, 20), mode, False)
    arguments += ("default", "floor", [], True)
    with probe() as ran:
        result = torch.ops.tvresize.resample(*arguments)
    assert ran == {"cuda.tile"}
    assert torch.equal(result, forced(AS_LARGE, torch.ops.tvresize.resample, *arguments))


@pytest.mark.parametrize(("count", "side"), [(2, 20), (1, 32), (4, 32)])
def test_small_features_take_one_launch_each_way_and_have_the_bits_of_large_ones(count, side):
    for source, size, backward in [(side, 2 * side, False), (2 * side, side, True)]:
        arguments = (noise((count, 256, source, source), torch.float16, DEVICE), (size, size))
        arguments += ("bilinear", False, "default", "floor", [], backward)
        with probe() as ran:
            result = torch.ops.tvresize.resample(*arguments)
        assert ran == {"cuda.tile"}
        assert torch.equal(result, forced(AS_LARGE, torch.ops.tvresize.resample, *arguments))


def test_a_few_photos_take_one_kernel_whatever_their_ratios():
    images = [noise((3, *sides), torch.uint8, DEVICE) for sides in [(24, 72), (150, 90), (9, 9)]]
    with probe() as ran:
        results = tvr.resize_batch(images, (22, 22), "bicubic")
    assert ran == {"cuda.tile"}
    large = forced(AS_LARGE, tvr.resize_batch, images, (22, 22), "bicubic")
    assert torch.equal(torch.stack(results), torch.stack(large))


@pytest.mark.parametrize(("mode", "antialias"), [*FILTERS, ("nearest", False)])
@pytest.mark.parametrize("kernel", [AS_LARGE, "cuda.direct", "cuda.general"])
@pytest.mark.parametrize(
    ("source", "size"),
    [
        *[((70, 90), size) for size in [(90, 115), (31, 37), (100, 50), (5, 400)]],
        ((9, 50), (150, 41)),
        ((70, 8), (9, 600)),
        ((3, 4), (300, 500)),
    ],
)
def test_the_transpose(kernel, mode, antialias, source, size):
    upstream = noise((2, 2, *size), device=DEVICE)
    sampling = (mode, antialias, "default", "floor", [], True)
    result = forced(kernel, torch.ops.tvresize.resample, upstream, source, *sampling)
    reference.assert_transposed(result, upstream, source, mode, antialias)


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


@pytest.mark.parametrize(
    ("kernel", "size"), [("cuda.columns_first", (8, 10)), ("cuda.rows_first", (50, 80))]
)
def test_bands_that_are_only_padding(kernel, size):
    image = noise((2, 3, 60, 100), device=DEVICE)
    padded = forced(kernel, tvr.preprocess, image, size, center_crop=(size[0] + 40, size[1]))
    assert torch.equal(padded, torch.nn.functional.pad(tvr.resize(image, size), [0, 0, 20, 20]))


def test_a_short_row_under_a_wide_filter_has_the_same_bits_in_a_batch():
    image = noise((3, 40, 12), device=DEVICE)
    batch = forced("cuda.rows_first", tvr.resize_batch, [image, image], (60, 1), "lanczos")
    assert torch.equal(batch[0], forced("cuda.direct", tvr.resize, image, (60, 1), "lanczos"))


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_a_batch_of_landscapes_and_portraits_needs_one_kernel(mode):
    sides = [(24, 72), (72, 24), (50, 50), (70, 45), (72, 72)]
    with probe(AS_LARGE) as ran:
        tvr.resize_batch([noise((3, *s), torch.uint8, DEVICE) for s in sides], (22, 22), mode)
    assert ran == {"cuda.tables", "cuda.rows_first"}


@settings(max_examples=40)
@given(
    sides=st.lists(st.tuples(st.integers(10, 50), st.integers(4, 400)), min_size=2, max_size=4),
    width=st.integers(60, 130),
    mode=st.sampled_from(["bilinear", "bicubic"]),
    dtype=st.sampled_from([torch.uint8, torch.float16, torch.bfloat16, torch.float32]),
    memory_format=st.sampled_from([torch.contiguous_format, torch.channels_last]),
    channels=st.sampled_from([None, (2, 1, 0)]),
    crop=st.none() | st.tuples(st.integers(5, 20), st.integers(30, 150)),
    left=st.integers(0, 3),
)
def test_interleaved_photos_have_the_bits_of_the_direct_kernel(
    sides, width, mode, dtype, memory_format, channels, crop, left
):
    images = [cropped((1, 3, *each), torch.uint8, interleave, left)[0] for each in sides]
    steps = {"interpolation": mode, "dtype": dtype, "memory_format": memory_format}
    steps |= {"channels": channels, "center_crop": crop}
    steps["flip"] = [i % 2 == 1 for i in range(len(images))]
    if dtype.is_floating_point:
        steps |= {"mean": [0.4, 0.5, 0.6], "std": [0.3, 0.2, 0.1]}
    with probe("cuda.rows_first"):
        result = tvr.preprocess(images, (13, width), **steps)
    assert torch.equal(result, forced("cuda.direct", tvr.preprocess, images, (13, width), **steps))


@pytest.mark.parametrize("mode", ["bilinear", "bicubic", "lanczos"])
def test_a_large_batch_has_the_weights_of_its_images_alone(mode):
    """Fewer threads then share each output's weights."""
    images = [noise((1, 75 + i % 50, 150 + i), device=DEVICE, seed=i) for i in range(260)]
    batch = forced(AS_LARGE, tvr.resize_batch, images, (70, 66), mode)
    for image, result in list(zip(images, batch, strict=True))[::13]:
        assert torch.equal(result, forced(AS_LARGE, tvr.resize, image, (70, 66), mode))


def test_a_batch_takes_one_launch_per_kernel_and_finds_every_image():
    images = [noise((1, 3 + i % 5, 40 + i % 7), torch.uint8, DEVICE, i) for i in range(300)]
    images[17] = noise((1, 4, 12), torch.uint8, DEVICE)
    images[99] = noise((1, 200, 30), torch.uint8, DEVICE).mT
    images[170] = noise((1, 300, 400), torch.uint8, DEVICE)
    with probe(AS_LARGE) as ran:
        results = tvr.resize_batch(images, (4, 12))
    assert ran == {f"cuda.{k}" for k in ["tables", "gather", "rows_first", "columns_first", "tile"]}
    for image, result in zip(images, results, strict=True):
        reference.assert_resized(result, image, "bilinear", True)
