"""Fused Hugging Face processors against the originals."""

import collections
import copy
import functools
import pickle
import random

import numpy as np
import pytest
import torch
from fusing import (
    assert_same,
    compare,
    compare_all,
    counts,
    error_in_forked_worker,
    odd_images,
    photo,
    photos,
    tensors,
)
from PIL import Image
from support import DATA, noise
from torch.utils.data import DataLoader

import tvresize_torch as tvr
from tools.fused_calls import our_results

transformers = pytest.importorskip("transformers")

from tools import survey_processors  # noqa: E402
from tvresize_torch._fuse.transformers.tracing import trace  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error:tvresize_torch.fuse")

SQUARE = {"size": {"height": 48, "width": 64}}
CROPPED = {"size": {"shortest_edge": 52}, "crop_size": {"height": 45, "width": 45}}
BOUNDED = {"size": {"shortest_edge": 60, "longest_edge": 100}}
# For each processor, small settings that take its other branches. Bit is DINOv2's.
SETTINGS = {
    "CLIP": CROPPED,
    "Siglip": SQUARE,
    "ViT": BOUNDED | {"do_pad": True, "resample": Image.Resampling.NEAREST},
    "Bit": CROPPED | {"do_normalize": False},
    "Segformer": SQUARE | {"do_rescale": False},
    "Beit": SQUARE | {"do_center_crop": True, "crop_size": {"height": 41, "width": 41}},
    "DPT": SQUARE | {"keep_aspect_ratio": True, "do_pad": True, "size_divisor": 256},
    "Llava": CROPPED | {"do_rescale": False, "do_normalize": False},
    "Gemma3": SQUARE,
    "ConvNext": {"size": {"shortest_edge": 45}},
    "Detr": BOUNDED,
    "RTDetr": BOUNDED | {"do_pad": True, "pad_size": {"height": 128, "width": 128}},
    "Qwen2VL": {"size": {"shortest_edge": 3136, "longest_edge": 20_000}},
    "Siglip2": {"max_num_patches": 24},
}

back_ends = pytest.mark.parametrize("back_end", ["", "Pil"], ids=["torchvision", "pil"])
named = pytest.mark.parametrize("name", SETTINGS)


def make(name, back_end="", **settings):
    return getattr(transformers, f"{name}ImageProcessor{back_end}")(**copy.deepcopy(settings))


def in_one_call(fused, processor, *arguments, on="cpu", **options):
    with our_results() as results:
        assert compare(fused, processor, *arguments, on=on, return_tensors="pt", **options)
    assert len(results) == 1


@back_ends
@named
def test_default_settings(name, back_end, device):
    processor = make(name, back_end)
    in_one_call(tvr.fuse(processor, device), processor, list(photos(2, least=300)), on=device)


@pytest.mark.soak
@back_ends
@named
def test_default_settings_at_hundreds_of_sizes(name, back_end, device):
    processor = make(name, back_end)
    compare_all(tvr.fuse(processor, device), processor, 200, on=device, return_tensors="pt")


@counts(8)
@back_ends
@named
def test_other_settings(name, back_end, count, device):
    processor = make(name, back_end, **SETTINGS[name])
    fused = tvr.fuse(processor, device)
    compare_all(fused, processor, count, on=device, return_tensors="pt")
    arrays = [np.array(image) for image in photos(3, least=150, most=250)]
    for images in [arrays, list(tensors(3, least=150, most=250)), [photo(90, 70)] * 2]:
        in_one_call(fused, processor, images, on=device)
    in_one_call(
        fused, processor, [photo(90, 70), photo(70, 90)] * 2, on=device, disable_grouping=False
    )


@back_ends
@named
@pytest.mark.parametrize("form", [None, "np"])
def test_lists_and_arrays_as_results(name, back_end, form):
    processor = make(name, back_end, **SETTINGS[name])
    assert compare(tvr.fuse(processor), processor, list(photos(3, least=300)), return_tensors=form)


@back_ends
def test_a_batch_of_every_kind_of_image(back_end, device):
    processor = make("CLIP", back_end, **CROPPED)
    images = [*photos(2), *odd_images()[:-2], *tensors(2), np.array(photo(60, 52))]
    assert compare(tvr.fuse(processor, device), processor, images, on=device, return_tensors="pt")


@back_ends
def test_call_options_and_later_attributes_take_effect(back_end):
    processor, images = make("CLIP", back_end), list(photos(2))
    fused = tvr.fuse(processor)
    for options in [
        CROPPED,
        {"image_mean": [0.1, 0.2, 0.3], "rescale_factor": 1 / 127},
        {"do_resize": False, "crop_size": 20},
        {"resample": Image.Resampling.LANCZOS},
    ]:
        in_one_call(fused, processor, images, **options)
    fused.image_std, fused.crop_size["height"] = 0.25, 100
    assert processor.crop_size["height"] == 224
    processor.image_std, processor.crop_size["height"] = 0.25, 100
    in_one_call(fused, processor, images)
    in_one_call(fused.preprocess, processor, images=images)


@back_ends
def test_what_cannot_be_fused_runs_as_before(back_end, device):
    image, mask = photo(60, 80), photo(60, 80).convert("L")
    box = {"bbox": [5, 5, 20, 20], "category_id": 1, "area": 400, "iscrowd": 0}
    for name, images, options in [
        ("Segformer", image, {"segmentation_maps": mask}),
        ("Detr", image, {"annotations": {"image_id": 0, "annotations": [box]}}),
        ("Llava", image, {"do_pad": True}),
        ("Siglip", torch.rand(3, 60, 80), {"do_rescale": False}),
    ]:
        processor = make(name, back_end, **SETTINGS[name])
        fused = tvr.fuse(processor, device)
        assert not compare(fused, processor, images, on=device, return_tensors="pt", **options)


@back_ends
def test_errors_are_the_originals(back_end):
    processor = make("CLIP", back_end)
    fused = tvr.fuse(processor)
    for images, options in [
        (None, {}),
        (photo(9, 9), {"size": {"longest_edge": 5}}),
        (photo(9, 9), {"image_mean": [1.0, 2.0]}),
        ([photo(9, 9), photo(9, 18)], {"do_center_crop": False, "return_tensors": "pt"}),
    ]:
        with pytest.raises((IndexError, RuntimeError, TypeError, ValueError)):
            processor(images, **options)
        compare(fused, processor, images, may_raise=True, **options)


@back_ends
def test_gemmas_pan_and_scan(back_end):
    processor = make("Gemma3", back_end, **SQUARE)
    options = {"min_crop_size": 20, "max_num_crops": 4, "min_ratio_to_activate": 1.2}
    options = {f"pan_and_scan_{name}": value for name, value in options.items()}
    images = [photo(50, 150), photo(60, 60)]
    compare(tvr.fuse(processor), processor, images, do_pan_and_scan=True, **options)


@counts(6)
def test_qwens_video_processor(count, device):
    processor = transformers.Qwen2VLVideoProcessor(cap_pixels_per_frame=False)
    fused, draw = tvr.fuse(processor, device), random.Random(0)
    for i in range(count):
        shapes = [
            (draw.randint(1, 5), 3, draw.randint(30, 200), draw.randint(30, 200)) for _ in "ab"
        ]
        clips = [noise(shape, torch.uint8, seed=i) for shape in [*shapes, shapes[0]]]
        arrays = [clip.permute(0, 2, 3, 1).contiguous().numpy() for clip in clips]
        frames = [[Image.fromarray(frame) for frame in clip] for clip in arrays]
        in_one_call(fused, processor, [clips, arrays, frames][i % 3], on=device)
    clip = noise((9, 3, 60, 60), torch.uint8)
    in_one_call(fused, processor, clip, on=device, do_sample_frames=True, num_frames=4)
    compare(fused, processor, [clip[:5, :1], clip.float()], on=device, return_tensors="pt")


@pytest.mark.gpu
@back_ends
def test_a_calls_device_wins(back_end):
    processor, image = make("Detr", back_end, **BOUNDED), photo(60, 80)
    theirs = processor(image, return_tensors="pt")
    for own, asked in [("cpu", "cuda"), ("cuda", "cpu")]:
        ours = tvr.fuse(processor, own)(image, return_tensors="pt", device=asked)
        assert_same(ours, theirs, asked)


@back_ends
@named
def test_a_result_for_another_device_is_made_there_in_one_call(name, back_end):
    """Off the CPU, transformers groups images by shape and makes its masks beside them."""
    processor = make(name, back_end, **SETTINGS[name] | {"resample": Image.Resampling.BICUBIC})
    images, options = [photo(90, 70), photo(70, 90)] * 2, {"return_tensors": "pt"}
    with our_results() as results:
        ours = trace(processor, [images], options, torch.device("meta"))()
    assert len(results) == 1 and ours.pixel_values.is_meta
    for key, theirs in processor(images, **options).items():
        assert (ours[key].shape, ours[key].dtype) == (theirs.shape, theirs.dtype)


@back_ends
def test_a_calls_cpu_needs_no_gpu(back_end):
    processor = make("Detr", back_end, **BOUNDED)
    in_one_call(tvr.fuse(processor, "cuda"), processor, photo(60, 80), device="cpu")


def saved(processor, folder):
    processor.save_pretrained(folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def qwens_processor():
    """With an image processor, a video processor and a tokenizer of five words."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    special = ["<|image_pad|>", "<|video_pad|>"]
    words = {word: i for i, word in enumerate(["?", "a", "photo", *special])}
    core = Tokenizer(models.WordLevel(words, "?"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core)
    tokenizer.add_tokens(special, special_tokens=True)
    videos = transformers.Qwen2VLVideoProcessor(cap_pixels_per_frame=False)
    return transformers.Qwen2VLProcessor(make("Qwen2VL"), tokenizer, videos)


@pytest.mark.parametrize(
    "build", [lambda: make("Detr"), lambda: make("CLIP", "Pil"), qwens_processor]
)
def test_it_is_still_the_processor(build, tmp_path):
    processor = build()
    before = processor.to_dict()
    fused = tvr.fuse(processor, "cuda")
    assert isinstance(fused, type(processor)) and fused is not processor
    assert fused.to_dict() == processor.to_dict() == before
    assert saved(fused, tmp_path / "ours") == saved(processor, tmp_path / "theirs")
    assert "fuse: fused, device=cuda" in repr(fused) and "fuse" not in repr(processor)
    assert b"tvresize_torch." not in pickle.dumps(fused)
    assert repr(pickle.loads(pickle.dumps(fused))) == repr(fused)


def test_an_instance_from_a_class_method_runs_unfused():
    processor = make("CLIP", **CROPPED)
    made = tvr.fuse(processor).from_dict(processor.to_dict())
    assert not compare(made, processor, photo(60, 80))


def test_a_processor_that_holds_others(device):
    processor = qwens_processor()
    fused = tvr.fuse(processor, device)
    inputs = {"images": photo(60, 90), "videos": noise((3, 3, 60, 60), torch.uint8)}
    text = "a photo <|image_pad|> <|video_pad|>"
    with our_results() as results:
        assert compare(fused, processor, text=text, **inputs, on=device, return_tensors="pt")
    assert len(results) == 2
    with pytest.raises(TypeError, match="pipeline must be an image processor"):
        tvr.fuse(processor.tokenizer)


def test_a_stored_pickle_opens():
    fused = pickle.loads((DATA / "fused_processor.pickle").read_bytes())
    in_one_call(fused, make("CLIP", **CROPPED), photo(60, 80))


@pytest.mark.parametrize("context", ["fork", pytest.param("spawn", marks=pytest.mark.soak)])
def test_workers(context):
    processor, images = make("CLIP", **CROPPED), list(photos(2))
    workers = {"num_workers": 1, "multiprocessing_context": context}
    (batch,) = DataLoader(images, 2, collate_fn=tvr.fuse(processor), **workers)
    assert_same(batch, processor(images))


def test_a_gpu_in_a_forked_worker_is_an_error():
    assert "in the main process" in error_in_forked_worker(tvr.fuse(make("CLIP"), "cuda"))


def test_a_subclass_that_looks_at_the_pixels_runs_as_before():
    class Standardised(transformers.CLIPImageProcessor):
        def normalize(self, image, *_, **__):
            return image - image.mean()

    class Brighter(transformers.CLIPImageProcessorPil):
        def resize(self, image, **options):
            return np.maximum(super().resize(image, **options), 9)

    for processor in [Standardised(), Brighter()]:
        fused = tvr.fuse(processor)
        assert not compare(fused, processor, photo(60, 80))
        assert "fuse: not fused (it " in repr(fused)


def test_a_library_that_has_changed_is_noticed(monkeypatch):
    patchify = transformers.Qwen2VLImageProcessor.patchify

    @functools.wraps(patchify)
    def upside_down(self, images, **sizes):
        return patchify(self, images.flip(-2), **sizes)

    monkeypatch.setattr(transformers.Qwen2VLImageProcessor, "patchify", upside_down)
    processor = make("Qwen2VL")
    with tvr.enable() as calls, pytest.warns(RuntimeWarning, match="runs unfused") as caught:
        fused = tvr.fuse(processor)
    assert len(caught) == 1 and not calls.taken and not calls.passed
    assert not compare(fused, processor, photo(60, 80))


def test_the_survey_tells_the_outcomes_apart(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["survey", "^(CLIP|DINOv3ViT|TimmWrapper)Image"])
    with pytest.raises(SystemExit) as stop:
        survey_processors.main()
    assert not stop.value.code
    printed = capsys.readouterr().out
    assert "torchvision back end: 1 fused, 1 not fused, 1 skipped" in printed
    assert "(it resizes converted values)" in printed


@pytest.mark.soak
def test_the_survey_of_every_class():
    outcomes = survey_processors.survey(survey_processors.class_names())
    words = collections.Counter((name.endswith("Pil"), word) for name, word, _ in outcomes)
    assert words[False, "fused"] >= 35 and words[True, "fused"] >= 28
    assert words[False, "DIFFERENT"] == words[True, "DIFFERENT"] == 0


@pytest.mark.parametrize("draw", [random.random, np.random.rand, lambda: torch.rand(1)])
def test_a_subclass_that_augments_draws_once(draw):
    class Augmenting(transformers.ViTImageProcessor):
        def resize(self, image, **options):
            image = super().resize(image, **options)
            return image.flip(-1) if draw() < 0.4 else image

    processor = Augmenting(**SQUARE)
    fused = tvr.fuse(processor)
    assert {compare(fused, processor, photo(60, 80), seed=i) for i in range(8)} == {False, True}


@back_ends
def test_another_default_device_leaves_the_tables_on_the_cpu(back_end):
    processor, image = make("CLIP", back_end, **CROPPED), photo(60, 80)
    fused, options = tvr.fuse(processor), {"rescale_factor": 1 / 253}
    with torch.device("meta"):
        fused(image, **options)
    in_one_call(fused, processor, image, **options)


@back_ends
@pytest.mark.parametrize("data_format", ["channels_first", "channels_last"])
def test_a_data_format_with_pil_images(back_end, data_format):
    processor = make("CLIP", back_end, **CROPPED)
    options = {"input_data_format": data_format, "may_raise": True}
    compare(tvr.fuse(processor), processor, photo(60, 80), **options)


@pytest.mark.parametrize("kept", [2, 3])
def test_a_subclass_that_slices_the_channels(kept):
    class Sliced(transformers.ViTImageProcessor):
        def resize(self, image, **options):
            return super().resize(image[..., :kept, 2:, :-3], **options)

    processor = Sliced(**SQUARE, do_normalize=False)
    assert compare(tvr.fuse(processor), processor, photo(60, 80)) == (kept == 3)


class Calls(torch.overrides.TorchFunctionMode):
    def __init__(self):
        self.functions = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.functions.append(function)
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("name", ["Detr", "GroundingDino", "RTDetr", "Yolos"])
@pytest.mark.parametrize("options", [{}, {"pad_size": {"height": 112, "width": 101}}])
def test_detrs_masks_are_written_once(name, options, device):
    """One image is as large as the batch. `disable_grouping=False` is the default on a GPU."""
    processor = make(name, do_resize=False, do_pad=True)
    fused = tvr.fuse(processor, device)
    images = [photo(*sides) for sides in [(90, 70), (90, 80), (40, 80), (90, 70), (5, 6)]]
    for grouping in [{}, {"disable_grouping": False}]:
        in_one_call(fused, processor, images, on=device, **options, **grouping)
    fused = tvr.fuse(processor, "cpu:0")  # like "cuda", not how a tensor names its device
    with Calls() as calls:
        masks = fused(images, return_tensors="pt", **options).pixel_mask
    assert masks.is_contiguous() and calls.functions and torch.zeros not in calls.functions


def test_a_subclass_may_compute_with_detrs_masks():
    class Inverted(transformers.DetrImageProcessor):
        def pad(self, *arguments, **options):
            image, mask, annotation = super().pad(*arguments, **options)
            return image, 1 - mask, annotation

    processor = Inverted(**BOUNDED)
    in_one_call(tvr.fuse(processor), processor, [photo(90, 70), photo(70, 90)])
