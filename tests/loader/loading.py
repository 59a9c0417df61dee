"""Datasets as people write them, and the comparison of a fused loader with its original.

A spawned worker imports this module, so all that it needs is at the top level.
"""

import collections
import copy
import dataclasses
import importlib.util
import io
import random
import tarfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from support.jpegs import SCAN, photo
from torch import Tensor
from torch.utils.data import (
    ConcatDataset,
    DataLoader,
    Dataset,
    IterableDataset,
    Subset,
    default_collate,
    get_worker_info,
)
from torchvision import transforms as T
from torchvision import tv_tensors
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import tvresize_torch as tvr

SOUND = 10  # of the folder's files, which the kernels decode
TRUNCATED = "truncated.JPEG"


def write_folder(root):
    files = {f"{i}.jpg": photo(40 + 7 * i, 90 - 5 * i, i, subsampling=i % 3) for i in range(9)}
    sound = photo(64, 64, 9)
    middle = (sound.index(SCAN) + len(sound)) // 2
    files |= {
        "grey.JPG": photo(50, 60, 10, mode="L"),
        "cmyk.jpg": photo(50, 60, 11, mode="CMYK"),
        "progressive.jpg": photo(50, 60, 12, progressive=True),
        "png.JPEG": photo(50, 60, 13, format="PNG"),
        "damaged.jpg": sound[:middle] + b"\xff\0" * 8 + sound[middle:],  # its markers are in place
        TRUNCATED: sound[:-100],
    }
    for i, (name, file) in enumerate(files.items()):
        (root / "classes" / "ab"[i % 2]).mkdir(parents=True, exist_ok=True)
        (root / "classes" / "ab"[i % 2] / name).write_bytes(file)
    for shard in range(3):
        with tarfile.open(root / f"{shard}.tar", "w") as archive:
            for path in paths(root, truncated=True)[shard::3]:
                archive.add(path, path.name)
    return root


def paths(root, truncated=False):
    return [p for p in sorted(root.glob("classes/*/*")) if truncated or p.name != TRUNCATED]


def is_whole(path):
    return Path(path).name != TRUNCATED


def training():
    steps = [T.RandomResizedCrop(24), T.RandomHorizontalFlip(), T.ToTensor()]
    return T.Compose([*steps, T.Normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.4])])


def evaluation():
    steps = [v2.Resize(28), v2.CenterCrop(24), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    return v2.Compose([*steps, v2.Normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.4])])


def augmenting():
    steps = [T.RandomResizedCrop(24), T.RandomApply([T.ColorJitter(0.4, 0.4, 0.4, 0.1)])]
    steps += [T.RandAugment(interpolation=T.InterpolationMode.BILINEAR), T.RandomHorizontalFlip()]
    return T.Compose([*steps, T.ToTensor(), T.RandomErasing(value="random")])


def timms():
    import timm

    options = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.5, "re_mode": "pixel"}
    return timm.data.create_transform(24, is_training=True, interpolation="random", **options)


def image_folder(root, transform=None):
    return ImageFolder(root / "classes", transform or training(), is_valid_file=is_whole)


class Opening(Dataset):
    """`use` makes a sample from the RGB image."""

    def __init__(self, files, use):
        self.files, self.use = files, use

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        with Image.open(self.files[index]) as image:
            return self.use(image.convert("RGB"))


class Described:
    def __init__(self):
        self.steps = {"image": evaluation()}

    def __call__(self, image):
        numbers = random.random(), np.random.rand(), torch.rand(2)
        return {
            "image": self.steps["image"](image),
            "size": image.size,
            "draws": numbers,
            "id": "x",
        }


class Detecting:
    def __init__(self):
        steps = [v2.RandomZoomOut(), v2.RandomIoUCrop(), v2.Resize((24, 30)), v2.ToImage()]
        last = [v2.ToDtype(torch.float32, scale=True), v2.SanitizeBoundingBoxes()]
        self.transform = v2.Compose([*steps, *last, v2.ToPureTensor()])

    def __call__(self, image):
        sides = image.size[::-1]
        boxes = tv_tensors.BoundingBoxes([[5.0, 5, 35, 35]] * 2, format="XYXY", canvas_size=sides)
        masks = tv_tensors.Mask(torch.randint(2, (2, *sides), dtype=torch.uint8))
        return self.transform(image, {"boxes": boxes, "masks": masks, "labels": torch.arange(2)})


def unzipping(samples):
    return tuple(zip(*samples, strict=True))


class Skipping(Opening):
    def __getitem__(self, index):
        try:
            return super().__getitem__(index), index
        except OSError:
            return self[random.randrange(len(self))]


class Shards(IterableDataset):
    """With a shuffling buffer, which holds samples from one batch to the next."""

    def __init__(self, root):
        self.shards, self.transform = sorted(root.glob("*.tar")), tvr.fuse(training())

    def __iter__(self):
        worker, buffer = get_worker_info(), []
        for shard in self.shards[worker.id :: worker.num_workers] if worker else self.shards:
            with tarfile.open(shard, "r|") as archive:
                for member in archive:
                    data = io.BytesIO(archive.extractfile(member).read())
                    try:
                        buffer.append(
                            (self.transform(Image.open(data).convert("RGB")), member.name)
                        )
                    except OSError:
                        continue
                    if len(buffer) > 3:
                        yield buffer.pop(random.randrange(4))
        yield from buffer


class Views:
    def __init__(self):
        self.large, self.small = training(), T.Compose([T.RandomResizedCrop(8), T.ToTensor()])

    def __call__(self, image):
        return torch.stack([self.large(image), self.large(image)]), [
            self.small(image) for _ in "ab"
        ]


class OnRows:
    def __init__(self):
        self.transform = training()

    def __call__(self, rows):
        return {"pixels": [self.transform(image.convert("RGB")) for image in rows["image"]]}


def hugging_face(root):
    import datasets

    rows = datasets.Dataset.from_dict({"image": [str(path) for path in paths(root)]})
    return rows.cast_column("image", datasets.Image()).with_transform(OnRows())


def mixing(samples):
    return v2.MixUp(num_classes=2)(*default_collate(samples))


@dataclasses.dataclass(frozen=True)
class Batch:
    images: Tensor
    labels: Tensor


def stacking(samples):
    images, labels = zip(*samples, strict=True)
    return Batch(torch.stack(images), torch.tensor(labels))


def joined(root):
    return ConcatDataset([Subset(image_folder(root), range(9)), image_folder(root, evaluation())])


# For each: its dataset from the folder, its collate function, and whether the GPU gets to decode.
KINDS = {
    "ImageFolder": (image_folder, None, True),
    "augments": (lambda root: image_folder(root, augmenting()), None, True),
    "timm": (lambda root: image_folder(root, timms()), None, True),
    "subsets": (joined, stacking, True),
    "opens files": (lambda root: Opening(paths(root), Described()), None, True),
    "detects": (lambda root: Opening(paths(root), Detecting()), unzipping, True),
    "skips": (lambda root: Skipping(paths(root, truncated=True), training()), None, True),
    "Hugging Face": (hugging_face, None, True),
    "shards": (Shards, None, True),
    "views": (lambda root: Opening(paths(root), Views()), None, True),
    "mixes": (image_folder, mixing, False),
}
if importlib.util.find_spec("datasets") is None:
    del KINDS["Hugging Face"]


def loader_of(kind, root, **options):
    make, collate_fn, _ = KINDS[kind]
    options = {"batch_size": 4, "shuffle": kind != "shards", "collate_fn": collate_fn, **options}
    return DataLoader(make(root), **options)


def seed(number=0):
    torch.manual_seed(number)
    random.seed(number)
    np.random.seed(number)


def epochs(loader, count=2):
    """The batches, each with numbers that the training loop draws after it."""
    seed()
    return [
        (batch, torch.rand(1).item(), random.random()) for _ in range(count) for batch in loader
    ]


def assert_same(ours, theirs, device):
    assert type(ours) is type(theirs)
    if isinstance(theirs, Tensor):
        assert (ours.device.type, ours.dtype, ours.shape) == (device, theirs.dtype, theirs.shape)
        assert torch.equal(ours.cpu(), theirs)
    elif isinstance(theirs, (list, tuple, collections.deque)):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, device)
    elif hasattr(theirs, "items"):
        assert_same([*ours.items()], [*theirs.items()], device)
    elif hasattr(theirs, "__slots__"):
        assert_same(ours.value, theirs.value, device)
    elif hasattr(theirs, "__dict__") and not isinstance(theirs, Image.Image):
        assert_same(vars(ours), vars(theirs), device)
    else:
        assert ours == theirs


def compare(original, device, count=2):
    """Returns the fused loader's counts. Each side gets a dataset of its own."""
    fused = tvr.fuse(copy.deepcopy(original), device)
    assert_same(epochs(fused, count), epochs(original, count), device)
    return fused.calls
