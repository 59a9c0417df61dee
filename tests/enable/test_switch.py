"""Turning `enable` on and off, and what the rest of a program sees of it."""

import inspect
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from reference import assert_resized, assert_transposed
from support import ROOT, noise, probe
from torch.nn.functional import interpolate
from torch.overrides import TorchFunctionMode
from torch.utils.checkpoint import checkpoint
from torchvision.transforms import functional as v1
from torchvision.transforms.v2 import functional as v2

import tvresize_torch as tvr
from tvresize_torch import _C, _originals
from tvresize_torch._enable import plans, speed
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
    F.interpolate(FEATURES, torch.tensor(8))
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


@pytest.mark.parametrize(
    ("built", "capability", "runs"),
    [
        ("", (9, 0), False),
        ("7.5 8.0", (8, 6), True),
        ("7.5 8.0", (9, 0), False),
        ("7.5 9.0+PTX", (12, 0), True),
        ("7.5 9.0+PTX", (7, 0), False),
    ],
)
def test_a_gpu_must_be_able_to_run_this_build(built, capability, runs, monkeypatch):
    monkeypatch.setattr(_C, "cuda_architectures", lambda: built)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert speed.is_tuned.__wrapped__(torch.device("cuda", 0)) is runs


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
    assert calls.taken == {"interpolate": 1}


def test_transforms_and_forward_mode_go_to_torch():
    def resize(x):
        return F.interpolate(x, 64, mode="bicubic")

    def results():
        return torch.vmap(resize)(FEATURES[None]), torch.func.jvp(resize, (FEATURES,), (FEATURES,))

    before = results()
    calls = tvr.enable()
    torch.testing.assert_close(results(), before, rtol=0, atol=0)
    assert not calls.taken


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
        F.interpolate(FEATURES, side, mode="bilinear")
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


WORKERS = """
import tvresize_torch
calls = tvresize_torch.enable()

import PIL.Image, torchvision.transforms.v2
from torch.utils.data import DataLoader, Dataset

class Photos(Dataset):
    def __len__(self):
        return 1

    def __getitem__(self, index):
        torchvision.transforms.v2.Resize(64)(PIL.Image.new("RGB", (200, 100)))
        return calls.taken["pillow"]

if __name__ == "__main__":
    assert Photos()[0] == 1
    for method in ["fork", "spawn"]:
        loader = DataLoader(Photos(), num_workers=1, multiprocessing_context=method)
        assert [count.item() for count in loader] == [1], method
"""


def test_workers_are_served_and_count_for_themselves(tmp_path):
    (tmp_path / "train.py").write_text(WORKERS)
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, tmp_path / "train.py"], env=environment, check=True)


POOL = """
import multiprocessing, numpy, torch, tvresize_torch as tvr
from torchvision.transforms.v2.functional import resize

torch.set_num_threads(2)
calls = tvr.enable()
photo = torch.from_numpy(numpy.zeros((1080, 1920, 3), "u1")).permute(2, 0, 1)

def work(_):
    resize(photo, [224, 224])
    return calls.taken["torchvision"]

assert work(0) == 1
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(work, [0]).get(timeout=60) == [1]
"""


def test_a_plain_fork_after_a_photo_does_not_hang():
    subprocess.run([sys.executable, "-c", POOL], cwd=ROOT, check=True)


@pytest.mark.parametrize("strides", [(3, 1, 0, 0), (1440, 1, 3, 60), (1440, 1, 72, 3)], ids=str)
def test_a_gradient_has_torchs_strides(any_size, strides):
    image = noise((2, 3, 16, 16)).requires_grad_()
    upstream = noise((2880,)).as_strided((2, 3, 20, 24), strides)

    def gradient():
        result = F.interpolate(image, (20, 24), mode="bilinear")
        return torch.autograd.grad(result, image, upstream)[0]

    expected = gradient()
    with tvr.enable() as calls:
        torch.testing.assert_close(gradient(), expected, check_stride=True)
    assert calls.taken["interpolate"] == 1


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
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("mode", "antialias"), [(m, a) for m in ("bilinear", "bicubic") for a in (False, True)]
)
def test_deterministic_mode_gets_our_gradient_at_any_size(mode, antialias, dtype, deterministic):
    image, calls = noise((1, 2, 9, 7), dtype, "cuda").requires_grad_(), tvr.enable()
    result = F.interpolate(image, (4, 12), mode=mode, antialias=antialias)
    upstream = torch.randn_like(result)
    result.backward(upstream)
    assert calls.taken == {"interpolate": 1}
    assert_resized(result, image, mode, antialias)
    assert_transposed(image.grad, upstream, (9, 7), mode, antialias)


@pytest.mark.gpu
def test_a_cuda_graph_can_capture_a_first_call(any_size):
    image, graph, calls = noise((2, 5, 9, 7), device="cuda"), torch.cuda.CUDAGraph(), tvr.enable()
    with torch.cuda.graph(graph):
        result = F.interpolate(image, (20, 12), mode="bicubic")
    image.normal_()
    graph.replay()
    assert calls.taken == {"interpolate": 1}
    assert_resized(result, image, "bicubic", False)
