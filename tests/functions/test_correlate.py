"""The values of `correlate`, its refusals, its C API and its GPU planner."""

import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from support.kernels import probe
from support.reference import convolve
from support.tensors import describe, noise

import tvresize_torch as tvr
from tvresize_torch import _C, capi

DTYPES = [torch.float32, torch.float16, torch.bfloat16]


def assert_promise(result, input, kernel):
    assert result.dtype == input.dtype
    assert result.device == input.device
    assert result.is_contiguous()
    exact, magnitude = convolve(input, kernel), convolve(input.abs(), kernel.abs())
    assert result.shape == exact.shape
    info = torch.finfo(input.dtype)
    rounding = info.eps / 2 * exact.abs().clamp(min=info.smallest_normal)
    excess = (result.cpu().double() - exact).abs() - rounding - 2e-6 * magnitude
    assert (excess <= 0).all(), f"{(~(excess <= 0)).sum()} values are off"


def check(shape, taps, device, dtype=torch.float32):
    input, kernel = noise(shape, dtype, device), noise(taps, dtype, device, seed=1)
    assert_promise(tvr.correlate(input, kernel), input, kernel)


def relaid(tensor, how):
    """The same values, lying otherwise in memory."""
    if how == "reversed dimensions":
        order = list(reversed(range(tensor.ndim)))
        return tensor.permute(order).contiguous().permute(order)
    if how == "dense":
        return tensor
    if how == "aligned rows":
        return F.pad(tensor, (0, -tensor.shape[-1] % 4), value=math.nan)[..., : tensor.shape[-1]]
    step = 2 if how == "stepped" else 1
    whole = tensor.new_full([step * size + 1 for size in tensor.shape], math.nan)
    return whole[(slice(1, None, step),) * tensor.ndim].copy_(tensor)


LAYOUTS = st.sampled_from(["dense", "aligned rows", "cropped", "stepped", "reversed dimensions"])


@st.composite
def problems(draw):
    rank = draw(st.integers(1, 3))
    most_taps, most_outputs = {1: (300, 3000), 2: (20, 80), 3: (6, 20)}[rank]
    taps = [draw(st.integers(1, most_taps)) for _ in range(rank)]
    sides = [k - 1 + draw(st.integers(1, most_outputs)) for k in taps]
    return [*draw(st.lists(st.integers(1, 2), max_size=3)), *sides], taps


@settings(max_examples=150)
@given(problems(), st.sampled_from(DTYPES), LAYOUTS, LAYOUTS, st.sampled_from(["", "portable"]))
def sweep(device, problem, dtype, input_layout, kernel_layout, instructions):
    input = relaid(noise(problem[0], dtype, device), input_layout)
    kernel = relaid(noise(problem[1], dtype, device, seed=1), kernel_layout)
    with probe(instructions) as ran:
        result = tvr.correlate(input, kernel)
    assert device == "cuda" or not instructions or f"correlate_{instructions}" in ran
    assert_promise(result, input, kernel)


def test_values_keep_the_promise(device):
    sweep(device)


def test_the_kernel_is_not_flipped(device):
    signal = torch.tensor([1.0, 2, 3, 4], device=device)
    assert tvr.correlate(signal, signal.new_tensor([1, 10])).tolist() == [21, 32, 43]


@pytest.mark.gpu
def test_every_patch_size():
    for height in range(1, 7):
        for width in range(1, 10):
            check((21, 44), (height, width), "cuda")


# (shape, taps), each with what the GPU's plan for it has: more passes than one, or a fold.
LARGE = {
    "signal": ((9000,), (255,), {"fold"}),
    "signals": ((3, 4500), (2047,), {"fold"}),
    "longer kernel": ((9000,), (4500,), {"fold", "passes"}),
    "image": ((100, 170), (31, 31), set()),
    "larger kernel": ((150, 130), (140, 101), {"passes"}),
    "column": ((700, 5), (300, 1), {"passes"}),
    "volume": ((2, 25, 38, 70), (5, 5, 5), set()),
    "deeper kernel": ((45, 22, 24), (37, 17, 19), {"passes"}),
    "one output": ((3, 40, 50), (3, 40, 50), set()),
    "many images": ((70_000, 4, 4), (2, 3), set()),
    "many volumes": ((70_000, 2, 2, 3), (2, 2, 2), set()),
    "tall": ((300_000, 3), (3, 2), set()),
    "many leading dimensions": ((2, 3, 1, 2, 2, 9), (4,), set()),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", LARGE)
def test_large_and_odd_shapes(name, dtype, device):
    check(*LARGE[name][:2], device, dtype)


@pytest.mark.gpu
@pytest.mark.big(10)
def test_a_signal_longer_than_2_to_the_31():
    signal = torch.empty(2**31 + 5000, dtype=torch.float16, device="cuda").normal_()
    kernel = noise([7], torch.float16, "cuda")
    result = tvr.correlate(signal, kernel)
    for start in (0, len(result) // 2 - 2000, len(result) - 4000):
        assert_promise(result[start : start + 4000], signal[start : start + 4006], kernel)


@pytest.mark.parametrize("taps", [(2047,), (20_000,), (7, 7), (31, 31), (5, 5, 5)], ids=str)
def test_small_terms_are_not_lost_behind_a_large_one(taps, device):
    """Each background is too faint to change the first product, alone or a block at a time."""
    levels = 2**-24 * torch.tensor([0.97, 1 / 33, 1.01, 31.1 / 32, 0.1 * 2**24], device=device)
    input = levels.reshape(-1, *[1] * len(taps)).repeat(1, *[k + 3 for k in taps])
    input.flatten(1)[:, 0] = 1
    kernel = torch.ones(taps, device=device)
    assert_promise(tvr.correlate(input, kernel), input, kernel)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize(
    ("shape", "taps"),
    [((2, 5000), (301,)), ((2, 70, 75), (3, 5)), ((2, 50, 45), (13, 11)), ((9, 12, 19), (2, 3, 3))],
    ids=str,
)
def test_nan_and_infinity_reach_only_their_windows(shape, taps, value, dtype, device):
    input, kernel = noise(shape, dtype, device), noise(taps, dtype, device, seed=1)
    clean = tvr.correlate(input, kernel).cpu()
    input.view(-1)[[input.numel() // 3, input.numel() - 1]] = value
    result, exact = tvr.correlate(input, kernel).cpu(), convolve(input, kernel)
    expected = torch.where(exact.isfinite(), clean, exact.to(dtype))
    torch.testing.assert_close(result, expected, rtol=0, atol=0, equal_nan=True)


def test_expanded_arguments(device):
    input = noise((1, 30), device=device).expand(2, 9, 30)
    kernel = noise((3, 1), device=device).expand(3, 4)
    assert_promise(tvr.correlate(input, kernel), input, kernel)


def test_an_empty_batch(device):
    result = tvr.correlate(torch.empty(0, 3, 8, 9, device=device), torch.ones(2, 4, device=device))
    assert result.shape == (0, 3, 7, 6)


def test_threads_do_not_change_the_bits():
    input, kernel = noise((3, 150, 140)), noise((9, 8))
    before = torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        alone = tvr.correlate(input, kernel)
        torch.set_num_threads(3)
        with probe() as ran:
            shared = tvr.correlate(input, kernel)
    finally:
        torch.set_num_threads(before)
    assert "threads" in ran
    assert torch.equal(alone, shared)


@pytest.mark.gpu
def test_a_captured_graph_reads_the_kernel_when_replayed():
    input, kernel = noise((90, 100), device="cuda"), noise((5, 4), device="cuda")
    tvr.correlate(input, kernel)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = tvr.correlate(input, kernel)
    kernel.copy_(noise((5, 4), seed=2))
    graph.replay()
    assert_promise(result, input, kernel)


@pytest.mark.gpu
def test_streams_share_nothing():
    input = noise((1000, 1000), device="cuda")
    kernels = [noise((15, 15), device="cuda", seed=seed) for seed in range(8)]
    expected = [tvr.correlate(input, kernel) for kernel in kernels]
    torch.cuda.synchronize()
    results = []
    for kernel in kernels:
        with torch.cuda.stream(torch.cuda.Stream()):
            results.append(tvr.correlate(input, kernel))
    torch.cuda.synchronize()
    assert all(map(torch.equal, results, expected))


# ---- Refusals ----


@pytest.mark.parametrize("place", ["cpu", "meta"])
@pytest.mark.parametrize(
    ("shape", "taps", "dtypes", "message"),
    [
        ((8, 4), (3, 5), None, "kernel is larger than the input in dimension -1: 5 > 4"),
        ((0, 8), (1, 2), None, "kernel is larger than the input in dimension -2: 1 > 0"),
        ((8, 8), (0, 2), None, "kernel is empty in dimension -2"),
        ((8,), (), None, "kernel must have 1, 2 or 3 dimensions, but has 0"),
        ((1, 1, 8, 8), (1, 1, 3, 3), None, "kernel must have 1, 2 or 3 dimensions, but has 4"),
        ((8,), (2, 2), None, "input must have at least the kernel's 2 dimensions, but has 1"),
        ((8,), (2,), (torch.float32, torch.float16), "kernel has dtype .* but the input has"),
        ((8,), (2,), (torch.float64, torch.float64), "input must be float32, float16 or bfloat16"),
        ((8,), (2,), (torch.uint8, torch.float32), "input must be float32, float16 or bfloat16"),
    ],
)
def test_bad_arguments(shape, taps, dtypes, message, place):
    input_dtype, kernel_dtype = dtypes or (None, None)
    input = torch.ones(shape, dtype=input_dtype, device=place)
    with pytest.raises(ValueError, match=message):
        tvr.correlate(input, torch.ones(taps, dtype=kernel_dtype, device=place))


def test_a_list_is_no_kernel():
    with pytest.raises(TypeError, match="kernel must be a tensor, got list"):
        tvr.correlate(torch.ones(4), [1.0, 2.0])


@pytest.mark.parametrize("other", ["meta", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_devices_must_match(other):
    for input_device, kernel_device in (("cpu", other), (other, "cpu")):
        with pytest.raises(ValueError, match="kernel is not on the input's device"):
            tvr.correlate(torch.ones(4, device=input_device), torch.ones(2, device=kernel_device))


# ---- The C API ----


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kernel": torch.ones(1, 7, 3)}, "kernel: the height is 7, which is larger than"),
        ({"kernel": torch.ones(2, 1, 2, 3)}, "kernel: must hold one image"),
        ({"kernel": torch.ones(1, 2, 3).half()}, "kernel: dtype is float16"),
        ({"src": torch.ones(2, 6, 8).double()}, "in: dtype must be float16, bfloat16 or float32"),
        ({"dst": torch.zeros(2, 5, 7)}, "out: the width must be 6, got 7"),
        ({"dst": torch.zeros(1, 5, 6)}, "out: the channel count must be 2, got 1"),
        ({"dst": torch.zeros(3, 2, 5, 6)}, "out: holds 3 images"),
        ({"dst": torch.zeros(2, 6, 5).mT}, "out: the values of a row must be adjacent"),
        ({"stream": 1}, "stream must be null"),
    ],
)
def test_c_api_refuses_before_writing(changes, message):
    good = {"src": torch.ones(2, 6, 8), "kernel": torch.ones(1, 2, 3), "dst": torch.zeros(2, 5, 6)}
    arguments = good | changes
    with pytest.raises(ValueError, match=message):
        capi.Resizer().correlate(
            **{k: describe(v) if torch.is_tensor(v) else v for k, v in arguments.items()}
        )
    assert not arguments["dst"].any()


# ---- The GPU's planner ----

SIDES = st.tuples(*[st.one_of(st.just(1), st.integers(1, 70), st.integers(1, 2**30))] * 3)


@settings(max_examples=300)
@given(SIDES, SIDES)
def test_plans_cover_the_work_and_fit_every_card(out_size, taps):
    plan = _C.probe_correlate_plan(out_size, taps)
    for size, tile, tiles in zip(out_size, plan["tile"], plan["tiles"], strict=True):
        assert (tiles - 1) * tile < size <= tiles * tile
    assert all(1 <= part <= whole for part, whole in zip(plan["pass"], taps, strict=True))
    staged = math.prod(t + p - 1 for t, p in zip(plan["tile"], plan["pass"], strict=True))
    swap = 5 * math.prod(plan["threads"])
    assert 4 * (staged + math.prod(plan["pass"])) <= plan["shared_bytes"] <= 48 * 1024 - 4 * swap
    assert not plan["fold"] or taps[:2] == (1, 1)


@pytest.mark.parametrize(
    ("shape", "taps"),
    [
        ((1, 1, 1_500_000), (1, 1, 2047)),
        ((1, 3072, 3072), (1, 31, 31)),
        ((1, 1080, 1920), (1, 4, 9)),
        ((256, 256, 256), (5, 5, 5)),
        ((1, 50_000, 100), (1, 1, 5)),
    ],
    ids=str,
)
def test_tuned_sizes_take_one_pass_and_fill_their_tiles(shape, taps):
    out_size = [size - k + 1 for size, k in zip(shape, taps, strict=True)]
    plan = _C.probe_correlate_plan(out_size, taps)
    assert tuple(plan["pass"]) == taps
    assert math.prod(plan["tile"]) * math.prod(plan["tiles"]) < 1.35 * math.prod(out_size)


@pytest.mark.parametrize("name", [name for name in LARGE if LARGE[name][2]])
def test_the_large_shapes_reach_the_routes_they_are_meant_to(name):
    shape, taps, routes = LARGE[name]
    shape, taps = (1, 1, *shape)[-3:], (1, 1, *taps)[-3:]
    plan = _C.probe_correlate_plan([s - k + 1 for s, k in zip(shape, taps, strict=True)], taps)
    assert ("passes" in routes) == (tuple(plan["pass"]) != taps)
    assert ("fold" in routes) == (plan["fold"] > 0)
