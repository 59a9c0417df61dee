"""What is owed to an image after its geometry, in the terms of tvresize.h, and how that is run."""

import enum
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..._arguments.modes import MODES
from ..._ops import run
from ..._ops.preprocessing import Preprocessing
from ..calls import NotFusable

MOST_SIDE = 32767

_OPERATION = struct.Struct("=if256s")
_AFFINE = struct.Struct("=6di3B")


class Kind(enum.IntEnum):
    BRIGHTNESS = 0
    CONTRAST = 1
    SATURATION = 2
    SHARPNESS = 3
    HUE = 4
    AUTOCONTRAST = 5
    EQUALIZE = 6
    TABLE = 7
    AFFINE = 8


class Operation(NamedTuple):
    kind: Kind
    amount: float = 0
    details: bytes = b""  # a table, or a `tvr_affine`
    keeps_info: bool = True  # whether the library's result has its input's `info`
    is_cheap: bool = False  # whether Pillow does it as fast as we copy the image


def affine(
    matrix: Sequence[float], sides: Sequence[int], mode: str, fill: Sequence[int]
) -> Operation:
    height, width = sides
    for a, b, c in (matrix[:3], matrix[3:]):
        if not abs(a) * width + abs(b) * height + abs(c) < MOST_SIDE:
            raise NotFusable(f"it may reach {MOST_SIDE} pixels from the corner")
    details = _AFFINE.pack(*matrix, MODES[mode].native, *fill)
    return Operation(Kind.AFFINE, 0, details, is_cheap=MODES[mode].picks)


def rearrangement(matrix: Sequence[int], sides: Sequence[int]) -> Operation:
    """A flip, or a turn by right angles."""
    return affine(matrix, sides, "nearest-exact", (0, 0, 0))


class Erasure(NamedTuple):
    box: tuple[int, int, int, int]  # top, left, height, width
    values: Tensor  # `[C, height, width]`, or `[C]`


class Programs(NamedTuple):
    """Those of the images of one call, as plain data."""

    operations: bytearray  # each image's `tvr_operation`s, one image after another
    counts: list[int]  # of each image's
    channels: int  # of the results
    erasures: list[int]  # for each: its image, its box, and whether it has values for each pixel
    values: Any  # a tensor with all of theirs, end to end; or None

    @staticmethod
    def of(plans: Sequence[Any]) -> "Programs | None":
        """None if nothing is owed."""
        records, erasures, values = bytearray(), [], []
        for i, plan in enumerate(plans):
            for operation in plan.operations:
                records += _OPERATION.pack(*operation[:3])
            for box, own in plan.erasures:
                erasures += [i, *box, int(own.ndim == 3)]
                values.append(own.reshape(-1))
        if not (records or values):
            return None
        counts = [len(plan.operations) for plan in plans]
        joined = torch.cat(values) if values else None
        return Programs(records, counts, plans[0].table.channels, erasures, joined)

    def around(self, compute: Callable[[Preprocessing], Tensor], call: Preprocessing) -> Tensor:
        """`compute(call)`, with the operations before its lookup and the erasures after it."""
        images = compute(call._replace(lookup=None, dtype=torch.uint8, channels_last=False))
        records, counts, channels, erasures, values = self
        return run.augment(
            images,
            torch.frombuffer(records, dtype=torch.uint8) if records else None,
            counts,
            channels,
            call.lookup,
            erasures,
            None if values is None else values.to(images.device),
            call.channels_last,
            call.threads,
        )
