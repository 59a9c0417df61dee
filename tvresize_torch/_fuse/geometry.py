"""torchvision's crops and padding, as steps of a plan. Its own helpers work out the margins."""

from typing import Any

from PIL import Image

from .. import _internals
from .calls import NotFusable
from .plan import Plan


def crop(plan: Plan, top: int, left: int, height: int, width: int) -> Plan:
    limit = Image.MAX_IMAGE_PIXELS
    if plan.kind is Image.Image and limit is not None and height * width > limit:
        raise NotFusable("Pillow warns of a crop this large")
    return plan.crop(top, left, height, width)


def pad(plan: Plan, padding: Any, fill: Any, padding_mode: str) -> Plan:
    return plan.pad(_internals.margins_of(padding), fill, padding_mode)


def center_crop(plan: Plan, output_size: Any, fill: Any = 0, mode: str = "constant") -> Plan:
    height, width = _internals.crop_size(output_size)
    if height > plan.canvas[0] or width > plan.canvas[1]:
        plan = pad(plan, _internals.crop_padding(height, width, *plan.canvas), fill, mode)
    top, left = _internals.crop_anchor(height, width, *plan.canvas)
    return crop(plan, top, left, height, width)
