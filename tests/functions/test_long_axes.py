"""`interpolate` on very long lines and huge volumes."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import reference
from support.tensors import noise

import tvresize_torch as tvr


@pytest.mark.parametrize("mode", reference.NEAREST)
@pytest.mark.parametrize(
    ("length", "factor"), [(2500, 2.0), (3001, 1.7), (9000, 0.73), (7, 1000.9), (1, 5000.0)]
)
def test_the_gradient_of_a_long_nearest_line_counts_every_output(device, mode, length, factor):
    line = torch.arange(float(length), device=device)[None, None].requires_grad_()
    result = tvr.interpolate(line, scale_factor=factor, mode=mode)
    result.sum().backward()
    assert torch.equal(line.grad[0, 0], result[0, 0].long().bincount(minlength=length).float())


@pytest.mark.parametrize("factor", [0.5, 2, 4])
def test_an_infinity_in_a_long_nearest_gradient_reaches_one_input(factor):
    line = torch.zeros(1, 1, 10_000, requires_grad=True)
    upstream = torch.ones(1, 1, int(10_000 * factor)).index_fill(2, torch.tensor(4000), math.inf)
    ours, theirs = (
        torch.autograd.grad(interpolate(line, scale_factor=factor), line, upstream)[0]
        for interpolate in (tvr.interpolate, F.interpolate)
    )
    assert torch.equal(ours, theirs)


def test_the_gradient_of_the_mean_of_a_long_line(device):
    length = 1 << (24 if device == "cuda" else 18)
    line = torch.zeros(1, 1, length, device=device, requires_grad=True)
    tvr.interpolate(line, 1, mode="area").sum().backward()
    assert (line.grad == 1 / length).all()


# ---- Huge inputs. Their sides are in small ratios, so a piece can be checked alone. ----


def assert_pieces(result, input, mode, transpose=False):
    """Along the first axis: the start, the middle and the end, less their cut edges."""
    old, new = input.shape[2], result.shape[2]
    periods = math.gcd(old, new)
    old, new, count = old // periods, new // periods, min(periods, 4 if input.ndim > 3 else 500)
    for first in (0, periods // 2, periods - count):
        source = input[:, :, first * old : (first + count) * old]
        got = result[:, :, first * new : (first + count) * new]
        exact = reference.resize_axes(source, got.shape[2:], mode, False, transpose)
        sums = reference.resize_axes(source, got.shape[2:], mode, False, transpose, True)
        inner = slice(new if first else 0, None if first + count == periods else -new)
        # Every row would take seconds to compare on the host.
        rows = (...,) if input.ndim == 3 else (slice(None, None, 61),)
        got, exact = (values[(slice(None), slice(None), inner, *rows)] for values in (got, exact))
        magnitude = max(source.abs().max().item(), sums.max().item())
        reference.assert_within_promise(got, exact.cpu(), magnitude)


def assert_pieces_both_ways(input, size, mode):
    result = tvr.interpolate(input.requires_grad_(), size, mode=mode)
    assert_pieces(result.detach(), input.detach(), mode)
    (gradient,) = torch.autograd.grad(result, input, result.detach())
    assert_pieces(gradient, result.detach(), mode, transpose=True)


@pytest.mark.gpu
@pytest.mark.big(12)
@pytest.mark.parametrize("mode", ["linear", "area"])
@pytest.mark.parametrize("size", [6 * 10**7, 15 * 10**7])
def test_a_line_of_10_to_the_8_samples(mode, size):
    assert_pieces_both_ways(torch.randn(1, 1, 10**8, device="cuda"), size, mode)


@pytest.mark.gpu
@pytest.mark.big(8)
def test_nearest_keeps_the_float32_rule_on_such_a_line():
    old, new = 10**8, 7 * 10**7
    line = torch.arange(old, dtype=torch.int32, device="cuda")[None, None]
    position = torch.arange(new, device="cuda").float() * float(np.float32(old) / np.float32(new))
    assert torch.equal(tvr.interpolate(line, new)[0, 0], position.int().clamp(max=old - 1))


@pytest.mark.gpu
@pytest.mark.big(32)
@pytest.mark.parametrize(
    ("shape", "size", "mode"),
    [
        ((1, 1, 1100, 512, 512), (2200, 1024, 1024), "trilinear"),
        ((1, 1, 2200, 1024, 1024), (1100, 512, 512), "area"),
        ((1, 8, 550, 256, 256), (1100, 512, 512), "trilinear"),
        ((1, 8, 550, 256, 256), (1100, 512, 512), "nearest"),
    ],
    ids=str,
)
def test_a_volume_past_2_to_the_31_values(shape, size, mode):
    layout = torch.channels_last_3d if shape[1] > 1 else torch.contiguous_format
    volume = torch.empty(shape, dtype=torch.float16, device="cuda", memory_format=layout).normal_()
    assert_pieces_both_ways(volume, size, mode)


@pytest.mark.parametrize(
    ("shape", "size", "mode"),
    [((1, 1, 10_000), 6000, "linear"), ((1, 2, 12, 4, 6), (24, 8, 12), "trilinear")],
    ids=str,
)
def test_a_piece_is_resized_as_it_would_be_alone(device, shape, size, mode):
    assert_pieces_both_ways(noise(shape, device=device), size, mode)
