"""Processors as programs extend them, and as later releases of transformers might write them."""

import multiprocessing
import random
import sys
import threading
import types

import numpy as np
import pytest
import torch
from fusing import BOUNDED, CROPPED, SQUARE, compare, photo, reasons
from hostile import seen
from support.tensors import noise
from torchvision.transforms import v2

import tvresize_torch as tvr
from tvresize_torch._fuse.calls import CUSTOMISED

transformers = pytest.importorskip("transformers")

PLANES = noise((3, 60, 80), torch.uint8)


def test_an_augmenting_preprocess_still_augments():
    class Flipping(transformers.ViTImageProcessor):
        def _preprocess(self, images, **options):
            flip = v2.RandomHorizontalFlip(0.2)
            return super()._preprocess([flip(image) for image in images], **options)

    processor, results = Flipping(**SQUARE), set()
    fused = tvr.fuse(processor)
    for seed in range(12):
        assert compare(fused, processor, PLANES, seed=seed, return_tensors="pt")
        results.add(seen(fused(PLANES).pixel_values[0]))
    assert len(results) == 2 and fused.calls.taken["resize"] == 24
    assert reasons(fused) == {"_preprocess": CUSTOMISED, "process_image": "the library is as fast"}


def test_an_override_of_a_method_that_we_would_skip_runs():
    class Grey(transformers.CLIPImageProcessorPil):
        def convert_to_rgb(self, image, **options):
            image = image.convert("L") if image.height > 200 else image
            return super().convert_to_rgb(image, **options)

    processor = Grey(**CROPPED)
    assert compare(tvr.fuse(processor), processor, photo(300, 400))


@pytest.mark.parametrize("base", ["ViTImageProcessor", "ViTImageProcessorPil"])
def test_an_override_runs_on_its_own_self_with_its_own_arguments(base, device):
    class Curious(getattr(transformers, base)):
        instances = 0

        def __init__(self):
            super().__init__(**SQUARE)
            self.own, self.lock, self.choose = random.Random(1), threading.Lock(), random.choice

        def _preprocess(self, images, return_tensors, **options):
            type(self).instances += 1
            self.notes = return_tensors, images[0], self.own.random(), self.choose(range(99))
            features = super()._preprocess(images, return_tensors=return_tensors, **options)
            self.notes += (seen(features),)
            return features

    processor = Curious()
    fused = tvr.fuse(processor, device)
    assert Curious.instances == 0
    assert compare(fused, processor, photo(60, 80), on=device, return_tensors="pt")
    assert seen(fused.notes) == seen(processor.notes) and Curious.instances == 2


def test_what_cannot_be_copied_is_shared_whole():
    processor = transformers.ViTImageProcessor(**SQUARE)
    processor.stats = {"count": 0, "lock": threading.Lock(), "last": None}
    processor.sinks, processor.epoch = [processor.stats], multiprocessing.Value("i")
    fused = tvr.fuse(processor)
    assert fused.stats is fused.sinks[0] is processor.stats and fused.epoch is processor.epoch
    assert fused.size == processor.size and fused.size is not processor.size


def test_a_class_with_slots_a_register_and_an_old_style_super():
    class Registered(transformers.ViTImageProcessor):
        def __init_subclass__(cls):
            subclasses.append(cls)

    subclasses = []

    class Old(Registered):
        __slots__ = ("gain", "unset")

        def resize(self, image, **options):
            return super(self.__class__, self).resize(image, **options) // self.gain

    processor = Old(**SQUARE)
    processor.gain = 3
    assert compare(tvr.fuse(processor), processor, PLANES) and subclasses == [Old]


def test_a_subclass_keeps_its_own_calls():
    class Counting(transformers.ViTImageProcessor):
        def __init__(self):
            super().__init__(**SQUARE)
            self.calls = 0

        def __call__(self, images):
            self.calls += 1
            return super().__call__(images, return_tensors="np").pixel_values.max()

    processor = Counting()
    fused = tvr.fuse(processor)
    assert compare(fused, processor, photo(60, 80)) and fused.calls == processor.calls == 1


def test_the_steps_around_an_override_are_fused():
    class Standardised(transformers.CLIPImageProcessor):
        def normalize(self, image, *_, **__):
            return image - image.mean()

    class Brighter(transformers.CLIPImageProcessorPil):
        def resize(self, image, **options):
            return np.maximum(super().resize(image, **options), 9)

    for processor, name in [(Standardised(), "normalize"), (Brighter(), "resize")]:
        fused = tvr.fuse(processor)
        assert compare(fused, processor, PLANES)
        assert fused.calls.taken["resize"] == 1 and fused.calls.passed[name, CUSTOMISED] == 1


@pytest.mark.parametrize("base", ["ViTImageProcessor", "ViTImageProcessorPil"])
def test_an_override_may_change_an_argument_between_images(base):
    class Drifting(getattr(transformers, base)):
        def normalize(self, image, *_, **__):
            self.mean[0] += 0.25
            return super().normalize(image, self.mean, 0.5)

    processor = Drifting(**SQUARE)
    processor.mean = [0.0, 0.0, 0.0]
    assert compare(tvr.fuse(processor), processor, [PLANES] * 3)


def test_a_subclass_may_compute_with_detrs_masks():
    class Inverted(transformers.DetrImageProcessor):
        def pad(self, *arguments, **options):
            image, mask, annotation = super().pad(*arguments, **options)
            return image, 1 - mask, annotation

    processor = Inverted(**BOUNDED)
    assert compare(tvr.fuse(processor), processor, [photo(90, 70), photo(70, 90)])


def test_a_mixin_beneath_the_model_class_gets_the_original():
    class Mixin(transformers.TorchvisionBackend):
        def resize(self, image, **options):
            assert type(image) is torch.Tensor
            return super().resize(image, **options)

    class Mixed(transformers.DetrImageProcessor, Mixin):
        pass

    processor = Mixed(**BOUNDED)
    fused = tvr.fuse(processor)
    assert not compare(fused, processor, photo(60, 80))
    assert "comes between" in reasons(fused)["Mixed"]


def test_a_holders_subclass_gets_what_it_did(device):
    from tokenizers import Tokenizer, models

    class Summing(transformers.CLIPProcessor):
        def __call__(self, **options):
            features = super().__call__(**options)
            return {"sum": torch.from_numpy(features.pixel_values.numpy().sum(1))}

    words = transformers.PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.WordLevel()))
    processor = Summing(transformers.CLIPImageProcessor(**CROPPED), words)
    fused = tvr.fuse(processor, device)
    assert compare(fused, processor, images=photo(60, 80), on=device, return_tensors="pt")


# ---- Code that passes for transformers', and so gets handles ----

FUTURE = """
import copy, cv2, numpy as np, torch, transformers
from transformers import BatchFeature
from torchvision.transforms import v2

class Future(transformers.{back_end}):
    def _preprocess(self, images, return_tensors, **options):
        x = self.resize(images[0], size=self.size, resample=3)
        y = self.rescale(x, 0.5)
        {code}
        return BatchFeature(dict(x=[x], y=[y]), tensor_type=return_tensors)
"""
FOR_BOTH = [
    "x[0] = 7",
    "x += 1",
    "view = x[..., 2:9, 3:7]; x[:] = 3; y = view",
    "view = x[:, 2:9, 3:7]; view[:] = 3",
    "y = x[None]; y[0][1] = 4",
    "images[0][:] = 1",
    "x[0] = 7; y = self.resize(x, size=self.crop_size, resample=2); x[1] = 9",
    "x[0] = 7; y = self.resize(x, size=self.size, resample=2); x[1] = 9",
    "x[0] = 7; y = self.rescale(x, 3); x[1] = 9",
    "y = x.reshape(3, 3, 16, 4, 16); x[0] = 1",
    "y = x.reshape(3, 3, 16, 4, 16)[1:]",
    "x, y = copy.deepcopy(y), 2 - y ** 0.5",
    "x, y = y[..., :2, :, :], [*x][1]",
    "x = x[9]",
    "x, y = self.rescale(x, 3), self.rescale(x, 3.0)",
    "y = self.resize(x[None], size=self.crop_size, resample=2)",
    "y = x[..., 2:9:2, 3:7]",
    "y = y if x else x",
    "y = torch.as_tensor(x, dtype=torch.float32)",
    "y = np.asarray(x); x[0] = 2",
]
FOR_TENSORS = [
    "y = torch.stack([x, x]); x.zero_()",
    "y = torch.cat([x[None], x[None]])[1]; x.zero_()",
    "y = torch.stack([x, y])",
    "y = torch.stack([torch.stack([x, x])] * 3)[2]",
    "x.unsqueeze_(0); y = torch.tensor(x.shape)",
    "y = torch.nn.functional.pad(y, [1, 2]).contiguous()",
    "y = torch.nn.functional.pad(x, [1, 2, 0, 0, 1, 0], value=3)",
    "y = v2.RandomRotation(9)(x)",
    "y = v2.ToImage()(x)",
    "y = v2.functional.adjust_hue(x, 0.1)",
    "y = torch.ones(3, 48, 64); y[:] = x",
    "y = torch.zeros((5, 6), dtype=torch.int64, device=x.device); x = y[None]; y[:2, :3] = 1",
    "y = torch.zeros((5, 6), dtype=torch.int64, device=x.device); y[:2, :3] = 1; y[:4, :1] = 1",
]
FOR_ARRAYS = [
    "y = torch.from_numpy(x)",
    "y = cv2.flip(x[0], 0)",
    "y = np.stack([x, x]); x.fill(0)",
    "y = np.pad(x, [(0, 0), (1, 2), (3, 0)], constant_values=4)",
    "y = np.pad(y, 1)",
    "np.add(y, 1, out=y)",
    "x.flags.writeable = False; x[0] = 1",
]


def flip(array, _):
    """Like OpenCV's, it takes nothing but a real array."""
    return torch.from_numpy(array).flip(0).numpy()


@pytest.mark.parametrize(
    ("back_end", "code"),
    [
        *(("TorchvisionBackend", code) for code in FOR_BOTH + FOR_TENSORS),
        *(("PilBackend", code) for code in FOR_BOTH + FOR_ARRAYS),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_handle_behaves_as_its_image(back_end, code, monkeypatch):
    module, library = types.ModuleType("transformers.models.future"), types.ModuleType("cv2")
    library.flip = flip
    monkeypatch.setitem(sys.modules, "cv2", library)
    exec(FUTURE.format(back_end=back_end, code=code), vars(module))
    processor = module.Future(**SQUARE, crop_size=20)
    fused = tvr.fuse(processor)
    for form in (None, "pt"):
        compare(fused, processor, photo(60, 80), return_tensors=form, may_raise=True)
    assert CUSTOMISED not in reasons(fused).values()
    assert fused.calls.taken or fused.calls.passed


@pytest.mark.parametrize(
    ("base", "method", "name"),
    [
        ("ViTImageProcessorPil", "resize", "np_resize"),
        ("Siglip2ImageProcessor", "_preprocess", "convert_image_to_patches"),
        ("Siglip2ImageProcessorPil", "_preprocess", "convert_image_to_patches"),
    ],
)
def test_a_replaced_function_gets_real_images_and_is_never_tried_out(
    base, method, name, monkeypatch
):
    processor, log = getattr(transformers, base)(), []
    names = getattr(processor, method).__globals__
    function = names[name]

    def noting(image, *arguments, **options):
        log.append(seen(image))
        return function(image, *arguments, **options)

    fused = tvr.fuse(processor)
    monkeypatch.setitem(names, name, noting)
    compare(fused, processor, [photo(60, 80), photo(70, 50)], return_tensors="pt")
    assert len(log) == 4 and log[:2] == log[2:] and reasons(fused)["noting"] == CUSTOMISED


def test_an_override_that_changes_the_mean_in_place_leaves_earlier_images_alone():
    class Drifting(transformers.ViTImageProcessorPil):
        def resize(self, image, **_):
            self.image_mean += 1
            return image

    processor = Drifting(do_rescale=False)
    processor.image_mean = np.zeros(3)
    compare(tvr.fuse(processor), processor, [photo(60, 80), photo(70, 50)])
