"""The numerical promise, for every mode, dtype and memory layout."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA, reference
from support.tensors import DTYPES, FILTERS, MODES, TUNED, interleave, noise

import tvresize_torch as tvr

pytestmark = pytest.mark.every_plan

op = torch.ops.tvresize.resize
sides = st.one_of(st.integers(1, 12), st.integers(1, 90), st.integers(1, 400))


@st.composite
def views(draw, dtype, device):
    """An [N, C, H, W] view into a larger buffer, in any memory order, padded and offset."""
    channels = draw(st.sampled_from([1, 1, 2, 3, 3, 3, 4, 5, 8, 19, 32]))
    shape = [draw(st.integers(1, 3)), channels, draw(sides), draw(sides)]
    if channels > 5:
        shape[2] = shape[2] % 24 + 1
    order = draw(st.sampled_from([(0, 1, 2, 3), (0, 2, 3, 1)]) | st.permutations(range(4)))
    strides, step = [0] * 4, draw(st.sampled_from([1, 1, 1, 1, 2]))
    for dim in reversed(order):
        strides[dim] = step
        step = step * shape[dim] + draw(st.sampled_from([0, 0, 0, 1, 3, 8]))
    offset = draw(st.sampled_from([0, 0, 1, 2, 3, 7]))
    length = offset + 1 + sum((n - 1) * s for n, s in zip(shape, strides, strict=True))
    return noise([length], dtype, device, seed=length).as_strided(shape, strides, offset)


@pytest.mark.parametrize(("mode", "antialias"), MODES)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@settings(max_examples=25)
@given(data=st.data(), size=st.tuples(sides, sides))
def test_any_size_stride_and_offset(device, dtype, mode, antialias, data, size):
    image = data.draw(views(dtype, device))
    result = op(image, size, mode, antialias)
    assert result.shape == (*image.shape[:2], *size)
    reference.assert_resized(result, image, mode, antialias)


@pytest.mark.parametrize(("mode", "antialias"), MODES)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("arrange", [torch.clone, interleave])
def test_every_mode_dtype_and_layout(device, dtype, mode, antialias, arrange):
    image = arrange(noise((2, 3, 75, 260), dtype, device))
    for size in [(32, 171), (150, 389), (75, 100), (20, 260), (101, 33)]:
        reference.assert_resized(op(image, size, mode, antialias), image, mode, antialias)


@pytest.mark.parametrize("dtype", DTYPES[:-1], ids=str)
@pytest.mark.parametrize(("mode", "antialias"), MODES)
def test_copies_keep_every_bit(device, dtype, mode, antialias):
    """Random bytes include NaN payloads, subnormals and integers that no float holds."""
    image = noise((2, 3, 37, 56 * dtype.itemsize), torch.uint8, device).view(dtype)
    size = (50, 31) if mode in reference.NEAREST else (37, 56)
    reference.assert_resized(op(image, size, mode, antialias), image, mode, antialias)


@pytest.mark.parametrize("dtype", TUNED, ids=str)
def test_runs_repeat_bit_for_bit(device, dtype):
    image = noise((4, 3, 200, 300), dtype, device)
    first, second = (reference.bits(op(image, (77, 131), "bicubic")) for _ in range(2))
    assert torch.equal(first, second)


def test_matches_recorded_cvcuda_outputs(device):
    """Inputs and outputs of CV-CUDA 0.19.0's TvResize on an H100."""
    recorded = np.load(DATA / "cvcuda_outputs.npz")
    cases = [key.removesuffix("_in") for key in recorded if key.endswith("_in")]
    assert len(cases) == 180
    for case in cases:
        _, layout, mode, antialias = case.split("_")
        image, theirs = (torch.from_numpy(recorded[f"{case}_{side}"]) for side in ("in", "out"))
        size = theirs.shape[1:3] if layout == "NHWC" else theirs.shape[2:]
        ours = tvr.resize(image.to(device), size, mode, None, antialias == "1", layout=layout).cpu()
        if mode in reference.NEAREST:
            allowed = 0
        elif image.is_floating_point():
            # Each side rounds once. Theirs also holds positions in float32: three roundings of a
            # coordinate, each of which can move the result by that share of the input's range.
            drift = 3 * 2**-24 * max(image.shape) * 2
            magnitude = image.abs().max().item()
            allowed = torch.finfo(image.dtype).eps * theirs.double().abs()
            allowed += (4e-6 + drift) * magnitude
        else:
            allowed = 1
        assert ((ours.double() - theirs.double()).abs() <= allowed).all(), case


@pytest.mark.parametrize(("mode", "antialias"), FILTERS)
@settings(max_examples=40)
@given(shape=st.tuples(sides, sides), height=sides, width=st.integers(2, 90))
def test_the_reference_agrees_with_torch(mode, antialias, shape, height, width):
    """Except at output width 1, where torch is wrong."""
    image = noise((1, 2, *shape), torch.float64)
    if mode == "lanczos" and "lanczos" not in F.interpolate.__doc__:
        pytest.skip("this torch has no Lanczos filter")
    expected = F.interpolate(image, (height, width), mode=mode, antialias=antialias)
    actual = reference.resize(image, (height, width), mode, antialias)
    torch.testing.assert_close(actual, expected, rtol=0, atol=1e-11)


def test_the_promise_check_can_fail():
    image = noise((1, 1, 20, 20))
    result = op(image, (9, 9))
    result[0, 0, 4, 4] += 6e-6 * image.abs().max()
    with pytest.raises(AssertionError, match="off by one rounding"):
        reference.assert_resized(result, image, "bilinear", True)
