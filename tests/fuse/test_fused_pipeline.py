"""What `fuse` promises of a transform besides equal values."""

import copy
import inspect
import os
import pickle
import random
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from fusing import (
    MEAN,
    STD,
    assert_same,
    compare,
    error_in_forked_worker,
    photo,
    photos,
    reasons,
    seeded,
)
from support import DATA, ROOT
from support.tensors import interleave
from torch.utils.data import DataLoader
from torchvision import datasets, models
from torchvision import transforms as v1
from torchvision.transforms import v2

import tvresize_torch as tvr
from tvresize_torch import _internals
from tvresize_torch._fuse.calls import CUSTOMISED, DIFFERS, FLOATS
from tvresize_torch._fuse.transforms import lookup
from tvresize_torch._fuse.transforms.torchvision import RULES


def recipe():
    """What tests/data/fused_pipeline.pickle holds, fused. Every later release must open that."""
    geometry = [v1.RandomResizedCrop(32), v1.RandomHorizontalFlip()]
    return v1.Compose([*geometry, v1.ToTensor(), v1.Normalize(MEAN, STD)])


def test_a_stored_pickle_opens():
    fused = pickle.loads((DATA / "fused_pipeline.pickle").read_bytes())
    assert compare(fused, recipe(), photo(50, 60))


def test_a_pickle_names_nothing_of_ours_but_fuse():
    fused = tvr.fuse(recipe(), "cuda:1")
    assert b"tvresize_torch." not in pickle.dumps(fused)
    for twin in [pickle.loads(pickle.dumps(fused)), copy.deepcopy(fused)]:
        assert repr(twin) == repr(fused) and "device=cuda:1" in repr(twin)


def test_fusing_leaves_the_original_and_the_generators_alone():
    pipeline = recipe()
    before = pickle.dumps(pipeline)
    assert_same(seeded(lambda: repr(tvr.fuse(pipeline)))[1], seeded(lambda: None)[1])
    assert pickle.dumps(pipeline) == before


def test_fusing_again_sets_the_device_anew():
    fused = tvr.fuse(tvr.fuse(recipe(), "cuda"))
    assert compare(fused, recipe(), photo(50, 60))


def test_repr_shows_the_original_and_promises_nothing():
    assert repr(tvr.fuse(recipe(), "cuda")) == f"tvresize_torch.fuse({recipe()}, device=cuda)"


def test_calls_say_what_was_fused_and_why_not():
    steps = [v1.Resize(64), v1.RandomHorizontalFlip(1), v1.GaussianBlur(3), v1.Pad(2, 0, "edge")]
    steps += [v2.Resize(48), v2.Resize(40), v2.ToImage(), v2.ToDtype(torch.float32), v2.Resize(9)]
    fused = tvr.fuse(v2.Compose(steps))
    assert not fused.calls.taken and not fused.calls.passed
    fused(photo(90, 70))
    assert fused.calls.taken == {"Resize": 3, "ToImage": 1, "ToDtype": 1}
    assert fused.calls.passed == {
        ("RandomHorizontalFlip", "the library is as fast"): 1,
        ("GaussianBlur", "not a step that we know"): 1,
        ("Pad", "only constant, outward padding is fused"): 1,
        ("Resize", FLOATS): 1,
    }


def test_calls_say_that_a_sample_was_not_fused():
    pipeline = v2.Compose([tvr.Resize(20)])
    for sample, reason in [
        ((photo(50, 60), 7), "it is fused on one image alone"),
        (({"image": photo(50, 60), "label": 7},), "its input is not one PIL image or tensor"),
    ]:
        fused = tvr.fuse(pipeline)
        compare(fused, pipeline, *sample)
        assert not fused.calls.taken and set(reasons(fused).values()) == {reason}


@pytest.mark.parametrize("step", [v1.ToTensor(), v1.RandomHorizontalFlip(1), v1.Pad(2)])
def test_one_step_on_a_small_image_is_left_to_the_library(step):
    fused = tvr.fuse(step)
    assert not compare(fused, step, photo(64, 64))
    assert reasons(fused) == {type(step).__name__: "the library is as fast"}


def test_a_tiny_image_that_is_not_resized_is_left_to_the_library():
    pipeline = v1.Compose([v1.RandomCrop(32, 4), *recipe().transforms[1:]])
    fused = tvr.fuse(pipeline)
    assert not compare(fused, pipeline, photo(32, 32))
    assert reasons(fused) == {"Compose": "the library is as fast"}
    assert compare(fused, pipeline, photo(64, 64))


@pytest.fixture
def judged_anew(monkeypatch):
    monkeypatch.setattr(lookup, "_judged", {})


CHANGES = {
    "values": (v1.CenterCrop(9), "center_crop", lambda x, _: v1.functional.crop(x, 0, 0, 9, 9)),
    "strides": (v1.Pad(2), "pad", lambda x, *how: interleaved_pad(x, *how)),
    "draws": (v1.RandomHorizontalFlip(), "hflip", lambda x: (torch.rand(1), HFLIP(x))[1]),
    "an error": (v1.CenterCrop(9), "center_crop", lambda x, _: x.crop((0, 0, 9, 9))),
}
PAD, HFLIP = v1.functional.pad, v1.functional.hflip


def interleaved_pad(image, *how):
    padded = PAD(image, *how)
    return interleave(padded) if isinstance(padded, torch.Tensor) else padded


@pytest.mark.parametrize("change", CHANGES)
def test_a_library_that_has_changed_is_noticed(change, judged_anew, monkeypatch):
    step, name, function = CHANGES[change]
    monkeypatch.setattr(v1.functional, name, function)
    pipeline = v1.Compose([v1.Resize(300), step, v1.ToTensor()])
    with tvr.enable() as calls:
        fused = tvr.fuse(pipeline)
    assert not calls.taken and not calls.passed
    assert compare(fused, pipeline, photo(50, 60))
    assert reasons(fused)[type(step).__name__] == DIFFERS


def test_a_check_that_compared_nothing_has_not_passed(judged_anew, monkeypatch):
    pipeline = v1.Compose([v1.Resize(300), v1.CenterCrop(9)])
    with monkeypatch.context() as patch:
        patch.setattr(_internals, "crop_anchor", None)
        fused = tvr.fuse(pipeline)
    assert compare(fused, pipeline, photo(50, 60))
    assert reasons(fused) == {"CenterCrop": DIFFERS}


@pytest.mark.filterwarnings("ignore:The transform `ToT")
def test_every_rule_holds_for_the_installed_torchvision(judged_anew):
    for kind, rule in RULES.items():
        parameters = inspect.signature(kind).parameters.values()
        takes_nothing = all(one.default is not one.empty for one in parameters)
        transform = (
            kind() if takes_nothing or "Detection" in kind.__name__ else object.__new__(kind)
        )
        assert lookup.rule_for(transform) is rule, kind


def test_a_method_replaced_later_runs_and_is_never_tried_out(monkeypatch):
    pipeline, sizes = v1.Compose([v1.Resize(30), v1.CenterCrop(9), v1.ToTensor()]), []
    fused = tvr.fuse(pipeline)
    monkeypatch.setattr(v1.CenterCrop, "forward", lambda _, x: sizes.append(x.size) or x)
    assert compare(fused, pipeline, photo(50, 60))
    assert sizes == [(36, 30)] * 2 and reasons(fused)["CenterCrop"] == CUSTOMISED


def test_threads_that_fuse_leave_the_seed_and_the_warning_filters_alone(monkeypatch):
    def fuse_in_threads():
        monkeypatch.setattr(lookup, "_judged", {})
        with ThreadPoolExecutor(4) as threads:
            return list(threads.map(tvr.fuse, [recipe() for _ in range(4)]))

    filters = list(warnings.filters)
    for _ in range(5):
        fused, states = seeded(fuse_in_threads)
        assert_same(states, seeded(lambda: None)[1])
        assert warnings.filters == filters
        assert compare(fused[0], recipe(), photo(50, 60)) and not fused[0].calls.passed


FORK_AFTERWARDS = """
import multiprocessing, os, torch, transformers, tvresize_torch as tvr
from PIL import Image
from torchvision import models, transforms
from torchvision.transforms import v2

def threads():
    return len(os.listdir("/proc/self/task"))

torch.set_num_threads(2)
small, big = Image.new("RGB", (60, 50)), Image.new("RGB", (3000, 2000))
pipelines = [
    models.ResNet50_Weights.DEFAULT.transforms(),
    v2.Compose([v2.ToImage(), v2.RandomResizedCrop(9), v2.Pad(1), v2.ToDtype(torch.float32)]),
    v2.Compose([v2.PILToTensor(), v2.Resize(9, transforms.InterpolationMode.NEAREST)]),
    v2.Compose([v2.PILToTensor(), v2.Resize(9, transforms.InterpolationMode.BICUBIC)]),
    transformers.CLIPImageProcessorPil(),
    transformers.Qwen2VLImageProcessor(),
]
before = threads()
fused = [tvr.fuse(pipeline) for pipeline in pipelines]
fused[-1](small)
for one in fused[1:5]:  # nor would their originals start any
    one(big)
assert threads() == before

def work(i):
    return type(fused[i](big)).__name__

with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.map(work, range(len(fused)))
"""


def test_fusing_starts_no_threads_so_that_a_process_may_fork():
    pytest.importorskip("transformers")
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    command = [sys.executable, "-c", FORK_AFTERWARDS]
    subprocess.run(command, cwd=ROOT, env=environment, check=True, timeout=300)


def test_timm_and_transformers_are_not_imported():
    code = (
        "import sys, torchvision, tvresize_torch as tvr;"
        "tvr.fuse(torchvision.transforms.Resize(9));"
        "assert not {'timm', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def load(transform, context):
    data = datasets.FakeData(6, (3, 50, 60), transform=transform)
    workers = {"num_workers": 1, "multiprocessing_context": context}
    return list(DataLoader(data, 3, generator=torch.Generator().manual_seed(0), **workers))


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_workers(context):
    assert_same(load(tvr.fuse(recipe()), context), load(recipe(), "fork"))


def test_a_gpu_in_a_forked_worker_is_an_error_that_says_what_to_do():
    fused = tvr.fuse(recipe(), "cuda")
    for function in [lambda images: fused(images[0]), fused.batch]:
        assert "fuse(loader, device)" in error_in_forked_worker(function)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ([[v1.Resize(9)]], TypeError, "pipeline must be a DataLoader, a transform or"),
        ([v1.ToTensor], TypeError, "pipeline .* call it first"),
        ([models.ResNet50_Weights.DEFAULT.transforms], TypeError, r"weights.transforms\(\)"),
        ([v1.ToTensor(), "gpu"], ValueError, "device 'gpu'"),
        ([v1.ToTensor(), "meta"], ValueError, "device must be the CPU or a CUDA device"),
        ([v1.ToTensor(), 1.5], TypeError, "device must be a torch.device"),
    ],
)
def test_bad_arguments(arguments, error, words):
    with pytest.raises(error, match=words):
        tvr.fuse(*arguments)


@pytest.mark.parametrize(
    ("transform", "images", "error", "words"),
    [
        (v1.ToTensor(), [], ValueError, "images is empty"),
        (v1.ToTensor(), photo(9, 9), TypeError, "images must be a list"),
        (v1.ToTensor(), list(photos(2)), ValueError, "image 1 gives"),
        (v1.Resize(9), [photo(20, 20)], TypeError, "a pipeline that gives tensors, got Image"),
    ],
)
def test_bad_batches(transform, images, error, words):
    with pytest.raises(error, match=words):
        tvr.fuse(transform).batch(images)


def test_a_call_with_keywords_runs_as_before():
    assert not compare(tvr.fuse(recipe()), recipe(), img=photo(50, 60))


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_an_input_without_a_shape_reaches_the_first_step():
    ragged = torch.nested.nested_tensor([torch.ones(3, 4, 5), torch.ones(3, 6, 7)])
    pipeline = v1.Compose([lambda x: x.to_padded_tensor(0), v1.CenterCrop(5)])
    assert not compare(tvr.fuse(pipeline), pipeline, ragged)


class Shuffled(list):
    def __iter__(self):
        return iter(random.sample(self[:], len(self)))


class MadeAnew(list):
    """A step may get the address of an earlier one, which has been freed."""

    def __iter__(self):
        for kind in self[:]:
            yield kind({v1.RandomCrop: 40, v1.Resize: 50}.get(kind, 0))


class Growing:
    def __iter__(self):
        pad = v1.Pad(0)
        for padding in (1, 2, 3):
            pad.padding = padding
            yield pad


@pytest.mark.parametrize(
    ("steps", "is_fused"),
    [
        (lambda: Shuffled([v1.Resize(50), v1.CenterCrop(40), v1.Pad(3)]), True),
        (lambda: MadeAnew([v1.RandomHorizontalFlip, v1.RandomCrop, v1.Resize] * 9), True),
        (lambda: torch.nn.ModuleList([v1.Resize(50), v1.CenterCrop(40)]), True),
        (lambda: {"first": v1.Resize(50), "last": v1.ToTensor()}.values(), True),
        (lambda: filter(None, [v1.Resize(50), None, v1.ToTensor()]), False),
        (Growing, False),
    ],
)
@pytest.mark.parametrize("side", [60, 400])
def test_steps_in_any_iterable_are_read_once_a_call(steps, is_fused, side):
    fused, states = seeded(tvr.fuse, v1.Compose(steps()))
    assert_same(states, seeded(lambda: None)[1])
    assert compare(fused, v1.Compose(steps()), photo(side, side)) == is_fused
