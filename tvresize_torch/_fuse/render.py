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
    plans, pad_to = _after_earlier_passes(plans, device), rows_of(plans[0])
    if len(plans) == 1 or len(groups := groups_of(plans)) == 1:
        return _computed(plans, device, interleaved, pad_to)
    first = plans[0]
    shape = len(plans), math.prod(first.shape)
    target = resolve(device or first.source.gpu or CPU)
    whole = run.empty(torch.empty(0, dtype=first.table.dtype, device=target), shape)
    for group in groups:
        if target.type == "cuda":  # a call costs more than a copy
            batch = _computed([plans[i] for i in group], target, False, pad_to)
            places = torch.tensor(group, device="cpu").to(target, non_blocking=True)
            whole.index_copy_(0, places, batch.view(len(group), -1))
            continue
        for _, adjoining in itertools.groupby(enumerate(group), lambda pair: pair[1] - pair[0]):
            begin, *rest = (i for _, i in adjoining)
            some = slice(begin, begin + 1 + len(rest))
            _computed(plans[some], target, False, pad_to, whole[some])
    return whole


def _after_earlier_passes(plans: Sequence[Plan], device: torch.device | None) -> Sequence[Plan]:
    """With a tensor in place of each source that is a plan."""
    sources = dict.fromkeys(plan.source for plan in plans if type(plan.source.pixels) is Plan)
    if not sources:
        return plans
    target = resolve(device or next(iter(sources)).gpu or CPU)
    owed: dict[tuple[int, ...], list[Source]] = {}
    for source in sources:
        if source.decoded is None or source.decoded.device != target:
            owed.setdefault(source.shape, []).append(source)
    for shape, alike in owed.items():
        images = stack([source.pixels for source in alike], target).view(-1, *shape)
        for source, image in zip(alike, images, strict=True):
            source.decoded = image
    made = {source: Source(source.decoded) for source in sources}
    return [plan.but(source=made[plan.source]) if plan.source in made else plan for plan in plans]


def rows_of(plan: Plan) -> int:
    """The op's `pad_to`, for a result that is stacked."""
    return plan.shape[0] if plan.patches else 0


def concatenate(plans: Sequence[Plan], device: torch.device | None) -> Tensor:
    """As `torch.cat` of the results, which are patches."""
    plans = _after_earlier_passes(plans, device)
    if len(groups_of(plans)) == 1 and not any(plan.spare_rows for plan in plans):
        return _computed(plans, device, False, pad_to=0)
    return torch.cat([stack([plan], device)[0] for plan in plans])


def groups_of(plans: Sequence[Plan]) -> list[list[int]]:
    """The indices of plans that can share a call. One that does not resize suits any method, and
    one that does not pad any fill."""
    method, fill = _shared(plans)
    # Zeros in the result would become black in the bytes that are augmented.
    has_zeros = any(plan.fill is None and plan.is_padded for plan in plans)
    groups: dict[Hashable, list[int]] = {}
    for i, plan in enumerate(plans):
        source, own_fill = plan.source, plan.fill if plan.fill != fill and plan.is_padded else fill
        is_apart = has_zeros and bool(plan.operations or plan.erasures)
        steps = plan.method or method, own_fill, plan.table, plan.patches, is_apart
        place = source.gpu, source.file is None, len(source.leading), source.channels
        groups.setdefault((place, steps), []).append(i)
    return list(groups.values())


def _shared(plans: Sequence[Plan]) -> tuple[Method, tuple[int, ...] | None]:
    """The first method and the first fill that any of them needs."""
    method = next((plan.method for plan in plans if plan.method), NEAREST)
    return method, next((plan.fill for plan in plans if plan.is_padded), None)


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
        smaller: dict[Hashable, Source] = {}
        plans = [_unsplit(plan, smaller) if _is_split(plan) else plan for plan in plans]
        sources = dict.fromkeys(plan.source for plan in plans)  # tiles share one
        images = {source: _channels_last(source.pixels) for source in sources}
        call = described(plans, interleaved, pad_to)
        call.images.extend(images[plan.source] for plan in plans)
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
        lookup=None if first.table.is_identity else first.table.values,
        sizes=sizes,
        clips=bool(first.source.leading),
        threads=first.by_torch and math.prod(first.shape) >= _LEAST_SHARED,
        **steps,
    )


def _is_split(plan: Plan) -> bool:
    _, _, height, width = plan.source.whole
    size = height * width * (4 if plan.source.channels == 3 else 1)
    return size >= _LEAST_SPLIT and isinstance(plan.source.pixels, Image.Image)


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


def _channels_last(pixels: Any) -> Tensor:
    """A still or one clip, in the memory that it has."""
    if isinstance(pixels, Image.Image):
        return torch.from_numpy(as_array(pixels))
    is_array = isinstance(pixels, np.ndarray)
    tensor = as_tensor(pixels, "the image") if is_array else pixels.as_subclass(Tensor)
    return (tensor.flatten(0, -4) if tensor.ndim > 4 else tensor).movedim(-3, -1)
