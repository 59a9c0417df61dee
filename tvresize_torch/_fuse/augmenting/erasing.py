"""Erasing, as the libraries' own code does it: to a handle, which records a clone and a box."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from .. import layouts
from ..calls import NotFusable
from ..deferred import Deferred, Step
from ..handles import TensorHandle, handle_of
from ..plan import Plan
from .programs import Erasure
from .sketch import Recording


class _Erasable(TensorHandle):
    """Only the library's code holds one, so nothing else has a view of what it changes."""

    __slots__ = ("recording",)
    recording: Recording

    def made_real(self, operation: str) -> Any:
        image = self.deferred
        return self.recording.give_up(image) if image.value is None else image.value

    def clone(self, **options: Any) -> Any:
        if options or self.deferred.value is not None:
            return self.made_real("clone").clone(**options)
        copy = self.deferred.then(_CLONE)
        return self.made_real("clone").clone() if type(copy) is str else _held(copy, self.recording)

    def __setitem__(self, key: Any, value: Any) -> None:
        image, recording = self.deferred, self.recording
        if image.value is None and type(value) is Tensor:
            step = Step("", _erased, _overwrite, (key, value), is_in_place=True)
            image = recording.after(step, image)
            if type(image) is Deferred:
                self.deferred = image
        elif not self.is_itself(key, value):
            super().__setitem__(key, value)

    def is_itself(self, key: Any, value: Any) -> bool:
        """Where v1 finds no box, it writes the image over its own clone."""
        image, (_, height, width) = self.deferred, self.shape
        is_whole = key == (..., slice(0, height), slice(0, width))
        is_clone = (
            image.replay is _CLONE and type(value) is _Erasable and value.deferred in image.parents
        )
        return is_whole and (value is self or is_clone)


def _held(image: Any, recording: Recording) -> _Erasable:
    handle = handle_of(image, _Erasable)
    handle.recording = recording
    return handle


def _cloned(plan: Plan) -> Plan:
    return plan.copied(plan.kind, layouts.COPIED.get(plan.layout))


_CLONE = Step("", _cloned, Tensor.clone)


def _overwrite(image: Tensor, key: Any, value: Tensor) -> Tensor:
    image[key] = value
    return image


def _erased(plan: Plan, key: Any, value: Tensor) -> Plan:
    channels, height, width = plan.shape
    every_channel, down, across = key
    rows, columns = range(height)[down], range(width)[across]
    if every_channel not in (..., slice(None)) or rows.step != 1 or columns.step != 1:
        raise NotFusable("it overwrites something other than a box")
    if not value.is_cpu or value.requires_grad:
        raise NotFusable("its values are not on the CPU, or need a gradient")
    if value.shape in ((1, 1, 1), (channels, 1, 1)):
        value = value.reshape(-1).expand(channels)
    elif value.shape != (channels, len(rows), len(columns)):
        raise NotFusable("its values are neither one for each channel nor one for each pixel")
    box = rows.start, columns.start, len(rows), len(columns)
    return plan.erase(Erasure(box, value.to(plan.table.dtype)))


def erased(run: Callable[[Any], Any], image: Deferred, recording: Recording) -> Any:
    """`run(image)`, deferred as far as it can be."""
    result = run(_held(image, recording))
    recording.close()
    if type(result) is not _Erasable:
        return result
    return result.deferred if result.deferred.value is None else result.deferred.value
