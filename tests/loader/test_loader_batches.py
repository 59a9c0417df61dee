"""A fused loader gives the original's batches. tests/cuda runs these on the emulator too."""

import collections
import copy
import dataclasses
import functools
import os
import pickle
import subprocess
import sys
import threading
import types

import numpy as np
import pytest
import torch
from loading import (
    KINDS,
    SOUND,
    Opening,
    assert_same,
    compare,
    epochs,
    evaluation,
    image_folder,
    loader_of,
    paths,
    training,
)
from PIL import Image, ImageDraw
from support import ROOT
from support.jpegs import has_kernels
from torch import Tensor
from torch.nn.utils.rnn import pack_sequence
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms as T
from torchvision import tv_tensors
from torchvision.models import ResNet50_Weights
from torchvision.transforms import v2

import tvresize_torch as tvr
from tvresize_torch._fuse.calls import UNKNOWN
from tvresize_torch._fuse.loader.module import OWN_ITERATOR
from tvresize_torch._fuse.loader.running import NO_FILES
from tvresize_torch._inputs.decoding import packets
from tvresize_torch._inputs.postponed import TOUCHED

WAYS = {
    "no workers": {},
    "fork": {"num_workers": 2, "multiprocessing_context": "fork"},
    "persistent": {"num_workers": 2, "persistent_workers": True},
}


def assert_gpu_decodes(calls, device, expected=True):
    assert (calls.taken["JPEG"] >= SOUND) == (expected and has_kernels(device)), calls


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", KINDS)
def test_two_epochs(kind, way, folder, device):
    calls = compare(loader_of(kind, folder, **WAYS[way]), device)
    assert sum(count for name, count in calls.taken.items() if "Resize" in name) >= 2 * SOUND
    assert_gpu_decodes(calls, device, KINDS[kind][2])


class Together(torch.utils.data.IterableDataset):
    """Every kind in turn, since spawning takes seconds. Each sample is a kind's batch."""

    def __init__(self, root):
        self.parts = [(make(root), collate_fn) for make, collate_fn, _ in KINDS.values()]

    def __iter__(self):
        for dataset, collate_fn in self.parts:
            yield from DataLoader(dataset, 4, collate_fn=collate_fn)


def test_spawned_workers(folder, device):
    options = {"multiprocessing_context": "spawn", "persistent_workers": True}
    calls = compare(DataLoader(Together(folder), None, num_workers=2, **options), device)
    assert_gpu_decodes(calls, device)


def test_two_ranks(folder, device, tmp_path):
    script = [sys.executable, ROOT / "tests/loader/rank.py", folder, device, tmp_path / "store"]
    environment = os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT / 'tests'}"}
    ranks = [
        subprocess.Popen([*script, str(i)], env=environment, stderr=subprocess.PIPE) for i in (0, 1)
    ]
    errors = [rank.communicate()[1].decode() for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0, 0], errors


def test_the_counts_say_why_files_were_not_deferred(folder, device):
    calls = compare(loader_of("ImageFolder", folder, num_workers=2), device, count=1)
    assert calls.taken["ToTensor"] == len(paths(folder))
    if has_kernels(device):
        assert calls.taken["JPEG"] == SOUND
        assert {key: n for key, n in calls.passed.items() if key[0] != "DataLoader"} == {
            ("JPEG", "progressive"): 1,
            ("JPEG", "not grey, YCbCr or RGB"): 1,
            ("JPEG", "damaged"): 1,
            ("PNG", "not a JPEG file"): 1,
        }


def test_a_step_that_we_do_not_know_runs_in_the_worker(folder, device):
    steps = T.Compose([T.RandomResizedCrop(24), T.GaussianBlur(3), T.ToTensor()])
    calls = compare(DataLoader(image_folder(folder, steps), 7), device, count=1)
    assert calls.passed["GaussianBlur", UNKNOWN] == len(paths(folder))
    if has_kernels(device):
        assert (calls.passed["JPEG", TOUCHED], calls.passed["DataLoader", NO_FILES]) == (11, 2)


PIPELINES = {
    "preset": lambda: ResNet50_Weights.DEFAULT.transforms(crop_size=24, resize_size=30),
    "grey": lambda: T.Compose([T.Resize((24, 24)), T.Grayscale(), T.ToTensor()]),
    "bytes": lambda: T.Compose([T.Resize((24, 24)), T.PILToTensor()]),
    "float16": lambda: v2.Compose(
        [
            v2.ToImage(),
            v2.Resize((24, 20)),
            v2.ToDtype(torch.float16, scale=True),
            v2.ToPureTensor(),
        ]
    ),
    "padding": lambda: T.Compose([T.RandomCrop(24, padding=60), T.Resize(16), T.ToTensor()]),
    "several filters": lambda: pytest.importorskip("timm.data").create_transform(
        24, is_training=True, color_jitter=None, interpolation="random"
    ),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_pipelines(name, folder, device):
    calls = compare(DataLoader(image_folder(folder, PIPELINES[name]()), 5), device)
    assert_gpu_decodes(calls, device)


def drawn_on_afterwards(image, transform):
    result = transform(image)
    ImageDraw.Draw(image).rectangle((0, 0, 40, 40), "red")
    return result, transform(image)


def changed_in_place(image, transform):
    result = transform(image)
    stacked, view = torch.stack([result, result]), result[:, 2:9, 3:9]
    result.mul_(2)
    return result, stacked, view


def resized_afterwards(image, transform):
    transform.transforms[1].size = (20, 20)
    result = transform(image)
    transform.transforms[1].size = (24, 24)
    return result


def described(image, transform):
    result = transform(image)
    kinds = isinstance(result, tv_tensors.Image), type(image).__name__, image.info.get("jfif", 0)
    return result, kinds, tuple(result.shape), str(result.dtype), torch.is_tensor(result)


USES = {
    "draws on the image": drawn_on_afterwards,
    "works in place": changed_in_place,
    "changes the pipeline": resized_afterwards,
    "asks": described,
    "adds noise": lambda image, t: (x := t(image)) + torch.randn_like(x),
    "reads strides": lambda image, t: t(image).stride(),
    "NumPy": lambda image, t: (np.asarray(t(image)).sum(), np.asarray(image).mean()),
    "copies": lambda image, t: (copy.deepcopy(t(image)), pickle.loads(pickle.dumps(t(image)))),
    "goes on": lambda image, t: v2.Normalize([1.0], [2.0])(t(image)),
    "goes by its type": lambda image, t: v2.Pad(2, {tv_tensors.Image: 7, "others": 0})(t(image)),
    "calls a function": lambda image, t: v2.functional.vertical_flip(t(image)),
    "wraps": lambda image, t: tv_tensors.wrap(2 * (x := t(image)), like=x),
    "keywords": lambda image, t: torch.stack(tensors=[t(image).unsqueeze(axis=0)]),
    "moves": lambda image, t: t(image)[None].squeeze(0)[..., 2:20, 1:9].contiguous(),
    "keeps the image": lambda image, t: (t(image), types.SimpleNamespace(image=image)),
    "in a batch": lambda image, t: tvr.fuse(t).batch([image, image]),
}


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("use", USES)
def test_whatever_a_dataset_does(use, workers, folder, device):
    transform = evaluation()
    dataset = Opening(paths(folder), lambda image: USES[use](image, transform))
    compare(DataLoader(dataset, 4, num_workers=workers, collate_fn=list), device, count=1)


class Cached(Opening):
    def __getitem__(self, index):
        cache = vars(self).setdefault("cache", {})
        cache[index] = cache[index].add_(1) if index in cache else super().__getitem__(index)
        return cache[index]


def test_a_dataset_that_keeps_its_results(folder, device):
    compare(DataLoader(Cached(paths(folder), training()), 4), device, count=3)


def test_a_grey_file_that_is_not_converted(folder, device):
    class Grey(Dataset):
        def __len__(self):
            return 4

        def __getitem__(self, _):
            return transform(Image.open(next(folder.glob("*/*/grey.JPG"))))

    transform = tvr.fuse(T.Compose([T.RandomResizedCrop(9), T.ToTensor()]))
    assert compare(DataLoader(Grey(), 2), device).taken["JPEG"] == 8 * has_kernels(device)


@pytest.mark.parametrize("name", ["CLIP", "Siglip2", "Qwen2VL"])
@pytest.mark.parametrize("in_collate", [False, True])
def test_a_fused_processor(name, in_collate, folder, device):
    processor = tvr.fuse(getattr(pytest.importorskip("transformers"), f"{name}ImageProcessor")())
    files = [path for path in paths(folder) if path.stem.isdigit()][:4]
    if in_collate:
        dataset = Opening(files, lambda image: image)
        collate_fn = functools.partial(processor, return_tensors="pt")
    else:
        dataset = Opening(
            files, lambda x: processor(x, return_tensors="pt").pixel_values.squeeze(0)
        )
        collate_fn = list if name == "Qwen2VL" else None
    calls = compare(DataLoader(dataset, 2, collate_fn=collate_fn, num_workers=1), device, count=1)
    assert name == "Qwen2VL" or calls.taken["JPEG"] == 4 * has_kernels(device)


def test_a_batch_of_large_files_is_decoded_in_chunks(folder, device, monkeypatch):
    monkeypatch.setattr(packets, "MOST_SCRATCH", 150_000)
    assert_gpu_decodes(compare(loader_of("views", folder, batch_size=14), device), device)


Pair = collections.namedtuple("Pair", "first second")


class Holder:
    def __init__(self, value):
        self.value = value

    def to(self, device):
        self.value = self.value.to(device)


@dataclasses.dataclass(slots=True)
class Slotted:
    value: object


def assorted(samples):
    images = torch.stack([image for image, _ in samples])
    numbers = torch.arange(24).view(2, 3, 4)
    return {
        "nested": Pair(collections.OrderedDict(a=[images]), Holder(Holder(images))),
        "odd": [
            numbers.mT,
            numbers[:, ::2],
            numbers[:1].expand(5, 3, 4),
            numbers[:0],
            numbers.sum(),
        ],
        "dtypes": [
            numbers.bool(),
            numbers.bfloat16(),
            numbers * 1j,
            numbers.byte()[0, 0, :3],
        ],
        "rare": Slotted(collections.deque([images])),
        "boxes": tv_tensors.BoundingBoxes(numbers[0], format="XYXY", canvas_size=(9, 9)),
        "other": ["text", None, b"bytes", 1.5],
    }


@pytest.mark.parametrize("workers", [0, 1])
def test_every_tensor_in_a_batch_reaches_the_device(workers, folder, device):
    loader = loader_of("ImageFolder", folder, collate_fn=assorted, num_workers=workers)
    assert_gpu_decodes(compare(loader, device), device)


@pytest.mark.parametrize("workers", [0, 2])
def test_without_batching(workers, folder, device):
    loader = DataLoader(image_folder(folder, evaluation()), None, num_workers=workers)
    assert_gpu_decodes(compare(loader, device), device)


def test_a_sampler_draws_when_it_did(folder, device):
    class Drawing:
        def __iter__(self):
            return (int(torch.randint(14, ())) for _ in range(40))

    compare(DataLoader(image_folder(folder), 4, sampler=Drawing(), num_workers=2), device)


def test_batches_in_any_order(folder, device):
    original = DataLoader(image_folder(folder, evaluation()), 2, num_workers=2, in_order=False)
    ours, theirs = ([b for b, _ in x] for x in (tvr.fuse(original, device), original))
    assert_same(*(sorted(each, key=lambda x: x.cpu().sum()) for each in (ours, theirs)), device)


def test_a_loader_with_an_iterator_of_its_own_runs_as_it_is(folder, device):
    class Doubling(DataLoader):
        def __iter__(self):
            return ([2 * images, labels] for images, labels in super().__iter__())

    calls = compare(Doubling(image_folder(folder), 7), device)
    assert calls.passed == {("Doubling", OWN_ITERATOR): 4}


def test_what_holds_no_tensor_is_the_same_object(folder, device):
    lock, lengths = threading.Lock(), [2, 1]
    packed = pack_sequence([torch.ones(length) for length in lengths])
    loader = loader_of("ImageFolder", folder, collate_fn=lambda x: (x, lock, lengths, packed))
    batch = next(iter(tvr.fuse(loader, device)))
    assert batch[1] is lock and batch[2] is lengths
    assert (batch[3].data.device.type, batch[3].batch_sizes.tolist()) == (device, lengths)


def test_tv_tensors_that_keep_their_type(folder, device):
    with tv_tensors.set_return_type("TVTensor"):
        compare(DataLoader(image_folder(folder, evaluation()), 7), device)


def test_without_a_device_batches_stay_as_they_are(folder):
    original = loader_of("ImageFolder", folder, num_workers=2, pin_memory=torch.cuda.is_available())
    fused = tvr.fuse(original)
    assert_same(epochs(fused), epochs(original), "cpu")
    images, _ = next(iter(fused))
    assert type(images) is Tensor and images.is_pinned() == original.pin_memory
