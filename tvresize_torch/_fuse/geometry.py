"""torchvision's centre crop and padding, as steps of a plan. Its own helpers give the margins."""

from typing import Any

from .. import _internals
from .plan import Plan


def pad(plan: Plan, padding: Any, fill: Any, padding_mode: str) -> Plan:
    return plan.pad(_internals.margins_of(padding), fill, padding_mode)


def center_crop(plan: Plan, output_size: Any, fill: Any = 0, mode: str = "constant") -> Plan:
    height, width = _internals.crop_size(output_size)
    if height > plan.canvas[0] or width > plan.canvas[1]:
        plan = pad(plan, _internals.crop_padding(height, width, *plan.canvas), fill, mode)
    top, left = _internals.crop_anchor(height, width, *plan.canvas)
    return plan.crop(top, left, height, width)
