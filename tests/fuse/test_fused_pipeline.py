"""What `fuse` promises of a transform besides equal values."""

import copy
import pickle
import subprocess
import sys

import pytest
import torch
from fusing import MEAN, STD, assert_same, compare, error_in_forked_worker, photo, photos, seeded
from support import DATA, ROOT
from torch.utils.data import DataLoader
from torchvision import datasets, models
from torchvision import transforms as v1
from torchvision.transforms import v2

import tvresize_torch as tvr
from examples import imagenet_loader
from tools.fused_calls import our_results
from tvresize_torch import _internals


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


def test_repr_says_what_is_fused_and_why_not():
    steps = [v1.Resize(64), v1.RandomHorizontalFlip(1), v1.RandAugment(), v1.Pad(2, 0, "edge")]
    steps += [v2.Resize(48), v2.Resize(40), v2.ToImage(), v2.ToDtype(torch.float32), v2.Resize(9)]
    assert repr(tvr.fuse(v2.Compose(steps))).splitlines()[1:-1] == [
        "  Resize: for PIL images fused; for tensors not fused "
        "(v1 resizes tensors in float32, which no match reproduces)",
        "  RandomHorizontalFlip: fused",
        "  RandAugment: not fused (not a crop, resize, flip, pad or conversion that we know)",
        "  Pad: not fused (only constant, outward padding is fused)",
        "  Resize: fused",
        "  Resize: fused, in a new pass",
        "  ToImage: fused",
        "  ToDtype: fused",
        "  Resize: not fused (its input is no longer bytes)",
    ]


@pytest.mark.parametrize("enabled", [False, True])
def test_a_library_that_has_changed_is_noticed(enabled, monkeypatch):
    monkeypatch.setattr(v1.CenterCrop, "forward", lambda _, x: v1.functional.crop(x, 0, 0, 9, 9))
    pipeline = v1.Compose([v1.Resize(300), v1.CenterCrop(9), v1.ToTensor()])
    calls = tvr.enable(pillow=enabled, torchvision=enabled, interpolate=enabled)
    with pytest.warns(RuntimeWarning, match="runs unfused") as caught:
        fused = tvr.fuse(pipeline)
    assert len(caught) == 1 and not calls.taken and not calls.passed
    tvr.disable()
    assert not compare(fused, pipeline, photo(50, 60))
    assert "differed" in repr(fused)


def test_a_step_whose_private_helper_has_gone_runs_unfused(monkeypatch):
    monkeypatch.setattr(_internals, "crop_anchor", None)
    preset = models.ResNet50_Weights.DEFAULT.transforms()
    assert compare(tvr.fuse(preset), preset, photo(50, 60))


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


def test_the_loader_example_fuses_every_pipeline(tmp_path, capsys):
    imagenet_loader.write_jpegs(tmp_path / "rocket", 2)
    with our_results() as results:
        imagenet_loader.compare(tmp_path, 2, workers=0)
    checks, loads = 3, 3 * 2  # for each of the four pipelines
    assert len(results) == 4 * (checks + loads)
    assert capsys.readouterr().out.count("x\n") == 4


def test_a_gpu_in_a_forked_worker_is_an_error_that_says_what_to_do():
    fused = tvr.fuse(recipe(), "cuda")
    for function in [lambda images: fused(images[0]), fused.batch]:
        assert "call batch() in the main process" in error_in_forked_worker(function)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ([[v1.Resize(9)]], TypeError, "pipeline must be a transform or an image processor"),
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
