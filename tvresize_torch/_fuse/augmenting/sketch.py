"""A sketch is a deferred image as an augmentation's own code holds it: as a PIL image.

So the library draws its numbers, chooses its operations and works out its matrices, and Pillow's
methods at the end of all that are recorded. At anything else the sketch becomes the real image.
"""

from collections.abc import Callable
from typing import Any

from PIL import Image
from PIL.Image import Resampling

from ..._calls import Calls
from ..deferred import Deferred, Step, real
from . import operations
from .operations import Known

NEEDS_PIXELS = "it does something to the pixels that we do not know"


class Recording:
    """One call of a transform. However many operations it draws, it counts at most once as taken
    and once as passed on."""

    __slots__ = ("apply", "calls", "has_passed", "has_taken", "name")

    def __init__(self, name: str, calls: Calls, apply: Callable[[Step, Any], Any]) -> None:
        self.name, self.calls, self.apply = name, calls, apply
        self.has_taken = self.has_passed = False

    def after(self, step: Step, image: Any) -> Any:
        step.name = "" if self.has_passed else self.name
        image = self.apply(step, image)
        if type(image) is Deferred:
            image.name, self.has_taken = "" if self.has_taken else self.name, True
        else:
            self.has_passed = True
        return image

    def give_up(self, image: Any) -> Any:
        if not self.has_passed:
            self.calls.passed[self.name, NEEDS_PIXELS] += 1
        self.has_passed = True
        return real(image)

    def close(self) -> None:
        if not (self.has_taken or self.has_passed):
            self.calls.taken[self.name] += 1


class Sketch(Image.Image):
    def __init__(self, image: Any, recording: Recording) -> None:
        self.image, self.recording = image, recording  # `image` is deferred or real

    @property
    def size(self) -> tuple[int, int]:
        image = self.image
        return (image.shape[2], image.shape[1]) if type(image) is Deferred else image.size

    @property
    def mode(self) -> str:
        image = self.image
        if type(image) is not Deferred:
            return image.mode
        return "RGB" if image.shape[0] == 3 else "L"

    def __getattr__(self, name: str) -> Any:
        """It has none of an image's other attributes, and each use of the pixels asks for one."""
        image = self.recording.give_up(self.image)
        image.load()
        self.__class__, self.__dict__ = type(image), vars(image)
        return getattr(self, name)

    def then(self, known: Known, function: Any, /, *arguments: Any, **options: Any) -> "Sketch":
        recording = self.recording
        step = known.step(function, arguments, options)
        return Sketch(recording.after(step, self.image), recording)

    def copy(self) -> "Sketch":
        return self.then(operations.COPY, Image.Image.copy)

    def convert(self, *arguments: Any, **options: Any) -> Any:
        if len(arguments) != 1 or options:
            return super().convert(*arguments, **options)
        return self.then(operations.CONVERT, Image.Image.convert, *arguments)

    def point(self, lut: Any, mode: str | None = None) -> "Sketch":
        return self.then(operations.POINT, Image.Image.point, lut, mode)

    def transpose(self, method: Any) -> "Sketch":
        return self.then(operations.TRANSPOSE, Image.Image.transpose, method)

    def transform(
        self,
        size: Any,
        method: Any,
        data: Any = None,
        resample: Any = Resampling.NEAREST,
        fill: int = 1,
        fillcolor: Any = None,
    ) -> "Sketch":
        known = operations.WARPS.get(resample) or operations.WARPS[Resampling.NEAREST]
        arguments = size, method, data, resample, fill, fillcolor
        return self.then(known, Image.Image.transform, *arguments)


def recorded(known: Known, function: Callable[..., Any]) -> Callable[..., Any]:
    """In place of a library's `function`, which would ask a sketch for its pixels."""

    def call(image: Any, *arguments: Any, **options: Any) -> Any:
        if type(image) is Sketch:
            return image.then(known, function, *arguments, **options)
        return function(image, *arguments, **options)

    return call


def sketched(run: Callable[[Any], Any], image: Deferred, recording: Recording) -> Any:
    """`run(image)`, deferred as far as it can be."""
    result = run(Sketch(image, recording))
    recording.close()
    return result.image if type(result) is Sketch else result
