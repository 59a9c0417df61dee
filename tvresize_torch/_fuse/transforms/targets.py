"""Rules for the v2 transforms that detection and segmentation add."""

import contextlib
from typing import Any

from torch import Tensor
from torchvision.transforms import v2
from torchvision.tv_tensors import Mask

from ... import _internals
from .. import geometry, layouts
from ..calls import NotFusable
from ..deferred import Step
from ..plan import Plan
from ..sources import Source
from ..tables import identity
from .rules import Rule, drawing, like
from .samples import Leaves, forward_with, on_real_leaves
from .torchvision import fill_for, v2_resized


def _resized(t: Any, plan: Plan, drawn: Any) -> Plan:
    size = _internals.resized_size(plan.canvas, drawn["size"], None)
    return v2_resized(plan, size, t.interpolation, t.antialias)


def _zoomed_out(t: Any, plan: Plan, drawn: Any) -> Plan:
    return geometry.pad(plan, drawn["padding"], fill_for(t, plan), "constant")


def _cropped(_: Any, plan: Plan, drawn: Any) -> Plan:
    return (
        plan.crop(*(drawn[name] for name in ("top", "left", "height", "width"))) if drawn else plan
    )


def _sanitize(t: Any, arguments: tuple[Any, ...], leaves: Leaves) -> Any:
    """It picks among the masks, and leaves the image alone."""

    def transform(leaf: Any, drawn: Any) -> Any:
        owed, valid = leaves.owed.get(id(leaf)), drawn["valid"]
        if owed is None:
            return t.transform(leaf, drawn)
        if any(leaf is label for label in drawn["labels"] or ()):
            label = leaves.finished(leaf)
            return t.transform(label, drawn | {"labels": (label,)})
        if type(leaf) is not Mask:
            return leaf
        if owed.is_flat or leaf.shape[:1] != valid.shape or _internals.keeps_tv_tensors():
            return t.transform(leaves.finished(leaf), drawn)
        step = Step(type(t).__name__, lambda plan, _: _picked(plan, valid), t.transform, (drawn,))
        return leaves.blank_for(leaves.apply(step, owed.image))

    if not callable(t.labels_getter):  # as the program's is
        with contextlib.suppress(ValueError):  # its message may show a blank
            return forward_with(t, arguments, transform)
    return t.forward(*leaves.resolved(arguments))


def _picked(plan: Plan, valid: Tensor) -> Plan:
    """From the source, which is seldom the larger."""
    kept, pixels = valid.nonzero()[:, 0], plan.source.pixels.as_subclass(Tensor)
    if not (len(kept) and len(plan.shape) == 3 and plan.table.is_identity and pixels.is_cpu):
        raise NotFusable("it keeps no mask, or picks among converted ones")
    picked = plan.copied(Mask, "planar" if plan.layout in layouts.PLANAR else None)
    if len(kept) < len(valid):
        picked.source, picked.table = Source(pixels.index_select(0, kept)), identity(len(kept))
        picked.shape, picked.fill = (len(kept), *plan.canvas), plan.fill and plan.fill[: len(kept)]
        picked.layout = picked.layout if len(kept) > 1 else None
    return picked


def _for_samples(rule: Rule) -> Rule:
    return rule._replace(call=None)


_ON_BOXES = Rule(None, lambda t: [], on_sample=on_real_leaves)
_BY_NAME = {
    "ScaleJitter": drawing(
        _resized, like(target_size=[(30, 20)], scale_range=[(0.5, 2)]), "resizes"
    ),
    "RandomShortestSize": drawing(_resized, like(min_size=[(9, 20)], max_size=[24]), "resizes"),
    "RandomResize": drawing(_resized, like(min_size=[5], max_size=[12]), "resizes"),
    "RandomZoomOut": drawing(_zoomed_out, like(p=[0, 1], fill=[0, 7]), is_by_chance=True),
    "RandomIoUCrop": _for_samples(drawing(_cropped, like(sampler_options=[[0.0], [1.0]]))),
    "SanitizeBoundingBoxes": Rule(None, like(labels_getter=[None]), on_sample=_sanitize),
    **dict.fromkeys(
        ["ClampBoundingBoxes", "ClampKeyPoints", "ConvertBoundingBoxFormat", "SetClampingMode"],
        _ON_BOXES,
    ),
}
# By name, since not every release has all of them.
RULES = {getattr(v2, name): rule for name, rule in _BY_NAME.items() if hasattr(v2, name)}
