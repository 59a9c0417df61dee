"""Random pipelines and processors, with hostile steps among those that we know, cannot tell that
they are fused: not by values, types, strides, exceptions, side effects or random numbers."""

import copy
import functools
import random
import warnings

import numpy as np
import pytest
import torch
from fusing import SETTINGS, photo, random_step, seeded
from hostile import ACTIONS, Witness, generator_states, seen
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.functional import pil_to_tensor

import tvresize_torch as tvr
from tvresize_torch._fuse import deferred, sources
from tvresize_torch._fuse.augmenting import operations
from tvresize_torch._fuse.calls import UNKNOWN
from tvresize_torch._fuse.fusion import move


def counts(few, many):
    return pytest.mark.parametrize("count", [few, pytest.param(many, marks=pytest.mark.soak)])


def random_image(draw, kinds, sides=(1, 2, 5, 17, 24, 24, 31, 40)):
    image = photo(draw.choice(sides), draw.choice(sides), draw.randrange(99))
    image = image.convert(draw.choice(["RGB"] * 8 + ["L", "RGBA"]))
    image.info["dpi"] = (72, 72)
    tensor = pil_to_tensor(image)
    return {
        "PIL": image,
        "array": np.array(image),
        "interleaved": tensor,
        "planar": tensor.contiguous(),
        "crop": torch.cat([tensor, tensor], 2)[..., 1:],
        # torch's resize reads past the end of a transposed row.
        "transposed": tensor.contiguous().mT if image.height > 1 else tensor,
        "batch": torch.stack([tensor, ~tensor]),
        "tv_tensor": tv_tensors.Image(tensor),
    }[draw.choice(kinds)]


def observed(call, inputs, witness, seed, device):
    """Everything that a program can tell after a call, but for the strides of its result."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result, _ = seeded(call, inputs, seed=seed)
    if device == "cuda" and isinstance(result, torch.Tensor):
        assert result.is_cuda
    return {
        "result": seen(move(result, torch.device("cpu")), strides=False),
        "log": list(witness.log),
        "kept images": seen(witness.kept),
        "inputs": seen(inputs),
        "generators": generator_states(),
        "warnings": {str(warning.message) for warning in caught},
    }


# ---- Transforms ----


def random_transform(seed, witness):
    draw = random.Random(seed)
    library, takes_pil = draw.choice([v1, v2]), draw.random() < 0.6
    dtype = draw.choice([torch.float32, torch.float32, torch.bfloat16, torch.float64])
    normalize = library.Normalize([0.4], [0.3], inplace=draw.random() < 0.3)
    stages = [[], [library.ConvertImageDtype(dtype)], [normalize]]
    if takes_pil:
        to_tensor = [library.PILToTensor, v1.ToTensor, *[v2.ToImage] * 2 * (library is v2)]
        stages.insert(1, [draw.choice(to_tensor)()])
    steps = []
    for stage in stages[: draw.randint(1, 5)]:
        steps += stage
        for _ in range(draw.choice([0, 1, 1, 2, 3])):
            is_hostile = draw.random() < 0.35
            steps.append(
                witness.step(draw.choice(ACTIONS)) if is_hostile else random_step(library, draw)
            )
    steps = steps or [witness.step(draw.choice(ACTIONS))]
    cut = draw.randint(1, len(steps))
    tensors = ["interleaved", "planar", "crop", "transposed", "batch", "tv_tensor"]
    pipeline = library.Compose([library.Compose(steps[:cut]), *steps[cut:]])
    return pipeline, ["PIL"] if takes_pil else tensors


def stacked(pipeline, images):
    results = [pipeline(image) for image in images]
    return torch.stack(results) if is_stackable(results) else None


def is_stackable(results):
    return all(isinstance(x, torch.Tensor) and x.shape == results[0].shape for x in results)


def batch_or_none(fused, images):
    try:
        return fused.batch(images)
    except (TypeError, ValueError) as error:
        if not str(error).startswith(("batch needs", "images must give")):
            raise


def transform_observations(seed, device):
    """Those of the original, or with a `device` of the fused pipeline. Then its `calls`."""
    witness, draw = Witness(), random.Random(seed)
    pipeline, kinds = random_transform(seed, witness)
    each = tvr.fuse(pipeline, None if device == "cpu" else device) if device else pipeline
    batch = functools.partial(batch_or_none if device else stacked, each)
    images = [random_image(draw, kinds) for _ in range(3)]
    calls = [(each, images[0]), (each, images[1]), (batch, [images[2], *copy.deepcopy(images[2:])])]
    notes = [observed(call, inputs, witness, seed, device) for call, inputs in calls]
    return notes, device and each.calls


@counts(500, 20_000)
def test_transforms(count, device, monkeypatch):
    monkeypatch.setattr(sources, "TINY", 0)
    monkeypatch.setattr(operations, "repays_a_pass", lambda plan: plan.canvas[0] % 4 > 0)
    fused_steps = 0
    for seed in range(count):
        monkeypatch.setattr(deferred, "LEAST_ALONE", [0, 0, 1500][seed % 3])
        (theirs, _), (ours, calls) = (transform_observations(seed, x) for x in (None, device))
        assert ours == theirs, (seed, random_transform(seed, Witness())[0])
        runs = sum(type(note[0]) is str for note in ours[-1]["log"])
        assert calls.passed["hostile", UNKNOWN] == runs, seed
        fused_steps += calls.taken.total()
    assert fused_steps > 2 * count


# ---- Processors ----

METHODS = [
    *("__call__", "preprocess", "_preprocess", "_preprocess", "process_image", "convert_to_rgb"),
    *("resize", "resize", "center_crop", "rescale", "normalize", "rescale_and_normalize", "pad"),
    *("patchify", "_prepare_image_like_inputs", "_preprocess_image_like_inputs"),
]


def override(name, before, after):
    def method(self, *arguments, **options):
        witness = self.witness
        witness.log.append((name, type(self).__name__, len(arguments), seen(options)))
        if before:
            arguments = witness.act(before, arguments)
            options = {key: witness.act(before, value) for key, value in options.items()}
        result = getattr(super(self.own_class, self), name)(*arguments, **options)
        return witness.act(after, result) if after else result

    return method


def random_processor(seed):
    transformers = pytest.importorskip("transformers")
    draw = random.Random(seed)
    name = draw.choice(list(SETTINGS))
    base = getattr(transformers, f"{name}ImageProcessor{draw.choice(['', 'Pil'])}")
    names = [name for name in draw.sample(METHODS, draw.randint(0, 3)) if hasattr(base, name)]
    actions = [*ACTIONS, *[None] * 6]
    members = {name: override(name, *draw.choices(actions, k=2)) for name in names}
    kind = type("Hostile", (base,), members)
    kind.own_class, kind.witness = kind, Witness()
    settings = copy.deepcopy(SETTINGS[name])
    if name == "DPT":
        settings["size_divisor"] = 32
    return kind(**settings), names


def processor_observations(seed, device):
    processor, _ = random_processor(seed)
    processor = tvr.fuse(processor, None if device == "cpu" else device) if device else processor
    draw, notes = random.Random(seed), []
    for _ in range(2):
        kinds = draw.choice([["PIL"], ["PIL"], ["PIL", "array", "interleaved", "planar", "crop"]])
        images = [random_image(draw, kinds, (3, 40, 40, 57, 64)) for _ in range(draw.randint(1, 3))]
        options = {"return_tensors": draw.choice(["pt", "pt", "np", None])}
        options |= draw.choice([{}, {}, {"do_resize": False}, {"do_normalize": False}])
        options |= draw.choice([{}, {}, {"disable_grouping": False}, {"do_convert_rgb": True}])
        call = functools.partial(processor, **options)
        notes.append(observed(call, images, processor.witness, seed, device))
    return notes, device and processor.calls


@counts(200, 5000)
def test_processors(count, device):
    fused_steps = 0
    for seed in range(count):
        (theirs, _), (ours, calls) = (processor_observations(seed, x) for x in (None, device))
        processor, names = random_processor(seed)
        assert ours == theirs, (seed, type(processor).__base__, names)
        fused_steps += calls.taken.total()
    assert fused_steps > 4 * count
