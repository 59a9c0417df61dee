"""Turning `enable` on and off, and what the rest of a program sees of it."""

import inspect
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from support import ROOT
from support.kernels import probe
from support.reference import assert_resized
from support.tensors import noise
from torch.nn.functional import interpolate
from torch.overrides import TorchFunctionMode
from torch.utils.checkpoint import checkpoint
from torchvision.transforms import functional as v1
from torchvision.transforms.v2 import functional as v2

import tvresize_torch as tvr
from tvresize_torch import _originals
from tvresize_torch._enable import plans
from tvresize_torch._enable.hook import Hook
from tvresize_torch._functions.pillow import installed_rule

PHOTO = noise((3, 375, 500), torch.uint8)
FEATURES = noise((1, 64, 32, 32))
FUNCTIONS = [F.interpolate, Image.Image.resize, v1.resize, v2.resize, v2.resize_image]
ONE_EACH = {"interpolate": 1, "torchvision": 1, "pillow": 1}


def resize_three_ways():
    return (
        interpolate(FEATURES, scale_factor=2, mode="bilinear"),
        v2.resize(PHOTO, 256),
        v2.pil_to_tensor(v2.to_pil_image(PHOTO).resize((341, 256))),
    )


def our_kernels_run():
    with probe() as ran:
        resize_three_ways()
    return bool(ran)


def test_it_is_off_until_enabled_and_after_one_disable():
    codes = [function.__code__ for function in FUNCTIONS]
    assert not our_kernels_run()
    first, second = tvr.enable(), tvr.enable()
    assert our_kernels_run()
    assert first.taken == second.taken == ONE_EACH
    tvr.disable()
    assert not our_kernels_run()
    assert [function.__code__ for function in FUNCTIONS] == codes
    tvr.disable()
    assert not tvr.enable().taken and first.taken == ONE_EACH


def test_a_block_restores_what_was_in_force():
    with tvr.enable(torchvision=False, pillow=False) as calls:
        with pytest.raises(KeyError), tvr.enable():
            resize_three_ways()
            tvr.disable()
            raise KeyError
        resize_three_ways()
    assert calls.taken == ONE_EACH | {"interpolate": 2}
    assert not our_kernels_run()


def test_blocks_may_overlap_as_in_two_threads():
    first, second = tvr.enable().__enter__(), tvr.enable().__enter__()
    first.__exit__()
    assert our_kernels_run()
    second.__exit__()
    assert not our_kernels_run()


@pytest.mark.parametrize("entry", ONE_EACH)
def test_each_entry_point_has_its_switch(entry):
    calls = tvr.enable(**{name: name == entry for name in ONE_EACH})
    resize_three_ways()
    assert calls.taken == {entry: 1} and not calls.passed


def test_the_counts_say_why(device):
    calls = tvr.enable()
    F.interpolate(FEATURES[:, :3, :4, :4].to(device), 8)
    F.interpolate(FEATURES.bfloat16(), 1, mode="area")
    F.interpolate(FEATURES.to("meta"), 64, mode="bicubic")
    v1.resize(PHOTO, 256)
    v2.resize(PHOTO, 256)
    assert [line.strip() for line in str(calls).splitlines()] == [
        "taken: 1",
        "1 torchvision",
        "passed on: 4",
        "1 interpolate: too small",
        "1 interpolate: not offered",
        "1 interpolate: untuned device",
        "1 torchvision: might differ",
    ]


@pytest.mark.parametrize(
    ("shape", "size", "mode", "reason"),
    [
        ((1, 4, 16, 16, 16), 32, "trilinear", None),
        ((2, 64, 1000), 2000, "linear", None),
        ((1, 3, 256, 256), 100, "area", None),
        ((1, 1, 4, 4, 4), 8, "trilinear", "too small"),
        ((1, 2, 100_000), 200_000, "linear", "no faster"),
        ((1, 3, 256, 256), 4, "area", "no faster"),
    ],
    ids=str,
)
def test_other_ranks_and_area_are_taken_where_we_win(shape, size, mode, reason):
    calls = tvr.enable()
    F.interpolate(torch.ones(shape), size, mode=mode)
    assert calls.passed == ({("interpolate", reason): 1} if reason else {})
    assert calls.taken == ({} if reason else {"interpolate": 1})


@pytest.mark.parametrize("antialias", [False, True])
def test_transposed_planes_are_taken_only_to_antialias_on_a_gpu(antialias, device, any_size):
    image = FEATURES.to(device).mT
    calls = tvr.enable()
    result = F.interpolate(image, (20, 12), mode="bilinear", antialias=antialias)
    taken = antialias and image.is_cuda
    assert calls.taken == ({"interpolate": 1} if taken else {})
    assert calls.passed == ({} if taken else {("interpolate", "no faster"): 1})
    assert result.is_contiguous()
    if taken:
        assert_resized(result, image, "bilinear", antialias)


def test_references_and_their_pickles_are_the_same_on_and_off():
    def facts():
        now = [F.interpolate, Image.Image.resize, v1.resize, v2.resize, v2.resize_image]
        return [(f, pickle.dumps(f), inspect.signature(f), inspect.getsource(f)) for f in now]

    before = facts()
    tvr.enable()
    assert facts() == before
    assert [pickle.loads(pickle.dumps(function)) for function in FUNCTIONS] == FUNCTIONS


def test_handlers_see_each_call_once_as_torchs_function():
    seen = []

    class Tagged(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            seen.append((func, kwargs))
            return super().__torch_function__(func, types, args, kwargs)

    class Mode(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            seen.append((func, kwargs))
            return func(*args, **(kwargs or {}))

    def watch():
        seen.clear()
        assert type(F.interpolate(FEATURES.as_subclass(Tagged), 64, mode="bicubic")) is Tagged
        with Mode():
            F.interpolate(FEATURES, 64, mode="bicubic")
            small = v1.resize(PHOTO, 256)
        return list(seen), small.tolist()

    before = watch()
    calls = tvr.enable()
    assert watch() == before
    assert calls.taken == {"interpolate": 2}


def test_ops_outside_interpolate_keep_torchs_values(any_size):
    def results():
        direct = torch.ops.aten.upsample_bicubic2d(FEATURES, [50, 50], False)
        return direct, F.adaptive_avg_pool2d(FEATURES, 10)

    before = results()
    with tvr.enable() as calls:
        with pytest.raises(ValueError):  # which must not leave the kernels waiting for a call
            F.interpolate(FEATURES)
        assert all(map(torch.equal, results(), before))
    assert not calls.taken


def test_a_gradient_is_ours_only_while_it_is_on():
    image = FEATURES.clone().requires_grad_()
    with tvr.enable():
        result = F.interpolate(image, 64, mode="bilinear")
        with probe() as inside:
            result.sum().backward(retain_graph=True)
    with probe() as outside:
        result.sum().backward()
    assert inside and not outside


def test_enabling_prints_and_records_nothing():
    program = """if True:
        import torch, tvresize_torch as tvr
        from torch.fx.experimental.proxy_tensor import make_fx
        graph = make_fx(lambda x: tvr.enable() and x + 1, tracing_mode="fake")(torch.ones(1))
        assert [node.op for node in graph.graph.nodes].count("call_function") == 1
        calls = tvr.enable()
        torch.nn.functional.interpolate(torch.ones(1, 64, 32, 32), 64, mode="bilinear")
        assert calls.taken
    """
    run = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")


@pytest.mark.parametrize("make", [torch.Tensor.to_sparse, torch.Tensor.to_mkldnn, "nested"])
def test_other_layouts_get_torchs_error(make):
    image = torch.nested.as_nested_tensor(FEATURES) if make == "nested" else make(FEATURES)
    for call in (lambda: F.interpolate(image, 64, mode="bicubic"), lambda: v2.resize(image, 64)):
        with pytest.raises(RuntimeError) as before:
            call()
        with tvr.enable(), pytest.raises(before.type) as after:
            call()
        assert str(after.value) == str(before.value)


def test_our_own_calls_of_the_originals_are_left_alone():
    calls = tvr.enable()
    assert installed_rule.__wrapped__() is not None
    assert not _originals.untouched(our_kernels_run)
    assert not calls.taken and not calls.passed


def test_it_works_where_our_function_has_replaced_torchs(monkeypatch):
    monkeypatch.setattr(F, "interpolate", tvr.interpolate)
    tvr.enable()
    pooled = F.adaptive_avg_pool2d(FEATURES, 8)
    torch.testing.assert_close(F.interpolate(FEATURES, 8, mode="area"), pooled)


def test_a_function_that_has_changed_is_left_alone():
    def resize(image, size, new_argument=None):
        return "original"

    def keyword_only(image, *, size):
        return "original"

    hook = Hook(keyword_only, __name__, "image, size")
    hook.attach(lambda *_: None)
    assert not hook.fits and keyword_only(1, size=2) == "original"
    for hook in [
        Hook(resize, __name__, "image, size"),
        Hook(resize, "another.module", "image, size, new_argument"),
        Hook(None, __name__, "image, size"),
    ]:
        hook.attach(lambda *_: "ours")
        assert resize(1, 2) == "original"
        hook.detach()


def test_memory_of_plans_is_bounded(any_size, monkeypatch):
    monkeypatch.setattr(plans, "MOST_REMEMBERED", 10)
    calls = tvr.enable()
    for side in range(2, 30):
        v2.resize(FEATURES, side)
    assert calls.taken.total() == 28 and len(plans.remembered) <= 10


def test_threads_are_served_and_survive_the_switch():
    expected = resize_three_ways()

    def work():
        for _ in range(10):
            features, *photos = resize_three_ways()
            torch.testing.assert_close(features, expected[0])
            assert all(map(torch.equal, photos, expected[1:]))

    with ThreadPoolExecutor(3) as pool:
        calls = tvr.enable()
        pool.submit(resize_three_ways).result()
        assert calls.taken == ONE_EACH
        workers = [pool.submit(work) for _ in range(3)]
        while not any(worker.done() for worker in workers):
            tvr.disable()
            tvr.enable()
        for worker in workers:
            worker.result()


def test_distributed_training_with_checkpoints(any_size, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.manual_seed(0)
    layers = torch.nn.Sequential(torch.nn.Conv2d(64, 4, 1), torch.nn.Upsample(50, mode="bilinear"))
    expected = torch.autograd.grad(layers(FEATURES).square().mean(), layers[0].weight)[0]
    store = torch.distributed.FileStore(str(tmp_path / "store"), 1)
    torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    try:
        model, calls = torch.nn.parallel.DistributedDataParallel(layers), tvr.enable()
        checkpoint(model, FEATURES, use_reentrant=False).square().mean().backward()
    finally:
        torch.distributed.destroy_process_group()
    torch.testing.assert_close(layers[0].weight.grad, expected)
    assert calls.taken["interpolate"] >= 1


@pytest.mark.gpu
def test_a_cuda_graph_can_capture_a_first_call(any_size):
    image, graph, calls = noise((2, 5, 9, 7), device="cuda"), torch.cuda.CUDAGraph(), tvr.enable()
    with torch.cuda.graph(graph):
        result = F.interpolate(image, (20, 12), mode="bicubic")
    image.normal_()
    graph.replay()
    assert calls.taken == {"interpolate": 1}
    assert_resized(result, image, "bicubic", False)
