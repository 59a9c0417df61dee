"""Fused Hugging Face processors against the originals."""

import collections
import copy
import functools
import pickle
import random
import re
from types import FunctionType

import numpy as np
import pytest
import torch
from fusing import (
    BOUNDED,
    CROPPED,
    SETTINGS,
    SQUARE,
    assert_same,
    compare,
    compare_all,
    counts,
    damaged_png,
    error_in_forked_worker,
    odd_images,
    photo,
    photos,
    reasons,
    tensors,
)
from PIL import Image
from support import DATA
from support.tensors import noise
from torch.utils.data import DataLoader

import tvresize_torch as tvr
from tools.fused_calls import our_results
from tvresize_torch._fuse.calls import CUSTOMISED, DIFFERS

transformers = pytest.importorskip("transformers")

from tools import survey_processors  # noqa: E402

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
def test_calls_that_are_fused_in_part_or_not_at_all(back_end, device):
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
        compare(fused, processor, images, on=device, return_tensors="pt", **options)
        assert bool(fused.calls.taken) == (name != "Siglip")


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
    images = [noise((3, *sides), torch.uint8) for sides in [(50, 150), (60, 60)]]
    fused = tvr.fuse(processor)
    compare(fused, processor, images, do_pan_and_scan=True, **options)
    assert fused.calls.taken["resize"] == 5
    assert back_end or not fused.calls.passed


@counts(6)
@pytest.mark.parametrize("model", ["Qwen2VL", "Qwen3VL"])
def test_qwens_video_processor(model, count, device):
    processor = getattr(transformers, f"{model}VideoProcessor")(cap_pixels_per_frame=False)
    fused, draw = tvr.fuse(processor, device), random.Random(0)
    for i in range(count):
        shapes = [
            (
                draw.randint(1 + (model == "Qwen3VL"), 5),
                3,
                draw.randint(32, 200),
                draw.randint(32, 200),
            )
            for _ in "ab"
        ]
        clips = [noise(shape, torch.uint8, seed=i) for shape in [*shapes, shapes[0]]]
        arrays = [clip.permute(0, 2, 3, 1).contiguous().numpy() for clip in clips]
        frames = [[Image.fromarray(frame) for frame in clip] for clip in arrays]
        in_one_call(fused, processor, [clips, arrays, frames][i % 3], on=device)
    clip = noise((9, 3, 60, 60), torch.uint8)
    in_one_call(fused, processor, clip, on=device, do_sample_frames=True, num_frames=4, fps=None)
    for odd in (clip[:5, :1], clip.float()):
        compare(fused, processor, [odd], on=device, return_tensors="pt")


@pytest.mark.gpu
@back_ends
def test_a_calls_device_wins(back_end):
    processor, image = make("Detr", back_end, **BOUNDED), photo(60, 80)
    theirs = processor(image, return_tensors="pt")
    for own, asked in [("cpu", "cuda"), ("cuda", "cpu")]:
        ours = tvr.fuse(processor, own)(image, return_tensors="pt", device=asked)
        assert_same(ours, theirs, asked)


@pytest.mark.gpu
def test_bytes_on_a_gpu_get_the_originals_result_unless_device_asks_for_the_cpus():
    processor, image = make("CLIP", **CROPPED), next(tensors(1))
    ours, theirs = (one(image.cuda()).pixel_values[0] for one in (tvr.fuse(processor), processor))
    assert torch.equal(ours, theirs)
    fused = tvr.fuse(processor, "cuda")
    in_one_call(lambda x, **options: fused(x.cuda(), **options), processor, image, on="cuda")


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
    assert "fuse to cuda" in repr(fused) and "fuse" not in repr(processor)
    assert b"tvresize_torch." not in pickle.dumps(fused)
    assert repr(pickle.loads(pickle.dumps(fused))) == repr(fused)


def test_an_instance_from_a_class_method_is_fused_too():
    processor = make("CLIP", **CROPPED)
    made = tvr.fuse(processor).from_dict(processor.to_dict())
    assert compare(made, processor, photo(60, 80)) and made.calls.taken


def test_a_processor_that_holds_others(device):
    processor = qwens_processor()
    fused = tvr.fuse(processor, device)
    inputs = {"images": photo(60, 90), "videos": noise((3, 3, 60, 60), torch.uint8)}
    text = "a photo <|image_pad|> <|video_pad|>"
    with our_results() as results:
        assert compare(fused, processor, text=text, **inputs, on=device, return_tensors="pt")
    assert len(results) == 2 and fused.calls.taken["patchify"] == 2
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
    assert "fuse(loader, device)" in error_in_forked_worker(tvr.fuse(make("CLIP"), "cuda"))


@back_ends
def test_a_damaged_file_raises(back_end):
    with pytest.raises(OSError):
        tvr.fuse(make("CLIP", back_end))(damaged_png())


@back_ends
def test_a_call_that_would_gain_nothing_runs_as_before(back_end):
    processor = make("ViT", back_end, do_resize=False)
    fused, as_bytes = tvr.fuse(processor), {"do_rescale": False, "do_normalize": False}
    assert not compare(fused, processor, [photo(32, 32)] * 3)
    assert not compare(fused, processor, photo(300, 400), **as_bytes)
    assert reasons(fused) == {type(processor).__name__: "the library is as fast"}


def test_calls_list_the_resize_of_floats():
    fused = tvr.fuse(make("ViT", **SQUARE))
    fused(torch.rand(3, 60, 80))
    assert reasons(fused)["resize"] == "its input is not bytes"


def test_the_default_dtype_may_change(default_dtype):
    processor = make("RTDetr", **SQUARE)
    fused = tvr.fuse(processor)
    for dtype in (torch.float32, torch.bfloat16):
        torch.set_default_dtype(dtype)
        in_one_call(fused, processor, photo(60, 80))


@back_ends
def test_a_mixed_batch_of_tiles(back_end):
    grids = [[32, 64], [64, 32], [64, 64]]
    processor = make("LlavaOnevision", back_end, size=[32, 32], image_grid_pinpoints=grids)
    fused, images = tvr.fuse(processor), [[photo(60, 80)], [photo(50, 90), photo(70, 40)]]
    assert compare(fused, processor, images, return_tensors="pt")
    assert fused.calls.taken["resize"] and bool(fused.calls.passed) == bool(back_end)


def test_a_library_that_has_changed_is_noticed(monkeypatch):
    def resize(image, **options):
        return original(image, **options)[:, ::-1]

    original = transformers.image_processing_backends.np_resize
    released = FunctionType(resize.__code__, original.__globals__, closure=resize.__closure__)
    monkeypatch.setattr(transformers.image_processing_backends, "np_resize", released)
    processor = make("CLIP", "Pil", **CROPPED)
    fused = tvr.fuse(processor)
    compare(fused, processor, photo(60, 80))
    assert reasons(fused)["resize"] == DIFFERS


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("where", ["class", "back end", "instance"])
def test_a_replaced_method_runs_on_real_images(where, when, monkeypatch):
    processor, kinds = make("Detr", **BOUNDED), []
    owner = {"class": type(processor), "back end": transformers.TorchvisionBackend}.get(where)
    resize = (owner or processor).resize

    @functools.wraps(resize)
    def upside_down(*arguments, **options):
        kinds.extend(map(type, [*arguments, *options.values()]))
        return resize(*arguments, **options).flip(-2)

    fused = tvr.fuse(processor)
    monkeypatch.setattr(owner or processor, "resize", upside_down, raising=False)
    if when == "before":
        fused = tvr.fuse(processor)
    elif owner is None:
        fused.resize = upside_down
    assert not compare(fused, processor, photo(60, 80))
    assert [kind for kind in kinds if issubclass(kind, torch.Tensor)] == [torch.Tensor] * 2
    assert reasons(fused) == {"DetrImageProcessor": CUSTOMISED}


@pytest.mark.filterwarnings("ignore:Dynamo detected")
def test_a_compiled_processor_runs_the_original(fresh_compiler):
    processor, image = make("ViT", **SQUARE), next(tensors(1))
    fused = tvr.fuse(processor)
    ours, theirs = (torch.compile(one, backend="eager") for one in (fused, processor))
    assert_same(ours(image, return_tensors="pt"), theirs(image, return_tensors="pt"))


def test_the_survey_tells_the_outcomes_apart(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["survey", "^(CLIP|MobileViT|TimmWrapper)Image"])
    with pytest.raises(SystemExit) as stop:
        survey_processors.main()
    assert not stop.value.code
    printed = capsys.readouterr().out
    assert re.search("torchvision back end: 1 fused, 1 (partly|not fused), 1 skipped", printed)
    assert "not a step that we know" in printed


@pytest.mark.soak
def test_the_survey_of_every_class():
    outcomes = survey_processors.survey(survey_processors.class_names())
    words = collections.Counter((name.endswith("Pil"), word) for name, word, _ in outcomes)
    assert words[False, "fused"] >= 67 and words[True, "fused"] >= 55
    assert words[False, "DIFFERENT"] == words[True, "DIFFERENT"] == 0


@back_ends
def test_another_default_device_gets_the_original(back_end):
    processor, image = make("CLIP", back_end, **CROPPED), photo(60, 80)
    fused, options = tvr.fuse(processor), {"rescale_factor": 1 / 253}
    with torch.device("meta"):
        fused(image, **options)
    assert not fused.calls.taken
    in_one_call(fused, processor, image, **options)


@back_ends
@pytest.mark.parametrize("data_format", ["channels_first", "channels_last"])
def test_a_data_format_with_pil_images(back_end, data_format):
    processor = make("CLIP", back_end, **CROPPED)
    options = {"input_data_format": data_format, "may_raise": True}
    compare(tvr.fuse(processor), processor, photo(60, 80), **options)


@pytest.mark.parametrize("name", ["Detr", "GroundingDino", "RTDetr", "Yolos"])
@pytest.mark.parametrize("options", [{}, {"pad_size": {"height": 112, "width": 101}}])
def test_detrs_masks_are_written_once(name, options, device, monkeypatch):
    """One image is as large as the batch."""
    processor = make(name, do_resize=False, do_pad=True)
    fused = tvr.fuse(processor, device)
    images = [photo(*sides) for sides in [(90, 70), (90, 80), (40, 80), (90, 70), (5, 6)]]
    for grouping in [{}, {"disable_grouping": False}]:
        in_one_call(fused, processor, images, on=device, **options, **grouping)
    for function in ("zeros", "ones"):
        monkeypatch.setattr(torch, function, lambda *_, **__: pytest.fail("it made a mask"))
    assert fused(images, return_tensors="pt", **options).pixel_mask.is_contiguous()


@back_ends
@pytest.mark.parametrize(
    ("name", "attribute", "value"),
    [
        *(("Siglip2", "patch_size", value) for value in (16.0, -2, True)),
        *(("Qwen2VL", "merge_size", value) for value in (2.0, -2, True)),
        *(("Qwen2VL", "temporal_patch_size", value) for value in (2.0, -2, True)),
        ("ViT", "size", {"height": "22", "width": "22"}),
    ],
)
def test_bad_settings_get_the_librarys_answer(name, back_end, attribute, value):
    processor = make(name, back_end, **{attribute: value})
    compare(tvr.fuse(processor), processor, photo(112, 112), may_raise=True, return_tensors="pt")


def test_a_bad_option_gets_the_librarys_error():
    processor = make("ViT")
    compare(tvr.fuse(processor), processor, photo(60, 80), may_raise=True, do_resize=np.ones(2))
