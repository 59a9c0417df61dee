"""PIL images come back with the installed Pillow's bytes. `make test-pillow` tries older ones."""

import ctypes
import io
import mmap
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support.kernels import CPU_SETS, probe
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr
from tvresize_torch import _C
from tvresize_torch._functions import pillow as _pillow

FILTERS = [Image.BILINEAR, Image.BICUBIC, Image.LANCZOS, Image.BOX, Image.HAMMING]
sides = st.one_of(st.integers(1, 12), st.integers(1, 70), st.integers(30, 400))


def picture(mode, height, width, stark=False):
    """Noise. If `stark`, only black and white, which makes filters overshoot the most."""
    values = np.random.default_rng(height * 1000 + width).integers(256, size=(height, width, 3))
    values = (values // 128 * 255 if stark else values).astype(np.uint8)
    return Image.fromarray(values[..., 0]).copy() if mode == "L" else Image.fromarray(values)


def assert_same(result, expected):
    assert (result.mode, result.size, result.info) == (expected.mode, expected.size, expected.info)
    assert result.tobytes() == expected.tobytes()


def assert_native(image, size, resample=Image.BICUBIC, force=""):
    """Our kernels ran, and gave Pillow's bytes. Returns the names of the kernels."""
    assert _pillow.installed_rule() is not None
    with probe(force) as ran:
        result = tvr.resize(image, size, resample)
    assert_same(result, image.resize(size[::-1], resample))
    assert ran or result is image
    return ran


@pytest.fixture
def probes_again():
    _pillow.installed_rule.cache_clear()
    _pillow._rule_of_pillow_simd.cache_clear()
    yield
    _pillow.installed_rule.cache_clear()
    _pillow._rule_of_pillow_simd.cache_clear()


@pytest.mark.parametrize("force", CPU_SETS)
@pytest.mark.parametrize("resample", FILTERS)
@pytest.mark.parametrize("mode", ["L", "RGB"])
@settings(max_examples=150)
@given(old=st.tuples(sides, sides), new=st.tuples(sides, sides), stark=st.booleans())
def test_equal_bytes_at_any_size(mode, resample, force, old, new, stark):
    assert_native(picture(mode, *old, stark), new, resample, force)


@pytest.mark.parametrize("resample", FILTERS)
@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("force", CPU_SETS)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ((100, 100), (80, 90)),  # Pillow 13 changes the pass order between these two,
        ((100, 100), (79, 90)),
        ((4000, 40), (3990, 33)),  # and Pillow 12.2 between these
        ((4001, 40), (3991, 33)),
        ((90, 70), (90, 33)),
        ((90, 70), (33, 70)),
        ((3, 9000), (70, 32)),
        ((9000, 35), (2, 41)),
        ((1, 32), (300, 500)),
    ],
)
def test_each_instruction_set(mode, resample, force, old, new):
    ran = assert_native(picture(mode, *old), new, resample, force)
    assert ran == {f"fixed_{force}"}


@pytest.mark.parametrize("mode", ["L", "RGB"])
@settings(max_examples=200)
@given(
    corner=st.tuples(st.integers(-5, 60), st.integers(-5, 60)),
    extent=st.tuples(st.integers(1, 90), st.integers(1, 90)),
    size=st.tuples(sides, sides),
    resample=st.sampled_from([*FILTERS, Image.NEAREST]),
)
def test_crops_inside_and_outside(mode, corner, extent, size, resample):
    arguments = (picture(mode, 110, 120), *corner, *extent, size, resample)
    assert_same(tvr.resized_crop(*arguments), F.resized_crop(*arguments))


@pytest.mark.parametrize(
    "crop", [(0, 0, 20, 30), (2, 3, 10, 12), (1.4, 2.6, 10.2, 12.3), np.array([2, 3, 9, 14])]
)
@pytest.mark.parametrize("size", [(20, 30), (10, 12), 7])
def test_a_crop_is_never_the_input(crop, size):
    image = picture("RGB", 20, 30)
    result = tvr.resized_crop(image, *crop, size)
    assert result is not image
    assert_same(result, F.resized_crop(image, *crop, size))


def test_a_crop_is_not_copied(monkeypatch):
    image = picture("RGB", 50, 60)
    expected = F.resized_crop(image, 3, 5, 40, 41, [20, 20])
    monkeypatch.delattr(Image.Image, "crop")
    assert_same(tvr.resized_crop(image, 3, 5, 40, 41, [20, 20]), expected)


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize(
    ("setting", "value"), [("block_size", 4096), ("block_size", 6 * 4096), ("alignment", 64)]
)
def test_images_whose_rows_are_not_contiguous(mode, setting, value):
    before = getattr(Image.core, f"get_{setting}")()
    getattr(Image.core, f"set_{setting}")(value)
    try:
        image = picture(mode, 450, 131)
        for size in [(301, 77), (5, 200), (450, 60), (1000, 140)]:
            for resample in FILTERS:
                assert_native(image, size, resample)
            crop = (image, 70, 3, 333, 120, size)
            assert_same(tvr.resized_crop(*crop), F.resized_crop(*crop))
            nearest = tvr.resize(image, size[::-1], "nearest", match="pillow-13")
            assert_same(nearest, image.resize(size, Image.NEAREST))
    finally:
        getattr(Image.core, f"set_{setting}")(before)


@pytest.mark.parametrize("force", CPU_SETS)
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("width", [32, 33, 47])
def test_borrowed_pixels_that_end_at_an_unreadable_page(force, direction, width):
    memory = mmap.mmap(-1, 2 * mmap.PAGESIZE)
    memory[:] = np.random.default_rng(0).bytes(len(memory))
    second_page = ctypes.addressof(ctypes.c_char.from_buffer(memory)) + mmap.PAGESIZE
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(second_page), mmap.PAGESIZE, 0) == 0
    pixels = memoryview(memory)[mmap.PAGESIZE - 41 * width : mmap.PAGESIZE]
    image = Image.frombuffer("L", (width, 41), pixels, "raw", "L", 0, direction)
    for size in [(9, 50), (60, 35), (41, 40), (20, width)]:
        assert_native(image, size, force=force)


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "tif"])
def test_files_not_yet_decoded(tmp_path, mode, suffix):
    picture(mode, 45, 67).save(tmp_path / f"a.{suffix}", dpi=(72, 72))
    with Image.open(tmp_path / f"a.{suffix}") as image:
        assert_native(image, (30, 40))


def test_a_truncated_file_raises_pillows_error():
    picture("RGB", 45, 67).save(file := io.BytesIO(), "jpeg")
    with pytest.raises(OSError, match="truncated"):
        tvr.resize(Image.open(io.BytesIO(file.getvalue()[:-500])), 20)


def test_the_result_is_an_ordinary_image():
    image = picture("RGB", 45, 67)
    image.info["comment"] = "kept"
    result = tvr.resize(image, 20)
    assert type(result) is Image.Image
    assert not result.readonly
    assert_same(pickle.loads(pickle.dumps(result)), F.resize(image, [20]))
    result.info.clear()
    assert image.info == {"comment": "kept"}


@pytest.mark.parametrize("interpolation", InterpolationMode)
@pytest.mark.parametrize("mode", ["1", "P", "L", "LA", "RGB", "RGBA", "CMYK", "YCbCr", "I", "F"])
def test_other_modes_and_filters_go_to_pillow(mode, interpolation):
    image = picture("RGB", 45, 67).convert(mode)
    _pillow.installed_rule()
    with probe() as ran:
        result = tvr.resize(image, 20, interpolation)
    assert_same(result, F.resize(image, [20], interpolation))
    ours = mode in ("L", "RGB") and not interpolation.value.startswith("nearest")
    assert bool(ran) == ours


def test_a_subclass_keeps_its_own_resize():
    class Marking(Image.Image):
        def resize(self, size, resample):
            return size

    image = picture("RGB", 8, 8)
    image.__class__ = Marking
    assert tvr.resize(image, (4, 5)) == (5, 4)


class Tagging(Image.Image):
    def _new(self, im):
        new = super()._new(im)
        new.__class__ = Tagging
        new.info["steps"] = self.info.get("steps", 0) + 1
        return new


class Inverting(Image.Image):
    def crop(self, box):
        return super().crop(box).point(lambda value: 255 - value)


@pytest.mark.parametrize("kind", [Tagging, Inverting])
def test_a_subclass_keeps_its_own_new_and_crop(kind):
    image = picture("RGB", 45, 67)
    image.__class__ = kind
    assert_native(image, (20, 30))
    for name, arguments in [("resize", [[20, 30]]), ("resized_crop", [3, 5, 30, 40, [20, 30]])]:
        result, expected = (getattr(module, name)(image, *arguments) for module in (tvr, F))
        assert type(result) is type(expected)
        assert_same(result, expected)


def test_an_image_without_pixels_goes_to_pillow():
    image = Image.new("RGB", (5, 0))
    assert_same(tvr.resize(image, (4, 4)), F.resize(image, [4, 4]))


# Whether the vertical pass runs first, from the old and the new (width, height).
PASS_ORDERS = {
    "pillow-13": lambda old, new: old[1] - new[1] > max(2 * (old[0] - new[0]), 0),
    "pillow-12.2": lambda old, new: old[1] > 100 * old[0] and new[1] < old[1],
    "pillow-10": lambda old, new: False,
}


@pytest.mark.parametrize("rule", PASS_ORDERS)
def test_probes_tell_the_rules_apart(monkeypatch, probes_again, rule):
    resize, order = Image.Image.resize, PASS_ORDERS[rule]

    def two_passes(image, size, resample):
        between = (image.width, size[1]) if order(image.size, size) else (size[0], image.height)
        return resize(resize(image, between, resample), size, resample)

    monkeypatch.setattr(_pillow, "_pillows_resize", two_passes)
    assert _pillow.installed_rule() == rule


def test_probes_pass_by_a_replaced_resize(monkeypatch, probes_again):
    monkeypatch.setattr(Image.Image, "resize", None)
    assert _pillow.installed_rule() is not None


def test_a_rule_holds_whichever_pillow_is_installed():
    image = picture("RGB", 300, 2)
    across_first = image.resize((3, 300), Image.BICUBIC).resize((3, 70), Image.BICUBIC)
    down_first = image.resize((2, 70), Image.BICUBIC).resize((3, 70), Image.BICUBIC)
    assert across_first != down_first
    for rule, order in PASS_ORDERS.items():
        expected = down_first if order(image.size, (3, 70)) else across_first
        assert_same(tvr.resize(image, (70, 3), "bicubic", match=rule), expected)
    with pytest.raises(ValueError, match="L or RGB"):
        tvr.resize(image.convert("RGBA"), (70, 3), "bicubic", match="pillow-10")


@pytest.mark.parametrize("changed", FILTERS)
def test_an_unknown_pillow_keeps_the_work(monkeypatch, probes_again, changed):
    resize = Image.Image.resize

    def other_rounding(image, size, resample):
        return resize(image, size, resample).point(lambda value: value | (resample == changed))

    monkeypatch.setattr(Image.Image, "resize", other_rounding)
    monkeypatch.setattr(_pillow, "_pillows_resize", other_rounding)
    assert _pillow.rule_for_mode(Image.Resampling(changed).name.lower()) is None
    image = picture("RGB", 45, 67)
    with probe() as ran:
        assert_same(tvr.resize(image, (20, 30), changed), image.resize((30, 20), changed))
    assert not ran


def test_the_binding_checks_what_it_is_told():
    source, target = picture("RGB", 8, 9), Image.new("RGB", (4, 5))

    def call(sides=(9, 8), box=(0, 0, 9, 8), grey=False):
        how = (_C.Interpolation.CUBIC, True, _C.MATCHES.index("pillow-13"))
        return _C.pillow_resize(source.getim(), sides, box, target.getim(), (4, 5), grey, *how)

    assert not call(sides=(9, 9))
    assert not call(grey=True)
    with pytest.raises(ValueError, match="inside"):
        call(box=(0, 0, 10, 8))
    assert target.getbbox() is None
    assert call()


def test_threads_share_an_image():
    image, sizes = picture("RGB", 300, 400), [(50 + 7 * i, 200 - 3 * i) for i in range(32)]
    with ThreadPoolExecutor(4) as pool:
        for size, result in zip(
            sizes, pool.map(lambda s: tvr.resize(image, s), sizes), strict=True
        ):
            assert_same(result, F.resize(image, size))


def test_antialias_false_warns_as_torchvision_does():
    image = picture("RGB", 45, 67)
    with pytest.warns(UserWarning, match="Anti-alias") as warned:
        assert_same(tvr.resize(image, 20, antialias=False), F.resize(image, 20, antialias=False))
    assert [str(warning.message) for warning in warned] == [str(warned[0].message)] * 2
