"""`interpolate` on lines and volumes and in `area`, beside torch's and the float64 reference."""

import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import reference
from support.graphs import check_gradients, needs_torchscript
from support.kernels import probe
from support.tensors import DTYPES, FLOATING, interleave, noise
from torch._subclasses import FakeTensorMode

import tvresize_torch as tvr
from tvresize_torch._ops import devices

# (axes, mode, antialias)
PICKS = [(axes, mode, False) for axes in (1, 3) for mode in reference.NEAREST]
AREAS = [(axes, "area", False) for axes in (1, 2, 3)]
LINEAR = [(1, "linear", False), (3, "trilinear", False)]
NOT_IN_TORCH = [(1, "linear", True), (3, "trilinear", True)]
NOT_IN_TORCH += [(3, "tricubic", False), (3, "tricubic", True)]
IN_TORCH = PICKS + AREAS + LINEAR
FILTERS = LINEAR + NOT_IN_TORCH

# By the number of axes: the sides of an input and of its result.
SIDES = {
    1: [((37,), (90,)), ((150,), (23,)), ((1,), (5,)), ((9,), (1,))],
    2: [((9, 37), (20, 14)), ((31, 8), (4, 8)), ((1, 1), (2, 3)), ((7, 5), (1, 1))],
    3: [
        ((3, 5, 9), (6, 10, 18)),
        ((13, 6, 21), (4, 7, 10)),
        ((4, 5, 6), (4, 9, 3)),
        ((4, 3, 5), (7, 3, 5)),
        ((1, 4, 5), (3, 1, 7)),
        ((5, 1, 1), (1, 2, 1)),
    ],
}


def cases(kinds):
    return pytest.mark.parametrize(("axes", "mode", "antialias"), kinds)


def batch(sides, dtype=torch.float32, device="cpu", last=False, leading=(2, 3), seed=0):
    values = noise((*leading, *sides), dtype, device, seed)
    return interleave(values, len(sides)) if last else values


def assert_resized(result, input, mode, antialias):
    size = result.shape[2:]
    assert (result.dtype, result.device) == (input.dtype, input.device)
    if mode in reference.NEAREST:
        picked = reference.bits(input)
        for axis, new in enumerate(size, 2):
            index = reference.nearest_indices(input.shape[axis], new, reference.NEAREST[mode])
            picked = picked.index_select(axis, torch.from_numpy(index))
        assert torch.equal(reference.bits(result), picked)
    else:
        values = input.detach().cpu().double()
        exact = reference.resize_axes(values, size, mode, antialias)
        reference.assert_within_promise(result, exact, values.abs().max().item())


@pytest.mark.every_plan
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@cases(IN_TORCH + NOT_IN_TORCH)
def test_values_keep_the_promise(device, dtype, axes, mode, antialias):
    for source, size in SIDES[axes]:
        for last in (False, True):
            input = batch(source, dtype, device, last)
            result = tvr.interpolate(input, size, mode=mode, antialias=antialias)
            assert result.shape == (2, 3, *size)
            assert_resized(result, input, mode, antialias)


@pytest.mark.every_plan
@pytest.mark.parametrize("dtype", FLOATING, ids=str)
@cases(IN_TORCH + NOT_IN_TORCH)
def test_gradients_keep_the_promise_and_repeat(device, dtype, axes, mode, antialias):
    for source, size in SIDES[axes]:
        for last in (False, True):
            input = batch(source, dtype, device, last).requires_grad_()
            result = tvr.interpolate(input, size, mode=mode, antialias=antialias)
            upstream = batch(size, dtype, device, last, seed=1)
            first, again = (
                torch.autograd.grad(result, input, upstream, retain_graph=True)[0] for _ in "12"
            )
            exact, sums = (
                reference.resize_axes(upstream.cpu(), source, mode, antialias, True, absolute)
                for absolute in (False, True)
            )
            reference.assert_within_promise(first, exact, sums.max().item())
            assert torch.equal(first, again)


@pytest.mark.every_plan
@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize(
    ("leading", "source", "size", "mode"),
    [
        ((1, 40), (4, 5, 6), (8, 10, 12), "trilinear"),
        ((1, 16), (3, 6, 8), (3, 12, 16), "nearest"),
        ((1, 1), (19, 40, 150), (12, 27, 97), "trilinear"),
        ((1, 2), (70, 9, 11), (2, 4, 5), "area"),
        ((3, 11), (300,), (1200,), "linear"),
        ((1, 2), (40_000,), (17,), "area"),
        ((1, 1), (30_011,), (41_000,), "linear"),
    ],
    ids=str,
)
def test_more_than_one_tile(device, last, leading, source, size, mode):
    input = batch(source, torch.float16, device, last, leading)
    assert_resized(tvr.interpolate(input, size, mode=mode), input, mode, False)


@cases([(3, "tricubic", True), (3, "nearest", False), (1, "linear", False), (2, "area", False)])
def test_any_strides(device, axes, mode, antialias):
    whole = batch((7, 8, 12)[-axes:], device=device)
    views = [whole[..., 1:], whole[..., ::2], whole[:, 1:, 1::2], whole.transpose(-1, -axes - 1)]
    for view in [*views, whole[:, :, :1].expand_as(whole), whole[:, :1].expand_as(whole)]:
        result = tvr.interpolate(view, (9, 5, 8)[-axes:], mode=mode, antialias=antialias)
        assert_resized(result, view, mode, antialias)


def targets(axes, count):
    """Seeded sides, each with a `size` or a `scale_factor` that changes all of them."""
    draw = random.Random(axes)
    while count:
        source = [draw.randint(1, 40 // axes) for _ in range(axes)]
        factors = [draw.choice([0.5, 2, 1.5, draw.uniform(0.1, 4)]) for _ in source]
        size = [int(side * factor) for side, factor in zip(source, factors, strict=True)]
        if all(0 < new != old for old, new in zip(source, size, strict=True)):
            count -= 1
            scaled = {"scale_factor": factors, "recompute_scale_factor": draw.random() < 0.3}
            yield source, draw.choice([{"size": size}, scaled, scaled])


def assert_same_both_ways(ours, theirs, input):
    torch.testing.assert_close(ours.cpu(), theirs, rtol=0, atol=1e-12)
    upstream = noise(ours.shape, torch.float64, seed=1)
    gradients = (torch.autograd.grad(y, input, upstream.to(y.device)) for y in (ours, theirs))
    torch.testing.assert_close(*gradients, rtol=0, atol=1e-11)


@cases(LINEAR + AREAS)
def test_float64_agrees_with_torch(device, axes, mode, antialias):
    for index, (source, target) in enumerate(targets(axes, 40)):
        options = target | {"mode": mode, "align_corners": index % 3 == 0}
        if mode == "area":
            del options["align_corners"]
        input = batch(source, torch.float64, device, index % 2).requires_grad_()
        ours, theirs = tvr.interpolate(input, **options), F.interpolate(input.cpu(), **options)
        assert_same_both_ways(ours, theirs, input)


@cases(NOT_IN_TORCH)
def test_what_torch_lacks_is_its_2d_filter_on_each_axis(device, axes, mode, antialias):
    def along(values, axis, target, corners):
        """As the height of images that grow from 2 columns to 4, which torch gets right."""
        name = "size" if "size" in target else "scale_factor"
        target = target | {name: (target[name][axis], 4 if name == "size" else 2)}
        lines = values.movedim(axis + 2, -1)
        images = lines.reshape(-1, 1, lines.shape[-1], 1).repeat(1, 1, 1, 2)
        filter = "bicubic" if mode == "tricubic" else "bilinear"
        images = F.interpolate(
            images, **target, mode=filter, antialias=antialias, align_corners=corners
        )
        return images[..., 0].reshape(*lines.shape[:-1], -1).movedim(-1, axis + 2)

    for index, (source, target) in enumerate(targets(axes, 20)):
        corners = index % 3 == 0
        input = batch(source, torch.float64, device, index % 2).requires_grad_()
        theirs = input.cpu()
        for axis in range(axes):
            theirs = along(theirs, axis, target, corners)
        options = {"mode": mode, "antialias": antialias, "align_corners": corners}
        assert_same_both_ways(tvr.interpolate(input, **target, **options), theirs, input)


@cases(PICKS)
@pytest.mark.parametrize("target", [{"size": 11}, {"scale_factor": 2}, {"scale_factor": 1.7}])
def test_nearest_agrees_with_torch(device, axes, mode, antialias, target):
    input = batch((5, 12, 13)[-axes:], device=device)
    assert torch.equal(*(f(input, **target, mode=mode) for f in (tvr.interpolate, F.interpolate)))


def test_area_has_torchs_windows_between_all_small_sizes(device):
    for old in range(1, 26):
        basis = torch.eye(old, dtype=torch.float64)[None]
        for new in range(1, 26):
            ours = tvr.interpolate(basis.to(device), new, mode="area").cpu()
            theirs = F.adaptive_avg_pool1d(basis, new)
            assert torch.equal(ours != 0, theirs != 0)
            assert (ours - theirs).abs().max() < 1e-15


@pytest.mark.parametrize("mode", ["trilinear", "tricubic", "nearest-exact"])
def test_an_axis_that_keeps_its_size_is_copied(device, mode):
    input = batch((4, 5, 6), device=device)
    copy = tvr.interpolate(input, scale_factor=1.15, mode=mode)
    assert torch.equal(copy, input) and copy.data_ptr() != input.data_ptr()
    for factors in [(1.15, 2, 2), (2, 1.15, 2), (2, 1.15, 1.15)]:
        exact = [1 if factor < 2 else factor for factor in factors]
        assert torch.equal(*(tvr.interpolate(input, None, f, mode) for f in (factors, exact)))


@cases([*FILTERS, *AREAS, (1, "nearest", False), (3, "nearest-exact", False)])
def test_gradcheck(device, axes, mode, antialias):
    input = batch((2, 3, 4)[-axes:], torch.float64, device, leading=(1, 2)).requires_grad_()
    options = {"scale_factor": (1.6, 0.7, 1.3)[-axes:], "mode": mode, "antialias": antialias}
    check_gradients(lambda x: tvr.interpolate(x, **options), input)


@cases([*LINEAR, *AREAS])
def test_vmap(device, axes, mode, antialias):
    def resize(input):
        return tvr.interpolate(input, 5, mode=mode)

    inputs = batch((3, 4, 7)[-axes:], torch.float64, device, leading=(2, 4, 3))
    expected = torch.stack([resize(input) for input in inputs.unbind(1)])
    torch.testing.assert_close(torch.vmap(resize, 1)(inputs), expected, rtol=0, atol=1e-14)


@cases(IN_TORCH)
@pytest.mark.parametrize("last", [False, True])
def test_results_are_laid_out_like_torchs(device, axes, mode, antialias, last):
    for sides in [(3, 4, 5)[-axes:], (1,) * axes]:
        input = batch(sides, device=device, last=last)
        expected = F.interpolate(input, 6, mode=mode).stride()
        with probe() as ran:
            assert tvr.interpolate(input, 6, mode=mode).stride() == expected
        assert ran
        assert tvr.interpolate(input.to("meta"), 6, mode=mode).stride() == expected


@cases(IN_TORCH)
def test_a_time_major_input_gives_a_contiguous_result(device, axes, mode, antialias):
    sides = (3, 4, 5)[-axes:]
    input = noise((sides[0], 2, *sides[1:], 3), device=device).movedim((1, -1), (0, 1))
    assert F.interpolate(input, 6, mode=mode).is_contiguous()
    assert tvr.interpolate(input, 6, mode=mode).is_contiguous()


@cases([*LINEAR, *AREAS, (3, "nearest", False)])
@pytest.mark.parametrize("dtype", FLOATING, ids=str)
def test_autocast_gives_torchs_dtype(device, axes, mode, antialias, dtype):
    input = batch((3, 4, 5)[-axes:], dtype, device)
    with torch.autocast(device, dtype=torch.bfloat16):
        result = tvr.interpolate(input, 6, mode=mode)
        assert result.dtype == F.interpolate(input, 6, mode=mode).dtype
    assert torch.equal(result, tvr.interpolate(input.to(result.dtype), 6, mode=mode))


@cases([*LINEAR, *AREAS])
def test_empty_batch(device, axes, mode, antialias):
    input = torch.empty(0, 3, *[4] * axes, device=device, requires_grad=True)
    result = tvr.interpolate(input, scale_factor=1.5, mode=mode)
    assert result.shape == (0, 3, *[6] * axes)
    assert torch.autograd.grad(result.sum(), input)[0].shape == input.shape


def test_numbers_may_be_numpys_or_tensors():
    volume = batch((2, 3, 4))
    expected = tvr.interpolate(volume, [4, 6, 8])
    for target in [
        {"size": (np.uint8(4), torch.tensor(6), 8)},
        {"size": np.array([4, 6, 8])},
        {"size": torch.tensor([4, 6, 8])},
        {"size": expected.shape[2:]},
        {"scale_factor": np.float32(2)},
        {"scale_factor": [torch.tensor(2.0), 2, 2.0]},
    ]:
        assert torch.equal(tvr.interpolate(volume, **target), expected)
    for size in [np.int16(8), (8,), np.array([8])]:
        assert torch.equal(tvr.interpolate(volume[:, :, 0, 0], size), expected[:, :, 0, 0])


@pytest.mark.parametrize(
    ("ndim", "options", "error", "words"),
    [
        (2, {"size": 4}, NotImplementedError, "input must have 3, 4 or 5 dimensions"),
        (6, {"size": 4}, NotImplementedError, "input must have 3, 4 or 5 dimensions"),
        (3, {"size": 4, "mode": "bilinear"}, NotImplementedError, "mode .*'linear'.* for 3-D"),
        (5, {"size": 4, "mode": "bicubic"}, NotImplementedError, "mode .*'tricubic'.* for 5-D"),
        (3, {"size": (4, 4)}, ValueError, "size must be one number for 3-D"),
        (5, {"scale_factor": (2, 2)}, ValueError, "scale_factor must be one number or three"),
        (5, {"size": (4, 4, 2.5)}, TypeError, "size takes integers"),
        (5, {}, ValueError, "size and scale_factor"),
        (4, {"size": 4, "mode": "area", "antialias": True}, ValueError, "antialias"),
        (3, {"size": 4, "mode": "area", "align_corners": False}, ValueError, "align_corners"),
    ],
)
def test_errors_have_torchs_types(ndim, options, error, words):
    input = noise([2] * ndim)
    with pytest.raises(error):
        F.interpolate(input, **options)
    with pytest.raises(error, match=words):
        tvr.interpolate(input, **options)


def test_a_side_of_zero_is_refused():
    with pytest.raises(ValueError, match=r"scale_factor 0\.4, the result would be 0x1x2"):
        tvr.interpolate(batch((2, 3, 5)), scale_factor=0.4)


@pytest.mark.parametrize("where", ["cpu", "meta"])
@pytest.mark.parametrize(("ndim", "size"), [(5, []), (5, [2] * 4), (3, [2] * 3)])
def test_the_op_checks_its_ranks(where, ndim, size):
    sampling = ("bilinear", False, "default", "floor", [], False)
    with pytest.raises(ValueError, match=r"size|input"):
        torch.ops.tvresize.resample(torch.ones([2] * ndim, device=where), size, *sampling)


# ---- What is left to torch ----


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("axes", "mode"), [(3, "nearest"), (2, "area")])
def test_quantized_tensors_go_to_torch(axes, mode):
    input = torch.quantize_per_tensor(batch((3, 4, 5)[-axes:]), 0.1, 9, torch.quint8)
    assert torch.equal(*(f(input, 6, mode=mode) for f in (tvr.interpolate, F.interpolate)))


@pytest.mark.parametrize("where", ["xla", "cuda"])
@cases([*LINEAR, (2, "area", False)])
def test_so_do_devices_without_our_kernels(monkeypatch, where, axes, mode, antialias):
    monkeypatch.setattr(devices, "_HAS_CUDA", False)
    monkeypatch.setattr(tvr._originals, "interpolate", lambda *arguments: arguments[1:4])
    with FakeTensorMode():
        input = torch.empty(2, 3, *[4] * axes, device=where)
        assert tvr.interpolate(input, 6, mode=mode) == (6, None, mode)


@needs_torchscript
@pytest.mark.filterwarnings("ignore")
@cases([*LINEAR, *AREAS, (3, "nearest", False)])
def test_a_trace_serves_other_sizes(axes, mode, antialias):
    def resizes(interpolate):
        return lambda x: (
            interpolate(x, scale_factor=1.5, mode=mode),
            interpolate(x, [side + 1 for side in x.shape[2:]], mode=mode),
        )

    traced, other = torch.jit.trace(resizes(tvr.interpolate), batch([4] * axes)), batch([6] * axes)
    torch.testing.assert_close(traced(other), resizes(F.interpolate)(other), rtol=0, atol=0)


@needs_torchscript
@pytest.mark.filterwarnings("ignore")
def test_what_torch_lacks_traces_with_a_constant_size():
    def resize(x):
        return tvr.interpolate(x, (3, 4, 5), mode="tricubic")

    traced, other = torch.jit.trace(resize, batch((4, 4, 4))), batch((6, 2, 7))
    assert torch.equal(traced(other), resize(other))


def test_fx_records_one_call():
    def double(volume):
        return tvr.interpolate(volume, scale_factor=2, mode="tricubic")

    volume = batch((2, 3, 4))
    assert torch.equal(torch.fx.symbolic_trace(double)(volume), double(volume))


@pytest.mark.parametrize(("axes", "mode"), [(1, "area"), (2, "area"), (3, "trilinear")])
@pytest.mark.parametrize("dim", [0, -1])
def test_an_expanded_input_gives_torchs_strides(axes, mode, dim):
    whole = interleave(noise([3] * (axes + 2)), axes)
    image = whole.narrow(dim, 0, 1).expand_as(whole)
    theirs = torch.nn.functional.interpolate(image, 2, mode=mode)
    assert tvr.interpolate(image, 2, mode=mode).stride() == theirs.stride()
