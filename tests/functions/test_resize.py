"""`resize` on plain tensors: its arguments, shapes, strides and errors."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import reference
from support.tensors import MODES, interleave, noise
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr


def assert_bilinear(result, image, size):
    assert result.shape == (*image.shape[:-2], *size)
    reference.assert_resized(result, image, "bilinear", True)


@pytest.mark.parametrize(
    ("size", "max_size", "expected"),
    [
        (10, None, (10, 15)),
        ([10], None, (10, 15)),
        ((7, 9), None, (7, 9)),
        (torch.Size([7, 9]), None, (7, 9)),
        (range(7, 9), None, (7, 8)),
        (np.array([7, 9]), None, (7, 9)),
        (torch.tensor([7, 9]), None, (7, 9)),
        (np.int64(10), None, (10, 15)),
        (10, 12, (8, 12)),
        (10, 15, (10, 15)),
        (None, 45, (30, 45)),
    ],
    ids=repr,
)
def test_size_forms(device, size, max_size, expected):
    image = noise((3, 20, 30), device=device)
    assert_bilinear(tvr.resize(image, size, max_size=max_size), image, expected)


@settings(max_examples=300)
@given(
    sides=st.tuples(st.integers(1, 5000), st.integers(1, 5000)),
    size=st.none() | st.integers(1, 1000),
    margin=st.none() | st.integers(1, 1000),
)
def test_sizes_are_torchvisions(sides, size, margin):
    max_size = (size or 0) + (margin or 1) if margin or not size else None
    empty = torch.empty(0, 1, *sides)
    expected = F.resize(empty, size, max_size=max_size).shape
    if 0 in expected[-2:]:
        with pytest.raises(ValueError, match="would be 0"):
            tvr.resize(empty, size, max_size=max_size)
    else:
        assert tvr.resize(empty, size, max_size=max_size).shape == expected


@pytest.mark.parametrize(("mode", "antialias"), MODES)
def test_interpolation_forms(device, mode, antialias):
    image = noise((3, 20, 30), device=device)
    codes = {"nearest": [0], "lanczos": [1], "bilinear": [2], "bicubic": [3]}
    for form in [mode, InterpolationMode(mode), *codes.get(mode, [])]:
        result = tvr.resize(image, (7, 9), form, antialias=antialias)
        reference.assert_resized(result, image, mode, antialias)


def test_antialias_none_is_off_and_nearest_ignores_it(device):
    image = noise((3, 20, 30), device=device)
    reference.assert_resized(tvr.resize(image, 7, antialias=None), image, "bilinear", False)
    reference.assert_resized(tvr.resize(image, 7, "nearest"), image, "nearest", False)


@pytest.mark.parametrize(
    ("view", "strides"),
    [
        (lambda x: x, (60, 20, 5, 1)),
        (lambda x: x.mT, (60, 20, 5, 1)),
        (lambda x: x[..., 1:7, 2:], (60, 20, 5, 1)),
        (interleave, (60, 1, 15, 3)),
        (lambda x: interleave(x)[0], (1, 15, 3)),
        (lambda x: interleave(x)[..., 1:7, 2:], (60, 1, 15, 3)),
        (lambda x: interleave(x)[:, :1], (20, 20, 5, 1)),
        (lambda x: interleave(x)[:, ::2], (40, 20, 5, 1)),
    ],
)
def test_result_is_interleaved_only_if_the_channel_stride_is_one(device, view, strides):
    assert tvr.resize(view(noise((2, 3, 8, 8), device=device)), (4, 5)).stride() == strides


@pytest.mark.parametrize(("layout", "size"), [("NCHW", (8, 9)), ("NCHW", 8), ("HWC", (3, 8))])
def test_same_size_returns_the_input(device, layout, size):
    image = noise((3, 8, 9), device=device)
    assert tvr.resize(image, size, layout=layout) is image
    out = torch.empty_like(image)
    assert tvr.resize(image, size, layout=layout, out=out) is out
    assert torch.equal(out, image)


@pytest.mark.parametrize(
    ("layout", "shape"),
    [
        ("HWC", (12, 18, 3)),
        ("HWC", (12, 18, 1)),
        ("NHWC", (2, 12, 18, 3)),
        ("NHWC", (2, 3, 12, 18, 5)),
        ("NCHW8c", (2, 3, 12, 18, 8)),
        ("NCHW16c", (1, 2, 12, 18, 16)),
    ],
)
@pytest.mark.parametrize("mode", ["bicubic", "nearest"])
def test_channels_last_layouts(device, layout, shape, mode):
    image = noise(shape, device=device)
    result = tvr.resize(image, 6, mode, layout=layout)
    assert result.shape == (*shape[:-3], 6, 9, shape[-1])
    assert result.is_contiguous()
    reference.assert_resized(result.movedim(-1, -3), image.movedim(-1, -3), mode, True)
    assert torch.equal(tvr.resize(image, 6, mode, layout=layout, out=result * 0), result)


def test_layout_says_what_dimensions_mean_not_how_memory_lies(device):
    planar = noise((2, 3, 12, 18), device=device)
    result = tvr.resize(planar.movedim(1, -1), (5, 7), layout="NHWC").movedim(-1, 1)
    assert result.is_contiguous()
    assert torch.equal(result, tvr.resize(planar, (5, 7), layout="CHW"))


@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float64], ids=str)
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
@pytest.mark.parametrize(
    "window",
    [
        lambda x: x[1:3, :3, 2:13, 3:40],
        lambda x: interleave(x)[1:3, :3, 2:13, 3:40],
        lambda x: interleave(x[:, :3])[::2, :, 2:13, 3:40],
        lambda x: x[:2, 1:, :22:2, 1:75:2],
        lambda x: x.mT[:2, :3, 1:12, 2:39],
    ],
    ids=["planar", "three of four channels", "interleaved", "stepped", "transposed"],
)
def test_out_with_gaps_that_stay_untouched(device, mode, dtype, arrange, window):
    image = arrange(noise((2, 3, 25, 50), dtype, device))
    out = window(torch.full((4, 4, 40, 80), 7, dtype=dtype, device=device))
    assert tvr.resize(image, (11, 37), mode, out=out) is out
    reference.assert_resized(out, image, mode, True)
    out.fill_(7)
    assert (out.new_empty(0).set_(out.untyped_storage()) == 7).all()


def test_out_may_lie_beside_the_input(device):
    memory = noise([3 * 64 + 3 * 16], device=device)
    image, out = memory[:192].view(3, 8, 8), memory[192:].view(3, 4, 4)
    assert_bilinear(tvr.resize(image, 4, out=out), image, (4, 4))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda x: x.new_ones(2, 3, 4, 4), r"out must have shape \[2, 3, 4, 5\]"),
        (lambda x: x.new_ones(3, 4, 5), "out must have shape"),
        (lambda x: x.new_ones(2, 4, 5, 3), "out must have shape"),
        (lambda x: x.new_ones(2, 3, 4, 5).half(), "out has dtype float16"),
        (lambda x: x.new_ones(1, 3, 4, 5).expand(2, -1, -1, -1), "share memory"),
        (lambda x: x.new_ones(99).as_strided((2, 3, 4, 5), (36, 12, 3, 1)), "share memory"),
        (lambda x: x[..., :4, :5], "overlaps the input"),
        (lambda x: x.view(-1)[-120:].view(2, 3, 4, 5), "overlaps the input"),
    ],
)
def test_a_wrong_out_is_refused_untouched(device, make, message):
    image = noise((2, 3, 8, 8), device=device)
    out = make(image)
    before = out.clone()
    with pytest.raises(ValueError, match=message):
        tvr.resize(image, (4, 5), out=out)
    assert torch.equal(out, before)


def test_out_cannot_be_the_input(device):
    image = noise((3, 8, 8), device=device)
    with pytest.raises(ValueError, match="overlaps the input"):
        tvr.resize(image, 8, out=image)


def test_out_on_another_device(device):
    elsewhere = torch.empty(3, 4, 4, device="cpu" if device == "cuda" else "meta")
    with pytest.raises(ValueError, match="out is on"):
        tvr.resize(noise((3, 8, 8), device=device), 4, out=elsewhere)


def test_out_and_autograd():
    image, out = noise((3, 8, 8)).requires_grad_(), torch.ones(3, 4, 4)
    with pytest.raises(RuntimeError, match="out= does not support gradients"):
        tvr.resize(image, 4, out=out)
    assert (out == 1).all()

    loss = (out * image.sum()).sum()
    with torch.no_grad():
        tvr.resize(image, 4, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_out_in_inference_mode():
    with torch.inference_mode():
        image = noise((3, 8, 8))
        assert_bilinear(tvr.resize(image, 4, out=torch.empty(3, 4, 4)), image, (4, 4))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"size": 0}, ValueError, "size must be positive"),
        ({"size": (4, -1)}, ValueError, "size must be positive"),
        ({"size": ()}, ValueError, "size must be one integer or"),
        ({"size": (1, 2, 3)}, ValueError, "size must be one integer or"),
        ({"size": (4, 2**31)}, ValueError, "size must have a height and width in"),
        ({"size": 4.0}, TypeError, "size takes integers"),
        ({"size": "44"}, TypeError, "size takes integers"),
        ({"size": None}, ValueError, "max_size must be a positive integer"),
        ({"max_size": 4}, ValueError, "strictly greater"),
        ({"size": (4, 4), "max_size": 9}, ValueError, "max_size applies only"),
        ({"interpolation": "cubic"}, ValueError, "interpolation must be"),
        ({"interpolation": 9}, KeyError, "interpolation must be"),
        ({"interpolation": "box", "antialias": False}, ValueError, "requires antialias"),
        ({"interpolation": "lanczos", "antialias": False}, ValueError, "requires antialias"),
        ({"layout": "WHC"}, ValueError, "layout must be"),
        ({"layout": 4}, ValueError, "layout must be"),
        ({"layout": "NCHW4c"}, ValueError, "needs shape"),
        ({"out": [0]}, TypeError, "out must be a tensor"),
        ({"stream": 0}, ValueError, "stream applies to CUDA tensors"),
        ({"stream": 0, "size": 8}, ValueError, "stream applies to CUDA tensors"),
        ({"inpt": [[[0.0]]]}, TypeError, "list"),
        ({"inpt": torch.zeros(8, 8)}, ValueError, "channel, height and width"),
        ({"inpt": torch.zeros(3, 0, 8)}, ValueError, "height and width"),
        ({"inpt": torch.zeros(3, 0, 8), "size": (4, 4)}, ValueError, "height and width"),
        ({"inpt": torch.zeros(3, 8, 8, dtype=torch.complex64)}, ValueError, "not supported"),
    ],
)
def test_errors_name_the_cause(arguments, error, message):
    with pytest.raises(error, match=message):
        tvr.resize(**{"inpt": torch.zeros(2, 3, 8, 8), "size": 4, **arguments})


def test_an_inference_tensor_as_out_is_refused_untouched(device):
    with torch.inference_mode():
        out = torch.zeros(3, 4, 4, device=device)
    with pytest.raises(RuntimeError, match="out is an inference tensor"):
        tvr.resize(noise((3, 8, 8), device=device), 4, out=out)
    assert not out.any()


def test_out_may_be_a_negated_view(device):
    memory = torch.ones(3, 4, 4, dtype=torch.complex64, device=device)
    image, out = noise((3, 8, 8), device=device), memory.conj().imag
    assert out.is_neg()
    assert torch.equal(tvr.resize(image, 4, out=out), tvr.resize(image, 4))
    assert (memory.real == 1).all()
    with pytest.raises(ValueError, match="not supported"):
        tvr.resize(memory, 4, out=torch.empty_like(memory).conj())
