"""`interpolate` beside torch's, values and gradients."""

import inspect
import math
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from support import ROOT, reference
from support.tensors import FILTERS, MODES, interleave, noise

import tvresize_torch as tvr

TORCH_HAS_LANCZOS = hasattr(torch.ops.aten, "_upsample_lanczos2d_aa")
sides = st.integers(1, 6) | st.integers(1, 70)
factors = st.sampled_from([0.25, 0.5, 0.7, 1, 1.25, 1.3, 1.5, 2, 2.1, 3]) | st.floats(0.05, 9)
targets = st.one_of(
    st.fixed_dictionaries({"size": st.tuples(sides, sides)}),
    st.fixed_dictionaries(
        {
            "scale_factor": st.tuples(factors, factors),
            "recompute_scale_factor": st.sampled_from([None, False, True]),
        }
    ),
)


def torch_matrix(sources, axis, target, **options):
    """What torch does along one axis in float64, as a [result, source] matrix."""
    source, sizes = sources[axis], tuple(result_size(sources, target))
    resamples = options["mode"] == "bicubic" and not options["antialias"] and sizes != sources
    if sizes[axis] == source and not resamples:
        return torch.eye(source, dtype=torch.float64)
    target = dict(target)
    name = "size" if "size" in target else "scale_factor"
    # Along the height, beside columns that grow from 2 to 4. torch's antialias is wrong at an
    # output width of 1, and where neither side changes it copies.
    target[name] = (target[name][axis], 4 if name == "size" else 2)
    basis = torch.eye(source, dtype=torch.float64)[:, None, :, None].repeat(1, 1, 1, 2)
    return F.interpolate(basis, **target, **options)[:, 0, :, 0].T


def result_size(source, target):
    if "size" in target:
        return target["size"]
    return [math.floor(side * f) for side, f in zip(source, target["scale_factor"], strict=True)]


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32], ids=str)
@pytest.mark.parametrize(("mode", "antialias"), FILTERS)
@settings(max_examples=150)
@given(source=st.tuples(sides, sides), target=targets, corners=st.booleans(), last=st.booleans())
@example(source=(1, 9), target={"size": (7, 1)}, corners=True, last=False)
@example(source=(4, 9), target={"scale_factor": (1.2, 2)}, corners=False, last=False)
def test_filters_and_gradients_match_torch(
    device, dtype, mode, antialias, source, target, corners, last
):
    if mode == "lanczos" and not TORCH_HAS_LANCZOS:
        pytest.skip("this torch has no Lanczos")
    assume(min(result_size(source, target)) > 0)
    options = {"mode": mode, "antialias": antialias, "align_corners": corners and mode != "lanczos"}
    rows, columns = (torch_matrix(source, axis, target, **options) for axis in range(2))
    arrange = interleave if last else torch.clone
    image = arrange(noise((2, 3, *source), dtype, device)).requires_grad_()
    result = tvr.interpolate(image, **target, **options)
    upstream = arrange(noise(result.shape, dtype, device, seed=1))
    result.backward(upstream)
    for got, values, left, right in [
        (result, image, rows, columns.T),
        (image.grad, upstream, rows.T, columns),
    ]:
        values = values.detach().cpu().double()
        magnitude = max(values.abs().max(), (left.abs() @ values.abs() @ right.abs()).max())
        reference.assert_within_promise(got, left @ values @ right, magnitude.item())


@pytest.mark.parametrize(("mode", "antialias"), FILTERS[:4])
@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("target", [{"size": (5, 31)}, {"size": 9}, {"scale_factor": 1.7}])
def test_whole_call_matches_torch(device, mode, antialias, corners, target):
    image = noise((2, 3, 12, 13), torch.float64, device).requires_grad_()
    options = {"mode": mode, "antialias": antialias, "align_corners": corners, **target}
    ours, theirs = tvr.interpolate(image, **options), F.interpolate(image.cpu(), **options)
    torch.testing.assert_close(ours.cpu(), theirs, rtol=0, atol=1e-12)
    gradients = (torch.autograd.grad(y.square().sum(), image) for y in (ours, theirs))
    torch.testing.assert_close(*gradients, rtol=0, atol=1e-11)


@pytest.mark.every_plan
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32], ids=str)
@pytest.mark.parametrize("sides", [(37.1, 50.1), (20.1, 37.1), (37.1, 37.1)], ids=str)
def test_a_vision_transformers_position_grid(device, dtype, sides):
    """A side that stays 37 is resampled by its factor, unless the other stays too."""
    grid = noise((1, 2, 37, 37), dtype, device)
    options = {"scale_factor": [side / 37 for side in sides], "mode": "bicubic"}
    expected = grid if sides[0] == sides[1] else F.interpolate(grid.double(), **options)
    result = tvr.interpolate(grid, **options)
    reference.assert_within_promise(result, expected.cpu().double(), grid.abs().max().item())


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@settings(max_examples=200)
@given(source=st.tuples(sides, sides), target=targets)
def test_nearest_follows_the_float32_rule(device, mode, source, target):
    size = result_size(source, target)
    assume(min(size) > 0)

    def indices(axis):
        if "size" in target or target["recompute_scale_factor"] or size[axis] == source[axis]:
            return reference.nearest_indices(source[axis], size[axis], reference.NEAREST[mode])
        x = np.arange(size[axis], dtype=np.float32) + np.float32(mode == "nearest-exact") / 2
        position = x * np.float32(1 / target["scale_factor"][axis])
        return position.astype(np.int64).clip(max=source[axis] - 1)

    image = noise((1, 2, *source), device=device).requires_grad_()
    ours = tvr.interpolate(image, **target, mode=mode)
    picked = image[:, :, indices(0)][..., indices(1)]
    assert torch.equal(ours, picked)
    upstream = noise(ours.shape, torch.int8, device).float()  # so that sums are exact
    assert torch.equal(*(torch.autograd.grad(y, image, upstream)[0] for y in (ours, picked)))


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@pytest.mark.parametrize("target", [{"size": (5, 31)}, {"scale_factor": 2}, {"scale_factor": 1.7}])
def test_nearest_matches_torch(device, mode, target):
    image = noise((2, 3, 12, 13), device=device)
    assert torch.equal(*(f(image, **target, mode=mode) for f in (tvr.interpolate, F.interpolate)))


def test_scale_factor_is_not_the_equivalent_size(device):
    image = torch.arange(12.0, device=device).view(1, 1, 3, 4)
    by_size = tvr.interpolate(image, (5, 6), mode="bilinear")
    options = {"scale_factor": 1.7, "mode": "bilinear"}
    assert torch.equal(tvr.interpolate(image, **options, recompute_scale_factor=True), by_size)
    assert (tvr.interpolate(image, **options) - by_size).abs().max() > 0.1


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.uint8], ids=str)
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize(("mode", "antialias"), MODES)
def test_feature_maps(device, dtype, memory_format, mode, antialias):
    image = noise((2, 260, 9, 14), dtype, device).contiguous(memory_format=memory_format)
    result = tvr.interpolate(image, (18, 6), mode=mode, antialias=antialias)
    assert result.is_contiguous(memory_format=memory_format)
    reference.assert_resized(result, image, mode, antialias)


def test_empty_batch(device):
    image = torch.empty(0, 3, 8, 8, device=device)
    assert tvr.interpolate(image, scale_factor=1.5).shape == (0, 3, 12, 12)


def test_same_size_is_a_copy(device):
    image = noise((1, 2, 4, 5), device=device)
    result = tvr.interpolate(image, scale_factor=1.1, mode="bicubic")
    assert torch.equal(result, image)
    assert result.data_ptr() != image.data_ptr()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
def test_autocast_gives_torchs_dtype(device, dtype, mode):
    image = noise((1, 2, 4, 5), dtype, device).requires_grad_()
    with torch.autocast(device, dtype=torch.bfloat16):
        result = tvr.interpolate(image, (8, 9), mode=mode)
        assert result.dtype == F.interpolate(image, (8, 9), mode=mode).dtype
        assert tvr.resize(image, (8, 9)).dtype == dtype
    assert torch.equal(result, tvr.interpolate(image.to(result.dtype), (8, 9), mode=mode))
    result.sum().backward()
    assert image.grad.dtype == dtype


def test_signature_is_torchs():
    def defaults(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    assert defaults(tvr.interpolate) == defaults(F.interpolate)


def test_numbers_may_be_numpys_or_tensors():
    image = noise((1, 2, 4, 5))
    expected = tvr.interpolate(image, (8, 10))
    for target in [
        {"size": (np.int64(8), torch.tensor(10))},
        {"size": expected.shape[2:]},
        {"scale_factor": np.float32(2)},
        {"scale_factor": [torch.tensor(2.0), 2]},
    ]:
        assert torch.equal(tvr.interpolate(image, **target), expected)


def test_fx_records_one_call():
    def double(image):
        return tvr.interpolate(image, scale_factor=2, mode="bilinear")

    traced, image = torch.fx.symbolic_trace(double), noise((1, 2, 4, 5))
    assert torch.equal(traced(image), double(image))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({}, ValueError, "size and scale_factor"),
        ({"size": 4, "scale_factor": 2}, ValueError, "size and scale_factor"),
        ({"size": (4,)}, ValueError, "size must be one number or two"),
        ({"size": (4, 2.5)}, TypeError, "size takes integers"),
        ({"scale_factor": (1, 2, 3)}, ValueError, "scale_factor must be one number or two"),
        ({"scale_factor": "2"}, TypeError, "scale_factor takes numbers"),
        ({"size": 4, "recompute_scale_factor": True}, ValueError, "recompute_scale_factor"),
        ({"size": 4, "align_corners": False}, ValueError, "align_corners"),
        ({"size": 4, "antialias": True}, ValueError, "antialias"),
        ({"size": 4, "mode": "linear"}, NotImplementedError, "mode must be one of"),
        ({"size": 4, "mode": "cubic"}, NotImplementedError, "mode must be one of"),
    ],
)
def test_errors_have_torchs_types(options, error, words):
    image = noise((1, 2, 4, 5))
    with pytest.raises(error):
        F.interpolate(image, **options)
    with pytest.raises(error, match=words):
        tvr.interpolate(image, **options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"size": (0, 4)}, "would be 0x4"),
        ({"scale_factor": 0.21}, "would be 0x1"),
        *(({"scale_factor": bad}, "must be positive") for bad in (0, -1, 1e30, math.nan)),
        ({"size": 4, "mode": "lanczos"}, "requires antialias"),
    ],
)
def test_impossible_requests(options, words):
    with pytest.raises(ValueError, match=words):
        tvr.interpolate(noise((1, 2, 4, 5)), **options)


def test_the_segmentation_example_learns_and_repeats():
    command = [sys.executable, "-m", "examples.segmentation"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "identical weights" in run.stdout
    accuracies = [float(value) for value in re.findall(r"accuracy ([\d.]+)%", run.stdout)]
    assert len(accuracies) == 3
    assert min(accuracies) > 90


@pytest.mark.filterwarnings("ignore")
def test_it_may_take_the_place_of_torchs(monkeypatch):
    image = torch.quantize_per_tensor(noise((1, 2, 8, 8)), 0.1, 9, torch.quint8)
    expected = F.interpolate(image, 3)
    monkeypatch.setattr(F, "interpolate", tvr.interpolate)
    assert torch.equal(F.interpolate(image, 3), expected)
