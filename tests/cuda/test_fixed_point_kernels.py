"""Each fixed-point GPU kernel, forced, beside the real Pillow and torchvision.

test_emulated_gpu.py runs these again where there is no GPU, and compute-sanitizer runs them too.
"""

import numpy as np
import pytest
import torch
from PIL import Image
from support import reference
from support.kernels import EMULATED, probe
from support.steps import in_patches
from support.tensors import fenced, interleave, noise
from torchvision.transforms import InterpolationMode
from torchvision.transforms.v2 import functional as F

import tvresize_torch as tvr
from tvresize_torch import capi

DEVICE = "cpu" if EMULATED else "cuda"
pytestmark = [] if EMULATED else [pytest.mark.gpu]

# Pillow 11 always goes along the rows first. Pillow 13 goes down first if that axis shrinks more.
ACROSS, DOWN, TORCHVISION = "pillow-11.3", "pillow-13", "torchvision"


@pytest.fixture(params=["cuda.banded", "cuda.integer"])
def kernel(request):
    if request.param == "cuda.banded" and not EMULATED:
        built = [float(name.rstrip("+PTXaf")) for name in capi.cuda_architectures().split()]
        if max(built) < 8 or torch.cuda.get_device_capability() < (8, 0):
            pytest.skip("needs sm_80")
    return request.param


def launches(kernel):
    """The tensor-core kernel works out its own weights."""
    return {kernel} if kernel == "cuda.banded" else {kernel, "cuda.tables"}


def source(shape, arrange=interleave):
    """It fills its allocation, and in the emulator lies against an unreadable page."""
    image = arrange(noise(shape, torch.uint8, DEVICE))
    return fenced(image, at_end=shape[-2] % 2 == 0) if EMULATED else image


def expected(image, size, mode, match, antialias=True):
    """Pillow resizes one axis at a time here, so any release gives either order."""
    image = image.cpu().contiguous()
    if match == TORCHVISION:
        return F.resize(image, size, InterpolationMode(mode), antialias=antialias)
    height, width = image.shape[-2:]
    down_first = match == DOWN and height - size[0] > max(2 * (width - size[1]), 0)
    between, resample = (width, size[0]) if down_first else (size[1], height), mode.upper()
    planes = [Image.fromarray(plane) for plane in image.flatten(0, -3).numpy()]
    for sides in (between, size[::-1]):
        planes = [plane.resize(sides, Image.Resampling[resample]) for plane in planes]
    return torch.from_numpy(np.stack(planes)).view(*image.shape[:-2], *size)


def check(kernel, image, size, mode, match, antialias=True):
    """Alone, and in a batch: a kernel is compiled or planned for each."""
    with probe(kernel) as ran:
        alone = tvr.resize(image, size, mode, antialias=antialias, match=match)
        batch = tvr.resize_batch([image[0]] * 2, size, mode, antialias=antialias, match=match)
    assert ran == launches(kernel)
    assert torch.equal(alone.cpu(), expected(image, size, mode, match, antialias))
    assert torch.equal(batch[1], alone[0])


# Rows are aligned to 8, to 4, and not at all.
@pytest.mark.parametrize("ratio", [0.4, 1.7, 2.6, 4.2, 5.5, 7.5, 14])
@pytest.mark.parametrize("beyond_eight", [0, 4, 1])
@pytest.mark.parametrize("match", [ACROSS, TORCHVISION])
def test_along_the_rows_first(kernel, match, beyond_eight, ratio):
    image = source((1, 3, 38 + beyond_eight, int(27 * ratio) // 8 * 8 + beyond_eight))
    check(kernel, image, (21, 27), "bicubic", match)


LAYOUTS = [(1, torch.clone), (2, torch.clone), (3, torch.clone)]
LAYOUTS += [(2, interleave), (3, interleave), (4, interleave)]
layouts = pytest.mark.parametrize(("channels", "arrange"), LAYOUTS)


# Each width's ratio takes other steps or parts. The heights keep groups, and keep sums.
@pytest.mark.parametrize("ratio", [1.2, 2.2, 3.1, 4.6, 6.3, 9, 17])
@pytest.mark.parametrize("height", [25, 101])
@layouts
def test_every_form_of_the_horizontal_pass(kernel, channels, arrange, height, ratio):
    image = source((1, channels, height, int(112 * ratio)), arrange)
    check(kernel, image, (18, 112), "bicubic", ACROSS)


@pytest.mark.parametrize(("ratio", "width"), [(1.1, 37), (3.7, 80), (5, 37), (15, 230)])
@layouts
def test_down_the_columns_first(kernel, channels, arrange, ratio, width):
    image = source((1, channels, int(43 * ratio), width), arrange)
    check(kernel, image, (43, 45), "bicubic", DOWN)


@pytest.mark.parametrize("match", [ACROSS, TORCHVISION])
@pytest.mark.parametrize(("sides", "size"), [((20, 1100), (9, 18)), ((700, 30), (17, 20))], ids=str)
def test_steep_reductions(kernel, match, sides, size):
    check(kernel, source((1, 3, *sides)), size, "bicubic", match)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("outputs", [1, 2, 3, 21])
def test_the_fraction_bits_around_each_change(kernel, mode, outputs):
    """torchvision's gain one as the ratio doubles. The plan finds them where it can be sure."""
    ratios = [power * near for power in (1, 2, 4, 16) for near in (1, 1.03, 1.06, 1.1, 1.15, 1.9)]
    for width in sorted({round(outputs * ratio) for ratio in ratios}):
        check(kernel, source((1, 1, 9, width)), (8, outputs), mode, TORCHVISION)


@pytest.mark.parametrize("mode", ["bicubic", "lanczos"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_a_lookup_of_sums_that_overshoot(kernel, mode, dtype):
    image, table = (source((2, 3, 21, 19)) > 127).byte() * 255, noise((3, 256), dtype)
    with probe(kernel):
        result = tvr.preprocess(image, (80, 32), interpolation=mode, lookup=table, match=ACROSS)
    indices = expected(image, (80, 32), mode, ACROSS).long()
    assert torch.equal(result.cpu(), table[torch.arange(3)[:, None, None], indices])


@pytest.mark.parametrize("height", [75, 82])
def test_a_group_of_rows_that_three_bands_read(kernel, height):
    check(kernel, source((1, 3, 4 * height + 7, 20)), (height, 16), "lanczos", ACROSS)


@pytest.mark.parametrize("shape", [(7, 1, 50, 40), (2, 5, 50, 40), (1, 1, 900, 300)], ids=str)
def test_work_that_blocks_share(kernel, shape):
    """Several slices, the last of them not full; and several sections and strips."""
    size = [side * 9 // 10 for side in shape[2:]]
    check(kernel, source(shape, torch.clone), size, "bicubic", TORCHVISION)


@pytest.mark.parametrize("start", [1, 15])
@pytest.mark.parametrize("width", [1, 3, 30])
def test_a_source_that_starts_and_ends_inside_chunks(kernel, start, width):
    """Those bytes are copied one by one. One such chunk holds several narrow rows."""
    memory = source((1, 1, 1, start + 3 * 21 * width), torch.clone).flatten()
    image = memory[start:].view(1, 21, width, 3).permute(0, 3, 1, 2)
    check(kernel, image, (12, 9), "bicubic", ACROSS)


@pytest.mark.parametrize("match", [ACROSS, TORCHVISION])
@pytest.mark.parametrize(
    ("mode", "height", "taps"),
    [
        *[("bilinear", 7, taps) for taps in (2, 4, 8, 12, 24)],  # gathering
        ("bicubic", 7, 6),
        *[("bilinear", 14, taps) for taps in (3, 4, 5, 6, 8)],  # scattering
        *[("bicubic", 14, taps) for taps in range(4, 17, 2)],
    ],
)
def test_rows_first(match, mode, height, taps):
    width = int(36 * (taps - 0.3) / (2 * reference.RADIUS[mode]))
    check("cuda.rows_first", source((2, 4, height, width)), (10, 36), mode, match)  # whole words
    check("cuda.rows_first", source((2, 3, height, width), torch.clone), (10, 37), mode, match)


@pytest.mark.parametrize("mode", ["bilinear", "lanczos", "box", "hamming"])
@pytest.mark.parametrize("size", [(80, 272), (13, 50), (41, 7), (3, 150), (230, 9)], ids=str)
def test_every_filter(kernel, mode, size):
    check(kernel, source((2, 1, 41, 150)), size, mode, DOWN)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("size", [(9, 11), (70, 90)], ids=str)
def test_torchvision_without_antialias(kernel, mode, size):
    check(kernel, source((1, 4, 60, 70)), size, mode, TORCHVISION, antialias=False)


def test_pixels_with_gaps(kernel):
    check(kernel, source((1, 4, 40, 50))[:, :3, :, 1:], (30, 31), "bilinear", ACROSS)
    check(kernel, source((1, 2, 90, 50), torch.clone)[..., ::2], (30, 31), "bilinear", DOWN)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float32, torch.int64], ids=str)
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize("crop", [(41, 33), (41, 32)], ids=["odd", "whole sectors"])
def test_crops_flips_padding_and_lookups(kernel, dtype, memory_format, crop):
    image, table = source((2, 3, 90, 40)), noise((3, 256), dtype)
    boxes, size = [(-9, 5, 95, 38), (20, -3, 33, 47)], (30, 36)  # one for each order of the passes
    with probe(kernel) as ran:
        result = tvr.preprocess(
            image,
            size,
            boxes=boxes,
            center_crop=crop,
            flip=[True, False],
            lookup=table,
            memory_format=memory_format,
            match=DOWN,
        )
    assert ran == launches(kernel)
    for i, box in enumerate(boxes):
        resized = F.center_crop(expected(F.crop(image[i], *box), size, "bilinear", DOWN), crop)
        indices = (resized.flip(-1) if i == 0 else resized).long()
        assert torch.equal(result[i].cpu(), table[torch.arange(3)[:, None, None], indices])


@pytest.mark.parametrize("match", [TORCHVISION, DOWN])
@pytest.mark.parametrize(("patch", "merge"), [(14, 2), (7, 3), (40, 1), (35, 1), (70, 1)])
@pytest.mark.parametrize("order", ["CHW", "HWC"])
def test_patches_across_strips(kernel, match, patch, merge, order):
    image, table = source((2, 3, 150, 190)), noise((3, 256), torch.float16)
    size = [patch * merge * count for count in (-(-40 // (patch * merge)), 210 // (patch * merge))]
    layout = {"merge": merge, "frames": 2, "order": order}
    with probe(kernel) as ran:
        result, _ = tvr.patchify(
            image, size, patch, flip=[True, False], lookup=table, match=match, **layout
        )
    assert ran == launches(kernel)
    resized = expected(image, size, "bilinear", match)
    resized[0] = resized[0].flip(-1)
    values = table[torch.arange(3)[:, None, None], resized.long()]
    assert torch.equal(
        result.cpu(), in_patches(values, [size] * 2, patch, **layout, dtype=table.dtype)[0]
    )


@pytest.mark.parametrize("match", [TORCHVISION, DOWN])
@pytest.mark.parametrize("width", [200, 201])
def test_interleaved_to_planar(kernel, match, width):
    image, size = source((2, 3, 120, 190)), (45, width)
    with probe(kernel) as ran:
        result = tvr.preprocess(image, size, scale=False, match=match)
    assert ran == launches(kernel)
    assert torch.equal(result.cpu(), expected(image, size, "bilinear", match).float())


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize("match", [ACROSS, DOWN])
@layouts
def test_mirrored_bytes(kernel, channels, arrange, match, memory_format):
    image, size = source((2, channels, 60, 50), arrange), (21, 251)
    options = {"dtype": torch.uint8, "memory_format": memory_format, "match": match}
    with probe(kernel) as ran:
        result = tvr.preprocess(image, size, flip=[True, True], **options)
    assert ran == launches(kernel)
    assert torch.equal(result.cpu(), expected(image, size, "bilinear", match).flip(-1))


@pytest.mark.parametrize("channels", [4, 5])
def test_a_lookup_for_each_of_many_planes(kernel, channels):
    image, table = source((2, channels, 30, 40), torch.clone), noise((channels, 256), torch.float32)
    with probe(kernel) as ran:
        result = tvr.preprocess(image, (20, 32), lookup=table, match=ACROSS)
    assert ran == launches(kernel)
    indices = expected(image, (20, 32), "bilinear", ACROSS).long()
    assert torch.equal(result.cpu(), table[torch.arange(channels)[:, None, None], indices])


@pytest.mark.parametrize("box", [(0, 638, 480, 2000), (0, -699, 480, 700), (478, 0, 2000, 640)])
def test_a_box_that_barely_meets_the_image(box):
    """Its windows are wider than what is left of the source."""
    image = source((3, 480, 640))
    result = tvr.preprocess([image], (224, 224), boxes=[box], match=DOWN, dtype=torch.uint8)
    assert torch.equal(result[0].cpu(), expected(F.crop(image, *box), (224, 224), "bilinear", DOWN))


@pytest.mark.parametrize(
    ("shape", "view", "size"),
    [
        ((1, 1, 90, 120), lambda image: image.mT, (50, 40)),
        ((1, 1, 3, 12000), lambda image: image, (9, 20)),
        ((1, 4, 90, 120), lambda image: image[:, 1:], (30, 20)),
        ((40, 3, 19, 7), lambda image: image, (5, 4)),
    ],
    ids=["transposed", "huge windows", "unaligned words", "tiny images"],
)
def test_what_the_tensor_cores_leave(shape, view, size):
    image = view(source(shape))
    with probe() as ran:
        result = tvr.resize(image, size, "bicubic", match=DOWN)
    assert ran == {"cuda.integer", "cuda.tables"}
    assert torch.equal(result.cpu(), expected(image, size, "bicubic", DOWN))


@pytest.mark.parametrize(
    ("shape", "size"),
    [((40, 2, 20, 35), (14, 10)), ((1, 3, 56, 140), (190, 40))],
    ids=["tiny images", "a height that grows"],
)
def test_wider_windows_that_rows_first_takes(shape, size):
    image = source(shape)
    with probe() as ran:
        result = tvr.resize(image, size, "bilinear", match=ACROSS)
    assert ran == {"cuda.rows_first", "cuda.tables"}
    assert torch.equal(result.cpu(), expected(image, size, "bilinear", ACROSS))
