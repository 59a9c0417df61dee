"""Carries out plans, in as few calls of the `preprocess` op as they allow."""

import itertools
import math
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from .. import _internals
from .._arguments.devices import resolve
from .._functions import pillow
from .._functions.running import run_valid
from .._inputs import pictures
from .._inputs.arrays import as_tensor
from .._inputs.decoding import parts
from .._inputs.pillow import as_array
from .._ops import run
from .._ops.preprocessing import Preprocessing
from .augmenting.programs import Programs
from .plan import NEAREST, Method, Plan, Sides, trimmed
from .sources import CPU, Source

# torch starts its threads to convert this many values. We use them only where it would have,
# because a process that forks after they have started hangs in its child's next use of them.
_LEAST_SHARED = 1 << 16
# Pillow splits an image of this many bytes into blocks, and the op would need a copy of all of it.
_LEAST_SPLIT = 16 << 20
# To share a call, images of several sizes may take this many times the memory that they need.
_MOST_ROOM = 3


def pil_image(plan: Plan) -> Image.Image:
    """For a plan of a PIL image that has operations, or else only resizes a part of it."""
    if not plan.operations:
        return _resized(plan)
    planes = [Image.fromarray(plane) for plane in _computed([plan], None, False, 0)[0].numpy()]
    image = Image.merge("RGB", planes) if len(planes) == 3 else planes[0].copy()
    return _internals.image_of(image.im, like=plan.source.pixels) if plan.keeps_info else image


def _resized(plan: Plan) -> Image.Image:
    assert plan.method is not None
    (top, left, height, width), (mode, antialias, rule) = plan.box, plan.method
    box = left, top, left + width, top + height
    return pillow.resize(plan.source.pixels, box, plan.size[::-1], mode, rule, antialias)


def stack(plans: Sequence[Plan], device: torch.device | None, interleaved: bool = False) -> Tensor:
    """A new tensor with the results, which have one shape, one after the other. Each may come
    flattened. Without a `device`, they are computed where their sources are."""
    first, pad_to = plans[0], rows_of(plans[0])
    _make_earlier_passes(plans, device)
    if len(plans) == 1:
        return _computed(plans, device, interleaved, pad_to)
    groups, target = groups_of(plans), resolve(device or first.source.gpu or CPU)
    if len(groups) == 1:
        if _has_dear_calls(target):
            return _each_once(plans, target, pad_to).contiguous()
        return _computed(plans, device, False, pad_to)
    shape = len(plans), math.prod(first.shape)
    whole = run.empty(torch.empty(0, dtype=first.table.dtype, device=target), shape)
    for group in groups:
        if _has_dear_calls(target):
            rows = _each_once([plans[i] for i in group], target, pad_to)
            whole.index_copy_(0, _indices(group, target), rows)
            continue
        for _, adjoining in itertools.groupby(enumerate(group), lambda pair: pair[1] - pair[0]):
            begin, *rest = (i for _, i in adjoining)
            some = slice(begin, begin + 1 + len(rest))
            _computed(plans[some], target, False, pad_to, whole[some])
    return whole


def _has_dear_calls(device: torch.device) -> bool:
    """Whether a call, and each image in it, costs more than copying the result."""
    return device.type == "cuda"


def _indices(numbers: list[int], device: torch.device) -> Tensor:
    return torch.from_numpy(np.array(numbers, np.int64)).to(device, non_blocking=True)


def _each_once(plans: Sequence[Plan], device: torch.device, pad_to: int) -> Tensor:
    """A row for each plan of a group. If most repeat another, as masks do, those are copies."""
    distinct, length = [*dict.fromkeys(plans)], math.prod(plans[0].shape)
    if 2 * len(distinct) > len(plans):
        return _computed(plans, device, False, pad_to).resize_(len(plans), length)
    rows = _computed(distinct, device, False, pad_to).view(len(distinct), length)
    if len(distinct) == 1:
        return rows.expand(len(plans), -1)
    row_of = {plan: i for i, plan in enumerate(distinct)}
    return rows.index_select(0, _indices([row_of[plan] for plan in plans], device))


def _make_earlier_passes(plans: Sequence[Plan], device: torch.device | None) -> None:
    """Gives each source that is a plan its `decoded` pixels."""
    sources = dict.fromkeys([plan.source for plan in plans if type(plan.source.pixels) is Plan])
    if not sources:
        return
    target = resolve(device or next(iter(sources)).gpu or CPU)

    def owed() -> list[Source]:
        return [each for each in sources if each.decoded is None or each.decoded.device != target]

    _make_earlier_passes([source.pixels for source in owed()], target)  # one may read another
    for shape, alike in _by_canvas(owed(), target).items():
        earlier = [source.pixels.but(canvas=shape[1:], shape=shape) for source in alike]
        for source, image in zip(alike, stack(earlier, target).view(-1, *shape), strict=True):
            source.decoded = image[:, : source.shape[1], : source.shape[2]]


def _by_canvas(sources: list[Source], device: torch.device) -> dict[tuple[int, ...], list[Source]]:
    """Those that share a call, by its `[C, H, W]`. Each is made in the corner of such a canvas."""
    by_shape: dict[tuple[int, ...], list[Source]] = {}
    for source in sources:
        by_shape.setdefault(source.shape, []).append(source)
    if _has_dear_calls(device) and len({source.channels for source in sources}) == 1:
        largest = tuple(map(max, zip(*by_shape, strict=True)))
        needed = sum(math.prod(source.shape) for source in sources)
        if len(sources) * math.prod(largest) <= _MOST_ROOM * needed:
            return {largest: sources}
    return by_shape


def rows_of(plan: Plan) -> int:
    """The op's `pad_to`, for a result that is stacked."""
    return plan.shape[0] if plan.patches else 0


def concatenate(plans: Sequence[Plan], device: torch.device | None) -> Tensor:
    """As `torch.cat` of the results, which are patches."""
    _make_earlier_passes(plans, device)
    if len(groups_of(plans)) == 1 and not any(plan.spare_rows for plan in plans):
        return _computed(plans, device, False, pad_to=0)
    return torch.cat([stack([plan], device)[0] for plan in plans])


def groups_of(plans: Sequence[Plan]) -> list[list[int]]:
    """The indices of plans that can share a call. One that does not resize suits any method, and
    one that does not pad any fill."""
    distinct = [*dict.fromkeys(plans)]
    method, fill = _shared(distinct)
    # Zeros in the result would become black in the bytes that are augmented.
    has_zeros = any(plan.is_padded for plan in distinct if plan.fill is None and plan.is_framed)
    places = {source: _place_of(source) for source in {plan.source for plan in distinct}}
    groups: dict[Hashable, list[int]] = {}
    group_of = {}
    for plan in distinct:
        own_fill = plan.fill if plan.fill != fill and plan.is_padded else fill
        is_apart = has_zeros and bool(plan.operations or plan.erasures)
        steps = plan.method or method, own_fill, plan.table, plan.patches, is_apart
        group_of[plan] = groups.setdefault((places[plan.source], steps), [])
    for i, plan in enumerate(plans):
        group_of[plan].append(i)
    return list(groups.values())


def _place_of(source: Source) -> Hashable:
    """Equal for sources that one call can read."""
    is_made = type(source.pixels) is Plan
    return source.gpu, is_made, source.file is None, len(source.leading), source.channels


def _shared(plans: Sequence[Plan]) -> tuple[Method, tuple[int, ...] | None]:
    """The first method and the first fill that any of them needs."""
    method = next((plan.method for plan in plans if plan.method), NEAREST)
    return method, next((plan.fill for plan in plans if plan.is_framed and plan.is_padded), None)


def _computed(
    plans: Sequence[Plan],
    device: torch.device | None,
    interleaved: bool,
    pad_to: int,
    out: Tensor | None = None,
) -> Tensor:
    """`out` is contiguous, and has a row for each plan."""
    if device is not None and plans[0].source.file and pictures.decodes_on(device):
        decoded, corners = _decoded(plans, resolve(device))
        call = described(plans, interleaved, pad_to, corners)._replace(images=decoded, layout="CHW")
    else:
        sources = {plan.source for plan in plans}  # tiles share one
        if split := {*filter(_is_split, sources)}:
            smaller: dict[Hashable, Source] = {}
            plans = [_unsplit(plan, smaller) if plan.source in split else plan for plan in plans]
            sources = {plan.source for plan in plans}
        images = {source: _channels_last(source) for source in sources}
        call = described(plans, interleaved, pad_to)
        call.images.extend([images[plan.source] for plan in plans])
    compute = partial(run_valid, target=resolve(device) if device else call.images[0].device)
    programs = Programs.of(plans)
    if programs is None:
        return compute(call, out=None if out is None else out.view(call.result_shape()))
    result = programs.around(compute, call)
    return result if out is None else out.copy_(result.view(out.shape))


def _decoded(plans: Sequence[Plan], device: torch.device) -> tuple[list[Tensor], list[Sides]]:
    """As `parts.decode`, of their files. Tiles may come back for the same source."""
    new = [plan for plan in plans if plan.source.decoded is None]
    wanted = [parts.Wanted(f, plan.source.channels) for plan in new if (f := plan.source.file)]
    found: dict[Source, Any] = {plan.source: (plan.source.decoded, (0, 0)) for plan in plans}
    if new:
        images, corners = parts.decode(wanted, [plan.box for plan in new], device)
        for plan, image, corner in zip(new, images, corners, strict=True):
            found[plan.source] = image, corner
            if image.shape == plan.source.shape and corner == (0, 0):
                plan.source.decoded = image
    return [found[plan.source][0] for plan in plans], [found[plan.source][1] for plan in plans]


def described(
    plans: Sequence[Plan], interleaved: bool, pad_to: int, corners: Sequence[Sides] = ()
) -> Preprocessing:
    """The op's arguments for one group, with no images yet. Those may begin at `corners`."""
    first, ((mode, antialias, rule), fill) = plans[0], _shared(plans)
    sizes: list[int] = []
    boxes: list[int] = []
    offsets: list[int] = []
    flips = []
    for plan in plans:
        sizes += plan.size
        boxes += plan.box
        offsets += plan.offset
        flips.append(int(plan.flip))
    for i, (top, left) in enumerate(corners):
        boxes[4 * i] -= top
        boxes[4 * i + 1] -= left
    steps: dict[str, Any]
    if first.patches is None:
        steps = {"canvas": first.canvas, "offsets": offsets, "fill": fill and [*map(float, fill)]}
    else:
        patch, merge, frames, order = first.patches
        steps = {"patch": patch, "merge": merge, "frames": frames, "pad_to": pad_to}
        interleaved = order == "HWC"
    return Preprocessing(
        [],
        size=None,
        max_size=0,
        interpolation=mode,
        antialias=antialias,
        boxes=boxes,
        center_crop=None,
        flip=flips,
        mean=None,
        std=None,
        dtype=first.table.dtype,
        channels_last=interleaved,
        layout="HWC",
        rule=rule,
        lookup=first.table.lookup,
        sizes=sizes,
        clips=bool(first.source.leading),
        threads=first.by_torch and math.prod(first.shape) >= _LEAST_SHARED,
        **steps,
    )


def _is_split(source: Source) -> bool:
    _, _, height, width = source.whole
    size = height * width * (4 if source.channels == 3 else 1)
    return size >= _LEAST_SPLIT and isinstance(source.pixels, Image.Image)


def _unsplit(plan: Plan, made: dict[Hashable, Source]) -> Plan:
    """The same result from a smaller PIL image, which is already cropped and resized."""
    if plan.method is None and not plan.is_padded:
        plan = trimmed(plan)
    (top, left, height, width), (_, _, rows, columns) = plan.box, plan.source.whole
    is_inside = 0 <= top <= rows - height and 0 <= left <= columns - width
    if not is_inside or math.prod(plan.size) >= rows * columns:
        return plan
    key = plan.source, plan.box, plan.size, plan.method  # tiles share it
    if key not in made:
        box = left, top, left + width, top + height
        made[key] = Source(_resized(plan) if plan.method else plan.source.pixels.crop(box))
    return plan.but(source=made[key], box=made[key].whole, method=None)


def _channels_last(source: Source) -> Tensor:
    """A still or one clip, in the memory that it has."""
    pixels: Any = source.decoded if type(source.pixels) is Plan else source.pixels
    if isinstance(pixels, Image.Image):
        return torch.from_numpy(as_array(pixels))
    is_array = isinstance(pixels, np.ndarray)
    tensor = as_tensor(pixels, "the image") if is_array else pixels.as_subclass(Tensor)
    return (tensor.flatten(0, -4) if tensor.ndim > 4 else tensor).movedim(-3, -1)
