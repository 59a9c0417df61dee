"""`preprocess` takes a short cut for its usual arguments, and nothing but the time shows it."""

import importlib

import pytest
import torch
from support import reference
from support.reference import bits
from support.tensors import noise

import tvresize_torch as tvr

module = importlib.import_module("tvresize_torch._functions.preprocess")
STACK = noise((2, 3, 20, 30), torch.uint8)
GENERAL = {"layout": "CHW"}  # the default, spelt out


@pytest.fixture
def no_general_route(monkeypatch):
    return lambda: monkeypatch.delattr(module, "read")


def test_the_short_cut_keeps_the_promise(no_general_route):
    no_general_route()
    result = tvr.preprocess(STACK, (9, 41), interpolation="bicubic", dtype=torch.uint8)
    reference.assert_resized(result, STACK, "bicubic", True)


@pytest.mark.parametrize("images", [STACK, list(STACK)], ids=["stack", "list"])
@pytest.mark.parametrize(
    "options",
    [
        {"size": 12},
        {"size": [12], "center_crop": 7, "antialias": None},
        {"size": (20, 30), "center_crop": (25, 8), "dtype": torch.float16},
        {"size": [9, 8], "mean": (0.1, 0.2, 0.3), "std": [0.5], "interpolation": "nearest"},
    ],
)
def test_it_gives_the_bits_of_the_general_route(no_general_route, images, options):
    expected = tvr.preprocess(images, **options, **GENERAL)
    no_general_route()
    result = tvr.preprocess(images, **options)
    assert (result.dtype, result.stride()) == (expected.dtype, expected.stride())
    assert torch.equal(bits(result), bits(expected))


@pytest.mark.parametrize(
    "options",
    [
        {"images": []},
        {"images": STACK[:0]},
        {"images": STACK[0]},
        {"images": [STACK[0], STACK[1, :2]]},
        {"images": STACK.float().requires_grad_()},
        {"size": 0},
        {"size": (1, 2, 3)},
        {"size": 1 << 31},
        {"center_crop": 0},
        {"center_crop": 2.0},
        {"mean": [], "std": []},
        {"mean": [0.5, 0.5], "std": [0.5]},
        {"mean": [0.5], "std": [0.0]},
        {"dtype": "float32"},
        {"interpolation": "lanczos", "antialias": False},
    ],
)
def test_it_makes_the_same_complaints(options):
    options = {"images": STACK, "size": 8} | options
    with pytest.raises((TypeError, ValueError, RuntimeError)) as general:
        tvr.preprocess(**options, **GENERAL)
    with pytest.raises(general.type) as short:
        tvr.preprocess(**options)
    assert str(short.value) == str(general.value)
