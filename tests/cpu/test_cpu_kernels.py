"""Each instruction set of the CPU back end: what it computes and which memory it touches."""

import contextlib
import random

import pytest
import torch
from support import reference
from support.kernels import CPU_SETS, probe
from support.reference import bits
from support.tensors import FILTERS, FLOATING, GENERAL, MODES, TUNED, fenced, interleave, noise
from torchvision.transforms.v2 import functional as TF

import tvresize_torch as tvr

op = torch.ops.tvresize.resize
HAS_AVX2 = "avx2" in CPU_SETS


@pytest.fixture(params=["portable", "avx2"])
def isa(request):
    if request.param == "avx2" and not HAS_AVX2:
        pytest.skip("this processor has no AVX2")
    return request.param


@contextlib.contextmanager
def running(isa, kernel):
    with probe(isa) as ran:
        yield
    assert f"{kernel}_{isa}" in ran
    assert isa == "avx2" or not any("avx2" in name for name in ran)


def same_bits(a, b):
    return a.dtype == b.dtype and torch.equal(bits(a), bits(b))


@pytest.mark.parametrize("dtype", TUNED, ids=str)
@pytest.mark.parametrize(("mode", "antialias"), FILTERS)
def test_filters_keep_the_promise(isa, dtype, mode, antialias):
    image = noise((1, 4, 61, 150), dtype)
    for size in [(23, 67), (99, 203), (61, 9), (3, 150), (2, 3)]:
        with running(isa, "filter"):
            planar, interleaved = (op(x, size, mode, antialias) for x in (image, interleave(image)))
        reference.assert_resized(planar, image, mode, antialias)
        assert same_bits(planar, interleaved)


@pytest.mark.skipif(not HAS_AVX2, reason="this processor has no AVX2")
@pytest.mark.parametrize(
    ("height", "resized", "antialias", "whole"),
    [
        (50, 23, True, True),
        (50, 7, False, True),
        (7, 50, True, True),
        (16383, 128, True, True),  # the largest weights, and the most of them
        (16384, 200, True, False),
        (1000, 7, True, False),
        (5, 16383, False, True),
        (5, 16384, False, False),
    ],
)
def test_bytes_take_whole_number_weights_while_they_fit(height, resized, antialias, whole):
    image = noise((1, 1, height, 45), torch.uint8)
    image[..., :10] = 255
    with probe() as ran:
        result = op(image, (resized, 40), "bilinear", antialias)
    assert ("filter_integer" in ran) == whole
    reference.assert_resized(result, image, "bilinear", antialias)


@pytest.mark.parametrize("dtype", FLOATING, ids=str)
@pytest.mark.parametrize("channels", [16, 19, 75, 515])
def test_deep_pixels_give_the_bits_of_planes(isa, dtype, channels):
    image = interleave(noise((2, channels + 1, 9, 14), dtype))[:, :channels]
    for size in [(20, 23), (4, 5), (9, 30), (5, 14)]:
        with probe(isa):
            planar = op(image.contiguous(), size, "bicubic")
        for pixels in (image, interleave(image)):
            with probe(isa) as ran:
                assert same_bits(op(pixels, size, "bicubic"), planar)
            assert "filter_deep" in ran


@pytest.mark.parametrize("at_end", [False, True])
def test_the_alpha_beside_a_view_has_no_effect(isa, at_end):
    rgba = interleave(noise((4, 20, 50)))
    rgba[3] = torch.nan
    pixels = fenced(rgba.permute(1, 2, 0).flatten()[:-1], at_end)
    with running(isa, "filter"):
        result = op(pixels.as_strided((3, 20, 50), rgba.stride()), (9, 33))
        assert same_bits(result, op(rgba[:3].contiguous(), (9, 33)))


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((1, 3, 12, 9000), (9, 2500)),  # several strips
        ((1, 1, 5, 3001), (11, 2000)),  # several slices of a strip
        ((1, 600, 9, 20), (11, 13)),  # several groups of channels
        ((1, 2, 300, 400), (7, 9)),  # windows of several blocks
        ((1, 3, 3, 900), (200, 5)),  # along rows first
    ],
)
def test_work_that_is_split_or_reordered(isa, shape, size):
    image = noise(shape)
    with running(isa, "filter"):
        planar, interleaved = (op(x, size, "bicubic") for x in (image, interleave(image)))
    reference.assert_resized(planar, image, "bicubic", True)
    assert same_bits(planar, interleaved)


@pytest.mark.parametrize("dtype", GENERAL, ids=str)
@pytest.mark.parametrize("width", [40, 3000])
def test_general_types_are_summed_in_float64(isa, dtype, width):
    image = noise((1, 2, 9, width), dtype)
    for size in [(5, 3), (9, 2)]:
        with probe(isa) as ran:
            result = op(image, size)
        assert ran == {f"filter_float64_{isa}"}
        reference.assert_resized(result, image, "bilinear", True)


@pytest.mark.skipif("avx512_vnni" not in CPU_SETS, reason="this processor has no AVX-512")
@pytest.mark.parametrize("dtype", TUNED, ids=str)
def test_avx512_gives_the_bits_of_avx2(dtype):
    draw = random.Random(str(dtype))
    for _ in range(40):
        mode, antialias = draw.choice(FILTERS)
        size = draw.choice([13, 32, 47, 90]), draw.choice([61, 128, 250])
        height = draw.choice([size[0], 5, 70, 600])
        channels, width = draw.choice([1, 1, 3, 4, 16, 21]), draw.choice([58, 120, 255])
        image = noise((1, channels, height, width), dtype)
        image = fenced(draw.choice([torch.clone, interleave])(image), draw.random() < 0.5)
        options = {"interpolation": mode, "antialias": antialias, "dtype": dtype}
        if draw.random() < 0.3:
            statistics = {"mean": [0.4] * channels, "std": [0.3] * channels}
            options |= statistics | {"dtype": draw.choice(FLOATING[:3])}
        results = []
        for isa in ("avx2", "avx512_vnni"):
            with probe(isa) as ran:
                results.append(tvr.preprocess(image, size, **options))
            assert f"filter_{isa}" in ran
        assert same_bits(*results)


@pytest.mark.parametrize("dtype", TUNED, ids=str)
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
def test_rows_that_are_only_picked(isa, dtype, arrange):
    image = fenced(arrange(noise((2, 3, 19, 301), dtype)), at_end=True)
    with running(isa, "filter"):
        result = op(image, (19, 70), "bicubic")
    reference.assert_resized(result, image, "bicubic", True)


@pytest.mark.parametrize("source", TUNED + GENERAL, ids=str)
@pytest.mark.parametrize("target", FLOATING, ids=str)
def test_picked_values_are_converted_as_by_torchvision(isa, source, target):
    image = noise((2, 3, 9, 600), source)
    mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    wide = torch.float64 if target == torch.float64 else torch.float32
    for size, crop in [((9, 600), (5, 550)), ((9, 600), (13, 610)), ((4, 77), (4, 77))]:
        picked = TF.center_crop(op(image, size, "nearest"), crop)
        scaled = picked.to(wide) if source == torch.bool else TF.to_dtype(picked, wide, scale=True)
        expected = TF.normalize(scaled, mean, std).to(target)
        options = {"center_crop": crop, "mean": mean, "std": std, "dtype": target}
        for arrange, memory_format in [(torch.clone, None), (interleave, torch.channels_last)]:
            options |= {"memory_format": memory_format} if memory_format else {}
            with probe(isa) as ran:
                result = tvr.preprocess(arrange(image), size, interpolation="nearest", **options)
            if source in GENERAL or (source, target, memory_format) == (torch.int16, wide, None):
                assert ran == {f"gather_{isa}"}
            assert same_bits(result, expected)


@pytest.mark.parametrize("arrange", [torch.clone, interleave])
@pytest.mark.parametrize("size", [(7, 11), (40, 11), (7, 50)])
def test_the_gradient_of_a_nearest_reduction_only_moves_values(arrange, size):
    image = arrange(noise((2, 3, 40, 50))).requires_grad_()
    upstream = arrange(noise((2, 3, *size), seed=1))
    ours = tvr.interpolate(image, size, mode="nearest-exact")
    theirs = torch.nn.functional.interpolate(image, size, mode="nearest-exact")
    with probe() as ran:
        (gradient,) = torch.autograd.grad(ours, image, upstream)
    assert ran and all(name.startswith("gather") for name in ran)
    assert torch.equal(gradient, torch.autograd.grad(theirs, image, upstream)[0])


@pytest.mark.parametrize("width", [1, 63, 64, 65, 128, 1000, 4096, 4097])
@pytest.mark.parametrize("at_end", [False, True])
def test_rows_of_any_length_are_copied(isa, width, at_end):
    image = fenced(noise((1, 2, 5, width), torch.uint8), at_end)
    out = fenced(torch.zeros(1, 2, 9, width, dtype=torch.uint8), at_end)
    with running(isa, "gather"):
        tvr.resize(image, (9, width), "nearest", out=out)
    reference.assert_resized(out, image, "nearest", False)


@pytest.mark.parametrize("pixel_bytes", [1, 2, 3, 4, 5, 6, 8, 12, 16, 31, 32, 100, 128, 200])
def test_nearest_moves_pixels_of_any_size(isa, pixel_bytes):
    image = interleave(noise((1, pixel_bytes, 20, 90), torch.uint8))
    for size in [(17, 67), (45, 200), (20, 19), (27, 300)]:
        with running(isa if pixel_bytes <= 8 else "portable", "gather"):
            result = op(image, size, "nearest-exact")
        reference.assert_resized(result, image, "nearest-exact", False)


@pytest.mark.parametrize(("mode", "antialias"), MODES)
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
def test_the_transpose(isa, mode, antialias, arrange):
    gradient = noise((2, 9, 50, 21))
    with running(isa, "filter"):
        result = torch.ops.tvresize.resample(
            arrange(gradient), (13, 70), mode, antialias, "default", "floor", [], True
        )
    rows, columns = (
        torch.from_numpy(reference.matrix(*sides, mode, antialias))
        for sides in [(13, 50), (70, 21)]
    )
    exact = rows.T @ gradient.double() @ columns
    reference.assert_within_promise(result, exact, exact.abs().max().item())


@pytest.mark.parametrize("source", TUNED, ids=str)
@pytest.mark.parametrize("target", [torch.float16, torch.bfloat16, torch.float32], ids=str)
def test_normalising_has_the_bits_of_the_separate_steps(isa, source, target):
    image = noise((2, 3, 40, 70), source)
    mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    with running(isa, "filter"):
        resized = op(image, (27, 45), "bicubic")
    expected = TF.normalize(TF.to_dtype(resized, torch.float32, scale=True), mean, std).to(target)
    for arrange in (torch.clone, interleave):
        for memory_format in (torch.contiguous_format, torch.channels_last):
            options = {"mean": mean, "std": std, "dtype": target, "memory_format": memory_format}
            with running(isa, "filter"):
                result = tvr.preprocess(
                    arrange(image), (27, 45), interpolation="bicubic", **options
                )
            assert same_bits(result, expected)


@pytest.mark.parametrize(("mode", "antialias"), MODES)
@pytest.mark.parametrize(
    ("sides", "size"), [((90, 130), (41, 57)), ((400, 700), (9, 13)), ((3, 900), (201, 7))]
)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=str)
def test_centre_crops_and_flips_change_no_bit(isa, dtype, mode, antialias, sides, size):
    image = interleave(noise((2, 3, *sides), dtype))
    options = {"interpolation": mode, "antialias": antialias}
    with probe(isa):
        whole = tvr.resize(image, size, **options)
        for crop in [(size[0] - 2, size[1] - 4), (1, 1), (size[0] + 21, size[1] + 10)]:
            expected = TF.center_crop(whole, crop)
            result = tvr.preprocess(
                image, size, center_crop=crop, flip=[False, True], dtype=dtype, **options
            )
            assert same_bits(result, torch.stack([expected[0], expected[1].flip(-1)]))


def test_picked_zeros_keep_their_sign_and_padding_ignores_infinities(isa):
    image = torch.full((1, 2, 5, 6), -0.0)
    image[:, 1] = torch.inf
    with probe(isa):
        result = tvr.preprocess(image, (5, 6), center_crop=(11, 12), dtype=torch.float16)
    assert same_bits(result, TF.center_crop(image, (11, 12)).half())


@pytest.mark.parametrize("arrange", [torch.clone, interleave])
@pytest.mark.parametrize("channels", [3, 10, 21])
@pytest.mark.parametrize("size", [(7, 11), (30, 50)])
def test_nan_stays_in_its_own_channel_and_image(isa, arrange, channels, size):
    clean = noise((3, channels, 17, 29))
    spoiled = torch.full_like(clean, torch.nan)
    spoiled[1, 1] = clean[1, 1]
    with running(isa, "filter"):
        expected, result = (op(arrange(x), size, "bicubic") for x in (clean, spoiled))
    assert same_bits(result[1, 1], expected[1, 1])
    assert result[0].isnan().all()


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float32, torch.int64], ids=str)
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
@pytest.mark.parametrize("at_end", [False, True])
def test_nothing_outside_a_view_is_touched(isa, dtype, mode, arrange, at_end):
    for shape, size in [((3, 21, 37), (16, 43)), ((17, 5, 3), (24, 7)), ((1, 19, 70), (17, 33))]:
        image = arrange(noise(shape, dtype))
        with probe(isa):
            expected = op(image, size, mode)
            out = fenced(torch.zeros_like(expected), at_end)
            tvr.resize(fenced(image, at_end), size, mode, out=out)
        assert same_bits(out, expected)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16, torch.float64], ids=str)
@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
@pytest.mark.parametrize("arrange_in", [torch.clone, interleave])
@pytest.mark.parametrize("arrange_out", [torch.clone, interleave])
@pytest.mark.parametrize("step", [1, 2])
def test_gaps_in_the_output_are_not_written(isa, dtype, mode, arrange_in, arrange_out, step):
    for channels, spare in [(3, 0), (3, 1), (11, 2), (19, 1)]:
        image = arrange_in(noise((channels, 13, 40), dtype))
        canvas = arrange_out(noise((channels + spare, 22, 35 * step + 5), dtype))
        window = (slice(channels), slice(1, 20), slice(2, 2 + 35 * step, step))
        expected = canvas.clone()
        with probe(isa):
            expected[window] = op(image, (19, 35), mode)
            tvr.resize(image, (19, 35), mode, out=canvas[window])
        assert same_bits(canvas, expected)


def test_kept_tables_serve_only_their_own_axis():
    image = noise((1, 1, 24, 24))
    cases = [((side, 31 - side), *mode) for side in range(12, 20) for mode in FILTERS]
    for size, mode, antialias in cases + cases[::-1]:
        reference.assert_resized(op(image, size, mode, antialias), image, mode, antialias)


def test_kept_tables_of_the_gather_serve_only_their_own_strides():
    for dtype in (torch.uint8, torch.int16, torch.float32):
        wide = noise((1, 3, 20, 120), dtype)
        for image in (wide[..., :60], wide[..., ::2], interleave(wide[..., :60])):
            expected = op(image, (25, 47), "nearest")
            reference.assert_resized(expected, image, "nearest", False)
            for out in (torch.empty_like(expected), wide.new_empty(1, 3, 25, 94)[..., ::2]):
                assert same_bits(tvr.resize(image, (25, 47), "nearest", out=out), expected)
