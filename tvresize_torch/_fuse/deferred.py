"""The deferred image: the one mechanism behind `fuse`.

It is an image that a pipeline has been promised and that nobody has looked at yet. It knows two
ways to become real. One pass of ours can carry out its `plans`. Or the library's own step can be
`replay`ed on its real `parents`, which is right whatever that step does.

1. A step that we know extends the plans, or starts another pass: see `apply`.
2. An operation that only moves values is recorded too: see `moving/`.
3. Anything else gets `real()`, which is what the library would have held, strides and all.

Either way each step is carried out once, and its exceptions are left alone.
"""

import math
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from .._calls import Calls
from . import layouts, render
from .calls import FLOATS, NO_FASTER, STRIDES, NotFusable
from .plan import Plan
from .sources import CPU, Source, load, objection

_LONGEST_CHAIN = 100  # replaying one recurses
# With fewer values than this, the library is as quick as we are at one step of a tensor's.
LEAST_ALONE = 300_000


@dataclass(slots=True)
class Step:
    """One call of a step that we know, with its random numbers already drawn, in two forms. Each
    gets the `arguments` and `options` after its plan or image."""

    name: str
    record: Callable[..., Plan]  # it has no side effects, and raises if the step does not fit
    function: Callable[..., Any]  # the library's, for a real image
    arguments: tuple[Any, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    ndim: int | None = None  # of its input, if `function` takes no other
    is_in_place: bool = False

    def __call__(self, image: Any) -> Any:
        return self.function(image, *self.arguments, **self.options)


class Deferred:
    """Its result is that of its `plans`, stacked along the `outer` dimensions. If `outer` is None,
    they are concatenated."""

    __slots__ = (
        *("__weakref__", "calls", "children", "depth", "is_new", "name", "obstacle", "outer"),
        *("parents", "plans", "replay", "shape", "value"),
    )

    def __init__(
        self,
        plans: Sequence[Plan],
        outer: tuple[int, ...] | None,
        replay: Callable[..., Any],
        parent: "Deferred | Calls",
    ) -> None:
        """One without a parent is given the `Calls` to count in."""
        self.plans = plans
        self.outer = outer
        if outer is not None:
            self.shape: tuple[int, ...] = outer + plans[0].shape
        else:
            self.shape = sum(plan.shape[0] for plan in plans), plans[0].shape[1]
        self.replay = replay
        self.value: Any = None  # once it is real
        self.name: str | None = ""  # its step's, if any; None once that has been counted
        self.obstacle: str | None = NO_FASTER  # why `real` replays it; None if our pass will do
        self.depth = 0  # how many steps in a row led to it
        self.children: list[weakref.ref[Deferred]] = []
        if isinstance(parent, Deferred):
            parent.children.append(weakref.ref(self))
            self.parents: Sequence[Deferred] = (parent,)
            self.calls: Calls = parent.calls
            self.is_new: bool = parent.is_new  # whether it surely shares no memory with a source
        else:
            self.parents, self.calls, self.is_new = (), parent, False

    @staticmethod
    def of(image: Any, calls: Calls) -> "Deferred":
        """For what a `Source` can hold."""
        plan = Plan.of(image)
        source = plan.source
        source.stays_on_gpu = source.gpu is not None
        return Deferred([plan], (), lambda: source.pixels, calls)

    def then(self, step: Step) -> "Deferred | str":
        """With `step` owed too, or the reason why it does not fit."""
        old = self.plans[0]
        try:
            if self.outer is None or self.depth >= _LONGEST_CHAIN:
                raise NotFusable("too much has been done to the image already")
            if step.ndim is not None and step.ndim != len(self.shape):
                raise NotFusable("its input has other dimensions")
            plans = []
            for plan in self.plans:
                plans.append(step.record(plan, *step.arguments, **step.options))
        except NotFusable as reason:
            return str(reason)
        except Exception:  # if the arguments are wrong, the library's own step will say so
            return "it has arguments that we do not know"
        new = plans[0]
        if old.kind is Image.Image and new is not old and not old.copies:
            # A damaged file raises in the step where it did.
            load(new.source.pixels, new.source.postpones)
        longer = Deferred(plans, self.outer, step, self)
        longer.name, longer.depth = step.name, self.depth + 1
        if new.copies > old.copies:
            longer.is_new = True
            if new.kind is Image.Image:  # Pillow is quick at moving pixels
                is_resized = new.method is not old.method
                is_changed = new.operations != old.operations and not new.operations[-1].is_cheap
                gains = (is_resized or is_changed) and not new.is_framed
                longer.obstacle = None if gains else NO_FASTER
            else:
                is_known = new.layout in layouts.DENSE or new.source.stays_on_gpu
                longer.obstacle = None if is_known else STRIDES
        return longer

    def unstack(self) -> "Deferred":
        """Gives each index of its one plan's first leading dimension a plan of its own."""
        plan = self.plans[0]
        if plan.source.leading:
            self.outer, shape = plan.shape[:1], plan.shape[1:]
            self.plans = [plan.but(source=Source(x), shape=shape) for x in plan.source.pixels]
        return self

    def real(self) -> Any:
        """What the library would hold. Its taker may change it, so every image that was derived
        from it, or from what it is a view of, becomes real first."""
        if self.value is None:
            made: list[Deferred] = []
            self.make(made)
            for parent in made:  # the list grows
                for reference in parent.children:
                    if (child := reference()) is not None:
                        child.make(made)
        return self.value

    def read(self) -> Any:
        """As `real`, for a step that only reads it. If our pass makes it, it stays deferred."""
        return self.in_its_layout() if self.obstacle is None and self.pays() else self.real()

    def result(self, device: torch.device | None) -> Any:
        """The end of the pipeline: as `real`, but contiguous and on `device` if we compute it."""
        kind = self.plans[0].kind
        if self.value is not None or not self.is_new or kind is Image.Image:
            return self.real()
        device = CPU if kind is np.ndarray else device
        is_for_a_gpu = device is not None and device.type == "cuda"
        return self.render(device) if is_for_a_gpu or self.pays() else self.real()

    def make(self, made: list["Deferred"]) -> None:
        """Gives it a `value`, and adds to `made` all that get one on the way."""
        if self.value is not None:
            return
        obstacle = self.obstacle if self.obstacle is NO_FASTER or self.pays() else NO_FASTER
        if obstacle is None:
            self.value = self.in_its_layout()
        else:
            for parent in self.parents:
                parent.make(made)
            if self.name:
                self.calls.passed[self.name, obstacle] += 1
            self.value = self.replay(*[parent.value for parent in self.parents])
        self.name, self.parents = None, ()
        made.append(self)

    def in_its_layout(self) -> Any:
        """Our pass's result, where and as the library's would lie in memory."""
        plan = self.plans[0]
        device = None if plan.source.stays_on_gpu else CPU
        return self.render(device, not self.outer and plan.layout == "interleaved")

    def pays(self) -> bool:
        """Whether our pass is quicker than the library's steps."""
        plan = self.plans[0]
        if plan.method or plan.operations or len(self.plans) > 1 or plan.source.stays_on_gpu:
            return True
        if plan.erasures:  # they take a second pass
            return False
        is_much = plan.copies > 1 or math.prod(plan.shape) >= LEAST_ALONE
        makes_planes = plan.layout == "planar" and isinstance(plan.source.pixels, Image.Image)
        return is_much and (makes_planes or not plan.table.is_identity)

    def count(self) -> None:
        """Its steps, as fused."""
        owed, names = [self], []
        for image in owed:  # the list grows
            if (name := image.name) is not None:
                if name:
                    names.append(name)
                image.name = None
                owed += image.parents
        self.calls.taken.update(names)

    def render(self, device: torch.device | None, interleaved: bool = False) -> Any:
        """Carries out the plans."""
        self.count()
        kind = self.plans[0].kind
        if kind is Image.Image:
            return render.pil_image(self.plans[0])
        if self.outer is None:
            pixels = render.concatenate(self.plans, device)
        else:  # in place, because the library's result is no view
            pixels = render.stack(self.plans, device, interleaved)
            pixels = pixels.squeeze_(0) if interleaved else pixels.resize_(self.shape)
        if kind is Tensor:
            return pixels
        return pixels.numpy() if kind is np.ndarray else pixels.as_subclass(kind)


def real(image: Any) -> Any:
    return image.real() if isinstance(image, Deferred) else image


def apply(step: Step, image: Any, calls: Calls, takes_gpu: bool, takes_arrays: bool) -> Any:
    """`image` after `step`. Either may be deferred or real. The flags say from which real images a
    new pass may begin."""
    reason = None
    if isinstance(image, Deferred):
        if image.value is None:
            longer = image.then(step)
            if not isinstance(longer, str):
                return longer
            reason = longer
        image = image.read() if reason == FLOATS else image.real()
    start = objection(image, takes_gpu, takes_arrays) or Deferred.of(image, calls)
    longer = start if isinstance(start, str) else start.then(step)
    if not isinstance(longer, str):
        return longer
    if step.name:
        calls.passed[step.name, reason if reason and isinstance(start, str) else longer] += 1
    return step(image)
