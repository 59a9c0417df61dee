"""Resizing as the specification states it, in NumPy. It shares no code with the library."""

import re

import numpy as np
import torch

NEAREST = {"nearest": "asymmetric", "nearest-exact": "tf_half_pixel_for_nn"}
RADIUS = {"bilinear": 1, "bicubic": 2, "lanczos": 3, "box": 0.5, "hamming": 1}


def nearest_indices(src, dst, coordinates, rounding="floor"):
    """The float32 index rule."""
    if src == dst:
        return np.arange(dst)
    f = np.float32
    x, scale, half = np.arange(dst).astype(f), f(src) / f(dst), f(0.5)
    if coordinates in ("align_corners", "pytorch_half_pixel") and dst == 1:
        position = x * f(0)
    elif coordinates == "align_corners":
        position = x * (f(src - 1) / f(dst - 1))
    elif coordinates == "asymmetric":
        position = x * scale
    elif coordinates == "tf_half_pixel_for_nn":
        position = (x + half) * scale
    else:
        position = (x + half) * scale - half
    assert position.dtype == f
    exact = position.astype(np.float64)
    index = {
        "floor": np.floor(exact),
        "ceil": np.ceil(exact),
        "round": np.rint(exact),
        "round_prefer_floor": np.ceil(exact - 0.5),
        "round_prefer_ceil": np.floor(exact + 0.5),
    }[rounding]
    return index.clip(0, src - 1).astype(np.int64)


def filter_at(x, mode, antialias):
    if mode == "box":
        return 1.0 * ((x > -0.5) & (x <= 0.5))
    x = np.abs(x)
    if mode == "hamming":
        return np.where(x < 1, np.sinc(x) * (0.54 + 0.46 * np.cos(np.pi * x)), 0)
    if mode == "bilinear":
        return np.maximum(1 - x, 0)
    if mode == "lanczos":
        return np.where((x < 3) & (x % 1 > 0), np.sinc(x) * np.sinc(x / 3), x == 0)
    a = -0.5 if antialias else -0.75
    near = (a + 2) * x**3 - (a + 3) * x**2 + 1
    far = a * x**3 - 5 * a * x**2 + 8 * a * x - 4 * a
    return np.where(x <= 1, near, np.where(x < 2, far, 0))


def taps(src, dst, mode, antialias, align_corners=False):
    """Indices and weights, each [dst, taps]. `align_corners` is for filters without antialias."""
    if mode in NEAREST or src == dst:
        return nearest_indices(src, dst, NEAREST.get(mode))[:, None], np.ones((dst, 1))
    if mode == "area":
        x = np.arange(dst, dtype=np.int64)[:, None]
        begin, end = x * src // dst, -(-(x + 1) * src // dst)
        index = begin + np.arange((end - begin).max())
        return index.clip(0, src - 1), (index < end) / (end - begin)
    dilation = max(src / dst, 1) if antialias else 1
    reach = int(np.ceil(RADIUS[mode] * dilation)) + 1
    x = np.arange(dst)[:, None]
    centre = 0.5 + x * (src - 1) / max(dst - 1, 1) if align_corners else (x + 0.5) * (src / dst)
    index = np.floor(centre).astype(np.int64) + np.arange(-reach, reach + 1)
    away = (index + 0.5 - centre) / dilation
    if not align_corners:  # in whole numbers, to find a pixel exactly on a filter's edge or zero
        exact = (
            ((2 * index + 1) * dst - (2 * x + 1) * src) / (max(src, dst) if antialias else dst) / 2
        )
        away = np.where(exact % 0.5 == 0, exact, away)
    weight = filter_at(away, mode, antialias)
    if antialias:
        weight = weight * ((index >= 0) & (index < src))
        weight /= weight.sum(axis=1, keepdims=True)
    return index.clip(0, src - 1), weight


def matrix(src, dst, mode, antialias, align_corners=False):
    """One axis as a dense [dst, src] matrix."""
    index, weight = taps(src, dst, mode, antialias, align_corners)
    dense = np.zeros((dst, src))
    np.add.at(dense, (np.arange(dst)[:, None], index), weight)
    return dense


def _along_last_axis(values, dst, mode, antialias):
    if values.shape[-1] * dst <= 1 << 24:
        return values @ matrix(values.shape[-1], dst, mode, antialias).T
    index, weight = taps(values.shape[-1], dst, mode, antialias)
    return (values[..., index] * weight).sum(axis=-1)


def resize(image, size, mode, antialias):
    """`image` [..., H, W] resized in float64, unrounded, on the CPU."""
    values = _along_last_axis(image.detach().cpu().double().numpy(), size[1], mode, antialias)
    values = _along_last_axis(values.swapaxes(-1, -2), size[0], mode, antialias)
    return torch.from_numpy(values.swapaxes(-1, -2).copy())


def resize_axes(values, size, mode, antialias, transpose=False, absolute=False):
    """The last `len(size)` axes resized in float64, on their device. With `transpose`, the gradient
    for an input of that size. With `absolute`, the sums of the terms' magnitudes."""
    mode = re.sub("^(tri)?(?=linear|cubic)", "bi", mode)
    values = values.detach().double().abs() if absolute else values.detach().double()
    for axis, new in enumerate(size, -len(size)):
        values = values.movedim(axis, -1)
        sides = (new, values.shape[-1]) if transpose else (values.shape[-1], new)
        indices, weights = (
            torch.from_numpy(table).to(values.device).T for table in taps(*sides, mode, antialias)
        )
        sums = values.new_zeros(*values.shape[:-1], new)
        for index, weight in zip(indices, weights.abs() if absolute else weights, strict=True):
            if transpose:
                sums.index_add_(-1, index, values * weight)
            else:
                sums += values[..., index] * weight
        values = sums.movedim(-1, axis)
    return values


def non_finite(values, size, mode, antialias, align_corners=False, transpose=False):
    """What the NaNs and infinities among `values` make of each output: zero where none reaches it.

    A NaN counts as an infinity of both signs.
    """
    values = values.detach().cpu().double()
    above, below = ((values.isnan() | (values == sign * np.inf)).double() for sign in (1, -1))
    for axis, new in enumerate(size, -len(size)):
        sides = (new, values.shape[axis]) if transpose else (values.shape[axis], new)
        weights = torch.from_numpy(matrix(*sides, mode, antialias, align_corners))
        keeps, turns = (
            (sign * (weights if transpose else weights.T) > 0).double() for sign in (1, -1)
        )
        above, below = (
            (same.movedim(axis, -1) @ keeps + other.movedim(axis, -1) @ turns).movedim(-1, axis)
            for same, other in [(above, below), (below, above)]
        )
    return torch.where(above > 0, np.inf, 0) - torch.where(below > 0, np.inf, 0)


def bits(tensor):
    """The same memory as signed integers, on the CPU."""
    integer = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
    return tensor.detach().view(integer[tensor.element_size()]).cpu()


def assert_picked(result, image, rows, columns):
    assert result.dtype == image.dtype
    assert torch.equal(bits(result), bits(image)[..., rows, :][..., columns])


def assert_within_promise(result, exact, magnitude):
    """One rounding to the result's dtype plus 4e-6 of `magnitude` (1e-13 for the float64 route)."""
    assert result.shape == exact.shape
    dtype, got = result.dtype, result.detach().cpu().double()
    general = dtype in (torch.float64, torch.int8, torch.int32, torch.int64, torch.bool)
    slack = (1e-13 if general else 4e-6) * magnitude
    if dtype == torch.bool:
        assert got[exact.abs() > slack].all()
        return
    if dtype.is_floating_point:
        info = torch.finfo(dtype)
        binade = torch.floor(torch.log2((exact.abs() + slack).clamp(min=info.smallest_normal)))
        rounding = torch.exp2(binade) * info.eps / 2
    else:
        info = torch.iinfo(dtype)
        exact, rounding = exact.clamp(float(info.min), float(info.max)), 0.5
    excess = ((got - exact).abs() - rounding).max()
    assert excess <= slack, f"off by one rounding plus {excess:.3g}; {slack:.3g} is allowed"


def assert_resized(result, image, mode, antialias):
    """`result` is what the numerical promise allows for `image`, both [..., H, W]."""
    assert result.dtype == image.dtype
    assert result.device == image.device
    source, size = image.shape[-2:], result.shape[-2:]
    if mode in NEAREST or source == size:
        indices = (nearest_indices(source[i], size[i], NEAREST.get(mode)) for i in range(2))
        assert_picked(result, image, *indices)
    else:
        magnitude = image.detach().cpu().double().abs().max().item()
        assert_within_promise(result, resize(image, size, mode, antialias), magnitude)


def assert_transposed(result, upstream, source, mode, antialias):
    """`result` is the gradient, for an image with the sides `source`, that the promise allows.

    That is relative to the largest sum of absolute terms.
    """
    rows, columns = (
        torch.from_numpy(matrix(src, dst, mode, antialias))
        for src, dst in zip(source, upstream.shape[-2:], strict=True)
    )
    values = upstream.cpu().double()
    magnitude = (rows.abs().T @ values.abs() @ columns.abs()).max().item()
    assert_within_promise(result, rows.T @ values @ columns, magnitude)


def convolve(input, kernel):
    """F.conv*d in float64, on the CPU."""
    rank = kernel.ndim
    planes = input.cpu().double().reshape(-1, 1, *input.shape[-rank:])
    result = (torch.conv1d, torch.conv2d, torch.conv3d)[rank - 1](
        planes, kernel.cpu().double()[None, None]
    )
    return result.reshape(*input.shape[:-rank], *result.shape[2:])
