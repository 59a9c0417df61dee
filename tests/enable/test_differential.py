"""Seeded random calls, valid and invalid, made with `enable` on and off."""

import contextlib
import random
import warnings

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from support.kernels import probe
from support.reference import assert_within_promise, bits
from support.tensors import interleave, noise
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as v1
from torchvision.transforms.v2 import functional as v2

import tvresize_torch as tvr
from tvresize_torch import _C

pytestmark = pytest.mark.usefixtures("any_size")

COMMON = [torch.float32] * 3 + [torch.uint8] * 3 + [torch.float16, torch.bfloat16]
RARE = [torch.float64, torch.int16, torch.int64, torch.bool, torch.complex64]
MODES = ["nearest", "nearest-exact", "bilinear", "bilinear", "bicubic", "bicubic", "lanczos"]
NONSENSE = [None, 0, -3, 2.5, True, "4", (), [3], (4, 5, 6), (4, 0), (4.0, 5), float("nan")]
NONSENSE += [np.int64(7), np.uint8(20), np.array([5, 6]), torch.tensor(6), (np.int32(9), 4)]
NONSENSE += [[np.int64(11)], [np.uint8(200)], [torch.tensor(13)], (torch.tensor(5), np.int16(8))]


class Draw(random.Random):
    def mostly(self, usual, others=NONSENSE, share=0.03):
        return self.choice(others) if self.random() < share else usual

    def side(self):
        return self.mostly(self.randint(2, 48), [1, 1, 2, 4, 41, 82, 194], 0.15)

    def tensor(self, leading, device):
        """In one of many layouts."""
        dtype = self.mostly(self.choice(COMMON), RARE, 0.08)
        channels = self.mostly(self.choice([1, 2, 3, 3, 4, 17]), [0])
        height, width = (1, 1) if self.random() < 0.04 else (self.side(), self.side())
        kind = self.choice(["dense"] * 5 + ["crop", "crop", "step", "transposed", "expanded"])
        margins = {"crop": (2, 3), "step": (0, width)}.get(kind, (0, 0))
        shape = (*leading, channels, height + margins[0], width + margins[1])
        values = noise(shape, torch.float32 if dtype.is_complex else dtype, device, self.side())
        values = values.to(dtype)
        values = interleave(values) if self.random() < 0.5 else values
        if kind == "expanded":
            return values[..., :1, :, :].expand(shape)
        if kind == "transposed":
            return values.mT
        return values[..., ::2] if kind == "step" else values[..., :height, :width]

    def line_or_volume(self, axes, device):
        """Likewise. Lines can be long."""
        if axes == 1:
            images = self.tensor([self.choice([1, 3])], device)
            if self.random() < 0.1:
                return images.flatten(2)
            return images[:, :, 0] if self.random() < 0.5 else images[:, :, 0].clone()
        clips = self.tensor([self.choice([1, 2]), self.choice([1, 2, 3, 5])], device)
        volumes = clips[..., :20, :].transpose(1, 2)
        layout = self.choice([torch.contiguous_format, torch.channels_last_3d] * 2 + [None])
        return volumes if layout is None else volumes.clone(memory_format=layout)

    def settings(self, device):
        return device, self.random() < 0.15, self.random() < 0.15


@contextlib.contextmanager
def under(device, autocast, deterministic):
    torch.use_deterministic_algorithms(deterministic)
    try:
        with torch.autocast(device, torch.bfloat16, enabled=autocast):
            yield
    finally:
        torch.use_deterministic_algorithms(False)


def outcome(call, image):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call(image)
        except Exception as error:
            result = error
    return result, [(w.category, str(w.message), w.filename, w.lineno) for w in caught]


def description(result, image):
    """All but the values."""
    if isinstance(result, Exception):
        # torch quotes a C++ backtrace in some messages, and that depends on the caller's depth.
        return type(result), str(result).partition("\nframe #0: ")[0]
    if isinstance(result, Image.Image):
        return type(result), result.mode, result.size, result.info, result is image
    shared = result.numel() > 0 and result.data_ptr() == image.data_ptr()
    layout = (result.shape, result.stride(), result.dtype, result.device)
    return type(result), *layout, result.requires_grad, result is image, shared


def both(call, image, case):
    """The original's result, ours, and whether we did the work."""
    theirs, their_warnings = outcome(call, image)
    if their_warnings:  # some come only once
        theirs, their_warnings = outcome(call, image)
    with tvr.enable() as calls:
        ours, our_warnings = outcome(call, image)
    assert description(ours, image) == description(theirs, image), case
    assert our_warnings == their_warnings, case
    return theirs, ours, bool(calls.taken)


def check_tensor_call(call, image, picks, settings, case):
    """Returns what became of the call."""
    case = (case, image.shape, image.stride(), image.dtype, settings)
    with under(*settings):
        theirs, ours, taken = both(call, image, case)
    if isinstance(theirs, Exception):
        return "raised"
    in_bytes = image.dtype == torch.uint8 and image.is_cpu
    if not taken or picks or in_bytes or ours.data_ptr() == image.data_ptr():
        assert bits(ours).equal(bits(theirs)), case
    elif image.dtype == torch.uint8:
        near_tie = (call(image.double()).frac() - 0.5).abs() < 0.02
        assert ((ours.int() - theirs.int()).abs() <= near_tie).all(), case
    else:
        exact = call(image.double()).detach().cpu()
        assert_within_promise(ours, exact, image.abs().max().item())
    if ours.requires_grad and ours.numel() > 0:
        check_gradient(call, image, theirs, ours, picks, settings, case)
    return "taken" if taken else "passed"


def check_gradient(call, image, theirs, ours, picks, settings, case):
    """Against the original's in float64, or in float32 if it picks other pixels in float64."""
    upstream = noise(ours.shape, ours.dtype, ours.device)
    layouts = [upstream, upstream.mT.contiguous().mT, upstream[..., :1].expand_as(upstream)]
    layouts.append(upstream.movedim(1, -1).contiguous().movedim(-1, 1))
    upstream = layouts[sum(ours.shape) % 4]
    expected, _ = outcome(lambda x: torch.autograd.grad(theirs, x, upstream)[0], image)
    with tvr.enable(), probe() as ran:
        gradient, _ = outcome(lambda x: torch.autograd.grad(ours, x, upstream)[0], image)
    if isinstance(expected, Exception) or isinstance(gradient, Exception):
        assert description(gradient, image) == description(expected, image), case
        return
    device, _, deterministic = settings
    if not (device == "cuda" and deterministic):  # where torch's has no rule, or raises
        assert gradient.stride() == expected.stride(), case
    if not ran:
        assert image.is_cuda or bits(gradient).equal(bits(expected)), case  # a GPU's sums vary
        return
    precise = torch.float32 if picks else torch.float64
    wide = image.detach().to(precise).requires_grad_()
    exact, sums = (
        torch.autograd.grad(call(wide), wide, values.to(precise))[0].double().cpu()
        for values in (upstream, upstream.abs())
    )
    # Negative weights hide up to half of the sum of absolute terms on each axis.
    assert_within_promise(gradient, exact, 4 * sums.max().item())


def interpolate_case(draw, device, axes=2, modes=MODES):
    leading = draw.mostly([draw.choice([1, 1, 2, 3])], [[], [0], [1, 2]], 0.06)
    image = draw.tensor(leading, device) if axes == 2 else draw.line_or_volume(axes, device)
    if image.is_floating_point() and draw.random() < 0.3:
        image = image.detach().requires_grad_()
    image = draw.mostly(image, [torch.nn.Parameter(image, image.requires_grad)])
    mode = draw.mostly(draw.choice(modes), ["area", "linear", "box", "cubic", None, 2], 0.06)
    picks = str(mode).startswith("nearest")
    named = {"mode": mode}
    if draw.random() < 0.6:
        kind, most = draw.choice([tuple, list, torch.Size]), 24 if axes == 3 else 999
        sides = kind([draw.side() % most or 1 for _ in range(axes)])
        others = [draw.side() % most or 1, image.shape[-axes:]]
        named["size"] = draw.mostly(draw.mostly(sides, others, 0.2))
    else:
        usual = [2, 2.0, 0.5, 1, 1.01, 2.01, 3]
        factors = [draw.choice([*usual, draw.uniform(0.2, 3)]) for _ in range(axes)]
        named["scale_factor"] = draw.mostly(draw.choice([factors[0], factors]))
        named["recompute_scale_factor"] = draw.choice([None, None, False, True])
    if not picks and mode != "area":
        named["align_corners"] = draw.choice([None, False, False, True])
        named["antialias"] = draw.random() < (0.5 if axes == 2 else 0.05)
    if draw.random() < 0.06:
        names = ["size", "scale_factor", "align_corners", "antialias", "recompute_scale_factor"]
        named[draw.choice([*names, "unknown"])] = draw.choice([True, False, None, 1, 2])
    return (lambda x: F.interpolate(x, **named)), image, picks, draw.settings(device), named


def torchvision_case(draw, device):
    library = draw.choice([v1, v2, v2])
    image = draw.tensor(draw.choice([[], [], [], [1], [2], [2, 2]]), device)
    wrap = draw.mostly(None, [tv_tensors.Image, tv_tensors.Video, tv_tensors.Mask], 0.15)
    if image.is_floating_point() and wrap is None and draw.random() < 0.15:
        image = image.detach().requires_grad_()
    sizes = [[draw.side(), draw.side()]] * 2 + [[draw.side()], 20]
    others = [2, 3, 9, "bicubic", InterpolationMode.BOX, None]
    mode = draw.mostly(InterpolationMode(draw.choice(MODES)), others, 0.1)
    picks = "NEAREST" in str(mode) or (wrap is tv_tensors.Mask and library is v2)
    named = {
        "size": draw.mostly(draw.mostly(draw.choice(sizes), [image.shape[-2:]])),
        "interpolation": mode,
        "antialias": draw.mostly(draw.random() < 0.7, [None, 1], 0.06),
    }
    function = library.resize
    if draw.random() < 0.35:
        height, width = image.shape[-2:]
        top, left = draw.randint(-1, height // 2), draw.randint(-1, width // 2)
        box = {"top": top, "left": left, "height": height // 2 + 1, "width": width // 2 + 1}
        function, named = library.resized_crop, named | box
    elif draw.random() < 0.2:
        named["max_size"] = draw.mostly(draw.side())

    def call(x):
        return function(wrap(x) if wrap else x, **named)

    return call, image, picks, draw.settings(device), (function, wrap, named)


@pytest.mark.parametrize("make_case", [interpolate_case, torchvision_case])
def test_tensors(make_case, device):
    draw = Draw(0)
    fates = [check_tensor_call(*make_case(draw, device)) for _ in range(3000)]
    assert min(fates.count(fate) for fate in ("taken", "passed", "raised")) > 300


@pytest.mark.parametrize(
    ("axes", "modes"),
    [
        (1, ["nearest", "nearest-exact", "linear", "linear", "area"]),
        (2, ["area"]),
        (3, ["nearest", "nearest-exact", "area", "trilinear"] * 3 + ["trilinear", "tricubic"]),
    ],
    ids=["lines", "area", "volumes"],
)
def test_other_ranks_and_area(axes, modes, device):
    draw = Draw(axes)
    fates = [check_tensor_call(*interpolate_case(draw, device, axes, modes)) for _ in range(600)]
    assert min(fates.count(fate) for fate in ("taken", "passed", "raised")) > 60


def test_calls_that_are_too_small(device):
    _C.allow_any_size(False)
    draw = Draw(1)
    fates = [check_tensor_call(*interpolate_case(draw, device)) for _ in range(1000)]
    assert min(fates.count("passed"), fates.count("raised")) > 200


class Mirrored(Image.Image):
    def _new(self, im):
        new = super()._new(im)
        new.__class__ = Mirrored
        return new

    def resize(self, *arguments, **named):
        return super().resize(*arguments, **named).transpose(Image.Transpose.FLIP_LEFT_RIGHT)


def pillow_case(draw):
    colours = draw.mostly(draw.choice(["RGB", "L"]), ["1", "P", "RGBA", "LA", "F", "I;16"], 0.15)
    sides = (draw.mostly(draw.side(), [0]), draw.mostly(draw.side(), [400]))
    image = Image.frombytes(colours, sides, draw.randbytes(4 * sides[0] * sides[1]))
    image.info["note"] = "kept"
    image.__class__ = draw.mostly(Image.Image, [Mirrored])
    if draw.random() < 0.02:
        image.close()
    size = draw.mostly(draw.mostly((draw.side(), draw.side()), [sides, [9, 7]], 0.1), share=0.08)
    if draw.random() < 0.2:
        function, mode = draw.choice([v1.resize, v2.resize]), draw.choice(list(InterpolationMode))
        antialias = draw.random() < 0.8
        return (lambda x: function(x, size, mode, antialias=antialias)), image, (function, size)
    boxes = [(0, 0, *sides), (0, 0, 1, 1), (0.5, 0, 2, 2), (0, 0, 999, 9)]
    named = {
        "resample": draw.mostly(draw.choice([None, 2, *Image.Resampling]), share=0.08),
        "box": draw.mostly(None, boxes, 0.1),
        "reducing_gap": draw.mostly(None, [0.5, 1.0, 3.0], 0.1),
    }
    return (lambda x: x.resize(size, **named)), image, (size, named)


def test_pil_images():
    draw, fates = Draw(0), []
    for _ in range(3000):
        call, image, case = pillow_case(draw)
        theirs, ours, taken = both(call, image, case)
        if isinstance(theirs, Exception):
            fates.append("raised")
        elif theirs is not image:
            assert ours.tobytes() == theirs.tobytes(), case
            fates.append("taken" if taken else "passed")
    assert min(fates.count(fate) for fate in ("taken", "passed", "raised")) > 300


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
def test_nearest_picks_the_same_pixels_between_all_small_sizes(mode, device):
    calls = tvr.enable()
    for old in range(1, 24):
        line = torch.arange(old, device=device).float().expand(1, 1, 2, old).contiguous()
        ours = [F.interpolate(line, (2, new), mode=mode) for new in range(1, 250)]
        with tvr.enable(interpolate=False):
            theirs = [F.interpolate(line, (2, new), mode=mode) for new in range(1, 250)]
        assert torch.equal(torch.cat(ours, 3), torch.cat(theirs, 3))
    assert calls.taken["interpolate"] > 5000
