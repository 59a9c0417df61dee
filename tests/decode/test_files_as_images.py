"""Files, and JPEG images that Pillow has not loaded, wherever PIL images go."""

import copy
import io
import pickle
import random

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageSequence
from support import jpegs
from support.jpegs import counting, has_kernels, opened, photo
from torchvision import transforms as T

import tvresize_torch as tvr
from tvresize_torch._inputs import postponed
from tvresize_torch._inputs.decoding import by_kernels

SOUND = [photo(90, 120), photo(75, 61, 1, subsampling=0), photo(64, 80, 2, mode="L")]
FILES = [*SOUND, photo(70, 70, 3, progressive=True), photo(50, 90, 4, format="PNG")]

CALLS = {
    "preprocess": lambda x, **o: tvr.preprocess(x, 40, center_crop=32, mean=0.4, std=0.2, **o),
    "letterbox": lambda x, **o: tvr.letterbox(x, 48, fill=114, **o),
    "patchify": lambda x, **o: tvr.patchify(x, (32, 48), 16, match="torchvision", **o),
}


def unloaded(file):
    return Image.open(io.BytesIO(file))


def assert_equal(ours, expected):
    torch.testing.assert_close(ours, expected, rtol=0, atol=0, check_device=False)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("boxes", [None, [(5, 9, 40, 30)] * 5])
def test_files_give_what_their_images_do(name, boxes, device, tmp_path):
    (path := tmp_path / "0.jpg").write_bytes(FILES[0])
    expected = CALLS[name]([opened(file) for file in FILES], boxes=boxes)
    mixed = [opened(FILES[0]), unloaded(FILES[1]), *FILES[2:]]
    for images, ours in [([path, *FILES[1:]], 3), (iter(FILES), 3), (mixed, 2)]:
        with counting() as calls:
            assert_equal(CALLS[name](images, boxes=boxes, device=device), expected)
        assert calls.taken == ours * has_kernels(device)


def test_any_box_on_any_file(device):
    rng = random.Random(0)
    files = jpegs.variety(300, most_side=70)
    files += files[:40]  # with other boxes
    boxes = [
        (rng.randint(-3, height), rng.randint(-3, width), rng.randint(1, 40), rng.randint(1, 40))
        for width, height in (unloaded(file).size for file in files)
    ]
    options = {"boxes": boxes, "canvas": 40, "dtype": torch.uint8}
    sizes = [box[2:] for box in boxes]
    with counting() as calls:
        ours = tvr.preprocess(files, sizes, device=device, **options)
    assert_equal(ours, tvr.preprocess([*map(opened, files)], sizes, **options))
    assert calls.taken > 200 or not has_kernels(device)


def test_an_unloaded_grey_image_keeps_its_one_channel(device):
    with counting() as calls:
        ours = tvr.preprocess([unloaded(SOUND[2])], 20, device=device)
    assert_equal(ours, tvr.preprocess([opened(SOUND[2]).convert("L")], 20))
    assert calls.taken == has_kernels(device)


def test_a_draft_is_left_to_pillow(device):
    ours, theirs = unloaded(SOUND[0]), unloaded(SOUND[0])
    for image in (ours, theirs):
        image.draft("RGB", (30, 30))
    assert_equal(tvr.preprocess([ours], 20, device=device), tvr.preprocess([theirs.copy()], 20))


def test_each_frame_of_a_file_with_several(device):
    frames = [Image.new("RGB", (16, 16), colour) for colour in ("red", "green", "blue")]
    frames[0].save(file := io.BytesIO(), "MPO", save_all=True, append_images=frames[1:])
    expected = [frame.copy() for frame in ImageSequence.Iterator(unloaded(file.getvalue()))]
    ours = tvr.preprocess(ImageSequence.Iterator(unloaded(file.getvalue())), 8, device=device)
    assert_equal(ours, tvr.preprocess(expected, 8))


def test_tensors_are_not_taken_for_files_in_a_graph(device, monkeypatch, fresh_compiler):
    def function(images):
        return tvr.preprocess((image for image in images), (8, 8), device=device)

    monkeypatch.setattr(by_kernels, "_obstacles", {})
    images = [jpegs.pillows(file).to(device) for file in SOUND]
    assert_equal(torch.compile(function, fullgraph=True, backend="eager")(images), function(images))
    assert by_kernels._obstacles == {}


def test_files_for_the_meta_device():
    assert tvr.preprocess(FILES, (8, 8), device="meta").is_meta


def test_tiles_share_one_decoding(device):
    original = pytest.importorskip("transformers").LlavaNextImageProcessor()
    with counting() as calls:
        ours = tvr.fuse(original, device)([*map(unloaded, SOUND[:2])], return_tensors="pt")
    assert_equal(dict(ours), dict(original([*map(unloaded, SOUND[:2])], return_tensors="pt")))
    assert calls.taken <= 2


def test_bad_lists(device):
    with pytest.raises(TypeError, match=r"pass a single image as \[image\]"):
        tvr.preprocess("photo.jpg", 8, device=device)
    with pytest.raises(TypeError, match="image 1: must be a PIL image or a file"):
        tvr.preprocess([FILES[0], torch.zeros(3, 8, 8)], 8, device=device)
    with pytest.raises(OSError, match="truncated") as raised:
        tvr.preprocess([FILES[0], FILES[0][:-50]], (8, 8), device=device)
    assert raised.value.__notes__ == ["while decoding image 1"]
    with pytest.raises(OSError, match=r"image 0: .*truncated"):
        tvr.preprocess([unloaded(FILES[0][:-50])], 8, device=device)


def drawn_on(image):
    ImageDraw.Draw(image).line((0, 0, 30, 30), "red")
    return image


def pasted(image):
    (canvas := Image.new(image.mode, (99, 99))).paste(image, (1, 2))
    return canvas


USES = {
    "array": np.array,
    "copy": copy.copy,
    "pickle": lambda image: pickle.loads(pickle.dumps(image)),
    "equal": lambda image: image == image.copy(),
    "pixel": lambda image: image.load()[3, 4],
    "core": lambda image: (image.im[5], image.im.getpixel((3, 4))),
    "draw": drawn_on,
    "paste": pasted,
    "thumbnail": lambda image: image.thumbnail((20, 20)) or image,
    "resize": lambda image: tvr.resize(image, 20),
    "blend": lambda image: Image.blend(Image.new(image.mode, image.size), image, 0.5),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("file", SOUND[1:], ids=["RGB", "L"])
def test_a_postponed_image_is_as_good_as_a_loaded_one(use, file, tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(file)
    with Image.open(path) as ours, Image.open(path) as theirs:
        handle = ours.fp
        assert postponed.postpone(ours) and handle.closed
        theirs.load()
    path.unlink()
    pairs = [(postponed.copy_of(ours, "RGB"), theirs.convert("RGB")), (ours, theirs)]
    for pair in pairs:
        assert postponed.file_behind(pair[0]) and type(pair[0]) is type(pair[1])
        assert np.array_equal(*map(USES[use], pair)) and pair[0] == pair[1]
        assert postponed.file_behind(pair[0]) is None


def test_a_change_to_an_image_after_its_first_use_is_seen(device):
    image = unloaded(SOUND[0])
    tvr.preprocess([image], 20, device=device)
    expected = tvr.preprocess([drawn_on(opened(SOUND[0]))], 20)
    assert_equal(tvr.preprocess([drawn_on(image)], 20, device=device), expected)


def augmenting():
    steps = [T.RandomResizedCrop(32), T.RandomHorizontalFlip(), T.ToTensor()]
    return T.Compose([*steps, T.Normalize(0.4, 0.2)])


@pytest.mark.parametrize("listed", [list, iter])
def test_a_fused_transforms_batch(listed, device):
    original = augmenting()
    torch.manual_seed(0)
    expected = torch.stack([original(opened(file)) for file in [*FILES, SOUND[1]]])
    torch.manual_seed(0)
    with counting() as calls:
        ours = tvr.fuse(original, device).batch(listed([*FILES, unloaded(SOUND[1])]))
    assert_equal(ours, expected)
    assert (calls.taken, calls.passed.total()) == ((4, 2) if has_kernels(device) else (0, 5))


def test_a_step_that_we_do_not_know_gets_the_image_as_it_was(device):
    def shrunk(image):
        image.thumbnail((30, 30))  # of an unloaded JPEG, it decodes a draft
        return image

    for steps in [[shrunk, T.Resize((16, 16))], [T.Resize((16, 16)), drawn_on]]:
        original = T.Compose([*steps, T.ToTensor()])
        ours = tvr.fuse(original, device).batch([unloaded(SOUND[0])])
        assert_equal(ours[0], original(unloaded(SOUND[0])))


@pytest.mark.parametrize("name", ["CLIP", "Detr", "Qwen2VL", "Siglip2"])
def test_fused_processors(name, device):
    original = getattr(pytest.importorskip("transformers"), f"{name}ImageProcessor")()
    if name == "Detr":
        original = type(original)(size={"shortest_edge": 100, "longest_edge": 160})
    files = [*SOUND[:2], FILES[3]]
    with counting() as calls:
        ours = tvr.fuse(original, device)([*map(unloaded, files)], return_tensors="pt")
    assert_equal(dict(ours), dict(original([*map(unloaded, files)], return_tensors="pt")))
    assert not has_kernels(device) or (calls.taken, calls.reasons) == (2, {"progressive": 1})
    with pytest.raises(OSError, match="truncated"):
        tvr.fuse(original, device)([unloaded(SOUND[0][:-50])], return_tensors="pt")
