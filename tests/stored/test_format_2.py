"""What release 0.2 stored, under torch 2.11, still opens and gives the right results.

The files in tests/data/format_2 are never replaced. `save` shows how they were made.
"""

import functools
import pickle
import random

import numpy as np
import pytest
import torch
from PIL import Image
from support import DATA
from support.graphs import Call
from support.tensors import interleave, noise
from torchvision import models
from torchvision import transforms as v1
from torchvision.transforms import v2

import tvresize_torch as tvr

PICKLES, EXPORTED = DATA / "format_2" / "pickles", DATA / "format_2" / "programs"


def as_bytes(image):
    return (image * 40 + 128).clamp(0, 255).byte()


# For each op that export recorded, a call that ended in it.
PROGRAMS = {
    "resize": lambda x: [tvr.resize(x, (4, 5)), tvr.resize(as_bytes(x), 3, match="pillow-13")],
    "resize_into": lambda x: tvr.resize(x, (3, 4), "lanczos", out=x.new_empty(2, 3, 3, 4)),
    "resize_nearest": lambda x: tvr.resize_nearest(x, (5, 11), rounding="ceil"),
    "resize_list": lambda x: tvr.resize_batch([x[0], x[1].contiguous()], [(3, 4), (8, 2)]),
    "resample": lambda x: tvr.interpolate(x, (11, 4), mode="bicubic", align_corners=True),
    "resample_nd": lambda x: tvr.interpolate(x[None], (2, 5, 4), mode="trilinear"),
    "preprocess": lambda x: [
        tvr.preprocess(x, 5, center_crop=4, flip=[1, 0], mean=0.5, std=0.25),
        *tvr.letterbox(as_bytes(x), (4, 7), fill=114, match="torchvision"),
        *tvr.patchify(x, (4, 8), 2, merge=2, frames=2),
    ],
    "preprocess_into": lambda x: tvr.preprocess(x, (4, 5), out=x.new_empty(2, 3, 4, 5)),
    "correlate": lambda x: tvr.correlate(x, x[0, 0, :2, :3]),
    "_correlate_kernel_gradient": lambda x: torch.ops.tvresize._correlate_kernel_gradient(
        x, x[..., 2:, 3:], 2
    ),
}


def processor(name):
    transformers = pytest.importorskip("transformers")
    return getattr(transformers, name)(size={"shortest_edge": 20}, crop_size=16)


def video_processor():
    transformers = pytest.importorskip("transformers")
    return transformers.Qwen2VLVideoProcessor(cap_pixels_per_frame=False)


def holder():
    transformers = pytest.importorskip("transformers")
    from tokenizers import Tokenizer, models

    words = Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words)
    return transformers.CLIPProcessor(processor("CLIPImageProcessor"), tokenizer)


def timms():
    return pytest.importorskip("timm").data.create_transform(16, True, color_jitter=None)


def training(library, *floats):
    geometry = [library.RandomResizedCrop(16), library.RandomHorizontalFlip()]
    return library.Compose([*geometry, *floats, library.Normalize([0.5] * 3, [0.25] * 3)])


TRANSFORMS = {
    "Resize": lambda: tvr.Resize(20, "bicubic", max_size=25, match="torchvision"),
    "RandomResizedCrop": lambda: tvr.RandomResizedCrop((16, 24), (0.3, 0.9), match="pillow-12.3"),
    "partial": lambda: functools.partial(tvr.resize, size=[11], match="pillow"),
}
# The originals of the fused objects.
FUSED = {
    "fused_v1": lambda: training(v1, v1.ToTensor()),
    "fused_v2": lambda: training(v2, tvr.Resize(12), v2.ToImage(), v2.ToDtype(torch.float, True)),
    "fused_preset": models.ResNet50_Weights.IMAGENET1K_V2.transforms,
    "fused_timm": timms,
    "fused_processor": lambda: processor("CLIPImageProcessor"),
    "fused_pil_processor": lambda: processor("CLIPImageProcessorPil"),
    "fused_video_processor": video_processor,
    "fused_holder": holder,
}


def load(name):
    return pickle.loads((PICKLES / f"{name}.pickle").read_bytes())


def pixels(function, name):
    photo = Image.fromarray(noise((40, 50, 3), torch.uint8).numpy())
    if "processor" in name or "holder" in name:
        inputs = {"videos": [photo] * 2} if "video" in name else {"images": photo}
        return next(iter(function(**inputs, return_tensors="pt").values()))
    torch.manual_seed(0)
    random.seed(0)
    return torch.as_tensor(np.asarray(function(photo)).copy())


@pytest.mark.parametrize("op", PROGRAMS)
def test_a_program_equals_eager(op):
    program, image = (
        torch.export.load(EXPORTED / f"{op}.pt2"),
        interleave(noise((2, 3, 8, 9), seed=1)),
    )
    ours, eager = program.module()(image), PROGRAMS[op](image)
    torch.testing.assert_close(ours, eager, rtol=0, atol=0, check_stride=True)


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_is_whole(name):
    stored, fresh = load(name), TRANSFORMS[name]()
    assert type(stored) is type(fresh) and vars(stored).get("match") == vars(fresh).get("match")
    assert torch.equal(pixels(stored, name), pixels(fresh, name))


@pytest.mark.parametrize("name", FUSED)
def test_a_fused_object_equals_its_original(name):
    original = FUSED[name]()
    stored = load(name)
    assert torch.equal(pixels(stored, name), pixels(original, name)) and stored.calls.taken


def test_a_fused_object_keeps_its_device():
    assert repr(load("fused_for_a_gpu")) == repr(tvr.fuse(FUSED["fused_v1"](), "cuda:1"))


def save():
    PICKLES.mkdir(parents=True)
    EXPORTED.mkdir()
    for op, function in PROGRAMS.items():
        program = torch.export.export(Call(function), (interleave(noise((2, 3, 8, 9))),))
        assert f"tvresize.{op}.default" in {str(node.target) for node in program.graph.nodes}
        for node in program.graph.nodes:
            node.meta.pop("stack_trace", None)  # it holds paths
        torch.export.save(program, EXPORTED / f"{op}.pt2")
    objects = {name: make() for name, make in TRANSFORMS.items()}
    objects |= {name: tvr.fuse(make()) for name, make in FUSED.items()}
    objects["fused_for_a_gpu"] = tvr.fuse(FUSED["fused_v1"](), "cuda:1")
    for name, value in objects.items():
        (PICKLES / f"{name}.pickle").write_bytes(pickle.dumps(value))
